/*
 * Books each payment in an SQLite database, and publishes the new balance: all of that once, or none of it,
 * wherever it is killed. It needs a broker with a store, and a first run to make its session.
 *
 *     cc ledger.c $(pkg-config --cflags --libs rebeca sqlite3)
 *     ledger URL DIRECTORY COUNT [STEP]
 *
 * It runs until the database has COUNT bookings. With STEP it kills itself at that step.
 *
 * The program is the transaction manager. SQLite cannot prepare, so its commit is the decision: it comes
 * when Rebeca has prepared, and notes under which name. The next run asks what is prepared, and looks it up.
 */
#define _POSIX_C_SOURCE 200809L
#include <rebeca.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WAIT_MS = 30000 };

static rebeca_t *broker;
static sqlite3 *database;
static int steps_left;

static void fail(const char *cause) {
    fprintf(stderr, "ledger: %s\n", cause);
    exit(1);
}

static void check(rebeca_status_t status) {
    if (status != REBECA_OK) fail(rebeca_last_error());
}

static void step(void) {
    if (steps_left > 0 && --steps_left == 0) raise(SIGKILL);
}

/* Runs a statement with at most one parameter. Gives the first column of its first row, or 0. */
static int64_t sql(const char *text, int64_t parameter) {
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(database, text, -1, &statement, NULL) != SQLITE_OK) fail(sqlite3_errmsg(database));
    if (sqlite3_bind_parameter_count(statement) > 0) sqlite3_bind_int64(statement, 1, parameter);
    int64_t result = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    if (sqlite3_finalize(statement) != SQLITE_OK) fail(sqlite3_errmsg(database));
    return result;
}

/* A transaction's name is the number of the booking that it makes. */
static void recover(void) {
    rebeca_transaction_info_t left = {.size = sizeof left};
    rebeca_cursor_t cursor = 0;
    while (rebeca_next_transaction(broker, &cursor, &left) == REBECA_OK) {
        char xid[REBECA_MAX_XID + 1];
        if (left.state != REBECA_TRANSACTION_PREPARED) continue;
        snprintf(xid, sizeof xid, "%.*s", left.xid_length, (const char *)left.xid);
        bool is_decided = sql("SELECT count(*) FROM bookings WHERE number = ?", atoll(xid));
        check(is_decided ? rebeca_commit(broker, left.id, WAIT_MS) : rebeca_rollback(broker, left.id));
        printf("booking %s was prepared, and is %s\n", xid, is_decided ? "committed" : "rolled back");
        fflush(stdout);
    }
}

static void book(const rebeca_notification_t *payment) {
    rebeca_transaction_t work;
    int64_t amount = 0;
    char xid[24];
    rebeca_get_integer(payment, "amount", &amount);
    check(rebeca_begin(broker, 0, &work));
    check(rebeca_react(broker, work, &payment->receipt));
    sql("BEGIN IMMEDIATE", 0);
    long long number = sql("INSERT INTO bookings (amount) VALUES (?) RETURNING number", amount);
    rebeca_attribute_t news[] = {rebeca_text("kind", "balance"),
                                 rebeca_integer("total", sql("SELECT sum(amount) FROM bookings", 0))};
    check(rebeca_publish_in(broker, work, news, 2, NULL, 0, REBECA_PRODUCTION_TRANSACTIONAL));
    step();
    check(rebeca_prepare(broker, work, xid, (size_t)sprintf(xid, "%lld", number), WAIT_MS));
    step();
    sql("COMMIT", 0);
    step();
    check(rebeca_commit(broker, work, WAIT_MS));
    step();
}

int main(int argc, char **argv) {
    static char buffer[2 << 20];
    const rebeca_notification_t *payment;
    rebeca_subscription_t payments;
    if (argc < 4 || argc > 5) fail("usage: ledger URL DIRECTORY COUNT [STEP]");
    if (chdir(argv[2]) != 0) fail("there is no such directory");
    steps_left = argc > 4 ? atoi(argv[4]) : 0;

    rebeca_options_t options = {.size = sizeof options, .store = "rebeca"};
    check(rebeca_open(&options, &broker));
    check(rebeca_connect(broker, argv[1], WAIT_MS));
    if (sqlite3_open("ledger.db", &database) != SQLITE_OK) fail(sqlite3_errmsg(database));
    /* Below this, a power cut can undo the last commit. */
    sql("PRAGMA synchronous = EXTRA", 0);
    sql("CREATE TABLE IF NOT EXISTS bookings (number INTEGER PRIMARY KEY, amount INTEGER)", 0);
    recover();

    rebeca_coupling_t atomic = {.size = sizeof atomic, .visibility = REBECA_VISIBILITY_ON_COMMIT,
                                .context = REBECA_CONTEXT_SEPARATE};
    rebeca_session_options_t session = {.size = sizeof session, .coupling = &atomic};
    check(rebeca_open_session(broker, "ledger", "kind = 'payment'", &session, NULL, NULL, &payments));
    check(rebeca_wait_in_force(broker, payments, WAIT_MS));
    while (sql("SELECT count(*) FROM bookings", 0) < atoi(argv[3])) {
        check(rebeca_receive(broker, payments, buffer, sizeof buffer, NULL, &payment, REBECA_FOREVER));
        book(payment);
    }
    printf("the total is %lld\n", (long long)sql("SELECT sum(amount) FROM bookings", 0));
    sqlite3_close(database);
    check(rebeca_close(broker));
    return 0;
}
