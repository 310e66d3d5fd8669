/* A gateway's life: the command line, the top-level keys, signals, and the end. */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "internal.h"

#define BAD_USAGE 2

/* The one that signals stop. */
static bridge_t *running;

static void print_usage(FILE *stream, const char *middleware) {
    fprintf(stream,
            "Usage: rebeca-%s [--check] CONFIG.toml\n\n"
            "Carries messages between Rebeca and another middleware, until SIGTERM or SIGINT.\n"
            "docs/gateways.md and docs/reference/gateway-%s.md describe the file.\n\n"
            "  --check        Only check the file\n"
            "  -h, --help     Print this\n"
            "  -V, --version  Print the version\n",
            middleware, middleware);
}

/* The configuration's path, or NULL with the status to exit with. */
static const char *read_arguments(const char *middleware, int argc, const char *const *argv,
                                  bool *only_checks, int *status) {
    const char *path = NULL;
    *status = 0;
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h")) {
            print_usage(stdout, middleware);
            return NULL;
        } else if (!strcmp(argv[i], "--version") || !strcmp(argv[i], "-V")) {
            printf("rebeca-%s %s\n", middleware, rebeca_version());
            return NULL;
        } else if (!strcmp(argv[i], "--check")) {
            *only_checks = true;
        } else if (argv[i][0] == '-' || path) {
            fprintf(stderr, "rebeca-%s: unexpected argument '%s'\n\n", middleware, argv[i]);
            path = NULL;
            break;
        } else {
            path = argv[i];
        }
    }
    if (!path) print_usage(stderr, middleware);
    *status = BAD_USAGE;
    return path;
}

const char *bridge_read_name(bridge_table_t *table, const char *key, const char *fallback) {
    const char *name = bridge_config_text(table, key, fallback);
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.");
    if (length >= 1 && length <= 48 && !name[length]) return name;
    bridge_config_error(table, key, "a name is 1 to 48 letters, digits, dots, hyphens and underscores");
    return fallback;
}

static void read_top_level(bridge_t *bridge, const char *middleware) {
    bridge_table_t *top = bridge->config;
    bridge->name = bridge_read_name(top, "name", bridge->program);
    bridge->site = bridge_read_name(top, "site", "rebeca");
    bridge->system = bridge_read_name(top, "system", middleware);
    if (!strcmp(bridge->site, bridge->system))
        bridge_config_error(top, "system", "it has to differ from `site`");
    bridge->log_level = bridge_config_choice(top, "log", "error|warning|info|debug", BRIDGE_INFO);
    bridge->dead_letter = bridge_config_text(top, "dead_letter", NULL);
    if (bridge->dead_letter && !*bridge->dead_letter)
        bridge_config_error(top, "dead_letter", "a type cannot be empty");
    bridge->health_file = bridge_config_path(top, "health_file");
    bridge->health_ms = bridge_config_time(top, "health_interval", 10000);
    if (bridge->health_ms < 10) bridge_config_error(top, "health_interval", "it has to be at least 10ms");
}

bridge_t *bridge_open(const char *middleware, int argc, const char *const *argv, int *status) {
    bool only_checks = false;
    const char *path = read_arguments(middleware, argc, argv, &only_checks, status);
    fflush(stdout);
    if (!path) return NULL;
    char *program = bridge_format("rebeca-%s", middleware);
    bridge_table_t *config = bridge_config_load(program, path);
    if (!config) return free(program), NULL;

    bridge_t *bridge = bridge_allocate(sizeof *bridge);
    bridge->config = config;
    bridge->program = program;
    bridge->only_checks = only_checks;
    bridge->alarm[0] = bridge->alarm[1] = -1;
    pthread_mutex_init(&bridge->log_mutex, NULL);
    bridge_monitor_init(&bridge->monitor);
    read_top_level(bridge, middleware);
    bridge_read_broker(bridge);
    bridge_read_routes(bridge);
    return bridge;
}

static void mark_stopped(bridge_t *bridge) {
    if (!bridge_is_stopped(bridge)) STORE(bridge->stopped_at, bridge_now());
}

