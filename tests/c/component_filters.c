/* Subscriptions and advertisements that follow a component's fields. */
#include <stdio.h>

#include "support/components.h"

/* It moves, hears of what happens near it, and tells how far that is. */
struct walker {
    int32_t here, reach, position, distance;
    char info[8], proximity[32];
};

HANDLER(measure, walker) {
    it->distance = abs(it->position - it->here);
    note("%s", it->info);
}

HANDLER(walk_to, walker) {
    it->here = *(int *)occasion->user;
}

HANDLER(reach_to, walker) {
    it->reach = *(int *)occasion->user;
}

HANDLER(look_for, walker) {
    snprintf(it->proximity, sizeof it->proximity, "%s", (const char *)occasion->user);
}

static const rebeca_field_t walker_fields[] = {
    REBECA_FIELD(struct walker, here, SIGNED),     REBECA_FIELD(struct walker, reach, SIGNED),
    REBECA_FIELD(struct walker, position, SIGNED), REBECA_FIELD(struct walker, distance, SIGNED),
    REBECA_FIELD(struct walker, info, TEXT),       REBECA_FIELD(struct walker, proximity, TEXT),
};
static const rebeca_port_t walker_ports[] = {
    REBECA_IN_PORT("e", "position, info", .filter = "position BETWEEN %0 - 10 AND %0 + 10",
                   .parameters = "here", .filter_field = "proximity"),
    REBECA_OUT_PORT("f", "info, distance", .filter = "distance < %0", .parameters = "reach"),
};
static const rebeca_handler_t walker_handlers[] = {REBECA_HANDLER(PORT, measure)};
static const rebeca_class_t walker_class = CLASS(walker, TABLES(walker));

static rebeca_t *start_walker(rebeca_options_t *options) {
    rebeca_t *broker = start_node(options);
    OK(deploy_bare(broker, DEPLOYMENT(CLASSES(&walker_class), INSTANCES(REBECA_INSTANCE("it", "walker")),
                                      SETTINGS(rebeca_integer("it.reach", 50)))));
    return broker;
}

static void happen(rebeca_t *broker, int position, const char *info) {
    rebeca_attribute_t event[] = {rebeca_integer("position", position), rebeca_text("info", info)};
    OK(rebeca_publish(broker, event, 2, NULL, 0, 0));
}

static bool is_wanted(rebeca_t *broker, int position) {
    rebeca_attribute_t event[] = {rebeca_integer("position", position), rebeca_text("info", "")};
    bool answer;
    OK(rebeca_wants(broker, event, 2, &answer));
    return answer;
}

TEST(component_subscriptions_keep_what_was_queued_when_they_change) {
    rebeca_t *broker = start_walker(LEAF);
    happen(broker, 5, "queued");
    OK(rebeca_call_component(broker, "it", walk_to, &(int){10}));
    happen(broker, 5, "both");
    happen(broker, 20, "new");
    happen(broker, -5, "old");
    run();
    NOTED("queued both new");
}

TEST(component_subscriptions_change_without_a_gap_or_a_duplicate) {
    rebeca_t *broker = start_walker(LEAF), *near = start_node(TRANSIT), *far = start_node(TRANSIT);
    link_nodes(near, far);
    link_nodes(broker, near);
    char info[16], expected[256] = "";
    for (int step = 1; step <= 30; step++) {
        /* The first two changes overtake each other, and the source hears of none before it publishes. */
        OK(rebeca_call_component(broker, "it", walk_to, &(int){step * 4 - 1}));
        OK(rebeca_call_component(broker, "it", walk_to, &(int){step * 4}));
        GIVES(rebeca_wait_deployed(broker, 0), REBECA_TIMEOUT);
        snprintf(info, sizeof info, "%d", step);
        happen(far, step * 4, info);
        happen(broker, step * 4, "own");
        run();
        snprintf(expected, sizeof expected, "own %d", step);
        NOTED(expected);
        OK(rebeca_wait_deployed(broker, 0));
        CHECK(is_wanted(far, step * 4 + 10) && !is_wanted(far, step * 4 - 11));
    }
    OK(rebeca_call_component(broker, "it", walk_to, &(int){0}));
    OK(rebeca_passivate(broker, NULL));
    run();
    CHECK(!is_wanted(far, 0) && !is_wanted(far, 120));
}

