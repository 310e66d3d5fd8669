/*
 * From MQTT into Rebeca.
 *
 * libmosquitto has no call to acknowledge a message: it queues the PUBACK by itself. But a client that is
 * declared threaded writes only in `mosquitto_loop_write`. So a reliable route reads a batch, waits until
 * that is safe, and only then lets the library write.
 */

#include <stdlib.h>
#include <string.h>

#include "mqtt.h"

/* The most packets that are read before the next write. */
#define BATCH 4096

typedef struct {
    connection_t connection;
    bridge_draft_t draft;
    /* Messages in the window. */
    size_t unsafe;
} inbound_t;

static void settle(inbound_t *inbound, uint32_t timeout_ms) {
    uint64_t tokens[BATCH];
    inbound->unsafe -= bridge_settled(inbound->connection.route->shared, tokens, BATCH, timeout_ms);
}

static rebeca_attribute_t text_attribute(bridge_draft_t *draft, const char *name, const char *text,
                                         size_t length) {
    rebeca_attribute_t attribute = rebeca_text(bridge_draft_copy(draft, name, strlen(name)), "");
    attribute.value.as.text = (rebeca_text_t){bridge_draft_copy(draft, text, length), length};
    return attribute;
}

/* The caller frees it. */
static char *read_via(const mosquitto_property *property) {
    char *name, *value;
    for (bool skips = false; (property = mosquitto_property_read_string_pair(
                                  property, MQTT_PROP_USER_PROPERTY, &name, &value, skips));
         skips = true) {
        bool is_via = !strcmp(name, BRIDGE_VIA_PROPERTY);
        free(name);
        if (is_via) return value;
        free(value);
    }
    return NULL;
}

/* In milliseconds. It is 0 if there is none, or it is too long to say. */
static uint32_t read_expiry(const mosquitto_property *properties) {
    uint32_t seconds = 0;
    mosquitto_property_read_int32(properties, MQTT_PROP_MESSAGE_EXPIRY_INTERVAL, &seconds, false);
    return seconds <= UINT32_MAX / 1000 ? seconds * 1000 : 0;
}

static void add_user_properties(bridge_draft_t *draft, const mosquitto_property *property) {
    char *name, *value;
    for (bool skips = false; (property = mosquitto_property_read_string_pair(
                                  property, MQTT_PROP_USER_PROPERTY, &name, &value, skips));
         skips = true) {
        /* One past the limit is enough to have it rejected. */
        if (draft->count <= REBECA_MAX_ATTRIBUTES && strcmp(name, BRIDGE_VIA_PROPERTY) &&
            !bridge_find(draft->attributes, draft->count, name)) {
            bridge_draft_add(draft, text_attribute(draft, name, value, strlen(value)));
        }
        free(name);
        free(value);
    }
}

/* Whatever the body has said, the attribute is there only if the flag is set. */
static void set_flag(bridge_draft_t *draft, const char *name, bool is_set) {
    if (is_set || bridge_find(draft->attributes, draft->count, name))
        bridge_draft_set(draft, rebeca_boolean(name, is_set));
}

static const char *convert(inbound_t *inbound, const struct mosquitto_message *message,
                           const mosquitto_property *properties) {
    const route_t *route = inbound->connection.route;
    bridge_draft_t *draft = &inbound->draft;
    size_t length = (size_t)message->payloadlen;
    bool is_cleared = message->retain && length == 0;
    const char *cause = is_cleared ? NULL : bridge_from_body(draft, &route->body, message->payload, length);
    if (cause) return cause;
    add_user_properties(draft, properties);
    /* The topic comes last and wins, because it is what the server's access rules vouch for. */
    if (!bridge_template_capture(route->topic, message->topic, draft)) {
        return "the topic is not the route's; the server still has a subscription of an earlier "
               "configuration";
    }
    if (*route->topic_name) bridge_draft_set(draft, rebeca_text(route->topic_name, message->topic));
    set_flag(draft, RETAINED, message->retain);
    set_flag(draft, CLEARED, is_cleared);
    return NULL;
}