static void on_signal(int number) {
    (void)number;
    bridge_t *bridge = LOAD(running);
    if (!bridge) return;
    /* The reporter does the rest, which takes locks. */
    mark_stopped(bridge);
    bridge_wake_reporter(bridge);
}

int bridge_start(bridge_t *bridge) {
    if (!bridge_config_report(bridge->config)) return BAD_USAGE;
    if (bridge->only_checks) return 0;
    if (!bridge_open_alarm(bridge)) return EXIT_FAILURE;
    struct sigaction stop = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    STORE(running, bridge);
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGINT, &stop, NULL);
    signal(SIGPIPE, SIG_IGN);
    bridge_logf(bridge, BRIDGE_INFO, "starting %s %s, between %s and %s", bridge->program, rebeca_version(),
                bridge->site, bridge->system);
    int status = bridge_start_broker(bridge);
    return status != BRIDGE_RUNNING || bridge_start_reporter(bridge) ? status : EXIT_FAILURE;
}

void bridge_stop(bridge_t *bridge) {
    mark_stopped(bridge);
    bridge_monitor_wake(&bridge->monitor);
    EACH_ROUTE(route, bridge, BRIDGE_INBOUND) bridge_monitor_wake(&route->monitor);
    EACH_ROUTE(route, bridge, BRIDGE_OUTBOUND) bridge_monitor_wake(&route->monitor);
}

bool bridge_is_stopped(bridge_t *bridge) { return LOAD(bridge->stopped_at) != 0; }

/* With the lock: waits until the flag is set, and gives BRIDGE_OK then. */
static int wait_for(bridge_t *bridge, const bool *flag, uint32_t timeout_ms) {
    uint64_t deadline = bridge_deadline(timeout_ms);
    while (!bridge_is_stopped(bridge)) {
        if (*flag) return BRIDGE_OK;
        if (!bridge_monitor_wait(&bridge->monitor, deadline)) return BRIDGE_AGAIN;
    }
    return BRIDGE_STOPPED;
}

int bridge_wait(bridge_t *bridge, uint32_t timeout_ms) {
    LOCK(bridge);
    int outcome = wait_for(bridge, &bridge->has_new_demand, timeout_ms);
    bridge->has_new_demand = false;
    UNLOCK(bridge);
    return outcome == BRIDGE_OK ? BRIDGE_DEMAND_CHANGED : outcome;
}

int bridge_wait_linked(bridge_t *bridge, uint32_t timeout_ms) {
    LOCK(bridge);
    int outcome = wait_for(bridge, &bridge->is_linked, timeout_ms);
    UNLOCK(bridge);
    return outcome;
}

int bridge_pause(bridge_t *bridge, uint32_t failures) {
    const bool never = false;
    uint32_t longest = failures < 6 ? 50u << failures : 2000;
    /* So that gateways which lost one server do not all come back at once. */
    uint16_t chance = 0;
    if (getrandom(&chance, sizeof chance, GRND_NONBLOCK) < 0) chance = 0;
    LOCK(bridge);
    int outcome = wait_for(bridge, &never, longest - chance % (longest / 2));
    UNLOCK(bridge);
    return outcome == BRIDGE_STOPPED ? outcome : BRIDGE_OK;
}

void bridge_close(bridge_t *bridge) {
    if (!bridge) return;
    STORE(running, NULL);
    bridge_stop(bridge);
    bridge_end_reporter(bridge);
    bridge_close_broker(bridge);
    bridge_close_alarm(bridge);
    bridge_free_demand(bridge);
    bridge_free_histories(bridge);
    bridge_free_routes(bridge);
    bridge_config_free(bridge->config);
    bridge_monitor_free(&bridge->monitor);
    pthread_mutex_destroy(&bridge->log_mutex);
    free(bridge->program);
    free(bridge);
}

const char *bridge_name(const bridge_t *bridge) { return bridge->name; }
const char *bridge_site(const bridge_t *bridge) { return bridge->site; }
const char *bridge_system(const bridge_t *bridge) { return bridge->system; }
bridge_table_t *bridge_config(bridge_t *bridge) { return bridge->config; }
rebeca_t *bridge_broker(bridge_t *bridge) { return bridge->broker; }
