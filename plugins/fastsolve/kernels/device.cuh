/* What every kernel starts from, and all that differs between a GPU and sim's emulation. */
#pragma once

#include "parameters.h"

#define ND_INLINE __device__ __forceinline__

using parameters = nd_parameters;
using operand = nd_matrix_parameter;

constexpr unsigned WARP = 0xffffffff;

/* Comes first in a kernel that is launched to start early. The next such launch is then placed on
 * the multiprocessors while this one runs. */
ND_INLINE void follow_earlier_launch() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

#ifdef ND_EMULATED

template <class T> ND_INLINE T *dynamic_shared() { return (T *)nd_running->dynamic_shared; }

template <class T> ND_INLINE T &pinned(T &shared) { return shared; }

template <class T> ND_INLINE T *element(T *start, int stride, int index) {
    return start + (long long)stride * index;
}

ND_INLINE float estimate_inverse_root(float x) { return rsqrtf(nd_flush_subnormal(x)); }

ND_INLINE float estimate_reciprocal(float x) {
    return nd_flush_subnormal(nd_estimate(1 / nd_flush_subnormal(x)));
}

/* The hardware looks only at the high word, and gives only that. */
ND_INLINE double high_word_of(double x) {
    return fabs(x) < 0x1p-1022 ? copysign(0.0, x) : __hiloint2double(__double2hiint(x), 0);
}

ND_INLINE double estimate_inverse_root(double x) { return high_word_of(rsqrt(high_word_of(x))); }
ND_INLINE double estimate_reciprocal(double x) { return high_word_of(1 / high_word_of(x)); }

#else

/* The bytes that the kernel's row in the table asks for. */
template <class T> ND_INLINE T *dynamic_shared() {
    extern __shared__ __align__(16) unsigned char dynamic_bytes[];
    return (T *)dynamic_bytes;
}

/* For a whole warp. Keeps a shared variable's address in a register: sm_90 would otherwise make it
 * anew from a slow special register, in each step of a loop that is all latency. */
template <class T> ND_INLINE T &pinned(T &shared) {
    unsigned address = unsigned(__cvta_generic_to_shared(&shared));
    return *(T *)__cvta_shared_to_generic(__shfl_sync(WARP, address, 0));
}

/* One instruction, of which the compiler would make five. */
template <class T> ND_INLINE T *element(T *start, int stride, int index) {
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(start) : "r"(stride), "r"(index * int(sizeof(T))));
    return start;
}

/* The estimates take subnormal numbers for 0, and have about 23 bits in f32 and 20 in f64. */
ND_INLINE float estimate_inverse_root(float x) {
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

ND_INLINE float estimate_reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

ND_INLINE double estimate_inverse_root(double x) {
    asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
}

ND_INLINE double estimate_reciprocal(double x) {
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
}

#endif
