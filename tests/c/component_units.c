/* Components in a context: that of their program, their attributes and their scopes. And leaves at a flush. */
#include "support/components.h"

struct gauge {
    double x;
};

HANDLER(show, gauge) {
    note("%.*s=%g", (int)occasion->component.length, occasion->component.data, it->x);
}

HANDLER(set, gauge) {
    it->x = *(const double *)occasion->user;
}

static const rebeca_field_t gauge_fields[] = {REBECA_FIELD(struct gauge, x, REAL)};
static const rebeca_port_t gauge_ports[] = {REBECA_IN_PORT("in", "x", .filter = "x > 30"), REBECA_OUT_PORT("out", "x")};
static const rebeca_handler_t gauge_handlers[] = {REBECA_HANDLER(PORT, show)};
static const rebeca_class_t display = {
    .size = sizeof display, .name = "display", .state_bytes = sizeof(struct gauge), .fields = gauge_fields,
    .field_count = 1, .ports = gauge_ports, .port_count = 1, .handlers = gauge_handlers, .handler_count = 1,
};
static const rebeca_class_t probe = {
    .size = sizeof probe, .name = "probe", .state_bytes = sizeof(struct gauge), .fields = gauge_fields,
    .field_count = 1, .ports = gauge_ports + 1, .port_count = 1,
};

#define COMPONENT_OF(class, name, rest) "[[component]]\nclass = '" class "'\nname = '" name "'\n" rest "\n"
#define OPEN_SCOPE(path, attributes) \
    "[[scope]]\npath = '" path "'\nin = true\nout = true\nattributes = { " attributes " }\n"

static void deploy(rebeca_t *broker, const char *text) {
    OK(deploy_text(broker, DEPLOYMENT(CLASSES(&display, &probe)), text));
    OK(rebeca_wait_deployed(broker, WAIT_MS));
}

static void measure(rebeca_t *broker, double x) {
    OK(rebeca_call_component(broker, "probe", set, &x));
}

static double doubled(double value, void *user) {
    (void)user;
    return 2 * value;
}

static double halved(double value, void *user) {
    (void)user;
    return value / 2;
}

TEST(component_units_are_those_of_their_attributes_or_else_of_their_program) {
    static const rebeca_conversion_t twice = {
        .size = sizeof twice, .unit = "twice", .base = "degC", .to_base = halved, .to_unit = doubled, .most = 900};
    rebeca_t *broker = open_broker(TRANSIT);
    OK(rebeca_use_unit(broker, "x", "degC"));
    OK(rebeca_add_conversion(broker, &twice));
    deploy(broker, COMPONENT_OF("probe", "probe", "attributes.x.unit = 'degF'") COMPONENT_OF("display", "plain", "")
                       COMPONENT_OF("display", "own", "attributes.x.unit = 'twice'"));
    measure(broker, 50);
    measure(broker, 68);
    await_note("own=40");
    NOTED("own=40");
    measure(broker, 95);
    await_note("own=70");
    await_note("plain=35");
    OK(rebeca_close(broker));
}

static rebeca_t *open_exchanges(url_t url) {
    rebeca_t *broker = open_listening(TRANSIT, url);
    deploy(broker, OPEN_SCOPE("us", "x.unit = 'USD'") OPEN_SCOPE("eu", "x.unit = 'EUR', EUR.rate = 1, USD.rate = 0.5")
                       COMPONENT_OF("probe", "probe", "scopes = 'us'") COMPONENT_OF("display", "eu", "scopes = 'eu'"));
    return broker;
}

TEST(component_units_and_rates_come_from_their_scopes_and_what_has_no_rate_is_told) {
    url_t url;
    rebeca_t *broker = open_exchanges(url);
    measure(broker, 50);
    measure(broker, 80);
    await_note("eu=40");
    NOTED("eu=40");
    const rebeca_attribute_t yen[] = {rebeca_double("x", 1), rebeca_text("x.unit", "JPY")};
    OK(rebeca_publish(broker, yen, 2, NULL, 0, WAIT_MS));
    await_note("[eu: \"JPY\": this currency has no rate]");
    EQUAL(last_problem, REBECA_BAD_UNIT);
    OK(rebeca_close(broker));
}

