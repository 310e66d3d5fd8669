/*
 * Rebeca: content-based publish/subscribe.
 *
 * A program holds a broker of one of two levels. A hosted one (rebeca_open) takes URLs and does
 * its own I/O. A bare one (rebeca_init) takes memory, bytes and time from the caller. Everything
 * else is the same for both.
 *
 * Unless a declaration says otherwise:
 *  - A function returns REBECA_OK, or else a status that says why not, and has then changed nothing.
 *  - No pointer may be NULL, except one to no bytes or no items. NULL gives REBECA_INVALID.
 *  - The caller owns what it passes, and the library keeps no pointer to it past the call.
 *  - Text is UTF-8, and a `const char *` ends with a zero byte.
 *  - A struct that starts with `size` may grow. Zero it, and set `size` to its sizeof.
 *  - A function may be called from any thread and from a subscriber's or an event callback, but
 *    not from a signal handler, nor from a plugin if it takes a broker. Calls that overlap on a
 *    bare broker without lock callbacks give REBECA_BUSY.
 *  - `timeout_ms` is how long a hosted broker may wait, or REBECA_FOREVER. A bare one never waits.
 *  - No exception and no longjmp may leave a callback, and no thread may be cancelled in a call.
 *  - The library frees nothing of yours, and you nothing of its own. What it makes for you, such as
 *    a broker or a survey, lasts until you give it to its `_close` function.
 *  - A result that holds pointers is copied into a `buffer` of yours, at any address, and lasts
 *    until that is used again. After REBECA_BUFFER_TOO_SMALL, ask again with a larger one.
 *
 * Names and arguments follow one pattern. A call on a broker takes that first, then its inputs, a
 * buffer, the places for its results, and a timeout. A call on another object starts with that
 * object's name, as rebeca_link_open and rebeca_filter_compile do, but for the rebeca_get family. A
 * callback takes `user` last. Constants other than statuses, roles and types of values start with
 * the name of their family. Later versions may add to each family.
 *
 * To begin, read rebeca_open, rebeca_connect, rebeca_subscribe, rebeca_publish and rebeca_close.
 */

#ifndef REBECA_H
#define REBECA_H

/* Generated from rebeca-ffi by `make header`. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * A build with fewer features defines REBECA_FEATURES, and those of these that it has. Firmware
 * also defines `void rebeca_panic(void)`, which is called after a defect and must not return.
 */
#ifndef REBECA_FEATURES
#define REBECA_HAS_HOST
#define REBECA_HAS_ARITHMETIC
#define REBECA_HAS_WILDCARDS
#define REBECA_HAS_PARSER
#define REBECA_HAS_PRINTER
#define REBECA_HAS_COVERING
#define REBECA_HAS_MERGING
#define REBECA_HAS_STRATEGIES
#define REBECA_HAS_ADVERTISEMENTS
#define REBECA_HAS_SCOPES
#define REBECA_HAS_TOPOLOGY
#define REBECA_HAS_LEASES
#define REBECA_HAS_INDEX
#define REBECA_HAS_NAMES
#define REBECA_HAS_FLASH
#define REBECA_HAS_PLUGINS
#define REBECA_HAS_BUS
#define REBECA_HAS_RELIABLE
#define REBECA_HAS_SESSIONS
#define REBECA_HAS_TRANSACTIONS
#define REBECA_HAS_QOS
#define REBECA_HAS_PATTERNS
#define REBECA_HAS_PSK
#define REBECA_HAS_ACCESS
#define REBECA_HAS_COMPONENTS
#define REBECA_HAS_CONCEPTS
#endif

/*
 * Contents
 *
 *   Statuses
 *   Attributes and notifications
 *   Filters
 *   A broker's options and limits
 *   Hosted brokers
 *   Driving and closing a broker
 *   Publishing
 *   Subscribing
 *   Events
 *   Watching a broker
 *   Surveying a network
 *   Routing and advertisements
 *   Quality of service, and request and reply
 *   Reliable publishing, sessions and histories
 *   Transactions
 *   Scopes
 *   Rules
 *   Concepts
 *   Roles and identities
 *   Bare brokers and their links
 *   Buses, flash and interrupts
 *   Components
 *   Plugins, and functions for filters
 */

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rebeca_attribute_t rebeca_attribute_t;
typedef struct rebeca_bus_options_t rebeca_bus_options_t;
typedef struct rebeca_bus_t rebeca_bus_t;
typedef struct rebeca_bytes_t rebeca_bytes_t;
typedef struct rebeca_class_scope_t rebeca_class_scope_t;
typedef struct rebeca_class_t rebeca_class_t;
typedef struct rebeca_component_t rebeca_component_t;
typedef struct rebeca_concept_t rebeca_concept_t;
typedef union rebeca_content_t rebeca_content_t;
typedef struct rebeca_context_t rebeca_context_t;
typedef struct rebeca_conversion_t rebeca_conversion_t;
typedef struct rebeca_counters_t rebeca_counters_t;
typedef struct rebeca_coupling_t rebeca_coupling_t;
typedef struct rebeca_custody_t rebeca_custody_t;
typedef struct rebeca_deployment_t rebeca_deployment_t;
typedef struct rebeca_event_t rebeca_event_t;
typedef struct rebeca_explanation_t rebeca_explanation_t;
typedef struct rebeca_field_t rebeca_field_t;
typedef struct rebeca_filter_error_t rebeca_filter_error_t;
typedef struct rebeca_filter_t rebeca_filter_t;
typedef struct rebeca_flash_t rebeca_flash_t;
typedef struct rebeca_flow_t rebeca_flow_t;
typedef struct rebeca_function_t rebeca_function_t;
typedef struct rebeca_handler_t rebeca_handler_t;
typedef struct rebeca_history_options_t rebeca_history_options_t;
typedef struct rebeca_identity_t rebeca_identity_t;
typedef struct rebeca_instance_t rebeca_instance_t;
typedef struct rebeca_interrupt_queue_t rebeca_interrupt_queue_t;
typedef struct rebeca_join_request_t rebeca_join_request_t;
typedef struct rebeca_limits_t rebeca_limits_t;
typedef struct rebeca_link_info_t rebeca_link_info_t;
typedef struct rebeca_link_options_t rebeca_link_options_t;
typedef struct rebeca_mapped_t rebeca_mapped_t;
typedef struct rebeca_mapper_t rebeca_mapper_t;
typedef struct rebeca_mapping_t rebeca_mapping_t;
typedef struct rebeca_neighbor_t rebeca_neighbor_t;
typedef struct rebeca_notification_t rebeca_notification_t;
typedef struct rebeca_occasion_t rebeca_occasion_t;
typedef struct rebeca_options_t rebeca_options_t;
typedef struct rebeca_placed_scope_t rebeca_placed_scope_t;
typedef struct rebeca_plugin_info_t rebeca_plugin_info_t;
typedef struct rebeca_plugin_t rebeca_plugin_t;
typedef struct rebeca_port_t rebeca_port_t;
typedef struct rebeca_problem_t rebeca_problem_t;
typedef struct rebeca_psk_t rebeca_psk_t;
typedef struct rebeca_publish_options_t rebeca_publish_options_t;
typedef struct rebeca_receipt_t rebeca_receipt_t;
typedef struct rebeca_refusal_t rebeca_refusal_t;
typedef struct rebeca_role_t rebeca_role_t;
typedef struct rebeca_rule_t rebeca_rule_t;
typedef struct rebeca_scope_info_t rebeca_scope_info_t;
typedef struct rebeca_scope_t rebeca_scope_t;
typedef struct rebeca_session_info_t rebeca_session_info_t;
typedef struct rebeca_session_options_t rebeca_session_options_t;
typedef struct rebeca_station_info_t rebeca_station_info_t;
typedef struct rebeca_subscribe_options_t rebeca_subscribe_options_t;
typedef struct rebeca_survey_options_t rebeca_survey_options_t;
typedef struct rebeca_survey_t rebeca_survey_t;
typedef struct rebeca_surveyed_broker_t rebeca_surveyed_broker_t;
typedef struct rebeca_surveyed_filter_t rebeca_surveyed_filter_t;
typedef struct rebeca_surveyed_link_t rebeca_surveyed_link_t;
typedef struct rebeca_surveyed_table_t rebeca_surveyed_table_t;
typedef struct rebeca_t rebeca_t;
typedef struct rebeca_table_info_t rebeca_table_info_t;
typedef struct rebeca_text_t rebeca_text_t;
typedef struct rebeca_tls_t rebeca_tls_t;
typedef struct rebeca_transaction_info_t rebeca_transaction_info_t;
typedef struct rebeca_value_t rebeca_value_t;

/* --- Statuses ------------------------------------------------------------------------------------------- */

/// `REBECA_OK`, or why a call failed. Later versions may add reasons.
typedef int32_t rebeca_status_t;

/// The call did what was asked.
#define REBECA_OK 0
/// An argument is NULL, out of its range, or not UTF-8.
#define REBECA_INVALID 1
/// An id names no link, subscription, advertisement, scope or request, or not any more.
#define REBECA_UNKNOWN_ID 2
/// The call is not possible from this callback, or on this kind of broker or subscription.
#define REBECA_WRONG_MOMENT 3
/// The broker is in the middle of another call. Try again later.
#define REBECA_BUSY 4
/// What was waited for has not happened yet.
#define REBECA_TIMEOUT 5
/// The network takes no more notifications for now. `REBECA_EVENT_WRITABLE` follows.
#define REBECA_FULL 6
/// A leaf that has had a link, or is connecting, has none now.
#define REBECA_NO_LINK 7
/// There is no such attribute, plugin, function or session, or no further item.
#define REBECA_NOT_FOUND 8
/// The attribute has another type.
#define REBECA_WRONG_TYPE 9
/// The caller's buffer or block is too small.
#define REBECA_BUFFER_TOO_SMALL 10
/// A filter is not valid, or is past a limit of the language.
#define REBECA_BAD_FILTER 11
/// A name is empty or given twice, or there are more than 1,024 attributes.
#define REBECA_BAD_ATTRIBUTE 12
/// A URL is not valid.
#define REBECA_BAD_URL 13
/// The configuration file cannot be read, or is not valid.
#define REBECA_BAD_CONFIG 14
/// The operating system refused.
#define REBECA_IO 15
/// A link ended before the neighbor had confirmed every notification, or a session was left before its store
/// had confirmed every acknowledgement.
#define REBECA_UNCONFIRMED 16
/// The broker has been stopped or closed.
#define REBECA_STOPPED 17
/// The broker belongs to the process that this one was forked from.
#define REBECA_FORKED 18
/// An argument uses a field, a flag or filter code that this version of the library lacks.
#define REBECA_UNSUPPORTED 19
/// There is a plugin or a function of that name already.
#define REBECA_NAME_TAKEN 20
/// A defect in the library. The broker can only be closed.
#define REBECA_INTERNAL 21
/// A filter calls a function that the broker lacks, or has with another number of arguments.
#define REBECA_UNKNOWN_FUNCTION 22
/// The broker uses advertisements, and none of its own matches the notification.
#define REBECA_NOT_ADVERTISED 23
/// The broker's program is not in its scopes yet. `REBECA_EVENT_MEMBERSHIP` follows.
#define REBECA_INACTIVE 24
/// The broker's program misses a mandatory scope, or a scope of its own cannot open.
#define REBECA_REFUSED 25
/// A scope's path is not valid, or a definition or a component has an empty name or is too large.
#define REBECA_BAD_SCOPE 26
/// Publishing reliably needs `limits.outbox_bytes` and, at a transit broker, a store.
#define REBECA_NO_OUTBOX 27
/// The name of a session is empty, too long or taken by another kind, or there is no other session for its
/// dead letters.
#define REBECA_BAD_SESSION 28
/// The subscription has lost its session for good. `rebeca_session_state` says how.
#define REBECA_SESSION_ENDED 29
/// A store is in use, is damaged, has a later format, or is not what the options say. It was left as it is.
#define REBECA_BAD_STORE 30
/// A certificate or a key is missing, cannot be read, or is of no use.
#define REBECA_BAD_CREDENTIALS 31
/// One end of a connection does not accept the other's credentials, or only one speaks TLS.
#define REBECA_UNTRUSTED 32
/// Anybody could link from beyond this machine. See `REBECA_OPTION_ALLOW_ANONYMOUS`.
#define REBECA_EXPOSED 33
/// The neighbor has denied something that the role of this broker's identity does not allow.
#define REBECA_DENIED 34
/// A role or an identity is not valid, or a role is still in use.
#define REBECA_BAD_ROLE 35
/// A pattern's text is not valid.
#define REBECA_BAD_PATTERN 36
/// A component's handler has aborted.
#define REBECA_ABORTED 37
/// A number is out of the range of its field, or a text or bytes do not have the field's length.
#define REBECA_OUT_OF_RANGE 38
/// The handlers of an out-port have not come to rest within `max_rounds`.
#define REBECA_ENDLESS 39
/// An in-port has missed notifications.
#define REBECA_MISSED 40
/// The transaction has rolled back. `rebeca_transaction_info` says why.
#define REBECA_ROLLED_BACK 41
/// The transaction is stored, and waits for the outcome of its trigger. `REBECA_EVENT_TRANSACTION` follows.
#define REBECA_IN_DOUBT 42
/// A coupling makes no sense, or does not go with the session's options or with this call.
#define REBECA_BAD_COUPLING 43
/// A name or a term of a vocabulary is not valid, or a word has another meaning already.
#define REBECA_BAD_CONCEPT 44
/// A unit is not known or measures something else, its numbers are not valid, a currency has no rate, or a
/// value is out of a unit's range.
#define REBECA_BAD_UNIT 45
/// The vocabulary HAS changed, but a limit keeps a subscription from following it. Until there is room, that
/// one may miss notifications.
#define REBECA_OUTDATED 46

/// `limits.links` is reached.
#define REBECA_LIMIT_LINKS 100
/// `limits.subscriptions` is reached.
#define REBECA_LIMIT_SUBSCRIPTIONS 101
/// `limits.queues` is reached.
#define REBECA_LIMIT_QUEUES 102
/// `limits.filter_bytes` is reached.
#define REBECA_LIMIT_FILTER_BYTES 103
/// A notification is past `limits.notification_bytes`, here or at a leaf's neighbor.
#define REBECA_LIMIT_NOTIFICATION_BYTES 104
/// `limits.plugins` is reached.
#define REBECA_LIMIT_PLUGINS 105
/// `limits.packet_bytes` is 0, so there can be no serial or datagram link.
#define REBECA_LIMIT_PACKET_BYTES 106
/// `limits.advertisements` is reached.
#define REBECA_LIMIT_ADVERTISEMENTS 107
/// `limits.scopes` or `limits.scope_bytes` is reached.
#define REBECA_LIMIT_SCOPES 108
/// `limits.keys` is 0, so a subscription can request nothing.
#define REBECA_LIMIT_KEYS 109
/// `limits.sessions` is reached, here or at the broker that is to store the session.
#define REBECA_LIMIT_SESSIONS 110
/// A session's name, filter and options are together past `limits.frame_bytes`, or a filter that is rewritten
/// for concepts is past twice that.
#define REBECA_LIMIT_FRAME_BYTES 111
/// `limits.identities` or `limits.access_bytes` is reached.
#define REBECA_LIMIT_IDENTITIES 112
/// A deployment's `max_created` is reached.
#define REBECA_LIMIT_CREATED 113
/// `limits.transactions` is reached.
#define REBECA_LIMIT_TRANSACTIONS 114
/// `limits.transaction_items` is reached.
#define REBECA_LIMIT_TRANSACTION_ITEMS 115
/// `limits.transaction_bytes` is reached.
#define REBECA_LIMIT_TRANSACTION_BYTES 116
/// `limits.concept_bytes` is reached, or there is no room for another conversion function.
#define REBECA_LIMIT_CONCEPTS 117

/// The library's version, such as "0.1.0". The text is never freed.
const char *rebeca_version(void);

/// A status in words. The text is never freed.
const char *rebeca_status_message(rebeca_status_t status);

#if defined(REBECA_HAS_HOST)
/// What went wrong in this thread's last call that failed, with its place and cause. The text is the
/// library's, and lasts until the thread's next call fails.
const char *rebeca_last_error(void);
#endif

/* --- Attributes and notifications ----------------------------------------------------------------------- */

/// The value is in `as.boolean`.
#define REBECA_BOOLEAN 1
/// The value is in `as.integer`.
#define REBECA_INTEGER 2
/// The value is in `as.real`.
#define REBECA_DOUBLE 3
/// The value is in `as.text`.
#define REBECA_TEXT 4
/// The value is in `as.bytes`.
#define REBECA_BYTES 5
/// The value has a type that this version of the library does not know.
#define REBECA_OPAQUE 6

/// The most attributes that one notification may have.
#define REBECA_MAX_ATTRIBUTES 1024

/// Borrowed UTF-8. It does NOT end with a zero byte: print it with "%.*s".
struct rebeca_text_t {
  /// The first byte.
  const char *data;
  /// In bytes.
  size_t length;
};

/// Borrowed bytes, at any alignment.
struct rebeca_bytes_t {
  /// The first byte.
  const void *data;
  /// In bytes.
  size_t length;
};

/// The content of a value.
union rebeca_content_t {
  /// For `REBECA_BOOLEAN`.
  bool boolean;
  /// For `REBECA_INTEGER`.
  int64_t integer;
  /// For `REBECA_DOUBLE`.
  double real;
  /// For `REBECA_TEXT`.
  rebeca_text_t text;
  /// For `REBECA_BYTES`.
  rebeca_bytes_t bytes;
};

/// A typed value. It borrows its text or bytes.
struct rebeca_value_t {
  /// `REBECA_BOOLEAN`, `REBECA_INTEGER` and so on. Later versions may add types.
  uint32_t type;
  /// The member that `type` names.
  rebeca_content_t as;
};

/// A named value. It borrows its name.
struct rebeca_attribute_t {
  /// Case-sensitive, and not empty.
  rebeca_text_t name;
  /// Its value.
  rebeca_value_t value;
};

/// A boolean attribute. These five cannot fail: they borrow their arguments, which are checked by the call
/// that the attribute is passed to.
rebeca_attribute_t rebeca_boolean(const char *name, bool value);

/// An integer attribute.
rebeca_attribute_t rebeca_integer(const char *name, int64_t value);

/// A double attribute.
rebeca_attribute_t rebeca_double(const char *name, double value);

/// A text attribute.
rebeca_attribute_t rebeca_text(const char *name, const char *value);

/// A bytes attribute.
rebeca_attribute_t rebeca_bytes(const char *name, const void *data, size_t length);

/// What a session's notification is acknowledged by. It may be copied, and kept for as long as the
/// subscription lasts.
struct rebeca_receipt_t {
  /// The library's own.
  uint8_t internal[28];
};

/// Names a subscription while it lasts, and never another one. 0 names none.
typedef uint64_t rebeca_subscription_t;

/// A published notification. Only the library makes one, and may add fields at its end. It lasts, with all
/// that is read from it, until the callback returns or the buffer is used again.
struct rebeca_notification_t {
  /// The subscription that it matched. 0 in a plugin.
  rebeca_subscription_t subscription;
  /// The id of the broker at which it was published.
  uint64_t origin;
  /// Counts the lane's notifications from 1, including those that nobody wanted.
  uint64_t sequence;
  /// When it was published: microseconds since 1970, or of this broker's own clock.
  int64_t time_us;
  /// Tells the origin's runs apart.
  uint32_t incarnation;
  /// Order holds within a lane of an origin.
  uint8_t lane;
  /// `time_us` counts from 1970, because some broker on the way knew the wall time.
  bool is_wall_time;
  /// Bytes that no broker looks into.
  rebeca_bytes_t payload;
  /// The library's own. Use the `rebeca_get` functions.
  const void *internal[2];
  /// From a session: how often it is known to have been delivered before, or 1 if it may have been.
  uint32_t redeliveries;
  /// From a session: for `rebeca_acknowledge`.
  rebeca_receipt_t receipt;
  /// The library's own. Use `rebeca_get_offer`.
  rebeca_bytes_t internal_offer;
};

/// The value of an attribute, whatever its type, or `REBECA_NOT_FOUND`.
rebeca_status_t rebeca_get(const rebeca_notification_t *notification, const char *name,
                           rebeca_value_t *value);

/// The value of a boolean attribute, or `REBECA_NOT_FOUND` or `REBECA_WRONG_TYPE`.
rebeca_status_t rebeca_get_boolean(const rebeca_notification_t *notification, const char *name, bool *value);

/// The same for an integer, or a double that equals one.
rebeca_status_t rebeca_get_integer(const rebeca_notification_t *notification, const char *name,
                                   int64_t *value);

/// The same for a double, or an integer, which is rounded to the nearest one.
rebeca_status_t rebeca_get_double(const rebeca_notification_t *notification, const char *name, double *value);

/// The same for text.
rebeca_status_t rebeca_get_text(const rebeca_notification_t *notification, const char *name,
                                rebeca_text_t *value);

/// The same for bytes.
rebeca_status_t rebeca_get_bytes(const rebeca_notification_t *notification, const char *name,
                                 rebeca_bytes_t *value);

/// All attributes, in their order. `count` gets how many there are. If that is more than `capacity`, the
/// first ones are filled in, and the status is `REBECA_BUFFER_TOO_SMALL`.
rebeca_status_t rebeca_get_attributes(const rebeca_notification_t *notification,
                                      rebeca_attribute_t *attributes, size_t capacity, size_t *count);

/// A compiled filter. It borrows its code, which is checked wherever it is passed, and which may be stored
/// for any later version.
struct rebeca_filter_t {
  /// The first byte.
  const uint8_t *code;
  /// In bytes.
  size_t length;
};

/// Whether a notification matches a compiled filter. One that calls a function gives
/// `REBECA_UNKNOWN_FUNCTION`, since functions belong to a broker.
rebeca_status_t rebeca_filter_matches(rebeca_filter_t filter, const rebeca_notification_t *notification,
                                      bool *answer);

#if defined(REBECA_HAS_WILDCARDS)
/// The attribute that gives a notification a type. That is a path from the most general type down, such as
/// "vehicle/car". It cannot fail, like `rebeca_text`.
rebeca_attribute_t rebeca_type(const char *path);

