/* Deadlines, and the threads that wait for them. */

#include <string.h>
#include <time.h>

#include "internal.h"

uint64_t bridge_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

uint64_t bridge_deadline(uint32_t timeout_ms) {
    return timeout_ms == REBECA_FOREVER ? UINT64_MAX : timeout_ms == 0 ? 0 : bridge_now() + timeout_ms;
}

uint32_t bridge_slice(uint64_t deadline) {
    if (deadline == UINT64_MAX) return SLICE_MS;
    if (deadline == 0) return 0;
    uint64_t now = bridge_now();
    return deadline <= now ? 0 : deadline - now < SLICE_MS ? (uint32_t)(deadline - now) : SLICE_MS;
}

bool bridge_start_thread(bridge_t *bridge, pthread_t *thread, void *(*run)(void *), void *argument) {
    int error = pthread_create(thread, NULL, run, argument);
    if (!error) return true;
    bridge_logf(bridge, BRIDGE_ERROR, "cannot start a thread: %s", strerror(error));
    bridge_stop(bridge);
    return false;
}

void bridge_monitor_init(monitor_t *monitor) {
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&monitor->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&monitor->mutex, NULL);
}

void bridge_monitor_free(monitor_t *monitor) {
    pthread_cond_destroy(&monitor->changed);
    pthread_mutex_destroy(&monitor->mutex);
}

bool bridge_monitor_wait(monitor_t *monitor, uint64_t deadline) {
    if (deadline == UINT64_MAX) return pthread_cond_wait(&monitor->changed, &monitor->mutex), true;
    if (deadline <= bridge_now()) return false;
    struct timespec until = {.tv_sec = (time_t)(deadline / 1000),
                             .tv_nsec = (long)(deadline % 1000) * 1000000};
    pthread_cond_timedwait(&monitor->changed, &monitor->mutex, &until);
    return true;
}

void bridge_monitor_wake(monitor_t *monitor) {
    pthread_mutex_lock(&monitor->mutex);
    pthread_cond_broadcast(&monitor->changed);
    pthread_mutex_unlock(&monitor->mutex);
}
