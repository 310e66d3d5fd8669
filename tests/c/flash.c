/* A bare leaf whose reliable notifications are in flash. */
#include "support/sessions.h"

enum { SECTORS = 6, SECTOR_BYTES = 256, UNIT = 8 };

typedef struct {
    unsigned char bytes[SECTORS * SECTOR_BYTES];
    /* The power is cut in the middle of the write with this number, which counts from 1. */
    long writes, cut_at;
    bool is_unreadable;
} chip_t;

static bool write_bytes(chip_t *chip, uint32_t address, const void *bytes, size_t length) {
    CHECK(chip->cut_at == 0 || chip->writes < chip->cut_at);
    bool is_whole = ++chip->writes != chip->cut_at;
    memcpy(chip->bytes + address, bytes, is_whole ? length : length / 2);
    return is_whole;
}

static bool read_chip(uint32_t address, void *bytes, size_t length, void *user) {
    chip_t *chip = user;
    memcpy(bytes, chip->bytes + address, length);
    return !chip->is_unreadable;
}

static bool program_chip(uint32_t address, const void *bytes, size_t length, void *user) {
    chip_t *chip = user;
    CHECK(address % UNIT == 0 && length % UNIT == 0 && (uintptr_t)bytes % 8 == 0);
    for (size_t i = 0; i < length; i++) EQUAL(chip->bytes[address + i], 0xff);
    return write_bytes(chip, address, bytes, length);
}

static bool erase_chip(uint32_t address, void *user) {
    unsigned char erased[SECTOR_BYTES];
    return write_bytes(user, address, memset(erased, 0xff, sizeof erased), sizeof erased);
}

static rebeca_flash_t flash_of(chip_t *chip) {
    return (rebeca_flash_t){sizeof(rebeca_flash_t), SECTOR_BYTES, SECTORS,    UNIT,
                            read_chip,              program_chip, erase_chip, chip};
}

static rebeca_limits_t sensor_limits(void) {
    rebeca_limits_t limits = preset(REBECA_PRESET_DEVICE);
    limits.notification_bytes = SECTOR_BYTES - 96;
    limits.outbox_bytes = 1;
    return limits;
}

/* Each start takes the memory of the last, as after a reset. */
static rebeca_status_t start(rebeca_options_t *options, rebeca_t **broker) {
    static unsigned char memory[1 << 16];
    options->id = 7;
    return rebeca_init(options, memset(memory, 0xa5, sizeof memory), sizeof memory, NULL, ticks_ms(), broker);
}

static rebeca_t *boot(chip_t *chip) {
    rebeca_flash_t flash = flash_of(chip);
    rebeca_limits_t limits = sensor_limits();
    rebeca_t *sensor;
    OK(start(OPTIONS(.limits = &limits, .flash = &flash), &sensor));
    return sensor;
}

static rebeca_status_t log_reading(rebeca_t *sensor, int64_t n) {
    rebeca_publish_options_t options = {.size = sizeof options, .flags = REBECA_PUBLISH_RELIABLE};
    rebeca_attribute_t reading = rebeca_integer("n", n);
    return rebeca_publish_with(sensor, &reading, 1, NULL, 0, &options, 0);
}

static rebeca_custody_t custody_in(rebeca_t *sensor) {
    rebeca_custody_t custody = {.size = sizeof custody};
    OK(rebeca_custody(sensor, &custody));
    return custody;
}

TEST(what_flash_has_stored_outlasts_a_power_cut_at_any_write) {
    for (long cut_at = 1;; cut_at++) {
        chip_t chip = {.cut_at = cut_at};
        rebeca_t *sensor = boot(&chip);
        int64_t n = 1;
        while (log_reading(sensor, n) == REBECA_OK) n++;
        GIVES(log_reading(sensor, n), REBECA_FULL);
        rebeca_custody_t before = custody_in(sensor);
        bool was_cut = chip.writes == cut_at;
        EQUAL(before.hindrance, was_cut ? REBECA_HINDRANCE_STORE_FAILED : REBECA_HINDRANCE_NO_KEEPER);
        EQUAL(before.stored + was_cut, n - 1);

        chip.cut_at = 0;
        rebeca_custody_t after = custody_in(boot(&chip));
        CHECK(after.stored >= before.stored && after.stored <= before.published);
        if (!was_cut) {
            CHECK(after.stored >= 12);
            return;
        }
    }
}

