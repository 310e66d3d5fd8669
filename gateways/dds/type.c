/* Turns the type objects of XTypes into a tree, and lays its samples out in memory. */

#include <dds/ddsi/ddsi_xt_typeinfo.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "type.h"

#define MAX_DEPTH 32
#define MAX_PARTS 20000
#define MAX_SAMPLE_BYTES (16 << 20)
/* The rest of a notification's 1,024 are for the gateway and for `set`. */
#define MAX_ATTRIBUTES 1000
#define MAX_SPREAD_ELEMENTS 16

typedef DDS_XTypes_TypeIdentifier identifier_t;

struct block_t {
    block_t *next;
    uint64_t bytes[];
};

void *block_add(block_t **blocks, size_t size) {
    block_t *block = bridge_allocate(sizeof *block + size);
    block->next = *blocks;
    return (*blocks = block)->bytes;
}

void blocks_free(block_t **blocks) {
    for (block_t *block; (block = *blocks); free(block)) *blocks = block->next;
}

typedef struct {
    type_t *type;
    dds_entity_t participant;
    /* The named types that are being read, outermost first. */
    const identifier_t *open[MAX_DEPTH];
    uint32_t depth, parts, attributes;
} loader_t;

static bool refuse(loader_t *loader, const node_t *node, const char *cause) {
    snprintf(loader->type->refusal, sizeof loader->type->refusal, "%s%.200s%s %s",
             node->name ? "its member \"" : "it", node->name ? node->name : "", node->name ? "\"" : "",
             cause);
    return false;
}

static BRIDGE_PRINTF(2) rebeca_text_t keep(type_t *type, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = block_add(&type->blocks, length + 1);
    va_start(arguments, format);
    vsnprintf(text, length + 1, format, arguments);
    va_end(arguments);
    return (rebeca_text_t){text, length};
}

/* NULL past the limit. */
static void *add_parts(loader_t *loader, const node_t *node, uint32_t count, size_t size) {
    if (count > MAX_PARTS - loader->parts)
        return refuse(loader, node, "takes the type past 20,000 members, literals and labels"), NULL;
    loader->parts += count;
    return block_add(&loader->type->blocks, count * size);
}

static bool read_type(loader_t *loader, node_t *node, const identifier_t *identifier);

static bool set_single(node_t *node, kind_t kind, uint32_t size, bool is_signed) {
    node->kind = kind;
    node->size = node->align = size;
    node->is_signed = is_signed;
    return true;
}

static uint32_t bytes_for(uint32_t bits) { return bits > 32 ? 8 : bits > 16 ? 4 : bits > 8 ? 2 : 1; }

/* Makes the node a list, and gives its element or NULL. */
static node_t *add_list(loader_t *loader, node_t *node, kind_t kind, uint32_t bound) {
    if (kind == ARRAY && !bound) return refuse(loader, node, "is an empty array"), NULL;
    node->kind = kind;
    node->bound = bound;
    node->count = 1;
    if ((node->children = add_parts(loader, node, 1, sizeof *node))) node->children->name = node->name;
    return node->children;
}

static bool read_sequence(loader_t *loader, node_t *node, uint32_t bound, const identifier_t *element) {
    return (node = add_list(loader, node, SEQUENCE, bound)) && read_type(loader, node, element);
}

/* The bounds are either `small` or `large`. */
static bool read_array(loader_t *loader, node_t *node, uint32_t dimensions, const uint8_t *small,
                       const uint32_t *large, const identifier_t *element) {
    for (uint32_t i = 0; node && i < dimensions; i++)
        node = add_list(loader, node, ARRAY, small ? small[i] : large[i]);
    return node && read_type(loader, node, element);
}

static bool read_enum(loader_t *loader, node_t *node, const DDS_XTypes_CompleteEnumeratedType *given) {
    node->width = bytes_for(given->header.common.bit_bound);
    node->count = given->literal_seq._length;
    if (node->width > 4 || !node->count) return refuse(loader, node, "is a malformed enum");
    if (!(node->literals = add_parts(loader, node, node->count, sizeof *node->literals))) return false;
    for (uint32_t i = 0; i < node->count; i++) {
        const DDS_XTypes_CompleteEnumeratedLiteral *literal = &given->literal_seq._buffer[i];
        uint32_t value = (uint32_t)literal->common.value;
        node->literals[i] = (literal_t){keep(loader->type, "%s", literal->detail.name).data, value};
        if (value > node->values) node->values = value;
    }
    return set_single(node, ENUM, 4, false);
}

static bool read_bitmask(node_t *node, const DDS_XTypes_CompleteBitmaskType *given) {
    for (uint32_t i = 0; i < given->flag_seq._length; i++)
        node->values |= UINT64_C(1) << given->flag_seq._buffer[i].common.position % 64;
    return set_single(node, BITMASK, bytes_for(given->header.common.bit_bound), false);
}

