/* Opening, changing and closing scopes, and deciding who joins. */
#include "support/scopes.h"

static void admit_badge_1(rebeca_t *broker, const rebeca_event_t *event, void *asked) {
    char buffer[512];
    const rebeca_join_request_t *request;
    int64_t badge;
    if (event->kind != REBECA_EVENT_JOIN_ASKED) return;
    OK(rebeca_join_request(broker, event->request, buffer, sizeof buffer, &request));
    OK(rebeca_get_integer(request->attributes, "badge", &badge));
    SAME_TEXT(request->scope, "lab");
    SAME_TEXT(request->name, badge == 1 ? "good" : "bad");
    EQUAL(request->broker_count, 2);
    SAME_TEXT(request->brokers[0], "gate");
    SAME_TEXT(request->brokers[1], "hub");
    tally_add(asked, 1);
    OK(rebeca_decide_join(broker, event->request, badge == 1, "the badge has\nexpired"));
    GIVES(rebeca_decide_join(broker, event->request, true, NULL), REBECA_UNKNOWN_ID);
}

static rebeca_t *apply(const char *url, const char *name, int badge) {
    return start_component(url, name,
                           COMPONENT(IN_SCOPES("lab"), ATTRIBUTES(rebeca_integer("badge", badge))));
}

TEST(an_owner_approves_one_component_and_denies_another_with_a_reason) {
    url_t hub_url, url;
    tally_t asked = {0};
    rebeca_t *hub = open_listening(OPTIONS(.role = REBECA_TRANSIT, .name = "hub"), hub_url);
    rebeca_t *gate = open_listening(OPTIONS(.role = REBECA_TRANSIT, .name = "gate"), url);
    OK(rebeca_connect(gate, hub_url, WAIT_MS));
    rebeca_t *owner = open_connected(OPTIONS(.on_event = admit_badge_1, .user = &asked), hub_url);
    open_scope(owner, SCOPE(.path = "lab", .selector = "badge > 0", .flags = REBECA_SCOPE_APPROVAL));

    rebeca_t *unfit = apply(url, "unfit", 0), *good = apply(url, "good", 1);
    rebeca_t *bad = apply(url, "bad", 2);
    EQUAL(await_refusal(unfit)->cause, REBECA_CAUSE_SELECTOR);
    OK(rebeca_wait_active(good, WAIT_MS));
    const rebeca_refusal_t *refusal = await_refusal(bad);
    EQUAL(refusal->cause, REBECA_CAUSE_DENIED);
    SAME_TEXT(refusal->detail, "the badge has\nexpired");
    SAME_TEXT(refusal->message,
              "scope lab: its owner has denied the request: the badge has\\nexpired");
    EQUAL(tally_read(&asked), 2);
    OK(rebeca_close(unfit) || rebeca_close(good) || rebeca_close(bad) || rebeca_close(owner));
    OK(rebeca_close(gate) || rebeca_close(hub));
}

TEST(a_bare_owner_may_decide_later_and_without_a_reason) {
    static events_t events;
    rebeca_t *hub = init_scoped(REBECA_TRANSIT, "hub");
    rebeca_t *owner = init_bare(OPTIONS(.limits = scoped_limits(), RECORDED(events)), 0);
    const rebeca_join_request_t *request;
    rebeca_scope_id_t id;
    OK(rebeca_open_scope(
        owner, SCOPE(.path = "lab", .selector = "TRUE", .flags = REBECA_SCOPE_APPROVAL), &id));
    GIVES(rebeca_wait_scope_open(owner, id, WAIT_MS), REBECA_TIMEOUT);
    OK(rebeca_join_scope(hub, "lab"));
    pair_t pair = join(hub, owner);
    settle(pair, SIZE_MAX);
    CHECK(events[REBECA_EVENT_SCOPE_STANDING].first.scope == id);
    OK(rebeca_wait_scope_open(owner, id, 0));
    GIVES(rebeca_wait_active(hub, 0), REBECA_TIMEOUT);

    rebeca_join_id_t asked = events[REBECA_EVENT_JOIN_ASKED].first.request;
    OK(rebeca_join_request(owner, asked, ANSWERS, &request));
    SAME_TEXT(request->name, "hub");
    OK(rebeca_decide_join(owner, asked, false, NULL));
    GIVES(rebeca_join_request(owner, asked, ANSWERS, &request), REBECA_UNKNOWN_ID);
    settle(pair, SIZE_MAX);
    EQUAL(await_refusal(hub)->cause, REBECA_CAUSE_DENIED);
}

