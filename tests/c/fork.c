/* A child cannot use the brokers that it inherits, and cannot harm them. */
#include <unistd.h>

#include "support/brokers.h"

static const char *const URL = "unix://hub.sock";
static events_t events;
static rebeca_t *hub, *leaf;
static tally_t got;

static void open_parent(void) {
    hub = open_broker(OPTIONS(.role = REBECA_TRANSIT, .patience_ms = REBECA_FOREVER));
    OK(rebeca_listen(hub, URL, NULL));
    leaf = open_connected(OPTIONS(RECORDED(events)), URL);
    call_back(hub, "n > 0", count_in_order, &got);
}

/* The link is the one that it was, and the listener still accepts. */
static void expect_parent_unharmed(long published) {
    publish(leaf, published + 1);
    tally_await(&got, published + 1);
    OK(rebeca_close(open_connected(NULL, URL)));
    EQUAL(tally_read(&events[REBECA_EVENT_LINK_DOWN].seen), 0);
    OK(rebeca_close(leaf) || rebeca_close(hub));
}

/*
 * The sanitizer would take what the parent's threads hold for leaks. Elsewhere the child runs the
 * handlers of `exit`, as programs do.
 */
static void end_child(void) {
#ifdef __SANITIZE_ADDRESS__
    _exit(0);
#else
    exit(0);
#endif
}

static void just_fail(void) {
    GIVES(try_publish(leaf, -1, REBECA_FOREVER), REBECA_FORKED);
    GIVES(rebeca_flush(hub, REBECA_FOREVER), REBECA_FORKED);
    CONTAINS(rebeca_last_error(), "parent");
}

static void close_both(void) {
    OK(rebeca_close(leaf) || rebeca_close(hub));
}

static void publish_through_a_new_broker(void) {
    rebeca_t *own = open_connected(NULL, URL);
    publish(own, -1);
    OK(rebeca_flush(own, WAIT_MS) || rebeca_close(own));
}

static void in_child(void (*run)(void)) {
    pid_t child = start_child();
    if (child == 0) {
        run();
        end_child();
    }
    expect_success(child);
}

/* A thread that is at work may hold a lock of the sanitizer's allocator, which the child needs. */
static void await_quiet(void) {
    int tasks[MOST_ENTRIES];
    for (size_t i = list_own("task", tasks); i-- > 0;) {
        if (tasks[i] != getpid()) {
            await_asleep(&(thread_t){.id = {tasks[i]}});
        }
    }
}

TEST(a_child_that_exits_or_closes_leaves_the_parents_links_alone) {
    open_parent();
    await_quiet();
    in_child(just_fail);
    in_child(close_both);
    expect_parent_unharmed(0);
}

static void close_and_count(void) {
    size_t descriptors = count_own("fd");
    close_both();
    size_t listener = 1, ends_of_the_link = 2;
    EQUAL(count_own("fd"), descriptors - listener - ends_of_the_link);
}

TEST(closing_in_a_child_gives_up_its_copies_of_the_sockets) {
    open_parent();
    await_quiet();
    in_child(close_and_count);
    expect_parent_unharmed(0);
}

TEST(a_child_opens_its_own_broker_and_reaches_the_parent) {
    open_parent();
    rebeca_subscription_t id = pull(leaf, "n < 0");
    await_quiet();
    in_child(publish_through_a_new_broker);
    EQUAL(n_of(take(leaf, id)), -1);
    expect_parent_unharmed(0);
}

static tally_t finished;

static void publish_until_finished(void *published) {
    while (!tally_read(&finished)) {
        publish(leaf, ++*(long *)published);
    }
}

TEST(forking_while_another_thread_publishes_hangs_no_child_and_loses_nothing) {
    long published = 0;
    thread_t publisher;
    open_parent();
    start_thread(&publisher, publish_until_finished, &published);
    tally_await(&got, 1);
    for (int round = 0; round < 20; round++) {
        in_child(just_fail);
        /* These allocate, which the sanitizer does not allow the child of a busy process. */
#ifndef __SANITIZE_ADDRESS__
        in_child(close_both);
        in_child(publish_through_a_new_broker);
#endif
    }
    tally_add(&finished, 1);
    join_thread(&publisher);
    expect_parent_unharmed(published);
}

static void fork_and_fail(rebeca_t *broker, const rebeca_notification_t *got, void *user) {
    pid_t child = start_child();
    if (child == 0) {
        GIVES(try_publish(broker, 2, 0), REBECA_FORKED);
        _exit(0);
    }
    expect_success(child);
    count_in_order(broker, got, user);
}

TEST(a_callback_may_fork) {
    rebeca_t *broker = open_broker(NULL);
    call_back(broker, "TRUE", fork_and_fail, &got);
    publish(broker, 1);
    tally_await(&got, 1);
    OK(rebeca_close(broker));
}

TEST(a_bare_broker_is_copied_into_a_child_like_any_memory) {
    rebeca_t *broker = init_bare(OPTIONS(.limits = roomy_limits()), 0);
    rebeca_subscription_t id = pull(broker, "TRUE");
    publish(broker, 1);
    pid_t child = start_child();
    EQUAL(n_of(take(broker, id)), 1);
    if (child == 0) {
        end_child();
    }
    expect_success(child);
}
