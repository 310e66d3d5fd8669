/*
 * From Rebeca to JetStream. A message is accepted once the stream has acknowledged it. After any doubt the
 * route starts over from its session, and the stream drops what it has by the message's id.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gateway.h"

/* The most messages between two looks at the connection. */
#define BATCH 256

typedef struct {
    /* The library's, and NULL once it is answered. */
    natsMsg *message;
    uint64_t ticket;
} flight_t;

/* The route's state, under its lock. */
typedef struct {
    /* Answers for any other are late. */
    jsCtx *jetstream;
    char failure[256];
    /* The last connection has left messages unanswered, so they go singly until one is accepted. */
    bool is_wary;
    /* When the oldest became that, and how many the library keeps that will never be answered. */
    uint64_t waiting_since, abandoned;
    /* A ring with those from `oldest` up to `next`. */
    uint64_t oldest, next;
    uint32_t capacity;
    flight_t ring[];
} flights_t;

static flight_t *flight(flights_t *flights, uint64_t number) {
    return &flights->ring[number % flights->capacity];
}

/* With the lock. Gives the ticket. They are mostly answered in order, so the search is short. */
static uint64_t land(route_t *route, const natsMsg *message) {
    flights_t *flights = route->state;
    uint64_t number = flights->oldest;
    while (number < flights->next && flight(flights, number)->message != message) number++;
    if (number == flights->next) return 0;
    flight(flights, number)->message = NULL;
    if (number == flights->oldest) flights->waiting_since = bridge_now();
    while (flights->oldest < flights->next && !flight(flights, flights->oldest)->message) flights->oldest++;
    SIGNAL(route);
    return flight(flights, number)->ticket;
}

static void refuse(route_t *route, uint64_t ticket, natsMsg *message, const char *reason) {
    bridge_buffer_t cause = {0};
    bridge_appendf(&cause, "the server refuses it: %s", reason);
    const char *via = "";
    natsMsgHeader_Get(message, BRIDGE_VIA_PROPERTY, &via);
    bridge_refused(route->shared, ticket, cause.data, via, natsMsg_GetData(message),
                   (size_t)natsMsg_GetDataLength(message));
    free(cause.data);
}

static void on_answer(jsCtx *jetstream, natsMsg *message, jsPubAck *ack, jsPubAckErr *error, void *user) {
    route_t *route = user;
    flights_t *flights = route->state;
    uint64_t ticket = 0;
    (void)ack;
    LOCK(route);
    if (jetstream == flights->jetstream && (!error || error->ErrCode == JSStreamMessageExceedsMaximumErr)) {
        ticket = land(route, message);
        flights->is_wary = false;
    } else if (jetstream == flights->jetstream) {
        snprintf(flights->failure, sizeof flights->failure, "the stream takes no messages: %s",
                 error->ErrText);
        /* The message is about to be destroyed, so nothing may look at the ring again. */
        flights->jetstream = NULL;
        SIGNAL(route);
    }
    UNLOCK(route);
    if (ticket && error) refuse(route, ticket, message, error->ErrText);
    if (ticket && !error) bridge_accepted(route->shared, ticket);
    natsMsg_Destroy(message);
}

/* With the lock. The server answers a forbidden message only with a complaint that quotes its subject. */
static bool refuse_if_forbidden(connection_t *connection) {
    route_t *route = connection->route;
    flights_t *flights = route->state;
    natsMsg *message = flight(flights, flights->oldest)->message;
    const char *violation = connection_violation(connection->client);
    if (!violation) return false;
    bridge_buffer_t quoted = {0};
    bridge_append_quoted(&quoted, natsMsg_GetSubject(message), strlen(natsMsg_GetSubject(message)));
    bool is_forbidden = strstr(violation, quoted.data);
    free(quoted.data);
    if (!is_forbidden) return false;
    uint64_t since = flights->waiting_since;
    refuse(route, land(route, message), message, violation);
    /* The next one has waited too. */
    flights->waiting_since = since;
    if (++flights->abandoned > flights->capacity) connection_fail(connection, "%s", violation);
    return true;
}