TEST(an_interface_changes_while_it_runs_and_closing_stops_the_members) {
    rebeca_t *hub = init_scoped(REBECA_TRANSIT, "hub"), *member = init_scoped(REBECA_LEAF, "member");
    rebeca_scope_id_t id = open_scope(hub, SCOPE(.path = "lab", .selector = "TRUE"));
    rebeca_subscription_t outside = pull(hub, "TRUE");
    OK(rebeca_join_scope(member, "lab"));
    pair_t pair = join(hub, member);
    settle(pair, SIZE_MAX);
    publish(member, 1);
    settle(pair, SIZE_MAX);
    CHECK(open_scope(hub, SCOPE(.path = "lab", .selector = "TRUE", .out = "TRUE")) == id);
    publish(member, 2);
    settle(pair, SIZE_MAX);
    EQUAL(n_of(take(hub, outside)), 2);

    OK(rebeca_close_scope(hub, id));
    settle(pair, SIZE_MAX);
    EQUAL(await_refusal(member)->cause, REBECA_CAUSE_NOT_ANNOUNCED);
    GIVES(rebeca_close_scope(hub, id), REBECA_UNKNOWN_ID);
    GIVES(rebeca_wait_scope_open(hub, id, 0), REBECA_UNKNOWN_ID);
}

TEST(a_definition_that_conflicts_with_an_older_one_is_refused_by_name) {
    static events_t events;
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url);
    rebeca_t *late = open_connected(OPTIONS(RECORDED(events)), url);
    rebeca_scope_id_t first = declare(hub, SCOPE(.path = "lab")), id;
    const rebeca_refusal_t *refusal;
    OK(rebeca_open_scope(late, SCOPE(.path = "lab", .out = "TRUE"), &id));
    GIVES(rebeca_wait_scope_open(late, id, WAIT_MS), REBECA_REFUSED);
    CONTAINS(rebeca_last_error(), "scope lab: an older definition");
    CHECK(await_event(events, REBECA_EVENT_SCOPE_STANDING)->scope == id);
    OK(rebeca_scope_refusal(late, id, ANSWERS, &refusal));
    EQUAL(refusal->cause, REBECA_CAUSE_CONFLICT);
    GIVES(rebeca_scope_refusal(hub, first, ANSWERS, &refusal), REBECA_NOT_FOUND);
    OK(rebeca_close(late) || rebeca_close(hub));
}

TEST(a_subscope_needs_its_parent_and_an_owner_in_that_unless_it_is_declared) {
    rebeca_t *hub = init_scoped(REBECA_TRANSIT, "hub"), *leaf = init_scoped(REBECA_LEAF, "leaf");
    const rebeca_refusal_t *refusal;
    rebeca_scope_id_t orphan, inner;
    declare(hub, SCOPE(.path = "a"));
    OK(rebeca_open_scope(hub, SCOPE(.path = "b/c", .flags = REBECA_SCOPE_DECLARED), &orphan));
    OK(rebeca_open_scope(leaf, SCOPE(.path = "a/b"), &inner));
    pair_t pair = join(hub, leaf);
    settle(pair, SIZE_MAX);
    OK(rebeca_set_time(hub, 6000) || rebeca_set_time(leaf, 6000));
    settle(pair, SIZE_MAX);
    OK(rebeca_scope_refusal(hub, orphan, ANSWERS, &refusal));
    EQUAL(refusal->cause, REBECA_CAUSE_MISSING_PARENT);
    SAME_TEXT(refusal->detail, "b");
    OK(rebeca_scope_refusal(leaf, inner, ANSWERS, &refusal));
    EQUAL(refusal->cause, REBECA_CAUSE_NOT_IN_PARENT);
}

