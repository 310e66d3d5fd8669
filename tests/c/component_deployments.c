/* Orchestration, from tables and from files. */
#include <stdio.h>

#include "support/components.h"

/* --- An alerter, which warns of items that are too dear, and knows its scope's level of logging. */

struct alerter {
    char item[16], text[32], level[8];
    double value, limit;
};

HANDLER(judge, alerter) {
    if (it->value > it->limit) snprintf(it->text, sizeof it->text, "%s:%s", it->level, it->item);
}

static const rebeca_field_t alerter_fields[] = {
    REBECA_FIELD(struct alerter, item, TEXT),  REBECA_FIELD(struct alerter, text, TEXT),
    REBECA_FIELD(struct alerter, level, TEXT), REBECA_FIELD(struct alerter, value, REAL),
    REBECA_FIELD(struct alerter, limit, REAL),
};
static const rebeca_port_t alerter_ports[] = {
    REBECA_IN_PORT("items", "item, value", .filter = "value * 2 > 1"),
    REBECA_OUT_PORT("alert", "text"),
    REBECA_OUT_PORT("debug", "last = item"),
    REBECA_CONTEXT_PORT("logging", "loglevel = level"),
};
static const rebeca_handler_t alerter_handlers[] = {REBECA_HANDLER(PORT, judge)};
static const rebeca_class_t alerter_class = CLASS(alerter, TABLES(alerter));

#define INVOICE(broker, type, article, price)                                                      \
    SEND(broker, rebeca_type(type), rebeca_text("article", article), rebeca_double("price", price))

TEST(component_flows_filter_and_rename_and_a_scope_accepts_by_attributes) {
    rebeca_t *broker = start_node(TRANSIT);
    watch(broker, "price IS NULL");
    rebeca_deployment_t *deployment = DEPLOYMENT(CLASSES(&alerter_class),
        INSTANCES(REBECA_INSTANCE("a42", "alerter", IN_SCOPES("company"),
                                  ATTRIBUTES(REBECA_STATIC_TEXT("application", "alerting")))),
        PLACED(REBECA_PLACED_SCOPE("company", .in = "TRUE", .out = "TRUE"),
               REBECA_PLACED_SCOPE("company/alerting", .selector = "application = 'alerting'", .in = "TRUE",
                                   .out = "type = 'alert'", ATTRIBUTES(REBECA_STATIC_TEXT("loglevel", "debug")))),
        FLOWS(REBECA_FLOW(NULL, "a42.items", .filter = "type = 'invoice'", .rename = "article = item, price = value"),
              REBECA_FLOW(NULL, "a42.items", .filter = "price > 900", .rename = "article = item, price = value"),
              REBECA_FLOW("a42.alert", .rename = "text = description",
                          LIST(rebeca_attribute_t, set, set_count, REBECA_STATIC_TEXT("type", "alert")))),
        SETTINGS(REBECA_STATIC_DOUBLE("company/a42.limit", 100), REBECA_STATIC_INTEGER("*.limit", 0)));
    OK(deploy_bare(broker, deployment));
    OK(rebeca_wait_deployed(broker, 0));
    INVOICE(broker, "invoice", "pen", 2);
    INVOICE(broker, "offer", "desk", 300);
    NOTED("");
    INVOICE(broker, "invoice", "chair", 150);
    INVOICE(broker, "offer", "yacht", 1e6);
    NOTED("description=debug:chair,type=alert description=debug:yacht,type=alert");
}

/* --- Two divisions, between which only a connection leads. */

struct stock {
    char item[16];
    int32_t quantity, audits, heard;
};

HANDLER(run_low, stock) {
    snprintf(it->item, sizeof it->item, "%s", (const char *)occasion->user);
    it->quantity++, it->audits++;
}

HANDLER(plan, stock) {
    note("%.*s:%s*%d", (int)occasion->component.length, occasion->component.data, it->item, it->quantity);
}

static const rebeca_field_t stock_fields[] = {
    REBECA_FIELD(struct stock, item, TEXT), REBECA_FIELD(struct stock, quantity, SIGNED),
    REBECA_FIELD(struct stock, audits, SIGNED), REBECA_FIELD(struct stock, heard, SIGNED),
};
static const rebeca_port_t stock_ports[] = {
    REBECA_OUT_PORT("warnings", "item, quantity"),
    REBECA_OUT_PORT("audit", "audits"),
    REBECA_IN_PORT("demand", "article = item, units = quantity"),
    REBECA_IN_PORT("gossip", "audits = heard"),
};
static const rebeca_handler_t stock_handlers[] = {
    REBECA_HANDLER(PORT, plan, .ports = "demand"),
    REBECA_HANDLER(PORT, note_user, .ports = "gossip", .user = "gossip"),
};
static const rebeca_class_t stock_class = CLASS(stock, TABLES(stock));

