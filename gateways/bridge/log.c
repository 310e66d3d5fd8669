/* Lines on stderr, at a limited rate. */

#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "internal.h"

/* Each level and each route may write a burst of lines, and then one in every interval. */
#define BURST 50
#define INTERVAL_MS 1000
/* With every byte escaped, a line still fits what a pipe takes at once. */
#define MESSAGE_BYTES 900

/* False if stderr is not being read, which must not hold up the messages. */
static bool write_line(bridge_t *bridge, int level, const char *message) {
    static const char *const levels[] = {"error", "warning", "info", "debug"};
    struct pollfd log = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&log, 1, 0) != 1) return false;
    struct timespec now;
    struct tm date;
    char stamp[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &date));
    bridge_buffer_t line = {0};
    bridge_appendf(&line, "%s.%03ldZ %s %s: ", stamp, now.tv_nsec / 1000000, bridge->name, levels[level]);
    bridge_append_printable(&line, message);
    bridge_append(&line, "\n", 1);
    bool is_written = write(STDERR_FILENO, line.data, line.length) > 0;
    free(line.data);
    return is_written;
}

static void log_within(bridge_t *bridge, allowance_t *allowance, int level, const char *route,
                       const char *format, va_list arguments) {
    if (level > bridge->log_level) return;
    uint64_t now = bridge_now();
    pthread_mutex_lock(&bridge->log_mutex);
    if (allowance->busy_until < now) allowance->busy_until = now;
    if (level != BRIDGE_DEBUG && allowance->busy_until - now >= BURST * INTERVAL_MS) {
        allowance->left_out++;
    } else {
        char message[MESSAGE_BYTES];
        int start = route ? snprintf(message, sizeof message, "route %s: ", route) : 0;
        vsnprintf(message + start, sizeof message - (size_t)start, format, arguments);
        allowance->busy_until += INTERVAL_MS;
        allowance->left_out += !write_line(bridge, level, message);
    }
    pthread_mutex_unlock(&bridge->log_mutex);
}

void bridge_logf(bridge_t *bridge, int level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_within(bridge, &bridge->allowances[level], level, NULL, format, arguments);
    va_end(arguments);
}

void bridge_log(bridge_t *bridge, int level, const char *message) {
    bridge_logf(bridge, level, "%s", message);
}

void bridge_log_route(bridge_route_t *route, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_within(route->bridge, &route->allowance, BRIDGE_WARNING, route->name, format, arguments);
    va_end(arguments);
}

static uint64_t take_left_out(allowance_t *allowance) {
    uint64_t count = allowance->left_out;
    allowance->left_out = 0;
    return count;
}

void bridge_log_left_out(bridge_t *bridge) {
    uint64_t count = 0;
    char message[64];
    pthread_mutex_lock(&bridge->log_mutex);
    for (int level = 0; level <= BRIDGE_DEBUG; level++) count += take_left_out(&bridge->allowances[level]);
    EACH_ROUTE(route, bridge, BRIDGE_INBOUND) count += take_left_out(&route->allowance);
    EACH_ROUTE(route, bridge, BRIDGE_OUTBOUND) count += take_left_out(&route->allowance);
    snprintf(message, sizeof message, "lines left out of this log: %" PRIu64, count);
    if (count && !write_line(bridge, BRIDGE_WARNING, message))
        bridge->allowances[BRIDGE_WARNING].left_out = count;
    pthread_mutex_unlock(&bridge->log_mutex);
}
