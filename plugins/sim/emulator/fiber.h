/* Stacks that take turns on one thread. A shuffle costs a switch for each lane, so on x86-64 this
 * avoids swapcontext, which makes a system call. */
#ifndef ND_SIM_FIBER_H
#define ND_SIM_FIBER_H

#include <stddef.h>

#if defined(__x86_64__) && !defined(__ILP32__)

typedef struct nd_fiber {
    void (*resume)(void);
    void *stack_pointer, *frame_pointer;
} nd_fiber;

/* `start` never returns. The stack ends on a multiple of 16 bytes. */
static inline void nd_fiber_reset(nd_fiber *fiber, char *stack, size_t bytes, void (*start)(void)) {
    void **return_address = (void **)(stack + bytes) - 1;
    *return_address = NULL;
    *fiber = (nd_fiber){start, return_address, NULL};
}

static inline void nd_fiber_switch(nd_fiber *from, nd_fiber *to) {
    __asm__ volatile("leaq 1f(%%rip), %%rax\n\t"
                     "movq %%rax, (%0)\n\t"
                     "movq %%rsp, 8(%0)\n\t"
                     "movq %%rbp, 16(%0)\n\t"
                     "movq 16(%1), %%rbp\n\t"
                     "movq 8(%1), %%rsp\n\t"
                     "jmpq *(%1)\n"
                     "1:"
                     : "+D"(from), "+S"(to)
                     :
                     : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
                       "r15", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
                       "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
                       "memory", "cc");
}

#else

#include <ucontext.h>

typedef ucontext_t nd_fiber;

/* Neither call can fail on memory that is valid. */
static inline void nd_fiber_reset(nd_fiber *fiber, char *stack, size_t bytes, void (*start)(void)) {
    (void)getcontext(fiber);
    fiber->uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    fiber->uc_link = NULL;
    makecontext(fiber, start, 0);
}

static inline void nd_fiber_switch(nd_fiber *from, nd_fiber *to) { (void)swapcontext(from, to); }

#endif

#endif
