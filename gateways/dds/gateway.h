/*
 * The DDS gateway. Cyclone's threads tell of endpoints and samples through listeners. The main thread
 * makes readers and writers to suit those endpoints, and each route has a thread that converts.
 *
 * A listener takes its route's lock. So nobody who holds that makes, changes or deletes an entity.
 */

#ifndef GATEWAY_H
#define GATEWAY_H

#include "monitor.h"
#include "type.h"

/* The gateway's own attributes. */
#define TOPIC "dds.topic"
#define PARTITION "dds.partition"
#define DISPOSED "dds.disposed"
#define UNREGISTERED "dds.unregistered"
#define HISTORY "dds.history"
#define KEY "dds.key"

/* How an endpoint's user data starts, if it has the names of the systems that its samples have been in. */
#define VIA_PREFIX BRIDGE_VIA_PROPERTY "="

/* How long an orderly end waits for acknowledgements. */
#define LAST_WAIT_MS 2000
/* How soon an idle thread sees that the gateway has stopped. */
#define IDLE_MS 200

/* What a reader has to agree on with its writers. It has no padding. */
typedef struct {
    type_hash_t hash;
    bool is_reliable, is_durable, is_exclusive;
} profile_t;

typedef enum {
    /* Its type has not come yet. */
    NEW,
    /* The route has an entity for it, which has not matched it so far. */
    SERVED,
    MATCHED,
    /* Its type cannot be mapped. */
    REFUSED,
    /* It belongs to a gateway of this site. */
    OURS
} standing_t;

/* A writer that an inbound route has discovered, or a reader that an outbound one has. */
typedef struct endpoint_t {
    dds_instance_handle_t handle;
    struct endpoint_t *next;
    char *type_name, *partition, *via;
    bool has_type, takes_xcdr1;
    type_hash_t minimal_hash;
    rebeca_publish_options_t offer;
    /* The rest is under the route's lock. */
    profile_t profile;
    standing_t standing;
    uint64_t gone_at;
    /* Its samples that are not published yet. */
    size_t samples;
    /* Of the main thread. */
    dds_entity_t entity;
    bool is_reported;
    const type_t *type;
    uint64_t since, asks_at;
} endpoint_t;

typedef struct {
    bridge_t *bridge;
    /* The section [dds]. */
    dds_domainid_t domain_id;
    const char *config;

    dds_entity_t participant;
    struct ddsi_domaingv *domain;
    struct route_t *routes;
    size_t route_count;
    /* Of the main thread. */
    type_t *types;
    /* It wakes the main thread. */
    monitor_t monitor;
    bool has_news;
} gateway_t;

typedef struct route_t {
    gateway_t *gateway;
    bridge_route_t *shared;
    int direction;
    const char *topic, *type_name, *history;
    const char *const *partitions;
    size_t partition_count;
    /* Inbound the most that it requests, and outbound what it offers. */
    bool is_dds_reliable, is_durable;
    bool carries_disposals;
    int32_t depth;
    /* Outbound. A negative strength is shared ownership. */
    int32_t strength;
    uint32_t lifespan_ms, deadline_ms, lease_ms;
    bool fills_missing;

    pthread_t thread;
    monitor_t monitor;
    /* The newest first, also those that have gone not long ago. */
    endpoint_t *endpoints;
    /* The same by their handles, for tsearch. */
    void *by_handle;
    /* Of those that are there: how many are not OURS, are NEW, and are MATCHED. */
    size_t present, undecided, matched;
    /* How many have gone that were MATCHED. */
    uint64_t departures;
    /* What was last logged as `matched`. */
    size_t announced;
    struct inbound_t *inbound;
    struct outbound_t *outbound;
} route_t;

#define EACH_ROUTE(route, gateway)                                                                           \
    for (route_t *route = (gateway)->routes; route < (gateway)->routes + (gateway)->route_count; route++)

/* --- settings.c */

void read_domain(gateway_t *gateway);
void read_route(route_t *route);
/* After those two, and before there is another thread: it sets CYCLONEDDS_URI. */
void configure_cyclone(const gateway_t *gateway);
/* The start of a route's reader's or writer's QoS. */
dds_qos_t *route_qos(const route_t *route);
/* XCDR2, and before that XCDR1 if so asked. A writer uses the first. */
void set_representation(dds_qos_t *qos, bool has_xcdr1);
void set_via(dds_qos_t *qos, const char *via);

/* --- endpoint.c */

/* Makes the readers of the built-in topics, and sets `domain`. */
dds_return_t discover(gateway_t *gateway);
void wake_main(gateway_t *gateway);
/* Compares two entries of a tree that start with a handle. */
int compare_handles(const void *one, const void *other);
/* These three need the route's lock. */
endpoint_t *find_endpoint(route_t *route, dds_instance_handle_t handle);
void set_standing(route_t *route, endpoint_t *endpoint, standing_t standing);
/* Frees those that have gone long ago, or all. */
void forget_endpoints(route_t *route, bool forgets_all);

/* --- matching.c */

/* Serves the route's endpoints, and reports what is wrong. True while it waits for a type. */
bool tend(route_t *route);
/* The route's topic with this type, or an error. */
dds_entity_t make_topic(route_t *route, const type_t *type);

/* --- inbound.c, outbound.c */

void open_inbound(route_t *route);
/* From the main thread, without the lock: the reader for this writer, or an error. */
dds_entity_t serve_writer(route_t *route, const endpoint_t *writer, const type_t *type);
void *run_inbound(void *route);
/* Deletes the readers, after which the thread ends. */
void end_inbound(route_t *route);
void free_inbound(route_t *route);

void open_outbound(route_t *route);
/* Likewise the writer, which gets this type unless it is still in use with another. */
dds_entity_t serve_reader(route_t *route, const endpoint_t *reader, const type_t *type);
/* It gives NULL unless it has failed. */
void *run_outbound(void *route);
void free_outbound(route_t *route);

/* --- instances.c: what an outbound route has written and not yet disposed */

typedef struct {
    void *tree;
    bridge_buffer_t probe;
} instances_t;

void note_written(instances_t *instances, const type_t *type, const void *sample,
                  const bridge_message_t *message);
/* Whether this message ends one of them, which is then forgotten. */
bool note_ended(instances_t *instances, const type_t *type, const void *sample,
                const bridge_message_t *message);
void free_instances(instances_t *instances);

#endif
