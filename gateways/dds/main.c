/* rebeca-dds: joins the domain, starts a thread for each route, and ends them. */

#include <dds/ddsrt/log.h>
#include <stdlib.h>

#include "gateway.h"

/* How often it looks whether a type has come. */
#define POLL_MS 5

static void on_log(void *bridge, const dds_log_data_t *data) {
    int length = (int)data->size - (data->size && data->message[data->size - 1] == '\n');
    int level =
        data->priority & (DDS_LC_FATAL | DDS_LC_ERROR | DDS_LC_WARNING) ? BRIDGE_WARNING : BRIDGE_DEBUG;
    bridge_logf(bridge, level, "Cyclone DDS: %.*s", length, data->message);
}

/* False if the gateway stops first. Cyclone refuses while its network interface is missing. */
static bool join_domain(gateway_t *gateway) {
    uint32_t failures = 0;
    do {
        dds_return_t status = gateway->participant = dds_create_participant(gateway->domain_id, NULL, NULL);
        if (status >= 0) {
            /* It is a setting of the domains that exist. */
            dds_write_set_batch(true);
            if ((status = discover(gateway)) >= 0) return bridge_peer_up(gateway->bridge), true;
            dds_delete(gateway->participant);
        }
        char *cause = bridge_format("cannot join the domain: %s", dds_strretcode(status));
        bridge_peer_down(gateway->bridge, cause);
        free(cause);
    } while (bridge_pause(gateway->bridge, failures++) == BRIDGE_OK);
    return false;
}

static void tend_routes(gateway_t *gateway) {
    while (!bridge_is_stopped(gateway->bridge)) {
        bool is_waiting = false;
        EACH_ROUTE(route, gateway) is_waiting |= tend(route);
        uint64_t deadline = bridge_now() + (is_waiting ? POLL_MS : IDLE_MS);
        LOCK(gateway);
        if (!gateway->has_news) bridge_monitor_wait(&gateway->monitor, deadline);
        gateway->has_news = false;
        UNLOCK(gateway);
    }
}

static int run(gateway_t *gateway) {
    size_t started = 0;
    EACH_ROUTE(route, gateway) {
        void *(*serve)(void *) = route->inbound ? run_inbound : run_outbound;
        if (!bridge_start_thread(gateway->bridge, &route->thread, serve, route)) break;
        started++;
    }
    bool has_failed = started < gateway->route_count;
    dds_set_log_sink(on_log, gateway->bridge);
    bool has_joined = !has_failed && join_domain(gateway);
    tend_routes(gateway);
    EACH_ROUTE(route, gateway) {
        if (route->inbound) end_inbound(route);
    }
    for (size_t i = 0; i < started; i++) {
        void *failed;
        pthread_join(gateway->routes[i].thread, &failed);
        has_failed |= failed != NULL;
    }
    if (has_joined) dds_delete(gateway->participant);
    dds_set_log_sink(NULL, NULL);
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void read_routes(gateway_t *gateway) {
    gateway->route_count = bridge_route_count(gateway->bridge);
    gateway->routes = bridge_allocate(gateway->route_count * sizeof *gateway->routes);
    EACH_ROUTE(route, gateway) {
        route->gateway = gateway;
        route->shared = bridge_route(gateway->bridge, (size_t)(route - gateway->routes));
        route->direction = bridge_route_direction(route->shared);
        bridge_monitor_init(&route->monitor);
        read_route(route);
        (route->direction == BRIDGE_INBOUND ? open_inbound : open_outbound)(route);
    }
}

static void free_gateway(gateway_t *gateway) {
    EACH_ROUTE(route, gateway) {
        (route->inbound ? free_inbound : free_outbound)(route);
        forget_endpoints(route, true);
        bridge_monitor_free(&route->monitor);
    }
    for (type_t *type; (type = gateway->types); type_free(type)) gateway->types = type->next;
    free(gateway->routes);
    bridge_monitor_free(&gateway->monitor);
}

int main(int argc, char **argv) {
    int status;
    gateway_t gateway = {.bridge = bridge_open("dds", argc, (const char *const *)argv, &status)};
    if (!gateway.bridge) return status;
    bridge_monitor_init(&gateway.monitor);
    read_domain(&gateway);
    read_routes(&gateway);
    configure_cyclone(&gateway);
    if ((status = bridge_start(gateway.bridge)) == BRIDGE_RUNNING) status = run(&gateway);
    free_gateway(&gateway);
    bridge_close(gateway.bridge);
    return status;
}
