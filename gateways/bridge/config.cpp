// Reads the configuration file with toml++, and collects its errors with their places.

#include "config.h"

#include <strings.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <filesystem>
#include <list>
#include <map>
#include <set>
#include <tuple>

using std::string;

namespace {

constexpr size_t MAX_FILE_BYTES = 1 << 20;
constexpr const char *BYTE_ORDER_MARK = "\xef\xbb\xbf";

struct File;

} // namespace

struct bridge_table_t {
    File &file;
    const toml::table &table;
    // As in "mqtt.", or empty at the top.
    string prefix;
    std::set<string> known;
};

namespace {

struct File {
    string program, path;
    toml::table top;
    const toml::table missing;
    std::map<std::pair<const void *, string>, bridge_table_t> tables;
    std::set<std::tuple<unsigned, unsigned, string>> errors;
    // What callers borrow.
    std::deque<string> texts;
    std::list<std::vector<const char *>> text_lists;
    std::list<std::vector<rebeca_value_t>> value_lists;
    std::list<std::vector<rebeca_attribute_t>> attribute_lists;

    const char *keep(string text) { return texts.emplace_back(std::move(text)).c_str(); }

    void fail(const toml::source_region &place, const string &message) {
        errors.emplace(std::max(place.begin.line, 1u), std::max(place.begin.column, 1u), message);
    }

    bridge_table_t *wrap(const toml::table &table, const string &prefix) {
        return &tables.try_emplace({&table, prefix}, bridge_table_t{*this, table, prefix, {}}).first->second;
    }
};

// Gives the cause of a failure, or nothing.
string read_file(const string &path, string &content) {
    FILE *stream = fopen(path.c_str(), "rbe");
    if (!stream) return strerror(errno);
    content.resize(MAX_FILE_BYTES + 1);
    content.resize(fread(content.data(), 1, content.size(), stream));
    string cause = ferror(stream)                    ? strerror(errno)
                   : content.size() > MAX_FILE_BYTES ? "it is past 1 MiB"
                                                     : "";
    fclose(stream);
    return cause;
}

const toml::node *find(bridge_table_t *table, const char *key) {
    table->known.insert(key);
    return table->table.get(key);
}

void fail(bridge_table_t *table, const char *key, const toml::node &node, const string &message) {
    table->file.fail(node.source(), table->prefix + key + ": " + message);
}

// The items of a list, or the one value that stands in its place.
std::vector<const toml::node *> one_or_more(const toml::node *node) {
    std::vector<const toml::node *> items;
    if (node && node->is_array()) {
        for (const toml::node &item : *node->as_array()) items.push_back(&item);
    } else if (node) {
        items.push_back(node);
    }
    return items;
}

const char *text_of(bridge_table_t *table, const char *key, const toml::node &node) {
    if (!node.is_string()) {
        fail(table, key, node, "expected text in quotes");
    } else if (node.as_string()->get().find('\0') != string::npos) {
        fail(table, key, node, "a zero byte is not allowed");
    } else {
        return node.as_string()->get().c_str();
    }
    return nullptr;
}

rebeca_value_t value_of(bridge_table_t *table, const char *key, const toml::node &node) {
    if (node.is_boolean()) return rebeca_boolean("", node.as_boolean()->get()).value;
    if (node.is_integer()) return rebeca_integer("", node.as_integer()->get()).value;
    if (node.is_floating_point()) return rebeca_double("", node.as_floating_point()->get()).value;
    if (!node.is_string()) fail(table, key, node, "expected true, false, a number, or text in quotes");
    const char *text = node.is_string() ? text_of(table, key, node) : nullptr;
    return rebeca_text("", text ? text : "").value;
}

void flatten(bridge_table_t *table, const char *key, const toml::table &values, const string &prefix,
             std::map<string, rebeca_value_t> &flat) {
    for (auto &&[name, node] : values) {
        string dotted = prefix + string(name.str());
        if (node.is_table()) {
            flatten(table, key, *node.as_table(), dotted + ".", flat);
        } else if (dotted.empty() || !flat.emplace(dotted, value_of(table, key, node)).second) {
            fail(table, key, node, "a name is empty or given twice");
        }
    }
}

struct Unit {
    const char *names;
    double factor;
};

// The sum of terms such as "1h 30min", or a negative number.
double quantity(const char *text, std::initializer_list<Unit> units) {
    double sum = 0;
    do {
        text += strspn(text, " ");
        // Not strtod, which follows the locale that a Java runtime has set.
        double number = 0, scale = 1;
        if (!isdigit(static_cast<unsigned char>(*text))) return -1;
        for (; isdigit(static_cast<unsigned char>(*text)); text++) number = number * 10 + (*text - '0');
        if (*text == '.') {
            while (isdigit(static_cast<unsigned char>(*++text))) number += (*text - '0') * (scale /= 10);
        }
        text += strspn(text, " ");
        string name = "|";
        while (isalpha(static_cast<unsigned char>(*text))) name += static_cast<char>(tolower(*text++));
        name += "|";
        auto unit =
            std::find_if(units.begin(), units.end(), [&](Unit it) { return strstr(it.names, name.c_str()); });
        if (unit == units.end()) return -1;
        sum += number * unit->factor;
        text += strspn(text, " ");
    } while (*text);
    return sum;
}

size_t edit_distance(const string &one, const string &other) {
    std::vector<size_t> row(other.size() + 1);
    for (size_t j = 0; j < row.size(); j++) row[j] = j;
    for (char letter : one.substr(0, 64)) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j < row.size(); j++) {
            size_t replaced = diagonal + (tolower(static_cast<unsigned char>(letter)) != other[j - 1]);
            diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, replaced}));
        }
    }
    return row.back();
}

