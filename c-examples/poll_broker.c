/*
 * A full broker inside the program's own poll loop, with no threads. The loop also watches
 * standard input, and publishes each line of it. Ctrl-C ends it.
 *
 *     poll_broker [LISTEN_URL [NEIGHBOR_URL]...]
 */
#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <poll.h>
#include <rebeca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BROKER, INPUT, SIGNALS, WATCHED };

static int signal_pipe[2];

static void on_signal(int number) {
    if (write(signal_pipe[1], "", 1) != 1) {
        _exit(128 + number);
    }
}

static void check(rebeca_status_t status) {
    if (status != REBECA_OK) {
        fprintf(stderr, "poll_broker: %s\n", rebeca_last_error());
        exit(1);
    }
}

static void on_event(rebeca_t *broker, const rebeca_event_t *event, void *user) {
    (void)broker, (void)user;
    if (event->kind != REBECA_EVENT_DEMAND_CHANGED) {
        fprintf(stderr, "%s\n", event->message);
    }
}

/* Publishes the lines that have come in, a very long one in parts. False at the end of input. */
static bool publish_lines(rebeca_t *broker) {
    static char line[4096];
    static size_t length;
    char chunk[512];
    ssize_t count = read(STDIN_FILENO, chunk, sizeof chunk);

    if (count == 0 && length > 0) {
        chunk[count++] = '\n'; /* The last line had none. */
    }
    for (ssize_t i = 0; i < count; i++) {
        if (chunk[i] != '\n') {
            line[length++] = chunk[i];
        }
        if (chunk[i] == '\n' || length == sizeof line - 1) {
            line[length] = '\0';
            length = 0;
            rebeca_attribute_t attribute = rebeca_text("line", line);
            if (rebeca_publish(broker, &attribute, 1, NULL, 0, 5000) != REBECA_OK) {
                fprintf(stderr, "a line was not published: %s\n", rebeca_last_error());
            }
        }
    }
    return count > 0;
}

int main(int argc, char **argv) {
    rebeca_options_t options = {.size = sizeof options,
                                .name = "poll_broker",
                                .role = REBECA_TRANSIT,
                                .flags = REBECA_OPTION_NO_THREADS,
                                .on_event = on_event};
    struct pollfd watched[WATCHED] = {{-1, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}, {-1, POLLIN, 0}};
    rebeca_t *broker;

    if (pipe(signal_pipe) != 0) {
        perror("pipe");
        return 1;
    }
    watched[SIGNALS].fd = signal_pipe[0];
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);

    check(rebeca_open(&options, &broker));
    check(rebeca_descriptor(broker, &watched[BROKER].fd));
    check(rebeca_listen(broker, argc > 1 ? argv[1] : NULL, NULL));
    for (int i = 2; i < argc; i++) {
        check(rebeca_connect(broker, argv[i], 0));
    }

    while (!watched[SIGNALS].revents) {
        uint32_t timeout_ms;
        check(rebeca_next_timeout(broker, &timeout_ms));
        if (poll(watched, WATCHED, (int)timeout_ms) < 0 && errno != EINTR) {
            perror("poll");
            return 1;
        }
        if (watched[INPUT].revents && !publish_lines(broker)) {
            watched[INPUT].fd = -1;
        }
        check(rebeca_process(broker, 0));
    }
    check(rebeca_close(broker));
    return 0;
}