TEST(readings_in_the_first_format_are_delivered) {
    chip_t chip = {0};
    from_hex(
        "18000100000000010000060000000800000001000000ffffffff8716e605ffff1e400100000000000000000001000007"
        "0000000000000000800104016e20020097e9578cffffffff08c02000000007000100ca7114a6ffff1e40020000000000"
        "00000000010000070000000000000000800204016e200400ce472464ffffffff048020000000ef6db092ffffffffffff"
        "1e4003000000000000000000010000070000000000000000800304016e200600d542b9fcffffffff048020000000348a"
        "5847ffffffffffff1e4004000000000000000000010000070000000000000000800404016e20080067af2d1fffffffff"
        "048020000000a8d48d3cffffffffffff18000100000000010000060000000800000002000000c8000000cd1ba391ffff"
        "1e4005000000000000000000010000070000000000000000800504016e200a00f97d88c3ffffffff08c0200000000700"
        "0100af49c696ffff1e4006000000000000000000010000070000000000000000800604016e200c00a0d3fb2bffffffff"
        "048020000000a7bb8e66ffffffffffff1e4007000000000000000000010000070000000000000000800704016e200e00"
        "bbd666b3ffffffff0480200000007c5c66b3ffffffffffff1e4008000000000000000000010000070000000000000000"
        "800804016e201000933fc08cffffffff048020000000e002b3c8",
        memset(chip.bytes, 0xff, sizeof chip.bytes));
    rebeca_t *home = open_home(), *sensor = boot(&chip);
    rebeca_subscription_t readings = hold(home, "readings", NULL, NULL, NULL);
    OK(log_reading(sensor, 9));
    for (uplink_t uplink = link_to_home(sensor); rebeca_flush(sensor, 0) != REBECA_OK;) take_turn(uplink);
    for (int n = 1; n <= 9; n++) EQUAL(n_of(take(home, readings)), n);
    OK(rebeca_close(home));
}

TEST(a_transaction_commits_into_flash_and_cannot_be_prepared_there) {
    chip_t chip = {0};
    rebeca_flash_t flash = flash_of(&chip);
    rebeca_limits_t limits = sensor_limits();
    rebeca_attribute_t reading = rebeca_integer("n", 1);
    rebeca_transaction_t work;
    rebeca_t *sensor;
    limits.transactions = 1, limits.transaction_items = 2, limits.transaction_bytes = 256;
    OK(start(OPTIONS(.limits = &limits, .flash = &flash), &sensor));
    OK(rebeca_begin(sensor, 0, &work));
    for (int n = 0; n < 2; n++) {
        OK(rebeca_publish_in(sensor, work, &reading, 1, NULL, 0, REBECA_PRODUCTION_TRANSACTIONAL));
    }
    GIVES(rebeca_prepare(sensor, work, "xid", 3, 0), REBECA_WRONG_MOMENT);
    EQUAL(chip.writes, 0);
    OK(rebeca_commit(sensor, work, 0));
    EQUAL(custody_in(boot(&chip)).stored, 2);
}

TEST(a_flash_store_that_cannot_be_used_is_refused_and_left_as_it_is) {
    chip_t chip = {0};
    rebeca_t *sensor = boot(&chip);
    for (int n = 1; n <= 10; n++) OK(log_reading(sensor, n));
    long writes = chip.writes;
    rebeca_flash_t flash = flash_of(&chip);
    rebeca_limits_t limits = sensor_limits();
    rebeca_options_t *options = OPTIONS(.limits = &limits, .flash = &flash);

    flash.sectors--;
    GIVES(start(options, &sensor), REBECA_BAD_STORE);
    CONTAINS(rebeca_last_error(), "another geometry");
    flash = flash_of(&chip);
    chip.bytes[50] ^= 1;
    GIVES(start(options, &sensor), REBECA_BAD_STORE);
    CONTAINS(rebeca_last_error(), "damaged");
    chip.bytes[50] ^= 1;
    chip.is_unreadable = true;
    GIVES(start(options, &sensor), REBECA_IO);
    CHECK(sensor == NULL);
    chip.is_unreadable = false;
    EQUAL(custody_in(boot(&chip)).stored, 10);
    EQUAL(chip.writes, writes);
}

TEST(flash_is_for_a_bare_leaf_whose_notifications_fit_its_sectors) {
    chip_t chip = {0};
    rebeca_flash_t flash = flash_of(&chip);
    rebeca_limits_t limits = sensor_limits();
    rebeca_options_t *options = OPTIONS(.limits = &limits, .flash = &flash);
    rebeca_t *broker;
    GIVES(rebeca_open(OPTIONS(.flash = &flash), &broker), REBECA_INVALID);
    GIVES(start(OPTIONS(.role = REBECA_TRANSIT, .limits = &limits, .flash = &flash), &broker),
          REBECA_INVALID);
    limits.notification_bytes = SECTOR_BYTES;
    GIVES(start(options, &broker), REBECA_INVALID);
    CONTAINS(rebeca_last_error(), "does not fit");
    limits = sensor_limits();
    limits.outbox_bytes = 0;
    GIVES(start(options, &broker), REBECA_INVALID);
    limits = sensor_limits();
    flash.erase = NULL;
    GIVES(start(options, &broker), REBECA_INVALID);
    flash = flash_of(&chip);
    flash.program_bytes = 3;
    GIVES(start(options, &broker), REBECA_INVALID);
}
