/* Rules that read a coupled session, on both levels and from a file. */
#include <stdio.h>

#include "support/sessions.h"

#define RULE(...) (&(rebeca_rule_t){.size = sizeof(rebeca_rule_t), __VA_ARGS__})
#define COUPLING(...) (&(rebeca_coupling_t){.size = sizeof(rebeca_coupling_t), __VA_ARGS__})
#define NEGATE .pattern = "n > 0 SELECT -n AS n", .flags = REBECA_RULE_PUBLISH, .session = "work"

/* Commits a transaction with one independent notification, as far as that goes without waiting. */
static rebeca_transaction_t propose(rebeca_t *producer, int64_t n) {
    rebeca_attribute_t attribute = rebeca_integer("n", n);
    rebeca_transaction_t work;
    OK(rebeca_begin(producer, 0, &work));
    OK(rebeca_publish_in(producer, work, &attribute, 1, NULL, 0, REBECA_PRODUCTION_INDEPENDENT));
    rebeca_commit(producer, work, 0);
    return work;
}

TEST(a_rule_with_a_session_goes_on_where_it_was_ended_in_mid_stream) {
    rebeca_t *home = open_home();
    rebeca_subscription_t results, id;
    OK(rebeca_open_session(home, "results", "n < 0", NULL, NULL, NULL, &results));
    OK(rebeca_wait_in_force(home, results, WAIT_MS));
    /* With no store of its own, it has only the home's word on what it has consumed. */
    rebeca_t *leaf = open_client();
    OK(rebeca_add_rule(leaf, RULE(NEGATE), &id, NULL));
    OK(rebeca_wait_in_force(leaf, id, WAIT_MS));
    publish_reliably(home, 1, 3000);
    for (int n = 1; n <= 3000; n++) {
        EQUAL(n_of(take(home, results)), -n);
        if (n == 1) {
            OK(rebeca_unsubscribe(leaf, id));
            GIVES(rebeca_rule_count(leaf, id, REBECA_REPORT_RESULTS, &(uint64_t){0}), REBECA_UNKNOWN_ID);
        } else if (n == 1000) {
            OK(rebeca_close(leaf));
            leaf = open_client();
        } else {
            continue;
        }
        OK(rebeca_add_rule(leaf, RULE(NEGATE), &id, NULL));
    }
    AWAIT(find_session(home, "work")->waiting == 0);
    GIVES(try_take(home, results, 200), REBECA_TIMEOUT);
    rebeca_coupling_t other = *COUPLING(.visibility = REBECA_VISIBILITY_ON_COMMIT, .context = REBECA_CONTEXT_SEPARATE);
    OK(rebeca_unsubscribe(leaf, id));
    OK(rebeca_add_rule(leaf, RULE(NEGATE, .coupling = &other), &id, NULL));
    GIVES(rebeca_wait_in_force(leaf, id, WAIT_MS), REBECA_BAD_COUPLING);
    EQUAL(state_of(leaf, id), REBECA_SESSION_STATE_OTHER_COUPLING);
    OK(rebeca_close(leaf));
    OK(rebeca_close(home));
}

TEST(a_rule_of_the_file_has_a_say_in_a_transaction) {
    FILE *file = fopen("risk.toml", "w");
    fputs("[[rule]]\nname = 'risk'\nwhen = 'n > 0'\nif = 'n < 100'\nsession = 'risk'\nbackward = 'vital'\n", file);
    fclose(file);
    rebeca_t *home = open_home(), *producer = open_client(), *refused;
    events_t events = {0};
    rebeca_t *desk = open_connected(OPTIONS(.config_file = "risk.toml", RECORDED(events)), HOME_URL);
    await_event(events, REBECA_EVENT_IN_FORCE);
    OK(rebeca_commit(producer, propose(producer, 99), WAIT_MS));
    GIVES(rebeca_commit(producer, propose(producer, 100), WAIT_MS), REBECA_ROLLED_BACK);
    CONTAINS(rebeca_last_error(), rebeca_rollback_message(REBECA_ROLLBACK_VETO));
    EQUAL(await_event(events, REBECA_EVENT_RULE)->reason, REBECA_REPORT_VETOED);
    CHECK(rebeca_open(OPTIONS(.role = REBECA_TRANSIT, .config_file = "risk.toml"), &refused) != REBECA_OK);
    CONTAINS(rebeca_last_error(), "risk.toml:5:11: rule \"risk\": a session needs a leaf");
    OK(rebeca_close(desk) || rebeca_close(producer) || rebeca_close(home));
}