static void on_message(struct mosquitto *client, void *user, const struct mosquitto_message *message,
                       const mosquitto_property *properties) {
    inbound_t *inbound = user;
    const route_t *route = inbound->connection.route;
    const bridge_draft_t *draft = &inbound->draft;
    bool is_reliable = bridge_route_is_reliable(route->shared);
    char *via = read_via(properties);
    rebeca_publish_options_t options = {.size = sizeof options, .time_to_live_ms = read_expiry(properties)};
    int outcome;
    (void)client;
    bridge_draft_clear(&inbound->draft);
    const char *cause =
        bridge_is_echo(route->server->bridge, via) ? NULL : convert(inbound, message, properties);
    do {
        if (inbound->unsafe == bridge_route_window(route->shared)) settle(inbound, IDLE_MS);
        outcome = cause ? bridge_reject_inbound(route->shared, cause, message->topic, via, message->payload,
                                                (size_t)message->payloadlen, 0, IDLE_MS)
                        : bridge_publish(route->shared, draft->attributes, draft->count, draft->payload.data,
                                         draft->payload.length, via, &options, 0, IDLE_MS);
    } while (outcome == BRIDGE_AGAIN);
    if (outcome == BRIDGE_STOPPED) connection_fail(&inbound->connection, "the gateway stops");
    inbound->unsafe += is_reliable && outcome == BRIDGE_OK;
    free(via);
}

static void on_subscribe(struct mosquitto *client, void *user, int id, int count, const int *granted) {
    connection_t *connection = user;
    const char *pattern = bridge_template_pattern(connection->route->topic);
    (void)client, (void)id;
    if (count != 1 || *granted >= MQTT_RC_UNSPECIFIED) {
        connection_fail(connection, "the server refuses to subscribe to %s: %s", pattern,
                        count == 1 ? mosquitto_reason_string(*granted) : "no answer");
    } else if (*granted < connection->route->qos) {
        connection_fail(connection, "the server grants only QoS 0 for %s", pattern);
    } else {
        connection->is_up = true;
    }
}

static void prepare(connection_t *connection) {
    mosquitto_threaded_set(connection->client, true);
    mosquitto_int_option(connection->client, MOSQ_OPT_RECEIVE_MAXIMUM,
                         (int)bridge_route_window(connection->route->shared));
    mosquitto_message_v5_callback_set(connection->client, on_message);
    mosquitto_subscribe_callback_set(connection->client, on_subscribe);
}

static void subscribe(connection_t *connection) {
    const route_t *route = connection->route;
    bridge_buffer_t pattern = {0};
    if (route->group) bridge_appendf(&pattern, "$share/%s/", route->group);
    bridge_appendf(&pattern, "%s", bridge_template_pattern(route->topic));
    /* A session that the server has kept has had the retained messages. */
    int options = MQTT_SUB_OPT_RETAIN_AS_PUBLISHED |
                  (route->takes_retained ? MQTT_SUB_OPT_SEND_RETAIN_NEW : MQTT_SUB_OPT_SEND_RETAIN_NEVER);
    connection_check(connection, mosquitto_subscribe_v5(connection->client, NULL, pattern.data, route->qos,
                                                        options, NULL));
    free(pattern.data);
}

/* However the connection fares, this leaves the window empty, unless the gateway stops. */
static void wait_until_safe(inbound_t *inbound) {
    bridge_t *bridge = inbound->connection.route->server->bridge;
    uint64_t deadline = UINT64_MAX;
    while (inbound->unsafe && bridge_now() < deadline) {
        settle(inbound, IDLE_MS);
        if (deadline == UINT64_MAX && bridge_is_stopped(bridge)) deadline = bridge_now() + LAST_WAIT_MS;
    }
    if (inbound->unsafe) connection_fail(&inbound->connection, "the gateway stops");
}

void serve_inbound(route_t *route) {
    inbound_t inbound = {.connection.route = route};
    connection_t *connection = &inbound.connection;
    bridge_t *bridge = route->server->bridge;
    bool has_subscribed = false;
    connection_open(connection, prepare);
    /* The first messages of a session can come along with the server's greeting. */
    wait_until_safe(&inbound);
    while (!*connection->failure && !bridge_is_stopped(bridge)) {
        /* Retained messages come at once, so Rebeca has to be there for them. */
        if (!has_subscribed && (has_subscribed = bridge_wait_linked(bridge, 0) == BRIDGE_OK))
            subscribe(connection);
        connection_report(connection);
        connection_cork(connection, route->qos > 0);
        connection_write(connection);
        connection_wait(connection, has_subscribed ? IDLE_MS : IDLE_MS / 10);
        for (int packets = 0; packets < BATCH && connection_read(connection) && !bridge_is_stopped(bridge);)
            packets++;
        wait_until_safe(&inbound);
    }
    connection_close(connection);
    bridge_draft_free(&inbound.draft);
}
