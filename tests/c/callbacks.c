/* Calls from inside callbacks, on each kind of broker. */
#include "support/brokers.h"

static tally_t calls;
static rebeca_subscription_t victim;
static bool has_threads;

static void run_until(rebeca_t *broker, tally_t *tally, long least) {
    while (!has_threads && tally_read(tally) < least) {
        OK(rebeca_process(broker, WAIT_MS));
    }
    tally_await(tally, least);
}

static void on_each_kind(rebeca_event_fn on_event, void (*check)(rebeca_t *broker)) {
    rebeca_t *brokers[] = {
        open_broker(OPTIONS(.on_event = on_event)),
        open_broker(OPTIONS(.on_event = on_event, .flags = REBECA_OPTION_NO_THREADS)),
        init_bare(OPTIONS(.on_event = on_event, .limits = roomy_limits()), 0),
    };
    for (size_t i = 0; i < COUNT(brokers); i++) {
        calls.count = 0;
        has_threads = i == 0;
        check(brokers[i]);
        OK(rebeca_close(brokers[i]));
    }
}

#define CALLBACK(name)                                                                             \
    static void name(rebeca_t *broker, const rebeca_notification_t *notification, void *user)

CALLBACK(publish_the_next) {
    int64_t n = n_of(notification);
    if (n < 1000) {
        publish(broker, n + 1);
    }
    count_in_order(broker, notification, user);
}

static void chain(rebeca_t *broker) {
    call_back(broker, "TRUE", publish_the_next, &calls);
    publish(broker, 1);
    run_until(broker, &calls, 1000);
}

TEST(a_callback_publishes_and_its_notification_stays_valid) {
    on_each_kind(NULL, chain);
}

CALLBACK(subscribe_and_publish) {
    (void)notification;
    call_back(broker, "n > 0", count_in_order, user);
    rebeca_subscription_t pulled = pull(broker, "n > 0");
    publish(broker, 1);
    OK(try_take(broker, pulled, 0));
}

static void subscribe_from_inside(rebeca_t *broker) {
    call_back(broker, "n = 0", subscribe_and_publish, &calls);
    publish(broker, 0);
    run_until(broker, &calls, 1);
}

TEST(a_callback_subscribes_and_receives) {
    on_each_kind(NULL, subscribe_from_inside);
}

CALLBACK(never_run) {
    (void)broker, (void)notification, (void)user;
    CHECK(!"an ended subscription got a notification");
}

/* Queues more for itself and for the victim, and then ends both. */
CALLBACK(end_itself_and_the_victim) {
    EQUAL(n_of(notification), -1);
    publish(broker, -2);
    OK(rebeca_unsubscribe(broker, notification->subscription));
    OK(rebeca_unsubscribe(broker, victim));
    call_back(broker, "n > 0", count_in_order, user);
    publish(broker, 1);
    EQUAL(n_of(notification), -1);
}

static void unsubscribe_from_inside(rebeca_t *broker) {
    call_back(broker, "n < 0", end_itself_and_the_victim, &calls);
    victim = call_back(broker, "n = -2", never_run, NULL);
    publish(broker, -1);
    run_until(broker, &calls, 1);
}

TEST(a_callback_ends_its_own_subscription_and_another_with_what_is_queued) {
    on_each_kind(NULL, unsubscribe_from_inside);
}

/* Both subscriptions match the same notification. Whichever is called first ends the other. */
CALLBACK(end_the_other) {
    rebeca_subscription_t *both = user;
    OK(rebeca_unsubscribe(broker, both[both[0] == notification->subscription]));
    publish(broker, 1);
}

static void unsubscribe_a_twin(rebeca_t *broker) {
    static rebeca_subscription_t both[2];
    both[0] = call_back(broker, "n = 0", end_the_other, both);
    both[1] = call_back(broker, "n = 0", end_the_other, both);
    call_back(broker, "n > 0", count_in_order, &calls);
    publish(broker, 0);
    run_until(broker, &calls, 1);
}

TEST(a_callback_ends_a_subscription_that_was_to_get_the_same_notification) {
    on_each_kind(NULL, unsubscribe_a_twin);
}

static void expect_refusals(rebeca_t *broker) {
    GIVES(rebeca_close(broker), REBECA_WRONG_MOMENT);
    GIVES(rebeca_stop(broker), REBECA_WRONG_MOMENT);
    GIVES(rebeca_process(broker, 0), REBECA_WRONG_MOMENT);
}

CALLBACK(try_to_end) {
    expect_refusals(broker);
    count_in_order(broker, notification, user);
}

static void try_to_end_and_publish(rebeca_t *broker, const rebeca_event_t *event, void *user) {
    (void)user;
    if (event->kind == REBECA_EVENT_IN_FORCE) {
        expect_refusals(broker);
        publish(broker, 1);
        publish(broker, 2);
    }
}

static void end_from_inside(rebeca_t *broker) {
    call_back(broker, "TRUE", try_to_end, &calls);
    run_until(broker, &calls, 2);
}

TEST(no_callback_can_close_stop_or_process_its_broker) {
    on_each_kind(try_to_end_and_publish, end_from_inside);
}

CALLBACK(close_another) {
    (void)broker, (void)notification;
    OK(rebeca_close(user));
    tally_add(&calls, 1);
}

static void close_from_inside(rebeca_t *broker) {
    call_back(broker, "TRUE", close_another, open_broker(NULL));
    publish(broker, 1);
    run_until(broker, &calls, 1);
}

TEST(a_callback_closes_another_broker) {
    on_each_kind(NULL, close_from_inside);
}
