/*
 * A message's body, and its header against loops. The shortcut for flat JSON gives what Jansson does, and
 * what was read comes back from the JSON that is written for it.
 */

#include <jansson.h>

#include "input.h"
#include "internal.h"

static bool repeats_a_name(const bridge_draft_t *draft) {
    for (size_t i = 0; i < draft->count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (bridge_same_text(draft->attributes[earlier].name, draft->attributes[i].name)) return true;
        }
    }
    return false;
}

static void check_written(const bridge_draft_t *draft) {
    bridge_buffer_t json = {0};
    bridge_draft_t again = {0};
    bridge_to_json(&json, draft->attributes, draft->count, draft->payload.data, draft->payload.length);
    REQUIRE(repeats_a_name(draft) ||
            (!bridge_from_json(&again, json.data, json.length) && same_attributes(draft, &again)));
    bridge_draft_free(&again);
    free(json.data);
}

/* A byte order mark keeps the shortcut away. */
static void check_shortcut(const void *text, size_t length) {
    bridge_draft_t quick = {0}, slow = {0};
    bridge_buffer_t marked = {0};
    bridge_append(&marked, "\xef\xbb\xbf", 3);
    bridge_append(&marked, text, length);
    if (bridge_from_flat_json(&quick, text, length)) {
        REQUIRE(!bridge_from_json(&slow, marked.data, marked.length));
    }
    REQUIRE(same_attributes(&quick, &slow));
    bridge_draft_free(&quick);
    bridge_draft_free(&slow);
    free(marked.data);
}

static void check_via(input_t *input) {
    bridge_buffer_t names = {0}, printed = {0};
    char *via = take_part(input);
    bridge_append_printable(&printed, via);
    REQUIRE(bridge_is_utf8(printed.data, printed.length) && !strpbrk(printed.data, "\n\r\033"));
    bridge_via_merge(&names, via);
    size_t once = names.length;
    bridge_via_merge(&names, via);
    REQUIRE(names.length == once);
    for (char *name = strtok(via, ","); name; name = strtok(NULL, ","))
        REQUIRE(bridge_via_has((rebeca_text_t){names.data, names.length}, name));
    free(via);
    free(names.data);
    free(printed.data);
}

void fuzz_body(input_t *input) {
    size_t length = (size_t)(input->end - input->at);
    json_t *string = json_stringn((const char *)input->at, length);
    REQUIRE(bridge_is_utf8(input->at, length) == (string != NULL));
    json_decref(string);
    check_shortcut(input->at, length);
    for (bridge_body_t body = {BRIDGE_JSON, "value"}; body.format <= BRIDGE_VALUE; body.format++) {
        bridge_draft_t draft = {0};
        if (!bridge_from_body(&draft, &body, input->at, length)) check_written(&draft);
        bridge_draft_free(&draft);
    }
    check_via(input);
}
