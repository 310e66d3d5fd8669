/* The C clients of the workload `durable`, but for the three functions that each defines.
 *
 *     CLIENT URL WINDOW COUNT ROUNDS
 *
 * A round publishes COUNT messages, and waits after each WINDOW of them until they are safe. It ends
 * once the durable subscriber has them all, and its seconds are printed. */
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PAYLOAD_BYTES 100
/* How many messages a subscriber acknowledges at once. */
#define BATCH 1000

/* Connects a publisher and, apart from it, a subscriber that calls `take`. */
static void start(const char *url, long window);
static void send_payload(const void *payload);
static void wait_until_safe(void);

static uint64_t count, taken;
static sem_t round_ended;

static void fail(const char *what, const char *why) {
    fprintf(stderr, "%s: %s\n", what, why);
    exit(1);
}

/* Returns how many there have been. */
static uint64_t take(const void *payload, size_t length) {
    if (length != PAYLOAD_BYTES || memcmp(payload, &taken, sizeof taken) != 0) {
        fail("the subscriber", "a message was lost, doubled or out of order");
    }
    if (++taken % count == 0) sem_post(&round_ended);
    return taken;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
    if (argc != 5) fail(argv[0], "give URL WINDOW COUNT ROUNDS");
    long window = atol(argv[2]);
    uint64_t sent = 0;
    char payload[PAYLOAD_BYTES] = {0};
    count = (uint64_t)atol(argv[3]);
    sem_init(&round_ended, 0, 0);
    start(argv[1], window);
    for (long rounds = atol(argv[4]); rounds > 0; rounds--) {
        double started = seconds();
        do {
            memcpy(payload, &sent, sizeof sent);
            send_payload(payload);
            if (++sent % (uint64_t)window == 0) wait_until_safe();
        } while (sent % count != 0);
        struct timespec deadline = {.tv_sec = time(NULL) + 60};
        if (sem_timedwait(&round_ended, &deadline) != 0) fail("the subscriber", "messages are missing");
        printf("%f\n", seconds() - started);
    }
    return 0;
}
