/* Transactions and couplings at hosted brokers. session_bare.c has those at a bare one. */
#include <stdio.h>
#include <sys/resource.h>

#include "support/sessions.h"

#define COUPLED(...)                                                                               \
    SESSION(.coupling = &(rebeca_coupling_t){.size = sizeof(rebeca_coupling_t), __VA_ARGS__})

static rebeca_t *open_party(const char *store) {
    return open_connected(OPTIONS(.store = store), HOME_URL);
}

static rebeca_status_t try_put(rebeca_t *broker, rebeca_transaction_t work, int64_t n, uint32_t production) {
    rebeca_attribute_t attribute = rebeca_integer("n", n);
    return rebeca_publish_in(broker, work, &attribute, 1, NULL, 0, production);
}

/* A new transaction with one notification. */
static rebeca_transaction_t begin_with(rebeca_t *broker, int64_t n, uint32_t production) {
    rebeca_transaction_t work;
    OK(rebeca_begin(broker, 0, &work));
    OK(try_put(broker, work, n, production));
    return work;
}

static rebeca_transaction_info_t info_of(rebeca_t *broker, rebeca_transaction_t work) {
    rebeca_transaction_info_t info = {.size = sizeof info};
    OK(rebeca_transaction_info(broker, work, &info));
    return info;
}

static void negate(rebeca_t *broker, const rebeca_notification_t *notification, void *user) {
    rebeca_transaction_t work = begin_with(broker, -n_of(notification), REBECA_PRODUCTION_TRANSACTIONAL);
    (void)user;
    OK(rebeca_react(broker, work, &notification->receipt));
    if (n_of(notification) == 3 && notification->redeliveries == 0) {
        OK(rebeca_rollback(broker, work));
    } else {
        OK(rebeca_commit(broker, work, WAIT_MS));
    }
}

static void run_relay(void) {
    hold(open_party("relay"), "work", COUPLED(.context = REBECA_CONTEXT_SEPARATE), negate, NULL);
}

TEST(a_transaction_consumes_and_publishes_once_though_its_program_is_killed) {
    child_t relays[] = {prepare_child(run_relay), prepare_child(run_relay), prepare_child(run_relay)};
    rebeca_t *home = open_home();
    rebeca_subscription_t results;
    OK(rebeca_open_session(home, "results", "n < 0", NULL, NULL, NULL, &results));
    fill_session(home, "work", 60);
    for (int n = 1; n <= 60; n++) {
        if (n % 20 == 1) release_child(relays[n / 20]);
        EQUAL(n_of(take(home, results)), -n);
        if (n == 20 || n == 40) kill_child(relays[n / 20 - 1]);
    }
    AWAIT(find_session(home, "work")->waiting == 0);
    GIVES(try_take(home, results, 200), REBECA_TIMEOUT);
    kill_child(relays[2]);
    OK(rebeca_close(home));
}

TEST(a_transaction_that_is_prepared_outlasts_its_run_and_an_active_one_does_not) {
    rebeca_t *home = open_home(), *party = open_party("party");
    rebeca_subscription_t all = hold(home, "all", NULL, NULL, NULL);
    rebeca_t *watcher = open_client();
    rebeca_subscription_t undone = hold(watcher, "undone", COUPLED(.visibility = REBECA_VISIBILITY_ON_ABORT), NULL, NULL);
    rebeca_transaction_t prepared = begin_with(party, 2, REBECA_PRODUCTION_TRANSACTIONAL);
    GIVES(rebeca_prepare(party, prepared, NULL, 0, WAIT_MS), REBECA_INVALID);
    OK(rebeca_prepare(party, prepared, "x\0id", 4, WAIT_MS));
    begin_with(party, 1, REBECA_PRODUCTION_INDEPENDENT);
    EQUAL(n_of(take(home, all)), 1);
    OK(rebeca_close(party));
    EQUAL(n_of(take(watcher, undone)), 1);

    rebeca_limits_t limits = preset(REBECA_PRESET_CLIENT);
    limits.transactions = 0;
    GIVES(rebeca_open(OPTIONS(.store = "party", .limits = &limits), &party), REBECA_BAD_STORE);
    CONTAINS(rebeca_last_error(), "limits.transactions");
    party = open_party("party");
    rebeca_transaction_info_t left = {.size = sizeof left};
    rebeca_cursor_t cursor = 0;
    OK(rebeca_next_transaction(party, &cursor, &left));
    CHECK(left.id == prepared && left.xid_length == 4 && memcmp(left.xid, "x\0id", 4) == 0);
    EQUAL(left.state, REBECA_TRANSACTION_PREPARED);
    GIVES(rebeca_next_transaction(party, &cursor, &left), REBECA_NOT_FOUND);
    OK(rebeca_commit(party, prepared, WAIT_MS));
    GIVES(rebeca_rollback(party, prepared), REBECA_WRONG_MOMENT);
    EQUAL(n_of(take(home, all)), 2);
    OK(rebeca_close(party));
    OK(rebeca_close(watcher));
    OK(rebeca_close(home));
}

static long processor_us(void) {
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
}

