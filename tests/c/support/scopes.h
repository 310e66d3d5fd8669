/* Scopes and components to test with. */
#ifndef SCOPES_H
#define SCOPES_H

#include "brokers.h"

#define SCOPE(...) (&(rebeca_scope_t){.size = sizeof(rebeca_scope_t), __VA_ARGS__})
#define COMPONENT(...) (&(rebeca_component_t){.size = sizeof(rebeca_component_t), __VA_ARGS__})

/* Each sets an array and its count in one of those. */
#define LIST(type, array, count, ...)                                                              \
    .array = (type[]){__VA_ARGS__}, .count = COUNT(((type[]){__VA_ARGS__}))
#define ATTRIBUTES(...) LIST(rebeca_attribute_t, attributes, attribute_count, __VA_ARGS__)
#define IN_SCOPES(...) LIST(const char *, scopes, scope_count, __VA_ARGS__)
#define ATTACH(...) LIST(const char *, attach, attach_count, __VA_ARGS__)
#define MAP_IN(...) LIST(rebeca_mapping_t, map_in, map_in_count, __VA_ARGS__)
#define MAP_OUT(...) LIST(rebeca_mapping_t, map_out, map_out_count, __VA_ARGS__)

/* The buffer for answers, at an odd address, and its capacity. Each answer replaces the last. */
extern char answers[4096];
#define ANSWERS answers + 1, sizeof answers - 1

#define SAME_TEXT(actual, expected) (CONTAINS(actual, expected), CHECK(!strcmp(actual, expected)))

/* These two wait until it is open. */
rebeca_scope_id_t open_scope(rebeca_t *broker, const rebeca_scope_t *scope);
rebeca_scope_id_t declare(rebeca_t *broker, rebeca_scope_t *scope);

/* A hosted leaf, which has said what it is before it connects. */
rebeca_t *start_component(const char *url, const char *name, const rebeca_component_t *component);
/* One that asks for one scope, once it is active. */
rebeca_t *open_member(const char *url, const char *path);

/* Waits until the broker's program is refused. */
const rebeca_refusal_t *await_refusal(rebeca_t *broker);
/* What the broker knows of a scope, or NULL. */
const rebeca_scope_info_t *find_scope(rebeca_t *broker, const char *path);
bool has_text(const rebeca_notification_t *notification, const char *name, const char *text);

/* The limits of `roomy_limits`, with room for some scopes. */
const rebeca_limits_t *scoped_limits(void);
rebeca_t *init_scoped(uint32_t role, const char *name);

#endif
