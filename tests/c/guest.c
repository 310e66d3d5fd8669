/* The library leaves its process as it found it: signals, descriptors and threads. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "support/brokers.h"

/* Brokers that have listened, accepted, dialed and delivered over both kinds of socket. */
typedef struct {
    rebeca_t *hub, *by_tcp, *by_unix;
} network_t;

static network_t open_network(void) {
    url_t url;
    network_t network = {.hub = open_listening(TRANSIT, url)};
    OK(rebeca_listen(network.hub, "unix://hub.sock", NULL));
    network.by_tcp = open_connected(NULL, url);
    network.by_unix = open_connected(OPTIONS(.flags = REBECA_OPTION_NO_THREADS), "unix://hub.sock");
    rebeca_subscription_t id = pull(network.by_unix, "TRUE");
    publish(network.by_tcp, 1);
    take(network.by_unix, id);
    return network;
}

static void close_network(network_t network) {
    OK(rebeca_close(network.by_tcp) || rebeca_close(network.by_unix) || rebeca_close(network.hub));
}

typedef struct {
    void (*handlers[NSIG])(int);
    int blocked[NSIG];
} signals_t;

static signals_t signals_now(void) {
    signals_t signals = {.blocked = {0}};
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        signals.handlers[number] = sigaction(number, NULL, &action) ? SIG_ERR : action.sa_handler;
        signals.blocked[number] = sigismember(&mask, number);
    }
    return signals;
}

static void change_mask(int how, int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    CHECK(pthread_sigmask(how, &set, NULL) == 0);
}

TEST(no_signal_handler_is_installed_and_the_mask_is_unchanged) {
    signal(SIGPIPE, SIG_DFL);
    change_mask(SIG_BLOCK, SIGUSR2);
    signals_t before = signals_now();
    network_t network = open_network();
    signals_t during = signals_now();
    close_network(network);
    signals_t after = signals_now();
    CHECK(!memcmp(&before, &during, sizeof before) && !memcmp(&before, &after, sizeof before));
}

/* Without threads, the writing is done by a thread that does not block the signal. */
TEST(writing_to_a_peer_that_is_gone_raises_no_sigpipe) {
    static events_t events;
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "hub.sock"};
    signal(SIGPIPE, SIG_DFL);
    change_mask(SIG_UNBLOCK, SIGPIPE);
    rebeca_t *hub =
        open_broker(OPTIONS(.role = REBECA_TRANSIT, .flags = REBECA_OPTION_NO_THREADS, RECORDED(events)));
    OK(rebeca_listen(hub, "unix://hub.sock", NULL));

    /* A peer that has only stopped reading gives no end of file, so the greeting is written. */
    int peer = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(connect(peer, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(shutdown(peer, SHUT_RD) == 0);
    while (tally_read(&events[REBECA_EVENT_LINK_FAILED].seen) == 0) {
        OK(rebeca_process(hub, WAIT_MS));
    }
    OK(rebeca_close(hub));
}

TEST(a_publisher_outlives_a_neighbor_that_is_killed) {
    static char payload[1 << 16];
    signal(SIGPIPE, SIG_DFL);
    change_mask(SIG_UNBLOCK, SIGPIPE);
    pid_t neighbor = start_child();
    if (neighbor == 0) {
        OK(rebeca_listen(open_broker(TRANSIT), "unix://hub.sock", NULL));
        pause();
    }
    rebeca_t *leaf = open_connected(OPTIONS(.flags = REBECA_OPTION_NO_THREADS), "unix://hub.sock");
    rebeca_status_t status = REBECA_OK;
    for (int sent = 0; status != REBECA_NO_LINK; sent++) {
        CHECK(sent != 100 || kill(neighbor, SIGKILL) == 0);
        status = rebeca_publish(leaf, NULL, 0, payload, sizeof payload, sent < 100 ? WAIT_MS : 0);
        CHECK(status == REBECA_OK || sent >= 100);
    }
    GIVES(rebeca_close(leaf), REBECA_UNCONFIRMED);
}

TEST(the_librarys_threads_take_no_signal) {
    network_t network = open_network();
    int tasks[MOST_ENTRIES];
    size_t count = list_own("task", tasks);
    EQUAL(count, 1 + 2 * 2);

    /* Any thread that took one of these would end the process. */
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGRTMIN};
    sigset_t all;
    sigemptyset(&all);
    for (size_t i = 0; i < COUNT(numbers); i++) {
        signal(numbers[i], SIG_DFL);
        change_mask(SIG_BLOCK, numbers[i]);
        sigaddset(&all, numbers[i]);
        CHECK(kill(getpid(), numbers[i]) == 0);
    }
    close_network(network);
    for (size_t i = 0; i < COUNT(numbers); i++) {
        CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) > 0);
    }
}

