/*
 * What all gateways share: the command line, the configuration, the log, health, the embedded broker,
 * loop prevention, dead letters, and the windows of reliable routes. It is private to the gateways.
 *
 * It never calls back, and takes only scalars and pointers, so that Java can use it too. A gateway:
 *
 *     bridge_open                      reads the command line and the file
 *     bridge_config_*, bridge_route    reads the keys that are its own
 *     bridge_start                     reports the file's errors, or starts the broker
 *     bridge_publish, bridge_settled   inbound, from the threads of the peer's client
 *     bridge_receive, bridge_accepted  outbound, with one thread for each route
 *     bridge_wait                      in the main thread, until BRIDGE_STOPPED
 *     bridge_close                     once no other thread uses the bridge
 *
 * Up to `bridge_start` one thread makes all calls, and after it any may, unless a declaration says
 * otherwise. What is returned lasts until `bridge_close`, with the same exception. A timeout may be
 * REBECA_FOREVER. Lack of memory ends the process.
 */

#ifndef BRIDGE_H
#define BRIDGE_H

#include <rebeca.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BRIDGE_PRINTF(at) __attribute__((format(printf, at, at + 1)))

typedef struct bridge_t bridge_t;
/* A table of the configuration file. */
typedef struct bridge_table_t bridge_table_t;
/* An `[[inbound]]` or `[[outbound]]` section at work. */
typedef struct bridge_route_t bridge_route_t;

enum {
    BRIDGE_OK = 0,
    /* The timeout has passed, and nothing was done. */
    BRIDGE_AGAIN = 1,
    /* The gateway is to end, and nothing was done. */
    BRIDGE_STOPPED = 2,
    /* From `bridge_wait`: `bridge_demand` may answer differently. */
    BRIDGE_DEMAND_CHANGED = 3
};

/* --- The process */

/* From `bridge_start`: the gateway runs. Anything else is the status to exit with. */
#define BRIDGE_RUNNING (-1)

/*
 * `middleware` is "mqtt" or the like, and `argv` starts with the program's name. It gives NULL if the
 * process is to exit with `*status`: after --help or --version, or for a file that is no TOML.
 */
bridge_t *bridge_open(const char *middleware, int argc, const char *const *argv, int *status);

/*
 * Prints what is wrong with the file, which includes each key that nobody has asked for, and gives 2.
 * With --check it gives 0. Otherwise it starts the broker without waiting for a link, has SIGTERM and
 * SIGINT call `bridge_stop`, ignores SIGPIPE, and gives BRIDGE_RUNNING.
 */
int bridge_start(bridge_t *bridge);

/* Gives BRIDGE_STOPPED, BRIDGE_DEMAND_CHANGED or BRIDGE_AGAIN. */
int bridge_wait(bridge_t *bridge, uint32_t timeout_ms);

/*
 * Has the calls that wait give BRIDGE_STOPPED, apart from `bridge_settled` and `bridge_drain`. Publishing
 * that need not wait works for another second.
 */
void bridge_stop(bridge_t *bridge);
bool bridge_is_stopped(bridge_t *bridge);

/* Gives the network a moment to take what is on its way, logs the counters, and frees everything. */
void bridge_close(bridge_t *bridge);

/* The keys `name`, `site` and `system`. */
const char *bridge_name(const bridge_t *bridge);
const char *bridge_site(const bridge_t *bridge);
const char *bridge_system(const bridge_t *bridge);

/* The embedded broker, from `bridge_start` on, for what this header does not wrap. */
rebeca_t *bridge_broker(bridge_t *bridge);

/* Waits until the broker has a link and is in its scopes: BRIDGE_OK, BRIDGE_AGAIN or BRIDGE_STOPPED. */
int bridge_wait_linked(bridge_t *bridge, uint32_t timeout_ms);

