/* Stands in for Cyclone's discovery: it makes up type objects, and hands them to the DDS gateway. */

#ifndef DISCOVERY_H
#define DISCOVERY_H

#include "../../../gateways/dds/type.h"
#include "input.h"

/* Makes the type whose hash is all zeros, and those that it uses. They last as long as `blocks`. */
void discover(input_t *input, block_t **blocks);

#endif
