/* The launches that make up the blocked factorisations and solves. None waits, or allocates. */
#ifndef ND_FASTSOLVE_PANELS_H
#define ND_FASTSOLVE_PANELS_H

#include "launcher.h"
#include "panel_flags.h"

/* A batch, and where its launches go. */
typedef struct nd_panels {
    nd_launcher *launcher;
    const nd_context *context;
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

/* The workspace of a Cholesky factorisation, for each matrix. */
size_t nd_panels_cholesky_bytes(const nd_operand *a);

/* `a` and `l` may be the same. Flags: WRITE_NAN, WRITE_ZEROS and ALL_AT_ONCE. */
nd_status nd_panels_cholesky(nd_panels self, nd_operand a, nd_operand l, nd_operand info, int flags,
                             void *workspace);

/* Dense, column-major matrices at `*next`, which moves past them. */
nd_operand nd_panels_carve(char **next, nd_dtype dtype, int64_t rows, int64_t columns,
                           int64_t batch);

#endif