/// Makes the filter "type IS OF 'path'", for a type and its subtypes, without the parser. `*filter` then
/// borrows `buffer`, for which the path's length plus 10 bytes suffice.
rebeca_status_t rebeca_filter_of_type(const char *path, void *buffer, size_t capacity,
                                      rebeca_filter_t *filter);
#endif

/* --- Filters -------------------------------------------------------------------------------------------- */

/// The most bytes that a filter's code may have.
#define REBECA_MAX_FILTER_CODE 61440

#if defined(REBECA_HAS_PARSER)
/// What is wrong with a filter's text.
struct rebeca_filter_error_t {
  /// Where, in characters from 1.
  size_t column;
  /// What was expected there. The text is never freed.
  rebeca_text_t message;
};

/// Compiles a filter into `buffer`, which `*filter` then borrows, and for which `REBECA_MAX_FILTER_CODE`
/// bytes always suffice. `%0`, `%1` and so on in the text stand for the `parameters`, which are only ever
/// values. Unless `error` is NULL, it is filled when the text cannot be compiled.
rebeca_status_t rebeca_filter_compile(const char *text, const rebeca_value_t *parameters, size_t count,
                                      void *buffer, size_t capacity, rebeca_filter_t *filter,
                                      rebeca_filter_error_t *error);
#endif

#if defined(REBECA_HAS_PRINTER)
/// Writes a filter as text that compiles to the same filter. Unless `needed` is NULL it gets the bytes that
/// the text and its closing zero take.
rebeca_status_t rebeca_filter_print(rebeca_filter_t filter, char *buffer, size_t capacity, size_t *needed);
#endif

#if defined(REBECA_HAS_COVERING)
/// Whether `wide` matches every notification that `narrow` does. When unsure, it answers no.
rebeca_status_t rebeca_filter_covers(rebeca_filter_t wide, rebeca_filter_t narrow, bool *answer);

/// Whether two filters match the same notifications. When unsure, it answers no.
rebeca_status_t rebeca_filter_identical(rebeca_filter_t one, rebeca_filter_t other, bool *answer);

/// Whether some notification matches both filters. When unsure, it answers yes.
rebeca_status_t rebeca_filter_overlaps(rebeca_filter_t one, rebeca_filter_t other, bool *answer);

/// Whether some notification matches a filter. When unsure, it answers yes.
rebeca_status_t rebeca_filter_satisfiable(rebeca_filter_t filter, bool *answer);
#endif

/* --- A broker's options and limits ---------------------------------------------------------------------- */

/// A timeout, or a patience, without end.
#define REBECA_FOREVER 4294967295

/// A broker that delivers to its own subscribers, and forwards nothing: a client or a sensor.
#define REBECA_LEAF 0
/// A broker that also forwards between its links.
#define REBECA_TRANSIT 1

/// A leaf asks for the network's filters, and sends only what matches one. Otherwise it sends everything, and
/// its neighbor decides.
#define REBECA_OPTION_WANTS_DEMAND 1
/// A hosted broker starts no thread. See `rebeca_descriptor`.
#define REBECA_OPTION_NO_THREADS 2
/// A transit broker weighs the costs of its links by measured latency and traffic. Set it on all transit
/// brokers or on none. It needs a build with `topology`.
#define REBECA_OPTION_ADAPTIVE_TREE 4
/// A hosted broker may listen beyond loopback although it lets in those who prove no identity.
#define REBECA_OPTION_ALLOW_ANONYMOUS 8

/// Limits for a microcontroller with two links: the default of a bare broker.
#define REBECA_PRESET_DEVICE 0
/// The default limits of a hosted leaf.
#define REBECA_PRESET_CLIENT 1
/// The default limits of a hosted transit broker.
#define REBECA_PRESET_SERVER 2

/// The sizes of a broker's tables and buffers. Start from `rebeca_preset_limits`: here 0 means none.
struct rebeca_limits_t {
  /// The struct's sizeof.
  uint32_t size;
  /// Links open at one time. At most 65,535.
  uint32_t links;
  /// The broker's own subscriptions.
  uint32_t subscriptions;
  /// How many of those may be without a callback, and so have a queue of their own.
  uint32_t queues;
  /// Filters that neighbors sent. Below 1,024, each of the `links` has an equal share.
  uint32_t entries;
  /// One for each filter and each neighbor that it is due to. Past it, that neighbor is asked for every
  /// notification.
  uint32_t relays;
  /// Places in the matching index. Past it, matching gets slower.
  uint32_t postings;
  /// Bytes for compiled filters. Each takes its length plus up to six machine words.
  uint32_t filter_bytes;
  /// The longest frame, and so the longest filter, on a link. At least 128.
  uint32_t frame_bytes;
  /// The most that a notification's encoded attributes and its payload may take together.
  uint32_t notification_bytes;
  /// Each link's buffer of outgoing notifications. It is raised to hold the largest one.
  uint32_t send_bytes;
  /// How much a neighbor may send before it hears that some was taken. At least 16.
  uint32_t window_bytes;
  /// Each queue of notifications for subscribers. It is raised to hold the largest one.
  uint32_t queue_bytes;
  /// Plugins that are plugged at one time, and as many functions for filters.
  uint32_t plugins;
  /// The longest packet on a serial or datagram link, from 20 to 65,507, or 0 for no such links.
  uint32_t packet_bytes;
  /// For each direction of a serial, datagram or slow link: room for the sets of attribute names that it has
  /// short numbers for. A set takes 16 bytes, and each name its length plus 2.
  uint32_t alias_bytes;
  /// The broker's own advertisements, and as many from its neighbors, of about 80 bytes each.
  uint32_t advertisements;
  /// In a build with `topology`: publishers whose latest notification is remembered, so that none comes twice
  /// or late when the tree changes. Past it, one that has long been silent is forgotten.
  uint32_t origins;
  /// In a build with `scopes`: those that it knows at one time, which are the ones at the top and the
  /// subscopes of those that it is in. With 0 it takes no part in scopes.
  uint32_t scopes;
  /// Bytes for the definitions of scopes, each of which a transit broker holds once and again for each
  /// direction with an owner, and for what components say of themselves.
  uint32_t scope_bytes;
  /// Sessions that it holds and, at a transit broker, that there are in the whole network. With 0 it takes no
  /// part in sessions. With more, `frame_bytes` is at least 256.
  uint32_t sessions;
  /// Room for its own reliable notifications until they are safe, of which each takes about 40 bytes more
  /// than its content. A leaf with a store needs only 1. With 0 it publishes none.
  uint32_t outbox_bytes;
  /// In a build with `qos`: keys and publishers that are remembered for subscriptions, here and at neighbors.
  /// Past it, the one that has been silent longest is forgotten. With 0 a subscription can request nothing.
  uint32_t keys;
  /// In a build with `qos`, for each link and queue: room for urgent notifications, beside the largest one.
  /// With 0 they overtake nothing.
  uint32_t urgent_bytes;
  /// In a build with `access`: identities that may link to it, and as many roles.
  uint32_t identities;
  /// Bytes for those. Each takes its names, filters, token and attributes, and up to six machine words.
  uint32_t access_bytes;
  /// In a build with `transactions`: those of a leaf that have not ended. With 0 it has none, and no coupled
  /// sessions. At most 65,536.
  uint32_t transactions;
  /// Notifications that those hold to publish, as many that coupled sessions have given out, and as many
  /// votes. At most 65,536.
  uint32_t transaction_items;
  /// Bytes for the first kind. Each takes its attributes and payload, and up to six machine words.
  uint32_t transaction_bytes;
  /// In a build with `concepts`: bytes for the program's vocabulary, and for those of its filters that are
  /// rewritten. With 0 it has no concepts.
  uint32_t concept_bytes;
};

/// Takes or gives back the lock of a bare broker, such as a mutex of the RTOS.
typedef void (*rebeca_lock_fn)(void *user);

/// Which filters a broker sends to a neighbor: one of the `REBECA_ROUTING_` values, or 0 for the default.
/// Subscribers get the same under each.
typedef uint32_t rebeca_routing_t;

/// Gets a broker's events. It runs like a subscriber's callback, and never at the same time as one.
typedef void (*rebeca_event_fn)(rebeca_t *broker, const rebeca_event_t *event, void *user);

/// The settings of a broker. A field that is zero has its default. One that is marked for the other level
/// must be zero.
struct rebeca_options_t {
  /// The struct's sizeof.
  uint32_t size;
  /// `REBECA_LEAF` or `REBECA_TRANSIT`.
  uint32_t role;
  /// Any of `REBECA_OPTION_WANTS_DEMAND`, `REBECA_OPTION_NO_THREADS`, `REBECA_OPTION_ADAPTIVE_TREE` and
  /// `REBECA_OPTION_ALLOW_ANONYMOUS`.
  uint32_t flags;
  /// How long neighbors bear this broker's silence: at least 100. By default 60 s for a leaf, and 10 s
  /// otherwise.
  uint32_t timeout_ms;
  /// How long a subscriber that does not keep up may hold back the publishers before it misses notifications,
  /// or `REBECA_FOREVER`. By default 1.5 s.
  uint32_t patience_ms;
  /// How long a subscription is pending before it is reported as partial. By default 5 s.
  uint32_t ack_timeout_ms;
  /// How often it compares tables with its neighbors and puts them right, in a build that can: at least 100,
  /// or `REBECA_FOREVER`. By default 30 s.
  uint32_t refresh_ms;
  /// In a build with `transactions`: one that is neither prepared nor decided after this long rolls back, or
  /// never with `REBECA_FOREVER`. By default 30 s.
  uint32_t transaction_timeout_ms;
  /// Which filters its neighbors are sent.
  rebeca_routing_t routing;
  /// Unless 0, it uses advertisements, which travel by this strategy: not flooding, nor adaptive. See
  /// `rebeca_advertise`.
  rebeca_routing_t advertising;
  /// For people. It is cut to 48 bytes.
  const char *name;
  /// In a build with `transactions`: the name of the session in which it gets the votes on its own. No other
  /// broker may use it. By default "votes-" and the origin of its reliable notifications.
  const char *vote_session;
  /// The sizes of tables and buffers.
  const rebeca_limits_t *limits;
  /// Is told of links, acknowledgements, missed notifications and demand.
  rebeca_event_fn on_event;
  /// Is passed to `on_event`, `lock` and `unlock`.
  void *user;
  /// Hosted: a TOML file, whose settings override those here.
  const char *config_file;
  /// Hosted: the directory of its store, which is made if it is missing. A transit broker keeps sessions
  /// there, and a leaf its outbox.
  const char *store;
  /// Hosted: the most that the store may hold, from 64 KiB. By default the disk bounds it. A transit broker
  /// without `store` has one in memory, by default of 64 MiB, which is no home to sessions.
  uint64_t store_bytes;
  /// Hosted: its certificates and authorities.
  const rebeca_tls_t *tls;
  /// Hosted: the file of pre-shared keys for URLs with "?psk", with a line NAME:HEX for each.
  const char *psk_file;
  /// Bare: both or neither. Every call holds the lock, except while it runs a subscriber's or an event
  /// callback, and so tasks that share the broker wait instead of getting `REBECA_BUSY`.
  rebeca_lock_fn lock;
  /// See `lock`.
  rebeca_lock_fn unlock;
  /// Bare, in a build with `flash`: where a leaf keeps its reliable notifications, instead of in memory. The
  /// struct is copied. `limits.outbox_bytes` must be at least 1.
  const rebeca_flash_t *flash;
  /// Bare: must differ from that of the last run, as a boot counter does. By default it is taken from the
  /// first neighbor.
  uint32_t incarnation;
  /// Bare: randomness, if there is any. It keys the hash tables.
  uint64_t seed;
  /// No other broker in the network may have it. A hosted broker picks a random one by default. A bare one
  /// needs one, such as its chip's serial number.
  uint64_t id;
};

/// Fills `limits`, whose `size` must be set, with one of the `REBECA_PRESET_` sets.
rebeca_status_t rebeca_preset_limits(uint32_t preset, rebeca_limits_t *limits);

/// A client may also come without a certificate, and so prove no identity by one.
#define REBECA_TLS_CLIENT_CERTIFICATE_OPTIONAL 1

/// The paths of the PEM files for "tls://" links. Each may be NULL. A file that changes is read again for the
/// next link, which `REBECA_EVENT_RELOADED` or `REBECA_EVENT_NOT_RELOADED` reports.
struct rebeca_tls_t {
  /// The struct's sizeof.
  uint32_t size;
  /// `REBECA_TLS_CLIENT_CERTIFICATE_OPTIONAL`, or 0.
  uint32_t flags;
  /// The authorities that vouch for the brokers which it connects to. By default the system's.
  const char *ca_file;
  /// Its own certificate, followed by any intermediate ones. A listener needs one.
  const char *certificate_file;
  /// That certificate's private key, not encrypted. By default it is in `certificate_file`.
  const char *key_file;
  /// The authorities that vouch for its clients. With this, a listener demands a certificate.
  const char *client_ca_file;
  /// Revocation lists, for clients and for the brokers which it connects to. A link whose certificate a new
  /// one names is ended.
  const char *revocation_file;
};

/* --- Hosted brokers ------------------------------------------------------------------------------------- */

#if defined(REBECA_HAS_HOST)
/// Starts a hosted broker, for `rebeca_close` to end. With NULL for `options` it is a leaf that has two
/// threads: one for I/O, and one that runs every callback. After a failure `*broker` is NULL.
///
/// The library installs no signal handler and raises no signal. Its threads block all signals, and its
/// descriptors close on exec. After `fork`, the child's calls on the broker give `REBECA_FORKED`.
rebeca_status_t rebeca_open(const rebeca_options_t *options, rebeca_t **broker);

/// Stops a hosted broker without freeing it, so that other threads can be brought to an end before
/// `rebeca_close`. Calls that wait, and all later ones, give `REBECA_STOPPED`. It waits for a running
/// callback, and cannot be called from one. It does not flush.
rebeca_status_t rebeca_stop(rebeca_t *broker);

/// Makes a hosted transit broker accept links at `url`: "tcp://HOST:PORT", "tls://HOST:PORT",
/// "udp://HOST:PORT", "unix://PATH", or NULL for "tcp://127.0.0.1:7322". Unless `port` is NULL it gets the
/// TCP or UDP port, which is of use if the URL asked for port 0. Beyond loopback it gives `REBECA_EXPOSED`,
/// unless clients have to prove who they are or `REBECA_OPTION_ALLOW_ANONYMOUS` is set.
///
/// With "serial:///dev/ttyUSB0?baud=115200" it is `rebeca_connect` with a timeout of 0, also for a leaf.
rebeca_status_t rebeca_listen(rebeca_t *broker, const char *url, uint16_t *port);

/// The token may leave this machine without encryption.
#define REBECA_TOKEN_ALLOW_UNENCRYPTED 1

/// Has the links that a hosted broker makes from now on prove its identity by a token of 16 to 127 bytes, or
/// for NULL by none. Connecting to another machine without encryption then gives `REBECA_BAD_CREDENTIALS`,
/// unless `flags` has `REBECA_TOKEN_ALLOW_UNENCRYPTED`.
rebeca_status_t rebeca_set_token(rebeca_t *broker, const char *token, uint32_t flags);

/// Makes a hosted broker keep a link to `url`, or for NULL to "tcp://127.0.0.1:7322", and waits until it is
/// up. It dials again whenever the link breaks, and also after `REBECA_TIMEOUT` or `REBECA_UNTRUSTED`, so
/// call it once for each neighbor. With a timeout of 0 it only starts to dial.
///
/// The URL is one of those of `rebeca_listen`. A serial port is opened again after an unplug. A serial or UDP
/// link can go down and come up again under the same id.
rebeca_status_t rebeca_connect(rebeca_t *broker, const char *url, uint32_t timeout_ms);

/// The same for one link to any of several URLs: the first that answers, and the next one whenever it breaks.
rebeca_status_t rebeca_connect_any(rebeca_t *broker, const char *const *urls, size_t count,
                                   uint32_t timeout_ms);

/// The one descriptor of a hosted broker with `REBECA_OPTION_NO_THREADS`. Wait until it is readable or
/// `rebeca_next_timeout` has passed, then call `rebeca_process`. Never read or close it. Other calls that
/// wait do the broker's I/O meanwhile, but run no callback.
rebeca_status_t rebeca_descriptor(rebeca_t *broker, int *descriptor);

/// A hosted broker's counters, tables and links, as the JSON of `rebeca status --json`. Unless `needed` is
/// NULL it gets the bytes that the text and its closing zero take.
rebeca_status_t rebeca_status_json(rebeca_t *broker, char *buffer, size_t capacity, size_t *needed);
#endif

/* --- Driving and closing a broker ----------------------------------------------------------------------- */

/// A broker, hosted or bare.
struct rebeca_t;

/// Ends a broker with its links and subscriptions, and with them the handle. NULL is ignored. It cannot be
/// called from a callback, and no call on the broker may begin once it has.
///
/// A hosted broker first gives its neighbors up to 2 s to take what was published, wakes the calls that wait,
/// and waits for a running callback. `REBECA_TIMEOUT` or `REBECA_UNCONFIRMED` says that some notifications
/// may not have arrived; the broker is closed all the same. In a forked child it does not disturb the parent.
/// It closes the child's copies of the sockets, unless the broker was at work at the moment of the fork:
/// those stay open until the child execs or ends.
///
/// Within the same 2 s it leaves its sessions as `rebeca_unsubscribe` does, and waits until its reliable
/// notifications are safe. Those that are in its own store count as arrived: its next run sends them. It
/// rolls back the transactions that are neither prepared nor decided.
///
/// Its components are undeployed first, so it cannot be called from a handler either.
///
/// A bare broker's memory is the caller's again. While another task is in `rebeca_process`, it gives
/// `REBECA_WRONG_MOMENT` and stays open.
rebeca_status_t rebeca_close(rebeca_t *broker);

/// Drives a bare broker, or a hosted one with `REBECA_OPTION_NO_THREADS`: acts on its deadlines, and runs
/// some of the callbacks that are due. A hosted one first waits until it has work, a signal comes or the
/// timeout ends, and does its I/O. It cannot be called from a callback, nor on a bare broker by two tasks at
/// once: the second gets `REBECA_WRONG_MOMENT`.
rebeca_status_t rebeca_process(rebeca_t *broker, uint32_t timeout_ms);

/// How long the caller of `rebeca_process` may sleep if nothing arrives: maybe 0, or `REBECA_FOREVER`, which
/// `poll` reads as -1. Ask last, because every other call may change it.
rebeca_status_t rebeca_next_timeout(rebeca_t *broker, uint32_t *timeout_ms);

/* --- Publishing ----------------------------------------------------------------------------------------- */

/// The notification is kept until it is safe for every session that wants it, and sent again after a failure.
/// It needs no link, and waits for room in the outbox. See `rebeca_flush` and `rebeca_custody`.
#define REBECA_PUBLISH_RELIABLE 1

/// In the order of arrival.
#define REBECA_PRIORITY_NORMAL 0
/// Ahead of the normal ones, on every link and in every queue, in lane 1.
#define REBECA_PRIORITY_URGENT 1

/// How a notification is published. A field that is zero has its default. Those from `priority` to `strength`
/// are its quality of service, and need a build with `qos`.
struct rebeca_publish_options_t {
  /// The struct's sizeof.
  uint32_t size;
  /// `REBECA_PUBLISH_RELIABLE`, in a build with `reliable`.
  uint32_t flags;
  /// One of the `REBECA_PRIORITY_` values.
  uint32_t priority;
  /// At this age it is dropped, wherever it is.
  uint32_t time_to_live_ms;
  /// It may wait this long at its publisher, to go out together with later ones.
  uint32_t latency_budget_ms;
  /// The next notification with the same key follows within this time.
  uint32_t deadline_ms;
  /// The publisher counts as lost when nothing has come from it for this long.
  uint32_t lease_ms;
  /// The strongest publisher of a key owns it, for subscribers that ask for that.
  uint32_t strength;
};

/// Publishes a notification to every subscription that matches, this broker's own included. The attributes
/// and the payload are copied. It waits while the network pushes back, a leaf has no link or scopes are being
/// joined, and gives `REBECA_FULL`, `REBECA_NO_LINK` or `REBECA_INACTIVE` if that outlasts the timeout. A
/// program that misses a mandatory scope gets `REBECA_REFUSED`.
rebeca_status_t rebeca_publish(rebeca_t *broker, const rebeca_attribute_t *attributes, size_t count,
                               const void *payload, size_t payload_length, uint32_t timeout_ms);

/// As `rebeca_publish`, with `options`, which may be NULL.
rebeca_status_t rebeca_publish_with(rebeca_t *broker, const rebeca_attribute_t *attributes, size_t count,
                                    const void *payload, size_t payload_length,
                                    const rebeca_publish_options_t *options, uint32_t timeout_ms);

/// Waits until the neighbors have taken everything that was published so far. A hosted broker gives
/// `REBECA_UNCONFIRMED`, once, if a link has ended before that since the last flush. On a bare one, call it
/// until it no longer gives `REBECA_TIMEOUT`, and see `unconfirmed_bytes` in the counters.
///
/// It also waits until the reliable notifications are safe, however often links break. After `REBECA_TIMEOUT`
/// they stay in the outbox, and `rebeca_custody` says what hinders them.
rebeca_status_t rebeca_flush(rebeca_t *broker, uint32_t timeout_ms);

/// Whether a notification with these attributes would go anywhere, so that a publisher can spare itself the
/// payload. The answer is yes where demand is not known: on a leaf without `REBECA_OPTION_WANTS_DEMAND`, and
/// while a link is not up. See `REBECA_EVENT_DEMAND_CHANGED`.
rebeca_status_t rebeca_wants(rebeca_t *broker, const rebeca_attribute_t *attributes, size_t count,
                             bool *answer);

/// How far a walk has come. Start with 0, and call a `rebeca_next_` function until it gives
/// `REBECA_NOT_FOUND`. Only a call that succeeds moves it on. If the table changes meanwhile, the walk may
/// miss an item or give one twice.
typedef uint64_t rebeca_cursor_t;

