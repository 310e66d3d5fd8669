/* Functions in filters. */
#include "support/brokers.h"

static bool modulo(const rebeca_value_t *arguments, rebeca_value_t *result, void *user) {
    (void)user;
    if (arguments[0].type != REBECA_INTEGER || arguments[1].as.integer == 0) return false;
    *result = rebeca_integer("", arguments[0].as.integer % arguments[1].as.integer).value;
    return true;
}

static const rebeca_function_t mod = {
    .size = sizeof mod, .name = "mod", .argument_count = 2, .call = modulo};

TEST(a_function_at_the_subscriber_alone_gives_exactly_what_matches) {
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url);
    rebeca_t *publisher = open_connected(NULL, url), *subscriber = open_connected(NULL, url);
    OK(rebeca_add_function(subscriber, &mod));
    rebeca_subscription_t thirds = pull(subscriber, "mod(n, 3) = 0");
    rebeca_subscription_t others = pull(subscriber, "NOT mod(n, 3) = 0 AND n > 3");
    for (int n = 1; n <= 7; n++) publish(publisher, n);
    EQUAL(n_of(take(subscriber, thirds)), 3);
    EQUAL(n_of(take(subscriber, thirds)), 6);
    EQUAL(n_of(take(subscriber, others)), 4);
    EQUAL(n_of(take(subscriber, others)), 5);
    EQUAL(n_of(take(subscriber, others)), 7);
    OK(rebeca_close(publisher) || rebeca_close(subscriber) || rebeca_close(hub));
}

TEST(a_source_that_has_the_function_sends_only_what_matches) {
    rebeca_t *source = init_bare(OPTIONS(.role = REBECA_TRANSIT, .limits = roomy_limits()), 0);
    rebeca_t *subscriber = init_bare(OPTIONS(.limits = roomy_limits()), 0);
    OK(rebeca_add_function(subscriber, &mod));
    pull(subscriber, "mod(n, 2) = 1");
    settle(join(source, subscriber), SIZE_MAX);
    CHECK(wants(source, 1) && wants(source, 2));
    OK(rebeca_add_function(source, &mod));
    CHECK(wants(source, 1) && !wants(source, 2));
    OK(rebeca_remove_function(source, "mod"));
    CHECK(wants(source, 2));
}

TEST(subscribing_with_a_function_that_the_broker_lacks_names_it) {
    rebeca_options_t *options = OPTIONS(.limits = roomy_limits());
    rebeca_t *brokers[] = {open_broker(options), init_bare(options, 0)};
    for (size_t i = 0; i < COUNT(brokers); i++) {
        rebeca_subscription_t id;
        GIVES(rebeca_subscribe(brokers[i], "n > 1 OR mod(n, 2) = 1", NULL, NULL, &id),
              REBECA_UNKNOWN_FUNCTION);
        CONTAINS(rebeca_last_error(), "`mod` with 2 arguments");
        OK(rebeca_add_function(brokers[i], &mod));
        GIVES(rebeca_subscribe(brokers[i], "mod(n) = 1", NULL, NULL, &id), REBECA_UNKNOWN_FUNCTION);
        CONTAINS(rebeca_last_error(), "`mod` with 1 argument,");

        id = pull(brokers[i], "mod(n, 2) = 1");
        GIVES(rebeca_remove_function(brokers[i], "mod"), REBECA_WRONG_MOMENT);
        OK(rebeca_unsubscribe(brokers[i], id) || rebeca_remove_function(brokers[i], "mod"));
        GIVES(rebeca_remove_function(brokers[i], "mod"), REBECA_NOT_FOUND);
        OK(rebeca_close(brokers[i]));
    }
}

TEST(a_function_that_is_not_valid_is_refused) {
    rebeca_t *broker = open_broker(NULL);
    rebeca_function_t bad[] = {mod, mod, mod, mod, mod};
    bad[0].name = NULL, bad[1].name = "", bad[2].call = NULL, bad[3].size = 0;
    bad[4].argument_count = REBECA_MAX_ARGUMENTS + 1;
    for (size_t i = 0; i < COUNT(bad); i++) {
        GIVES(rebeca_add_function(broker, &bad[i]), REBECA_INVALID);
    }
    OK(rebeca_add_function(broker, &mod));
    GIVES(rebeca_add_function(broker, &mod), REBECA_NAME_TAKEN);
    OK(rebeca_close(broker));
}

static bool first_letter(const rebeca_value_t *arguments, rebeca_value_t *result, void *broker) {
    GIVES(try_publish(broker, 2, 0), REBECA_WRONG_MOMENT);
    *result = arguments[0];
    result->as.text.length = 1;
    return true;
}

TEST(a_function_may_give_text_and_cannot_call_its_broker) {
    rebeca_t *broker = open_broker(NULL);
    rebeca_function_t initial = {sizeof initial, 1, "initial", first_letter, broker};
    OK(rebeca_add_function(broker, &initial));
    rebeca_subscription_t id = pull(broker, "initial(room) = 'l'");
    /* Half a character is no text, and so is unknown. */
    const char *rooms[] = {"attic", "\xc3\xa9tage", "lab"};
    for (int n = 0; n < 3; n++) {
        rebeca_attribute_t both[] = {rebeca_text("room", rooms[n]), rebeca_integer("n", n)};
        OK(rebeca_publish(broker, both, 2, NULL, 0, 0));
    }
    const rebeca_notification_t *got = take(broker, id);
    EQUAL(n_of(got), 2);

    char code[64], text[64];
    rebeca_filter_t filter;
    bool answer;
    OK(rebeca_filter_compile("initial(room)='l'", NULL, 0, code, sizeof code, &filter, NULL));
    OK(rebeca_filter_print(filter, text, sizeof text, NULL));
    CONTAINS(text, "initial(room) = 'l'");
    GIVES(rebeca_filter_matches(filter, got, &answer), REBECA_UNKNOWN_FUNCTION);
    OK(rebeca_close(broker));
}
