/* Transforms one axis after another, in double precision. The threads share the lines, and take a
 * few neighbours at a time. */
#include "cpu_primitives.h"

#include "fourier.h"
#include "primitives/fft_shape.h"
#include "thread_pool.h"

#include <math.h>

enum {
    THREAD_POINTS = 1 << 13, /* what pays for waking a thread */
    CACHED_POINTS = 1 << 11,
    MOST_LINES = 16,
    STRIDED_LINES = 4 /* which use a whole cache line */
};
enum { NOTE_THREADS };

#define MOST_LENGTH (INT64_C(1) << 48)

/* The lines of one array along the axis of a sweep. */
typedef struct side {
    void *data;
    int64_t extent;
    bool is_real;
} side;

typedef struct sweep {
    side from, to;
    int64_t count, inner, group; /* the lines, their stride, and how many go together */
    int threads;
    bool single, inverse;
    double scale_before, scale_after;
    nd_fourier fourier;
    nd_point *rooms;
} sweep;

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

static nd_point load(const sweep *self, int64_t at) {
    const float *floats = self->from.data;
    const double *doubles = self->from.data;
    if (self->from.is_real) return (nd_point){self->single ? floats[at] : doubles[at], 0};
    return self->single ? (nd_point){floats[2 * at], floats[2 * at + 1]}
                        : (nd_point){doubles[2 * at], doubles[2 * at + 1]};
}

static void store(const sweep *self, int64_t at, nd_point x) {
    for (int part = 0, parts = self->to.is_real ? 1 : 2; part < parts; part++)
        if (self->single)
            ((float *)self->to.data)[parts * at + part] = (float)x[part];
        else
            ((double *)self->to.data)[parts * at + part] = x[part];
}

static void find_starts(const sweep *self, int64_t first, int64_t lines, int64_t extent,
                        int64_t *starts) {
    for (int64_t line = first; line < first + lines; line++)
        starts[line - first] = line / self->inner * self->inner * extent + line % self->inner;
}

/* Fills in the terms that a real signal's spectrum leaves out. */
static void mirror(nd_point *points, int64_t n, int64_t lines) {
    for (int64_t line = 0; line < lines; line++) {
        points[line][1] = 0;
        if (n % 2 == 0) points[n / 2 * lines + line][1] = 0;
        for (int64_t i = n / 2 + 1; i < n; i++)
            points[i * lines + line] = nd_point_conjugate(points[(n - i) * lines + line]);
    }
}

/* The inverse is the forward transform between conjugates. */
static void transform_group(void *shared, int slot, int64_t index) {
    const sweep self = *(const sweep *)shared;
    int64_t first = index * self.group, lines = smaller(self.group, self.count - first);
    int64_t room = self.group * self.fourier.padded, starts[MOST_LINES] = {0};
    nd_point *points = self.rooms + 2 * room * slot, signs = {1, self.inverse ? -1 : 1};
    nd_point before = signs * self.scale_before, after = signs * self.scale_after;
    find_starts(&self, first, lines, self.from.extent, starts);
    for (int64_t i = 0; i < self.from.extent; i++)
        for (int64_t line = 0; line < lines; line++)
            points[i * lines + line] = load(&self, starts[line] + i * self.inner) * before;
    if (self.to.is_real) mirror(points, self.fourier.length, lines);
    points = nd_fourier_transform(&self.fourier, points, points + room, lines);
    find_starts(&self, first, lines, self.to.extent, starts);
    for (int64_t i = 0; i < self.to.extent; i++)
        for (int64_t line = 0; line < lines; line++)
            store(&self, starts[line] + i * self.inner, points[i * lines + line] * after);
}

