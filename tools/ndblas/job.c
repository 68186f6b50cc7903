/* A matrix travels as panels of columns. Each has a rectangle that is copied straight from or to
 * the caller's memory, and a block that passes through memory of our own: the square on the
 * diagonal of a triangle, or all of a small matrix. */
#include "job.h"

#include <stdlib.h>
#include <string.h>

enum { PANEL_COLUMNS = 256, SMALL_BYTES = 1 << 20, TASK_BYTES = 256 << 10 };

typedef enum direction { TO_DEVICE, TO_HOST } direction;

typedef struct window {
    int64_t row, column, rows, columns;
} window;

ndblas_matrix ndblas_whole(const ndblas_job *job, void *data, int64_t rows, int64_t columns,
                           int64_t pitch) {
    return (ndblas_matrix){job->dtype, data, rows, columns, .pitch = pitch};
}

ndblas_matrix ndblas_vector(nd_dtype dtype, void *data, int64_t length) {
    return (ndblas_matrix){dtype, data, length, 1, .pitch = length};
}

ndblas_matrix ndblas_triangle(const ndblas_call *call, void *data, int64_t order, int64_t pitch) {
    const ndblas_routine *routine = call->routine;
    return (ndblas_matrix){
        routine->dtype,    data, order, order, pitch, call->uplo, call->diag == 'U',
        routine->hermitian};
}

static char *element(const ndblas_matrix *matrix, int64_t row, int64_t column) {
    return matrix->data + (size_t)(column * matrix->pitch + row) * nd_dtype_size(matrix->dtype);
}

/* The blocks lie side by side, in a matrix with this many rows. */
static int64_t block_rows(const ndblas_matrix *matrix) {
    if (matrix->triangle) return ndblas_smaller(matrix->rows, PANEL_COLUMNS);
    bool is_small =
        (size_t)(matrix->rows * matrix->columns) <= SMALL_BYTES / nd_dtype_size(matrix->dtype);
    return is_small ? matrix->rows : 0;
}

static int64_t panel_columns(const ndblas_matrix *matrix) {
    return matrix->triangle ? PANEL_COLUMNS : matrix->columns;
}

static window block_of(const ndblas_matrix *matrix, int64_t first) {
    int64_t columns = ndblas_smaller(panel_columns(matrix), matrix->columns - first);
    return (window){first, first, matrix->triangle ? columns : block_rows(matrix), columns};
}

static window rectangle_of(const ndblas_matrix *matrix, int64_t first) {
    window block = block_of(matrix, first);
    int64_t below = block.row + block.rows;
    return matrix->triangle == 'U' ? (window){0, first, first, block.columns}
                                   : (window){below, first, matrix->rows - below, block.columns};
}

/* `held` is NULL if the matrix has no blocks. */
static nd_status hold(const ndblas_matrix *matrix, char **held) {
    size_t count = (size_t)(block_rows(matrix) * matrix->columns);
    *held = count ? calloc(count, nd_dtype_size(matrix->dtype)) : NULL;
    if (*held || count == 0) return ND_OK;
    return nd_error_set(ND_ERROR_OUT_OF_MEMORY, "out of host memory");
}

/* The rows of a column that belong to the matrix, among those from `first` up to `end`. */
static window run_of(const ndblas_matrix *matrix, int64_t column, int64_t first, int64_t end) {
    if (matrix->triangle == 'L') first = column + matrix->unit;
    if (matrix->triangle == 'U') end = column + !matrix->unit;
    return (window){first, column, end - first, 1};
}

static void copy_blocks_on_host(const ndblas_matrix *matrix, char *held, direction way) {
    size_t size = nd_dtype_size(matrix->dtype);
    int64_t pitch = block_rows(matrix);
    for (int64_t column = 0; held && column < matrix->columns; column++) {
        window block = block_of(matrix, column - column % panel_columns(matrix));
        window run = run_of(matrix, column, block.row, block.row + block.rows);
        char *own = held + (size_t)(column * pitch + run.row - block.row) * size;
        char *theirs = element(matrix, run.row, column);
        if (matrix->hermitian && way == TO_HOST)
            memset(own + (size_t)(column - run.row) * size + size / 2, 0, size / 2);
        memcpy(way == TO_HOST ? theirs : own, way == TO_HOST ? own : theirs,
               (size_t)run.rows * size);
        if (matrix->hermitian && way == TO_DEVICE)
            memset(own + (size_t)(column - run.row) * size + size / 2, 0, size / 2);
    }
}

static nd_status copy_window(const nd_array *array, window part, void *data, int64_t pitch,
                             direction way) {
    if (part.rows == 0) return ND_OK;
    nd_wrap_options options = {.size = sizeof options, .strides = (int64_t[]){1, pitch}};
    nd_array *host = nd_wrap_ex(nd_array_runtime(array), nd_array_dtype(array), 2,
                                (int64_t[]){part.rows, part.columns}, data, &options);
    nd_array *rows = nd_slice(array, 0, part.row, part.row + part.rows, 1);
    nd_array *view = nd_slice(rows, 1, part.column, part.column + part.columns, 1);
    nd_status status = way == TO_HOST ? nd_assign(host, view) : nd_assign(view, host);
    nd_release(view);
    nd_release(rows);
    nd_release(host);
    return status;
}

static nd_status copy_blocks(const nd_array *array, const ndblas_matrix *matrix, char *held,
                             direction way) {
    ndblas_matrix blocks = {matrix->dtype, held, .pitch = block_rows(matrix)};
    for (int64_t first = 0; held && first < matrix->columns; first += panel_columns(matrix))
        NDBLAS_TRY(copy_window(array, block_of(matrix, first), element(&blocks, 0, first),
                               blocks.pitch, way));
    return ND_OK;
}

