/*
 * A transport of your own: a bare broker whose link runs through the standard input and output of
 * any command that reaches a broker. It prints the attribute `text` of what matches the filter.
 *
 *     own_transport FILTER COMMAND [ARGUMENT]...
 *     own_transport "type IS OF 'alarm'" ssh plant nc 127.0.0.1 7322
 *
 * For another medium, rewrite `open_transport`, `receive` and `transmit`.
 */
#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <rebeca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { IN, OUT };

static void require(bool holds, const char *what) {
    if (!holds) {
        perror(what);
        exit(1);
    }
}

static void check(rebeca_status_t status) {
    if (status != REBECA_OK) {
        fprintf(stderr, "own_transport: %s\n", rebeca_last_error());
        exit(1);
    }
}

static void open_transport(char **command, struct pollfd ends[2]) {
    int from[2], to[2];
    require(pipe(from) == 0 && pipe(to) == 0, "pipe");
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        dup2(to[0], STDIN_FILENO), dup2(from[1], STDOUT_FILENO);
        close(to[0]), close(to[1]), close(from[0]), close(from[1]);
        execvp(command[0], command);
        perror(command[0]);
        _exit(127);
    }
    close(to[0]), close(from[1]);
    require(fcntl(to[1], F_SETFL, O_NONBLOCK) == 0, "fcntl");
    signal(SIGPIPE, SIG_IGN);
    ends[IN] = (struct pollfd){.fd = from[0], .events = POLLIN};
    ends[OUT] = (struct pollfd){.fd = to[1]};
}

/* The broker takes every byte, in chunks of any size. False when the other end has gone. */
static bool receive(rebeca_t *broker, rebeca_link_t link, int descriptor) {
    char chunk[4096];
    ssize_t count = read(descriptor, chunk, sizeof chunk);
    if (count > 0) {
        check(rebeca_link_receive(broker, link, chunk, (size_t)count));
    }
    return count > 0;
}

/* Sends as much as the medium takes. True if more is waiting. */
static bool transmit(rebeca_t *broker, rebeca_link_t link, int descriptor) {
    for (;;) {
        rebeca_bytes_t bytes;
        check(rebeca_link_transmit(broker, link, &bytes));
        ssize_t count = bytes.length > 0 ? write(descriptor, bytes.data, bytes.length) : 0;
        if (count <= 0) {
            return count < 0;
        }
        check(rebeca_link_complete(broker, link, (size_t)count));
    }
}

static uint32_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)now.tv_sec * 1000 + (uint32_t)(now.tv_nsec / 1000000);
}

static uint64_t random_id(void) {
    uint64_t id;
    FILE *source = fopen("/dev/urandom", "rb");
    require(source && fread(&id, sizeof id, 1, source) == 1, "/dev/urandom");
    fclose(source);
    return id;
}

static void on_notification(rebeca_t *broker, const rebeca_notification_t *notification,
                            void *user) {
    rebeca_text_t text = {"", 0};
    (void)broker, (void)user;
    rebeca_get_text(notification, "text", &text);
    /* It comes from the network, so its control characters must not reach a terminal. */
    for (size_t i = 0; i < text.length; i++) {
        putchar((unsigned char)text.data[i] < 0x20 || text.data[i] == 0x7f ? '?' : text.data[i]);
    }
    putchar('\n');
    fflush(stdout);
}

static void on_event(rebeca_t *broker, const rebeca_event_t *event, void *is_up) {
    (void)broker;
    if (event->kind == REBECA_EVENT_LINK_DOWN) {
        *(bool *)is_up = false;
    }
    if (event->kind != REBECA_EVENT_DEMAND_CHANGED) {
        fprintf(stderr, "%s\n", event->message);
    }
}

int main(int argc, char **argv) {
    static void *memory;
    bool is_up = true;
    rebeca_limits_t limits = {.size = sizeof limits};
    rebeca_options_t options = {.size = sizeof options,
                                .name = "own_transport",
                                .id = random_id(),
                                .limits = &limits,
                                .on_event = on_event,
                                .user = &is_up};
    struct pollfd ends[2];
    rebeca_link_t link;
    rebeca_t *broker;
    size_t size;

    if (argc < 3) {
        fprintf(stderr, "usage: own_transport FILTER COMMAND [ARGUMENT]...\n");
        return 2;
    }
    check(rebeca_preset_limits(REBECA_PRESET_DEVICE, &limits));
    limits.notification_bytes = limits.window_bytes = 65536;
    limits.frame_bytes = limits.filter_bytes = 65536;
    check(rebeca_bytes_needed(&options, &size));
    require((memory = malloc(size)) != NULL, "malloc");
    check(rebeca_init(&options, memory, size, NULL, now_ms(), &broker));
    check(rebeca_link_open(broker, NULL, &link));
    check(rebeca_subscribe(broker, argv[1], on_notification, NULL, NULL));

    open_transport(argv + 2, ends);
    while (is_up) {
        uint32_t timeout_ms;
        ends[OUT].events = transmit(broker, link, ends[OUT].fd) ? POLLOUT : 0;
        check(rebeca_next_timeout(broker, &timeout_ms));
        require(poll(ends, 2, (int)timeout_ms) >= 0 || errno == EINTR, "poll");
        check(rebeca_set_time(broker, now_ms()));
        if (ends[IN].revents ? !receive(broker, link, ends[IN].fd) : ends[OUT].revents & POLLERR) {
            is_up = false;
        }
        check(rebeca_process(broker, 0));
    }
    fprintf(stderr, "own_transport: the link through %s has ended\n", argv[2]);
    check(rebeca_close(broker));
    return 1;
}
