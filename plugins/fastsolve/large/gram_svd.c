#include "gram_svd.h"

#include "cholesky_qr.h"
#include "provider.h"

#include <math.h>

enum { DIAGONAL, DROPPED };

/* A level settles the values down to this share of its largest. A block of norm t leaves errors of
 * eps t^2 / s_i, and each share keeps those within 16 eps s_1. The last level takes all: its errors
 * are at most sqrt(eps) t, and t is under 2^-28 s_1. */
static const double shares[] = {0x1p-4, 0x1p-8, 0x1p-16, 0};
static const double shares_for_f32[] = {0x1p-20, 0};

/* With a negated Gram matrix the vectors come in the order of descending singular values. */
static nd_status find_right_vectors(const nd_large_work *work, nd_operand block, nd_operand v) {
    ND_TRY(nd_work_project(work, v, block, block));
    ND_TRY(nd_work_list_diagonal(work, DIAGONAL, v));
    ND_TRY(nd_work_fetch_report(work));
    double largest = nd_work_range(work, DIAGONAL, v.rows).most;
    if (!nd_is_safe_square(largest)) return ND_DECLINED;
    ND_TRY(nd_work_scale(work, v, -ldexp(1, -ilogb(largest))));
    return nd_work_eigenvectors(work, v);
}

/* Relative to the largest singular value: about ten times what rounding usually leaves. */
static double allowed_error(const nd_large_work *work) {
    double terms = fmax(fmax((double)work->columns, sqrt((double)work->rows)), 64);
    return 8 * terms * (work->single ? 0x1p-30 : ND_ROUNDOFF);
}

/* Appends the leading part of r's diagonal to the `*found` values so far. */
static nd_status settle_values(const nd_large_work *work, nd_operand r, double share,
                               int64_t *found) {
    ND_TRY(nd_work_list_diagonal(work, DIAGONAL, r));
    ND_TRY(nd_work_fetch_report(work));
    if (work->report->eigen_info != 0) return ND_DECLINED;
    const double *diagonal = nd_work_list(work, DIAGONAL);
    int64_t count = 1;
    while (count < r.rows && diagonal[count] >= share * diagonal[0]) count++;
    if (count == r.rows - 1) count++;

    /* Rounding may have put close values out of order, and mending that is an error too. */
    double *values = work->values, disorder = 0;
    for (int64_t i = 0; i < count; i++, ++*found) {
        values[*found] = *found > 0 ? fmin(diagonal[i], values[*found - 1]) : diagonal[i];
        disorder = fmax(disorder, diagonal[i] - values[*found]);
    }
    r.rows = count;
    ND_TRY(nd_work_list_sums(work, DROPPED, r, true));
    ND_TRY(nd_work_fetch_report(work));
    double allowed = allowed_error(work) * values[0];
    return disorder + nd_work_range(work, DROPPED, r.columns).most <= allowed ? ND_OK : ND_DECLINED;
}

/* Multiplies the last columns of `vectors` by a smaller block's. */
static nd_status rotate_tail(const nd_large_work *work, nd_operand vectors, nd_operand rotation) {
    nd_operand tail = nd_view_from(vectors, 0, vectors.columns - rotation.rows);
    nd_operand rotated = nd_work_matrix(work, work->spare, tail.rows, tail.columns);
    ND_TRY(nd_work_multiply(work, rotated, tail, rotation));
    return nd_work_copy(work, tail, rotated);
}

/* Brings a block's right vectors into V. They get their signs first, so that U's follow. */
static nd_status extend_v(const nd_large_work *work, nd_operand right) {
    nd_operand v = nd_work_matrix(work, work->v, work->columns, work->columns);
    if (right.data == v.data) return nd_work_fix_signs(work, v, ND_NO_OPERAND);
    ND_TRY(rotate_tail(work, v, right));
    return nd_work_fix_signs(work, nd_view_from(v, 0, v.columns - right.rows), right);
}

nd_status nd_gram_svd(const nd_large_work *work, nd_operand a, bool with_vectors, nd_operand u) {
    const double *share = work->single ? shares_for_f32 : shares;
    int64_t n = a.columns, found = 0;
    for (nd_operand block = a;; share++) {
        int64_t order = n - found;
        bool outermost = found == 0;
        nd_operand right = nd_work_matrix(work, outermost ? work->v : work->inner_v, order, order);
        nd_operand left = outermost ? u : nd_work_matrix(work, work->inner_u, order, order);
        nd_operand rotated = nd_work_matrix(work, work->spare, block.rows, order);
        nd_qr_factors qr;
        ND_TRY(find_right_vectors(work, block, right));
        if (with_vectors) ND_TRY(extend_v(work, right));
        ND_TRY(nd_work_multiply(work, rotated, block, right));
        ND_TRY(nd_cholesky_qr(work, rotated, &qr));
        ND_TRY(settle_values(work, qr.r, *share, &found));
        if (with_vectors) ND_TRY(nd_work_multiply(work, left, qr.basis, qr.finisher));
        if (with_vectors && !outermost) ND_TRY(rotate_tail(work, u, left));
        if (found == n) return ND_OK;
        int64_t settled = order - (n - found);
        block = nd_view_from(qr.r, settled, settled);
    }
}
