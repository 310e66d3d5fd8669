/* A program that is not linked to the library loads and unloads it, as it would a plugin. */
#include <dlfcn.h>
#include <unistd.h>

#include "../support/check.h"
#include "../support/process.h"

static void *library;

#define LOADED(function) (__extension__(__typeof__(&function)) dlsym(library, #function))

static void load(void) {
    CHECK((library = dlopen(LIBRARY, RTLD_NOW)));
}

static void count(rebeca_t *broker, const rebeca_notification_t *notification, void *tally) {
    (void)broker, (void)notification;
    tally_add(tally, 1);
}

static void use(void *unused) {
    tally_t got = {0};
    rebeca_t *broker;
    (void)unused;
    EQUAL(LOADED(rebeca_open)(NULL, &broker), REBECA_OK);
    EQUAL(LOADED(rebeca_subscribe)(broker, "TRUE", count, &got, NULL), REBECA_OK);
    EQUAL(LOADED(rebeca_publish)(broker, NULL, 0, NULL, 0, 0), REBECA_OK);
    EQUAL(LOADED(rebeca_connect)(broker, "nowhere", 0), REBECA_BAD_URL);
    CONTAINS(LOADED(rebeca_last_error)(), "nowhere");
    tally_await(&got, 1);
    EQUAL(LOADED(rebeca_close)(broker), REBECA_OK);
}

static tally_t used, unloaded;

static void use_and_live_on(void *unused) {
    use(unused);
    tally_add(&used, 1);
    tally_await(&unloaded, 1);
}

TEST(a_thread_that_used_the_library_ends_after_it_was_unloaded) {
    thread_t user;
    load();
    start_thread(&user, use_and_live_on, NULL);
    tally_await(&used, 1);
    CHECK(dlclose(library) == 0);
    tally_add(&unloaded, 1);
    join_thread(&user);
}

/* The C library keeps a library mapped for as long as a thread that opened a broker lives. */
static void load_use_and_unload(void) {
    thread_t user;
    load();
    start_thread(&user, use, NULL);
    join_thread(&user);
    CHECK(dlclose(library) == 0);
    CHECK(!dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD));
}

TEST(the_library_is_loaded_and_unloaded_again_and_again) {
    size_t descriptors = count_own("fd");
    for (int round = 0; round < 20; round++) {
        load_use_and_unload();
    }
    EQUAL(count_own("fd"), descriptors);
    await_threads(1);
}

TEST(forking_works_after_the_library_was_unloaded) {
    load_use_and_unload();
    pid_t child = start_child();
    if (child == 0) {
        _exit(0);
    }
    expect_success(child);
}
