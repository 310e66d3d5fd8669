/* Options, structs of other versions, the configuration file, and limits. */
#include <stdio.h>

#include "support/brokers.h"

/* Both levels refuse the options, and give no broker. */
static void expect_refusal(rebeca_options_t *options, rebeca_status_t status, const char *cause) {
    static char memory[1 << 16];
    rebeca_t *broker = (rebeca_t *)memory;
    options->id = 1;
    GIVES(rebeca_open(options, &broker), status);
    CONTAINS(rebeca_last_error(), cause);
    CHECK(!broker);
    broker = (rebeca_t *)memory;
    GIVES(rebeca_init(options, memory, sizeof memory, NULL, 0, &broker), status);
    CONTAINS(rebeca_last_error(), cause);
    CHECK(!broker);
}

static void do_nothing(void *user) {
    (void)user;
}

TEST(options_out_of_range_are_refused_by_name) {
    rebeca_limits_t limits = preset(REBECA_PRESET_DEVICE);
    limits.frame_bytes = 127;
    expect_refusal(OPTIONS(.limits = &limits), REBECA_INVALID, "limits.frame_bytes");
    expect_refusal(OPTIONS(.role = 2), REBECA_INVALID, "role");
    expect_refusal(OPTIONS(.timeout_ms = 99), REBECA_INVALID, "timeout");
    expect_refusal(OPTIONS(.name = "\xff"), REBECA_INVALID, "name");
    expect_refusal(OPTIONS(.lock = do_nothing), REBECA_INVALID, "lock");
    GIVES(rebeca_preset_limits(3, &limits), REBECA_INVALID);
}

TEST(options_of_the_other_level_are_refused) {
    rebeca_t *broker;
    GIVES(rebeca_open(OPTIONS(.lock = do_nothing, .unlock = do_nothing), &broker), REBECA_INVALID);
    GIVES(rebeca_open(OPTIONS(.incarnation = 1), &broker), REBECA_INVALID);
    GIVES(rebeca_open(OPTIONS(.seed = 1), &broker), REBECA_INVALID);
    GIVES(rebeca_init(OPTIONS(.id = 1, .config_file = "a.toml"), NULL, 0, NULL, 0, &broker),
          REBECA_INVALID);
    GIVES(rebeca_init(LEAF, NULL, 0, NULL, 0, &broker), REBECA_INVALID);
    CONTAINS(rebeca_last_error(), "options.id");
}

TEST(a_struct_whose_size_is_older_than_any_version_is_refused) {
    rebeca_limits_t limits = {.size = sizeof limits - 1};
    rebeca_counters_t counters = {0};
    rebeca_plugin_t plugin = {.size = sizeof(void *), .name = "short"};
    expect_refusal(&(rebeca_options_t){0}, REBECA_INVALID, "options.size");
    expect_refusal(&(rebeca_options_t){.size = sizeof(rebeca_options_t) - 8}, REBECA_INVALID,
                   "options.size");
    expect_refusal(OPTIONS(.limits = &limits), REBECA_INVALID, "limits.size");
    GIVES(rebeca_preset_limits(REBECA_PRESET_DEVICE, &limits), REBECA_INVALID);

    rebeca_t *broker = open_broker(NULL);
    GIVES(rebeca_counters(broker, &counters), REBECA_INVALID);
    GIVES(rebeca_plug(broker, &plugin), REBECA_INVALID);
    OK(rebeca_close(broker));
}

TEST(options_of_a_later_version_work_unless_they_use_what_is_new) {
    struct {
        rebeca_options_t known;
        uint64_t later;
    } options = {.known.size = sizeof options};
    OK(rebeca_close(open_broker(&options.known)));
    options.later = 1;
    expect_refusal(&options.known, REBECA_UNSUPPORTED, "later version");
    expect_refusal(OPTIONS(.flags = 1u << 31), REBECA_UNSUPPORTED, "later version");

    rebeca_link_t link;
    GIVES(rebeca_link_open(init_bare(LEAF, 0), LINK_OPTIONS(.flags = 1u << 31), &link),
          REBECA_UNSUPPORTED);
}

