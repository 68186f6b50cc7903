/* What reductions and scans share: ways to combine, and combining across threads. Space 0 holds the
 * kept dimensions and space 1 the folded ones. The program adds `fold`, one of the structs here. */
#pragma once

#include "operands.cuh"

/* The interpreter wants small code, so it defines these itself. */
#ifndef ND_UNROLL_PACKS
#define ND_UNROLL_PACKS _Pragma("unroll")
#define ND_UNROLL_SPLITS _Pragma("unroll 4")
#endif

/* Kahan's summation, so that accuracy does not depend on how long a thread's share is. */
template <class T> ND_DEVICE void nd_add_compensated(T &sum, T &excess, T term) {
    T corrected = term - excess, next = sum + corrected, gained = (next - sum) - corrected;
    excess = gained - gained == 0 ? gained : 0; /* an infinite sum has no rounding error */
    sum = next;
}

ND_DEVICE void nd_add_compensated(nd_c64 &sum, nd_c64 &excess, nd_c64 term) {
    nd_add_compensated(sum.re, excess.re, term.re);
    nd_add_compensated(sum.im, excess.im, term.im);
}

ND_DEVICE void nd_add_compensated(nd_c128 &sum, nd_c128 &excess, nd_c128 term) {
    nd_add_compensated(sum.re, excess.re, term.re);
    nd_add_compensated(sum.im, excess.im, term.im);
}

/* The last value of a type in one direction. That of u8 also serves bool. */
template <class T> ND_DEVICE T nd_bound(T, bool upper) {
    T top = (T)-1 < (T)1 ? (T)(~0ULL >> (65 - 8 * sizeof(T))) : (T)-1;
    return upper ? top : (T)~top;
}
ND_DEVICE nd_f32 nd_bound(nd_f32, bool upper) { return upper ? ND_INFINITY : -ND_INFINITY; }
ND_DEVICE nd_f64 nd_bound(nd_f64, bool upper) { return nd_bound(0.0F, upper); }
ND_DEVICE nd_c64 nd_bound(nd_c64, bool upper) {
    return {nd_bound(0.0F, upper), nd_bound(0.0F, upper)};
}
ND_DEVICE nd_c128 nd_bound(nd_c128, bool upper) {
    return {nd_bound(0.0, upper), nd_bound(0.0, upper)};
}

template <class T, T (*Merge)(T, T), T (*Identity)(), bool Compensated> struct nd_fold_values {
    using state = T;
    using result = T;
    static constexpr bool compensated = Compensated, refolds = false;
    static ND_DEVICE T identity() { return Identity(); }
    static ND_DEVICE T lift(T value, nd_u64) { return value; }
    static ND_DEVICE T merge(T a, T b) { return Merge(a, b); }
    static ND_DEVICE T finish(T a) { return a; }
};

template <class T, class Index, nd_bool (*Less)(T, T), nd_bool (*Equal)(T, T), bool Largest>
struct nd_fold_positions {
    struct state {
        T value;
        Index position;
    };
    using result = nd_i64;
    static constexpr bool compensated = false, refolds = false;
    static ND_DEVICE state identity() { return {nd_bound(T(), !Largest), ~(Index)0}; }
    static ND_DEVICE state lift(T value, Index position) { return {value, position}; }
    static ND_DEVICE nd_i64 finish(state a) { return (nd_i64)a.position; }

    static ND_DEVICE bool beats(T a, T b) {
        return Equal(b, b) && (!Equal(a, a) || (Largest ? Less(b, a) : Less(a, b)));
    }

    static ND_DEVICE state merge(state a, state b) {
        return (a.position < b.position ? beats(b.value, a.value) : !beats(a.value, b.value)) ? b
                                                                                              : a;
    }
};

template <class Fold> struct nd_total {
    typename Fold::state value = Fold::identity(), excess = {};

    ND_DEVICE void add(typename Fold::state term) {
        if constexpr (Fold::compensated)
            nd_add_compensated(value, excess, term);
        else
            value = Fold::merge(value, term);
    }
};

template <class T> ND_DEVICE T nd_shuffle(T value, unsigned from) {
    constexpr int count = (sizeof(T) + 3) / 4;
    unsigned words[count] = {};
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (int i = 0; i < count; i++) words[i] = __shfl_sync(~0U, words[i], from);
    memcpy(&value, words, sizeof value);
    return value;
}

template <class State> struct nd_group_scan {
    State before; /* of the members before this one */
    State all;
};

/* One for each thread. All the folds of a kernel that have this state share them. */
template <class State> ND_DEVICE State *nd_block_states() {
    __shared__ State states[ND_BLOCK_THREADS];
    return states;
}

/* A lane group: the threads of a block that share a kept pack. Their indices are `step` apart. */
struct nd_fold_group {
    static constexpr unsigned warp = 32;
    unsigned size, groups, step, member, number;

    ND_DEVICE explicit nd_fold_group(const nd_geometry &geometry) {
        unsigned shift = geometry.group_shift;
        size = 1U << shift;
        groups = ND_BLOCK_THREADS >> shift;
        step = geometry.kept_fastest ? groups : 1;
        member = geometry.kept_fastest ? threadIdx.x >> (ND_BLOCK_SHIFT - shift)
                                       : threadIdx.x & (size - 1);
        number = geometry.kept_fastest ? threadIdx.x & (groups - 1) : threadIdx.x >> shift;
    }

    template <class Fold, class State> ND_DEVICE void scan_warp(nd_group_scan<State> &scan) const {
        unsigned span = nd_least(step * size, warp), place = threadIdx.x & (span - 1);
#pragma unroll 1
        for (unsigned distance = step; distance < span; distance *= 2) {
            State earlier = nd_shuffle(scan.all, (threadIdx.x - distance) % warp);
            if (place >= distance) scan.all = Fold::merge(earlier, scan.all);
        }
        State previous = nd_shuffle(scan.all, (threadIdx.x - step) % warp);
        if (place >= step) scan.before = previous;
        scan.all = nd_shuffle(scan.all, (threadIdx.x | (span - step)) % warp);
    }

    template <class Fold, class State> ND_DEVICE void join_warps(nd_group_scan<State> &scan) const {
        State *totals = nd_block_states<State>();
        unsigned span = step * size, jump = step < warp ? warp : step;
        unsigned first = threadIdx.x & ~(span - jump);
        totals[threadIdx.x] = scan.all;
        __syncthreads();
        scan.all = totals[first];
#pragma unroll 1
        for (unsigned other = first + jump; other < first + span; other += jump) {
            if (other == threadIdx.x) scan.before = Fold::merge(scan.all, scan.before);
            scan.all = Fold::merge(scan.all, totals[other]);
        }
        __syncthreads();
    }

    /* Whether this holds for any of the threads that have to call `scan` together. */
    ND_DEVICE bool any(bool own) const {
        if (size == 1) return own;
        return step * size > warp ? __syncthreads_or(own) : __any_sync(~0U, own);
    }

    /* Every thread of the block calls this together, or all those for which `any` was true. */
    template <class Fold, class State> ND_DEVICE nd_group_scan<State> scan(State own) const {
        nd_group_scan<State> scan = {Fold::identity(), own};
        if (size == 1) return scan;
        if (step < warp) scan_warp<Fold>(scan);
        if (step * size > warp) join_warps<Fold>(scan);
        return scan;
    }
};