TEST(a_scope_past_the_limit_is_named_whether_it_is_ones_own_or_a_neighbors) {
    static events_t events;
    url_t url;
    rebeca_limits_t limits = preset(REBECA_PRESET_CLIENT);
    limits.scopes = 1;
    rebeca_t *big = open_listening(TRANSIT, url);
    rebeca_t *small = open_broker(OPTIONS(.role = REBECA_TRANSIT, .limits = &limits, RECORDED(events)));
    declare(small, SCOPE(.path = "first"));
    GIVES(rebeca_open_scope(small, SCOPE(.path = "second"), NULL), REBECA_LIMIT_SCOPES);
    CONTAINS(rebeca_last_error(), "scope \"second\": limits.scopes");
    rebeca_scope_id_t id = declare(big, SCOPE(.path = "third"));
    OK(rebeca_connect(small, url, WAIT_MS));
    const rebeca_event_t *event = await_event(events, REBECA_EVENT_SCOPE_OVERFLOW);
    CHECK(event->scope == id);
    CONTAINS(event->message, "third");
    OK(rebeca_close(small) || rebeca_close(big));
}

TEST(a_one_of_n_scope_gives_each_notification_to_one_member) {
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url), *workers[2];
    rebeca_subscription_t jobs[2];
    declare(hub, SCOPE(.path = "jobs", .selector = "TRUE", .in = "TRUE",
                       .flags = REBECA_SCOPE_ONE_OF_N));
    for (int i = 0; i < 2; i++) jobs[i] = pull(workers[i] = open_member(url, "jobs"), "TRUE");
    for (int n = 0; n < 20; n++) publish(hub, n);
    int64_t done = 0;
    for (int n = 0; n < 20; n++) done += 1 << n_of(take(workers[n % 2], jobs[n % 2]));
    EQUAL(done, (1 << 20) - 1);
    OK(rebeca_close(workers[0]) || rebeca_close(workers[1]) || rebeca_close(hub));
}

TEST(a_scope_is_listed_with_its_mappings_and_what_it_attaches) {
    rebeca_t *hub = init_scoped(REBECA_TRANSIT, "hub");
    declare(hub, SCOPE(.path = "bare"));
    declare(hub, SCOPE(.path = "lab", ATTACH("site", "room"),
                       MAP_IN({.kind = REBECA_MAP_RENAME, .name = "n", .to = "inner"}),
                       MAP_OUT({.kind = REBECA_MAP_REMOVE, .name = "secret"},
                               {.kind = REBECA_MAP_SET, .name = "unit",
                                .value = rebeca_text("", "kPa").value})));
    const rebeca_scope_info_t *info = find_scope(hub, "bare");
    EQUAL(info->attach_count + info->map_in_count + info->map_out_count, 0);
    info = find_scope(hub, "lab");
    OK(rebeca_close_scope(hub, info->id));
    CHECK(info->attach_count == 2 && info->map_in_count == 1 && info->map_out_count == 2);
    SAME_TEXT(info->attach[0], "site");
    SAME_TEXT(info->attach[1], "room");
    const rebeca_mapping_t *rename = info->map_in, *remove = info->map_out, *set = remove + 1;
    CHECK(rename->kind == REBECA_MAP_RENAME && remove->kind == REBECA_MAP_REMOVE && !remove->to);
    SAME_TEXT(rename->name, "n");
    SAME_TEXT(rename->to, "inner");
    SAME_TEXT(remove->name, "secret");
    CHECK(set->kind == REBECA_MAP_SET && set->value.type == REBECA_TEXT);
    SAME_TEXT(set->name, "unit");
    CHECK(set->value.as.text.length == 3 && !memcmp(set->value.as.text.data, "kPa", 3));
}

TEST(a_scope_is_listed_with_its_definition_and_its_owner) {
    rebeca_t *hub = init_bare(OPTIONS(.role = REBECA_TRANSIT, .id = 7, .limits = scoped_limits()), 0);
    char text[32];
    uint32_t flags = REBECA_SCOPE_APPROVAL | REBECA_SCOPE_ONE_OF_N;
    rebeca_scope_id_t id =
        declare(hub, SCOPE(.path = "lab", .selector = "badge > 0", .in = "n = 1", .flags = flags,
                           ATTRIBUTES(rebeca_text("site", "Rostock"))));
    const rebeca_scope_info_t *info = find_scope(hub, "lab");
    CHECK(info->id == id && info->owner == 7 && info->flags == flags);
    CHECK(!info->is_member && !info->refusal && has_text(info->attributes, "site", "Rostock"));
    const rebeca_filter_t filters[] = {info->selector, info->in, info->out};
    const char *expected[] = {"badge > 0", "n = 1", "FALSE"};
    for (size_t i = 0; i < COUNT(filters); i++) {
        OK(rebeca_filter_print(filters[i], text, sizeof text, NULL));
        SAME_TEXT(text, expected[i]);
    }
}
