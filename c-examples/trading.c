/*
 * Watches quotes such as {kind: "quote", symbol: "ACME", price: 10.5} with two rules. The first
 * publishes each jump of a price. The second takes those results, and prints a rally.
 *
 *     trading URL PERCENT
 */
#include <rebeca.h>
#include <stdio.h>
#include <stdlib.h>

static void check(rebeca_status_t status) {
    if (status != REBECA_OK) {
        fprintf(stderr, "trading: %s\n", rebeca_last_error());
        exit(1);
    }
}

static void on_rally(rebeca_t *broker, const rebeca_notification_t *rally, void *user) {
    (void)broker, (void)user;
    rebeca_text_t symbol;
    double low, high;
    if (rebeca_get_text(rally, "symbol", &symbol) != REBECA_OK) return;
    check(rebeca_get_double(rally, "low", &low));
    check(rebeca_get_double(rally, "high", &high));
    printf("%.*s rallies from %g to %g\n", (int)symbol.length, symbol.data, low, high);
    fflush(stdout);
}

static void on_event(rebeca_t *broker, const rebeca_event_t *event, void *user) {
    (void)broker, (void)user;
    if (event->kind == REBECA_EVENT_RULE) fprintf(stderr, "%s\n", event->message);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: trading URL PERCENT\n");
        return 2;
    }
    const rebeca_value_t factor = rebeca_double("", 1 + atof(argv[2]) / 100).value;
    const rebeca_attribute_t jump = rebeca_text("kind", "jump");
    const rebeca_rule_t rules[] = {
        {.size = sizeof(rebeca_rule_t), .name = "jumps", .flags = REBECA_RULE_PUBLISH,
         .pattern = "a(kind = 'quote') THEN b(kind = 'quote' AND price > a.price * %0) "
                    "WITHIN 1min BY symbol CONSUME RECENT SELECT a.price AS before, b.price AS after",
         .parameters = &factor, .parameter_count = 1,
         .attributes = &jump, .attribute_count = 1, .heartbeat_ms = 250},
        /* By the first rule's heartbeats it knows when it has all jumps up to some time. */
        {.size = sizeof(rebeca_rule_t), .name = "rallies", .sources = "jumps", .callback = on_rally,
         .pattern = "jump(kind = 'jump') TIMES 3 WITHIN 5min BY symbol "
                    "SELECT min(before) AS low, max(after) AS high"},
    };
    const rebeca_options_t options = {
        .size = sizeof options, .flags = REBECA_OPTION_NO_THREADS, .on_event = on_event};
    rebeca_t *broker;
    check(rebeca_open(&options, &broker));
    check(rebeca_connect(broker, argv[1], 10000));
    for (int at = 0; at < 2; at++) {
        rebeca_subscription_t rule;
        check(rebeca_add_rule(broker, &rules[at], &rule, NULL));
        check(rebeca_wait_in_force(broker, rule, 10000));
    }
    fprintf(stderr, "watching\n");
    for (;;) check(rebeca_process(broker, REBECA_FOREVER));
}
