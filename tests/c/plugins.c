/* Plugins at each stage. */
#include <stdio.h>

#include "support/brokers.h"

#define STAGE(name)                                                                                \
    static uint32_t name(rebeca_context_t *context, rebeca_link_t link,                            \
                         const rebeca_notification_t *notification, void *user)

static char trace[200];
static rebeca_link_t the_link;

static uint32_t note(const char *stage, rebeca_link_t link, const char *plugin) {
    CHECK(link == 0 || link == the_link);
    sprintf(trace + strlen(trace), "%s.%s%s ", plugin, stage, link ? "" : "-here");
    return REBECA_VERDICT_PASS;
}

STAGE(note_incoming) {
    (void)context, (void)notification;
    return note("in", link, user);
}

STAGE(note_process) {
    (void)context, (void)notification;
    return note("process", link, user);
}

STAGE(note_outgoing) {
    (void)context, (void)notification;
    return note("out", link, user);
}

static void note_up(rebeca_context_t *context, rebeca_link_t link, const rebeca_neighbor_t *neighbor,
                    void *user) {
    static const char zeroes[REBECA_SINK_STATE_BYTES];
    CHECK(neighbor->role == REBECA_TRANSIT && neighbor->id != 0);
    CHECK(memcmp(context->sink_state, zeroes, sizeof zeroes) == 0);
    strcpy(context->sink_state, user);
    note("up", link, user);
}

static void note_down(rebeca_context_t *context, rebeca_link_t link, void *user) {
    (void)user;
    note("down", link, context->sink_state);
}

static void note_plugged(rebeca_context_t *context, void *user) {
    CHECK(context->sink_state == NULL);
    note("plugged", the_link, user);
}

static void note_unplugged(rebeca_context_t *context, void *user) {
    (void)context;
    note("unplugged", the_link, user);
}

static rebeca_plugin_t tracer(char *name) {
    return (rebeca_plugin_t){.size = sizeof(rebeca_plugin_t),
                             .name = name,
                             .incoming = note_incoming,
                             .process = note_process,
                             .outgoing = note_outgoing,
                             .link_up = note_up,
                             .link_down = note_down,
                             .user = name};
}

static rebeca_plugin_info_t info_of(rebeca_t *broker, const char *name) {
    rebeca_plugin_info_t info = {.size = sizeof info};
    OK(rebeca_plugin_info(broker, name, &info));
    return info;
}

static void expect_trace(const char *expected) {
    CONTAINS(trace, expected);
    CONTAINS(expected, trace);
    trace[0] = '\0';
}

/* Each broker subscribes to everything. */
static pair_t subscribed_pair(rebeca_subscription_t ids[2]) {
    rebeca_t *one = init_bare(OPTIONS(.role = REBECA_TRANSIT, .limits = roomy_limits()), 0);
    rebeca_t *other = init_bare(OPTIONS(.role = REBECA_TRANSIT, .limits = roomy_limits()), 0);
    ids[0] = pull(one, "TRUE");
    ids[1] = pull(other, "TRUE");
    return join(one, other);
}

TEST(the_plugin_of_the_lowest_order_is_nearest_to_the_links) {
    rebeca_subscription_t ids[2];
    pair_t pair = subscribed_pair(ids);
    rebeca_t *broker = pair.broker[0];
    rebeca_plugin_t a = tracer("a"), b = tracer("b");
    the_link = pair.link[0];
    a.order = -1, a.plugged = note_plugged, a.unplugged = note_unplugged;
    OK(rebeca_plug(broker, &b));
    settle(pair, SIZE_MAX);
    OK(rebeca_plug(broker, &a));
    expect_trace("b.up a.plugged a.up ");
    CHECK(info_of(broker, "b").position == 1 && info_of(broker, "b").plugin == &b);

    publish(broker, 1);
    expect_trace("a.process-here b.process-here b.out a.out ");
    publish(pair.broker[1], 2);
    settle(pair, SIZE_MAX);
    expect_trace("a.in b.in a.process b.process ");

    OK(rebeca_unplug(broker, "a") || rebeca_link_close(broker, the_link));
    expect_trace("a.down a.unplugged b.down ");
}

