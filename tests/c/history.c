/* Histories, and sessions that read them. */
#include "support/sessions.h"

#define HISTORY(...)                                                                               \
    (&(rebeca_history_options_t){.size = sizeof(rebeca_history_options_t), __VA_ARGS__})
#define REPLAY (REBECA_SESSION_REPLAY | REBECA_SESSION_TEMPORARY)

TEST(a_late_joiner_gets_the_last_of_a_history_and_then_what_is_new) {
    rebeca_t *home = open_home(), *client = open_client();
    OK(rebeca_keep_history(client, "last", "TRUE", HISTORY(.depth = 2), NULL, WAIT_MS));
    publish_reliably(client, 1, 5);
    OK(rebeca_flush(client, WAIT_MS));
    CHECK(find_session(home, "last")->is_history);

    rebeca_subscription_t id = hold(client, "late", SESSION(.flags = REPLAY), NULL, NULL);
    publish_reliably(home, 6, 6);
    for (int n = 4; n <= 6; n++) EQUAL(n_of(take(client, id)), n);
    OK(rebeca_close(client));
    OK(rebeca_close(home));
}

TEST(a_replay_starts_at_a_time_in_a_history_with_a_key) {
    char code[64];
    rebeca_filter_t filter;
    rebeca_subscription_t request;
    rebeca_t *home = open_home();
    OK(rebeca_filter_compile("n > 0", NULL, 0, code, sizeof code, &filter, NULL));
    const rebeca_history_options_t *each = HISTORY(.depth = 1, .key = "n", .max_age_s = 3600);
    OK(rebeca_keep_history_compiled(home, "each", filter, each, &request, 0));
    OK(rebeca_wait_in_force(home, request, WAIT_MS));
    EQUAL(state_of(home, request), REBECA_SESSION_STATE_KEEPING);
    publish_reliably(home, 1, 3);
    OK(rebeca_flush(home, WAIT_MS));
    usleep(2000);
    publish_reliably(home, 2, 2);
    OK(rebeca_flush(home, WAIT_MS));

    rebeca_subscription_t id = hold(home, "all", SESSION(.flags = REPLAY), NULL, NULL);
    EQUAL(n_of(take(home, id)), 1);
    EQUAL(n_of(take(home, id)), 3);
    int64_t since = take(home, id)->time_us;
    id = hold(home, "new", SESSION(.flags = REPLAY, .history = "each", .since_us = since), NULL, NULL);
    EQUAL(n_of(take(home, id)), 2);
    OK(rebeca_close(home));
}

TEST(a_history_that_is_missing_or_whose_name_is_taken_is_refused) {
    rebeca_subscription_t id;
    rebeca_t *home = open_home();
    GIVES(rebeca_open_session(home, "r", "TRUE", SESSION(.since_us = 1), NULL, NULL, &id),
          REBECA_INVALID);
    OK(rebeca_open_session(home, "r", "TRUE", SESSION(.flags = REPLAY), NULL, NULL, &id));
    GIVES(rebeca_wait_in_force(home, id, WAIT_MS), REBECA_NOT_FOUND);
    CONTAINS(rebeca_last_error(), "no history");
    hold(home, "plain", NULL, NULL, NULL);
    GIVES(rebeca_keep_history(home, "plain", "TRUE", NULL, NULL, WAIT_MS), REBECA_BAD_SESSION);
    OK(rebeca_close(home));
}
