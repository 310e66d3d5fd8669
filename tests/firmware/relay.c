/*
 * Concepts and transactions on a board that works in Celsius. It answers each job of a coupled session
 * in a transaction, whose first try it rolls back, and reports each reading above 30 degrees.
 */
#include "board.h"
#include "clock.h"
#include "hot.h"
#include "jobs.h"
#include "port.h"

#define LIMITS(set)                                                                                \
    set(links, 1) set(subscriptions, 3) set(entries, 4) set(relays, 4) set(filter_bytes, 1024)     \
    set(frame_bytes, 320) set(notification_bytes, 96) set(send_bytes, 512) set(window_bytes, 256)  \
    set(queue_bytes, 512) set(packet_bytes, 64) set(keys, 1) set(concept_bytes, 256)               \
    set(sessions, 1) set(outbox_bytes, 512) set(transactions, 4) set(transaction_items, 8)         \
    set(transaction_bytes, 512)

static uint8_t block[REBECA_BYTES_NEEDED(LIMITS)];

static void answer(rebeca_t *broker, rebeca_transaction_t work, const rebeca_notification_t *cause, int64_t tries) {
    double temp;
    check(rebeca_get_double(cause, "temp", &temp));
    const rebeca_attribute_t result[] = {rebeca_double("seen", temp), rebeca_integer("tries", tries)};
    check(rebeca_publish_in(broker, work, result, 2, NULL, 0, REBECA_PRODUCTION_TRANSACTIONAL));
}

static void on_job(rebeca_t *broker, const rebeca_notification_t *job, void *user) {
    static int64_t tries;
    rebeca_transaction_t work;
    (void)user;
    check(rebeca_begin(broker, 0, &work));
    check(rebeca_react(broker, work, &job->receipt));
    answer(broker, work, job, ++tries);
    check(tries == 1 ? rebeca_rollback(broker, work) : rebeca_commit(broker, work, 0));
}

static void on_hot(rebeca_t *broker, const rebeca_notification_t *reading, void *user) {
    rebeca_transaction_t work;
    (void)user;
    check(rebeca_begin(broker, 0, &work));
    answer(broker, work, reading, 0);
    check(rebeca_commit(broker, work, 0));
}

int main(void) {
    static const rebeca_limits_t limits = REBECA_LIMITS(LIMITS);
    static const rebeca_options_t options = {.size = sizeof options, .name = "relay", .id = 7, .limits = &limits};
    static const rebeca_coupling_t coupling = {.size = sizeof coupling, .context = REBECA_CONTEXT_SEPARATE};
    static const rebeca_session_options_t session = {.size = sizeof session, .coupling = &coupling};
    const rebeca_attribute_t ready = rebeca_integer("seen", 0);
    rebeca_t *broker;
    rebeca_subscription_t ids[2];
    check(rebeca_init(&options, block, sizeof block, NULL, board_millis(), &broker));
    port_open(broker, 1);
    check(rebeca_use_unit(broker, "temp", "degC"));
    check(rebeca_subscribe_compiled(broker, (rebeca_filter_t){hot, sizeof hot}, on_hot, NULL, &ids[0]));
    check(rebeca_open_session_compiled(broker, "jobs", (rebeca_filter_t){jobs, sizeof jobs}, &session, on_job, NULL, &ids[1]));
    for (bool is_ready = false;;) {
        port_receive(broker);
        if (!is_ready && !rebeca_wait_in_force(broker, ids[0], 0) && !rebeca_wait_in_force(broker, ids[1], 0)) {
            is_ready = rebeca_publish(broker, &ready, 1, NULL, 0, 0) == REBECA_OK;
        }
        clock_sleep(port_transmit(broker));
    }
}