static rebeca_status_t deploy_divisions(rebeca_t *broker, const char *node) {
    return deploy_bare(broker, DEPLOYMENT(CLASSES(&stock_class), .node = node,
        PLACED(REBECA_PLACED_SCOPE("divisions", .node = "b", .group_by = "division")),
        INSTANCES(REBECA_INSTANCE("monitor", "stock", .node = "a", IN_SCOPES("divisions"),
                                  ATTRIBUTES(REBECA_STATIC_TEXT("division", "sales"))),
                  REBECA_INSTANCE("seller", "stock", .node = "b", IN_SCOPES("divisions"),
                                  ATTRIBUTES(REBECA_STATIC_TEXT("division", "sales"))),
                  REBECA_INSTANCE("manager", "stock", .node = "c", IN_SCOPES("divisions"),
                                  ATTRIBUTES(REBECA_STATIC_TEXT("division", "production")))),
        FLOWS(REBECA_FLOW("monitor.warnings", "manager.demand", .rename = "item = article, quantity = units"))));
}

/* The seller is in the monitor's division, and alone hears its other port. Nothing leaves the divisions. */
static void check_divisions(rebeca_t *monitor, rebeca_t *owner) {
    watch(owner, "TRUE");
    OK(rebeca_call_component(monitor, "monitor", run_low, "bolt"));
    run();
    CHECK(!strcmp(journal(), "gossip manager:bolt*1") || !strcmp(journal(), "manager:bolt*1 gossip"));
    const char *const sides[][3] = {
        {"divisions", "FALSE", "FALSE"},
        {"divisions/sales", "FALSE", "rebeca.port = 'monitor.warnings'"},
        {"divisions/production", "rebeca.port = 'monitor.warnings'", "FALSE"},
    };
    for (size_t at = 0; at < COUNT(sides); at++) {
        const rebeca_scope_info_t *scope = find_scope(owner, sides[at][0]);
        char text[64];
        OK(rebeca_filter_print(scope->in, text, sizeof text, NULL));
        SAME_TEXT(text, sides[at][1]);
        OK(rebeca_filter_print(scope->out, text, sizeof text, NULL));
        SAME_TEXT(text, sides[at][2]);
    }
    forget_notes();
}

TEST(component_connections_open_just_the_interfaces_that_they_cross) {
    rebeca_t *broker = start_node(TRANSIT);
    OK(deploy_divisions(broker, NULL));
    OK(rebeca_wait_deployed(broker, 0));
    check_divisions(broker, broker);
    /* The links to their leaves outlast any pause. */
    pass_time(3600000);
    OK(rebeca_passivate(broker, "seller"));
    OK(rebeca_call_component(broker, "monitor", run_low, "nut"));
    run();
    NOTED("manager:nut*2");
    OK(rebeca_undeploy(broker));
    OK(deploy_divisions(broker, NULL));
    OK(rebeca_wait_deployed(broker, 0));
}

TEST(component_connections_are_the_same_across_brokers) {
    rebeca_t *a = start_node(LEAF), *b = start_node(TRANSIT), *c = start_node(TRANSIT);
    OK(deploy_divisions(a, "a"));
    OK(deploy_divisions(b, "b"));
    OK(deploy_divisions(c, "c"));
    GIVES(rebeca_wait_deployed(c, 0), REBECA_TIMEOUT);
    link_nodes(b, c);
    link_nodes(a, c);
    OK(rebeca_wait_deployed(a, 0));
    OK(rebeca_wait_deployed(c, 0));
    check_divisions(a, b);
}

TEST(component_leaves_need_no_token_at_a_broker_with_roles) {
    rebeca_t *broker = open_broker(TRANSIT);
    OK(rebeca_set_role(broker, &(rebeca_role_t){.size = sizeof(rebeca_role_t), .name = "guest"}));
    OK(deploy_text(broker, DEPLOYMENT(CLASSES(&stock_class)),
                   "component = [{name = 'a', class = 'stock', attributes.x = 1}, {name = 'b', class = 'stock'}]"));
    OK(rebeca_wait_deployed(broker, WAIT_MS));
    OK(rebeca_call_component(broker, "a", run_low, "bolt"));
    await_note("gossip");
    OK(rebeca_flush(broker, WAIT_MS));
    OK(rebeca_close(broker));
}

TEST(component_scopes_that_never_come_are_reported) {
    rebeca_t *broker = start_node(TRANSIT);
    OK(deploy_divisions(broker, "c"));
    pass_time(6000);
    NOTED("[manager: scope divisions: nobody has announced it, or it was closed]");
    GIVES(rebeca_wait_deployed(broker, 0), REBECA_REFUSED);
}

