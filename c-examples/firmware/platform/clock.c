#include "clock.h"

#include "board.h"
#include "cpu.h"

#define LONGEST_ALARM_MS 60000

static volatile bool is_woken;
static void (*periodic)(void);
static uint32_t period, next_call;

uint32_t clock_until(uint32_t deadline) {
    int32_t left = (int32_t)(deadline - board_millis());
    return left > 0 ? (uint32_t)left : 0;
}

static void set_alarm_within(uint32_t ms) {
    uint32_t until_call = periodic ? clock_until(next_call) : ms;
    if (ms > until_call) ms = until_call;
    board_set_alarm(ms < 1 ? 1 : ms > LONGEST_ALARM_MS ? LONGEST_ALARM_MS : ms);
}

void clock_interrupt(void) {
    if (periodic && clock_until(next_call) == 0) {
        next_call = board_millis() + period;
        periodic();
    }
    set_alarm_within(LONGEST_ALARM_MS);
}

void clock_every(uint32_t period_ms, void (*handler)(void)) {
    uint32_t before = cpu_mask();
    periodic = handler;
    period = period_ms;
    next_call = board_millis() + period;
    set_alarm_within(period);
    cpu_unmask(before);
}

/* An RTOS wakes a task instead. */
__attribute__((weak)) void clock_wake(void) { is_woken = true; }

void clock_sleep(uint32_t ms) {
    /* Masked, so that no interrupt comes between the look at the flag and the sleep. */
    uint32_t before = cpu_mask();
    if (ms > 0 && !is_woken) {
        set_alarm_within(ms);
        cpu_wait();
    }
    cpu_unmask(before);
    is_woken = false;
}
