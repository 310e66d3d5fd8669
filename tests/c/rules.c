/* Rules on both levels: their actions, reports and errors. */
#include <stdio.h>

#include "support/brokers.h"

#define RULE(...) (&(rebeca_rule_t){.size = sizeof(rebeca_rule_t), __VA_ARGS__})
#define IN(block) .memory = (block) + 1, .memory_bytes = sizeof(block) - 1
#define DOOR "open(kind = 'door') THEN NOT badge(kind = 'badge') WITHIN 30s BY n SELECT n"

static char blocks[2][16384];

static void tell(rebeca_t *broker, const char *kind, int64_t n) {
    const rebeca_attribute_t attributes[] = {rebeca_text("kind", kind), rebeca_integer("n", n)};
    OK(rebeca_publish(broker, attributes, 2, NULL, 0, WAIT_MS));
}

static rebeca_subscription_t add(rebeca_t *broker, const rebeca_rule_t *rule) {
    rebeca_subscription_t id;
    OK(rebeca_add_rule(broker, rule, &id, NULL));
    OK(rebeca_wait_in_force(broker, id, WAIT_MS));
    return id;
}

static uint64_t count_of(rebeca_t *broker, rebeca_subscription_t id, uint32_t report) {
    uint64_t count;
    OK(rebeca_rule_count(broker, id, report, &count));
    return count;
}

/* Lets a bare broker's time pass, and wakes it only when it asks. */
static void run(rebeca_t *broker, uint32_t *now_ms, uint32_t until_ms) {
    for (uint32_t timeout_ms;;) {
        OK(rebeca_next_timeout(broker, &timeout_ms));
        if (timeout_ms > until_ms - *now_ms) break;
        OK(rebeca_set_time(broker, *now_ms += timeout_ms));
        OK(rebeca_process(broker, 0));
    }
    OK(rebeca_set_time(broker, *now_ms = until_ms));
}

TEST(a_bare_rule_publishes_and_calls_when_its_time_is_over) {
    uint32_t now_ms = 0;
    tally_t called = {0};
    rebeca_t *broker = init_bare(OPTIONS(.limits = roomy_limits()), now_ms);
    const rebeca_attribute_t alarm = rebeca_text("kind", "alarm");
    rebeca_subscription_t alarms = pull(broker, "kind = 'alarm'");
    rebeca_subscription_t id =
        add(broker, RULE(.pattern = DOOR, .flags = REBECA_RULE_PUBLISH, .attributes = &alarm,
                         .attribute_count = 1, .callback = count_in_order, .user = &called, IN(blocks[0])));
    tell(broker, "door", 1);
    tell(broker, "door", 2);
    run(broker, &now_ms, 29000);
    tell(broker, "badge", 2);
    run(broker, &now_ms, 30200);
    EQUAL(tally_read(&called), 0);
    run(broker, &now_ms, 30202);
    EQUAL(tally_read(&called), 1);
    EQUAL(n_of(take(broker, alarms)), 1);
    GIVES(try_take(broker, id, 0), REBECA_WRONG_MOMENT);

    tell(broker, "door", 2);
    run(broker, &now_ms, 40000);
    EQUAL(count_of(broker, id, REBECA_REPORT_RESULTS), 1);
    OK(rebeca_unsubscribe(broker, id));
    memset(blocks[0], 0xff, sizeof blocks[0]);
    run(broker, &now_ms, 99000);
    EQUAL(tally_read(&called), 1);
    GIVES(rebeca_unsubscribe(broker, id), REBECA_UNKNOWN_ID);
}

static void replace_itself(rebeca_t *broker, const rebeca_notification_t *result, void *user) {
    OK(rebeca_unsubscribe(broker, result->subscription));
    add(broker, RULE(.pattern = "kind = 'next'", .callback = count_in_order, .user = user, IN(blocks[0])));
}

