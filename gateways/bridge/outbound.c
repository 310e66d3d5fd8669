/* From Rebeca to the peer: receiving, and the window of what the peer has not accepted yet. */

#include <stdlib.h>
#include <time.h>

#include "internal.h"

/* An acknowledgement stands for all before it, and can have the session's home read its store. */
#define ACKNOWLEDGED_TOGETHER 128

void bridge_send_receipt(bridge_route_t *route) {
    /* If the session has ended meanwhile, its next subscriber gets these again. */
    if (route->unsent_receipts) rebeca_acknowledge(route->bridge->broker, &route->receipt);
    route->unsent_receipts = 0;
}

void bridge_acknowledge(bridge_route_t *route) {
    const slot_t *last = NULL;
    uint64_t safe = 0;
    for (; route->oldest < route->next; route->oldest++) {
        const slot_t *slot = &route->slots[route->oldest % route->window];
        if (!slot->is_answered) break;
        if (slot->sequence > safe && slot->sequence > (safe = bridge_custody(route->bridge).safe)) break;
        last = slot;
        route->unsent_receipts++;
    }
    if (last) route->receipt = last->receipt;
    /* A rewind waits for the dead letters at the front, or a peer that hangs up on one would get it for ever.
     */
    if (route->must_recover && route->oldest < route->next &&
        !route->slots[route->oldest % route->window].is_answered) {
        route->oldest = route->next;
    }
    /* They wait only for answers that are still to come. */
    if (route->oldest == route->next || route->unsent_receipts >= ACKNOWLEDGED_TOGETHER ||
        route->unsent_receipts >= route->window / 8)
        bridge_send_receipt(route);
    if (last || route->must_recover) SIGNAL(route);
}

/* With the lock: the slot of a ticket that waits for its answer, or NULL. */
static slot_t *waiting(bridge_route_t *route, uint64_t ticket) {
    if (route->must_recover || ticket < route->oldest || ticket >= route->next) return NULL;
    slot_t *slot = &route->slots[ticket % route->window];
    return slot->is_answered ? NULL : slot;
}

static void accept_range(bridge_route_t *route, uint64_t first, uint64_t last) {
    LOCK(route);
    for (uint64_t ticket = first < route->oldest ? route->oldest : first;
         ticket <= last && ticket < route->next; ticket++) {
        slot_t *slot = waiting(route, ticket);
        if (!slot) continue;
        slot->is_answered = true;
        ADD(route->counters[FORWARDED], 1);
    }
    bridge_acknowledge(route);
    UNLOCK(route);
}

void bridge_accepted(bridge_route_t *route, uint64_t ticket) {
    if (route->is_reliable) {
        accept_range(route, ticket, ticket);
    } else {
        ADD(route->counters[FORWARDED], 1);
    }
}

void bridge_accepted_through(bridge_route_t *route, uint64_t ticket) {
    if (route->is_reliable) {
        accept_range(route, 0, ticket);
        return;
    }
    /* Without a window, they are the tickets that have had no other answer. */
    LOCK(route);
    uint64_t *counters = route->counters;
    uint64_t answered = LOAD(counters[FORWARDED]) + LOAD(counters[FILTERED]) + LOAD(counters[REJECTED]) +
                        LOAD(counters[DROPPED]) - route->missed;
    if (ticket > answered) ADD(counters[FORWARDED], ticket - answered);
    UNLOCK(route);
}

/* For one that the peer does not get. It is acknowledged once `sequence` is safe. */
static void answer(bridge_route_t *route, uint64_t ticket, uint64_t sequence) {
    if (!route->is_reliable) return;
    LOCK(route);
    slot_t *slot = waiting(route, ticket);
    if (slot) {
        slot->is_answered = true;
        slot->sequence = sequence;
        bridge_acknowledge(route);
    }
    UNLOCK(route);
}

static void reject(bridge_route_t *route, uint64_t ticket, const failure_t *failure) {
    uint64_t sequence;
    /* If the gateway stops first, it stays unacknowledged. */
    if (bridge_reject(route, failure, UINT64_MAX, &sequence) == BRIDGE_OK) answer(route, ticket, sequence);
}

void bridge_pass_over(bridge_route_t *route) {
    ADD(route->counters[FILTERED], 1);
    answer(route, route->message.ticket, 0);
}

bool bridge_matches_filter(bridge_route_t *route) {
    bool matches = true;
    if (!route->sieve) return true;
    /* As it came, without `set`. The draft has had room for that. */
    size_t count = route->draft.capacity;
    rebeca_attribute_t *attributes = bridge_allocate(count * sizeof *attributes);
    if (rebeca_get_attributes(route->message.notification, attributes, count, &count) == REBECA_OK)
        rebeca_wants(route->sieve, attributes, count, &matches);
    free(attributes);
    return matches;
}

void bridge_reject_outbound(bridge_route_t *route, const char *cause) {
    const bridge_message_t *message = &route->message;
    bridge_buffer_t json = {0};
    if (route->bridge->dead_letter)
        bridge_to_json(&json, message->attributes, message->count, message->payload, message->payload_length);
    reject(route, message->ticket,
           &(failure_t){.cause = cause, .via = route->came_via, .original = {json.data, json.length}});
    free(json.data);
}

void bridge_refused(bridge_route_t *route, uint64_t ticket, const char *cause, const char *via,
                    const void *original, size_t length) {
    reject(route, ticket, &(failure_t){.cause = cause, .via = {via, strlen(via)}, .original = {original, length}});
}

