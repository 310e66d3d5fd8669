/* A sample from attributes, and from the JSON text in those that stand for lists. */

#include <errno.h>
#include <float.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "type.h"

/* Short JSON can stand for large elements. */
#define MAX_BYTES (64 << 20)

static bool fail(builder_t *builder, const node_t *node, const char *cause) {
    snprintf(builder->cause, sizeof builder->cause, "\"%.100s\" %.280s",
             node->path.data ? node->path.data : node->name, cause);
    return false;
}

/* NULL past the limit. */
static char *allocate(builder_t *builder, const node_t *node, uint64_t size) {
    if ((builder->allocated += size) > MAX_BYTES)
        return fail(builder, node, "takes the sample past 64 MiB"), NULL;
    return block_add(&builder->blocks, size);
}

/* Where a member that is present goes, or NULL. */
static char *make_place(builder_t *builder, const node_t *member, char *holder) {
    char *place = holder + member->offset;
    return is_pointed_to(member) ? *(char **)(void *)place = allocate(builder, member, member->size) : place;
}

/* Where a list's elements go, or NULL. */
static char *make_elements(builder_t *builder, const node_t *node, void *place, size_t count) {
    if (node->kind == ARRAY ? count != node->bound : node->bound && count > node->bound) {
        char cause[100];
        snprintf(cause, sizeof cause, "has %zu elements, and its type has %s%u", count,
                 node->kind == ARRAY ? "" : "at most ", node->bound);
        return fail(builder, node, cause), NULL;
    }
    if (node->kind == ARRAY) return place;
    char *elements = allocate(builder, node, (uint64_t)count * node->children->size);
    *(dds_sequence_t *)place = (dds_sequence_t){(uint32_t)count, (uint32_t)count, (uint8_t *)elements, false};
    return elements;
}

static bool store_bits(const node_t *node, void *place, uint64_t bits) {
    switch (node->size) {
    case 1: *(uint8_t *)place = (uint8_t)bits; break;
    case 2: *(uint16_t *)place = (uint16_t)bits; break;
    case 4: *(uint32_t *)place = (uint32_t)bits; break;
    default: *(uint64_t *)place = bits;
    }
    return true;
}

/* Text is a number only for one character, and past the range of an attribute's integers. */
static bool read_whole(builder_t *builder, const node_t *node, const rebeca_value_t *value, uint64_t *bits,
                       bool *is_negative) {
    *is_negative = false;
    if (value->type == REBECA_INTEGER)
        return *bits = (uint64_t)value->as.integer, *is_negative = *bits >> 63, true;
    if (value->type == REBECA_DOUBLE) {
        double real = value->as.real;
        if (real != floor(real) || real < -0x1p63 || real >= 0x1p64) return false;
        return *bits = (*is_negative = real < 0) ? (uint64_t)(int64_t)real : (uint64_t)real, true;
    }
    if (value->type != REBECA_TEXT) return false;
    const char *text = bridge_draft_copy(&builder->texts, value->as.text.data, value->as.text.length);
    if (node->is_character) return *bits = (uint8_t)*text, value->as.text.length == 1;
    errno = 0;
    *bits = strtoull(text, NULL, 10);
    return strspn(text, "0123456789") == value->as.text.length && !errno && *bits > INT64_MAX;
}

static bool store_integer(builder_t *builder, const node_t *node, void *place, const rebeca_value_t *value) {
    uint64_t bits, most = UINT64_MAX >> (64 - 8 * node->size + node->is_signed);
    bool is_negative;
    if (!read_whole(builder, node, value, &bits, &is_negative))
        return fail(builder, node, "is no whole number");
    if (is_negative ? !node->is_signed || ~bits > most : bits > most)
        return fail(builder, node, "is out of its type's range");
    if (node->kind == BITMASK && bits & ~node->values)
        return fail(builder, node, "has a bit that its bitmask lacks");
    return store_bits(node, place, bits);
}

static bool store_real(builder_t *builder, const node_t *node, void *place, const rebeca_value_t *value) {
    if (value->type != REBECA_DOUBLE && value->type != REBECA_INTEGER)
        return fail(builder, node, "is no number");
    double real = value->type == REBECA_DOUBLE ? value->as.real : (double)value->as.integer;
    if (node->size == 8) return *(double *)place = real, true;
    if (isfinite(real) && fabs(real) > FLT_MAX) return fail(builder, node, "is out of its type's range");
    return *(float *)place = (float)real, true;
}

