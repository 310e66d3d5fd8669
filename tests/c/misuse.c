/* NULL, stale ids and the wrong level give an error, and the broker goes on. */
#include "support/brokers.h"

#define INVALID(call) GIVES(call, REBECA_INVALID)

/* Good arguments, for the places that a check is not about. */
static char buffer[512];
static size_t size;
static uint32_t number;
static uint64_t id;
static bool answer;
static rebeca_bytes_t bytes;
static rebeca_filter_t filter;
static const rebeca_notification_t *notification;
static rebeca_link_info_t info = {.size = sizeof info};
static const char *url = "unix://absent.sock";

static rebeca_filter_t good_filter(void) {
    static char code[32];
    rebeca_filter_t good;
    OK(rebeca_filter_compile("n = 1", NULL, 0, code, sizeof code, &good, NULL));
    return good;
}

static void expect_of_hosted_calls(rebeca_t *broker, rebeca_status_t status) {
    int descriptor;
    GIVES(rebeca_listen(broker, url, NULL), status);
    GIVES(rebeca_connect(broker, url, 0), status);
    GIVES(rebeca_connect_any(broker, &url, 1, 0), status);
    GIVES(rebeca_descriptor(broker, &descriptor), status);
    GIVES(rebeca_status_json(broker, buffer, sizeof buffer, NULL), status);
}

static void expect_of_link_calls(rebeca_t *broker, rebeca_link_t link, rebeca_status_t status) {
    GIVES(rebeca_link_receive(broker, link, "x", 1), status);
    GIVES(rebeca_link_transmit(broker, link, &bytes), status);
    GIVES(rebeca_link_complete(broker, link, 0), status);
    GIVES(rebeca_link_sleep(broker, link, 1), status);
    GIVES(rebeca_link_close(broker, link), status);
}

static void expect_of_bare_calls(rebeca_t *broker, rebeca_status_t status) {
    GIVES(rebeca_set_time(broker, 1), status);
    GIVES(rebeca_set_wall_time(broker, 1), status);
    GIVES(rebeca_link_open(broker, NULL, &id), status);
    GIVES(rebeca_link_next_ready(broker, &id), status);
    expect_of_link_calls(broker, 1, status);
}

static void expect_of_subscription_calls(rebeca_t *broker, rebeca_subscription_t subscription,
                                         rebeca_status_t status) {
    GIVES(rebeca_wait_in_force(broker, subscription, REBECA_FOREVER), status);
    GIVES(try_take(broker, subscription, REBECA_FOREVER), status);
    GIVES(rebeca_missed(broker, subscription, &id), status);
    GIVES(rebeca_unsubscribe(broker, subscription), status);
}

static void expect_of_shared_calls(rebeca_t *broker, rebeca_status_t status) {
    rebeca_counters_t counters = {.size = sizeof counters};
    rebeca_plugin_t plugin = {.size = sizeof plugin, .name = "idle"};
    GIVES(rebeca_process(broker, 0), status);
    GIVES(rebeca_next_timeout(broker, &number), status);
    GIVES(try_publish(broker, 1, 0), status);
    GIVES(rebeca_flush(broker, 0), status);
    GIVES(rebeca_wants(broker, NULL, 0, &answer), status);
    GIVES(rebeca_next_demand(broker, FIRST, buffer, sizeof buffer, &filter), status);
    GIVES(rebeca_subscribe(broker, "TRUE", NULL, NULL, &id), status);
    GIVES(rebeca_subscribe_compiled(broker, good_filter(), NULL, NULL, &id), status);
    GIVES(rebeca_counters(broker, &counters), status);
    GIVES(rebeca_link_info(broker, 1, &info), status);
    GIVES(rebeca_plug(broker, &plugin), status);
    GIVES(rebeca_unplug(broker, "idle"), status);
    expect_of_subscription_calls(broker, 1, status);
}

TEST(every_call_refuses_a_null_broker_but_close) {
    expect_of_shared_calls(NULL, REBECA_INVALID);
    expect_of_hosted_calls(NULL, REBECA_INVALID);
    expect_of_bare_calls(NULL, REBECA_INVALID);
    INVALID(rebeca_stop(NULL));
    CONTAINS(rebeca_last_error(), "`broker` is NULL");
    OK(rebeca_close(NULL));
}

