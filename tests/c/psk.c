/* Serial and datagram links with a pre-shared key. */
#include <stdio.h>

#include "support/brokers.h"

static const uint8_t key[REBECA_PSK_BYTES] = {1, 2, 3}, other_key[REBECA_PSK_BYTES] = {3, 2, 1};
static const uint32_t starts = 1;

#define PSK(named, bytes)                                                                          \
    (&(rebeca_psk_t){sizeof(rebeca_psk_t), named, {bytes, sizeof bytes}, {&starts, sizeof starts}})

static pair_t join_with_keys(const rebeca_psk_t *one, const rebeca_psk_t *other, events_t events) {
    pair_t pair = {.broker = {init_bare(OPTIONS(.limits = roomy_limits(), RECORDED(events)), 0),
                              init_bare(OPTIONS(.limits = roomy_limits()), 0)}};
    for (int side = 0; side < 2; side++) {
        OK(rebeca_link_open(pair.broker[side], LINK_OPTIONS(.kind = REBECA_LINK_KIND_SERIAL), &pair.link[side]));
        OK(rebeca_link_protect(pair.broker[side], pair.link[side], side ? other : one));
    }
    settle(pair, 7);
    return pair;
}

TEST(two_bare_brokers_link_with_one_key_and_a_counter_of_starts) {
    static events_t events;
    rebeca_subscription_t id;
    pair_t pair = join_with_keys(PSK("pump", key), PSK("pump", key), events);
    OK(rebeca_subscribe(pair.broker[0], "n > 0", NULL, NULL, &id));
    settle(pair, 7);
    publish(pair.broker[1], 5);
    settle(pair, 7);
    EQUAL(n_of(take(pair.broker[0], id)), 5);
    GIVES(rebeca_link_protect(pair.broker[0], pair.link[0], PSK("pump", key)), REBECA_WRONG_MOMENT);
}

TEST(another_key_gives_no_link_and_a_reason) {
    static events_t events;
    join_with_keys(PSK("pump", key), PSK("pump", other_key), events);
    EQUAL(await_event(events, REBECA_EVENT_LINK_DOWN)->reason, REBECA_DOWN_WRONG_KEY);
    EQUAL(tally_read(&events[REBECA_EVENT_LINK_UP].seen), 0);
}

TEST(a_key_that_cannot_protect_is_refused) {
    static const uint8_t blank[REBECA_PSK_BYTES], brief[16] = {1};
    rebeca_link_t link, stream;
    rebeca_t *broker = init_bare(LEAF, 0);
    OK(rebeca_link_open(broker, LINK_OPTIONS(.kind = REBECA_LINK_KIND_DATAGRAM), &link));
    OK(rebeca_link_open(broker, NULL, &stream));
    rebeca_psk_t stale = *PSK("pump", key);
    stale.fresh.length = 0;
    GIVES(rebeca_link_protect(broker, link, &stale), REBECA_INVALID);
    GIVES(rebeca_link_protect(broker, link, PSK("pump", blank)), REBECA_INVALID);
    GIVES(rebeca_link_protect(broker, link, PSK("pump", brief)), REBECA_INVALID);
    GIVES(rebeca_link_protect(broker, link, PSK("", key)), REBECA_INVALID);
    GIVES(rebeca_link_protect(broker, link, PSK(NULL, key)), REBECA_INVALID);
    GIVES(rebeca_link_protect(broker, link, NULL), REBECA_INVALID);
    GIVES(rebeca_link_protect(broker, 0, PSK("pump", key)), REBECA_UNKNOWN_ID);
    GIVES(rebeca_link_protect(broker, stream, PSK("pump", key)), REBECA_WRONG_MOMENT);
}

TEST(hosted_brokers_take_their_keys_from_a_file) {
    url_t url;
    uint16_t port;
    EQUAL(system("echo pump:$(openssl rand -hex 32) >keys"), 0);
    rebeca_t *hub = open_broker(OPTIONS(.role = REBECA_TRANSIT, .psk_file = "keys"));
    OK(rebeca_listen(hub, "udp://127.0.0.1:0?psk", &port));
    snprintf(url, sizeof url, "udp://127.0.0.1:%u?psk=pump", port);
    rebeca_t *keyless = open_broker(NULL), *pump = open_connected(OPTIONS(.psk_file = "keys"), url);
    GIVES(rebeca_connect(keyless, url, 0), REBECA_BAD_CREDENTIALS);
    rebeca_subscription_t id = pull(hub, "n > 0");
    publish(pump, 5);
    EQUAL(n_of(take(hub, id)), 5);
    OK(rebeca_close(keyless) || rebeca_close(pump) || rebeca_close(hub));
}