/* With the lock: fails the connection if an answer has failed or is overdue. */
static void review(connection_t *connection) {
    flights_t *flights = connection->route->state;
    if (*flights->failure) connection_fail(connection, "%s", flights->failure);
    while (!*connection->failure && flights->oldest < flights->next) {
        uint64_t waited = bridge_now() - flights->waiting_since;
        if (waited >= IDLE_MS && refuse_if_forbidden(connection)) continue;
        if (waited > connection->route->cluster->timeout_ms)
            connection_fail(connection, "the stream does not answer");
        break;
    }
}

/* How many may be sent now, after a short wait for the first. */
static uint64_t wait_for_room(connection_t *connection, bool *is_wary) {
    route_t *route = connection->route;
    flights_t *flights = route->state;
    LOCK(route);
    if (!*flights->failure && flights->next - flights->oldest >= (flights->is_wary ? 1 : flights->capacity))
        route_wait(route);
    review(connection);
    uint64_t most = (*is_wary = flights->is_wary) ? 1 : flights->capacity,
             flying = flights->next - flights->oldest;
    UNLOCK(route);
    return *connection->failure || flying >= most ? 0 : most - flying;
}

static void publish(connection_t *connection, const subjects_t *stored,
                    const bridge_message_t *notification) {
    route_t *route = connection->route;
    flights_t *flights = route->state;
    if (!convert_notification(route, notification)) return;
    if (!subjects_cover(stored, route->address.data)) {
        bridge_reject_outbound(route->shared, "the stream does not take its subject");
        return;
    }
    natsMsg *message = make_message(route, notification);
    LOCK(route);
    if (flights->oldest == flights->next) flights->waiting_since = bridge_now();
    *flight(flights, flights->next++) = (flight_t){message, notification->ticket};
    UNLOCK(route);
    natsStatus status = js_PublishMsgAsync(connection->jetstream, &message, NULL);
    if (status == NATS_MAX_PAYLOAD) {
        LOCK(route);
        land(route, message);
        UNLOCK(route);
        bridge_reject_outbound(route->shared, TOO_LARGE);
    } else {
        connection_check(connection, status, "publish");
    }
    natsMsg_Destroy(message);
}

static void publish_all(connection_t *connection, const subjects_t *stored) {
    bridge_route_t *shared = connection->route->shared;
    while (connection_lasts(connection)) {
        bool is_wary;
        uint64_t room = wait_for_room(connection, &is_wary);
        /* So that a stream which refuses each attempt does not count as up in between. */
        if (!is_wary) connection_report(connection);
        for (uint64_t count = 0; count < room && count < BATCH && !*connection->failure; count++) {
            const bridge_message_t *notification = bridge_receive(shared, count ? 0 : IDLE_MS);
            if (!notification && !count) connection_report(connection);
            if (!notification) break;
            publish(connection, stored, notification);
        }
    }
}

/* Takes the last answers, if they can still come. */
static void finish(connection_t *connection) {
    route_t *route = connection->route;
    flights_t *flights = route->state;
    uint64_t deadline = *connection->failure ? 0 : bridge_now() + LAST_WAIT_MS;
    LOCK(route);
    while (flights->jetstream && flights->oldest < flights->next && bridge_now() < deadline)
        route_wait(route);
    flights->is_wary |= flights->oldest < flights->next;
    flights->oldest = flights->next;
    flights->jetstream = NULL;
    flights->abandoned = 0;
    *flights->failure = 0;
    UNLOCK(route);
}

void serve_stream_outbound(connection_t *connection) {
    route_t *route = connection->route;
    subjects_t stored = {0};
    if (!route->state) {
        uint32_t capacity = bridge_route_window(route->shared);
        flights_t *flights = route->state = bridge_allocate(sizeof *flights + capacity * sizeof(flight_t));
        flights->capacity = capacity;
    }
    jsOptions options;
    jsOptions_Init(&options);
    options.PublishAsync.AckHandler = on_answer;
    options.PublishAsync.AckHandlerClosure = route;
    if (connection_open(connection, NULL, NULL) && open_stream(connection, &options, &stored)) {
        LOCK(route);
        ((flights_t *)route->state)->jetstream = connection->jetstream;
        UNLOCK(route);
        publish_all(connection, &stored);
        finish(connection);
    }
    subjects_clear(&stored);
    connection_close(connection);
    if (!bridge_is_stopped(route->cluster->bridge)) bridge_rewind(route->shared);
}
