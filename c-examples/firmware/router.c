/*
 * A transit broker between two UARTs. It passes on filters, and the notifications that match them.
 * Each device that is linked to it is put into the scope "cell": commands enter that, and readings
 * and answers leave it, but ticks are only for its members.
 * `router=report` has it answer {report: "router"} and its counters.
 */
#include "board.h"
#include "clock.h"
#include "cpu.h"
#include "port.h"

/* Notifications and packets are as long as those of device.c. */
#define LIMITS(set)                                                                      \
    set(links, 4) set(subscriptions, 2) set(entries, 62) set(relays, 64)                 \
    set(filter_bytes, 2048) set(frame_bytes, 256) set(notification_bytes, 128)           \
    set(window_bytes, 128) set(packet_bytes, 64) set(alias_bytes, 64)                    \
    set(scopes, 4) set(scope_bytes, 768)

static uint8_t rebeca_block[REBECA_BYTES_NEEDED(LIMITS)];
static rebeca_t *broker;
static bool is_report_due;
static uint32_t ticks;

static void publish_report(void) {
    rebeca_link_info_t first = {.size = sizeof first}, second = {.size = sizeof second};
    check(rebeca_link_info(broker, port_link(0), &first));
    check(rebeca_link_info(broker, port_link(1), &second));
    const rebeca_attribute_t report[] = {
        rebeca_text("report", "router"),
        rebeca_integer("sent_0", (int64_t)first.sent),
        rebeca_integer("sent_1", (int64_t)second.sent),
        rebeca_integer("lost", (int64_t)(first.missed + second.missed)),
        rebeca_integer("filters", first.filters_received + second.filters_received),
        rebeca_integer("ticks", ticks),
        rebeca_integer("stack", stack_high_water()),
    };
    rebeca_status_t status =
        rebeca_publish(broker, report, sizeof report / sizeof *report, NULL, 0, 0);
    is_report_due = status == REBECA_FULL || status == REBECA_INACTIVE;
    if (!is_report_due) check(status);
}

static void on_request(rebeca_t *from, const rebeca_notification_t *request, void *user) {
    (void)from, (void)request, (void)user;
    is_report_due = true;
}

static void on_tick(rebeca_t *from, const rebeca_notification_t *tick, void *user) {
    (void)from, (void)tick, (void)user;
    ticks++;
}

/* A default scope also holds this program, so it sees the ticks. */
static void enclose_devices(void) {
    static const rebeca_scope_t cell = {
        .size = sizeof cell,
        .flags = REBECA_SCOPE_DECLARED,
        .path = "cell",
        .selector = "TRUE",
        .in = "command IS NOT NULL OR router IS NOT NULL",
        .out = "tick IS NULL",
    };
    check(rebeca_open_scope(broker, &cell, NULL));
    check(rebeca_set_default_scopes(broker, &cell.path, 1));
}

static void start_broker(void) {
    static const rebeca_limits_t limits = REBECA_LIMITS(LIMITS);
    const rebeca_options_t options = {
        .size = sizeof options,
        .name = "router",
        .id = board_serial_number() ^ 0x207e200000000000,
        .role = REBECA_TRANSIT,
        .limits = &limits,
    };
    check(rebeca_init(&options, rebeca_block, sizeof rebeca_block, NULL, board_millis(), &broker));
    enclose_devices();
    check(rebeca_subscribe(broker, "router = 'report'", on_request, NULL, NULL));
    check(rebeca_subscribe(broker, "tick >= 0", on_tick, NULL, NULL));
    port_open(broker, 2);
}

int main(void) {
    start_broker();
    for (;;) {
        port_receive(broker);
        if (is_report_due) publish_report();
        clock_sleep(port_transmit(broker));
    }
}
