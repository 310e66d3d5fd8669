/* The embedded broker: its settings, its links and its events. */

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

static const char *const *read_urls(bridge_table_t *table, const char *key, size_t *count) {
    const char *const *urls = bridge_config_texts(table, key, count);
    for (const char *const *url = urls; *url; url++) {
        if (!strstr(*url, "://"))
            bridge_config_error(table, key, "expected a URL, such as \"tcp://127.0.0.1:7322\"");
    }
    return urls;
}

static rebeca_tls_t read_tls(bridge_table_t *table) {
    rebeca_tls_t tls = {.size = sizeof tls};
    tls.ca_file = bridge_config_path(table, "ca_file");
    tls.certificate_file = bridge_config_path(table, "certificate_file");
    tls.key_file = bridge_config_path(table, "key_file");
    tls.client_ca_file = bridge_config_path(table, "client_ca_file");
    tls.revocation_file = bridge_config_path(table, "revocation_file");
    if (bridge_config_boolean(table, "client_certificate_optional", false))
        tls.flags = REBECA_TLS_CLIENT_CERTIFICATE_OPTIONAL;
    return tls;
}

void bridge_read_broker(bridge_t *bridge) {
    bridge_table_t *table = bridge->settings.table = bridge_config_table(bridge->config, "rebeca");
    rebeca_component_t *component = &bridge->settings.component;
    bridge->settings.connect = read_urls(table, "connect", &bridge->settings.connect_count);
    bridge->settings.listen = read_urls(table, "listen", NULL);
    bridge->settings.store = bridge_config_path(table, "store");
    bridge->settings.file = bridge_config_path(table, "config");
    bridge->settings.tls = read_tls(bridge_config_table(table, "tls"));
    bridge->settings.psk_file = bridge_config_path(table, "psk_file");
    bridge->settings.allow_anonymous = bridge_config_boolean(table, "allow_anonymous", false);
    bridge->settings.token = bridge_config_secret(table, "token");
    bridge->settings.allow_unencrypted_token = bridge_config_boolean(table, "allow_unencrypted_token", false);
    component->size = sizeof *component;
    component->scopes = bridge_config_texts(table, "scopes", &component->scope_count);
    component->attributes = bridge_config_attributes(table, "attributes", &component->attribute_count);
}

static void count_link(bridge_t *bridge, int change) {
    EACH_ROUTE(route, bridge, BRIDGE_OUTBOUND) bridge_recheck_subscription(route);
    LOCK(bridge);
    bridge->links += change;
    UNLOCK(bridge);
}

static void on_custody(bridge_t *bridge) {
    EACH_ROUTE(route, bridge, BRIDGE_INBOUND) {
        if (route->is_reliable) bridge_monitor_wake(&route->monitor);
    }
    /* Only a dead letter makes an outbound window wait for custody. */
    if (!bridge->dead_letter) return;
    EACH_ROUTE(route, bridge, BRIDGE_OUTBOUND) {
        if (!route->is_reliable) continue;
        LOCK(route);
        bridge_acknowledge(route);
        UNLOCK(route);
    }
}

static void on_missed(bridge_t *bridge, const rebeca_event_t *event) {
    EACH_ROUTE(route, bridge, BRIDGE_OUTBOUND) {
        LOCK(route);
        if (route->subscription == event->subscription) {
            route->missed += event->count;
            bridge_dropped(route, event->count, "the route has not kept up, or they were too large or too old");
        }
        UNLOCK(route);
    }
}

static void on_demand(bridge_t *bridge) {
    if (!bridge->wants_demand) return;
    LOCK(bridge);
    bridge->has_new_demand = true;
    SIGNAL(bridge);
    UNLOCK(bridge);
}

static void on_event(rebeca_t *broker, const rebeca_event_t *event, void *user) {
    bridge_t *bridge = user;
    int level = BRIDGE_WARNING;
    (void)broker;
    switch (event->kind) {
    case REBECA_EVENT_WRITABLE:
    case REBECA_EVENT_ACKNOWLEDGED: return;
    case REBECA_EVENT_CUSTODY:
        on_custody(bridge);
        if (event->reason != bridge->hindrance) bridge_wake_reporter(bridge);
        bridge->hindrance = event->reason;
        return;
    case REBECA_EVENT_MISSED: on_missed(bridge, event); return;
    case REBECA_EVENT_DEMAND_CHANGED: on_demand(bridge); return;
    case REBECA_EVENT_DENIED:
        if (!event->by_neighbor) break;
        /* A line each time that their number has doubled. */
        if ((bridge->denials += event->count) < 2 * bridge->logged_denials) return;
        bridge->logged_denials = bridge->denials;
        bridge_logf(bridge, level, "%s; %llu in all", event->message, (unsigned long long)bridge->denials);
        return;
    case REBECA_EVENT_OVERFLOW:
        on_custody(bridge);
        on_demand(bridge);
        break;
    case REBECA_EVENT_LINK_UP:
        count_link(bridge, 1);
        level = BRIDGE_INFO;
        break;
    case REBECA_EVENT_LINK_DOWN: count_link(bridge, -1); break;
    case REBECA_EVENT_RELOADED:
    case REBECA_EVENT_LINK_STANDBY:
    case REBECA_EVENT_LINK_ACTIVE: level = BRIDGE_INFO; break;
    /* The reporter says what lasts of these. */
    case REBECA_EVENT_SESSION:
    case REBECA_EVENT_IN_FORCE:
    case REBECA_EVENT_MEMBERSHIP: level = BRIDGE_DEBUG; break;
    }
    bridge_log(bridge, level, event->message);
    bridge_wake_reporter(bridge);
}

