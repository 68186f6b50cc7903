/* ND_KERNEL_REDUCE. Each tile folds to one value for each of its lines, and the tiles along a group
 * of lines combine as a tree. Few, long lines are cut into segments for threads to share. The call
 * alone fixes all three, so a result does not depend on who computed it. A float sum or product
 * that is not sound is computed again in an extended range. */
#include "engine.h"
#include "refold.h"

#include <stdlib.h>
#include <string.h>

enum {
    SHORTEST_FOLD = 16,  /* shorter lines are turned side by side, to fill the vectors */
    LEAF_CHUNKS = 8,     /* are added one after another before they join the tree */
    SEGMENT_CHUNKS = 32, /* at least */
    WANTED_TASKS = 64,
    STREAMED_POINTS = 1024
};

typedef struct reduce_job {
    const nd_program *program;
    nd_line_tiling lines;
    nd_map_loop combine;
    nd_fold_loop fold;     /* may be NULL */
    nd_locate_loop locate; /* NULL unless positions are the result */
    size_t size;           /* of a value */
    nd_float_fold floats;  /* its loops are NULL unless this is a float SUM or PROD */
    bool has_terms;        /* they are made in a pass of their own */
    int64_t segments, segment_chunks, task_size;
    size_t frame_bytes, tile_bytes, row_bytes, positions_bytes;
    size_t terms_bytes, results_bytes, totals_bytes;
    size_t partial_values_bytes; /* the shared scratch: the segments' values, then positions */
    nd_scratch scratch;
} reduce_job;

/* One thread's part of the scratch. A row has a value for each line. */
typedef struct reducer {
    const reduce_job *job;
    nd_frame frame;
    nd_tile tile;
    char *halves;        /* as large as a tile */
    int64_t *positions;  /* a row */
    char *folded;        /* a row */
    char *terms;         /* as large as a tile, if they are not the values themselves */
    char *results;       /* a row, for floats */
    nd_extended *totals; /* likewise */
    char *stack;         /* a row for each level of the tree */
} reducer;

static void combine(const reduce_job *job, void *out, const void *a, const void *b, int64_t count) {
    job->combine(out, (const void *[]){a, b}, count);
}

/* Folds `rows` rows of `width` values to one, in `work` unless there is only one. `in` may be it.
 */
static const void *halve(const reduce_job *job, char *work, const char *in, int64_t rows,
                         int64_t width) {
    size_t row_bytes = (size_t)width * job->size;
    for (; rows > 1; in = work) {
        int64_t pairs = rows / 2;
        rows -= pairs;
        combine(job, work, in, in + (size_t)rows * row_bytes, pairs * width);
        size_t middle = (size_t)pairs * row_bytes;
        if (rows > pairs && in != work) memcpy(work + middle, in + middle, row_bytes);
    }
    return in;
}

/* As halve, but it reads `in` from start to end, which is the order that memory streams in. */
static const void *fold_rows(const reduce_job *job, char *work, const char *in, int64_t rows,
                             int64_t width) {
    if (rows * width < STREAMED_POINTS || rows <= 2) return halve(job, work, in, rows, width);
    int64_t band_rows = nd_divide_up(rows, LEAF_CHUNKS), band = band_rows * width;
    for (int64_t at = 0; at < rows * width; at += band) {
        const char *next = in + (size_t)at * job->size;
        nd_prefetch(next, ND_PREFETCH_DISTANCE, band * (int64_t)job->size / ND_CACHE_LINE + 1);
        if (at == 0)
            memcpy(work, next, (size_t)band * job->size);
        else
            combine(job, work, work, next, nd_least(band, rows * width - at));
    }
    return halve(job, work, work, band_rows, width);
}

