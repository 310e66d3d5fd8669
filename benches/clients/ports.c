/*
 * Publishes readings on a bare broker, which hands each to a port or to a plain callback that reads the
 * same attributes. It prints the processor's seconds for each in all, and then for its dispatch alone.
 *
 *     ports port|callback ATTRIBUTES COUNT
 */
#include <rebeca.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_ATTRIBUTES = 8, BATCH = 50 };

struct reading {
    double temp;
    char room[16];
    int64_t floor, n[MOST_ATTRIBUTES - 3];
    int64_t sum;
};

static const char *const names[] = {"temp", "room", "floor", "n0", "n1", "n2", "n3", "n4"};
static size_t attribute_count;

static void check(rebeca_status_t status) {
    if (status == REBECA_OK) return;
    fprintf(stderr, "ports: %s\n", rebeca_last_error());
    exit(1);
}

static void use(struct reading *it) {
    it->sum += (int64_t)it->temp + it->room[0] + it->floor + it->n[MOST_ATTRIBUTES - 4];
}

static void on_port(void *state, const rebeca_occasion_t *occasion) {
    (void)occasion;
    use(state);
}

static void on_notification(rebeca_t *broker, const rebeca_notification_t *reading, void *user) {
    struct reading *it = user;
    rebeca_text_t room;
    (void)broker;
    check(rebeca_get_double(reading, "temp", &it->temp));
    if (attribute_count > 1) {
        check(rebeca_get_text(reading, "room", &room));
        if (room.length >= sizeof it->room) return;
        memcpy(it->room, room.data, room.length);
        it->room[room.length] = 0;
        check(rebeca_get_integer(reading, "floor", &it->floor));
    }
    for (size_t at = 3; at < attribute_count; at++) check(rebeca_get_integer(reading, names[at], &it->n[at - 3]));
    use(it);
}

static void deploy(rebeca_t *broker, struct reading *state) {
    static char memory[1 << 22], list[64];
    static rebeca_field_t fields[MOST_ATTRIBUTES] = {
        REBECA_FIELD(struct reading, temp, REAL),
        REBECA_FIELD(struct reading, room, TEXT),
        REBECA_FIELD(struct reading, floor, SIGNED),
    };
    for (size_t at = 0; at < attribute_count; at++) {
        const size_t offset = offsetof(struct reading, floor) + (at - 2) * sizeof(int64_t);
        if (at >= 3) fields[at] = (rebeca_field_t){names[at], REBECA_FIELD_SIGNED, offset, sizeof(int64_t)};
        strcat(strcat(list, names[at]), ",");
    }
    const rebeca_port_t port = REBECA_IN_PORT("in", list, .filter = "temp > 30");
    const rebeca_handler_t handler = REBECA_HANDLER(PORT, on_port);
    const rebeca_class_t class = {
        .size = sizeof class, .name = "reader", .state_bytes = sizeof *state,
        .fields = fields, .field_count = attribute_count,
        .ports = &port, .port_count = 1, .handlers = &handler, .handler_count = 1,
    }, *classes = &class;
    const rebeca_instance_t instance = REBECA_INSTANCE("it", "reader", .state = state);
    const rebeca_deployment_t deployment = {
        .size = sizeof deployment, .classes = &classes, .class_count = 1,
        .instances = &instance, .instance_count = 1, .memory = memory, .memory_bytes = sizeof memory,
    };
    check(rebeca_deploy(broker, &deployment, NULL));
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
    static char memory[1 << 24];
    static struct reading state;
    attribute_count = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;
    if (attribute_count < 1 || attribute_count == 2 || attribute_count > MOST_ATTRIBUTES) {
        fprintf(stderr, "usage: ports port|callback 1|3..8 COUNT\n");
        return 2;
    }
    rebeca_limits_t limits = {.size = sizeof limits};
    check(rebeca_preset_limits(REBECA_PRESET_DEVICE, &limits));
    limits.queue_bytes = 1 << 20;
    const rebeca_options_t options = {.size = sizeof options, .id = 1, .limits = &limits};
    rebeca_t *broker;
    check(rebeca_init(&options, memory, sizeof memory, NULL, 0, &broker));
    if (!strcmp(argv[1], "port")) deploy(broker, &state);
    else check(rebeca_subscribe(broker, "temp > 30", on_notification, &state, NULL));
    check(rebeca_process(broker, 0));

    rebeca_attribute_t reading[MOST_ATTRIBUTES] = {rebeca_double("temp", 31.5), rebeca_text("room", "attic")};
    for (size_t at = 2; at < MOST_ATTRIBUTES; at++) reading[at] = rebeca_integer(names[at], 1000);
    const long rounds = atol(argv[3]) / (20 * BATCH), count = rounds * 20 * BATCH;
    double start = now(), dispatching = 0;
    for (long round = 0; round < rounds; round++) {
        for (int n = 0; n < 20 * BATCH; n++) check(rebeca_publish(broker, reading, attribute_count, NULL, 0, 0));
        dispatching -= now();
        for (int n = 0; n < 20; n++) check(rebeca_process(broker, 0));
        dispatching += now();
    }
    const double all = now() - start;
    const int64_t each = 31 + (attribute_count > 1) * ('a' + 1000) + (attribute_count == MOST_ATTRIBUTES) * 1000;
    if (state.sum != each * count) {
        fprintf(stderr, "ports: the readings have not all arrived as they were sent\n");
        return 1;
    }
    printf("%g %g\n", all / (double)count, dispatching / (double)count);
}
