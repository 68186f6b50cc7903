/* From any number of batch axes to the one that providers take. */
#include "dispatch.h"

#include <nd/plugin/blas.h>
#include <string.h>

/* Batch axes that do not merge are looped over when that takes few calls, or calls on at least this
 * many elements. Otherwise it is quicker to repeat the inputs until the axes do merge. */
enum { FEW_CALLS = 4, ELEMENTS_WORTH_A_CALL = 1 << 15 };

/* The batch, with axes of extent 1 dropped and neighbours merged where every operand allows it. */
typedef struct batch_axes {
    int rank;
    int64_t extents[ND_MAX_RANK];
    int64_t strides[ND_MAX_RANK][ND_MAX_OPERANDS];
} batch_axes;

static int64_t batch_stride(const nd_invocation *self, int index, int batch_rank, int axis) {
    if (!self->arrays[index]) return 0;
    const nd_shape *shape = self->arrays[index]->view.shape;
    int own_axes = shape->rank - nd_invocation_batch_rank(self, index);
    return nd_shape_broadcast_stride(shape, batch_rank + own_axes, axis);
}

static void merge_axes(const nd_invocation *self, batch_axes *axes) {
    int output = nd_invocation_first_output(self),
        batch_rank = nd_invocation_batch_rank(self, output);
    axes->rank = 0;
    for (int axis = 0; axis < batch_rank; axis++) {
        int64_t extent = self->arrays[output]->view.shape->extents[axis];
        if (extent == 1) continue;
        int64_t strides[ND_MAX_OPERANDS] = {0};
        bool merges = axes->rank > 0;
        for (int i = 0; i < self->count; i++) {
            strides[i] = batch_stride(self, i, batch_rank, axis);
            merges = merges && axes->strides[axes->rank - 1][i] == strides[i] * extent;
        }
        if (!merges) axes->extents[axes->rank++] = 1;
        axes->extents[axes->rank - 1] *= extent;
        memcpy(axes->strides[axes->rank - 1], strides, sizeof strides);
    }
}

/* Appends each matrix of the batch to the one before, if the strides allow it. */
static bool stack_batch(nd_invocation *self, unsigned stacked, bool by_rows) {
    nd_call *call = &self->call;
    if (!stacked) return false;
    for (int i = 0; i < self->count; i++) {
        const nd_operand *operand = &call->operands[i];
        int64_t extent = by_rows ? operand->rows : operand->columns;
        int64_t stride = by_rows ? operand->row_stride : operand->column_stride;
        bool fits = stacked >> i & 1 ? extent == 1 || operand->batch_stride == extent * stride
                                     : operand->batch_stride == 0;
        if (!fits) return false;
    }
    for (int i = 0; i < self->count; i++) {
        if (!(stacked >> i & 1)) continue;
        nd_operand *operand = &call->operands[i];
        int64_t *extent = by_rows ? &operand->rows : &operand->columns;
        *(by_rows ? &operand->row_stride : &operand->column_stride) =
            operand->batch_stride / *extent;
        *extent *= call->batch;
        operand->batch_stride = 0;
    }
    call->batch = 1;
    return true;
}

static nd_access_mode mode_of(const nd_invocation *self, int index) {
    const nd_parameter *parameter = &self->primitive->parameters[index];
    bool unread = (parameter->traits & ND_TRAIT_SCALED) && !self->arrays[ND_BLAS_BETA] &&
                  self->call.beta[0] == 0 && self->call.beta[1] == 0;
    return unread ? ND_ACCESS_WRITE : parameter->mode;
}

/* The call over the last of the axes, at the start of the others. */
static void describe(nd_invocation *self, const batch_axes *axes) {
    const nd_primitive *primitive = self->primitive;
    nd_call *call = &self->call;
    call->size = sizeof *call;
    call->routine = primitive->routine;
    call->batch = axes->rank > 0 ? axes->extents[axes->rank - 1] : 1;
    for (int i = 0; i < self->count; i++) {
        if (!self->arrays[i]) continue;
        nd_operand *operand = &call->operands[i];
        *operand = nd_invocation_matrix(self, i);
        operand->mode = mode_of(self, i);
        if (axes->rank > 0) operand->batch_stride = axes->strides[axes->rank - 1][i];
    }
    bool exchanged = call->flags & primitive->from_right;
    if (axes->rank > 0 && !stack_batch(self, primitive->independent_rows, !exchanged))
        stack_batch(self, primitive->independent_columns, exchanged);
}