static const void *fold_tile(const reducer *self, const char *values, const nd_lines *lines) {
    const reduce_job *job = self->job;
    if (job->has_terms)
        values =
            nd_float_fold_terms(&job->floats, self->terms, values, lines->count * lines->length);
    if (!job->lines.contiguous)
        return fold_rows(job, self->halves, values, lines->length, lines->count);
    if (job->fold) {
        job->fold(self->folded, values, lines->count, lines->length);
        return self->folded;
    }
    for (int64_t line = 0; line < lines->count; line++, values += (size_t)lines->length * job->size)
        memcpy(self->folded + (size_t)line * job->size,
               fold_rows(job, self->halves, values, lines->length, 1), job->size);
    return self->folded;
}

/* The stack counts leaves in binary: two subtrees of one size become one of the next. */
static const void *combine_chunks(reducer *self, int64_t chunks) {
    const reduce_job *job = self->job;
    char *top = self->stack;
    for (int64_t done = 1;; done++) {
        nd_lines lines = nd_lines_of(&job->lines, &self->tile, false);
        const void *row = fold_tile(self, nd_frame_run(&self->frame, &self->tile, NULL), &lines);
        if (chunks == 1) return row;
        if (done % LEAF_CHUNKS == 1)
            memcpy(top, row, (size_t)lines.count * job->size);
        else
            combine(job, top, top, row, lines.count);
        nd_tile_advance(&self->tile, job->lines.along);
        if (done % LEAF_CHUNKS != 0 && done < chunks) continue;
        for (int64_t leaves = done / LEAF_CHUNKS;
             done == chunks ? top > self->stack : leaves % 2 == 0; leaves /= 2) {
            top -= job->row_bytes;
            combine(job, top, top, top + job->row_bytes, lines.count);
        }
        if (done == chunks) return top;
        top += job->row_bytes;
    }
}

/* A tile is searched only where it improves on the extremes so far, which are the stack's row. */
static void locate_in(reducer *self, const void *values, const void *extremes,
                      const nd_lines *lines) {
    if (!lines->first) {
        combine(self->job, self->folded, self->stack, extremes, lines->count);
        extremes = self->folded;
    }
    self->job->locate(self->stack, self->positions, extremes, values, lines);
}

static const void *search_chunks(reducer *self, int64_t chunks) {
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        nd_lines lines = nd_lines_of(&self->job->lines, &self->tile, chunk == 0);
        const void *values = nd_frame_run(&self->frame, &self->tile, NULL);
        locate_in(self, values, fold_tile(self, values, &lines), &lines);
        nd_tile_advance(&self->tile, self->job->lines.along);
    }
    return self->stack;
}

/* Walks the lines from end to end once more, for the sake of those that are not sound. */
static void refold(reducer *self, const char *sums, int64_t count) {
    const reduce_job *job = self->job;
    char *first_sums = memmove(self->stack, sums, (size_t)count * job->size);
    nd_refold refolding = {&job->floats, first_sums, self->totals, count};
    nd_refold_begin(&refolding);
    nd_frame_begin(&self->frame, job->program, job->lines.capacity,
                   self->halves - job->frame_bytes);
    nd_tile_seek(&self->tile, job->lines.along, 0);
    bool is_open = true;
    for (int64_t chunk = 0; is_open && chunk < job->lines.chunks; chunk++) {
        nd_lines lines = nd_lines_of(&job->lines, &self->tile, false);
        const void *values = nd_frame_run(&self->frame, &self->tile, NULL);
        is_open = nd_refold_add(&refolding, values, fold_tile(self, values, &lines), &lines);
        nd_tile_advance(&self->tile, job->lines.along);
    }
    nd_refold_end(&refolding, self->results);
}

static const void *finish_floats(reducer *self, const void *sums) {
    const nd_float_fold *floats = &self->job->floats;
    int64_t count = nd_tile_points(&self->tile, self->job->lines.kept);
    bool are_sound = floats->loops->are_sound(sums, count, &floats->rule);
    if (are_sound && floats->rule.divisor == 1 && !floats->rule.takes_root) return sums;
    floats->loops->finish(self->results, sums, count, &floats->rule);
    if (!are_sound) refold(self, sums, count);
    return self->results;
}

