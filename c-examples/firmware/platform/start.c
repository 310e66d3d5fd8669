/* Start-up and its end, for every board. */
#include "board.h"
#include "cpu.h"

#define PAINT 0x5ca1ab1eu
enum { SEMIHOST_PRINT = 0x04, SEMIHOST_EXIT = 0x20, APPLICATION_EXIT = 0x20026 };

extern uint32_t data_source[], data_start[], data_end[], bss_start[], bss_end[];
extern uint32_t stack_bottom[], stack_top[];
int main(void);

__attribute__((noreturn)) static void finish(int status) {
    const uint32_t request[] = {APPLICATION_EXIT, (uint32_t)status};
    cpu_mask();
    for (;;) cpu_semihost(SEMIHOST_EXIT, request);
}

void start(void) {
    const uint32_t *source = data_source;
    for (volatile uint32_t *word = data_start; word < data_end; word++) *word = *source++;
    for (volatile uint32_t *word = bss_start; word < bss_end; word++) *word = 0;
    stack_paint();
    board_start();
    finish(main());
}

void stack_paint(void) {
    uint32_t *end = cpu_stack_pointer();
    for (volatile uint32_t *word = stack_bottom; word < end; word++) *word = PAINT;
}

size_t stack_high_water(void) {
    const volatile uint32_t *word = stack_bottom;
    while (*word == PAINT) word++;
    return (size_t)(stack_top - word) * sizeof *word;
}

void console_print(const char *text) { cpu_semihost(SEMIHOST_PRINT, text); }

void console_print_number(int64_t number) {
    char text[21], *first = &text[20];
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    *first = 0;
    do *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0) *--first = '-';
    console_print(first);
}

void halt(const char *reason) {
    console_print(reason);
    console_print("\n");
    finish(1);
}

/* A product would log this and reset. */
void rebeca_panic(void) { halt("a panic in Rebeca"); }