/* Another broker's ids are like those that this one has given to its ports. */
TEST(component_subscriptions_come_back_after_a_stray_id_has_ended_or_moved_them) {
    rebeca_t *near = start_node(TRANSIT), *other = start_node(TRANSIT);
    rebeca_subscription_t port = call_back(other, "TRUE", count_in_order, NULL),
                          next = call_back(other, "TRUE", count_in_order, NULL);
    for (int is_changing = 0; is_changing < 2; is_changing++) {
        rebeca_t *broker = start_walker(LEAF);
        link_nodes(broker, near);
        run();
        if (is_changing) {
            OK(rebeca_call_component(broker, "it", walk_to, &(int){100}));
            GIVES(rebeca_resubscribe(broker, next, "TRUE", NULL), REBECA_UNKNOWN_ID);
        }
        OK(rebeca_unsubscribe(broker, port));
        happen(broker, 100, "lost");
        OK(rebeca_call_component(broker, "it", walk_to, &(int){200}));
        run();
        happen(broker, 200, "back");
        run();
        NOTED("back");
        OK(rebeca_passivate(broker, NULL));
    }
}

TEST(component_filters_in_a_field_prevail_while_they_are_valid) {
    rebeca_t *broker = start_walker(LEAF);
    OK(rebeca_call_component(broker, "it", look_for, "position > 20"));
    CHECK(is_wanted(broker, 25) && !is_wanted(broker, 5));
    OK(rebeca_call_component(broker, "it", look_for, "position >"));
    NOTED("[it.e: bad filter in \"proximity\", at its column 11: expected a name or a value]");
    CHECK(!is_wanted(broker, 25) && is_wanted(broker, 5));
}

TEST(component_subscriptions_that_find_no_room_stay_as_they_were_until_there_is) {
    rebeca_limits_t limits = preset(REBECA_PRESET_DEVICE);
    limits.subscriptions = 2;
    rebeca_t *broker = start_walker(OPTIONS(.limits = &limits));
    rebeca_subscription_t other = call_back(broker, "FALSE", count_in_order, NULL);
    OK(rebeca_call_component(broker, "it", walk_to, &(int){100}));
    pass_time(1000);
    NOTED("[it.e: limits.subscriptions is reached: raise it, or free some]");
    CHECK(is_wanted(broker, 0) && !is_wanted(broker, 100));
    OK(rebeca_unsubscribe(broker, other));
    pass_time(100);
    CHECK(!is_wanted(broker, 0) && is_wanted(broker, 100));
}

TEST(component_advertisements_draw_only_the_subscriptions_that_they_overlap) {
    rebeca_t *broker = start_walker(OPTIONS(.role = REBECA_TRANSIT, .advertising = REBECA_ROUTING_SIMPLE));
    rebeca_t *hub = start_node(OPTIONS(.role = REBECA_TRANSIT, .advertising = REBECA_ROUTING_SIMPLE));
    pair_t *link = link_nodes(broker, hub);
    rebeca_link_info_t info = {.size = sizeof info};
    OK(rebeca_advertise(hub, "position IS NOT NULL", NULL));
    OK(rebeca_call_component(broker, "it", look_for, "TRUE"));
    watch(hub, "distance > 60");
    OK(rebeca_link_info(broker, link->link[0], &info));
    EQUAL(info.filters_received, 0);
    happen(hub, 70, "far");
    run();
    NOTED("far [it.f: not published: the values do not match its filter]");
    EQUAL(last_problem, REBECA_NOT_ADVERTISED);
    OK(rebeca_call_component(broker, "it", reach_to, &(int){100}));
    happen(hub, 80, "farther");
    run();
    NOTED("farther info=farther,distance=80");
    OK(rebeca_link_info(broker, link->link[0], &info));
    EQUAL(info.filters_received, 1);
}

TEST(component_in_ports_that_fall_behind_report_what_they_have_missed) {
    rebeca_t *broker = start_walker(OPTIONS(.patience_ms = 1));
    rebeca_attribute_t event[] = {rebeca_integer("position", 0), rebeca_text("info", "")};
    while (rebeca_publish(broker, event, 2, NULL, 0, 0) == REBECA_OK) {}
    pass_time(1000);
    pass_time(1000);
    CONTAINS(journal(), "[it.e: missed 1 notifications]");
    EQUAL(last_problem, REBECA_MISSED);
}
