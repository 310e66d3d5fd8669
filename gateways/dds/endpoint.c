/* Keeps each route's list of the other side's endpoints. Cyclone tells of one before it matches it. */

#include <dds/ddsi/ddsi_serdata.h>
#include <dds/ddsi/ddsi_xt_impl.h>
#include <dds/ddsi/q_misc.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "gateway.h"

/* A writer's instances end a little after it does. */
#define REMEMBERED_MS 30000

int compare_handles(const void *one, const void *other) {
    dds_instance_handle_t left = *(const dds_instance_handle_t *)one,
                          right = *(const dds_instance_handle_t *)other;
    return (left > right) - (left < right);
}

void wake_main(gateway_t *gateway) {
    LOCK(gateway);
    gateway->has_news = true;
    SIGNAL(gateway);
    UNLOCK(gateway);
}

endpoint_t *find_endpoint(route_t *route, dds_instance_handle_t handle) {
    endpoint_t **found = tfind(&handle, &route->by_handle, compare_handles);
    return found ? *found : NULL;
}

/* Adds it to the route's counts, or takes it out of them. */
static void tally(route_t *route, const endpoint_t *endpoint, int step) {
    if (endpoint->gone_at || endpoint->standing == OURS) return;
    route->present += (size_t)step;
    if (endpoint->standing == NEW) route->undecided += (size_t)step;
    if (endpoint->standing == MATCHED) route->matched += (size_t)step;
}

void set_standing(route_t *route, endpoint_t *endpoint, standing_t standing) {
    tally(route, endpoint, -1);
    endpoint->standing = standing;
    endpoint->since = bridge_now();
    tally(route, endpoint, 1);
    SIGNAL(route);
}

void forget_endpoints(route_t *route, bool forgets_all) {
    uint64_t now = bridge_now();
    for (endpoint_t **link = &route->endpoints, *it; (it = *link);) {
        if (!forgets_all && (!it->gone_at || it->samples || now < it->gone_at + REMEMBERED_MS)) {
            link = &it->next;
            continue;
        }
        *link = it->next;
        if (find_endpoint(route, it->handle) == it) tdelete(it, &route->by_handle, compare_handles);
        free(it->type_name);
        free(it->partition);
        free(it->via);
        free(it);
    }
}

/* The name of a partition that both are in, or NULL. A pattern matches only a name. */
static const char *shared_name(const char *own, const char *other) {
    bool is_own_pattern = strpbrk(own, "*?"), is_other_pattern = strpbrk(other, "*?");
    if (is_own_pattern) return !is_other_pattern && ddsi2_patmatch(own, other) ? other : NULL;
    return ddsi2_patmatch(other, own) ? own : NULL;
}

/* A copy of the first such name, or NULL. */
static char *shared_partition(const route_t *route, const dds_qos_t *qos) {
    uint32_t count = 0;
    char **names = NULL;
    const char *name = NULL;
    dds_qget_partition(qos, &count, &names);
    for (size_t own = 0; !name && (own == 0 || own < route->partition_count); own++) {
        for (size_t other = 0; !name && (other == 0 || other < count); other++)
            name =
                shared_name(route->partition_count ? route->partitions[own] : "", count ? names[other] : "");
    }
    char *copy = name ? bridge_format("%s", name) : NULL;
    while (count) dds_free(names[--count]);
    dds_free(names);
    return copy;
}

/* 0 for what is infinite, or too long to say. */
static uint32_t milliseconds(dds_duration_t duration) {
    return duration / DDS_MSECS(1) >= UINT32_MAX - 1
               ? 0
               : (uint32_t)((duration + DDS_MSECS(1) - 1) / DDS_MSECS(1));
}

