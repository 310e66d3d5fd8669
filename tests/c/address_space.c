/* What a host bears with the default limits, also one with 32-bit addresses. */
#include <stdio.h>

#include "support/sessions.h"

static uint64_t bytes_needed(uint32_t role, uint32_t which) {
    const rebeca_limits_t limits = preset(which);
    size_t needed = 0;
    rebeca_t *none;
    CHECK(rebeca_init(OPTIONS(.role = role, .limits = &limits, .id = 1), NULL, 0, &needed, 0, &none) && needed > 0);
    return needed;
}

TEST(one_process_has_room_for_a_transit_broker_and_four_leaves) {
    /* Some kernels leave a program 2 GiB, and an emulator more. */
    uint64_t all = bytes_needed(REBECA_TRANSIT, REBECA_PRESET_SERVER) + 4 * bytes_needed(REBECA_LEAF, REBECA_PRESET_CLIENT);
    CHECK(sizeof(void *) > 4 || all < 1700 << 20);
    rebeca_t *home = open_home(), *leaves[4];
    rebeca_subscription_t heard = pull(home, "n > 0");
    for (int n = 1; n <= 4; n++) {
        publish(leaves[n - 1] = open_client(), n);
        EQUAL(n_of(take(home, heard)), n);
    }
    for (int at = 0; at < 4; at++) OK(rebeca_close(leaves[at]));
    OK(rebeca_close(home));
}

TEST(a_host_takes_a_filter_of_30_kb) {
    static char filter[32 << 10];
    rebeca_t *home = open_home(), *client = open_client();
    int length = sprintf(filter, "n = 7 OR part IN ('first'");
    for (int part = 0; part < 300; part++) length += sprintf(filter + length, ", '%0100d'", part);
    strcat(filter, ")");
    rebeca_subscription_t some = pull(client, filter);
    CHECK(!wants(home, 6));
    publish(home, 7);
    EQUAL(n_of(take(client, some)), 7);
    OK(rebeca_close(client) || rebeca_close(home));
}

TEST(a_transaction_on_a_host_holds_a_payload_of_500_kb) {
    static char payload[500000], buffer[sizeof payload + 4096];
    rebeca_t *home = open_home(), *client = open_client();
    rebeca_subscription_t all = hold(home, "all", NULL, NULL, NULL);
    const rebeca_attribute_t n = rebeca_integer("n", 1);
    const rebeca_notification_t *taken;
    rebeca_transaction_t work;
    for (size_t at = 0; at < sizeof payload; at++) payload[at] = (char)(at % 251);
    OK(rebeca_begin(client, 0, &work));
    OK(rebeca_publish_in(client, work, &n, 1, payload, sizeof payload, REBECA_PRODUCTION_TRANSACTIONAL));
    OK(rebeca_commit(client, work, WAIT_MS));
    OK(rebeca_receive(home, all, buffer, sizeof buffer, NULL, &taken, WAIT_MS));
    CHECK(taken->payload.length == sizeof payload && memcmp(taken->payload.data, payload, sizeof payload) == 0);
    OK(rebeca_close(client) || rebeca_close(home));
}
