#include "oversize.h"

#include "external.h"
#include "matrices.h"
#include "queue.h"
#include "region.h"
#include "tiling.h"

#include <inttypes.h>
#include <math.h>

/* With less room than this, tiles would be too slow to be of use. */
enum { MIN_BUDGET = 32 << 10, OPERANDS = 3 };

/* A tile of one operand, by its first matrix, row and column, and how many of each it has. */
typedef struct window {
    int64_t matrix, row, column;
    int64_t matrices, rows, columns;
} window;

/* Slots are ordinary arrays, so the launcher orders each stream's use of them after the others'. */
typedef struct pipeline {
    nd_invocation whole;
    nd_tiling tiling;
    nd_array *slots[OPERANDS][ND_MAX_TILE_SLOTS];
    int64_t turns[OPERANDS]; /* how many tiles the operand's slots have had */
    window current[OPERANDS];
    nd_invocation step; /* over the current slots */
} pipeline;

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

static nd_buffer *buffer_of(const nd_invocation *gemm, int operand) {
    return gemm->arrays[operand]->view.buffer;
}

/* Copies the operand's current tile between its host replica and its slot, where it is packed. */
static nd_status transfer(const pipeline *self, int operand, nd_lane lane) {
    const nd_operand *whole = &self->whole.call.operands[operand];
    const window *tile = &self->current[operand];
    bool by_columns = nd_column_pitch(whole) != 0;
    int64_t pitch = by_columns ? nd_column_pitch(whole) : nd_row_pitch(whole);
    int64_t length = by_columns ? tile->rows : tile->columns;
    int64_t lines = by_columns ? tile->columns : tile->rows, copies = tile->matrices;
    if (length == pitch || lines == 1) {
        pitch = length *= lines;
        lines = 1;
    }
    if (lines == 1 && whole->batch_stride > length) pitch = whole->batch_stride;
    if (whole->batch_stride == lines * pitch) {
        lines *= copies;
        copies = 1;
    }
    if (length == pitch) {
        pitch = length *= lines;
        lines = 1;
    }

    size_t bytes = nd_dtype_bytes(whole->dtype), line_bytes = (size_t)length * bytes;
    int64_t origin = self->whole.arrays[operand]->view.offset + self->whole.offsets[operand] +
                     tile->row * whole->row_stride + tile->column * whole->column_stride;
    for (int64_t i = 0; i < copies; i++) {
        nd_region host = {buffer_of(&self->whole, operand), ND_HOST,
                          (size_t)(origin + (tile->matrix + i) * whole->batch_stride) * bytes,
                          (size_t)pitch * bytes};
        nd_region slot = {buffer_of(&self->step, operand), self->whole.device,
                          (size_t)(i * lines) * line_bytes, line_bytes};
        bool up = lane == ND_LANE_UPLOAD;
        nd_status status = nd_region_copy(self->whole.device, lane, up ? slot : host,
                                          up ? host : slot, line_bytes, (size_t)lines);
        ND_TRY(nd_fail_in(self->whole.operation, status));
    }
    return ND_OK;
}

/* Gives the tile the operand's next slot, unless it is in the current one. Inputs are uploaded. */
static nd_status select_tile(pipeline *self, int operand, window tile) {
    const nd_operand *whole = &self->whole.call.operands[operand];
    if (whole->batch_stride == 0) {
        tile.matrix = 0;
        tile.matrices = 1;
    }
    window *current = &self->current[operand];
    if (self->turns[operand] > 0 && current->matrix == tile.matrix && current->row == tile.row &&
        current->column == tile.column)
        return ND_OK;
    *current = tile;
    self->step.arrays[operand] =
        self->slots[operand][self->turns[operand]++ % self->tiling.slots[operand]];
    self->step.offsets[operand] = 0;
    bool by_columns = nd_column_pitch(whole) != 0;
    self->step.call.operands[operand] =
        (nd_operand){.dtype = whole->dtype,
                     .mode = whole->mode,
                     .rows = tile.rows,
                     .columns = tile.columns,
                     .row_stride = by_columns ? 1 : tile.columns,
                     .column_stride = by_columns ? tile.rows : 1,
                     .batch_stride = whole->batch_stride == 0 ? 0 : tile.rows * tile.columns};
    return operand == ND_GEMM_C ? ND_OK : transfer(self, operand, ND_LANE_UPLOAD);
}

