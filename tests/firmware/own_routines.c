/* A firmware's own routines, which the archive must leave in place. They are only ever linked. */
#include <stddef.h>

void *memcpy(void *to, const void *from, size_t length) { return (void)from, (void)length, to; }
void *memset(void *to, int byte, size_t length) { return (void)byte, (void)length, to; }

#ifdef __arm__
void __aeabi_dmul(void) {}
#else
void __muldf3(void) {}
#endif
