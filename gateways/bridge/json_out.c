/* Writes a notification in the JSON form of docs/reference/files.md. */

#include <math.h>
#include <string.h>

#include "internal.h"

#define APPEND(buffer, literal) bridge_append(buffer, literal, sizeof literal - 1)

bool bridge_is_reserved_key(rebeca_text_t key) {
    size_t signs = 0;
    while (signs < key.length && key.data[signs] == '$') signs++;
    rebeca_text_t word = {key.data + signs, key.length - signs};
    return signs && (bridge_same_text(word, (rebeca_text_t){"payload", 7}) ||
                     bridge_same_text(word, (rebeca_text_t){"meta", 4}));
}

static void append_escaped(bridge_buffer_t *buffer, const char *text, size_t length) {
    static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    size_t start = 0;
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)text[i] >= 0x20 && text[i] != '"' && text[i] != '\\') continue;
        bridge_append(buffer, text + start, i - start);
        start = i + 1;
        const char *known = memchr(special, text[i], sizeof special - 1);
        char escape[] = {'\\', known ? letters[known - special] : 'u', '0',
                         '0',  (char)('0' + (text[i] >> 4)),           "0123456789abcdef"[text[i] & 15]};
        bridge_append(buffer, escape, known ? 2 : 6);
    }
    if (start < length) bridge_append(buffer, text + start, length - start);
}

void bridge_append_quoted(bridge_buffer_t *buffer, const char *text, size_t length) {
    APPEND(buffer, "\"");
    append_escaped(buffer, text, length);
    APPEND(buffer, "\"");
}

static void append_bytes(bridge_buffer_t *buffer, const unsigned char *bytes, size_t length) {
    APPEND(buffer, "{\"$bytes\":\"");
    for (size_t i = 0; i < length; i += 3) {
        size_t count = length - i < 3 ? length - i : 3;
        uint32_t bits = 0;
        char group[] = "====";
        for (size_t j = 0; j < count; j++) bits |= (uint32_t)bytes[i + j] << (16 - 8 * j);
        for (size_t j = 0; j <= count; j++) group[j] = BRIDGE_BASE64[bits >> (18 - 6 * j) & 63];
        bridge_append(buffer, group, 4);
    }
    APPEND(buffer, "\"}");
}

void bridge_value_to_json(bridge_buffer_t *buffer, const rebeca_value_t *value) {
    switch (value->type) {
    case REBECA_BOOLEAN:
        bridge_append(buffer, value->as.boolean ? "true" : "false", value->as.boolean ? 4 : 5);
        break;
    case REBECA_INTEGER: bridge_append_integer(buffer, value->as.integer); break;
    case REBECA_TEXT: bridge_append_quoted(buffer, value->as.text.data, value->as.text.length); break;
    case REBECA_BYTES: append_bytes(buffer, value->as.bytes.data, value->as.bytes.length); break;
    case REBECA_DOUBLE:
        if (isfinite(value->as.real)) {
            bridge_append_double(buffer, value->as.real);
        } else {
            bridge_appendf(buffer, "{\"$double\":\"%s\"}",
                           isnan(value->as.real) ? "NaN"
                           : value->as.real < 0  ? "-Infinity"
                                                 : "Infinity");
        }
        break;
    default: APPEND(buffer, "{\"$opaque\":true}");
    }
}

bool bridge_is_utf8(const void *data, size_t length) {
    for (size_t i = 0, step; i < length; i += step) {
        if (!(step = bridge_character_length((const char *)data + i, length - i))) return false;
    }
    return true;
}

void bridge_to_json(bridge_buffer_t *buffer, const rebeca_attribute_t *attributes, size_t count,
                    const void *payload, size_t payload_length) {
    APPEND(buffer, "{");
    for (size_t i = 0; i < count; i++) {
        bridge_append(buffer, ",", i > 0);
        bridge_append(buffer, "\"$", bridge_is_reserved_key(attributes[i].name) ? 2 : 1);
        append_escaped(buffer, attributes[i].name.data, attributes[i].name.length);
        APPEND(buffer, "\":");
        bridge_value_to_json(buffer, &attributes[i].value);
    }
    if (payload_length) {
        bridge_append(buffer, ",", count > 0);
        APPEND(buffer, "\"$payload\":");
        if (bridge_is_utf8(payload, payload_length)) {
            bridge_append_quoted(buffer, payload, payload_length);
        } else {
            append_bytes(buffer, payload, payload_length);
        }
    }
    APPEND(buffer, "}");
}
