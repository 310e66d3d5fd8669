/*
 * Prints the macros that size a broker's block, for the end of rebeca.h. It runs on the target,
 * and learns their terms from rebeca_bytes_needed, so they follow every change of the tables.
 *
 * The size is a sum of limits and of products of two limits, as in links * frame_bytes, but for
 * padding and for the two kinds of limits that `raised` and `switches` list.
 */
#include "cpu.h"
#include "rebeca.h"

/* LIMIT_NAMES(each) is each(links) each(subscriptions) and so on. */
#define INDEX(name) name##_,
#define NAME(name) #name,
enum { LIMIT_NAMES(INDEX) LIMITS };
static const char *const names[] = {LIMIT_NAMES(NAME)};

/* Buffers that are raised to hold the largest notification. */
static const int raised[] = {send_bytes_, queue_bytes_};
/* Limits that take a buffer with them when they are 0. */
static const int switches[] = {subscriptions_, plugins_, alias_bytes_, advertisements_, scopes_,
                               sessions_, outbox_bytes_, identities_,
/* Each doubles the time that this takes. Without these, the macros ask too much where one is 0. */
#ifndef FEWER_SWITCHES
                               keys_, urgent_bytes_, transactions_, concept_bytes_
#endif
};

#define COUNT(array) (int)(sizeof(array) / sizeof *(array))
/* Factors are in 256ths. */
#define ONE 256
/* Over this distance, padding repeats. */
#define STEP 1024
#define SAMPLES 3000

typedef struct {
    uint32_t of[LIMITS];
} point_t;

typedef struct {
    int32_t constant, single[LIMITS], pair[LIMITS][LIMITS];
} sum_t;

/* What each of `raised` is at least: whole bytes, more if there are sessions, and a factor for each
 * other limit. */
static struct {
    int32_t constant, for_sessions, single[LIMITS];
} floors[COUNT(raised)];
static bool is_off[LIMITS];

/* Prints a text, with a limit's name for each @ and a number for each %. */
static void print(const char *text, int limit, int64_t number) {
    for (char letter[2] = {0}; (*letter = *text); text++) {
        if (*letter == '%') console_print_number(number);
        else console_print(*letter == '@' ? names[limit] : letter);
    }
}

static bool is_bytes(int limit) {
    const char *end = names[limit];
    while (*end) end++;
    return end - names[limit] > 6 && end[-6] == '_' && end[-5] == 'b' && end[-4] == 'y';
}

/* It is 0 for limits that are out of range. */
static size_t ask(point_t point) {
#define SET(name) .name = point.of[name##_],
    rebeca_limits_t limits = {.size = sizeof limits, LIMIT_NAMES(SET)};
    rebeca_options_t options = {.size = sizeof options, .limits = &limits};
    size_t bytes;
    return rebeca_bytes_needed(&options, &bytes) == REBECA_OK ? bytes : 0;
}

static int64_t needed(point_t point) {
    size_t bytes = ask(point);
    if (bytes > 0) return (int64_t)bytes;
    for (int i = 0; i < LIMITS; i++) print("@ = %, ", i, point.of[i]);
    halt("is out of range: adapt base or STEP in " __FILE__);
}

static point_t with(point_t point, int limit, uint32_t value) {
    point.of[limit] = value;
    return point;
}

static point_t stepped(point_t point, int limit) {
    return with(point, limit, point.of[limit] + (is_off[limit] ? 0 : STEP));
}

/* Far enough from every floor that two steps in any direction meet none. */
static point_t base(void) {
    point_t point;
    for (int i = 0; i < LIMITS; i++) point.of[i] = is_off[i] ? 0 : is_bytes(i) ? STEP : 64;
    for (int r = 0; r < COUNT(raised); r++) point.of[raised[r]] = 64 * STEP;
    return point;
}

static int64_t nearest(int64_t value, int64_t unit) {
    return (value + (value < 0 ? -unit : unit) / 2) / unit;
}

/* The highest value of a limit that costs no more than 0 does. */
static int32_t floor_at(point_t point, int limit) {
    int64_t least = needed(with(point, limit, 0));
    uint32_t value = 0;
    for (uint32_t bit = 32 * STEP; bit > 0; bit /= 2) {
        if (needed(with(point, limit, value + bit)) == least) value += bit;
    }
    return (int32_t)value;
}

