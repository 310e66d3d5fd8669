/* Hosted brokers: links, publishing and subscribing, and the caller's own poll loop. */
#include <poll.h>
#include <time.h>
#include <unistd.h>

#include "support/brokers.h"

TEST(a_callback_gets_what_matches_across_two_transit_brokers_in_order) {
    url_t near_url, far_url;
    tally_t got = {0};
    rebeca_t *near = open_listening(TRANSIT, near_url), *far = open_listening(TRANSIT, far_url);
    OK(rebeca_connect(far, near_url, WAIT_MS));
    rebeca_t *publisher = open_connected(NULL, near_url);
    rebeca_t *subscriber = open_connected(NULL, far_url);
    call_back(subscriber, "n > 0", count_in_order, &got);

    for (int n = 1; n <= 5000; n++) {
        publish(publisher, -n);
        publish(publisher, n);
    }
    tally_await(&got, 5000);
    EQUAL(counters_of(publisher).published, 10000);
    EQUAL(counters_of(subscriber).delivered, 5000);
    OK(rebeca_close(publisher) || rebeca_close(subscriber));
    OK(rebeca_close(near) || rebeca_close(far));
}

TEST(each_pulling_subscription_has_its_own_queue_over_a_unix_socket) {
    uint16_t port = 1;
    rebeca_t *hub = open_broker(TRANSIT);
    OK(rebeca_listen(hub, "unix://hub.sock", &port));
    EQUAL(port, 0);
    rebeca_t *leaf = open_connected(NULL, "unix://hub.sock");
    rebeca_subscription_t low = pull(leaf, "n <= 2"), high = pull(leaf, "n >= 2");

    for (int n = 1; n <= 3; n++) {
        publish(hub, n);
    }
    EQUAL(n_of(take(leaf, high)), 2);
    EQUAL(n_of(take(leaf, high)), 3);
    EQUAL(n_of(take(leaf, low)), 1);
    EQUAL(n_of(take(leaf, low)), 2);
    GIVES(try_take(leaf, low, 0), REBECA_TIMEOUT);
    GIVES(try_take(leaf, high, 10), REBECA_TIMEOUT);
    OK(rebeca_close(leaf) || rebeca_close(hub));
    CHECK(access("hub.sock", F_OK) != 0);
}

TEST(a_notification_says_where_and_when_it_was_published) {
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url);
    rebeca_t *leaf = open_connected(OPTIONS(.id = 0xfeed), url);
    rebeca_subscription_t id = pull(hub, "n = 2");
    time_t before = time(NULL);
    publish(leaf, 1);
    publish(leaf, 2);

    const rebeca_notification_t *got = take(hub, id);
    CHECK(got->subscription == id && got->origin == 0xfeed && got->incarnation != 0);
    CHECK(got->sequence == 2 && got->lane == 0 && got->is_wall_time);
    CHECK(got->time_us / 1000000 >= before - 1 && got->time_us / 1000000 <= time(NULL) + 1);
    OK(rebeca_close(leaf) || rebeca_close(hub));
}

TEST(closing_hands_over_what_was_published) {
    url_t url;
    tally_t got = {0};
    rebeca_t *hub = open_listening(TRANSIT, url), *leaf = open_connected(NULL, url);
    call_back(hub, "TRUE", count_in_order, &got);
    for (int n = 1; n <= 2000; n++) {
        publish(leaf, n);
    }
    OK(rebeca_close(leaf));
    tally_await(&got, 2000);
    OK(rebeca_close(hub));
}

TEST(flushing_tells_once_of_what_a_lost_neighbor_never_confirmed) {
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url);
    rebeca_t *leaf = open_connected(OPTIONS(.flags = REBECA_OPTION_NO_THREADS), url);
    publish(leaf, 1);
    OK(rebeca_flush(leaf, WAIT_MS));

    OK(rebeca_close(hub));
    publish(leaf, 2);
    GIVES(rebeca_flush(leaf, WAIT_MS), REBECA_UNCONFIRMED);
    OK(rebeca_flush(leaf, WAIT_MS));
    CHECK(counters_of(leaf).unconfirmed_bytes > 0);
    GIVES(try_publish(leaf, 3, 10), REBECA_NO_LINK);
    OK(rebeca_close(leaf));
}

TEST(a_leaf_fails_over_to_its_next_url_and_takes_its_subscription_along) {
    static events_t events;
    const char *urls[] = {"unix://absent.sock", "unix://first.sock", "unix://second.sock"};
    rebeca_t *first = open_broker(TRANSIT);
    rebeca_t *second = open_broker(OPTIONS(.role = REBECA_TRANSIT, RECORDED(events)));
    OK(rebeca_listen(first, urls[1], NULL) || rebeca_listen(second, urls[2], NULL));
    rebeca_t *leaf = open_broker(NULL);
    OK(rebeca_connect_any(leaf, urls, COUNT(urls), WAIT_MS));
    rebeca_subscription_t id = pull(leaf, "n > 0");
    publish(first, 1);
    EQUAL(n_of(take(leaf, id)), 1);

    rebeca_close(first);
    await_event(events, REBECA_EVENT_LINK_UP);
    publish(second, 2);
    EQUAL(n_of(take(leaf, id)), 2);
    OK(rebeca_close(leaf));
    rebeca_close(second);
}