static nd_status compute_tile(pipeline *self, window c) {
    int64_t k = self->whole.call.operands[ND_GEMM_A].columns, step_k = self->tiling.tile.k;
    nd_call *step = &self->step.call;
    step->batch = c.matrices;
    ND_TRY(select_tile(self, ND_GEMM_C, c));
    for (int64_t first = 0; first < k; first += step_k) {
        int64_t depth = smaller(step_k, k - first);
        /* A goes first, since B may have to wait for its only slot. */
        ND_TRY(select_tile(self, ND_GEMM_A,
                           (window){c.matrix, c.row, first, c.matrices, c.rows, depth}));
        ND_TRY(select_tile(self, ND_GEMM_B,
                           (window){c.matrix, first, c.column, c.matrices, depth, c.columns}));
        step->beta[0] = first > 0;
        step->operands[ND_GEMM_C].mode = first > 0 ? ND_ACCESS_READ_WRITE : ND_ACCESS_WRITE;
        ND_TRY(nd_dispatch(&self->step));
    }
    return transfer(self, ND_GEMM_C, ND_LANE_DOWNLOAD);
}

static nd_gemm_extents extents_of(const nd_call *call) {
    const nd_operand *c = &call->operands[ND_GEMM_C];
    return (nd_gemm_extents){call->batch, c->rows, c->columns, call->operands[ND_GEMM_A].columns};
}

static nd_status compute_tiles(pipeline *self) {
    nd_gemm_extents whole = extents_of(&self->whole.call), tile = self->tiling.tile;
    for (int64_t matrix = 0; matrix < whole.batch; matrix += tile.batch)
        for (int64_t column = 0; column < whole.n; column += tile.n)
            for (int64_t row = 0; row < whole.m; row += tile.m)
                ND_TRY(compute_tile(self, (window){matrix, row, column,
                                                   smaller(tile.batch, whole.batch - matrix),
                                                   smaller(tile.m, whole.m - row),
                                                   smaller(tile.n, whole.n - column)}));
    return ND_OK;
}

/* Takes all the slots' memory at once, so that a lack of it shows before any work is done. */
static nd_status make_slots(pipeline *self) {
    const nd_invocation *whole = &self->whole;
    nd_runtime *rt = whole->arrays[0]->rt;
    nd_dtype dtype = whole->call.operands[0].dtype;
    nd_use uses[OPERANDS * ND_MAX_TILE_SLOTS];
    nd_task task = {whole->operation, .device = whole->device, .lane = ND_LANE_UPLOAD,
                    .uses = uses};
    for (int operand = 0; operand < OPERANDS; operand++) {
        int64_t length = (int64_t)(self->tiling.slot_bytes[operand] / nd_dtype_size(dtype));
        nd_matrices_spec spec = {whole->operation, whole->device, dtype, 1, &length, ND_ORDER_C};
        for (int i = 0; i < self->tiling.slots[operand]; i++) {
            nd_array **slot = &self->slots[operand][i];
            ND_TRY(nd_matrices_create(rt, &spec, slot));
            uses[task.use_count++] = nd_view_use(&(*slot)->view, ND_ACCESS_WRITE, whole->device);
        }
    }
    return nd_task_submit(&rt->engine, &task);
}

/* C' = B' A', which lets the tiling keep A on the device rather than B. */
static nd_invocation transposed(const nd_invocation *gemm) {
    nd_invocation result = *gemm;
    for (int to = 0; to < OPERANDS; to++) {
        int from = to == ND_GEMM_A ? ND_GEMM_B : to == ND_GEMM_B ? ND_GEMM_A : to;
        const nd_operand *operand = &gemm->call.operands[from];
        result.arrays[to] = gemm->arrays[from];
        result.offsets[to] = gemm->offsets[from];
        result.call.operands[to] = (nd_operand){.dtype = operand->dtype,
                                                .mode = operand->mode,
                                                .rows = operand->columns,
                                                .columns = operand->rows,
                                                .row_stride = operand->column_stride,
                                                .column_stride = operand->row_stride,
                                                .batch_stride = operand->batch_stride};
    }
    return result;
}

static nd_tiling tiling_of(const nd_invocation *gemm, size_t budget) {
    /* Between the chunks of a cut k, the sums would be rounded to the half type. */
    nd_dtype dtype = gemm->call.operands[0].dtype;
    return nd_tiling_choose(extents_of(&gemm->call), nd_dtype_bytes(dtype), budget,
                            !nd_dtype_is_half(dtype));
}

/* Returns ND_DECLINED if no tiling fits the budget. */
static nd_status run_within(const nd_invocation *gemm, size_t budget) {
    nd_invocation flipped = transposed(gemm);
    nd_tiling as_given = tiling_of(gemm, budget), as_flipped = tiling_of(&flipped, budget);
    bool flip = as_flipped.cost < as_given.cost;
    pipeline self = {.whole = flip ? flipped : *gemm, .tiling = flip ? as_flipped : as_given};
    if (isinf(self.tiling.cost)) return ND_DECLINED;
    self.step = self.whole;
    nd_status status = make_slots(&self);
    if (status == ND_OK) status = compute_tiles(&self);
    for (int operand = 0; operand < OPERANDS; operand++)
        for (int i = 0; i < ND_MAX_TILE_SLOTS; i++) nd_release(self.slots[operand][i]);
    return status;
}

