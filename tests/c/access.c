/* Roles, identities and tokens, at both levels. */

#include "support/brokers.h"

#define ROLE(...) (&(rebeca_role_t){.size = sizeof(rebeca_role_t), __VA_ARGS__})
#define IDENTITY(...) (&(rebeca_identity_t){.size = sizeof(rebeca_identity_t), __VA_ARGS__})

static const char token[] = "the token that proves ann";

static void allow_ann(rebeca_t *hub) {
    OK(rebeca_set_role(hub, ROLE(.name = "small", .publish = "n < 10", .receive = "n < 10")));
    OK(rebeca_set_identity(hub, IDENTITY(.name = "ann", .role = "small", .token = token)));
}

TEST(a_hosted_client_is_held_to_the_role_of_its_token) {
    static events_t events, of_hub;
    url_t url;
    rebeca_t *hub = open_listening(OPTIONS(.role = REBECA_TRANSIT, RECORDED(of_hub)), url);
    allow_ann(hub);
    rebeca_t *nobody = open_broker(LEAF), *ann = open_broker(OPTIONS(RECORDED(events)));
    GIVES(rebeca_connect(nobody, url, REBECA_FOREVER), REBECA_UNTRUSTED);
    CONTAINS(rebeca_last_error(), "a token or a certificate is required");
    OK(rebeca_close(nobody));

    OK(rebeca_set_token(ann, token, 0));
    OK(rebeca_connect(ann, url, WAIT_MS));
    rebeca_subscription_t at_hub = pull(hub, "n > 0");
    publish(ann, 10);
    publish(ann, 9);
    GIVES(rebeca_flush(ann, WAIT_MS), REBECA_DENIED);
    OK(rebeca_flush(ann, WAIT_MS));
    EQUAL(n_of(take(hub, at_hub)), 9);
    const rebeca_event_t *told = await_event(events, REBECA_EVENT_DENIED);
    CHECK(told->by_neighbor && told->reason == REBECA_DENIAL_PUBLISH && told->count == 1);
    told = await_event(of_hub, REBECA_EVENT_DENIED);
    CONTAINS(told->message, "as ann");
    char name[129];
    OK(rebeca_link_identity(hub, told->link, name, sizeof name, NULL));
    CHECK(strcmp(name, "ann") == 0);
    size_t needed, whole = strlen(name) + 1;
    GIVES(rebeca_link_identity(hub, told->link, name, 3, &needed), REBECA_BUFFER_TOO_SMALL);
    EQUAL(needed, whole);
    CHECK(counters_of(hub).denied == 1 && counters_of(ann).denied_by_neighbors == 1);

    rebeca_subscription_t at_ann = pull(ann, "n > 0");
    publish(hub, 11);
    publish(hub, 1);
    EQUAL(n_of(take(ann, at_ann)), 1);

    GIVES(rebeca_remove_role(hub, "small"), REBECA_BAD_ROLE);
    OK(rebeca_remove_identity(hub, "ann") || rebeca_remove_role(hub, "small"));
    told = await_event(events, REBECA_EVENT_LINK_DOWN);
    CONTAINS(told->message, "has changed");
    CHECK(told->by_neighbor && told->reason == REBECA_DOWN_REVOKED);
    OK(rebeca_close(ann) || rebeca_close(hub));
}

TEST(a_token_is_not_given_to_an_unencrypted_link_to_another_machine) {
    /* Without threads, nothing is dialed until the program says so. */
    rebeca_t *leaf = open_broker(OPTIONS(.flags = REBECA_OPTION_NO_THREADS));
    GIVES(rebeca_set_token(leaf, "short", 0), REBECA_BAD_CREDENTIALS);
    OK(rebeca_set_token(leaf, token, 0));
    GIVES(rebeca_connect(leaf, "tcp://broker.invalid", 0), REBECA_BAD_CREDENTIALS);
    CONTAINS(rebeca_last_error(), "REBECA_TOKEN_ALLOW_UNENCRYPTED");
    OK(rebeca_set_token(leaf, token, REBECA_TOKEN_ALLOW_UNENCRYPTED));
    OK(rebeca_connect(leaf, "tcp://broker.invalid", 0));
    GIVES(rebeca_set_token(leaf, token, 0), REBECA_BAD_CREDENTIALS);
    OK(rebeca_close(leaf));
}

TEST(a_bare_link_proves_its_identity_by_a_token_or_by_its_transport) {
    static events_t events;
    rebeca_limits_t limits = *roomy_limits();
    limits.identities = 2, limits.access_bytes = 512;
    rebeca_t *hub = init_bare(OPTIONS(.role = REBECA_TRANSIT, .limits = &limits), 0);
    rebeca_t *leaf = init_bare(OPTIONS(RECORDED(events)), 0);
    allow_ann(hub);
    for (int way = 0; way < 4; way++) {
        pair_t pair = {.broker = {hub, leaf}};
        OK(rebeca_link_open(hub, LINK_OPTIONS(.flags = way == 3 ? REBECA_LINK_TRUSTED : 0), &pair.link[0]));
        OK(rebeca_link_open(leaf, NULL, &pair.link[1]));
        if (way == 0) GIVES(rebeca_link_identify(hub, pair.link[0], "bob"), REBECA_NOT_FOUND);
        if (way == 1) OK(rebeca_link_identify(hub, pair.link[0], "ann"));
        if (way == 2) OK(rebeca_link_set_token(leaf, pair.link[1], token));
        settle(pair, 7);
        if (way == 0) EQUAL(await_event(events, REBECA_EVENT_LINK_DOWN)->reason, REBECA_DOWN_UNKNOWN_NAME);
        if (way > 0) publish(leaf, 10);
        settle(pair, 7);
        EQUAL(counters_of(hub).denied, way < 3 ? way : 2);
        OK(rebeca_link_close(hub, pair.link[0]) || rebeca_link_close(leaf, pair.link[1]));
    }
    EQUAL(tally_read(&events[REBECA_EVENT_LINK_UP].seen), 3);
    EQUAL(counters_of(hub).refused_links, 1);

    GIVES(rebeca_set_role(leaf, ROLE(.name = "any")), REBECA_LIMIT_IDENTITIES);
    GIVES(rebeca_set_role(hub, ROLE(.name = "r", .flags = REBECA_ROLE_BROKER, .max_rate = 1)), REBECA_BAD_ROLE);
    GIVES(rebeca_set_role(hub, ROLE(.name = "r", .publish = "n <")), REBECA_BAD_FILTER);
    GIVES(rebeca_set_identity(hub, IDENTITY(.name = "bob", .role = "r")), REBECA_NOT_FOUND);
    GIVES(rebeca_set_identity(hub, IDENTITY(.name = "bob", .role = "small", .token = "")), REBECA_BAD_ROLE);
    OK(rebeca_close(leaf) || rebeca_close(hub));
}
