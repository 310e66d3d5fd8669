/*
 * Prints the notifications that match a filter, from a callback, until Ctrl-C.
 *
 *     monitor FILTER [URL]
 */
#define _POSIX_C_SOURCE 200809L

#include <inttypes.h>
#include <rebeca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void check(rebeca_status_t status) {
    if (status != REBECA_OK) {
        fprintf(stderr, "monitor: %s\n", rebeca_last_error());
        exit(1);
    }
}

/* Text comes from the network, so its control characters must not reach a terminal. */
static void print_text(rebeca_text_t text) {
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        printf(byte < 0x20 || byte == 0x7f ? "\\x%02x" : "%c", byte);
    }
}

static void print_value(rebeca_value_t value) {
    switch (value.type) {
    case REBECA_BOOLEAN: printf("%s", value.as.boolean ? "true" : "false"); break;
    case REBECA_INTEGER: printf("%" PRId64, value.as.integer); break;
    case REBECA_DOUBLE: printf("%.15g", value.as.real); break;
    case REBECA_TEXT: print_text(value.as.text); break;
    case REBECA_BYTES: printf("(%zu bytes)", value.as.bytes.length); break;
    default: printf("?");
    }
}

static void on_notification(rebeca_t *broker, const rebeca_notification_t *notification,
                            void *user) {
    static rebeca_attribute_t attributes[REBECA_MAX_ATTRIBUTES];
    size_t count;
    (void)broker, (void)user;

    check(rebeca_get_attributes(notification, attributes, REBECA_MAX_ATTRIBUTES, &count));
    for (size_t i = 0; i < count; i++) {
        printf("%s", i > 0 ? " " : "");
        print_text(attributes[i].name);
        printf("=");
        print_value(attributes[i].value);
    }
    printf("\n");
    fflush(stdout);
}

static void on_event(rebeca_t *broker, const rebeca_event_t *event, void *user) {
    (void)broker, (void)user;
    if (event->kind != REBECA_EVENT_DEMAND_CHANGED) {
        fprintf(stderr, "%s\n", event->message);
    }
}

int main(int argc, char **argv) {
    rebeca_options_t options = {.size = sizeof options, .name = "monitor", .on_event = on_event};
    rebeca_t *broker;
    sigset_t endings;
    int ending;

    if (argc < 2) {
        fprintf(stderr, "usage: monitor FILTER [URL]\n");
        return 2;
    }
    check(rebeca_open(&options, &broker));
    check(rebeca_connect(broker, argc > 2 ? argv[2] : NULL, 5000));

    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);

    /* The subscription is sent again by itself whenever the link comes back. */
    check(rebeca_subscribe(broker, argv[1], on_notification, NULL, NULL));
    sigwait(&endings, &ending);
    check(rebeca_close(broker));
    return 0;
}