TEST(connecting_goes_on_after_it_has_timed_out) {
    static events_t events;
    rebeca_t *leaf = open_broker(OPTIONS(RECORDED(events)));
    GIVES(rebeca_connect(leaf, "unix://late.sock", 10), REBECA_TIMEOUT);
    CONTAINS(rebeca_last_error(), "unix://late.sock");
    CONTAINS(await_event(events, REBECA_EVENT_LINK_FAILED)->message, "unix://late.sock");
    GIVES(try_publish(leaf, 1, 0), REBECA_NO_LINK);

    rebeca_t *hub = open_broker(TRANSIT);
    rebeca_subscription_t id = pull(hub, "TRUE");
    OK(rebeca_listen(hub, "unix://late.sock", NULL));
    publish(leaf, 2);
    EQUAL(n_of(take(hub, id)), 2);
    OK(rebeca_close(leaf) || rebeca_close(hub));
}

TEST(a_bad_or_taken_url_is_refused_with_its_cause) {
    url_t url;
    rebeca_t *hub = open_listening(TRANSIT, url), *other = open_broker(TRANSIT);
    GIVES(rebeca_listen(other, url, NULL), REBECA_IO);
    CONTAINS(rebeca_last_error(), url);
    GIVES(rebeca_listen(other, "127.0.0.1:0", NULL), REBECA_BAD_URL);
    CONTAINS(rebeca_last_error(), "tcp://HOST:PORT");
    GIVES(rebeca_connect(other, "tcp://127.0.0.1:99999", 0), REBECA_BAD_URL);
    CONTAINS(rebeca_last_error(), "65535");
    OK(rebeca_close(hub) || rebeca_close(other));
}

TEST(the_status_is_json_and_is_cut_like_snprintf) {
    char whole[4096], cut[8];
    size_t needed;
    rebeca_t *broker = open_broker(OPTIONS(.name = "say \"hi\""));
    publish(broker, 1);
    OK(rebeca_status_json(broker, whole, sizeof whole, &needed));
    EQUAL(needed, strlen(whole) + 1);
    CONTAINS(whole, "\"name\":\"say \\\"hi\\\"\"");
    CONTAINS(whole, "\"published\":1");

    GIVES(rebeca_status_json(broker, cut, sizeof cut, NULL), REBECA_BUFFER_TOO_SMALL);
    CHECK(strlen(cut) == sizeof cut - 1 && strncmp(cut, whole, sizeof cut - 1) == 0);
    GIVES(rebeca_status_json(broker, NULL, 0, &needed), REBECA_BUFFER_TOO_SMALL);
    CHECK(needed >= strlen(whole) + 1);
    OK(rebeca_close(broker));
}

TEST(one_poll_loop_drives_two_brokers_without_a_thread) {
    url_t url;
    tally_t got = {0};
    int sent = 0;
    rebeca_t *brokers[] = {
        open_listening(OPTIONS(.role = REBECA_TRANSIT, .flags = REBECA_OPTION_NO_THREADS), url),
        open_broker(OPTIONS(.flags = REBECA_OPTION_NO_THREADS)),
    };
    struct pollfd watched[] = {{.events = POLLIN}, {.events = POLLIN}};
    OK(rebeca_descriptor(brokers[0], &watched[0].fd));
    OK(rebeca_descriptor(brokers[1], &watched[1].fd));
    call_back(brokers[0], "TRUE", count_in_order, &got);
    OK(rebeca_connect(brokers[1], url, 0));

    while (tally_read(&got) < 1000) {
        uint32_t timeouts[2];
        while (sent < 1000 && try_publish(brokers[1], sent + 1, 0) == REBECA_OK) {
            sent++;
        }
        OK(rebeca_next_timeout(brokers[0], &timeouts[0]));
        OK(rebeca_next_timeout(brokers[1], &timeouts[1]));
        CHECK(poll(watched, 2, (int)timeouts[timeouts[1] < timeouts[0]]) >= 0);
        OK(rebeca_process(brokers[0], 0) || rebeca_process(brokers[1], 0));
    }
    EQUAL(count_own("task"), 1);
    OK(rebeca_close(brokers[0]));
    rebeca_close(brokers[1]);
}

TEST(without_threads_the_descriptor_is_readable_while_callbacks_are_due) {
    tally_t got = {0};
    struct pollfd watched = {.events = POLLIN};
    rebeca_t *broker = open_broker(OPTIONS(.flags = REBECA_OPTION_NO_THREADS));
    OK(rebeca_descriptor(broker, &watched.fd));
    call_back(broker, "TRUE", count_in_order, &got);
    for (int n = 1; n <= 5000; n++) {
        publish(broker, n);
    }
    OK(rebeca_flush(broker, WAIT_MS));
    EQUAL(tally_read(&got), 0);

    while (tally_read(&got) < 5000) {
        EQUAL(poll(&watched, 1, 0), 1);
        OK(rebeca_process(broker, REBECA_FOREVER));
    }
    OK(rebeca_process(broker, 0));
    EQUAL(poll(&watched, 1, 0), 0);
    OK(rebeca_close(broker));
}
