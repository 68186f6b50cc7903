/* Views of a batch of matrices. One that has no data yet keeps none. */
#ifndef ND_FASTSOLVE_HOUSEHOLDER_VIEWS_H
#define ND_FASTSOLVE_HOUSEHOLDER_VIEWS_H

#include <nd/plugin/dtype_table.h>
#include <nd/plugin/routine.h>

static inline nd_operand nd_view_moved(nd_operand x, int64_t elements) {
    if (x.dtype != ND_DTYPE_NONE && x.data)
        x.data = (char *)x.data + elements * (int64_t)nd_dtype_describe(x.dtype)->bytes;
    return x;
}

static inline nd_operand nd_view_block(nd_operand x, int64_t row, int64_t column, int64_t rows,
                                       int64_t columns) {
    x.rows = rows;
    x.columns = columns;
    return nd_view_moved(x, row * x.row_stride + column * x.column_stride);
}

static inline nd_operand nd_view_turned(nd_operand x) {
    return (nd_operand){x.data, x.dtype,         x.mode,       x.columns,
                        x.rows, x.column_stride, x.row_stride, x.batch_stride};
}

static inline nd_operand nd_view_read(nd_operand x) {
    x.mode = ND_ACCESS_READ;
    return x;
}

#endif