static rebeca_publish_options_t offer_of(const route_t *route, const dds_qos_t *qos, bool is_exclusive) {
    rebeca_publish_options_t offer = {.size = sizeof offer};
    dds_duration_t duration;
    dds_liveliness_kind_t liveliness;
    int32_t number;
    if (dds_qget_lifespan(qos, &duration)) offer.time_to_live_ms = milliseconds(duration);
    if (dds_qget_deadline(qos, &duration)) offer.deadline_ms = milliseconds(duration);
    if (dds_qget_latency_budget(qos, &duration)) offer.latency_budget_ms = milliseconds(duration);
    /* The other kinds are renewed without samples. */
    if (dds_qget_liveliness(qos, &liveliness, &duration) && liveliness == DDS_LIVELINESS_MANUAL_BY_TOPIC)
        offer.lease_ms = milliseconds(duration);
    if (is_exclusive && dds_qget_ownership_strength(qos, &number) && number > 0)
        offer.strength = (uint32_t)number;
    if (dds_qget_transport_priority(qos, &number) && number > 0 && !bridge_route_is_reliable(route->shared))
        offer.priority = REBECA_PRIORITY_URGENT;
    return offer;
}

static void read_qos(const route_t *route, const dds_qos_t *qos, endpoint_t *endpoint) {
    profile_t *profile = &endpoint->profile;
    dds_reliability_kind_t reliability;
    dds_durability_kind_t durability;
    dds_ownership_kind_t ownership;
    profile->is_reliable = route->is_dds_reliable && dds_qget_reliability(qos, &reliability, NULL) &&
                           reliability == DDS_RELIABILITY_RELIABLE;
    profile->is_durable =
        route->is_durable && dds_qget_durability(qos, &durability) && durability != DDS_DURABILITY_VOLATILE;
    profile->is_exclusive = dds_qget_ownership(qos, &ownership) && ownership == DDS_OWNERSHIP_EXCLUSIVE;
    endpoint->offer = offer_of(route, qos, profile->is_exclusive);

    uint32_t count = 0;
    dds_data_representation_id_t *representations = NULL;
    dds_qget_data_representation(qos, &count, &representations);
    endpoint->takes_xcdr1 = !count;
    while (count) endpoint->takes_xcdr1 |= representations[--count] == DDS_DATA_REPRESENTATION_XCDR1;
    dds_free(representations);

    void *data = NULL;
    /* Cyclone puts a zero after it. */
    if (dds_qget_userdata(qos, &data, &(size_t){0}) && data && !strncmp(data, VIA_PREFIX, strlen(VIA_PREFIX)))
        endpoint->via = bridge_format("%s", (char *)data + strlen(VIA_PREFIX));
    dds_free(data);
}

/* NULL if it is not for this route. */
static endpoint_t *make_endpoint(const route_t *route, dds_builtintopic_endpoint_t *data) {
    if (strcmp(route->topic, data->topic_name) ||
        (route->type_name && strcmp(route->type_name, data->type_name)))
        return NULL;
    char *partition = shared_partition(route, data->qos);
    if (!partition) return NULL;
    endpoint_t *endpoint = bridge_allocate(sizeof *endpoint);
    endpoint->partition = partition;
    endpoint->type_name = bridge_format("%s", data->type_name);
    endpoint->since = bridge_now();
    read_qos(route, data->qos, endpoint);
    if (bridge_is_echo(route->gateway->bridge, endpoint->via)) endpoint->standing = OURS;
    const dds_typeinfo_t *information = NULL;
    if (dds_builtintopic_get_endpoint_type_info(data, &information) == DDS_RETCODE_OK && information) {
        const DDS_XTypes_TypeIdentifier *complete = &information->x.complete.typeid_with_size.type_id,
                                        *minimal = &information->x.minimal.typeid_with_size.type_id;
        if ((endpoint->has_type = complete->_d == DDS_XTypes_EK_COMPLETE))
            memcpy(&endpoint->profile.hash, complete->_u.equivalence_hash, sizeof(type_hash_t));
        if (minimal->_d == DDS_XTypes_EK_MINIMAL)
            memcpy(&endpoint->minimal_hash, minimal->_u.equivalence_hash, sizeof(type_hash_t));
    }
    return endpoint;
}

