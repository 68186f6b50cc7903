/* Views of a batch of matrices in the device's memory. One that has no data yet keeps none. */
#ifndef ND_FASTSOLVE_VIEWS_H
#define ND_FASTSOLVE_VIEWS_H

#include <nd/plugin/dtype_table.h>
#include <nd/plugin/routine.h>

#define ND_NO_OPERAND ((nd_operand){.dtype = ND_DTYPE_NONE})

static inline nd_operand nd_view_packed(void *data, nd_dtype dtype, int64_t rows, int64_t columns) {
    return (nd_operand){data, dtype, ND_ACCESS_READ_WRITE, rows, columns, 1, rows, rows * columns};
}

static inline size_t nd_view_bytes(nd_operand x, int64_t batch) {
    return (size_t)(batch * x.rows * x.columns) * nd_dtype_describe(x.dtype)->bytes;
}

/* Rounded up, so that what follows in a workspace is aligned. */
static inline size_t nd_block_bytes(size_t bytes) {
    return (bytes + ND_BLOCK_ALIGNMENT - 1) / ND_BLOCK_ALIGNMENT * ND_BLOCK_ALIGNMENT;
}

static inline nd_operand nd_view_moved(nd_operand x, int64_t elements) {
    if (x.dtype != ND_DTYPE_NONE && x.data)
        x.data = (char *)x.data + elements * (int64_t)nd_dtype_describe(x.dtype)->bytes;
    return x;
}

/* The batch from one of its matrices on. */
static inline nd_operand nd_view_member(nd_operand x, int64_t index) {
    return nd_view_moved(x, index * x.batch_stride);
}

static inline nd_operand nd_view_block(nd_operand x, int64_t row, int64_t column, int64_t rows,
                                       int64_t columns) {
    x.rows = rows;
    x.columns = columns;
    return nd_view_moved(x, row * x.row_stride + column * x.column_stride);
}

/* What is left without the first rows and columns. */
static inline nd_operand nd_view_from(nd_operand x, int64_t row, int64_t column) {
    return nd_view_block(x, row, column, x.rows - row, x.columns - column);
}

static inline nd_operand nd_view_transposed(nd_operand x) {
    return (nd_operand){x.data, x.dtype,         x.mode,       x.columns,
                        x.rows, x.column_stride, x.row_stride, x.batch_stride};
}

static inline nd_operand nd_view_read(nd_operand x) {
    x.mode = ND_ACCESS_READ;
    return x;
}

#endif
