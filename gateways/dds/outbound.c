/* From Rebeca into DDS, through one writer. On a reliable route a second thread waits for the readers. */

#include <stdlib.h>
#include <string.h>

#include "gateway.h"

/* The most samples between two flushes. */
#define BATCH 256
#define MAX_VIA_BYTES 1024
/* Discovery carries the writer's user data, on a way of its own. */
#define VIA_PAUSE_MS 100

typedef struct {
    /* 0 until a reader has given the type. */
    dds_entity_t entity;
    const type_t *type;
} target_t;

typedef struct outbound_t {
    /* Under the lock. */
    dds_entity_t writer;
    const type_t *type;
    /* The last ticket that has been sent and not accepted, or 0. */
    uint64_t flushed;
    /* The route's `departures` at the last rewind. A reader that has gone since may lack some. */
    uint64_t departures;
    bool is_xcdr1, has_ended;

    /* Of the thread. */
    target_t target;
    uint64_t written;
    size_t unflushed;
    /* The names in the writer's user data. */
    bridge_buffer_t via;
    builder_t builder;
    instances_t instances;
} outbound_t;

static dds_duration_t duration(uint32_t milliseconds) {
    return milliseconds == REBECA_FOREVER ? DDS_INFINITY : DDS_MSECS((dds_duration_t)milliseconds);
}

static void on_matched(dds_entity_t writer, const dds_publication_matched_status_t status, void *gateway) {
    (void)writer, (void)status;
    wake_main(gateway);
}

static dds_entity_t make_writer(route_t *route, const type_t *type, bool is_xcdr1) {
    dds_entity_t topic = make_topic(route, type);
    if (topic < 0) return topic;
    dds_qos_t *qos = route_qos(route);
    dds_qset_reliability(qos, route->is_dds_reliable ? DDS_RELIABILITY_RELIABLE : DDS_RELIABILITY_BEST_EFFORT,
                         DDS_MSECS(IDLE_MS));
    dds_qset_durability(qos, route->is_durable ? DDS_DURABILITY_TRANSIENT_LOCAL : DDS_DURABILITY_VOLATILE);
    dds_qset_durability_service(qos, 0, DDS_HISTORY_KEEP_LAST, route->depth, DDS_LENGTH_UNLIMITED,
                                DDS_LENGTH_UNLIMITED, DDS_LENGTH_UNLIMITED);
    dds_qset_destination_order(qos, DDS_DESTINATIONORDER_BY_SOURCE_TIMESTAMP);
    /* Things do not end because the gateway does. */
    dds_qset_writer_data_lifecycle(qos, false);
    dds_qset_lifespan(qos, duration(route->lifespan_ms));
    dds_qset_deadline(qos, duration(route->deadline_ms));
    dds_qset_liveliness(qos, DDS_LIVELINESS_AUTOMATIC, duration(route->lease_ms));
    if (route->strength >= 0) {
        dds_qset_ownership(qos, DDS_OWNERSHIP_EXCLUSIVE);
        dds_qset_ownership_strength(qos, route->strength);
    }
    set_representation(qos, is_xcdr1);
    dds_listener_t *listener = dds_create_listener(route->gateway);
    dds_lset_publication_matched(listener, on_matched);
    dds_entity_t writer = dds_create_writer(route->gateway->participant, topic, qos, listener);
    dds_delete_listener(listener);
    dds_delete_qos(qos);
    if (writer < 0) dds_delete(topic);
    return writer;
}

dds_entity_t serve_reader(route_t *route, const endpoint_t *reader, const type_t *type) {
    outbound_t *outbound = route->outbound;
    dds_entity_t old = outbound->writer;
    LOCK(route);
    bool stays =
        old && (route->matched || (outbound->type == type && (reader->takes_xcdr1 || !outbound->is_xcdr1)));
    for (const endpoint_t *it = route->endpoints; old && it; it = it->next)
        stays |= it != reader && !it->gone_at && it->standing != OURS && it->type == outbound->type;
    UNLOCK(route);
    if (stays) return old;
    bool is_xcdr1 = reader->takes_xcdr1 && type->has_xcdr1;
    dds_entity_t writer = make_writer(route, type, is_xcdr1);
    if (writer < 0) return writer;
    LOCK(route);
    outbound->writer = writer;
    outbound->type = type;
    outbound->is_xcdr1 = is_xcdr1;
    SIGNAL(route);
    UNLOCK(route);
    if (old) {
        dds_entity_t topic = dds_get_topic(old);
        dds_delete(old);
        dds_delete(topic);
    }
    return writer;
}