TEST(component_memberships_that_a_broker_has_no_means_for_are_refused) {
    GIVES(deploy_divisions(start_node(LEAF), NULL), REBECA_BAD_CONFIG);
    CONTAINS(rebeca_last_error(), "\"manager\" differs from another component here");
    rebeca_limits_t limits = *scoped_limits();
    limits.links = 2, limits.frame_bytes = 512, limits.scope_bytes = 4096;
    rebeca_t *small = start_node(OPTIONS(.role = REBECA_TRANSIT, .limits = &limits));
    GIVES(deploy_divisions(small, NULL), REBECA_LIMIT_LINKS);
    OK(deploy_divisions(small, "b"));
    GIVES(deploy_divisions(init_bare(TRANSIT, 0), NULL), REBECA_LIMIT_SCOPES);
}

TEST(component_memory_of_any_size_is_enough_or_refused) {
    static char memory[1 << 14];
    rebeca_t *broker = start_node(LEAF);
    rebeca_deployment_t *deployment =
        DEPLOYMENT(CLASSES(&stock_class), INSTANCES(REBECA_INSTANCE("it", "stock")), .memory = memory);
    size_t used;
    rebeca_status_t status;
    while ((status = rebeca_deploy(broker, deployment, &used)) == REBECA_BUFFER_TOO_SMALL) {
        deployment->memory_bytes += 8;
        CHECK(deployment->memory_bytes <= sizeof memory);
    }
    OK(status);
    EQUAL(used, deployment->memory_bytes);
}

TEST(component_classes_that_are_not_valid_are_refused_by_name) {
    rebeca_t *broker = start_node(LEAF);
#define FIELDS(...) LIST(rebeca_field_t, fields, field_count, __VA_ARGS__)
#define PORTS(...) LIST(rebeca_port_t, ports, port_count, __VA_ARGS__)
#define HANDLERS(...) LIST(rebeca_handler_t, handlers, handler_count, __VA_ARGS__)
    const struct {
        rebeca_class_t class;
        const char *message;
    } cases[] = {
        {CLASS(stock, FIELDS({"far", REBECA_FIELD_BYTES, SIZE_MAX, 2})), "stock: \"far\" lies outside the struct"},
        {CLASS(stock, FIELDS(REBECA_FIELD(struct stock, item, REAL))), "\"item\" has a length that"},
        {CLASS(stock, FIELDS({"item", 9, 0, 1})), "`field.kind` is out of its range"},
        {CLASS(stock, PORTS(REBECA_IN_PORT("in", "x = y"))), "stock.in: \"y\" is no field of the class"},
        {CLASS(stock, PORTS(REBECA_IN_PORT("in"), REBECA_OUT_PORT("in"))), "\"in\" is there twice"},
        {CLASS(stock, PORTS(REBECA_IN_PORT("in", .filter = "a ="))), "it.in: bad filter in \"filter\", at its column 4"},
        {CLASS(stock, PORTS({0})), "set `port.size`"},
        {CLASS(stock, HANDLERS(REBECA_HANDLER(PORT, plan, .ports = "out"))), "\"out\" is no port of the class"},
        {CLASS(stock, HANDLERS(REBECA_HANDLER(TIMER, plan))), "has a timer without a period"},
        {CLASS(stock, HANDLERS(REBECA_HANDLER(JOIN, plan))), "has a handler for members, and no scope"},
        {CLASS(stock, HANDLERS(REBECA_HANDLER(INIT, NULL))), "a handler's function is NULL"},
    };
    for (size_t at = 0; at < COUNT(cases); at++) {
        CHECK(deploy_bare(broker, DEPLOYMENT(CLASSES(&cases[at].class), INSTANCES(REBECA_INSTANCE("it", "stock")))));
        CONTAINS(rebeca_last_error(), cases[at].message);
    }
    GIVES(rebeca_deploy(broker, NULL, NULL), REBECA_INVALID);
    GIVES(deploy_bare(broker, DEPLOYMENT(.file = "app.toml")), REBECA_INVALID);
}

/* --- Files */

#define TWO "[[component]]\nname = 'a'\nclass = 'stock'\n[[component]]\nname = 'b'\nclass = 'stock'\n"

