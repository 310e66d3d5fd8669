/* The names of the systems that a message has been in, joined by commas. */

#include <string.h>

#include "internal.h"

bool bridge_via_has(rebeca_text_t via, const char *name) {
    rebeca_text_t wanted = {name, strlen(name)};
    for (size_t start = 0, end = 0; start < via.length; start = ++end) {
        while (end < via.length && via.data[end] != ',') end++;
        if (bridge_same_text((rebeca_text_t){via.data + start, end - start}, wanted)) return true;
    }
    return false;
}

void bridge_via_append(bridge_buffer_t *buffer, rebeca_text_t via, const char *name) {
    bridge_append(buffer, via.data, via.length);
    if (bridge_via_has(via, name)) return;
    bridge_append(buffer, ",", via.length > 0);
    bridge_append(buffer, name, strlen(name));
}

bool bridge_is_echo(const bridge_t *bridge, const char *via) {
    return via && bridge_via_has((rebeca_text_t){via, strlen(via)}, bridge->site);
}