/// Walks the filters that somebody wants notifications for. Each call copies one into `buffer`, which
/// `REBECA_MAX_FILTER_CODE` bytes always suffice for. Where demand is not known, the one filter is TRUE.
/// `REBECA_EVENT_DEMAND_CHANGED` says when to walk again.
rebeca_status_t rebeca_next_demand(rebeca_t *broker, rebeca_cursor_t *cursor, void *buffer, size_t capacity,
                                   rebeca_filter_t *filter);

/* --- Subscribing ---------------------------------------------------------------------------------------- */

/// Gets a subscription's notifications, each publisher's in order. A broker runs its callbacks one at a time,
/// outside its lock, so they may publish, subscribe and unsubscribe. They share one queue: when one is too
/// slow, all of them miss notifications.
typedef void (*rebeca_notification_fn)(rebeca_t *broker, const rebeca_notification_t *notification,
                                       void *user);

/// What a buffer for `rebeca_receive` needs beyond `limits.notification_bytes`, in every version.
#define REBECA_RECEIVE_OVERHEAD 192

/// At a limit, new notifications wait, and hold their publishers back.
#define REBECA_OVERFLOW_BLOCK 0
/// At a limit, the oldest notifications make way, and count as missed.
#define REBECA_OVERFLOW_DROP_OLDEST 1
/// At a limit, new notifications count as missed.
#define REBECA_OVERFLOW_DROP_NEWEST 2

#if defined(REBECA_HAS_PARSER)
/// Subscribes to the notifications that match a filter, such as "temp > 30 AND room LIKE 'lab%'". They go to
/// `callback`, which is also given `user`. If that is NULL they wait in a queue of the subscription's own,
/// for `rebeca_receive`. With a callback, `subscription` may be NULL.
///
/// It does not wait: see `rebeca_wait_in_force`. Put values from outside into a filter as parameters of
/// `rebeca_filter_compile`, never as text. Firmware also needs that function for a filter whose code is
/// longer than 256 bytes.
rebeca_status_t rebeca_subscribe(rebeca_t *broker, const char *filter, rebeca_notification_fn callback,
                                 void *user, rebeca_subscription_t *subscription);
#endif

/// The same with a compiled filter, which is copied.
rebeca_status_t rebeca_subscribe_compiled(rebeca_t *broker, rebeca_filter_t filter,
                                          rebeca_notification_fn callback, void *user,
                                          rebeca_subscription_t *subscription);

/// Waits until a subscription is in force at every reachable transit broker, so that whatever is published
/// there afterwards arrives. After `REBECA_TIMEOUT` the subscription stays, and also after `REBECA_REFUSED`,
/// which says that the program misses a mandatory scope.
///
/// For a session it waits until that is open. Once it has ended, the status is `REBECA_NOT_FOUND` if there
/// was none to resume, `REBECA_LIMIT_SESSIONS` or `REBECA_SESSION_ENDED`.
rebeca_status_t rebeca_wait_in_force(rebeca_t *broker, rebeca_subscription_t subscription,
                                     uint32_t timeout_ms);

/// Ends a subscription or a rule, and drops what is queued for it. Its callback does not start again. A
/// hosted broker also waits until that is not running, unless this call comes from it, so `user` can be
/// freed. A bare one cannot wait: a `rebeca_process` that another task is in may make one last call.
///
/// A session collects on. A hosted broker first waits up to 2 s until its acknowledgements are safe, and
/// otherwise ends the subscription with `REBECA_UNCONFIRMED`. From the session's own callback, that happens
/// once the callback has returned. On a bare broker, see `rebeca_wait_acknowledged` first.
rebeca_status_t rebeca_unsubscribe(rebeca_t *broker, rebeca_subscription_t subscription);

/// Waits for the next notification of a subscription that has no callback, and moves it into `buffer`, which
/// `*notification` then points into. After `REBECA_BUFFER_TOO_SMALL` it stays queued. Unless `needed` is
/// NULL, it gets the bytes that the notification takes.
///
/// A session's notification is acknowledged by this, unless the session has `REBECA_SESSION_EXPLICIT`. Once
/// the session has ended, it fails as `rebeca_wait_in_force` does.
rebeca_status_t rebeca_receive(rebeca_t *broker, rebeca_subscription_t subscription, void *buffer,
                               size_t capacity, size_t *needed, const rebeca_notification_t **notification,
                               uint32_t timeout_ms);

/// How many notifications a subscription is known to have missed in all. See `REBECA_EVENT_MISSED`.
rebeca_status_t rebeca_missed(rebeca_t *broker, rebeca_subscription_t subscription, uint64_t *count);

/* --- Events --------------------------------------------------------------------------------------------- */

/// `link` is up. The neighbor's subscriptions are all here, or else `REBECA_EVENT_LINK_STANDBY` follows.
#define REBECA_EVENT_LINK_UP 1
/// `link` has ended, and notifications may be lost until another is up. A bare broker's link over a stream
/// should send what it has left to transmit, and then be closed. Any other comes back.
#define REBECA_EVENT_LINK_DOWN 2
/// A hosted broker's connection did not become a link.
#define REBECA_EVENT_LINK_FAILED 3
/// A filter did not fit, so `link` carries every notification in one direction until the filters that did not
/// fit have gone. Subscribers get what they would have got anyway.
#define REBECA_EVENT_WIDENED 4
/// `subscription` is in force at every reachable transit broker.
#define REBECA_EVENT_IN_FORCE 5
/// It was not in time, at the brokers that `message` names. It may yet come into force.
#define REBECA_EVENT_PARTIAL 6
/// `subscription` has missed `count` more notifications, because it was too slow or they too large. Where
/// they were dropped on a widened link or between transit brokers, it is at most that many.
#define REBECA_EVENT_MISSED 7
/// `rebeca_wants` may answer differently than before.
#define REBECA_EVENT_DEMAND_CHANGED 8
/// Publishing, which gave `REBECA_FULL`, is possible again.
#define REBECA_EVENT_WRITABLE 9
/// A hosted broker's callbacks have fallen so far behind that `count` events were not kept. Or so many failed
/// links and denials were left out, because they came faster than ten in a second.
#define REBECA_EVENT_OVERFLOW 10
/// `link` may rest, as `rebeca_link_sleep` asked. Send what it has left to transmit. After that its radio or
/// UART can be off until it has something to transmit again.
#define REBECA_EVENT_ASLEEP 11
/// `link` is up, but not in the tree, and carries nothing until it is needed. Keep moving its bytes.
#define REBECA_EVENT_LINK_STANDBY 12
/// `link` was standby and has taken over. The neighbor's subscriptions are all here.
#define REBECA_EVENT_LINK_ACTIVE 13
/// Two brokers in the network have the id `conflicting_id`. Give one of them another.
#define REBECA_EVENT_ID_CONFLICT 14
/// `rebeca_wait_active` may answer differently than before, or the program's scopes have changed.
#define REBECA_EVENT_MEMBERSHIP 15
/// `rebeca_wait_scope_open` may answer differently for `scope`, which was opened here.
#define REBECA_EVENT_SCOPE_STANDING 16
/// A component waits for `rebeca_decide_join` on `request`, which `rebeca_join_request` describes.
#define REBECA_EVENT_JOIN_ASKED 17
/// `limits.scopes` or `limits.scope_bytes` has no room for `scope`, which a neighbor has announced. It is
/// unknown here and beyond.
#define REBECA_EVENT_SCOPE_OVERFLOW 18
/// Nothing has come for `key` of `subscription` within its deadline, or no reply within a request's timeout.
/// It comes once, and again only after something has.
#define REBECA_EVENT_DEADLINE_MISSED 19
/// `subscription`, which has a lease, has heard `publisher` for the first time, or again.
#define REBECA_EVENT_PUBLISHER_ALIVE 20
/// That `publisher` has been silent for its lease.
#define REBECA_EVENT_PUBLISHER_LOST 21
/// `publisher` offers less than `subscription` requests. `reason` has a `REBECA_POLICY_` bit for each policy.
/// Each is told once for a publisher.
#define REBECA_EVENT_QOS_MISMATCH 22
/// `rebeca_custody` answers differently than before. `reason` is one of `REBECA_HINDRANCE_`.
#define REBECA_EVENT_CUSTODY 23
/// The session of `subscription` is in the state `reason`, one of `REBECA_SESSION_STATE_`.
#define REBECA_EVENT_SESSION 24
/// The acknowledgements of `subscription` have all become safe in its session's store.
#define REBECA_EVENT_ACKNOWLEDGED 25
/// A hosted broker's store takes no more notifications, so reliable publishers wait. It drops none.
#define REBECA_EVENT_STORE_FULL 26
/// It takes them again.
#define REBECA_EVENT_STORE_HAS_ROOM 27
/// It cannot be read or written. Nothing becomes safe in it until the broker is opened again.
#define REBECA_EVENT_STORE_FAILED 28
/// A hosted broker's files of certificates or keys have changed, and are in force for new links.
#define REBECA_EVENT_RELOADED 29
/// They have changed and are of no use, so the earlier ones stay in force.
#define REBECA_EVENT_NOT_RELOADED 30
/// This broker has denied the client on `link` something `count` times, or with `by_neighbor` was denied it.
/// `reason` is one of `REBECA_DENIAL_`. The first sort comes at most once a second for a link.
#define REBECA_EVENT_DENIED 31
/// Something has happened `count` more times to the rule of `subscription`. `reason` is one of
/// `REBECA_REPORT_`. After some of these, a rule's further ones collect for a second.
#define REBECA_EVENT_RULE 32
/// `transaction` is in doubt or prepared, or has ended: `reason` is one of `REBECA_TRANSACTION_`. A state
/// that is soon left may be skipped.
#define REBECA_EVENT_TRANSACTION 33
/// A coupled session's deliveries wait until reactions have ended. `reason` is the `REBECA_LIMIT_` status of
/// the limit that is reached.
#define REBECA_EVENT_TRANSACTION_LIMIT 34
/// A value could not be converted, the context of a scope is of no use, or a subscription lags behind the
/// vocabulary. `reason` is a status, and `count` how many notifications have had such a value in all. For
/// values it comes at most once in 10 s.
#define REBECA_EVENT_CONCEPT_TROUBLE 35
/// A hosted broker accepts links, or serves its metrics, at the URL that `message` names.
#define REBECA_EVENT_LISTENING 36
/// A notification has come to a hosted broker round a cycle through one that was built without `topology`.
/// Remove a link. It comes once.
#define REBECA_EVENT_CYCLE 37

/// The other end does not speak Rebeca's protocol.
#define REBECA_DOWN_NOT_REBECA 1
/// The two have no version, or no required feature, in common.
#define REBECA_DOWN_INCOMPATIBLE 2
/// Bytes came that no version of the protocol writes.
#define REBECA_DOWN_MALFORMED 3
/// A frame came that is past `limits.frame_bytes`.
#define REBECA_DOWN_FRAME_TOO_LARGE 4
/// A message of a later version came that may not be ignored.
#define REBECA_DOWN_UNSUPPORTED 5
/// Nothing came within the timeout.
#define REBECA_DOWN_SILENT 6
/// Both ends have one id.
#define REBECA_DOWN_SAME_ID 7
/// The two brokers have a link already, and one was built without `topology`.
#define REBECA_DOWN_DOUBLED 8
/// The neighbor has restarted.
#define REBECA_DOWN_REPLACED 9
/// `limits.links` is reached.
#define REBECA_DOWN_NO_ROOM 10
/// The broker has roles, and the link has proved no identity.
#define REBECA_DOWN_ANONYMOUS 12
/// No identity there has the link's token.
#define REBECA_DOWN_UNKNOWN_TOKEN 13
/// No identity there has the name that the link's certificate or key has proved.
#define REBECA_DOWN_UNKNOWN_NAME 14
/// The link is from a transit broker, and its role is not that of one.
#define REBECA_DOWN_NO_BROKER 15
/// Its identity has all the links that its role allows.
#define REBECA_DOWN_TOO_MANY_LINKS 16
/// It has passed its role's `max_request_rate`.
#define REBECA_DOWN_TOO_MANY_REQUESTS 17
/// A client has sent a message that is not for clients.
#define REBECA_DOWN_FORBIDDEN 18
/// Its identity or its role has changed, or is gone.
#define REBECA_DOWN_REVOKED 19
/// One end has a pre-shared key for the link, and the other has none.
#define REBECA_DOWN_ONE_SIDED_KEY 24
/// The two ends' pre-shared keys, or their names, differ.
#define REBECA_DOWN_WRONG_KEY 25
/// Somebody has changed, replayed or removed bytes on a link with a pre-shared key.
#define REBECA_DOWN_FORGED 26

/// `limits.entries` is reached.
#define REBECA_WIDENED_ENTRIES 1
/// `limits.relays` is reached.
#define REBECA_WIDENED_RELAYS 2
/// `limits.filter_bytes` is reached.
#define REBECA_WIDENED_FILTER_BYTES 3
/// A filter is past `limits.frame_bytes`, here or at the neighbor.
#define REBECA_WIDENED_FRAME_BYTES 4
/// The neighbor sent a filter that this build cannot evaluate.
#define REBECA_WIDENED_UNSUPPORTED 5

/// Names a scope throughout a network. It follows from the path.
typedef uint64_t rebeca_scope_id_t;

/// Names a request to join while it waits for a decision, and never another one. 0 names none.
typedef uint64_t rebeca_join_id_t;

/// Names a transaction of one broker, with a store also across its runs. 0 names none.
typedef uint64_t rebeca_transaction_t;

/// Names a link from its opening to its closing, and never another one. 0 names none.
typedef uint64_t rebeca_link_t;

/// An event. Only the library makes one, and may add fields at its end. It lasts until the callback returns.
/// Fields that its kind does not name are 0.
struct rebeca_event_t {
  /// One of the `REBECA_EVENT_` kinds. Ignore those that you do not know.
  uint32_t kind;
  /// One of `REBECA_LOG_`.
  uint32_t level;
  /// The event in words, as one line for a log. It is empty in a build without `names`.
  const char *message;
  /// The link that it is about.
  rebeca_link_t link;
  /// The subscription that it is about, which may have ended since.
  rebeca_subscription_t subscription;
  /// How many.
  uint64_t count;
  /// Why: one of `REBECA_DOWN_` or of `REBECA_WIDENED_`, or what the kind names. It is 0 for another reason,
  /// such as a connection that the operating system has lost.
  uint32_t reason;
  /// The neighbor has given the link up, and `reason` is as it sees it.
  bool by_neighbor;
  /// The id that two brokers have.
  uint64_t conflicting_id;
  /// The scope that it is about.
  rebeca_scope_id_t scope;
  /// The request to join, which may have lapsed since.
  rebeca_join_id_t request;
  /// The id of the broker at which the publisher is.
  uint64_t publisher;
  /// The value of the first attribute of the subscription's key, or NULL if there is none. Text and bytes are
  /// cut to 48 bytes.
  const rebeca_value_t *key;
  /// The transaction that it is about.
  rebeca_transaction_t transaction;
};

/// Something does not work until somebody acts.
#define REBECA_LOG_ERROR 1
/// Something was lost, refused or held up.
#define REBECA_LOG_WARNING 2
/// The usual course of things. `rebeca run` logs this level and those before it.
#define REBECA_LOG_INFO 3
/// News for the program, and not for people.
#define REBECA_LOG_DEBUG 4

/* --- Watching a broker ---------------------------------------------------------------------------------- */

/// What a broker has done since it started.
struct rebeca_counters_t {
  /// The struct's sizeof.
  uint32_t size;
  /// Notifications published here.
  uint64_t published;
  /// Those of them that no neighbor wanted, and that never left.
  uint64_t quenched;
  /// Notifications queued for subscriptions here, once for each.
  uint64_t delivered;
  /// Notifications dropped at a link or queue that was too slow or too small, once for each.
  uint64_t missed;
  /// Notifications that a sink or an engine dropped.
  uint64_t dropped_by_plugins;
  /// Notifications from neighbors that were past a limit here, or of a later version.
  uint64_t unreadable;
  /// Notifications that came round a cycle through a broker that was built without `topology`.
  uint64_t circled;
  /// Notifications that were dropped because they had come before, as when the tree changes.
  uint64_t duplicates;
  /// Notifications of a component that was not active, or in a scope that had been closed.
  uint64_t out_of_scope;
  /// Bytes of notifications for other brokers that were not confirmed when their link ended.
  uint64_t unconfirmed_bytes;
  /// Bytes of notifications that still waited here when their link had ended and had to make way.
  uint64_t discarded_bytes;
  /// Those of `missed` whose time to live was over.
  uint64_t expired;
  /// Notifications that a link did not carry, because they came sooner than its subscribers want them.
  uint64_t thinned;
  /// Keys and publishers that were forgotten, because `limits.keys` was reached.
  uint64_t keys_forgotten;
  /// What clients were denied: notifications, subscriptions and other requests.
  uint64_t denied;
  /// Notifications of this broker's that a neighbor has said it dropped, because of the role.
  uint64_t denied_by_neighbors;
  /// Links that were refused or ended for their identity, their role or its quotas.
  uint64_t refused_links;
  /// Notifications queued for a neighbor, once for each. This and the next three are sums over all links,
  /// also those that have ended. Firmware leaves them 0.
  uint64_t sent;
  /// Notifications from neighbors.
  uint64_t received;
  /// Bytes transmitted, control messages included.
  uint64_t bytes_sent;
  /// Bytes received, control messages included.
  uint64_t bytes_received;
};

/// The neighbor's greeting has not come yet.
#define REBECA_LINK_STATE_GREETING 1
/// The neighbor's subscriptions are coming in.
#define REBECA_LINK_STATE_SYNCING 2
/// All of them are here.
#define REBECA_LINK_STATE_UP 3
/// One side has given up. See `REBECA_EVENT_LINK_DOWN`.
#define REBECA_LINK_STATE_BROKEN 4
/// It is up, but not in the tree. See `REBECA_EVENT_LINK_STANDBY`.
#define REBECA_LINK_STATE_STANDBY 5

/// A link as it stands. Before the greeting, what it says of the neighbor is empty or zero.
struct rebeca_link_info_t {
  /// The struct's sizeof.
  uint32_t size;
  /// One of the `REBECA_LINK_STATE_` values.
  uint32_t state;
  /// The neighbor's role.
  uint32_t role;
  /// Filters from the neighbor that are in the table.
  uint32_t filters_received;
  /// Filters that the neighbor has from here.
  uint32_t filters_sent;
  /// The strategy by which the neighbor is sent filters.
  rebeca_routing_t routing;
  /// Advertisements from the neighbor, or `UINT32_MAX` if it counts as advertising everything.
  uint32_t advertisements_received;
  /// Advertisements that the neighbor has from here.
  uint32_t advertisements_sent;
  /// How often a refresh found that what is held here for the neighbor was wrong.
  uint32_t repairs;
  /// The cost that its two ends have agreed on.
  uint32_t cost;
  /// Filters that it has no room for, and that a few wider ones among `filters_sent` stand for.
  uint32_t filters_merged;
  /// The neighbor has fallen behind, and misses what does not fit.
  bool is_shedding;
  /// The neighbor's name, which may hold any character.
  char name[52];
  /// The neighbor's id.
  uint64_t neighbor;
  /// Notifications queued for the neighbor.
  uint64_t sent;
  /// Notifications from the neighbor.
  uint64_t received;
  /// Notifications that the neighbor wanted, but was too slow or too small for.
  uint64_t missed;
  /// Bytes transmitted, control messages included.
  uint64_t bytes_sent;
  /// Bytes received, control messages included.
  uint64_t bytes_received;
  /// Messages that changed the subscriptions or advertisements which the neighbor has from here.
  uint64_t updates;
  /// Messages sent about scopes: announcements, presence, requests and verdicts.
  uint64_t scope_messages;
  /// Bytes of notifications that wait to be sent.
  uint64_t queued_bytes;
  /// Packets that were sent again.
  uint32_t resent;
  /// Packets that came damaged, or out of their time.
  uint32_t damaged;
};

/// Fills `counters`, whose `size` must be set.
rebeca_status_t rebeca_counters(rebeca_t *broker, rebeca_counters_t *counters);

/// Walks the links that are open, on either level. Each call puts one into `link`, for `rebeca_link_info`.
rebeca_status_t rebeca_next_link(rebeca_t *broker, rebeca_cursor_t *cursor, rebeca_link_t *link);

/// Fills `info`, whose `size` must be set, for a link of either level.
rebeca_status_t rebeca_link_info(rebeca_t *broker, rebeca_link_t link, rebeca_link_info_t *info);

/// A table, and its limit.
struct rebeca_table_info_t {
  /// The struct's sizeof.
  uint32_t size;
  /// That of its field in `rebeca_limits_t`, such as "links". A hosted broker's store is "store_bytes".
  char name[28];
  /// What is in use.
  uint64_t used;
  /// The most that it holds, or `UINT64_MAX` for a store that only its disk bounds.
  uint64_t limit;
};

/// Walks the tables that can fill up, on either level. Each call fills `info`, whose `size` must be set.
rebeca_status_t rebeca_next_table(rebeca_t *broker, rebeca_cursor_t *cursor, rebeca_table_info_t *info);

#if defined(REBECA_HAS_HOST)
/// Makes a hosted broker serve its metrics to Prometheus, at the path /metrics of `url`: "http://HOST:PORT",
/// or NULL for "http://127.0.0.1:7323". Unless `port` is NULL it gets the port, which is of use if the URL
/// asked for port 0. Nobody has to prove who they are there, so beyond loopback it gives `REBECA_EXPOSED`,
/// unless the URL ends in "?allow_anonymous".
///
/// It starts no thread. With `REBECA_OPTION_NO_THREADS`, scrapes are answered wherever the broker does its
/// other I/O.
rebeca_status_t rebeca_serve_metrics(rebeca_t *broker, const char *url, uint16_t *port);

/// The text that `rebeca_serve_metrics` would serve now, for a program with an HTTP server of its own. Unless
/// `needed` is NULL it gets the bytes that the text and its closing zero take.
rebeca_status_t rebeca_metrics_text(rebeca_t *broker, char *buffer, size_t capacity, size_t *needed);
#endif

/* --- Surveying a network -------------------------------------------------------------------------------- */

