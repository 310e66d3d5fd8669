#include "components.h"

#include <stdarg.h>
#include <stdio.h>

rebeca_status_t last_problem;

static pthread_mutex_t notes_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t notes_changed = PTHREAD_COND_INITIALIZER;
static char notes[8192];

void note(const char *format, ...) {
    va_list arguments;
    pthread_mutex_lock(&notes_lock);
    size_t length = strlen(notes);
    CHECK(length < sizeof notes - 1024);
    if (length > 0) notes[length++] = ' ';
    va_start(arguments, format);
    vsnprintf(notes + length, sizeof notes - length, format, arguments);
    va_end(arguments);
    pthread_cond_broadcast(&notes_changed);
    pthread_mutex_unlock(&notes_lock);
}

const char *journal(void) {
    return notes;
}

void forget_notes(void) {
    notes[0] = 0;
}

void await_note(const char *part) {
    pthread_mutex_lock(&notes_lock);
    while (!strstr(notes, part)) pthread_cond_wait(&notes_changed, &notes_lock);
    pthread_mutex_unlock(&notes_lock);
}

void note_user(void *state, const rebeca_occasion_t *occasion) {
    (void)state;
    note("%s", (const char *)occasion->user);
}

static void note_notification(rebeca_t *broker, const rebeca_notification_t *seen, void *user) {
    rebeca_attribute_t all[16];
    char text[512] = "";
    size_t count;
    (void)broker, (void)user;
    OK(rebeca_get_attributes(seen, all, COUNT(all), &count));
    FILE *out = fmemopen(text, sizeof text, "w");
    for (const rebeca_attribute_t *it = all; it < all + count; it++) {
        const rebeca_content_t *as = &it->value.as;
        if (it->name.length > 7 && !strncmp(it->name.data, "rebeca.", 7)) continue;
        fprintf(out, "%s%.*s=", it == all ? "" : ",", (int)it->name.length, it->name.data);
        switch (it->value.type) {
        case REBECA_BOOLEAN: fputs(as->boolean ? "true" : "false", out); break;
        case REBECA_INTEGER: fprintf(out, "%lld", (long long)as->integer); break;
        case REBECA_DOUBLE: fprintf(out, "%g", as->real); break;
        default: fprintf(out, "%.*s", (int)as->text.length, as->text.data);
        }
    }
    fclose(out);
    note("%s", text);
}

void watch(rebeca_t *broker, const char *filter) {
    OK(rebeca_subscribe(broker, filter, note_notification, NULL, NULL));
    run();
}

static void note_problem(const rebeca_problem_t *problem, void *user) {
    (void)user;
    last_problem = problem->status;
    note("[%.*s]", (int)problem->message.length, problem->message.data);
}

static rebeca_t *nodes[16];
static pair_t links[16];
static size_t node_count, link_count;
static uint32_t now_ms;

rebeca_t *start_node(rebeca_options_t *options) {
    rebeca_limits_t limits = preset(REBECA_PRESET_DEVICE);
    limits.links = 8, limits.subscriptions = 16, limits.entries = 128, limits.relays = 256;
    limits.filter_bytes = 16384, limits.frame_bytes = 1024, limits.notification_bytes = 256;
    limits.queue_bytes = 4096, limits.advertisements = 32;
    limits.scopes = 16, limits.scope_bytes = 16384;
    options->limits = options->limits ? options->limits : &limits;
    CHECK(node_count < COUNT(nodes));
    return nodes[node_count++] = init_bare(options, now_ms);
}

pair_t *link_nodes(rebeca_t *one, rebeca_t *other) {
    CHECK(link_count < COUNT(links));
    links[link_count++] = join(one, other);
    run();
    return &links[link_count - 1];
}

void cut(pair_t *link) {
    for (int end = 0; end < 2; end++) OK(rebeca_link_close(link->broker[end], link->link[end]));
    link->broker[0] = NULL;
    run();
}

static bool carry(const pair_t *link, int from) {
    rebeca_bytes_t bytes;
    OK(rebeca_link_transmit(link->broker[from], link->link[from], &bytes));
    OK(rebeca_link_receive(link->broker[!from], link->link[!from], bytes.data, bytes.length));
    OK(rebeca_link_complete(link->broker[from], link->link[from], bytes.length));
    return bytes.length > 0;
}

/* A node is processed only when it says that it has work, or has been given bytes. */
void run(void) {
    for (bool is_busy = true, has_carried = false; is_busy;) {
        is_busy = false;
        for (size_t at = 0; at < node_count; at++) {
            uint32_t timeout_ms;
            OK(rebeca_next_timeout(nodes[at], &timeout_ms));
            if (timeout_ms == 0 || has_carried) OK(rebeca_process(nodes[at], 0));
            is_busy |= timeout_ms == 0 || has_carried;
        }
        has_carried = false;
        for (const pair_t *link = links; link < links + link_count; link++) {
            if (link->broker[0]) has_carried |= carry(link, 0) + carry(link, 1) > 0;
        }
        is_busy |= has_carried;
    }
}

void pass_time(uint32_t ms) {
    now_ms += ms;
    for (size_t at = 0; at < node_count; at++) OK(rebeca_set_time(nodes[at], now_ms));
    run();
}

void send_attributes(rebeca_t *broker, const rebeca_attribute_t *attributes, size_t count) {
    OK(rebeca_publish(broker, attributes, count, NULL, 0, WAIT_MS));
    run();
}

rebeca_status_t deploy_bare(rebeca_t *broker, rebeca_deployment_t *deployment) {
    static char memory[8][1 << 19];
    static size_t next;
    deployment->memory = memset(memory[next++ % COUNT(memory)], 0xa5, sizeof *memory);
    deployment->memory = (char *)deployment->memory + 1;
    deployment->memory_bytes = deployment->memory_bytes ? deployment->memory_bytes : sizeof *memory - 1;
    deployment->on_problem = note_problem;
    rebeca_status_t status = rebeca_deploy(broker, deployment, NULL);
    if (status == REBECA_OK) run();
    return status;
}

rebeca_status_t deploy_text(rebeca_t *broker, rebeca_deployment_t *deployment, const char *text) {
    FILE *file = fopen("app.toml", "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
    deployment->file = "app.toml";
    deployment->on_problem = note_problem;
    return rebeca_deploy(broker, deployment, NULL);
}
