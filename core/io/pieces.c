#include "pieces.h"

#include <nd/ops.h>
#include <nd/transfer.h>
#include <nd/view.h>
#include <stdlib.h>

enum { PIECE_BYTES = 8 << 20 };

nd_status nd_pieces_open(nd_pieces *pieces, const nd_array *array, nd_dtype dtype, nd_order order) {
    *pieces = (nd_pieces){.dtype = dtype, .capacity = PIECE_BYTES / (int64_t)nd_dtype_size(dtype)};
    if (pieces->capacity > nd_array_size(array)) pieces->capacity = nd_array_size(array);
    pieces->data = malloc((size_t)pieces->capacity * nd_dtype_size(dtype) + 1);
    if (!pieces->data) return nd_fail_no_memory();
    int rank = nd_array_rank(array), axes[ND_MAX_RANK];
    for (int i = 0; i < rank; i++) axes[i] = order == ND_ORDER_F ? rank - 1 - i : i;
    pieces->array = nd_permute(array, rank, axes);
    return pieces->array ? ND_OK : nd_error_code();
}

static nd_status read_whole(nd_pieces *pieces, const nd_array *part) {
    pieces->count = (size_t)nd_array_size(part);
    bool widen = nd_array_dtype(part) != pieces->dtype;
    nd_array *widened = widen ? nd_astype(part, pieces->dtype) : NULL;
    nd_status status =
        nd_read(widen ? widened : part, pieces->data, pieces->count * nd_dtype_size(pieces->dtype));
    nd_release(widened);
    return status;
}

/* Reads as many whole rows as fit, from element `start`, or else a part of one row. */
static nd_status read_from(nd_pieces *pieces, const nd_array *array, int64_t start) {
    if (!array) return nd_error_code();
    if (nd_array_size(array) <= pieces->capacity) return read_whole(pieces, array);
    int64_t row_size = nd_array_size(array) / nd_array_shape(array)[0];
    int64_t row = start / row_size, step = pieces->capacity / row_size;
    nd_array *part = step ? nd_slice(array, 0, row, row + step, 1) : nd_select(array, 0, row);
    nd_status status = read_from(pieces, part, start % row_size);
    nd_release(part);
    return status;
}

nd_status nd_pieces_next(nd_pieces *pieces) {
    pieces->count = 0;
    if (pieces->done == nd_array_size(pieces->array)) return ND_OK;
    ND_TRY(read_from(pieces, pieces->array, pieces->done));
    pieces->done += (int64_t)pieces->count;
    return ND_OK;
}

void nd_pieces_close(nd_pieces *pieces) {
    nd_release(pieces->array);
    free(pieces->data);
    *pieces = (nd_pieces){0};
}

static bool is_contiguous(const nd_array *array, nd_order order) {
    int rank = nd_array_rank(array);
    int64_t stride = 1;
    for (int i = 0; i < rank && nd_array_size(array) > 0; i++) {
        int axis = order == ND_ORDER_F ? i : rank - 1 - i;
        int64_t extent = nd_array_shape(array)[axis];
        if (extent > 1 && nd_array_strides(array)[axis] != stride) return false;
        stride *= extent;
    }
    return true;
}

nd_file_layout nd_npy_layout_of(const nd_array *array) {
    nd_dtype dtype = nd_array_dtype(array);
    bool fortran = is_contiguous(array, ND_ORDER_F) && !is_contiguous(array, ND_ORDER_C);
    nd_file_layout layout = {.dtype = dtype == ND_BF16 ? ND_F32 : dtype,
                             .order = fortran ? ND_ORDER_F : ND_ORDER_C,
                             .rank = nd_array_rank(array)};
    for (int axis = 0; axis < layout.rank; axis++) layout.shape[axis] = nd_array_shape(array)[axis];
    return layout;
}
