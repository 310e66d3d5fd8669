// Doubles as text. C has no shortest form, and its printf follows the locale.

#include <algorithm>
#include <charconv>

#include "convert.h"

void bridge_append_double(bridge_buffer_t *buffer, double number) {
    char text[32];
    char *end = std::to_chars(text, text + sizeof text, number).ptr;
    bridge_append(buffer, text, static_cast<size_t>(end - text));
    if (std::all_of(text, end, [](char it) { return it == '-' || (it >= '0' && it <= '9'); })) {
        bridge_append(buffer, ".0", 2);
    }
}
