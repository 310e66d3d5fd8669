/* Ports, handlers, timers and the lifecycle, in virtual time. */
#include <math.h>

#include "support/components.h"

/* --- Two in-ports and an out-port with aliases; a check that comes first; an out-port's handler. */

struct coder {
    int32_t a, b, c, x;
};

HANDLER(validate, coder) {
    it->x++;
    if (it->a < 0) OK(rebeca_occasion_abort(occasion, NULL));
}

HANDLER(compute, coder) {
    it->c = it->a + it->b;
    if (it->c == 13) OK(rebeca_occasion_abort(occasion, "unlucky"));
}

HANDLER(halve, coder) {
    if (it->c % 2 == 0) it->c /= 2;
}

static const rebeca_field_t coder_fields[] = {
    REBECA_FIELD(struct coder, a, SIGNED),
    REBECA_FIELD(struct coder, b, SIGNED),
    REBECA_FIELD(struct coder, c, SIGNED),
};
static const rebeca_port_t coder_ports[] = {
    REBECA_IN_PORT("e", "a, b"),
    REBECA_IN_PORT("f", "x = c"),
    REBECA_OUT_PORT("g", "b, x = c"),
};
static const rebeca_handler_t coder_handlers[] = {
    REBECA_HANDLER(PORT, compute, .ports = "e"),
    REBECA_HANDLER(PORT, halve, .ports = "f, g", .priority = 1),
    REBECA_HANDLER(PORT, validate, .priority = 100),
};
static const rebeca_class_t coder_class = CLASS(coder, TABLES(coder));

static rebeca_t *start_coder(struct coder *state, uint32_t max_rounds) {
    rebeca_t *broker = start_node(LEAF);
    watch(broker, "rebeca.port = 'it.g'");
    OK(deploy_bare(broker, DEPLOYMENT(CLASSES(&coder_class), .max_rounds = max_rounds,
                                      INSTANCES(REBECA_INSTANCE("it", "coder", .state = state)))));
    OK(rebeca_wait_deployed(broker, 0));
    return broker;
}

TEST(component_ports_fill_fields_and_publish_what_has_changed) {
    struct coder it = {.c = 7};
    rebeca_t *broker = start_coder(&it, 0);
    NOTED("");
    SEND(broker, rebeca_integer("b", 2), rebeca_text("other", "thing"), rebeca_double("a", 1));
    NOTED("b=2,x=3");
    SEND(broker, rebeca_integer("a", 1), rebeca_integer("b", 2));
    SEND(broker, rebeca_integer("a", 5));
    NOTED("");
    /* Its own notification has all that `f` asks for, and has not come back. */
    EQUAL(it.x, 2);
}

TEST(component_handlers_of_an_out_port_run_until_nothing_changes) {
    struct coder it = {0};
    rebeca_t *broker = start_coder(&it, 0);
    SEND(broker, rebeca_integer("x", 40));
    NOTED("b=0,x=20 b=0,x=10 b=0,x=5");
    EQUAL(it.x, 1);
}

TEST(component_handlers_that_do_not_come_to_rest_are_stopped) {
    struct coder it = {0};
    rebeca_t *broker = start_coder(&it, 2);
    SEND(broker, rebeca_integer("x", 64));
    NOTED("[it.g: its handlers have not come to rest within max_rounds] b=0,x=32 b=0,x=16 b=0,x=8");
    EQUAL(last_problem, REBECA_ENDLESS);
    SEND(broker, rebeca_integer("x", 12));
    NOTED("b=0,x=6 b=0,x=3");
}

TEST(component_fields_are_restored_by_an_abort_and_other_members_are_not) {
    struct coder it = {.a = 1, .b = 2, .c = 3};
    rebeca_t *broker = start_coder(&it, 0);
    SEND(broker, rebeca_integer("a", -1), rebeca_integer("b", 8));
    SEND(broker, rebeca_integer("a", 6), rebeca_integer("b", 7));
    NOTED("");
    CHECK(it.a == 1 && it.b == 2 && it.c == 3 && it.x == 2);
}

/* --- Every kind of field. */

