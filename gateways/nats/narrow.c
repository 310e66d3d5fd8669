/*
 * The subjects on which a message can match a filter. It reads the code of docs/reference/filter-code.md, which the
 * library has checked. Whatever says nothing about the subject leaves the route's whole pattern.
 */

#include <stdlib.h>
#include <string.h>

#include "gateway.h"

enum { AND = 0x01, OR = 0x02, COMPARE = 0x03, IN = 0x04, LIKE = 0x05 };
enum { EQUALS = 0x00 };
enum { FALSE = 0x00, TRUE = 0x01, INTEGER = 0x20, TEXT = 0x60 };
enum { ANY_CHARACTER = 0xfe };

typedef struct {
    const uint8_t *at, *end;
} code_t;

/* Where an attribute is in the subject: behind `before` bytes of the pattern, and ahead of `after`. */
typedef struct {
    const char *pattern, *after;
    size_t before;
    bool is_rest;
} place_t;

static uint64_t take_varint(code_t *code) {
    uint64_t number = 0;
    for (int shift = 0;; shift += 7) {
        number |= (uint64_t)(*code->at & 0x7f) << shift;
        if (*code->at++ < 0x80) return number;
    }
}

static code_t take_content(code_t *code) {
    size_t length = (size_t)take_varint(code);
    code->at += length;
    return (code_t){code->at - length, code->at};
}

static rebeca_text_t as_text(code_t code) {
    return (rebeca_text_t){(const char *)code.at, (size_t)(code.end - code.at)};
}

static bool find_place(const route_t *route, rebeca_text_t name, place_t *place) {
    *place = (place_t){bridge_template_pattern(route->subject), "", 0, true};
    for (size_t i = 0; i < route->set_count; i++) {
        if (bridge_same_text(route->set[i].name, name)) return false;
    }
    if (bridge_same_text((rebeca_text_t){route->subject_name, strlen(route->subject_name)}, name))
        return true;
    const char *wildcard = bridge_template_wildcard(route->subject, name);
    if (wildcard)
        *place = (place_t){place->pattern, wildcard + 1, (size_t)(wildcard - place->pattern),
                           *wildcard == '>'};
    return wildcard;
}

/* Adds the subject with this text in that place. False if it would not stay text there. */
static bool add_text(const route_t *route, const place_t *place, rebeca_text_t text, const char *tail,
                     subjects_t *subjects) {
    if (place->before + text.length + strlen(place->after) > MAX_SUBJECT_BYTES ||
        !bridge_template_takes(route->subject, text, place->is_rest))
        return false;
    bridge_buffer_t subject = {0};
    bridge_append(&subject, place->pattern, place->before);
    bridge_append(&subject, text.data, text.length);
    bridge_appendf(&subject, "%s%s", tail, place->after);
    subjects_add_common(subjects, place->pattern, &(subjects_t){&subject.data, 1});
    free(subject.data);
    return true;
}

static bool add_literal(const route_t *route, const place_t *place, code_t *code, subjects_t *subjects) {
    uint8_t tag = *code->at++;
    if (tag == TEXT) return add_text(route, place, as_text(take_content(code)), "", subjects);
    if (tag == FALSE || tag == TRUE)
        return add_text(route, place, tag ? (rebeca_text_t){"true", 4} : (rebeca_text_t){"false", 5}, "",
                        subjects);
    /* Several tokens can spell a number in too many ways. */
    if (tag != INTEGER || place->is_rest) return false;
    uint64_t zigzag = take_varint(code);
    int64_t number = (int64_t)(zigzag >> 1) ^ -(int64_t)(zigzag & 1);
    bridge_buffer_t text = {0};
    bridge_append_integer(&text, number);
    add_text(route, place, (rebeca_text_t){text.data, text.length}, "", subjects);
    /* A double that equals it may be spelled without a dot, as 1e+06 is. */
    text.length = 0;
    bridge_append_double(&text, (double)number);
    add_text(route, place, (rebeca_text_t){text.data, text.length}, "", subjects);
    free(text.data);
    return true;
}

/* The whole tokens ahead of the pattern's first wildcard. */
static bool add_prefix(const route_t *route, const place_t *place, code_t pattern, subjects_t *subjects) {
    code_t plain = {pattern.at, pattern.at};
    while (plain.end < pattern.end && *plain.end < ANY_CHARACTER) plain.end++;
    if (plain.end == pattern.end) return add_text(route, place, as_text(plain), "", subjects);
    plain.end = memrchr(plain.at, '.', as_text(plain).length);
    return place->is_rest && plain.end && add_text(route, place, as_text(plain), ".>", subjects);
}

