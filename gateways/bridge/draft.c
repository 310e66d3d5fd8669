/* A list of attributes, and the text that they borrow. */

#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define BLOCK_BYTES 4096

struct bridge_block_t {
    struct bridge_block_t *earlier;
    size_t used, size;
    char bytes[];
};

void bridge_draft_clear(bridge_draft_t *draft) {
    draft->count = 0;
    draft->payload = (rebeca_bytes_t){NULL, 0};
    while (draft->blocks && (draft->blocks->earlier || draft->blocks->size > BLOCK_BYTES)) {
        struct bridge_block_t *block = draft->blocks;
        draft->blocks = block->earlier;
        free(block);
    }
    if (draft->blocks) draft->blocks->used = 0;
}

void bridge_draft_free(bridge_draft_t *draft) {
    bridge_draft_clear(draft);
    free(draft->blocks);
    free(draft->attributes);
    memset(draft, 0, sizeof *draft);
}

void bridge_draft_add(bridge_draft_t *draft, rebeca_attribute_t attribute) {
    if (draft->count == draft->capacity) {
        draft->capacity = draft->capacity * 2 + 16;
        draft->attributes = bridge_reallocate(draft->attributes, draft->capacity * sizeof attribute);
    }
    draft->attributes[draft->count++] = attribute;
}

void bridge_draft_set(bridge_draft_t *draft, rebeca_attribute_t attribute) {
    for (size_t i = 0; i < draft->count; i++) {
        if (bridge_same_text(draft->attributes[i].name, attribute.name)) {
            draft->attributes[i] = attribute;
            return;
        }
    }
    bridge_draft_add(draft, attribute);
}

char *bridge_draft_copy(bridge_draft_t *draft, const void *data, size_t length) {
    struct bridge_block_t *block = draft->blocks;
    if (!block || block->size - block->used <= length) {
        size_t size = length < BLOCK_BYTES ? BLOCK_BYTES : length + 1;
        block = bridge_reallocate(NULL, sizeof *block + size);
        *block = (struct bridge_block_t){.earlier = draft->blocks, .size = size};
        draft->blocks = block;
    }
    char *copy = block->bytes + block->used;
    if (length) memcpy(copy, data, length);
    copy[length] = 0;
    block->used += length + 1;
    return copy;
}

const rebeca_value_t *bridge_find(const rebeca_attribute_t *attributes, size_t count, const char *name) {
    rebeca_text_t wanted = {name, strlen(name)};
    for (size_t i = 0; i < count; i++) {
        if (bridge_same_text(attributes[i].name, wanted)) return &attributes[i].value;
    }
    return NULL;
}
