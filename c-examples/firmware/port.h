/* Joins a broker to the board's UARTs and clock. This is all that a port has to do. */
#ifndef PORT_H
#define PORT_H

#include "rebeca.h"

/* Halts unless the status is REBECA_OK. */
void check(rebeca_status_t status);

/* Opens a link on each of the first `uarts` UARTs. */
void port_open(rebeca_t *broker, unsigned uarts);
rebeca_link_t port_link(unsigned uart);

/* Gives the broker the time and what has arrived, and runs its callbacks. */
void port_receive(rebeca_t *broker);
/* Sends what the UARTs take, and returns for how many milliseconds there is nothing to do. */
uint32_t port_transmit(rebeca_t *broker);

#endif