static volatile sig_atomic_t interruptions;

static void count_interruption(int number) {
    (void)number;
    interruptions++;
}

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

TEST(calls_survive_a_storm_of_signals_and_wait_their_full_time) {
    struct sigaction without_restart = {.sa_handler = count_interruption};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    struct itimerspec often = {.it_interval.tv_nsec = 200000, .it_value.tv_nsec = 1};
    timer_t timer;
    CHECK(sigaction(SIGUSR1, &without_restart, NULL) == 0);
    CHECK(!timer_create(CLOCK_MONOTONIC, &event, &timer) && !timer_settime(timer, 0, &often, NULL));

    for (uint32_t flags = 0; flags <= REBECA_OPTION_NO_THREADS; flags += REBECA_OPTION_NO_THREADS) {
        url_t url;
        rebeca_t *hub = open_listening(TRANSIT, url);
        rebeca_t *leaf = open_connected(OPTIONS(.flags = flags), url);
        rebeca_subscription_t id = pull(leaf, "n > 0");
        for (int n = 1; n <= 200; n++) {
            publish(hub, n);
            EQUAL(n_of(take(leaf, id)), n);
            publish(leaf, 0);
            OK(rebeca_flush(leaf, WAIT_MS));
        }
        int64_t started = now_ms();
        interruptions = 0;
        GIVES(try_take(leaf, id, 50), REBECA_TIMEOUT);
        CHECK(now_ms() - started >= 50 && interruptions > 0);
        OK(rebeca_close(leaf));
        rebeca_close(hub);
    }
    CHECK(timer_delete(timer) == 0);
}

static size_t count_inheritable(void) {
    int descriptors[MOST_ENTRIES];
    size_t inheritable = 0;
    for (size_t i = list_own("fd", descriptors); i-- > 0;) {
        inheritable += !(fcntl(descriptors[i], F_GETFD) & FD_CLOEXEC);
    }
    return inheritable;
}

TEST(every_descriptor_closes_on_exec) {
    size_t all = count_own("fd"), inheritable = count_inheritable();
    network_t network = open_network();
    CHECK(count_own("fd") > all);
    EQUAL(count_inheritable(), inheritable);
    close_network(network);
}

TEST(closing_leaves_no_descriptor_and_no_thread) {
    size_t descriptors = count_own("fd");
    for (int round = 0; round < 10; round++) {
        close_network(open_network());
        EQUAL(count_own("fd"), descriptors);
        await_threads(1);
    }
}

TEST(opening_that_fails_half_way_leaves_nothing) {
    size_t descriptors = count_own("fd");
    rebeca_t *broker;
    FILE *file = fopen("hub.toml", "w");
    CHECK(file && fputs("listen = ['unix://a.sock', 'unix://absent/b.sock']", file) >= 0);
    fclose(file);
    GIVES(rebeca_open(OPTIONS(.role = REBECA_TRANSIT, .config_file = "hub.toml"), &broker),
          REBECA_IO);
    CHECK(count_own("fd") == descriptors && count_own("task") == 1 && access("a.sock", F_OK) != 0);
}
