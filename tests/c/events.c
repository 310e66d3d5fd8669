/* Demand, and the events that tell of links, acknowledgements and losses. */
#include "support/brokers.h"

static void await_wants(rebeca_t *broker, events_t events, int64_t n, bool answer) {
    tally_t *changes = &events[REBECA_EVENT_DEMAND_CHANGED].seen;
    for (long seen = tally_read(changes); wants(broker, n) != answer; seen++) {
        tally_await(changes, seen + 1);
    }
}

/* The one filter that is in demand, or "". */
static const char *demand_of(rebeca_t *broker) {
    static char text[100];
    char code[100];
    rebeca_cursor_t cursor = 0;
    rebeca_filter_t filter;
    if (rebeca_next_demand(broker, &cursor, code, sizeof code, &filter) == REBECA_NOT_FOUND) {
        return "";
    }
    OK(rebeca_filter_print(filter, text, sizeof text, NULL));
    GIVES(rebeca_next_demand(broker, &cursor, code, sizeof code, &filter), REBECA_NOT_FOUND);
    return text;
}

TEST(a_sensor_follows_demand_and_keeps_what_nobody_wants) {
    static events_t events;
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url), *monitor = open_connected(NULL, url);
    rebeca_t *sensor = open_connected(OPTIONS(.flags = REBECA_OPTION_WANTS_DEMAND, RECORDED(events)), url);
    CHECK(!wants(sensor, 31) && strcmp(demand_of(sensor), "") == 0);

    rebeca_subscription_t id = pull(monitor, "n > 30");
    await_wants(sensor, events, 31, true);
    CHECK(!wants(sensor, 30) && strcmp(demand_of(sensor), "n > 30") == 0);
    publish(sensor, 30);
    publish(sensor, 31);
    EQUAL(n_of(take(monitor, id)), 31);
    EQUAL(counters_of(sensor).quenched, 1);

    OK(rebeca_unsubscribe(monitor, id));
    await_wants(sensor, events, 31, false);
    OK(rebeca_close(sensor) || rebeca_close(monitor) || rebeca_close(hub));
}

TEST(a_leaf_that_did_not_ask_for_demand_takes_everything_as_wanted) {
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url), *leaf = open_connected(NULL, url);
    CHECK(wants(leaf, 1) && strcmp(demand_of(leaf), "TRUE") == 0);
    OK(rebeca_close(leaf) || rebeca_close(hub));
}

TEST(a_walk_of_demand_keeps_its_place_when_the_buffer_is_too_small) {
    char code[100];
    rebeca_cursor_t cursor = 0;
    rebeca_filter_t filter;
    rebeca_t *broker = open_broker(NULL);
    pull(broker, "n = 1");
    GIVES(rebeca_next_demand(broker, &cursor, code, 1, &filter), REBECA_BUFFER_TOO_SMALL);
    OK(rebeca_next_demand(broker, &cursor, code, sizeof code, &filter));
    OK(rebeca_close(broker));
}

TEST(a_link_is_reported_and_described_from_up_to_down) {
    static events_t events;
    url_t url;
    rebeca_link_info_t info = {.size = sizeof info};
    rebeca_t *hub = open_listening(OPTIONS(.role = REBECA_TRANSIT, RECORDED(events)), url);
    rebeca_t *leaf = open_connected(OPTIONS(.name = "attic", .id = 42), url);
    const rebeca_event_t *up = await_event(events, REBECA_EVENT_LINK_UP);
    CONTAINS(up->message, "attic");
    pull(leaf, "n = 0");
    publish(leaf, 1);
    OK(rebeca_flush(leaf, WAIT_MS));

    OK(rebeca_link_info(hub, up->link, &info));
    CHECK(info.state == REBECA_LINK_STATE_UP && info.role == REBECA_LEAF && info.neighbor == 42);
    CHECK(strcmp(info.name, "attic") == 0 && info.filters_received == 1 && info.filters_sent == 0);
    CHECK(info.received == 1 && info.sent == 0 && info.bytes_received > 0 && info.bytes_sent > 0);

    OK(rebeca_close(leaf));
    CHECK(await_event(events, REBECA_EVENT_LINK_DOWN)->link == up->link);
    GIVES(rebeca_link_info(hub, up->link, &info), REBECA_UNKNOWN_ID);
    OK(rebeca_close(hub));
}