static bool store_enum(builder_t *builder, const node_t *node, void *place, const rebeca_value_t *value) {
    for (const literal_t *it = node->literals; it < node->literals + node->count; it++) {
        if (value->type == REBECA_TEXT
                ? bridge_same_text(value->as.text, (rebeca_text_t){it->name, strlen(it->name)})
                : value->type == REBECA_INTEGER && value->as.integer == (int32_t)it->value) {
            return store_bits(node, place, it->value);
        }
    }
    return fail(builder, node, "is none of its enum's literals");
}

static bool store_string(builder_t *builder, const node_t *node, void *place, const rebeca_value_t *value) {
    if (value->type != REBECA_TEXT) return fail(builder, node, "is no text");
    rebeca_text_t text = value->as.text;
    if (node->bound && text.length > node->bound)
        return fail(builder, node, "is longer than its type allows");
    char *copy = bridge_draft_copy(&builder->texts, text.data, text.length);
    if (strlen(copy) < text.length) return fail(builder, node, "has a zero character");
    if (node->is_in_place) return strcpy(place, copy), true;
    return *(char **)place = copy, true;
}

static bool store_bytes(builder_t *builder, const node_t *node, void *place, rebeca_bytes_t bytes) {
    char *elements = make_elements(builder, node, place, bytes.length);
    if (elements && bytes.length) memcpy(elements, bytes.data, bytes.length);
    return elements;
}

static bool store_json(builder_t *builder, const node_t *node, char *place, json_t *json);

static bool store_json_text(builder_t *builder, const node_t *node, char *place,
                            const rebeca_value_t *value) {
    if (value->type != REBECA_TEXT)
        return fail(builder, node, is_bytes(node) ? "is no bytes" : "is no JSON text");
    if (value->as.text.length > BRIDGE_MAX_JSON_BYTES) return fail(builder, node, "is past 8 MiB");
    json_error_t error;
    json_t *json = json_loadb(value->as.text.data, value->as.text.length, JSON_REJECT_DUPLICATES, &error);
    if (!json) {
        char cause[sizeof error.text + 20];
        snprintf(cause, sizeof cause, "is bad JSON: %s", error.text);
        return fail(builder, node, cause);
    }
    bool is_stored = store_json(builder, node, place, json);
    json_decref(json);
    return is_stored;
}

static bool store_value(builder_t *builder, const node_t *node, void *place, const rebeca_value_t *value) {
    switch (node->kind) {
    case BOOLEAN:
        return value->type == REBECA_BOOLEAN ? store_bits(node, place, value->as.boolean)
                                             : fail(builder, node, "is no boolean");
    case INTEGER:
    case BITMASK: return store_integer(builder, node, place, value);
    case REAL: return store_real(builder, node, place, value);
    case ENUM: return store_enum(builder, node, place, value);
    case STRING: return store_string(builder, node, place, value);
    default:
        return is_bytes(node) && value->type == REBECA_BYTES
                   ? store_bytes(builder, node, place, value->as.bytes)
                   : store_json_text(builder, node, place, value);
    }
}

/* Zero bits are right for all but an enum, whose first literal may be another. */
static void store_default(const node_t *node, char *place) {
    if (node->kind == ENUM) store_bits(node, place, node->literals->value);
    for (size_t i = 0; node->kind == ARRAY && i < node->bound; i++)
        store_default(node->children, place + i * node->children->size);
    if (node->kind != STRUCT && node->kind != UNION) return;
    for (const node_t *child = node->children; child < node->children + node->count; child++) {
        if (is_chosen(node, child, place) && !child->is_optional) store_default(child, place + child->offset);
    }
}

static bool store_missing(builder_t *builder, const node_t *node, char *place) {
    if (node->is_optional) return true;
    if (!builder->fills_missing || node->is_key) return fail(builder, node, "is missing");
    return store_default(node, place), true;
}

/* Attributes mostly come in the order of the members, so each search starts where the last one ended. */
static const rebeca_value_t *find(builder_t *builder, rebeca_text_t name) {
    for (size_t tried = 0; tried < builder->count; tried++) {
        const rebeca_attribute_t *attribute = &builder->attributes[builder->cursor];
        if (++builder->cursor == builder->count) builder->cursor = 0;
        if (bridge_same_text(attribute->name, name)) return &attribute->value;
    }
    return NULL;
}

/* The members of a struct or a union are in a JSON object, or without one in the attributes. */
static json_t *json_member(json_t *object, const node_t *member) {
    json_t *json = json_object_get(object, member->name);
    return json_is_null(json) ? NULL : json;
}

static bool is_given(builder_t *builder, const node_t *member, json_t *object) {
    if (object) return json_member(object, member);
    for (size_t i = 0, length = member->path.length; i < builder->count; i++) {
        rebeca_text_t name = builder->attributes[i].name;
        if ((name.length == length ||
             (name.length > length && name.data[length] == '.' && !is_single(member))) &&
            !memcmp(name.data, member->path.data, length)) {
            return true;
        }
    }
    return false;
}

