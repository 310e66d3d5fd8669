#include "scopes.h"

char answers[4096] __attribute__((aligned(2)));

rebeca_scope_id_t open_scope(rebeca_t *broker, const rebeca_scope_t *scope) {
    rebeca_scope_id_t id;
    OK(rebeca_open_scope(broker, scope, &id));
    OK(rebeca_wait_scope_open(broker, id, WAIT_MS));
    return id;
}

rebeca_scope_id_t declare(rebeca_t *broker, rebeca_scope_t *scope) {
    scope->flags |= REBECA_SCOPE_DECLARED;
    return open_scope(broker, scope);
}

rebeca_t *start_component(const char *url, const char *name, const rebeca_component_t *component) {
    rebeca_t *broker = open_broker(OPTIONS(.name = name));
    OK(rebeca_set_component(broker, component));
    OK(rebeca_connect(broker, url, 0));
    return broker;
}

rebeca_t *open_member(const char *url, const char *path) {
    rebeca_t *broker = start_component(url, "member", COMPONENT(IN_SCOPES(path)));
    OK(rebeca_wait_active(broker, WAIT_MS));
    return broker;
}

const rebeca_refusal_t *await_refusal(rebeca_t *broker) {
    const rebeca_refusal_t *refusal;
    GIVES(rebeca_wait_active(broker, WAIT_MS), REBECA_REFUSED);
    OK(rebeca_component_refusal(broker, 0, ANSWERS, &refusal));
    SAME_TEXT(rebeca_last_error(), refusal->message);
    return refusal;
}

const rebeca_scope_info_t *find_scope(rebeca_t *broker, const char *path) {
    const rebeca_scope_info_t *info;
    rebeca_status_t status;
    for (rebeca_cursor_t cursor = 0; (status = rebeca_next_scope(broker, &cursor, ANSWERS, &info)) == 0;) {
        if (!strcmp(info->path, path)) return info;
    }
    GIVES(status, REBECA_NOT_FOUND);
    return NULL;
}

bool has_text(const rebeca_notification_t *notification, const char *name, const char *text) {
    rebeca_text_t found;
    return rebeca_get_text(notification, name, &found) == REBECA_OK &&
           found.length == strlen(text) && !memcmp(found.data, text, found.length);
}

const rebeca_limits_t *scoped_limits(void) {
    static rebeca_limits_t limits;
    limits = *roomy_limits();
    limits.frame_bytes = 256, limits.scopes = 4, limits.scope_bytes = 2048;
    return &limits;
}

rebeca_t *init_scoped(uint32_t role, const char *name) {
    return init_bare(OPTIONS(.role = role, .name = name, .limits = scoped_limits()), 0);
}