void find_unknown_keys(bridge_table_t &table) {
    for (auto &&[key, node] : table.table) {
        string name(key.str());
        if (table.known.count(name)) continue;
        // "password" is nearer to "password_file" than their letters say.
        auto distance = [&](const string &known) {
            return known.rfind(name, 0) == 0 ? 1 : edit_distance(name, known);
        };
        auto nearest = std::min_element(table.known.begin(), table.known.end(), [&](auto &one, auto &other) {
            return distance(one) < distance(other);
        });
        string advice = nearest == table.known.end() ? "" : "; did you mean `" + *nearest + "`?";
        table.file.fail(key.source(), "unknown key `" + table.prefix + name + "`" + advice);
    }
}

} // namespace

bridge_table_t *bridge_config_load(const char *program, const char *path) {
    string content, cause = read_file(path, content);
    if (!cause.empty()) {
        fprintf(stderr, "%s: cannot read %s: %s\n", program, path, cause.c_str());
        return nullptr;
    }
    auto file = std::make_unique<File>();
    file->program = program;
    file->path = path;
    try {
        file->top = toml::parse(content);
    } catch (const toml::parse_error &error) {
        fprintf(stderr, "%s: %s:%u:%u: %s\n", program, path, error.source().begin.line,
                error.source().begin.column, error.what());
        return nullptr;
    }
    File *kept = file.release();
    return kept->wrap(kept->top, "");
}

void bridge_config_free(bridge_table_t *top) { delete &top->file; }

bool bridge_config_report(bridge_table_t *top) {
    File &file = top->file;
    for (auto &entry : file.tables) find_unknown_keys(entry.second);
    for (auto &[line, column, message] : file.errors) {
        fprintf(stderr, "%s: %s:%u:%u: %s\n", file.program.c_str(), file.path.c_str(), line, column,
                message.c_str());
    }
    return file.errors.empty();
}