TEST(a_plugin_is_known_by_its_name) {
    rebeca_plugin_t first = tracer("twin"), second = tracer("twin");
    rebeca_t *broker = open_broker(NULL);
    OK(rebeca_plug(broker, &first));
    GIVES(rebeca_plug(broker, &second), REBECA_NAME_TAKEN);
    OK(rebeca_unplug(broker, "twin"));
    GIVES(rebeca_unplug(broker, "twin"), REBECA_NOT_FOUND);
    GIVES(rebeca_wake_plugin(broker, "twin"), REBECA_NOT_FOUND);
    GIVES(rebeca_plugin_info(broker, "twin", &(rebeca_plugin_info_t){0}), REBECA_NOT_FOUND);
    publish(broker, 1);
    expect_trace("");
    OK(rebeca_close(broker));
}

STAGE(drop_one_and_scale_others) {
    (void)link, (void)user;
    rebeca_attribute_t scaled = rebeca_integer("n", 10 * n_of(notification));
    rebeca_bytes_t payload = notification->payload;
    OK(rebeca_context_replace(context, &scaled, 1, payload.data, payload.length));
    return n_of(notification) == 1 ? REBECA_VERDICT_DROP : REBECA_VERDICT_PASS;
}

/* Broker 0 publishes 1 and 2. Its own subscriber is to get `here` first, and the other only 20. */
static void expect_change(int plugged_at, rebeca_plugin_t plugin, int64_t here) {
    rebeca_subscription_t ids[2];
    pair_t pair = subscribed_pair(ids);
    plugin.size = sizeof plugin;
    plugin.name = "change";
    OK(rebeca_plug(pair.broker[plugged_at], &plugin));
    settle(pair, SIZE_MAX);
    for (int n = 1; n <= 2; n++) {
        rebeca_attribute_t attribute = rebeca_integer("n", n);
        OK(rebeca_publish(pair.broker[0], &attribute, 1, "load", 4, 0));
    }
    settle(pair, SIZE_MAX);

    EQUAL(n_of(take(pair.broker[0], ids[0])), here);
    const rebeca_notification_t *got = take(pair.broker[1], ids[1]);
    CHECK(n_of(got) == 20 && got->sequence == 2);
    CHECK(got->payload.length == 4 && memcmp(got->payload.data, "load", 4) == 0);
    EQUAL(counters_of(pair.broker[plugged_at]).dropped_by_plugins, 1);
}

TEST(an_engine_drops_and_changes_for_everyone) {
    expect_change(0, (rebeca_plugin_t){.process = drop_one_and_scale_others}, 20);
}

TEST(an_outgoing_sink_drops_and_changes_for_its_link_alone) {
    expect_change(0, (rebeca_plugin_t){.outgoing = drop_one_and_scale_others}, 1);
}

TEST(an_incoming_sink_drops_and_changes_what_a_neighbor_sent) {
    expect_change(1, (rebeca_plugin_t){.incoming = drop_one_and_scale_others}, 1);
}

TEST(a_hosted_broker_routes_what_its_plugin_made_of_a_notification) {
    rebeca_plugin_t plugin = {
        .size = sizeof plugin, .name = "scale", .incoming = drop_one_and_scale_others};
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url);
    rebeca_t *publisher = open_connected(NULL, url), *subscriber = open_connected(NULL, url);
    rebeca_subscription_t id = pull(subscriber, "n >= 10");
    OK(rebeca_plug(hub, &plugin));
    publish(publisher, 1);
    publish(publisher, 2);
    EQUAL(n_of(take(subscriber, id)), 20);
    OK(rebeca_close(publisher) || rebeca_close(subscriber) || rebeca_close(hub));
}

