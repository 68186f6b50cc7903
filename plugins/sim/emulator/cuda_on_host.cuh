/* The part of CUDA C++ that ndrt's kernels use, for the host's compiler. A kernel that needs more
 * adds it here. */
#pragma once

#include "lane_calls.h"

#define ND_EMULATED 1

#define __device__
#define __host__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

/* One block runs at a time, so a static variable serves them all. Shared variables are the only
 * ones without an initial value, which makes them the whole .bss section. */
#define __shared__ static
extern "C" __attribute__((visibility("hidden"))) volatile unsigned char __bss_start[], _end[];

__attribute__((section(".data"))) static nd_running_block *nd_running;

#define threadIdx (nd_running->thread)
#define blockIdx (nd_running->block)
#define blockDim (nd_running->block_extents)
#define gridDim (nd_running->grid_extents)

__attribute__((no_sanitize("address"))) static void nd_begin_block(nd_running_block *block,
                                                                   unsigned char poison) {
    nd_running = block;
    unsigned long bytes = (unsigned long)_end - (unsigned long)__bss_start;
    for (unsigned long i = 0; i < bytes; i++) __bss_start[i] = poison;
}

template <auto KERNEL> struct nd_entry_of;
template <class P, void (*KERNEL)(P)> struct nd_entry_of<KERNEL> {
    static void run_lane(const void *parameters) { KERNEL(*static_cast<const P *>(parameters)); }
    static constexpr nd_emulated_kernel points = {nd_begin_block, run_lane, sizeof(P), __bss_start,
                                                  _end};
};

template <class To, class From> inline To nd_same_bits(From from) {
    static_assert(sizeof(To) <= 8 && sizeof(From) <= 8);
    To to{};
    __builtin_memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
}

/* Lanes together */

template <class T> inline T nd_shuffle(unsigned mask, T value, unsigned source, int width) {
    unsigned lane = nd_running->lane;
    if (source / width != lane / width) source = lane;
    return nd_same_bits<T>(nd_running->meet(nd_running, ND_MEET_SHUFFLE, mask,
                                            nd_same_bits<unsigned long long>(value), source));
}

template <class T> inline T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
    return nd_shuffle(mask, value, (nd_running->lane & -width) | (source & (width - 1)), width);
}

template <class T> inline T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
    unsigned source = nd_running->lane ^ bits; /* an earlier group can be read, but no later one */
    return nd_shuffle(mask, value, source, source < nd_running->lane ? 32 : width);
}

template <class T> inline T __shfl_down_sync(unsigned mask, T value, unsigned by, int width = 32) {
    return nd_shuffle(mask, value, nd_running->lane + by, width);
}

template <class T> inline T __shfl_up_sync(unsigned mask, T value, unsigned by, int width = 32) {
    return nd_shuffle(mask, value, nd_running->lane - by, width);
}

inline unsigned __ballot_sync(unsigned mask, bool holds) {
    return nd_running->meet(nd_running, ND_MEET_BALLOT, mask, holds, 0);
}

inline bool __any_sync(unsigned mask, bool holds) { return __ballot_sync(mask, holds) != 0; }
inline bool __all_sync(unsigned mask, bool holds) { return __ballot_sync(mask, !holds) == 0; }

inline void __syncwarp(unsigned mask = ~0U) {
    nd_running->meet(nd_running, ND_MEET_WARP_BARRIER, mask, 0, 0);
}

inline int __syncthreads_count(bool holds) {
    return nd_running->meet(nd_running, ND_MEET_BLOCK_BARRIER, 0, holds, 0);
}

inline void __syncthreads() { __syncthreads_count(false); }
inline bool __syncthreads_or(bool holds) { return __syncthreads_count(holds) != 0; }
inline bool __syncthreads_and(bool holds) { return __syncthreads_count(!holds) == 0; }

inline void __nanosleep(unsigned) { nd_running->meet(nd_running, ND_MEET_NOBODY, 0, 0, 0); }

/* Memory. No other lane runs between a load and a store, so any update is atomic. */

template <class T> inline T __ldg(const T *at) { return *at; }
template <class T> inline void __stwb(T *at, T value) { *at = value; }
inline void __threadfence() {}
#define memcpy __builtin_memcpy

template <class T> inline T atomicExch(T *at, T value) {
    T before = *at;
    *at = value;
    return before;
}

template <class T> inline T atomicAdd(T *at, T value) { return atomicExch(at, *at + value); }
template <class T> inline T atomicOr(T *at, T value) { return atomicExch(at, *at | value); }
template <class T> inline T atomicMax(T *at, T x) { return atomicExch(at, x > *at ? x : *at); }
template <class T> inline T atomicMin(T *at, T x) { return atomicExch(at, x < *at ? x : *at); }

struct __align__(8) float2 {
    float x, y;
};

struct __align__(16) float4 {
    float x, y, z, w;
};

struct __align__(16) double2 {
    double x, y;
};

/* Integers and bits */

template <class T> inline T min(T a, T b) { return b < a ? b : a; }
template <class T> inline T max(T a, T b) { return a < b ? b : a; }
inline int abs(int x) { return __builtin_abs(x); }
inline long long llabs(long long x) { return __builtin_llabs(x); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }

inline int __float_as_int(float x) { return nd_same_bits<int>(x); }
inline float __int_as_float(int x) { return nd_same_bits<float>(x); }
inline long long __double_as_longlong(double x) { return nd_same_bits<long long>(x); }
inline double __longlong_as_double(long long x) { return nd_same_bits<double>(x); }
inline int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }
inline int __double2loint(double x) { return int(__double_as_longlong(x)); }

inline double __hiloint2double(int high, int low) {
    return nd_same_bits<double>((unsigned long long)high << 32 | unsigned(low));
}

/* Floating point */

#define ND_BOTH_PRECISIONS(name)                                                                   \
    template <class... More> inline float name(float x, More... more) {                            \
        return __builtin_##name##f(x, more...);                                                    \
    }                                                                                              \
    template <class... More> inline double name(double x, More... more) {                          \
        return __builtin_##name(x, more...);                                                       \
    }

ND_BOTH_PRECISIONS(copysign)
ND_BOTH_PRECISIONS(exp)
ND_BOTH_PRECISIONS(fabs)
ND_BOTH_PRECISIONS(fma)
ND_BOTH_PRECISIONS(fmax)
ND_BOTH_PRECISIONS(fmin)
ND_BOTH_PRECISIONS(frexp)
ND_BOTH_PRECISIONS(hypot)
ND_BOTH_PRECISIONS(ldexp)
ND_BOTH_PRECISIONS(log)
ND_BOTH_PRECISIONS(sqrt)

template <class T> inline bool isnan(T x) { return __builtin_isnan(x); }
template <class T> inline bool isinf(T x) { return __builtin_isinf(x); }
template <class T> inline bool isfinite(T x) { return __builtin_isfinite(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }

/* The hardware's estimates may be off in the last place, so these always lose that bit. */
inline float nd_estimate(float exact) { return __int_as_float(__float_as_int(exact) & ~1); }
inline float nd_flush_subnormal(float x) { return fabs(x) < 0x1p-126F ? copysign(0.0F, x) : x; }
inline float rsqrtf(float x) { return nd_estimate(float(rsqrt(x))); }