struct kinds {
    bool on;
    int8_t small;
    uint16_t count;
    uint64_t huge;
    float narrow;
    char text[4];
    uint8_t raw[2];
};

static const rebeca_field_t kinds_fields[] = {
    REBECA_FIELD(struct kinds, on, BOOLEAN),     REBECA_FIELD(struct kinds, small, SIGNED),
    REBECA_FIELD(struct kinds, count, UNSIGNED), REBECA_FIELD(struct kinds, huge, UNSIGNED),
    REBECA_FIELD(struct kinds, narrow, REAL),    REBECA_FIELD(struct kinds, text, TEXT),
    REBECA_FIELD(struct kinds, raw, BYTES),
};
static const rebeca_port_t kinds_ports[] = {
    REBECA_IN_PORT("in", "on, small, count, huge, narrow, text, raw"),
    REBECA_OUT_PORT("out", "on, small, count, huge, narrow, text, copy = raw"),
};
static const rebeca_handler_t kinds_handlers[] = {REBECA_HANDLER(PORT, note_user, .user = "called")};
static const rebeca_class_t kinds_class = CLASS(kinds, TABLES(kinds));

static rebeca_t *start_kinds(struct kinds *state) {
    rebeca_t *broker = start_node(LEAF);
    watch(broker, "copy IS NOT NULL");
    OK(deploy_bare(broker, DEPLOYMENT(CLASSES(&kinds_class),
                                      INSTANCES(REBECA_INSTANCE("it", "kinds", .state = state)))));
    return broker;
}

TEST(component_values_that_do_not_fit_are_reported_and_change_nothing) {
    struct kinds it, before;
    memset(&it, 0, sizeof it);
    memcpy(&before, &it, sizeof it);
    rebeca_t *broker = start_kinds(&it);
    const rebeca_attribute_t fitting[] = {
        rebeca_boolean("on", true),        rebeca_integer("small", -128), rebeca_double("count", 65535),
        rebeca_integer("huge", INT64_MAX), rebeca_integer("narrow", 3),   rebeca_text("text", "äb"),
        rebeca_bytes("raw", "xy", 2),
    };
    rebeca_attribute_t with_zero = rebeca_text("text", "a");
    with_zero.value.as.text.length = 2;
    const struct {
        size_t at;
        rebeca_attribute_t misfit;
        rebeca_status_t status;
        const char *words;
    } cases[] = {
        {0, rebeca_integer("on", 1), REBECA_WRONG_TYPE, "[it.in: \"on\" does not have the type of"},
        {1, rebeca_integer("small", 128), REBECA_OUT_OF_RANGE, "\"small\" is out of the range of"},
        {1, rebeca_double("small", 1.5), REBECA_WRONG_TYPE, "small"},
        {1, rebeca_text("small", "1"), REBECA_WRONG_TYPE, "small"},
        {2, rebeca_integer("count", -1), REBECA_OUT_OF_RANGE, "count"},
        {2, rebeca_integer("count", 65536), REBECA_OUT_OF_RANGE, "count"},
        {3, rebeca_double("huge", 0x1p63), REBECA_OUT_OF_RANGE, "huge"},
        {3, rebeca_double("huge", NAN), REBECA_OUT_OF_RANGE, "huge"},
        {4, rebeca_double("narrow", 1e39), REBECA_OUT_OF_RANGE, "narrow"},
        {5, rebeca_text("text", "ää"), REBECA_OUT_OF_RANGE, "\"text\" is too long for its field]"},
        {5, with_zero, REBECA_WRONG_TYPE, "text"},
        {6, rebeca_bytes("raw", "x", 1), REBECA_OUT_OF_RANGE, "raw"},
        {6, rebeca_bytes("raw", "xyz", 3), REBECA_OUT_OF_RANGE, "raw"},
    };
    for (size_t nth = 0; nth < COUNT(cases); nth++) {
        rebeca_attribute_t all[COUNT(fitting)];
        memcpy(all, fitting, sizeof all);
        all[cases[nth].at] = cases[nth].misfit;
        send_attributes(broker, all, COUNT(all));
        CONTAINS(journal(), cases[nth].words);
        EQUAL(last_problem, cases[nth].status);
        CHECK(!strstr(journal(), "called") && !memcmp(&it, &before, sizeof it));
        forget_notes();
    }
    send_attributes(broker, fitting, COUNT(fitting));
    NOTED("called on=true,small=-128,count=65535,huge=9223372036854775807,narrow=3,text=äb,copy=xy");
}

