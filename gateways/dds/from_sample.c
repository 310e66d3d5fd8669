/* A sample's members as attributes. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "type.h"

/* Enough for the digits of any uint64. */
#define DIGITS 24

uint64_t load_bits(const node_t *node, const void *place) {
    switch (node->size) {
    case 1: return *(const uint8_t *)place;
    case 2: return *(const uint16_t *)place;
    case 4: return *(const uint32_t *)place;
    default: return *(const uint64_t *)place;
    }
}

/* A member's value, or NULL if an optional one is absent. */
static const char *place_of(const node_t *member, const char *holder) {
    const char *place = holder + member->offset;
    if (!member->is_optional) return place;
    const char *pointer = *(const char *const *)(const void *)place;
    return pointer && !is_pointed_to(member) ? place : pointer;
}

static const char *elements_of(const node_t *node, const void *place, uint32_t *count) {
    const dds_sequence_t *sequence = place;
    *count = node->kind == ARRAY ? node->bound : sequence->_length;
    return node->kind == ARRAY ? place : (const void *)sequence->_buffer;
}

static const char *string_of(const node_t *node, const void *place) {
    const char *text = node->is_in_place ? place : *(const char *const *)place;
    return text ? text : "";
}

bool is_chosen(const node_t *node, const node_t *child, const char *place) {
    return node->kind == STRUCT || child == node->children ||
           child == case_of(node, load_bits(node->children, place));
}

static rebeca_value_t text_value(const char *text) {
    return (rebeca_value_t){REBECA_TEXT, {.text = {text, strlen(text)}}};
}

static rebeca_value_t integer_value(const node_t *node, uint64_t bits, bridge_draft_t *draft) {
    uint64_t sign = node->is_signed ? UINT64_C(1) << (node->size * 8 - 1) : 0;
    if (sign || bits <= INT64_MAX)
        return (rebeca_value_t){REBECA_INTEGER, {.integer = (int64_t)((bits ^ sign) - sign)}};
    char digits[DIGITS];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, bits);
    return text_value(bridge_draft_copy(draft, digits, (size_t)length));
}

static const char *fail(bridge_draft_t *draft, const node_t *node, const char *cause) {
    snprintf(draft->cause, sizeof draft->cause, "the member \"%.100s\" %s", node->name, cause);
    return draft->cause;
}

/* Of a single value, or of bytes. */
static const char *read_value(const node_t *node, const void *place, bridge_draft_t *draft,
                              rebeca_value_t *value) {
    uint32_t count;
    switch (node->kind) {
    case BOOLEAN: *value = (rebeca_value_t){REBECA_BOOLEAN, {.boolean = load_bits(node, place)}}; return NULL;
    case INTEGER:
    case BITMASK: *value = integer_value(node, load_bits(node, place), draft); return NULL;
    case REAL:
        *value = (rebeca_value_t){REBECA_DOUBLE,
                                  {.real = node->size == 4 ? *(const float *)place : *(const double *)place}};
        return NULL;
    case ENUM:
        for (uint32_t i = 0; i < node->count; i++) {
            if (node->literals[i].value == load_bits(node, place))
                return *value = text_value(node->literals[i].name), NULL;
        }
        return fail(draft, node, "has a value that its enum lacks");
    case STRING:
        *value = text_value(string_of(node, place));
        return bridge_is_utf8(value->as.text.data, value->as.text.length) ? NULL
                                                                          : fail(draft, node, "is not UTF-8");
    default:
        place = elements_of(node, place, &count);
        *value = (rebeca_value_t){REBECA_BYTES, {.bytes = {place, count}}};
        return NULL;
    }
}

static const char *write_json(const node_t *node, const char *place, bridge_draft_t *draft,
                              bridge_buffer_t *json) {
    const char *cause = NULL;
    /* Its notification would be refused anyway. */
    if (json->length > BRIDGE_MAX_JSON_BYTES) return fail(draft, node, "is past 8 MiB as JSON");
    if (is_single(node) || is_bytes(node)) {
        rebeca_value_t value;
        if (!(cause = read_value(node, place, draft, &value))) bridge_value_to_json(json, &value);
    } else if (is_list(node)) {
        uint32_t count;
        place = elements_of(node, place, &count);
        bridge_append(json, "[", 1);
        for (size_t i = 0; i < count && !cause; i++) {
            bridge_append(json, ",", i > 0);
            cause = write_json(node->children, place + i * node->children->size, draft, json);
        }
        bridge_append(json, "]", 1);
    } else {
        bridge_append(json, "{", 1);
        size_t start = json->length;
        for (const node_t *child = node->children; child < node->children + node->count && !cause; child++) {
            const char *inner = is_chosen(node, child, place) ? place_of(child, place) : NULL;
            if (!inner) continue;
            rebeca_value_t name = text_value(child->name);
            bridge_append(json, ",", json->length > start);
            bridge_value_to_json(json, &name);
            bridge_append(json, ":", 1);
            cause = write_json(child, inner, draft, json);
        }
        bridge_append(json, "}", 1);
    }
    return cause;
}

static const char *add_attribute(const node_t *node, rebeca_text_t name, const char *place,
                                 bridge_draft_t *draft) {
    rebeca_attribute_t attribute = {.name = name};
    const char *cause;
    if (is_single(node) || is_bytes(node)) {
        cause = read_value(node, place, draft, &attribute.value);
    } else {
        bridge_buffer_t json = {0};
        cause = write_json(node, place, draft, &json);
        attribute.value = text_value(bridge_draft_copy(draft, json.data, json.length));
        free(json.data);
    }
    if (!cause) bridge_draft_add(draft, attribute);
    return cause;
}

static const char *add_attributes(const node_t *node, const char *place, bool only_keys,
                                  bridge_draft_t *draft) {
    const char *cause = NULL;
    if (node->element_paths) {
        for (uint32_t i = 0; i < node->bound && !cause; i++)
            cause = add_attribute(node->children, node->element_paths[i], place + i * node->children->size,
                                  draft);
    } else if (is_single(node) || is_list(node)) {
        cause = add_attribute(node, node->path, place, draft);
    } else {
        for (const node_t *child = node->children; child < node->children + node->count && !cause; child++) {
            const char *inner = is_chosen(node, child, place) ? place_of(child, place) : NULL;
            if (inner && (child->is_key || !only_keys))
                cause = add_attributes(child, inner, only_keys, draft);
        }
    }
    return cause;
}

const char *from_sample(const type_t *type, const void *sample, bool only_keys, bridge_draft_t *draft) {
    return add_attributes(&type->root, sample, only_keys, draft);
}

static void append_keys(bridge_buffer_t *buffer, const node_t *node, const char *place) {
    if (node->kind == STRUCT) {
        for (const node_t *child = node->children; child < node->children + node->count; child++) {
            if (child->is_key) append_keys(buffer, child, place + child->offset);
        }
    } else if (node->kind == STRING) {
        const char *text = string_of(node, place);
        bridge_append(buffer, text, strlen(text) + 1);
    } else if (node->kind != UNION) {
        bridge_append(buffer, place, node->size);
    }
}

void append_key(bridge_buffer_t *buffer, const type_t *type, const void *sample) {
    bridge_append(buffer, "", 0);
    append_keys(buffer, &type->root, sample);
}