TEST(a_call_for_the_other_level_is_refused) {
    rebeca_t *hosted = open_broker(NULL), *bare = init_bare(TRANSIT, 0);
    int descriptor;
    expect_of_bare_calls(hosted, REBECA_WRONG_MOMENT);
    CONTAINS(rebeca_last_error(), "rebeca_init");
    expect_of_hosted_calls(bare, REBECA_WRONG_MOMENT);
    GIVES(rebeca_stop(bare), REBECA_WRONG_MOMENT);
    CONTAINS(rebeca_last_error(), "rebeca_open");

    GIVES(rebeca_process(hosted, 0), REBECA_WRONG_MOMENT);
    GIVES(rebeca_next_timeout(hosted, &number), REBECA_WRONG_MOMENT);
    GIVES(rebeca_descriptor(hosted, &descriptor), REBECA_WRONG_MOMENT);
    GIVES(rebeca_listen(hosted, url, NULL), REBECA_WRONG_MOMENT);
    CONTAINS(rebeca_last_error(), "REBECA_TRANSIT");
    OK(rebeca_close(hosted) || rebeca_close(bare));
}

TEST(every_call_on_a_stopped_broker_says_so) {
    rebeca_t *hosted = open_broker(OPTIONS(.role = REBECA_TRANSIT, .flags = REBECA_OPTION_NO_THREADS));
    OK(rebeca_stop(hosted) || rebeca_stop(hosted));
    expect_of_shared_calls(hosted, REBECA_STOPPED);
    expect_of_hosted_calls(hosted, REBECA_STOPPED);
    OK(rebeca_close(hosted));

    rebeca_t *bare = init_bare(LEAF, 0);
    OK(rebeca_close(bare));
    expect_of_shared_calls(bare, REBECA_STOPPED);
    expect_of_bare_calls(bare, REBECA_STOPPED);
}

TEST(every_call_in_a_forked_child_says_so) {
    rebeca_t *broker = open_broker(OPTIONS(.role = REBECA_TRANSIT, .flags = REBECA_OPTION_NO_THREADS));
    pid_t child = start_child();
    if (child == 0) {
        expect_of_shared_calls(broker, REBECA_FORKED);
        expect_of_hosted_calls(broker, REBECA_FORKED);
        GIVES(rebeca_stop(broker), REBECA_FORKED);
        _Exit(0);
    }
    expect_success(child);
    OK(rebeca_close(broker));
}

static void pass_nulls_to(rebeca_t *broker) {
    rebeca_attribute_t holed[] = {
        rebeca_boolean(NULL, true), rebeca_integer(NULL, 1),    rebeca_double(NULL, 1),
        rebeca_text(NULL, "x"),     rebeca_text("name", NULL),  rebeca_bytes(NULL, "x", 1),
        rebeca_bytes("name", NULL, 1),
    };
    rebeca_subscription_t waiting = pull(broker, "TRUE");
    publish(broker, 1);
    for (size_t i = 0; i < COUNT(holed); i++) {
        INVALID(rebeca_publish(broker, &holed[i], 1, NULL, 0, 0));
        INVALID(rebeca_wants(broker, &holed[i], 1, &answer));
    }
    INVALID(rebeca_publish(broker, NULL, 1, NULL, 0, 0));
    INVALID(rebeca_publish(broker, NULL, 0, NULL, 1, 0));
    INVALID(rebeca_wants(broker, NULL, 1, &answer));
    INVALID(rebeca_wants(broker, NULL, 0, NULL));
    INVALID(rebeca_next_demand(broker, NULL, buffer, sizeof buffer, &filter));
    INVALID(rebeca_next_demand(broker, FIRST, NULL, sizeof buffer, &filter));
    INVALID(rebeca_next_demand(broker, FIRST, buffer, sizeof buffer, NULL));
    INVALID(rebeca_subscribe(broker, NULL, NULL, NULL, &id));
    INVALID(rebeca_subscribe(broker, "TRUE", NULL, NULL, NULL));
    INVALID(rebeca_subscribe_compiled(broker, (rebeca_filter_t){NULL, 1}, NULL, NULL, &id));
    INVALID(rebeca_subscribe_compiled(broker, good_filter(), NULL, NULL, NULL));
    INVALID(rebeca_receive(broker, waiting, NULL, sizeof buffer, NULL, &notification, 0));
    INVALID(rebeca_receive(broker, waiting, buffer, sizeof buffer, NULL, NULL, 0));
    INVALID(rebeca_missed(broker, waiting, NULL));
    INVALID(rebeca_next_timeout(broker, NULL));
    INVALID(rebeca_counters(broker, NULL));
    INVALID(rebeca_plug(broker, NULL));
    INVALID(rebeca_plug(broker, &(rebeca_plugin_t){.size = sizeof(rebeca_plugin_t)}));
    INVALID(rebeca_unplug(broker, NULL));

    EQUAL(n_of(take(broker, waiting)), 1);
    GIVES(try_take(broker, waiting, 0), REBECA_TIMEOUT);
}

