/* Arm's MPS2, with the FPGA image AN385 (Cortex-M3) or AN386 (Cortex-M4F). */
#include "board.h"
#include "clock.h"
#include "cpu.h"
#include "serial.h"

#define HERTZ 25000000u

#define COUNTER REGISTER(0x40028018)
#define COUNTER_PRESCALE REGISTER(0x4002801c)

#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004)
#define TIMER_RELOAD REGISTER(0x40000008)
#define TIMER_CLEAR REGISTER(0x4000000c)
enum { TIMER_ON = 1, TIMER_INTERRUPTS = 8, TIMER_IRQ = 8 };

#define UART(uart, offset) REGISTER(0x40004000 + 0x1000 * (uart) + (offset))
enum { DATA = 0, STATE = 4, CONTROL = 8, CLEAR = 12, DIVIDER = 16 };
enum { TRANSMIT = 1, RECEIVE = 2, RECEIVE_INTERRUPTS = 8 };

const unsigned board_uarts = 2;

void board_start(void) {
    COUNTER_PRESCALE = HERTZ / 1000 - 1;
    TIMER_RELOAD = UINT32_MAX;
    cpu_enable_interrupt(TIMER_IRQ);
    for (unsigned uart = 0; uart < board_uarts; uart++) {
        UART(uart, DIVIDER) = HERTZ / BOARD_BITS_PER_SECOND;
        board_uart_listen(uart, true);
        cpu_enable_interrupt(2 * uart);
    }
}

/* The board has none. This is the last word of its code memory, for a loader to fill. */
uint64_t board_serial_number(void) { return REGISTER(0x003ffffc); }

uint32_t board_millis(void) { return COUNTER; }

void board_set_alarm(uint32_t ms) {
    TIMER_VALUE = ms * (HERTZ / 1000);
    TIMER_CONTROL = TIMER_ON | TIMER_INTERRUPTS;
}

bool board_uart_get(unsigned uart, uint8_t *byte) {
    if (!(UART(uart, STATE) & RECEIVE)) return false;
    *byte = (uint8_t)UART(uart, DATA);
    return true;
}

bool board_uart_put(unsigned uart, uint8_t byte) {
    if (UART(uart, STATE) & TRANSMIT) return false;
    UART(uart, DATA) = byte;
    return true;
}

void board_uart_listen(unsigned uart, bool listens) {
    UART(uart, CONTROL) = TRANSMIT | RECEIVE | (listens ? RECEIVE_INTERRUPTS : 0);
}

void board_interrupt(unsigned number) {
    if (number == TIMER_IRQ) {
        TIMER_CLEAR = 1;
        clock_interrupt();
    } else {
        UART(number / 2, CLEAR) = RECEIVE;
        serial_interrupt(number / 2);
    }
}