static int64_t call_count(const batch_axes *axes) {
    int64_t count = 1;
    for (int axis = 0; axis < axes->rank - 1; axis++) count *= axes->extents[axis];
    return count;
}

static nd_status dispatch_calls(nd_invocation *self, const batch_axes *axes) {
    describe(self, axes);
    for (int64_t call = 0, count = call_count(axes); call < count; call++) {
        for (int i = 0; i < self->count; i++) {
            self->offsets[i] = 0;
            int64_t rest = call;
            for (int axis = axes->rank - 2; axis >= 0; rest /= axes->extents[axis--])
                self->offsets[i] += rest % axes->extents[axis] * axes->strides[axis][i];
        }
        ND_TRY(self->dispatch ? self->dispatch(self) : nd_dispatch(self));
    }
    return ND_OK;
}

static bool is_worth_looping(const nd_invocation *self, const batch_axes *axes) {
    if (call_count(axes) <= FEW_CALLS) return true;
    for (int i = 0; i < self->count; i++) {
        if (!self->arrays[i]) continue;
        nd_operand matrix = nd_invocation_matrix(self, i);
        double elements = (double)(matrix.rows * matrix.columns);
        if (elements * (double)axes->extents[axes->rank - 1] >= ELEMENTS_WORTH_A_CALL) return true;
    }
    return false;
}

static bool has_one_stride(const batch_axes *axes, int operand) {
    for (int axis = 1; axis < axes->rank; axis++)
        if (axes->strides[axis - 1][operand] != axes->strides[axis][operand] * axes->extents[axis])
            return false;
    return true;
}

/* A dense copy with a matrix for each of the batch, in the order that LAPACK needs. */
static nd_status repeat(const nd_invocation *self, int index, nd_array **copy) {
    const nd_shape *shape = self->arrays[index]->view.shape;
    int64_t extents[ND_MAX_RANK + 2];
    int output = nd_invocation_first_output(self), rank = nd_invocation_batch_rank(self, output);
    memcpy(extents, self->arrays[output]->view.shape->extents, (size_t)rank * sizeof *extents);
    for (int axis = nd_invocation_batch_rank(self, index); axis < shape->rank; axis++)
        extents[rank++] = shape->extents[axis];
    nd_order order = nd_invocation_form(self, index) == ND_AS_MATRIX ? ND_ORDER_F : ND_ORDER_C;
    nd_matrices_spec spec = {self->operation, self->device, shape->dtype, rank, extents, order};
    return nd_matrices_copy(self->arrays[index], &spec, copy);
}

static nd_status dispatch_repeated(nd_invocation *given, batch_axes *axes) {
    nd_invocation self = *given;
    nd_array *copies[ND_MAX_OPERANDS] = {0};
    nd_status status = ND_OK;
    for (int i = 0; i < self.count && status == ND_OK; i++) {
        if (!self.arrays[i] || nd_invocation_writes(&self, i) || has_one_stride(axes, i)) continue;
        status = repeat(given, i, &copies[i]);
        self.arrays[i] = copies[i];
    }
    if (status == ND_OK) {
        merge_axes(&self, axes);
        status = dispatch_calls(&self, axes);
    }
    for (int i = 0; i < self.count; i++) nd_release(copies[i]);
    given->owes_nan = self.owes_nan;
    given->owes_signs = self.owes_signs;
    return status;
}

nd_status nd_dispatch_batch(nd_invocation *self) {
    batch_axes axes;
    merge_axes(self, &axes);
    return is_worth_looping(self, &axes) ? dispatch_calls(self, &axes)
                                         : dispatch_repeated(self, &axes);
}
