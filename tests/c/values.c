/* Attributes and payloads, from the publisher's array to the subscriber's getters. */
#include <math.h>
#include <stdio.h>

#include "support/brokers.h"

/* Publishes at one broker, and gives what a neighbor receives. */
static const rebeca_notification_t *carry(const rebeca_attribute_t *attributes, size_t count,
                                          const void *payload, size_t length) {
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url);
    rebeca_t *publisher = open_connected(NULL, url), *subscriber = open_connected(NULL, url);
    rebeca_subscription_t id = pull(subscriber, "TRUE");
    OK(rebeca_publish(publisher, attributes, count, payload, length, WAIT_MS));
    const rebeca_notification_t *notification = take(subscriber, id);
    OK(rebeca_close(publisher) || rebeca_close(subscriber) || rebeca_close(hub));
    return notification;
}

static bool is_text(rebeca_text_t text, const char *expected) {
    return text.length == strlen(expected) && memcmp(text.data, expected, text.length) == 0;
}

TEST(every_type_of_value_arrives_as_it_was) {
    rebeca_attribute_t sent[] = {
        rebeca_boolean("open", true),      rebeca_integer("least", INT64_MIN),
        rebeca_double("tenth", 0.1),       rebeca_double("zero", -0.0),
        rebeca_double("nan", NAN),         rebeca_text("größe", "groß ✓"),
        rebeca_text("empty", ""),          rebeca_bytes("raw", "\0\xff", 2),
        rebeca_bytes("nothing", NULL, 0),
    };
    const rebeca_notification_t *got = carry(sent, COUNT(sent), "a\0b", 3);
    bool truth;
    int64_t integer;
    double real;
    rebeca_text_t text;
    rebeca_bytes_t bytes;

    CHECK(!rebeca_get_boolean(got, "open", &truth) && truth);
    CHECK(!rebeca_get_integer(got, "least", &integer) && integer == INT64_MIN);
    CHECK(!rebeca_get_double(got, "tenth", &real) && real == 0.1);
    CHECK(!rebeca_get_double(got, "zero", &real) && real == 0 && signbit(real));
    CHECK(!rebeca_get_double(got, "nan", &real) && isnan(real));
    CHECK(!rebeca_get_text(got, "größe", &text) && is_text(text, "groß ✓"));
    CHECK(!rebeca_get_text(got, "empty", &text) && is_text(text, ""));
    CHECK(!rebeca_get_bytes(got, "raw", &bytes) && bytes.length == 2);
    CHECK(memcmp(bytes.data, "\0\xff", 2) == 0);
    CHECK(!rebeca_get_bytes(got, "nothing", &bytes) && bytes.length == 0);
    CHECK(got->payload.length == 3 && memcmp(got->payload.data, "a\0b", 3) == 0);
}

TEST(getters_convert_between_numbers_and_refuse_other_types) {
    rebeca_attribute_t sent[] = {
        rebeca_integer("seven", 7),    rebeca_double("whole", -3.0), rebeca_double("half", 0.5),
        rebeca_double("huge", 0x1p63), rebeca_double("nan", NAN),    rebeca_text("word", "7"),
    };
    const rebeca_notification_t *got = carry(sent, COUNT(sent), NULL, 0);
    int64_t integer;
    double real;
    rebeca_value_t value;

    CHECK(!rebeca_get_double(got, "seven", &real) && real == 7);
    CHECK(!rebeca_get_integer(got, "whole", &integer) && integer == -3);
    CHECK(!rebeca_get(got, "whole", &value) && value.type == REBECA_DOUBLE && value.as.real == -3);
    GIVES(rebeca_get_integer(got, "half", &integer), REBECA_WRONG_TYPE);
    GIVES(rebeca_get_integer(got, "huge", &integer), REBECA_WRONG_TYPE);
    GIVES(rebeca_get_integer(got, "nan", &integer), REBECA_WRONG_TYPE);
    GIVES(rebeca_get_integer(got, "word", &integer), REBECA_WRONG_TYPE);
    GIVES(rebeca_get_boolean(got, "seven", &value.as.boolean), REBECA_WRONG_TYPE);
    GIVES(rebeca_get_text(got, "seven", &value.as.text), REBECA_WRONG_TYPE);
    GIVES(rebeca_get_bytes(got, "word", &value.as.bytes), REBECA_WRONG_TYPE);
    GIVES(rebeca_get_integer(got, "Seven", &integer), REBECA_NOT_FOUND);
    CONTAINS(rebeca_last_error(), "\"Seven\"");
    EQUAL(integer, -3);
}