static bool store_members(builder_t *builder, const node_t *node, char *place, json_t *object);

static bool store_spread(builder_t *builder, const node_t *node, char *place) {
    node_t element = *node->children;
    element.is_key = node->is_key;
    for (uint32_t i = 0; i < node->bound; i++, place += element.size) {
        const rebeca_value_t *value = find(builder, element.path = node->element_paths[i]);
        if (!(value ? store_value(builder, &element, place, value) : store_missing(builder, &element, place)))
            return false;
    }
    return true;
}

static bool store_member(builder_t *builder, const node_t *member, char *holder, json_t *object) {
    if ((object || member->is_optional) && !is_given(builder, member, object))
        return store_missing(builder, member, holder + member->offset);
    char *place = make_place(builder, member, holder);
    if (!place) return false;
    if (object) return store_json(builder, member, place, json_member(object, member));
    if (member->kind == STRUCT || member->kind == UNION) return store_members(builder, member, place, NULL);
    const rebeca_value_t *value = find(builder, member->path);
    if (value) return store_value(builder, member, place, value);
    if (member->element_paths) return store_spread(builder, member, place);
    return member->is_optional ? fail(builder, member, "is missing") : store_missing(builder, member, place);
}

/* The first value that leads to this case. */
static bool store_label(builder_t *builder, const node_t *node, const node_t *member, char *place) {
    const node_t *discriminator = node->children;
    if (member->label_count) return store_bits(discriminator, place, member->labels[0]);
    uint32_t count = discriminator->kind == ENUM      ? discriminator->count
                     : discriminator->kind == BOOLEAN ? 2
                     : discriminator->size == 1       ? 1 << 8
                                                      : 1 << 16;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t label = discriminator->kind == ENUM ? discriminator->literals[i].value : i;
        if (case_of(node, label) == member) return store_bits(discriminator, place, label);
    }
    return fail(builder, member, "has no discriminator that selects it");
}

static bool store_union(builder_t *builder, const node_t *node, char *place, json_t *object) {
    const node_t *discriminator = node->children, *given = NULL;
    for (const node_t *member = discriminator + 1; member < node->children + node->count; member++) {
        if (!is_given(builder, member, object)) continue;
        if (given) return fail(builder, member, "is a second case of its union");
        given = member;
    }
    if (!(given && !is_given(builder, discriminator, object)
              ? store_label(builder, node, given, place)
              : store_member(builder, discriminator, place, object))) {
        return false;
    }
    const node_t *chosen = case_of(node, load_bits(discriminator, place));
    if (given && given != chosen)
        return fail(builder, given, "is not the case that the discriminator selects");
    return !chosen || store_member(builder, chosen, place, object);
}

static bool store_members(builder_t *builder, const node_t *node, char *place, json_t *object) {
    if (node->kind == UNION) return builder->only_keys || store_union(builder, node, place, object);
    for (const node_t *member = node->children; member < node->children + node->count; member++) {
        if ((member->is_key || !builder->only_keys) && !store_member(builder, member, place, object))
            return false;
    }
    return true;
}

static bool store_json(builder_t *builder, const node_t *node, char *place, json_t *json) {
    if (node->kind == STRUCT || node->kind == UNION)
        return json_is_object(json) ? store_members(builder, node, place, json)
                                    : fail(builder, node, "is no object");
    if (is_list(node) && json_is_array(json)) {
        if (!(place = make_elements(builder, node, place, json_array_size(json)))) return false;
        for (size_t i = 0; i < json_array_size(json); i++) {
            if (!store_json(builder, node->children, place + i * node->children->size,
                            json_array_get(json, i)))
                return false;
        }
        return true;
    }
    rebeca_value_t value;
    if (json_is_array(json) || bridge_value_from_json(&builder->texts, json, &value) ||
        (is_list(node) && !(is_bytes(node) && value.type == REBECA_BYTES))) {
        return fail(builder, node, is_list(node) ? "is no array" : "has an element of the wrong kind");
    }
    return store_value(builder, node, place, &value);
}

void *to_sample(builder_t *builder, const type_t *type, const rebeca_attribute_t *attributes, size_t count,
                bool only_keys) {
    blocks_free(&builder->blocks);
    bridge_draft_clear(&builder->texts);
    builder->only_keys = only_keys;
    builder->attributes = attributes;
    builder->count = count;
    builder->cursor = builder->allocated = 0;
    char *sample = block_add(&builder->blocks, type->root.size);
    return store_members(builder, &type->root, sample, NULL) ? sample : NULL;
}

void builder_free(builder_t *builder) {
    blocks_free(&builder->blocks);
    bridge_draft_free(&builder->texts);
}
