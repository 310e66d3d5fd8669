/* What a boundary does to a notification, and asking beforehand. */
#include "support/scopes.h"

/* Multiplies `n` by its user's factor, keeps the payload, and lets no 0 pass. */
static void scale(const rebeca_notification_t *notification, rebeca_mapped_t *result, void *factor) {
    rebeca_attribute_t n = rebeca_integer("n", n_of(notification) * *(int *)factor);
    rebeca_bytes_t payload = notification->payload;
    if (n_of(notification) != 0) OK(rebeca_mapped_set(result, &n, 1, payload.data, payload.length));
}

static int two = 2;
static const rebeca_mapper_t doubling = {
    .size = sizeof doubling, .name = "double", .call = scale, .user = &two};
#define DOUBLE {.kind = REBECA_MAP_CALL, .name = "double"}

TEST(subscribers_get_what_matches_after_set_rename_remove_and_attach) {
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url);
    declare(hub, SCOPE(.path = "lab", .selector = "TRUE", .in = "TRUE", .out = "TRUE",
                       ATTRIBUTES(rebeca_text("site", "Rostock")), ATTACH("site"),
                       MAP_IN({.kind = REBECA_MAP_RENAME, .name = "n", .to = "inner"}),
                       MAP_OUT({.kind = REBECA_MAP_REMOVE, .name = "secret"},
                               {.kind = REBECA_MAP_SET, .name = "unit",
                                .value = rebeca_text("", "C").value})));
    rebeca_t *member = open_member(url, "lab");
    rebeca_subscription_t inside = pull(member, "inner = 2 AND n IS NULL");
    rebeca_subscription_t outside = pull(hub, "unit = 'C'");
    int64_t number;
    publish(hub, 1), publish(hub, 2);
    OK(rebeca_get_integer(take(member, inside), "inner", &number));
    EQUAL(number, 2);

    rebeca_attribute_t reading[] = {rebeca_integer("n", 3), rebeca_integer("secret", 4)};
    OK(rebeca_publish(member, reading, 2, NULL, 0, WAIT_MS));
    const rebeca_notification_t *got = take(hub, outside);
    CHECK(n_of(got) == 3 && has_text(got, "site", "Rostock"));
    GIVES(rebeca_get_integer(got, "secret", &number), REBECA_NOT_FOUND);
    OK(rebeca_close(member) || rebeca_close(hub));
}

TEST(a_function_in_c_maps_and_drops_what_leaves) {
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url);
    OK(rebeca_add_mapper(hub, &doubling));
    declare(hub, SCOPE(.path = "lab", .selector = "TRUE", .out = "TRUE", MAP_OUT(DOUBLE)));
    rebeca_t *member = open_member(url, "lab"), *stranger = open_connected(NULL, url);
    rebeca_subscription_t id = pull(stranger, "n > 4 OR n = 0");
    for (int n = 0; n < 4; n++) {
        rebeca_attribute_t attribute = rebeca_integer("n", n);
        OK(rebeca_publish(member, &attribute, 1, "hi", 2, WAIT_MS));
    }
    const rebeca_notification_t *got = take(stranger, id);
    EQUAL(n_of(got), 6);
    CHECK(got->payload.length == 2 && !memcmp(got->payload.data, "hi", 2));
    OK(rebeca_close(member) || rebeca_close(stranger) || rebeca_close(hub));
}

TEST(a_broker_that_lacks_a_function_is_refused_until_it_has_it) {
    rebeca_t *hub = init_scoped(REBECA_TRANSIT, "hub"), *far = init_scoped(REBECA_TRANSIT, "far");
    OK(rebeca_add_mapper(hub, &doubling));
    declare(hub, SCOPE(.path = "lab", .selector = "TRUE", .in = "TRUE", MAP_IN(DOUBLE)));
    rebeca_subscription_t id = pull(far, "n = 8");
    OK(rebeca_join_scope(far, "lab"));
    pair_t pair = join(hub, far);
    settle(pair, SIZE_MAX);
    const rebeca_refusal_t *refusal = await_refusal(far);
    EQUAL(refusal->cause, REBECA_CAUSE_MISSING_FUNCTION);
    SAME_TEXT(refusal->broker, "far");
    SAME_TEXT(refusal->detail, "double");
    EQUAL(find_scope(far, "lab")->refusal->cause, REBECA_CAUSE_MISSING_FUNCTION);

    OK(rebeca_add_mapper(far, &doubling));
    settle(pair, SIZE_MAX);
    OK(rebeca_wait_active(far, 0));
    publish(hub, 4);
    settle(pair, SIZE_MAX);
    EQUAL(n_of(take(far, id)), 8);
}

