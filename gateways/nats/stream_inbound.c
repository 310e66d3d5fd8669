/*
 * From JetStream into Rebeca. The route's thread fetches and publishes, and a second one acknowledges what
 * is safe. Each message is acknowledged alone: one for all before it would cover those that a dying server
 * has lost on their way.
 */

#include <unistd.h>

#include "gateway.h"

#define FETCH_MESSAGES 1024
#define FETCH_BYTES (8 << 20)
#define FETCH_MS 500
/* It remembers so many windows of messages, and so many more. A repeat comes only after `ack_wait`. */
#define REMEMBERED_WINDOWS 8
#define REMEMBERED_MESSAGES 65536

/* A message that was published. Its time tells it from one of an earlier stream of that name. */
typedef struct {
    uint64_t sequence, number;
    int64_t time;
} known_t;

/* The route's state: what it has published, so that it publishes nothing twice while the gateway runs. */
typedef struct {
    /* They number the messages in the window. `settled` is atomic. */
    uint64_t published, settled;
    size_t capacity;
    known_t known[];
} memory_t;

typedef struct {
    route_t *route;
    /* Atomic: nothing more is published. */
    bool is_done;
} acknowledger_t;

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

/* However the connection fares, this leaves the window empty, unless the gateway stops. */
static void *acknowledge(void *argument) {
    acknowledger_t *acknowledger = argument;
    route_t *route = acknowledger->route;
    memory_t *memory = route->state;
    uint64_t tokens[FETCH_MESSAGES], deadline = UINT64_MAX;
    while (!(LOAD(acknowledger->is_done) && memory->settled == memory->published) &&
           bridge_now() < deadline) {
        size_t count = bridge_settled(route->shared, tokens, FETCH_MESSAGES, IDLE_MS);
        LOCK(route);
        __atomic_fetch_add(&memory->settled, count, __ATOMIC_RELEASE);
        SIGNAL(route);
        UNLOCK(route);
        for (size_t i = 0; i < count; i++) {
            natsMsg_Ack((natsMsg *)(uintptr_t)tokens[i], NULL);
            natsMsg_Destroy((natsMsg *)(uintptr_t)tokens[i]);
        }
        if (!bridge_is_stopped(route->cluster->bridge)) continue;
        if (deadline == UINT64_MAX && LOAD(acknowledger->is_done)) deadline = bridge_now() + LAST_WAIT_MS;
        /* Now the bridge does not wait while the window is empty. */
        if (!count) usleep(1000);
    }
    nats_ReleaseThreadMemory();
    return NULL;
}

/* Says whether the message has gone into the window. */
static bool take(connection_t *connection, natsMsg *message) {
    route_t *route = connection->route;
    memory_t *memory = route->state;
    jsMsgMetaData *origin;
    /* The library hands on some of the server's notices as if they were messages. */
    if (natsMsg_GetMetaData(&origin, message) != NATS_OK) return false;
    known_t it = {origin->Sequence.Stream, memory->published + 1, origin->Timestamp};
    known_t *known = &memory->known[it.sequence % memory->capacity];
    jsMsgMetaData_Destroy(origin);
    if (known->sequence == it.sequence && known->time == it.time) {
        /* While the first delivery is in the window, its acknowledgement is still to come. */
        if (known->number <= LOAD(memory->settled)) natsMsg_Ack(message, NULL);
        return false;
    }
    /* The consumer's subject may be wider than the route's. */
    if (!bridge_template_capture(route->subject, natsMsg_GetSubject(message), NULL)) {
        natsMsg_Ack(message, NULL);
        return false;
    }
    int outcome;
    while ((outcome = publish_message(route, message, (uintptr_t)message, IDLE_MS)) == BRIDGE_AGAIN) {
        connection_report(connection);
        if (*connection->failure) break;
    }
    if (outcome != BRIDGE_OK) return connection_fail(connection, "the gateway stops"), false;
    *known = it;
    memory->published++;
    return true;
}

/* How many to fetch, after a short wait for room. They fit the window, so a stop leaves none behind. */
static int wait_for_room(route_t *route) {
    const memory_t *memory = route->state;
    uint32_t window = bridge_route_window(route->shared), half = (window + 1) / 2;
    uint32_t batch = half < FETCH_MESSAGES ? half : FETCH_MESSAGES;
    LOCK(route);
    if (memory->published - memory->settled + batch > window) route_wait(route);
    bool has_room = memory->published - memory->settled + batch <= window;
    UNLOCK(route);
    return has_room ? (int)batch : 0;
}

