/*
 * A connected car's portal. Its rules are in a file, and one of them calls a function of this program.
 *
 *     car URL car.toml
 */
#include <rebeca.h>
#include <stdio.h>
#include <stdlib.h>

static void check(rebeca_status_t status) {
    if (status != REBECA_OK) {
        fprintf(stderr, "car: %s\n", rebeca_last_error());
        exit(1);
    }
}

/* A real portal would ask a location service here. */
static void find_station(rebeca_t *broker, const rebeca_notification_t *low, void *user) {
    (void)user;
    rebeca_attribute_t advice[] = {
        rebeca_text("kind", "station"), rebeca_text("car", ""), rebeca_text("near", "anywhere")};
    check(rebeca_get(low, "car", &advice[1].value));
    rebeca_get(low, "place", &advice[2].value);
    if (rebeca_publish(broker, advice, 3, NULL, 0, 1000) != REBECA_OK) {
        fprintf(stderr, "car: %s\n", rebeca_last_error());
    }
}

static void on_event(rebeca_t *broker, const rebeca_event_t *event, void *user) {
    (void)broker, (void)user;
    if (event->kind == REBECA_EVENT_IN_FORCE || event->kind == REBECA_EVENT_RULE) {
        fprintf(stderr, "%s\n", event->message);
    }
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: car URL car.toml\n");
        return 2;
    }
    const rebeca_options_t options = {
        .size = sizeof options, .flags = REBECA_OPTION_NO_THREADS, .config_file = argv[2], .on_event = on_event};
    rebeca_t *broker;
    check(rebeca_open(&options, &broker));
    check(rebeca_connect(broker, argv[1], 10000));
    check(rebeca_add_action(broker, "find_station", find_station, NULL));
    for (;;) check(rebeca_process(broker, REBECA_FOREVER));
}