/* --- The configuration
 *
 * Asking for a key makes it known, so ask for every key before `bridge_start`, needed or not. A
 * missing key gives the fallback. So does a wrong one, which `bridge_start` then reports.
 */

/* The top level. */
bridge_table_t *bridge_config(bridge_t *bridge);
/* A table that is missing reads as an empty one. */
bridge_table_t *bridge_config_table(bridge_table_t *table, const char *key);
bool bridge_config_has(bridge_table_t *table, const char *key);
/* Reports an error if the key is missing. */
void bridge_config_require(bridge_table_t *table, const char *key);
/* Reports an error at the key's value, or at the table if `key` is NULL or missing. */
void bridge_config_error(bridge_table_t *table, const char *key, const char *message);

const char *bridge_config_text(bridge_table_t *table, const char *key, const char *fallback);
bool bridge_config_boolean(bridge_table_t *table, const char *key, bool fallback);
int64_t bridge_config_integer(bridge_table_t *table, const char *key, int64_t least, int64_t most,
                              int64_t fallback);
/* A time such as "1.5s" in milliseconds, or REBECA_FOREVER for "forever". */
uint32_t bridge_config_time(bridge_table_t *table, const char *key, uint32_t fallback_ms);
/* A number of bytes, or a size such as "2 MiB". */
uint64_t bridge_config_size(bridge_table_t *table, const char *key, uint64_t fallback);
/* The place of the key's text among `choices`, such as "json|bytes". The fallback is a place too. */
int bridge_config_choice(bridge_table_t *table, const char *key, const char *choices, int fallback);
/* A path, which counts from the file's folder, or NULL. */
const char *bridge_config_path(bridge_table_t *table, const char *key);
/* The same, of a file that has to be readable. */
const char *bridge_config_file(bridge_table_t *table, const char *key);
/* The content of the file that KEY_file names or of the variable that KEY_env names, or NULL. */
const char *bridge_config_secret(bridge_table_t *table, const char *key);
/* A text or a list of them. NULL follows the last. `count` may be NULL. */
const char *const *bridge_config_texts(bridge_table_t *table, const char *key, size_t *count);
/* A boolean, a number or a text, or a list of them. */
const rebeca_value_t *bridge_config_values(bridge_table_t *table, const char *key, size_t *count);
/* A table of booleans, numbers and texts, with nested names dotted. A zero byte follows each text. */
const rebeca_attribute_t *bridge_config_attributes(bridge_table_t *table, const char *key, size_t *count);

typedef struct bridge_tls_t {
    const char *ca_file, *certificate_file, *key_file;
} bridge_tls_t;

/* Reads the keys of these names. Without `has_tls` they are errors, which ask for the URL's `scheme`. */
void bridge_config_tls(bridge_table_t *table, bool has_tls, const char *scheme, bridge_tls_t *files);

/* --- The log and health */

enum { BRIDGE_ERROR = 0, BRIDGE_WARNING = 1, BRIDGE_INFO = 2, BRIDGE_DEBUG = 3 };

/* Writes a line to stderr, with control characters escaped. A flood is cut short, and counted. */
void bridge_log(bridge_t *bridge, int level, const char *message);
void bridge_logf(bridge_t *bridge, int level, const char *format, ...) BRIDGE_PRINTF(3);

/* The peer's state, which starts as down. Only a change is logged: "peer up", or "peer down: CAUSE". */
void bridge_peer_up(bridge_t *bridge);
void bridge_peer_down(bridge_t *bridge, const char *cause);

/*
 * In their place, where each route has a connection of its own. After a failure the peer is up again once
 * every route has said anew that it works, so say that often.
 */
void bridge_route_up(bridge_route_t *route);
void bridge_route_down(bridge_route_t *route, const char *cause);
/* From the route's thread: `bridge_pause` between two of its connections. It counts the failures itself. */
int bridge_route_pause(bridge_route_t *route);

/* Milliseconds of the monotonic clock. */
uint64_t bridge_now(void);

