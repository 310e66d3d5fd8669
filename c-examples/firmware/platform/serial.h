/* Keeps what the UARTs receive until the main loop takes it. */
#ifndef SERIAL_H
#define SERIAL_H

#include <stddef.h>
#include <stdint.h>

#define SERIAL_MAX_UARTS 2

/* Some of the oldest bytes, which stay in place until serial_consume. */
size_t serial_peek(unsigned uart, const uint8_t **bytes);
void serial_consume(unsigned uart, size_t length);

void serial_interrupt(unsigned uart);

#endif
