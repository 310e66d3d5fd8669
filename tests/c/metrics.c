/* A broker's counters as numbers, as text, and over HTTP. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "support/brokers.h"

#define ANY_PORT "http://127.0.0.1:0"
#define REQUEST "GET /metrics HTTP/1.1\r\nHost: here\r\n\r\n"

static char text[1 << 16];

/* The value of a series in `text`. */
static int64_t sample(const char *format, const char *label) {
    char start[200] = "\nrebeca_";
    snprintf(start + strlen(start), 180, format, label);
    CONTAINS(text, strcat(start, " "));
    return strtoll(strstr(text, start) + strlen(start), NULL, 10);
}

static rebeca_link_info_t link_to(rebeca_t *broker, const char *name) {
    rebeca_link_info_t info = {.size = sizeof info};
    rebeca_cursor_t cursor = 0;
    do {
        rebeca_link_t link;
        OK(rebeca_next_link(broker, &cursor, &link) || rebeca_link_info(broker, link, &info));
    } while (strcmp(info.name, name) != 0);
    return info;
}

static int count_links(rebeca_t *broker) {
    rebeca_cursor_t cursor = 0;
    rebeca_link_t link;
    int count = 0;
    while (rebeca_next_link(broker, &cursor, &link) == REBECA_OK) count++;
    GIVES(rebeca_next_link(broker, &cursor, &link), REBECA_NOT_FOUND);
    return count;
}

static rebeca_table_info_t table(rebeca_t *broker, const char *name) {
    rebeca_table_info_t info = {.size = sizeof info};
    rebeca_cursor_t cursor = 0;
    do {
        OK(rebeca_next_table(broker, &cursor, &info));
    } while (strcmp(info.name, name) != 0);
    return info;
}

static void expect_counters_in_text(rebeca_counters_t all) {
#define SAME(counter) EQUAL(sample("%s_total", #counter), all.counter)
    SAME(published), SAME(quenched), SAME(delivered), SAME(missed), SAME(dropped_by_plugins);
    SAME(unreadable), SAME(circled), SAME(duplicates), SAME(out_of_scope), SAME(unconfirmed_bytes);
    SAME(discarded_bytes), SAME(expired), SAME(thinned), SAME(keys_forgotten), SAME(denied);
    SAME(denied_by_neighbors), SAME(refused_links), SAME(sent), SAME(received), SAME(bytes_sent);
    SAME(bytes_received);
#undef SAME
    /* A new counter belongs into that list, and into the metrics. */
    EQUAL(sizeof all - offsetof(rebeca_counters_t, published), 21 * sizeof(uint64_t));
}

static void expect_tables_in_text(rebeca_t *broker) {
    rebeca_table_info_t info = {.size = sizeof info};
    rebeca_cursor_t cursor = 0;
    int unmatched = 0;
    for (const char *at = text; (at = strstr(at + 1, "\nrebeca_table_used{"));) unmatched++;
    while (rebeca_next_table(broker, &cursor, &info) == REBECA_OK) {
        EQUAL(sample("table_used{table=\"%s\"}", info.name), info.used);
        EQUAL(sample("table_limit{table=\"%s\"}", info.name), info.limit);
        unmatched--;
    }
    EQUAL(unmatched, 0);
}

static void expect_link_in_text(rebeca_link_info_t link) {
#define SAME(field, end) EQUAL(sample("link_" #field end "{neighbor=\"%s\"}", link.name), link.field)
    SAME(sent, "_total"), SAME(received, "_total"), SAME(missed, "_total"), SAME(resent, "_total");
    SAME(bytes_sent, "_total"), SAME(bytes_received, "_total"), SAME(damaged, "_total");
    SAME(queued_bytes, ""), SAME(filters_sent, ""), SAME(filters_received, "");
#undef SAME
}