static rebeca_context_t *stale;

static void replace_nothing(rebeca_context_t *context, void *user) {
    (void)user;
    GIVES(rebeca_context_replace(context, NULL, 0, NULL, 0), REBECA_WRONG_MOMENT);
    strcat(trace, "early ");
}

STAGE(misbehave) {
    static char payload[200];
    rebeca_t *broker = user;
    (void)link;
    CHECK(notification->subscription == 0 && n_of(notification) == 1);
    GIVES(try_publish(broker, 2, REBECA_FOREVER), REBECA_WRONG_MOMENT);
    GIVES(rebeca_subscribe(broker, "TRUE", count_in_order, NULL, NULL), REBECA_WRONG_MOMENT);
    GIVES(rebeca_unplug(broker, "bad"), REBECA_WRONG_MOMENT);
    GIVES(rebeca_process(broker, 0), REBECA_WRONG_MOMENT);
    GIVES(rebeca_stop(broker), REBECA_WRONG_MOMENT);
    GIVES(rebeca_close(broker), REBECA_WRONG_MOMENT);
    GIVES(rebeca_context_replace(context, NULL, 1, NULL, 0), REBECA_INVALID);
    GIVES(rebeca_context_replace(context, NULL, 0, NULL, 1), REBECA_INVALID);
    GIVES(rebeca_context_replace(context, NULL, 0, payload, sizeof payload),
          REBECA_LIMIT_NOTIFICATION_BYTES);
    GIVES(rebeca_context_insert(context, 0, NULL, 0, payload, sizeof payload),
          REBECA_LIMIT_NOTIFICATION_BYTES);
    GIVES(rebeca_context_insert(context, 12345, NULL, 0, NULL, 0), REBECA_UNKNOWN_ID);
    GIVES(rebeca_context_wake_at(NULL, 0), REBECA_INVALID);
    stale = context;
    strcat(trace, "refused ");
    return REBECA_VERDICT_PASS;
}

TEST(a_plugin_that_calls_its_broker_or_replaces_badly_is_refused_and_harms_nothing) {
    rebeca_options_t *options = OPTIONS(.limits = roomy_limits());
    rebeca_t *brokers[] = {open_broker(options), init_bare(options, 0)};
    for (size_t i = 0; i < COUNT(brokers); i++) {
        rebeca_plugin_t plugin = {
            .size = sizeof plugin, .name = "bad", .process = misbehave, .user = brokers[i]};
        rebeca_subscription_t id = pull(brokers[i], "TRUE");
        plugin.plugged = replace_nothing;
        OK(rebeca_plug(brokers[i], &plugin));
        publish(brokers[i], 1);
        expect_trace("early refused ");
        GIVES(rebeca_context_insert(stale, 0, NULL, 0, NULL, 0), REBECA_WRONG_MOMENT);
        EQUAL(n_of(take(brokers[i], id)), 1);
        OK(rebeca_close(brokers[i]));
    }
}

/* Lets each notification wait for 30 ms. The state is the time at which the one at hand may go. */
STAGE(delay) {
    uint64_t *due = context->sink_state;
    (void)link, (void)notification, (void)user;
    if (*due == 0) *due = context->now_us + 30000;
    if (context->now_us < *due) {
        OK(rebeca_context_wake_at(context, *due));
        return REBECA_VERDICT_DEFER;
    }
    *due = 0;
    return REBECA_VERDICT_PASS;
}

