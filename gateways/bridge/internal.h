/* What the files of the bridge know of each other. */

#ifndef BRIDGE_INTERNAL_H
#define BRIDGE_INTERNAL_H

#include "config.h"
#include "convert.h"
#include "monitor.h"

/* A wait in the library cannot be interrupted, so a long one is made of these. */
#define SLICE_MS 200

/* --- clock.c: instants are milliseconds of the monotonic clock */

uint64_t bridge_deadline(uint32_t timeout_ms);
/* What is left until then, and at most SLICE_MS. */
uint32_t bridge_slice(uint64_t deadline);

/* --- The state */

/* What one source of log lines has used of its allowance. */
typedef struct {
    uint64_t busy_until, left_out;
} allowance_t;

typedef enum { FORWARDED, FILTERED, LOOPED, REJECTED, DROPPED, COUNTERS } counter_t;

/* A message in a window. */
typedef struct {
    /* The reliable notification that has to be safe before it is acknowledged, or 0. */
    uint64_t sequence;
    uint64_t token;
    rebeca_receipt_t receipt;
    bool is_answered;
} slot_t;

typedef struct history_t {
    struct history_t *next;
    char *name, *filter, *key;
    uint32_t depth;
    rebeca_subscription_t request;
    uint64_t retry_at;
    bool is_kept;
    char problem[256];
} history_t;

struct bridge_route_t {
    bridge_t *bridge;
    bridge_table_t *config;
    int direction;
    char *name, *filter, *session;
    /* What `filter` was before an exemption, or NULL. */
    char *own_filter;
    const char *history;
    bool is_reliable;
    const rebeca_attribute_t *set;
    size_t set_count;
    uint64_t counters[COUNTERS];
    allowance_t allowance;
    /* Under the bridge's lock: the round in which it has last said that it is up. */
    uint64_t round;
    /* Likewise: when its present connection first said so, or 0. */
    uint64_t up_since;
    /* Of its thread: how many connections in a row have not lasted. */
    uint32_t failures;

    monitor_t monitor;
    /* A ring. It holds the messages from `oldest` up to `next`, which outbound are their tickets. */
    slot_t *slots;
    uint32_t window;
    uint64_t oldest, next;

    /* Under the lock, or NULL. */
    char *problem;

    /* Inbound: slots promised to calls that are publishing. */
    uint32_t reserved;
    /* A broker that only applies `filter` inbound, and `own_filter` outbound. */
    rebeca_t *sieve;

    /* Outbound, under the lock. */
    rebeca_subscription_t subscription;
    char *narrowed;
    bool must_recover, was_in_force;
    /* Of the last message that has left the window, and how many have since Rebeca was told. */
    rebeca_receipt_t receipt;
    uint32_t unsent_receipts;
    /* Those of the dropped ones that never had a ticket. */
    uint64_t missed;
    /* Outbound, of the receiving thread. */
    bridge_buffer_t received, via;
    bridge_draft_t draft;
    bridge_message_t message;
    rebeca_text_t came_via;
    uint64_t reopen_at;
};

typedef struct {
    uint8_t *code;
    size_t length;
    char *text;
} demand_t;

struct bridge_t {
    bridge_table_t *config;
    char *program;
    const char *name, *site, *system, *dead_letter, *health_file;
    uint32_t health_ms;
    int log_level;
    bool only_checks, wants_demand;
    bridge_route_t *routes[2];
    size_t route_counts[2];
    history_t *histories;

    /* The section [rebeca]. */
    struct {
        bridge_table_t *table;
        const char *const *connect, *const *listen;
        size_t connect_count;
        const char *store, *file, *psk_file;
        rebeca_tls_t tls;
        const char *token;
        bool allow_anonymous, allow_unencrypted_token;
        rebeca_component_t component;
    } settings;
    rebeca_t *broker;
    /* Of the thread of events: the last one that it was told of. */
    uint32_t hindrance;
    /* How often its broker has denied it something, in all and when that was last logged. */
    uint64_t denials, logged_denials;
    demand_t *demand;
    size_t demand_count;

    pthread_mutex_t log_mutex;
    allowance_t allowances[BRIDGE_DEBUG + 1];

    /* The thread that reports health, and the pipe that wakes it. */
    pthread_t reporter;
    int alarm[2];
    bool has_reporter;
    /* Its own: what was safe at its last look, and until when that counts as progress. */
    uint64_t last_safe, moving_until;
    /* These two are atomic. */
    uint64_t stopped_at, dead_letters_lost;

    monitor_t monitor;
    int links;
    bool is_linked, is_peer_up, has_new_demand;
    char peer_cause[256];
    /* A route's failure starts a new round. They count from 1, so this is the present one less 1. */
    uint64_t past_rounds;
    size_t routes_up;
};

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define ADD(place, amount) __atomic_fetch_add(&(place), amount, __ATOMIC_RELAXED)