TEST(a_result_of_a_later_version_is_filled_as_far_as_it_is_known) {
    struct {
        rebeca_counters_t known;
        uint64_t later;
    } counters = {.known.size = sizeof counters, .later = 77};
    rebeca_t *broker = open_broker(NULL);
    publish(broker, 1);
    OK(rebeca_counters(broker, &counters.known));
    CHECK(counters.known.published == 1 && counters.known.size == sizeof counters);
    EQUAL(counters.later, 77);
    OK(rebeca_close(broker));
}

static const char *write_config(const char *text) {
    FILE *file = fopen("rebeca.toml", "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
    return "rebeca.toml";
}

TEST(a_configuration_file_overrides_the_options) {
    const char *path = write_config("name = 'filed'\nlisten = 'unix://hub.sock'\n"
                                    "[limits]\nsubscriptions = 1\n");
    char status[4096];
    rebeca_subscription_t id;
    rebeca_t *hub = open_broker(OPTIONS(.role = REBECA_TRANSIT, .name = "x", .config_file = path));
    OK(rebeca_status_json(hub, status, sizeof status, NULL));
    CONTAINS(status, "\"name\":\"filed\"");
    id = pull(hub, "TRUE");
    GIVES(rebeca_subscribe(hub, "TRUE", count_in_order, NULL, NULL), REBECA_LIMIT_SUBSCRIPTIONS);

    path = write_config("connect = 'unix://hub.sock'");
    rebeca_t *leaf = open_broker(OPTIONS(.config_file = path));
    publish(leaf, 1);
    EQUAL(n_of(take(hub, id)), 1);
    OK(rebeca_close(leaf) || rebeca_close(hub));
}

TEST(a_bad_configuration_file_is_reported_with_its_place) {
    rebeca_t *broker;
    GIVES(rebeca_open(OPTIONS(.config_file = "absent.toml"), &broker), REBECA_BAD_CONFIG);
    CONTAINS(rebeca_last_error(), "absent.toml");
    GIVES(rebeca_open(OPTIONS(.config_file = write_config("\npatiense = '1s'")), &broker),
          REBECA_BAD_CONFIG);
    CONTAINS(rebeca_last_error(), "rebeca.toml:2:1");
    CONTAINS(rebeca_last_error(), "\"patience\"");
    GIVES(rebeca_open(OPTIONS(.config_file = write_config("listen = 'unix://a.sock'")), &broker),
          REBECA_WRONG_MOMENT);
    CONTAINS(rebeca_last_error(), "REBECA_TRANSIT");
}

/* Runs `check` on a broker of each level that has these limits. */
static void on_both_levels(const rebeca_limits_t *limits, void (*check)(rebeca_t *broker)) {
    rebeca_t *brokers[] = {open_broker(OPTIONS(.limits = limits)),
                           init_bare(OPTIONS(.limits = limits), 0)};
    for (size_t i = 0; i < COUNT(brokers); i++) {
        check(brokers[i]);
        OK(rebeca_close(brokers[i]));
    }
}

static void run_out_of_subscriptions(rebeca_t *broker) {
    rebeca_subscription_t first = pull(broker, "n = 1"), id;
    pull(broker, "n = 2");
    GIVES(rebeca_subscribe(broker, "n = 3", NULL, NULL, &id), REBECA_LIMIT_QUEUES);
    CONTAINS(rebeca_last_error(), "limits.queues");
    for (uint32_t i = 2; i < roomy_limits()->subscriptions; i++) {
        call_back(broker, "FALSE", count_in_order, NULL);
    }
    GIVES(rebeca_subscribe(broker, "n = 3", count_in_order, NULL, &id), REBECA_LIMIT_SUBSCRIPTIONS);
    CONTAINS(rebeca_last_error(), "limits.subscriptions");
    CHECK(!wants(broker, 3));

    OK(rebeca_unsubscribe(broker, first));
    id = pull(broker, "n = 3");
    publish(broker, 3);
    EQUAL(n_of(take(broker, id)), 3);
}

TEST(running_out_of_queues_or_subscriptions_names_the_limit_and_changes_nothing) {
    on_both_levels(roomy_limits(), run_out_of_subscriptions);
}

static void run_out_of_filter_bytes(rebeca_t *broker) {
    char text[2000];
    rebeca_subscription_t id;
    snprintf(text, sizeof text, "name = '%01900d'", 0);
    GIVES(rebeca_subscribe(broker, text, NULL, NULL, &id), REBECA_LIMIT_FILTER_BYTES);
    CONTAINS(rebeca_last_error(), "limits.filter_bytes");
    pull(broker, "n = 1");
    pull(broker, "n = 2");
}

TEST(a_filter_that_does_not_fit_names_the_limit_and_keeps_no_queue) {
    on_both_levels(roomy_limits(), run_out_of_filter_bytes);
}

static void publish_up_to_the_limit(rebeca_t *broker) {
    size_t most = roomy_limits()->notification_bytes, capacity = most + REBECA_RECEIVE_OVERHEAD;
    char *buffer = calloc(capacity, 1);
    rebeca_subscription_t id = pull(broker, "TRUE");
    const rebeca_notification_t *got;
    GIVES(rebeca_publish(broker, NULL, 0, buffer, most + 1, 0), REBECA_LIMIT_NOTIFICATION_BYTES);
    CONTAINS(rebeca_last_error(), "limits.notification_bytes");
    OK(rebeca_publish(broker, NULL, 0, buffer, most, 0));
    OK(rebeca_receive(broker, id, buffer, capacity, NULL, &got, 0));
    EQUAL(got->payload.length, most);
    free(buffer);
}

TEST(the_largest_notification_fits_the_stated_buffer_and_a_larger_one_is_refused) {
    on_both_levels(roomy_limits(), publish_up_to_the_limit);
}

static void run_out_of_plugins(rebeca_t *broker) {
    static const rebeca_plugin_t plugins[] = {{.size = sizeof *plugins, .name = "a"},
                                              {.size = sizeof *plugins, .name = "b"},
                                              {.size = sizeof *plugins, .name = "c"}};
    OK(rebeca_plug(broker, &plugins[0]) || rebeca_plug(broker, &plugins[1]));
    GIVES(rebeca_plug(broker, &plugins[2]), REBECA_LIMIT_PLUGINS);
    OK(rebeca_unplug(broker, "a") || rebeca_plug(broker, &plugins[2]));
}

TEST(running_out_of_plugins_names_the_limit) {
    on_both_levels(roomy_limits(), run_out_of_plugins);
}

TEST(running_out_of_links_names_the_limit) {
    rebeca_t *broker = init_bare(TRANSIT, 0);
    rebeca_link_t link;
    for (uint32_t i = 0; i < preset(REBECA_PRESET_DEVICE).links; i++) {
        OK(rebeca_link_open(broker, LINK_OPTIONS(.flags = REBECA_LINK_SLOW), &link));
    }
    GIVES(rebeca_link_open(broker, NULL, &link), REBECA_LIMIT_LINKS);
    OK(rebeca_link_close(broker, link) || rebeca_link_open(broker, NULL, &link));
}

TEST(a_link_that_the_options_or_limits_rule_out_is_refused) {
    rebeca_limits_t limits = preset(REBECA_PRESET_DEVICE);
    limits.packet_bytes = 0;
    rebeca_t *broker = init_bare(OPTIONS(.limits = &limits), 0);
    rebeca_link_t link;
    GIVES(rebeca_link_open(broker, LINK_OPTIONS(.kind = REBECA_LINK_KIND_SERIAL), &link),
          REBECA_LIMIT_PACKET_BYTES);
    GIVES(rebeca_link_open(broker, LINK_OPTIONS(.kind = 3), &link), REBECA_INVALID);
    GIVES(rebeca_link_open(broker, LINK_OPTIONS(.mtu = 19), &link), REBECA_INVALID);
    GIVES(rebeca_link_open(broker, &(rebeca_link_options_t){0}, &link), REBECA_INVALID);
}

TEST(a_neighbor_without_room_for_a_filter_widens_and_still_delivers) {
    static events_t events;
    url_t url;
    rebeca_limits_t limits = preset(REBECA_PRESET_SERVER);
    limits.entries = 1;
    rebeca_t *hub =
        open_listening(OPTIONS(.role = REBECA_TRANSIT, .limits = &limits, RECORDED(events)), url);
    rebeca_t *first = open_connected(NULL, url), *second = open_connected(NULL, url);
    pull(first, "n = 1");
    rebeca_subscription_t id = pull(second, "n = 2");
    CONTAINS(await_event(events, REBECA_EVENT_WIDENED)->message, "limits.entries");
    publish(hub, 3);
    publish(hub, 2);
    EQUAL(n_of(take(second, id)), 2);
    OK(rebeca_close(hub) || rebeca_close(first) || rebeca_close(second));
}