TEST(a_bare_rules_callback_may_replace_it_and_the_others_go_on) {
    uint32_t now_ms = 0;
    tally_t next = {0}, other = {0};
    rebeca_t *broker = init_bare(OPTIONS(.limits = roomy_limits()), now_ms);
    add(broker, RULE(.pattern = "kind = 'first'", .callback = replace_itself, .user = &next, IN(blocks[0])));
    add(broker, RULE(.pattern = "kind = 'first'", .callback = count_in_order, .user = &other, IN(blocks[1])));
    tell(broker, "first", 1);
    tell(broker, "first", 2);
    run(broker, &now_ms, 1);
    tell(broker, "next", 1);
    run(broker, &now_ms, 2);
    CHECK(tally_read(&next) == 1 && tally_read(&other) == 2);
}

static void expect_silent_doors(rebeca_t *broker, const rebeca_event_t *event, void *user) {
    (void)broker;
    if (event->kind != REBECA_EVENT_RULE) return;
    CHECK(event->reason == REBECA_REPORT_SILENT && event->key->as.text.length == 5);
    CHECK(memcmp(event->key->as.text.data, "doors", 5) == 0);
    CONTAINS(event->message, "silent");
    tally_add(user, 1);
}

TEST(a_silent_source_is_named_on_both_levels) {
    uint32_t now_ms = 0;
    tally_t told = {0};
    rebeca_rule_t rule = *RULE(.pattern = DOOR, .flags = REBECA_RULE_PUBLISH, .sources = "doors", .silence_ms = 20);
    rebeca_t *hosted = open_broker(OPTIONS(.on_event = expect_silent_doors, .user = &told));
    add(hosted, &rule);
    tally_await(&told, 1);
    OK(rebeca_close(hosted));

    rebeca_t *bare = init_bare(OPTIONS(.limits = roomy_limits(), .on_event = expect_silent_doors, .user = &told), 0);
    rule.memory = blocks[0];
    rule.memory_bytes = sizeof blocks[0];
    add(bare, &rule);
    run(bare, &now_ms, 20);
    EQUAL(tally_read(&told), 2);
}

TEST(a_hosted_rule_takes_a_flood_from_a_neighbor_in_order) {
    enum { PAIRS = 20000 };
    url_t url;
    tally_t called = {0};
    rebeca_t *hub = open_listening(OPTIONS(.role = REBECA_TRANSIT, .patience_ms = REBECA_FOREVER), url);
    rebeca_t *source = open_connected(LEAF, url);
    const rebeca_value_t kind = rebeca_text("", "b").value;
    rebeca_subscription_t id =
        add(hub, RULE(.pattern = "a(kind = 'a') THEN b(kind = %0) BY n", .condition = "n > 0", .parameters = &kind,
                      .parameter_count = 1, .callback = count_in_order, .user = &called));
    for (int n = 0; n <= PAIRS; n++) tell(source, "a", n);
    for (int n = 0; n <= PAIRS; n++) tell(source, "b", n);
    tally_await(&called, PAIRS);
    GIVES(try_take(hub, id, 0), REBECA_WRONG_MOMENT);
    OK(rebeca_unsubscribe(hub, id));
    GIVES(rebeca_rule_count(hub, id, REBECA_REPORT_RESULTS, &(uint64_t){0}), REBECA_UNKNOWN_ID);
    OK(rebeca_close(source));
    OK(rebeca_close(hub));
}

TEST(a_rule_that_feeds_itself_is_stopped_and_reported) {
    static events_t events[2];
    for (int stops = 0; stops < 2; stops++) {
        rebeca_t *broker = open_broker(OPTIONS(RECORDED(events[stops])));
        uint32_t flags = REBECA_RULE_PUBLISH | (stops ? REBECA_RULE_STOP_ON_FEEDBACK : 0);
        uint32_t report = stops ? REBECA_REPORT_STOPPED : REBECA_REPORT_FEEDBACK;
        rebeca_subscription_t id = add(broker, RULE(.name = "loop", .pattern = "n > 0 SELECT n + 1 AS n", .flags = flags));
        publish(broker, 1);
        const rebeca_event_t *event = await_event(events[stops], REBECA_EVENT_RULE);
        CHECK(event->subscription == id && event->reason == report);
        CONTAINS(event->message, "rule loop: the rule feeds itself");
        EQUAL(count_of(broker, id, REBECA_REPORT_RESULTS), 1);
        EQUAL(count_of(broker, id, report), 1);
        GIVES(rebeca_rule_count(broker, id, 99, &(uint64_t){0}), REBECA_UNSUPPORTED);
        OK(rebeca_close(broker));
    }
}

