/* Components that own scopes, and scopes that the container creates. */
#include <stdio.h>

#include "support/components.h"

/* --- A division with a scope of its own, whose attributes and `out` follow its fields. */

struct division {
    char info[16], monitoring[32];
    int32_t members;
};

static uint64_t ids[16];

HANDLER(check_badge, division) {
    int64_t badge = 0;
    rebeca_get_integer(occasion->notification, "badge", &badge);
    if (badge == 13) OK(rebeca_occasion_abort(occasion, "that badge was lost"));
}

HANDLER(count_member, division) {
    int64_t badge = 0;
    rebeca_get_integer(occasion->notification, "badge", &badge);
    bool joins = occasion->on == REBECA_ON_JOIN;
    if (joins) ids[badge] = occasion->member_id;
    CHECK(ids[badge] == occasion->member_id);
    it->members += joins ? 1 : -1;
    note("%c%.*s", joins ? '+' : '-', (int)occasion->member.length, occasion->member.data);
}

HANDLER(monitor, division) {
    snprintf(it->monitoring, sizeof it->monitoring, "%s", (const char *)occasion->user);
}

static const rebeca_field_t division_fields[] = {
    REBECA_FIELD(struct division, info, TEXT), REBECA_FIELD(struct division, monitoring, TEXT),
    REBECA_FIELD(struct division, members, SIGNED),
};
static const rebeca_handler_t division_handlers[] = {
    REBECA_HANDLER(JOIN, count_member), REBECA_HANDLER(JOIN, check_badge, .priority = 1),
    REBECA_HANDLER(LEAVE, count_member),
};
static const rebeca_class_scope_t finance = {
    .size = sizeof finance, .name = "finance", .selector = "division = 'finance'", .in = "TRUE",
    .out = "FALSE", .out_field = "monitoring", .attributes = "info, size = members",
};
static const rebeca_class_t division_class =
    CLASS(division, .fields = division_fields, .field_count = COUNT(division_fields),
          .handlers = division_handlers, .handler_count = COUNT(division_handlers), .scope = &finance);

static rebeca_t *start_division(rebeca_options_t *options) {
    rebeca_t *broker = start_node(options);
    OK(deploy_bare(broker, DEPLOYMENT(CLASSES(&division_class), INSTANCES(REBECA_INSTANCE("it", "division")),
                                      SETTINGS(rebeca_text("finance.info", "money")))));
    return broker;
}

/* A program that has no container. */
static rebeca_t *start_clerk(const char *name, const char *scope, rebeca_attribute_t division, int badge) {
    rebeca_t *clerk = start_node(OPTIONS(.name = name));
    OK(rebeca_set_component(clerk, COMPONENT(ATTRIBUTES(division, rebeca_integer("badge", badge)),
                                             IN_SCOPES(scope))));
    return clerk;
}

static rebeca_t *start_accountant(const char *name, int badge) {
    return start_clerk(name, "finance", rebeca_text("division", "finance"), badge);
}

static const rebeca_value_t *value_of(rebeca_t *member, const char *name) {
    const rebeca_value_t *value;
    OK(rebeca_next_scope_value(member, FIRST, name, ANSWERS, &value));
    return value;
}

static bool has_info(rebeca_t *member, const char *info) {
    rebeca_text_t text = value_of(member, "info")->as.text;
    return text.length == strlen(info) && !memcmp(text.data, info, text.length);
}

TEST(component_scopes_have_attributes_and_an_interface_that_follow_fields) {
    rebeca_t *owner = start_division(TRANSIT), *ann = start_accountant("ann", 1);
    link_nodes(ann, owner);
    watch(owner, "n > 0");
    OK(rebeca_wait_deployed(owner, 0));
    CHECK(has_info(ann, "money") && value_of(ann, "size")->as.integer == 1);
    link_nodes(start_accountant("bob", 2), owner);
    EQUAL(value_of(ann, "size")->as.integer, 2);
    SEND(ann, rebeca_integer("n", 1));
    NOTED("+ann +bob");
    OK(rebeca_call_component(owner, "it", monitor, "n > 2"));
    SEND(ann, rebeca_integer("n", 2));
    SEND(ann, rebeca_integer("n", 3));
    NOTED("n=3");
    OK(rebeca_call_component(owner, "it", monitor, "n >"));
    SEND(ann, rebeca_integer("n", 4));
    NOTED("[it: bad filter in \"monitoring\", at its column 4: expected a name or a value]");
    OK(rebeca_passivate(owner, "it"));
    run();
    GIVES(rebeca_wait_active(ann, 0), REBECA_REFUSED);
}

