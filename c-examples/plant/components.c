/* Nothing here says where a component runs, whom it hears, or who hears it. */
#include "components.h"

/* --- A thermometer in something that heats up until its fan is on. */

struct thermometer {
    char place[16];
    int16_t temp;
    bool is_fan_on;
    uint32_t period_ms;
};

static void sample(void *state, const rebeca_occasion_t *occasion) {
    struct thermometer *it = state;
    (void)occasion;
    /* A real one would read its sensor here. */
    if (it->is_fan_on ? it->temp > 20 : it->temp < 120) it->temp += it->is_fan_on ? -5 : 5;
}

static const rebeca_field_t thermometer_fields[] = {
    REBECA_FIELD(struct thermometer, place, TEXT),
    REBECA_FIELD(struct thermometer, temp, SIGNED),
    REBECA_FIELD(struct thermometer, is_fan_on, BOOLEAN),
    REBECA_FIELD(struct thermometer, period_ms, UNSIGNED),
};
static const rebeca_port_t thermometer_ports[] = {
    REBECA_IN_PORT("fan", "on = is_fan_on"),
    REBECA_OUT_PORT("reading", "place, temp", .flags = REBECA_PORT_PUBLISH_ALWAYS),
};

/* The fan's port has a handler for changes only, so that an order which changes nothing is not answered. */
static void switch_fan(void *state, const rebeca_occasion_t *occasion) {
    (void)state, (void)occasion; /* A real one would set a pin here. */
}

static const rebeca_handler_t thermometer_handlers[] = {
    REBECA_HANDLER(TIMER, sample, .period_field = "period_ms"),
    REBECA_HANDLER(PORT, switch_fan, .flags = REBECA_HANDLER_ON_CHANGE),
};

const rebeca_class_t thermometer_class = {
    .size = sizeof thermometer_class,
    .name = "thermometer",
    .state_bytes = sizeof(struct thermometer),
    .fields = thermometer_fields, .field_count = REBECA_COUNT(thermometer_fields),
    .ports = thermometer_ports, .port_count = REBECA_COUNT(thermometer_ports),
    .handlers = thermometer_handlers, .handler_count = REBECA_COUNT(thermometer_handlers),
};

/* --- A watchdog, which calls a place hot from `high` on and until it is back at `low`. */

struct watchdog {
    char place[16];
    double temp, high, low;
    bool is_hot;
};

static void check_reading(void *state, const rebeca_occasion_t *occasion) {
    const struct watchdog *it = state;
    if (!(it->temp > -50 && it->temp < 500)) rebeca_occasion_abort(occasion, "no sensor reads that");
}

static void judge(void *state, const rebeca_occasion_t *occasion) {
    struct watchdog *it = state;
    (void)occasion;
    it->is_hot = it->is_hot ? it->temp > it->low : it->temp >= it->high;
}

static const rebeca_field_t watchdog_fields[] = {
    REBECA_FIELD(struct watchdog, place, TEXT),
    REBECA_FIELD(struct watchdog, temp, REAL),
    REBECA_FIELD(struct watchdog, high, REAL),
    REBECA_FIELD(struct watchdog, low, REAL),
    REBECA_FIELD(struct watchdog, is_hot, BOOLEAN),
};
static const rebeca_port_t watchdog_ports[] = {
    REBECA_IN_PORT("reading", "place, temp"),
    REBECA_OUT_PORT("cooling", "is_hot", .flags = REBECA_PORT_PUBLISH_ALWAYS),
    REBECA_OUT_PORT("alarm", "place, is_hot"),
};
static const rebeca_handler_t watchdog_handlers[] = {
    REBECA_HANDLER(PORT, judge),
    REBECA_HANDLER(PORT, check_reading, .priority = 1),
};

const rebeca_class_t watchdog_class = {
    .size = sizeof watchdog_class,
    .name = "watchdog",
    .state_bytes = sizeof(struct watchdog),
    .fields = watchdog_fields, .field_count = REBECA_COUNT(watchdog_fields),
    .ports = watchdog_ports, .port_count = REBECA_COUNT(watchdog_ports),
    .handlers = watchdog_handlers, .handler_count = REBECA_COUNT(watchdog_handlers),
};

/* --- A display for alarms. */

struct display {
    char place[16];
    bool is_hot;
};

static void show(void *state, const rebeca_occasion_t *occasion) {
    const struct display *it = state;
    (void)occasion;
    plant_show(it->place, it->is_hot ? "is too hot" : "is cool");
}

static const rebeca_field_t display_fields[] = {
    REBECA_FIELD(struct display, place, TEXT),
    REBECA_FIELD(struct display, is_hot, BOOLEAN),
};
static const rebeca_port_t display_ports[] = {REBECA_IN_PORT("alarm", "place, is_hot")};
static const rebeca_handler_t display_handlers[] = {REBECA_HANDLER(PORT, show)};

const rebeca_class_t display_class = {
    .size = sizeof display_class,
    .name = "display",
    .state_bytes = sizeof(struct display),
    .fields = display_fields, .field_count = REBECA_COUNT(display_fields),
    .ports = display_ports, .port_count = REBECA_COUNT(display_ports),
    .handlers = display_handlers, .handler_count = REBECA_COUNT(display_handlers),
};