HANDLER(overwrite, kinds) {
    memcpy(it, occasion->user, sizeof *it);
}

TEST(component_fields_that_hold_no_value_are_reported_and_not_published) {
    struct kinds it = {0};
    rebeca_t *broker = start_kinds(&it);
    OK(rebeca_call_component(broker, "it", overwrite, &(struct kinds){.huge = UINT64_MAX}));
    OK(rebeca_call_component(broker, "it", overwrite, &(struct kinds){.text = "\xff"}));
    run();
    NOTED("[it.out: \"huge\" is out of the range of its field] "
          "[it.out: \"text\" does not have the type of its field]");
    /* Neither NaN nor what lies behind the end of a text is a change. */
    OK(rebeca_call_component(broker, "it", overwrite, &(struct kinds){.narrow = NAN, .text = "a\0b"}));
    OK(rebeca_call_component(broker, "it", overwrite, &(struct kinds){.narrow = NAN, .text = "a\0c"}));
    run();
    NOTED("on=false,small=0,count=0,huge=0,narrow=nan,text=a,copy=");
}

/* --- A sensor with timers, which publishes always, and all stages of a life. */

struct sensor {
    int32_t value, order, fails;
    uint16_t period;
};

HANDLER(refuse_nine, sensor) {
    if (it->order == 9) OK(rebeca_occasion_abort(occasion, NULL));
}

HANDLER(set_defaults, sensor) {
    CHECK((uintptr_t)it % 16 == 0 && it->value == 0);
    it->value = it->order = 1;
}

HANDLER(note_stage, sensor) {
    static const char *const names[] = {"", "", "create", "init", "activate", "passivate", "exit", "destroy"};
    note("%.*s:%s", (int)occasion->component.length, occasion->component.data, names[occasion->on]);
    if ((uint32_t)it->fails == occasion->on) OK(rebeca_occasion_abort(occasion, "no sensor is attached"));
}

HANDLER(set_value, sensor) {
    it->value = *(int *)occasion->user;
    if (occasion->is_behind) note("behind");
    if (it->value < 0) OK(rebeca_occasion_abort(occasion, "it is negative"));
}

HANDLER(set_period, sensor) {
    it->period = (uint16_t)*(int *)occasion->user;
}

static const rebeca_field_t sensor_fields[] = {
    REBECA_FIELD(struct sensor, value, SIGNED), REBECA_FIELD(struct sensor, order, SIGNED),
    REBECA_FIELD(struct sensor, fails, SIGNED), REBECA_FIELD(struct sensor, period, UNSIGNED),
};
static const rebeca_port_t sensor_ports[] = {
    REBECA_IN_PORT("order", "order"),
    REBECA_OUT_PORT("always", "value", .flags = REBECA_PORT_PUBLISH_ALWAYS),
    REBECA_OUT_PORT("changed", "new = value"),
};
static const rebeca_handler_t sensor_handlers[] = {
    REBECA_HANDLER(TIMER, note_user, .period_ms = 900000, .user = "low", .priority = -1),
    REBECA_HANDLER(TIMER, note_user, .period_ms = 900000, .user = "high"),
    REBECA_HANDLER(TIMER, note_user, .period_field = "period", .user = "own"),
    REBECA_HANDLER(PORT, refuse_nine, .flags = REBECA_HANDLER_ON_CHANGE),
    REBECA_HANDLER(PORT, note_user, .flags = REBECA_HANDLER_ON_CHANGE, .user = "news"),
};
static const rebeca_class_t sensor_class = CLASS(sensor, TABLES(sensor));

static rebeca_t *start_sensor(void) {
    rebeca_t *broker = start_node(LEAF);
    OK(deploy_bare(broker, DEPLOYMENT(CLASSES(&sensor_class), INSTANCES(REBECA_INSTANCE("it", "sensor")))));
    return broker;
}

