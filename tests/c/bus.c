/* Bare brokers on a half-duplex wire that carries eleven bytes in a millisecond. */
#include "support/brokers.h"

enum { CONTROLLER = 0, STATIONS = 4, LATE = 2, BYTES_PER_MS = 11 };

#define BUS(...) (&(rebeca_bus_options_t){.size = sizeof(rebeca_bus_options_t), __VA_ARGS__})

typedef struct {
    rebeca_t *broker;
    rebeca_bus_t *bus;
    uint32_t wake_ms;
} node_t;

/* By address. */
static node_t nodes[STATIONS + 1];
static node_t *driver;
static rebeca_bytes_t unsent;
/* It wraps while the stations join. */
static uint32_t now = UINT32_MAX - 100;

static void drive(bool enable, void *user) {
    CHECK(driver == (enable ? NULL : user));
    EQUAL(unsent.length, 0);
    driver = enable ? user : NULL;
}

static rebeca_t *broker_with_links(uint32_t role, uint32_t links) {
    rebeca_limits_t limits = preset(REBECA_PRESET_DEVICE);
    limits.links = links;
    return init_bare(OPTIONS(.role = role, .limits = &limits), now);
}

static node_t *power_up(uint32_t address) {
    /* The sizes that docs/reference/bus.md gives. */
    static char memory[STATIONS + 1][1 + 640 + 48 * STATIONS];
    size_t size = 640 + (address ? 0 : 48 * STATIONS);
    node_t *node = &nodes[address];
    node->broker = address ? broker_with_links(REBECA_LEAF, 1)
                           : broker_with_links(REBECA_TRANSIT, STATIONS);
    node->wake_ms = now;
    OK(rebeca_bus_open(node->broker,
                       BUS(.address = address, .stations = STATIONS, .bits_per_second = 115200,
                           .drive = drive, .user = node),
                       memory[address] + 1, size, NULL, now, &node->bus));
    return node;
}

/* A node runs only when bytes have come, or when one of its two timeouts has ended. */
static void run_node(node_t *node) {
    uint32_t of_broker, of_bus;
    rebeca_bytes_t bytes;
    OK(rebeca_set_time(node->broker, now));
    OK(rebeca_process(node->broker, 0));
    OK(rebeca_bus_transmit(node->bus, now, &bytes));
    EQUAL(bytes.length > 0, driver == node);
    if (driver == node) {
        CHECK(!unsent.length || (bytes.data == unsent.data && bytes.length == unsent.length));
        unsent = bytes;
    }
    OK(rebeca_next_timeout(node->broker, &of_broker));
    OK(rebeca_bus_next_timeout(node->bus, now, &of_bus));
    uint32_t sleep_ms = of_bus < of_broker ? of_bus : of_broker;
    node->wake_ms = now + (sleep_ms < INT32_MAX ? sleep_ms : INT32_MAX);
}

static void run(uint32_t millis) {
    for (; millis > 0; millis--) {
        now++;
        const unsigned char *piece = unsent.data;
        size_t length = unsent.length < BYTES_PER_MS ? unsent.length : BYTES_PER_MS;
        for (node_t *node = nodes; length && node <= &nodes[STATIONS]; node++) {
            if (node->bus) {
                OK(rebeca_bus_receive(node->bus, piece, length, now));
                node->wake_ms = now;
            }
        }
        if (length) {
            unsent = (rebeca_bytes_t){piece + length, unsent.length - length};
            OK(rebeca_bus_complete(driver->bus, length, now));
            EQUAL(driver != NULL, unsent.length > 0);
        }
        for (node_t *node = nodes; node <= &nodes[STATIONS]; node++) {
            if (node->bus && (int32_t)(now - node->wake_ms) >= 0) {
                run_node(node);
            }
        }
    }
}

static rebeca_station_info_t station(node_t *node, uint32_t address) {
    rebeca_station_info_t info = {.size = sizeof info};
    OK(rebeca_bus_station(node->bus, address, &info));
    return info;
}