/* In CDR, a base's members simply come first. */
static bool read_struct(loader_t *loader, node_t *node, const DDS_XTypes_CompleteStructType *given) {
    node_t base = {.name = node->name, .kind = STRUCT};
    if (given->header.base_type._d != DDS_XTypes_TK_NONE &&
        !read_type(loader, &base, &given->header.base_type))
        return false;
    if (base.kind != STRUCT) return refuse(loader, node, "has a base that is no struct");
    node->kind = STRUCT;
    node->is_appendable = given->struct_flags & DDS_XTypes_IS_APPENDABLE;
    node->is_mutable = given->struct_flags & DDS_XTypes_IS_MUTABLE;
    node->count = base.count + given->member_seq._length;
    if (!(node->children = add_parts(loader, node, node->count, sizeof *node))) return false;
    if (base.count) memcpy(node->children, base.children, base.count * sizeof *node);
    for (uint32_t i = 0; i < given->member_seq._length; i++) {
        const DDS_XTypes_CompleteStructMember *member = &given->member_seq._buffer[i];
        node_t *child = &node->children[base.count + i];
        child->name = keep(loader->type, "%s", member->detail.name).data;
        child->id = member->common.member_id;
        child->is_key = member->common.member_flags & DDS_XTypes_IS_KEY;
        child->is_optional = member->common.member_flags & DDS_XTypes_IS_OPTIONAL;
        child->must_understand = child->is_key || member->common.member_flags & DDS_XTypes_IS_MUST_UNDERSTAND;
        if (!read_type(loader, child, &member->common.member_type_id)) return false;
    }
    return true;
}

static bool read_union(loader_t *loader, node_t *node, const DDS_XTypes_CompleteUnionType *given) {
    if (given->union_flags & DDS_XTypes_IS_MUTABLE) return refuse(loader, node, "is a mutable union");
    if (given->discriminator.common.member_flags & DDS_XTypes_IS_KEY)
        return refuse(loader, node, "is a union whose discriminator is a key");
    node->kind = UNION;
    node->is_appendable = given->union_flags & DDS_XTypes_IS_APPENDABLE;
    node->count = given->member_seq._length + 1;
    node_t *discriminator = node->children = add_parts(loader, node, node->count, sizeof *node);
    if (!discriminator) return false;
    discriminator->name = "_d";
    if (!read_type(loader, discriminator, &given->discriminator.common.type_id)) return false;
    if (discriminator->kind > ENUM || discriminator->kind == REAL || discriminator->size > 4 ||
        node->count < 2)
        return refuse(loader, node, "is a union whose discriminator Cyclone DDS cannot read");
    for (uint32_t i = 1; i < node->count; i++) {
        const DDS_XTypes_CompleteUnionMember *member = &given->member_seq._buffer[i - 1];
        node_t *child = &node->children[i];
        child->name = keep(loader->type, "%s", member->detail.name).data;
        child->is_default = member->common.member_flags & DDS_XTypes_IS_DEFAULT;
        child->label_count = member->common.label_seq._length;
        if (!(child->labels = add_parts(loader, child, child->label_count, sizeof(uint32_t)))) return false;
        for (uint32_t n = 0; n < child->label_count; n++)
            child->labels[n] =
                (uint32_t)member->common.label_seq._buffer[n] & UINT32_MAX >> (32 - 8 * discriminator->size);
        if (!child->label_count && !child->is_default) return refuse(loader, child, "has no label");
        if (!read_type(loader, child, &member->common.type_id)) return false;
    }
    return true;
}

static bool read_object(loader_t *loader, node_t *node, const DDS_XTypes_CompleteTypeObject *object) {
    const DDS_XTypes_CompleteSequenceType *sequence = &object->_u.sequence_type;
    const DDS_XTypes_CompleteArrayType *array = &object->_u.array_type;
    switch (object->_d) {
    case DDS_XTypes_TK_ALIAS: return read_type(loader, node, &object->_u.alias_type.body.common.related_type);
    case DDS_XTypes_TK_STRUCTURE: return read_struct(loader, node, &object->_u.struct_type);
    case DDS_XTypes_TK_UNION: return read_union(loader, node, &object->_u.union_type);
    case DDS_XTypes_TK_ENUM: return read_enum(loader, node, &object->_u.enumerated_type);
    case DDS_XTypes_TK_BITMASK: return read_bitmask(node, &object->_u.bitmask_type);
    case DDS_XTypes_TK_SEQUENCE:
        return read_sequence(loader, node, sequence->header.common.bound, &sequence->element.common.type);
    case DDS_XTypes_TK_ARRAY:
        return read_array(loader, node, array->header.common.bound_seq._length, NULL,
                          array->header.common.bound_seq._buffer, &array->element.common.type);
    case DDS_XTypes_TK_MAP: return refuse(loader, node, "is a map");
    case DDS_XTypes_TK_BITSET: return refuse(loader, node, "is a bitset");
    default: return refuse(loader, node, "is of an unknown kind");
    }
}