/* A broker without threads stands still between the calls that read it. */
TEST(the_text_and_the_numbers_agree_and_totals_outlast_links) {
    url_t url;
    rebeca_t *far = open_listening(OPTIONS(.role = REBECA_TRANSIT, .name = "far"), url);
    rebeca_subscription_t there = pull(far, "n > 2");
    rebeca_t *near = open_connected(OPTIONS(.role = REBECA_TRANSIT, .flags = REBECA_OPTION_NO_THREADS), url);
    rebeca_subscription_t here = pull(near, "n < 0");
    for (int n = 1; n <= 7; n++) publish(near, n);
    OK(rebeca_flush(near, WAIT_MS));
    for (int n = 3; n <= 7; n++) EQUAL(n_of(take(far, there)), n);
    for (int n = -3; n < 0; n++) publish(far, n), take(near, here);

    OK(rebeca_metrics_text(near, text, sizeof text, NULL));
    rebeca_counters_t all = counters_of(near);
    CHECK(all.published == 7 && all.quenched == 2 && all.sent == 5 && all.received == 3);
    expect_counters_in_text(all);
    expect_tables_in_text(near);
    expect_link_in_text(link_to(near, "far"));
    CHECK(table(near, "entries").used == 1 && table(near, "store_bytes").limit == 64 << 20);
    EQUAL(sample("links{state=\"%s\"}", "up"), count_links(near));
    EQUAL(sample("%s", "dials_down"), 0);

    /* A new link takes the slot of the one that has ended. */
    url_t other_url;
    rebeca_t *other = open_listening(TRANSIT, other_url);
    OK(rebeca_stop(far) || rebeca_close(far));
    while (count_links(near) > 0) OK(rebeca_process(near, WAIT_MS));
    OK(rebeca_connect(near, other_url, WAIT_MS) || rebeca_metrics_text(near, text, sizeof text, NULL));
    CHECK(sample("%s_total", "sent") == 5 && sample("%s_total", "received") == 3);
    CHECK(counters_of(near).bytes_sent > all.bytes_sent && !strstr(text, "\"far\""));
    EQUAL(sample("%s", "dials_down"), 1);
    OK(rebeca_close(near) || rebeca_close(other));
}

TEST(a_bare_broker_has_the_numbers_and_no_text) {
    pair_t pair = join(init_bare(LEAF, 0), init_bare(OPTIONS(.role = REBECA_TRANSIT, .name = "hub"), 0));
    rebeca_t *leaf = pair.broker[0];
    settle(pair, 64);
    publish(leaf, 1);
    settle(pair, 64);
    CHECK(count_links(leaf) == 1 && link_to(leaf, "hub").sent == 1);
    rebeca_table_info_t links = table(leaf, "links");
    CHECK(links.used == 1 && links.limit == preset(REBECA_PRESET_DEVICE).links);
    GIVES(rebeca_metrics_text(leaf, text, sizeof text, NULL), REBECA_WRONG_MOMENT);
    GIVES(rebeca_serve_metrics(leaf, ANY_PORT, NULL), REBECA_WRONG_MOMENT);

    rebeca_cursor_t cursor = 0;
    GIVES(rebeca_next_table(leaf, &cursor, &(rebeca_table_info_t){0}), REBECA_INVALID);
    GIVES(rebeca_next_link(leaf, &cursor, NULL), REBECA_INVALID);
    EQUAL(cursor, 0);
    cursor = UINT32_MAX;
    GIVES(rebeca_next_table(leaf, &cursor, &links), REBECA_NOT_FOUND);
    GIVES(rebeca_next_link(leaf, &cursor, &(rebeca_link_t){0}), REBECA_NOT_FOUND);
}

TEST(text_that_does_not_fit_says_what_it_needs) {
    rebeca_t *broker = open_broker(NULL);
    size_t needed = 0;
    GIVES(rebeca_metrics_text(broker, text, 10, &needed), REBECA_BUFFER_TOO_SMALL);
    CHECK(strlen(text) == 9 && needed > 1000);
    OK(rebeca_close(broker));
}

/* -1 if nothing listens there. */
static int dial(uint16_t port, const char *request) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int scraper = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(scraper, (struct sockaddr *)&address, sizeof address) != 0) {
        close(scraper);
        return -1;
    }
    EQUAL(write(scraper, request, strlen(request)), strlen(request));
    return scraper;
}

/* Reads a response into `text`. Meanwhile it drives `driven`, unless that is NULL. */
static void read_response(int scraper, rebeca_t *driven) {
    struct pollfd watched[] = {{.fd = scraper, .events = POLLIN}, {.fd = -1, .events = POLLIN}};
    uint32_t timeout_ms = REBECA_FOREVER;
    ssize_t length = 0, got = 1;
    CHECK(scraper >= 0);
    while (got > 0) {
        if (driven) OK(rebeca_descriptor(driven, &watched[1].fd) || rebeca_next_timeout(driven, &timeout_ms));
        CHECK(poll(watched, 2, (int)timeout_ms) >= 0);
        if (driven) OK(rebeca_process(driven, 0));
        if (watched[0].revents) length += got = read(scraper, text + length, sizeof text - 1 - length);
    }
    text[length] = 0;
    close(scraper);
}