#if defined(REBECA_HAS_HOST)
/// The broker has answered for itself.
#define REBECA_HEARING_ANSWERED 1
/// It has not answered in time.
#define REBECA_HEARING_SILENT 2
/// It was built without `management`.
#define REBECA_HEARING_NO_MANAGEMENT 3
/// Its link is asleep.
#define REBECA_HEARING_ASLEEP 4
/// It is a leaf past `max_leaves`, or the route to it is too long for a link on the way.
#define REBECA_HEARING_NOT_ASKED 5

/// How much a survey asks for. A field that is zero has its default.
struct rebeca_survey_options_t {
  /// The struct's sizeof.
  uint32_t size;
  /// The leaves that are asked, the nearest first. Transit brokers always are. By default 1,000.
  uint32_t max_leaves;
  /// Of each broker: its links to leaves, and as many scopes. By default 1,000.
  uint32_t max_links;
  /// Of each broker: its subscriptions, and as many of its neighbors' filters. By default 100.
  uint32_t max_filters;
};

/// A broker in a survey. Unless it has answered, all is zero or empty from `version` on, and whatever lies
/// behind it is not seen. Only the library makes one, and may add fields at its end.
struct rebeca_surveyed_broker_t {
  /// Its id, as its neighbor knows it.
  uint64_t id;
  /// The id of the neighbor that it is reached by. The surveying broker has its own here.
  uint64_t parent;
  /// Its name, which may be empty, and may hold any character.
  const char *name;
  /// `REBECA_LEAF` or `REBECA_TRANSIT`.
  uint32_t role;
  /// One of the `REBECA_HEARING_` values.
  uint32_t hearing;
  /// The version of Rebeca that it runs.
  const char *version;
  /// The paths of the scopes that its program is in.
  const char *const *scopes;
  /// How many.
  size_t scope_count;
  /// For how long it had run. Rates follow from this and the counters of two surveys.
  uint64_t uptime_us;
  /// Notifications queued for its links, those that have ended included.
  uint64_t sent;
  /// Notifications from those links.
  uint64_t received;
  /// Notifications published there.
  uint64_t published;
  /// Those of them that no neighbor wanted.
  uint64_t quenched;
  /// Notifications queued for subscriptions there, once for each.
  uint64_t delivered;
  /// Notifications dropped at a link or queue that was too slow or too small, once for each.
  uint64_t missed;
  /// What waits in its links and queues.
  uint64_t queued_bytes;
  /// Its links past `max_links`, which the survey leaves out.
  uint64_t unlisted_link_count;
  /// Its subscriptions and its neighbors' filters past `max_filters`.
  uint64_t unlisted_filter_count;
};

/// A link, as the broker at one end has it. Only the library makes one, and may add fields at its end.
struct rebeca_surveyed_link_t {
  /// The neighbor's id, or 0 before its greeting.
  uint64_t neighbor;
  /// One of the `REBECA_LINK_STATE_` values.
  uint32_t state;
  /// The cost that its two ends have agreed on.
  uint32_t cost;
  /// The paths of the scopes that a leaf is in, or in whose overlays the link is.
  const char *const *scopes;
  /// How many.
  size_t scope_count;
  /// Notifications queued for the neighbor.
  uint64_t sent;
  /// Notifications from the neighbor.
  uint64_t received;
  /// Notifications that the neighbor wanted, but was too slow or too small for.
  uint64_t missed;
  /// Bytes transmitted, control messages included.
  uint64_t bytes_sent;
  /// Bytes received, control messages included.
  uint64_t bytes_received;
  /// Bytes of notifications that wait to be sent.
  uint64_t queued_bytes;
  /// Filters from the neighbor that are in the table.
  uint32_t filters_received;
  /// Filters that the neighbor has from there.
  uint32_t filters_sent;
  /// The neighbor has fallen behind, and misses what does not fit.
  bool is_shedding;
};

/// How full a broker's table is. Only the library makes one, and may add fields at its end.
struct rebeca_surveyed_table_t {
  /// The name of its field in `rebeca_limits_t`.
  const char *name;
  /// What is in use.
  uint64_t used;
  /// The most that it holds.
  uint64_t limit;
};

/// A filter in a broker's table. Only the library makes one, and may add fields at its end.
struct rebeca_surveyed_filter_t {
  /// The filter. Its length is 0 if it was too long for a link on the way.
  rebeca_filter_t filter;
  /// The id of the neighbor that has sent it, or the broker's own for its subscription. It is 0 if the link
  /// is past `max_links`.
  uint64_t subscriber;
  /// The notifications that the broker's own subscription has missed.
  uint64_t missed;
};

/// A network as it was. It holds all that its walks give, and needs no broker.
struct rebeca_survey_t;

/// Asks every broker of the network how it stands, over this one's links. `options` may be NULL. It succeeds
/// as soon as all have answered, and else at the timeout, with the others as silent. End the survey with
/// `rebeca_survey_close`.
///
/// A neighbor with roles gives `REBECA_DENIED` unless this broker's may manage. While another survey of this
/// broker runs, it gives `REBECA_WRONG_MOMENT`.
rebeca_status_t rebeca_survey(rebeca_t *broker, const rebeca_survey_options_t *options,
                              rebeca_survey_t **survey, uint32_t timeout_ms);

/// Ends a survey, and with it all that its walks have given. NULL is ignored.
rebeca_status_t rebeca_survey_close(rebeca_survey_t *survey);

/// Walks the brokers: the surveying one first, and every other after its `parent`.
rebeca_status_t rebeca_survey_next_broker(const rebeca_survey_t *survey, rebeca_cursor_t *cursor,
                                          const rebeca_surveyed_broker_t **broker);

/// Walks the links of the broker with this `id`, those to transit brokers first. For an id that is not in the
/// survey, this walk and the next two give `REBECA_NOT_FOUND` at once.
rebeca_status_t rebeca_survey_next_link(const rebeca_survey_t *survey, uint64_t id, rebeca_cursor_t *cursor,
                                        const rebeca_surveyed_link_t **link);

/// Walks the tables of the broker with this `id`.
rebeca_status_t rebeca_survey_next_table(const rebeca_survey_t *survey, uint64_t id, rebeca_cursor_t *cursor,
                                         const rebeca_surveyed_table_t **table);

/// Walks the subscriptions of the broker with this `id`, and then its neighbors' filters.
rebeca_status_t rebeca_survey_next_filter(const rebeca_survey_t *survey, uint64_t id, rebeca_cursor_t *cursor,
                                          const rebeca_surveyed_filter_t **filter);
#endif

/* --- Routing and advertisements ------------------------------------------------------------------------- */

/// None: the neighbor is asked for everything.
#define REBECA_ROUTING_FLOODING 1
/// Each one. The default of a leaf.
#define REBECA_ROUTING_SIMPLE 2

#if defined(REBECA_HAS_COVERING)
/// One of all that are identical.
#define REBECA_ROUTING_IDENTITY 3
/// Those that no other covers. The default of a transit broker, in a build that has it.
#define REBECA_ROUTING_COVERING 4
#endif

#if defined(REBECA_HAS_STRATEGIES)
/// As covering, and filters that differ in one attribute become one that matches just what they do.
#define REBECA_ROUTING_MERGING 5
/// Covering, or flooding while that takes fewer messages.
#define REBECA_ROUTING_ADAPTIVE 6
/// As merging, and what passes a budget of filters goes into a few that match more. Add the budget, from 1 to
/// 2^31 - 1, as in `REBECA_ROUTING_IMPERFECT_MERGING + 100`. Alone it has a budget of 64.
#define REBECA_ROUTING_IMPERFECT_MERGING 2147483648

/// Changes the strategy of one link of either level, or for link 0 of all that have none of their own.
/// Subscribers miss nothing and get nothing twice meanwhile. With `routing` 0, a link follows the broker
/// again, and the broker its default.
rebeca_status_t rebeca_set_routing(rebeca_t *broker, rebeca_link_t link, rebeca_routing_t routing);
#endif

#if defined(REBECA_HAS_ADVERTISEMENTS)
/// Names an advertisement while it lasts, and never another one. 0 names none.
typedef uint64_t rebeca_advertisement_t;
#endif

#if (defined(REBECA_HAS_ADVERTISEMENTS) && defined(REBECA_HAS_PARSER))
/// Says that this broker may publish what matches a filter, which calls no function. It may do so at once.
/// The broker needs `options.advertising`, and then publishing anything else gives `REBECA_NOT_ADVERTISED`.
/// `advertisement` may be NULL.
rebeca_status_t rebeca_advertise(rebeca_t *broker, const char *filter, rebeca_advertisement_t *advertisement);
#endif

#if defined(REBECA_HAS_ADVERTISEMENTS)
/// The same with a compiled filter, which is copied.
rebeca_status_t rebeca_advertise_compiled(rebeca_t *broker, rebeca_filter_t filter,
                                          rebeca_advertisement_t *advertisement);

/// Ends an advertisement. What was published under it still arrives.
rebeca_status_t rebeca_unadvertise(rebeca_t *broker, rebeca_advertisement_t advertisement);
#endif

/* --- Quality of service, and request and reply ---------------------------------------------------------- */

/// Only the notifications of a key's strongest publisher are delivered. It keeps the key until it is lost, or
/// misses the deadline.
#define REBECA_QOS_EXCLUSIVE 1
/// A notification that was published before the last one that was delivered is left out.
#define REBECA_QOS_SOURCE_ORDER 2
/// Nothing is delivered from a publisher that offers less than is requested.
#define REBECA_QOS_STRICT 4
/// Publishers should publish reliably.
#define REBECA_QOS_RELIABLE 8

/// The publisher offers no deadline, or a longer one.
#define REBECA_POLICY_DEADLINE 1
/// It offers no lease, or a longer one.
#define REBECA_POLICY_LIVELINESS 2
/// Its latency budget is longer.
#define REBECA_POLICY_LATENCY_BUDGET 4
/// It has no strength.
#define REBECA_POLICY_OWNERSHIP 8
/// It does not publish reliably, and so offers no durability either.
#define REBECA_POLICY_RELIABILITY 16

/// The quality of service that a subscription requests. A field that is zero requests nothing.
struct rebeca_subscribe_options_t {
  /// The struct's sizeof.
  uint32_t size;
  /// Any of the `REBECA_QOS_` flags.
  uint32_t flags;
  /// The attributes whose values tell things apart, such as "sensor" or "site,sensor", in 48 bytes.
  /// Separation, deadline, ownership and order hold for each value by itself.
  const char *key;
  /// A notification that was published sooner than this after the last one that was delivered is left out, as
  /// near its source as possible. Urgent ones are never left out.
  uint32_t separation_ms;
  /// `REBECA_EVENT_DEADLINE_MISSED` comes when nothing has for this long.
  uint32_t deadline_ms;
  /// Events say when a publisher appears, and when it has been silent for its lease. That is this one, if it
  /// offers none.
  uint32_t lease_ms;
  /// The longest latency budget that publishers should use.
  uint32_t latency_budget_ms;
  /// The most notifications that wait for the subscriber, urgent ones aside.
  uint32_t queue_limit;
  /// What happens at that limit: one of the `REBECA_OVERFLOW_` values.
  uint32_t overflow;
};

#if (defined(REBECA_HAS_QOS) && defined(REBECA_HAS_PARSER))
/// As `rebeca_subscribe`, with `options`, which may be NULL. Any that are set need `limits.keys`.
rebeca_status_t rebeca_subscribe_with(rebeca_t *broker, const char *filter,
                                      const rebeca_subscribe_options_t *options,
                                      rebeca_notification_fn callback, void *user,
                                      rebeca_subscription_t *subscription);
#endif

#if defined(REBECA_HAS_QOS)
/// The same with a compiled filter, which is copied.
rebeca_status_t rebeca_subscribe_compiled_with(rebeca_t *broker, rebeca_filter_t filter,
                                               const rebeca_subscribe_options_t *options,
                                               rebeca_notification_fn callback, void *user,
                                               rebeca_subscription_t *subscription);
#endif

#if (defined(REBECA_HAS_QOS) && defined(REBECA_HAS_PARSER))
/// Gives a subscription another filter, as when a location that is one of its parameters has changed. It
/// keeps its id, its queue and its options. Until the new filter is in force, the old one delivers too, and
/// what matches both comes once.
///
/// What matches `ahead`, which may be NULL, is drawn to this broker and not delivered. If that is in force
/// and covers the next filter, the next change takes effect at once.
rebeca_status_t rebeca_resubscribe(rebeca_t *broker, rebeca_subscription_t subscription, const char *filter,
                                   const char *ahead);
#endif

#if defined(REBECA_HAS_QOS)
/// The same with compiled filters, which are copied.
rebeca_status_t rebeca_resubscribe_compiled(rebeca_t *broker, rebeca_subscription_t subscription,
                                            rebeca_filter_t filter, const rebeca_filter_t *ahead);

/// The options that a notification was published with. Its time to live counts from its `time_us`. Set
/// `offer->size` first.
rebeca_status_t rebeca_get_offer(const rebeca_notification_t *notification, rebeca_publish_options_t *offer);

/// Renews this publisher's lease at the subscriptions that match these attributes, as a notification with
/// these options would. Nothing is delivered. It waits as `rebeca_publish` does.
rebeca_status_t rebeca_assert_liveliness(rebeca_t *broker, const rebeca_attribute_t *attributes, size_t count,
                                         const rebeca_publish_options_t *options, uint32_t timeout_ms);

/// Publishes a request, and makes a subscription to its replies, which the caller ends. They go to
/// `callback`, or wait for `rebeca_receive` if that is NULL. `options` may be NULL.
///
/// It waits as `rebeca_publish` does, and a broker's first request also until the way back is in force:
/// meanwhile a bare one gives `REBECA_FULL`. If no reply has come `timeout_ms` after that,
/// `REBECA_EVENT_DEADLINE_MISSED` does. That is also the request's time to live, unless it has one.
rebeca_status_t rebeca_request(rebeca_t *broker, const rebeca_attribute_t *attributes, size_t count,
                               const void *payload, size_t payload_length,
                               const rebeca_publish_options_t *options, rebeca_notification_fn callback,
                               void *user, rebeca_subscription_t *subscription, uint32_t timeout_ms);

/// Publishes a reply, which is delivered to that request alone. Only the id of `request` is read, so a copy
/// of the struct serves after its callback has returned. `options` may be NULL. It waits as `rebeca_publish`
/// does.
rebeca_status_t rebeca_reply(rebeca_t *broker, const rebeca_notification_t *request,
                             const rebeca_attribute_t *attributes, size_t count, const void *payload,
                             size_t payload_length, const rebeca_publish_options_t *options,
                             uint32_t timeout_ms);
#endif

/* --- Reliable publishing, sessions and histories -------------------------------------------------------- */

#if defined(REBECA_HAS_RELIABLE)
/// Nothing is known to be in the way.
#define REBECA_HINDRANCE_NONE 0
/// There is no link to a broker that keeps reliable notifications.
#define REBECA_HINDRANCE_NO_KEEPER 1
/// That broker has no store, and has not reached one that has.
#define REBECA_HINDRANCE_NO_STORE 2
/// It has just started, and waits for its neighbors.
#define REBECA_HINDRANCE_STARTING 3
/// The publisher's last broker may still hold earlier notifications.
#define REBECA_HINDRANCE_HANDOVER 4
/// A store or a session is full.
#define REBECA_HINDRANCE_FULL 5
/// The publisher's store or its broker's cannot be read or written.
#define REBECA_HINDRANCE_STORE_FAILED 6
/// The broker knows of more sessions than its limits allow.
#define REBECA_HINDRANCE_TOO_MANY_SESSIONS 7
/// The next notification is larger than the broker takes.
#define REBECA_HINDRANCE_TOO_LARGE 8
/// The publisher is not active in its scopes.
#define REBECA_HINDRANCE_INACTIVE 9
/// The broker has no store, and that of a session cannot be reached.
#define REBECA_HINDRANCE_UNREACHABLE 10
/// The broker cannot read a notification, which may be of a later version.
#define REBECA_HINDRANCE_UNREADABLE 11

/// How far a broker's own reliable notifications are. Each number is the `sequence` of one, and stands for
/// all up to it. With a store, each run starts far above the last, so differences are no counts.
struct rebeca_custody_t {
  /// The struct's sizeof.
  uint32_t size;
  /// What is in the way of those that are not safe: one of `REBECA_HINDRANCE_`, or of a later version.
  uint32_t hindrance;
  /// The latest that was published, in this run or, with a store, in an earlier one.
  uint64_t published;
  /// The latest that would outlast a power cut here: it is in this broker's store, or safe.
  uint64_t stored;
  /// The latest that is in a durable store for every session that wants it.
  uint64_t safe;
};

/// Fills `custody`, whose `size` must be set. See `REBECA_EVENT_CUSTODY`.
rebeca_status_t rebeca_custody(rebeca_t *broker, rebeca_custody_t *custody);

/// A hindrance in words. The text is never freed.
const char *rebeca_hindrance_message(uint32_t hindrance);
#endif

#if defined(REBECA_HAS_SESSIONS)
/// The longest name of a session, in bytes.
#define REBECA_MAX_SESSION_NAME 64

/// Only `rebeca_acknowledge` acknowledges. Otherwise the callback's return does, or `rebeca_receive`. This is
/// the subscriber's own, and is not kept with the session.
#define REBECA_SESSION_EXPLICIT 1
/// The session is removed when its subscriber unsubscribes. Unless `expiry_s` is set, it is also removed five
/// minutes after its subscriber has vanished.
#define REBECA_SESSION_TEMPORARY 2
/// The session is filled from a history: first with what that has kept, and then with all that comes to it.
#define REBECA_SESSION_REPLAY 4

/// How a session behaves. A field that is zero has its default.
struct rebeca_session_options_t {
  /// The struct's sizeof.
  uint32_t size;
  /// Any of `REBECA_SESSION_EXPLICIT`, `REBECA_SESSION_TEMPORARY` and `REBECA_SESSION_REPLAY`.
  uint32_t flags;
  /// It is removed, with all that it holds, when it has had no subscriber for this many seconds. Time in
  /// which its home was down does not count. By default never.
  uint32_t expiry_s;
  /// What happens at `max_bytes`: one of the `REBECA_OVERFLOW_` values. Only reliable publishers wait.
  uint32_t overflow;
  /// The most that its notifications may take at any one broker. By default only the stores bound it.
  uint64_t max_bytes;
  /// The name of the session for dead letters, which is made when needed, and subscribes to nothing.
  const char *dead_letter;
  /// A notification that was delivered this often and not acknowledged goes to `dead_letter`. By default it
  /// is delivered again and again.
  uint32_t max_deliveries;
  /// What its subscriber requests of publishers, or NULL. It cannot have a separation, source order,
  /// ownership or a queue limit. This is the subscriber's own, and is not kept with the session.
  const rebeca_subscribe_options_t *qos;
  /// In a build with `transactions`: its coupling, or NULL. It needs a filter, and a leaf.
  const rebeca_coupling_t *coupling;
  /// For a replay: the history's name. By default it is the oldest whose filter covers the session's.
  const char *history;
  /// For a replay: only what was published at or after this time, in microseconds since 1970.
  int64_t since_us;
};
#endif

#if (defined(REBECA_HAS_SESSIONS) && defined(REBECA_HAS_PARSER))
/// Subscribes to the durable session of a name, which collects on while it has no subscriber. It is taken
/// from wherever it is stored and whoever holds it, and made if there is none. It gets this filter and these
/// `options`, which may be NULL. The rest is as for `rebeca_subscribe`.
///
/// It does not wait: see `rebeca_wait_in_force`. A bare broker needs `limits.sessions`.
rebeca_status_t rebeca_open_session(rebeca_t *broker, const char *name, const char *filter,
                                    const rebeca_session_options_t *options, rebeca_notification_fn callback,
                                    void *user, rebeca_subscription_t *subscription);
#endif

#if defined(REBECA_HAS_SESSIONS)
/// The same with a compiled filter, which is copied.
rebeca_status_t rebeca_open_session_compiled(rebeca_t *broker, const char *name, rebeca_filter_t filter,
                                             const rebeca_session_options_t *options,
                                             rebeca_notification_fn callback, void *user,
                                             rebeca_subscription_t *subscription);

/// The same for a session that there is already, which keeps its filter and its options. Of `options`, only
/// `REBECA_SESSION_EXPLICIT` counts until the filter is changed.
rebeca_status_t rebeca_resume_session(rebeca_t *broker, const char *name,
                                      const rebeca_session_options_t *options,
                                      rebeca_notification_fn callback, void *user,
                                      rebeca_subscription_t *subscription);
#endif

#if (defined(REBECA_HAS_SESSIONS) && defined(REBECA_HAS_PARSER))
/// Gives a subscription's session another filter, and the options that it was opened or resumed with. What it
/// has collected stays, and at no broker is there a moment with neither filter. `rebeca_wait_in_force` waits
/// for the new one.
rebeca_status_t rebeca_set_session_filter(rebeca_t *broker, rebeca_subscription_t subscription,
                                          const char *filter);
#endif

#if defined(REBECA_HAS_SESSIONS)
/// The same with a compiled filter, which is copied.
rebeca_status_t rebeca_set_session_filter_compiled(rebeca_t *broker, rebeca_subscription_t subscription,
                                                   rebeca_filter_t filter);

/// Removes a session with all that it holds, whoever holds it, and even if its home is lost.
///
/// With NULL for `removal`, a hosted broker waits. It gives `REBECA_NOT_FOUND` if there is no such session,
/// and after `REBECA_TIMEOUT` the session may or may not have been removed.
///
/// Otherwise the call does not wait, and `*removal` gets a subscription, which the caller unsubscribes once
/// its state is `REBECA_SESSION_STATE_REMOVED` or `REBECA_SESSION_STATE_UNKNOWN`.
rebeca_status_t rebeca_remove_session(rebeca_t *broker, const char *name, rebeca_subscription_t *removal,
                                      uint32_t timeout_ms);

/// Acknowledges a session's notification and all before it, in its callback or at any time after.
/// `REBECA_WRONG_MOMENT` says that the session was recovered since, so that it comes again, or that its
/// consumption is atomic.
rebeca_status_t rebeca_acknowledge(rebeca_t *broker, const rebeca_receipt_t *receipt);

