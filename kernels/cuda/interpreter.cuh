/* One kernel that runs any call, for use while the call's own kernel is being compiled. Reductions
 * and scans go through the skeletons of the compiled kernels, with the same lane groups, packs and
 * batches, so they combine in the same order and give the same bits. */
#pragma once

#define ND_UNROLL_PACKS _Pragma("unroll 1")
#define ND_UNROLL_SPLITS _Pragma("unroll 1")

#include "interpreter_values.cuh"
#include "reduce.cuh"
#include "scan.cuh"

/* A value of a fold that does not round. It says how to combine it, so one fold serves them all. */
struct nd_exact {
    nd_cell cell;
    nd_u32 merge_op, dtype; /* the dtype of an identity is 0 */
};

ND_DEVICE nd_exact nd_exact_identity() { return {}; }
ND_DEVICE nd_exact nd_canonical(nd_exact a) {
    return {nd_canonical_cell(a.dtype, a.cell), a.merge_op, a.dtype};
}
ND_DEVICE nd_exact nd_bound(nd_exact, bool) { return {}; }

ND_DEVICE nd_exact nd_exact_merge(nd_exact a, nd_exact b) {
    if (a.dtype == 0 || b.dtype == 0) return a.dtype == 0 ? b : a;
    return {nd_apply(a.merge_op, a.dtype, a.cell, b.cell), a.merge_op, a.dtype};
}

/* Whether `a` is nearer than `b` to the extreme that is sought. */
ND_SHARED_CODE nd_bool nd_exact_precedes(nd_exact a, nd_exact b) {
    if (a.dtype == 0 || b.dtype == 0) return a.dtype != 0;
    bool rises = a.merge_op == ND_OP_MINIMUM;
    return nd_from_cell<nd_bool>(
        nd_apply(ND_OP_LESS, a.dtype, rises ? a.cell : b.cell, rises ? b.cell : a.cell));
}

/* It is only asked whether a value equals itself. */
ND_SHARED_CODE nd_bool nd_exact_equal(nd_exact a, nd_exact b) {
    return a.dtype == 0 || nd_from_cell<nd_bool>(nd_apply(ND_OP_EQUAL, a.dtype, a.cell, b.cell));
}

template <class T> ND_DEVICE void nd_take(const nd_interpreter_parameters &, nd_cell cell, T &to) {
    to = nd_from_cell<T>(cell);
}
ND_DEVICE void nd_take(const nd_interpreter_parameters &p, nd_cell cell, nd_exact &to) {
    to = {cell, p.merge_op, p.result_dtype};
}
ND_DEVICE nd_cell nd_to_cell(nd_exact value) { return value.cell; }

/* Stands for nd_layout and a program together. `lanes` and `unroll` are the most that there are. */
template <class Value, class Fold> struct nd_interpreted {
    static constexpr int lane_space = 1, lanes = ND_MOST_FOLD_LANES, unroll = ND_MOST_FOLD_UNROLL;
    using parameters = nd_interpreter_parameters;
    using index = nd_u64;
    using value = Value;
    using fold = Fold;

    struct point {
        index row = 0, position = 0;
        int count = 1;
        bool live = true;
    };

    /* The program reads its own operands. */
    struct inputs {
        template <class Visit> ND_DEVICE void each(Visit) {}
    };

    struct output {
        template <class T, int Lanes>
        static ND_DEVICE void store(const parameters &p, const point &at,
                                    const T (&values)[Lanes]) {
#pragma unroll 1
            for (int lane = 0; at.live && lane < nd_least(at.count, Lanes); lane++)
                nd_write(p.output_dtype, p.places[0].data, lane_offset(p, at, 0, lane),
                         nd_to_cell(values[lane]));
        }

        template <class T, int Lanes>
        static ND_DEVICE void store_in_pairs(const parameters &p, const point &at,
                                             const T (&values)[Lanes]) {
            store(p, at, values);
        }
    };

    static ND_DEVICE int lanes_in(const parameters &p) { return p.lanes; }
    static ND_DEVICE int unroll_in(const parameters &p) { return p.unroll; }

    template <int Space> static ND_DEVICE point locate(const parameters &p, point at, index flat) {
        index count = p.geometry.counts[Space], pack = nd_least(flat, count - 1);
        at.live = at.live && flat < count;
        if constexpr (Space == 0) {
            at.row = pack;
        } else {
            index extent = p.geometry.lane_extent;
            index packs = (extent + p.lanes - 1) >> (__ffs(p.lanes) - 1);
            index line = pack < packs ? 0 : pack / packs, first = (pack - line * packs) * p.lanes;
            at.count = (int)nd_least<index>(extent - first, p.lanes);
            at.position = line * extent + first;
        }
        return at;
    }

    static ND_DEVICE nd_i64 lane_offset(const parameters &p, const point &at, int operand,
                                        int lane) {
        return nd_offset_of(p, operand, at.row, at.position + lane);
    }

    static ND_DEVICE value evaluate(const parameters &p, const inputs &, const point &at, int lane,
                                    nd_i64 &) {
        value result;
        nd_take(p, nd_interpret(p, at.row, at.position + nd_least(lane, at.count - 1)).value,
                result);
        return result;
    }
};