static bool read_named(loader_t *loader, node_t *node, const identifier_t *identifier) {
    for (uint32_t i = 0; i < loader->depth; i++) {
        if (!memcmp(loader->open[i]->_u.equivalence_hash, identifier->_u.equivalence_hash,
                    sizeof(type_hash_t)))
            return refuse(loader, node, "contains itself");
    }
    if (loader->depth == MAX_DEPTH) return refuse(loader, node, "is inside more than 32 types");
    dds_typeobj_t *object;
    if (dds_get_typeobj(loader->participant, (const dds_typeid_t *)identifier, 0, &object) != DDS_RETCODE_OK)
        return refuse(loader, node, "has a type that discovery has not described");
    loader->open[loader->depth++] = identifier;
    bool is_read = read_object(loader, node, &((const DDS_XTypes_TypeObject *)object)->_u.complete);
    loader->depth--;
    dds_free_typeobj(object);
    return is_read;
}

static bool read_type(loader_t *loader, node_t *node, const identifier_t *it) {
    switch (it->_d) {
    case DDS_XTypes_TK_BOOLEAN: return set_single(node, BOOLEAN, 1, false);
    case DDS_XTypes_TK_BYTE: return node->is_octet = set_single(node, INTEGER, 1, false);
    /* Cyclone announces int8 as this too. */
    case DDS_XTypes_TK_CHAR8: return node->is_character = set_single(node, INTEGER, 1, true);
    case DDS_XTypes_TK_INT16: return set_single(node, INTEGER, 2, true);
    case DDS_XTypes_TK_INT32: return set_single(node, INTEGER, 4, true);
    case DDS_XTypes_TK_INT64: return set_single(node, INTEGER, 8, true);
    case DDS_XTypes_TK_UINT16: return set_single(node, INTEGER, 2, false);
    case DDS_XTypes_TK_UINT32: return set_single(node, INTEGER, 4, false);
    case DDS_XTypes_TK_UINT64: return set_single(node, INTEGER, 8, false);
    case DDS_XTypes_TK_FLOAT32: return set_single(node, REAL, 4, false);
    case DDS_XTypes_TK_FLOAT64: return set_single(node, REAL, 8, false);
    case DDS_XTypes_TI_STRING8_SMALL:
    case DDS_XTypes_TI_STRING8_LARGE:
        node->bound =
            it->_d == DDS_XTypes_TI_STRING8_SMALL ? it->_u.string_sdefn.bound : it->_u.string_ldefn.bound;
        return set_single(node, STRING, sizeof(char *), false);
    case DDS_XTypes_TI_PLAIN_SEQUENCE_SMALL:
        return read_sequence(loader, node, it->_u.seq_sdefn.bound, it->_u.seq_sdefn.element_identifier);
    case DDS_XTypes_TI_PLAIN_SEQUENCE_LARGE:
        return read_sequence(loader, node, it->_u.seq_ldefn.bound, it->_u.seq_ldefn.element_identifier);
    case DDS_XTypes_TI_PLAIN_ARRAY_SMALL:
        return read_array(loader, node, it->_u.array_sdefn.array_bound_seq._length,
                          it->_u.array_sdefn.array_bound_seq._buffer, NULL,
                          it->_u.array_sdefn.element_identifier);
    case DDS_XTypes_TI_PLAIN_ARRAY_LARGE:
        return read_array(loader, node, it->_u.array_ldefn.array_bound_seq._length, NULL,
                          it->_u.array_ldefn.array_bound_seq._buffer, it->_u.array_ldefn.element_identifier);
    case DDS_XTypes_EK_COMPLETE: return read_named(loader, node, it);
    case DDS_XTypes_TI_STRONGLY_CONNECTED_COMPONENT: return refuse(loader, node, "contains itself");
    case DDS_XTypes_TK_FLOAT128: return refuse(loader, node, "is a long double");
    case DDS_XTypes_TK_CHAR16: return refuse(loader, node, "is a wchar");
    case DDS_XTypes_TI_STRING16_SMALL:
    case DDS_XTypes_TI_STRING16_LARGE: return refuse(loader, node, "is a wstring");
    case DDS_XTypes_TI_PLAIN_MAP_SMALL:
    case DDS_XTypes_TI_PLAIN_MAP_LARGE: return refuse(loader, node, "is a map");
    default: return refuse(loader, node, "is of an unknown kind");
    }
}

