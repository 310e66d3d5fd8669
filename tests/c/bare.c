/* Bare brokers, whose memory, bytes and time come from the test. */
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "support/brokers.h"

static rebeca_link_info_t info_of(rebeca_t *broker, rebeca_link_t link) {
    rebeca_link_info_t info = {.size = sizeof info};
    OK(rebeca_link_info(broker, link, &info));
    return info;
}

TEST(a_bare_broker_says_how_much_memory_it_needs_and_stays_within_it) {
    rebeca_options_t *options = OPTIONS(.id = UINT64_MAX, .limits = roomy_limits());
    size_t size, needed;
    rebeca_t *broker;
    OK(rebeca_bytes_needed(options, &size));
    GIVES(rebeca_init(options, NULL, 0, &needed, 0, &broker), REBECA_BUFFER_TOO_SMALL);
    EQUAL(needed, size);

    unsigned char *memory = malloc(size + 64);
    for (size_t start = 16; start < 48; start++) {
        memset(memory, 0xa5, size + 64);
        GIVES(rebeca_init(options, memory + start, size - 1, NULL, 0, &broker),
              REBECA_BUFFER_TOO_SMALL);
        OK(rebeca_init(options, memory + start, size, NULL, 0, &broker));
        pair_t pair = join(broker, init_bare(TRANSIT, 0));
        settle(pair, SIZE_MAX);
        rebeca_subscription_t id;
        OK(rebeca_subscribe(broker, "n > 0", NULL, NULL, &id));
        settle(pair, SIZE_MAX);
        publish(pair.broker[1], 7);
        settle(pair, SIZE_MAX);
        EQUAL(n_of(take(broker, id)), 7);
        OK(rebeca_close(broker));
        for (size_t i = 0; i < size + 64; i++) {
            CHECK((i >= start && i < start + size) || memory[i] == 0xa5);
        }
    }
    free(memory);
}

TEST(two_bare_brokers_exchange_filters_and_notifications_byte_by_byte) {
    static events_t events;
    tally_t got = {0};
    rebeca_subscription_t id;
    rebeca_t *sensor = init_bare(OPTIONS(.flags = REBECA_OPTION_WANTS_DEMAND, .name = "sensor"), 0);
    rebeca_t *router = init_bare(OPTIONS(.role = REBECA_TRANSIT, RECORDED(events)), 500);
    pair_t pair = join(sensor, router);
    EQUAL(info_of(router, pair.link[1]).state, REBECA_LINK_STATE_GREETING);
    GIVES(try_publish(sensor, 1, 0), REBECA_NO_LINK);
    OK(rebeca_subscribe(router, "n > 0", count_in_order, &got, &id));

    settle(pair, 1);
    CHECK(await_event(events, REBECA_EVENT_LINK_UP)->link == pair.link[1]);
    CHECK(strcmp(info_of(router, pair.link[1]).name, "sensor") == 0);
    for (int n = 1; n <= 100; n++) {
        publish(sensor, -n);
        publish(sensor, n);
        settle(pair, 1);
    }
    EQUAL(tally_read(&got), 100);
    EQUAL(counters_of(sensor).quenched, 100);
    EQUAL(info_of(sensor, pair.link[0]).bytes_sent, info_of(router, pair.link[1]).bytes_received);
    OK(rebeca_close(sensor) || rebeca_close(router));
}

TEST(serial_and_datagram_links_make_up_for_what_is_lost) {
    for (uint32_t kind = REBECA_LINK_KIND_SERIAL; kind <= REBECA_LINK_KIND_DATAGRAM; kind++) {
        pair_t pair = {.broker = {init_bare(LEAF, 0), init_bare(TRANSIT, 0)}};
        tally_t got = {0};
        int sent = 0;
        call_back(pair.broker[1], "TRUE", count_in_order, &got);
        for (int side = 0; side < 2; side++) {
            OK(rebeca_link_open(pair.broker[side], LINK_OPTIONS(.kind = kind, .mtu = 40),
                                &pair.link[side]));
        }
        for (uint32_t now = 1; tally_read(&got) < 100; now++) {
            rebeca_bytes_t lost;
            OK(rebeca_set_time(pair.broker[0], now) || rebeca_set_time(pair.broker[1], now));
            sent += sent < 100 && try_publish(pair.broker[0], sent + 1, 0) == REBECA_OK;
            if (now % 7 == 0) {
                OK(rebeca_link_transmit(pair.broker[0], pair.link[0], &lost));
                OK(rebeca_link_complete(pair.broker[0], pair.link[0], lost.length));
                CHECK(lost.length <= 40);
            }
            settle(pair, SIZE_MAX);
        }
        CHECK(info_of(pair.broker[0], pair.link[0]).resent > 0);
    }
}