TEST(a_hosted_broker_refuses_null_arguments) {
    rebeca_t *broker = open_broker(OPTIONS(.flags = REBECA_OPTION_NO_THREADS));
    const char *holed[] = {url, NULL};
    INVALID(rebeca_open(NULL, NULL));
    INVALID(rebeca_connect_any(broker, NULL, 1, 0));
    INVALID(rebeca_connect_any(broker, NULL, 0, 0));
    INVALID(rebeca_connect_any(broker, holed, 2, 0));
    INVALID(rebeca_descriptor(broker, NULL));
    INVALID(rebeca_status_json(broker, NULL, 1, &size));
    pass_nulls_to(broker);
    OK(rebeca_close(broker));
}

TEST(a_bare_broker_refuses_null_arguments) {
    rebeca_t *broker;
    INVALID(rebeca_preset_limits(REBECA_PRESET_DEVICE, NULL));
    INVALID(rebeca_bytes_needed(NULL, NULL));
    OK(rebeca_bytes_needed(NULL, &size));
    INVALID(rebeca_init(NULL, buffer, sizeof buffer, NULL, 0, &broker));
    INVALID(rebeca_init(OPTIONS(.id = 1), NULL, size, NULL, 0, &broker));
    INVALID(rebeca_init(OPTIONS(.id = 1), buffer, sizeof buffer, NULL, 0, NULL));

    broker = init_bare(OPTIONS(.limits = roomy_limits()), 0);
    pass_nulls_to(broker);
    INVALID(rebeca_link_open(broker, NULL, NULL));
    OK(rebeca_link_open(broker, NULL, &id));
    INVALID(rebeca_link_receive(broker, id, NULL, 1));
    INVALID(rebeca_link_transmit(broker, id, NULL));
    INVALID(rebeca_link_next_ready(broker, NULL));
    INVALID(rebeca_link_info(broker, id, NULL));
    OK(rebeca_link_receive(broker, id, NULL, 0) || rebeca_link_next_ready(broker, &id));
}

#define REFUSES_NULLS(get, result)                                                                 \
    (INVALID(get(NULL, "n", result)), INVALID(get(got, NULL, result)), INVALID(get(got, "n", NULL)))

TEST(getters_refuse_null_arguments_and_a_notification_of_the_callers_making) {
    rebeca_t *broker = open_broker(NULL);
    rebeca_subscription_t all = pull(broker, "TRUE");
    rebeca_value_t value;
    rebeca_attribute_t attribute;
    publish(broker, 1);
    const rebeca_notification_t *got = take(broker, all);

    REFUSES_NULLS(rebeca_get, &value);
    REFUSES_NULLS(rebeca_get_boolean, &value.as.boolean);
    REFUSES_NULLS(rebeca_get_integer, &value.as.integer);
    REFUSES_NULLS(rebeca_get_double, &value.as.real);
    REFUSES_NULLS(rebeca_get_text, &value.as.text);
    REFUSES_NULLS(rebeca_get_bytes, &value.as.bytes);
    INVALID(rebeca_get_attributes(NULL, &attribute, 1, &size));
    INVALID(rebeca_get_attributes(got, NULL, 1, &size));
    INVALID(rebeca_get_attributes(got, &attribute, 1, NULL));
    INVALID(rebeca_filter_matches((rebeca_filter_t){NULL, 1}, got, &answer));
    INVALID(rebeca_filter_matches(good_filter(), NULL, &answer));
    INVALID(rebeca_filter_matches(good_filter(), got, NULL));
    INVALID(rebeca_get(&(rebeca_notification_t){0}, "n", &value));
    INVALID(rebeca_context_replace(NULL, NULL, 0, NULL, 0));
    OK(rebeca_close(broker));
}