static void fit_floors(void) {
    point_t point = with(base(), queues_, 0);
    for (int r = 0; r < COUNT(raised); r++) {
        int32_t there = floor_at(point, raised[r]);
        floors[r].constant = floor_at(with(point, sessions_, 0), raised[r]);
        floors[r].for_sessions = there - floors[r].constant;
        for (int i = 0; i < LIMITS; i++) {
            int32_t factor = (int32_t)nearest(floor_at(stepped(point, i), raised[r]) - there, STEP);
            floors[r].single[i] = factor;
            floors[r].constant -= factor * (int32_t)point.of[i];
        }
    }
}

/* The limits as the macro's sum gets them: bytes in whole pieces of 8, and raised. */
static point_t effective(point_t given) {
    point_t point = given;
    for (int r = 0; r < COUNT(raised); r++) {
        uint32_t floor = (uint32_t)floors[r].constant;
        if (given.of[sessions_] > 0) floor += (uint32_t)floors[r].for_sessions;
        for (int i = 0; i < LIMITS; i++) floor += (uint32_t)floors[r].single[i] * given.of[i];
        if (point.of[raised[r]] < floor) point.of[raised[r]] = floor;
    }
    for (int i = 0; i < LIMITS; i++) {
        if (is_bytes(i)) point.of[i] = (point.of[i] + 7) / 8 * 8;
    }
    return point;
}

/* How much the sum, without its constant, falls short. */
static int64_t shortfall(const sum_t *sum, point_t given) {
    point_t point = effective(given);
    int64_t rest = needed(given) * ONE;
    for (int i = 0; i < LIMITS; i++) {
        int64_t factor = sum->single[i];
        for (int j = i; j < LIMITS; j++) factor += (int64_t)sum->pair[i][j] * point.of[j];
        rest -= factor * point.of[i];
    }
    return rest;
}

static point_t sample(void) {
    static uint32_t state = 1;
    /* In every other one, the macro's rounding of bytes leaves it nothing to spare. */
    static uint32_t rounding;
    point_t point;
    rounding ^= 7;
    do {
        for (int i = 0; i < LIMITS; i++) {
            state = state * 1664525 + 1013904223;
            uint32_t random = state >> 16 >> (state >> 12) % 12;
            point.of[i] = is_off[i] ? 0 : is_bytes(i) ? random & ~rounding : random % 128;
        }
    } while (ask(point) == 0);
    return point;
}

static void fit(sum_t *sum) {
    const point_t at = base();
    for (int i = 0; i < LIMITS; i++) {
        sum->single[i] = 0;
        for (int j = i; j < LIMITS; j++) {
            int64_t bend = needed(stepped(stepped(at, i), j)) - needed(stepped(at, i)) -
                           needed(stepped(at, j)) + needed(at);
            sum->pair[i][j] = (int32_t)nearest(bend * ONE, (i == j ? 2 : 1) * STEP * STEP);
        }
    }
    for (int i = 0; i < LIMITS; i++) {
        sum->single[i] = (int32_t)nearest(shortfall(sum, stepped(at, i)) - shortfall(sum, at), STEP);
    }
    /* Each link and each queue pads its own buffers. */
    static const int padded[] = {links_, queues_};
    for (int p = 0; p < COUNT(padded); p++) {
        int64_t most = 0;
        for (int n = 0; n < SAMPLES / 10; n++) {
            point_t point = sample();
            int64_t more = shortfall(sum, stepped(point, padded[p])) - shortfall(sum, point);
            if (more > most) most = more;
        }
        sum->single[padded[p]] += (int32_t)((most + STEP - 1) / STEP);
    }
    int64_t most = 0;
    for (int n = 0; n < SAMPLES; n++) {
        int64_t rest = shortfall(sum, sample());
        if (rest > most) most = rest;
    }
    /* The samples may have missed the worst padding of a few tables. Sessions bring some forty, and a
     * build with the index has about as many. */
    bool has_many = needed(at) != needed(with(at, sessions_, 0)) || needed(at) != needed(with(at, postings_, 0));
    sum->constant = (int32_t)most + (has_many ? 128 : 24) * ONE;
}