static void store(reducer *self, const void *values) {
    const nd_program *program = self->job->program;
    if (self->job->floats.loops) values = finish_floats(self, values);
    nd_footprint footprint;
    nd_footprint_find(&footprint, &self->tile, self->job->lines.kept, &program->call->output);
    nd_footprint_store(&footprint, program->loops, &program->call->output,
                       self->job->locate ? self->positions : values);
}

static void take_slot(reducer *self, const reduce_job *job, int slot) {
    self->job = job;
    self->tile.tiling = &job->lines.tiling;
    self->halves = nd_scratch_slot(&job->scratch, slot) + job->frame_bytes;
    self->positions = (int64_t *)(self->halves + job->tile_bytes);
    self->folded = (char *)self->positions + job->positions_bytes;
    self->terms = self->folded + job->row_bytes;
    self->results = self->terms + job->terms_bytes;
    self->stack = self->results + job->results_bytes + job->totals_bytes;
    self->totals = (nd_extended *)(self->results + job->results_bytes);
}

/* A group's partial results lie densely, as a row for each segment. */
static char *partial_values(const reduce_job *job, int64_t group) {
    return job->scratch.shared + (size_t)(group * job->segments) * job->row_bytes;
}

static int64_t *partial_positions(const reduce_job *job, int64_t group) {
    return (int64_t *)(job->scratch.shared + job->partial_values_bytes) +
           group * job->segments * job->lines.width;
}

static void reduce_segment(reducer *self, int64_t group, int64_t segment) {
    const reduce_job *job = self->job;
    int64_t first = segment * job->segment_chunks;
    int64_t chunks = nd_least(job->segment_chunks, job->lines.chunks - first);
    nd_tile_seek(&self->tile, job->lines.kept, group);
    nd_tile_seek(&self->tile, job->lines.along, first);
    const void *values = job->locate ? search_chunks(self, chunks) : combine_chunks(self, chunks);
    if (job->segments == 1) {
        store(self, values);
        return;
    }
    int64_t count = nd_tile_points(&self->tile, job->lines.kept);
    memcpy(partial_values(job, group) + (size_t)(segment * count) * job->size, values,
           (size_t)count * job->size);
    if (job->locate)
        memcpy(partial_positions(job, group) + segment * count, self->positions,
               (size_t)count * sizeof(int64_t));
}

static void reduce_task(void *argument, int slot, int64_t index) {
    const reduce_job *job = argument;
    reducer self;
    take_slot(&self, job, slot);
    nd_frame_begin(&self.frame, job->program, job->lines.capacity,
                   nd_scratch_slot(&job->scratch, slot));
    int64_t end = nd_least((index + 1) * job->task_size, job->lines.groups * job->segments);
    for (int64_t item = index * job->task_size; item < end; item++) {
        if (job->segments == 1)
            reduce_segment(&self, item, 0);
        else
            reduce_segment(&self, item / job->segments, item % job->segments);
    }
}

static void join_segments(const reduce_job *job, int64_t group) {
    reducer self;
    take_slot(&self, job, 0);
    nd_tile_seek(&self.tile, job->lines.kept, group);
    int64_t count = nd_tile_points(&self.tile, job->lines.kept);
    char *values = partial_values(job, group);
    if (!job->locate) {
        store(&self, halve(job, values, values, job->segments, count));
        return;
    }
    nd_lines lines = {.count = count, .length = 1, .line_stride = 1, .element_stride = count};
    for (; lines.position < job->segments; lines.position++, values += (size_t)count * job->size) {
        lines.first = lines.position == 0;
        locate_in(&self, values, values, &lines);
    }
    for (int64_t line = 0; line < count; line++)
        self.positions[line] = partial_positions(job, group)[self.positions[line] * count + line];
    store(&self, self.positions);
}

