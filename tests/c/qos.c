/* Quality of service, request and reply, and subscriptions that move. */
#include "support/sessions.h"

#define OFFER(...)                                                                                 \
    (&(rebeca_publish_options_t){.size = sizeof(rebeca_publish_options_t), __VA_ARGS__})
#define REQUESTED(...)                                                                             \
    (&(rebeca_subscribe_options_t){.size = sizeof(rebeca_subscribe_options_t), __VA_ARGS__})

static const rebeca_limits_t *qos_limits(void) {
    static rebeca_limits_t limits;
    limits = *roomy_limits();
    limits.keys = 8, limits.urgent_bytes = 128, limits.subscriptions = 6;
    return &limits;
}

static void offer(rebeca_t *broker, int64_t n, const rebeca_publish_options_t *options) {
    rebeca_attribute_t attributes[] = {rebeca_integer("n", n), rebeca_integer("k", n % 2)};
    OK(rebeca_publish_with(broker, attributes, 2, NULL, 0, options, WAIT_MS));
}

static rebeca_subscription_t request(rebeca_t *broker, const rebeca_subscribe_options_t *options) {
    rebeca_subscription_t id;
    OK(rebeca_subscribe_with(broker, "n >= 0", options, NULL, NULL, &id));
    return id;
}

/* Checks that these numbers, and no others, wait for a subscription. */
#define WAITING(broker, id, ...)                                                                   \
    do {                                                                                           \
        const int64_t expected[] = {__VA_ARGS__};                                                  \
        for (size_t i = 0; i < COUNT(expected); i++) EQUAL(n_of(take(broker, id)), expected[i]);   \
        GIVES(try_take(broker, id, 0), REBECA_TIMEOUT);                                            \
    } while (0)

static void pass_time(rebeca_t *broker, uint32_t now_ms) {
    OK(rebeca_set_time(broker, now_ms));
    OK(rebeca_process(broker, 0));
}

static rebeca_filter_t compiled(const char *text, int64_t value, uint8_t code[64]) {
    rebeca_value_t parameter = rebeca_integer("", value).value;
    rebeca_filter_t filter;
    OK(rebeca_filter_compile(text, &parameter, 1, code, 64, &filter, NULL));
    return filter;
}

TEST(urgent_notifications_overtake_and_expired_ones_are_dropped) {
    pair_t pair = join(init_bare(OPTIONS(.limits = qos_limits()), 0),
                       init_bare(OPTIONS(.limits = qos_limits()), 0));
    rebeca_subscription_t id = request(pair.broker[1], NULL);
    settle(pair, 64);
    offer(pair.broker[0], 1, OFFER(.time_to_live_ms = 10));
    offer(pair.broker[0], 2, OFFER(.time_to_live_ms = 11));
    offer(pair.broker[0], 3, OFFER(.priority = REBECA_PRIORITY_URGENT));
    pass_time(pair.broker[0], 10);
    settle(pair, 64);
    WAITING(pair.broker[1], id, 3, 2);
    EQUAL(counters_of(pair.broker[0]).expired, 1);
}

static void check_offer(const rebeca_notification_t *notification,
                        const rebeca_publish_options_t *expected) {
    rebeca_publish_options_t found;
    memset(&found, 0xff, sizeof found);
    found.size = sizeof found;
    OK(rebeca_get_offer(notification, &found));
    CHECK(!memcmp(&found, expected, sizeof found));
}

static const rebeca_publish_options_t *numbered_offer(int64_t n) {
    static const rebeca_publish_options_t offers[] = {
        {sizeof *offers, 0, REBECA_PRIORITY_URGENT, 600000, 2, 3, 4, 5},
        {.size = sizeof *offers},
        {.size = sizeof *offers, .time_to_live_ms = REBECA_FOREVER - 1},
    };
    return &offers[n - 1];
}

static void count_offered(rebeca_t *broker, const rebeca_notification_t *notification, void *user) {
    check_offer(notification, numbered_offer(n_of(notification)));
    count_in_order(broker, notification, user);
}