/* Pauses before the next attempt to connect: from 50 ms to 2 s, as `failures` in a row grows from 0. */
int bridge_pause(bridge_t *bridge, uint32_t failures);

/* --- Routes
 *
 * The bridge reads the keys `name`, `filter`, `reliable`, `set` and `window` of each, and of an outbound
 * one also `session` and `history`. In `filter`, %0 and so on stand for the values of `parameters`.
 */

enum { BRIDGE_INBOUND = 0, BRIDGE_OUTBOUND = 1 };

size_t bridge_route_count(const bridge_t *bridge);
/* The inbound ones come first. */
bridge_route_t *bridge_route(bridge_t *bridge, size_t index);
int bridge_route_direction(const bridge_route_t *route);
bridge_table_t *bridge_route_config(bridge_route_t *route);
const char *bridge_route_name(const bridge_route_t *route);
bool bridge_route_is_reliable(const bridge_route_t *route);
/* How many messages may be unacknowledged at one time. */
uint32_t bridge_route_window(const bridge_route_t *route);
/* Its `filter` with the parameters filled in, or "TRUE". */
const char *bridge_route_filter(const bridge_route_t *route);
/* Before `bridge_start`: what matches this filter crosses too, whatever the route's own says. */
void bridge_exempt(bridge_route_t *route, const char *filter);
/* How many messages have crossed. */
uint64_t bridge_forwarded(bridge_route_t *route);
/* What keeps a route from working while its peer is up, for the health report, or NULL. */
void bridge_route_problem(bridge_route_t *route, const char *problem);
/* Counts messages that were lost, as while the peer is down, and logs the cause. */
void bridge_dropped(bridge_route_t *route, uint64_t count, const char *cause);

/*
 * Against loops, a message carries the names of the systems that it has been in, joined by commas. The
 * bridge keeps them in this attribute, and a gateway carries them through its peer under this name.
 */
#define BRIDGE_VIA_ATTRIBUTE "gateway.via"
#define BRIDGE_VIA_PROPERTY "rebeca_via"

/* --- Inbound: from the peer into Rebeca
 *
 * On a reliable route, each call that gives BRIDGE_OK puts its `token` into the window, whatever became
 * of the message. Acknowledge to the peer what `bridge_settled` hands back. Other routes ignore tokens.
 */

/*
 * Publishes a message with the route's `set`, unless it has been in this site or fails the route's
 * filter. One that Rebeca cannot take becomes a dead letter. `via` and `options` may be NULL.
 *
 * It waits while the network pushes back or the window is full, and gives BRIDGE_OK, BRIDGE_AGAIN or
 * BRIDGE_STOPPED. A route that is not reliable drops, and counts, while there is no link.
 */
int bridge_publish(bridge_route_t *route, const rebeca_attribute_t *attributes, size_t count,
                   const void *payload, size_t payload_length, const char *via,
                   const rebeca_publish_options_t *options, uint64_t token, uint32_t timeout_ms);

/*
 * In its place, for a message that cannot be converted: counts it, logs it and sends a dead letter.
 * `source` is its topic or the like. It takes `via`, waits and answers as `bridge_publish` does.
 */
int bridge_reject_inbound(bridge_route_t *route, const char *cause, const char *source, const char *via,
                          const void *original, size_t length, uint64_t token, uint32_t timeout_ms);

/* Whether a message with this `via` has been in this site, and so need not be converted. */
bool bridge_is_echo(const bridge_t *bridge, const char *via);

/*
 * Takes the tokens of messages that are safe out of the window, oldest first, and gives their number.
 * It waits for the first, also while the window is empty, unless the bridge is stopped.
 */
size_t bridge_settled(bridge_route_t *route, uint64_t *tokens, size_t capacity, uint32_t timeout_ms);

