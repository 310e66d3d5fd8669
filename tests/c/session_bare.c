/* A bare leaf that publishes reliably and holds a session, linked to a hosted broker with a store. */
#include "support/sessions.h"

static events_t events;
static rebeca_t *device;
static uplink_t uplink;

static void start_device(void) {
    rebeca_limits_t limits = *roomy_limits();
    limits.sessions = 2;
    limits.frame_bytes = 256;
    limits.outbox_bytes = 512;
    limits.transactions = 2, limits.transaction_items = 4, limits.transaction_bytes = 512;
    device = init_bare(OPTIONS(.limits = &limits, .incarnation = 1, RECORDED(events)), ticks_ms());
}

#define RUN_UNTIL(condition)                                                                       \
    while (!(condition)) take_turn(uplink)

TEST(a_bare_leaf_keeps_reliable_notifications_until_it_has_a_link) {
    int64_t count = 0;
    rebeca_t *home = open_home();
    rebeca_subscription_t id = hold(home, "readings", NULL, NULL, NULL);
    start_device();
    while (try_publish_reliably(device, count + 1, 0) == REBECA_OK) count++;
    GIVES(try_publish_reliably(device, count + 1, 0), REBECA_FULL);
    GIVES(rebeca_flush(device, 0), REBECA_TIMEOUT);
    CONTAINS(rebeca_last_error(), "no link");
    OK(rebeca_process(device, 0));
    EQUAL(await_event(events, REBECA_EVENT_CUSTODY)->reason, REBECA_HINDRANCE_NO_KEEPER);
    CONTAINS(await_event(events, REBECA_EVENT_CUSTODY)->message, "no link");

    uplink = link_to_home(device);
    RUN_UNTIL(rebeca_flush(device, 0) == REBECA_OK);
    CHECK(count > 0 && tally_read(&events[REBECA_EVENT_WRITABLE].seen) == 1);
    EQUAL(custody_of(device).safe, count);
    EQUAL(custody_of(device).hindrance, REBECA_HINDRANCE_NONE);
    for (int n = 1; n <= count; n++) EQUAL(n_of(take(home, id)), n);
    OK(rebeca_close(home));
}

static void take_three_twice(rebeca_t *broker, const rebeca_notification_t *notification,
                             void *seen) {
    if (n_of(notification) == 3 && notification->redeliveries == 0) {
        OK(rebeca_recover_session(broker, notification->subscription));
    } else {
        count_in_order(broker, notification, seen);
    }
}

TEST(a_bare_leaf_takes_a_session_by_callback_and_by_pull_and_removes_it) {
    tally_t seen = {0};
    rebeca_subscription_t id;
    char buffer[512];
    const rebeca_notification_t *next;
    rebeca_t *home = open_home();
    fill_session(home, "orders", 50);
    start_device();
    OK(rebeca_resume_session(device, "orders", NULL, take_three_twice, &seen, &id));
    GIVES(rebeca_wait_in_force(device, id, 0), REBECA_TIMEOUT);
    uplink = link_to_home(device);
    RUN_UNTIL(tally_read(&seen) == 50);
    GIVES(rebeca_wait_acknowledged(device, id, 0), REBECA_TIMEOUT);
    RUN_UNTIL(rebeca_wait_acknowledged(device, id, 0) == REBECA_OK);
    EQUAL(find_session(home, "orders")->waiting, 0);
    EQUAL(await_event(events, REBECA_EVENT_ACKNOWLEDGED)->subscription, id);
    CONTAINS(await_event(events, REBECA_EVENT_SESSION)->message, "session");
    OK(rebeca_wait_in_force(device, id, 0));
    OK(rebeca_unsubscribe(device, id));

    publish_reliably(home, 51, 52);
    OK(rebeca_resume_session(device, "orders", EXPLICIT, NULL, NULL, &id));
    for (int n = 51; n <= 52; n++) {
        RUN_UNTIL(rebeca_receive(device, id, buffer, sizeof buffer, NULL, &next, 0) == REBECA_OK);
        EQUAL(n_of(next), n);
        if (n == 51) OK(rebeca_acknowledge(device, &next->receipt));
    }
    RUN_UNTIL(rebeca_wait_acknowledged(device, id, 0) == REBECA_OK);
    EQUAL(find_session(home, "orders")->waiting, 1);

    rebeca_subscription_t removal;
    GIVES(rebeca_remove_session(device, "orders", NULL, 0), REBECA_INVALID);
    OK(rebeca_remove_session(device, "orders", &removal, 0));
    RUN_UNTIL(state_of(device, removal) == REBECA_SESSION_STATE_REMOVED);
    RUN_UNTIL(try_take(device, id, 0) == REBECA_SESSION_ENDED);
    CHECK(!find_session(home, "orders"));
    OK(rebeca_close(home));
}

static void negate_in_step(rebeca_t *broker, const rebeca_notification_t *notification, void *work) {
    rebeca_attribute_t result = rebeca_integer("n", -n_of(notification));
    OK(rebeca_begin(broker, 0, work));
    rebeca_transaction_t id = *(rebeca_transaction_t *)work;
    OK(rebeca_react(broker, id, &notification->receipt));
    OK(rebeca_publish_in(broker, id, &result, 1, NULL, 0, REBECA_PRODUCTION_TRANSACTIONAL));
    GIVES(rebeca_commit(broker, id, 0), REBECA_IN_DOUBT);
}

TEST(a_bare_leaf_shares_a_transaction_and_has_one_of_its_own) {
    rebeca_t *home = open_home(), *producer = open_client();
    rebeca_subscription_t id, results = pull(home, "n < 0");
    rebeca_coupling_t shared = {.size = sizeof shared, .context = REBECA_CONTEXT_SHARED};
    rebeca_transaction_t reaction = 0, trigger;
    rebeca_attribute_t seven = rebeca_integer("n", 7);
    start_device();
    uplink = link_to_home(device);
    OK(rebeca_open_session(device, "valve", "n > 0", SESSION(.coupling = &shared), negate_in_step, &reaction, &id));
    RUN_UNTIL(rebeca_wait_in_force(device, id, 0) == REBECA_OK);
    rebeca_t *producers[] = {producer, device};
    for (size_t at = 0; at < COUNT(producers); at++) {
        OK(rebeca_begin(producers[at], 0, &trigger));
        OK(rebeca_publish_in(producers[at], trigger, &seven, 1, NULL, 0, REBECA_PRODUCTION_INDEPENDENT));
        GIVES(rebeca_commit(producers[at], trigger, 0), REBECA_TIMEOUT);
        RUN_UNTIL(rebeca_commit(producers[at], trigger, 0) == REBECA_OK);
        RUN_UNTIL(rebeca_wait_transaction(device, reaction, 0) == REBECA_OK);
        RUN_UNTIL(rebeca_flush(device, 0) == REBECA_OK);
        EQUAL(n_of(take(home, results)), -7);
    }
    CONTAINS(await_event(events, REBECA_EVENT_TRANSACTION)->message, "outcome of its trigger");
    OK(rebeca_close(producer));
    OK(rebeca_close(home));
}