TEST(what_is_published_while_a_link_sleeps_arrives_when_it_wakes) {
    static events_t events;
    tally_t got = {0};
    rebeca_t *device = init_bare(OPTIONS(RECORDED(events)), 0);
    call_back(device, "TRUE", count_in_order, &got);
    pair_t pair = join(device, init_bare(TRANSIT, 0));
    settle(pair, SIZE_MAX);
    OK(rebeca_link_sleep(device, pair.link[0], 60000));
    settle(pair, SIZE_MAX);
    CHECK(await_event(events, REBECA_EVENT_ASLEEP)->link == pair.link[0]);

    publish(pair.broker[1], 1);
    settle(pair, SIZE_MAX);
    EQUAL(tally_read(&got), 0);
    OK(rebeca_link_sleep(device, pair.link[0], 0));
    settle(pair, SIZE_MAX);
    EQUAL(tally_read(&got), 1);
}

TEST(a_bare_broker_never_waits) {
    pair_t pair = join(init_bare(OPTIONS(.limits = roomy_limits()), 0), init_bare(TRANSIT, 0));
    rebeca_t *leaf = pair.broker[0];
    rebeca_subscription_t id;
    rebeca_status_t status;
    settle(pair, SIZE_MAX);
    OK(rebeca_subscribe(leaf, "n = 0", NULL, NULL, &id));
    GIVES(rebeca_wait_in_force(leaf, id, REBECA_FOREVER), REBECA_TIMEOUT);
    GIVES(try_take(leaf, id, REBECA_FOREVER), REBECA_TIMEOUT);
    while ((status = try_publish(leaf, 1, REBECA_FOREVER)) == REBECA_OK) {
    }
    GIVES(status, REBECA_FULL);
    GIVES(rebeca_flush(leaf, REBECA_FOREVER), REBECA_TIMEOUT);
    OK(rebeca_process(leaf, REBECA_FOREVER));

    settle(pair, SIZE_MAX);
    OK(rebeca_wait_in_force(leaf, id, 0) || rebeca_flush(leaf, 0) || try_publish(leaf, 1, 0));
}

TEST(bytes_to_transmit_stay_in_place_until_they_are_completed) {
    rebeca_t *broker = init_bare(TRANSIT, 0);
    rebeca_link_t link, ready;
    rebeca_bytes_t first, again;
    GIVES(rebeca_link_next_ready(broker, &ready), REBECA_NOT_FOUND);
    OK(rebeca_link_open(broker, NULL, &link));
    CHECK(!rebeca_link_next_ready(broker, &ready) && ready == link);
    GIVES(rebeca_link_next_ready(broker, &ready), REBECA_NOT_FOUND);

    OK(rebeca_link_transmit(broker, link, &first));
    GIVES(rebeca_link_complete(broker, link, first.length + 1), REBECA_INVALID);
    OK(rebeca_link_complete(broker, link, 3) || rebeca_link_transmit(broker, link, &again));
    CHECK(again.data == (const char *)first.data + 3 && again.length == first.length - 3);
    OK(rebeca_link_complete(broker, link, again.length));
    CHECK(!rebeca_link_transmit(broker, link, &again) && again.length == 0);
}

TEST(garbage_breaks_a_link_and_a_new_one_works) {
    static events_t events;
    const char *garbage = "GET / HTTP/1.1\r\n\r\n";
    rebeca_t *broker = init_bare(OPTIONS(.role = REBECA_TRANSIT, RECORDED(events)), 0);
    rebeca_link_t link;
    OK(rebeca_link_open(broker, NULL, &link));
    OK(rebeca_link_receive(broker, link, garbage, strlen(garbage)) || rebeca_process(broker, 0));
    CHECK(await_event(events, REBECA_EVENT_LINK_DOWN)->link == link);
    EQUAL(await_event(events, REBECA_EVENT_LINK_DOWN)->reason, REBECA_DOWN_NOT_REBECA);
    EQUAL(info_of(broker, link).state, REBECA_LINK_STATE_BROKEN);
    OK(rebeca_link_close(broker, link));

    pair_t pair = join(broker, init_bare(LEAF, 0));
    settle(pair, SIZE_MAX);
    EQUAL(info_of(broker, pair.link[0]).state, REBECA_LINK_STATE_UP);
}

