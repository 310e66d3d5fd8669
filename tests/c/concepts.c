/* Vocabularies and contexts, at both levels. */
#include "support/scopes.h"

#include <stdio.h>

#define CONCEPT(...) (&(rebeca_concept_t){.size = sizeof(rebeca_concept_t), __VA_ARGS__})

static void publish_value(rebeca_t *broker, const char *name, double value) {
    rebeca_attribute_t attribute = rebeca_double(name, value);
    OK(rebeca_publish(broker, &attribute, 1, NULL, 0, WAIT_MS));
}

static double value_of(const rebeca_notification_t *notification, const char *name) {
    double value;
    OK(rebeca_get_double(notification, name, &value));
    return value;
}

static rebeca_t *init_with_concepts(rebeca_options_t *options) {
    rebeca_limits_t limits = *roomy_limits();
    limits.concept_bytes = 1024;
    limits.keys = 4;
    limits.frame_bytes = 512;
    limits.filter_bytes = 4096;
    options->limits = &limits;
    return init_bare(options, 0);
}

TEST(a_bare_subscriber_in_celsius_gets_fahrenheit_converted_and_the_rest_never_leaves) {
    rebeca_t *sensor = init_with_concepts(OPTIONS(.flags = REBECA_OPTION_WANTS_DEMAND));
    rebeca_t *display = init_with_concepts(TRANSIT);
    rebeca_subscription_t fever;
    OK(rebeca_use_unit(sensor, "temp", "degF"));
    OK(rebeca_use_unit(display, "temp", "degC"));
    OK(rebeca_subscribe(display, "temp >= 37", NULL, NULL, &fever));
    pair_t pair = join(sensor, display);
    settle(pair, 64);

    const double readings[] = {50, 98.59, 98.6, 40};
    for (size_t i = 0; i < COUNT(readings); i++) publish_value(sensor, "temp", readings[i]);
    settle(pair, 64);
    const rebeca_notification_t *reading = take(display, fever);
    CHECK(value_of(reading, "temp") == 37 && has_text(reading, "temp.unit", "degC"));
    GIVES(try_take(display, fever, 0), REBECA_TIMEOUT);
    EQUAL(counters_of(sensor).quenched, 3);
}

static void expect_price(rebeca_t *broker, const rebeca_notification_t *offer, void *user) {
    const double prices[] = {50, 75, 90};
    (void)broker;
    CHECK(value_of(offer, "price") == prices[tally_read(user)]);
    CHECK(has_text(offer, "currency", "EUR") && has_text(offer, "type", "art/print"));
    tally_add(user, 1);
}

static void offer(rebeca_t *shop, const char *type) {
    for (int dollars = 100; dollars <= 200; dollars += 50) {
        rebeca_attribute_t offer[] = {rebeca_type(type), rebeca_integer("cost", dollars),
                                      rebeca_text("currency", "USD")};
        OK(rebeca_publish(shop, offer, COUNT(offer), NULL, 0, WAIT_MS));
    }
}

TEST(a_hosted_subscriber_gets_offers_in_its_own_words_at_a_rate_that_changes) {
    url_t url;
    tally_t got = {0};
    rebeca_t *shop = open_listening(TRANSIT, url), *buyer = open_connected(LEAF, url);
    const char *dollars = "USD";
    OK(rebeca_define_concept(buyer, CONCEPT(.name = "price", .unit = "EUR",
                                            .unit_attribute = "currency", .expected = &dollars,
                                            .expected_count = 1)));
    OK(rebeca_add_synonym(buyer, "price", "cost"));
    OK(rebeca_add_term(buyer, "type", "art/print", "poster"));
    OK(rebeca_set_rate(buyer, "EUR", 1));
    OK(rebeca_set_rate(buyer, "USD", 0.5));
    rebeca_subscription_t id =
        call_back(buyer, "type IS OF 'art' AND price < 100", expect_price, &got);
    offer(shop, "stamp");
    offer(shop, "poster");
    tally_await(&got, 2);

    OK(rebeca_set_rate(buyer, "USD", 0.9));
    OK(rebeca_wait_in_force(buyer, id, WAIT_MS));
    offer(shop, "poster");
    tally_await(&got, 3);
    OK(rebeca_close(buyer));
    EQUAL(tally_read(&got), 3);
    OK(rebeca_close(shop));
}

/* A float in a round tank: the volume grows with the square of the reading. */
static double to_liters(double level, void *user) {
    rebeca_t **broker = user;
    GIVES(rebeca_set_rate(*broker, "USD", 1), REBECA_WRONG_MOMENT);
    return level * level;
}

static double to_level(double liters, void *user) {
    double root = liters + 1;
    (void)user;
    for (int step = 0; step < 60; step++) root = (root + liters / root) / 2;
    return root;
}