/* A change of QoS makes a new entry, as samples in the queue still use the old one. */
static void update(route_t *route, dds_builtintopic_endpoint_t *data, const dds_sample_info_t *info) {
    bool is_alive = info->instance_state == DDS_IST_ALIVE;
    endpoint_t *fresh = is_alive && info->valid_data ? make_endpoint(route, data) : NULL;
    if (is_alive && !fresh) return;
    LOCK(route);
    endpoint_t *old = find_endpoint(route, info->instance_handle);
    if (old && !old->gone_at) {
        tally(route, old, -1);
        old->gone_at = bridge_now();
        route->departures += !fresh && old->standing == MATCHED;
        if (fresh && fresh->standing == NEW && old->standing == MATCHED) {
            fresh->standing = MATCHED;
            fresh->profile.hash = old->profile.hash;
        }
    }
    if (fresh) {
        fresh->handle = info->instance_handle;
        fresh->next = route->endpoints;
        route->endpoints = fresh;
        tally(route, fresh, 1);
        endpoint_t **entry = tsearch(fresh, &route->by_handle, compare_handles);
        if (!entry) abort();
        *entry = fresh;
    }
    if (old || fresh) SIGNAL(route);
    UNLOCK(route);
    if (old || fresh) wake_main(route->gateway);
}

static void take_endpoints(gateway_t *gateway, dds_entity_t reader, int direction) {
    dds_sample_info_t info;
    for (void *data = NULL; dds_take(reader, &data, &info, 1, 1) > 0; data = NULL) {
        EACH_ROUTE(route, gateway) {
            if (route->direction == direction) update(route, data, &info);
        }
        dds_return_loan(reader, &data, 1);
    }
}

static void on_writers(dds_entity_t reader, void *gateway) {
    take_endpoints(gateway, reader, BRIDGE_INBOUND);
}
static void on_readers(dds_entity_t reader, void *gateway) {
    take_endpoints(gateway, reader, BRIDGE_OUTBOUND);
}

static dds_entity_t listen_to(gateway_t *gateway, dds_entity_t topic, dds_on_data_available_fn on_data) {
    dds_listener_t *listener = dds_create_listener(gateway);
    dds_lset_data_available(listener, on_data);
    dds_entity_t reader = dds_create_reader(gateway->participant, topic, NULL, listener);
    dds_delete_listener(listener);
    return reader;
}

/* Cyclone has no call that gives its state of a domain, but each sample's type points to it. */
static dds_return_t find_domain(gateway_t *gateway) {
    struct ddsi_serdata *own;
    dds_sample_info_t info;
    dds_entity_t reader =
        dds_create_reader(gateway->participant, DDS_BUILTIN_TOPIC_DCPSPARTICIPANT, NULL, NULL);
    if (reader < 0) return reader;
    dds_return_t count = dds_takecdr(reader, &own, 1, &info,
                                     DDS_ANY_SAMPLE_STATE | DDS_ANY_VIEW_STATE | DDS_ALIVE_INSTANCE_STATE);
    if (count == 1) {
        gateway->domain = ddsrt_atomic_ldvoidp(&own->type->gv);
        ddsi_serdata_unref(own);
        teach_kinds(gateway->domain);
    }
    dds_delete(reader);
    return count == 1 ? DDS_RETCODE_OK : DDS_RETCODE_ERROR;
}

dds_return_t discover(gateway_t *gateway) {
    dds_return_t status = find_domain(gateway);
    if (status >= 0) status = listen_to(gateway, DDS_BUILTIN_TOPIC_DCPSPUBLICATION, on_writers);
    if (status >= 0) status = listen_to(gateway, DDS_BUILTIN_TOPIC_DCPSSUBSCRIPTION, on_readers);
    return status;
}
