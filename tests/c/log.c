/* Events as a log: their levels, and their messages as single lines. */
#include <stdio.h>

#include "support/brokers.h"

static char lines[8][200];
static tally_t logged;

static void on_event(rebeca_t *broker, const rebeca_event_t *event, void *user) {
    (void)broker, (void)user;
    CHECK(event->level >= REBECA_LOG_ERROR && event->level <= REBECA_LOG_DEBUG);
    if (event->level > REBECA_LOG_INFO) return;
    long count = tally_read(&logged);
    CHECK(count < (long)COUNT(lines));
    snprintf(lines[count], sizeof *lines, "%c %s", "?EWI"[event->level], event->message);
    tally_add(&logged, 1);
}

static void expect_line(const char *start) {
    static long seen;
    tally_await(&logged, ++seen);
    if (strncmp(lines[seen - 1], start, strlen(start)) != 0) {
        fail(__FILE__, __LINE__, "\"%s\" does not start with \"%s\"", lines[seen - 1], start);
    }
}

TEST(the_log_has_what_the_command_logs_with_levels_and_with_names_as_text) {
    FILE *file = fopen("hub.toml", "w");
    fputs("listen = 'unix://hub.sock'\n[[rule]]\nname = 'twice'\nwhen = 'a(n = 1) THEN b(n = 2) WITHIN 1s'\npublish = true\n", file);
    CHECK(fclose(file) == 0);
    rebeca_t *hub = open_broker(OPTIONS(.role = REBECA_TRANSIT, .config_file = "hub.toml", .on_event = on_event));
    expect_line("I rule twice: the subscription is in force");
    expect_line("I listening on unix://hub.sock");

    /* A line feed, an escape, its 8-bit form, and a line separator. */
    rebeca_t *client = open_connected(OPTIONS(.name = "a\n\x1b[2J\xc2\x9b\xe2\x80\xa8"), "unix://hub.sock");
    expect_line("I link up: a\\n\\u{1b}[2J\\u{9b}\\u{2028} (");
    pull(client, "n > 5");
    pull(hub, "n > 6");
    OK(rebeca_close(client));
    expect_line("I link down: a\\n");

    rebeca_t *peer = open_connected(OPTIONS(.role = REBECA_TRANSIT, .name = "peer"), "unix://hub.sock");
    expect_line("I link up: peer");
    pull(peer, "n > 7");
    OK(rebeca_close(peer));
    expect_line("W link down: peer: ");

    /* The program's own text is no safer. */
    OK(rebeca_listen(hub, "unix://a\nb", NULL));
    expect_line("I listening on unix://a\\nb");
    OK(rebeca_close(hub));
}

TEST(a_bare_brokers_events_have_levels_too) {
    pair_t pair = join(init_bare(OPTIONS(.on_event = on_event), 0), init_bare(TRANSIT, 0));
    OK(rebeca_subscribe(pair.broker[0], "n > 0", count_in_order, NULL, NULL));
    settle(pair, 64);
    OK(rebeca_set_time(pair.broker[0], 600000) || rebeca_process(pair.broker[0], 0));
    EQUAL(tally_read(&logged), 2);
    expect_line("I link up");
    expect_line("W link down: nothing came");
}
