/*
 * A simulated weather station. It asks the network what is wanted, so readings that match
 * nobody's filter never leave it.
 *
 *     sensor [URL [READINGS [PAUSE_MS]]]
 */
#define _POSIX_C_SOURCE 200809L

#include <inttypes.h>
#include <poll.h>
#include <rebeca.h>
#include <stdio.h>
#include <stdlib.h>

static void check(rebeca_status_t status) {
    if (status != REBECA_OK) {
        fprintf(stderr, "sensor: %s\n", rebeca_last_error());
        exit(1);
    }
}

/* Rises from 0 to 1 and falls again, once in `period` steps. */
static double wave(long step, long period) {
    double phase = (double)(step % period) / (double)period;
    return phase < 0.5 ? 2 * phase : 2 - 2 * phase;
}

static void print_demand(rebeca_t *broker) {
    static char code[REBECA_MAX_FILTER_CODE];
    char text[200];
    rebeca_cursor_t cursor = 0;
    rebeca_filter_t filter;

    while (rebeca_next_demand(broker, &cursor, code, sizeof code, &filter) == REBECA_OK) {
        bool is_whole = rebeca_filter_print(filter, text, sizeof text, NULL) == REBECA_OK;
        printf("the network wants: %s%s\n", text, is_whole ? "" : "...");
    }
}

int main(int argc, char **argv) {
    rebeca_options_t options = {
        .size = sizeof options, .name = "sensor", .flags = REBECA_OPTION_WANTS_DEMAND};
    rebeca_counters_t counters = {.size = sizeof counters};
    long readings = argc > 2 ? atol(argv[2]) : 365 * 24;
    int pause_ms = argc > 3 ? atoi(argv[3]) : 0;
    rebeca_t *broker;

    check(rebeca_open(&options, &broker));
    check(rebeca_connect(broker, argc > 1 ? argv[1] : NULL, 5000));
    print_demand(broker);

    for (long hour = 0; hour < readings; hour++) {
        int tenths = (int)(280 * wave(hour, 365 * 24) + 90 * wave(hour, 24)) + rand() % 40 - 80;
        rebeca_attribute_t reading[] = {
            rebeca_text("station", "roof"),
            rebeca_integer("day", hour / 24 + 1),
            rebeca_integer("hour", hour % 24),
            rebeca_double("temp", tenths / 10.0),
        };
        check(rebeca_publish(broker, reading, 4, NULL, 0, 10000));
        if (pause_ms > 0) {
            poll(NULL, 0, pause_ms);
        }
    }

    check(rebeca_flush(broker, 10000));
    check(rebeca_counters(broker, &counters));
    printf("published %" PRIu64 ", sent %" PRIu64 ", never left the sensor %" PRIu64 "\n",
           counters.published, counters.published - counters.quenched, counters.quenched);
    check(rebeca_close(broker));
    return 0;
}