TEST(component_files_say_what_tables_do_also_with_a_bom_and_crlf) {
    rebeca_t *broker = open_broker(TRANSIT);
    OK(deploy_text(broker, DEPLOYMENT(CLASSES(&stock_class)),
        "\xef\xbb\xbf[[scope]]\r\npath = 'divisions'\r\ngroup_by = 'division'\r\n\r\n"
        "[[component]]\r\nname = ' a '\r\nclass = 'stock'\r\nscopes = 'divisions'\r\nattributes.division = 'sales'\r\n"
        "[[component]]\r\nname = 'b'\r\nclass = 'stock'\r\nscopes = ['divisions']\r\nattributes.division = 2\r\n"
        "[[advertise]]\r\nfrom = 'a.warnings'\r\nrename.item = 'article'\r\nset.urgent = true\r\n"
        "[[connect]]\r\nfrom = 'a.warnings'\r\nto = 'b.demand'\r\nfilter = 'urgent'\r\nrename.quantity = 'units'\r\n"
        "[settings]\r\n'divisions/?.quantity' = 41\r\n"));
    OK(rebeca_wait_deployed(broker, WAIT_MS));
    OK(rebeca_call_component(broker, "a", run_low, "bolt"));
    await_note("b:bolt*42");
    OK(rebeca_close(broker));
    NOTED("b:bolt*42");
}

TEST(component_files_with_a_mistake_are_refused_with_its_line) {
    rebeca_t *broker = open_broker(TRANSIT);
    const char *const cases[][2] = {
        {TWO "[[connect]]\nfrom = 'a.warning'\nto = 'b.demand'", "app.toml:8:8: a: \"warning\" is no port of the class"},
        {TWO "[[connect]]\nfrom = 'a.audit'\nto = 'c.gossip'", "app.toml:9:6: \"c\" is no component of the deployment"},
        {TWO "[[connect]]\nfrom = 'a.gossip'\nto = 'b.gossip'", ":8:8: \"a.gossip\" is no out-port"},
        {TWO "[[connect]]\nfrom = 'a.warnings'\nto = 'b.demand'", ":9:6: b.demand: \"article\" is not published by"},
        {TWO "[[connect]]\nfrom = 'a.audit'", ":7:1: [[connect]] needs the key \"to\""},
        {TWO "[[subscribe]]\nto = 'b'", ":8:6: \"b\" is no port: write component.port"},
        {TWO "[[subscribe]]\nto = 'b.demand'\nrename.x = 'y'", "\"y\" is no attribute of the port"},
        {TWO "[[subscribe]]\nto = 'b.demand'\nfilter = 'a >'", ":9:10: filter: bad filter, at its column 4"},
        {TWO "[[advertise]]\nfrom = 'a.audit'\nset.audits = 1", ":7:1: \"audits\" is there twice"},
        {TWO "[[scope]]\npath = 'a//b'", ":8:8: \"a//b\" is no path"},
        {TWO "[[scope]]\npath = 'x'\nowner = 'nobody'", ":9:9: \"nobody\" is no component"},
        {TWO "[[scope]]\npath = 'x'\nowner = 'a'", ":9:9: \"a\" is of a class without a scope"},
        {TWO "scopes = 'x/'", ":7:10: b: \"x/\" is no path"},
        {TWO "[settings]\na.item = 'x'\n'c.item' = 'x'", ":9:12: \"c.item\" matches no field of any component"},
        {TWO "[settings]\n'*.quantity' = 1.5", ":8:16: a: \"quantity\" does not have the type of its field"},
        {TWO "[[component]]\nname = 'a'\nclass = 'stock'", ":8:8: \"a\" is there twice"},
        {TWO "[[component]]\nname = 'c'\nclass = 'Stock'", ":9:9: \"Stock\" is no class of this program"},
        {TWO "scope = 'x'", ":7:1: unknown key \"scope\"; the nearest is \"scopes\""},
        {"[[components]]", ":1:3: unknown key \"components\"; the nearest is \"component\""},
        {"[[component]]\nname = 'a.b'\nclass = 'stock'", ":2:8: \"a.b\" is no name"},
    };
    for (size_t at = 0; at < COUNT(cases); at++) {
        CHECK(deploy_text(broker, DEPLOYMENT(CLASSES(&stock_class)), cases[at][0]) != REBECA_OK);
        CONTAINS(rebeca_last_error(), cases[at][1]);
    }
    GIVES(deploy_text(broker, DEPLOYMENT(CLASSES(&stock_class), .node = "x"), TWO), REBECA_BAD_CONFIG);
    SAME_TEXT(rebeca_last_error(), "app.toml: \"x\" is no node of the deployment");
    GIVES(deploy_text(broker, DEPLOYMENT(CLASSES(&stock_class), .node = "x"), TWO "node = 'x'"), REBECA_BAD_CONFIG);
    CONTAINS(rebeca_last_error(), ":1:1: \"a\" needs a node");
    GIVES(rebeca_deploy(broker, DEPLOYMENT(.file = "missing.toml"), NULL), REBECA_BAD_CONFIG);
    OK(deploy_text(broker, DEPLOYMENT(CLASSES(&stock_class)), ""));
    OK(rebeca_close(broker));
}