static bool choose_loops(reduce_job *job, nd_reduction reduction) {
    static const nd_op ops[] = {[ND_REDUCE_SUM] = ND_OP_ADD,
                                [ND_REDUCE_PROD] = ND_OP_MUL,
                                [ND_REDUCE_MIN] = ND_OP_MINIMUM,
                                [ND_REDUCE_MAX] = ND_OP_MAXIMUM};
    const nd_loops *loops = job->program->loops;
    nd_dtype dtype = job->program->steps[job->program->result].dtype;
    bool searches = reduction == ND_REDUCE_ARGMIN || reduction == ND_REDUCE_ARGMAX;
    if (searches) reduction = reduction == ND_REDUCE_ARGMIN ? ND_REDUCE_MIN : ND_REDUCE_MAX;
    if (reduction > ND_REDUCE_MAX) return false;
    job->combine = loops->map[ops[reduction]][dtype];
    job->fold = loops->fold[reduction][dtype];
    job->locate = searches ? loops->locate[dtype] : NULL;
    job->size = nd_dtype_describe(dtype)->bytes;
    job->floats = nd_float_fold_of(job->program->call, loops, dtype);
    if (job->floats.multiplies) {
        job->combine = job->floats.loops->traced_mul;
        job->fold = job->floats.loops->fold_product;
    }
    return job->combine != NULL;
}

static bool allocate(reduce_job *job, int threads) {
    size_t width = (size_t)job->lines.width;
    size_t levels =
        65 - (size_t)__builtin_clzll((uint64_t)nd_divide_up(job->segment_chunks, LEAF_CHUNKS));
    size_t partial_rows = job->segments > 1 ? (size_t)(job->lines.groups * job->segments) : 0;
    job->frame_bytes = nd_frame_bytes(job->program, job->lines.capacity);
    job->tile_bytes = nd_scratch_round((size_t)job->lines.capacity * job->size);
    job->row_bytes = nd_scratch_round(width * job->size);
    job->positions_bytes = job->locate ? nd_scratch_round(width * sizeof(int64_t)) : 0;
    job->terms_bytes = job->has_terms ? job->tile_bytes : 0;
    job->results_bytes = job->floats.loops ? job->row_bytes : 0;
    job->totals_bytes = job->floats.loops ? nd_scratch_round(width * sizeof(nd_extended)) : 0;
    job->partial_values_bytes = partial_rows * job->row_bytes;
    return nd_scratch_allocate(
        &job->scratch, partial_rows * (job->row_bytes + job->positions_bytes),
        job->frame_bytes + job->tile_bytes + job->positions_bytes + job->terms_bytes +
            job->results_bytes + job->totals_bytes + (1 + levels) * job->row_bytes,
        threads);
}

nd_status nd_run_reduction(const nd_program *program, nd_thread_pool *pool, int threads) {
    reduce_job job;
    job.program = program;
    if (!choose_loops(&job, program->call->reduction)) return ND_ERROR_UNSUPPORTED;
    /* Without a fold, only a long line repays a halving of its own. */
    nd_line_tiling_choose(&job.lines, program->call, job.fold ? SHORTEST_FOLD : 8 * SHORTEST_FOLD);
    bool folds_squares = job.floats.rule.power == 2 && job.lines.contiguous;
    if (folds_squares) job.fold = job.floats.loops->fold_squares;
    job.has_terms = job.floats.rule.power != 1 && !folds_squares;
    int64_t wanted_segments = nd_divide_up(WANTED_TASKS, job.lines.groups);
    job.segment_chunks =
        nd_greatest(nd_divide_up(job.lines.chunks, wanted_segments), SEGMENT_CHUNKS);
    job.segments = nd_divide_up(job.lines.chunks, job.segment_chunks);
    int64_t items = job.lines.groups * job.segments;
    job.task_size = nd_task_size(items, threads);
    if (!allocate(&job, threads)) return ND_ERROR_OUT_OF_MEMORY;
    nd_thread_pool_run(pool, threads, reduce_task, &job, nd_divide_up(items, job.task_size));
    for (int64_t group = 0; job.segments > 1 && group < job.lines.groups; group++)
        join_segments(&job, group);
    free(job.scratch.allocation);
    return ND_OK;
}