TEST(component_handlers_deny_a_member_with_a_reason) {
    rebeca_t *owner = start_division(TRANSIT), *eve = start_accountant("eve", 13);
    const rebeca_refusal_t *refusal;
    pair_t *link = link_nodes(eve, owner);
    OK(rebeca_component_refusal(eve, 0, ANSWERS, &refusal));
    SAME_TEXT(refusal->detail, "that badge was lost");
    cut(link);
    NOTED("");
}

TEST(component_handlers_hear_of_each_member_that_leaves_or_is_cut_off) {
    rebeca_t *owner = start_division(LEAF), *near = start_node(TRANSIT), *far = start_node(TRANSIT);
    rebeca_t *ann = start_accountant("ann", 1), *bob = start_accountant("bob", 2);
    pair_t *uplink = link_nodes(owner, near), *trunk = link_nodes(near, far);
    link_nodes(ann, far);
    pair_t *line = link_nodes(bob, far);
    NOTED("+ann +bob");
    OK(rebeca_leave_scope(ann, "finance"));
    run();
    NOTED("-ann");
    OK(rebeca_join_scope(ann, "finance"));
    run();
    OK(rebeca_join_scope(ann, "finance"));
    cut(line);
    NOTED("+ann -bob");
    cut(trunk);
    NOTED("-ann");
    link_nodes(near, far);
    NOTED("+ann");
    OK(rebeca_set_component(ann, COMPONENT(IN_SCOPES("finance"),
        ATTRIBUTES(rebeca_text("division", "finance"), rebeca_integer("badge", 3)))));
    run();
    NOTED("-ann +ann");
    EQUAL(value_of(ann, "size")->as.integer, 1);
    cut(uplink);
    NOTED("-ann");
    link_nodes(owner, near);
    NOTED("+ann");
    OK(rebeca_wait_active(ann, 0));
}

TEST(component_members_are_counted_once_after_a_failover) {
    rebeca_t *owner = start_division(TRANSIT), *near = start_node(TRANSIT), *far = start_node(TRANSIT);
    rebeca_t *ann = start_accountant("ann", 1);
    pair_t *direct = link_nodes(owner, far);
    link_nodes(owner, near);
    link_nodes(near, far);
    pair_t *line = link_nodes(ann, far);
    NOTED("+ann");
    cut(direct);
    pass_time(1000);
    NOTED("-ann +ann");
    EQUAL(value_of(ann, "size")->as.integer, 1);
    cut(line);
    NOTED("-ann");
}

TEST(component_handlers_hear_of_members_on_a_host) {
    url_t url;
    rebeca_t *owner = open_listening(TRANSIT, url);
    OK(deploy_text(owner, DEPLOYMENT(CLASSES(&division_class)),
                   "[[component]]\nname = 'it'\nclass = 'division'\n"
                   "[[scope]]\npath = 'money'\nowner = 'it'\nselector = true"));
    OK(rebeca_wait_deployed(owner, WAIT_MS));
    rebeca_t *ann = start_component(url, "ann", COMPONENT(IN_SCOPES("money")));
    OK(rebeca_wait_active(ann, WAIT_MS));
    OK(rebeca_close(ann));
    await_note("+ann -ann");
    OK(rebeca_close(owner));
}

/* --- A company, whose divisions are grouped into scopes that are set up by wildcards. */

struct unit {
    char info[16], monitoring[32];
    int64_t n;
};

