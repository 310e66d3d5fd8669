/* The node "hall" of ../plant/plant.toml, on the first UART. Its tables say what that file says of it. */
#include "../plant/components.h"
#include "board.h"
#include "clock.h"
#include "cpu.h"
#include "port.h"

#define LIMITS(set)                                                                      \
    set(links, 1) set(subscriptions, 1) set(relays, 2) set(filter_bytes, 256)            \
    set(frame_bytes, 256) set(notification_bytes, 96) set(send_bytes, 256)               \
    set(window_bytes, 128) set(queue_bytes, 256) set(packet_bytes, 64)                   \
    set(alias_bytes, 128) set(scopes, 2) set(scope_bytes, 1024)

static const rebeca_class_t *const classes[] = {&thermometer_class};
static const char *const in_plant[] = {"plant"};
static const rebeca_attribute_t in_hall[] = {REBECA_STATIC_TEXT("area", "hall")};
static const rebeca_instance_t instances[] = {
    REBECA_INSTANCE("oven", "thermometer", .node = "hall", .scopes = in_plant, .scope_count = 1,
                    .attributes = in_hall, .attribute_count = 1),
    REBECA_INSTANCE("guard", "watchdog", .node = "control"),
};
static const rebeca_flow_t flows[] = {
    REBECA_FLOW("guard.cooling", "oven.fan", .rename = "is_hot = on"),
};
static const rebeca_attribute_t settings[] = {
    REBECA_STATIC_TEXT("oven.place", "oven"),
    REBECA_STATIC_INTEGER("oven.temp", 60),
    REBECA_STATIC_INTEGER("*.period_ms", 50),
};

static uint8_t rebeca_block[REBECA_BYTES_NEEDED(LIMITS)];
static uint8_t container_block[4096];

static void on_problem(const rebeca_problem_t *problem, void *user) {
    (void)user;
    console_print("problem ");
    console_print_number(problem->status);
    console_print("\n");
}

static const rebeca_deployment_t deployment = {
    .size = sizeof deployment,
    .node = "hall",
    .classes = classes, .class_count = REBECA_COUNT(classes),
    .instances = instances, .instance_count = REBECA_COUNT(instances),
    .flows = flows, .flow_count = REBECA_COUNT(flows),
    .settings = settings, .setting_count = REBECA_COUNT(settings),
    .memory = container_block, .memory_bytes = sizeof container_block,
    .on_problem = on_problem,
};

int main(void) {
    static const rebeca_limits_t limits = REBECA_LIMITS(LIMITS);
    const rebeca_options_t options = {
        .size = sizeof options,
        .name = "hall",
        .id = board_serial_number() ^ 0x0be7000000000000,
        .limits = &limits,
    };
    rebeca_t *broker;
    size_t used;
    check(rebeca_init(&options, rebeca_block, sizeof rebeca_block, NULL, board_millis(), &broker));
    check(rebeca_deploy(broker, &deployment, &used));
    console_print("bytes in the container: ");
    console_print_number((int64_t)used);
    console_print("\n");
    port_open(broker, 1);
    for (;;) {
        port_receive(broker);
        clock_sleep(port_transmit(broker));
    }
}
