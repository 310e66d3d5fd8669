#include "sessions.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>

rebeca_t *open_home(void) {
    rebeca_t *home = open_broker(OPTIONS(HOME));
    OK(rebeca_listen(home, HOME_URL, NULL));
    return home;
}

rebeca_t *open_client(void) {
    return open_connected(LEAF, HOME_URL);
}

uint32_t ticks_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)(now.tv_sec * 1000 + now.tv_nsec / 1000000);
}

uplink_t link_to_home(rebeca_t *bare) {
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "home.sock"};
    uplink_t uplink = {.broker = bare, .socket = socket(AF_UNIX, SOCK_STREAM, 0)};
    CHECK(connect(uplink.socket, (struct sockaddr *)&address, sizeof address) == 0);
    OK(rebeca_link_open(bare, NULL, &uplink.link));
    return uplink;
}

void take_turn(uplink_t uplink) {
    char chunk[256];
    rebeca_bytes_t bytes;
    poll(&(struct pollfd){.fd = uplink.socket, .events = POLLIN}, 1, 1);
    ssize_t length = recv(uplink.socket, chunk, sizeof chunk, MSG_DONTWAIT);
    OK(rebeca_set_time(uplink.broker, ticks_ms()));
    OK(rebeca_link_receive(uplink.broker, uplink.link, chunk, length > 0 ? (size_t)length : 0));
    OK(rebeca_process(uplink.broker, 0));
    while (rebeca_link_transmit(uplink.broker, uplink.link, &bytes) == REBECA_OK && bytes.length > 0) {
        CHECK(write(uplink.socket, bytes.data, bytes.length) == (ssize_t)bytes.length);
        OK(rebeca_link_complete(uplink.broker, uplink.link, bytes.length));
    }
}

rebeca_status_t try_publish_reliably(rebeca_t *broker, int64_t n, uint32_t timeout_ms) {
    rebeca_attribute_t attribute = rebeca_integer("n", n);
    rebeca_publish_options_t options = {.size = sizeof options, .flags = REBECA_PUBLISH_RELIABLE};
    return rebeca_publish_with(broker, &attribute, 1, NULL, 0, &options, timeout_ms);
}

void publish_reliably(rebeca_t *broker, int64_t first, int64_t last) {
    for (int64_t n = first; n <= last; n++) {
        OK(try_publish_reliably(broker, n, WAIT_MS));
    }
}

rebeca_custody_t custody_of(rebeca_t *broker) {
    rebeca_custody_t custody = {.size = sizeof custody};
    OK(rebeca_custody(broker, &custody));
    return custody;
}

rebeca_subscription_t hold(rebeca_t *broker, const char *name,
                           const rebeca_session_options_t *options,
                           rebeca_notification_fn callback, void *user) {
    rebeca_subscription_t id;
    OK(rebeca_open_session(broker, name, "n > 0", options, callback, user, &id));
    OK(rebeca_wait_in_force(broker, id, WAIT_MS));
    return id;
}

void fill_session(rebeca_t *broker, const char *name, int64_t count) {
    OK(rebeca_unsubscribe(broker, hold(broker, name, NULL, NULL, NULL)));
    publish_reliably(broker, 1, count);
    OK(rebeca_flush(broker, WAIT_MS));
}

uint32_t state_of(rebeca_t *broker, rebeca_subscription_t id) {
    uint32_t state;
    OK(rebeca_session_state(broker, id, &state));
    return state;
}

const rebeca_session_info_t *find_session(rebeca_t *broker, const char *name) {
    static char buffer[512];
    const rebeca_session_info_t *info;
    rebeca_status_t status;
    rebeca_cursor_t cursor = 0;
    while ((status = rebeca_next_session(broker, &cursor, buffer, sizeof buffer, &info)) == REBECA_OK) {
        if (strcmp(info->name, name) == 0) return info;
    }
    GIVES(status, REBECA_NOT_FOUND);
    return NULL;
}

child_t prepare_child(void (*run)(void)) {
    int gate[2];
    CHECK(pipe(gate) == 0);
    pid_t pid = start_child();
    if (pid == 0) {
        char byte;
        CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && read(gate[0], &byte, 1) == 1);
        run();
        for (;;) pause();
    }
    close(gate[0]);
    return (child_t){pid, gate[1]};
}

void release_child(child_t child) {
    CHECK(write(child.gate, "", 1) == 1);
}

void await_killed(child_t child) {
    int status;
    CHECK(waitpid(child.pid, &status, 0) == child.pid);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

void kill_child(child_t child) {
    CHECK(kill(child.pid, SIGKILL) == 0);
    await_killed(child);
}

void run_home(void) {
    open_home();
}
