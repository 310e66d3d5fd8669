/* REBECA_BYTES_NEEDED against rebeca_bytes_needed, wherever this runs. */
#include "cpu.h"
#include "rebeca.h"

/* LIMIT_NAMES(each) is each(links) and so on, and GIVEN(set) is set(links, limits.links) and so on. */
static rebeca_limits_t limits;

#define SMALL(set) set(links, 2) set(window_bytes, 16) set(frame_bytes, 64 + 64)
static uint8_t block[REBECA_BYTES_NEEDED(SMALL)];

static uint32_t below(uint32_t bound) {
    static uint32_t state = 0x9e3779b9;
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    return state % bound;
}

/* Returns whether the limits are in range. */
static bool compare(void) {
    const rebeca_options_t options = {.size = sizeof options, .limits = &limits};
    size_t needed;
    if (rebeca_bytes_needed(&options, &needed) != REBECA_OK) return false;
    unsigned long long stated = REBECA_BYTES_NEEDED(GIVEN);
    /* Every queue is reckoned as if all subscriptions shared it. */
    size_t spare = needed / 50 + 256 + 8 * limits.queues * limits.subscriptions;
#ifdef FEWER_SWITCHES
    if (!limits.keys || !limits.urgent_bytes || !limits.transactions || !limits.concept_bytes) spare = 1 << 30;
#endif
    if (stated >= needed && stated <= needed + spare) return true;
#define PRINT(name) console_print(#name " = "), console_print_number(limits.name), console_print(", ");
    LIMIT_NAMES(PRINT)
    console_print("needs ");
    console_print_number((int64_t)needed);
    console_print(", but the macro says ");
    console_print_number((int64_t)stated);
    halt(".");
}

int main(void) {
    static const rebeca_limits_t small = REBECA_LIMITS(SMALL);
    const rebeca_options_t options = {.size = sizeof options, .limits = &small, .id = 1};
    rebeca_t *broker;
    if (small.links != 2 || small.frame_bytes != 128 || small.entries != 0) halt("wrong limits");
    if (rebeca_init(&options, block, sizeof block, NULL, 0, &broker)) halt("the block is too small");

    limits.size = sizeof limits;
    if (rebeca_preset_limits(REBECA_PRESET_DEVICE, &limits) || !compare()) halt("no preset");
    for (int compared = 0; compared < 20000; compared += compare()) {
#define VARY(name) limits.name = below(1u << below(is_bytes(#name) ? 19 : 9));
#define is_bytes(name) (sizeof name > 6 && name[sizeof name - 7] == '_')
        LIMIT_NAMES(VARY)
#ifdef WITHOUT_SESSIONS
        limits.sessions = limits.transactions = 0;
#endif
    }
    return 0;
}