TEST(a_bus_carries_readings_and_commands_and_takes_in_a_late_station) {
    tally_t readings = {0}, commands[STATIONS + 1] = {{0}};
    rebeca_subscription_t id;
    node_t *controller = power_up(CONTROLLER);
    OK(rebeca_subscribe(controller->broker, "n > 0", count_in_order, &readings, &id));
    for (uint32_t address = 1; address <= STATIONS; address++) {
        if (address != LATE) {
            power_up(address);
        }
    }
    run(1000);
    CHECK(!station(controller, LATE).is_present && station(controller, LATE).unanswered > 0);
    power_up(LATE);
    run(2000);

    for (uint32_t address = 1; address <= STATIONS; address++) {
        node_t *node = &nodes[address];
        rebeca_link_info_t link = {.size = sizeof link};
        OK(rebeca_link_info(controller->broker, station(controller, address).link, &link));
        EQUAL(link.state, REBECA_LINK_STATE_UP);
        for (int count = 0; count < 3; count++) {
            publish(node->broker, tally_read(&readings) + 1);
            run(100);
        }
        CHECK(station(node, address).is_present && station(node, address).polls > 0);
        EQUAL(station(node, address).conflicts + station(controller, address).garbled, 0);
    }
    EQUAL(tally_read(&readings), 3 * STATIONS);

    OK(rebeca_unsubscribe(controller->broker, id));
    for (uint32_t address = 1; address <= STATIONS; address++) {
        OK(rebeca_subscribe(nodes[address].broker, "n > 0", count_in_order, &commands[address], &id));
    }
    run(200);
    for (int n = 1; n <= 3; n++) {
        publish(controller->broker, n);
    }
    run(200);
    for (uint32_t address = 1; address <= STATIONS; address++) {
        EQUAL(tally_read(&commands[address]), 3);
    }
}

TEST(closing_a_bus_disables_its_driver_and_closes_its_links) {
    node_t *node = power_up(CONTROLLER);
    rebeca_link_info_t info = {.size = sizeof info};
    rebeca_link_t link = station(node, STATIONS).link;
    while (!driver) {
        run(1);
    }
    GIVES(rebeca_bus_complete(node->bus, unsent.length + 1, now), REBECA_INVALID);
    CHECK(driver == node);
    unsent.length = 0;
    OK(rebeca_bus_close(node->bus));
    CHECK(!driver);
    GIVES(rebeca_link_info(node->broker, link, &info), REBECA_UNKNOWN_ID);
    GIVES(rebeca_bus_transmit(node->bus, now, &unsent), REBECA_STOPPED);
    OK(rebeca_bus_close(NULL));
}

TEST(a_bus_refuses_what_is_wrong_and_says_how_much_memory_it_needs) {
    rebeca_t *broker = broker_with_links(REBECA_TRANSIT, 2);
    rebeca_station_info_t info = {.size = sizeof info};
    rebeca_bus_options_t *good = BUS(.stations = 2, .bits_per_second = 9600);
    rebeca_bus_options_t *bad[] = {
        NULL,
        BUS(.stations = 2),
        BUS(.bits_per_second = 9600),
        BUS(.stations = 256, .bits_per_second = 9600),
        BUS(.stations = 2, .bits_per_second = 9600, .address = 256),
        BUS(.stations = 2, .bits_per_second = 9600, .mtu = 19),
        BUS(.stations = 2, .bits_per_second = 9600, .reply_ms = UINT32_MAX),
        BUS(.stations = 2, .bits_per_second = 9600, .flags = 1),
    };
    char room[2048];
    size_t needed;
    rebeca_bus_t *bus;
    for (size_t i = 0; i < COUNT(bad); i++) {
        GIVES(rebeca_bus_open(broker, bad[i], room, sizeof room, NULL, 0, &bus), REBECA_INVALID);
        CHECK(!bus);
    }
    GIVES(rebeca_bus_open(broker, BUS(.stations = 3, .bits_per_second = 9600), room, sizeof room,
                          NULL, 0, &bus),
          REBECA_LIMIT_LINKS);
    GIVES(rebeca_bus_open(open_broker(LEAF), good, room, sizeof room, NULL, 0, &bus),
          REBECA_WRONG_MOMENT);
    GIVES(rebeca_bus_open(broker, good, NULL, 0, &needed, 0, &bus), REBECA_BUFFER_TOO_SMALL);

    void *memory = malloc(needed);
    OK(rebeca_bus_open(broker, good, memory, needed, NULL, 0, &bus));
    GIVES(rebeca_bus_station(bus, 0, &info), REBECA_NOT_FOUND);
    GIVES(rebeca_bus_station(bus, 257, &info), REBECA_NOT_FOUND);
    GIVES(rebeca_bus_receive(NULL, "", 1, 0), REBECA_INVALID);
    GIVES(rebeca_bus_receive(bus, NULL, 1, 0), REBECA_INVALID);
    GIVES(rebeca_bus_transmit(bus, 0, NULL), REBECA_INVALID);
    GIVES(rebeca_bus_next_timeout(bus, 0, NULL), REBECA_INVALID);
    OK(rebeca_bus_close(bus));
    free(memory);
}
