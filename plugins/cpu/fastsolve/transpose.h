/* Transposition in registers, between runs of memory and the lanes of vectors.
 *
 * A vector is made of 16-byte pieces. Processors move numbers most cheaply within a piece, and can
 * load or store a piece by itself. */
#ifndef ND_SIMD_TRANSPOSE_H
#define ND_SIMD_TRANSPOSE_H

#include "vector.h"

enum { PIECE = 16 / ND_REAL_BYTES, PIECES = LANES / PIECE };

#define ZIP_IN_PIECES(i, half)                                                                     \
    ((i) % 2 * LANES + (i) / PIECE * PIECE + (half) * (PIECE / 2) + (i) % PIECE / 2)
#define UNZIP_PIECES(i, odd) (((i) / PIECE * 2 + (odd)) * PIECE + (i) % PIECE)

/* Transposes each square of pieces in PIECE vectors. */
INLINE void transpose_in_pieces(vreal *v) {
    UNROLLED for (int round = 0; round < PIECE / 2; round++) {
        vreal zipped[PIECE];
        UNROLLED for (int i = 0; i < PIECE / 2; i++) {
            zipped[2 * i] = SHUFFLE(v[i], v[i + PIECE / 2], ZIP_IN_PIECES, 0);
            zipped[2 * i + 1] = SHUFFLE(v[i], v[i + PIECE / 2], ZIP_IN_PIECES, 1);
        }
        UNROLLED for (int i = 0; i < PIECE; i++) v[i] = zipped[i];
    }
}

/* Transposes LANES vectors. */
INLINE void transpose(vreal *v) {
    UNROLLED for (int i = 0; i < PIECES; i++) transpose_in_pieces(v + i * PIECE);
    UNROLLED for (int round = 0; round < PIECES / 2; round++) {
        vreal unzipped[LANES];
        UNROLLED for (int i = 0; i < LANES / 2; i++) {
            int even = i / PIECE * 2 * PIECE + i % PIECE;
            unzipped[i] = SHUFFLE(v[even], v[even + PIECE], UNZIP_PIECES, 0);
            unzipped[i + LANES / 2] = SHUFFLE(v[even], v[even + PIECE], UNZIP_PIECES, 1);
        }
        UNROLLED for (int i = 0; i < LANES; i++) v[i] = unzipped[i];
    }
}

/* Where each lane's run of reals lies. Lanes past the last share its run. */
typedef struct runs {
    real *first;
    ptrdiff_t stride;
    int last;
} runs;

INLINE real *run_of(runs all, int lane) {
    return all.first + (lane < all.last ? lane : all.last) * all.stride;
}

#if defined(X86) && ND_VECTOR_BYTES == 64

INLINE vreal load_pieces(runs from, int lane, ptrdiff_t at) {
#define PIECE_AT(i) _mm_loadu_ps((const float *)(run_of(from, lane + (i)*PIECE) + at))
    __m512 v = _mm512_insertf32x4(_mm512_castps128_ps512(PIECE_AT(0)), PIECE_AT(1), 1);
    return (vreal)_mm512_insertf32x4(_mm512_insertf32x4(v, PIECE_AT(2), 2), PIECE_AT(3), 3);
#undef PIECE_AT
}

INLINE void store_piece(real *to, vreal v, int piece) {
    __m512 all = (__m512)v;
    _mm_storeu_ps((float *)to, piece == 0   ? _mm512_castps512_ps128(all)
                               : piece == 1 ? _mm512_extractf32x4_ps(all, 1)
                               : piece == 2 ? _mm512_extractf32x4_ps(all, 2)
                                            : _mm512_extractf32x4_ps(all, 3));
}

#elif defined(X86) && ND_VECTOR_BYTES == 32

INLINE vreal load_pieces(runs from, int lane, ptrdiff_t at) {
    return (vreal)_mm256_loadu2_m128((const float *)(run_of(from, lane + PIECE) + at),
                                     (const float *)(run_of(from, lane) + at));
}

INLINE void store_piece(real *to, vreal v, int piece) {
    __m256 all = (__m256)v;
    _mm_storeu_ps((float *)to, piece ? _mm256_extractf128_ps(all, 1) : _mm256_castps256_ps128(all));
}

#else

INLINE vreal load_pieces(runs from, int lane, ptrdiff_t at) {
    vreal v;
    for (int i = 0; i < PIECES; i++)
        memcpy((real *)&v + i * PIECE, run_of(from, lane + i * PIECE) + at, PIECE * sizeof(real));
    return v;
}

INLINE void store_piece(real *to, vreal v, int piece) {
    memcpy(to, (real *)&v + piece * PIECE, PIECE * sizeof(real));
}

#endif

/* v[i] is real at + i of every run, for i below PIECE. */
INLINE void gather_piece(vreal *v, runs from, ptrdiff_t at) {
    UNROLLED for (int i = 0; i < PIECE; i++) v[i] = load_pieces(from, i, at);
    transpose_in_pieces(v);
}

/* The reverse, which spoils v. The last run's own lane is stored after those that share the run. */
INLINE void scatter_piece(runs to, ptrdiff_t at, vreal *v) {
    transpose_in_pieces(v);
    UNROLLED for (int lane = LANES - 1; lane >= 0; lane--) {
        store_piece(run_of(to, lane) + at, v[lane % PIECE], lane / PIECE);
    }
}

/* The same two for i below LANES. They touch each cache line once. */
INLINE void gather_square(vreal *v, runs from, ptrdiff_t at) {
    UNROLLED for (int lane = 0; lane < LANES; lane++) v[lane] = v_load(run_of(from, lane) + at);
    transpose(v);
}

INLINE void scatter_square(runs to, ptrdiff_t at, vreal *v) {
    transpose(v);
    UNROLLED for (int lane = LANES - 1; lane >= 0; lane--) v_store(run_of(to, lane) + at, v[lane]);
}

#endif