TEST(a_bare_rule_shares_a_transaction) {
    static char block[16384];
    rebeca_t *home = open_home(), *producer = open_client();
    rebeca_subscription_t id, results = pull(home, "n < 0");
    rebeca_limits_t limits = *roomy_limits();
    limits.sessions = 2, limits.frame_bytes = 256, limits.outbox_bytes = 512;
    limits.transactions = 2, limits.transaction_items = 4, limits.transaction_bytes = 512;
    rebeca_t *device = init_bare(OPTIONS(.limits = &limits, .incarnation = 1), ticks_ms());
    uplink_t uplink = link_to_home(device);
    OK(rebeca_add_rule(device, RULE(NEGATE, .condition = "n <> -2", .coupling = COUPLING(.context = REBECA_CONTEXT_SHARED),
                                    .memory = block, .memory_bytes = sizeof block), &id, NULL));
    while (rebeca_wait_in_force(device, id, 0) != REBECA_OK) take_turn(uplink);
    for (int n = 1; n <= 3; n++) {
        rebeca_transaction_t work = propose(producer, n);
        while (rebeca_commit(producer, work, 0) == REBECA_TIMEOUT) take_turn(uplink);
        GIVES(rebeca_commit(producer, work, 0), n == 2 ? REBECA_ROLLED_BACK : REBECA_OK);
    }
    while (custody_of(device).safe < 5) take_turn(uplink); /* three votes, and two results */
    EQUAL(n_of(take(home, results)), -1);
    EQUAL(n_of(take(home, results)), -3);
    OK(rebeca_close(producer) || rebeca_close(home));
}

TEST(a_rule_whose_session_cannot_work_is_refused_with_its_cause) {
    rebeca_t *leaf = open_broker(LEAF), *transit = open_broker(TRANSIT);
    GIVES(rebeca_add_rule(leaf, RULE(.pattern = "x", .flags = REBECA_RULE_PUBLISH, .coupling = COUPLING(0)), NULL, NULL),
          REBECA_INVALID);
    CONTAINS(rebeca_last_error(), "need a `session`");
    GIVES(rebeca_add_rule(leaf, RULE(NEGATE, .production = 2), NULL, NULL), REBECA_INVALID);
    rebeca_coupling_t coupling = *COUPLING(.forward = REBECA_FORWARD_COMMIT);
    GIVES(rebeca_add_rule(leaf, RULE(NEGATE, .coupling = &coupling), NULL, NULL), REBECA_BAD_COUPLING);
    CONTAINS(rebeca_last_error(), "a crash can double");
    coupling.consumption = REBECA_CONSUMPTION_ON_RETURN;
    GIVES(rebeca_add_rule(leaf, RULE(NEGATE, .coupling = &coupling), NULL, NULL), REBECA_BAD_COUPLING);
    CONTAINS(rebeca_last_error(), "the context is none");
    GIVES(rebeca_add_rule(leaf, RULE(NEGATE, .callback = count_in_order), NULL, NULL), REBECA_BAD_COUPLING);
    GIVES(rebeca_add_rule(transit, RULE(NEGATE), NULL, NULL), REBECA_BAD_COUPLING);
    CONTAINS(rebeca_last_error(), "needs a leaf");
    OK(rebeca_add_rule(leaf, RULE(NEGATE, .production = REBECA_PRODUCTION_INDEPENDENT,
                                  .coupling = COUPLING(.context = REBECA_CONTEXT_SEPARATE)), NULL, NULL));
    GIVES(rebeca_add_rule(leaf, RULE(NEGATE), NULL, NULL), REBECA_BAD_COUPLING);
    CONTAINS(rebeca_last_error(), "holds the session already");
    OK(rebeca_close(leaf) || rebeca_close(transit));
}
