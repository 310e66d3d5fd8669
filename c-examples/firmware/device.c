/*
 * A sensor on the first UART. It publishes a reading every second, {temp, rh, n}, and sends only
 * those that somebody has subscribed to. It obeys notifications like these:
 *
 *   command=read count=100 period_ms=10   starts anew at n = 0; without count, it never stops
 *   command=tick count=5 period_ms=100    publishes {tick} from the timer's interrupt
 *   command=echo n=7                      answers {echo: 7}
 *   command=report                        answers {report: "device"} and its counters
 */
#include "board.h"
#include "clock.h"
#include "cpu.h"
#include "port.h"

#include "commands.h" /* from `rebeca compile` */

#define LIMITS(set)                                                                      \
    set(links, 2) set(subscriptions, 4) set(entries, 12) set(relays, 4)                  \
    set(filter_bytes, 768) set(frame_bytes, 128) set(notification_bytes, 128)            \
    set(send_bytes, 256) set(window_bytes, 128) set(queue_bytes, 256)                    \
    set(packet_bytes, 64) set(alias_bytes, 64)

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ENDLESS (-1)

static uint8_t rebeca_block[REBECA_BYTES_NEEDED(LIMITS)];
static rebeca_t *broker;

#define TICK_BYTES 12
static uint8_t tick_memory[REBECA_INTERRUPT_QUEUE_OVERHEAD +
                           8 * (TICK_BYTES + REBECA_INTERRUPT_SLOT_OVERHEAD)];
static rebeca_interrupt_queue_t *tick_queue;
static volatile int32_t next_tick, tick_count;

static struct {
    int32_t next, count;
    uint32_t period_ms, due;
} readings = {.count = ENDLESS, .period_ms = 1000};

/* Answers wait here while the network pushes back. */
static struct {
    int32_t numbers[32];
    uint32_t asked, answered, lost;
} echoes;
static bool is_report_due;
static uint32_t commands_missed;

/* Returns false if it has to be tried again after the next sleep. */
static bool publish(const rebeca_attribute_t *attributes, size_t count) {
    rebeca_status_t status = rebeca_publish(broker, attributes, count, NULL, 0, 0);
    if (status == REBECA_FULL || status == REBECA_NO_LINK) return false;
    check(status);
    return true;
}

/* Returns the milliseconds until the next one. */
static uint32_t publish_reading(void) {
    if (readings.next == readings.count) return REBECA_FOREVER;
    if (clock_until(readings.due) == 0) {
        int32_t n = readings.next;
        const rebeca_attribute_t reading[] = {
            rebeca_integer("temp", 20 + n % 15), /* a real sensor would measure these */
            rebeca_integer("rh", 40 + n % 7),
            rebeca_integer("n", n),
        };
        if (!publish(reading, COUNT(reading))) return REBECA_FOREVER;
        readings.next = n < INT32_MAX ? n + 1 : 0;
        readings.due = board_millis() + readings.period_ms;
    }
    return clock_until(readings.due);
}

/* This runs in the timer's interrupt. The queue counts the ticks that it has no room for. */
static void on_timer(void) {
    const rebeca_attribute_t tick = rebeca_integer("tick", next_tick);
    rebeca_interrupt_queue_publish(tick_queue, &tick, 1, NULL, 0);
    if (++next_tick == tick_count) clock_every(0, NULL);
    clock_wake();
}

static void publish_echoes(void) {
    for (; echoes.answered != echoes.asked; echoes.answered++) {
        int32_t n = echoes.numbers[echoes.answered % COUNT(echoes.numbers)];
        const rebeca_attribute_t echo = rebeca_integer("echo", n);
        if (!publish(&echo, 1)) return;
    }
}

