/* The gateway's own keys in its file, and the QoS that follows from them. */

#include <stdlib.h>
#include <string.h>

#include "gateway.h"

/* Higher ones have no ports in the standard's mapping. */
#define MAX_DOMAIN 232

void read_domain(gateway_t *gateway) {
    bridge_table_t *table = bridge_config_table(bridge_config(gateway->bridge), "dds");
    gateway->domain_id =
        (dds_domainid_t)bridge_config_integer(table, "domain", 0, MAX_DOMAIN, DDS_DOMAIN_DEFAULT);
    gateway->config = bridge_config_file(table, "config");
    if (gateway->config && strpbrk(gateway->config, ",$"))
        bridge_config_error(table, "config", "Cyclone DDS cannot open a path with `,` or `$`");
}

static bool is_topic(const char *name) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_/0123456789";
    size_t length = strlen(name);
    return length && length <= 256 && strspn(name, allowed) == length && (*name < '0' || *name > '9') &&
           strncmp(name, "DCPS", 4);
}

static void read_history(route_t *route, bridge_table_t *table) {
    if (!route->history) {
        if (bridge_config_has(table, "depth")) bridge_config_error(table, "depth", "it needs a `history`");
        return;
    }
    bridge_buffer_t filter = {0};
    bridge_appendf(&filter, HISTORY " = '");
    for (const char *it = route->history; *it; it++)
        bridge_append(&filter, *it == '\'' ? "''" : it, 1 + (*it == '\''));
    bridge_append(&filter, "'", 1);
    bridge_keep_history(route->shared, route->history, filter.data, KEY, (uint32_t)route->depth);
    free(filter.data);
}

static uint32_t read_period(bridge_table_t *table, const char *key) {
    uint32_t period = bridge_config_time(table, key, REBECA_FOREVER);
    if (!period) bridge_config_error(table, key, "it has to be at least 1ms");
    return period;
}

static void read_offer(route_t *route, bridge_table_t *table) {
    route->strength = (int32_t)bridge_config_integer(table, "strength", 0, INT32_MAX, -1);
    route->lifespan_ms = read_period(table, "lifespan");
    route->deadline_ms = read_period(table, "deadline");
    route->lease_ms = read_period(table, "lease");
    route->fills_missing = bridge_config_choice(table, "missing", "reject|zero", 0);
    if (!route->is_durable && bridge_config_has(table, "depth"))
        bridge_config_error(table, "depth", "it needs `durability = \"transient_local\"`");
}

void read_route(route_t *route) {
    bridge_table_t *table = bridge_route_config(route->shared);
    bool is_inbound = route->direction == BRIDGE_INBOUND;
    bridge_config_require(table, "topic");
    route->topic = bridge_config_text(table, "topic", "missing");
    if (!is_topic(route->topic)) {
        bridge_config_error(
            table, "topic",
            "a topic has 1 to 256 letters, digits, `_` and `/`, and starts with no digit and not "
            "with DCPS");
    }
    route->type_name = bridge_config_text(table, "type_name", NULL);
    route->partitions = bridge_config_texts(table, "partitions", &route->partition_count);
    route->history = bridge_config_text(table, "history", NULL);
    route->is_dds_reliable = bridge_config_choice(table, "reliability", "best_effort|reliable", 1);
    route->is_durable =
        bridge_config_choice(table, "durability", "volatile|transient_local", is_inbound || route->history);
    route->depth = (int32_t)bridge_config_integer(table, "depth", 1, 65535, 1);
    if (!route->is_dds_reliable && bridge_route_is_reliable(route->shared))
        bridge_config_error(table, "reliability", "a reliable route cannot be best effort");
    route->carries_disposals = bridge_config_boolean(table, "disposals", true);
    if (route->carries_disposals) bridge_exempt(route->shared, DISPOSED " OR " UNREGISTERED);
    (is_inbound ? read_history : read_offer)(route, table);
}

void configure_cyclone(const gateway_t *gateway) {
    /* Readers acknowledge when a heartbeat asks, by default 100 ms after a window has filled. */
    const char *own = "";
    EACH_ROUTE(route, gateway) {
        if (route->outbound && bridge_route_is_reliable(route->shared))
            own = "<Internal><HeartbeatInterval min='1ms' minsched='2ms'>5ms</HeartbeatInterval></Internal>,";
    }
    /* Later parts override earlier ones. */
    const char *given = gateway->config ? gateway->config : getenv("CYCLONEDDS_URI");
    char *uri = bridge_format("%s%s", own, given ? given : "");
    setenv("CYCLONEDDS_URI", uri, 1);
    free(uri);
}

void set_representation(dds_qos_t *qos, bool has_xcdr1) {
    dds_data_representation_id_t both[] = {DDS_DATA_REPRESENTATION_XCDR1, DDS_DATA_REPRESENTATION_XCDR2};
    dds_qset_data_representation(qos, 1 + has_xcdr1, both + !has_xcdr1);
}

void set_via(dds_qos_t *qos, const char *via) {
    char *data = bridge_format(VIA_PREFIX "%s", via);
    dds_qset_userdata(qos, data, strlen(data));
    free(data);
}

dds_qos_t *route_qos(const route_t *route) {
    dds_qos_t *qos = dds_create_qos();
    if (route->partition_count)
        dds_qset_partition(qos, (uint32_t)route->partition_count, (const char **)route->partitions);
    dds_qset_history(qos, DDS_HISTORY_KEEP_ALL, 0);
    dds_qset_ignorelocal(qos, DDS_IGNORELOCAL_PARTICIPANT);
    set_via(qos, bridge_site(route->gateway->bridge));
    return qos;
}