HANDLER(note_unit, unit) {
    note("%.*s%s", (int)occasion->scope.length, occasion->scope.data, occasion->port.length ? "!" : "");
}

static const rebeca_field_t unit_fields[] = {
    REBECA_FIELD(struct unit, info, TEXT), REBECA_FIELD(struct unit, monitoring, TEXT),
    REBECA_FIELD(struct unit, n, SIGNED),
};
static const rebeca_port_t unit_ports[] = {REBECA_IN_PORT("in", "n")};
static const rebeca_handler_t unit_handlers[] = {REBECA_HANDLER(INIT, note_unit), REBECA_HANDLER(PORT, note_unit)};

static rebeca_t *start_company(uint32_t max_created, size_t ports) {
    const rebeca_class_scope_t top = {.size = sizeof top, .name = "company", .selector = "TRUE", .subscopes = "unit"};
    const rebeca_class_scope_t divisions = {
        .size = sizeof divisions, .name = "divisions", .selector = "division IS NOT NULL", .out_field = "monitoring",
        .attributes = "info", .group_by = "division", .group_class = "unit",
    };
    const rebeca_class_t company = {.size = sizeof company, .name = "company", .scope = &top};
    rebeca_class_t unit = CLASS(unit, TABLES(unit), .scope = &divisions);
    rebeca_t *broker = start_node(TRANSIT);
    unit.port_count = ports;
    OK(deploy_bare(broker, DEPLOYMENT(CLASSES(&company, &unit), .max_created = max_created,
        INSTANCES(REBECA_INSTANCE("head", "company")),
        SETTINGS(rebeca_text("*.divisions.finance.info", "money"), rebeca_text("*.divisions.?.info", "some"),
                 rebeca_text("*.info", "any"), rebeca_text("company/divisions/7.monitoring", "n = 7")))));
    return broker;
}

static rebeca_t *hire(rebeca_t *company, rebeca_attribute_t division) {
    rebeca_t *clerk = start_clerk("clerk", "company", division, 1);
    link_nodes(clerk, company);
    return clerk;
}

TEST(component_groups_are_created_for_their_first_member_and_get_the_most_specific_settings) {
    rebeca_t *company = start_company(0, 0);
    NOTED("company/divisions");
    rebeca_t *ann = hire(company, rebeca_text("division", "finance"));
    rebeca_t *bob = hire(company, rebeca_text("division", "finance"));
    rebeca_t *cat = hire(company, rebeca_integer("division", 7));
    NOTED("company/divisions/finance company/divisions/7");
    CHECK(has_info(ann, "money") && has_info(bob, "money") && has_info(cat, "some"));
    watch(bob, "n > 0");
    SEND(ann, rebeca_integer("n", 1));
    SEND(cat, rebeca_integer("n", 7));
    NOTED("n=1");
    OK(rebeca_passivate(company, "head"));
    run();
    CHECK(!find_scope(company, "company/divisions/7"));
    OK(rebeca_activate(company, "head"));
    run();
    CHECK(has_info(cat, "some"));
    NOTED("");
}

TEST(component_groups_are_heard_by_their_owners_ports) {
    rebeca_t *company = start_company(0, 1), *ann = hire(company, rebeca_text("division", "finance"));
    hire(company, rebeca_text("division", "sales"));
    OK(rebeca_wait_deployed(company, 0));
    forget_notes();
    SEND(ann, rebeca_integer("n", 1));
    NOTED("company/divisions/finance!");
}

TEST(component_groups_that_cannot_be_created_keep_their_members_out) {
    rebeca_t *company = start_company(2, 0);
    hire(company, rebeca_text("division", "finance"));
    forget_notes();
    rebeca_t *late = hire(company, rebeca_text("division", "sales"));
    NOTED("[company/divisions: \"division\" would be one more than max_created]");
    EQUAL(last_problem, REBECA_LIMIT_CREATED);
    CHECK(find_scope(late, "company") && !find_scope(late, "company/divisions"));
    hire(company, rebeca_text("division", "finance/secret"));
    CONTAINS(journal(), "neither an integer nor the name of a scope");
}