TEST(heartbeats_and_timeouts_keep_time_across_the_wrap_of_the_tick) {
    uint32_t now = UINT32_MAX - 2500, timeout_ms;
    pair_t pair = join(init_bare(OPTIONS(.timeout_ms = 1000), now),
                       init_bare(OPTIONS(.role = REBECA_TRANSIT, .timeout_ms = 1000), now));
    rebeca_t *hub = pair.broker[1];
    for (int step = 0; step < 100; step++) {
        now += 50;
        OK(rebeca_set_time(pair.broker[0], now) || rebeca_set_time(hub, now));
        settle(pair, SIZE_MAX);
        CHECK(!rebeca_next_timeout(hub, &timeout_ms) && timeout_ms <= 1000);
    }
    CHECK(now < 5000);
    OK(rebeca_set_time(hub, now - 5000) || rebeca_process(hub, 0));
    EQUAL(info_of(hub, pair.link[1]).state, REBECA_LINK_STATE_UP);

    uint32_t silent_since = now;
    while (info_of(hub, pair.link[1]).state == REBECA_LINK_STATE_UP) {
        OK(rebeca_next_timeout(hub, &timeout_ms));
        OK(rebeca_set_time(hub, now += timeout_ms) || rebeca_process(hub, 0));
    }
    CHECK(now - silent_since >= 500 && now - silent_since <= 1500);
}

TEST(a_notification_gets_its_wall_time_at_the_first_broker_that_knows_it) {
    const int64_t noon = 1700000000000000;
    rebeca_t *sensor = init_bare(OPTIONS(.limits = roomy_limits(), .incarnation = 9), 100);
    rebeca_t *hub = init_bare(OPTIONS(.role = REBECA_TRANSIT, .limits = roomy_limits()), 7000);
    rebeca_subscription_t here = pull(sensor, "TRUE"), there = pull(hub, "TRUE");
    pair_t pair = join(sensor, hub);
    OK(rebeca_set_wall_time(hub, noon));
    settle(pair, SIZE_MAX);
    OK(rebeca_set_time(sensor, 120) || rebeca_set_time(hub, 7020));
    publish(sensor, 1);
    settle(pair, SIZE_MAX);

    const rebeca_notification_t *got = take(sensor, here);
    CHECK(!got->is_wall_time && got->time_us == 120000);
    got = take(hub, there);
    CHECK(got->is_wall_time && got->time_us == noon + 20000 && got->incarnation == 9);
}

TEST(a_bare_broker_names_the_neighbor_that_keeps_a_subscription_partial) {
    static events_t events;
    rebeca_subscription_t id;
    rebeca_t *leaf = init_bare(OPTIONS(.ack_timeout_ms = 50, RECORDED(events)), 0);
    pair_t pair = join(leaf, init_bare(OPTIONS(.role = REBECA_TRANSIT, .name = "hall"), 0));
    settle(pair, SIZE_MAX);
    OK(rebeca_subscribe(leaf, "TRUE", count_in_order, NULL, &id));
    OK(rebeca_set_time(leaf, 50) || rebeca_process(leaf, 0));
    CONTAINS(await_event(events, REBECA_EVENT_PARTIAL)->message, "hall");
    settle(pair, SIZE_MAX);
    CHECK(await_event(events, REBECA_EVENT_IN_FORCE)->subscription == id);
}

/* One turn of a bare broker's loop, over a socket. */
static void turn(rebeca_t *broker, rebeca_link_t link, int socket) {
    struct pollfd watched = {socket, POLLIN, 0};
    char chunk[64];
    uint32_t timeout_ms;
    rebeca_bytes_t bytes;
    while (!rebeca_link_transmit(broker, link, &bytes) && bytes.length > 0) {
        OK(rebeca_link_complete(broker, link, (size_t)write(socket, bytes.data, bytes.length)));
    }
    OK(rebeca_next_timeout(broker, &timeout_ms));
    if (poll(&watched, 1, (int)timeout_ms) > 0) {
        ssize_t length = read(socket, chunk, sizeof chunk);
        CHECK(length > 0);
        OK(rebeca_link_receive(broker, link, chunk, (size_t)length));
    }
    OK(rebeca_process(broker, 0));
}

