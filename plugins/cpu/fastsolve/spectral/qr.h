/* The QR factorisation, with each column scaled by its own power of two. */
#ifndef ND_SIMD_QR_H
#define ND_SIMD_QR_H

#include "reflectors.h"

typedef struct qr_work {
    reflectors q;
    block basis;
    vreal *diagonal, *units;
} qr_work;

INLINE qr_work take_qr_work(arena *memory, const nd_call *call) {
    const nd_operand *a = &call->operands[ND_QR_A], *q = &call->operands[ND_QR_Q];
    int m = (int)a->rows, n = (int)a->columns, k = smaller(m, n);
    qr_work work = {.q = take_reflectors(memory, m, n)};
    work.basis = take_matrix(memory, m, is_wanted(q) ? (int)q->columns : 0);
    work.diagonal = take_reals(memory, k);
    work.units = take_reals(memory, n);
    return work;
}

/* Later reflectors leave a column of the identity alone. */
static void form_q(const qr_work *work, int columns) {
    const reflectors *q = &work->q;
    for (int first = 0; first < columns; first += PANEL) {
        int end = smaller(first + PANEL, columns);
        for (int j = first; j < end; j++) {
            vscalar *column = column_of(work->basis, j);
            clear(column, q->rows);
            column[j] = j < q->count ? s_from_real(sign_of(work->diagonal[j])) : s_one();
        }
        reflect_range(q, 0, smaller(end, q->count), false, block_from(work->basis, 0, first),
                      end - first);
    }
}

/* Overwrites the reflectors, and the diagonal by its signs. */
static void form_r(const qr_work *work, int rows, int columns) {
    int k = work->q.count;
    for (int j = 0; j < columns; j++) {
        vscalar *column = column_of(work->q.vectors, j);
        vreal unit = work->units[j];
        for (int i = 0; i < smaller(j, k); i++)
            column[i] = s_scale_add(s_scale(column[i], unit), unit * work->diagonal[i], s_zero());
        if (j >= k) continue;
        column[j] = s_from_real(v_abs(work->diagonal[j]) * unit * unit);
        work->diagonal[j] = sign_of(work->diagonal[j]);
        clear(column + j + 1, rows - j - 1);
    }
}

static void qr_kernel(const nd_call *call, nd_group group, void *scratch) {
    const nd_operand *q = &call->operands[ND_QR_Q], *r = &call->operands[ND_QR_R];
    qr_work work = take_qr_work(&(arena){scratch, 0}, call);
    block a = work.q.vectors;
    int n = (int)r->columns;
    pack_group(a.at, 1, a.pitch, &call->operands[ND_QR_A], group);
    for (int j = 0; j < n; j++) work.units[j] = scale_column(column_of(a, j), work.q.rows).out;
    triangulate(&work.q, n, work.diagonal);
    if (is_wanted(q)) {
        form_q(&work, (int)q->columns);
        unpack_group(q, group, work.basis.at, 1, work.basis.pitch);
    }
    form_r(&work, (int)r->rows, n);
    unpack_group(r, group, a.at, 1, a.pitch);
}

#endif
