/* Opening, changing, removing and listing sessions on hosted brokers. */
#include "support/sessions.h"

TEST(a_session_collects_what_its_filter_wants_and_resumes_at_another_broker) {
    url_t url;
    rebeca_t *home = open_home(), *other = open_listening(TRANSIT, url), *client = open_client();
    OK(rebeca_connect(other, HOME_URL, WAIT_MS));
    rebeca_subscription_t id = hold(client, "roaming", NULL, NULL, NULL);
    publish_reliably(home, -2, 5);
    EQUAL(n_of(take(client, id)), 1);
    EQUAL(n_of(take(client, id)), 2);
    OK(rebeca_close(client));

    publish_reliably(home, 6, 7);
    client = open_connected(LEAF, url);
    OK(rebeca_resume_session(client, "roaming", NULL, NULL, NULL, &id));
    for (int n = 3; n <= 7; n++) {
        const rebeca_notification_t *notification = take(client, id);
        EQUAL(n_of(notification), n);
        EQUAL(notification->redeliveries, 0);
    }
    OK(rebeca_close(client));
    OK(rebeca_close(other));
    OK(rebeca_close(home));
}

TEST(another_filter_leaves_what_a_session_has_collected) {
    char code[64];
    rebeca_filter_t filter;
    rebeca_subscription_t id;
    rebeca_t *home = open_home(), *client = open_client();
    OK(rebeca_filter_compile("n = 1", NULL, 0, code, sizeof code, &filter, NULL));
    OK(rebeca_open_session_compiled(client, "one", filter, NULL, NULL, NULL, &id));
    for (int round = 0; round < 3; round++) {
        if (round == 1) OK(rebeca_set_session_filter(client, id, "n = 3"));
        if (round == 2) OK(rebeca_set_session_filter_compiled(client, id, filter));
        OK(rebeca_wait_in_force(client, id, WAIT_MS));
        publish_reliably(home, 1, 4);
        OK(rebeca_flush(home, WAIT_MS));
    }
    EQUAL(n_of(take(client, id)), 1);
    EQUAL(n_of(take(client, id)), 3);
    EQUAL(n_of(take(client, id)), 1);
    OK(rebeca_close(client));
    EQUAL(find_session(home, "one")->waiting, 0);
    OK(rebeca_close(home));
}

TEST(a_subscriber_hears_that_its_session_was_taken_over) {
    static events_t events;
    rebeca_t *home = open_home(), *first = open_connected(OPTIONS(RECORDED(events)), HOME_URL);
    rebeca_subscription_t id = hold(first, "one", NULL, NULL, NULL);
    EQUAL(state_of(first, id), REBECA_SESSION_STATE_OPEN);
    EQUAL(await_event(events, REBECA_EVENT_SESSION)->subscription, id);
    EQUAL(await_event(events, REBECA_EVENT_SESSION)->reason, REBECA_SESSION_STATE_OPEN);

    hold(home, "one", NULL, NULL, NULL);
    GIVES(try_take(first, id, WAIT_MS), REBECA_SESSION_ENDED);
    CONTAINS(rebeca_last_error(), "taken the session over");
    CONTAINS(rebeca_session_state_message(state_of(first, id)), "taken the session over");
    tally_await(&events[REBECA_EVENT_SESSION].seen, 2);
    GIVES(rebeca_wait_in_force(first, id, WAIT_MS), REBECA_SESSION_ENDED);
    GIVES(rebeca_set_session_filter(first, id, "TRUE"), REBECA_SESSION_ENDED);
    GIVES(rebeca_recover_session(first, id), REBECA_SESSION_ENDED);
    OK(rebeca_unsubscribe(first, id));
    OK(rebeca_close(first));
    OK(rebeca_close(home));
}

TEST(sessions_are_listed_until_they_are_removed) {
    char buffer[512], text[32];
    const rebeca_session_info_t *info;
    rebeca_cursor_t cursor = 0;
    rebeca_t *home = open_home(), *client = open_client();
    fill_session(client, "full", 3);
    rebeca_subscription_t id = hold(client, "held", NULL, NULL, NULL);
    info = find_session(home, "full");
    CHECK(info->is_home && !info->is_held && !info->is_unreachable);
    CHECK(info->waiting == 3 && info->waiting_bytes > 3 && info->missed == 0);
    OK(rebeca_filter_print(info->filter, text, sizeof text, NULL));
    CONTAINS(text, "n > 0");
    CHECK(find_session(home, "held")->is_held && !find_session(client, "held"));
    GIVES(rebeca_next_session(home, &cursor, buffer, 8, &info), REBECA_BUFFER_TOO_SMALL);
    EQUAL(cursor, 0);

    OK(rebeca_remove_session(client, "full", NULL, WAIT_MS));
    CHECK(!find_session(home, "full") && find_session(home, "held"));
    OK(rebeca_remove_session(home, "held", NULL, WAIT_MS));
    GIVES(try_take(client, id, WAIT_MS), REBECA_SESSION_ENDED);
    EQUAL(state_of(client, id), REBECA_SESSION_STATE_REMOVED);
    GIVES(rebeca_remove_session(client, "never", NULL, WAIT_MS), REBECA_NOT_FOUND);
    OK(rebeca_resume_session(client, "full", NULL, NULL, NULL, &id));
    GIVES(rebeca_wait_in_force(client, id, WAIT_MS), REBECA_NOT_FOUND);
    OK(rebeca_close(client));
    OK(rebeca_close(home));
}