bridge_table_t *bridge_config_section(bridge_table_t *table, const char *key, size_t index) {
    const toml::node *node = find(table, key);
    if (!node || (node->is_array() && index >= node->as_array()->size())) return nullptr;
    if (node->is_array_of_tables()) {
        return table->file.wrap(*node->as_array()->get(index)->as_table(), table->prefix + key + ".");
    }
    fail(table, key, *node, string("expected sections that start with [[") + key + "]]");
    return nullptr;
}

bridge_table_t *bridge_config_table(bridge_table_t *table, const char *key) {
    const toml::node *node = find(table, key);
    if (node && !node->is_table()) fail(table, key, *node, "expected a table");
    return table->file.wrap(node && node->is_table() ? *node->as_table() : table->file.missing,
                            table->prefix + key + ".");
}

bool bridge_config_has(bridge_table_t *table, const char *key) { return find(table, key); }

void bridge_config_require(bridge_table_t *table, const char *key) {
    if (!find(table, key))
        table->file.fail(table->table.source(), "the key `" + table->prefix + key + "` is missing");
}

void bridge_config_error(bridge_table_t *table, const char *key, const char *message) {
    const toml::node *node = key ? find(table, key) : nullptr;
    if (key) return fail(table, key, node ? *node : table->table, message);
    table->file.fail(table->table.source(), message);
}

const char *bridge_config_text(bridge_table_t *table, const char *key, const char *fallback) {
    const toml::node *node = find(table, key);
    const char *text = node ? text_of(table, key, *node) : nullptr;
    // Java's copy of the fallback ends with the call.
    return text ? text : fallback ? table->file.keep(fallback) : nullptr;
}

bool bridge_config_boolean(bridge_table_t *table, const char *key, bool fallback) {
    const toml::node *node = find(table, key);
    if (node && node->is_boolean()) return node->as_boolean()->get();
    if (node) fail(table, key, *node, "expected true or false, without quotes");
    return fallback;
}

int64_t bridge_config_integer(bridge_table_t *table, const char *key, int64_t least, int64_t most,
                              int64_t fallback) {
    const toml::node *node = find(table, key);
    if (!node) return fallback;
    auto number = node->value_exact<int64_t>();
    if (number && *number >= least && *number <= most) return *number;
    fail(table, key, *node,
         "expected a whole number from " + std::to_string(least) + " to " + std::to_string(most));
    return fallback;
}

uint32_t bridge_config_time(bridge_table_t *table, const char *key, uint32_t fallback_ms) {
    const toml::node *node = find(table, key);
    if (!node) return fallback_ms;
    string text = node->value_or(string());
    if (strcasecmp(text.c_str(), "forever") == 0) return REBECA_FOREVER;
    double ms = quantity(text.c_str(), {{"|ms|msec|millis|", 1},
                                        {"|s|sec|secs|second|seconds|", 1e3},
                                        {"|m|min|mins|minute|minutes|", 60e3},
                                        {"|h|hr|hrs|hour|hours|", 3600e3},
                                        {"|d|day|days|", 86400e3},
                                        {"|w|week|weeks|", 604800e3}});
    if (ms >= 0 && ms < REBECA_FOREVER - 1) return static_cast<uint32_t>(std::llround(ms));
    fail(table, key, *node,
         "expected a time of up to 49 days with its unit, such as \"200ms\" or \"1.5s\", or \"forever\"");
    return fallback_ms;
}

uint64_t bridge_config_size(bridge_table_t *table, const char *key, uint64_t fallback) {
    const toml::node *node = find(table, key);
    if (!node) return fallback;
    if (node->is_integer() && node->as_integer()->get() >= 0)
        return static_cast<uint64_t>(node->as_integer()->get());
    double bytes = quantity(node->value_or(string()).c_str(), {{"||b|", 1},
                                                               {"|k|kb|", 1e3},
                                                               {"|m|mb|", 1e6},
                                                               {"|g|gb|", 1e9},
                                                               {"|t|tb|", 1e12},
                                                               {"|ki|kib|", 0x1p10},
                                                               {"|mi|mib|", 0x1p20},
                                                               {"|gi|gib|", 0x1p30},
                                                               {"|ti|tib|", 0x1p40}});
    if (bytes >= 0 && bytes < 0x1p62) return static_cast<uint64_t>(std::llround(bytes));
    fail(table, key, *node, "expected a number of bytes, or a size such as \"2 MiB\"");
    return fallback;
}