TEST(attributes_are_listed_in_their_order_and_can_be_published_again) {
    rebeca_attribute_t sent[] = {rebeca_integer("z", 1), rebeca_text("a", "x"),
                                 {.name = {"later", 5}, .value.type = REBECA_OPAQUE}};
    rebeca_attribute_t listed[3], first[1];
    size_t count;
    const rebeca_notification_t *got = carry(sent, COUNT(sent), NULL, 0);
    GIVES(rebeca_get_attributes(got, NULL, 0, &count), REBECA_BUFFER_TOO_SMALL);
    EQUAL(count, 3);
    GIVES(rebeca_get_attributes(got, first, 1, &count), REBECA_BUFFER_TOO_SMALL);
    CHECK(count == 3 && is_text(first[0].name, "z"));

    OK(rebeca_get_attributes(got, listed, 3, &count));
    OK(rebeca_get_attributes(carry(listed, count, NULL, 0), listed, 3, &count));
    CHECK(count == 3 && is_text(listed[0].name, "z") && listed[0].value.as.integer == 1);
    CHECK(is_text(listed[1].name, "a") && is_text(listed[1].value.as.text, "x"));
    EQUAL(listed[2].value.type, REBECA_OPAQUE);
}

TEST(a_notification_may_have_no_attributes_and_no_payload) {
    size_t count;
    const rebeca_notification_t *got = carry(NULL, 0, NULL, 0);
    OK(rebeca_get_attributes(got, NULL, 0, &count));
    CHECK(count == 0 && got->payload.length == 0);
}

TEST(a_payload_of_one_mebibyte_arrives_whole) {
    static unsigned char payload[1 << 20];
    rebeca_attribute_t attribute = rebeca_integer("n", 1);
    for (size_t i = 0; i < sizeof payload; i++) {
        payload[i] = (unsigned char)(i % 251);
    }
    const rebeca_notification_t *got = carry(&attribute, 1, payload, sizeof payload);
    EQUAL(got->payload.length, sizeof payload);
    CHECK(n_of(got) == 1 && memcmp(got->payload.data, payload, sizeof payload) == 0);
}

TEST(a_notification_stays_queued_until_the_buffer_is_large_enough) {
    rebeca_t *broker = open_broker(NULL);
    rebeca_subscription_t id = pull(broker, "TRUE");
    const rebeca_notification_t *got;
    size_t needed;
    for (int offset = 0; offset < 8; offset++) {
        publish(broker, offset);
        GIVES(rebeca_receive(broker, id, NULL, 0, &needed, &got, 0), REBECA_BUFFER_TOO_SMALL);
        char *block = malloc(offset + needed), *buffer = block + offset;
        GIVES(rebeca_receive(broker, id, buffer, needed - 1, NULL, &got, 0),
              REBECA_BUFFER_TOO_SMALL);
        OK(rebeca_receive(broker, id, buffer, needed, NULL, &got, 0));
        CHECK(n_of(got) == offset && got->subscription == id);
        free(block);
    }
    GIVES(try_take(broker, id, 0), REBECA_TIMEOUT);
    OK(rebeca_close(broker));
}

TEST(a_bad_attribute_is_refused_and_nothing_is_published) {
    struct {
        rebeca_attribute_t attribute;
        rebeca_status_t status;
    } cases[] = {
        {rebeca_integer("", 1), REBECA_BAD_ATTRIBUTE},
        {rebeca_integer("good", 2), REBECA_BAD_ATTRIBUTE},
        {rebeca_integer("\xff", 1), REBECA_INVALID},
        {rebeca_text("latin", "gr\xfcn"), REBECA_INVALID},
        {rebeca_bytes("endless", "", SIZE_MAX), REBECA_INVALID},
        {{.name = {"untyped", 7}}, REBECA_INVALID},
    };
    rebeca_t *broker = open_broker(NULL);
    for (size_t i = 0; i < COUNT(cases); i++) {
        rebeca_attribute_t both[] = {rebeca_integer("good", 1), cases[i].attribute};
        GIVES(rebeca_publish(broker, both, 2, NULL, 0, 0), cases[i].status);
    }
    CONTAINS(rebeca_last_error(), "attributes[1]");
    EQUAL(counters_of(broker).published, 0);
    OK(rebeca_close(broker));
}

TEST(the_most_attributes_are_taken_and_one_more_is_not) {
    static char names[REBECA_MAX_ATTRIBUTES + 1][16];
    static rebeca_attribute_t attributes[REBECA_MAX_ATTRIBUTES + 1];
    rebeca_t *broker = open_broker(NULL);
    for (int i = 0; i <= REBECA_MAX_ATTRIBUTES; i++) {
        snprintf(names[i], sizeof names[i], "a%d", i);
        attributes[i] = rebeca_integer(names[i], i);
    }
    OK(rebeca_publish(broker, attributes, REBECA_MAX_ATTRIBUTES, NULL, 0, 0));
    GIVES(rebeca_publish(broker, attributes, COUNT(attributes), NULL, 0, 0), REBECA_BAD_ATTRIBUTE);
    OK(rebeca_close(broker));
}