/* Gives the fetch's status. The server answers as soon as it has any message. */
static natsStatus fetch(connection_t *connection, natsSubscription *subscription, int batch) {
    jsFetchRequest request = {
        .Expires = FETCH_MS * NS_PER_MS,
        .Batch = batch,
        .MaxBytes = FETCH_BYTES + natsConnection_GetMaxPayload(connection->client),
        .NoWait = true,
    };
    natsMsgList list = {0};
    natsStatus status = natsSubscription_FetchRequest(&list, subscription, &request);
    for (int i = 0; i < list.Count && !*connection->failure; i++) {
        if (take(connection, list.Msgs[i])) list.Msgs[i] = NULL;
    }
    natsMsgList_Destroy(&list);
    return status;
}

static jsConsumerInfo *find_consumer(connection_t *connection) {
    const route_t *route = connection->route;
    jsConsumerInfo *info = NULL;
    natsStatus status =
        js_GetConsumerInfo(&info, connection->jetstream, route->stream, route->consumer.data, NULL, NULL);
    connection_check(connection, status, "find the consumer");
    return info;
}

static void fetch_all(connection_t *connection, natsSubscription *subscription) {
    const cluster_t *cluster = connection->route->cluster;
    for (uint64_t heard_at = bridge_now(); connection_lasts(connection);) {
        connection_report(connection);
        int batch = wait_for_room(connection->route);
        if (!batch) continue;
        natsStatus status = fetch(connection, subscription, batch);
        bool is_quiet = status == NATS_TIMEOUT || status == NATS_NOT_FOUND;
        if (status == NATS_OK) heard_at = bridge_now();
        if (status == NATS_OK || (is_quiet && bridge_now() - heard_at < cluster->keepalive_ms) ||
            !connection_lasts(connection))
            continue;
        const char *violation = connection_violation(connection->client);
        if (violation) connection_fail(connection, "cannot read the consumer: %s", violation);
        /* A consumer that is gone or has no leader is as quiet as one without messages. */
        jsConsumerInfo_Destroy(find_consumer(connection));
        if (!is_quiet) bridge_pause(cluster->bridge, 0);
        heard_at = bridge_now();
    }
}

/* The server repeats what an earlier connection has left only after `ack_wait`. Later ones would overtake. */
static void wait_for_repeats(connection_t *connection) {
    uint64_t deadline = bridge_now() + connection->route->ack_wait_ms + IDLE_MS, last = 0;
    while (connection_lasts(connection) && bridge_now() < deadline) {
        jsConsumerInfo *info = find_consumer(connection);
        if (info && !last) last = info->Delivered.Stream;
        /* They may be those of another gateway, which is at work on them. */
        bool is_clear = !info || info->NumAckPending == 0 || info->AckFloor.Stream >= last;
        jsConsumerInfo_Destroy(info);
        if (is_clear) return;
        connection_report(connection);
        bridge_pause(connection->route->cluster->bridge, 2);
    }
}

static void serve(connection_t *connection, natsSubscription *subscription) {
    acknowledger_t acknowledger = {.route = connection->route};
    pthread_t thread;
    if (pthread_create(&thread, NULL, acknowledge, &acknowledger)) {
        connection_fail(connection, "cannot start a thread");
        return;
    }
    fetch_all(connection, subscription);
    /* Rebeca may take long to empty the window. */
    bridge_route_down(connection->route->shared, connection->failure);
    __atomic_store_n(&acknowledger.is_done, true, __ATOMIC_RELEASE);
    pthread_join(thread, NULL);
    natsConnection_FlushTimeout(connection->client, LAST_WAIT_MS);
}

void serve_stream_inbound(connection_t *connection) {
    route_t *route = connection->route;
    natsSubscription *subscription = NULL;
    subjects_t stored = {0};
    if (!route->state) {
        size_t capacity = (size_t)REMEMBERED_WINDOWS * bridge_route_window(route->shared) + REMEMBERED_MESSAGES;
        memory_t *memory = route->state = bridge_allocate(sizeof *memory + capacity * sizeof(known_t));
        memory->capacity = capacity;
    }
    if (connection_open(connection, NULL, NULL) && open_stream(connection, NULL, &stored))
        subscription = open_consumer(connection, &stored);
    wait_for_repeats(connection);
    if (connection_lasts(connection)) serve(connection, subscription);
    natsSubscription_Destroy(subscription);
    subjects_clear(&stored);
    connection_close(connection);
}
