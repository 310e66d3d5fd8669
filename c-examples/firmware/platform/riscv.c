/* The entry, the trap handler and the few special instructions of an RV32 in machine mode. */
#include "board.h"
#include "cpu.h"

#define INTERRUPTS_ON 8u
#define IS_INTERRUPT 0x80000000u
/* Naming the extension in -march would make GCC pick a libgcc for another processor. */
#define CSR(instruction) ".option push; .option arch, +zicsr; " instruction "; .option pop"

__attribute__((interrupt, aligned(4), used)) static void trap(void) {
    uint32_t cause;
    __asm__ volatile(CSR("csrr %0, mcause") : "=r"(cause));
    if (!(cause & IS_INTERRUPT)) halt("a processor fault");
    board_interrupt(cause & ~IS_INTERRUPT);
}

__attribute__((section(".vectors"), naked)) void reset(void) {
    __asm__(CSR("la sp, stack_top; la t0, trap; csrw mtvec, t0; csrsi mstatus, 8; j start"));
}

void cpu_enable_interrupt(unsigned number) {
    __asm__ volatile(CSR("csrs mie, %0")::"r"(1u << number));
}

uint32_t cpu_mask(void) {
    uint32_t before;
    __asm__ volatile(CSR("csrrci %0, mstatus, 8") : "=r"(before)::"memory");
    return before & INTERRUPTS_ON;
}

void cpu_unmask(uint32_t before) {
    __asm__ volatile(CSR("csrs mstatus, %0")::"r"(before) : "memory");
}

void cpu_wait(void) { __asm__ volatile("wfi"); }

void *cpu_stack_pointer(void) {
    void *pointer;
    __asm__ volatile("mv %0, sp" : "=r"(pointer));
    return pointer;
}

void cpu_semihost(uint32_t operation, const void *argument) {
    register uint32_t a0 __asm__("a0") = operation;
    register const void *a1 __asm__("a1") = argument;
    /* A debugger looks for exactly these three, uncompressed and on one page. */
    __asm__ volatile(".balign 16; .option push; .option norvc;"
                     "slli x0, x0, 0x1f; ebreak; srai x0, x0, 7; .option pop"
                     : "+r"(a0)
                     : "r"(a1)
                     : "memory");
}
