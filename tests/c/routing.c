/* Routing strategies and advertisements. */
#include "support/brokers.h"

static rebeca_link_info_t info_at(pair_t pair, size_t side) {
    rebeca_link_info_t info = {.size = sizeof info};
    settle(pair, 64);
    OK(rebeca_link_info(pair.broker[side], pair.link[side], &info));
    return info;
}

static rebeca_t *bare_transit(rebeca_routing_t routing, rebeca_routing_t advertising) {
    rebeca_limits_t limits = *roomy_limits();
    limits.entries = limits.relays = 64;
    limits.filter_bytes = 8192;
    limits.advertisements = 16;
    return init_bare(OPTIONS(.role = REBECA_TRANSIT, .routing = routing, .advertising = advertising,
                             .limits = &limits),
                     0);
}

TEST(a_broker_and_a_link_change_their_strategy_while_running) {
    pair_t pair = join(bare_transit(REBECA_ROUTING_SIMPLE, 0), bare_transit(0, 0));
    const char *filters[] = {"n > 1", "n > 2", "n > 2", "n = 0"};
    for (size_t i = 0; i < COUNT(filters); i++) {
        OK(rebeca_subscribe(pair.broker[0], filters[i], count_in_order, NULL, NULL));
    }
    EQUAL(info_at(pair, 1).filters_received, 4);
    EQUAL(info_at(pair, 1).routing, REBECA_ROUTING_COVERING);
    const rebeca_routing_t strategies[] = {REBECA_ROUTING_FLOODING, REBECA_ROUTING_IDENTITY,
                                           REBECA_ROUTING_MERGING,
                                           REBECA_ROUTING_IMPERFECT_MERGING + 1};
    const uint32_t counts[] = {0, 3, 1, 1};
    for (size_t i = 0; i < COUNT(strategies); i++) {
        OK(rebeca_set_routing(pair.broker[0], 0, REBECA_ROUTING_FLOODING));
        settle(pair, 64);
        OK(rebeca_set_routing(pair.broker[0], pair.link[0], strategies[i]));
        EQUAL(info_at(pair, 0).routing, strategies[i]);
        EQUAL(info_at(pair, 1).filters_received, counts[i]);
        EQUAL(wants(pair.broker[1], 1), strategies[i] == REBECA_ROUTING_FLOODING);
        OK(rebeca_set_routing(pair.broker[0], pair.link[0], 0));
        EQUAL(info_at(pair, 0).routing, REBECA_ROUTING_FLOODING);
    }
    GIVES(rebeca_set_routing(pair.broker[0], 0, 99), REBECA_INVALID);
    GIVES(rebeca_set_routing(pair.broker[0], 12345, REBECA_ROUTING_SIMPLE), REBECA_UNKNOWN_ID);
}

TEST(a_subscription_follows_an_advertisement_and_leaves_with_it) {
    pair_t pair = join(bare_transit(0, REBECA_ROUTING_COVERING),
                       bare_transit(0, REBECA_ROUTING_SIMPLE));
    rebeca_t *source = pair.broker[1];
    tally_t tally = {0};
    rebeca_advertisement_t low, high;
    OK(rebeca_subscribe(pair.broker[0], "n < 5", count_in_order, &tally, NULL));
    OK(rebeca_advertise(source, "n > 100", &high));
    EQUAL(info_at(pair, 1).filters_received, 0);
    GIVES(try_publish(source, 1, 0), REBECA_NOT_ADVERTISED);

    char code[32];
    rebeca_filter_t filter;
    OK(rebeca_filter_compile("n < 10", NULL, 0, code, sizeof code, &filter, NULL));
    OK(rebeca_advertise_compiled(source, filter, &low));
    publish(source, 1);
    EQUAL(info_at(pair, 1).filters_received, 1);
    EQUAL(info_at(pair, 0).advertisements_received, 2);
    EQUAL(tally_read(&tally), 1);

    OK(rebeca_unadvertise(source, low));
    EQUAL(info_at(pair, 1).filters_received, 0);
    GIVES(rebeca_unadvertise(source, low), REBECA_UNKNOWN_ID);
    GIVES(rebeca_advertise(source, "n >", NULL), REBECA_BAD_FILTER);
    for (int count = 1; count < 16; count++) {
        OK(rebeca_advertise(source, "n = 50", NULL));
    }
    GIVES(rebeca_advertise(source, "n = 50", NULL), REBECA_LIMIT_ADVERTISEMENTS);
}

TEST(a_client_that_advertises_reaches_a_broker_that_does_not) {
    url_t url;
    rebeca_t *broker = open_listening(OPTIONS(.role = REBECA_TRANSIT, .refresh_ms = 100), url);
    rebeca_subscription_t id = pull(broker, "n > 0");
    rebeca_t *client = open_connected(OPTIONS(.advertising = REBECA_ROUTING_SIMPLE), url);
    GIVES(rebeca_advertise(broker, "n = 1", NULL), REBECA_WRONG_MOMENT);
    OK(rebeca_advertise(client, "n = 1", NULL));
    publish(client, 1);
    EQUAL(n_of(take(broker, id)), 1);
    OK(rebeca_close(client));
    OK(rebeca_close(broker));
    GIVES(rebeca_open(OPTIONS(.advertising = REBECA_ROUTING_FLOODING), &broker), REBECA_INVALID);
    GIVES(rebeca_open(OPTIONS(.refresh_ms = 99), &broker), REBECA_INVALID);
}