TEST(a_programs_own_units_and_functions_convert_until_the_vocabulary_is_cleared) {
    static rebeca_t *broker;
    static const rebeca_conversion_t level = {.size = sizeof level, .unit = "level", .base = "L",
                                              .to_base = to_liters, .to_unit = to_level,
                                              .user = &broker, .least = 0, .most = 100};
    double result;
    broker = open_broker(TRANSIT);
    OK(rebeca_define_unit(broker, "drum", "L", 200, 0));
    OK(rebeca_add_conversion(broker, &level));
    GIVES(rebeca_add_conversion(broker, &level), REBECA_BAD_CONCEPT);
    OK(rebeca_convert(broker, 2, "drum", "level", &result));
    CHECK(result == 20);
    GIVES(rebeca_convert(broker, 101, "level", "L", &result), REBECA_BAD_UNIT);

    OK(rebeca_use_unit(broker, "fuel", "drum"));
    rebeca_subscription_t low = pull(broker, "fuel < 1");
    for (int reading = 20; reading >= 10; reading -= 10) {
        rebeca_attribute_t fuel[] = {rebeca_integer("fuel", reading),
                                     rebeca_text("fuel.unit", "level")};
        OK(rebeca_publish(broker, fuel, 2, NULL, 0, WAIT_MS));
    }
    CHECK(value_of(take(broker, low), "fuel") == 0.5);
    OK(rebeca_clear_vocabulary(broker));
    GIVES(rebeca_convert(broker, 1, "level", "L", &result), REBECA_BAD_UNIT);
    OK(rebeca_close(broker));
}

TEST(a_value_that_cannot_be_converted_is_told_of_at_both_levels) {
    for (int is_bare = 0; is_bare < 2; is_bare++) {
        events_t events = {0};
        rebeca_options_t *options = OPTIONS(.role = REBECA_TRANSIT, RECORDED(events));
        rebeca_t *broker = is_bare ? init_with_concepts(options) : open_broker(options);
        rebeca_attribute_t reading[] = {rebeca_integer("temp", 9), rebeca_text("temp.unit", "F")};
        OK(rebeca_use_unit(broker, "temp", "degC"));
        rebeca_subscription_t id = pull(broker, "temp > 0");
        OK(rebeca_publish(broker, reading, 2, NULL, 0, WAIT_MS));
        if (is_bare) OK(rebeca_process(broker, 0));
        const rebeca_event_t *event = await_event(events, REBECA_EVENT_CONCEPT_TROUBLE);
        CHECK(event->reason == REBECA_BAD_UNIT && event->count == 1);
        CONTAINS(event->message, ": there is no such unit");
        GIVES(try_take(broker, id, 0), REBECA_TIMEOUT);
        OK(rebeca_close(broker));
    }
}

TEST(a_bad_word_a_full_vocabulary_and_a_subscription_that_cannot_move_have_their_statuses) {
    rebeca_limits_t limits = *roomy_limits();
    rebeca_t *broker = init_bare(OPTIONS(.limits = &limits), 0);
    GIVES(rebeca_use_unit(broker, "temp", "degC"), REBECA_LIMIT_CONCEPTS);

    limits.concept_bytes = 1024;
    limits.keys = 0;
    broker = init_bare(OPTIONS(.limits = &limits), 0);
    GIVES(rebeca_use_unit(broker, "temp", "Celsius"), REBECA_BAD_UNIT);
    CONTAINS(rebeca_last_error(), "\"Celsius\": there is no such unit");
    GIVES(rebeca_add_term(broker, "type", "a/#", "b"), REBECA_BAD_CONCEPT);
    GIVES(rebeca_use_unit(broker, NULL, "degC"), REBECA_INVALID);
    GIVES(rebeca_define_concept(broker, CONCEPT(.name = "temp")), REBECA_INVALID);
    GIVES(rebeca_define_concept(broker, CONCEPT(.name = "temp", .unit = "K", .expected_count = 1)),
          REBECA_INVALID);
    rebeca_conversion_t half = {
        .size = sizeof half, .unit = "x", .base = "L", .to_unit = to_level};
    GIVES(rebeca_add_conversion(broker, &half), REBECA_INVALID);

    pull(broker, "temp > 0");
    GIVES(rebeca_add_synonym(broker, "temp", "t"), REBECA_OUTDATED);
    CONTAINS(rebeca_last_error(), "limits.keys");
}

TEST(a_configuration_file_gives_a_program_its_vocabulary_and_its_units) {
    FILE *file = fopen("words.toml", "w");
    fputs("[[concept]]\nname = 'trip'\nunit = 'km'\nsynonyms = 'route'\n", file);
    fclose(file);
    file = fopen("program.toml", "w");
    fputs("vocabulary = 'words.toml'\n[units]\ntrip = 'm'\n", file);
    fclose(file);
    rebeca_t *broker = open_broker(OPTIONS(.role = REBECA_TRANSIT, .config_file = "program.toml"));
    rebeca_subscription_t id = pull(broker, "trip > 1000");
    rebeca_attribute_t route[] = {rebeca_integer("route", 1), rebeca_text("route.unit", "mi")};
    OK(rebeca_publish(broker, route, 2, NULL, 0, WAIT_MS));
    CHECK(value_of(take(broker, id), "trip") == 1609.344);
    OK(rebeca_close(broker));
}
