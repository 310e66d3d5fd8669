/* Snapshots of the network's filters. */

#include <stdlib.h>
#include <string.h>

#include "internal.h"

char *bridge_print_filter(rebeca_filter_t filter) {
    size_t needed = 0;
    char none;
    if (rebeca_filter_print(filter, &none, 1, &needed) != REBECA_BUFFER_TOO_SMALL) return NULL;
    char *text = bridge_allocate(needed);
    rebeca_filter_print(filter, text, needed, NULL);
    return text;
}

void bridge_want_demand(bridge_t *bridge) { bridge->wants_demand = bridge->has_new_demand = true; }

void bridge_free_demand(bridge_t *bridge) {
    for (size_t i = 0; i < bridge->demand_count; i++) {
        free(bridge->demand[i].code);
        free(bridge->demand[i].text);
    }
    free(bridge->demand);
    bridge->demand = NULL;
    bridge->demand_count = 0;
}

/* What comes from the peer never goes back to it, so a route's own subscription is no demand. */
static void leave_out(bridge_t *bridge, bridge_route_t *route, void *buffer) {
    rebeca_filter_t own;
    LOCK(route);
    bool is_listed = route->subscription && !route->is_reliable && !route->history && !route->narrowed;
    UNLOCK(route);
    if (!is_listed ||
        rebeca_filter_compile(route->filter, NULL, 0, buffer, REBECA_MAX_FILTER_CODE, &own, NULL))
        return;
    /* A lone TRUE may say that the demand is not known. */
    if (bridge->demand_count == 1 && !strcmp(route->filter, "TRUE")) return;
    for (demand_t *demand = bridge->demand; demand < bridge->demand + bridge->demand_count; demand++) {
        if (demand->length != own.length || memcmp(demand->code, own.code, own.length)) continue;
        free(demand->code);
        *demand = bridge->demand[--bridge->demand_count];
        return;
    }
}

size_t bridge_demand(bridge_t *bridge) {
    void *buffer = bridge_allocate(REBECA_MAX_FILTER_CODE);
    rebeca_filter_t filter;
    rebeca_cursor_t cursor = 0;
    size_t capacity = 0;
    bridge_free_demand(bridge);
    while (rebeca_next_demand(bridge->broker, &cursor, buffer, REBECA_MAX_FILTER_CODE, &filter) ==
           REBECA_OK) {
        if (bridge->demand_count == capacity) {
            capacity = capacity * 2 + 16;
            bridge->demand = bridge_reallocate(bridge->demand, capacity * sizeof *bridge->demand);
        }
        uint8_t *code = memcpy(bridge_allocate(filter.length), filter.code, filter.length);
        bridge->demand[bridge->demand_count++] = (demand_t){code, filter.length, NULL};
    }
    EACH_ROUTE(route, bridge, BRIDGE_OUTBOUND) leave_out(bridge, route, buffer);
    free(buffer);
    return bridge->demand_count;
}

const char *bridge_demand_text(bridge_t *bridge, size_t index) {
    demand_t *demand = &bridge->demand[index];
    if (!demand->text) demand->text = bridge_print_filter((rebeca_filter_t){demand->code, demand->length});
    return demand->text ? demand->text : "TRUE";
}

const uint8_t *bridge_demand_code(bridge_t *bridge, size_t index, size_t *length) {
    *length = bridge->demand[index].length;
    return bridge->demand[index].code;
}
