#include "serial.h"

#include "board.h"
#include "clock.h"
#include "cpu.h"

/* A power of two, so that the counts may wrap. */
#define CAPACITY 256

static struct ring {
    uint8_t bytes[CAPACITY];
    volatile size_t written, read;
} rings[SERIAL_MAX_UARTS];

static void fill(unsigned uart) {
    struct ring *ring = &rings[uart];
    while (ring->written - ring->read < CAPACITY) {
        if (!board_uart_get(uart, &ring->bytes[ring->written % CAPACITY])) return;
        ring->written++;
    }
    /* The UART may overrun now. The link resends what is lost. */
    board_uart_listen(uart, false);
}

void serial_interrupt(unsigned uart) {
    fill(uart);
    clock_wake();
}

size_t serial_peek(unsigned uart, const uint8_t **bytes) {
    const struct ring *ring = &rings[uart];
    size_t start = ring->read % CAPACITY, length = ring->written - ring->read;
    *bytes = &ring->bytes[start];
    return length < CAPACITY - start ? length : CAPACITY - start;
}

void serial_consume(unsigned uart, size_t length) {
    uint32_t before = cpu_mask();
    rings[uart].read += length;
    board_uart_listen(uart, true);
    fill(uart);
    cpu_unmask(before);
}
