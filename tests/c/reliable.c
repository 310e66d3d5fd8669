/* Reliable publishing, and the store of a hosted broker. */
#include <signal.h>

#include "support/sessions.h"

TEST(reliable_notifications_arrive_once_and_in_order_though_their_broker_is_killed) {
    enum { EACH = 1000 };
    child_t runs[] = {prepare_child(run_home), prepare_child(run_home), prepare_child(run_home)};
    tally_t arrived = {0};
    release_child(runs[0]);
    rebeca_t *publisher = open_client(), *subscriber = open_client();
    hold(subscriber, "all", NULL, count_in_order, &arrived);
    for (int run = 0; run < 2; run++) {
        int64_t done = run * 2 * EACH;
        publish_reliably(publisher, done + 1, done + EACH);
        tally_await(&arrived, done + 1);
        kill_child(runs[run]);
        publish_reliably(publisher, done + EACH + 1, done + 2 * EACH);
        GIVES(rebeca_flush(publisher, 10), REBECA_TIMEOUT);
        release_child(runs[run + 1]);
    }
    OK(rebeca_flush(publisher, WAIT_MS));
    EQUAL(custody_of(publisher).safe, 4 * EACH);
    tally_await(&arrived, 4 * EACH);
    OK(rebeca_close(publisher));
    OK(rebeca_close(subscriber));
    EQUAL(tally_read(&arrived), 4 * EACH);
    kill_child(runs[2]);
}

TEST(what_a_flush_has_called_safe_outlasts_the_publisher_and_a_kill_of_the_broker) {
    child_t first = prepare_child(run_home);
    release_child(first);
    rebeca_t *client = open_client();
    fill_session(client, "kept", 100);
    kill_child(first);
    OK(rebeca_close(client));

    rebeca_t *home = open_home();
    EQUAL(find_session(home, "kept")->waiting, 100);
    rebeca_subscription_t id;
    OK(rebeca_resume_session(home, "kept", NULL, NULL, NULL, &id));
    for (int n = 1; n <= 100; n++) EQUAL(n_of(take(home, id)), n);
    OK(rebeca_close(home));
}

TEST(a_flush_and_a_close_say_what_hinders_reliable_notifications) {
    static events_t events;
    url_t url;
    rebeca_t *storeless = open_listening(TRANSIT, url);
    rebeca_t *publisher = open_broker(OPTIONS(RECORDED(events)));
    publish_reliably(publisher, 1, 2);
    EQUAL(await_event(events, REBECA_EVENT_CUSTODY)->reason, REBECA_HINDRANCE_NO_KEEPER);
    GIVES(rebeca_flush(publisher, 0), REBECA_TIMEOUT);
    CONTAINS(rebeca_last_error(), rebeca_hindrance_message(REBECA_HINDRANCE_NO_KEEPER));
    CONTAINS(rebeca_last_error(), "no link");

    OK(rebeca_connect(publisher, url, WAIT_MS));
    AWAIT(custody_of(publisher).hindrance == REBECA_HINDRANCE_NO_STORE);
    rebeca_custody_t custody = custody_of(publisher);
    CHECK(custody.published == 2 && custody.stored == 0 && custody.safe == 0);
    GIVES(rebeca_close(publisher), REBECA_TIMEOUT);
    CONTAINS(rebeca_last_error(), "no broker with a store");
    OK(rebeca_close(storeless));
}

static void publish_forty(void *broker) {
    publish_reliably(broker, 1000, 1039);
}

TEST(a_full_outbox_makes_a_publisher_wait_until_a_broker_takes_over) {
    rebeca_limits_t limits = preset(REBECA_PRESET_CLIENT);
    limits.outbox_bytes = 256;
    rebeca_t *publisher = open_broker(OPTIONS(.limits = &limits)), *home = open_home();
    rebeca_subscription_t id = hold(home, "all", NULL, NULL, NULL);
    int64_t taken = 0;
    while (try_publish_reliably(publisher, taken + 1, 0) == REBECA_OK) taken++;
    GIVES(try_publish_reliably(publisher, 999, 10), REBECA_FULL);
    CHECK(taken > 0 && taken < 40);

    thread_t thread;
    start_thread(&thread, publish_forty, publisher);
    await_asleep(&thread);
    OK(rebeca_connect(publisher, HOME_URL, WAIT_MS));
    join_thread(&thread);
    OK(rebeca_close(publisher));
    for (int n = 1; n <= taken; n++) EQUAL(n_of(take(home, id)), n);
    for (int n = 1000; n <= 1039; n++) EQUAL(n_of(take(home, id)), n);
    OK(rebeca_close(home));
}

