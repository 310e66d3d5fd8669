/*
 * A sensor that loses no reading. It publishes {temp, n} reliably every second, with n from 0 at
 * each start. Readings wait in flash, also across power cuts, until a broker on the first UART has
 * made them safe. While the flash is full, it measures nothing.
 */
#include "board.h"
#include "clock.h"
#include "flash.h"
#include "port.h"

/* The outbox is in flash, so its limit only has to switch it on. */
#define LIMITS(set)                                                                      \
    set(links, 1) set(entries, 4) set(relays, 2) set(filter_bytes, 256)                  \
    set(frame_bytes, 128) set(notification_bytes, 64) set(send_bytes, 256)               \
    set(window_bytes, 128) set(packet_bytes, 64) set(outbox_bytes, 1)

#define PERIOD_MS 1000

static uint8_t rebeca_block[REBECA_BYTES_NEEDED(LIMITS)];
static rebeca_t *broker;

static bool read_flash(uint32_t address, void *bytes, size_t length, void *user) {
    (void)user;
    for (size_t i = 0; i < length; i++) ((uint8_t *)bytes)[i] = board_flash_bytes()[address + i];
    return true;
}

static bool program_flash(uint32_t address, const void *bytes, size_t length, void *user) {
    (void)user;
    const uint32_t *words = bytes;
    for (size_t i = 0; i < length / 4; i++) board_flash_program(address + 4 * i, words[i]);
    return true;
}

static bool erase_flash(uint32_t address, void *user) {
    (void)user;
    board_flash_erase(address);
    return true;
}

static void start_broker(void) {
    static const rebeca_limits_t limits = REBECA_LIMITS(LIMITS);
    const rebeca_flash_t flash = {
        .size = sizeof flash,
        .sector_bytes = board_flash_sector_bytes,
        .sectors = board_flash_sectors,
        .program_bytes = 4,
        .read = read_flash,
        .program = program_flash,
        .erase = erase_flash,
    };
    const rebeca_options_t options = {
        .size = sizeof options,
        .name = "logger",
        .id = board_serial_number() ^ 0x1066e20000000000,
        .limits = &limits,
        .flash = &flash,
    };
    /* On REBECA_BAD_STORE, a product may rather erase the sectors and try again. */
    check(rebeca_init(&options, rebeca_block, sizeof rebeca_block, NULL, board_millis(), &broker));
    port_open(broker, 1);
}

/* Returns false while the flash is full. */
static bool publish_reading(int32_t n) {
    static const rebeca_publish_options_t reliably = {.size = sizeof reliably, .flags = REBECA_PUBLISH_RELIABLE};
    const rebeca_attribute_t reading[] = {
        rebeca_integer("temp", 20 + n % 15), /* a real sensor would measure this */
        rebeca_integer("n", n),
    };
    rebeca_status_t status = rebeca_publish_with(broker, reading, 2, NULL, 0, &reliably, 0);
    if (status == REBECA_FULL) return false;
    check(status);
    return true;
}

int main(void) {
    start_broker();
    uint32_t due = board_millis();
    for (int32_t n = 0;;) {
        port_receive(broker);
        if (clock_until(due) == 0) {
            if (publish_reading(n)) n = n < INT32_MAX ? n + 1 : 0;
            due = board_millis() + PERIOD_MS;
        }
        uint32_t idle = port_transmit(broker), until_reading = clock_until(due);
        clock_sleep(idle < until_reading ? idle : until_reading);
    }
}
