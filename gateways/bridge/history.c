/* The histories that inbound routes have the network keep. */

#include <stdlib.h>

#include "internal.h"

void bridge_keep_history(bridge_route_t *route, const char *name, const char *filter, const char *key, uint32_t depth) {
    (void)name, (void)filter, (void)key, (void)depth;
    bridge_config_error(route->config, NULL, "this version cannot keep a history");
}

const char *bridge_check_histories(bridge_t *bridge) {
    (void)bridge;
    return NULL;
}