TEST(a_subscriber_reads_what_the_publisher_has_offered) {
    static tally_t tally;
    url_t url;
    rebeca_t *broker = open_listening(TRANSIT, url), *publisher = open_connected(LEAF, url);
    rebeca_subscription_t id = pull(broker, "n > 0");
    call_back(broker, "n > 0", count_offered, &tally);
    for (int n = 1; n <= 3; n++) offer(publisher, n, numbered_offer(n));
    for (int n = 1; n <= 3; n++) check_offer(take(broker, id), numbered_offer(n));
    tally_await(&tally, 3);
    GIVES(rebeca_get_offer(NULL, OFFER(.flags = 0)), REBECA_INVALID);
    OK(rebeca_close(publisher));
    OK(rebeca_close(broker));
}

TEST(a_session_keeps_the_offer) {
    const rebeca_publish_options_t *options =
        OFFER(.flags = REBECA_PUBLISH_RELIABLE, .time_to_live_ms = 600000, .strength = 7);
    rebeca_t *home = open_home(), *client = open_client();
    rebeca_subscription_t id = hold(client, "s", NULL, NULL, NULL);
    offer(home, 1, options);
    const rebeca_notification_t *notification = take(client, id);
    check_offer(notification, options);
    GIVES(rebeca_get_offer(notification, &(rebeca_publish_options_t){0}), REBECA_INVALID);
    OK(rebeca_close(client));
    OK(rebeca_close(home));
}

TEST(a_latency_budget_holds_a_notification_until_the_next_timeout) {
    pair_t pair = join(init_bare(OPTIONS(), 0), init_bare(OPTIONS(.limits = qos_limits()), 0));
    rebeca_subscription_t id = request(pair.broker[1], NULL);
    uint32_t timeout_ms;
    settle(pair, 64);
    pass_time(pair.broker[0], 100);
    settle(pair, 64);
    offer(pair.broker[0], 1, OFFER(.latency_budget_ms = 5));
    settle(pair, 64);
    GIVES(try_take(pair.broker[1], id, 0), REBECA_TIMEOUT);
    OK(rebeca_next_timeout(pair.broker[0], &timeout_ms));
    EQUAL(timeout_ms, 5);
    pass_time(pair.broker[0], 105);
    settle(pair, 64);
    WAITING(pair.broker[1], id, 1);
}

TEST(a_separation_holds_for_each_key_and_a_queue_drops_as_it_was_told) {
    rebeca_t *broker = init_bare(OPTIONS(.limits = qos_limits()), 0);
    rebeca_subscription_t thin = request(broker, REQUESTED(.key = "k", .separation_ms = 30)), last;
    uint8_t code[64];
    OK(rebeca_subscribe_compiled_with(
        broker, compiled("n >= %0", 0, code),
        REQUESTED(.queue_limit = 2, .overflow = REBECA_OVERFLOW_DROP_OLDEST), NULL, NULL, &last));
    for (int n = 0; n < 6; n++) {
        pass_time(broker, 10 * (uint32_t)n);
        offer(broker, n, NULL);
    }
    WAITING(broker, thin, 0, 1, 4, 5);
    WAITING(broker, last, 4, 5);
}

/* The user of `note_event`, which also copies the key. */
typedef struct {
    events_t events;
    int64_t key;
} watched_t;

static void note_event(rebeca_t *broker, const rebeca_event_t *event, void *user) {
    watched_t *watched = user;
    if (event->key) watched->key = event->key->as.integer;
    record_event(broker, event, watched->events);
}

