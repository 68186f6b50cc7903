/* Moves matrices of any layout into scratch memory and back, in one of two forms.
 *
 * - A *group* has one matrix in each lane, so each vscalar is one element of LANES matrices.
 * - A *block* is one column-major matrix, so each vscalar is LANES rows of one column. */
#ifndef ND_SIMD_PACKING_H
#define ND_SIMD_PACKING_H

#include "kernel.h"
#include "scalars.h"

#define pack_group TYPED(nd_pack_group)
#define unpack_group TYPED(nd_unpack_group)
#define unpack_reals TYPED(nd_unpack_reals)
#define unpack_integers TYPED(nd_unpack_integers)
#define pack_flat TYPED(nd_pack_flat)
#define unpack_flat TYPED(nd_unpack_flat)
#define pack_block TYPED(nd_pack_block)
#define unpack_block TYPED(nd_unpack_block)
#define transpose_block TYPED(nd_transpose_block)

INLINE real *matrix_of(const nd_operand *operand, int64_t index) {
    return (real *)operand->data + index * operand->batch_stride * PARTS;
}

/* Element (i, j) goes to to[i * row_step + j * column_step]. Spare lanes repeat the last matrix. */
void pack_group(vscalar *to, ptrdiff_t row_step, ptrdiff_t column_step, const nd_operand *from,
                nd_group group);
void unpack_group(const nd_operand *to, nd_group group, const vscalar *from, ptrdiff_t row_step,
                  ptrdiff_t column_step);

/* For an operand of one column: of the real dtype, or of i32 or i64. It may be absent. */
void unpack_reals(const nd_operand *to, nd_group group, const vreal *from);
void unpack_integers(const nd_operand *to, nd_group group, const vreal *from);

typedef int32_t vint32 __attribute__((vector_size(LANES * sizeof(int32_t))));

/* The same for an i32 of each matrix. */
INLINE void unpack_info(const nd_operand *to, nd_group group, vreal info) {
    vint32 codes = __builtin_convertvector(info, vint32);
    if (to->dtype && to->batch_stride == 1 && group.count == LANES)
        memcpy((int32_t *)to->data + group.first, &codes, sizeof codes);
    else
        unpack_integers(to, group, &info);
}

/* A packed group, or part of one. */
typedef struct view {
    vscalar *at;
    ptrdiff_t row_step, column_step;
    int rows, columns;
} view;

INLINE vscalar *entry(view x, int row, int column) {
    return x.at + row * x.row_step + column * x.column_step;
}

INLINE view transposed_view(view x) {
    return (view){x.at, x.column_step, x.row_step, x.columns, x.rows};
}

static inline void copy_view(view to, view from) {
    for (int i = 0; i < to.rows; i++)
        for (int j = 0; j < to.columns; j++) *entry(to, i, j) = *entry(from, i, j);
}

static inline void conjugate_all(view x) {
    for (int i = 0; ND_COMPLEX && i < x.rows; i++)
        for (int j = 0; j < x.columns; j++) *entry(x, i, j) = s_conj(*entry(x, i, j));
}

/* A group that is packed in the order of its operand's memory, which is the quickest. */
typedef struct flat_group {
    view view;
    const nd_operand *operand;
    int run_length; /* the reals of a matrix, or 0 if they do not make one run */
    ptrdiff_t step;
} flat_group;

INLINE flat_group flat_group_for(const nd_operand *x, vscalar *at) {
    int m = (int)x->rows, n = (int)x->columns, length = m * n * PARTS;
    bool by_rows = nd_row_pitch(x) == n;
    /* Shorter runs are loaded many at a time, and so must have no gaps between them. */
    bool is_run = (by_rows || nd_column_pitch(x) == m) &&
                  (length * sizeof(real) >= 16 || x->batch_stride == m * n);
    return (flat_group){{at, by_rows ? n : 1, by_rows ? 1 : m, m, n}, x, is_run ? length : 0, 0};
}

/* These take any number of matrices, whose groups lie `step` apart. */
void pack_flat(const flat_group *to, nd_group many);
void unpack_flat(const flat_group *from, nd_group many);

/* A kernel whose groups are over in no time takes this many matrices, and goes through them so. */
enum { MANY_LANES = 16 * LANES };

INLINE nd_group lanes_from(nd_group many, int first) {
    return (nd_group){many.first + first, smaller(many.count - first, LANES)};
}

enum { MOST_GROUPS_AT_ONCE = 8 };

/* Small groups are packed several at a time, while they stay well within the first cache. */
static inline int groups_at_once(ptrdiff_t step, int64_t matrices) {
    int most = smaller(larger(12288 / (int)(step * sizeof(vscalar)), 1), MOST_GROUPS_AT_ONCE);
    return matrices >= most * LANES ? most : ((int)matrices - 1) / LANES + 1;
}

INLINE nd_group groups_from(nd_group many, int first, int groups) {
    return (nd_group){many.first + first, smaller(many.count - first, groups * LANES)};
}

INLINE view view_of_group(const flat_group *all, int group) {
    view x = all->view;
    x.at += group * all->step;
    return x;
}

typedef struct block {
    vscalar *at;
    ptrdiff_t pitch; /* the vectors from one column to the next */
} block;

static inline int vectors_for(int rows) { return (rows + LANES - 1) / LANES; }

/* A pitch at which the elements of a row spread over the cache's sets. */
static inline ptrdiff_t pitch_for(int rows) {
    int vectors = vectors_for(rows);
    return vectors * sizeof(vscalar) % 512 == 0 ? vectors + 1 : vectors;
}

INLINE vscalar *column_of(block a, ptrdiff_t column) { return a.at + column * a.pitch; }

/* What lies from row vector * LANES and from a column on. */
INLINE block block_from(block a, int vector, int column) {
    return (block){column_of(a, column) + vector, a.pitch};
}

/* The real part of a column's element. Its imaginary part is LANES further on. */
INLINE real *element_of(const vscalar *column, ptrdiff_t row) {
    return (real *)column + row + (ND_COMPLEX ? row & -LANES : 0);
}

/* A column's element, in every lane. */
INLINE vscalar s_broadcast(const vscalar *column, ptrdiff_t row) {
    const real *at = element_of(column, row);
    return s_make(v_all(at[0]), v_all(at[ND_COMPLEX ? LANES : 0]));
}

/* Sets a column's element from lane 0. */
INLINE void s_set(vscalar *column, ptrdiff_t row, vscalar x) {
    real *at = element_of(column, row);
    at[0] = s_real(x)[0];
    if (ND_COMPLEX) at[LANES] = s_imag(x)[0];
}

/* The lanes of a column's vector that hold this row or later ones. */
INLINE vmask rows_from(int row, int vector) {
    return v_less_equal(v_all((real)(row - vector * LANES)), v_lane_numbers());
}

/* Moves matrix `index` of the batch. Packing fills each column's last vector with zeros. */
void pack_block(block to, const nd_operand *from, int64_t index);
void unpack_block(const nd_operand *to, int64_t index, block from);

/* Of row_vectors * LANES rows and column_vectors * LANES columns, into another block. */
void transpose_block(block to, block from, int row_vectors, int column_vectors);

#endif