TEST(component_timers_of_one_period_run_as_one_event_and_skip_what_has_passed) {
    rebeca_t *broker = start_sensor();
    watch(broker, "TRUE");
    pass_time(899999);
    NOTED("");
    pass_time(1);
    NOTED("high low value=0");
    pass_time(3 * 900000 + 5);
    NOTED("high low value=0");
    OK(rebeca_passivate(broker, "it"));
    pass_time(900000);
    OK(rebeca_activate(broker, "it"));
    pass_time(899999);
    NOTED("");
}

TEST(component_timers_follow_their_fields) {
    rebeca_t *broker = start_sensor();
    uint32_t timeout_ms;
    OK(rebeca_call_component(broker, "it", set_period, &(int){20}));
    OK(rebeca_next_timeout(broker, &timeout_ms));
    EQUAL(timeout_ms, 20);
    pass_time(25);
    pass_time(15);
    NOTED("own own");
    OK(rebeca_call_component(broker, "it", set_period, &(int){0}));
    pass_time(1000);
    NOTED("");
}

TEST(component_handlers_for_changes_see_the_first_value_and_none_that_was_aborted) {
    rebeca_t *broker = start_sensor();
    watch(broker, "value IS NOT NULL");
    const int orders[] = {0, 0, 1, 9, 9, 1, 2};
    for (size_t at = 0; at < COUNT(orders); at++) SEND(broker, rebeca_integer("order", orders[at]));
    NOTED("news value=0 news value=0 news value=0");
}

TEST(component_calls_from_outside_are_handled_as_events_are) {
    rebeca_t *broker = start_sensor();
    watch(broker, "TRUE");
    OK(rebeca_call_component(broker, "it", set_value, &(int){4}));
    OK(rebeca_call_component(broker, "it", set_value, &(int){4}));
    GIVES(rebeca_call_component(broker, "it", set_value, &(int){-1}), REBECA_ABORTED);
    SAME_TEXT(rebeca_last_error(), "it: a handler has aborted: it is negative");
    run();
    NOTED("value=4 new=4 value=4");
    GIVES(rebeca_call_component(broker, "other", set_value, &(int){4}), REBECA_NOT_FOUND);
    GIVES(rebeca_call_component(broker, NULL, set_value, NULL), REBECA_INVALID);
    GIVES(rebeca_call_component(broker, "it", NULL, NULL), REBECA_INVALID);
    GIVES(rebeca_occasion_abort(NULL, NULL), REBECA_INVALID);
}

TEST(component_values_wait_for_a_link_and_the_first_that_is_replaced_is_reported) {
    rebeca_t *broker = start_sensor(), *hub = start_node(TRANSIT);
    watch(hub, "new IS NOT NULL");
    cut(link_nodes(broker, hub));
    OK(rebeca_call_component(broker, "it", set_value, &(int){1}));
    NOTED("");
    OK(rebeca_call_component(broker, "it", set_value, &(int){2}));
    NOTED("behind [it.always: values were not published: there is no link to a broker] "
          "[it.changed: values were not published: there is no link to a broker]");
    EQUAL(last_problem, REBECA_NO_LINK);
    OK(rebeca_call_component(broker, "it", set_value, &(int){3}));
    link_nodes(broker, hub);
    NOTED("behind new=3");
}

static const rebeca_handler_t stages[] = {
    REBECA_HANDLER(CREATE, set_defaults), REBECA_HANDLER(INIT, note_stage),
    REBECA_HANDLER(ACTIVATE, note_stage), REBECA_HANDLER(PASSIVATE, note_stage),
    REBECA_HANDLER(EXIT, note_stage),     REBECA_HANDLER(DESTROY, note_stage),
    REBECA_HANDLER(PORT, note_user, .user = "heard"),
};

static rebeca_status_t deploy_two(rebeca_t *broker, struct sensor *first, uint32_t second_fails) {
    rebeca_class_t staged = sensor_class;
    staged.handlers = stages, staged.handler_count = COUNT(stages);
    return deploy_bare(broker, DEPLOYMENT(CLASSES(&staged), SETTINGS(rebeca_integer("b.fails", second_fails)),
                                          INSTANCES(REBECA_INSTANCE("a", "sensor", .state = first),
                                                    REBECA_INSTANCE("b", "sensor"))));
}

