/*
 * Items of the static tables for components, in C. After the arguments that are named here come any
 * other fields of the item, as in REBECA_IN_PORT("reading", "temp, room", .filter = "temp > 30").
 */
#define REBECA_COUNT(array) (sizeof(array) / sizeof *(array))
/* KIND is that of a REBECA_FIELD_ constant, such as REAL. */
#define REBECA_FIELD(type, member, KIND) \
    {#member, REBECA_FIELD_##KIND, offsetof(type, member), sizeof(((type *)0)->member)}
/* (name, attributes, ...) */
#define REBECA_IN_PORT(...) {sizeof(rebeca_port_t), .kind = REBECA_PORT_IN, .name = __VA_ARGS__}
#define REBECA_OUT_PORT(...) {sizeof(rebeca_port_t), .kind = REBECA_PORT_OUT, .name = __VA_ARGS__}
#define REBECA_CONTEXT_PORT(...) \
    {sizeof(rebeca_port_t), .kind = REBECA_PORT_CONTEXT, .name = __VA_ARGS__}
/* (ON, function, ...), where ON is that of a REBECA_ON_ constant, such as TIMER. */
#define REBECA_HANDLER(ON, ...) {sizeof(rebeca_handler_t), .on = REBECA_ON_##ON, .call = __VA_ARGS__}
/* (name, class_name, ...) */
#define REBECA_INSTANCE(...) {sizeof(rebeca_instance_t), .name = __VA_ARGS__}
/* (path, ...) */
#define REBECA_PLACED_SCOPE(...) {sizeof(rebeca_placed_scope_t), .path = __VA_ARGS__}
/* (from, to, ...) */
#define REBECA_FLOW(...) {sizeof(rebeca_flow_t), .from = __VA_ARGS__}
/* Attributes and settings. A name or a text is a string literal. */
#define REBECA_LITERAL(text) {"" text, sizeof text - 1}
#define REBECA_STATIC_BOOLEAN(name, it) {REBECA_LITERAL(name), {REBECA_BOOLEAN, {.boolean = it}}}
#define REBECA_STATIC_INTEGER(name, it) {REBECA_LITERAL(name), {REBECA_INTEGER, {.integer = it}}}
#define REBECA_STATIC_DOUBLE(name, it) {REBECA_LITERAL(name), {REBECA_DOUBLE, {.real = it}}}
#define REBECA_STATIC_TEXT(name, it) \
    {REBECA_LITERAL(name), {REBECA_TEXT, {.text = REBECA_LITERAL(it)}}}
