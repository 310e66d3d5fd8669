/* The thread that watches both sides, and reports in the log, in a notification and in a file. */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "internal.h"

/* A connection that ends sooner counts as a failure, so that a server which ends each is not stormed. */
#define STEADY_MS 2000

/* How often the state is looked at without an event, and left-out lines are owned up to. */
#define CHECK_MS 1000
#define LEFT_OUT_MS 10000

static const char *const COUNTER_NAMES[COUNTERS] = {"forwarded", "filtered", "looped", "rejected", "dropped"};
static const char *const DIRECTIONS[] = {"inbound", "outbound"};

typedef struct {
    bool is_linked, is_peer_up;
    /* Empty while all is well. */
    char problem[400];
} health_t;

/* These two have the lock. */
static void set_up(bridge_t *bridge) {
    if (!bridge->is_peer_up) bridge_log(bridge, BRIDGE_INFO, "peer up");
    bridge->is_peer_up = true;
    bridge_wake_reporter(bridge);
}

static void set_down(bridge_t *bridge, const char *cause) {
    if (bridge->is_peer_up || strncmp(bridge->peer_cause, cause, sizeof bridge->peer_cause - 1)) {
        bridge_logf(bridge, BRIDGE_WARNING, "peer down: %s", cause);
    }
    snprintf(bridge->peer_cause, sizeof bridge->peer_cause, "%s", cause);
    bridge->is_peer_up = false;
    bridge_wake_reporter(bridge);
}

void bridge_peer_up(bridge_t *bridge) {
    LOCK(bridge);
    set_up(bridge);
    UNLOCK(bridge);
}

void bridge_peer_down(bridge_t *bridge, const char *cause) {
    LOCK(bridge);
    set_down(bridge, cause);
    UNLOCK(bridge);
}

void bridge_route_up(bridge_route_t *route) {
    bridge_t *bridge = route->bridge;
    LOCK(bridge);
    if (!route->up_since) route->up_since = bridge_now();
    if (route->round <= bridge->past_rounds) {
        route->round = bridge->past_rounds + 1;
        if (++bridge->routes_up == bridge_route_count(bridge)) set_up(bridge);
    }
    UNLOCK(bridge);
}

void bridge_route_down(bridge_route_t *route, const char *cause) {
    bridge_t *bridge = route->bridge;
    if (bridge_is_stopped(bridge)) return;
    LOCK(bridge);
    bridge->past_rounds++;
    bridge->routes_up = 0;
    set_down(bridge, cause);
    UNLOCK(bridge);
}

int bridge_route_pause(bridge_route_t *route) {
    LOCK(route->bridge);
    if (route->up_since && bridge_now() - route->up_since > STEADY_MS) route->failures = 0;
    route->up_since = 0;
    UNLOCK(route->bridge);
    return bridge_pause(route->bridge, route->failures++);
}

/* A busy network pushes back all the time, which is no problem while notifications still become safe. */
static uint32_t lasting_hindrance(bridge_t *bridge) {
    rebeca_custody_t custody = bridge_custody(bridge);
    if (custody.safe != bridge->last_safe) bridge->moving_until = bridge_deadline(CHECK_MS);
    bridge->last_safe = custody.safe;
    return bridge_now() < bridge->moving_until ? 0 : custody.hindrance;
}

static health_t examine(bridge_t *bridge) {
    health_t health = {0};
    const char *unlinked = bridge_check_link(bridge);
    bool is_reliable = false;
    health.is_linked = !unlinked;
    /* Of several problems, the last one is named. */
    EACH_ROUTE(route, bridge, BRIDGE_INBOUND) is_reliable |= route->is_reliable;
    uint32_t hindrance = lasting_hindrance(bridge);
    if (is_reliable && hindrance)
        snprintf(health.problem, sizeof health.problem, "%s", rebeca_hindrance_message(hindrance));
    for (int direction = 0; direction < 2; direction++) {
        EACH_ROUTE(route, bridge, direction) {
            LOCK(route);
            if (route->problem)
                snprintf(health.problem, sizeof health.problem, "route %s: %s", route->name, route->problem);
            UNLOCK(route);
        }
    }
    EACH_ROUTE(route, bridge, BRIDGE_OUTBOUND) {
        const char *cause = bridge_check_subscription(route);
        if (cause) snprintf(health.problem, sizeof health.problem, "route %s: %s", route->name, cause);
    }
    LOCK(bridge);
    if (!(health.is_peer_up = bridge->is_peer_up)) {
        const char *prefix = *bridge->peer_cause ? "peer down: " : "the peer has not answered yet";
        snprintf(health.problem, sizeof health.problem, "%s%s", prefix, bridge->peer_cause);
    }
    if (bridge->is_linked != health.is_linked) SIGNAL(bridge);
    bridge->is_linked = health.is_linked;
    UNLOCK(bridge);
    if (unlinked) snprintf(health.problem, sizeof health.problem, "%s", unlinked);
    return health;
}

static uint64_t total(bridge_t *bridge, int direction, counter_t counter) {
    uint64_t sum = 0;
    EACH_ROUTE(route, bridge, direction) sum += LOAD(route->counters[counter]);
    return sum;
}

static void add_counter(bridge_draft_t *draft, const char *section, const char *owner, counter_t counter,
                        uint64_t count) {
    char name[128];
    int length = snprintf(name, sizeof name, "%s%s.%s", section, owner, COUNTER_NAMES[counter]);
    bridge_draft_add(draft, rebeca_integer(bridge_draft_copy(draft, name, (size_t)length), (int64_t)count));
}

