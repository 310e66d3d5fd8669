/* An outbound route's subscription or session, and its filter. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "internal.h"

#define REOPEN_MS 2000

static const char *filter_of(const bridge_route_t *route) {
    return route->narrowed ? route->narrowed : route->filter;
}

/* With the lock. */
static rebeca_status_t subscribe(bridge_route_t *route) {
    rebeca_t *broker = route->bridge->broker;
    rebeca_session_options_t options = {.size = sizeof options, .flags = REBECA_SESSION_EXPLICIT};
    route->subscription = 0;
    if (!route->is_reliable && !route->history)
        return rebeca_subscribe(broker, filter_of(route), NULL, NULL, &route->subscription);
    const char *name = route->session;
    char fresh[REBECA_MAX_SESSION_NAME + 1];
    if (!name) {
        /* Each run reads the history from its start. */
        uint64_t chance = bridge_now();
        if (getrandom(&chance, sizeof chance, 0) < 0) chance ^= (uint64_t)getpid() << 40;
        snprintf(fresh, sizeof fresh, "%.47s/%016" PRIx64, route->bridge->name, chance);
        name = fresh;
        options.flags = REBECA_SESSION_TEMPORARY;
    }
    if (route->history) options.flags |= REBECA_SESSION_REPLAY;
    options.history = route->history;
    return rebeca_open_session(broker, name, filter_of(route), &options, NULL, NULL, &route->subscription);
}

rebeca_status_t bridge_start_outbound(bridge_route_t *route) {
    bridge_reserve(&route->received, 4096);
    LOCK(route);
    rebeca_status_t status = subscribe(route);
    UNLOCK(route);
    return status ? status : bridge_open_sieve(route, route->own_filter);
}

static uint32_t session_state(bridge_route_t *route) {
    uint32_t state = 0;
    if (route->is_reliable || route->history)
        rebeca_session_state(route->bridge->broker, route->subscription, &state);
    return state;
}

const char *bridge_check_subscription(bridge_route_t *route) {
    LOCK(route);
    /* For a peer that has stopped answering. */
    bridge_send_receipt(route);
    uint32_t state = session_state(route);
    /* A filter that is being replaced goes on delivering. */
    if (!route->was_in_force)
        route->was_in_force =
            rebeca_wait_in_force(route->bridge->broker, route->subscription, 0) == REBECA_OK;
    bool is_in_force = route->was_in_force;
    UNLOCK(route);
    if (state > REBECA_SESSION_STATE_OPEN) return rebeca_session_state_message(state);
    return is_in_force ? NULL : "its subscription is not in force yet";
}

void bridge_recheck_subscription(bridge_route_t *route) {
    LOCK(route);
    route->was_in_force = false;
    UNLOCK(route);
}

void bridge_reopen(bridge_route_t *route, rebeca_subscription_t failed, rebeca_status_t status,
                   uint64_t deadline) {
    LOCK(route);
    if (route->subscription != failed) {
        UNLOCK(route);
        return;
    }
    /* Taking the session back would have two gateways fight over it for ever. */
    bool stays = session_state(route) == REBECA_SESSION_STATE_TAKEN_OVER || status == REBECA_REFUSED;
    if (!route->reopen_at) route->reopen_at = bridge_now() + REOPEN_MS;
    if (stays || bridge_now() < route->reopen_at) {
        bridge_monitor_wait(&route->monitor, bridge_now() + bridge_slice(deadline));
    } else {
        rebeca_unsubscribe(route->bridge->broker, route->subscription);
        route->oldest = route->next;
        route->unsent_receipts = 0;
        route->reopen_at = 0;
        route->was_in_force = false;
        if (subscribe(route) != REBECA_OK)
            bridge_log_route(route, "cannot subscribe: %s", rebeca_last_error());
        SIGNAL(route);
    }
    UNLOCK(route);
}

/* With the lock. */
static rebeca_status_t refilter(bridge_route_t *route, rebeca_filter_t filter) {
    rebeca_t *broker = route->bridge->broker;
    if (route->is_reliable || route->history)
        return rebeca_set_session_filter_compiled(broker, route->subscription, filter);
    return rebeca_resubscribe_compiled(broker, route->subscription, filter, NULL);
}

/* Takes `text`, which is NULL for the route's own filter. */
static bool use_filter(bridge_route_t *route, char *text, void *code) {
    rebeca_filter_t filter;
    LOCK(route);
    const char *wanted = text ? text : route->filter;
    rebeca_status_t status =
        rebeca_filter_compile(wanted, NULL, 0, code, REBECA_MAX_FILTER_CODE, &filter, NULL);
    if (status == REBECA_OK && route->subscription && strcmp(wanted, filter_of(route)))
        status = refilter(route, filter);
    /* A session that has ended gets the filter when it is opened again. */
    bool is_used = status == REBECA_OK || status == REBECA_SESSION_ENDED;
    free(is_used ? route->narrowed : text);
    if (is_used) route->narrowed = text;
    UNLOCK(route);
    return is_used;
}

bool bridge_narrow(bridge_route_t *route, const char *filter) {
    void *code = bridge_allocate(REBECA_MAX_FILTER_CODE);
    rebeca_filter_t alone;
    /* Alone first, so that no parenthesis in it can reach around the route's own filter. */
    bool is_used =
        rebeca_filter_compile(filter, NULL, 0, code, REBECA_MAX_FILTER_CODE, &alone, NULL) == REBECA_OK;
    if (is_used) {
        bool is_all = !strcmp(route->filter, "TRUE");
        is_used = use_filter(route,
                             is_all ? bridge_format("%s", filter)
                                    : bridge_format("(%s) AND (%s)", route->filter, filter),
                             code);
    }
    if (!is_used) {
        bridge_log_route(route, "subscribes to all that its own filter matches: %s", rebeca_last_error());
        use_filter(route, NULL, code);
    }
    free(code);
    return is_used;
}

bool bridge_is_narrowed(bridge_route_t *route) {
    LOCK(route);
    bool is_in_force = rebeca_wait_in_force(route->bridge->broker, route->subscription, 0) == REBECA_OK;
    UNLOCK(route);
    return is_in_force;
}
