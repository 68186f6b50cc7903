/* The launches that make up the blocked factorisations and solves. None waits, or allocates. */
#ifndef ND_FASTSOLVE_PANELS_H
#define ND_FASTSOLVE_PANELS_H

#include "panel_flags.h"
#include "walk.h"

/* A batch, and where its launches go. */
typedef struct nd_panels {
    const nd_walk *walk;
    int64_t batch;
} nd_panels;

/* The variant that these launches use for matrices like `a`. */
nd_kernel_name nd_panels_kernel(nd_kernel_id id, const nd_operand *a);

/* An operand whose dtype is ND_DTYPE_NONE is done without, where that is allowed. */
typedef struct nd_lu_operands {
    nd_operand factors, pivots;
    nd_operand shifts; /* an i32 for each row, for the kernels' own use */
} nd_lu_operands;

/* Copies `a` to the factors, unless it is absent and they hold it already, and fills in the shifts
 * unless they are absent. */
nd_status nd_panels_survey(nd_panels self, nd_operand a, const nd_lu_operands *lu);

/* After the survey. Gives U and the pivots, which is enough for a determinant. */
nd_status nd_panels_eliminate(nd_panels self, const nd_lu_operands *lu, bool scales_rows);

/* Factorises the columns from `begin` up to `end`, which are up to date, of one matrix with any
 * number of rows. All columns from `left` on take their exchanges. Declines if no cluster holds the
 * rows. `begin` and `left` are multiples of 8. */
nd_status nd_panels_eliminate_block(nd_panels self, const nd_lu_operands *lu, int64_t begin,
                                    int64_t end, int64_t left);

/* One matrix of any order, whose lu.shifts hold the survey's exponents. The rest is optional. */
typedef struct nd_system {
    nd_lu_operands lu;
    nd_operand sides, shifts;
    bool inverts; /* the sides start as the identity, as it is after the exchanges */
} nd_system;

/* These two are the kernels of large_system.cuh. */
nd_status nd_panels_scale_system(nd_panels self, const nd_system *system, nd_operand b);
nd_status nd_panels_finish_system(nd_panels self, const nd_system *system, nd_operand x,
                                  nd_operand info, int flags);

/* Completes L. `info` may be absent. */
nd_status nd_panels_finish_lu(nd_panels self, const nd_lu_operands *lu, nd_operand info);

/* `results` are the value, the sign and the logarithm, any of which may be absent. */
nd_status nd_panels_determinant(nd_panels self, const nd_lu_operands *lu,
                                const nd_operand results[3]);

typedef struct nd_substitution {
    nd_kernel_id kernel; /* ND_KERNEL_SUBSTITUTE, or one of the two that begin so */
    nd_lu_operands lu;   /* only the factors are needed */
    nd_operand b, x;     /* they may be the same; without b, x is the inverse */
    nd_operand info;     /* optional: as by GETRF */
    nd_operand alpha;    /* optional, and else `number`, for the flag MULTIPLY */
    double number[2];
    int sweeps[2], flags;
} nd_substitution;

nd_status nd_panels_substitute(nd_panels self, const nd_substitution *solve);

/* x = T^-1 x, for the triangle of one matrix `a`, of any order, that the sweep names. It is neither
 * transposed nor conjugated. */
nd_status nd_panels_solve_triangle(nd_walk *walk, nd_operand a, nd_operand x, int sweep);

/* The workspace of a Cholesky factorisation, for each matrix. */
size_t nd_panels_cholesky_bytes(const nd_operand *a);

enum { ND_CHOLESKY_PANEL = 32 };

/* With `a`, l becomes its lower triangle. With `info` instead, all NaN unless that is 0. */
nd_status nd_panels_fill_cholesky(nd_panels self, nd_operand l, nd_operand a, nd_operand info);

/* Makes the columns from `begin` up to `end`, which are up to date, and start at a whole panel. The
 * last diagonal square may stay in the workspace until the next columns are made. `a` and `l` may
 * be the same. Flags: WRITE_NAN, WRITE_ZEROS and ALL_AT_ONCE. */
nd_status nd_panels_cholesky_block(nd_panels self, nd_operand a, nd_operand l, nd_operand info,
                                   int flags, void *workspace, int64_t begin, int64_t end);

static inline int nd_panels_nan_flag(const nd_call *call) {
    return ND_HAS(call, wants_nan) && call->wants_nan ? ND_PANELS_WRITE_NAN : 0;
}

/* Dense, column-major matrices at `*next`, which moves past them. */
nd_operand nd_panels_carve(char **next, nd_dtype dtype, int64_t rows, int64_t columns,
                           int64_t batch);

#endif