/// Has a session deliver again, from the first notification that is not acknowledged. In a callback, that
/// includes the callback's own, which its return then does not acknowledge.
rebeca_status_t rebeca_recover_session(rebeca_t *broker, rebeca_subscription_t subscription);

/// Waits until a subscription's acknowledgements are all safe in its session's store, so that no later
/// subscriber gets those notifications. See `REBECA_EVENT_ACKNOWLEDGED`.
rebeca_status_t rebeca_wait_acknowledged(rebeca_t *broker, rebeca_subscription_t subscription,
                                         uint32_t timeout_ms);

/// What a history keeps. A field that is zero sets no bound.
struct rebeca_history_options_t {
  /// The struct's sizeof.
  uint32_t size;
  /// How many notifications of each key.
  uint32_t depth;
  /// The attributes whose values tell things apart, with commas between their names, in at most
  /// `REBECA_MAX_SESSION_NAME` bytes. With NULL, all notifications have one key.
  const char *key;
  /// For how many seconds after their arrival.
  uint32_t max_age_s;
  /// The most that they may take. The oldest make way.
  uint64_t max_bytes;
};
#endif

#if (defined(REBECA_HAS_SESSIONS) && defined(REBECA_HAS_PARSER))
/// Has a store keep what matches a filter, or gives the history of this name another filter and `options`,
/// which may be NULL. Sessions read it with `REBECA_SESSION_REPLAY`, and `rebeca_remove_session` ends it.
///
/// With NULL for `request`, a hosted broker waits until it is in force. Otherwise the call does not wait, and
/// `*request` gets a subscription, which the caller unsubscribes once its state is final:
/// `REBECA_SESSION_STATE_KEEPING` if all is well.
rebeca_status_t rebeca_keep_history(rebeca_t *broker, const char *name, const char *filter,
                                    const rebeca_history_options_t *options, rebeca_subscription_t *request,
                                    uint32_t timeout_ms);
#endif

#if defined(REBECA_HAS_SESSIONS)
/// The same with a compiled filter, which is copied.
rebeca_status_t rebeca_keep_history_compiled(rebeca_t *broker, const char *name, rebeca_filter_t filter,
                                             const rebeca_history_options_t *options,
                                             rebeca_subscription_t *request, uint32_t timeout_ms);

/// It has not been answered yet, or the session is not in force everywhere.
#define REBECA_SESSION_STATE_OPENING 1
/// The subscription gets what the session collects.
#define REBECA_SESSION_STATE_OPEN 2
/// The session's home, which is the broker that stores it, cannot be reached. It goes on by itself.
#define REBECA_SESSION_STATE_WAITING 3
/// There is no such session, and no broker with a store to make it at. It goes on by itself.
#define REBECA_SESSION_STATE_NO_STORE 4
/// A later subscriber has the session. From this state on, all are final: unsubscribe.
#define REBECA_SESSION_STATE_TAKEN_OVER 5
/// The session was removed, or has expired.
#define REBECA_SESSION_STATE_REMOVED 6
/// There is no session of that name to resume or remove.
#define REBECA_SESSION_STATE_UNKNOWN 7
/// The broker that is to store it has no room for another session.
#define REBECA_SESSION_STATE_TOO_MANY 8
/// The filter or the next notification is too large for this subscriber, or a link on the way.
#define REBECA_SESSION_STATE_TOO_LARGE 9
/// The subscriber is in a scope that cannot have sessions.
#define REBECA_SESSION_STATE_UNSUPPORTED 10
/// The history that was asked for is in force.
#define REBECA_SESSION_STATE_KEEPING 11
/// No history in the subscriber's scopes has that name or, without one, covers the filter.
#define REBECA_SESSION_STATE_NO_HISTORY 12
/// The name is taken by another kind: a plain session, a history, or a session that reads one.
#define REBECA_SESSION_STATE_OTHER_KIND 13
/// The subscriber's role does not allow the request, or the session has collected in a scope that the
/// subscriber is not in.
#define REBECA_SESSION_STATE_FORBIDDEN 14
/// The subscriber's identity has all the sessions that its role allows.
#define REBECA_SESSION_STATE_PAST_QUOTA 15
/// The session has another visibility or forward dependency. Or its reactions wait for outcomes, and the
/// filter is not as wide as its own.
#define REBECA_SESSION_STATE_OTHER_COUPLING 16

/// A session as one transit broker knows it. Only the library makes one, and may add fields at its end.
struct rebeca_session_info_t {
  /// Its name.
  const char *name;
  /// What it collects here. That is TRUE where its own filter cannot be applied.
  rebeca_filter_t filter;
  /// The notifications that wait for it here.
  uint64_t waiting;
  /// The bytes that they take.
  uint64_t waiting_bytes;
  /// The notifications that were dropped for it here or, at its home, anywhere.
  uint64_t missed;
  /// This broker's store is its home. Otherwise what waits here is on its way there.
  bool is_home;
  /// At its home: a subscriber has been heard within the last seconds.
  bool is_held;
  /// Elsewhere: notifications wait, and the home does not answer.
  bool is_unreachable;
  /// It is a history, which keeps what waits at its home.
  bool is_history;
};

/// Where a subscription stands with its session: one of the `REBECA_SESSION_STATE_` values. See
/// `REBECA_EVENT_SESSION`.
rebeca_status_t rebeca_session_state(rebeca_t *broker, rebeca_subscription_t subscription, uint32_t *state);

/// A session's state in words. The text is never freed.
const char *rebeca_session_state_message(uint32_t state);

/// Walks the sessions of the whole network, as a transit broker knows them. A leaf knows none. Each call
/// copies one into `buffer`, which `REBECA_MAX_FILTER_CODE` plus 256 bytes always suffice for.
rebeca_status_t rebeca_next_session(rebeca_t *broker, rebeca_cursor_t *cursor, void *buffer, size_t capacity,
                                    const rebeca_session_info_t **info);
#endif

/* --- Transactions --------------------------------------------------------------------------------------- */

/// How a session's subscriber is coupled to the transactions of those who publish. Each field takes the
/// constants of its name. A combination that makes no sense gives `REBECA_BAD_COUPLING`.
struct rebeca_coupling_t {
  /// The struct's sizeof.
  uint32_t size;
  /// When it gets what was published independently in a transaction, its trigger.
  uint32_t visibility;
  /// The transaction in which it reacts.
  uint32_t context;
  /// What that reaction needs of the trigger, to commit.
  uint32_t forward;
  /// What the trigger needs of the reaction.
  uint32_t backward;
  /// From when a notification is not delivered again. By default it is atomic if there is a context, and else
  /// as for a session without a coupling.
  uint32_t consumption;
};

#if defined(REBECA_HAS_TRANSACTIONS)
/// A notification comes at once.
#define REBECA_VISIBILITY_IMMEDIATE 0
/// It comes when its trigger starts to commit.
#define REBECA_VISIBILITY_DEFERRED 1
/// It comes if its trigger commits. One that was not published independently counts as committed.
#define REBECA_VISIBILITY_ON_COMMIT 2
/// It comes if its trigger rolls back.
#define REBECA_VISIBILITY_ON_ABORT 3

/// The subscriber reacts in no transaction.
#define REBECA_CONTEXT_NONE 0
/// It reacts in a branch of the trigger: both commit, or neither does. That is `REBECA_FORWARD_COMMIT` and
/// `REBECA_BACKWARD_VITAL` together.
#define REBECA_CONTEXT_SHARED 1
/// It reacts in a transaction of its own, with the dependencies that are given.
#define REBECA_CONTEXT_SEPARATE 2

/// The reaction needs nothing of its trigger.
#define REBECA_FORWARD_NONE 0
/// It commits only if its trigger does.
#define REBECA_FORWARD_COMMIT 1
/// It commits only if its trigger rolls back.
#define REBECA_FORWARD_ABORT 2

/// The trigger needs nothing of the reaction.
#define REBECA_BACKWARD_NONE 0
/// It commits only once the reaction has, or with a forward dependency is ready to.
#define REBECA_BACKWARD_VITAL 1
/// It commits only once the reaction has ended in any way, without `rebeca_mark_rollback`.
#define REBECA_BACKWARD_MARK_ROLLBACK 2

/// A notification is consumed when the program is given it.
#define REBECA_CONSUMPTION_ON_DELIVERY 1
/// It is consumed when its callback returns.
#define REBECA_CONSUMPTION_ON_RETURN 2
/// It is consumed when the reaction commits.
#define REBECA_CONSUMPTION_ATOMIC 3
/// It is consumed by `rebeca_acknowledge`.
#define REBECA_CONSUMPTION_EXPLICIT 4

/// The longest name that an outside transaction manager may give, in bytes.
#define REBECA_MAX_XID 200

/// It takes notifications.
#define REBECA_TRANSACTION_ACTIVE 1
/// It waits for votes, or for the store.
#define REBECA_TRANSACTION_PREPARING 2
/// It is stored, and waits for the outcome of a trigger that it depends on.
#define REBECA_TRANSACTION_IN_DOUBT 3
/// It is stored, and waits for `rebeca_commit` or `rebeca_rollback`.
#define REBECA_TRANSACTION_PREPARED 4
/// It is decided, and waits for the store, or for room in the outbox.
#define REBECA_TRANSACTION_COMMITTING 5
/// It has committed, and all its notifications are in the outbox.
#define REBECA_TRANSACTION_COMMITTED 6
/// It has rolled back.
#define REBECA_TRANSACTION_ROLLED_BACK 7

/// The program has rolled it back.
#define REBECA_ROLLBACK_ASKED 1
/// Its time ran out while it was active.
#define REBECA_ROLLBACK_TIMEOUT 2
/// An earlier run has left it neither prepared nor committed.
#define REBECA_ROLLBACK_RESTART 3
/// A trigger has not ended as a forward dependency needs.
#define REBECA_ROLLBACK_DEPENDENCY 4
/// A vital reaction has rolled back, or a subscriber has marked it.
#define REBECA_ROLLBACK_VETO 5
/// A session with a backward dependency has not voted in time.
#define REBECA_ROLLBACK_NO_VOTE 6
/// No broker has said in time which sessions have a say.
#define REBECA_ROLLBACK_NO_ROLL 7
/// The session for votes was refused, or lost.
#define REBECA_ROLLBACK_VOTE_SESSION 8
/// There are more votes than `limits.transaction_items`, or over 64 voters on one notification.
#define REBECA_ROLLBACK_TOO_MANY_VOTES 9
/// The store has had no room for it in time.
#define REBECA_ROLLBACK_STORE_FULL 10

/// A transaction as it stands.
struct rebeca_transaction_info_t {
  /// The struct's sizeof.
  uint32_t size;
  /// One of the `REBECA_TRANSACTION_` states.
  uint32_t state;
  /// Its id.
  rebeca_transaction_t id;
  /// Why it has rolled back: one of `REBECA_ROLLBACK_`, or of a later version. Otherwise 0.
  uint32_t cause;
  /// It has voted for a trigger to which it is vital, so the program cannot roll it back.
  bool is_promised;
  /// The length of `xid`. It is 0 without `rebeca_prepare`, and once the transaction has ended.
  uint16_t xid_length;
  /// The name that it was prepared under.
  uint8_t xid[REBECA_MAX_XID];
};

/// Fills `info`, whose `size` must be set. The last `limits.transactions` that have ended are still known.
rebeca_status_t rebeca_transaction_info(rebeca_t *broker, rebeca_transaction_t transaction,
                                        rebeca_transaction_info_t *info);

/// Walks those that have not ended, and fills `info` likewise. Right after a start these are the ones that
/// earlier runs have left, which is what an outside transaction manager needs to recover. Ending one on the
/// way does not disturb the walk.
rebeca_status_t rebeca_next_transaction(rebeca_t *broker, rebeca_cursor_t *cursor,
                                        rebeca_transaction_info_t *info);

/// The cause of a rollback in words. The text is never freed.
const char *rebeca_rollback_message(uint32_t cause);

/// The notification is published if its transaction commits, and only then.
#define REBECA_PRODUCTION_TRANSACTIONAL 0
/// It is published at once. Each session's coupling says when that sees it, and whether it has a say.
#define REBECA_PRODUCTION_INDEPENDENT 1

/// Starts a transaction. It rolls back unless it is prepared or decided within `lifetime_ms`, which for 0 is
/// `options.transaction_timeout_ms`. Any thread may go on with it.
///
/// It needs a leaf, which is atomic across crashes if it has `options.store`. A bare one needs
/// `limits.outbox_bytes` and the three limits of transactions.
rebeca_status_t rebeca_begin(rebeca_t *broker, uint32_t lifetime_ms, rebeca_transaction_t *transaction);

/// Publishes a reliable notification in an active transaction, which holds a copy until it has ended.
/// `production` is one of the `REBECA_PRODUCTION_` values. It does not wait.
rebeca_status_t rebeca_publish_in(rebeca_t *broker, rebeca_transaction_t transaction,
                                  const rebeca_attribute_t *attributes, size_t count, const void *payload,
                                  size_t payload_length, uint32_t production);

/// Makes an active transaction the reaction to a notification of a coupled session, with that session's
/// dependencies. Each notification of a session with a context needs one reaction, in its callback or at any
/// time after. A transaction may react to many.
rebeca_status_t rebeca_react(rebeca_t *broker, rebeca_transaction_t transaction,
                             const rebeca_receipt_t *receipt);

/// Has the trigger of a notification roll back. Its session needs a backward dependency.
/// `REBECA_WRONG_MOMENT` says that there is none to roll back, or that the session has voted for it.
rebeca_status_t rebeca_mark_rollback(rebeca_t *broker, const rebeca_receipt_t *receipt);

/// Commits a transaction, and waits until its notifications are in the outbox. One that is not prepared first
/// gets its votes, and may give `REBECA_ROLLED_BACK`.
///
/// After `REBECA_TIMEOUT` it goes on by itself, and so it does after `REBECA_IN_DOUBT`, which is no failure.
/// `REBECA_EVENT_TRANSACTION` then says how it ends. The call may be repeated.
rebeca_status_t rebeca_commit(rebeca_t *broker, rebeca_transaction_t transaction, uint32_t timeout_ms);

/// Rolls a transaction back. What it was to consume atomically is delivered again, unless this is a veto.
/// `REBECA_WRONG_MOMENT` says that it is decided to commit, or has voted for a trigger to which it is vital.
rebeca_status_t rebeca_rollback(rebeca_t *broker, rebeca_transaction_t transaction);

/// The first phase, for an outside transaction manager, which names the transaction with 1 to
/// `REBECA_MAX_XID` bytes. After `REBECA_OK` it can commit whatever happens, and stays, also across crashes,
/// until `rebeca_commit` or `rebeca_rollback`. It needs `options.store`. The rest is as for `rebeca_commit`.
rebeca_status_t rebeca_prepare(rebeca_t *broker, rebeca_transaction_t transaction, const void *xid,
                               size_t xid_length, uint32_t timeout_ms);

/// Waits until a transaction is prepared or has committed, or gives `REBECA_ROLLED_BACK`. The outcome that
/// one in doubt waits for comes through its session, behind the notifications before it. So no callback can
/// wait for it, and somebody has to go on taking those.
rebeca_status_t rebeca_wait_transaction(rebeca_t *broker, rebeca_transaction_t transaction,
                                        uint32_t timeout_ms);

/// Takes the triggers that a transaction in doubt waits for as committed or aborted, for every reaction at
/// this broker. It is for when their producer is lost for good. A wrong guess breaks atomicity.
rebeca_status_t rebeca_resolve_transaction(rebeca_t *broker, rebeca_transaction_t transaction,
                                           bool has_committed);
#endif

/* --- Scopes --------------------------------------------------------------------------------------------- */

#if defined(REBECA_HAS_SCOPES)
/// What a program is to scopes. Each list here and in `rebeca_scope_t` has at most 128 items, or in firmware
/// 8, and all of a struct must fit `limits.frame_bytes`.
struct rebeca_component_t {
  /// The struct's sizeof.
  uint32_t size;
  /// What the scopes' selectors test.
  const rebeca_attribute_t *attributes;
  /// How many.
  size_t attribute_count;
  /// The paths of the scopes that it asks for, such as "plant/hall". These and their superscopes are
  /// mandatory. It also joins those of their subscopes that accept it.
  const char *const *scopes;
  /// How many.
  size_t scope_count;
};

/// Says what this broker's program is, in the place of what it said before. It is assigned its scopes anew:
/// see `rebeca_wait_active`. A leaf calls this before it connects, or it starts out in the root.
rebeca_status_t rebeca_set_component(rebeca_t *broker, const rebeca_component_t *component);

/// Asks for one more scope.
rebeca_status_t rebeca_join_scope(rebeca_t *broker, const char *path);

/// No longer asks for a scope, if it did. One that is imposed, or follows from another, stays.
rebeca_status_t rebeca_leave_scope(rebeca_t *broker, const char *path);

/// Makes a transit broker impose these scopes, in the place of those before, on its own program and on each
/// leaf that is linked to it. That includes a leaf that was built without scopes.
rebeca_status_t rebeca_set_default_scopes(rebeca_t *broker, const char *const *paths, size_t count);

/// Waits until this broker's program is in its mandatory scopes, and every subscope of those has been
/// decided. It gives `REBECA_REFUSED` as soon as one is refused, and `rebeca_component_refusal` then says
/// why. The program becomes active by itself once the cause has gone.
rebeca_status_t rebeca_wait_active(rebeca_t *broker, uint32_t timeout_ms);

/// Walks the values that this broker's program has for an attribute of its scopes, and copies each into
/// `buffer`. It has one for each innermost scope that sets or inherits it, and none twice.
rebeca_status_t rebeca_next_scope_value(rebeca_t *broker, rebeca_cursor_t *cursor, const char *name,
                                        void *buffer, size_t capacity, const rebeca_value_t **value);

/// The owner decides on each component that the selector accepts: see `REBECA_EVENT_JOIN_ASKED`. Otherwise
/// the brokers admit those by themselves.
#define REBECA_SCOPE_APPROVAL 1
/// A notification goes to only one of the members that want it.
#define REBECA_SCOPE_ONE_OF_N 2
/// A transit broker declares it as its configuration file would, and need not be in its parent.
#define REBECA_SCOPE_DECLARED 4

/// Adds the attribute `name` with `value`, or replaces its value.
#define REBECA_MAP_SET 1
/// Renames the attribute `name`, if it is there, to `to`. One that had that name is replaced.
#define REBECA_MAP_RENAME 2
/// Removes the attribute `name`.
#define REBECA_MAP_REMOVE 3
/// Applies the function `name`. See `rebeca_add_mapper`.
#define REBECA_MAP_CALL 4

/// One step of what a scope's boundary does to a notification.
struct rebeca_mapping_t {
  /// One of the `REBECA_MAP_` kinds, which says which of the fields count.
  uint32_t kind;
  /// Of an attribute or a function.
  const char *name;
  /// The new name.
  const char *to;
  /// The new value.
  rebeca_value_t value;
};

/// The definition of a scope. Each of its three filters is given as text or compiled, calls no function, and
/// is FALSE by default.
struct rebeca_scope_t {
  /// The struct's sizeof.
  uint32_t size;
  /// Any of `REBECA_SCOPE_APPROVAL`, `REBECA_SCOPE_ONE_OF_N` and `REBECA_SCOPE_DECLARED`.
  uint32_t flags;
  /// Its superscopes' names and its own, joined by `/`.
  const char *path;
  /// Which components may be members, by their attributes.
  const char *selector;
  /// Which notifications may enter.
  const char *in;
  /// Which may leave.
  const char *out;
  /// In the place of `selector`.
  rebeca_filter_t compiled_selector;
  /// In the place of `in`.
  rebeca_filter_t compiled_in;
  /// In the place of `out`.
  rebeca_filter_t compiled_out;
  /// Its attributes. Subscopes inherit those that they do not set.
  const rebeca_attribute_t *attributes;
  /// How many.
  size_t attribute_count;
  /// The names of the attributes of the publisher's scopes that are attached to what leaves.
  const char *const *attach;
  /// How many.
  size_t attach_count;
  /// Applied in order to what has passed `in`.
  const rebeca_mapping_t *map_in;
  /// How many.
  size_t map_in_count;
  /// Applied in order to what has passed `out`, after attaching. It counts as one list with `map_in`.
  const rebeca_mapping_t *map_out;
  /// How many.
  size_t map_out_count;
};

/// Makes this broker's program the owner of a scope, or changes one that it has opened. It has to be a member
/// or the owner of the parent, and is no member of the scope unless it joins it. A leaf's scopes are closed
/// while it has no link. `id` may be NULL. It does not wait: see `rebeca_wait_scope_open`.
rebeca_status_t rebeca_open_scope(rebeca_t *broker, const rebeca_scope_t *scope, rebeca_scope_id_t *id);

/// Waits until the definition of a scope that was opened here is in force. It gives `REBECA_REFUSED` as soon
/// as that is refused, and `rebeca_scope_refusal` then says why. The scope opens by itself once the cause has
/// gone.
rebeca_status_t rebeca_wait_scope_open(rebeca_t *broker, rebeca_scope_id_t scope, uint32_t timeout_ms);

/// Gives up a scope. Unless it has another owner, its members have to leave it and its subscopes.
rebeca_status_t rebeca_close_scope(rebeca_t *broker, rebeca_scope_id_t scope);

/// A component that waits for the owner's decision. Only the library makes one, and may add fields at its
/// end. Nothing in it is authenticated, and the names may hold any character.
struct rebeca_join_request_t {
  /// The scope's path.
  const char *scope;
  /// The component's name.
  const char *name;
  /// Its attributes, for the `rebeca_get` functions and `rebeca_filter_matches`.
  const rebeca_notification_t *attributes;
  /// The names of the brokers that the request has passed, from the component's own on. They all carry the
  /// scope's notifications if it is approved.
  const char *const *brokers;
  /// How many.
  size_t broker_count;
};

/// Copies the request that `REBECA_EVENT_JOIN_ASKED` has named into `buffer`. One that has been decided or
/// has lapsed gives `REBECA_UNKNOWN_ID`.
rebeca_status_t rebeca_join_request(rebeca_t *broker, rebeca_join_id_t id, void *buffer, size_t capacity,
                                    const rebeca_join_request_t **request);

