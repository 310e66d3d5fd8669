/* Compiling, printing and relating filters. */
#include <stdio.h>

#include "support/brokers.h"

static rebeca_filter_t compile(const char *text) {
    static char codes[32][200];
    static size_t used;
    rebeca_filter_t filter;
    CHECK(used < COUNT(codes));
    OK(rebeca_filter_compile(text, NULL, 0, codes[used++], sizeof *codes, &filter, NULL));
    return filter;
}

TEST(a_bad_filter_is_reported_with_its_column_in_characters) {
    const char *text = "name = 'größe' AND >";
    char code[200];
    rebeca_filter_t filter;
    rebeca_filter_error_t error;
    rebeca_subscription_t id;
    GIVES(rebeca_filter_compile(text, NULL, 0, code, sizeof code, &filter, &error),
          REBECA_BAD_FILTER);
    EQUAL(error.column, 20);
    CHECK(error.message.length > 8 && memcmp(error.message.data, "expected", 8) == 0);

    rebeca_t *broker = open_broker(NULL);
    GIVES(rebeca_subscribe(broker, text, NULL, NULL, &id), REBECA_BAD_FILTER);
    CONTAINS(rebeca_last_error(), "column 20");
    GIVES(rebeca_subscribe(broker, "name = '\xff'", NULL, NULL, &id), REBECA_INVALID);
    OK(rebeca_close(broker));
}

TEST(a_parameter_is_only_ever_a_value) {
    const char *text = "who = %0 AND n > %1", *odd = "x' OR TRUE OR who = 'y";
    rebeca_value_t parameters[] = {rebeca_text("", odd).value,
                                   {.type = REBECA_INTEGER, .as.integer = 1}};
    char code[200];
    rebeca_filter_t filter;
    rebeca_subscription_t id;
    GIVES(rebeca_filter_compile(text, parameters, 1, code, sizeof code, &filter, NULL),
          REBECA_BAD_FILTER);
    OK(rebeca_filter_compile(text, parameters, 2, code, sizeof code, &filter, NULL));

    rebeca_t *broker = open_broker(NULL);
    OK(rebeca_subscribe_compiled(broker, filter, NULL, NULL, &id));
    memset(code, 0, sizeof code);
    for (int n = 1; n <= 3; n++) {
        rebeca_attribute_t sent[] = {rebeca_text("who", n == 2 ? "x" : odd),
                                     rebeca_integer("n", n)};
        OK(rebeca_publish(broker, sent, 2, NULL, 0, 0));
    }
    EQUAL(n_of(take(broker, id)), 3);
    OK(rebeca_close(broker));
}

TEST(a_filter_prints_as_text_that_compiles_to_the_same_code) {
    rebeca_filter_t filter = compile("a==1&&(b like 'it''s%'||!(c in (1,2)))");
    char text[200];
    size_t needed;
    OK(rebeca_filter_print(filter, text, sizeof text, &needed));
    EQUAL(needed, strlen(text) + 1);
    rebeca_filter_t again = compile(text);
    CHECK(again.length == filter.length && memcmp(again.code, filter.code, filter.length) == 0);
}

TEST(printing_into_a_short_buffer_cuts_between_characters) {
    const char *whole = "a = 'äö'";
    const size_t kept[] = {0, 1, 2, 3, 4, 5, 5, 7, 7, 9};
    rebeca_filter_t filter = compile(whole);
    for (size_t capacity = 1; capacity <= strlen(whole); capacity++) {
        char *text = malloc(capacity);
        size_t needed;
        GIVES(rebeca_filter_print(filter, text, capacity, &needed), REBECA_BUFFER_TOO_SMALL);
        EQUAL(needed, strlen(whole) + 1);
        EQUAL(strlen(text), kept[capacity - 1]);
        CHECK(strncmp(text, whole, strlen(text)) == 0);
        free(text);
    }
}

TEST(a_long_filter_needs_a_buffer_to_compile_but_none_to_subscribe) {
    static char text[10000] = "n IN (0", code[REBECA_MAX_FILTER_CODE];
    rebeca_filter_t filter;
    for (int n = 1; n < 1000; n++) {
        sprintf(text + strlen(text), ", %d", 2 * n);
    }
    strcat(text, ")");
    GIVES(rebeca_filter_compile(text, NULL, 0, code, 256, &filter, NULL), REBECA_BUFFER_TOO_SMALL);
    OK(rebeca_filter_compile(text, NULL, 0, code, sizeof code, &filter, NULL));

    rebeca_t *broker = open_broker(NULL);
    rebeca_subscription_t id = pull(broker, text);
    publish(broker, 1997);
    publish(broker, 1998);
    EQUAL(n_of(take(broker, id)), 1998);
    OK(rebeca_close(broker));
}

TEST(filters_are_related_by_what_they_match) {
    rebeca_filter_t warm = compile("t > 20"), hot = compile("t > 30"), cold = compile("t < 0");
    bool answer;
    CHECK(!rebeca_filter_covers(warm, hot, &answer) && answer);
    CHECK(!rebeca_filter_covers(hot, warm, &answer) && !answer);
    CHECK(!rebeca_filter_identical(hot, compile("t > 20 AND 30 < t"), &answer) && answer);
    CHECK(!rebeca_filter_identical(warm, hot, &answer) && !answer);
    CHECK(!rebeca_filter_overlaps(hot, warm, &answer) && answer);
    CHECK(!rebeca_filter_overlaps(warm, cold, &answer) && !answer);
    CHECK(!rebeca_filter_satisfiable(hot, &answer) && answer);
    CHECK(!rebeca_filter_satisfiable(compile("t > 1 AND t < 0"), &answer) && !answer);
}

TEST(a_received_notification_can_be_matched_against_another_filter) {
    rebeca_t *broker = open_broker(NULL);
    rebeca_subscription_t id = pull(broker, "TRUE");
    publish(broker, 5);
    const rebeca_notification_t *got = take(broker, id);
    bool answer;
    CHECK(!rebeca_filter_matches(compile("n = 5.0"), got, &answer) && answer);
    CHECK(!rebeca_filter_matches(compile("NOT (absent = 1)"), got, &answer) && !answer);
    OK(rebeca_close(broker));
}

TEST(code_that_is_cut_short_is_refused) {
    rebeca_filter_t whole = compile("a = 1 AND b LIKE 'x%'");
    rebeca_t *broker = open_broker(NULL);
    rebeca_subscription_t id;
    bool answer;
    for (size_t length = 0; length < whole.length; length++) {
        rebeca_filter_t cut = {whole.code, length};
        GIVES(rebeca_subscribe_compiled(broker, cut, NULL, NULL, &id), REBECA_BAD_FILTER);
        GIVES(rebeca_filter_covers(whole, cut, &answer), REBECA_BAD_FILTER);
    }
    OK(rebeca_close(broker));
}