/*
 * Before `bridge_start`: has the network keep a history of this name, with the last `depth` of each
 * `key` that match `filter`. `key` is names joined by commas, or NULL. `bridge_wait_linked` waits for it.
 */
void bridge_keep_history(bridge_route_t *route, const char *name, const char *filter, const char *key,
                         uint32_t depth);

/* Before `bridge_start`: asks for the network's filters. Without it, the demand is TRUE. */
void bridge_want_demand(bridge_t *bridge);
/*
 * Takes a snapshot of the network's filters, and gives their number. It lasts until the next one, so
 * only one thread uses these three. The code is that of docs/reference/filter-code.md.
 */
size_t bridge_demand(bridge_t *bridge);
const char *bridge_demand_text(bridge_t *bridge, size_t index);
const uint8_t *bridge_demand_code(bridge_t *bridge, size_t index, size_t *length);

/* --- Outbound: from Rebeca to the peer
 *
 * Answer each message with `bridge_accepted` or a rejection, or on a route that is not reliable with
 * `bridge_dropped`. While the peer is down a reliable route stops receiving, and its session collects.
 */

typedef struct bridge_message_t {
    /* Names it in `bridge_accepted`. It counts up from 1. */
    uint64_t ticket;
    /* With the route's `set`, and without BRIDGE_VIA_ATTRIBUTE. */
    const rebeca_attribute_t *attributes;
    size_t count;
    const void *payload;
    size_t payload_length;
    /* What the peer's message has to carry as BRIDGE_VIA_PROPERTY. It is never empty. */
    const char *via;
    /* As it came, with its id, time, lane and redeliveries. */
    const rebeca_notification_t *notification;
    /* What is left of its time to live, and at least 1. It is 0 if it has none. */
    uint32_t time_to_live_ms;
    bool is_urgent;
} bridge_message_t;

/*
 * Waits for room in the window and for the next notification that has not been in the peer's system.
 * NULL says that the timeout has passed or the bridge is stopped. One thread calls it for a route, and
 * the message lasts until the next call.
 */
const bridge_message_t *bridge_receive(bridge_route_t *route, uint32_t timeout_ms);

/* The peer has this message. They may be accepted in any order, and are acknowledged in theirs. */
void bridge_accepted(bridge_route_t *route, uint64_t ticket);
/* The peer has this one and all before it, as after a commit or a flush. */
void bridge_accepted_through(bridge_route_t *route, uint64_t ticket);

/* From the receiving thread: the last message cannot be converted. It becomes a dead letter, as JSON. */
void bridge_reject_outbound(bridge_route_t *route, const char *cause);
/* Likewise: whether the last message matches the route's filter as it was before `bridge_exempt`. */
bool bridge_matches_filter(bridge_route_t *route);
/* Likewise: it is not for the peer after all, and counts as filtered. */
void bridge_pass_over(bridge_route_t *route);
/* From any thread: the peer has refused an earlier one, with this `via`, for good. */
void bridge_refused(bridge_route_t *route, uint64_t ticket, const char *cause, const char *via,
                    const void *original, size_t length);

/* The peer's connection is lost: all in the window come again, and their old tickets are ignored. */
void bridge_rewind(bridge_route_t *route);
/* From the receiving thread, while the peer is down: a plain route without a history drops what waits. */
void bridge_drop_waiting(bridge_route_t *route);

/* Waits until the window of a route of either direction is empty: BRIDGE_OK or BRIDGE_AGAIN. */
int bridge_drain(bridge_route_t *route, uint32_t timeout_ms);

/*
 * Subscribes to what matches both the route's own filter and this one, in the place of the last, before
 * or after `bridge_start`. If it does not compile, that is logged, the route's own holds, and the answer
 * is false.
 */
bool bridge_narrow(bridge_route_t *route, const char *filter);
/* Whether the filter of the last `bridge_narrow` is in force. */
bool bridge_is_narrowed(bridge_route_t *route);

#ifdef __cplusplus
}
#endif

#endif