/* Blames the key if the failure is one that only another file can cure. */
static int fail(bridge_t *bridge, rebeca_status_t status, bridge_table_t *table, const char *key) {
    if (status == REBECA_IO || status == REBECA_INTERNAL) {
        bridge_logf(bridge, BRIDGE_ERROR, "cannot start: %s", rebeca_last_error());
        return EXIT_FAILURE;
    }
    bridge_config_error(table, key, rebeca_last_error());
    bridge_config_report(bridge->config);
    return 2;
}

static rebeca_status_t dial(bridge_t *bridge, bool is_transit) {
    const char *const *urls = bridge->settings.connect;
    rebeca_status_t status = REBECA_OK;
    if (is_transit) {
        while (*urls && status == REBECA_OK) status = rebeca_connect(bridge->broker, *urls++, 0);
        return status;
    }
    return *urls ? rebeca_connect_any(bridge->broker, urls, bridge->settings.connect_count, 0)
                 : rebeca_connect(bridge->broker, NULL, 0);
}

int bridge_start_broker(bridge_t *bridge) {
    bridge_table_t *table = bridge->settings.table;
    const rebeca_component_t *component = &bridge->settings.component;
    bool is_transit = *bridge->settings.listen;
    rebeca_limits_t limits = {.size = sizeof limits};
    rebeca_preset_limits(is_transit ? REBECA_PRESET_SERVER : REBECA_PRESET_CLIENT, &limits);
    limits.queues += (uint32_t)bridge->route_counts[BRIDGE_OUTBOUND];
    rebeca_options_t options = {
        .size = sizeof options,
        .role = is_transit ? REBECA_TRANSIT : REBECA_LEAF,
        .flags = bridge->wants_demand && !is_transit ? REBECA_OPTION_WANTS_DEMAND : 0,
        .name = bridge->name,
        .limits = &limits,
        .on_event = on_event,
        .user = bridge,
        .config_file = bridge->settings.file,
        .store = bridge->settings.store,
        .tls = &bridge->settings.tls,
        .psk_file = bridge->settings.psk_file,
    };
    if (bridge->settings.allow_anonymous) options.flags |= REBECA_OPTION_ALLOW_ANONYMOUS;
    rebeca_status_t status = rebeca_open(&options, &bridge->broker);
    if (status == REBECA_BAD_CREDENTIALS) return fail(bridge, status, table, NULL);
    if (status) return fail(bridge, status, table, status == REBECA_BAD_CONFIG ? "config" : "store");
    uint32_t token_flags = bridge->settings.allow_unencrypted_token ? REBECA_TOKEN_ALLOW_UNENCRYPTED : 0;
    if (bridge->settings.token && (status = rebeca_set_token(bridge->broker, bridge->settings.token, token_flags)))
        return fail(bridge, status, table, "token_file");
    if (component->scope_count || component->attribute_count) {
        if ((status = rebeca_set_component(bridge->broker, component)))
            return fail(bridge, status, table, "scopes");
    }
    EACH_ROUTE(route, bridge, BRIDGE_INBOUND) {
        if ((status = bridge_start_inbound(route))) return fail(bridge, status, route->config, "filter");
    }
    EACH_ROUTE(route, bridge, BRIDGE_OUTBOUND) {
        if ((status = bridge_start_outbound(route))) return fail(bridge, status, route->config, "filter");
    }
    for (const char *const *url = bridge->settings.listen; *url; url++) {
        uint16_t port = 0;
        if ((status = rebeca_listen(bridge->broker, *url, &port)))
            return fail(bridge, status, table, "listen");
        bridge_logf(bridge, BRIDGE_INFO, port ? "listening on %s (port %u)" : "listening on %s", *url, port);
    }
    return (status = dial(bridge, is_transit)) ? fail(bridge, status, table, "connect") : BRIDGE_RUNNING;
}

const char *bridge_check_link(bridge_t *bridge) {
    LOCK(bridge);
    bool has_link = bridge->links > 0 || (*bridge->settings.listen && !*bridge->settings.connect);
    UNLOCK(bridge);
    if (!has_link) return "there is no link to Rebeca";
    rebeca_status_t status = rebeca_wait_active(bridge->broker, 0);
    if (status != REBECA_OK)
        return status == REBECA_REFUSED ? rebeca_last_error() : "it is not in its scopes yet";
    return bridge_check_histories(bridge);
}

void bridge_close_broker(bridge_t *bridge) {
    EACH_ROUTE(route, bridge, BRIDGE_OUTBOUND) {
        LOCK(route);
        bridge_send_receipt(route);
        UNLOCK(route);
    }
    if (rebeca_close(bridge->broker) != REBECA_OK) {
        bridge_logf(bridge, BRIDGE_WARNING, "not everything was confirmed at the end: %s",
                    rebeca_last_error());
    }
}

rebeca_custody_t bridge_custody(bridge_t *bridge) {
    rebeca_custody_t custody = {.size = sizeof custody};
    rebeca_custody(bridge->broker, &custody);
    return custody;
}

bool bridge_is_passing(rebeca_status_t status) {
    return status == REBECA_FULL || status == REBECA_NO_LINK || status == REBECA_INACTIVE ||
           status == REBECA_REFUSED || status == REBECA_TIMEOUT || status == REBECA_IO ||
           status == REBECA_NO_OUTBOX || status == REBECA_INTERNAL;
}

bool bridge_may_retry(bridge_t *bridge, rebeca_status_t status, uint32_t slice) {
    if (slice == 0 || bridge_is_stopped(bridge)) return false;
    /* The others come back without having waited. */
    if (status != REBECA_FULL && status != REBECA_NO_LINK && status != REBECA_INACTIVE) usleep(slice * 1000);
    return true;
}