static void store_three_and_die(void) {
    rebeca_t *sensor = open_broker(OPTIONS(.store = "sensor"));
    publish_reliably(sensor, 1, 3);
    AWAIT(custody_of(sensor).stored == 3);
    raise(SIGKILL);
}

TEST(a_leaf_with_a_store_sends_what_its_earlier_runs_have_left) {
    child_t killed = prepare_child(store_three_and_die);
    release_child(killed);
    await_killed(killed);
    rebeca_t *sensor = open_broker(OPTIONS(.store = "sensor"));
    EQUAL(custody_of(sensor).published, 3);
    publish_reliably(sensor, 4, 5);
    OK(rebeca_close(sensor));

    rebeca_t *home = open_home();
    rebeca_subscription_t id = hold(home, "readings", NULL, NULL, NULL);
    sensor = open_connected(OPTIONS(.store = "sensor"), HOME_URL);
    OK(rebeca_flush(sensor, WAIT_MS));
    for (int n = 1; n <= 5; n++) EQUAL(n_of(take(home, id)), n);
    OK(rebeca_close(sensor));
    OK(rebeca_close(home));
}

TEST(a_full_store_is_an_event_and_hinders_until_the_session_is_read) {
    static events_t events;
    static char payload[4096];
    rebeca_t *home = open_broker(OPTIONS(HOME, .store_bytes = 64 << 10, RECORDED(events)));
    OK(rebeca_listen(home, HOME_URL, NULL));
    rebeca_t *publisher = open_client();
    fill_session(home, "all", 0);
    rebeca_publish_options_t options = {.size = sizeof options, .flags = REBECA_PUBLISH_RELIABLE};
    for (int n = 1; n <= 40; n++) {
        rebeca_attribute_t attribute = rebeca_integer("n", n);
        OK(rebeca_publish_with(publisher, &attribute, 1, payload, sizeof payload, &options, WAIT_MS));
    }
    CONTAINS(await_event(events, REBECA_EVENT_STORE_FULL)->message, "home");
    AWAIT(custody_of(publisher).hindrance == REBECA_HINDRANCE_FULL);

    rebeca_subscription_t id = hold(home, "all", NULL, NULL, NULL);
    for (int n = 1; n <= 40; n++) EQUAL(n_of(take(home, id)), n);
    await_event(events, REBECA_EVENT_STORE_HAS_ROOM);
    OK(rebeca_close(publisher));
    OK(rebeca_close(home));
}

TEST(a_store_that_cannot_be_used_is_refused_by_name) {
    rebeca_t *home = open_home(), *broker;
    GIVES(rebeca_open(OPTIONS(.store = "home"), &broker), REBECA_BAD_STORE);
    CONTAINS(rebeca_last_error(), "home");
    OK(rebeca_close(home));
    GIVES(rebeca_open(OPTIONS(.store = ""), &broker), REBECA_INVALID);
    GIVES(rebeca_open(OPTIONS(.store = "new", .store_bytes = 100), &broker), REBECA_INVALID);
    GIVES(rebeca_init(OPTIONS(.id = 1, .store = "new"), NULL, 0, NULL, 0, &broker), REBECA_INVALID);
    CONTAINS(rebeca_last_error(), "store");

    rebeca_limits_t limits = preset(REBECA_PRESET_CLIENT);
    limits.outbox_bytes = 0;
    GIVES(rebeca_open(OPTIONS(.store = "new", .limits = &limits), &broker), REBECA_INVALID);
    CONTAINS(rebeca_last_error(), "limits.outbox_bytes");
}

TEST(a_broker_without_an_outbox_publishes_nothing_reliably) {
    rebeca_t *bare = init_bare(LEAF, 0);
    GIVES(try_publish_reliably(bare, 1, 0), REBECA_NO_OUTBOX);
    CONTAINS(rebeca_last_error(), "limits.outbox_bytes");
    EQUAL(counters_of(bare).published, 0);
    GIVES(rebeca_custody(bare, NULL), REBECA_INVALID);
}
