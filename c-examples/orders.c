/*
 * Places orders reliably, or takes them from a durable session, which collects them while this is not
 * running. It needs a broker with a store, and a first `take` to make the session.
 *
 *     orders URL take COUNT
 *     orders URL place ITEM...
 */
#include <rebeca.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(rebeca_status_t status) {
    if (status != REBECA_OK) {
        fprintf(stderr, "orders: %s\n", rebeca_last_error());
        exit(1);
    }
}

static void place(rebeca_t *broker, char **items) {
    rebeca_publish_options_t options = {.size = sizeof options, .flags = REBECA_PUBLISH_RELIABLE};
    rebeca_attribute_t kind = rebeca_text("kind", "order");
    for (; *items; items++) {
        check(rebeca_publish_with(broker, &kind, 1, *items, strlen(*items), &options, 30000));
    }
    /* From here on, no crash of this program or of a broker loses them. */
    check(rebeca_flush(broker, 30000));
}

static void take(rebeca_t *broker, int count) {
    rebeca_session_options_t options = {.size = sizeof options, .flags = REBECA_SESSION_EXPLICIT};
    rebeca_subscription_t orders;
    check(rebeca_open_session(broker, "kitchen", "kind = 'order'", &options, NULL, NULL, &orders));
    check(rebeca_wait_in_force(broker, orders, 30000));
    while (count-- > 0) {
        static char buffer[2 << 20];
        const rebeca_notification_t *order;
        check(rebeca_receive(broker, orders, buffer, sizeof buffer, NULL, &order, REBECA_FOREVER));
        printf("%.*s%s\n", (int)order->payload.length, (const char *)order->payload.data,
               order->redeliveries > 0 ? " (perhaps again)" : "");
        if (fflush(stdout) != 0) exit(1);
        /* After a crash before this, the order comes again. */
        check(rebeca_acknowledge(broker, &order->receipt));
    }
}

int main(int argc, char **argv) {
    rebeca_t *broker;
    bool takes = argc == 4 && strcmp(argv[2], "take") == 0;
    if (!takes && (argc < 4 || strcmp(argv[2], "place") != 0)) {
        fprintf(stderr, "usage: orders URL take COUNT\n       orders URL place ITEM...\n");
        return 2;
    }
    check(rebeca_open(NULL, &broker));
    check(rebeca_connect(broker, argv[1], 0));
    if (takes) {
        take(broker, atoi(argv[3]));
    } else {
        place(broker, argv + 3);
    }
    /* It waits until the acknowledgements are safe. */
    check(rebeca_close(broker));
    return 0;
}
