/* The console of cpu.h, for the programs that also run on the host. */
#include <stdio.h>
#include <stdlib.h>

#include "cpu.h"

void console_print(const char *text) { fputs(text, stdout); }

void console_print_number(int64_t number) { printf("%lld", (long long)number); }

void halt(const char *reason) {
    puts(reason);
    exit(1);
}