TEST(a_subscription_is_partial_while_a_broker_lags_and_then_comes_into_force) {
    static events_t events;
    url_t url;
    rebeca_subscription_t id;
    rebeca_t *hub = open_listening(
        OPTIONS(.role = REBECA_TRANSIT, .ack_timeout_ms = 20, RECORDED(events)), url);
    /* It does nothing between our calls. */
    rebeca_t *sleepy = open_connected(
        OPTIONS(.role = REBECA_TRANSIT, .flags = REBECA_OPTION_NO_THREADS, .name = "sleepy"), url);
    await_event(events, REBECA_EVENT_LINK_UP);

    OK(rebeca_subscribe(hub, "n = 1", NULL, NULL, &id));
    const rebeca_event_t *partial = await_event(events, REBECA_EVENT_PARTIAL);
    CHECK(partial->subscription == id && partial->link == 0);
    CONTAINS(partial->message, "sleepy");
    GIVES(rebeca_wait_in_force(hub, id, 0), REBECA_TIMEOUT);
    CONTAINS(rebeca_last_error(), "sleepy");

    while (tally_read(&events[REBECA_EVENT_IN_FORCE].seen) == 0) {
        OK(rebeca_process(sleepy, 10));
    }
    CHECK(await_event(events, REBECA_EVENT_IN_FORCE)->subscription == id);
    OK(rebeca_wait_in_force(hub, id, 0));
    OK(rebeca_close(sleepy) || rebeca_close(hub));
}

static rebeca_limits_t short_queues(void) {
    rebeca_limits_t limits = preset(REBECA_PRESET_CLIENT);
    limits.notification_bytes = limits.queue_bytes = 1024;
    return limits;
}

TEST(a_subscriber_that_does_not_read_is_told_how_many_it_missed) {
    static events_t events;
    rebeca_limits_t limits = short_queues();
    rebeca_t *broker = open_broker(OPTIONS(.limits = &limits, .patience_ms = 10, RECORDED(events)));
    rebeca_subscription_t id = pull(broker, "TRUE");
    uint64_t missed;
    long taken = 0;

    for (int n = 1; n <= 1000; n++) {
        publish(broker, n);
    }
    while (try_take(broker, id, 0) == REBECA_OK) {
        taken++;
    }
    CHECK(taken > 0 && taken < 1000);
    tally_await(&events[REBECA_EVENT_MISSED].counted, 1000 - taken);
    CHECK(await_event(events, REBECA_EVENT_MISSED)->subscription == id);
    OK(rebeca_missed(broker, id, &missed));
    EQUAL(missed, 1000 - taken);
    EQUAL(counters_of(broker).missed, 1000 - taken);
    OK(rebeca_close(broker));
}

TEST(endless_patience_holds_the_publisher_back_until_there_is_room) {
    static events_t events;
    rebeca_limits_t limits = short_queues();
    rebeca_t *broker =
        open_broker(OPTIONS(.limits = &limits, .patience_ms = REBECA_FOREVER, RECORDED(events)));
    rebeca_subscription_t id = pull(broker, "TRUE");
    int sent = 0;

    while (try_publish(broker, sent + 1, 0) == REBECA_OK) {
        sent++;
    }
    GIVES(try_publish(broker, 0, 10), REBECA_FULL);
    EQUAL(tally_read(&events[REBECA_EVENT_WRITABLE].seen), 0);
    for (int n = 1; n <= sent; n++) {
        EQUAL(n_of(take(broker, id)), n);
    }
    await_event(events, REBECA_EVENT_WRITABLE);
    OK(try_publish(broker, 0, 0));
    OK(rebeca_close(broker));
}
