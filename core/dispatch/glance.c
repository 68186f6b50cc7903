#include "glance.h"

#include "queue.h"

#include <math.h>

typedef struct glance {
    nd_task task;
    const nd_view *view;
    double least, most;
    bool zero_passes, passed;
} glance;

static inline double magnitude(const void *data, nd_dtype dtype, int64_t at) {
    const float *narrow = data;
    const double *wide = data;
    if (dtype == ND_I32) return fabs((double)((const int32_t *)data)[at]);
    if (dtype == ND_F32 || dtype == ND_F64) return fabs(dtype == ND_F32 ? narrow[at] : wide[at]);
    double real = fabs(dtype == ND_C64 ? narrow[2 * at] : wide[2 * at]);
    double imaginary = fabs(dtype == ND_C64 ? narrow[2 * at + 1] : wide[2 * at + 1]);
    return real > imaginary || isnan(real) ? real : imaginary;
}

static inline bool elements_pass(const glance *self, const char *data, nd_dtype dtype,
                                 int64_t length, int64_t stride) {
    for (int64_t i = 0; i < length; i++) {
        double size = magnitude(data, dtype, i * stride);
        if (!(size >= self->least && size <= self->most) && !(self->zero_passes && size == 0))
            return false;
    }
    return true;
}

/* The real dtypes get loops of their own. */
static bool line_passes(const glance *self, const char *data, int64_t length, int64_t stride) {
    nd_dtype dtype = self->view->shape->dtype;
    if (dtype == ND_F32) return elements_pass(self, data, ND_F32, length, stride);
    if (dtype == ND_F64) return elements_pass(self, data, ND_F64, length, stride);
    return elements_pass(self, data, dtype, length, stride);
}

static bool axis_passes(const glance *self, const char *data, int axis) {
    const nd_shape *shape = self->view->shape;
    int64_t extent = shape->extents[axis], stride = shape->strides[axis];
    if (axis == shape->rank - 1) return line_passes(self, data, extent, stride);
    for (int64_t i = 0; i < extent; i++)
        if (!axis_passes(self, data + i * stride * (int64_t)nd_dtype_bytes(shape->dtype), axis + 1))
            return false;
    return true;
}

static nd_status look(nd_task *task) {
    glance *self = (glance *)task;
    const nd_shape *shape = self->view->shape;
    const char *data = task->uses->data + nd_view_byte_offset(self->view);
    bool is_one_run = shape->rank == 0 || (shape->is_dense && shape->min_offset == 0);
    self->passed =
        is_one_run ? line_passes(self, data, shape->size, 1) : axis_passes(self, data, 0);
    return ND_OK;
}

bool nd_can_glance(const nd_runtime *rt) {
    const nd_engine *engine = &rt->engine;
    return nd_engine_is_host(engine) && !nd_recorder_of(engine);
}

bool nd_glance_is_within(const char *operation, const nd_array *array, double least, double most,
                         bool zero_passes) {
    if (!array) return false;
    if (array->view.shape->size == 0) return true;
    if (!nd_can_glance(array->rt)) return false;
    nd_use use = nd_view_use(&array->view, ND_ACCESS_READ, ND_HOST);
    glance self = {.task = {.name = operation,
                            .lane = ND_LANE_HOST,
                            .uses = &use,
                            .use_count = 1,
                            .launch = look,
                            .is_untraced = true},
                   .view = &array->view,
                   .least = least,
                   .most = most,
                   .zero_passes = zero_passes};
    nd_error error; /* the work that is then not skipped meets the same failure */
    nd_error_save(&error);
    if (nd_queue_run_task(array->rt, &self.task) != ND_OK) nd_error_restore(&error);
    return self.passed;
}

bool nd_glance_is_zero(const char *operation, const nd_array *codes) {
    return nd_glance_is_within(operation, codes, 0, 0, true);
}
