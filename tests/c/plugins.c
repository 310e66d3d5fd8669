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
    return REBECA_PASS;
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

static void note_link(rebeca_link_t link, bool is_up, void *user) {
    note(is_up ? "up" : "down", link, user);
}

static rebeca_plugin_t tracer(char *name) {
    return (rebeca_plugin_t){sizeof(rebeca_plugin_t), name,      note_incoming, note_process,
                             note_outgoing,           note_link, name};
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

TEST(the_first_plugin_is_nearest_to_the_links) {
    rebeca_subscription_t ids[2];
    pair_t pair = subscribed_pair(ids);
    rebeca_t *broker = pair.broker[0];
    rebeca_plugin_t a = tracer("a"), b = tracer("b");
    the_link = pair.link[0];
    OK(rebeca_plug(broker, &a));
    settle(pair, SIZE_MAX);
    OK(rebeca_plug(broker, &b));
    expect_trace("a.up b.up ");

    publish(broker, 1);
    expect_trace("a.process-here b.process-here b.out a.out ");
    publish(pair.broker[1], 2);
    settle(pair, SIZE_MAX);
    expect_trace("a.in b.in a.process b.process ");

    OK(rebeca_unplug(broker, "a") || rebeca_link_close(broker, the_link));
    expect_trace("b.down ");
}

TEST(a_plugin_is_known_by_its_name) {
    rebeca_plugin_t first = tracer("twin"), second = tracer("twin");
    rebeca_t *broker = open_broker(NULL);
    OK(rebeca_plug(broker, &first));
    GIVES(rebeca_plug(broker, &second), REBECA_NAME_TAKEN);
    OK(rebeca_unplug(broker, "twin"));
    GIVES(rebeca_unplug(broker, "twin"), REBECA_NOT_FOUND);
    publish(broker, 1);
    expect_trace("");
    OK(rebeca_close(broker));
}

STAGE(drop_one_and_scale_others) {
    (void)link, (void)user;
    rebeca_attribute_t scaled = rebeca_integer("n", 10 * n_of(notification));
    rebeca_bytes_t payload = notification->payload;
    OK(rebeca_replace(context, &scaled, 1, payload.data, payload.length));
    return n_of(notification) == 1 ? REBECA_DROP : REBECA_PASS;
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
    GIVES(rebeca_replace(context, NULL, 1, NULL, 0), REBECA_INVALID);
    GIVES(rebeca_replace(context, NULL, 0, NULL, 1), REBECA_INVALID);
    GIVES(rebeca_replace(context, NULL, 0, payload, sizeof payload),
          REBECA_LIMIT_NOTIFICATION_BYTES);
    strcat(trace, "refused ");
    return REBECA_PASS;
}

TEST(a_plugin_that_calls_its_broker_or_replaces_badly_is_refused_and_harms_nothing) {
    rebeca_options_t *options = OPTIONS(.limits = roomy_limits());
    rebeca_t *brokers[] = {open_broker(options), init_bare(options, 0)};
    for (size_t i = 0; i < COUNT(brokers); i++) {
        rebeca_plugin_t plugin = {
            .size = sizeof plugin, .name = "bad", .process = misbehave, .user = brokers[i]};
        rebeca_subscription_t id = pull(brokers[i], "TRUE");
        OK(rebeca_plug(brokers[i], &plugin));
        publish(brokers[i], 1);
        expect_trace("refused ");
        EQUAL(n_of(take(brokers[i], id)), 1);
        OK(rebeca_close(brokers[i]));
    }
}
