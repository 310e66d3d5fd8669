/* Reads a JSON object as attributes, by the rules of docs/reference/files.md. */

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define MAX_DEPTH 32
/* Dotted names repeat their prefixes, so a short text could make a long notification. */
#define MAX_NAME_BYTES 65535

static const char *fail(bridge_draft_t *draft, const char *name, const char *cause) {
    snprintf(draft->cause, sizeof draft->cause, "the field \"%.100s\" %s", name, cause);
    return draft->cause;
}

static rebeca_text_t keep(bridge_draft_t *draft, const char *text, size_t length) {
    return (rebeca_text_t){bridge_draft_copy(draft, text, length), length};
}

static bool decode_base64(bridge_draft_t *draft, const json_t *string, rebeca_bytes_t *bytes) {
    static const char digits[] = BRIDGE_BASE64;
    size_t length = json_string_length(string), count = 0;
    if (!json_is_string(string) || length % 4) return false;
    char *text = bridge_draft_copy(draft, json_string_value(string), length);
    for (int padding = 0; padding < 2 && length && text[length - 1] == '='; padding++) length--;
    uint32_t bits = 0;
    for (size_t i = 0; i < length; i++) {
        const char *digit = memchr(digits, text[i], 64);
        if (!digit) return false;
        bits = bits << 6 | (uint32_t)(digit - digits);
        if (i % 4) text[count++] = (char)(bits >> (6 - i % 4 * 2));
    }
    *bytes = (rebeca_bytes_t){text, count};
    return true;
}

/* The content of an object such as {"$bytes": ...}, or NULL. */
static json_t *tagged(const json_t *json, const char *tag) {
    return json_object_size(json) == 1 ? json_object_get(json, tag) : NULL;
}

static void write_compact(bridge_buffer_t *text, json_t *json) {
    const char *key;
    size_t index = 0;
    json_t *item;
    if (json_is_array(json)) {
        bridge_append(text, "[", 1);
        json_array_foreach(json, index, item) {
            bridge_append(text, ",", index > 0);
            write_compact(text, item);
        }
        bridge_append(text, "]", 1);
    } else if (json_is_object(json)) {
        bridge_append(text, "{", 1);
        json_object_foreach(json, key, item) {
            bridge_append(text, ",", index++ > 0);
            bridge_append_quoted(text, key, strlen(key));
            bridge_append(text, ":", 1);
            write_compact(text, item);
        }
        bridge_append(text, "}", 1);
    } else if (json_is_string(json)) {
        bridge_append_quoted(text, json_string_value(json), json_string_length(json));
    } else if (json_is_integer(json)) {
        bridge_append_integer(text, json_integer_value(json));
    } else if (json_is_real(json)) {
        bridge_append_double(text, json_real_value(json));
    } else {
        key = json_is_null(json) ? "null" : json_is_true(json) ? "true" : "false";
        bridge_append(text, key, strlen(key));
    }
}

const char *bridge_value_from_json(bridge_draft_t *draft, json_t *json, rebeca_value_t *value) {
    if (json_is_boolean(json)) {
        *value = (rebeca_value_t){REBECA_BOOLEAN, {.boolean = json_is_true(json)}};
    } else if (json_is_integer(json)) {
        *value = (rebeca_value_t){REBECA_INTEGER, {.integer = json_integer_value(json)}};
    } else if (json_is_real(json)) {
        *value = (rebeca_value_t){REBECA_DOUBLE, {.real = json_real_value(json)}};
    } else if (json_is_string(json)) {
        *value = (rebeca_value_t){REBECA_TEXT,
                                  {.text = keep(draft, json_string_value(json), json_string_length(json))}};
    } else if (json_is_array(json)) {
        bridge_buffer_t text = {0};
        write_compact(&text, json);
        *value = (rebeca_value_t){REBECA_TEXT, {.text = keep(draft, text.data, text.length)}};
        free(text.data);
    } else if (tagged(json, "$bytes")) {
        value->type = REBECA_BYTES;
        if (!decode_base64(draft, tagged(json, "$bytes"), &value->as.bytes)) return "is not padded base64";
    } else if (tagged(json, "$double")) {
        const char *word = json_string_value(tagged(json, "$double"));
        if (!word || (strcmp(word, "NaN") && strcmp(word + (*word == '-'), "Infinity"))) {
            return "is none of NaN, Infinity and -Infinity";
        }
        *value = (rebeca_value_t){REBECA_DOUBLE,
                                  {.real = *word == 'N'   ? NAN
                                           : *word == '-' ? -INFINITY
                                                          : INFINITY}};
    } else {
        return "has a type that this version does not know";
    }
    return NULL;
}

static const char *read_payload(bridge_draft_t *draft, json_t *json) {
    rebeca_value_t value;
    if (json_is_null(json)) return NULL;
    if (!(json_is_string(json) || tagged(json, "$bytes")) || bridge_value_from_json(draft, json, &value)) {
        return fail(draft, "$payload", "is neither text nor bytes");
    }
    draft->payload = value.type == REBECA_TEXT ? (rebeca_bytes_t){value.as.text.data, value.as.text.length}
                                               : value.as.bytes;
    return NULL;
}

/* `name` holds the prefix of the object's fields. */
static const char *read_object(bridge_draft_t *draft, json_t *object, bridge_buffer_t *name, int depth) {
    size_t prefix = name->length;
    const char *key, *cause = NULL;
    json_t *json;
    if (depth > MAX_DEPTH) return fail(draft, name->data, "is inside more than 32 objects");
    json_object_foreach(object, key, json) {
        const char *field = key;
        if (depth == 1 && bridge_is_reserved_key((rebeca_text_t){key, strlen(key)})) {
            if (strcmp(key, "$payload") == 0 && (cause = read_payload(draft, json))) return cause;
            if (*++field != '$') continue;
        }
        name->length = prefix;
        bridge_append(name, field, strlen(field));
        if (name->length > MAX_NAME_BYTES) return fail(draft, name->data, "has too long a name");
        if (json_is_object(json) && !tagged(json, "$bytes") && !tagged(json, "$double") &&
            !tagged(json, "$opaque")) {
            bridge_append(name, ".", 1);
            if ((cause = read_object(draft, json, name, depth + 1))) return cause;
        } else if (!json_is_null(json)) {
            rebeca_attribute_t attribute = {.name = keep(draft, name->data, name->length)};
            if (draft->count >= REBECA_MAX_ATTRIBUTES) return "there are more than 1,024 fields";
            if ((cause = bridge_value_from_json(draft, json, &attribute.value)))
                return fail(draft, name->data, cause);
            bridge_draft_add(draft, attribute);
        }
    }
    return NULL;
}

const char *bridge_from_json(bridge_draft_t *draft, const void *json, size_t length) {
    size_t mark = length >= 3 && memcmp(json, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (length == mark) return "the body is empty, and no JSON object";
    if (length > BRIDGE_MAX_JSON_BYTES) return "the JSON text is past 8 MiB";
    if (bridge_from_flat_json(draft, json, length)) return NULL;
    json_error_t error;
    json_t *object = json_loadb((const char *)json + mark, length - mark,
                                JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (!object) {
        snprintf(draft->cause, sizeof draft->cause, "bad JSON at line %d, column %d: %s", error.line,
                 error.column, error.text);
        return draft->cause;
    }
    bridge_buffer_t name = {0};
    const char *cause =
        json_is_object(object) ? read_object(draft, object, &name, 1) : "the JSON value is no object";
    free(name.data);
    json_decref(object);
    return cause;
}
