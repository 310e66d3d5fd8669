/* Types that discovery has told of, and the conversion of their samples to and from attributes. */

#ifndef TYPE_H
#define TYPE_H

#include <dds/dds.h>

#include "convert.h"

/* Those up to STRING are single values. */
typedef enum { BOOLEAN, INTEGER, REAL, ENUM, BITMASK, STRING, ARRAY, SEQUENCE, STRUCT, UNION } kind_t;

typedef struct {
    const char *name;
    uint32_t value;
} literal_t;

/* One use of a type, with its place in a sample's memory. A tree of these shares nothing. */
typedef struct node_t {
    kind_t kind;
    /* Its name as a member, and its attribute's. Inside a list there is no attribute. */
    const char *name;
    rebeca_text_t path;
    /* The offset counts from the struct, union or element that holds it. */
    uint32_t offset, size, align;
    uint32_t id;
    bool is_key, is_optional, must_understand;

    bool is_signed, is_octet, is_character;
    /* ENUM: the bytes that it has in CDR. */
    uint32_t width;
    /* ENUM: the highest value. BITMASK: the flags. */
    uint64_t values;
    literal_t *literals;
    /* An array's length, or the most that a string or a sequence may have. 0 is no bound. */
    uint32_t bound;
    /* A short key is held in place, and any other string by a pointer. */
    bool is_in_place;

    /* A list's element, a struct's members, or a union's discriminator and then its cases. */
    struct node_t *children;
    /* Of the children, or of the literals. */
    uint32_t count;
    bool is_appendable, is_mutable;
    /* A short array has an attribute for each element. */
    rebeca_text_t *element_paths;

    /* As a case of a union. */
    uint32_t *labels, label_count;
    bool is_default;
} node_t;

/* Blocks that are freed together. */
typedef struct block_t block_t;
/* Zeroed. */
void *block_add(block_t **blocks, size_t size);
void blocks_free(block_t **blocks);

typedef struct {
    uint8_t bytes[14];
} type_hash_t;

/* It does not change once it is loaded. */
typedef struct type_t {
    struct type_t *next;
    type_hash_t hash;
    const char *name;
    /* Why it cannot be mapped, or empty. The rest is set only then. */
    char refusal[300];
    node_t root;
    dds_topic_descriptor_t *descriptor;
    /* Cyclone has it only for final types without optional members. */
    bool has_xcdr1;
    /* Whether the descriptor has its type information. */
    bool is_announced;
    block_t *blocks;
} type_t;

static inline bool is_single(const node_t *node) { return node->kind <= STRING; }
static inline bool is_list(const node_t *node) { return node->kind == ARRAY || node->kind == SEQUENCE; }
static inline bool is_bytes(const node_t *node) { return is_list(node) && node->children->is_octet; }
/* An optional string is its own pointer. */
static inline bool is_pointed_to(const node_t *node) { return node->is_optional && node->kind != STRING; }

/* --- library.c */

struct ddsi_domaingv;

/*
 * Before any type is fetched: has Cyclone read the int8 and uint8 of newer peers as it does its own. Left
 * to itself, it crashes on them.
 */
void teach_kinds(struct ddsi_domaingv *domain);
/* By an endpoint's two ids of it. NULL while parts have not come, which it then asks for without waiting. */
type_t *type_load(dds_entity_t participant, struct ddsi_domaingv *domain, type_hash_t hash,
                  type_hash_t minimal, const char *name);
void type_free(type_t *type);

/* --- type.c */

/* Fills in the type that has this `hash`, or is false and sets its `refusal`. */
bool type_read(type_t *type, dds_entity_t participant, const char *name);
/* The union's case for this discriminator, or NULL. */
const node_t *case_of(const node_t *node, uint64_t discriminator);

/* --- descriptor.c */

/* Makes the descriptor, all but its type information. False if it is too large. */
bool describe(type_t *type);

/* --- from_sample.c */

/* The bits of a boolean, an integer, an enum or a bitmask, without a sign. */
uint64_t load_bits(const node_t *node, const void *place);
/* Whether this child of a struct or a union has a part in the sample. */
bool is_chosen(const node_t *node, const node_t *child, const char *place);
/* Adds attributes, which borrow the sample. It gives NULL or the cause, which lasts as the draft does. */
const char *from_sample(const type_t *type, const void *sample, bool only_keys, bridge_draft_t *draft);
/* Appends bytes that tell the sample's instance from the others. */
void append_key(bridge_buffer_t *buffer, const type_t *type, const void *sample);

/* --- to_sample.c */

/* Start with zeros. It is used again and again, by one thread. */
typedef struct {
    /* Whether a member without an attribute is zero, rather than an error. */
    bool fills_missing;
    /* The rest is its own. */
    bool only_keys;
    const rebeca_attribute_t *attributes;
    size_t count, cursor, allocated;
    block_t *blocks;
    bridge_draft_t texts;
    char cause[400];
} builder_t;

/* A sample that lasts until the next call, or NULL and a `cause`. */
void *to_sample(builder_t *builder, const type_t *type, const rebeca_attribute_t *attributes, size_t count,
                bool only_keys);
void builder_free(builder_t *builder);

#endif
