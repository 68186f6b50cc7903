/* Float sums and products. They run in their own dtype, and the threads whose result is not sound
 * (see scalar_fold.h) then go over their share again, in an extended range. */
#pragma once

#include "fold.cuh"
#include "scalar.h"

/* The second attempt is rare, so its code is kept small and out of the way. */
#define ND_SELDOM __device__ __noinline__

static_assert(sizeof(nd_extended) == ND_EXTENDED_BYTES, "the host reserves the room");

template <class T> struct nd_floats;

#define ND_FLOATS(type)                                                                            \
    template <> struct nd_floats<nd_##type> {                                                      \
        using T = nd_##type;                                                                       \
        static ND_DEVICE T add(T a, T b) { return nd_add_##type(a, b); }                           \
        static ND_DEVICE T mul(T a, T b) { return nd_traced_mul_##type(a, b); }                    \
        static ND_DEVICE T square(T x) { return nd_square_term_##type(x); }                        \
        static ND_DEVICE bool is_sound(T x, nd_sum_rule r) { return nd_is_sound_##type(x, r); }    \
        static ND_DEVICE T narrow(nd_c128 x) { return nd_cast_##type##_from_c128(x); }             \
        static ND_DEVICE nd_c128 widen(T x) { return nd_as_c128(nd_widen_##type(x)); }             \
    };

ND_DEVICE nd_c128 nd_as_c128(nd_f64 x) { return {x, 0}; }
ND_DEVICE nd_c128 nd_as_c128(nd_c128 x) { return x; }
ND_FLOATS(f32)
ND_FLOATS(f64)
ND_FLOATS(c64)
ND_FLOATS(c128)

/* No complex value is raised to another power than 2. */
template <class T> ND_DEVICE T nd_power_term(T x, nd_f64) { return x; }
ND_DEVICE nd_f32 nd_power_term(nd_f32 x, nd_f64 power) {
    return nd_keep_trace_f32(x, nd_pow_f32(x, (nd_f32)power));
}
ND_DEVICE nd_f64 nd_power_term(nd_f64 x, nd_f64 power) {
    return nd_keep_trace_f64(x, nd_pow_f64(x, power));
}

ND_DEVICE nd_f32 nd_root(nd_f32 x, nd_f64 power) { return nd_root_f32(x, power); }
ND_DEVICE nd_f64 nd_root(nd_f64 x, nd_f64 power) { return nd_root_f64(x, power); }

template <class T> ND_DEVICE T nd_finish_sum(T sum, nd_sum_rule rule) {
    if (rule.divisor != 1) sum /= (T)rule.divisor;
    return rule.takes_root ? nd_root(sum, rule.power) : sum;
}
ND_DEVICE nd_c64 nd_finish_sum(nd_c64 sum, nd_sum_rule rule) {
    return {nd_finish_sum(sum.re, rule), nd_finish_sum(sum.im, rule)};
}
ND_DEVICE nd_c128 nd_finish_sum(nd_c128 sum, nd_sum_rule rule) {
    return {nd_finish_sum(sum.re, rule), nd_finish_sum(sum.im, rule)};
}

template <bool Multiplies> struct nd_fold_extended {
    static ND_DEVICE nd_extended identity() { return {{Multiplies ? 1.0 : -0.0, -0.0}, {0, 0}, 0}; }

    static ND_SELDOM nd_extended merge(nd_extended a, nd_extended b) {
        return Multiplies ? nd_extended_mul(a, b) : nd_extended_add(a, b);
    }

    /* The group's total, and what came before this member. */
    static ND_SELDOM nd_group_scan<nd_extended> scan(nd_fold_group group, nd_extended own) {
        return group.scan<nd_fold_extended>(own);
    }
};

template <class T, T (*Identity)(), bool Multiplies, int Terms>
struct nd_fold_floats
    : nd_fold_values<T, Multiplies ? nd_floats<T>::mul : nd_floats<T>::add, Identity, !Multiplies> {
    using floats = nd_floats<T>;
    using extended = nd_fold_extended<Multiplies>;
    static constexpr bool refolds = true;

    static ND_DEVICE int terms(const nd_geometry &geometry) {
        return Terms == ND_TERMS_AS_POWER_SAYS ? ND_TERMS_OF(geometry.power) : Terms;
    }

    static ND_DEVICE nd_sum_rule rule(const nd_geometry &geometry) {
        int kind = terms(geometry);
        return {kind == ND_TERMS_POWERS    ? geometry.power
                : kind == ND_TERMS_SQUARES ? 2.0
                                           : 1.0,
                Multiplies ? 1.0 : geometry.divisor,
                kind != ND_TERMS_VALUES && geometry.takes_root};
    }

    static ND_DEVICE T term(const nd_geometry &geometry, T x) {
        if (terms(geometry) == ND_TERMS_POWERS) return nd_power_term(x, geometry.power);
        return terms(geometry) == ND_TERMS_SQUARES ? floats::square(x) : x;
    }

    static ND_DEVICE bool is_sound(const nd_geometry &geometry, T total) {
        return floats::is_sound(total, rule(geometry));
    }

    static ND_DEVICE nd_extended extend_term(const nd_geometry &geometry, T x) {
        return nd_extended_term(floats::widen(x), rule(geometry).power);
    }

    /* A NaN is not sound, so every one that a scan leaves has come through here. */
    static ND_DEVICE T narrow(const nd_geometry &geometry, nd_extended total) {
        return nd_canonical(floats::narrow(Multiplies ? nd_extended_product(total)
                                                      : nd_extended_finish(total, rule(geometry))));
    }

    /* The `width` partial results of each split and kept pack are followed by as many extended
     * ones, which are written only for those that are not sound. */
    static ND_DEVICE nd_extended &extended_partial(const nd_geometry &geometry, int width,
                                                   nd_u64 index) {
        nd_u64 bytes = geometry.splits * geometry.counts[0] * width * sizeof(T);
        return ((nd_extended *)((nd_f64 *)geometry.partials + (bytes + 7) / 8))[index];
    }

    /* This member's part of the first `count` splits of one result, whose first is at `first`. */
    static ND_DEVICE nd_extended extend_partials(const nd_geometry &geometry,
                                                 const nd_fold_group &group, int width,
                                                 nd_u64 first, unsigned count) {
        nd_extended total = extended::identity();
#pragma unroll 1
        for (unsigned split = group.member; split < count; split += group.size) {
            nd_u64 index = split * geometry.counts[0] * width + first;
            T part = ((const T *)geometry.partials)[index];
            total = extended::merge(total, is_sound(geometry, part)
                                               ? nd_extended_term(floats::widen(part), 1)
                                               : extended_partial(geometry, width, index));
        }
        return total;
    }
};

/* One pack, for a loop that is not unrolled. */
template <class P> struct nd_lone_pack {
    typename P::point at;
    typename P::inputs inputs;

    ND_DEVICE nd_lone_pack(const typename P::parameters &p, const typename P::point &row,
                           typename P::index pack)
        : at(P::template locate<1>(p, row, pack)) {
        inputs.each([&](auto &input) { input.template load<false>(p, at); });
    }

    ND_DEVICE typename P::value evaluate(const typename P::parameters &p, int lane) const {
        nd_i64 scatter_offset;
        return P::evaluate(p, inputs, at, lane, scatter_offset);
    }
};

/* A kernel has the registers of its greediest function. This one keeps to those that leave room for
 * `blocks` on a multiprocessor, and the second attempt spills. Turing has room for only four. */
#define ND_LEAN_KERNEL(name, program, skeleton, blocks)                                            \
    extern "C" __global__ void __launch_bounds__(ND_BLOCK_THREADS,                                 \
                                                 __CUDA_ARCH__ == 750 ? 4 : (blocks))              \
        name(const __grid_constant__ program::parameters p) {                                      \
        skeleton<program>(p);                                                                      \
    }