TEST(filter_functions_refuse_null_arguments) {
    rebeca_status_t (*relations[])(rebeca_filter_t, rebeca_filter_t, bool *) = {
        rebeca_filter_covers, rebeca_filter_identical, rebeca_filter_overlaps};
    rebeca_filter_t good = good_filter(), holed = {NULL, 1};
    rebeca_value_t parameter = rebeca_text("", NULL).value;
    INVALID(rebeca_filter_compile(NULL, NULL, 0, buffer, sizeof buffer, &filter, NULL));
    INVALID(rebeca_filter_compile("n = %0", NULL, 1, buffer, sizeof buffer, &filter, NULL));
    INVALID(rebeca_filter_compile("n = %0", &parameter, 1, buffer, sizeof buffer, &filter, NULL));
    INVALID(rebeca_filter_compile("TRUE", NULL, 0, NULL, sizeof buffer, &filter, NULL));
    INVALID(rebeca_filter_compile("TRUE", NULL, 0, buffer, sizeof buffer, NULL, NULL));
    INVALID(rebeca_filter_print(holed, buffer, sizeof buffer, NULL));
    INVALID(rebeca_filter_print(good, NULL, sizeof buffer, NULL));
    INVALID(rebeca_filter_satisfiable(holed, &answer));
    INVALID(rebeca_filter_satisfiable(good, NULL));
    for (size_t i = 0; i < COUNT(relations); i++) {
        INVALID(relations[i](holed, good, &answer));
        INVALID(relations[i](good, holed, &answer));
        INVALID(relations[i](good, good, NULL));
    }
}

TEST(the_id_of_an_ended_subscription_never_names_its_successor) {
    rebeca_options_t *options = OPTIONS(.limits = roomy_limits());
    rebeca_t *brokers[] = {open_broker(options), init_bare(options, 0)};
    for (size_t i = 0; i < COUNT(brokers); i++) {
        rebeca_subscription_t stale = pull(brokers[i], "TRUE");
        publish(brokers[i], 1);
        OK(rebeca_unsubscribe(brokers[i], stale));
        rebeca_subscription_t successor = pull(brokers[i], "TRUE");
        expect_of_subscription_calls(brokers[i], stale, REBECA_UNKNOWN_ID);
        expect_of_subscription_calls(brokers[i], 0, REBECA_UNKNOWN_ID);
        expect_of_subscription_calls(brokers[i], UINT64_MAX, REBECA_UNKNOWN_ID);
        publish(brokers[i], 2);
        EQUAL(n_of(take(brokers[i], successor)), 2);

        id = call_back(brokers[i], "FALSE", count_in_order, NULL);
        GIVES(try_take(brokers[i], id, REBECA_FOREVER), REBECA_WRONG_MOMENT);
        CONTAINS(rebeca_last_error(), "has a callback");
        OK(rebeca_close(brokers[i]));
    }
}

TEST(the_id_of_a_closed_link_never_names_its_successor) {
    rebeca_t *broker = init_bare(TRANSIT, 0);
    rebeca_link_t unknown[] = {0, UINT64_MAX, 0}, successor;
    OK(rebeca_link_open(broker, NULL, &unknown[2]) || rebeca_link_close(broker, unknown[2]));
    OK(rebeca_link_open(broker, NULL, &successor));
    for (size_t i = 0; i < COUNT(unknown); i++) {
        expect_of_link_calls(broker, unknown[i], REBECA_UNKNOWN_ID);
        GIVES(rebeca_link_info(broker, unknown[i], &info), REBECA_UNKNOWN_ID);
    }
    OK(rebeca_link_info(broker, successor, &info));
}

TEST(every_status_has_words_of_its_own) {
    const char *unknown = rebeca_status_message(-1);
    for (rebeca_status_t status = 0; status <= REBECA_LIMIT_CONCEPTS; status++) {
        bool is_declared = status <= REBECA_OUTDATED || status >= REBECA_LIMIT_LINKS;
        EQUAL(strcmp(rebeca_status_message(status), unknown) != 0, is_declared);
        for (rebeca_status_t other = 0; is_declared && other < status; other++) {
            CHECK(strcmp(rebeca_status_message(status), rebeca_status_message(other)) != 0);
        }
    }
    CHECK(strspn(rebeca_version(), "0123456789.") >= strlen("0.0.0"));
}
