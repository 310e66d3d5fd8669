#include "port.h"

#include "board.h"
#include "cpu.h"
#include "serial.h"

static rebeca_link_t links[SERIAL_MAX_UARTS];
static unsigned link_count;

void check(rebeca_status_t status) {
    if (status == REBECA_OK) return;
    console_print("status ");
    console_print_number(status);
    halt(" from Rebeca");
}

void port_open(rebeca_t *broker, unsigned uarts) {
    if (uarts > board_uarts) halt("this board has too few UARTs");
    static const rebeca_link_options_t options = {
        .size = sizeof options,
        .kind = REBECA_LINK_KIND_SERIAL,
        .bits_per_second = BOARD_BITS_PER_SECOND,
    };
    for (; link_count < uarts; link_count++) {
        check(rebeca_link_open(broker, &options, &links[link_count]));
    }
}

rebeca_link_t port_link(unsigned uart) { return links[uart]; }

void port_receive(rebeca_t *broker) {
    check(rebeca_set_time(broker, board_millis()));
    for (unsigned uart = 0; uart < link_count; uart++) {
        const uint8_t *bytes;
        size_t length = serial_peek(uart, &bytes);
        if (length > 0) check(rebeca_link_receive(broker, links[uart], bytes, length));
        serial_consume(uart, length);
    }
    check(rebeca_process(broker, 0));
}

/* Returns whether that was all. */
static bool transmit(rebeca_t *broker, unsigned uart) {
    for (;;) {
        rebeca_bytes_t next;
        check(rebeca_link_transmit(broker, links[uart], &next));
        if (next.length == 0) return true;
        const uint8_t *bytes = next.data;
        size_t sent = 0;
        while (sent < next.length && board_uart_put(uart, bytes[sent])) sent++;
        check(rebeca_link_complete(broker, links[uart], sent));
        if (sent < next.length) return false;
    }
}

uint32_t port_transmit(rebeca_t *broker) {
    bool is_idle = true;
    for (unsigned uart = 0; uart < link_count; uart++) {
        const uint8_t *bytes;
        if (!transmit(broker, uart) || serial_peek(uart, &bytes) > 0) is_idle = false;
    }
    uint32_t timeout_ms;
    check(rebeca_next_timeout(broker, &timeout_ms));
    return is_idle ? timeout_ms : 0;
}