TEST(a_temporary_session_and_one_that_expires_go_after_their_subscriber) {
    rebeca_t *home = open_home(), *client = open_client();
    hold(client, "temporary", SESSION(.flags = REBECA_SESSION_TEMPORARY), NULL, NULL);
    hold(client, "brief", SESSION(.expiry_s = 1), NULL, NULL);
    hold(client, "lasting", NULL, NULL, NULL);
    OK(rebeca_close(client));
    AWAIT(!find_session(home, "temporary") && !find_session(home, "brief"));
    CHECK(find_session(home, "lasting"));
    OK(rebeca_close(home));
}

TEST(a_bounded_session_drops_its_oldest_and_counts_them) {
    uint64_t missed;
    rebeca_t *home = open_home();
    rebeca_session_options_t *options =
        SESSION(.max_bytes = 1000, .overflow = REBECA_OVERFLOW_DROP_OLDEST);
    OK(rebeca_unsubscribe(home, hold(home, "recent", options, NULL, NULL)));
    publish_reliably(home, 1, 200);
    OK(rebeca_flush(home, WAIT_MS));
    rebeca_subscription_t id = hold(home, "recent", options, NULL, NULL);
    int64_t first = n_of(take(home, id));
    OK(rebeca_missed(home, id, &missed));
    CHECK(missed > 100);
    EQUAL(first, missed + 1);
    OK(rebeca_close(home));
}

TEST(a_session_says_that_there_is_no_store_and_opens_once_there_is_one) {
    url_t url;
    rebeca_subscription_t id;
    rebeca_t *storeless = open_listening(TRANSIT, url), *client = open_connected(LEAF, url);
    OK(rebeca_open_session(client, "early", "TRUE", NULL, NULL, NULL, &id));
    AWAIT(state_of(client, id) == REBECA_SESSION_STATE_NO_STORE);
    GIVES(rebeca_wait_in_force(client, id, 0), REBECA_TIMEOUT);
    CONTAINS(rebeca_last_error(), "no broker with a store");
    rebeca_t *home = open_home();
    OK(rebeca_connect(home, url, WAIT_MS));
    OK(rebeca_wait_in_force(client, id, WAIT_MS));
    OK(rebeca_close(client));
    OK(rebeca_close(storeless));
    OK(rebeca_close(home));
}

static rebeca_status_t try_open(rebeca_t *broker, const char *name, const char *filter,
                                const rebeca_session_options_t *options) {
    return rebeca_open_session(broker, name, filter, options, count_in_order, NULL, NULL);
}

TEST(bad_requests_for_a_session_are_refused_at_both_levels) {
    char name[REBECA_MAX_SESSION_NAME + 2] = {0}, filter[300] = "s = '";
    uint32_t state;
    rebeca_limits_t limits = *roomy_limits();
    limits.sessions = 1;
    limits.frame_bytes = 256;
    memset(name, 'x', sizeof name - 1);
    memset(filter + 5, 'x', 250);
    strcat(filter, "'");
    rebeca_t *brokers[] = {open_broker(OPTIONS(.limits = &limits)),
                           init_bare(OPTIONS(.limits = &limits), 0)};
    for (size_t i = 0; i < COUNT(brokers); i++) {
        rebeca_t *it = brokers[i];
        GIVES(try_open(it, NULL, "TRUE", NULL), REBECA_INVALID);
        GIVES(try_open(it, "", "TRUE", NULL), REBECA_BAD_SESSION);
        GIVES(try_open(it, name, "TRUE", NULL), REBECA_BAD_SESSION);
        GIVES(try_open(it, "a", "n >", NULL), REBECA_BAD_FILTER);
        GIVES(try_open(it, "a", "unheard(n) = 1", NULL), REBECA_UNKNOWN_FUNCTION);
        GIVES(try_open(it, "a", filter, NULL), REBECA_LIMIT_FRAME_BYTES);
        GIVES(try_open(it, "a", "TRUE", SESSION(.overflow = 3)), REBECA_INVALID);
        GIVES(try_open(it, "a", "TRUE", SESSION(.flags = 1u << 31)), REBECA_UNSUPPORTED);
        GIVES(try_open(it, "a", "TRUE", SESSION(.max_deliveries = 2)), REBECA_BAD_SESSION);
        CONTAINS(rebeca_last_error(), "dead letters");
        GIVES(rebeca_resume_session(it, "a", NULL, NULL, NULL, NULL), REBECA_INVALID);
        OK(try_open(it, name + 1, "FALSE", NULL));
        GIVES(try_open(it, "a", "TRUE", NULL), REBECA_LIMIT_SESSIONS);

        rebeca_subscription_t plain = pull(it, "TRUE");
        publish(it, 1);
        GIVES(rebeca_acknowledge(it, &take(it, plain)->receipt), REBECA_INVALID);
        GIVES(rebeca_acknowledge(it, NULL), REBECA_INVALID);
        GIVES(rebeca_session_state(it, plain, &state), REBECA_UNKNOWN_ID);
        GIVES(rebeca_recover_session(it, plain), REBECA_UNKNOWN_ID);
        GIVES(rebeca_wait_acknowledged(it, plain, 0), REBECA_UNKNOWN_ID);
        GIVES(rebeca_set_session_filter(it, plain, "TRUE"), REBECA_UNKNOWN_ID);
        OK(rebeca_close(it));
    }
}