/* On the download stream, which can at once reuse the block of an earlier result. */
static nd_status bring_to_host(const nd_invocation *gemm) {
    for (int operand = 0; operand < OPERANDS; operand++) {
        /* Tiles come straight from an external replica, which has nothing pending. */
        if (nd_buffer_is_external(buffer_of(gemm, operand))) continue;
        nd_use use = {.buffer = buffer_of(gemm, operand),
                      .place = ND_HOST,
                      .mode = operand == ND_GEMM_C ? ND_ACCESS_READ_WRITE : ND_ACCESS_READ};
        nd_task task = {gemm->operation, .device = gemm->device, .uses = &use, .use_count = 1,
                        .lane = operand == ND_GEMM_C ? ND_LANE_DOWNLOAD : ND_LANE_UPLOAD};
        ND_TRY(nd_queue_run_task(gemm->arrays[0]->rt, &task));
    }
    return ND_OK;
}

/* How much cannot be spilled, and what workspace the provider wants, shows only by trying. An
 * eighth of the limit is left for the allocator's rounding. */
static nd_status run_in_tiles(const nd_invocation *gemm, uint64_t limit) {
    ND_TRY(bring_to_host(gemm));
    nd_status status = ND_DECLINED;
    for (size_t budget = limit - limit / 8; budget >= MIN_BUDGET; budget /= 2) {
        status = run_within(gemm, budget);
        if (status != ND_ERROR_OUT_OF_MEMORY) break;
    }
    if (status != ND_DECLINED) return status;
    return nd_fail(ND_ERROR_OUT_OF_MEMORY,
                   "%s: out of memory on device %d: no tiles of %s by %s fit a limit of %" PRIu64
                   " (memory.device_limit)",
                   gemm->operation, gemm->device,
                   nd_shape_text(gemm->arrays[ND_GEMM_A]->view.shape).text,
                   nd_shape_text(gemm->arrays[ND_GEMM_B]->view.shape).text, limit);
}

/* Copies need rows or columns in runs. An input without them is packed by a kernel, if it fits. */
static nd_status pack_and_run_in_tiles(const nd_invocation *original, uint64_t limit) {
    nd_invocation gemm = *original;
    nd_array *copies[2] = {0};
    nd_status status = ND_OK;
    for (int i = ND_GEMM_A; i <= ND_GEMM_B && status == ND_OK; i++)
        if (!nd_has_layout(&gemm.call.operands[i], gemm.call.batch, ND_LAYOUT_COLUMNS_OR_ROWS))
            status = nd_dispatch_rearrange(&gemm, i, ND_LAYOUT_COLUMNS_OR_ROWS, &copies[i]);
    if (status == ND_OK) status = run_in_tiles(&gemm, limit);
    nd_release(copies[ND_GEMM_A]);
    nd_release(copies[ND_GEMM_B]);
    return status;
}

static nd_status run_whole_or_in_tiles(nd_invocation *gemm, uint64_t bytes, uint64_t limit) {
    nd_error earlier;
    nd_error_save(&earlier);
    nd_status status = bytes <= limit ? nd_dispatch(gemm) : ND_ERROR_OUT_OF_MEMORY;
    if (status != ND_ERROR_OUT_OF_MEMORY) return status;
    if (nd_recorder_of(&gemm->arrays[0]->rt->engine))
        return nd_fail(ND_ERROR_UNSUPPORTED, "%s: it cannot be recorded, as it has to run in tiles",
                       gemm->operation);
    ND_TRY(pack_and_run_in_tiles(gemm, limit));
    nd_error_restore(&earlier);
    return ND_OK;
}

nd_status nd_dispatch_gemm(nd_invocation *gemm) {
    const nd_buffer *a = buffer_of(gemm, ND_GEMM_A), *b = buffer_of(gemm, ND_GEMM_B);
    if (a->engine->works_on_host) return nd_dispatch(gemm);
    uint64_t bytes = nd_buffer_charge(a, gemm->device) +
                     (b == a ? 0 : nd_buffer_charge(b, gemm->device)) +
                     nd_buffer_charge(buffer_of(gemm, ND_GEMM_C), gemm->device);
    if (bytes <= MIN_BUDGET) return nd_dispatch(gemm);
    return run_whole_or_in_tiles(gemm, bytes, nd_engine_place(a->engine, gemm->device)->limit);
}
