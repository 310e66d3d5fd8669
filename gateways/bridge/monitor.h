/* Threads, and a lock with one condition. Deadlines are instants of `bridge_now`, or UINT64_MAX for none. */

#ifndef BRIDGE_MONITOR_H
#define BRIDGE_MONITOR_H

#include <pthread.h>

#include "bridge.h"

/* If the thread cannot start, this logs why, stops the bridge and is false. */
bool bridge_start_thread(bridge_t *bridge, pthread_t *thread, void *(*run)(void *), void *argument);

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} monitor_t;

void bridge_monitor_init(monitor_t *monitor);
void bridge_monitor_free(monitor_t *monitor);
/* Waits with the lock held. It is false, without waiting, once the deadline has passed. */
bool bridge_monitor_wait(monitor_t *monitor, uint64_t deadline);
/* Takes the lock to wake all that wait. */
void bridge_monitor_wake(monitor_t *monitor);
#define LOCK(owner) pthread_mutex_lock(&(owner)->monitor.mutex)
#define UNLOCK(owner) pthread_mutex_unlock(&(owner)->monitor.mutex)
#define SIGNAL(owner) pthread_cond_broadcast(&(owner)->monitor.changed)

#endif