void bridge_rewind(bridge_route_t *route) {
    if (!route->is_reliable) return;
    LOCK(route);
    /* The receiving thread recovers, so that nothing it has in hand gets into the new window. */
    route->must_recover |= route->oldest != route->next;
    bridge_acknowledge(route);
    UNLOCK(route);
}

void bridge_drop_waiting(bridge_route_t *route) {
    if (route->is_reliable || route->history) return;
    uint64_t count = 0, deadline = bridge_deadline(SLICE_MS);
    while (bridge_now() < deadline && bridge_receive(route, 0)) count++;
    if (count) bridge_dropped(route, count, "the peer is down");
}

/* The subscription to receive from once there is room in the window. */
static bool wait_for_room(bridge_route_t *route, uint64_t deadline, rebeca_subscription_t *subscription) {
    LOCK(route);
    bool has_room;
    while (!(has_room = !route->is_reliable ||
                        route->next - route->oldest < (route->must_recover ? 1 : route->window))) {
        if (bridge_is_stopped(route->bridge) || !bridge_monitor_wait(&route->monitor, deadline)) break;
    }
    if (has_room && route->must_recover) {
        rebeca_recover_session(route->bridge->broker, route->subscription);
        route->must_recover = false;
    }
    *subscription = route->subscription;
    UNLOCK(route);
    return has_room;
}

/* Fills the draft, and `came_via`. */
static void unpack(bridge_route_t *route, const rebeca_notification_t *notification) {
    bridge_draft_t *draft = &route->draft;
    while (rebeca_get_attributes(notification, draft->attributes, draft->capacity, &draft->count) ==
           REBECA_BUFFER_TOO_SMALL) {
        draft->capacity = draft->count;
        draft->attributes = bridge_reallocate(draft->attributes, draft->capacity * sizeof *draft->attributes);
    }
    size_t kept = 0;
    route->came_via = (rebeca_text_t){"", 0};
    for (size_t i = 0; i < draft->count; i++) {
        const rebeca_attribute_t *attribute = &draft->attributes[i];
        if (!bridge_same_text(attribute->name, VIA_NAME)) {
            draft->attributes[kept++] = *attribute;
        } else if (attribute->value.type == REBECA_TEXT) {
            /* A zero byte would hide the names that are added behind it. */
            rebeca_text_t via = attribute->value.as.text;
            if (via.length) route->came_via = (rebeca_text_t){via.data, strnlen(via.data, via.length)};
        }
    }
    draft->count = kept;
    for (size_t i = 0; i < route->set_count; i++) bridge_draft_set(draft, route->set[i]);
}

/* Gives it a ticket, or 0 if it is not for the peer. */
static uint64_t admit(bridge_route_t *route, const rebeca_notification_t *notification) {
    bool has_looped = bridge_via_has(route->came_via, route->bridge->system);
    if (has_looped) ADD(route->counters[LOOPED], 1);
    if (!route->is_reliable) return has_looped ? 0 : route->next++;
    uint64_t ticket = 0;
    LOCK(route);
    if (!route->must_recover) {
        ticket = route->next++;
        route->slots[ticket % route->window] =
            (slot_t){.receipt = notification->receipt, .is_answered = has_looped};
        if (has_looped) bridge_acknowledge(route);
    }
    UNLOCK(route);
    return has_looped ? 0 : ticket;
}

static void read_offer(bridge_message_t *message) {
    const rebeca_notification_t *notification = message->notification;
    rebeca_publish_options_t offer = {.size = sizeof offer};
    rebeca_get_offer(notification, &offer);
    message->is_urgent = offer.priority == REBECA_PRIORITY_URGENT;
    message->time_to_live_ms = offer.time_to_live_ms;
    if (!offer.time_to_live_ms || !notification->is_wall_time) return;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t age = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000 - notification->time_us / 1000;
    if (age > 0)
        message->time_to_live_ms = age < offer.time_to_live_ms ? offer.time_to_live_ms - (uint32_t)age : 1;
}

const bridge_message_t *bridge_receive(bridge_route_t *route, uint32_t timeout_ms) {
    uint64_t deadline = bridge_deadline(timeout_ms);
    rebeca_subscription_t subscription;
    while (wait_for_room(route, deadline, &subscription) && !bridge_is_stopped(route->bridge)) {
        const rebeca_notification_t *notification;
        size_t needed;
        uint32_t slice = bridge_slice(deadline);
        rebeca_status_t status = rebeca_receive(route->bridge->broker, subscription, route->received.data,
                                                route->received.capacity, &needed, &notification, slice);
        if (status == REBECA_BUFFER_TOO_SMALL) {
            bridge_reserve(&route->received, needed);
            continue;
        }
        if (status != REBECA_OK) {
            if (status != REBECA_TIMEOUT) bridge_reopen(route, subscription, status, deadline);
            if (slice == 0) break;
            continue;
        }
        unpack(route, notification);
        uint64_t ticket = admit(route, notification);
        /* A run of looped ones must not keep the caller past a timeout that it has set. */
        if (!ticket && timeout_ms && !slice) break;
        if (!ticket) continue;
        route->via.length = 0;
        bridge_via_append(&route->via, route->came_via, route->bridge->site);
        route->message = (bridge_message_t){.ticket = ticket,
                                            .attributes = route->draft.attributes,
                                            .count = route->draft.count,
                                            .payload = notification->payload.data,
                                            .payload_length = notification->payload.length,
                                            .via = route->via.data,
                                            .notification = notification};
        read_offer(&route->message);
        return &route->message;
    }
    return NULL;
}
