/* Classes and deployments to test with. */
#ifndef COMPONENTS_H
#define COMPONENTS_H

#include "scopes.h"

/* The tables of a class that are named PREFIX_fields, PREFIX_ports and PREFIX_handlers. */
#define TABLES(prefix)                                                                             \
    .fields = prefix##_fields, .field_count = COUNT(prefix##_fields), .ports = prefix##_ports,     \
    .port_count = COUNT(prefix##_ports), .handlers = prefix##_handlers,                            \
    .handler_count = COUNT(prefix##_handlers)
/* That of `struct NAME`. */
#define CLASS(of, ...)                                                                             \
    {.size = sizeof(rebeca_class_t), .name = #of, .state_bytes = sizeof(struct of), __VA_ARGS__}
#define HANDLER(name, type)                                                                        \
    static void name##_with(struct type *it, const rebeca_occasion_t *occasion);                   \
    static void name(void *state, const rebeca_occasion_t *occasion) {                             \
        name##_with(state, occasion);                                                              \
    }                                                                                              \
    static void name##_with(__attribute__((unused)) struct type *it,                               \
                            __attribute__((unused)) const rebeca_occasion_t *occasion)

#define DEPLOYMENT(...) (&(rebeca_deployment_t){.size = sizeof(rebeca_deployment_t), __VA_ARGS__})
#define CLASSES(...) LIST(const rebeca_class_t *, classes, class_count, __VA_ARGS__)
#define INSTANCES(...) LIST(rebeca_instance_t, instances, instance_count, __VA_ARGS__)
#define PLACED(...) LIST(rebeca_placed_scope_t, scopes, scope_count, __VA_ARGS__)
#define FLOWS(...) LIST(rebeca_flow_t, flows, flow_count, __VA_ARGS__)
#define SETTINGS(...) LIST(rebeca_attribute_t, settings, setting_count, __VA_ARGS__)

#define SEND(broker, ...)                                                                          \
    send_attributes(broker, (rebeca_attribute_t[]){__VA_ARGS__},                                   \
                    COUNT(((rebeca_attribute_t[]){__VA_ARGS__})))
/* The journal holds just this, and is emptied. */
#define NOTED(expected) check_noted(__FILE__, __LINE__, expected)

/* Adds to the journal, with a blank between entries. Problems are noted as `[message]`. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);
const char *journal(void);
void forget_notes(void);
void await_note(const char *part);

static inline void check_noted(const char *file, int line, const char *expected) {
    if (strcmp(journal(), expected) != 0) fail(file, line, "\"%s\" was noted, not \"%s\"", journal(), expected);
    forget_notes();
}
/* A handler that notes its `user`, which is a text. */
void note_user(void *state, const rebeca_occasion_t *occasion);
/* Has a broker note each notification that matches, as `name=value,...` without `rebeca.port`. */
void watch(rebeca_t *broker, const char *filter);
extern rebeca_status_t last_problem;

/* A bare broker at the time 0, with room for some components and scopes. It is a node of `run`. */
rebeca_t *start_node(rebeca_options_t *options);
pair_t *link_nodes(rebeca_t *one, rebeca_t *other);
void cut(pair_t *link);
/* Drives all nodes and their links until they rest. */
void run(void);
void pass_time(uint32_t ms);
/* Publishes, and runs. */
void send_attributes(rebeca_t *broker, const rebeca_attribute_t *attributes, size_t count);

/* Gives it memory and `on_problem`, deploys it on a bare broker, and runs. */
rebeca_status_t deploy_bare(rebeca_t *broker, rebeca_deployment_t *deployment);
/* Deploys a file with this text on a hosted one. */
rebeca_status_t deploy_text(rebeca_t *broker, rebeca_deployment_t *deployment, const char *text);

#endif
