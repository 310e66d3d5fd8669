/* When a hosted broker acknowledges, and what comes again. */
#include <signal.h>

#include "support/sessions.h"

static rebeca_receipt_t expect(rebeca_t *broker, rebeca_subscription_t id, int64_t n,
                               uint32_t redeliveries) {
    const rebeca_notification_t *notification = take(broker, id);
    EQUAL(n_of(notification), n);
    EQUAL(notification->redeliveries, redeliveries);
    return notification->receipt;
}

TEST(what_is_not_acknowledged_explicitly_comes_again_and_says_so) {
    static events_t events;
    rebeca_t *home = open_home(), *client = open_connected(OPTIONS(RECORDED(events)), HOME_URL);
    fill_session(home, "jobs", 4);
    rebeca_subscription_t id = hold(client, "jobs", EXPLICIT, NULL, NULL);
    expect(client, id, 1, 0);
    rebeca_receipt_t second = expect(client, id, 2, 0), third = expect(client, id, 3, 0);
    OK(rebeca_acknowledge(client, &second));
    OK(rebeca_wait_acknowledged(client, id, WAIT_MS));
    EQUAL(find_session(home, "jobs")->waiting, 2);
    EQUAL(await_event(events, REBECA_EVENT_ACKNOWLEDGED)->subscription, id);

    OK(rebeca_recover_session(client, id));
    GIVES(rebeca_acknowledge(client, &third), REBECA_WRONG_MOMENT);
    third = expect(client, id, 3, 1);
    OK(rebeca_unsubscribe(client, id));
    GIVES(rebeca_acknowledge(client, &third), REBECA_UNKNOWN_ID);
    expect(client, hold(client, "jobs", EXPLICIT, NULL, NULL), 3, 2);
    OK(rebeca_close(client));
    OK(rebeca_close(home));
}

static void refuse_two(rebeca_t *broker, const rebeca_notification_t *notification, void *tries) {
    if (n_of(notification) == 2) {
        EQUAL(notification->redeliveries, tally_read(tries) - 1);
        OK(rebeca_recover_session(broker, notification->subscription));
    }
    tally_add(tries, 1);
}

TEST(a_notification_that_its_callback_recovers_ends_among_the_dead_letters) {
    tally_t tries = {0};
    rebeca_subscription_t dead;
    rebeca_t *home = open_home(), *client = open_client();
    fill_session(home, "jobs", 3);
    hold(client, "jobs", SESSION(.max_deliveries = 3, .dead_letter = "failed"), refuse_two, &tries);
    tally_await(&tries, 5);
    OK(rebeca_close(client));
    EQUAL(tally_read(&tries), 5);
    EQUAL(find_session(home, "jobs")->waiting, 0);
    AWAIT(find_session(home, "failed") && find_session(home, "failed")->waiting == 1);
    OK(rebeca_resume_session(home, "failed", NULL, NULL, NULL, &dead));
    EQUAL(n_of(take(home, dead)), 2);
    OK(rebeca_close(home));
}

static void die_at_three(rebeca_t *broker, const rebeca_notification_t *notification, void *user) {
    (void)user;
    if (n_of(notification) == 3) {
        OK(rebeca_wait_acknowledged(broker, notification->subscription, WAIT_MS));
        raise(SIGKILL);
    }
}

static void run_dying_subscriber(void) {
    OK(rebeca_resume_session(open_client(), "jobs", NULL, die_at_three, NULL, NULL));
}

static void run_dying_subscriber_without_threads(void) {
    rebeca_t *client = open_connected(OPTIONS(.flags = REBECA_OPTION_NO_THREADS), HOME_URL);
    OK(rebeca_resume_session(client, "jobs", NULL, die_at_three, NULL, NULL));
    for (;;) OK(rebeca_process(client, WAIT_MS));
}

TEST(a_notification_whose_callback_does_not_return_is_not_acknowledged) {
    child_t subscribers[] = {prepare_child(run_dying_subscriber),
                             prepare_child(run_dying_subscriber_without_threads)};
    rebeca_t *home = open_home();
    fill_session(home, "jobs", 9);
    for (size_t i = 0; i < COUNT(subscribers); i++) {
        release_child(subscribers[i]);
        await_killed(subscribers[i]);
        EQUAL(find_session(home, "jobs")->waiting, 7);
    }
    rebeca_subscription_t id = hold(home, "jobs", NULL, NULL, NULL);
    expect(home, id, 3, 2);
    /* It was sent ahead, but no callback has had it. */
    expect(home, id, 4, 1);
    OK(rebeca_close(home));
}