/* All but the data, the direction and the scale. Only the last axis has a real side. */
static sweep sweep_along(const nd_fft_shape *shape, int axis, int most_threads) {
    bool is_last = axis == shape->count - 1;
    int64_t n = shape->lengths[axis];
    sweep self = {.from = {.is_real = is_last && shape->from_real},
                  .to = {.is_real = is_last && shape->to_real},
                  .count = shape->outer * shape->inner,
                  .inner = shape->inner,
                  .single = shape->single,
                  .fourier = nd_fourier_measure(n)};
    self.from.extent = is_last && !self.from.is_real ? shape->last_terms : n;
    self.to.extent = is_last && !self.to.is_real ? shape->last_terms : n;
    for (int other = 0; other < shape->count; other++) {
        int64_t extent = other == shape->count - 1 ? shape->last_terms : shape->lengths[other];
        if (other != axis) self.count *= extent;
        if (other > axis) self.inner *= extent;
    }
    self.group = smaller(CACHED_POINTS / self.fourier.padded + (self.inner > 1 ? STRIDED_LINES : 1),
                         smaller(MOST_LINES, self.count));
    if (self.group < 1) self.group = 1;
    int64_t groups = (self.count - 1) / self.group + 1;
    self.threads = (int)smaller(smaller(most_threads, groups), self.count * n / THREAD_POINTS + 1);
    return self;
}

/* The sweeps before one that gives real points need a place for their terms. */
static size_t bytes_between(const nd_fft_shape *shape, const nd_call *call) {
    size_t terms =
        shape->to_real && shape->count > 1 ? (size_t)call->operands[ND_FFT_INPUT].rows : 0;
    return (shape->single ? (terms + 1) / 2 : terms) * sizeof(nd_point);
}

static nd_status supports(void *pool, int device, const nd_call *call, nd_plan *plan) {
    (void)device;
    if (call->operands[ND_FFT_INPUT].rows > MOST_LENGTH ||
        call->operands[ND_FFT_OUTPUT].rows > MOST_LENGTH)
        return ND_DECLINED;
    nd_fft_shape shape = nd_fft_shape_of(call);
    plan->notes[NOTE_THREADS] = (uint64_t)nd_thread_pool_limit(pool);
    for (int axis = 0; axis < shape.count; axis++) {
        sweep self = sweep_along(&shape, axis, (int)plan->notes[NOTE_THREADS]);
        int64_t points =
            self.fourier.table_points + 2 * self.group * self.fourier.padded * self.threads;
        size_t bytes = bytes_between(&shape, call) + (size_t)points * sizeof(nd_point);
        if (bytes > plan->workspace_bytes) plan->workspace_bytes = bytes;
    }
    return ND_OK;
}

static nd_status run(void *pool, nd_context *context, const nd_call *call, const nd_plan *plan,
                     const nd_workspace *workspace) {
    (void)context;
    const nd_fft_attributes *attributes = call->attributes;
    nd_fft_shape shape = nd_fft_shape_of(call);
    nd_point *tables = (nd_point *)workspace->device + bytes_between(&shape, call) / sizeof *tables;
    void *data = call->operands[ND_FFT_INPUT].data;
    /* This much of the scale rounds nothing, and comes first to keep the sums in range. */
    double power_of_two = exp2(logb(attributes->scale));
    for (int step = 0; step < shape.count; step++) {
        bool is_final = step == shape.count - 1;
        sweep self = sweep_along(&shape, shape.to_real ? step : shape.count - 1 - step,
                                 (int)plan->notes[NOTE_THREADS]);
        self.from.data = data;
        self.to.data = data =
            shape.to_real && !is_final ? workspace->device : call->operands[ND_FFT_OUTPUT].data;
        self.inverse = attributes->inverse;
        self.scale_before = step == 0 ? power_of_two : 1;
        self.scale_after = is_final ? attributes->scale / power_of_two : 1;
        self.rooms = tables + self.fourier.table_points;
        nd_fourier_prepare(&self.fourier, tables, self.rooms);
        nd_thread_pool_run(pool, self.threads, transform_group, &self,
                           (self.count - 1) / self.group + 1);
    }
    return ND_OK;
}

const nd_primitive_row nd_cpu_fft = {ND_PRIMITIVE_FFT, supports, run};