/// Approves a request to join, or denies it. The component is told the `reason` of a denial, which may be
/// NULL, and is cut to fit a frame.
rebeca_status_t rebeca_decide_join(rebeca_t *broker, rebeca_join_id_t id, bool approve, const char *reason);

/// Where a mapping function leaves its result. It lasts until the function returns.
struct rebeca_mapped_t;

/// Says with `rebeca_mapped_set` what a notification becomes. If it does not, the notification does not pass.
/// Of `notification` only the attributes and the payload are set. It runs inside the broker's lock, like a
/// plugin.
typedef void (*rebeca_mapper_fn)(const rebeca_notification_t *notification, rebeca_mapped_t *result,
                                 void *user);

/// A function for mappings. Its result must follow from the notification alone, and be the same at every
/// broker that has one of its name. It may be called more than once for a notification.
struct rebeca_mapper_t {
  /// The struct's sizeof.
  uint32_t size;
  /// What mappings call it. Case-sensitive.
  const char *name;
  /// The function.
  rebeca_mapper_fn call;
  /// Is passed to it.
  void *user;
};

/// Lets mappings call a function at this transit broker. A broker that lacks a function of a scope is kept
/// out of that scope, with the components behind it. The struct and its name are NOT copied, and must last
/// unchanged until the broker is closed.
rebeca_status_t rebeca_add_mapper(rebeca_t *broker, const rebeca_mapper_t *mapper);

/// Sets the result of a mapping function. The attributes and the payload are copied, and may be borrowed from
/// its notification. A result past `limits.notification_bytes` is counted as missed. On a host, a call from
/// outside that function gives `REBECA_WRONG_MOMENT`.
rebeca_status_t rebeca_mapped_set(rebeca_mapped_t *result, const rebeca_attribute_t *attributes, size_t count,
                                  const void *payload, size_t payload_length);

/// Nobody who can be reached has announced the scope, or it was closed. If `broker` is not empty, that has
/// had no room for something, which may have been this scope.
#define REBECA_CAUSE_NOT_ANNOUNCED 1
/// Its selector does not accept the component's attributes.
#define REBECA_CAUSE_SELECTOR 2
/// Its owner has denied the request, and `detail` is the reason.
#define REBECA_CAUSE_DENIED 3
/// Its owner has not answered.
#define REBECA_CAUSE_UNDECIDED 4
/// `broker` would have to apply the function `detail`, and lacks it.
#define REBECA_CAUSE_MISSING_FUNCTION 5
/// `broker` is too old or too small for the definition or the request.
#define REBECA_CAUSE_UNSUPPORTED 6
/// The component would be in more than 64 scopes, or at a broker in firmware 8.
#define REBECA_CAUSE_TOO_MANY_MEMBERSHIPS 7
/// The component is in another one-of-n scope.
#define REBECA_CAUSE_SECOND_QUEUE 8
/// The neighbor is a leaf, or has no scopes.
#define REBECA_CAUSE_NO_SCOPES 9
/// The scope's parent, `detail`, is not announced.
#define REBECA_CAUSE_MISSING_PARENT 10
/// Its owner is no member of its parent, `detail`.
#define REBECA_CAUSE_NOT_IN_PARENT 11
/// An older definition of it differs, and stays in force.
#define REBECA_CAUSE_CONFLICT 12
/// `broker` has reached `limits.scopes` or `limits.scope_bytes`.
#define REBECA_CAUSE_FULL 13
/// The role of the component's identity may not join the scope, or may not create such a one.
#define REBECA_CAUSE_FORBIDDEN 14

/// Why a component is not in a scope, or a scope is not open. Only the library makes one, and may add fields
/// at its end. A text that does not apply is empty.
struct rebeca_refusal_t {
  /// One of the `REBECA_CAUSE_` values, or 0 for another cause.
  uint32_t cause;
  /// The scope's path.
  const char *scope;
  /// The name of the broker at which it arose, if that is known. It may hold any character.
  const char *broker;
  /// More, as the cause says. It may hold any character.
  const char *detail;
  /// All that in words, for a log. It is empty in firmware.
  const char *message;
};

/// Copies into `buffer` why a component is refused: for a `link` of 0 this broker's program, and otherwise
/// the leaf behind that link. One that is not gives `REBECA_NOT_FOUND`.
rebeca_status_t rebeca_component_refusal(rebeca_t *broker, rebeca_link_t link, void *buffer, size_t capacity,
                                         const rebeca_refusal_t **refusal);

/// The same for a scope that was opened here.
rebeca_status_t rebeca_scope_refusal(rebeca_t *broker, rebeca_scope_id_t scope, void *buffer, size_t capacity,
                                     const rebeca_refusal_t **refusal);

/// A scope as a broker knows it. Only the library makes one, and may add fields at its end.
struct rebeca_scope_info_t {
  /// Its id.
  rebeca_scope_id_t id;
  /// The id of the broker whose definition is in force. 0 at a leaf, and while there is no way to it.
  uint64_t owner;
  /// Any of `REBECA_SCOPE_APPROVAL` and `REBECA_SCOPE_ONE_OF_N`.
  uint32_t flags;
  /// This broker's program is a member.
  bool is_member;
  /// Its path.
  const char *path;
  /// Which components may be members.
  rebeca_filter_t selector;
  /// Which notifications may enter.
  rebeca_filter_t in;
  /// Which may leave.
  rebeca_filter_t out;
  /// The attributes that it sets itself, for the `rebeca_get` functions.
  const rebeca_notification_t *attributes;
  /// Why it cannot be joined here, or NULL. With one, no more than its path may be known.
  const rebeca_refusal_t *refusal;
  /// The names of the attributes that are attached to what leaves.
  const char *const *attach;
  /// How many.
  size_t attach_count;
  /// The steps for what enters. A field that its kind does not use is zero.
  const rebeca_mapping_t *map_in;
  /// How many.
  size_t map_in_count;
  /// The steps for what leaves.
  const rebeca_mapping_t *map_out;
  /// How many.
  size_t map_out_count;
};

/// Walks the scopes that a broker knows, in no order, and copies each into `buffer`. A transit broker knows
/// those at the top, and the subscopes of those whose overlays it is in. A leaf knows those that it is a
/// member of.
rebeca_status_t rebeca_next_scope(rebeca_t *broker, rebeca_cursor_t *cursor, void *buffer, size_t capacity,
                                  const rebeca_scope_info_t **info);

/// The link is nothing to the scope, or the scope is not known here.
#define REBECA_REACH_OUTSIDE 0
/// It leads to a transit broker, and has a member or an owner on each side.
#define REBECA_REACH_OVERLAY 1
/// It leads to a leaf that is a member.
#define REBECA_REACH_MEMBER 2
/// There are members or an owner behind it, and none on this side.
#define REBECA_REACH_BEYOND 3

/// What a link of a transit broker is to a scope: one of the `REBECA_REACH_` values.
rebeca_status_t rebeca_scope_reach(rebeca_t *broker, const char *path, rebeca_link_t link, uint32_t *reach);

/// The subscriber's filters see it, as `notification`.
#define REBECA_FATE_VISIBLE 1
/// The publisher misses a mandatory scope, as `refusal` says.
#define REBECA_FATE_PUBLISHER_REFUSED 2
/// The subscriber does.
#define REBECA_FATE_SUBSCRIBER_REFUSED 3
/// The `in` or `out` filter of `scope` stops it.
#define REBECA_FATE_FILTERED 4
/// A mapping function of `scope` does.
#define REBECA_FATE_DROPPED 5
/// A mapping of `scope` makes it larger than `limits.notification_bytes`, or not valid.
#define REBECA_FATE_TOO_LARGE 6

/// What would become of a notification. Only the library makes one, and may add fields at its end. Fields
/// that its fate does not name are NULL.
struct rebeca_explanation_t {
  /// One of the `REBECA_FATE_` values. Later versions may add ways not to be visible.
  uint32_t fate;
  /// It was entering `scope`, and not leaving it.
  bool is_entering;
  /// The path of the scope whose boundary stops it.
  const char *scope;
  /// Why a component is not active.
  const rebeca_refusal_t *refusal;
  /// Its attributes and its payload, after every mapping.
  const rebeca_notification_t *notification;
};

/// Copies into `buffer` what would become of a notification between two components at this transit broker, by
/// the scopes that it knows and imposes, and if every owner approved.
rebeca_status_t rebeca_explain(rebeca_t *broker, const rebeca_component_t *publisher,
                               const rebeca_component_t *subscriber, const rebeca_attribute_t *attributes,
                               size_t count, const void *payload, size_t payload_length, void *buffer,
                               size_t capacity, const rebeca_explanation_t **explanation);
#endif

/* --- Rules ---------------------------------------------------------------------------------------------- */

#if defined(REBECA_HAS_PATTERNS)
/// Its results are published.
#define REBECA_RULE_PUBLISH 1
/// It evaluates a notification as soon as its time has come, whatever `delay_ms` says.
#define REBECA_RULE_NO_DELAY 2
/// A late notification is taken for the next one, and what comes of it is uncertain. Otherwise it is dropped.
#define REBECA_RULE_ACCEPT_LATE 4
/// An uncertain result is dropped. Otherwise it has the attribute `$uncertain`.
#define REBECA_RULE_DROP_UNCERTAIN 8
/// When it is fed what it has caused, it stops for good. Otherwise it leaves that out, and goes on.
#define REBECA_RULE_STOP_ON_FEEDBACK 16

/// Only for `rebeca_rule_count`: its results.
#define REBECA_REPORT_RESULTS 0
/// A notification came after later ones had been evaluated.
#define REBECA_REPORT_LATE 1
/// A notification's time is more than a minute ahead of the broker's clock.
#define REBECA_REPORT_EARLY 2
/// A notification's time and accuracy do not decide its order.
#define REBECA_REPORT_UNDECIDED 3
/// An uncertain result was dropped.
#define REBECA_REPORT_WITHHELD 4
/// A source is silent, and is no longer waited for. The event's `key` has its name.
#define REBECA_REPORT_SILENT 5
/// That source is heard again.
#define REBECA_REPORT_HEARD 6
/// A notification lacks an attribute of the key, and was left out.
#define REBECA_REPORT_KEYLESS 7
/// The broker has no wall time, so notifications that have one get the time of their arrival. It comes once.
#define REBECA_REPORT_UNTIMED 8
/// A notification was lost on its way to the rule.
#define REBECA_REPORT_MISSED 9
/// The rule was fed what it had caused, and has left that out.
#define REBECA_REPORT_FEEDBACK 10
/// The rule was fed what it had caused, and has stopped.
#define REBECA_REPORT_STOPPED 11
/// A result was not published, since 16 rules have led to it.
#define REBECA_REPORT_LONG_CHAIN 12
/// A result was not published: it is too large, or finds no outbox or no room in a transaction.
#define REBECA_REPORT_UNPUBLISHED 13
/// A result did not reach the callback: it is too large, or the callbacks are too slow.
#define REBECA_REPORT_UNDELIVERED 14
/// The rule's `keys` are reached, and the oldest made way.
#define REBECA_REPORT_KEYS 15
/// The same for its `notifications`.
#define REBECA_REPORT_NOTIFICATIONS 16
/// The same for its `matches`.
#define REBECA_REPORT_MATCHES 17
/// The same for its `bytes`.
#define REBECA_REPORT_BYTES 18
/// A result is past its `result_bytes` or 1,024 attributes, and was dropped.
#define REBECA_REPORT_RESULT_BYTES 19
/// A key holds too much to be dealt again, so a match that ran out of time was given up whole.
#define REBECA_REPORT_CROWDED 20
/// A notification gave no result, so a rule with a backward dependency has vetoed its transaction.
#define REBECA_REPORT_VETOED 21
/// A transaction of the rule's has rolled back, and not by its coupling. The event's `key` has the cause of
/// the latest in words.
#define REBECA_REPORT_ROLLED_BACK 22

/// A rule. It needs a `pattern`, and an action: `REBECA_RULE_PUBLISH`, a `callback`, or a `coupling` with a
/// backward dependency. Any other field that is zero has its default.
struct rebeca_rule_t {
  /// The struct's sizeof.
  uint32_t size;
  /// Any of the `REBECA_RULE_` flags.
  uint32_t flags;
  /// For people, and in its heartbeats. At most 64 bytes, without a comma.
  const char *name;
  /// Such as "open(kind = 'door') THEN NOT badge(kind = 'badge') WITHIN 30s BY door".
  const char *pattern;
  /// A filter that a match has to pass, as after `HAVING`.
  const char *condition;
  /// The values of `%0`, `%1` and so on, in both.
  const rebeca_value_t *parameters;
  /// How many.
  size_t parameter_count;
  /// Each result gets these, in the place of any with their names.
  const rebeca_attribute_t *attributes;
  /// How many.
  size_t attribute_count;
  /// How results are published.
  const rebeca_publish_options_t *publish_options;
  /// Gets each result as a subscriber's callback gets a notification, with the time at which it came about.
  rebeca_notification_fn callback;
  /// For the callback.
  void *user;
  /// At a leaf, in a build with `transactions`: the durable session that it reads in the place of a plain
  /// subscription, or NULL. Each notification then has to be a match by itself, and there is no callback.
  const char *session;
  /// That session's coupling. With NULL its context is separate: the rule consumes each notification and
  /// publishes its result in one transaction. With a backward dependency, no result is a veto. Without a
  /// context a crash can double a result, so the consumption then has to be given.
  const rebeca_coupling_t *coupling;
  /// The names, between commas, of the sources whose heartbeats it waits for.
  const char *sources;
  /// How it publishes in those transactions: one of the `REBECA_PRODUCTION_` values. With independent
  /// production, consumption is on return by default.
  uint32_t production;
  /// How long after its time a notification may still arrive. 200 by default.
  uint32_t delay_ms;
  /// How far off a notification's time may be, unless it has an `$accuracy` of its own.
  uint32_t accuracy_ms;
  /// How long it waits for a source's next heartbeat, or `REBECA_FOREVER`. 10,000 by default.
  uint32_t silence_ms;
  /// It publishes a heartbeat this often, so that other rules can have it as a source.
  uint32_t heartbeat_ms;
  /// Values of the key with an unfinished match or a window. 8 on a bare broker, and else 262,144.
  uint32_t keys;
  /// Notifications that wait for their turn, or belong to an unfinished match. 16, or 1,048,576.
  uint32_t notifications;
  /// Unfinished matches, and the steps of windows. 12, or 524,288.
  uint32_t matches;
  /// Bytes for those notifications. 768, or 256 MiB.
  uint32_t bytes;
  /// The most that a result's attributes may take. 128, or 2 MiB.
  uint32_t result_bytes;
  /// On a bare broker: its block, which may hold anything and lie at any address, and is the library's until
  /// the rule has ended. A hosted broker has memory of its own, and takes NULL.
  void *memory;
  /// The size of that. `rebeca_rule_bytes_needed` says how much it has to be.
  size_t memory_bytes;
};

/// The size of the block that a rule needs on a bare broker. It may grow in later versions. `error` is as for
/// `rebeca_add_rule`.
rebeca_status_t rebeca_rule_bytes_needed(const rebeca_rule_t *rule, size_t *needed,
                                         rebeca_filter_error_t *error);

/// Starts a rule. It is a subscription that takes one of `limits.queues`: `rebeca_wait_in_force` waits for
/// it, `rebeca_unsubscribe` ends it, and its reports come as `REBECA_EVENT_RULE`. `subscription` may be NULL.
/// Unless `error` is NULL, it is filled for `REBECA_BAD_PATTERN`, and for `REBECA_BAD_FILTER`, which is about
/// the condition.
///
/// Firmware gives `REBECA_BUFFER_TOO_SMALL` also for a pattern that compiles to more than 512 bytes, or a
/// condition or attributes of more than 128.
rebeca_status_t rebeca_add_rule(rebeca_t *broker, const rebeca_rule_t *rule,
                                rebeca_subscription_t *subscription, rebeca_filter_error_t *error);

/// How often one of the `REBECA_REPORT_` things has happened to a rule in all.
rebeca_status_t rebeca_rule_count(rebeca_t *broker, rebeca_subscription_t subscription, uint32_t report,
                                  uint64_t *count);
#endif

#if (defined(REBECA_HAS_PATTERNS) && defined(REBECA_HAS_HOST))
/// Gives the function for the rules in a hosted broker's `config_file` that have `call = "NAME"`, and so
/// starts them. If there is none, it gives `REBECA_NOT_FOUND`. `user` has to last as long as the broker.
rebeca_status_t rebeca_add_action(rebeca_t *broker, const char *name, rebeca_notification_fn callback,
                                  void *user);
#endif

/* --- Concepts ------------------------------------------------------------------------------------------- */

#if defined(REBECA_HAS_CONCEPTS)
/// Has the broker's program publish the attribute `name` in a unit, and subscribe to it and get it in that:
/// "degC", "km/h", "USD" and so on. With NULL, the unit is that of its scopes again, or else that of the
/// concept.
///
/// This and the other calls that change the vocabulary need `limits.concept_bytes`. They move each
/// subscription whose filter they bear on, as `rebeca_resubscribe` does: see `rebeca_wait_in_force`. That
/// takes `limits.keys`, and for a while one more of `limits.subscriptions`, or gives `REBECA_OUTDATED`.
rebeca_status_t rebeca_use_unit(rebeca_t *broker, const char *name, const char *unit);

/// An attribute whose values have a unit.
struct rebeca_concept_t {
  /// The struct's sizeof.
  uint32_t size;
  /// The attribute's name.
  const char *name;
  /// The unit of a value that states none, and of a program that has chosen none.
  const char *unit;
  /// The attribute that states a value's unit, such as "currency". By default it is the name and ".unit".
  const char *unit_attribute;
  /// The other units that publishers use; by default all of the dimension. Fewer make filters shorter. Values
  /// in the rest are converted too, but not filtered at their source.
  const char *const *expected;
  /// At most 256, and in firmware 8.
  size_t expected_count;
};

/// Defines a concept, or defines it anew.
rebeca_status_t rebeca_define_concept(rebeca_t *broker, const rebeca_concept_t *definition);

/// Has an attribute called `synonym` count as one called `name`, under which it is delivered.
rebeca_status_t rebeca_add_synonym(rebeca_t *broker, const char *name, const char *synonym);

/// Has `synonym`, as a value of the attribute `name`, count as `term`. Both are paths, as types are. With
/// "type", "vehicle/car" and "auto", a filter for vehicles gets "auto/taxi" as "vehicle/car/taxi".
rebeca_status_t rebeca_add_term(rebeca_t *broker, const char *name, const char *term, const char *synonym);

/// Defines a unit in which a value is `value * scale + offset` of `base`, or gives it other numbers. With
/// NULL for the base it starts a dimension, and the numbers do not count.
rebeca_status_t rebeca_define_unit(rebeca_t *broker, const char *name, const char *base, double scale,
                                   double offset);

/// Says what one of a currency is worth, in the same reference for all. It holds for whatever reaches this
/// broker from now on, and overrides the rate of a scope.
rebeca_status_t rebeca_set_rate(rebeca_t *broker, const char *currency, double rate);

/// Gives a value in another unit, or NaN. The result must follow from the value alone. It may run on several
/// threads at once, and inside the broker's lock, so it must not call a function that takes a broker.
typedef double (*rebeca_conversion_fn)(double value, void *user);

/// A unit that functions relate to another one, such as dBm to mW.
struct rebeca_conversion_t {
  /// The struct's sizeof.
  uint32_t size;
  /// The unit's name.
  const char *unit;
  /// The other unit, which must not be that of a function.
  const char *base;
  /// From the unit to the base.
  rebeca_conversion_fn to_base;
  /// The reverse.
  rebeca_conversion_fn to_unit;
  /// Is passed to both.
  void *user;
  /// The values that the unit takes, over which `to_base` only rises or only falls. With 0 for both it takes
  /// any, and they are not filtered at their source.
  double least;
  /// See `least`.
  double most;
};

/// Defines a unit by functions: at most 64, and in firmware 4. The struct and its texts are NOT copied, and
/// must last unchanged until the broker is closed.
rebeca_status_t rebeca_add_conversion(rebeca_t *broker, const rebeca_conversion_t *conversion);

/// Forgets all that these calls and the configuration file have said. The context of the program's scopes
/// stays.
rebeca_status_t rebeca_clear_vocabulary(rebeca_t *broker);

/// Converts a value, exactly as for a subscriber of this broker.
rebeca_status_t rebeca_convert(rebeca_t *broker, double value, const char *from, const char *to,
                               double *result);
#endif

/* --- Roles and identities ------------------------------------------------------------------------------- */

#if defined(REBECA_HAS_ACCESS)
/// The role is that of a member broker, which is trusted with everything. It takes no other field.
#define REBECA_ROLE_BROKER 1
/// It may be told the filters that its notifications could reach. Otherwise it sends them all.
#define REBECA_ROLE_DEMAND 2
/// It may read the status, keep histories, remove any session, and open scopes with mappings.
#define REBECA_ROLE_MANAGE 4
/// Its sessions may have a backward dependency, and so keep transactions from committing.
#define REBECA_ROLE_VOTE 8

/// A notification does not match the role's `publish`, and is dropped.
#define REBECA_DENIAL_PUBLISH 1
/// One is past the role's `max_notification_bytes`, and is dropped.
#define REBECA_DENIAL_TOO_LARGE 2
/// One has an extension or a lane that is not for clients, and is dropped.
#define REBECA_DENIAL_EXTENSION 3
/// A subscription can match nothing of the role's `receive`. It stays, and gets nothing.
#define REBECA_DENIAL_RECEIVE 4
/// The role may not read the broker's status.
#define REBECA_DENIAL_STATUS 5
/// It may not join or create a scope. The client is told by `REBECA_CAUSE_FORBIDDEN` instead.
#define REBECA_DENIAL_SCOPE 6
/// It may not have a session. The client is told by the session's state instead.
#define REBECA_DENIAL_SESSION 7