TEST(a_bare_broker_tells_of_deadlines_and_of_a_publisher_that_gives_no_sign_of_life) {
    static watched_t watched;
    rebeca_t *broker = init_bare(
        OPTIONS(.id = 77, .limits = qos_limits(), .on_event = note_event, .user = &watched), 0);
    rebeca_subscription_t id =
        request(broker, REQUESTED(.key = "k", .deadline_ms = 50, .lease_ms = 100));
    rebeca_attribute_t n = rebeca_integer("n", 0);
    offer(broker, 3, OFFER(.deadline_ms = 50, .lease_ms = 100));
    pass_time(broker, 90);
    EQUAL(await_event(watched.events, REBECA_EVENT_DEADLINE_MISSED)->subscription, id);
    EQUAL(watched.key, 1);
    EQUAL(await_event(watched.events, REBECA_EVENT_PUBLISHER_ALIVE)->publisher, 77);
    OK(rebeca_assert_liveliness(broker, &n, 1, OFFER(.lease_ms = 100), 0));
    pass_time(broker, 189);
    EQUAL(tally_read(&watched.events[REBECA_EVENT_PUBLISHER_LOST].seen), 0);
    pass_time(broker, 190);
    EQUAL(await_event(watched.events, REBECA_EVENT_PUBLISHER_LOST)->publisher, 77);
    EQUAL(tally_read(&watched.events[REBECA_EVENT_QOS_MISMATCH].seen), 0);
    WAITING(broker, id, 3);
}

TEST(a_hosted_broker_tells_of_a_mismatch_and_a_deadline_and_delivers_the_strongest) {
    static watched_t watched;
    url_t url;
    rebeca_t *broker = open_listening(
        OPTIONS(.role = REBECA_TRANSIT, .on_event = note_event, .user = &watched), url);
    rebeca_t *weak = open_connected(OPTIONS(.id = 5), url);
    uint32_t flags = REBECA_QOS_EXCLUSIVE | REBECA_QOS_STRICT | REBECA_QOS_SOURCE_ORDER;
    rebeca_subscription_t id = request(broker, REQUESTED(.flags = flags));
    offer(weak, 0, NULL);
    offer(weak, 1, OFFER(.strength = 1));
    OK(rebeca_flush(weak, WAIT_MS));
    offer(broker, 2, OFFER(.strength = 2));
    offer(weak, 3, OFFER(.strength = 1));
    OK(rebeca_flush(weak, WAIT_MS));
    WAITING(broker, id, 1, 2);
    const rebeca_event_t *mismatch = await_event(watched.events, REBECA_EVENT_QOS_MISMATCH);
    CHECK(mismatch->publisher == 5 && mismatch->reason == REBECA_POLICY_OWNERSHIP);
    CONTAINS(mismatch->message, "ownership");

    request(broker, REQUESTED(.key = "n", .deadline_ms = 1));
    offer(broker, 42, NULL);
    await_event(watched.events, REBECA_EVENT_DEADLINE_MISSED);
    EQUAL(watched.key, 42);
    OK(rebeca_close(weak));
    OK(rebeca_close(broker));
}

static void reply_with_double(rebeca_t *broker, const rebeca_notification_t *asked, void *user) {
    rebeca_attribute_t n = rebeca_integer("n", 2 * n_of(asked));
    (void)user;
    OK(rebeca_reply(broker, asked, &n, 1, NULL, 0, NULL, WAIT_MS));
}

TEST(a_request_gets_its_reply_or_times_out) {
    static events_t events;
    url_t url;
    rebeca_t *broker = open_listening(TRANSIT, url), *server = open_connected(LEAF, url);
    rebeca_t *client = open_connected(OPTIONS(RECORDED(events)), url);
    rebeca_subscription_t id;
    call_back(server, "n > 0", reply_with_double, NULL);
    for (int64_t value = 1; value < 50; value++) {
        rebeca_attribute_t n = rebeca_integer("n", value);
        OK(rebeca_request(client, &n, 1, NULL, 0, NULL, NULL, NULL, &id, WAIT_MS));
        EQUAL(n_of(take(client, id)), 2 * value);
        OK(rebeca_unsubscribe(client, id));
    }
    rebeca_attribute_t unheard = rebeca_integer("n", 0);
    OK(rebeca_request(client, &unheard, 1, NULL, 0, NULL, NULL, NULL, &id, 20));
    const rebeca_event_t *late = await_event(events, REBECA_EVENT_DEADLINE_MISSED);
    CHECK(late->subscription == id && !late->key);
    OK(rebeca_close(client));
    OK(rebeca_close(server));
    OK(rebeca_close(broker));
}

