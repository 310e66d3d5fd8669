/* The part of the configuration's reader that only the bridge uses. */

#ifndef BRIDGE_CONFIG_H
#define BRIDGE_CONFIG_H

#include "bridge.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The top level of a file, or NULL once it has said why not. */
bridge_table_t *bridge_config_load(const char *program, const char *path);
void bridge_config_free(bridge_table_t *top);
/* One of the sections `[[KEY]]`, or NULL past the last. */
bridge_table_t *bridge_config_section(bridge_table_t *table, const char *key, size_t index);
/* Prints the errors and the unknown keys, and says whether there were none. */
bool bridge_config_report(bridge_table_t *top);

#ifdef __cplusplus
}
#endif

#endif
