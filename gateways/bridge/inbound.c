/* From the peer into Rebeca: publishing, and the window of what is not safe yet. */

#include <stdlib.h>
#include <string.h>

#include "internal.h"

/* Most messages fit, and need no allocation. */
#define FEW_ATTRIBUTES 64
/* For this long after the stop, a gateway can finish the batch that it has begun. */
#define LAST_MS 1000

static void ignore(rebeca_t *broker, const rebeca_notification_t *notification, void *user) {
    (void)broker, (void)notification, (void)user;
}

/* The library matches loose attributes only as a broker's demand, so the filter gets a broker of its own. */
rebeca_status_t bridge_open_sieve(bridge_route_t *route, const char *filter) {
    if (!filter || !strcmp(filter, "TRUE")) return REBECA_OK;
    rebeca_limits_t limits = {.size = sizeof limits};
    rebeca_preset_limits(REBECA_PRESET_CLIENT, &limits);
    limits.links = limits.subscriptions = 1;
    limits.queues = limits.sessions = limits.outbox_bytes = limits.scopes = limits.scope_bytes = 0;
    limits.entries = limits.relays = limits.postings = limits.origins = limits.advertisements = 16;
    limits.filter_bytes = 4 * REBECA_MAX_FILTER_CODE;
    rebeca_options_t options = {
        .size = sizeof options, .flags = REBECA_OPTION_WANTS_DEMAND | REBECA_OPTION_NO_THREADS, .limits = &limits};
    rebeca_status_t status = rebeca_open(&options, &route->sieve);
    return status ? status : rebeca_subscribe(route->sieve, filter, ignore, NULL, NULL);
}

rebeca_status_t bridge_start_inbound(bridge_route_t *route) {
    return bridge_open_sieve(route, route->filter);
}

static int reserve_slot(bridge_route_t *route, uint64_t deadline) {
    uint64_t stopped_at = LOAD(route->bridge->stopped_at);
    if (stopped_at && bridge_now() > stopped_at + LAST_MS) return BRIDGE_STOPPED;
    if (!route->is_reliable) return BRIDGE_OK;
    int outcome = BRIDGE_OK;
    LOCK(route);
    while (outcome == BRIDGE_OK && route->next - route->oldest + route->reserved >= route->window) {
        if (bridge_is_stopped(route->bridge))
            outcome = BRIDGE_STOPPED;
        else if (!bridge_monitor_wait(&route->monitor, deadline))
            outcome = BRIDGE_AGAIN;
    }
    route->reserved += outcome == BRIDGE_OK;
    UNLOCK(route);
    return outcome;
}

/* Fills the reserved slot, or after a failure gives it back. */
static int fill_slot(bridge_route_t *route, int outcome, uint64_t token, uint64_t sequence) {
    if (!route->is_reliable) return outcome;
    LOCK(route);
    route->reserved--;
    if (outcome != BRIDGE_OK || route->next == route->oldest) SIGNAL(route);
    if (outcome == BRIDGE_OK)
        route->slots[route->next++ % route->window] = (slot_t){.sequence = sequence, .token = token};
    UNLOCK(route);
    return outcome;
}

typedef struct {
    rebeca_attribute_t *attributes;
    size_t count;
    rebeca_bytes_t payload;
} content_t;

static int reject_content(bridge_route_t *route, const content_t *content, uint64_t deadline,
                          uint64_t *sequence) {
    char *cause = bridge_format("%s", rebeca_last_error());
    bridge_buffer_t json = {0};
    /* The last attribute is the gateway's own. */
    bridge_to_json(&json, content->attributes, content->count - 1, content->payload.data,
                   content->payload.length);
    failure_t failure = {.cause = cause,
                         .via = content->attributes[content->count - 1].value.as.text,
                         .original = {json.data, json.length}};
    int outcome = bridge_reject(route, &failure, deadline, sequence);
    free(json.data);
    free(cause);
    return outcome;
}

