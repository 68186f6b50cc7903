/* Loading and storing packs. */
#pragma once

#include "canonical.cuh"

template <int Bytes> struct nd_word { using type = uint4; };
template <> struct nd_word<8> { using type = uint2; };
template <> struct nd_word<4> { using type = nd_u32; };
template <> struct nd_word<2> { using type = nd_u16; };
template <> struct nd_word<1> { using type = nd_u8; };

/* A pack as the widest words that it is made of. */
template <class T, int Lanes> struct nd_words {
    using word = typename nd_word<sizeof(T) * Lanes>::type;
    static constexpr int count = sizeof(T) * Lanes / sizeof(word);

    static ND_DEVICE void load(T (&values)[Lanes], const T *from) {
        word words[count];
#pragma unroll
        for (int i = 0; i < count; i++) words[i] = ((const word *)from)[i];
        memcpy(values, words, sizeof words);
    }

    static ND_DEVICE void store(const T (&values)[Lanes], T *to) {
        word words[count];
        memcpy(words, values, sizeof words);
#pragma unroll
        for (int i = 0; i < count; i++) ((word *)to)[i] = words[i];
    }
};

template <class Layout, int Operand, class T, int Access> struct nd_input {
    using element = T;
    static constexpr int operand = Operand, access = Access;
    T lanes[Layout::lanes];

    /* Starts the pack on its way to the L2 cache, which takes no registers. */
    ND_DEVICE void prefetch(const typename Layout::parameters &p,
                            const typename Layout::point &at) {
        if constexpr (Access == ND_ACCESS_PACKED)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(
                __cvta_generic_to_global((const T *)p.places[Operand].data + at.offsets[Operand])));
    }

    template <bool Whole>
    ND_DEVICE void load(const typename Layout::parameters &p, const typename Layout::point &at) {
        const T *data = (const T *)p.places[Operand].data;
        if constexpr (Access == ND_ACCESS_PACKED && Whole) {
            nd_words<T, Layout::lanes>::load(lanes, data + at.offsets[Operand]);
        } else if constexpr (Access != ND_ACCESS_TILED) {
#pragma unroll
            for (int lane = 0; lane < Layout::lanes; lane++)
                lanes[lane] = Access == ND_ACCESS_UNIFORM && lane > 0
                                  ? lanes[0]
                                  : data[Layout::lane_offset(p, at, Operand, lane)];
        }
    }
};

template <class Layout, class T, int Access> struct nd_output {
    template <int Lanes>
    static ND_DEVICE void store(const typename Layout::parameters &p,
                                const typename Layout::point &at, const T (&values)[Lanes]) {
        T *data = (T *)p.places[0].data;
        if (!at.live) return;
        if constexpr (Access == ND_ACCESS_PACKED)
            if (at.count == Lanes) return nd_words<T, Lanes>::store(values, data + at.offsets[0]);
#pragma unroll
        for (int lane = 0; lane < Lanes; lane++)
            if (lane == 0 || lane < at.count)
                data[Layout::lane_offset(p, at, 0, lane)] = values[lane];
    }

    /* The same, for a whole warp at once. Memory takes half a sector as slowly as a whole one, so
     * two lanes store the two words of one pack together, and then those of the other. */
    template <int Lanes>
    static ND_DEVICE void store_in_pairs(const typename Layout::parameters &p,
                                         const typename Layout::point &at,
                                         const T (&values)[Lanes]) {
        if constexpr (Access == ND_ACCESS_PACKED && sizeof values == 2 * sizeof(uint4)) {
            if (__all_sync(~0U, at.live && at.count == Lanes)) {
                const bool is_odd = threadIdx.x % 2;
                nd_u32 parts[2][4];
                memcpy(parts, values, sizeof parts);
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    nd_u32 got = __shfl_xor_sync(~0U, is_odd ? parts[0][i] : parts[1][i], 1);
                    parts[0][i] = is_odd ? got : parts[0][i];
                    parts[1][i] = is_odd ? parts[1][i] : got;
                }
                /* The intrinsic keeps the compiler from storing odd and even lanes apart. */
#pragma unroll
                for (int i = 0; i < 2; i++) {
                    auto offset = __shfl_sync(~0U, at.offsets[0], i, 2);
                    __stwb((uint4 *)((T *)p.places[0].data + offset) + is_odd,
                           uint4{parts[i][0], parts[i][1], parts[i][2], parts[i][3]});
                }
                return;
            }
        }
        store(p, at, values);
    }
};

/* The packs that a thread works on at once. All their loads are issued before the first use. */
template <class P> struct nd_batch {
    typename P::point points[P::unroll];
    typename P::inputs inputs[P::unroll];

    template <bool Whole> ND_DEVICE void load_all(const typename P::parameters &p) {
#pragma unroll
        for (int u = 0; u < P::unroll; u++)
            inputs[u].each([&](auto &input) { input.template load<Whole>(p, points[u]); });
    }

    ND_DEVICE void load(const typename P::parameters &p) {
        bool whole = true;
#pragma unroll
        for (int u = 0; u < P::unroll; u++) whole &= points[u].count == P::lanes;
        if (whole)
            load_all<true>(p);
        else
            load_all<false>(p);
    }

    ND_DEVICE typename P::value evaluate(const typename P::parameters &p, int u, int lane) const {
        nd_i64 scatter_offset;
        return P::evaluate(p, inputs[u], points[u], lane, scatter_offset);
    }

    ND_DEVICE void evaluate_and_store(const typename P::parameters &p) const {
#pragma unroll
        for (int u = 0; u < P::unroll; u++) {
            typename P::value values[P::lanes];
#pragma unroll
            for (int lane = 0; lane < P::lanes; lane++) values[lane] = evaluate(p, u, lane);
            P::output::store(p, points[u], values);
        }
    }
};
