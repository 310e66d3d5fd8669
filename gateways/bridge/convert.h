/*
 * Conversions for middleware that has only an address and a body: attributes to and from JSON, as in
 * docs/reference/files.md, and to and from the levels of a topic or a subject.
 *
 * A function that returns text gives NULL, or the cause of its failure.
 */

#ifndef BRIDGE_CONVERT_H
#define BRIDGE_CONVERT_H

#include <string.h>

#include "bridge.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Zeroed memory, and a text. Free both. */
void *bridge_allocate(size_t size);
char *bridge_format(const char *format, ...) BRIDGE_PRINTF(1);

/* Bytes that grow. Start with zeros, and free `data`. A zero byte follows what was appended. */
typedef struct bridge_buffer_t {
    char *data;
    size_t length, capacity;
} bridge_buffer_t;

/* Makes room for this many more bytes, and a zero. */
void bridge_reserve(bridge_buffer_t *buffer, size_t length);

static inline void bridge_append(bridge_buffer_t *buffer, const void *data, size_t length) {
    if (buffer->length + length >= buffer->capacity) bridge_reserve(buffer, length);
    if (length) memcpy(buffer->data + buffer->length, data, length);
    buffer->data[buffer->length += length] = 0;
}

void bridge_appendf(bridge_buffer_t *buffer, const char *format, ...) BRIDGE_PRINTF(2);
void bridge_append_integer(bridge_buffer_t *buffer, int64_t number);
/* The shortest text that reads back the same, and as a double. */
void bridge_append_double(bridge_buffer_t *buffer, double number);
/* False unless all of the text is a number within a double's range. */
bool bridge_read_double(const char *text, const char *end, double *number);

static inline bool bridge_same_text(rebeca_text_t one, rebeca_text_t other) {
    return one.length == other.length && (one.length == 0 || memcmp(one.data, other.data, one.length) == 0);
}

/* A notification in the making. Start with zeros. It is used again and again, by one thread. */
typedef struct bridge_draft_t {
    rebeca_attribute_t *attributes;
    size_t count;
    /* From the key "$payload". */
    rebeca_bytes_t payload;
    /* The rest is its own. */
    size_t capacity;
    struct bridge_block_t *blocks;
    char cause[256];
} bridge_draft_t;

void bridge_draft_clear(bridge_draft_t *draft);
void bridge_draft_free(bridge_draft_t *draft);
/* Adds an attribute, which goes on borrowing its name and value. */
void bridge_draft_add(bridge_draft_t *draft, rebeca_attribute_t attribute);
/* The same, in the place of one that has its name. */
void bridge_draft_set(bridge_draft_t *draft, rebeca_attribute_t attribute);
/* A copy that lasts until the draft is cleared. A zero byte follows it. */
char *bridge_draft_copy(bridge_draft_t *draft, const void *data, size_t length);

/* The value of that name, or NULL. */
const rebeca_value_t *bridge_find(const rebeca_attribute_t *attributes, size_t count, const char *name);

/* Adds those of these names, as in BRIDGE_VIA_ATTRIBUTE, that the buffer lacks. */
void bridge_via_merge(bridge_buffer_t *names, const char *via);

#define BRIDGE_MAX_JSON_BYTES (8 << 20)

struct json_t;
/* Reads one of Jansson's values that is no plain object. The value lasts until the draft is cleared. */
const char *bridge_value_from_json(bridge_draft_t *draft, struct json_t *json, rebeca_value_t *value);

/* Adds the fields of a JSON object. The cause lasts until the draft is used again. */
const char *bridge_from_json(bridge_draft_t *draft, const void *json, size_t length);
/* Appends a JSON object. */
void bridge_to_json(bridge_buffer_t *buffer, const rebeca_attribute_t *attributes, size_t count,
                    const void *payload, size_t payload_length);
void bridge_value_to_json(bridge_buffer_t *buffer, const rebeca_value_t *value);
/* Appends a JSON string. */
void bridge_append_quoted(bridge_buffer_t *buffer, const char *text, size_t length);
bool bridge_is_utf8(const void *data, size_t length);

/* A route's keys `format` and `value_attribute`. */
typedef struct bridge_body_t {
    enum { BRIDGE_JSON, BRIDGE_BYTES, BRIDGE_VALUE } format;
    const char *value_name;
} bridge_body_t;

bridge_body_t bridge_body(bridge_table_t *table);
/* Fills an empty draft, which may borrow `data`. */
const char *bridge_from_body(bridge_draft_t *draft, const bridge_body_t *body, const void *data,
                             size_t length);
/* Replaces the buffer's content with the body, or else with the cause. */
const char *bridge_to_body(bridge_buffer_t *buffer, const bridge_body_t *body,
                           const rebeca_attribute_t *attributes, size_t count, const void *payload,
                           size_t payload_length);

/* How a middleware spells its addresses. */
typedef struct bridge_syntax_t {
    /* Between levels, and the wildcards for one level and for the rest: '/', '+' and '#' in MQTT. */
    char separator, one, rest;
    /* Further characters that no value may hold, beside control characters. */
    const char *forbidden;
    bool has_empty_levels;
    /* A level does not replace a number or a boolean of its name that is spelled like it. */
    bool keeps_types;
} bridge_syntax_t;

/*
 * An address such as "plant/{hall}/temp/{rest...}". A level is literal, a wildcard, `{NAME}`, or as the
 * last one `{NAME...}`, which stands for all remaining levels.
 */
typedef struct bridge_template_t bridge_template_t;

/* Reads a required key, and gives NULL if that is wrong. An outbound template has no wildcards. */
bridge_template_t *bridge_template(bridge_table_t *table, const char *key, const bridge_syntax_t *syntax,
                                   int direction);
void bridge_template_free(bridge_template_t *address);
/* What to subscribe to: the template, with wildcards for its names. */
const char *bridge_template_pattern(const bridge_template_t *address);
/* Its names in order, and then NULL. */
const char *bridge_template_name(const bridge_template_t *address, size_t index);
/* Whether the template has this name. */
bool bridge_template_has(const bridge_template_t *address, rebeca_text_t name);
/* The wildcard within its pattern that stands for this name, or NULL. */
const char *bridge_template_wildcard(const bridge_template_t *address, rebeca_text_t name);
/* Whether text stays one literal level, or with `is_rest` any number of them. */
bool bridge_template_takes(const bridge_template_t *address, rebeca_text_t text, bool is_rest);
/* Whether `actual` matches. Unless `draft` is NULL, it gets the named levels as text that borrows `actual`.
 */
bool bridge_template_capture(const bridge_template_t *address, const char *actual, bridge_draft_t *draft);
/*
 * Replaces the buffer's content with the address for these attributes, or else with the cause. It fails
 * for a value that is missing, is bytes, or would add a level or a wildcard.
 */
const char *bridge_template_expand(const bridge_template_t *address, const rebeca_attribute_t *attributes,
                                   size_t count, bridge_buffer_t *buffer);

#ifdef __cplusplus
}
#endif

#endif