static void expect_metrics(uint16_t port, rebeca_t *driven, int64_t published) {
    read_response(dial(port, REQUEST), driven);
    CONTAINS(text, "HTTP/1.1 200 OK\r\n");
    EQUAL(sample("%s_total", "published"), published);
}

TEST(metrics_are_served_from_the_programs_own_loop_without_a_thread_or_a_signal) {
    signal(SIGPIPE, SIG_DFL);
    size_t threads = count_own("task");
    rebeca_t *broker = open_broker(OPTIONS(.flags = REBECA_OPTION_NO_THREADS));
    uint16_t port;
    OK(rebeca_serve_metrics(broker, ANY_PORT, &port));

    /* It is reset before the broker has read its request. */
    int gone = dial(port, REQUEST);
    CHECK(shutdown(gone, SHUT_WR) == 0);
    CHECK(setsockopt(gone, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)) == 0);
    close(gone);
    for (int n = 1; n <= 3; n++) {
        publish(broker, n);
        expect_metrics(port, broker, n);
    }
    EQUAL(count_own("task"), threads);
    OK(rebeca_close(broker));
}

TEST(closing_ends_the_scrapes_and_frees_the_port_whatever_a_child_has_inherited) {
    size_t descriptors = count_own("fd");
    rebeca_t *broker = open_broker(OPTIONS(.flags = REBECA_OPTION_NO_THREADS));
    uint16_t port;
    OK(rebeca_serve_metrics(broker, ANY_PORT, &port));
    int half = dial(port, "GET /met"), silent = dial(port, "");
    expect_metrics(port, broker, 0);
    int numbers[MOST_ENTRIES];
    for (size_t i = list_own("fd", numbers); i-- > 0;) {
        int type;
        bool is_socket = !getsockopt(numbers[i], SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
        CHECK(numbers[i] <= STDERR_FILENO || !is_socket || fcntl(numbers[i], F_GETFD) == FD_CLOEXEC);
    }

    pid_t closer = start_child();
    if (closer == 0) {
        GIVES(rebeca_serve_metrics(broker, ANY_PORT, NULL), REBECA_FORKED);
        GIVES(rebeca_metrics_text(broker, text, sizeof text, NULL), REBECA_FORKED);
        size_t inherited = count_own("fd");
        OK(rebeca_close(broker));
        CHECK(count_own("fd") <= inherited - 3);
        _exit(0);
    }
    expect_success(closer);
    const char *rest = REQUEST + strlen("GET /met");
    EQUAL(write(half, rest, strlen(rest)), strlen(rest));
    read_response(half, broker);
    CONTAINS(text, "200 OK");

    pid_t keeper = start_child();
    if (keeper == 0) pause();
    OK(rebeca_close(broker));
    read_response(silent, NULL);
    CHECK(!*text && dial(port, "") == -1);
    EQUAL(count_own("fd"), descriptors);
    kill(keeper, SIGKILL);
}

TEST(a_configuration_file_starts_the_metrics_and_an_event_names_their_port) {
    static events_t events;
    FILE *file = fopen("broker.toml", "w");
    CHECK(fputs("metrics = '" ANY_PORT "'", file) >= 0 && fclose(file) == 0);
    rebeca_t *broker = open_broker(OPTIONS(.config_file = "broker.toml", RECORDED(events)));
    uint16_t port;
    const char *message = await_event(events, REBECA_EVENT_LISTENING)->message;
    EQUAL(sscanf(message, "serving metrics on http://127.0.0.1:%" SCNu16, &port), 1);
    expect_metrics(port, NULL, 0);

    url_t same;
    snprintf(same, sizeof same, "http://127.0.0.1:%d", port);
    GIVES(rebeca_serve_metrics(broker, same, NULL), REBECA_IO);
    CONTAINS(rebeca_last_error(), "in use");
    GIVES(rebeca_serve_metrics(broker, "tcp://127.0.0.1:0", NULL), REBECA_BAD_URL);
    GIVES(rebeca_serve_metrics(broker, "http://0.0.0.0:0", NULL), REBECA_EXPOSED);
    CONTAINS(rebeca_last_error(), "?allow_anonymous");
    OK(rebeca_close(broker));
}