TEST(a_rule_of_the_file_starts_when_its_function_is_added) {
    tally_t called = {0};
    FILE *file = fopen("rules.toml", "w");
    fputs("[[rule]]\nname = 'r'\nwhen = 'n < 9 SELECT n - 1 AS n'\ncall = 'count'\n", file);
    fclose(file);
    rebeca_t *broker = open_broker(OPTIONS(.config_file = "rules.toml"));
    publish(broker, 7);
    GIVES(rebeca_add_action(broker, "cuont", count_in_order, &called), REBECA_NOT_FOUND);
    GIVES(rebeca_add_action(broker, "count", NULL, NULL), REBECA_INVALID);
    OK(rebeca_add_action(broker, "count", count_in_order, &called));
    GIVES(rebeca_add_action(broker, "count", count_in_order, &called), REBECA_NAME_TAKEN);
    publish(broker, 2);
    tally_await(&called, 1);
    OK(rebeca_close(broker));
}

TEST(a_rule_that_cannot_work_is_refused_with_its_cause) {
    rebeca_t *bare = init_bare(OPTIONS(.limits = roomy_limits()), 0), *hosted = open_broker(LEAF);
    rebeca_filter_error_t error;
    size_t needed;
    GIVES(rebeca_add_rule(hosted, RULE(.pattern = "a(x) THEN"), NULL, &error), REBECA_BAD_PATTERN);
    EQUAL(error.column, 10);
    CONTAINS(rebeca_last_error(), "bad pattern: column 10: expected a part");
    GIVES(rebeca_add_rule(hosted, RULE(.pattern = "x", .condition = "y >"), NULL, &error), REBECA_BAD_FILTER);
    EQUAL(error.column, 4);
    GIVES(rebeca_add_rule(hosted, RULE(.pattern = "x"), NULL, NULL), REBECA_INVALID);
    CONTAINS(rebeca_last_error(), "needs an action");
    GIVES(rebeca_add_rule(hosted, RULE(.pattern = "x", .flags = 1u << 31), NULL, NULL), REBECA_UNSUPPORTED);
    GIVES(rebeca_add_rule(hosted, RULE(.flags = REBECA_RULE_PUBLISH), NULL, NULL), REBECA_INVALID);
    GIVES(rebeca_add_rule(hosted, NULL, NULL, NULL), REBECA_INVALID);

    rebeca_rule_t rule = *RULE(.pattern = DOOR, .flags = REBECA_RULE_PUBLISH, .memory = blocks[0]);
    GIVES(rebeca_add_rule(hosted, &rule, NULL, NULL), REBECA_INVALID);
    OK(rebeca_rule_bytes_needed(&rule, &needed, NULL));
    rule.memory_bytes = needed - 1;
    GIVES(rebeca_add_rule(bare, &rule, NULL, NULL), REBECA_BUFFER_TOO_SMALL);
    rule.memory_bytes++;
    OK(rebeca_add_rule(bare, &rule, NULL, NULL));
    GIVES(rebeca_add_rule(bare, &rule, NULL, NULL), REBECA_INVALID);
    rule.memory = blocks[1];
    GIVES(rebeca_add_rule(init_bare(LEAF, 0), &rule, NULL, NULL), REBECA_LIMIT_QUEUES);

    char long_pattern[4000];
    snprintf(long_pattern, sizeof long_pattern, "s = '%03000d'", 0);
    add(hosted, RULE(.pattern = long_pattern, .flags = REBECA_RULE_PUBLISH));
    OK(rebeca_close(hosted));
}
