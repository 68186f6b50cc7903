/* From a flat index to the offsets of every operand.
 *
 * Kernels are templates over a program: a struct derived from nd_layout that adds the types `value`
 * and `output`, a struct `inputs` whose `each` visits its nd_input members, and `evaluate`. */
#pragma once

#include "parameters.h"
#include "scalar_types.h"

#define ND_DEVICE __device__ __forceinline__
#define ND_KERNEL(name, program, skeleton)                                                         \
    extern "C" __global__ void __launch_bounds__(ND_BLOCK_THREADS)                                 \
        name(const __grid_constant__ program::parameters p) {                                      \
        skeleton<program>(p);                                                                      \
    }

template <bool First, class A, class B> struct nd_choose { using type = A; };
template <class A, class B> struct nd_choose<false, A, B> { using type = B; };

template <class T> ND_DEVICE T nd_least(T a, T b) { return a < b ? a : b; }

/* An offset that is `by` further on than `from`, but within the operand. */
ND_DEVICE nd_i64 nd_displace(const nd_operand_place &place, nd_i64 from, nd_i64 by) {
    nd_i64 back = place.min_offset - from;
    return from + nd_least<nd_i64>(by < back ? back : by, place.max_offset - from);
}

template <int Indexing, int Operands, int Scalars, int Spaces, int LaneSpace, int Lanes, int Unroll>
struct nd_layout {
    static constexpr int capacity = Indexing, operands = Operands, lane_space = LaneSpace;
    static constexpr int lanes = Lanes, unroll = Unroll;
    static constexpr bool wide = Indexing == ND_INDEXING_GENERAL;
    using index = typename nd_choose<wide, nd_u64, nd_u32>::type;
    using offset = typename nd_choose<wide, nd_i64, nd_i32>::type;

    struct dimension {
        nd_divisor divisor;
        nd_i64 strides[Operands];
    };

    struct parameters {
        nd_geometry geometry;
        nd_operand_place places[Operands];
        nd_u64 scalars[Scalars ? Scalars : 1][2];
        nd_u32 ranks[2];
        /* A space with no dimensions of the call has one of extent 1. */
        dimension dimensions[wide ? Indexing + Spaces - 1 : Spaces * Indexing];
    };
    static_assert(sizeof(parameters) <= ND_MOST_ARGUMENT_BYTES, "every driver takes it");

    static ND_DEVICE const dimension &dimension_of(const parameters &p, int space, int d) {
        return p.dimensions[space * (wide ? p.ranks[0] : Indexing) + d];
    }

    /* A pack. One past the end of its space stands on the last one and is not `live`, and lanes
     * past the end of a row repeat the last lane, so loading and computing need no conditions. */
    struct point {
        offset offsets[Operands] = {};
        index position = 0; /* of the first lane, in C order, in the space that was located last */
        int count = Lanes;
        bool live = true;
    };

    /* Folds loop up to these, which the interpreter knows only at run time. */
    static ND_DEVICE int lanes_in(const parameters &) { return Lanes; }
    static ND_DEVICE int unroll_in(const parameters &) { return Unroll; }

    static ND_DEVICE index divide(index n, const nd_divisor &divisor) {
        if constexpr (wide)
            return n / divisor.extent;
        else
            return (__umulhi(n, divisor.multiplier) + n) >> divisor.shift;
    }

    static ND_DEVICE void advance(point &at, const dimension &along, index steps) {
#pragma unroll
        for (int k = 0; k < Operands; k++)
            at.offsets[k] += (offset)steps * (offset)along.strides[k];
    }

    /* Takes dimension `d` off `flat`, moves along it, and returns how far. */
    template <int Space>
    static ND_DEVICE index peel(const parameters &p, point &at, int d, int scale, index &flat) {
        const dimension &along = dimension_of(p, Space, d);
        bool last = d + 1 == Indexing || d + 1 == (int)p.ranks[Space];
        index rest = last ? 0 : divide(flat, along.divisor);
        index steps = (flat - rest * (index)along.divisor.extent) * scale;
        advance(at, along, steps);
        flat = rest;
        return steps;
    }

    template <int Space> static ND_DEVICE point walk(const parameters &p, point at, index flat) {
        constexpr bool packs = Space == LaneSpace && Lanes > 1;
        at.position = flat;
        index first = peel<Space>(p, at, 0, packs ? Lanes : 1, flat);
        if constexpr (packs) {
            index extent = (index)p.geometry.lane_extent;
            at.count = (int)nd_least<index>(extent - first, Lanes);
            at.position = flat * extent + first;
        }
#pragma unroll(wide ? 1 : Indexing)
        for (int d = 1; d < Indexing && d < (int)p.ranks[Space]; d++)
            peel<Space>(p, at, d, 1, flat);
        return at;
    }

    template <int Space> static ND_DEVICE point locate(const parameters &p, point at, index flat) {
        index count = (index)p.geometry.counts[Space];
        at.live = at.live && flat < count;
        return walk<Space>(p, at, nd_least(flat, count - 1));
    }

    static ND_DEVICE offset lane_offset(const parameters &p, const point &at, int operand,
                                        int lane) {
        offset stride = (offset)dimension_of(p, LaneSpace, 0).strides[operand];
        return at.offsets[operand] + (lane == 0 ? 0 : nd_least(lane, at.count - 1)) * stride;
    }

    template <class T>
    static ND_DEVICE T *displaced(const parameters &p, const point &at, int operand, int lane,
                                  nd_i64 by) {
        const nd_operand_place &place = p.places[operand];
        return (T *)place.data + nd_displace(place, lane_offset(p, at, operand, lane), by);
    }

    template <class T> static ND_DEVICE T scalar(const parameters &p, int which) {
        T value;
        memcpy(&value, p.scalars[which], sizeof value);
        return value;
    }
};
