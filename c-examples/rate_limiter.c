/*
 * A broker that takes at most PER_SECOND notifications from each neighbor. It loses none: a sink
 * defers what comes too early, which slows down that publisher alone. SIGUSR1 unplugs the sink and
 * plugs it again, and Ctrl-C ends the program.
 *
 *     rate_limiter PER_SECOND [LISTEN_URL [NEIGHBOR_URL]...]
 */
#define _POSIX_C_SOURCE 200809L

#include <inttypes.h>
#include <rebeca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

/* Timers fire a little late. A link may make up for this much, so high rates are reached too. */
enum { SLACK_US = 5000 };

static void check(rebeca_status_t status) {
    if (status != REBECA_OK) {
        fprintf(stderr, "rate_limiter: %s\n", rebeca_last_error());
        exit(1);
    }
}

static uint32_t limit(rebeca_context_t *context, rebeca_link_t link,
                      const rebeca_notification_t *notification, void *user) {
    const double *interval_us = user;
    double *next_us = context->sink_state; /* One for each link. It starts as zero. */
    double now_us = (double)context->now_us;
    (void)link, (void)notification;

    if (now_us < *next_us) {
        check(rebeca_context_wake_at(context, (uint64_t)*next_us + 1));
        return REBECA_VERDICT_DEFER;
    }
    if (*next_us < now_us - SLACK_US) {
        *next_us = now_us - SLACK_US;
    }
    *next_us += *interval_us;
    return REBECA_VERDICT_PASS;
}

static void toggle(rebeca_t *broker, const rebeca_plugin_t *plugin) {
    rebeca_plugin_info_t info = {.size = sizeof info};
    if (rebeca_plugin_info(broker, plugin->name, &info) == REBECA_OK) {
        check(rebeca_unplug(broker, plugin->name));
        fprintf(stderr, "the limit is off, after deferring %" PRIu64 " times\n", info.deferred);
    } else {
        check(rebeca_plug(broker, plugin));
        fprintf(stderr, "the limit is on\n");
    }
}

int main(int argc, char **argv) {
    rebeca_options_t options = {
        .size = sizeof options, .name = "rate_limiter", .role = REBECA_TRANSIT};
    char *rest = NULL;
    double per_second = argc > 1 ? strtod(argv[1], &rest) : 0, interval_us;
    rebeca_plugin_t limiter = {
        .size = sizeof limiter, .name = "limiter", .incoming = limit, .user = &interval_us};
    rebeca_t *broker;
    sigset_t signals;
    uint16_t port;
    int number;

    if (!(per_second >= 0.001) || *rest != '\0') {
        fprintf(stderr, "usage: rate_limiter PER_SECOND [LISTEN_URL [NEIGHBOR_URL]...]\n"
                        "PER_SECOND is a number of at least 0.001.\n");
        return 2;
    }
    interval_us = 1e6 / per_second;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    check(rebeca_open(&options, &broker));
    toggle(broker, &limiter);
    check(rebeca_listen(broker, argc > 2 ? argv[2] : NULL, &port));
    for (int i = 3; i < argc; i++) {
        check(rebeca_connect(broker, argv[i], 5000));
    }
    if (port != 0) {
        fprintf(stderr, "listening on port %d\n", port);
    }
    while (sigwait(&signals, &number) == 0 && number == SIGUSR1) {
        toggle(broker, &limiter);
    }
    check(rebeca_close(broker));
    return 0;
}