/* Each kind is a function, so that their stacks do not add up. The launch that joins partial
 * results is the one with a single row of blocks. */
template <class Value, class Fold>
ND_SHARED_CODE void nd_interpret_reduction(const nd_interpreter_parameters &p) {
    if (p.geometry.splits > gridDim.y)
        nd_reduce_partials<nd_interpreted<Value, Fold>>(p);
    else
        nd_reduce_long<nd_interpreted<Value, Fold>>(p);
}

template <class Value, class Fold>
ND_SHARED_CODE void nd_interpret_scan(const nd_interpreter_parameters &p) {
    nd_scan<nd_interpreted<Value, Fold>>(p);
}

template <class T> struct nd_interpreted_floats {
    static ND_DEVICE T zero() { return nd_floats<T>::narrow({0.0, 0}); }
    static ND_DEVICE T negative_zero() { return nd_floats<T>::narrow({-0.0, 0}); }
    static ND_DEVICE T one() { return nd_floats<T>::narrow({1.0, 0}); }
    using sum = nd_fold_floats<T, zero, false, ND_TERMS_AS_POWER_SAYS>;
    using running_sum = nd_fold_floats<T, negative_zero, false, ND_TERMS_VALUES>;
    using product = nd_fold_floats<T, one, true, ND_TERMS_VALUES>;

    static ND_DEVICE void run(const nd_interpreter_parameters &p) {
        bool multiplies = p.merge_op == ND_OP_MUL;
        if (p.job == ND_JOB_SCAN)
            return multiplies ? nd_interpret_scan<T, product>(p)
                              : nd_interpret_scan<T, running_sum>(p);
        return multiplies ? nd_interpret_reduction<T, product>(p)
                          : nd_interpret_reduction<T, sum>(p);
    }
};

ND_DEVICE void nd_interpret_map(const nd_interpreter_parameters &p) {
    const nd_operand_place &place = p.places[0];
    nd_u64 position = (nd_u64)blockIdx.x * ND_BLOCK_THREADS + threadIdx.x;
    if (position >= p.geometry.counts[1]) return;
    nd_outcome outcome = nd_interpret(p, 0, position);
    nd_i64 offset = nd_offset_of(p, 0, 0, position);
    if (p.job != ND_JOB_MAP) offset = nd_displace(place, offset, outcome.scatter_offset);
    if (p.job == ND_JOB_SCATTER_LARGEST)
        atomicMax((long long *)place.data + offset, nd_from_cell<long long>(outcome.value));
    else
        nd_write(p.output_dtype, place.data, offset, outcome.value);
}

ND_DEVICE void nd_interpret_call(const nd_interpreter_parameters &p) {
    using values = nd_fold_values<nd_exact, nd_exact_merge, nd_exact_identity, false>;
    using positions = nd_fold_positions<nd_exact, nd_u64, nd_exact_precedes, nd_exact_equal, false>;
    static_assert(sizeof(positions::state) <= ND_INTERPRETER_STATE_BYTES, "the host reserves this");
    if (p.job < ND_JOB_REDUCE) return nd_interpret_map(p);
    if (p.job == ND_JOB_FIND_POSITION) return nd_interpret_reduction<nd_exact, positions>(p);
    switch (p.merge_op == ND_OP_ADD || p.merge_op == ND_OP_MUL ? p.result_dtype : 0) {
    case ND_F32: return nd_interpreted_floats<nd_f32>::run(p);
    case ND_F64: return nd_interpreted_floats<nd_f64>::run(p);
    case ND_C64: return nd_interpreted_floats<nd_c64>::run(p);
    case ND_C128: return nd_interpreted_floats<nd_c128>::run(p);
    default:
        return p.job == ND_JOB_SCAN ? nd_interpret_scan<nd_exact, values>(p)
                                    : nd_interpret_reduction<nd_exact, values>(p);
    }
}

#define ND_INTERPRETER(name)                                                                       \
    extern "C" __global__ void __launch_bounds__(ND_BLOCK_THREADS, 2)                              \
        name(const __grid_constant__ nd_interpreter_parameters p) {                                \
        nd_interpret_call(p);                                                                      \
    }