static const rebeca_explanation_t *explain(rebeca_t *hub, const char *from, const char *to, int n) {
    const rebeca_explanation_t *found;
    rebeca_attribute_t attribute = rebeca_integer("n", n);
    OK(rebeca_explain(hub, COMPONENT(IN_SCOPES(from)), COMPONENT(IN_SCOPES(to)), &attribute, 1, "hi",
                      2, ANSWERS, &found));
    return found;
}

TEST(explaining_gives_the_mapped_notification_or_what_stops_it) {
    rebeca_t *hub = init_scoped(REBECA_TRANSIT, "hub");
    OK(rebeca_add_mapper(hub, &doubling));
    declare(hub, SCOPE(.path = "a", .selector = "TRUE", .out = "n >= 0", MAP_OUT(DOUBLE)));
    declare(hub, SCOPE(.path = "b", .selector = "TRUE", .in = "n > 5"));
    declare(hub, SCOPE(.path = "shut"));
    const rebeca_explanation_t *it = explain(hub, "a", "b", 3);
    CHECK(it->fate == REBECA_FATE_VISIBLE && n_of(it->notification) == 6 && !it->scope);
    EQUAL(it->notification->payload.length, 2);
    it = explain(hub, "a", "b", -1);
    CHECK(it->fate == REBECA_FATE_FILTERED && !it->is_entering && !strcmp(it->scope, "a"));
    it = explain(hub, "a", "b", 2);
    CHECK(it->fate == REBECA_FATE_FILTERED && it->is_entering && !strcmp(it->scope, "b"));
    EQUAL(explain(hub, "a", "b", 0)->fate, REBECA_FATE_DROPPED);
    it = explain(hub, "shut", "b", 1);
    CHECK(it->fate == REBECA_FATE_PUBLISHER_REFUSED && it->refusal->cause == REBECA_CAUSE_SELECTOR);
    it = explain(hub, "a", "absent", 1);
    CHECK(it->fate == REBECA_FATE_SUBSCRIBER_REFUSED && !strcmp(it->refusal->scope, "absent"));
}

static rebeca_mapped_t *kept;

static void misbehave(const rebeca_notification_t *notification, rebeca_mapped_t *result, void *hub) {
    static char large[4096];
    (void)notification;
    kept = result;
    GIVES(try_publish(hub, 1, 0), REBECA_WRONG_MOMENT);
    GIVES(rebeca_mapped_set(result, NULL, 1, NULL, 0), REBECA_INVALID);
    GIVES(rebeca_mapped_set(result, NULL, 0, large, sizeof large), REBECA_LIMIT_NOTIFICATION_BYTES);
}

TEST(a_mapping_function_can_neither_call_its_broker_nor_overrun_or_keep_its_result) {
    rebeca_t *hub = init_scoped(REBECA_TRANSIT, "hub");
    rebeca_mapper_t mapper = {.size = sizeof mapper, .name = "double", .call = misbehave, .user = hub};
    OK(rebeca_add_mapper(hub, &mapper));
    declare(hub, SCOPE(.path = "a", .selector = "TRUE", .out = "TRUE", MAP_OUT(DOUBLE)));
    declare(hub, SCOPE(.path = "b", .selector = "TRUE", .in = "TRUE"));
    EQUAL(explain(hub, "a", "b", 1)->fate, REBECA_FATE_TOO_LARGE);
    GIVES(rebeca_mapped_set(kept, NULL, 0, NULL, 0), REBECA_WRONG_MOMENT);
    GIVES(rebeca_mapped_set(NULL, NULL, 0, NULL, 0), REBECA_INVALID);
}
