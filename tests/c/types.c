/* Types of notifications. */
#include "support/brokers.h"

#define VEHICLE "vehicle"
#define CAR VEHICLE "/car"

TEST(a_subscription_to_a_type_gets_its_subtypes_and_no_others) {
    rebeca_t *broker = open_broker(NULL);
    char code[sizeof CAR + 9];
    rebeca_filter_t filter;
    rebeca_subscription_t cars, vehicles = pull(broker, "type IS OF '" VEHICLE "' AND n > 0");
    OK(rebeca_filter_of_type(CAR, code, sizeof code, &filter));
    OK(rebeca_subscribe_compiled(broker, filter, NULL, NULL, &cars));
    const char *types[] = {CAR, "vehicles", VEHICLE, CAR "t", "car", CAR "/taxi"};
    for (size_t n = 0; n < COUNT(types); n++) {
        rebeca_attribute_t both[] = {rebeca_type(types[n]), rebeca_integer("n", (int64_t)n)};
        OK(rebeca_publish(broker, both, 2, NULL, 0, 0));
    }
    EQUAL(n_of(take(broker, cars)), 0);
    EQUAL(n_of(take(broker, cars)), 5);
    EQUAL(n_of(take(broker, vehicles)), 2);
    EQUAL(n_of(take(broker, vehicles)), 3);
    EQUAL(n_of(take(broker, vehicles)), 5);
    OK(rebeca_close(broker));
}

TEST(a_type_covers_its_subtypes_and_a_bad_one_is_refused) {
    char wide[32], narrow[32];
    rebeca_filter_t vehicles, cars;
    bool covers;
    OK(rebeca_filter_of_type(VEHICLE, wide, sizeof wide, &vehicles));
    OK(rebeca_filter_of_type(CAR, narrow, sizeof narrow, &cars));
    CHECK(rebeca_filter_covers(vehicles, cars, &covers) == REBECA_OK && covers);
    CHECK(rebeca_filter_covers(cars, vehicles, &covers) == REBECA_OK && !covers);
    GIVES(rebeca_filter_of_type("vehicle/+", wide, sizeof wide, &cars), REBECA_BAD_FILTER);
    GIVES(rebeca_filter_of_type(CAR, wide, 12, &cars), REBECA_BUFFER_TOO_SMALL);
    GIVES(rebeca_filter_of_type(NULL, wide, sizeof wide, &cars), REBECA_INVALID);
}
