/* Bad arguments to the calls about scopes give an error that names the cause, and change nothing. */
#include "support/scopes.h"

#define INVALID(call) GIVES(call, REBECA_INVALID)

static const rebeca_refusal_t *refusal;
static const rebeca_scope_info_t *info;
static const rebeca_value_t *value;
static const rebeca_join_request_t *request;
static const rebeca_explanation_t *explanation;
static const rebeca_component_t nobody = {.size = sizeof nobody};
static const char *lab = "lab";
static uint32_t reach;

static void drop(const rebeca_notification_t *notification, rebeca_mapped_t *result, void *user) {
    (void)notification, (void)result, (void)user;
}

static const rebeca_mapper_t dropping = {.size = sizeof dropping, .name = "drop", .call = drop};

static void expect_of_changes(rebeca_t *broker, rebeca_status_t status) {
    GIVES(rebeca_set_component(broker, &nobody), status);
    GIVES(rebeca_join_scope(broker, lab), status);
    GIVES(rebeca_leave_scope(broker, lab), status);
    GIVES(rebeca_open_scope(broker, SCOPE(.path = lab), NULL), status);
}

static void expect_of_transit_calls(rebeca_t *broker, rebeca_status_t status) {
    GIVES(rebeca_set_default_scopes(broker, &lab, 1), status);
    GIVES(rebeca_open_scope(broker, SCOPE(.path = lab, .flags = REBECA_SCOPE_DECLARED), NULL), status);
    GIVES(rebeca_add_mapper(broker, &dropping), status);
    GIVES(rebeca_explain(broker, &nobody, &nobody, NULL, 0, NULL, 0, ANSWERS, &explanation), status);
}

static void expect_of_ids(rebeca_t *broker, rebeca_status_t status) {
    GIVES(rebeca_wait_scope_open(broker, 77, REBECA_FOREVER), status);
    GIVES(rebeca_close_scope(broker, 77), status);
    GIVES(rebeca_scope_refusal(broker, 77, ANSWERS, &refusal), status);
    GIVES(rebeca_component_refusal(broker, 77, ANSWERS, &refusal), status);
    GIVES(rebeca_scope_reach(broker, lab, 77, &reach), status);
    GIVES(rebeca_join_request(broker, 77, ANSWERS, &request), status);
    GIVES(rebeca_decide_join(broker, 77, true, NULL), status);
}

TEST(scope_calls_need_a_broker_with_scopes_of_the_right_role_and_known_ids) {
    expect_of_changes(NULL, REBECA_INVALID);
    expect_of_transit_calls(NULL, REBECA_INVALID);
    expect_of_ids(NULL, REBECA_INVALID);
    INVALID(rebeca_wait_active(NULL, 0));
    INVALID(rebeca_next_scope(NULL, FIRST, ANSWERS, &info));
    INVALID(rebeca_next_scope_value(NULL, FIRST, "a", ANSWERS, &value));

    rebeca_t *plain = init_bare(TRANSIT, 0), *leaf = open_broker(NULL);
    expect_of_changes(plain, REBECA_LIMIT_SCOPES);
    expect_of_transit_calls(plain, REBECA_LIMIT_SCOPES);
    CONTAINS(rebeca_last_error(), "raise limits.scopes");
    expect_of_ids(plain, REBECA_UNKNOWN_ID);
    OK(rebeca_wait_active(plain, 0));
    expect_of_transit_calls(leaf, REBECA_WRONG_MOMENT);
    expect_of_ids(leaf, REBECA_UNKNOWN_ID);
    OK(rebeca_close(leaf));
}

TEST(scope_calls_refuse_null_and_structs_without_their_size) {
    rebeca_t *hub = init_scoped(REBECA_TRANSIT, "hub");
    INVALID(rebeca_set_component(hub, NULL));
    INVALID(rebeca_set_component(hub, &(rebeca_component_t){0}));
    INVALID(rebeca_set_component(hub, COMPONENT(.scope_count = 1)));
    INVALID(rebeca_set_component(hub, COMPONENT(IN_SCOPES(NULL))));
    INVALID(rebeca_set_component(hub, COMPONENT(.attribute_count = 1)));
    INVALID(rebeca_join_scope(hub, NULL));
    INVALID(rebeca_leave_scope(hub, "\xff"));
    INVALID(rebeca_set_default_scopes(hub, NULL, 1));
    INVALID(rebeca_open_scope(hub, NULL, NULL));
    INVALID(rebeca_open_scope(hub, &(rebeca_scope_t){.path = lab}, NULL));
    INVALID(rebeca_add_mapper(hub, NULL));
    INVALID(rebeca_add_mapper(hub, &(rebeca_mapper_t){.size = sizeof dropping, .name = "a"}));
    INVALID(rebeca_next_scope(hub, FIRST, NULL, 100, &info));
    INVALID(rebeca_next_scope(hub, FIRST, ANSWERS, NULL));
    INVALID(rebeca_next_scope_value(hub, FIRST, NULL, ANSWERS, &value));
    INVALID(rebeca_scope_reach(hub, lab, 1, NULL));
    INVALID(rebeca_explain(hub, &nobody, NULL, NULL, 0, NULL, 0, ANSWERS, &explanation));
    OK(rebeca_add_mapper(hub, &dropping));
    GIVES(rebeca_add_mapper(hub, &dropping), REBECA_NAME_TAKEN);
    OK(rebeca_wait_active(hub, 0));
}

