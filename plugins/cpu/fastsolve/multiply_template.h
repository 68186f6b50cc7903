/* The functions of multiply.h. */
#ifndef ND_SIMD_MULTIPLY_TEMPLATE_H
#define ND_SIMD_MULTIPLY_TEMPLATE_H

#include "multiply.h"

/* The sums of a tile, one vector of each of its rows and an element of B all stay in registers. */
enum {
    TILE_VECTORS = (VECTOR_REGISTERS == 32 ? 4 : 2) / PARTS,
    TILE_COLUMNS = 6,
    GROUP_TILE_ROWS = ND_COMPLEX               ? 2
                      : VECTOR_REGISTERS == 32 ? 4
                                               : 3,
    GROUP_TILE_COLUMNS = ND_COMPLEX && VECTOR_REGISTERS == 16 ? 2 : 4
};

/* Memory that the next product will need, which tiles ask for while they compute. Otherwise a batch
 * would take turns at waiting for memory and leaving it idle. */
typedef struct lookahead {
    uintptr_t next[3], end[3], matrix_bytes[3];
    int operands, count; /* the second of those that are still to come */
    ptrdiff_t step;      /* in bytes, for each term of a tile */
} lookahead;

enum { CACHE_LINE = 64 };

INLINE int lines_per_term(int vectors) { return vectors > 2 ? 2 : 1; }

/* Some neighbouring vectors of every column of A and C. They need no alignment, so real operands
 * can stay where they lie, and the last vector may overlap the one before. Steps count reals. */
typedef struct strip {
    real *c;
    const real *a;
    ptrdiff_t c_pitch, a_pitch, last_vector;
    int columns, depth;
    real sign; /* of the product */
    bool adds;
    lookahead *ahead; /* may be NULL */
} strip;

INLINE vscalar load_parts(const real *from) {
    return s_make(v_load(from), v_load(from + (ND_COMPLEX ? LANES : 0)));
}

INLINE ptrdiff_t vector_offset(const strip *self, int v, int vectors) {
    return v == vectors - 1 ? self->last_vector : v * LANES * PARTS;
}

/* A times the conjugate of B is the conjugate of conj(A) B, which has fewer signs to change. */
INLINE void multiply_tile(const strip *self, const right_factor *b, int first, int vectors,
                          int columns, bool in_groups) {
    const bool conjugates = b->conjugate;
    vscalar sums[TILE_COLUMNS][4];
    const real *b_columns[TILE_COLUMNS], *a = self->a;
    UNROLLED for (int j = 0; j < columns; j++) {
        b_columns[j] = factor_column(b, first + j);
        UNROLLED for (int v = 0; v < vectors; v++) sums[j][v] = s_zero();
    }
    /* Terms leave C one by one, as in an unblocked elimination, so equal rows cancel exactly. */
    if (self->adds) {
        UNROLLED for (int j = 0; j < columns; j++) {
            const real *c = self->c + (first + j) * self->c_pitch;
            UNROLLED for (int v = 0; v < vectors; v++) {
                vscalar old = load_parts(c + vector_offset(self, v, vectors));
                sums[j][v] = s_scale(conjugate_if(conjugates, old), v_all(self->sign));
            }
        }
    }
    uintptr_t wanted = (uintptr_t)a;
    ptrdiff_t step = 0;
    if (!in_groups && self->ahead && self->ahead->count > 0) {
        lookahead *ahead = self->ahead;
        int last = ahead->count - 1;
        wanted = ahead->next[last], step = ahead->step;
        ahead->count -= (ahead->next[last] += (uintptr_t)(step * self->depth)) >= ahead->end[last];
    }
    for (ptrdiff_t k = 0; k < self->depth; k++, a += self->a_pitch, wanted += (uintptr_t)step) {
        for (int line = 0; !in_groups && line < lines_per_term(vectors); line++) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): a hint may reach past its object */
            __builtin_prefetch((const void *)(wanted + line * CACHE_LINE), 0, 2);
        }
        ptrdiff_t row = factor_row(b, k);
        vscalar left[4];
        UNROLLED for (int v = 0; v < vectors; v++) {
            left[v] = conjugate_if(conjugates, load_parts(a + vector_offset(self, v, vectors)));
        }
        UNROLLED for (int j = 0; j < columns; j++) {
            const real *at = b_columns[j] + row;
            vscalar right = in_groups ? load_parts(at) : broadcast_factor(b, at);
            UNROLLED for (int v = 0; v < vectors; v++) sums[j][v] =
                s_fma(left[v], right, sums[j][v]);
        }
    }
    const strip held = *self;
    UNROLLED for (int j = 0; j < columns; j++) {
        real *c = held.c + (first + j) * held.c_pitch;
        UNROLLED for (int v = 0; v < vectors; v++) {
            /* Adding 0 keeps a difference of 0 from turning into -0. */
            vscalar sum =
                s_scale_add(conjugate_if(conjugates, sums[j][v]), v_all(held.sign), s_zero());
            v_store(c + vector_offset(&held, v, vectors), s_real(sum));
            if (ND_COMPLEX) v_store(c + vector_offset(&held, v, vectors) + LANES, s_imag(sum));
        }
    }
}

