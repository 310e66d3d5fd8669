/* Brokers with stores, reliable notifications, sessions, and processes to kill. */
#ifndef SESSIONS_H
#define SESSIONS_H

#include <unistd.h>

#include "brokers.h"

#define SESSION(...)                                                                               \
    (&(rebeca_session_options_t){.size = sizeof(rebeca_session_options_t), __VA_ARGS__})
#define EXPLICIT SESSION(.flags = REBECA_SESSION_EXPLICIT)

/* In the test's folder. */
#define HOME_URL "unix://home.sock"

/* A broker with a new store first waits for neighbors, for a part of its `ack_timeout_ms`. */
#define HOME .role = REBECA_TRANSIT, .store = "home", .ack_timeout_ms = 50

/* A transit broker at HOME_URL, with the store "home". */
rebeca_t *open_home(void);
/* A leaf that is linked to it. */
rebeca_t *open_client(void);

/* A bare broker's link to it. */
typedef struct {
    rebeca_t *broker;
    rebeca_link_t link;
    int socket;
} uplink_t;

uint32_t ticks_ms(void);
uplink_t link_to_home(rebeca_t *bare);
/* One round of the bare loop, by `ticks_ms`. */
void take_turn(uplink_t uplink);

rebeca_status_t try_publish_reliably(rebeca_t *broker, int64_t n, uint32_t timeout_ms);
/* It does not wait until they are safe. */
void publish_reliably(rebeca_t *broker, int64_t first, int64_t last);
rebeca_custody_t custody_of(rebeca_t *broker);

/* A session for `n > 0`, once it is open. */
rebeca_subscription_t hold(rebeca_t *broker, const char *name,
                           const rebeca_session_options_t *options,
                           rebeca_notification_fn callback, void *user);
/* Makes such a session, and leaves it with the notifications from 1 to `count`. */
void fill_session(rebeca_t *broker, const char *name, int64_t count);
uint32_t state_of(rebeca_t *broker, rebeca_subscription_t id);
/* NULL if there is none. It lasts until the next call. */
const rebeca_session_info_t *find_session(rebeca_t *broker, const char *name);

/* For what no call waits for. The test's time limit ends a wait in vain. */
#define AWAIT(condition)                                                                           \
    while (!(condition)) usleep(1000)

/* A process that is forked while the test has no threads yet, and ends with the test. */
typedef struct {
    pid_t pid;
    int gate;
} child_t;

child_t prepare_child(void (*run)(void));
/* Lets it run. Once `run` has returned, it waits to be killed. */
void release_child(child_t child);
void await_killed(child_t child);
void kill_child(child_t child);
/* For `prepare_child`. */
void run_home(void);

#endif