TEST(component_lifecycles_start_in_order_and_end_in_reverse) {
    struct sensor first = {0};
    rebeca_t *broker = start_node(LEAF);
    GIVES(rebeca_activate(broker, NULL), REBECA_WRONG_MOMENT);
    OK(deploy_two(broker, &first, 0));
    NOTED("a:init b:init a:activate b:activate");
    GIVES(deploy_two(broker, &first, 0), REBECA_WRONG_MOMENT);
    OK(rebeca_passivate(broker, "a"));
    OK(rebeca_passivate(broker, "a"));
    SEND(broker, rebeca_integer("order", 5));
    NOTED("a:passivate heard");
    EQUAL(first.order, 0);
    OK(rebeca_activate(broker, NULL));
    SEND(broker, rebeca_integer("order", 6));
    NOTED("a:activate heard heard");
    OK(rebeca_undeploy(broker));
    OK(rebeca_undeploy(broker));
    NOTED("b:passivate a:passivate b:exit b:destroy a:exit");
    CHECK(!wants(broker, 0));
    OK(deploy_two(broker, &first, 0));
    OK(rebeca_close(broker));
    NOTED("a:init b:init a:activate b:activate b:passivate a:passivate b:exit b:destroy a:exit");
}

TEST(component_deployments_that_fail_to_start_are_undone) {
    struct sensor first = {0};
    rebeca_t *broker = start_node(LEAF);
    GIVES(deploy_two(broker, &first, REBECA_ON_INIT), REBECA_ABORTED);
    SAME_TEXT(rebeca_last_error(), "b: a handler has aborted: no sensor is attached");
    NOTED("a:init b:init b:destroy a:exit");
    GIVES(deploy_two(broker, &first, REBECA_ON_ACTIVATE), REBECA_ABORTED);
    SEND(broker, rebeca_integer("order", 5));
    NOTED("a:init b:init a:activate b:activate a:passivate b:exit b:destroy a:exit");
}

HANDLER(call_back_in, sensor) {
    rebeca_status_t expected = *(rebeca_status_t *)occasion->user;
    GIVES(rebeca_passivate(occasion->broker, "it"), expected);
    GIVES(rebeca_undeploy(occasion->broker), expected);
    GIVES(rebeca_wait_deployed(occasion->broker, 0), expected);
    GIVES(rebeca_close(occasion->broker), REBECA_WRONG_MOMENT);
    GIVES(rebeca_stop(occasion->broker), REBECA_WRONG_MOMENT);
    publish(occasion->broker, 1);
    note("done");
}

TEST(component_handlers_may_use_the_broker_and_not_the_container) {
    rebeca_t *bare = start_sensor(), *hosted = open_broker(LEAF);
    OK(rebeca_call_component(bare, "it", call_back_in, &(rebeca_status_t){REBECA_BUSY}));
    OK(deploy_text(hosted, DEPLOYMENT(CLASSES(&sensor_class)), "component = {name = 'it', class = 'sensor'}"));
    OK(rebeca_call_component(hosted, "it", call_back_in, &(rebeca_status_t){REBECA_WRONG_MOMENT}));
    NOTED("done done");
    OK(rebeca_close(hosted));
}

HANDLER(process_meanwhile, sensor) {
    uint32_t timeout_ms;
    OK(rebeca_process(occasion->broker, 0));
    OK(rebeca_next_timeout(occasion->broker, &timeout_ms));
    CHECK(timeout_ms > 0 && it->order == 0);
}

TEST(component_deliveries_wait_while_another_task_has_the_container) {
    rebeca_t *broker = start_sensor();
    rebeca_attribute_t order = rebeca_integer("order", 2);
    OK(rebeca_publish(broker, &order, 1, NULL, 0, 0));
    OK(rebeca_call_component(broker, "it", process_meanwhile, NULL));
    run();
    NOTED("news");
}

/* --- On a host, with threads of the component's own. */

