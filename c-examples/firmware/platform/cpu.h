/* What the examples need from a processor, and the start-up code that all of them share. */
#ifndef CPU_H
#define CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* --- cortex_m.c or riscv.c */

void cpu_enable_interrupt(unsigned number);
/* Masks interrupts, and returns what cpu_unmask needs. Pairs may nest. */
uint32_t cpu_mask(void);
void cpu_unmask(uint32_t before);
/* Sleeps until an interrupt is pending, masked or not. */
void cpu_wait(void);
void *cpu_stack_pointer(void);
/* A request to the debugger or emulator. Without one, it stops the processor. */
void cpu_semihost(uint32_t operation, const void *argument);

/* --- start.c */

/* Prepares memory and the board, and runs main. */
void start(void);
/* Fills the unused stack with a pattern. */
void stack_paint(void);
/* The most bytes of stack that have been in use since then. */
size_t stack_high_water(void);

/* These are for a debugger or an emulator. */
void console_print(const char *text);
void console_print_number(int64_t number);
__attribute__((noreturn)) void halt(const char *reason);

#endif