/// What the identities that have a role may do. By default that is nothing. Each filter is given as text or
/// compiled, and calls no function. Each list has at most 128 entries, or in firmware 8. In an entry,
/// "{identity}" stands for the identity's name, and outside `create` a final "*" for any rest.
struct rebeca_role_t {
  /// The struct's sizeof.
  uint32_t size;
  /// Any of `REBECA_ROLE_BROKER`, `REBECA_ROLE_DEMAND`, `REBECA_ROLE_MANAGE` and `REBECA_ROLE_VOTE`.
  uint32_t flags;
  /// Its name. The role "anonymous" is that of links which prove no identity.
  const char *name;
  /// The notifications that it may publish.
  const char *publish;
  /// Those that it may receive.
  const char *receive;
  /// In the place of `publish`.
  rebeca_filter_t compiled_publish;
  /// In the place of `receive`.
  rebeca_filter_t compiled_receive;
  /// The scopes that it may be in, with their superscopes. Their selectors still apply.
  const char *const *join;
  /// How many.
  size_t join_count;
  /// The scopes that it may open.
  const char *const *create;
  /// How many.
  size_t create_count;
  /// The sessions that it may open, resume, remove, and name for dead letters.
  const char *const *sessions;
  /// How many.
  size_t session_count;
  /// Links of one identity to this broker at one time. By default 100.
  uint32_t max_links;
  /// Filters that are stored for a link, and as many advertisements. By default 1,000. A client that has more
  /// sends wider ones, and loses nothing.
  uint32_t max_subscriptions;
  /// The bytes of those, likewise. By default 128 KiB.
  uint32_t max_filter_bytes;
  /// Sessions of one identity in the network. By default 100.
  uint32_t max_sessions;
  /// What may wait for one of those at a broker. Past it, the session misses notifications, and holds back no
  /// publisher. This and the following are not bounded by default.
  uint32_t max_session_bytes;
  /// Notifications that may wait for a link. Past it, the client misses them, and holds back no publisher.
  uint32_t max_queued_bytes;
  /// The attributes and payload of a notification that it publishes.
  uint32_t max_notification_bytes;
  /// Notifications in a second from a link. Past it, the client waits.
  uint32_t max_rate;
  /// Their bytes in a second, likewise.
  uint32_t max_byte_rate;
  /// Subscriptions, withdrawals and other requests in a second from a link. One that is 10 s ahead of that is
  /// ended.
  uint32_t max_request_rate;
};

/// Somebody who may link to a broker.
struct rebeca_identity_t {
  /// The struct's sizeof.
  uint32_t size;
  /// Its name, as a certificate or a key proves it.
  const char *name;
  /// The name of its role.
  const char *role;
  /// A secret of 16 to 127 bytes that proves it too, or NULL.
  const char *token;
  /// What the selectors of scopes test, in the place of what its clients say of themselves.
  const rebeca_attribute_t *attributes;
  /// How many.
  size_t attribute_count;
};

/// Adds a role, or changes the one of that name. From the first on, a link that proves no identity is refused
/// unless there is a role "anonymous". A hosted broker still trusts those that it connects to, but for serial
/// ports. A change of a role or an identity ends the links that it concerns.
rebeca_status_t rebeca_set_role(rebeca_t *broker, const rebeca_role_t *role);

/// Adds an identity, or changes the one of that name. Its role has to be there.
rebeca_status_t rebeca_set_identity(rebeca_t *broker, const rebeca_identity_t *identity);

/// Removes a role that no identity has. Removing the last one lets nobody in.
rebeca_status_t rebeca_remove_role(rebeca_t *broker, const char *name);

/// Removes an identity, and ends its links.
rebeca_status_t rebeca_remove_identity(rebeca_t *broker, const char *name);

/// Says that the program's own transport has proved the neighbor on a bare broker's link to be `name`. Call
/// it before the link is given any bytes. It gives `REBECA_NOT_FOUND` if no identity has that name, and a
/// token may then prove another.
rebeca_status_t rebeca_link_identify(rebeca_t *broker, rebeca_link_t link, const char *name);

/// The name of the identity that a link of either level has proved, or `REBECA_NOT_FOUND`. 129 bytes hold
/// any. Unless `needed` is NULL it gets the bytes that the name and its closing zero take.
rebeca_status_t rebeca_link_identity(rebeca_t *broker, rebeca_link_t link, char *buffer, size_t capacity,
                                     size_t *needed);
#endif

/* --- Bare brokers and their links ----------------------------------------------------------------------- */

/// The size of the block that `rebeca_init` needs for these options, or for NULL the default ones. It may
/// grow in later versions. The header beside a firmware archive also has it as a constant,
/// `REBECA_BYTES_NEEDED`.
rebeca_status_t rebeca_bytes_needed(const rebeca_options_t *options, size_t *needed);

/// Starts a bare broker in `memory`, which may hold anything and lie at any address, and is the library's
/// until `rebeca_close`. Nothing else is ever allocated. `options.id` must be set, and `now_ms` is as for
/// `rebeca_set_time`. Unless `needed` is NULL it gets the size that the block must have, also with
/// `REBECA_BUFFER_TOO_SMALL`. After a failure `*broker` is NULL.
///
/// It verifies the store in `options.flash`, and gives `REBECA_BAD_STORE` for one that is damaged, of a later
/// format or of another geometry. That is left as it is: erase its sectors to start anew.
///
/// One turn of the caller's loop: `rebeca_set_time`, `rebeca_link_receive` for what has arrived,
/// `rebeca_process`, `rebeca_link_transmit` for each link, and sleep for `rebeca_next_timeout`.
rebeca_status_t rebeca_init(const rebeca_options_t *options, void *memory, size_t memory_bytes,
                            size_t *needed, uint32_t now_ms, rebeca_t **broker);

/// Tells a bare broker the time, which holds for the calls that follow: milliseconds of any steady tick,
/// which may wrap. Call it at least every 24 days. A time before the last one is ignored.
rebeca_status_t rebeca_set_time(rebeca_t *broker, uint32_t now_ms);

/// Tells a bare broker the wall time as of the last `rebeca_set_time`, in microseconds since 1970. Without
/// it, its notifications get their wall time at the first broker that has one.
rebeca_status_t rebeca_set_wall_time(rebeca_t *broker, int64_t now_us);

/// The link drops notifications, as for a subscriber, when it stays behind for longer than the broker's
/// patience. Otherwise a link to a transit broker pushes back for as long as it takes.
#define REBECA_LINK_SLOW 1
/// At a broker that has roles, the neighbor is a member broker without a proof, unless `rebeca_link_identify`
/// names an identity. It is for a link to this broker's own uplink.
#define REBECA_LINK_TRUSTED 2
/// Bytes of which none is lost, doubled or reordered, as over TCP. When such a link breaks, close it, and
/// open a new one over a new connection.
#define REBECA_LINK_KIND_STREAM 0
/// Bytes that may be damaged, lost or added, as from a UART. The link comes back by itself.
#define REBECA_LINK_KIND_SERIAL 1
/// Datagrams that may be damaged, lost, doubled or reordered. Each transmit and each receive is one datagram.
/// The link comes back by itself.
#define REBECA_LINK_KIND_DATAGRAM 2

/// The settings of a link. A field that is zero has its default. `mtu`, `bits_per_second` and `latency_ms`
/// are not for streams.
struct rebeca_link_options_t {
  /// The struct's sizeof.
  uint32_t size;
  /// `REBECA_LINK_KIND_STREAM`, `REBECA_LINK_KIND_SERIAL` or `REBECA_LINK_KIND_DATAGRAM`. Both ends must
  /// agree.
  uint32_t kind;
  /// Any of `REBECA_LINK_SLOW` and `REBECA_LINK_TRUSTED`.
  uint32_t flags;
  /// The most bytes that one packet may take on the line: from 20 to `limits.packet_bytes`, which is the
  /// default. The smaller of the two ends' counts.
  uint32_t mtu;
  /// The line's speed, by which timers are scaled. By default sending takes no time to speak of.
  uint32_t bits_per_second;
  /// How long an answer may take beyond the time to send it. By default 50.
  uint32_t latency_ms;
  /// In a build with `topology`: of links that form a cycle, the costliest stands by. If both ends give a
  /// cost, the higher counts, and if neither does, it is 100.
  uint32_t cost;
};

/// Starts a link of a bare broker, with NULL for `options` over a stream. Its first bytes are ready to
/// transmit.
rebeca_status_t rebeca_link_open(rebeca_t *broker, const rebeca_link_options_t *options, rebeca_link_t *link);

/// Gives a link of a bare broker a token, of at most 127 bytes, that proves this broker's identity to the
/// neighbor. Call it before the link's first bytes are transmitted. The token is not copied, and has to last
/// until the link is closed. Whoever can read the line can read it.
rebeca_status_t rebeca_link_set_token(rebeca_t *broker, rebeca_link_t link, const char *token);

/// Ends a link, broken or not. What it has received is still delivered.
rebeca_status_t rebeca_link_close(rebeca_t *broker, rebeca_link_t link);

/// Hands over bytes that arrived on a link, in chunks of any size, or one datagram. It always takes all of
/// them. On a stream, bytes that are not the protocol break the link, which `REBECA_EVENT_LINK_DOWN` reports.
rebeca_status_t rebeca_link_receive(rebeca_t *broker, rebeca_link_t link, const void *data, size_t length);

/// The bytes that a link has to send next, with a length of 0 if there are none. They stay in place, for DMA,
/// and are given again until `rebeca_link_complete` has covered them or the link is closed. Go on until there
/// are none.
rebeca_status_t rebeca_link_transmit(rebeca_t *broker, rebeca_link_t link, rebeca_bytes_t *bytes);

/// Says that the first `length` of the bytes from `rebeca_link_transmit` have been sent.
rebeca_status_t rebeca_link_complete(rebeca_t *broker, rebeca_link_t link, size_t length);

/// Asks to let a link rest for up to `sleep_ms`, or for 0 wakes it. The neighbor first hands over what it has
/// queued, and `REBECA_EVENT_ASLEEP` follows. It then keeps this broker's filters, queues for them, answers
/// for it, and expects no heartbeat.
///
/// The link wakes when the time is over, or a notification has to go out. Until then, notifications are
/// judged by the filters that were here when it fell asleep. A link that starts over is awake.
rebeca_status_t rebeca_link_sleep(rebeca_t *broker, rebeca_link_t link, uint32_t sleep_ms);

/// A link that may have got something to transmit, or `REBECA_NOT_FOUND`. It is named once, and again only
/// after more has happened. This spares a caller with many links from asking each.
rebeca_status_t rebeca_link_next_ready(rebeca_t *broker, rebeca_link_t *link);

#if defined(REBECA_HAS_PSK)
/// The length of a pre-shared key.
#define REBECA_PSK_BYTES 32

/// A pre-shared key, and what makes each handshake with it a new one.
struct rebeca_psk_t {
  /// The struct's sizeof.
  uint32_t size;
  /// The key's name, of 1 to 48 bytes: the same at both ends, and no secret.
  const char *name;
  /// `REBECA_PSK_BYTES` random bytes.
  rebeca_bytes_t key;
  /// At least 4 bytes that no earlier run of this broker has given: 32 random ones, or a counter of starts
  /// that has been stored by now. If they come twice, the link is not safe. With a counter, whoever learns
  /// the key can read what they have recorded earlier.
  rebeca_bytes_t fresh;
};

/// Has a serial or datagram link carry only what the key vouches for, and encrypted. Call it right after
/// `rebeca_link_open`. It holds until the link is closed, across resets of the other end. If it fails, close
/// the link.
rebeca_status_t rebeca_link_protect(rebeca_t *broker, rebeca_link_t link, const rebeca_psk_t *psk);
#endif

/* --- Buses, flash and interrupts ------------------------------------------------------------------------ */

#if defined(REBECA_HAS_BUS)
/// A broker's place on a half-duplex bus such as RS-485, as its controller or as a station.
struct rebeca_bus_t;

/// Switches the wire's driver: on before a turn's first byte is given out, and off when its last has been
/// completed. It runs inside the broker's lock, and must not call the library.
typedef void (*rebeca_drive_fn)(bool enable, void *user);

/// The settings of a bus. Give every node the same, apart from `address`. After `bits_per_second`, a field
/// that is zero has its default.
struct rebeca_bus_options_t {
  /// The struct's sizeof.
  uint32_t size;
  /// This node's: 0 for the controller, or from 1 to 255 for a station.
  uint32_t address;
  /// The controller polls the addresses from 1 to this, which is at most 255, and takes one of `limits.links`
  /// for each. A station only scales its timers by it.
  uint32_t stations;
  /// The wire's speed. At least 50.
  uint32_t bits_per_second;
  /// The longest packet, from 20 to 240 and by default 64. `limits.packet_bytes` cuts it.
  uint32_t mtu;
  /// How long a node may take to start sending, to complete after its last bit, and to note the time of an
  /// arrival. By default 1, and never less than the time of two bytes.
  uint32_t turnaround_ms;
  /// How late a station may be for its turn before it passes. By default 5.
  uint32_t reply_ms;
  /// None are defined yet.
  uint32_t flags;
  /// NULL for a UART or an adapter that switches the driver by itself.
  rebeca_drive_fn drive;
  /// Passed to `drive`.
  void *user;
};

/// An address on a bus, as the controller or the station itself sees it. The counts wrap.
struct rebeca_station_info_t {
  /// The struct's sizeof.
  uint32_t size;
  /// It answers its polls.
  bool is_present;
  /// The link between the controller and this address. The bus moves its bytes and closes it.
  rebeca_link_t link;
  /// How often it was polled.
  uint32_t polls;
  /// Polls that nothing followed. At a station: those for which it was too late.
  uint32_t unanswered;
  /// Answers whose end was damaged, by noise or by two stations with this address. Only the controller counts
  /// them.
  uint32_t garbled;
  /// How often another broker has had this address. The controller counts changes of the id, and a station
  /// the frames that somebody else has sent in its name.
  uint32_t conflicts;
};

/// Puts a bare broker on a bus, and opens the links. `memory` may hold anything and lie at any address, and
/// is the library's until `rebeca_bus_close`. Unless `needed` is NULL it gets the size that the block must
/// have, also with `REBECA_BUFFER_TOO_SMALL`. After a failure `*bus` is NULL.
///
/// A bus is strict about time, so its calls take the tick as it is at that moment: milliseconds, which may
/// wrap, as for `rebeca_set_time`. In the loop of `rebeca_init` they take the place of those for a link.
rebeca_status_t rebeca_bus_open(rebeca_t *broker, const rebeca_bus_options_t *options, void *memory,
                                size_t memory_bytes, size_t *needed, uint32_t now_ms, rebeca_bus_t **bus);

/// Leaves a bus: disables the driver if it is on, and closes the links. Stop a running transmit first. Call
/// it before `rebeca_close`. NULL is ignored. The memory is the caller's again.
rebeca_status_t rebeca_bus_close(rebeca_bus_t *bus);

/// Hands over bytes from the wire in chunks of any size, with or without the node's own echo. It always takes
/// all of them. `arrived_ms` is the tick at which the last of them came, as the interrupt handler noted it:
/// by that a station knows when it is too late to answer.
rebeca_status_t rebeca_bus_receive(rebeca_bus_t *bus, const void *data, size_t length, uint32_t arrived_ms);

/// If it is this node's turn, enables the driver and gives the whole turn's bytes; otherwise a length of 0.
/// Hand over what has arrived first. Send them at once and without a pause. They stay in place, for DMA, and
/// are given again until `rebeca_bus_complete` has covered them.
rebeca_status_t rebeca_bus_transmit(rebeca_bus_t *bus, uint32_t now_ms, rebeca_bytes_t *bytes);

/// Says that the first `length` of the bytes from `rebeca_bus_transmit` have been sent. With the last of them
/// it disables the driver, so wait until the UART has sent its stop bit, not just for DMA.
rebeca_status_t rebeca_bus_complete(rebeca_bus_t *bus, size_t length, uint32_t now_ms);

/// How long the caller of `rebeca_bus_transmit` may sleep, if nothing arrives and no transmit ends: maybe 0,
/// or `REBECA_FOREVER`. Sleep for the shorter of this and `rebeca_next_timeout`.
rebeca_status_t rebeca_bus_next_timeout(rebeca_bus_t *bus, uint32_t now_ms, uint32_t *timeout_ms);

/// Describes an address that the controller polls, or a station's own. Any other gives `REBECA_NOT_FOUND`.
/// Set `info->size` first.
rebeca_status_t rebeca_bus_station(rebeca_bus_t *bus, uint32_t address, rebeca_station_info_t *info);
#endif

/// Sectors of NOR flash in which a bare leaf keeps its reliable notifications across power cuts. Addresses
/// count from the first sector. What the sectors hold at first does not matter.
///
/// Each callback returns once it is done, with whether it has worked. It runs inside the broker's lock, and
/// may not call the broker. After one has failed, nothing more is written.
struct rebeca_flash_t {
  /// The struct's sizeof.
  uint32_t size;
  /// What is erased at once: a power of two, and at least `limits.notification_bytes` + 96.
  uint32_t sector_bytes;
  /// At least 4. Two of them hold no notifications.
  uint32_t sectors;
  /// The least that is programmed at once: 1, 2, 4, 8, 16 or 32.
  uint32_t program_bytes;
  /// Reads any bytes of one sector. Those that a power cut has torn may come as anything.
  bool (*read)(uint32_t address, void *bytes, size_t length, void *user);
  /// Writes whole units that are erased. No call crosses a multiple of 32 in the flash, and `bytes` lies at a
  /// multiple of 8.
  bool (*program)(uint32_t address, const void *bytes, size_t length, void *user);
  /// Sets every byte of the sector that starts here to 0xff.
  bool (*erase)(uint32_t address, void *user);
  /// Is passed to the callbacks.
  void *user;
};

/// A queue for `count` notifications needs `REBECA_INTERRUPT_QUEUE_OVERHEAD + count * (notification_bytes +
/// REBECA_INTERRUPT_SLOT_OVERHEAD)` bytes.
#define REBECA_INTERRUPT_QUEUE_OVERHEAD 192
/// See `REBECA_INTERRUPT_QUEUE_OVERHEAD`.
#define REBECA_INTERRUPT_SLOT_OVERHEAD 4

/// Notifications on their way from an interrupt handler to a bare broker.
struct rebeca_interrupt_queue_t;

/// Gives a bare broker a queue for notifications of up to `notification_bytes`, at most 65,535. `memory` may
/// hold anything and lie at any address, and is the library's until `rebeca_close`. Handlers that can
/// interrupt each other need a queue each. The one opened last is served first.
rebeca_status_t rebeca_interrupt_queue_open(rebeca_t *broker, void *memory, size_t memory_bytes,
                                            size_t notification_bytes, rebeca_interrupt_queue_t **queue);

/// Copies a notification into the queue. It takes no lock and never waits, so an interrupt handler may call
/// it, on attributes from `rebeca_integer` and its kin. Calls on one queue must not overlap. `REBECA_FULL` is
/// counted as a loss.
///
/// Wake the loop afterwards. `rebeca_process` publishes each queue in order, as far as the network takes it,
/// and `rebeca_next_timeout` is 0 until then. That is when a notification gets its time.
rebeca_status_t rebeca_interrupt_queue_publish(rebeca_interrupt_queue_t *queue,
                                               const rebeca_attribute_t *attributes, size_t count,
                                               const void *payload, size_t payload_length);

/// How many notifications found the queue full, or were too large for the broker or its neighbor. The count
/// wraps. This is not for an interrupt handler.
rebeca_status_t rebeca_interrupt_queue_lost(rebeca_interrupt_queue_t *queue, uint32_t *count);

/* --- Components ----------------------------------------------------------------------------------------- */

#if defined(REBECA_HAS_COMPONENTS)
/// One of its `ports` has received or published, or with none any in-port has received.
#define REBECA_ON_PORT 0
/// Its period has passed.
#define REBECA_ON_TIMER 1
/// The container has made the struct, all zero bytes. This is the place for defaults, which settings then
/// replace. It is not called for a struct of the program's.
#define REBECA_ON_CREATE 2
/// The settings have been applied. An abort fails the deployment.
#define REBECA_ON_INIT 3
/// Its ports are open. After an abort it stays passive.
#define REBECA_ON_ACTIVATE 4
/// Its ports are about to close.
#define REBECA_ON_PASSIVATE 5
/// It is undeployed, and `REBECA_ON_INIT` had not aborted.
#define REBECA_ON_EXIT 6
/// The last call for a struct that the container has made.
#define REBECA_ON_DESTROY 7
/// A component asks to join its scope. An abort denies that.
#define REBECA_ON_JOIN 8
/// One that had joined has left, or the way to it has broken.
#define REBECA_ON_LEAVE 9
/// Not for a class: it is the function of `rebeca_call_component`.
#define REBECA_ON_CALL 10

/// Why a handler is called. Only the library makes one, and may add fields at its end. It lasts until the
/// handler returns. What does not apply is empty, NULL or 0.
struct rebeca_occasion_t {
  /// One of the `REBECA_ON_` values.
  uint32_t on;
  /// An out-port has values that the broker has not taken yet, and that new ones would replace.
  bool is_behind;
  /// The broker that the component is deployed on.
  rebeca_t *broker;
  /// The handler's `user`.
  void *user;
  /// The component's name. One that the container has created goes by the path of its scope.
  rebeca_text_t component;
  /// The path of the scope that it owns.
  rebeca_text_t scope;
  /// The port that has received or published.
  rebeca_text_t port;
  /// What an in-port has received, or the attributes of a member.
  const rebeca_notification_t *notification;
  /// The name of the member that joins or has left. It may hold any character.
  rebeca_text_t member;
  /// It is the same when a member leaves as when it joined, and for no other.
  uint64_t member_id;
  /// The library's own.
  void *internal;
};

/// A function of a component, whose struct `state` is. A broker runs its components' handlers one at a time,
/// outside its lock. They may call it, but not for components, and not to stop or close it.
typedef void (*rebeca_handler_fn)(void *state, const rebeca_occasion_t *occasion);

/// Aborts, once the handler returns: no further one is called, the fields of the class are as they were
/// before the event, and nothing is published. `reason` may be NULL. Its first 96 bytes go to a member that
/// is denied, or to `rebeca_last_error` of the call that gives `REBECA_ABORTED`.
rebeca_status_t rebeca_occasion_abort(const rebeca_occasion_t *occasion, const char *reason);