/* These two stay out of print_sums, whose frame is on the stack once for each switch. */
__attribute__((noinline)) static bool has_effect(int limit) {
    return needed(base()) != needed(with(base(), limit, 0));
}

__attribute__((noinline)) static void print_sum(void) {
    static sum_t sum;
    fit(&sum);
    print("(% \\\n", 0, sum.constant);
    for (int i = 0; i < LIMITS; i++) {
        bool is_used = sum.single[i] != 0;
        for (int j = i; j < LIMITS; j++) is_used |= sum.pair[i][j] != 0;
        if (!is_used) continue;
        print("    + (@) * (%", i, sum.single[i]);
        for (int j = i; j < LIMITS; j++) {
            if (sum.pair[i][j]) print(" + % * (@)", j, sum.pair[i][j]);
        }
        print(") \\\n", 0, 0);
    }
    print("  )", 0, 0);
}

/* One sum for each way in which the switches from this one on can stand. */
static void print_sums(int first) {
    if (first == COUNT(switches)) {
        print_sum();
        return;
    }
    int limit = switches[first];
    if (has_effect(limit)) {
        print("(@) == 0 ? ", limit, 0);
        is_off[limit] = true;
        print_sums(first + 1);
        is_off[limit] = false;
        print(" : ", 0, 0);
    }
    print_sums(first + 1);
}

static void print_argument(int limit) {
    print(is_bytes(limit) ? "  REBECA_PADDED_(" : "  (", 0, 0);
    int r = 0;
    while (r < COUNT(raised) && raised[r] != limit) r++;
    if (r < COUNT(raised)) {
        print("REBECA_MAX_(%", 0, floors[r].constant);
        if (floors[r].for_sessions) {
            print(" + % * ((0LL list(REBECA_@_)) > 0)", sessions_, floors[r].for_sessions);
        }
        for (int i = 0; i < LIMITS; i++) {
            if (floors[r].single[i]) print(" + % * (0LL list(REBECA_@_))", i, floors[r].single[i]);
        }
        print(", 0LL list(REBECA_@_))", limit, 0);
    } else {
        print("0LL list(REBECA_@_)", limit, 0);
    }
    print(limit + 1 < LIMITS ? "), \\\n" : "))\n", 0, 0);
}

int main(void) {
#ifdef WITHOUT_SESSIONS
    is_off[sessions_] = is_off[transactions_] = true;
#endif
    console_print(
        "\n#ifndef REBECA_BYTES_NEEDED\n\n"
        "/// Static memory. Write the limits once, as a list. Those that it leaves out are 0.\n"
        "///\n"
        "///     #define LIMITS(set) set(links, 1) set(frame_bytes, 128) set(window_bytes, 128) ...\n"
        "///     static const rebeca_limits_t limits = REBECA_LIMITS(LIMITS);\n"
        "///     static uint8_t block[REBECA_BYTES_NEEDED(LIMITS)];\n"
        "#define REBECA_LIMITS(list) {sizeof(rebeca_limits_t)");
    for (int i = 0; i < LIMITS; i++) print(", \\\n  0 list(REBECA_@_)", i, 0);
    console_print("}\n\n"
                  "/// A constant that is at least `rebeca_bytes_needed`, for this build only.\n"
                  "#define REBECA_BYTES_NEEDED(list) REBECA_SUM_( \\\n");
    fit_floors();
    for (int i = 0; i < LIMITS; i++) print_argument(i);
    console_print("\n#define REBECA_SUM_(");
    for (int i = 0; i < LIMITS; i++) print(i > 0 ? ", @" : "@", i, 0);
    console_print(") \\\n  ((unsigned long long)(");
    print_sums(0);
    print(") / % + 1)\n", 0, ONE);
    console_print("#define REBECA_MAX_(a, b) ((a) > (b) ? (a) : (b))\n"
                  "#define REBECA_PADDED_(bytes) (((bytes) + 7) / 8 * 8)\n"
                  "#define REBECA_IF_(a, b, value) \\\n"
                  "  + (offsetof(rebeca_limits_t, a) == offsetof(rebeca_limits_t, b)) * (value)\n");
    for (int i = 0; i < LIMITS; i++) {
        print("#define REBECA_@_(name, value) REBECA_IF_(name, @, value)\n", i, 0);
    }
    console_print("\n#endif\n");
    return 0;
}
