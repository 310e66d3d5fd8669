/* The keys that all routes have. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define MAX_ROUTES 256
#define DEFAULT_WINDOW 4096

static char *read_filter(bridge_table_t *table) {
    size_t count;
    const rebeca_value_t *parameters = bridge_config_values(table, "parameters", &count);
    void *code = bridge_allocate(REBECA_MAX_FILTER_CODE);
    rebeca_filter_t filter;
    char *text = NULL;
    if (rebeca_filter_compile(bridge_config_text(table, "filter", "TRUE"), parameters, count, code,
                              REBECA_MAX_FILTER_CODE, &filter, NULL) == REBECA_OK) {
        text = bridge_print_filter(filter);
    }
    if (!text) bridge_config_error(table, "filter", rebeca_last_error());
    free(code);
    return text ? text : bridge_format("TRUE");
}

static void read_session(bridge_route_t *route) {
    bridge_table_t *table = route->config;
    const char *session = bridge_config_text(table, "session", NULL);
    route->history = bridge_config_text(table, "history", NULL);
    if (route->history && (!*route->history || strlen(route->history) > REBECA_MAX_SESSION_NAME)) {
        bridge_config_error(table, "history", "a history's name has 1 to 64 bytes");
    }
    if (session && !route->is_reliable)
        bridge_config_error(table, "session", "only a reliable route has a session");
    if (!route->is_reliable) return;
    route->session =
        session ? bridge_format("%s", session) : bridge_format("%s/%s", route->bridge->name, route->name);
    if (!*route->session || strlen(route->session) > REBECA_MAX_SESSION_NAME) {
        bridge_config_error(table, "session",
                            "a session's name, by default GATEWAY/ROUTE, has 1 to 64 bytes");
    }
    EACH_ROUTE(other, route->bridge, BRIDGE_OUTBOUND) {
        if (other->session && !strcmp(other->session, route->session)) {
            bridge_config_error(table, "session", "another route has this session");
        }
    }
}

static void read_route(bridge_route_t *route, const char *default_name) {
    bridge_table_t *table = route->config;
    route->name = bridge_format("%s", bridge_read_name(table, "name", default_name));
    for (int direction = 0; direction < 2; direction++) {
        EACH_ROUTE(other, route->bridge, direction) {
            if (!strcmp(other->name, route->name))
                bridge_config_error(table, "name", "another route has this name");
        }
    }
    route->filter = read_filter(table);
    bool has_session = route->direction == BRIDGE_OUTBOUND && bridge_config_has(table, "session");
    route->is_reliable = bridge_config_boolean(table, "reliable", has_session);
    route->set = bridge_config_attributes(table, "set", &route->set_count);
    if (bridge_find(route->set, route->set_count, BRIDGE_VIA_ATTRIBUTE)) {
        bridge_config_error(table, "set", BRIDGE_VIA_ATTRIBUTE " is the gateway's own");
    }
    route->window = (uint32_t)bridge_config_integer(table, "window", 1, 65535, DEFAULT_WINDOW);
    if (route->direction == BRIDGE_OUTBOUND) read_session(route);
    if (route->is_reliable) route->slots = bridge_allocate(route->window * sizeof *route->slots);
    route->oldest = route->next = 1;
    bridge_monitor_init(&route->monitor);
}

void bridge_read_routes(bridge_t *bridge) {
    static const char *const keys[] = {"inbound", "outbound"};
    for (int direction = 0; direction < 2; direction++) {
        size_t count = 0;
        while (count < MAX_ROUTES && bridge_config_section(bridge->config, keys[direction], count)) count++;
        if (bridge_config_section(bridge->config, keys[direction], count)) {
            bridge_config_error(bridge->config, keys[direction], "there can be 256 routes in each direction");
        }
        bridge->routes[direction] = bridge_allocate(count * sizeof(bridge_route_t));
    }
    for (int direction = 0; direction < 2; direction++) {
        size_t *count = &bridge->route_counts[direction];
        for (bridge_table_t *table;
             *count < MAX_ROUTES && (table = bridge_config_section(bridge->config, keys[direction], *count));
             ++*count) {
            bridge_route_t *route = &bridge->routes[direction][*count];
            *route = (bridge_route_t){.bridge = bridge, .config = table, .direction = direction};
            char *name = bridge_format("%s-%zu", keys[direction], *count + 1);
            read_route(route, name);
            free(name);
        }
    }
    if (!bridge_config_has(bridge->config, keys[0]) && !bridge_config_has(bridge->config, keys[1])) {
        bridge_config_error(bridge->config, NULL,
                            "there is no route; add an [[inbound]] or an [[outbound]] section");
    }
}

void bridge_free_routes(bridge_t *bridge) {
    for (int direction = 0; direction < 2; direction++) {
        EACH_ROUTE(route, bridge, direction) {
            rebeca_close(route->sieve);
            bridge_monitor_free(&route->monitor);
            bridge_draft_free(&route->draft);
            void *blocks[] = {route->name,     route->filter,     route->session,
                              route->slots,    route->narrowed,   route->received.data,
                              route->via.data, route->own_filter, route->problem};
            for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) free(blocks[i]);
        }
        free(bridge->routes[direction]);
    }
}

size_t bridge_route_count(const bridge_t *bridge) {
    return bridge->route_counts[BRIDGE_INBOUND] + bridge->route_counts[BRIDGE_OUTBOUND];
}
bridge_route_t *bridge_route(bridge_t *bridge, size_t index) {
    size_t inbound = bridge->route_counts[BRIDGE_INBOUND];
    return index < inbound ? &bridge->routes[BRIDGE_INBOUND][index]
                           : &bridge->routes[BRIDGE_OUTBOUND][index - inbound];
}
int bridge_route_direction(const bridge_route_t *route) { return route->direction; }
bridge_table_t *bridge_route_config(bridge_route_t *route) { return route->config; }
const char *bridge_route_name(const bridge_route_t *route) { return route->name; }
bool bridge_route_is_reliable(const bridge_route_t *route) { return route->is_reliable; }
uint32_t bridge_route_window(const bridge_route_t *route) { return route->window; }
const char *bridge_route_filter(const bridge_route_t *route) { return route->filter; }

uint64_t bridge_forwarded(bridge_route_t *route) { return LOAD(route->counters[FORWARDED]); }

void bridge_exempt(bridge_route_t *route, const char *filter) {
    if (!strcmp(route->filter, "TRUE")) return;
    route->own_filter = route->filter;
    route->filter = bridge_format("(%s) OR (%s)", route->own_filter, filter);
}

void bridge_route_problem(bridge_route_t *route, const char *problem) {
    LOCK(route);
    bool has_changed =
        problem && route->problem ? strcmp(problem, route->problem) : problem != route->problem;
    free(route->problem);
    route->problem = problem ? bridge_format("%s", problem) : NULL;
    UNLOCK(route);
    if (has_changed) bridge_wake_reporter(route->bridge);
}

void bridge_dropped(bridge_route_t *route, uint64_t count, const char *cause) {
    ADD(route->counters[DROPPED], count);
    bridge_log_route(route, "dropped %" PRIu64 ": %s", count, cause);
}

/* With the lock. Inbound, what is safe still has to be taken by `bridge_settled`. */
static bool is_drained(const bridge_route_t *route) {
    return !route->is_reliable || route->oldest == route->next;
}

int bridge_drain(bridge_route_t *route, uint32_t timeout_ms) {
    uint64_t deadline = bridge_deadline(timeout_ms);
    LOCK(route);
    while (!is_drained(route) && bridge_monitor_wait(&route->monitor, deadline)) continue;
    int outcome = is_drained(route) ? BRIDGE_OK : BRIDGE_AGAIN;
    UNLOCK(route);
    return outcome;
}
