/* The least that a firmware has to have, and a call of memcpy. It is only ever linked. */
#include "rebeca.h"

void *memcpy(void *to, const void *from, size_t length);

void rebeca_panic(void) {
    for (;;) {}
}

void _start(void) {
    static char to[8];
#ifdef CALLS_MEMCPY
    memcpy(to, rebeca_version(), 2);
#else
    to[0] = *rebeca_version();
#endif
    __asm__("" ::"r"(to));
}
