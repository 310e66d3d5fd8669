/* An input, as parts or as a row of choices, and the jobs that take one. */

#ifndef INPUT_H
#define INPUT_H

#include <stdio.h>
#include <stdlib.h>

#include "convert.h"

/* The library's own messages go nowhere, so a failure is known by its line in the backtrace. */
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

typedef struct {
    const uint8_t *at, *end;
} input_t;

/* Zeros follow the last byte. */
static inline uint32_t below(input_t *input, uint32_t bound) {
    return input->at < input->end ? *input->at++ % bound : 0;
}

#define PICK(input, list) (list)[below(input, sizeof(list) / sizeof *(list))]

/* True once in `times`, and never past the end. */
static inline bool rarely(input_t *input, uint32_t times) { return below(input, times) == times - 1; }

/* Up to the next zero byte. Free it. */
char *take_part(input_t *input);
bool same_attributes(const bridge_draft_t *one, const bridge_draft_t *other);

void fuzz_body(input_t *input);
void fuzz_routes(input_t *input);
/* The same, with a file that is made of choices. */
void fuzz_filters(input_t *input);
void fuzz_samples(input_t *input);

#endif