struct counter {
    int64_t sent, taken;
};

static tally_t taken;

HANDLER(count_up, counter) {
    it->sent++;
}

HANDLER(take_next, counter) {
    EQUAL(it->taken, tally_read(&taken) + 1);
    tally_add(&taken, 1);
}

static const rebeca_field_t counter_fields[] = {
    REBECA_FIELD(struct counter, sent, SIGNED), REBECA_FIELD(struct counter, taken, SIGNED),
};
static const rebeca_port_t counter_ports[] = {
    REBECA_IN_PORT("in", "n = taken"), REBECA_OUT_PORT("out", "n = sent"),
};
static const rebeca_handler_t counter_handlers[] = {REBECA_HANDLER(PORT, take_next)};
static const rebeca_class_t counter_class = CLASS(counter, TABLES(counter));

enum { COUNTS = 2000 };

static void keep_counting(void *broker) {
    for (int n = 0; n < COUNTS; n++) OK(rebeca_call_component(broker, "a", count_up, NULL));
}

TEST(component_threads_lose_nothing_to_a_queue_that_is_small) {
    rebeca_limits_t limits = preset(REBECA_PRESET_CLIENT);
    limits.subscriptions = 8, limits.notification_bytes = 128, limits.queue_bytes = 512;
    rebeca_t *broker = open_broker(OPTIONS(.limits = &limits, .patience_ms = REBECA_FOREVER));
    thread_t one = {0};
    OK(deploy_text(broker, DEPLOYMENT(CLASSES(&counter_class)),
                   "component = [{name = 'a', class = 'counter'}, {name = 'b', class = 'counter'}]"));
    start_thread(&one, keep_counting, broker);
    join_thread(&one);
    tally_await(&taken, COUNTS);
    NOTED("");
    OK(rebeca_close(broker));
}

HANDLER(pass_on, counter) {
    it->sent = it->taken;
}

TEST(component_leaves_hold_their_sources_back_and_lose_nothing) {
    const rebeca_handler_t relaying = REBECA_HANDLER(PORT, pass_on);
    rebeca_class_t relay = counter_class;
    relay.name = "relay", relay.handlers = &relaying;
    rebeca_limits_t limits = preset(REBECA_PRESET_CLIENT);
    limits.notification_bytes = limits.window_bytes = 128, limits.queue_bytes = limits.send_bytes = 256;
    rebeca_t *broker = open_broker(OPTIONS(.role = REBECA_TRANSIT, .limits = &limits, .patience_ms = REBECA_FOREVER));
    OK(deploy_text(broker, DEPLOYMENT(CLASSES(&counter_class, &relay)),
                   "component = [{name = 'a', class = 'relay', attributes.x = 1}, {name = 'b', class = 'counter'}]\n"
                   "connect = {from = 'a.out', to = 'b.in'}"));
    OK(rebeca_wait_deployed(broker, WAIT_MS));
    for (int n = 1; n <= COUNTS; n++) publish(broker, n);
    tally_await(&taken, COUNTS);
    NOTED("");
    OK(rebeca_close(broker));
}

TEST(component_timers_run_on_a_host_with_threads_and_without) {
    const char *file = "component = {name = 'it', class = 'sensor'}\nsettings = {it.period = 5}";
    rebeca_t *broker = open_broker(OPTIONS(.flags = REBECA_OPTION_NO_THREADS));
    OK(deploy_text(broker, DEPLOYMENT(CLASSES(&sensor_class)), file));
    OK(rebeca_wait_deployed(broker, WAIT_MS));
    while (!strstr(journal(), "own own own")) OK(rebeca_process(broker, REBECA_FOREVER));
    OK(rebeca_close(broker));
    forget_notes();
    broker = open_broker(LEAF);
    OK(deploy_text(broker, DEPLOYMENT(CLASSES(&sensor_class)), file));
    await_note("own own own");
    pid_t child = start_child();
    if (child == 0) {
        GIVES(rebeca_passivate(broker, NULL), REBECA_FORKED);
        OK(rebeca_close(broker));
        _Exit(0);
    }
    expect_success(child);
    OK(rebeca_close(broker));
}
