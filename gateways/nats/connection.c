/* A connection to one of the cluster's servers. The library never reconnects, since that hides losses. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gateway.h"

#define BUFFER_BYTES (64 << 10)

void connection_fail(connection_t *connection, const char *format, ...) {
    if (*connection->failure) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(connection->failure, sizeof connection->failure, format, arguments);
    va_end(arguments);
}

/* The library's details, without the place in its source that they start with. */
static const char *explain(natsStatus status) {
    natsStatus last = NATS_OK;
    const char *text = nats_GetLastError(&last);
    if (last != status || !text || !*text) return natsStatus_GetText(status);
    return *text == '(' && strstr(text, "): ") ? strstr(text, "): ") + 3 : text;
}

bool connection_check(connection_t *connection, natsStatus status, const char *doing) {
    if (status == NATS_OK) return !*connection->failure;
    const char *cause = explain(status), *violation = connection_violation(connection->client);
    if (status == NATS_TIMEOUT) cause = violation ? violation : "there is no answer";
    connection_fail(connection, "cannot %s: %s", doing, cause);
    return false;
}

const char *connection_violation(natsConnection *client) {
    const char *text;
    return client && natsConnection_GetLastError(client, &text) == NATS_NOT_PERMITTED ? text : NULL;
}

/* Without it, the library writes to stderr. */
static void on_error(natsConnection *client, natsSubscription *subscription, natsStatus status, void *user) {
    (void)client, (void)subscription, (void)status, (void)user;
}

static natsStatus set_login(natsOptions *options, const cluster_t *cluster) {
    if (cluster->username) return natsOptions_SetUserInfo(options, cluster->username, cluster->password);
    if (cluster->token) return natsOptions_SetToken(options, cluster->token);
    if (cluster->nkey) return natsOptions_SetNKeyFromSeed(options, cluster->nkey, cluster->seed_file);
    if (!cluster->credentials_file) return NATS_OK;
    return natsOptions_SetUserCredentialsFromFiles(options, cluster->credentials_file, NULL);
}

static natsStatus set_tls(natsOptions *options, const bridge_tls_t *files) {
    natsStatus status = natsOptions_SetSecure(options, true);
    if (!status && files->ca_file) status = natsOptions_LoadCATrustedCertificates(options, files->ca_file);
    if (!status && files->certificate_file)
        status = natsOptions_LoadCertificatesChain(options, files->certificate_file, files->key_file);
    return status;
}

static natsStatus set_options(natsOptions *options, const route_t *route) {
    const cluster_t *cluster = route->cluster;
    bridge_buffer_t name = {0};
    bridge_appendf(&name, "%s/%s", bridge_name(cluster->bridge), bridge_route_name(route->shared));
    natsStatus status = natsOptions_SetName(options, name.data);
    free(name.data);
    natsOptions_SetAllowReconnect(options, false);
    natsOptions_SetErrorHandler(options, on_error, NULL);
    natsOptions_SetIOBufSize(options, BUFFER_BYTES);
    natsOptions_SetTimeout(options, cluster->timeout_ms);
    natsOptions_SetWriteDeadline(options, cluster->timeout_ms);
    natsOptions_SetPingInterval(options, cluster->keepalive_ms);
    natsOptions_SetMaxPingsOut(options, (int)(cluster->timeout_ms / cluster->keepalive_ms) + 1);
    if (!status) status = set_login(options, cluster);
    return !status && cluster->has_tls ? set_tls(options, &cluster->tls) : status;
}

/* One server at a time, so that a stop need not wait for all. The first is any, to spread the load. */
static void dial(connection_t *connection, natsOptions *options) {
    const cluster_t *cluster = connection->route->cluster;
    size_t first = (size_t)(nats_NowInNanoSeconds() / 1000);
    connection_t attempt = {0};
    for (size_t i = 0; i < cluster->url_count && !bridge_is_stopped(cluster->bridge); i++) {
        natsStatus status = natsOptions_SetURL(options, cluster->urls[(first + i) % cluster->url_count]);
        if (!status) status = natsConnection_Connect(&connection->client, options);
        if (!status) return;
        /* A server that refuses says more than one that is down. */
        if (status != NATS_NO_SERVER) connection_check(&attempt, status, "connect");
    }
    connection_fail(connection, "%s", *attempt.failure ? attempt.failure : "no server takes the connection");
}

bool connection_open(connection_t *connection, natsStatus (*prepare)(natsOptions *, void *), void *user) {
    natsOptions *options = NULL;
    natsStatus status = natsOptions_Create(&options);
    if (!status) status = set_options(options, connection->route);
    if (!status && prepare) status = prepare(options, user);
    if (connection_check(connection, status, "prepare the connection")) dial(connection, options);
    natsOptions_Destroy(options);
    return !*connection->failure;
}

bool connection_lasts(connection_t *connection) {
    if (!*connection->failure && natsConnection_IsClosed(connection->client)) {
        const char *text = "";
        natsStatus status = natsConnection_GetLastError(connection->client, &text);
        if (status && !*text) text = natsStatus_GetText(status);
        connection_fail(connection, "the connection has ended%s%s", *text ? ": " : "", text);
    }
    return !*connection->failure && !bridge_is_stopped(connection->route->cluster->bridge);
}

void connection_report(connection_t *connection) {
    if (connection_lasts(connection)) bridge_route_up(connection->route->shared);
}

void connection_close(connection_t *connection) {
    bridge_route_down(connection->route->shared, connection->failure);
    jsCtx_Destroy(connection->jetstream);
    natsConnection_Destroy(connection->client);
}
