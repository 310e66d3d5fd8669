/* What the examples need from a board. Each file in boards/ is one. */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stdint.h>

#define BOARD_BITS_PER_SECOND 115200

extern const unsigned board_uarts;

/* Starts the clock and the UARTs, and enables their interrupts. It runs before main. */
void board_start(void);
/* Differs between any two boards of one network. */
uint64_t board_serial_number(void);

/* Milliseconds, which wrap. */
uint32_t board_millis(void);
/* Has clock_interrupt called once, in 1 to 60,000 ms. It replaces an earlier alarm. */
void board_set_alarm(uint32_t ms);

/* Neither of these waits. They return false if there is no byte, or no room. */
bool board_uart_get(unsigned uart, uint8_t *byte);
bool board_uart_put(unsigned uart, uint8_t byte);
/* Whether a byte that arrives has serial_interrupt called. */
void board_uart_listen(unsigned uart, bool listens);

/* The processor's start-up code calls this with the number of the interrupt. */
void board_interrupt(unsigned number);

#define REGISTER(address) (*(volatile uint32_t *)(address))

#endif