static int publish_content(bridge_route_t *route, const content_t *content,
                           const rebeca_publish_options_t *given, uint64_t deadline, uint64_t *sequence) {
    bridge_t *bridge = route->bridge;
    bool is_wanted = true;
    if (route->sieve &&
        rebeca_wants(route->sieve, content->attributes, content->count, &is_wanted) != REBECA_OK) {
        return reject_content(route, content, deadline, sequence);
    }
    if (!is_wanted) return ADD(route->counters[FILTERED], 1), BRIDGE_OK;

    rebeca_publish_options_t options = {0};
    if (given) memcpy(&options, given, given->size < sizeof options ? given->size : sizeof options);
    options.size = sizeof options;
    if (route->is_reliable) options.flags |= REBECA_PUBLISH_RELIABLE;
    /* The first attempt does not wait, so that a missing link is noticed at once. */
    for (uint32_t slice = 0;;) {
        rebeca_status_t status =
            rebeca_publish_with(bridge->broker, content->attributes, content->count, content->payload.data,
                                content->payload.length, &options, slice);
        if (status == REBECA_OK) break;
        if (!bridge_is_passing(status)) return reject_content(route, content, deadline, sequence);
        if (!route->is_reliable && status != REBECA_FULL)
            return bridge_dropped(route, 1, rebeca_status_message(status)), BRIDGE_OK;
        slice = bridge_slice(deadline);
        if (!bridge_may_retry(bridge, status, slice))
            return bridge_is_stopped(bridge) ? BRIDGE_STOPPED : BRIDGE_AGAIN;
    }
    /* That may be a later one of another thread, which only waits a little longer. */
    if (route->is_reliable) *sequence = bridge_custody(bridge).published;
    ADD(route->counters[FORWARDED], 1);
    return BRIDGE_OK;
}

static bool is_replaced(const bridge_route_t *route, rebeca_text_t name) {
    for (size_t i = 0; i < route->set_count; i++) {
        if (bridge_same_text(route->set[i].name, name)) return true;
    }
    return bridge_same_text(name, VIA_NAME);
}

int bridge_publish(bridge_route_t *route, const rebeca_attribute_t *attributes, size_t count,
                   const void *payload, size_t payload_length, const char *via,
                   const rebeca_publish_options_t *options, uint64_t token, uint32_t timeout_ms) {
    uint64_t deadline = bridge_deadline(timeout_ms), sequence = 0;
    int outcome = reserve_slot(route, deadline);
    if (outcome != BRIDGE_OK) return outcome;
    if (bridge_is_echo(route->bridge, via)) {
        ADD(route->counters[LOOPED], 1);
        return fill_slot(route, BRIDGE_OK, token, 0);
    }
    rebeca_attribute_t few[FEW_ATTRIBUTES];
    size_t most = count + route->set_count + 1;
    content_t content = {
        most <= FEW_ATTRIBUTES ? few : bridge_allocate(most * sizeof *few), 0, {payload, payload_length}};
    for (size_t i = 0; i < count; i++) {
        if (!is_replaced(route, attributes[i].name)) content.attributes[content.count++] = attributes[i];
    }
    for (size_t i = 0; i < route->set_count; i++) content.attributes[content.count++] = route->set[i];
    bridge_buffer_t longer = {0};
    if (via && *via) bridge_via_append(&longer, (rebeca_text_t){via, strlen(via)}, route->bridge->system);
    content.attributes[content.count++] =
        rebeca_text(BRIDGE_VIA_ATTRIBUTE, longer.data ? longer.data : route->bridge->system);

    outcome = publish_content(route, &content, options, deadline, &sequence);
    free(longer.data);
    if (content.attributes != few) free(content.attributes);
    return fill_slot(route, outcome, token, sequence);
}

int bridge_reject_inbound(bridge_route_t *route, const char *cause, const char *source, const char *via,
                          const void *original, size_t length, uint64_t token, uint32_t timeout_ms) {
    uint64_t deadline = bridge_deadline(timeout_ms), sequence = 0;
    int outcome = reserve_slot(route, deadline);
    if (outcome != BRIDGE_OK) return outcome;
    failure_t failure = {
        .cause = cause, .source = source, .via = {via, via ? strlen(via) : 0}, .original = {original, length}};
    outcome = bridge_reject(route, &failure, deadline, &sequence);
    return fill_slot(route, outcome, token, sequence);
}

size_t bridge_settled(bridge_route_t *route, uint64_t *tokens, size_t capacity, uint32_t timeout_ms) {
    uint64_t deadline = bridge_deadline(timeout_ms);
    size_t count = 0;
    LOCK(route);
    for (;;) {
        uint64_t safe = route->oldest < route->next ? bridge_custody(route->bridge).safe : 0;
        for (; count < capacity && route->oldest < route->next; route->oldest++) {
            const slot_t *slot = &route->slots[route->oldest % route->window];
            if (slot->sequence > safe) break;
            tokens[count++] = slot->token;
        }
        if (count || (route->oldest == route->next && bridge_is_stopped(route->bridge))) break;
        if (!bridge_monitor_wait(&route->monitor, deadline)) break;
    }
    if (count) SIGNAL(route);
    UNLOCK(route);
    return count;
}
