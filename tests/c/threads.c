/* One hosted broker, used by several threads. */
#include "support/brokers.h"

enum { PUBLISHERS = 8, EACH = 5000 };

static rebeca_t *shared;

static void publish_as(void *who) {
    for (int n = 1; n <= EACH; n++) {
        rebeca_attribute_t sent[] = {rebeca_integer("who", (intptr_t)who), rebeca_integer("n", n)};
        OK(rebeca_publish(shared, sent, 2, NULL, 0, WAIT_MS));
    }
}

static void count_by_publisher(rebeca_t *broker, const rebeca_notification_t *got, void *tallies) {
    int64_t who;
    OK(rebeca_get_integer(got, "who", &who));
    count_in_order(broker, got, (tally_t *)tallies + who);
}

TEST(each_of_many_publishing_threads_keeps_its_order) {
    url_t url;
    thread_t threads[PUBLISHERS];
    tally_t got[PUBLISHERS] = {{0}};
    rebeca_limits_t limits = preset(REBECA_PRESET_CLIENT);
    /* So small that the publishers have to wait. */
    limits.notification_bytes = limits.send_bytes = 4096;
    rebeca_t *hub = open_listening(TRANSIT, url), *subscriber = open_connected(NULL, url);
    shared = open_connected(OPTIONS(.limits = &limits), url);
    call_back(subscriber, "TRUE", count_by_publisher, got);

    for (intptr_t who = 0; who < PUBLISHERS; who++) {
        start_thread(&threads[who], publish_as, (void *)who);
    }
    for (int who = 0; who < PUBLISHERS; who++) {
        join_thread(&threads[who]);
        tally_await(&got[who], EACH);
    }
    OK(rebeca_close(shared) || rebeca_close(subscriber) || rebeca_close(hub));
}

static tally_t entered, released, left;
static rebeca_subscription_t subscription;

static void linger(rebeca_t *broker, const rebeca_notification_t *notification, void *user) {
    (void)user;
    tally_add(&entered, 1);
    tally_await(&released, 1);
    rebeca_status_t status = try_publish(broker, n_of(notification), 0);
    CHECK(status == REBECA_OK || status == REBECA_STOPPED);
    tally_add(&left, 1);
}

static void expect_to_wait_for_the_callback(void (*end)(void *broker)) {
    thread_t ender;
    shared = open_broker(NULL);
    subscription = call_back(shared, "TRUE", linger, NULL);
    publish(shared, 1);
    publish(shared, 2);
    tally_await(&entered, 1);
    start_thread(&ender, end, shared);
    await_asleep(&ender);
    tally_add(&released, 1);
    join_thread(&ender);
    EQUAL(tally_read(&left), tally_read(&entered));
}

static void unsubscribe_then_close(void *broker) {
    OK(rebeca_unsubscribe(broker, subscription));
    long calls = tally_read(&left);
    CHECK(calls > 0);
    OK(rebeca_close(broker));
    EQUAL(tally_read(&entered), calls);
}

TEST(unsubscribing_waits_for_its_running_callback) {
    expect_to_wait_for_the_callback(unsubscribe_then_close);
}

static void close_at_once(void *broker) {
    OK(rebeca_close(broker));
    CHECK(tally_read(&left) > 0);
}

TEST(closing_waits_for_a_running_callback) {
    expect_to_wait_for_the_callback(close_at_once);
}

static rebeca_status_t awaited;

static void block_in_receive(void *broker) {
    GIVES(try_take(broker, subscription, REBECA_FOREVER), awaited);
}

static void block_in_publish(void *broker) {
    GIVES(try_publish(broker, 1, REBECA_FOREVER), awaited);
}

static void block_in_connect(void *broker) {
    GIVES(rebeca_connect(broker, "unix://absent.sock", REBECA_FOREVER), awaited);
}

static void block_in_wait_in_force(void *broker) {
    GIVES(rebeca_wait_in_force(broker, subscription, REBECA_FOREVER), awaited);
}

static void expect_stop_to_wake(uint32_t flags) {
    void (*calls[])(void *) = {block_in_receive, block_in_publish, block_in_connect,
                               block_in_wait_in_force};
    thread_t threads[COUNT(calls)];
    rebeca_t *broker = open_broker(OPTIONS(.flags = flags));
    OK(rebeca_connect(broker, "unix://absent.sock", 0));
    OK(rebeca_subscribe(broker, "TRUE", NULL, NULL, &subscription));
    awaited = REBECA_STOPPED;
    for (size_t i = 0; i < COUNT(calls); i++) {
        start_thread(&threads[i], calls[i], broker);
        await_asleep(&threads[i]);
    }
    OK(rebeca_stop(broker));
    for (size_t i = 0; i < COUNT(calls); i++) {
        join_thread(&threads[i]);
    }
    OK(rebeca_close(broker));
}

TEST(stopping_wakes_every_call_that_waits) {
    expect_stop_to_wake(0);
    expect_stop_to_wake(REBECA_OPTION_NO_THREADS);
}

static void expect_receiver_to_wake(rebeca_status_t status, void (*wake)(rebeca_t *broker)) {
    for (uint32_t flags = 0; flags <= REBECA_OPTION_NO_THREADS; flags += REBECA_OPTION_NO_THREADS) {
        thread_t receiver;
        rebeca_t *broker = open_broker(OPTIONS(.flags = flags));
        subscription = pull(broker, "TRUE");
        awaited = status;
        start_thread(&receiver, block_in_receive, broker);
        await_asleep(&receiver);
        wake(broker);
        join_thread(&receiver);
        OK(rebeca_close(broker));
    }
}

static void unsubscribe(rebeca_t *broker) {
    OK(rebeca_unsubscribe(broker, subscription));
}

TEST(unsubscribing_wakes_a_thread_that_waits_to_receive) {
    expect_receiver_to_wake(REBECA_UNKNOWN_ID, unsubscribe);
}

static void publish_one(rebeca_t *broker) {
    publish(broker, 1);
}

TEST(publishing_wakes_a_thread_that_waits_to_receive) {
    expect_receiver_to_wake(REBECA_OK, publish_one);
}

static void fail_otherwise(void *unused) {
    (void)unused;
    CHECK(strcmp(rebeca_last_error(), "") == 0);
    GIVES(rebeca_bytes_needed(NULL, NULL), REBECA_INVALID);
    CONTAINS(rebeca_last_error(), "`needed`");
}

TEST(the_last_error_is_each_threads_own_and_outlasts_a_success) {
    thread_t other;
    GIVES(rebeca_stop(NULL), REBECA_INVALID);
    start_thread(&other, fail_otherwise, NULL);
    join_thread(&other);
    OK(rebeca_close(open_broker(NULL)));
    CONTAINS(rebeca_last_error(), "`broker`");
}
