/* From Rebeca to MQTT. */

#include <stdlib.h>
#include <string.h>

#include "mqtt.h"

/* The most messages that are published before the server's answers are read. */
#define BATCH 256
/* The library walks through all unanswered messages for each one that it sends. */
#define MAX_UNANSWERED 128
/* How long the next notification may wait while the thread listens for acknowledgements. */
#define LISTEN_MS 2
/* What a PUBLISH takes beyond its topic, its body and the value of its user property, at most. */
#define OVERHEAD_BYTES 32

/* A message of QoS 1 that the server has not answered. For a dead letter it keeps the body, and then `via`. */
typedef struct {
    uint64_t ticket;
    size_t length;
    char body[];
} unanswered_t;

typedef struct {
    connection_t connection;
    bridge_buffer_t topic, body;
    bridge_draft_t fields;
    /* By packet id. */
    unanswered_t **unanswered;
    uint32_t unanswered_count;
} outbound_t;

static void on_publish(struct mosquitto *client, void *user, int id, int reason,
                       const mosquitto_property *properties) {
    outbound_t *outbound = user;
    bridge_route_t *shared = outbound->connection.route->shared;
    unanswered_t *message = outbound->unanswered[(uint16_t)id];
    (void)client, (void)properties;
    if (!message) return;
    if (reason == MQTT_RC_QUOTA_EXCEEDED || reason == MQTT_RC_UNSPECIFIED) {
        connection_fail(&outbound->connection, "the server takes no messages: %s",
                        mosquitto_reason_string(reason));
        return;
    }
    if (reason < MQTT_RC_UNSPECIFIED) {
        bridge_accepted(shared, message->ticket);
    } else {
        bridge_buffer_t cause = {0};
        bridge_appendf(&cause, "the server refuses it: %s", mosquitto_reason_string(reason));
        bridge_refused(shared, message->ticket, cause.data, message->body + message->length, message->body,
                       message->length);
        free(cause.data);
    }
    outbound->unanswered[(uint16_t)id] = NULL;
    outbound->unanswered_count--;
    free(message);
}

static bool has_flag(const bridge_message_t *message, const char *name) {
    const rebeca_value_t *value = bridge_find(message->attributes, message->count, name);
    return value && value->type == REBECA_BOOLEAN && value->as.boolean;
}

static bool is_flag(rebeca_text_t name) {
    return (name.length == strlen(RETAINED) && !memcmp(name.data, RETAINED, name.length)) ||
           (name.length == strlen(CLEARED) && !memcmp(name.data, CLEARED, name.length));
}

static const char *write_body(outbound_t *outbound, const bridge_message_t *message) {
    bridge_draft_t *fields = &outbound->fields;
    outbound->body.length = 0;
    if (has_flag(message, CLEARED)) return NULL;
    bridge_draft_clear(fields);
    for (size_t i = 0; i < message->count; i++) {
        if (!is_flag(message->attributes[i].name)) bridge_draft_add(fields, message->attributes[i]);
    }
    return bridge_to_body(&outbound->body, &outbound->connection.route->body, fields->attributes,
                          fields->count, message->payload, message->payload_length);
}

static const char *convert(outbound_t *outbound, const bridge_message_t *message) {
    bridge_buffer_t *topic = &outbound->topic;
    const char *cause =
        bridge_template_expand(outbound->connection.route->topic, message->attributes, message->count, topic);
    if (cause || (cause = write_body(outbound, message))) return cause;
    if (topic->length == 0 || topic->length > UINT16_MAX ||
        mosquitto_validate_utf8(topic->data, (int)topic->length) ||
        mosquitto_pub_topic_check2(topic->data, topic->length)) {
        return "the topic is empty or too long, or has a character that MQTT forbids";
    }
    /* Mosquitto ends the connection past 200 levels, and the message would come again and again. */
    size_t levels = 1;
    for (size_t i = 0; i < topic->length; i++) levels += topic->data[i] == '/';
    if (levels > 200) return "the topic has more than 200 levels";
    if (topic->length + outbound->body.length + strlen(message->via) + OVERHEAD_BYTES >
        outbound->connection.max_packet_bytes) {
        return "it is larger than the server takes";
    }
    return NULL;
}

