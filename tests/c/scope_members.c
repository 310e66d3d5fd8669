/* Components: what they are assigned, what they see, and what they are told. */
#include <stdio.h>

#include "support/scopes.h"

TEST(components_are_assigned_as_in_figure_4_6_of_the_thesis) {
    static const char *const tree[][5] = {
        {"company", "division", "finance", "marketing", "production"},
        {"locale", "locale", "de", "en", "fr"},
        {"vendor", "product", "CMS", "CRM", "IAM"},
    };
    url_t hq_url, url;
    rebeca_t *hq = open_listening(TRANSIT, hq_url), *germany = open_listening(TRANSIT, url);
    for (size_t top = 0; top < COUNT(tree); top++) {
        declare(hq, SCOPE(.path = tree[top][0], .selector = "TRUE"));
        for (size_t below = 2; below < 5; below++) {
            char path[64], selector[64];
            snprintf(path, sizeof path, "%s/%s", tree[top][0], tree[top][below]);
            snprintf(selector, sizeof selector, "%s = '%s'", tree[top][1], tree[top][below]);
            declare(hq, SCOPE(.path = path, .selector = selector));
        }
    }
    OK(rebeca_connect(germany, hq_url, WAIT_MS));
    OK(rebeca_set_default_scopes(germany, (const char *[]){"company", "locale/de"}, 2));

    rebeca_t *one = start_component(
        url, "one",
        COMPONENT(IN_SCOPES("vendor"), ATTRIBUTES(rebeca_text("division", "production"),
                                                  rebeca_text("locale", "de"),
                                                  rebeca_text("product", "CMS"))));
    const char *expected[] = {"company",   "company/production", "locale",
                              "locale/de", "vendor",             "vendor/CMS"};
    const rebeca_scope_info_t *info;
    OK(rebeca_wait_active(one, WAIT_MS));
    for (size_t i = 0; i < COUNT(expected); i++) {
        CHECK((info = find_scope(one, expected[i])) && info->is_member);
    }
    rebeca_cursor_t cursor = 0;
    for (size_t i = 0; i < COUNT(expected); i++) OK(rebeca_next_scope(one, &cursor, ANSWERS, &info));
    GIVES(rebeca_next_scope(one, &cursor, ANSWERS, &info), REBECA_NOT_FOUND);

    rebeca_t *two = start_component(
        url, "two",
        COMPONENT(IN_SCOPES("vendor"), ATTRIBUTES(rebeca_text("division", "marketing"),
                                                  rebeca_text("locale", "fr"),
                                                  rebeca_text("product", "IAM"))));
    const rebeca_refusal_t *refusal = await_refusal(two);
    EQUAL(refusal->cause, REBECA_CAUSE_SELECTOR);
    SAME_TEXT(refusal->scope, "locale/de");
    CONTAINS(refusal->message, "scope locale/de: its selector does not accept");
    rebeca_subscription_t id;
    OK(rebeca_subscribe(two, "TRUE", NULL, NULL, &id));
    GIVES(rebeca_wait_in_force(two, id, REBECA_FOREVER), REBECA_REFUSED);
    GIVES(try_publish(two, 1, REBECA_FOREVER), REBECA_REFUSED);
    OK(rebeca_close(one) || rebeca_close(two) || rebeca_close(germany) || rebeca_close(hq));
}

TEST(only_what_passes_the_interface_enters_and_leaves_a_scope) {
    url_t url;
    char code[32];
    rebeca_filter_t large;
    OK(rebeca_filter_compile("n > 100", NULL, 0, code, sizeof code, &large, NULL));
    rebeca_t *hub = open_listening(TRANSIT, url);
    declare(hub, SCOPE(.path = "lab", .selector = "TRUE", .in = "n < 0", .compiled_out = large));
    rebeca_t *member = open_member(url, "lab"), *stranger = open_connected(NULL, url);
    rebeca_subscription_t inside = pull(member, "TRUE"), outside = pull(hub, "n > 0");

    publish(member, 1), publish(member, 101);
    EQUAL(n_of(take(hub, outside)), 101);
    publish(stranger, 2), publish(stranger, -2);
    EQUAL(n_of(take(member, inside)), 1);
    EQUAL(n_of(take(member, inside)), 101);
    EQUAL(n_of(take(member, inside)), -2);
    OK(rebeca_close(member) || rebeca_close(stranger) || rebeca_close(hub));
}

