/*
 * A broker that turns `temp` from Fahrenheit into Celsius wherever `unit` is 'F'. An engine does so
 * before routing, so subscribers' filters see Celsius. Ctrl-C ends it.
 *
 *     unit_converter [LISTEN_URL [NEIGHBOR_URL]...]
 */
#define _POSIX_C_SOURCE 200809L

#include <rebeca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(rebeca_status_t status) {
    if (status != REBECA_OK) {
        fprintf(stderr, "unit_converter: %s\n", rebeca_last_error());
        exit(1);
    }
}

static bool is(rebeca_text_t text, const char *word) {
    return text.length == strlen(word) && memcmp(text.data, word, text.length) == 0;
}

static uint32_t convert(rebeca_context_t *context, rebeca_link_t link,
                        const rebeca_notification_t *reading, void *user) {
    /* A broker's plugins run one at a time. */
    static rebeca_attribute_t attributes[REBECA_MAX_ATTRIBUTES];
    rebeca_text_t unit;
    double fahrenheit;
    size_t count;
    (void)link, (void)user;

    if (rebeca_get_text(reading, "unit", &unit) != REBECA_OK || !is(unit, "F") ||
        rebeca_get_double(reading, "temp", &fahrenheit) != REBECA_OK) {
        return REBECA_VERDICT_PASS;
    }
    check(rebeca_get_attributes(reading, attributes, REBECA_MAX_ATTRIBUTES, &count));
    for (size_t i = 0; i < count; i++) {
        if (is(attributes[i].name, "temp")) {
            attributes[i] = rebeca_double("temp", (fahrenheit - 32) * 5 / 9);
        } else if (is(attributes[i].name, "unit")) {
            attributes[i] = rebeca_text("unit", "C");
        }
    }
    if (rebeca_context_replace(context, attributes, count, reading->payload.data,
                       reading->payload.length) != REBECA_OK) {
        fprintf(stderr, "a reading stays in Fahrenheit: %s\n", rebeca_last_error());
    }
    return REBECA_VERDICT_PASS;
}

int main(int argc, char **argv) {
    rebeca_options_t options = {
        .size = sizeof options, .name = "unit_converter", .role = REBECA_TRANSIT};
    rebeca_plugin_t converter = {.size = sizeof converter, .name = "celsius", .process = convert};
    rebeca_plugin_info_t info = {.size = sizeof info};
    rebeca_t *broker;
    sigset_t endings;
    char code[32];
    uint16_t port;
    int ending;

    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);

    check(rebeca_open(&options, &broker));
    for (int i = 2; i < argc; i++) {
        check(rebeca_connect(broker, argv[i], 5000));
    }
    /* Subscribers ask for Celsius, so without an input no neighbor would send Fahrenheit here. */
    check(rebeca_filter_compile("unit = 'F'", NULL, 0, code, sizeof code, &converter.input, NULL));
    check(rebeca_plug(broker, &converter));
    check(rebeca_plugin_info(broker, converter.name, &info));
    check(rebeca_wait_in_force(broker, info.input, 5000));

    check(rebeca_listen(broker, argc > 1 ? argv[1] : NULL, &port));
    if (port != 0) {
        fprintf(stderr, "listening on port %d\n", port);
    }
    sigwait(&endings, &ending);
    check(rebeca_close(broker));
    return 0;
}
