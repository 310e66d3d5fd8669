/*
 * The DDS gateway's types and samples. A sample's attributes make a sample with the same attributes. Any
 * sample that is made from attributes, also from damaged ones, comes through Cyclone's CDR unchanged, by the
 * descriptor that the gateway has written.
 */

#include <dds/ddsi/ddsi_cdrstream.h>

#include "discovery.h"

/* Larger parts take long, and reach nothing new. */
#define MOST_BYTES 2048

static uint64_t bits(input_t *input) {
    static const uint64_t edges[] = {0x7f, 0x80, 0x8000, 0x7f800000, UINT64_C(1) << 63, INT64_MAX, UINT64_MAX};
    return rarely(input, 4) ? PICK(input, edges) : below(input, 5);
}

static void fill(const node_t *node, char *place, input_t *input, block_t **blocks);

static void fill_list(const node_t *node, char *place, input_t *input, block_t **blocks) {
    uint32_t count = node->bound, size = node->children->size;
    if (node->kind == SEQUENCE) {
        count = size > MOST_BYTES ? 0 : below(input, count && count < 3 ? count + 1 : 4);
        dds_sequence_t sequence = {count, count, block_add(blocks, count * size), false};
        memcpy(place, &sequence, sizeof sequence);
        place = (char *)sequence._buffer;
    }
    for (uint32_t i = 0; i < count; i++) fill(node->children, place + i * size, input, blocks);
}

static void fill_members(const node_t *node, char *holder, input_t *input, block_t **blocks) {
    for (const node_t *member = node->children; member < node->children + node->count; member++) {
        char *place = holder + member->offset;
        if (node->kind == UNION && member > node->children &&
            member != case_of(node, load_bits(node->children, holder)))
            continue;
        if (member->is_optional && (member->size > MOST_BYTES || !below(input, 3))) continue;
        if (is_pointed_to(member)) place = *(char **)(void *)place = block_add(blocks, member->size);
        fill(member, place, input, blocks);
    }
}

/* As Cyclone would have read it. */
static void fill(const node_t *node, char *place, input_t *input, block_t **blocks) {
    if (node->kind == STRING) {
        char *text = node->is_in_place ? place : (*(char **)(void *)place = block_add(blocks, 5));
        for (uint32_t i = 0; i < 4 && (!node->bound || i < node->bound); i++) text[i] = (char)below(input, 130);
    } else if (is_single(node)) {
        uint64_t value = node->kind == BOOLEAN   ? below(input, 2)
                         : node->kind == ENUM    ? node->literals[below(input, node->count)].value
                         : node->kind == BITMASK ? bits(input) & node->values
                                                 : bits(input);
        memcpy(place, &value, node->size);
    } else {
        (is_list(node) ? fill_list : fill_members)(node, place, input, blocks);
    }
}

static void check_cdr(const type_t *type, const void *sample, uint32_t version) {
    const uint32_t *ops = type->descriptor->m_ops;
    bridge_draft_t before = {0}, after = {0};
    dds_ostream_t out;
    dds_istream_t in;
    uint32_t end = 0;
    char *copy = bridge_allocate(type->root.size);
    dds_ostream_init(&out, 64, version);
    REQUIRE(dds_stream_write(&out, sample, ops));
    REQUIRE(dds_stream_normalize_data((char *)out.m_buffer, &end, out.m_index, false, version, ops));
    dds_istream_init(&in, out.m_index, out.m_buffer, version);
    dds_stream_read(&in, copy, ops);
    REQUIRE(!from_sample(type, sample, false, &before) == !from_sample(type, copy, false, &after));
    REQUIRE(same_attributes(&before, &after));
    dds_stream_free_sample(copy, ops);
    dds_ostream_fini(&out);
    bridge_draft_free(&before);
    bridge_draft_free(&after);
    free(copy);
}

static void damage(bridge_draft_t *draft, input_t *input) {
    rebeca_attribute_t *it = &draft->attributes[below(input, (uint32_t)draft->count)];
    uint32_t how = below(input, 6);
    if (how == 0) {
        *it = draft->attributes[--draft->count];
    } else if (how == 1) {
        it->value = draft->attributes[below(input, (uint32_t)draft->count)].value;
    } else if (how < 4 && it->value.type == REBECA_TEXT && it->value.as.text.length) {
        char *text = bridge_draft_copy(draft, it->value.as.text.data, it->value.as.text.length);
        text[below(input, (uint32_t)it->value.as.text.length)] = (char)below(input, 128);
        it->value.as.text.data = text;
    } else {
        it->value = (rebeca_value_t){how % 2 ? REBECA_INTEGER : REBECA_DOUBLE, {.integer = (int64_t)bits(input)}};
    }
}

static void check_sample(const type_t *type, const void *sample, input_t *input) {
    bridge_draft_t draft = {0}, again = {0};
    builder_t builder = {0};
    bridge_buffer_t key = {0};
    append_key(&key, type, sample);
    if (!from_sample(type, sample, false, &draft)) {
        const void *made = to_sample(&builder, type, draft.attributes, draft.count, false);
        REQUIRE(made && !from_sample(type, made, false, &again) && same_attributes(&draft, &again));
        REQUIRE(to_sample(&builder, type, draft.attributes, draft.count, true));
        for (int round = 0; round < 4; round++) {
            if ((made = to_sample(&builder, type, draft.attributes, draft.count, false)))
                check_cdr(type, made, type->has_xcdr1 && below(input, 2) ? 1 : 2);
            builder.fills_missing = below(input, 2);
            if (draft.count) damage(&draft, input);
        }
    }
    builder_free(&builder);
    bridge_draft_free(&draft);
    bridge_draft_free(&again);
    free(key.data);
}

void fuzz_samples(input_t *input) {
    type_t type = {0};
    discover(input, &type.blocks);
    bool is_read = type_read(&type, 0, "it");
    REQUIRE(is_read == !*type.refusal);
    if (is_read && type.root.size <= MOST_BYTES) {
        char *sample = block_add(&type.blocks, type.root.size);
        fill(&type.root, sample, input, &type.blocks);
        check_sample(&type, sample, input);
    }
    blocks_free(&type.blocks);
}
