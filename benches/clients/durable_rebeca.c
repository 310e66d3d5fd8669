/* Rebeca's side of the workload `durable`: reliable notifications to a session. */
#include <rebeca.h>

#include "durable.h"

#define CHECK(call) ((call) == REBECA_OK ? (void)0 : fail(#call, rebeca_last_error()))
#define PATIENCE_MS 60000

static rebeca_t *publisher;

/* Its return acknowledges. */
static void on_notification(rebeca_t *broker, const rebeca_notification_t *notification, void *unused) {
    (void)broker, (void)unused;
    take(notification->payload.data, notification->payload.length);
}

static void start(const char *url, long window) {
    (void)window;
    rebeca_t *subscriber;
    rebeca_subscription_t session;
    CHECK(rebeca_open(NULL, &subscriber));
    CHECK(rebeca_connect(subscriber, url, PATIENCE_MS));
    CHECK(rebeca_open_session(subscriber, "bench", "topic = 'readings'", NULL, on_notification, NULL,
                              &session));
    CHECK(rebeca_wait_in_force(subscriber, session, PATIENCE_MS));
    CHECK(rebeca_open(NULL, &publisher));
    CHECK(rebeca_connect(publisher, url, PATIENCE_MS));
}

static void send_payload(const void *payload) {
    const rebeca_publish_options_t options = {.size = sizeof options, .flags = REBECA_PUBLISH_RELIABLE};
    const rebeca_attribute_t topic = rebeca_text("topic", "readings");
    CHECK(rebeca_publish_with(publisher, &topic, 1, payload, PAYLOAD_BYTES, &options, PATIENCE_MS));
}

static void wait_until_safe(void) { CHECK(rebeca_flush(publisher, PATIENCE_MS)); }