TEST(a_bare_broker_asks_to_run_when_a_deferring_sink_wants_to_be_woken) {
    rebeca_subscription_t ids[2];
    pair_t pair = subscribed_pair(ids);
    rebeca_plugin_t plugin = {.size = sizeof plugin, .name = "delay", .outgoing = delay};
    uint32_t timeout_ms;
    OK(rebeca_plug(pair.broker[0], &plugin));
    settle(pair, SIZE_MAX);
    OK(rebeca_set_time(pair.broker[0], 100));
    publish(pair.broker[0], 1);
    publish(pair.broker[0], 2);
    GIVES(try_publish(pair.broker[0], 3, 0), REBECA_FULL);
    for (uint32_t n = 1; n <= 2; n++) {
        settle(pair, SIZE_MAX);
        GIVES(try_take(pair.broker[1], ids[1], 0), REBECA_TIMEOUT);
        GIVES(rebeca_flush(pair.broker[0], 0), REBECA_TIMEOUT);
        OK(rebeca_next_timeout(pair.broker[0], &timeout_ms));
        EQUAL(timeout_ms, 30);
        OK(rebeca_set_time(pair.broker[0], 100 + 30 * n));
        settle(pair, SIZE_MAX);
        EQUAL(n_of(take(pair.broker[1], ids[1])), n);
    }
    OK(rebeca_flush(pair.broker[0], 0));
}

STAGE(gate) {
    (void)context, (void)link;
    return n_of(notification) <= *(int *)user ? REBECA_VERDICT_PASS : REBECA_VERDICT_DEFER;
}

static void open_further(rebeca_context_t *context, void *user) {
    (void)context;
    *(int *)user += 2;
}

TEST(a_sink_holds_back_traffic_in_a_running_broker_until_it_is_woken_or_unplugged) {
    int open_to = 1;
    rebeca_plugin_t plugin = {.size = sizeof plugin,
                              .name = "gate",
                              .incoming = gate,
                              .wake = open_further,
                              .user = &open_to};
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url);
    rebeca_t *publisher = open_connected(NULL, url), *subscriber = open_connected(NULL, url);
    rebeca_subscription_t id = pull(subscriber, "TRUE");
    OK(rebeca_plug(hub, &plugin));
    for (int n = 1; n <= 100; n++) publish(publisher, n);
    EQUAL(n_of(take(subscriber, id)), 1);
    GIVES(rebeca_flush(publisher, 50), REBECA_TIMEOUT);
    GIVES(try_take(subscriber, id, 0), REBECA_TIMEOUT);

    OK(rebeca_wake_plugin(hub, "gate"));
    for (int n = 2; n <= 3; n++) EQUAL(n_of(take(subscriber, id)), n);
    GIVES(try_take(subscriber, id, 20), REBECA_TIMEOUT);

    OK(rebeca_unplug(hub, "gate") || rebeca_flush(publisher, WAIT_MS));
    for (int n = 4; n <= 100; n++) EQUAL(n_of(take(subscriber, id)), n);
    OK(rebeca_close(publisher) || rebeca_close(subscriber) || rebeca_close(hub));
}

STAGE(add_up) {
    (void)context, (void)link;
    *(int64_t *)user += n_of(notification);
    return REBECA_VERDICT_DROP;
}

/* Publishes the sum of the plugin "adder". */
static void tell_sum(rebeca_context_t *context, void *user) {
    const rebeca_plugin_t *adder;
    (void)user;
    GIVES(rebeca_context_find_plugin(context, "subtractor", &adder), REBECA_NOT_FOUND);
    OK(rebeca_context_find_plugin(context, "adder", &adder));
    rebeca_attribute_t sum = rebeca_integer("n", *(int64_t *)adder->user);
    OK(rebeca_context_insert(context, 0, &sum, 1, NULL, 0));
}

static void ask_to_wake(rebeca_context_t *context, void *user) {
    (void)user;
    OK(rebeca_context_wake_at(context, context->now_us + 5000));
}

