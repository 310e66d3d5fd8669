/* The histories that inbound routes have the network keep. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define RETRY_MS 2000

void bridge_keep_history(bridge_route_t *route, const char *name, const char *filter, const char *key,
                         uint32_t depth) {
    if (!*name || strlen(name) > REBECA_MAX_SESSION_NAME || (key && strlen(key) > REBECA_MAX_SESSION_NAME)) {
        bridge_config_error(route->config, "history",
                            "a history's name has 1 to 64 bytes, and its key up to 64");
    }
    for (const history_t *other = route->bridge->histories; other; other = other->next) {
        if (!strcmp(other->name, name))
            bridge_config_error(route->config, "history", "another route has this history");
    }
    history_t *history = bridge_allocate(sizeof *history);
    history->next = route->bridge->histories;
    history->name = bridge_format("%s", name);
    history->filter = bridge_format("%s", filter);
    history->key = key ? bridge_format("%s", key) : NULL;
    history->depth = depth;
    route->bridge->histories = history;
}

/* NULL once it is kept. */
static const char *ask_for(rebeca_t *broker, history_t *history) {
    rebeca_history_options_t options = {.size = sizeof options, .depth = history->depth, .key = history->key};
    uint32_t state = 0;
    if (!history->request &&
        rebeca_keep_history(broker, history->name, history->filter, &options, &history->request, 0)) {
        return rebeca_last_error();
    }
    rebeca_session_state(broker, history->request, &state);
    if (state >= REBECA_SESSION_STATE_TAKEN_OVER) {
        rebeca_unsubscribe(broker, history->request);
        history->request = 0;
        history->retry_at = bridge_now() + RETRY_MS;
    }
    return state == REBECA_SESSION_STATE_KEEPING ? NULL : rebeca_session_state_message(state);
}

const char *bridge_check_histories(bridge_t *bridge) {
    const char *problem = NULL;
    for (history_t *history = bridge->histories; history; history = history->next) {
        if (!history->is_kept && bridge_now() >= history->retry_at) {
            const char *cause = ask_for(bridge->broker, history);
            if (cause)
                snprintf(history->problem, sizeof history->problem, "history %s: %s", history->name, cause);
            history->is_kept = !cause;
        }
        if (!history->is_kept) problem = history->problem;
    }
    return problem;
}

void bridge_free_histories(bridge_t *bridge) {
    for (history_t *history; (history = bridge->histories); free(history)) {
        bridge->histories = history->next;
        free(history->name);
        free(history->filter);
        free(history->key);
    }
}
