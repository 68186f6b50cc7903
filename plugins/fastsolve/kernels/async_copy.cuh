/* Copies from global to shared memory that run behind the thread, on chips that have them. */
#pragma once

#include "scalar.cuh"

constexpr int WORD = 16 / sizeof(scalar);

struct __align__(16) word {
    scalar at[WORD];
};

#if defined(ND_EMULATED) || __CUDA_ARCH__ < 800

template <class T> ND_INLINE void begin_copy(T *shared, const T *global) { *shared = *global; }
ND_INLINE void finish_own_copies() {}

#else

ND_INLINE void begin_copy(scalar *shared, const scalar *global) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(
                     unsigned(__cvta_generic_to_shared(shared))),
                 "l"(global), "n"(sizeof(scalar)));
}

/* Only whole words can pass the L1 cache by. */
ND_INLINE void begin_copy(word *shared, const word *global) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                     unsigned(__cvta_generic_to_shared(shared))),
                 "l"(global));
}

ND_INLINE void finish_own_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

#endif
