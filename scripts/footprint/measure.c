/*
 * Runs a sensor, a transit broker and a subscriber in one mps2-an385, joined by serial links in
 * memory. Under QEMU's `-icount shift=10` it prints the instructions that a notification takes,
 * and the most stack that each call was seen to use.
 */
#include "board.h"
#include "cpu.h"
#include "port.h"

#include "hot.h" /* temp > 30 */

#define READINGS 200
/* Without a prescaler it counts every 40 ns, and an instruction takes 1,024. */
#define COUNTER REGISTER(0x40028018)
#define COUNTER_PRESCALE REGISTER(0x4002801c)

enum { SENSOR, TRANSIT, SUBSCRIBER, BROKERS };
static rebeca_t *brokers[BROKERS];
static uint8_t blocks[BROKERS][32768];
static uint32_t ticks[BROKERS], delivered;

/* Each one's other end is its neighbor in this list. */
static struct {
    int broker;
    rebeca_link_t link;
} ends[] = {{SENSOR, 0}, {TRANSIT, 0}, {TRANSIT, 0}, {SUBSCRIBER, 0}};

static struct {
    const char *call;
    size_t bytes;
} stacks[16];

static void note_stack(const char *call, const char *base) {
    extern char stack_top[];
    size_t bytes = stack_high_water() - (size_t)(stack_top - base), at = 0;
    while (stacks[at].call && stacks[at].call != call) at++;
    stacks[at].call = call;
    if (bytes > stacks[at].bytes) stacks[at].bytes = bytes;
}

#define MEASURE(broker, call, ...)                      \
    do {                                                \
        stack_paint();                                  \
        uint32_t before = COUNTER;                      \
        rebeca_status_t status = call(__VA_ARGS__);     \
        ticks[broker] += COUNTER - before;              \
        note_stack(#call, cpu_stack_pointer());         \
        check(status);                                  \
    } while (0)

/* Returns whether there was anything. */
static bool move_bytes(unsigned end) {
    int from = ends[end].broker, to = ends[end ^ 1].broker;
    rebeca_bytes_t next;
    uint32_t spent = ticks[from];
    MEASURE(from, rebeca_link_transmit, brokers[from], ends[end].link, &next);
    if (next.length == 0) {
        /* How often a loop asks in vain is its own affair. */
        ticks[from] = spent;
        return false;
    }
    MEASURE(to, rebeca_link_receive, brokers[to], ends[end ^ 1].link, next.data, next.length);
    MEASURE(from, rebeca_link_complete, brokers[from], ends[end].link, next.length);
    MEASURE(to, rebeca_process, brokers[to], 0);
    return true;
}

static void settle(void) {
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (unsigned end = 0; end < 4; end++) has_moved |= move_bytes(end);
    }
}

static void count(rebeca_t *broker, const rebeca_notification_t *notification, void *user) {
    (void)broker, (void)notification, (void)user;
    delivered++;
}

static void start_network(void) {
    for (int n = 0; n < BROKERS; n++) {
        const rebeca_options_t options = {
            .size = sizeof options,
            .id = (uint64_t)n + 1,
            .role = n == TRANSIT ? REBECA_TRANSIT : REBECA_LEAF,
            .flags = n == SENSOR ? REBECA_OPTION_WANTS_DEMAND : 0,
        };
        MEASURE(n, rebeca_init, &options, blocks[n], sizeof blocks[n], NULL, 0, &brokers[n]);
    }
    const rebeca_link_options_t serial = {.size = sizeof serial, .kind = REBECA_LINK_KIND_SERIAL};
    for (unsigned end = 0; end < 4; end++) {
        int n = ends[end].broker;
        MEASURE(n, rebeca_link_open, brokers[n], &serial, &ends[end].link);
    }
    const rebeca_filter_t filter = {hot, sizeof hot};
    MEASURE(SUBSCRIBER, rebeca_subscribe_compiled, brokers[SUBSCRIBER], filter, count, NULL, NULL);
    settle();
}

static void publish_readings(int temp) {
    static uint32_t now_ms;
    for (int n = 0; n < BROKERS; n++) ticks[n] = 0;
    for (int n = 0; n < READINGS; n++) {
        now_ms += 100;
        for (int each = 0; each < BROKERS; each++) check(rebeca_set_time(brokers[each], now_ms));
        const rebeca_attribute_t reading[] = {
            rebeca_integer("temp", temp), rebeca_integer("rh", 40), rebeca_integer("n", n)};
        MEASURE(SENSOR, rebeca_publish, brokers[SENSOR], reading, 3, NULL, 0, 0);
        settle();
    }
}

static void print(const char *name, uint64_t number) {
    console_print(name);
    console_print(" ");
    console_print_number((int64_t)number);
    console_print("\n");
}

static uint64_t instructions(int broker) { return (uint64_t)ticks[broker] * 40 / 1024 / READINGS; }

int main(void) {
    COUNTER_PRESCALE = 0;
    start_network();
    publish_readings(35);
    print("published", instructions(SENSOR));
    print("forwarded", instructions(TRANSIT));
    publish_readings(25);
    print("quenched", instructions(SENSOR));
    if (delivered != READINGS) halt("the subscriber did not get the hot readings, and only those");
    for (size_t at = 0; stacks[at].call; at++) print(stacks[at].call, stacks[at].bytes);
    return 0;
}
