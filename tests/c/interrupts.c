/* Publishing through an interrupt queue. Signal handlers stand in for interrupt handlers. */
#include <signal.h>

#include "support/brokers.h"

enum { BYTES = 8, SLOTS = 4 };
enum { SIZE = REBECA_INTERRUPT_QUEUE_OVERHEAD + SLOTS * (BYTES + REBECA_INTERRUPT_SLOT_OVERHEAD) };

static unsigned char memory[2][SIZE];
static rebeca_interrupt_queue_t *queues[2];

static rebeca_status_t put(int queue, int64_t n) {
    const rebeca_attribute_t attribute = rebeca_integer("n", n);
    return rebeca_interrupt_queue_publish(queues[queue], &attribute, 1, NULL, 0);
}

static uint32_t timeout_of(rebeca_t *broker) {
    uint32_t timeout_ms;
    OK(rebeca_next_timeout(broker, &timeout_ms));
    return timeout_ms;
}

TEST(interrupt_queues_are_drained_in_order_and_count_what_found_them_full) {
    tally_t got = {0};
    uint32_t lost;
    rebeca_t *broker = init_bare(TRANSIT, 0);
    OK(rebeca_subscribe(broker, "n > 0", count_in_order, &got, NULL));
    OK(rebeca_interrupt_queue_open(broker, memory[0], SIZE, BYTES, &queues[0]));
    OK(rebeca_interrupt_queue_open(broker, memory[1], SIZE, BYTES, &queues[1]));
    OK(rebeca_process(broker, 0));
    CHECK(timeout_of(broker) > 0);

    for (int n = 2; n < 2 + SLOTS; n++) OK(put(0, n));
    GIVES(put(0, 99), REBECA_FULL);
    EQUAL(timeout_of(broker), 0);
    OK(put(1, 1));
    OK(rebeca_process(broker, 0));
    EQUAL(counters_of(broker).delivered, 1 + SLOTS);
    CHECK(timeout_of(broker) > 0);
    OK(rebeca_interrupt_queue_lost(queues[0], &lost));
    EQUAL(lost, 1);
    OK(rebeca_interrupt_queue_lost(queues[1], &lost));
    EQUAL(lost, 0);
}

static void on_signal(int signal) { OK(put(0, signal)); }

static uint32_t interrupt_once(rebeca_context_t *context, rebeca_link_t link,
                               const rebeca_notification_t *notification, void *user) {
    (void)context, (void)link, (void)user;
    if (n_of(notification) == 0) raise(SIGUSR1);
    return REBECA_VERDICT_PASS;
}

TEST(an_interrupt_in_the_middle_of_another_call_can_publish) {
    rebeca_t *broker = init_bare(OPTIONS(.role = REBECA_TRANSIT, .limits = roomy_limits()), 0);
    static const rebeca_plugin_t plugin = {
        .size = sizeof plugin, .name = "interrupt", .process = interrupt_once};
    OK(rebeca_plug(broker, &plugin));
    OK(rebeca_interrupt_queue_open(broker, memory[0], SIZE, BYTES, &queues[0]));
    rebeca_subscription_t id = pull(broker, "n > 0");
    signal(SIGUSR1, on_signal);
    publish(broker, 0);
    OK(rebeca_process(broker, 0));
    EQUAL(n_of(take(broker, id)), SIGUSR1);
}

TEST(an_interrupt_queue_refuses_what_cannot_work) {
    rebeca_t *broker = init_bare(TRANSIT, 0), *hosted = open_broker(TRANSIT);
    GIVES(rebeca_interrupt_queue_open(hosted, memory, SIZE, BYTES, queues), REBECA_WRONG_MOMENT);
    GIVES(rebeca_interrupt_queue_open(broker, NULL, SIZE, BYTES, queues), REBECA_INVALID);
    GIVES(rebeca_interrupt_queue_open(broker, memory, SIZE, 65536, queues), REBECA_INVALID);
    GIVES(rebeca_interrupt_queue_open(broker, memory, SIZE, SIZE, queues), REBECA_BUFFER_TOO_SMALL);
    GIVES(rebeca_interrupt_queue_open(broker, memory, 1, BYTES, queues), REBECA_BUFFER_TOO_SMALL);
    GIVES(put(0, 1), REBECA_INVALID);
    OK(rebeca_interrupt_queue_open(broker, memory, SIZE, BYTES, queues));
    GIVES(put(0, INT64_MAX), REBECA_LIMIT_NOTIFICATION_BYTES);
    OK(rebeca_close(hosted));
}
