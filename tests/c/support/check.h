/* Declares tests and checks. Each test has a process, a folder and a time limit of its own. */
#ifndef CHECK_H
#define CHECK_H

#include <rebeca.h>
#include <stdlib.h>
#include <string.h>

#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void) { add_test(#name, name); }           \
    static void name(void)

/* A check that fails ends its test, from any thread. */
#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, "%s", #condition))

#define EQUAL(actual, expected) check_equal(__FILE__, __LINE__, #actual, actual, expected)

#define GIVES(call, status) check_status(__FILE__, __LINE__, #call, call, status)
#define OK(call) GIVES(call, REBECA_OK)

#define CONTAINS(text, part) check_contains(__FILE__, __LINE__, text, part)

#define COUNT(array) (sizeof(array) / sizeof *(array))
/* Gives the number of bytes. */
size_t from_hex(const char *digits, unsigned char *bytes);
/* A cursor at the start of a walk. */
#define FIRST (&(rebeca_cursor_t){0})

void add_test(const char *name, void (*run)(void));

__attribute__((noreturn, format(printf, 3, 4)))
void fail(const char *file, int line, const char *format, ...);

static inline void check_equal(const char *file, int line, const char *what, int64_t actual,
                               int64_t expected) {
    if (actual != expected) {
        fail(file, line, "%s is %lld, not %lld", what, (long long)actual, (long long)expected);
    }
}

static inline void check_status(const char *file, int line, const char *call,
                                rebeca_status_t actual, rebeca_status_t expected) {
    if (actual != expected) {
        fail(file, line, "%s gave %d, not %d. The last error: %s", call, actual, expected,
             rebeca_last_error());
    }
}

static inline void check_contains(const char *file, int line, const char *text, const char *part) {
    if (!strstr(text, part)) {
        fail(file, line, "\"%s\" lacks \"%s\"", text, part);
    }
}

#endif
