/*
 * Where the library's calls of <string.h> go. firmware.mk renames `memcpy` to `private_memcpy`
 * and so on, and makes these local, so that the archive neither defines nor needs any of them.
 * Each uses the firmware's routine if the image has one, whatever the order of linking.
 */
#include <stddef.h>

__attribute__((weak)) void *memcpy(void *to, const void *from, size_t length);
__attribute__((weak)) void *memmove(void *to, const void *from, size_t length);
__attribute__((weak)) void *memset(void *to, int byte, size_t length);
__attribute__((weak)) int memcmp(const void *one, const void *other, size_t length);

void *private_memcpy(char *to, const char *from, size_t length) {
    if (memcpy) return memcpy(to, from, length);
    for (size_t at = 0; at < length; at++) to[at] = from[at];
    return to;
}

void *private_memmove(char *to, const char *from, size_t length) {
    if (memmove) return memmove(to, from, length);
    if (to < from) {
        for (size_t at = 0; at < length; at++) to[at] = from[at];
    } else {
        while (length--) to[length] = from[length];
    }
    return to;
}

void *private_memset(char *to, int byte, size_t length) {
    if (memset) return memset(to, byte, length);
    while (length--) to[length] = (char)byte;
    return to;
}

int private_memcmp(const unsigned char *one, const unsigned char *other, size_t length) {
    if (memcmp) return memcmp(one, other, length);
    for (size_t at = 0; at < length; at++) {
        if (one[at] != other[at]) return one[at] - other[at];
    }
    return 0;
}

size_t private_strlen(const char *text) {
    size_t length = 0;
    while (text[length]) length++;
    return length;
}

#ifdef __arm__
void private_aeabi_memset(char *to, size_t length, int byte) { private_memset(to, byte, length); }

void private_aeabi_memclr(char *to, size_t length) { private_memset(to, 0, length); }
#endif
