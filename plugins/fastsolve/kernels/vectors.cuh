/* Level 1 of BLAS for a whole batch of vectors. */
#pragma once

#include "product_factors.cuh"
#include "warp.cuh"

constexpr int UNROLL = ND_VECTOR_UNROLL;

ND_INLINE scalar *element_of(const operand &x, long long vector, long long index) {
    return (scalar *)x.data + (vector * x.batch_stride + index * x.row_stride);
}

/* axpy, swap and rot, with a thread for every few elements. */
ND_INLINE void update_vectors(const parameters &p) {
    const operand &a = p.operands[A], &c = p.operands[C];
    int operation = p.integers[ND_VECTOR_OPERATION];
    scalar alpha = read_factor(p, ALPHA), beta = read_factor(p, BETA);
    if (operation == ND_VECTOR_AXPY && is_zero(alpha)) return;
    bool across = llabs(c.batch_stride) < abs(c.row_stride);
    unsigned long long width = across ? p.batch : c.rows, count = p.batch * c.rows;
    unsigned long long first = (unsigned long long)blockIdx.x * (THREADS * UNROLL) + threadIdx.x;
    scalar *at_x[UNROLL], *at_y[UNROLL], x[UNROLL], y[UNROLL];
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        if (first + u * THREADS >= count) break;
        long long line = (first + u * THREADS) / width, place = first + u * THREADS - line * width;
        x[u] = *(at_x[u] = element_of(a, across ? place : line, across ? line : place));
        y[u] = *(at_y[u] = element_of(c, across ? place : line, across ? line : place));
    }
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        if (first + u * THREADS >= count) break;
        if (operation == ND_VECTOR_AXPY) {
            write_global(at_y[u], y[u] + scaled(alpha, x[u]));
        } else if (operation == ND_VECTOR_SWAP) {
            write_global(at_x[u], y[u]);
            write_global(at_y[u], x[u]);
        } else {
            real cosine = real_part(alpha), sine = real_part(beta);
            write_global(at_x[u], fma(cosine, x[u], y[u] * sine));
            write_global(at_y[u], fma(cosine, y[u], x[u] * -sine));
        }
    }
}

/* A term's size and its index from 1. The first of equal ones is the largest. */
struct candidate {
    real size;
    unsigned index;
};

ND_INLINE real merged(real x, real y) { return x + y; }
ND_INLINE complex merged(complex x, complex y) { return x + y; }

ND_INLINE candidate merged(candidate x, candidate y) {
    return y.size > x.size || (y.size == x.size && y.index < x.index) ? y : x;
}

ND_INLINE candidate from_partner(candidate x, int bits) {
    return {from_partner(x.size, bits), from_partner(x.index, bits)};
}

/* The lanes that reduce one vector. Those past the batch's end take no terms. */
struct vector_lanes {
    unsigned lanes, lane, length;
    long long vector;

    ND_INLINE explicit vector_lanes(const parameters &p)
        : lanes(p.integers[ND_VECTOR_LANES]), lane(threadIdx.x & (lanes - 1)) {
        vector = ((long long)blockIdx.x * THREADS + threadIdx.x) >> (__ffs(lanes) - 1);
        length = vector < p.batch ? p.operands[A].rows : 0;
    }

    ND_INLINE scalar read(const operand &x, unsigned index) const {
        return read_global(element_of(x, vector, index));
    }

    /* Merges term(i) over the vector. The whole block calls it, and every lane gets the result. */
    template <class T, class Term> ND_INLINE T reduce(T none, Term term) const {
        __shared__ T of_warps[THREADS / 32];
        T total = none;
        for (unsigned i = lane; i < length; i += UNROLL * lanes) {
            T terms[UNROLL];
#pragma unroll
            for (int u = 0; u < UNROLL; u++)
                terms[u] = i + u * lanes < length ? term(i + u * lanes) : none;
            T part = none;
#pragma unroll
            for (int u = 0; u < UNROLL; u++) part = merged(part, terms[u]);
            total = merged(total, part);
        }
        for (unsigned bits = 1; bits < lanes && bits < 32; bits *= 2)
            total = merged(total, from_partner(total, bits));
        if (lanes <= 32) return total;
        if (lane % 32 == 0) of_warps[threadIdx.x / 32] = total;
        __syncthreads();
        total = none;
        for (unsigned warp = 0; warp < lanes / 32; warp++)
            total = merged(total, of_warps[(threadIdx.x - lane) / 32 + warp]);
        return total;
    }

    template <class T> ND_INLINE void write(const operand &c, T result) const {
        if (lane == 0 && length > 0) ((T *)c.data)[vector * c.batch_stride] = result;
    }
};

/* A vector whose squares leave the range is read again, and scaled by a power of two. */
ND_INLINE real euclidean_norm(const vector_lanes &own, const operand &a) {
    constexpr real LIFT = SINGLE ? 0x1p90 : 0x1p600;
    real scale = 1;
    auto square = [&](unsigned i) { return square_of(own.read(a, i) * scale); };
    real sum = own.reduce(real(0), square);
    if (own.length > 0) scale = sum < LEAST_SQUARE ? LIFT : isinf(sum) ? 1 / LIFT : 1;
    if (__syncthreads_or(scale != 1)) sum = own.reduce(real(0), square);
    return sqrt(sum) / scale;
}

/* dot, nrm2, asum and iamax. */
ND_INLINE void reduce_vectors(const parameters &p) {
    const operand &a = p.operands[A], &b = p.operands[B], &c = p.operands[C];
    bool conjugated = p.integers[ND_VECTOR_OPTIONS] & ND_WITH_CONJUGATE_A;
    vector_lanes own(p);
    auto product = [&](unsigned i) {
        scalar x = own.read(a, i);
        return (conjugated ? conjugate(x) : x) * own.read(b, i);
    };
    auto size = [&](unsigned i) { return part_sum(own.read(a, i)); };
    auto placed = [&](unsigned i) { return candidate{size(i), i + 1}; };
    switch (p.integers[ND_VECTOR_OPERATION]) {
    case ND_VECTOR_DOT: own.write(c, own.reduce(scalar(0), product)); break;
    case ND_VECTOR_NRM2: own.write(c, euclidean_norm(own, a)); break;
    case ND_VECTOR_ASUM: own.write(c, own.reduce(real(0), size)); break;
    default: own.write(c, (long long)own.reduce(candidate{-1, 1}, placed).index);
    }
}
