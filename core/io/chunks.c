#include "chunks.h"

#include <nd/ops.h>
#include <nd/transfer.h>
#include <nd/view.h>
#include <stdlib.h>

enum { CHUNK_BYTES = 8 << 20 };

nd_status nd_chunks_open(nd_chunks *chunks, const nd_array *array, nd_dtype dtype, nd_order order) {
    *chunks = (nd_chunks){.dtype = dtype, .capacity = CHUNK_BYTES / (int64_t)nd_dtype_size(dtype)};
    if (chunks->capacity > nd_array_size(array)) chunks->capacity = nd_array_size(array);
    chunks->data = malloc((size_t)chunks->capacity * nd_dtype_size(dtype) + 1);
    if (!chunks->data) return nd_fail_no_memory();
    int rank = nd_array_rank(array), axes[ND_MAX_RANK];
    for (int i = 0; i < rank; i++) axes[i] = order == ND_ORDER_F ? rank - 1 - i : i;
    chunks->array = nd_permute(array, rank, axes);
    return chunks->array ? ND_OK : nd_error_code();
}

static nd_status read_whole(nd_chunks *chunks, const nd_array *part) {
    chunks->count = (size_t)nd_array_size(part);
    bool widen = nd_array_dtype(part) != chunks->dtype;
    nd_array *widened = widen ? nd_astype(part, chunks->dtype) : NULL;
    nd_status status =
        nd_read(widen ? widened : part, chunks->data, chunks->count * nd_dtype_size(chunks->dtype));
    nd_release(widened);
    return status;
}

/* Reads as many whole rows as fit, from element `start`, or else a part of one row. */
static nd_status read_from(nd_chunks *chunks, const nd_array *array, int64_t start) {
    if (!array) return nd_error_code();
    if (nd_array_size(array) <= chunks->capacity) return read_whole(chunks, array);
    int64_t row_size = nd_array_size(array) / nd_array_shape(array)[0];
    int64_t row = start / row_size, step = chunks->capacity / row_size;
    nd_array *part = step ? nd_slice(array, 0, row, row + step, 1) : nd_select(array, 0, row);
    nd_status status = read_from(chunks, part, start % row_size);
    nd_release(part);
    return status;
}

nd_status nd_chunks_next(nd_chunks *chunks) {
    chunks->count = 0;
    if (chunks->done == nd_array_size(chunks->array)) return ND_OK;
    ND_TRY(read_from(chunks, chunks->array, chunks->done));
    chunks->done += (int64_t)chunks->count;
    return ND_OK;
}

void nd_chunks_close(nd_chunks *chunks) {
    nd_release(chunks->array);
    free(chunks->data);
    *chunks = (nd_chunks){0};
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