TEST(a_transaction_in_doubt_rests_until_its_trigger_ends_or_is_resolved) {
    static events_t events;
    rebeca_t *home = open_home(), *producer = open_client();
    rebeca_t *partner = open_connected(OPTIONS(.store = "partner", RECORDED(events)), HOME_URL);
    rebeca_subscription_t id = hold(partner, "partner", COUPLED(.context = REBECA_CONTEXT_SHARED), NULL, NULL);
    rebeca_transaction_t triggers[2], reactions[2];
    for (int at = 0; at < 2; at++) {
        triggers[at] = begin_with(producer, 1, REBECA_PRODUCTION_INDEPENDENT);
        OK(rebeca_begin(partner, 0, &reactions[at]));
        OK(rebeca_react(partner, reactions[at], &take(partner, id)->receipt));
        GIVES(rebeca_commit(partner, reactions[at], WAIT_MS), REBECA_IN_DOUBT);
    }
    const rebeca_event_t *told = await_event(events, REBECA_EVENT_TRANSACTION);
    CHECK(told->transaction == reactions[0] && told->reason == REBECA_TRANSACTION_IN_DOUBT);
    CHECK(info_of(partner, reactions[0]).is_promised);
    GIVES(rebeca_rollback(partner, reactions[0]), REBECA_WRONG_MOMENT);
    long before = processor_us();
    GIVES(rebeca_wait_transaction(partner, reactions[0], 400), REBECA_TIMEOUT);
    CONTAINS(rebeca_last_error(), "outcome of its trigger");
    CHECK(processor_us() - before < 100000);

    OK(rebeca_commit(producer, triggers[0], WAIT_MS));
    OK(rebeca_wait_transaction(partner, reactions[0], WAIT_MS));
    OK(rebeca_resolve_transaction(partner, reactions[1], false));
    GIVES(rebeca_wait_transaction(partner, reactions[1], WAIT_MS), REBECA_ROLLED_BACK);
    EQUAL(info_of(partner, reactions[1]).cause, REBECA_ROLLBACK_DEPENDENCY);
    OK(rebeca_close(producer));
    OK(rebeca_close(partner));
    OK(rebeca_close(home));
}

static void object_to_odd(rebeca_t *broker, const rebeca_notification_t *notification, void *user) {
    (void)user;
    if (n_of(notification) % 2) OK(rebeca_mark_rollback(broker, &notification->receipt));
}

TEST(a_transaction_is_rolled_back_by_a_mark_also_with_no_threads) {
    rebeca_t *home = open_home(), *judge = open_client();
    rebeca_t *producer = open_connected(OPTIONS(.flags = REBECA_OPTION_NO_THREADS, .vote_session = "mine"), HOME_URL);
    hold(judge, "judge", COUPLED(.visibility = REBECA_VISIBILITY_DEFERRED, .backward = REBECA_BACKWARD_MARK_ROLLBACK), object_to_odd, NULL);
    OK(rebeca_commit(producer, begin_with(producer, 2, REBECA_PRODUCTION_INDEPENDENT), WAIT_MS));
    rebeca_transaction_t odd = begin_with(producer, 3, REBECA_PRODUCTION_INDEPENDENT);
    GIVES(rebeca_commit(producer, odd, WAIT_MS), REBECA_ROLLED_BACK);
    EQUAL(info_of(producer, odd).cause, REBECA_ROLLBACK_VETO);
    CONTAINS(rebeca_last_error(), rebeca_rollback_message(REBECA_ROLLBACK_VETO));
    CHECK(find_session(home, "mine"));
    OK(rebeca_close(producer));
    AWAIT(!find_session(home, "mine"));
    OK(rebeca_close(judge));
    OK(rebeca_close(home));
}

TEST(a_transaction_or_a_coupling_that_is_not_possible_is_refused_with_its_cause) {
    FILE *file = fopen("party.toml", "w");
    CHECK(file && fputs("transaction_timeout = '20ms'\n[limits]\ntransactions = 1\n", file) >= 0 && fclose(file) == 0);
    rebeca_t *party = open_broker(OPTIONS(.config_file = "party.toml")), *transit = open_broker(TRANSIT);
    rebeca_transaction_t work, other;
    rebeca_subscription_t id;
#define OPEN(options) rebeca_open_session(party, "s", "TRUE", options, NULL, NULL, &id)
    GIVES(OPEN(COUPLED(.visibility = REBECA_VISIBILITY_ON_COMMIT, .context = REBECA_CONTEXT_SHARED)), REBECA_BAD_COUPLING);
    CONTAINS(rebeca_last_error(), "cannot be shared");
    GIVES(OPEN(COUPLED(.consumption = REBECA_CONSUMPTION_ON_RETURN)), REBECA_BAD_COUPLING);
    CONTAINS(rebeca_last_error(), "needs a callback");
    GIVES(OPEN(COUPLED(.forward = 3)), REBECA_INVALID);
    CONTAINS(rebeca_last_error(), "coupling.forward");
    GIVES(rebeca_begin(transit, 0, &work), REBECA_NO_OUTBOX);
    GIVES(rebeca_begin(party, 0, NULL), REBECA_INVALID);
    GIVES(rebeca_commit(party, 0, 0), REBECA_UNKNOWN_ID);

    OK(rebeca_begin(party, REBECA_FOREVER, &work));
    GIVES(rebeca_begin(party, 0, &other), REBECA_LIMIT_TRANSACTIONS);
    GIVES(try_put(party, work, 1, 2), REBECA_INVALID);
    GIVES(rebeca_react(party, work, &(rebeca_receipt_t){{0}}), REBECA_INVALID);
    GIVES(rebeca_prepare(party, work, "xid", 3, 0), REBECA_WRONG_MOMENT);
    CONTAINS(rebeca_last_error(), "store");
    OK(rebeca_rollback(party, work));
    OK(rebeca_begin(party, 0, &work));
    GIVES(rebeca_wait_transaction(party, work, WAIT_MS), REBECA_ROLLED_BACK);
    EQUAL(info_of(party, work).cause, REBECA_ROLLBACK_TIMEOUT);
    OK(rebeca_close(party));
    OK(rebeca_close(transit));
}
