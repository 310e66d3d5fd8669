/* rebeca-mqtt: starts a thread for each route, and ends them. */

#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "mqtt.h"

/* A connection that takes longer to make is given up. */
#define DIAL_MS 10000

static void *run_route(void *argument) {
    route_t *route = argument;
    do {
        (route->direction == BRIDGE_INBOUND ? serve_inbound : serve_outbound)(route);
    } while (bridge_route_pause(route->shared) == BRIDGE_OK);
    return NULL;
}

static void on_interrupt(int number) { (void)number; }

static void interrupt_dialing(route_t *route, uint64_t after_ms) {
    uint64_t since = __atomic_load_n(&route->dialing_since, __ATOMIC_RELAXED);
    if (since && bridge_now() - since >= after_ms) pthread_kill(route->thread, SIGUSR1);
}

static bool has_ended(route_t *route) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return pthread_timedjoin_np(route->thread, NULL, &deadline) == 0;
}

static int run(bridge_t *bridge, route_t *routes, size_t count) {
    size_t started = 0;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    mosquitto_lib_init();
    while (started < count &&
           bridge_start_thread(bridge, &routes[started].thread, run_route, &routes[started]))
        started++;
    while (bridge_wait(bridge, 1000) != BRIDGE_STOPPED) {
        for (size_t i = 0; i < started; i++) interrupt_dialing(&routes[i], DIAL_MS);
    }
    for (size_t i = 0; i < started; i++) {
        do {
            for (size_t later = i; later < started; later++) interrupt_dialing(&routes[later], 0);
        } while (!has_ended(&routes[i]));
    }
    mosquitto_lib_cleanup();
    return started < count ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    int status;
    bridge_t *bridge = bridge_open("mqtt", argc, (const char *const *)argv, &status);
    if (!bridge) return status;
    size_t count = bridge_route_count(bridge);
    server_t server = {.bridge = bridge};
    route_t *routes = bridge_allocate((count + 1) * sizeof *routes);
    read_server(&server);
    for (size_t i = 0; i < count; i++) {
        bridge_route_t *shared = bridge_route(bridge, i);
        routes[i] =
            (route_t){.server = &server, .direction = bridge_route_direction(shared), .shared = shared};
        read_route(&routes[i]);
    }
    if ((status = bridge_start(bridge)) == BRIDGE_RUNNING) status = run(bridge, routes, count);
    for (size_t i = 0; i < count; i++) bridge_template_free(routes[i].topic);
    free(routes);
    bridge_close(bridge);
    return status;
}
