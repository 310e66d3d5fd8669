/*
 * Joins the scope of scope_owner.c with a badge, and publishes each text there.
 *
 *     scope_member URL BADGE TEXT...
 */
#include <rebeca.h>
#include <stdio.h>
#include <stdlib.h>

static rebeca_status_t run(rebeca_t *broker, const char *url, long long number, char **texts) {
    const rebeca_attribute_t badge = rebeca_integer("badge", number);
    const char *lab = "lab";
    const rebeca_component_t component = {
        .size = sizeof component,
        .attributes = &badge,
        .attribute_count = 1,
        .scopes = &lab,
        .scope_count = 1,
    };
    rebeca_status_t status = rebeca_set_component(broker, &component);
    if (!status) status = rebeca_connect(broker, url, 5000);
    if (!status) status = rebeca_wait_active(broker, 10000);
    for (; !status && *texts; texts++) {
        const rebeca_attribute_t text = rebeca_text("text", *texts);
        status = rebeca_publish(broker, &text, 1, NULL, 0, 5000);
    }
    return status ? status : rebeca_flush(broker, 5000);
}

int main(int argc, char **argv) {
    const rebeca_options_t options = {.size = sizeof options, .name = "scope_member"};
    rebeca_t *broker;

    if (argc < 4) {
        fprintf(stderr, "usage: scope_member URL BADGE TEXT...\n");
        return 2;
    }
    rebeca_status_t status = rebeca_open(&options, &broker);
    if (!status) status = run(broker, argv[1], atoll(argv[2]), argv + 3);
    /* After REBECA_REFUSED this names the scope, and gives the owner's reason. */
    if (status) fprintf(stderr, "scope_member: %s\n", rebeca_last_error());
    rebeca_close(broker);
    return status != REBECA_OK;
}