TEST(publishing_waits_while_a_scope_is_joined_or_left) {
    static events_t events;
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url);
    declare(hub, SCOPE(.path = "lab", .selector = "TRUE"));
    rebeca_t *member = open_member(url, "lab");
    rebeca_t *mover = open_connected(OPTIONS(RECORDED(events)), url);
    rebeca_subscription_t inside = pull(member, "TRUE"), outside = pull(hub, "TRUE");
    publish(mover, 1);
    OK(rebeca_join_scope(mover, "lab"));
    publish(mover, 2);
    await_event(events, REBECA_EVENT_MEMBERSHIP);
    OK(rebeca_leave_scope(mover, "lab"));
    publish(mover, 3);
    EQUAL(n_of(take(member, inside)), 2);
    EQUAL(n_of(take(hub, outside)), 1);
    EQUAL(n_of(take(hub, outside)), 3);

    OK(rebeca_join_scope(mover, "absent"));
    GIVES(rebeca_wait_active(mover, 10), REBECA_TIMEOUT);
    GIVES(try_publish(mover, 4, 10), REBECA_INACTIVE);
    OK(rebeca_close(mover) || rebeca_close(member) || rebeca_close(hub));
}

TEST(a_bare_component_is_pending_then_refused_and_starts_when_its_scope_comes) {
    static events_t events;
    rebeca_t *hub = init_scoped(REBECA_TRANSIT, "hub");
    rebeca_t *leaf = init_bare(OPTIONS(.limits = scoped_limits(), RECORDED(events)), 0);
    const rebeca_refusal_t *refusal;
    rebeca_subscription_t id;
    OK(rebeca_set_component(leaf, COMPONENT(IN_SCOPES("lab"))));
    OK(rebeca_subscribe(leaf, "TRUE", NULL, NULL, &id));
    pair_t pair = join(hub, leaf);
    settle(pair, SIZE_MAX);
    GIVES(rebeca_wait_active(leaf, WAIT_MS), REBECA_TIMEOUT);
    GIVES(try_publish(leaf, 1, WAIT_MS), REBECA_INACTIVE);
    GIVES(rebeca_component_refusal(leaf, 0, ANSWERS, &refusal), REBECA_NOT_FOUND);

    long told = tally_read(&events[REBECA_EVENT_MEMBERSHIP].seen);
    OK(rebeca_set_time(hub, 6000) || rebeca_set_time(leaf, 6000));
    settle(pair, SIZE_MAX);
    CHECK(tally_read(&events[REBECA_EVENT_MEMBERSHIP].seen) > told);
    EQUAL(await_refusal(leaf)->cause, REBECA_CAUSE_NOT_ANNOUNCED);
    GIVES(try_publish(leaf, 1, 0), REBECA_REFUSED);
    GIVES(rebeca_wait_in_force(leaf, id, 0), REBECA_REFUSED);

    declare(hub, SCOPE(.path = "lab", .selector = "TRUE"));
    settle(pair, 7);
    OK(rebeca_wait_active(leaf, 0) || rebeca_wait_in_force(leaf, id, 0));
    publish(leaf, 2);
    EQUAL(n_of(take(leaf, id)), 2);
}

TEST(a_default_scope_holds_a_leaf_that_knows_nothing_of_scopes) {
    rebeca_t *hub = init_scoped(REBECA_TRANSIT, "hub"), *device = init_bare(LEAF, 0);
    const char *lab = "lab";
    const rebeca_refusal_t *refusal;
    uint32_t reach;
    declare(hub, SCOPE(.path = lab, .selector = "TRUE"));
    OK(rebeca_set_default_scopes(hub, &lab, 1));
    pair_t pair = join(hub, device);
    settle(pair, SIZE_MAX);
    OK(rebeca_scope_reach(hub, lab, pair.link[0], &reach));
    EQUAL(reach, REBECA_REACH_MEMBER);

    declare(hub, SCOPE(.path = lab, .selector = "badge > 0"));
    settle(pair, SIZE_MAX);
    publish(device, 1);
    settle(pair, SIZE_MAX);
    EQUAL(counters_of(hub).out_of_scope, 1);
    OK(rebeca_component_refusal(hub, pair.link[0], ANSWERS, &refusal));
    EQUAL(refusal->cause, REBECA_CAUSE_SELECTOR);
    OK(rebeca_scope_reach(hub, lab, pair.link[0], &reach));
    EQUAL(reach, REBECA_REACH_OUTSIDE);

    OK(rebeca_set_default_scopes(hub, NULL, 0));
    settle(pair, SIZE_MAX);
    GIVES(rebeca_component_refusal(hub, pair.link[0], ANSWERS, &refusal), REBECA_NOT_FOUND);
}

