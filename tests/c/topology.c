/* Cycles and doubled links: costs, standby links, failover, and two brokers with one id. */
#include "support/brokers.h"

#include <stdio.h>

static rebeca_link_info_t info_of(rebeca_t *broker, rebeca_link_t link) {
    rebeca_link_info_t info = {.size = sizeof info};
    OK(rebeca_link_info(broker, link, &info));
    return info;
}

static pair_t join_at_cost(rebeca_t *one, rebeca_t *other, uint32_t cost) {
    pair_t pair = {.broker = {one, other}};
    OK(rebeca_link_open(one, LINK_OPTIONS(.cost = cost), &pair.link[0]));
    OK(rebeca_link_open(other, NULL, &pair.link[1]));
    return pair;
}

/* Moves bytes over all the links, until a whole pass has moved none. */
static void settle_all(const pair_t *pairs, size_t count) {
    for (uint64_t before = 1, after = 0; before != after;) {
        before = after;
        after = 0;
        for (size_t i = 0; i < count; i++) {
            settle(pairs[i], SIZE_MAX);
            rebeca_link_info_t info = info_of(pairs[i].broker[0], pairs[i].link[0]);
            after += info.bytes_sent + info.bytes_received;
        }
    }
}

TEST(a_ring_of_bare_brokers_delivers_once_and_fails_over) {
    static events_t events;
    static tally_t got;
    rebeca_subscription_t id;
    rebeca_t *a = init_bare(OPTIONS(.role = REBECA_TRANSIT, RECORDED(events)), 0);
    rebeca_t *b = init_bare(TRANSIT, 0), *c = init_bare(TRANSIT, 0);
    pair_t ring[] = {join_at_cost(a, c, 30), join_at_cost(b, c, 20), join_at_cost(a, b, 10)};
    OK(rebeca_subscribe(c, "n > 0", count_in_order, &got, &id));
    settle_all(ring, 3);
    rebeca_link_info_t spare = info_of(c, ring[0].link[1]);
    CHECK(spare.state == REBECA_LINK_STATE_STANDBY && spare.cost == 30);
    CHECK(await_event(events, REBECA_EVENT_LINK_STANDBY)->link == ring[0].link[0]);
    publish(a, 1);
    settle_all(ring, 3);
    EQUAL(tally_read(&got), 1);

    OK(rebeca_link_close(a, ring[2].link[0]) || rebeca_link_close(b, ring[2].link[1]));
    settle_all(ring, 2);
    CHECK(await_event(events, REBECA_EVENT_LINK_ACTIVE)->link == ring[0].link[0]);
    EQUAL(info_of(c, ring[0].link[1]).state, REBECA_LINK_STATE_UP);
    publish(a, 2);
    settle_all(ring, 2);
    EQUAL(tally_read(&got), 2);
    EQUAL(counters_of(c).duplicates, 0);
}

TEST(a_hosted_leaf_keeps_its_costlier_link_for_when_the_other_ends) {
    static events_t events;
    url_t near_url, far_url;
    char costly[100];
    rebeca_options_t *adaptive = OPTIONS(.role = REBECA_TRANSIT, .flags = REBECA_OPTION_ADAPTIVE_TREE);
    rebeca_t *near = open_listening(adaptive, near_url), *far = open_listening(adaptive, far_url);
    OK(rebeca_connect(near, far_url, WAIT_MS));
    rebeca_t *leaf = open_connected(OPTIONS(RECORDED(events)), near_url);
    snprintf(costly, sizeof costly, "%s?cost=200", far_url);
    OK(rebeca_connect(leaf, costly, WAIT_MS));
    const rebeca_event_t *standby = await_event(events, REBECA_EVENT_LINK_STANDBY);
    CONTAINS(standby->message, costly);

    OK(rebeca_close(near));
    CHECK(await_event(events, REBECA_EVENT_LINK_ACTIVE)->link == standby->link);
    rebeca_subscription_t id = pull(leaf, "n > 0");
    publish(far, 1);
    EQUAL(n_of(take(leaf, id)), 1);
    OK(rebeca_close(leaf) || rebeca_close(far));
}

TEST(a_broker_is_told_that_a_distant_one_has_its_id) {
    static events_t events;
    rebeca_t *one = init_bare(OPTIONS(.role = REBECA_TRANSIT, .id = 77, RECORDED(events)), 0);
    rebeca_t *b = init_bare(TRANSIT, 0), *c = init_bare(TRANSIT, 0);
    rebeca_t *twin = init_bare(OPTIONS(.role = REBECA_TRANSIT, .id = 77), 0);
    pair_t row[] = {join(one, b), join(b, c), join(c, twin)};
    for (uint32_t now = 0; now <= 4000; now += 2000) {
        OK(rebeca_set_time(one, now) || rebeca_set_time(b, now) || rebeca_set_time(c, now) ||
           rebeca_set_time(twin, now));
        settle_all(row, 3);
    }
    EQUAL(await_event(events, REBECA_EVENT_ID_CONFLICT)->conflicting_id, 77);
}