/* A member is a key only below keys. In a struct that is a key and names none, all are. */
static bool settle_keys(loader_t *loader, node_t *node, bool holds_keys, uint32_t depth) {
    if (depth > MAX_DEPTH) return refuse(loader, node, "is inside more than 32 types");
    if (node->is_key) {
        const node_t *element = node;
        while (element->kind == ARRAY) element = element->children;
        if (node->is_optional || element->kind == SEQUENCE || element->kind == UNION ||
            (element != node && element->kind >= STRING)) {
            return refuse(loader, node, "is a key of a kind that Cyclone DDS cannot compare");
        }
        node->is_in_place = node->kind == STRING && node->bound && node->bound < DDS_FIXED_KEY_MAX_SIZE;
    }
    if (is_single(node)) return true;
    bool names_keys = false;
    for (uint32_t i = 0; i < node->count; i++) names_keys |= node->children[i].is_key;
    for (node_t *child = node->children; child < node->children + node->count; child++) {
        child->is_key = node->kind == STRUCT && (names_keys ? holds_keys && child->is_key : node->is_key);
        if (!settle_keys(loader, child, child->is_key, depth + 1)) return false;
    }
    return true;
}

static uint64_t aligned(uint64_t offset, uint32_t align) { return (offset + align - 1) / align * align; }

static bool lay_out(loader_t *loader, node_t *node) {
    if (node->is_in_place) {
        node->size = node->bound + 1;
        node->align = 1;
    }
    if (is_single(node)) return true;
    uint64_t end = 0;
    node->align = 1;
    for (node_t *child = node->children; child < node->children + node->count; child++) {
        if (!lay_out(loader, child)) return false;
        uint32_t align = is_pointed_to(child) ? sizeof(void *) : child->align;
        /* A union's cases overlap. */
        uint64_t start =
            aligned(node->kind == UNION && child > node->children ? node->children->size : end, align);
        uint64_t stop = start + (is_pointed_to(child) ? sizeof(void *) : child->size);
        child->offset = (uint32_t)start;
        if (stop > end) end = stop;
        if (align > node->align) node->align = align;
    }
    if (node->kind == ARRAY) end *= node->bound;
    if (node->kind == SEQUENCE) end = sizeof(dds_sequence_t), node->align = sizeof(void *);
    if (end > MAX_SAMPLE_BYTES) return refuse(loader, node, "takes more than 16 MiB");
    node->size = (uint32_t)aligned(end ? end : 1, node->align);
    return true;
}

static void name_attributes(loader_t *loader, node_t *node) {
    type_t *type = loader->type;
    if (node->kind == STRUCT || node->kind == UNION) {
        for (node_t *child = node->children; child < node->children + node->count; child++) {
            child->path = keep(type, "%s%s%s", node->path.data, node->path.length ? "." : "", child->name);
            name_attributes(loader, child);
        }
    } else if (node->kind == ARRAY && node->bound <= MAX_SPREAD_ELEMENTS && is_single(node->children) &&
               !is_bytes(node)) {
        node->element_paths = block_add(&type->blocks, node->bound * sizeof *node->element_paths);
        for (uint32_t i = 0; i < node->bound; i++)
            node->element_paths[i] = keep(type, "%s.%u", node->path.data, i);
        loader->attributes += node->bound;
    } else {
        loader->attributes++;
    }
}

bool type_read(type_t *type, dds_entity_t participant, const char *name) {
    identifier_t identifier = {._d = DDS_XTypes_EK_COMPLETE};
    memcpy(identifier._u.equivalence_hash, &type->hash, sizeof type->hash);
    loader_t *loader = &(loader_t){.type = type, .participant = participant};
    node_t *root = &type->root;
    type->name = keep(type, "%s", name).data;
    root->path = (rebeca_text_t){"", 0};
    if (!read_type(loader, root, &identifier)) return false;
    if (root->kind != STRUCT && root->kind != UNION) return refuse(loader, root, "is no struct or union");
    if (!settle_keys(loader, root, true, 0) || !lay_out(loader, root)) return false;
    name_attributes(loader, root);
    if (loader->attributes > MAX_ATTRIBUTES) return refuse(loader, root, "makes more than 1,000 attributes");
    return describe(type) || refuse(loader, root, "has too many members for Cyclone DDS");
}

const node_t *case_of(const node_t *node, uint64_t discriminator) {
    const node_t *fallback = NULL;
    for (const node_t *child = node->children + 1; child < node->children + node->count; child++) {
        for (uint32_t i = 0; i < child->label_count; i++) {
            if (child->labels[i] == discriminator) return child;
        }
        if (child->is_default) fallback = child;
    }
    return fallback;
}
