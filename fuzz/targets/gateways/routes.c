/*
 * The NATS gateway's file, as --check reads it, then a subject and a body. An inbound route subscribes to
 * every subject on which a message passes its filter. An address that is made for a notification has no
 * wildcard, and gives back what went into it. A route may also have a `topic`, in MQTT's syntax. Without
 * a subject, all short ones are tried.
 */

#include <sys/mman.h>
#include <unistd.h>

#include "../../../gateways/nats/gateway.h"
#include "input.h"
#include "internal.h"

static const bridge_syntax_t TOPICS = {.separator = '/', .one = '+', .rest = '#', .has_empty_levels = true};

/* The linker puts it in the place of the real one, so that no input has a file or a variable read. */
const char *__wrap_bridge_config_secret(bridge_table_t *table, const char *key) {
    (void)table, (void)key;
    return NULL;
}

static void check_address(const bridge_template_t *address, const char *wildcards, const bridge_draft_t *draft) {
    bridge_buffer_t made = {0}, again = {0};
    bridge_draft_t levels = {0};
    if (!bridge_template_expand(address, draft->attributes, draft->count, &made)) {
        REQUIRE(strlen(made.data) == made.length && !strpbrk(made.data, wildcards));
        REQUIRE(bridge_template_capture(address, made.data, &levels));
        REQUIRE(!bridge_template_expand(address, levels.attributes, levels.count, &again));
        REQUIRE(!strcmp(made.data, again.data));
    }
    bridge_draft_free(&levels);
    free(made.data);
    free(again.data);
}

static void check_narrowing(route_t *route, const char *subject, bridge_draft_t *draft) {
    if (!bridge_template_takes(route->subject, (rebeca_text_t){subject, strlen(subject)}, true)) return;
    bool is_routes = bridge_template_capture(route->subject, subject, draft), passes = true;
    REQUIRE(is_routes == subject_covers(bridge_template_pattern(route->subject), subject));
    if (subjects_cover(&route->subjects, subject)) {
        REQUIRE(is_routes);
    } else if (is_routes && (route->shared->sieve || bridge_start_inbound(route->shared) == REBECA_OK)) {
        if (*route->subject_name) bridge_draft_set(draft, rebeca_text(route->subject_name, subject));
        for (size_t i = 0; i < route->set_count; i++) bridge_draft_set(draft, route->set[i]);
        REQUIRE(rebeca_wants(route->shared->sieve, draft->attributes, draft->count, &passes) || !passes);
    }
}

/* Those that continue `subject` with up to so many tokens. */
static void check_all_subjects(route_t *route, bridge_buffer_t *subject, int tokens) {
    size_t length = subject->length;
    for (const char *token = "ab1"; *token && tokens; token++, subject->length = length) {
        bridge_appendf(subject, "%s%c", length ? "." : "", *token);
        bridge_draft_clear(&route->draft);
        if (*token == '1') bridge_draft_add(&route->draft, rebeca_integer("x", 1));
        check_narrowing(route, subject->data, &route->draft);
        check_all_subjects(route, subject, tokens - 1);
    }
}

static void check_route(const cluster_t *cluster, bridge_route_t *shared, input_t rest) {
    int direction = bridge_route_direction(shared);
    route_t route = {.cluster = cluster, .direction = direction, .shared = shared};
    bridge_table_t *table = bridge_route_config(route.shared);
    read_route(&route);
    bridge_template_t *topic =
        bridge_config_has(table, "topic") ? bridge_template(table, "topic", &TOPICS, direction) : NULL;
    char *subject = take_part(&rest);
    bridge_from_body(&route.draft, &route.body, rest.at, (size_t)(rest.end - rest.at));
    if (direction == BRIDGE_OUTBOUND) {
        if (route.subject) check_address(route.subject, "*> ", &route.draft);
        if (topic) check_address(topic, "+#", &route.draft);
    } else {
        if (route.subject) check_narrowing(&route, subject, &route.draft);
        if (topic) bridge_template_capture(topic, subject, &route.draft);
        if (route.subject && !*subject) check_all_subjects(&route, &route.address, 4);
    }
    bridge_template_free(topic);
    bridge_template_free(route.subject);
    bridge_draft_free(&route.draft);
    subjects_clear(&route.subjects);
    free(route.consumer.data);
    free(route.address.data);
    free(subject);
}

void fuzz_routes(input_t *input) {
    int file = memfd_create("configuration", 0), status;
    char *text = take_part(input), *path = bridge_format("/proc/self/fd/%d", file);
    REQUIRE(write(file, text, strlen(text)) == (ssize_t)strlen(text));
    cluster_t cluster = {.bridge = bridge_open("nats", 3, (const char *[]){"", "--check", path}, &status)};
    if (cluster.bridge) {
        read_cluster(&cluster);
        for (size_t i = 0; i < bridge_route_count(cluster.bridge); i++)
            check_route(&cluster, bridge_route(cluster.bridge, i), *input);
        REQUIRE(bridge_start(cluster.bridge) != BRIDGE_RUNNING);
        bridge_close(cluster.bridge);
    }
    close(file);
    free(path);
    free(text);
}

static void append_condition(bridge_buffer_t *text, input_t *input, int depth) {
    static const char *const names[] = {"x", "y", "s", "z"};
    static const char *const tests[] = {"= 'a'",      "= 'a.b'",      "= 1",       "IN ('b', 1)", "<> 'a'",
                                        "LIKE 'a.%'", "LIKE 'a.b.%'", "LIKE '_.a'", "LIKE 'b'",    "IS NULL"};
    if (depth && below(input, 2)) {
        bridge_appendf(text, rarely(input, 8) ? "NOT (" : "(");
        append_condition(text, input, depth - 1);
        bridge_appendf(text, below(input, 2) ? " AND " : " OR ");
        append_condition(text, input, depth - 1);
        bridge_appendf(text, ")");
    } else {
        const char *name = PICK(input, names);
        bridge_appendf(text, "%s %s", name, PICK(input, tests));
    }
}

void fuzz_filters(input_t *input) {
    static const char *const subjects[] = {"{x}.{y...}", "a.{x}.{y}", "{y}.*.{x}.>", "{x...}"};
    bridge_buffer_t text = {0};
    bridge_appendf(&text, "[[inbound]]\nsubject = '%s'\nsubject_attribute = 's'\n", PICK(input, subjects));
    bridge_appendf(&text, "%sfilter = \"", rarely(input, 8) ? "set = { y = 'a' }\n" : "");
    append_condition(&text, input, 3);
    bridge_appendf(&text, "\"");
    fuzz_routes(&(input_t){(uint8_t *)text.data, (uint8_t *)text.data + text.length});
    free(text.data);
}
