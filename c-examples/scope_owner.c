/*
 * Owns the scope "lab" until Ctrl-C, and admits the components whose badge is on its list.
 * Only alarms leave the scope, and they say where they are from. See scope_member.c.
 *
 *     scope_owner URL BADGE...
 */
#define _POSIX_C_SOURCE 200809L

#include <rebeca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void check(rebeca_status_t status) {
    if (status != REBECA_OK) {
        fprintf(stderr, "scope_owner: %s\n", rebeca_last_error());
        exit(1);
    }
}

static void on_event(rebeca_t *broker, const rebeca_event_t *event, void *badges) {
    char buffer[4096];
    const rebeca_join_request_t *request;
    int64_t badge;
    bool is_listed = false;

    fprintf(stderr, "%s\n", event->message);
    if (event->kind != REBECA_EVENT_JOIN_ASKED) return;
    if (rebeca_join_request(broker, event->request, buffer, sizeof buffer, &request) == REBECA_OK &&
        rebeca_get_integer(request->attributes, "badge", &badge) == REBECA_OK) {
        for (char **listed = badges; *listed; listed++) is_listed |= atoll(*listed) == badge;
    }
    /* This fails if the request has lapsed meanwhile, which is no harm. */
    rebeca_decide_join(broker, event->request, is_listed, "the badge is not on the list");
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fprintf(stderr, "usage: scope_owner URL BADGE...\n");
        return 2;
    }
    const rebeca_options_t options = {
        .size = sizeof options, .name = "scope_owner", .on_event = on_event, .user = argv + 2};
    const rebeca_attribute_t site = rebeca_text("site", "lab");
    const char *attached = "site";
    const rebeca_scope_t lab = {
        .size = sizeof lab,
        .path = "lab",
        .flags = REBECA_SCOPE_APPROVAL,
        .selector = "badge > 0", /* the brokers turn away the others by themselves */
        .out = "text LIKE 'alarm%'",
        .attributes = &site,
        .attribute_count = 1,
        .attach = &attached,
        .attach_count = 1,
    };
    rebeca_t *broker;
    rebeca_scope_id_t id;
    sigset_t endings;
    int ending;

    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    check(rebeca_open(&options, &broker));
    check(rebeca_connect(broker, argv[1], 5000));

    sigprocmask(SIG_BLOCK, &endings, NULL);
    check(rebeca_open_scope(broker, &lab, &id));
    check(rebeca_wait_scope_open(broker, id, 10000));
    sigwait(&endings, &ending);
    check(rebeca_close(broker));
    return 0;
}
