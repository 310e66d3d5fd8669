/* What GCC expects even without a C library. Rebeca uses these where they exist. */
#include <stddef.h>

void *memcpy(void *to, const void *from, size_t length) {
    for (size_t at = 0; at < length; at++) ((char *)to)[at] = ((const char *)from)[at];
    return to;
}

void *memset(void *to, int byte, size_t length) {
    for (size_t at = 0; at < length; at++) ((char *)to)[at] = (char)byte;
    return to;
}
