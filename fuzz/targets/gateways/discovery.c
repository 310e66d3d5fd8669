/* Names, ids, labels and literals do not repeat, since Cyclone refuses such a type before the gateway sees it. */

#include "discovery.h"

#include <dds/ddsi/ddsi_xt_typeinfo.h>

#define TYPES 8
/* Each enum has so many literals from 0 on, and a union no more labels. */
#define LABELS 4
/* Gives one of DDS's sequences so many zeroed items. */
#define FILL(sequence, count)                                                                                \
    ((sequence)._length = (count),                                                                           \
     (sequence)._buffer = block_add(maker->blocks, (sequence)._length * sizeof *(sequence)._buffer))

typedef DDS_XTypes_TypeIdentifier identifier_t;

typedef struct {
    input_t *input;
    block_t **blocks;
    /* Of the type that is being made. It mostly uses later ones. */
    uint32_t index;
} maker_t;

static DDS_XTypes_TypeObject objects[TYPES];

dds_return_t dds_get_typeobj(dds_entity_t entity, const dds_typeid_t *id, dds_duration_t timeout,
                             dds_typeobj_t **object) {
    (void)entity, (void)timeout;
    uint8_t index = ((const identifier_t *)id)->_u.equivalence_hash[0];
    if (index >= TYPES) return DDS_RETCODE_TIMEOUT;
    *object = (dds_typeobj_t *)&objects[index];
    return DDS_RETCODE_OK;
}

dds_return_t dds_free_typeobj(dds_typeobj_t *object) { return (void)object, DDS_RETCODE_OK; }

static uint32_t bound(maker_t *maker) {
    static const uint32_t large[] = {0, 16, 17, 255, 1 << 16, 1 << 24, 1u << 31, UINT32_MAX};
    return rarely(maker->input, 8) ? PICK(maker->input, large) : 1 + below(maker->input, 3);
}

static identifier_t named(maker_t *maker) {
    uint32_t later = maker->index + 1 + below(maker->input, 3);
    return (identifier_t){DDS_XTypes_EK_COMPLETE,
                          {.equivalence_hash = {(uint8_t)(rarely(maker->input, 64) ? later / 2 : later)}}};
}

static identifier_t *identifier(maker_t *maker) {
    static const uint8_t singles[] = {
        DDS_XTypes_TK_INT32,  DDS_XTypes_TK_BOOLEAN, DDS_XTypes_TK_BYTE,    DDS_XTypes_TK_CHAR8,
        DDS_XTypes_TK_INT16,  DDS_XTypes_TK_INT64,   DDS_XTypes_TK_UINT16,  DDS_XTypes_TK_UINT32,
        DDS_XTypes_TK_UINT64, DDS_XTypes_TK_FLOAT32, DDS_XTypes_TK_FLOAT64, DDS_XTypes_TI_STRING8_SMALL};
    static const uint8_t refused[] = {DDS_XTypes_TK_NONE, DDS_XTypes_TK_FLOAT128, DDS_XTypes_TK_CHAR16,
                                      DDS_XTypes_TI_STRING16_SMALL, DDS_XTypes_TI_PLAIN_MAP_SMALL};
    identifier_t *it = block_add(maker->blocks, sizeof *it);
    uint32_t kind = below(maker->input, 12);
    if (kind < 6 || (kind > 8 && maker->index + 3 >= TYPES)) {
        it->_d = rarely(maker->input, 200) ? PICK(maker->input, refused) : PICK(maker->input, singles);
    } else if (kind == 6) {
        it->_d = DDS_XTypes_TI_STRING8_LARGE;
        it->_u.string_ldefn.bound = bound(maker);
    } else if (kind == 7) {
        it->_d = DDS_XTypes_TI_PLAIN_SEQUENCE_LARGE;
        it->_u.seq_ldefn.bound = bound(maker);
        it->_u.seq_ldefn.element_identifier = identifier(maker);
    } else if (kind == 8) {
        it->_d = DDS_XTypes_TI_PLAIN_ARRAY_LARGE;
        DDS_XTypes_LBoundSeq *bounds = &it->_u.array_ldefn.array_bound_seq;
        FILL(*bounds, 1 + rarely(maker->input, 4));
        for (uint32_t i = 0; i < bounds->_length; i++) bounds->_buffer[i] = bound(maker);
        it->_u.array_ldefn.element_identifier = identifier(maker);
    } else {
        *it = named(maker);
    }
    return it;
}