static void leave_at_two(rebeca_t *broker, const rebeca_notification_t *notification, void *seen) {
    if (n_of(notification) == 2) {
        OK(rebeca_unsubscribe(broker, notification->subscription));
        GIVES(rebeca_unsubscribe(broker, notification->subscription), REBECA_UNKNOWN_ID);
    }
    count_in_order(broker, notification, seen);
}

TEST(a_callback_that_unsubscribes_is_acknowledged_and_is_the_last) {
    tally_t seen = {0};
    rebeca_t *home = open_home(), *client = open_client();
    fill_session(home, "jobs", 5);
    OK(rebeca_resume_session(client, "jobs", NULL, leave_at_two, &seen, NULL));
    tally_await(&seen, 2);
    AWAIT(!find_session(home, "jobs")->is_held);
    EQUAL(tally_read(&seen), 2);
    expect(client, hold(client, "jobs", NULL, NULL, NULL), 3, 0);
    OK(rebeca_close(client));
    OK(rebeca_close(home));
}

typedef struct {
    rebeca_t *broker;
    rebeca_subscription_t id;
    tally_t entered, may_return;
} held_up_t;

static void hold_up(rebeca_t *broker, const rebeca_notification_t *notification, void *user) {
    held_up_t *it = user;
    count_in_order(broker, notification, &it->entered);
    tally_await(&it->may_return, 1);
}

static void unsubscribe(void *user) {
    held_up_t *it = user;
    OK(rebeca_unsubscribe(it->broker, it->id));
}

TEST(unsubscribing_waits_for_a_running_callback_and_its_acknowledgement) {
    thread_t thread;
    rebeca_t *home = open_home();
    held_up_t it = {.broker = open_client()};
    fill_session(home, "jobs", 5);
    it.id = hold(it.broker, "jobs", NULL, hold_up, &it);
    tally_await(&it.entered, 1);
    start_thread(&thread, unsubscribe, &it);
    await_asleep(&thread);
    EQUAL(find_session(home, "jobs")->waiting, 5);
    tally_add(&it.may_return, 1);
    join_thread(&thread);
    EQUAL(find_session(home, "jobs")->waiting, 4);
    EQUAL(tally_read(&it.entered), 1);
    OK(rebeca_close(it.broker));
    OK(rebeca_close(home));
}

static void close_unconfirmed(void *broker) {
    GIVES(rebeca_close(broker), REBECA_UNCONFIRMED);
    CONTAINS(rebeca_last_error(), "may come again");
}

TEST(leaving_a_session_whose_home_is_down_says_that_notifications_may_come_again) {
    thread_t thread;
    rebeca_t *home = open_home(), *one = open_client(), *other = open_client();
    rebeca_subscription_t id = hold(one, "one", EXPLICIT, NULL, NULL);
    rebeca_subscription_t others = hold(other, "other", EXPLICIT, NULL, NULL);
    publish_reliably(home, 1, 1);
    rebeca_receipt_t receipts[] = {expect(one, id, 1, 0), expect(other, others, 1, 0)};
    OK(rebeca_stop(home));
    OK(rebeca_acknowledge(one, &receipts[0]));
    OK(rebeca_acknowledge(other, &receipts[1]));
    start_thread(&thread, close_unconfirmed, other);
    GIVES(rebeca_wait_acknowledged(one, id, 10), REBECA_TIMEOUT);
    GIVES(rebeca_unsubscribe(one, id), REBECA_UNCONFIRMED);
    GIVES(rebeca_unsubscribe(one, id), REBECA_UNKNOWN_ID);
    join_thread(&thread);
    OK(rebeca_close(one));
    OK(rebeca_close(home));
}

TEST(sessions_and_plain_subscriptions_share_the_callbacks) {
    enum { MANY = 3000 };
    tally_t seen[3] = {{0}};
    rebeca_t *home = open_home();
    rebeca_t *client = open_connected(OPTIONS(.patience_ms = REBECA_FOREVER), HOME_URL);
    hold(client, "one", NULL, count_in_order, &seen[0]);
    hold(client, "two", NULL, count_in_order, &seen[1]);
    call_back(client, "n > 0", count_in_order, &seen[2]);
    publish_reliably(home, 1, MANY);
    for (size_t i = 0; i < COUNT(seen); i++) tally_await(&seen[i], MANY);
    OK(rebeca_close(client));
    EQUAL(find_session(home, "one")->waiting + find_session(home, "two")->waiting, 0);
    OK(rebeca_close(home));
}