TEST(a_closed_scopes_traffic_crosses_only_the_links_of_its_overlay) {
    rebeca_t *near = init_scoped(REBECA_TRANSIT, "near"), *far = init_scoped(REBECA_TRANSIT, "far");
    rebeca_subscription_t id = pull(far, "TRUE");
    rebeca_link_info_t info = {.size = sizeof info};
    uint32_t reach;
    declare(near, SCOPE(.path = "lab", .selector = "TRUE"));
    OK(rebeca_join_scope(near, "lab"));
    pair_t pair = join(near, far);
    settle(pair, SIZE_MAX);
    publish(near, 1);
    settle(pair, SIZE_MAX);
    OK(rebeca_link_info(near, pair.link[0], &info));
    CHECK(info.sent == 0 && info.scope_messages > 0);
    OK(rebeca_scope_reach(far, "lab", pair.link[1], &reach));
    EQUAL(reach, REBECA_REACH_BEYOND);

    OK(rebeca_join_scope(far, "lab"));
    settle(pair, SIZE_MAX);
    publish(near, 2);
    settle(pair, SIZE_MAX);
    EQUAL(n_of(take(far, id)), 2);
    OK(rebeca_scope_reach(far, "lab", pair.link[1], &reach));
    EQUAL(reach, REBECA_REACH_OVERLAY);
}

TEST(a_member_inherits_overrides_and_collects_the_attributes_of_its_scopes) {
    rebeca_t *hub = init_scoped(REBECA_TRANSIT, "hub");
    const rebeca_value_t *value;
    declare(hub, SCOPE(.path = "eu", .selector = "TRUE",
                       ATTRIBUTES(rebeca_text("money", "EUR"), rebeca_integer("zone", 1))));
    declare(hub, SCOPE(.path = "eu/dk", .selector = "TRUE", ATTRIBUTES(rebeca_text("money", "DKK"))));
    declare(hub, SCOPE(.path = "uk", .selector = "TRUE", ATTRIBUTES(rebeca_bytes("money", "L", 1))));
    OK(rebeca_set_component(hub, COMPONENT(IN_SCOPES("eu", "uk"))));
    OK(rebeca_next_scope_value(hub, FIRST, "zone", ANSWERS, &value));
    EQUAL(value->as.integer, 1);
    rebeca_cursor_t cursor = 0;
    GIVES(rebeca_next_scope_value(hub, &cursor, "money", answers, 1, &value), REBECA_BUFFER_TOO_SMALL);
    OK(rebeca_next_scope_value(hub, &cursor, "money", ANSWERS, &value));
    OK(rebeca_next_scope_value(hub, &cursor, "money", ANSWERS, &value));
    CHECK(value->type == REBECA_BYTES && !memcmp(value->as.bytes.data, "L", 1));
    GIVES(rebeca_next_scope_value(hub, &cursor, "money", ANSWERS, &value), REBECA_NOT_FOUND);
    OK(rebeca_next_scope_value(hub, FIRST, "money", ANSWERS, &value));
    declare(hub, SCOPE(.path = "eu/dk", .selector = "TRUE", ATTRIBUTES(rebeca_text("money", "XXX"))));
    CHECK(value->as.text.length == 3 && !memcmp(value->as.text.data, "DKK", 3));
}

TEST(what_an_interrupt_publishes_waits_until_the_component_is_active) {
    static char memory[REBECA_INTERRUPT_QUEUE_OVERHEAD + 64];
    rebeca_t *hub = init_scoped(REBECA_TRANSIT, "hub");
    rebeca_subscription_t id = pull(hub, "TRUE");
    rebeca_attribute_t one = rebeca_integer("n", 1);
    rebeca_interrupt_queue_t *queue;
    uint32_t timeout_ms;
    OK(rebeca_interrupt_queue_open(hub, memory, sizeof memory, 8, &queue));
    OK(rebeca_join_scope(hub, "lab"));
    OK(rebeca_interrupt_queue_publish(queue, &one, 1, NULL, 0));
    OK(rebeca_process(hub, 0) || rebeca_next_timeout(hub, &timeout_ms));
    CHECK(timeout_ms > 0);
    declare(hub, SCOPE(.path = "lab", .selector = "TRUE"));
    OK(rebeca_process(hub, 0));
    EQUAL(n_of(take(hub, id)), 1);
}