int bridge_config_choice(bridge_table_t *table, const char *key, const char *choices, int fallback) {
    const toml::node *node = find(table, key);
    if (!node) return fallback;
    string expected;
    for (int place = 0; *choices; place++) {
        string choice(choices, strcspn(choices, "|"));
        if (node->value_exact<string>() == choice) return place;
        choices += choice.size() + (choices[choice.size()] == '|');
        expected += (place == 0 ? "\"" : *choices ? ", \"" : " or \"") + choice + "\"";
    }
    fail(table, key, *node, "expected " + expected);
    return fallback;
}

const char *bridge_config_path(bridge_table_t *table, const char *key) {
    const char *path = bridge_config_text(table, key, nullptr);
    if (path && !*path) bridge_config_error(table, key, "a path cannot be empty");
    return path ? table->file.keep(std::filesystem::path(table->file.path).parent_path() / path) : nullptr;
}

const char *bridge_config_secret(bridge_table_t *table, const char *key) {
    string file_key = string(key) + "_file", variable_key = string(key) + "_env", secret, cause;
    const char *path = bridge_config_path(table, file_key.c_str());
    const char *variable = bridge_config_text(table, variable_key.c_str(), nullptr);
    if (path && variable) {
        bridge_config_error(table, variable_key.c_str(), ("give either this or `" + file_key + "`").c_str());
    } else if (variable) {
        if (getenv(variable)) return table->file.keep(getenv(variable));
        // The name is left out, since people put the secret itself here.
        bridge_config_error(table, variable_key.c_str(), "no environment variable of this name is set");
    } else if (path && !(cause = read_file(path, secret)).empty()) {
        bridge_config_error(table, file_key.c_str(), ("cannot read the file: " + cause).c_str());
    } else if (secret.find('\0') != string::npos) {
        bridge_config_error(table, file_key.c_str(), "the file has a zero byte; save it as UTF-8");
    } else if (path) {
        if (secret.rfind(BYTE_ORDER_MARK, 0) == 0) secret.erase(0, strlen(BYTE_ORDER_MARK));
        return table->file.keep(secret.substr(0, secret.find_last_not_of("\r\n") + 1));
    }
    return nullptr;
}

const char *const *bridge_config_texts(bridge_table_t *table, const char *key, size_t *count) {
    auto &texts = table->file.text_lists.emplace_back();
    for (const toml::node *item : one_or_more(find(table, key))) {
        if (const char *text = text_of(table, key, *item)) texts.push_back(text);
    }
    if (count) *count = texts.size();
    texts.push_back(nullptr);
    return texts.data();
}

const rebeca_value_t *bridge_config_values(bridge_table_t *table, const char *key, size_t *count) {
    auto &values = table->file.value_lists.emplace_back();
    for (const toml::node *item : one_or_more(find(table, key)))
        values.push_back(value_of(table, key, *item));
    *count = values.size();
    return values.data();
}

const rebeca_attribute_t *bridge_config_attributes(bridge_table_t *table, const char *key, size_t *count) {
    std::map<string, rebeca_value_t> flat;
    const toml::node *node = find(table, key);
    if (node && node->is_table()) {
        flatten(table, key, *node->as_table(), "", flat);
    } else if (node) {
        fail(table, key, *node, "expected a table, such as { unit = \"C\" }");
    }
    auto &attributes = table->file.attribute_lists.emplace_back();
    for (auto &[name, value] : flat) attributes.push_back({{table->file.keep(name), name.size()}, value});
    *count = attributes.size();
    return attributes.data();
}