static bool add_predicate(const route_t *route, uint8_t opcode, code_t content, subjects_t *subjects) {
    place_t place;
    if (opcode != COMPARE && opcode != IN && opcode != LIKE) return false;
    if (!find_place(route, as_text(take_content(&content)), &place)) return false;
    if (opcode == LIKE) return add_prefix(route, &place, content, subjects);
    if (opcode == COMPARE && *content.at++ != EQUALS) return false;
    while (content.at < content.end) {
        if (!add_literal(route, &place, &content, subjects)) return false;
    }
    return true;
}

static void add_intersection(subjects_t *subjects, const subjects_t *one, const subjects_t *other) {
    for (size_t i = 0; i < one->count; i++) subjects_add_common(subjects, one->all[i], other);
}

/* Takes one node. The library bounds how deep they nest. */
static void add_node(const route_t *route, code_t *code, subjects_t *subjects) {
    const char *whole = bridge_template_pattern(route->subject);
    uint8_t opcode = *code->at++;
    code_t content = take_content(code);
    if (opcode == OR) {
        while (content.at < content.end) add_node(route, &content, subjects);
    } else if (opcode == AND) {
        subjects_t all = {0};
        subjects_add(&all, whole);
        while (content.at < content.end) {
            subjects_t child = {0}, earlier = all;
            add_node(route, &content, &child);
            all = (subjects_t){0};
            add_intersection(&all, &earlier, &child);
            subjects_clear(&earlier);
            subjects_clear(&child);
        }
        for (size_t i = 0; i < all.count; i++) subjects_add(subjects, all.all[i]);
        subjects_clear(&all);
    } else if (!add_predicate(route, opcode, content, subjects)) {
        subjects_add(subjects, whole);
    }
}

static void add_filter(const route_t *route, rebeca_filter_t filter, subjects_t *subjects) {
    add_node(route, &(code_t){filter.code, filter.code + filter.length}, subjects);
}

void narrow_to_filter(route_t *route) {
    void *code = bridge_allocate(REBECA_MAX_FILTER_CODE);
    rebeca_filter_t filter;
    if (rebeca_filter_compile(bridge_route_filter(route->shared), NULL, 0, code, REBECA_MAX_FILTER_CODE,
                              &filter, NULL) == REBECA_OK) {
        add_filter(route, filter, &route->subjects);
    } else {
        subjects_add(&route->subjects, bridge_template_pattern(route->subject));
    }
    free(code);
}

/* A filter that all of the route's notifications match: its own, and the values of its `set`. */
static bool compile_offer(const route_t *route, void *code, rebeca_filter_t *offer) {
    rebeca_value_t *values = bridge_allocate((route->set_count + 1) * sizeof *values);
    bridge_buffer_t text = {0};
    bridge_appendf(&text, "(%s)", bridge_route_filter(route->shared));
    for (size_t i = 0; i < route->set_count; i++) {
        rebeca_text_t name = route->set[i].name;
        values[i] = route->set[i].value;
        if (!memchr(name.data, '"', name.length))
            bridge_appendf(&text, " AND \"%.*s\" = %%%zu", (int)name.length, name.data, i);
    }
    rebeca_status_t status =
        rebeca_filter_compile(text.data, values, route->set_count, code, REBECA_MAX_FILTER_CODE, offer, NULL);
    free(text.data);
    free(values);
    return status == REBECA_OK;
}

void narrow_to_demand(route_t *route, size_t count) {
    void *code = bridge_allocate(REBECA_MAX_FILTER_CODE);
    rebeca_filter_t offer, filter;
    subjects_t asked = {0};
    bool has_offer = compile_offer(route, code, &offer);
    for (size_t i = 0; i < count && !subjects_have(&asked, bridge_template_pattern(route->subject)); i++) {
        bool overlaps = true;
        filter.code = bridge_demand_code(route->cluster->bridge, i, &filter.length);
        if (has_offer && rebeca_filter_overlaps(offer, filter, &overlaps) != REBECA_OK) overlaps = true;
        if (overlaps) add_filter(route, filter, &asked);
    }
    LOCK(route);
    subjects_clear(&route->demanded);
    add_intersection(&route->demanded, &route->subjects, &asked);
    route->has_new_demand = true;
    SIGNAL(route);
    UNLOCK(route);
    subjects_clear(&asked);
    free(code);
}
