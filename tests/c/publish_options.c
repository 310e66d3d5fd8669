/* The options of a notification, in every build. */
#include "support/brokers.h"

TEST(publish_options_may_be_absent_and_those_of_a_later_version_are_refused) {
    rebeca_t *broker = open_broker(NULL);
    rebeca_subscription_t id = pull(broker, "TRUE");
    rebeca_attribute_t n = rebeca_integer("n", 7);
    rebeca_publish_options_t options = {.size = sizeof options};
    OK(rebeca_publish_with(broker, &n, 1, NULL, 0, NULL, 0));
    OK(rebeca_publish_with(broker, &n, 1, NULL, 0, &options, 0));
    options.flags = 1u << 31;
    GIVES(rebeca_publish_with(broker, &n, 1, NULL, 0, &options, 0), REBECA_UNSUPPORTED);
    options.size = 0;
    GIVES(rebeca_publish_with(broker, &n, 1, NULL, 0, &options, 0), REBECA_INVALID);
    EQUAL(n_of(take(broker, id)), 7);
    EQUAL(n_of(take(broker, id)), 7);
    GIVES(try_take(broker, id, 0), REBECA_TIMEOUT);
    OK(rebeca_close(broker));
}
