/* Runs every test, or those whose names contain the first argument. */
#include "check.h"

#include <ftw.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_TESTS = 1024 };

#ifndef SECONDS_PER_TEST
#define SECONDS_PER_TEST 30
#endif

static struct {
    const char *name;
    void (*run)(void);
} tests[MOST_TESTS];
static size_t test_count;

void add_test(const char *name, void (*run)(void)) {
    CHECK(test_count < MOST_TESTS);
    tests[test_count].name = name;
    tests[test_count++].run = run;
}

void fail(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: ", file, line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(1);
}

size_t from_hex(const char *digits, unsigned char *bytes) {
    size_t count = 0;
    for (; digits[2 * count]; count++) EQUAL(sscanf(digits + 2 * count, "%2hhx", &bytes[count]), 1);
    return count;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk) {
    (void)file, (void)kind, (void)walk;
    return remove(path);
}

/* Gives the status of `waitpid`. */
static int run_apart(void (*run)(void)) {
    char folder[] = "/tmp/rebeca-test-XXXXXX";
    int status;
    CHECK(mkdtemp(folder));
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(SECONDS_PER_TEST);
        CHECK(chdir(folder) == 0);
        run();
        exit(0); /* Not `_exit`: this is where the sanitizer looks for leaks. */
    }
    CHECK(waitpid(child, &status, 0) == child);
    CHECK(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    return status;
}

int main(int argc, char **argv) {
    int passed = 0, failed = 0;
    for (size_t i = 0; i < test_count; i++) {
        if (argc > 1 && !strstr(tests[i].name, argv[1])) {
            continue;
        }
        int status = run_apart(tests[i].run);
        if (status == 0) {
            passed++;
        } else {
            failed++;
            fprintf(stderr, "FAILED %s: %s\n", tests[i].name,
                    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see above");
        }
    }
    printf("%d passed, %d failed\n", passed, failed);
    return failed > 0 || passed == 0;
}