TEST(a_plugin_finds_another_and_inserts_when_woken_and_when_unplugged) {
    int64_t sum = 0;
    rebeca_plugin_t adder = {.size = sizeof adder, .name = "adder", .process = add_up, .user = &sum};
    rebeca_plugin_t teller = {.size = sizeof teller,
                              .name = "teller",
                              .plugged = ask_to_wake,
                              .wake = tell_sum,
                              .unplugged = tell_sum};
    rebeca_t *broker = open_broker(OPTIONS(.id = 77));
    rebeca_subscription_t id = pull(broker, "TRUE");
    OK(rebeca_plug(broker, &adder));
    for (int n = 1; n <= 4; n++) publish(broker, n);
    OK(rebeca_plug(broker, &teller));
    const rebeca_notification_t *got = take(broker, id);
    CHECK(n_of(got) == 10 && got->origin == 77);
    CHECK(got->lane == REBECA_INSERTED_LANE && got->sequence == 1);
    CHECK(info_of(broker, "adder").dropped == 4 && info_of(broker, "teller").inserted == 1);

    publish(broker, 5);
    OK(rebeca_unplug(broker, "teller"));
    got = take(broker, id);
    CHECK(n_of(got) == 15 && got->sequence == 2);
    OK(rebeca_close(broker));
}

TEST(a_plugin_with_an_input_gets_what_nobody_subscribes_to) {
    rebeca_t *source = init_bare(OPTIONS(.role = REBECA_TRANSIT, .limits = roomy_limits()), 0);
    rebeca_t *broker = init_bare(OPTIONS(.limits = roomy_limits()), 0);
    rebeca_subscription_t id = pull(broker, "n = 20");
    pair_t pair = join(source, broker);
    char code[32] = {0};
    rebeca_plugin_t plugin = {
        .size = sizeof plugin, .name = "scale", .incoming = drop_one_and_scale_others};
    plugin.input = (rebeca_filter_t){(uint8_t *)code, 1};
    GIVES(rebeca_plug(broker, &plugin), REBECA_BAD_FILTER);
    OK(rebeca_filter_compile("n < 10", NULL, 0, code, sizeof code, &plugin.input, NULL));
    OK(rebeca_plug(broker, &plugin));
    settle(pair, SIZE_MAX);
    OK(rebeca_wait_in_force(broker, info_of(broker, "scale").input, 0));
    publish(source, 2);
    settle(pair, SIZE_MAX);
    EQUAL(n_of(take(broker, id)), 20);
    OK(rebeca_unplug(broker, "scale"));
    settle(pair, SIZE_MAX);
    CHECK(!wants(source, 2));
}

STAGE(answer) {
    rebeca_attribute_t reply = rebeca_integer("n", -n_of(notification));
    (void)user;
    OK(rebeca_context_insert(context, link, &reply, 1, NULL, 0));
    return REBECA_VERDICT_PASS;
}

TEST(a_sink_inserts_for_its_link_alone_in_both_directions) {
    rebeca_subscription_t ids[2];
    pair_t pair = subscribed_pair(ids);
    rebeca_plugin_t plugin = {
        .size = sizeof plugin, .name = "answer", .incoming = answer, .outgoing = answer};
    OK(rebeca_plug(pair.broker[0], &plugin));
    settle(pair, SIZE_MAX);
    for (int side = 0; side < 2; side++) {
        publish(pair.broker[side], 1 + side);
        settle(pair, SIZE_MAX);
        EQUAL(n_of(take(pair.broker[0], ids[0])), 1 + side);
        EQUAL(n_of(take(pair.broker[1], ids[1])), 1 + side);
        EQUAL(n_of(take(pair.broker[1], ids[1])), -1 - side);
    }
    GIVES(try_take(pair.broker[0], ids[0], 0), REBECA_TIMEOUT);
}

STAGE(give_no_verdict) {
    (void)context, (void)link, (void)notification, (void)user;
    return 77;
}

TEST(a_verdict_that_is_not_known_drops_and_is_counted) {
    rebeca_plugin_t plugin = {.size = sizeof plugin, .name = "odd", .process = give_no_verdict};
    rebeca_t *broker = init_bare(OPTIONS(.limits = roomy_limits()), 0);
    OK(rebeca_plug(broker, &plugin));
    publish(broker, 1);
    EQUAL(counters_of(broker).dropped_by_plugins, 1);
}
