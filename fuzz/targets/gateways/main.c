/* What the gateways read by their own code. The first byte says which part gets the rest. */

#include <math.h>

#include "input.h"

char *take_part(input_t *input) {
    size_t length = strnlen((const char *)input->at, (size_t)(input->end - input->at));
    char *part = memcpy(bridge_allocate(length + 1), input->at, length);
    input->at += length + (input->at + length < input->end);
    return part;
}

static bool same_value(const rebeca_value_t *one, const rebeca_value_t *other) {
    if (one->type != other->type) return false;
    if (one->type == REBECA_BOOLEAN) return one->as.boolean == other->as.boolean;
    if (one->type == REBECA_TEXT || one->type == REBECA_BYTES)
        return bridge_same_text(one->as.text, other->as.text);
    if (one->type == REBECA_DOUBLE && isnan(one->as.real)) return isnan(other->as.real);
    return one->as.integer == other->as.integer;
}

bool same_attributes(const bridge_draft_t *one, const bridge_draft_t *other) {
    for (size_t i = 0; i < one->count && i < other->count; i++) {
        const rebeca_attribute_t *left = &one->attributes[i], *right = &other->attributes[i];
        if (!bridge_same_text(left->name, right->name) || !same_value(&left->value, &right->value))
            return false;
    }
    return one->count == other->count &&
           bridge_same_text((rebeca_text_t){one->payload.data, one->payload.length},
                            (rebeca_text_t){other->payload.data, other->payload.length});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) return 0;
    input_t input = {data + 1, data + size};
    (*data == 'b' ? fuzz_body : *data == 'r' ? fuzz_routes : *data == 'f' ? fuzz_filters : fuzz_samples)(&input);
    return 0;
}