/* Nothing but the new rate wakes the container, since the source holds back what is not wanted. */
TEST(component_filters_follow_a_rate_of_their_program_to_the_source) {
    url_t url;
    rebeca_t *broker = open_exchanges(url), *source = open_connected(OPTIONS(.flags = REBECA_OPTION_WANTS_DEMAND), url);
    const rebeca_attribute_t offer[] = {rebeca_double("x", 20), rebeca_text("x.unit", "USD")};
    bool is_wanted;
    OK(rebeca_wants(source, offer, 2, &is_wanted));
    CHECK(!is_wanted);
    OK(rebeca_set_rate(broker, "USD", 2));
    while (!is_wanted) {
        OK(rebeca_flush(source, WAIT_MS));
        OK(rebeca_wants(source, offer, 2, &is_wanted));
    }
    OK(rebeca_publish(source, offer, 2, NULL, 0, WAIT_MS));
    await_note("eu=40");
    OK(rebeca_close(source));
    OK(rebeca_close(broker));
}

TEST(component_units_hold_on_a_leaf_too_and_a_bad_one_is_refused_with_its_line) {
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url);
    for (int is_leaf = 1; is_leaf >= 0; is_leaf--) {
        rebeca_t *broker = is_leaf ? open_connected(LEAF, url) : hub;
        GIVES(deploy_text(broker, DEPLOYMENT(CLASSES(&display)), COMPONENT_OF("display", "it", "attributes.x.unit = 'F'")),
              REBECA_BAD_UNIT);
        CONTAINS(rebeca_last_error(), "app.toml:");
        CONTAINS(rebeca_last_error(), "it: \"x.unit\": there is no such unit");
        deploy(broker, COMPONENT_OF("display", "it", "attributes.x.unit = 'm'"));
        const rebeca_attribute_t trip[] = {rebeca_double("x", 2), rebeca_text("x.unit", "km")};
        OK(rebeca_publish(broker, trip, 2, NULL, 0, WAIT_MS));
        await_note("it=2000");
        NOTED("it=2000");
        OK(rebeca_close(broker));
    }
}

TEST(component_leaves_do_not_hold_up_a_flush_without_threads) {
    rebeca_t *broker = open_broker(OPTIONS(.role = REBECA_TRANSIT, .flags = REBECA_OPTION_NO_THREADS));
    deploy(broker, COMPONENT_OF("display", "it", "attributes.room = 'hall'"));
    const rebeca_attribute_t reading = rebeca_double("x", 31);
    OK(rebeca_publish(broker, &reading, 1, NULL, 0, WAIT_MS));
    OK(rebeca_flush(broker, WAIT_MS));
    while (!*journal()) OK(rebeca_process(broker, WAIT_MS));
    NOTED("it=31");
    OK(rebeca_close(broker));
}

TEST(component_leaves_have_their_last_notifications_flushed_at_the_close) {
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url);
    rebeca_t *broker = open_connected(OPTIONS(.role = REBECA_TRANSIT, .flags = REBECA_OPTION_NO_THREADS), url);
    deploy(broker, COMPONENT_OF("probe", "probe", "attributes.room = 'hall'"));
    rebeca_subscription_t id;
    OK(rebeca_subscribe(hub, "x = 999", NULL, NULL, &id));
    while (rebeca_wait_in_force(hub, id, 0) != REBECA_OK) OK(rebeca_process(broker, 1));
    for (int x = 1; x <= 999; x++) measure(broker, x);
    EQUAL(counters_of(broker).published, 999);
    OK(rebeca_close(broker));
    take(hub, id);
    OK(rebeca_close(hub));
}