#define EACH_ROUTE(route, bridge, direction)                                                                 \
    for (bridge_route_t *route = (bridge)->routes[direction];                                                \
         route < (bridge)->routes[direction] + (bridge)->route_counts[direction]; route++)

/* --- buffer.c */

void *bridge_reallocate(void *block, size_t size);
/* The length of the UTF-8 character at the start, or 0 if there is none. */
size_t bridge_character_length(const char *text, size_t length);
/* Appends text with `\xNN` for control characters and for what is not UTF-8. */
void bridge_append_printable(bridge_buffer_t *buffer, const char *text);

/* --- json_out.c */

#define BRIDGE_BASE64 "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
/* Whether it is "payload" or "meta" behind one or more `$`. */
bool bridge_is_reserved_key(rebeca_text_t key);

/* --- json_flat.c */

/* Fills an empty draft as `bridge_from_json` would, or is false and leaves it empty. */
bool bridge_from_flat_json(bridge_draft_t *draft, const void *json, size_t length);

/* --- log.c */

/* A warning about one message. A flood of these leaves room for the other lines. */
void bridge_log_route(bridge_route_t *route, const char *format, ...) BRIDGE_PRINTF(2);
/* Says how many lines were left out, if any were. */
void bridge_log_left_out(bridge_t *bridge);

/* --- process.c */

/* A name that is safe in a log, a list with commas and a session's name. */
const char *bridge_read_name(bridge_table_t *table, const char *key, const char *fallback);

/* --- broker.c */

void bridge_read_broker(bridge_t *bridge);
/* BRIDGE_RUNNING, or the status to exit with. */
int bridge_start_broker(bridge_t *bridge);
/* NULL if there is a link, the gateway is in its scopes and its histories are kept, or else why not. */
const char *bridge_check_link(bridge_t *bridge);
void bridge_close_broker(bridge_t *bridge);
/* The latest reliable notification that was published, and the latest that is safe. */
rebeca_custody_t bridge_custody(bridge_t *bridge);
/* Whether publishing, which gave this status, may work later. */
bool bridge_is_passing(rebeca_status_t status);
/* Whether to try again after such a status, from a call that had `slice` as its timeout. */
bool bridge_may_retry(bridge_t *bridge, rebeca_status_t status, uint32_t slice);

/* --- history.c */

/* NULL if all are kept, or else why not. Only the reporter calls it. */
const char *bridge_check_histories(bridge_t *bridge);
void bridge_free_histories(bridge_t *bridge);

/* --- demand.c */

/* NULL if it cannot be printed. */
char *bridge_print_filter(rebeca_filter_t filter);
void bridge_free_demand(bridge_t *bridge);

/* --- health.c */

bool bridge_open_alarm(bridge_t *bridge);
void bridge_close_alarm(bridge_t *bridge);
bool bridge_start_reporter(bridge_t *bridge);
/* Has the state looked at again. A signal handler may call it. */
void bridge_wake_reporter(bridge_t *bridge);
void bridge_end_reporter(bridge_t *bridge);

/* --- route.c, inbound.c, outbound.c, subscription.c */

void bridge_read_routes(bridge_t *bridge);
void bridge_free_routes(bridge_t *bridge);
rebeca_status_t bridge_open_sieve(bridge_route_t *route, const char *filter);
rebeca_status_t bridge_start_inbound(bridge_route_t *route);
rebeca_status_t bridge_start_outbound(bridge_route_t *route);
/* With the route's lock: takes all that it can out of the window, and tells Rebeca soon. */
void bridge_acknowledge(bridge_route_t *route);
/* With the route's lock: tells it now. */
void bridge_send_receipt(bridge_route_t *route);
/* NULL if its subscription is in force, or else why not. */
const char *bridge_check_subscription(bridge_route_t *route);
/* A link has come or gone, so it may not be. */
void bridge_recheck_subscription(bridge_route_t *route);
/* Receiving has failed with `status`. It waits a little, or opens a session again that has ended. */
void bridge_reopen(bridge_route_t *route, rebeca_subscription_t failed, rebeca_status_t status,
                   uint64_t deadline);

/* --- via.c */

#define VIA_NAME ((rebeca_text_t){BRIDGE_VIA_ATTRIBUTE, sizeof BRIDGE_VIA_ATTRIBUTE - 1})

bool bridge_via_has(rebeca_text_t via, const char *name);
/* Appends `via` with one more name, unless it has that. */
void bridge_via_append(bridge_buffer_t *buffer, rebeca_text_t via, const char *name);

/* --- dead_letter.c */

typedef struct {
    const char *cause, *source;
    rebeca_text_t via;
    rebeca_bytes_t original;
} failure_t;

/* Counts, logs, and sends the dead letter. `*sequence` gets what has to be safe before acknowledging. */
int bridge_reject(bridge_route_t *route, const failure_t *failure, uint64_t deadline, uint64_t *sequence);

#endif