#define REFUSES(status, words, ...)                                                                \
    (GIVES(rebeca_open_scope(hub, SCOPE(__VA_ARGS__), NULL), status),                              \
     CONTAINS(rebeca_last_error(), words))

TEST(a_bad_definition_is_refused_with_its_cause) {
    rebeca_t *hub = init_scoped(REBECA_TRANSIT, "hub");
    static const char *names[129];
    static const char bulk[300];
    const rebeca_filter_t garbage = {(const uint8_t *)"\xff\xff", 2};
    for (size_t i = 0; i < COUNT(names); i++) names[i] = "a";
    REFUSES(REBECA_INVALID, "`scope.path` is NULL", .out = "TRUE");
    REFUSES(REBECA_BAD_SCOPE, "scope \"a//b\": a scope's path", .path = "a//b");
    REFUSES(REBECA_UNSUPPORTED, "flags", .path = lab, .flags = 8);
    REFUSES(REBECA_BAD_FILTER, "bad scope.in:", .path = lab, .selector = "TRUE", .in = "n >");
    REFUSES(REBECA_BAD_FILTER, "cannot call a function", .path = lab, .out = "f(n) = 1");
    REFUSES(REBECA_INVALID, "`scope.out` is also", .path = lab, .out = "", .compiled_out = garbage);
    CHECK(rebeca_open_scope(hub, SCOPE(.path = lab, .compiled_in = garbage), NULL) != REBECA_OK);
    REFUSES(REBECA_BAD_ATTRIBUTE, "scope \"lab\"", .path = lab,
            ATTRIBUTES(rebeca_integer("a", 1), rebeca_integer("a", 2)));
    REFUSES(REBECA_BAD_SCOPE, "frame_bytes", .path = lab,
            ATTRIBUTES(rebeca_bytes("a", bulk, sizeof bulk)));
    REFUSES(REBECA_BAD_SCOPE, "is empty", .path = lab, ATTACH(""));
    REFUSES(REBECA_BAD_SCOPE, "`attach` has over 128", .path = lab, .attach = names,
            .attach_count = COUNT(names));
    REFUSES(REBECA_INVALID, "`map_in[0]`", .path = lab, MAP_IN({.name = "a"}));
    REFUSES(REBECA_INVALID, "`map_out[0]`", .path = lab,
            MAP_OUT({.kind = REBECA_MAP_SET, .name = "a"}));
    REFUSES(REBECA_INVALID, "`mapping.to` is NULL", .path = lab,
            MAP_IN({.kind = REBECA_MAP_RENAME, .name = "a"}));
    GIVES(rebeca_join_scope(hub, "/lab"), REBECA_BAD_SCOPE);
    GIVES(rebeca_next_scope(hub, FIRST, ANSWERS, &info), REBECA_NOT_FOUND);
    OK(rebeca_wait_active(hub, 0));
}

TEST(an_answer_stays_within_a_buffer_of_any_size) {
    rebeca_t *hub = init_scoped(REBECA_TRANSIT, "hub");
    declare(hub, SCOPE(.path = lab, .in = "n > 0", ATTRIBUTES(rebeca_text("site", "Rostock")),
                       MAP_IN({.kind = REBECA_MAP_REMOVE, .name = "a"})));
    OK(rebeca_join_scope(hub, lab));
    for (size_t capacity = 0; capacity <= 400; capacity++) {
        memset(answers, 'x', sizeof answers);
        rebeca_status_t listed = rebeca_next_scope(hub, FIRST, answers + 1, capacity, &info);
        CHECK(listed ? listed == REBECA_BUFFER_TOO_SMALL : !strcmp(info->path, lab));
        rebeca_status_t told = rebeca_component_refusal(hub, 0, answers + 1, capacity, &refusal);
        CHECK(told ? told == REBECA_BUFFER_TOO_SMALL : strstr(refusal->message, "attributes") != NULL);
        CHECK(answers[0] == 'x' && answers[1 + capacity] == 'x');
        CHECK(capacity < 400 || (listed == REBECA_OK && told == REBECA_OK));
    }
}