static void name(const maker_t *maker, DDS_XTypes_CompleteMemberDetail *detail, uint32_t position) {
    snprintf(detail->name, sizeof detail->name, "m%u_%u", maker->index, position);
}

static void make_struct(maker_t *maker, DDS_XTypes_CompleteStructType *it) {
    static const uint16_t kinds[] = {DDS_XTypes_IS_FINAL, DDS_XTypes_IS_APPENDABLE, DDS_XTypes_IS_MUTABLE};
    static const uint16_t flags[] = {0, 0, 0, 0, DDS_XTypes_IS_KEY, DDS_XTypes_IS_OPTIONAL,
                                     DDS_XTypes_IS_MUST_UNDERSTAND};
    it->struct_flags = PICK(maker->input, kinds);
    if (rarely(maker->input, 16)) it->header.base_type = named(maker);
    FILL(it->member_seq, (1 + below(maker->input, 6)) % 6);
    for (uint32_t i = 0; i < it->member_seq._length; i++) {
        DDS_XTypes_CompleteStructMember *member = &it->member_seq._buffer[i];
        name(maker, &member->detail, i);
        member->common.member_id = below(maker->input, 2) << 8 | maker->index << 4 | i;
        member->common.member_flags = PICK(maker->input, flags);
        member->common.member_type_id = *identifier(maker);
    }
}

static void make_union(maker_t *maker, DDS_XTypes_CompleteUnionType *it) {
    it->union_flags = below(maker->input, 2) ? DDS_XTypes_IS_APPENDABLE : DDS_XTypes_IS_FINAL;
    it->discriminator.common.type_id = *identifier(maker);
    FILL(it->member_seq, 1 + below(maker->input, 2));
    for (uint32_t i = 0; i < it->member_seq._length; i++) {
        DDS_XTypes_CompleteUnionMember *member = &it->member_seq._buffer[i];
        name(maker, &member->detail, i);
        member->common.member_flags = i == 1 && below(maker->input, 2) ? DDS_XTypes_IS_DEFAULT : 0;
        FILL(member->common.label_seq, below(maker->input, 2) + !member->common.member_flags);
        for (uint32_t n = 0; n < member->common.label_seq._length; n++)
            member->common.label_seq._buffer[n] = (int32_t)(i + 2 * n);
        member->common.type_id = *identifier(maker);
    }
}

static void make_enum(maker_t *maker, DDS_XTypes_CompleteEnumeratedType *it) {
    it->header.common.bit_bound = (uint16_t)(8 << below(maker->input, 3));
    FILL(it->literal_seq, LABELS + 1);
    for (uint32_t i = 0; i <= LABELS; i++) {
        name(maker, &it->literal_seq._buffer[i].detail, i);
        it->literal_seq._buffer[i].common.value = (int32_t)(i ? i - 1 : LABELS + below(maker->input, 200));
    }
}

static void make_bitmask(maker_t *maker, DDS_XTypes_CompleteBitmaskType *it) {
    it->header.common.bit_bound = (uint16_t)(2 + below(maker->input, 63));
    FILL(it->flag_seq, 2);
    it->flag_seq._buffer[1].common.position = it->header.common.bit_bound - 1;
}

void discover(input_t *input, block_t **blocks) {
    static const uint8_t kinds[] = {DDS_XTypes_TK_STRUCTURE, DDS_XTypes_TK_STRUCTURE, DDS_XTypes_TK_UNION,
                                    DDS_XTypes_TK_ALIAS,     DDS_XTypes_TK_ENUM,      DDS_XTypes_TK_BITMASK};
    memset(objects, 0, sizeof objects);
    for (maker_t maker = {input, blocks, 0}; maker.index < TYPES; maker.index++) {
        DDS_XTypes_CompleteTypeObject *it = &objects[maker.index]._u.complete;
        switch (it->_d = PICK(input, kinds)) {
        case DDS_XTypes_TK_STRUCTURE: make_struct(&maker, &it->_u.struct_type); break;
        case DDS_XTypes_TK_UNION: make_union(&maker, &it->_u.union_type); break;
        case DDS_XTypes_TK_ALIAS: it->_u.alias_type.body.common.related_type = *identifier(&maker); break;
        case DDS_XTypes_TK_ENUM: make_enum(&maker, &it->_u.enumerated_type); break;
        default: make_bitmask(&maker, &it->_u.bitmask_type);
        }
    }
}
