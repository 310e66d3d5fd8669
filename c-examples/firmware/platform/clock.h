/* Sleeping until a deadline, and a periodic interrupt, on the board's one alarm. */
#ifndef CLOCK_H
#define CLOCK_H

#include <stdint.h>

/* Sleeps for at most this long, and not at all after a clock_wake since the last sleep. */
void clock_sleep(uint32_t ms);
/* For an interrupt handler that has left work for the main loop. */
void clock_wake(void);
/* Calls `handler` from an interrupt every 1 or more milliseconds. NULL stops that. */
void clock_every(uint32_t period_ms, void (*handler)(void));
/* The milliseconds until board_millis reaches `deadline`, or 0 if it has. */
uint32_t clock_until(uint32_t deadline);

void clock_interrupt(void);

#endif
