/* QEMU's RISC-V board `virt`: a 16550 UART, a CLINT for time and a PLIC for interrupts. */
#include "board.h"
#include "clock.h"
#include "cpu.h"
#include "serial.h"

#define TICKS_PER_MS 10000u
#define TIME(half) REGISTER(0x0200bff8 + 4 * (half))
#define ALARM(half) REGISTER(0x02004000 + 4 * (half))
enum { TIMER_INTERRUPT = 7, EXTERNAL_INTERRUPT = 11 };

#define PLIC_PRIORITY(source) REGISTER(0x0c000000 + 4 * (source))
#define PLIC_ENABLE REGISTER(0x0c002000)
#define PLIC_CLAIM REGISTER(0x0c200004)

#define UART(offset) (*(volatile uint8_t *)(0x10000000 + (offset)))
enum { DATA = 0, INTERRUPTS = 1, FIFOS = 2, FORMAT = 3, STATUS = 5 };
enum { HAS_BYTE = 1, HAS_ROOM = 0x20, UART_SOURCE = 10 };

const unsigned board_uarts = 1;

void board_start(void) {
    board_set_alarm(60000);
    cpu_enable_interrupt(TIMER_INTERRUPT);
    UART(FORMAT) = 3; /* 8N1 */
    UART(FIFOS) = 1;
    PLIC_PRIORITY(UART_SOURCE) = 1;
    PLIC_ENABLE = 1 << UART_SOURCE;
    board_uart_listen(0, true);
    cpu_enable_interrupt(EXTERNAL_INTERRUPT);
}

/* The board has none. This is the word behind the image's RAM, for a loader to fill. */
uint64_t board_serial_number(void) { return REGISTER(0x80200000); }

static uint64_t ticks(void) {
    for (;;) {
        uint32_t high = TIME(1), low = TIME(0);
        if (high == TIME(1)) return (uint64_t)high << 32 | low;
    }
}

uint32_t board_millis(void) { return (uint32_t)(ticks() / TICKS_PER_MS); }

void board_set_alarm(uint32_t ms) {
    uint64_t at = ticks() + ms * TICKS_PER_MS;
    ALARM(1) = (uint32_t)(at >> 32);
    ALARM(0) = (uint32_t)at;
}

bool board_uart_get(unsigned uart, uint8_t *byte) {
    (void)uart;
    if (!(UART(STATUS) & HAS_BYTE)) return false;
    *byte = UART(DATA);
    return true;
}

bool board_uart_put(unsigned uart, uint8_t byte) {
    (void)uart;
    if (!(UART(STATUS) & HAS_ROOM)) return false;
    UART(DATA) = byte;
    return true;
}

void board_uart_listen(unsigned uart, bool listens) {
    (void)uart;
    UART(INTERRUPTS) = listens;
}

void board_interrupt(unsigned number) {
    if (number == TIMER_INTERRUPT) {
        clock_interrupt();
    } else {
        uint32_t source = PLIC_CLAIM;
        serial_interrupt(0);
        PLIC_CLAIM = source;
    }
}