TEST(a_subscription_moves_at_once_to_what_was_drawn_ahead) {
    pair_t pair = join(init_bare(OPTIONS(.role = REBECA_TRANSIT), 0),
                       init_bare(OPTIONS(.limits = qos_limits()), 0));
    rebeca_subscription_t id = request(pair.broker[1], NULL);
    uint8_t codes[2][64];
    rebeca_filter_t ahead = compiled("n <= %0", 2, codes[1]);
    OK(rebeca_resubscribe_compiled(pair.broker[1], id, compiled("n = %0", 1, codes[0]), &ahead));
    settle(pair, 64);
    for (int n = 1; n <= 3; n++) offer(pair.broker[0], n, NULL);
    OK(rebeca_resubscribe_compiled(pair.broker[1], id, compiled("n = %0", 2, codes[0]), NULL));
    settle(pair, 64);
    WAITING(pair.broker[1], id, 2);
    GIVES(rebeca_resubscribe_compiled(pair.broker[1], 0, ahead, NULL), REBECA_UNKNOWN_ID);

    GIVES(rebeca_resubscribe(pair.broker[1], id, "n = 4", "n >"), REBECA_BAD_FILTER);
    OK(rebeca_resubscribe(pair.broker[1], id, "n = 4", "n >= 4"));
    settle(pair, 64);
    for (int n = 4; n <= 6; n++) offer(pair.broker[0], n, NULL);
    OK(rebeca_resubscribe(pair.broker[1], id, "n = 6", NULL));
    settle(pair, 64);
    WAITING(pair.broker[1], id, 6);
}

TEST(a_session_takes_only_what_it_can_request) {
    rebeca_t *broker = open_broker(LEAF);
    rebeca_session_options_t options = {.size = sizeof options, .qos = REQUESTED(.queue_limit = 1)};
    rebeca_subscription_t id;
    GIVES(rebeca_open_session(broker, "s", "TRUE", &options, NULL, NULL, &id), REBECA_INVALID);
    CONTAINS(rebeca_last_error(), "queue limit");
    options.qos = REQUESTED(.flags = REBECA_QOS_RELIABLE);
    OK(rebeca_open_session(broker, "s", "TRUE", &options, NULL, NULL, &id));
    GIVES(rebeca_publish_with(
              broker, NULL, 0, NULL, 0,
              OFFER(.flags = REBECA_PUBLISH_RELIABLE, .priority = REBECA_PRIORITY_URGENT), 0),
          REBECA_INVALID);
    OK(rebeca_close(broker));
}

TEST(a_quality_of_service_that_is_not_possible_is_refused_with_its_reason) {
    rebeca_t *broker = init_bare(OPTIONS(.limits = roomy_limits()), 0);
    rebeca_subscription_t id;
#define REFUSED(status, words, ...)                                                                \
    GIVES(rebeca_subscribe_with(broker, "", REQUESTED(__VA_ARGS__), NULL, NULL, &id), status);     \
    CONTAINS(rebeca_last_error(), words)
    REFUSED(REBECA_LIMIT_KEYS, "limits.keys", .deadline_ms = 1);
    REFUSED(REBECA_INVALID, "separation", .deadline_ms = 1, .separation_ms = 1);
    REFUSED(REBECA_INVALID, "overflow", .queue_limit = 1, .overflow = 3);
    REFUSED(REBECA_INVALID, "options.key", .key = "\xff");
    REFUSED(REBECA_UNSUPPORTED, "flag", .flags = 1u << 31);
    GIVES(rebeca_publish_with(broker, NULL, 0, NULL, 0, OFFER(.priority = 2), 0), REBECA_INVALID);
    GIVES(rebeca_request(broker, NULL, 0, NULL, 0, NULL, NULL, NULL, NULL, 1), REBECA_INVALID);
    GIVES(rebeca_reply(broker, NULL, NULL, 0, NULL, 0, NULL, 0), REBECA_INVALID);
}
