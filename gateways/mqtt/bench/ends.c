/*
 * The two ends of a run, for MQTT and for Rebeca.
 *
 *     mqtt-bench (mqtt|rebeca) (pub|sub) PORT COUNT QOS
 *
 * Each prints the monotonic time: a publisher of its start, and a subscriber of its last message.
 */

#include <mosquitto.h>
#include <rebeca.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WINDOW 4096
#define CHECK(status) ((status) == 0 ? (void)0 : (fprintf(stderr, "failed: %s\n", #status), exit(1)))

static long count, received;
static int port, qos;
static sem_t room, done;

static void print_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%ld.%09ld\n", (long)now.tv_sec, now.tv_nsec);
    fflush(stdout);
}

static void count_one(void) {
    if (++received != count) return;
    print_time();
    sem_post(&done);
}

static void on_message(struct mosquitto *client, void *user, const struct mosquitto_message *message) {
    (void)client, (void)user, (void)message;
    count_one();
}

static void on_subscribe(struct mosquitto *client, void *user, int id, int granted_count,
                         const int *granted) {
    (void)client, (void)user, (void)id, (void)granted_count, (void)granted;
    fputs("subscribed\n", stderr);
}

static void on_publish(struct mosquitto *client, void *user, int id) {
    (void)client, (void)user, (void)id;
    sem_post(&room);
}

static void run_mqtt(bool publishes) {
    mosquitto_lib_init();
    struct mosquitto *client = mosquitto_new(NULL, true, NULL);
    mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION, MQTT_PROTOCOL_V5);
    mosquitto_int_option(client, MOSQ_OPT_RECEIVE_MAXIMUM, WINDOW);
    mosquitto_message_callback_set(client, on_message);
    mosquitto_subscribe_callback_set(client, on_subscribe);
    mosquitto_publish_callback_set(client, on_publish);
    CHECK(mosquitto_connect(client, "127.0.0.1", port, 600));
    CHECK(mosquitto_loop(client, 10000, 1));
    CHECK(mosquitto_loop_start(client));
    if (publishes) {
        print_time();
        for (long n = 0; n < count; n++) {
            char body[128];
            int length =
                snprintf(body, sizeof body,
                         "{\"n\":%ld,\"room\":\"attic\",\"temp\":21.5,\"sensor\":\"north-wall-7\"}", n);
            sem_wait(&room);
            CHECK(mosquitto_publish(client, NULL, "plant/attic", length, body, qos, false));
        }
        for (int i = 0; i < WINDOW; i++) sem_wait(&room);
    } else {
        CHECK(mosquitto_subscribe(client, NULL, "plant/+", qos));
        sem_wait(&done);
    }
    mosquitto_disconnect(client);
    mosquitto_loop_stop(client, false);
}

static void on_notification(rebeca_t *broker, const rebeca_notification_t *notification, void *user) {
    (void)broker, (void)notification, (void)user;
    count_one();
}

static void run_rebeca(bool publishes) {
    rebeca_t *broker;
    rebeca_subscription_t subscription;
    char url[64];
    snprintf(url, sizeof url, "tcp://127.0.0.1:%d", port);
    CHECK(rebeca_open(NULL, &broker));
    CHECK(rebeca_connect(broker, url, 10000));
    if (publishes) {
        rebeca_publish_options_t options = {.size = sizeof options,
                                            .flags = qos ? REBECA_PUBLISH_RELIABLE : 0};
        print_time();
        for (long n = 0; n < count; n++) {
            rebeca_attribute_t reading[] = {rebeca_integer("n", n), rebeca_text("room", "attic"),
                                            rebeca_double("temp", 21.5),
                                            rebeca_text("sensor", "north-wall-7")};
            CHECK(rebeca_publish_with(broker, reading, 4, NULL, 0, &options, REBECA_FOREVER));
        }
        CHECK(rebeca_flush(broker, REBECA_FOREVER));
    } else {
        CHECK(qos ? rebeca_open_session(broker, "bench", "n >= 0", NULL, on_notification, NULL, &subscription)
                  : rebeca_subscribe(broker, "n >= 0", on_notification, NULL, &subscription));
        CHECK(rebeca_wait_in_force(broker, subscription, 10000));
        fputs("subscribed\n", stderr);
        sem_wait(&done);
    }
    rebeca_close(broker);
}

int main(int argc, char **argv) {
    CHECK(argc != 6);
    port = atoi(argv[3]);
    count = atol(argv[4]);
    qos = atoi(argv[5]);
    sem_init(&room, 0, WINDOW);
    sem_init(&done, 0, 0);
    (strcmp(argv[1], "mqtt") ? run_rebeca : run_mqtt)(!strcmp(argv[2], "pub"));
    return 0;
}