static void *await_readers(void *argument) {
    route_t *route = argument;
    outbound_t *outbound = route->outbound;
    LOCK(route);
    while (!outbound->has_ended) {
        uint64_t ticket = outbound->flushed, departures = outbound->departures;
        dds_entity_t writer = outbound->writer;
        if (!ticket || departures != route->departures) {
            bridge_monitor_wait(&route->monitor, UINT64_MAX);
            continue;
        }
        UNLOCK(route);
        dds_return_t status = dds_wait_for_acks(writer, DDS_MSECS(IDLE_MS));
        LOCK(route);
        if (status != DDS_RETCODE_OK || departures != route->departures) continue;
        bridge_accepted_through(route->shared, ticket);
        if (outbound->flushed == ticket) outbound->flushed = 0;
    }
    UNLOCK(route);
    return NULL;
}

static void flush(route_t *route) {
    outbound_t *outbound = route->outbound;
    if (!outbound->unflushed) return;
    outbound->unflushed = 0;
    dds_write_flush(outbound->target.entity);
    if (!bridge_route_is_reliable(route->shared)) return;
    LOCK(route);
    if (!outbound->flushed) SIGNAL(route);
    outbound->flushed = outbound->written;
    UNLOCK(route);
}

/* Whether a route that keeps its notifications until there is a reader has one. It waits a little. */
static bool wait_for_reader(route_t *route) {
    outbound_t *outbound = route->outbound;
    LOCK(route);
    if (outbound->departures != route->departures) {
        outbound->departures = route->departures;
        outbound->flushed = outbound->written = 0;
        bridge_rewind(route->shared);
    }
    bool has_reader =
        route->matched || (outbound->writer && route->is_durable && !bridge_route_is_reliable(route->shared));
    UNLOCK(route);
    if (has_reader) return true;
    flush(route);
    LOCK(route);
    if (!route->matched) bridge_monitor_wait(&route->monitor, bridge_now() + IDLE_MS);
    UNLOCK(route);
    return false;
}

/* Sets `target`, and is false if there is nobody to write for. It waits while a reader's type is coming. */
static bool aim(route_t *route) {
    outbound_t *outbound = route->outbound;
    LOCK(route);
    while (route->undecided && !route->matched && !bridge_is_stopped(route->gateway->bridge))
        bridge_monitor_wait(&route->monitor, bridge_now() + IDLE_MS);
    target_t target = {outbound->writer, outbound->type};
    bool is_heard = route->present || route->is_durable;
    UNLOCK(route);
    if (target.entity != outbound->target.entity) {
        free_instances(&outbound->instances);
        outbound->via.length = 0;
        const char *site = bridge_site(route->gateway->bridge);
        bridge_append(&outbound->via, site, strlen(site));
    }
    outbound->target = target;
    return target.entity && is_heard;
}

/* Samples have no properties, so the writer bears all names that any of them has had. NULL, or a cause. */
static const char *announce_via(route_t *route, const char *via) {
    bridge_buffer_t *names = &route->outbound->via;
    size_t before = names->length;
    if (!strcmp(via, names->data)) return NULL;
    if (strlen(via) > MAX_VIA_BYTES) return "its " BRIDGE_VIA_ATTRIBUTE " is past 1,024 bytes";
    bridge_via_merge(names, via);
    if (names->length > MAX_VIA_BYTES) {
        names->data[names->length = before] = 0;
        return "its " BRIDGE_VIA_ATTRIBUTE " would take the writer's past 1,024 bytes";
    }
    if (names->length == before) return NULL;
    flush(route);
    dds_qos_t *qos = dds_create_qos();
    set_via(qos, names->data);
    dds_return_t status = dds_set_qos(route->outbound->target.entity, qos);
    dds_delete_qos(qos);
    if (status != DDS_RETCODE_OK) return names->data[names->length = before] = 0, dds_strretcode(status);
    dds_sleepfor(DDS_MSECS(VIA_PAUSE_MS));
    return NULL;
}

static bool is_marked(const bridge_message_t *message, const char *name) {
    const rebeca_value_t *value = bridge_find(message->attributes, message->count, name);
    return value && value->type == REBECA_BOOLEAN && value->as.boolean;
}

/* Whether the end of an instance, which has come whatever the filter says, is meant for this topic. */
static bool is_own_end(route_t *route, const bridge_message_t *message, const void *key) {
    outbound_t *outbound = route->outbound;
    if (!route->carries_disposals) return false;
    return (key && note_ended(&outbound->instances, outbound->target.type, key, message)) ||
           bridge_matches_filter(route->shared);
}