static void publish(outbound_t *outbound, const bridge_message_t *message) {
    connection_t *connection = &outbound->connection;
    const route_t *route = connection->route;
    const bridge_buffer_t *body = &outbound->body;
    mosquitto_property *properties = NULL;
    size_t via_bytes = strlen(message->via) + 1;
    const char *cause = convert(outbound, message);
    if (!cause && (via_bytes > UINT16_MAX ||
                   mosquitto_property_add_string_pair(&properties, MQTT_PROP_USER_PROPERTY,
                                                      BRIDGE_VIA_PROPERTY, message->via))) {
        cause = BRIDGE_VIA_ATTRIBUTE " is too long, or has a character that MQTT forbids";
    }
    if (cause) {
        bridge_reject_outbound(route->shared, cause);
        return;
    }
    if (message->time_to_live_ms)
        mosquitto_property_add_int32(&properties, MQTT_PROP_MESSAGE_EXPIRY_INTERVAL,
                                     (message->time_to_live_ms - 1) / 1000 + 1);
    bool retains =
        route->retain == RETAIN_ALWAYS || (route->retain == RETAIN_AS_MARKED && has_flag(message, RETAINED));
    int id = 0;
    if (*connection->failure ||
        !connection_check(connection, mosquitto_publish_v5(connection->client, &id, outbound->topic.data,
                                                           (int)body->length, body->data, route->qos, retains,
                                                           properties))) {
        if (!bridge_route_is_reliable(route->shared))
            bridge_dropped(route->shared, 1, "the connection has ended");
    } else if (route->qos == 0) {
        bridge_accepted(route->shared, message->ticket);
    } else {
        unanswered_t *kept = malloc(sizeof *kept + body->length + via_bytes);
        if (!kept) abort();
        *kept = (unanswered_t){message->ticket, body->length};
        if (body->length) memcpy(kept->body, body->data, body->length);
        memcpy(kept->body + body->length, message->via, via_bytes);
        outbound->unanswered[(uint16_t)id] = kept;
        outbound->unanswered_count++;
    }
    mosquitto_property_free_all(&properties);
}

/* False if there was no notification, or no room for one. */
static bool publish_next(outbound_t *outbound, uint32_t timeout_ms) {
    connection_t *connection = &outbound->connection;
    bridge_route_t *shared = connection->route->shared;
    /* The library would queue without bound. */
    if (*connection->failure || mosquitto_want_write(connection->client) ||
        outbound->unanswered_count >= bridge_route_window(shared) ||
        outbound->unanswered_count >= MAX_UNANSWERED)
        return false;
    const bridge_message_t *message = bridge_receive(shared, timeout_ms);
    /* The server may have gone during the wait, which the first write would not show. */
    if (message && timeout_ms) connection_read(connection);
    if (message) publish(outbound, message);
    return message;
}

static void take_turn(outbound_t *outbound) {
    connection_t *connection = &outbound->connection;
    int published = 0;
    connection_cork(connection, true);
    while (connection_read(connection)) continue;
    connection_report(connection);
    connection_write(connection);
    while (published < BATCH && publish_next(outbound, 0)) published++;
    connection_cork(connection, false);
    if (published == BATCH || *connection->failure) return;
    if (outbound->unanswered_count || mosquitto_want_write(connection->client)) {
        connection_wait(connection, mosquitto_want_write(connection->client) ? IDLE_MS : LISTEN_MS);
    } else {
        publish_next(outbound, IDLE_MS);
    }
}

static void prepare(connection_t *connection) {
    if (connection->route->qos > 0) mosquitto_publish_v5_callback_set(connection->client, on_publish);
}

void serve_outbound(route_t *route) {
    outbound_t outbound = {.connection.route = route,
                           .unanswered = bridge_allocate((UINT16_MAX + 1) * sizeof(unanswered_t *))};
    connection_t *connection = &outbound.connection;
    connection->is_up = connection_open(connection, prepare);
    while (!*connection->failure && !bridge_is_stopped(route->server->bridge)) take_turn(&outbound);
    for (uint64_t deadline = bridge_now() + LAST_WAIT_MS;
         !*connection->failure && outbound.unanswered_count && bridge_now() < deadline;)
        take_turn(&outbound);
    connection_close(connection);

    if (bridge_route_is_reliable(route->shared)) {
        if (!bridge_is_stopped(route->server->bridge)) bridge_rewind(route->shared);
    } else {
        if (outbound.unanswered_count)
            bridge_dropped(route->shared, outbound.unanswered_count, "the connection has ended");
        bridge_drop_waiting(route->shared);
    }
    for (size_t id = 0; outbound.unanswered_count && id <= UINT16_MAX; id++) free(outbound.unanswered[id]);
    free(outbound.unanswered);
    free(outbound.topic.data);
    free(outbound.body.data);
    bridge_draft_free(&outbound.fields);
}