INLINE void multiply_tiles(const strip *self, const right_factor *b, int vectors, bool in_groups) {
    int j = 0, n = self->columns, widest = in_groups ? GROUP_TILE_COLUMNS : TILE_COLUMNS;
    /* Eight columns go better as two fours than as six and two. */
    for (; widest == 6 && n - j >= 6 && n - j != 8; j += 6)
        multiply_tile(self, b, j, vectors, 6, in_groups);
    for (int width = smaller(widest, 4); n - j >= width; j += width)
        multiply_tile(self, b, j, vectors, width, in_groups);
    for (; j < n; j++) multiply_tile(self, b, j, vectors, 1, in_groups);
}

OUT_OF_LINE void multiply_strip(const strip *self, const right_factor *b, int vectors) {
    UNROLLED for (int size = 1; size <= 4; size++) {
        if (size <= TILE_VECTORS && vectors == size) multiply_tiles(self, b, size, false);
    }
}

static strip strip_of(block c, product_use use, block a, int vectors, int columns, int depth) {
    enum { STEP = LANES * PARTS };
    return (strip){.c = (real *)c.at,
                   .a = (const real *)a.at,
                   .c_pitch = c.pitch * STEP,
                   .a_pitch = a.pitch * STEP,
                   .last_vector = (vectors - 1) * STEP,
                   .columns = columns,
                   .depth = depth,
                   .sign = use == SUBTRACT_PRODUCT ? -1 : 1,
                   .adds = use != SET_PRODUCT};
}

/* A lone vector is the slowest strip, so none is left over where that can be helped. */
static int next_strip_vectors(int left) {
    return TILE_VECTORS > 2 && left == TILE_VECTORS + 1 ? left - 2 : smaller(left, TILE_VECTORS);
}

void multiply_blocks(block c, product_use use, block a, const right_factor *b, int vectors,
                     int columns, int depth) {
    if (depth == 0 && use != SET_PRODUCT) return;
    for (int v = 0, size; v < vectors; v += size) {
        size = next_strip_vectors(vectors - v);
        strip some = strip_of(block_from(c, v, 0), use, block_from(a, v, 0), size, columns, depth);
        multiply_strip(&some, b, size);
    }
}

void multiply_groups(block c, product_use use, block a, const group_factor *b, int rows,
                     int columns, int depth) {
    if (depth == 0 && use != SET_PRODUCT) return;
    right_factor factor = {.at = (const real *)b->at,
                           .row_step = b->row_step * LANES * PARTS,
                           .column_step = b->column_step * LANES * PARTS,
                           .conjugate = b->conjugate};
    for (int i = 0, size; i < rows; i += size) {
        size = rows - i >= GROUP_TILE_ROWS ? GROUP_TILE_ROWS : 1;
        strip some = strip_of(block_from(c, i, 0), use, block_from(a, i, 0), size, columns, depth);
        if (size == 1)
            multiply_tiles(&some, &factor, 1, true);
        else
            multiply_tiles(&some, &factor, GROUP_TILE_ROWS, true);
    }
}

#endif
