/* The workspace of one call on a large route, and the steps that the routes are made of. All their
 * arithmetic is in f64 or c128, which gives single precision digits to spare and keeps TF32 out.
 *
 * Any step may return ND_DECLINED, which hands the whole call back. */
#ifndef ND_FASTSOLVE_WORK_H
#define ND_FASTSOLVE_WORK_H

#include "route.h"
#include "views.h"

#define ND_ROUNDOFF 0x1p-53

/* What the host learns from the device: LAPACK's verdicts, and lists of a number per column. */
enum { ND_REPORT_LISTS = 3 };
typedef struct nd_report {
    int cholesky_info, eigen_info;
    double lists[];
} nd_report;

typedef struct nd_large_work {
    nd_launcher *launcher;
    nd_context *context;
    nd_dtype dtype;        /* f64 or c128 */
    bool single;           /* the results will be rounded to f32 or c64 */
    int64_t rows, columns; /* m, and n, which is also the length of the report's lists */
    nd_report *device_report, *report;

    /* For the two LAPACK steps. Each has its own on the host, as no wait lies between them. */
    nd_plan lapack_needs;
    nd_workspace cholesky_room, eigen_room;

    /* Room for packed matrices. What a route does not need is NULL. */
    void *spare, *tall;                /* m x n */
    void *gram, *factor, *inverse, *r; /* n x n */
    void *inner_u, *inner_v, *v;       /* n x n */
    double *values;                    /* n, on the host */
    void *b, *x;                       /* m x r and n x r */
} nd_large_work;

typedef struct nd_range {
    double least, most;
} nd_range;

/* In which a call of this dtype is worked. */
static inline nd_dtype nd_work_dtype(nd_dtype dtype) {
    return dtype == ND_C64 || dtype == ND_C128 ? ND_C128 : ND_F64;
}

static inline nd_operand nd_work_matrix(const nd_large_work *work, void *room, int64_t rows,
                                        int64_t columns) {
    return nd_view_packed(room, work->dtype, rows, columns);
}

/* For calls whose matrices are of `dtype` and have n columns. */
nd_status nd_work_prepare(nd_launcher *launcher, nd_preparation *preparation, nd_dtype dtype,
                          int64_t n, bool with_eigenvectors);

/* Raises `needs` to the workspace of the two steps at the end of this file. */
nd_status nd_work_plan(nd_context *context, nd_dtype dtype, int64_t n, bool with_eigenvectors,
                       nd_plan *needs);

/* Converts between precisions and between layouts. Does nothing if both are at one address. */
nd_status nd_work_copy(const nd_large_work *work, nd_operand target, nd_operand source);

nd_status nd_work_copy_adjoint(const nd_large_work *work, nd_operand target, nd_operand source);

nd_status nd_work_scale(const nd_large_work *work, nd_operand matrix, double scale);

/* Writes 0 to one i32. */
nd_status nd_work_report_success(const nd_large_work *work, nd_operand info);

/* With D the square root of gram's diagonal: factor = D^-1 gram' D^-1 + shift I, and inverse = I.
 */
nd_status nd_work_balance(const nd_large_work *work, nd_operand gram, double shift,
                          nd_operand factor, nd_operand inverse);

/* factor = factor D and inverse = D^-1 inverse, both with zeros below the diagonal. */
nd_status nd_work_unbalance(const nd_large_work *work, nd_operand gram, nd_operand factor,
                            nd_operand inverse);

/* Gives the columns of `vectors` the signs of nd/plugin/solvers.h, and turns those of `others` with
 * them, unless its dtype is ND_DTYPE_NONE. */
nd_status nd_work_fix_signs(const nd_large_work *work, nd_operand vectors, nd_operand others);

/* c = a b */
nd_status nd_work_multiply(const nd_large_work *work, nd_operand c, nd_operand a, nd_operand b);

/* c = a^H b, where a complex `a` is column-major. */
nd_status nd_work_project(const nd_large_work *work, nd_operand c, nd_operand a, nd_operand b);

/* TRMM or TRSM on c, with an upper triangle. */
nd_status nd_work_triangular(const nd_large_work *work, uint32_t routine, uint32_t flags,
                             nd_operand c, nd_operand triangle);

/* These two fill a list of the device's report, with real parts and with moduli. */
nd_status nd_work_list_diagonal(const nd_large_work *work, int list, nd_operand matrix);
nd_status nd_work_list_sums(const nd_large_work *work, int list, nd_operand matrix,
                            bool above_diagonal);

/* Brings the report to the host, and waits for it. */
nd_status nd_work_fetch_report(const nd_large_work *work);

static inline const double *nd_work_list(const nd_large_work *work, int list) {
    return work->report->lists + list * work->columns;
}

/* Of the first `count` in a fetched list. A NaN counts as infinite. */
nd_range nd_work_range(const nd_large_work *work, int list, int64_t count);

/* Whether a sum of squares is so far inside f64's range that no term that matters was lost, and
 * that products of two such columns are safe too. */
static inline bool nd_is_safe_square(double square) {
    return square >= 0x1p-800 && square <= 0x1p800;
}

/* In place, on the lower triangle of a packed matrix. Eigenvalues ascend, and are not kept. */
nd_status nd_work_cholesky(const nd_large_work *work, nd_operand matrix);
nd_status nd_work_eigenvectors(const nd_large_work *work, nd_operand matrix);

#endif