/// Something that has gone wrong for a component. Only the library makes one, and may add fields at its end.
/// It lasts until the callback returns. A name that does not apply is empty.
struct rebeca_problem_t {
  /// Its sort. A value that does not fit gives `REBECA_WRONG_TYPE`, `REBECA_OUT_OF_RANGE` or, if it is
  /// missing, `REBECA_NOT_FOUND`. Values that were not published give the status of publishing.
  rebeca_status_t status;
  /// The name of the component, or of its class.
  rebeca_text_t component;
  /// That of its port.
  rebeca_text_t port;
  /// That of the attribute, the field or whatever else it is about.
  rebeca_text_t name;
  /// All that in words, for a log. In firmware it is at most some words that follow `name`.
  rebeca_text_t message;
};

/// Is told of problems. It runs as a handler does.
typedef void (*rebeca_problem_fn)(const rebeca_problem_t *problem, void *user);

/// A `bool`.
#define REBECA_FIELD_BOOLEAN 1
/// An integer of 1, 2, 4 or 8 bytes.
#define REBECA_FIELD_SIGNED 2
/// The same without a sign.
#define REBECA_FIELD_UNSIGNED 3
/// A `float` or a `double`.
#define REBECA_FIELD_REAL 4
/// An array of `char`, which holds UTF-8 and a zero byte.
#define REBECA_FIELD_TEXT 5
/// Anything else, which travels as exactly its bytes.
#define REBECA_FIELD_BYTES 6

/// A member of a component's struct. `REBECA_FIELD` makes one.
struct rebeca_field_t {
  /// What ports and settings call it.
  const char *name;
  /// One of the `REBECA_FIELD_` values.
  uint32_t kind;
  /// From the start of the struct.
  size_t offset;
  /// In bytes.
  size_t length;
};

/// Notifications fill its fields.
#define REBECA_PORT_IN 1
/// Its fields are published when handlers have changed them.
#define REBECA_PORT_OUT 2
/// The attributes of the component's scopes fill its fields, whenever those change.
#define REBECA_PORT_CONTEXT 3
/// An out-port publishes after the handlers of each port, timer and call, changed or not.
#define REBECA_PORT_PUBLISH_ALWAYS 1

/// Fields that are received or published together. Here and in all tables for components, a text may be NULL
/// for none, and a list of names has commas between them.
struct rebeca_port_t {
  /// The struct's sizeof.
  uint32_t size;
  /// One of the `REBECA_PORT_` values.
  uint32_t kind;
  /// For an out-port, `REBECA_PORT_PUBLISH_ALWAYS`.
  uint32_t flags;
  /// What handlers and deployments call it.
  const char *name;
  /// Each is the name of a field, or `attribute = field`.
  const char *attributes;
  /// What it receives or publishes, in the names of its attributes.
  const char *filter;
  /// The fields that `%0`, `%1` and so on stand for in the filter, which follows them.
  const char *parameters;
  /// A text field that prevails over `filter` while it holds a valid one.
  const char *filter_field;
};

/// A port's handler is called only if the values differ from the port's last ones.
#define REBECA_HANDLER_ON_CHANGE 1

/// A function of a component, and when it is called.
struct rebeca_handler_t {
  /// The struct's sizeof.
  uint32_t size;
  /// One of the `REBECA_ON_` values.
  uint32_t on;
  /// `REBECA_HANDLER_ON_CHANGE`.
  uint32_t flags;
  /// Higher ones run first, and equal ones as they are listed.
  int32_t priority;
  /// For a timer.
  uint32_t period_ms;
  /// An unsigned field in the place of `period_ms`. While it is 0, the timer rests.
  const char *period_field;
  /// For `REBECA_ON_PORT`. An out-port's handlers are called after it has published.
  const char *ports;
  /// The function.
  rebeca_handler_fn call;
  /// It finds this in its occasion.
  void *user;
};

/// The scope that each component of a class owns while it is active.
struct rebeca_class_scope_t {
  /// The struct's sizeof.
  uint32_t size;
  /// Its path, unless the deployment gives another. For one of `subscopes`, its name.
  const char *name;
  /// Which components may be members, beside those that the deployment puts into it.
  const char *selector;
  /// Which notifications may enter, beside those of the deployment's connections.
  const char *in;
  /// Which may leave.
  const char *out;
  /// The fields that `%0`, `%1` and so on stand for in these three.
  const char *parameters;
  /// A text field that prevails over `selector` while it holds a valid filter.
  const char *selector_field;
  /// The same for `in`.
  const char *in_field;
  /// The same for `out`.
  const char *out_field;
  /// The scope's attributes, written as those of a port. They follow their fields.
  const char *attributes;
  /// A member that has this attribute is put into the subscope that its value names.
  const char *group_by;
  /// The class of those subscopes' owners, if they are to do anything.
  const char *group_class;
  /// The classes of components that are created with it, each of which owns a subscope.
  const char *subscopes;
};

/// A kind of component: a struct, and what the container does with it.
struct rebeca_class_t {
  /// The struct's sizeof.
  uint32_t size;
  /// What deployments call it.
  const char *name;
  /// The sizeof of the component's struct. One that the container makes is aligned to 16 bytes.
  size_t state_bytes;
  /// The members that the container may read and write, and that an abort restores.
  const rebeca_field_t *fields;
  /// How many.
  size_t field_count;
  /// Out-ports publish in this order.
  const rebeca_port_t *ports;
  /// At most 256.
  size_t port_count;
  /// At most 64 of them are timers.
  const rebeca_handler_t *handlers;
  /// How many.
  size_t handler_count;
  /// NULL if it owns none.
  const rebeca_class_scope_t *scope;
};

/// One component of a deployment.
struct rebeca_instance_t {
  /// The struct's sizeof.
  uint32_t size;
  /// No other in the network should have it. It has no space, and none of `. / , ? *`.
  const char *name;
  /// The name of its class.
  const char *class_name;
  /// Where it runs.
  const char *node;
  /// Its struct, with its defaults. With NULL the container makes one.
  void *state;
  /// What the scopes' selectors test.
  const rebeca_attribute_t *attributes;
  /// How many.
  size_t attribute_count;
  /// The paths of the scopes that it is put into.
  const char *const *scopes;
  /// How many.
  size_t scope_count;
};

/// One scope of a deployment. What it gives prevails over the texts in the class of its owner.
struct rebeca_placed_scope_t {
  /// The struct's sizeof.
  uint32_t size;
  /// Its superscopes' names and its own, joined by `/`.
  const char *path;
  /// The component whose scope it is. With none, the container owns it.
  const char *owner;
  /// Which container that is.
  const char *node;
  /// As in `rebeca_class_scope_t`.
  const char *selector;
  /// The same.
  const char *in;
  /// The same.
  const char *out;
  /// The same.
  const char *group_by;
  /// The same.
  const char *group_class;
  /// Its attributes, beside those that follow the owner's fields.
  const rebeca_attribute_t *attributes;
  /// How many.
  size_t attribute_count;
};

/// With `to` alone a subscription, with `from` alone an advertisement, and with both a connection. An in-port
/// without any takes every notification that has its attributes.
struct rebeca_flow_t {
  /// The struct's sizeof.
  uint32_t size;
  /// An out-port, as "component.port".
  const char *from;
  /// An in-port.
  const char *to;
  /// It holds beside the port's own, and has the names that the attributes travel by.
  const char *filter;
  /// Attributes' names before and after, as "article = item, price = value".
  const char *rename;
  /// Attributes that an advertisement adds.
  const rebeca_attribute_t *set;
  /// How many.
  size_t set_count;
};

/// An application of components, of which a broker may run a part.
struct rebeca_deployment_t {
  /// The struct's sizeof.
  uint32_t size;
  /// None are defined yet.
  uint32_t flags;
  /// How often the handlers of out-ports may run because of one event. By default 64.
  uint32_t max_rounds;
  /// How many components the container may create for subscopes. By default 256, or if bare 4.
  uint32_t max_created;
  /// The classes that the program has.
  const rebeca_class_t *const *classes;
  /// How many.
  size_t class_count;
  /// Only the components and scopes with this node run here. With none, all do.
  const char *node;
  /// For a hosted broker: the path of a TOML file, in the place of the next four lists.
  const char *file;
  /// They are started in this order, and stopped in reverse.
  const rebeca_instance_t *instances;
  /// At most 4,096 run here.
  size_t instance_count;
  /// Scopes, and changes to those that components own.
  const rebeca_placed_scope_t *scopes;
  /// How many.
  size_t scope_count;
  /// Subscriptions, advertisements and connections.
  const rebeca_flow_t *flows;
  /// How many.
  size_t flow_count;
  /// The first values of fields. Each name is a pattern such as "plant/?/oven.limit" or "*.limit".
  const rebeca_attribute_t *settings;
  /// How many.
  size_t setting_count;
  /// For a bare broker: the container's memory, which may hold anything and lie at any address.
  void *memory;
  /// In bytes.
  size_t memory_bytes;
  /// NULL, or is told of all that goes wrong later. Firmware is also told why a call has failed.
  rebeca_problem_fn on_problem;
  /// Passed to `on_problem`.
  void *user;
};

/// Checks a deployment, initializes the components that run here, and activates them. A broker has one
/// deployment at a time. The tables are copied, but their texts, `state` and `memory` are the library's until
/// `rebeca_undeploy`. Unless `used` is NULL, it gets how much of `memory` is taken, to which come the
/// components that are created later.
///
/// Handlers run where callbacks do, and in the calls for components. Those calls cannot be made from a
/// handler. On a hosted broker they wait for one that is running, and on a bare one give `REBECA_BUSY`.
///
/// A leaf whose components are in scopes deploys them before it connects, or it starts out in the root.
rebeca_status_t rebeca_deploy(rebeca_t *broker, const rebeca_deployment_t *deployment, size_t *used);

/// Passivates the broker's components, if it has any, and has them exit. So does `rebeca_close`.
rebeca_status_t rebeca_undeploy(rebeca_t *broker);

/// Waits until each active component is in its scopes, and has its subscriptions and its own scope in force.
/// It gives `REBECA_REFUSED` as soon as a scope is refused. With `REBECA_OPTION_NO_THREADS` it calls
/// `rebeca_process` meanwhile. It cannot be called from a callback of a hosted broker.
rebeca_status_t rebeca_wait_deployed(rebeca_t *broker, uint32_t timeout_ms);

/// Passivates a component with those that were created for it, or for NULL all. It keeps its fields, and has
/// no subscriptions, advertisements, timers or scope of its own.
rebeca_status_t rebeca_passivate(rebeca_t *broker, const char *name);

/// Activates the same again. After a failure, the one that it names and those after it stay passive.
rebeca_status_t rebeca_activate(rebeca_t *broker, const char *name);

/// Runs a function on this thread as a handler of a component, and publishes what it has changed. This is how
/// other threads and tasks read and write the component's struct. It gives `REBECA_ABORTED` if the function
/// aborts. While a hosted broker takes no notifications, it first waits for up to 2 s.
rebeca_status_t rebeca_call_component(rebeca_t *broker, const char *name, rebeca_handler_fn function,
                                      void *user);

/*
 * Items of the static tables for components, in C. After the arguments that are named here come any
 * other fields of the item, as in REBECA_IN_PORT("reading", "temp, room", .filter = "temp > 30").
 */
#define REBECA_COUNT(array) (sizeof(array) / sizeof *(array))
/* KIND is that of a REBECA_FIELD_ constant, such as REAL. */
#define REBECA_FIELD(type, member, KIND) \
    {#member, REBECA_FIELD_##KIND, offsetof(type, member), sizeof(((type *)0)->member)}
/* (name, attributes, ...) */
#define REBECA_IN_PORT(...) {sizeof(rebeca_port_t), .kind = REBECA_PORT_IN, .name = __VA_ARGS__}
#define REBECA_OUT_PORT(...) {sizeof(rebeca_port_t), .kind = REBECA_PORT_OUT, .name = __VA_ARGS__}
#define REBECA_CONTEXT_PORT(...) \
    {sizeof(rebeca_port_t), .kind = REBECA_PORT_CONTEXT, .name = __VA_ARGS__}
/* (ON, function, ...), where ON is that of a REBECA_ON_ constant, such as TIMER. */
#define REBECA_HANDLER(ON, ...) {sizeof(rebeca_handler_t), .on = REBECA_ON_##ON, .call = __VA_ARGS__}
/* (name, class_name, ...) */
#define REBECA_INSTANCE(...) {sizeof(rebeca_instance_t), .name = __VA_ARGS__}
/* (path, ...) */
#define REBECA_PLACED_SCOPE(...) {sizeof(rebeca_placed_scope_t), .path = __VA_ARGS__}
/* (from, to, ...) */
#define REBECA_FLOW(...) {sizeof(rebeca_flow_t), .from = __VA_ARGS__}
/* Attributes and settings. A name or a text is a string literal. */
#define REBECA_LITERAL(text) {"" text, sizeof text - 1}
#define REBECA_STATIC_BOOLEAN(name, it) {REBECA_LITERAL(name), {REBECA_BOOLEAN, {.boolean = it}}}
#define REBECA_STATIC_INTEGER(name, it) {REBECA_LITERAL(name), {REBECA_INTEGER, {.integer = it}}}
#define REBECA_STATIC_DOUBLE(name, it) {REBECA_LITERAL(name), {REBECA_DOUBLE, {.real = it}}}
#define REBECA_STATIC_TEXT(name, it) \
    {REBECA_LITERAL(name), {REBECA_TEXT, {.text = REBECA_LITERAL(it)}}}
#endif

/* --- Plugins, and functions for filters ----------------------------------------------------------------- */

#if defined(REBECA_HAS_PLUGINS)
/// The notification goes on, with the content of `rebeca_context_replace` if that was called.
#define REBECA_VERDICT_PASS 0
/// It goes no further this way, and is counted. A verdict that is not known counts as this one.
#define REBECA_VERDICT_DROP 1
/// It waits, and so do those behind it. The plugin sees it again, as it was, when it is woken and maybe
/// earlier. If the plugin is unplugged, it goes on.
#define REBECA_VERDICT_DEFER 2

/// Who is at the other end of a link. Only the library makes one, and may add fields at its end.
struct rebeca_neighbor_t {
  /// Its id.
  uint64_t id;
  /// Its name, which may hold any character.
  rebeca_text_t name;
  /// `REBECA_LEAF` or `REBECA_TRANSIT`.
  uint32_t role;
};

/// Sees a notification at one stage, and returns `REBECA_VERDICT_PASS`, `REBECA_VERDICT_DROP` or
/// `REBECA_VERDICT_DEFER`.
typedef uint32_t (*rebeca_stage_fn)(rebeca_context_t *context, rebeca_link_t link,
                                    const rebeca_notification_t *notification, void *user);

/// Is told of a link. `neighbor` lasts for the call.
typedef void (*rebeca_link_up_fn)(rebeca_context_t *context, rebeca_link_t link,
                                  const rebeca_neighbor_t *neighbor, void *user);

/// Is told that it will hear no more of a link.
typedef void (*rebeca_link_down_fn)(rebeca_context_t *context, rebeca_link_t link, void *user);

/// Is told of a moment in a plugin's life.
typedef void (*rebeca_moment_fn)(rebeca_context_t *context, void *user);

/// An engine in the broker, and a sink on every link. Any function may be NULL.
///
/// They run one at a time inside the broker's lock, on whichever thread is at work, and must not call a
/// function that takes a broker: that gives `REBECA_WRONG_MOMENT`, or in firmware finds the lock held.
struct rebeca_plugin_t {
  /// The struct's sizeof.
  uint32_t size;
  /// The lowest is nearest to the links: it is the first to see what comes in, and the last to see what goes
  /// out. Of two with one order, the one plugged first is nearer.
  int32_t order;
  /// The name by which it is found and unplugged.
  const char *name;
  /// What it needs to see although nobody subscribes to it, because it makes of it something that somebody
  /// may. The broker asks the network for that while the plugin is plugged. Zero for nothing.
  rebeca_filter_t input;
  /// The sink, for what has come in on `link`.
  rebeca_stage_fn incoming;
  /// The engine, for every notification before it is routed. `link` is 0 for one of this broker.
  rebeca_stage_fn process;
  /// The sink, for what was routed to `link`.
  rebeca_stage_fn outgoing;
  /// The sink, for a link that starts, or is there when the plugin is plugged.
  rebeca_link_up_fn link_up;
  /// The sink, for a link that has ended and from which nothing waits, or is there when the plugin is
  /// unplugged.
  rebeca_link_down_fn link_down;
  /// The first call.
  rebeca_moment_fn plugged;
  /// After `rebeca_context_wake_at`, `rebeca_wake_plugin`, or `REBECA_FULL` from `rebeca_context_insert`.
  /// What it has deferred follows.
  rebeca_moment_fn wake;
  /// The last call, from `rebeca_unplug` and not from `rebeca_close`. What it inserts is still sent.
  rebeca_moment_fn unplugged;
  /// Is passed to each of them.
  void *user;
};

/// A plugin as it stands.
struct rebeca_plugin_info_t {
  /// The struct's sizeof.
  uint32_t size;
  /// How many plugins are nearer to the links.
  uint32_t position;
  /// What was plugged.
  const rebeca_plugin_t *plugin;
  /// The subscription that stands for its `input`, or 0. It delivers nothing, and has events.
  rebeca_subscription_t input;
  /// Notifications that it passed with other content.
  uint64_t changed;
  /// Notifications that it dropped.
  uint64_t dropped;
  /// Times that it deferred one.
  uint64_t deferred;
  /// Notifications that it inserted.
  uint64_t inserted;
};

/// Plugs a plugin at the place that its `order` says. The struct and its name are NOT copied, and must last
/// unchanged until it is unplugged or the broker is closed.
rebeca_status_t rebeca_plug(rebeca_t *broker, const rebeca_plugin_t *plugin);

/// Unplugs the plugin of this name. What it has deferred goes on as if it had been passed. When this returns,
/// none of its functions is running.
rebeca_status_t rebeca_unplug(rebeca_t *broker, const char *name);

/// Wakes the plugin of this name now, and shows it what it has deferred.
rebeca_status_t rebeca_wake_plugin(rebeca_t *broker, const char *name);

/// Finds the plugin of this name and fills `info`, whose `size` must be set, or gives `REBECA_NOT_FOUND`.
rebeca_status_t rebeca_plugin_info(rebeca_t *broker, const char *name, rebeca_plugin_info_t *info);

/// The bytes that a broker keeps for each plugin and link. Later versions may keep more.
#define REBECA_SINK_STATE_BYTES 32

/// The lane of the notifications that a broker's plugins insert.
#define REBECA_INSERTED_LANE 255

/// What a plugin acts through. Only the library makes one, and may add fields at its end. It lasts until the
/// plugin's function returns. On a host, any use after that or from another thread gives
/// `REBECA_WRONG_MOMENT`.
struct rebeca_context_t {
  /// The broker's monotonic time, in microseconds.
  uint64_t now_us;
  /// `REBECA_SINK_STATE_BYTES` of this plugin's own for the link that the call is about, or NULL if there is
  /// none. They are zero at `link_up`, and aligned for a `uint64_t`. Their content lasts until `link_down`,
  /// and their address for this call.
  void *sink_state;
  /// The library's own.
  void *internal;
};

/// Gives the notification that a plugin is looking at other attributes and another payload, which may be
/// borrowed from it. That counts if the plugin then passes it. It keeps its id and its time. After a failure
/// it may be as it came.
rebeca_status_t rebeca_context_replace(rebeca_context_t *context, const rebeca_attribute_t *attributes,
                                       size_t count, const void *payload, size_t payload_length);

/// Inserts a notification of this broker, in `REBECA_INSERTED_LANE`. For a `link` it passes the sinks that
/// are nearer to that, and is sent whatever the neighbor's filters. For 0 it passes the engines behind this
/// one, and is routed. After `REBECA_FULL` the plugin is woken when there is room.
rebeca_status_t rebeca_context_insert(rebeca_context_t *context, rebeca_link_t link,
                                      const rebeca_attribute_t *attributes, size_t count, const void *payload,
                                      size_t payload_length);

/// Asks to be woken once, no later than at this time on the clock of `now_us`. Of several times the earliest
/// counts, and the others are forgotten.
rebeca_status_t rebeca_context_wake_at(rebeca_context_t *context, uint64_t time_us);

/// Finds another plugin of the same broker, or gives `REBECA_NOT_FOUND`.
rebeca_status_t rebeca_context_find_plugin(rebeca_context_t *context, const char *name,
                                           const rebeca_plugin_t **plugin);

/// The most arguments that a filter's function may take.
#define REBECA_MAX_ARGUMENTS 8

/// Stores its result and returns true, or returns false for unknown. The arguments may have any type, and
/// none is missing or NaN. Text or bytes in the result are borrowed until the next call. It runs inside the
/// broker's lock, like a plugin.
typedef bool (*rebeca_function_fn)(const rebeca_value_t *arguments, rebeca_value_t *result, void *user);

/// A function for filters. Its result must follow from its arguments alone, and be the same at every broker
/// that has a function of its name.
struct rebeca_function_t {
  /// The struct's sizeof.
  uint32_t size;
  /// How many arguments it takes: at most `REBECA_MAX_ARGUMENTS`.
  uint32_t argument_count;
  /// What filters call it. Case-sensitive.
  const char *name;
  /// The function.
  rebeca_function_fn call;
  /// Is passed to it.
  void *user;
};

/// Adds a function that filters may call, as in "distance(lat, lon, 52.5, 13.4) < 1000". The struct and its
/// name are NOT copied, and must last unchanged until it is removed or the broker is closed.
rebeca_status_t rebeca_add_function(rebeca_t *broker, const rebeca_function_t *function);

/// Removes the function of this name. While a subscription of this broker calls it, that gives
/// `REBECA_WRONG_MOMENT`.
rebeca_status_t rebeca_remove_function(rebeca_t *broker, const char *name);
#endif

#ifdef __cplusplus
}
#endif

#endif  /* REBECA_H */