static void echo_negated(rebeca_t *broker, const rebeca_notification_t *notification, void *user) {
    (void)user;
    publish(broker, -n_of(notification));
}

TEST(a_bare_broker_talks_to_a_hosted_one_over_a_socket) {
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "hub.sock"};
    tally_t got = {0};
    rebeca_link_t link;
    rebeca_t *hub = open_broker(TRANSIT);
    rebeca_t *device = init_bare(OPTIONS(.flags = REBECA_OPTION_WANTS_DEMAND), 0);
    OK(rebeca_listen(hub, "unix://hub.sock", NULL));
    call_back(hub, "n < 0", echo_negated, NULL);
    call_back(device, "n > 0", count_in_order, &got);
    int connection = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(connect(connection, (struct sockaddr *)&address, sizeof address) == 0);
    OK(rebeca_link_open(device, NULL, &link));

    for (int sent = 0; tally_read(&got) < 500;) {
        while (sent < 500 && try_publish(device, -sent - 1, 0) == REBECA_OK) {
            sent++;
        }
        turn(device, link, connection);
    }
    CHECK(!wants(device, 0));
    CHECK(close(connection) == 0);
    rebeca_close(hub);
}

static void lock(void *mutex) {
    CHECK(pthread_mutex_lock(mutex) == 0);
}

static void unlock(void *mutex) {
    CHECK(pthread_mutex_unlock(mutex) == 0);
}

static void publish_many(void *broker) {
    for (int n = 1; n <= 2000;) {
        rebeca_status_t status = try_publish(broker, n, 0);
        if (status == REBECA_FULL) {
            sched_yield();
        } else {
            OK(status);
            n++;
        }
    }
}

static void count_and_call(rebeca_t *broker, const rebeca_notification_t *got, void *user) {
    CHECK(counters_of(broker).published >= got->sequence);
    count_in_order(broker, got, user);
}

TEST(two_threads_share_a_bare_broker_through_its_lock_callbacks) {
    /* This kind fails where it is taken twice, or given back without being held. */
    pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    tally_t got = {0};
    thread_t publisher;
    rebeca_t *broker = init_bare(OPTIONS(.lock = lock, .unlock = unlock, .user = &mutex), 0);
    call_back(broker, "TRUE", count_and_call, &got);
    start_thread(&publisher, publish_many, broker);
    while (tally_read(&got) < 2000) {
        OK(rebeca_process(broker, 0));
        sched_yield();
    }
    join_thread(&publisher);
    OK(rebeca_close(broker));
    CHECK(pthread_mutex_destroy(&mutex) == 0);
}

static tally_t entered, released;

static uint32_t hold_the_broker(rebeca_context_t *context, rebeca_link_t link,
                                const rebeca_notification_t *notification, void *user) {
    (void)context, (void)link, (void)notification, (void)user;
    tally_add(&entered, 1);
    tally_await(&released, 1);
    return REBECA_VERDICT_PASS;
}

static void publish_one(void *broker) {
    publish(broker, 1);
}

TEST(calls_that_overlap_without_lock_callbacks_are_busy) {
    rebeca_plugin_t plugin = {.size = sizeof plugin, .name = "hold", .process = hold_the_broker};
    rebeca_t *broker = init_bare(OPTIONS(.limits = roomy_limits()), 0);
    thread_t publisher;
    OK(rebeca_plug(broker, &plugin));
    start_thread(&publisher, publish_one, broker);
    tally_await(&entered, 1);
    GIVES(try_publish(broker, 2, REBECA_FOREVER), REBECA_BUSY);
    GIVES(rebeca_process(broker, 0), REBECA_BUSY);
    GIVES(rebeca_close(broker), REBECA_BUSY);

    tally_add(&released, 1);
    join_thread(&publisher);
    EQUAL(counters_of(broker).published, 1);
    OK(rebeca_process(broker, 0) || rebeca_close(broker));
}
