/* The product kernel, with a tile of C in registers, for both forms of packing.h. */
#ifndef ND_SIMD_MULTIPLY_H
#define ND_SIMD_MULTIPLY_H

#include "packing.h"

#define multiply_blocks TYPED(nd_multiply_blocks)
#define multiply_groups TYPED(nd_multiply_groups)

typedef enum product_use { SET_PRODUCT, ADD_PRODUCT, SUBTRACT_PRODUCT } product_use;

/* The right factor of blocks, whose elements are read one at a time. Element (k, j) is at
 * k * row_step + (k & row_gaps) + j * column_step + (j & column_gaps), where k and j count from
 * first_row and first_column. The gaps step over the imaginary vectors of a complex block. */
typedef struct right_factor {
    const real *at;
    ptrdiff_t row_step, column_step, row_gaps, column_gaps, imaginary_offset;
    int first_row, first_column;
    bool conjugate;
} right_factor;

/* What lies from any element of a block on. */
INLINE right_factor part_of(block b, int row, int column) {
    return (right_factor){.at = (const real *)b.at,
                          .row_step = 1,
                          .column_step = b.pitch * LANES * PARTS,
                          .row_gaps = ND_COMPLEX ? -LANES : 0,
                          .imaginary_offset = LANES,
                          .first_row = row,
                          .first_column = column};
}

/* The adjoint of part_of(b, row, column). */
INLINE right_factor adjoint_of(block b, int row, int column) {
    return (right_factor){.at = (const real *)b.at,
                          .row_step = b.pitch * LANES * PARTS,
                          .column_step = 1,
                          .column_gaps = ND_COMPLEX ? -LANES : 0,
                          .imaginary_offset = LANES,
                          .first_row = column,
                          .first_column = row,
                          .conjugate = true};
}

/* C has `vectors` * LANES rows, and A has `depth` columns. */
void multiply_blocks(block c, product_use use, block a, const right_factor *b, int vectors,
                     int columns, int depth);

/* For groups, where C and A are column-major with the blocks' pitches. Element (k, j) of B is
 * b[k * row_step + j * column_step], or its conjugate. */
typedef struct group_factor {
    const vscalar *at;
    ptrdiff_t row_step, column_step;
    bool conjugate;
} group_factor;

void multiply_groups(block c, product_use use, block a, const group_factor *b, int rows,
                     int columns, int depth);

#endif