static void publish_report(void) {
    rebeca_counters_t counters = {.size = sizeof counters};
    rebeca_link_info_t link = {.size = sizeof link};
    uint32_t ticks_lost;
    check(rebeca_interrupt_queue_lost(tick_queue, &ticks_lost));
    check(rebeca_counters(broker, &counters));
    check(rebeca_link_info(broker, port_link(0), &link));
    const rebeca_attribute_t report[] = {
        rebeca_text("report", "device"),
        rebeca_integer("published", (int64_t)counters.published),
        rebeca_integer("quenched", (int64_t)counters.quenched),
        rebeca_integer("lost", (int64_t)link.missed + commands_missed + echoes.lost + ticks_lost),
        rebeca_integer("filters", link.filters_received),
        rebeca_integer("tx_bytes", (int64_t)link.bytes_sent),
        rebeca_integer("rx_bytes", (int64_t)link.bytes_received),
        rebeca_integer("stack", stack_high_water()),
    };
    is_report_due = !publish(report, COUNT(report));
}

static int32_t number_or(const rebeca_notification_t *command, const char *name, int32_t usual) {
    int64_t value;
    bool is_given = rebeca_get_integer(command, name, &value) == REBECA_OK;
    return is_given && value >= 0 && value <= INT32_MAX ? (int32_t)value : usual;
}

static bool is(rebeca_text_t text, const char *word) {
    size_t at = 0;
    while (at < text.length && word[at] && text.data[at] == word[at]) at++;
    return at == text.length && !word[at];
}

static void on_command(rebeca_t *from, const rebeca_notification_t *command, void *user) {
    (void)from, (void)user;
    rebeca_text_t name;
    if (rebeca_get_text(command, "command", &name) != REBECA_OK) return;
    if (is(name, "read")) {
        readings.next = 0;
        readings.count = number_or(command, "count", ENDLESS);
        readings.period_ms = (uint32_t)number_or(command, "period_ms", 1000);
        readings.due = board_millis();
    } else if (is(name, "tick")) {
        clock_every(0, NULL);
        next_tick = 0;
        tick_count = number_or(command, "count", 1);
        if (tick_count > 0) clock_every((uint32_t)number_or(command, "period_ms", 1000), on_timer);
    } else if (is(name, "echo") && echoes.asked - echoes.answered == COUNT(echoes.numbers)) {
        echoes.lost++;
    } else if (is(name, "echo")) {
        echoes.numbers[echoes.asked++ % COUNT(echoes.numbers)] = number_or(command, "n", 0);
    } else if (is(name, "report")) {
        is_report_due = true;
    }
}

/* A command that is too large for this device is dropped by its neighbor, which says so. */
static void on_event(rebeca_t *from, const rebeca_event_t *event, void *user) {
    (void)from, (void)user;
    if (event->kind == REBECA_EVENT_MISSED) commands_missed += (uint32_t)event->count;
}

static void start_broker(void) {
    static const rebeca_limits_t limits = REBECA_LIMITS(LIMITS);
    const rebeca_options_t options = {
        .size = sizeof options,
        .name = "device",
        .id = board_serial_number() ^ 0xde71ce0000000000,
        .flags = REBECA_OPTION_WANTS_DEMAND,
        .limits = &limits,
        .on_event = on_event,
    };
    check(rebeca_init(&options, rebeca_block, sizeof rebeca_block, NULL, board_millis(), &broker));
    const rebeca_filter_t filter = {commands, sizeof commands};
    check(rebeca_subscribe_compiled(broker, filter, on_command, NULL, NULL));
    check(rebeca_interrupt_queue_open(broker, tick_memory, sizeof tick_memory, TICK_BYTES,
                                      &tick_queue));
    port_open(broker, 1);
}

int main(void) {
    start_broker();
    readings.due = board_millis();
    for (;;) {
        port_receive(broker);
        publish_echoes();
        if (is_report_due) publish_report();
        uint32_t until_reading = publish_reading();
        uint32_t idle = port_transmit(broker);
        clock_sleep(idle < until_reading ? idle : until_reading);
    }
}
