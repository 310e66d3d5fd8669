/* The vector table and the few special instructions of every Cortex-M. */
#include "board.h"
#include "cpu.h"

#define NVIC_ENABLE REGISTER(0xe000e100)
#define COPROCESSOR_ACCESS REGISTER(0xe000ed88)

extern uint32_t stack_top[];

void reset(void) {
#ifdef __ARM_FP
    COPROCESSOR_ACCESS |= 0xfu << 20;
    __asm__ volatile("dsb; isb");
#endif
    start();
}

static void fault(void) { halt("a processor fault"); }

static void interrupt(void) {
    uint32_t exception;
    __asm__ volatile("mrs %0, ipsr" : "=r"(exception));
    board_interrupt(exception - 16);
}

/* An RTOS replaces these. */
void SVC_Handler(void) __attribute__((weak, alias("fault")));
void PendSV_Handler(void) __attribute__((weak, alias("fault")));
void SysTick_Handler(void) __attribute__((weak, alias("fault")));

#define FOUR(handler) handler, handler, handler, handler

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*exceptions[15])(void);
    void (*interrupts[16])(void);
} vectors = {
    stack_top,
    {reset, fault, FOUR(fault), FOUR(fault), SVC_Handler, fault, fault, PendSV_Handler,
     SysTick_Handler},
    {FOUR(FOUR(interrupt))},
};

void cpu_enable_interrupt(unsigned number) {
    /* The lowest priority, from which a handler may call an RTOS. */
    REGISTER(0xe000e400 + (number & ~3u)) |= 0xffu << 8 * (number & 3);
    NVIC_ENABLE = 1u << number;
}

uint32_t cpu_mask(void) {
    uint32_t before;
    __asm__ volatile("mrs %0, primask; cpsid i" : "=r"(before)::"memory");
    return before;
}

void cpu_unmask(uint32_t before) { __asm__ volatile("msr primask, %0" ::"r"(before) : "memory"); }

void cpu_wait(void) { __asm__ volatile("dsb; wfi"); }

void *cpu_stack_pointer(void) {
    void *pointer;
    __asm__ volatile("mov %0, sp" : "=r"(pointer));
    return pointer;
}

void cpu_semihost(uint32_t operation, const void *argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}