/* Readers see the old file or the new one, and never a part. */
static void write_file(bridge_t *bridge, bridge_draft_t *draft) {
    bridge_draft_add(draft, rebeca_integer("time", (int64_t)time(NULL)));
    for (int direction = 0; direction < 2; direction++) {
        EACH_ROUTE(route, bridge, direction) {
            for (counter_t it = 0; it < COUNTERS; it++)
                add_counter(draft, "route.", route->name, it, LOAD(route->counters[it]));
        }
    }
    bridge_buffer_t json = {0};
    bridge_to_json(&json, draft->attributes, draft->count, NULL, 0);
    char *path = bridge_format("%s.new", bridge->health_file);
    FILE *file = fopen(path, "we");
    bool is_written = file && fprintf(file, "%s\n", json.data) > 0;
    if ((file && fclose(file)) || !is_written || rename(path, bridge->health_file)) {
        bridge_logf(bridge, BRIDGE_ERROR, "cannot write %s: %s", bridge->health_file, strerror(errno));
    }
    free(path);
    free(json.data);
}

static void report(bridge_t *bridge, const health_t *health) {
    bridge_draft_t draft = {0};
    bridge_buffer_t problem = {0};
    bridge_append_printable(&problem, health->problem);
    bridge_draft_add(&draft, rebeca_type("gateway/health"));
    bridge_draft_add(&draft, rebeca_text("gateway.name", bridge->name));
    bridge_draft_add(&draft, rebeca_text(BRIDGE_VIA_ATTRIBUTE, bridge->system));
    bridge_draft_add(&draft, rebeca_boolean("healthy", !problem.length));
    if (problem.length) bridge_draft_add(&draft, rebeca_text("problem", problem.data));
    bridge_draft_add(&draft, rebeca_boolean("linked", health->is_linked));
    bridge_draft_add(&draft, rebeca_boolean("peer_up", health->is_peer_up));
    for (int direction = 0; direction < 2; direction++) {
        for (counter_t it = 0; it < COUNTERS; it++)
            add_counter(&draft, "", DIRECTIONS[direction], it, total(bridge, direction, it));
    }
    bridge_draft_add(&draft, rebeca_integer("dead_letters_lost", (int64_t)LOAD(bridge->dead_letters_lost)));
    /* One that finds no link or no room is made up for by the next. */
    rebeca_publish(bridge->broker, draft.attributes, draft.count, NULL, 0, 0);
    if (bridge->health_file) write_file(bridge, &draft);
    bridge_draft_free(&draft);
    free(problem.data);
}

static void *watch(void *argument) {
    bridge_t *bridge = argument;
    health_t last = {.problem = "starting"};
    uint64_t report_at = 0, own_up_at = 0, checked_at = bridge_now();
    bridge->last_safe = bridge_custody(bridge).safe;
    while (!bridge_is_stopped(bridge)) {
        health_t health = examine(bridge);
        bool has_changed = strcmp(health.problem, last.problem) || health.is_peer_up != last.is_peer_up;
        uint64_t now = bridge_now();
        if (has_changed || now >= report_at) {
            report(bridge, &health);
            report_at = bridge_deadline(bridge->health_ms);
        }
        if (has_changed) checked_at = now;
        if (has_changed && !*health.problem) bridge_log(bridge, BRIDGE_INFO, "ready");
        /* Most problems pass in a moment, as while starting. One that lasts is logged once. */
        if (*health.problem && now >= checked_at + CHECK_MS && checked_at) {
            bridge_logf(bridge, BRIDGE_WARNING, "not ready: %s", health.problem);
            checked_at = 0;
        }
        if (now >= own_up_at) {
            bridge_log_left_out(bridge);
            own_up_at = now + LEFT_OUT_MS;
        }
        last = health;
        char wakes[256];
        struct pollfd alarm = {.fd = bridge->alarm[0], .events = POLLIN};
        poll(&alarm, 1, report_at - now < CHECK_MS ? (int)(report_at - now) : CHECK_MS);
        while (read(bridge->alarm[0], wakes, sizeof wakes) > 0) continue;
    }
    bridge_stop(bridge);
    return NULL;
}

bool bridge_open_alarm(bridge_t *bridge) {
    if (pipe2(bridge->alarm, O_CLOEXEC | O_NONBLOCK) == 0) return true;
    bridge_logf(bridge, BRIDGE_ERROR, "cannot make a pipe: %s", strerror(errno));
    return false;
}

void bridge_close_alarm(bridge_t *bridge) {
    if (bridge->alarm[0] < 0) return;
    close(bridge->alarm[0]);
    close(bridge->alarm[1]);
}

bool bridge_start_reporter(bridge_t *bridge) {
    int error = pthread_create(&bridge->reporter, NULL, watch, bridge);
    if (error) bridge_logf(bridge, BRIDGE_ERROR, "cannot start a thread: %s", strerror(error));
    return bridge->has_reporter = !error;
}

void bridge_wake_reporter(bridge_t *bridge) {
    int before = errno;
    /* A full pipe wakes it too. */
    if (write(bridge->alarm[1], "", 1) < 0) errno = before;
}

void bridge_end_reporter(bridge_t *bridge) {
    if (!bridge->has_reporter) return;
    bridge_wake_reporter(bridge);
    pthread_join(bridge->reporter, NULL);
    report(bridge, &(health_t){.problem = "stopped"});
    bridge_log_left_out(bridge);
    bridge_buffer_t line = {0};
    for (int direction = 0; direction < 2; direction++) {
        bridge_appendf(&line, "; %s", DIRECTIONS[direction]);
        for (counter_t it = 0; it < COUNTERS; it++) {
            bridge_appendf(&line, "%s %" PRIu64 " %s", it ? "," : "", total(bridge, direction, it),
                           COUNTER_NAMES[it]);
        }
    }
    bridge_logf(bridge, BRIDGE_INFO, "stopped%s", line.data);
    free(line.data);
}