typedef dds_return_t (*operation_t)(dds_entity_t writer, const void *sample, dds_time_t time);

/* A key that was disposed is unregistered too, or both sides would keep it for as long as the writer lives.
 */
static dds_return_t dispose(dds_entity_t writer, const void *key, dds_time_t time) {
    dds_return_t status = dds_dispose_ts(writer, key, time);
    return status == DDS_RETCODE_OK ? dds_unregister_instance_ts(writer, key, time) : status;
}

static void write_sample(route_t *route, const bridge_message_t *message, operation_t operation,
                         const void *sample) {
    outbound_t *outbound = route->outbound;
    const rebeca_notification_t *notification = message->notification;
    bool has_time =
        notification->is_wall_time && notification->time_us >= 0 && notification->time_us < INT64_MAX / 1000;
    dds_time_t time = has_time ? notification->time_us * 1000 : dds_time();
    dds_return_t status;
    do {
        status = operation(outbound->target.entity, sample, time);
    } while (status == DDS_RETCODE_TIMEOUT && !bridge_is_stopped(route->gateway->bridge));
    bool is_reliable = bridge_route_is_reliable(route->shared);
    if (status == DDS_RETCODE_OK) {
        outbound->written = message->ticket;
        if (!is_reliable) bridge_accepted(route->shared, message->ticket);
        if (++outbound->unflushed == BATCH) flush(route);
    } else if (status != DDS_RETCODE_TIMEOUT && dds_get_topic(outbound->target.entity) > 0) {
        bridge_reject_outbound(route->shared, dds_strretcode(status));
    } else if (!is_reliable) {
        bridge_dropped(route->shared, 1, "its writer has ended");
    }
}

static void forward(route_t *route, const bridge_message_t *message) {
    outbound_t *outbound = route->outbound;
    operation_t operation = is_marked(message, DISPOSED)       ? dispose
                            : is_marked(message, UNREGISTERED) ? dds_unregister_instance_ts
                                                               : dds_write_ts;
    bool is_end = operation != dds_write_ts;
    if (!aim(route)) {
        /* On a reliable route, the reader's departure has it come again. */
        if (bridge_route_is_reliable(route->shared)) return;
        if (is_end && !is_own_end(route, message, NULL)) {
            bridge_pass_over(route->shared);
        } else {
            bridge_dropped(route->shared, 1, "the topic has no reader");
        }
        return;
    }
    const type_t *type = outbound->target.type;
    void *sample = to_sample(&outbound->builder, type, message->attributes, message->count, is_end);
    if (is_end && !is_own_end(route, message, sample)) {
        bridge_pass_over(route->shared);
        return;
    }
    const char *cause = sample ? announce_via(route, message->via) : outbound->builder.cause;
    if (cause) {
        char *full = bridge_format("it is no %s: %s", type->name, cause);
        bridge_reject_outbound(route->shared, sample ? cause : full);
        free(full);
        return;
    }
    if (!is_end && route->carries_disposals) note_written(&outbound->instances, type, sample, message);
    write_sample(route, message, operation, sample);
}

void *run_outbound(void *argument) {
    route_t *route = argument;
    outbound_t *outbound = route->outbound;
    bridge_t *bridge = route->gateway->bridge;
    bool is_reliable = bridge_route_is_reliable(route->shared);
    pthread_t waiter;
    if (is_reliable && !bridge_start_thread(bridge, &waiter, await_readers, route)) return route;
    while (!bridge_is_stopped(bridge)) {
        if ((is_reliable || route->history) && !wait_for_reader(route)) continue;
        const bridge_message_t *message = bridge_receive(route->shared, outbound->unflushed ? 0 : IDLE_MS);
        if (message) {
            forward(route, message);
        } else {
            flush(route);
        }
    }
    flush(route);
    if (!is_reliable) return NULL;
    bridge_drain(route->shared, LAST_WAIT_MS);
    LOCK(route);
    outbound->has_ended = true;
    SIGNAL(route);
    UNLOCK(route);
    pthread_join(waiter, NULL);
    return NULL;
}

void open_outbound(route_t *route) {
    route->outbound = bridge_allocate(sizeof *route->outbound);
    route->outbound->builder.fills_missing = route->fills_missing;
}

void free_outbound(route_t *route) {
    builder_free(&route->outbound->builder);
    free_instances(&route->outbound->instances);
    free(route->outbound->via.data);
    free(route->outbound);
}
