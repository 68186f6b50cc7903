/* The operands, integers and flags of the Householder route's kernels, on which the host and the
 * kernels agree. Columns with an exponent are stored divided by 2 to that power.
 *
 * In the first three kernels, blockIdx.z chooses a piece of the matrix: an even share of the rows
 * of every operand but the GIVEN exponents. In a cluster it instead chooses a tile's worth of
 * the rows of one whole matrix. */
#ifndef ND_FASTSOLVE_HOUSEHOLDER_STEPS_H
#define ND_FASTSOLVE_HOUSEHOLDER_STEPS_H

/* factor_panel: the launch with a START of 0 scales [A SIDES] into FACTORS. A later one applies
 * reflectors DONE up to START to the columns from COLUMN on. Then the first tile is factored. */
enum {
    ND_PANEL_A,
    ND_PANEL_SIDES, /* optional */
    ND_PANEL_FACTORS,
    ND_PANEL_TAU,       /* a row for each reflector to be made; absent for none */
    ND_PANEL_EXPONENTS, /* i32, for each column of FACTORS */
    ND_PANEL_SQUARES,   /* real, optional: the squared length of each scaled column of A */
    ND_PANEL_GIVEN      /* optional: the exponents of [A SIDES] */
};
enum { ND_PANEL_DONE, ND_PANEL_START, ND_PANEL_COLUMN };

/* apply_reflectors: TARGET = Q SOURCE, where SOURCE has zeros in any rows that it lacks. Integer 0
 * holds the flags. */
enum {
    ND_REFLECT_FACTORS,
    ND_REFLECT_TAU,
    ND_REFLECT_SOURCE, /* absent for the identity; may be TARGET */
    ND_REFLECT_TARGET,
    ND_REFLECT_GIVEN /* optional: the exponents of SOURCE */
};
enum {
    ND_REFLECT_ADJOINT = 1,
    ND_REFLECT_CONJUGATE = 2, /* of Q, element by element */
    ND_REFLECT_SIGNS = 4      /* the identity has the signs of FACTORS' diagonal */
};

/* copy_columns: integer 0 says what becomes TARGET. A thread takes a run of columns in one row. */
enum { ND_COPY_RUN = 4 };
enum {
    ND_COPY_SOURCE,
    ND_COPY_TARGET,
    ND_COPY_EXPONENTS, /* optional: those of SOURCE */
    ND_COPY_GIVEN      /* optional: those that TARGET is to have */
};
enum {
    ND_COPY_ALL,
    ND_COPY_FACTORS, /* the exponents do not apply below the diagonal */
    ND_COPY_UPPER,   /* zeros below the diagonal */
    ND_COPY_R        /* the same, with rows negated where the diagonal is negative */
};

/* block_reflector_step: integer 0 says which. */
enum { ND_BLOCK_TARGET, ND_BLOCK_OTHER, ND_BLOCK_TAU };
enum {
    /* TARGET's upper triangle moves to OTHER, and becomes that of V. A reflector that is the
     * identity gets a vector of zeros. */
    ND_BLOCK_UNCOVER,
    ND_BLOCK_COVER,
    /* TARGET is V^H V. Its lower triangle becomes the inverse of T^H, and OTHER's upper that of T.
     */
    ND_BLOCK_INVERSES,
    ND_BLOCK_SIGNS /* TARGET becomes the identity, with the signs of OTHER's diagonal */
};

enum { ND_MOST_FIT_ORDER = 1024 };

/* solve_triangle and settle_fit. */
enum {
    ND_FIT_FACTORS,   /* k x k: the triangle */
    ND_FIT_SIDES,     /* k x r */
    ND_FIT_SOLUTION,  /* k x r */
    ND_FIT_EXPONENTS, /* k of the triangle, then r of SIDES, which settle_fit makes SOLUTION's */
    ND_FIT_SQUARES,   /* real, k x ND_SQUARES_COUNT */
    ND_FIT_ROWS,      /* (k + r) x k, for settle_fit to work in; k rows more if WIDE and WEIGHS */
    ND_FIT_INFO,      /* of settle_fit */
    ND_FIT_MARKS = ND_FIT_ROWS /* i32 */
};
enum {
    ND_FIT_WIDE,   /* A is wide, and FACTORS are those of its transpose */
    ND_FIT_WEIGHS, /* a singular value is measured against the columns that its vector combines */
    ND_FIT_DEFERS  /* settle_fit only marks the matrices that need an SVD */
};

/* The squared lengths of the columns of A, of the triangle's inverse, and of that inverse once A's
 * columns have length 1. */
enum { ND_SQUARES_A, ND_SQUARES_INVERSE, ND_SQUARES_WEIGHED, ND_SQUARES_COUNT };

/* gather_triangles and apply_svds work on the listed matrices. The operands that have a place for
 * each of those hold the places side by side, in one matrix. ND_FIT_WIDE is as above. */
enum { ND_GATHER_FACTORS, ND_GATHER_EXPONENTS, ND_GATHER_LIST, ND_GATHER_TRIANGLES };
enum {
    ND_SVDS_LIST,
    ND_SVDS_VECTORS, /* U and VH in each place */
    ND_SVDS_VALUES,
    ND_SVDS_FAILURES,
    ND_SVDS_SIDES,
    ND_SVDS_SOLUTION,
    ND_SVDS_INFO
};

#endif