static nd_status copy_rectangles(const nd_array *array, const ndblas_matrix *matrix,
                                 direction way) {
    for (int64_t first = 0; first < matrix->columns; first += panel_columns(matrix)) {
        window part = rectangle_of(matrix, first);
        NDBLAS_TRY(copy_window(array, part, element(matrix, part.row, first), matrix->pitch, way));
    }
    return ND_OK;
}

nd_array *ndblas_blank(const ndblas_job *job, ndblas_matrix matrix) {
    return nd_empty_ex(job->rt, matrix.dtype, 2, (int64_t[]){matrix.rows, matrix.columns},
                       ND_ORDER_F, 0);
}

nd_array *ndblas_upload(const ndblas_job *job, ndblas_matrix matrix) {
    nd_array *array = ndblas_blank(job, matrix);
    char *held;
    if (!array || hold(&matrix, &held) != ND_OK) return NULL;
    copy_blocks_on_host(&matrix, held, TO_DEVICE);
    nd_status status = copy_blocks(array, &matrix, held, TO_DEVICE);
    free(held);
    return status == ND_OK && copy_rectangles(array, &matrix, TO_DEVICE) == ND_OK ? array : NULL;
}

typedef struct backup_copy {
    const ndblas_result *result;
    bool restores;
    int64_t task_columns;
} backup_copy;

static size_t column_bytes(const ndblas_matrix *matrix) {
    return (size_t)matrix->rows * nd_dtype_size(matrix->dtype);
}

static void copy_backup_columns(void *argument, int slot, int64_t index) {
    (void)slot;
    const backup_copy *copy = argument;
    const ndblas_matrix *matrix = &copy->result->target;
    const ndblas_matrix backup = {matrix->dtype, copy->result->backup->data, .pitch = matrix->rows};
    int64_t end = ndblas_smaller((index + 1) * copy->task_columns, matrix->columns);
    for (int64_t column = index * copy->task_columns; column < end; column++) {
        window part = rectangle_of(matrix, column - column % panel_columns(matrix));
        if (part.rows == 0) continue;
        char *theirs = element(matrix, part.row, column), *own = element(&backup, part.row, column);
        memcpy(copy->restores ? theirs : own, copy->restores ? own : theirs,
               (size_t)part.rows * nd_dtype_size(matrix->dtype));
    }
}

static void copy_backup(const ndblas_result *result, bool restores) {
    const ndblas_matrix *matrix = &result->target;
    backup_copy copy = {result, restores, (int64_t)(TASK_BYTES / column_bytes(matrix)) + 1};
    ndblas_backup_copy(column_bytes(matrix) * (size_t)matrix->columns, copy_backup_columns, &copy,
                       (matrix->columns - 1) / copy.task_columns + 1);
}

nd_status ndblas_deliver(ndblas_job *job, const nd_array *array, ndblas_matrix target,
                         bool over_input) {
    if (nd_array_rank(array) == 1) array = nd_expand_dims(array, 1);
    /* The download is then a plain copy, which needs neither a kernel nor memory on the device. */
    if (array && (nd_array_strides(array)[0] != 1 || nd_array_dtype(array) != target.dtype))
        array = nd_copy_ex(array, target.dtype, ND_ORDER_F);
    NDBLAS_TRY(nd_eval(array));
    int place = job->result_count++;
    ndblas_result *result = &job->results[place];
    *result = (ndblas_result){array, target, NULL, NULL};
    if (!over_input || block_rows(&target) == target.rows) return ND_OK;
    result->backup = ndblas_backup_take(place, column_bytes(&target) * (size_t)target.columns);
    if (!result->backup)
        return nd_error_set(ND_ERROR_OUT_OF_MEMORY, "out of host memory for a copy of the input");
    copy_backup(result, false);
    return ND_OK;
}

/* Reading any part waits for the work that made the whole, and shows its failure. */
static nd_status await(ndblas_result *result) {
    NDBLAS_TRY(nd_check(result->array));
    NDBLAS_TRY(hold(&result->target, &result->held));
    if (result->held) return copy_blocks(result->array, &result->target, result->held, TO_HOST);
    double real, imag;
    return nd_item_complex(nd_select(nd_select(result->array, 1, 0), 0, 0), &real, &imag);
}

/* The result is still on the device, so a passing fault costs only another copy. */
static nd_status download_rectangles(const ndblas_result *result) {
    if (copy_rectangles(result->array, &result->target, TO_HOST) == ND_OK) return ND_OK;
    return copy_rectangles(result->array, &result->target, TO_HOST);
}

nd_status ndblas_commit(ndblas_job *job) {
    ndblas_result *first = job->results, *end = first + job->result_count;
    for (ndblas_result *result = first; result < end; result++) NDBLAS_TRY(await(result));
    for (ndblas_result *result = first; result < end; result++) {
        nd_status status = download_rectangles(result);
        if (status == ND_OK) continue;
        for (const ndblas_result *begun = first; begun <= result; begun++)
            if (begun->backup) copy_backup(begun, true);
        return status;
    }
    for (ndblas_result *result = first; result < end; result++)
        copy_blocks_on_host(&result->target, result->held, TO_HOST);
    return ND_OK;
}

void ndblas_finish(ndblas_job *job) {
    for (int place = 0; place < job->result_count; place++) {
        free(job->results[place].held);
        ndblas_backup_give_back(place, job->results[place].backup);
    }
}
