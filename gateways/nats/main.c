/* rebeca-nats: starts a thread for each route, tells them of the network's demand, and ends them. */

#include <stdlib.h>
#include <unistd.h>

#include "gateway.h"

static void *run_route(void *argument) {
    static void (*const serve[2][2])(connection_t *) = {
        [BRIDGE_INBOUND] = {serve_core_inbound, serve_stream_inbound},
        [BRIDGE_OUTBOUND] = {serve_core_outbound, serve_stream_outbound},
    };
    route_t *route = argument;
    do {
        connection_t connection = {.route = route};
        serve[route->direction][bridge_route_is_reliable(route->shared)](&connection);
    } while (bridge_route_pause(route->shared) == BRIDGE_OK);
    nats_ReleaseThreadMemory();
    return NULL;
}

static void follow_demand(bridge_t *bridge, route_t *routes, size_t count) {
    while (bridge_wait(bridge, REBECA_FOREVER) != BRIDGE_STOPPED) {
        uint64_t start = bridge_now();
        size_t filters = bridge_demand(bridge);
        for (size_t i = 0; i < count; i++) {
            if (routes[i].follows_demand) narrow_to_demand(&routes[i], filters);
        }
        /* Each change costs a pass over all filters, so a busy network's are taken together. */
        uint64_t spent = bridge_now() - start;
        usleep((useconds_t)(spent < IDLE_MS ? spent : IDLE_MS) * 4000);
    }
}

static int run(bridge_t *bridge, route_t *routes, size_t count) {
    size_t started = 0;
    /* With 0, a thread that finds one of the library's locks taken sleeps, and does not spin. */
    if (nats_Open(0) != NATS_OK) {
        bridge_log(bridge, BRIDGE_ERROR, "cannot start libnats");
        return EXIT_FAILURE;
    }
    while (started < count &&
           bridge_start_thread(bridge, &routes[started].thread, run_route, &routes[started]))
        started++;
    follow_demand(bridge, routes, count);
    for (size_t i = 0; i < started; i++) pthread_join(routes[i].thread, NULL);
    /* The last callbacks still use the routes. */
    if (nats_CloseAndWait(5 * LAST_WAIT_MS) != NATS_OK)
        bridge_log(bridge, BRIDGE_WARNING, "libnats does not end");
    return started < count ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void free_route(route_t *route) {
    bridge_template_free(route->subject);
    subjects_clear(&route->subjects);
    subjects_clear(&route->demanded);
    bridge_draft_free(&route->draft);
    free(route->consumer.data);
    free(route->address.data);
    free(route->content.data);
    free(route->state);
    bridge_monitor_free(&route->monitor);
}

int main(int argc, char **argv) {
    int status;
    bridge_t *bridge = bridge_open("nats", argc, (const char *const *)argv, &status);
    if (!bridge) return status;
    size_t count = bridge_route_count(bridge);
    cluster_t cluster = {.bridge = bridge};
    route_t *routes = bridge_allocate((count + 1) * sizeof *routes);
    read_cluster(&cluster);
    for (size_t i = 0; i < count; i++) {
        bridge_route_t *shared = bridge_route(bridge, i);
        routes[i] =
            (route_t){.cluster = &cluster, .direction = bridge_route_direction(shared), .shared = shared};
        bridge_monitor_init(&routes[i].monitor);
        read_route(&routes[i]);
        check_consumer(routes, i);
    }
    if ((status = bridge_start(bridge)) == BRIDGE_RUNNING) status = run(bridge, routes, count);
    for (size_t i = 0; i < count; i++) free_route(&routes[i]);
    free(routes);
    bridge_close(bridge);
    return status;
}
