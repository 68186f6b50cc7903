#include "dispatch.h"

#include "elementwise.h"
#include "external.h"
#include "glance.h"
#include "overlap.h"

#include <math.h>
#include <nd/nd.h>

static bool has_empty_operand(const nd_invocation *self) {
    for (int i = 0; i < self->count; i++)
        if (self->arrays[i] && nd_invocation_shape(self, i)->size == 0) return true;
    return false;
}

static int64_t batch_length(const nd_invocation *self, int index) {
    int64_t length = 1;
    for (int axis = nd_invocation_batch_rank(self, index) - 1; axis >= 0; axis--)
        length *= nd_invocation_shape(self, index)->extents[axis];
    return length;
}

/* Whether several right-hand sides share a matrix, which a decomposition factorises only once. */
static bool shares_first_operand(const nd_invocation *self) {
    int64_t length = batch_length(self, 0);
    for (int i = 1; i < self->count; i++)
        if (nd_invocation_writes(self, i) && batch_length(self, i) != length) return true;
    return false;
}

/* Where an operand is empty there is nothing to compute, but some outputs still have elements. */
static nd_status fill_trivially(const nd_invocation *self, int index) {
    const nd_parameter *parameter = &self->primitive->parameters[index];
    nd_array *array = nd_invocation_output(self, index);
    bool is_info = parameter->type == ND_TYPE_INFO;
    if (!array || array->view.shape->size == 0 || !(is_info || parameter->traits & ND_TRAIT_BASIS))
        return ND_OK;
    nd_operand matrix = nd_matrix_of(array->view.shape, nd_invocation_form(self, index));
    nd_array *value = is_info ? nd_scalar_int(array->rt, 0)
                              : nd_eye_ex(array->rt, matrix.dtype, matrix.rows, matrix.columns, 0);
    nd_status status = nd_assign(array, value);
    nd_release(value);
    return nd_fail_in(self->operation, status);
}

static nd_status run_in_scope(const nd_invocation *self, nd_status (*body)(const nd_invocation *)) {
    nd_runtime *rt = self->arrays[0]->rt;
    ND_TRY(nd_fail_in(self->operation, nd_scope_begin(rt)));
    nd_status status = body(self);
    (void)nd_scope_end(rt);
    return nd_fail_in(self->operation, status);
}

static nd_status decompose(nd_invocation *self) {
    nd_count(&self->arrays[0]->rt->engine, ND_COUNTER_CALLS_DECOMPOSED, 1);
    self->owes_nan = true;
    self->owes_signs = !self->primitive->decomposition_fixes_signs;
    return run_in_scope(self, self->primitive->decompose);
}

static nd_status compute(nd_invocation *self) {
    bool is_empty = has_empty_operand(self);
    if (self->primitive->decompose) {
        nd_status status =
            is_empty || shares_first_operand(self) ? ND_DECLINED : nd_dispatch_batch(self);
        return status == ND_DECLINED ? decompose(self) : status;
    }
    if (!is_empty) return nd_dispatch_batch(self);
    for (int i = 0; i < self->count; i++) ND_TRY(fill_trivially(self, i));
    return ND_OK;
}

static nd_status fill_where_failed(nd_array *output, int own_axes, const nd_array *info) {
    nd_runtime *rt = output->rt;
    unsigned kind = nd_dtype_kind(output->view.shape->dtype);
    nd_array *mark = kind & ND_KIND_COMPLEX ? nd_scalar_complex(rt, NAN, NAN)
                     : kind & ND_KIND_FLOAT ? nd_scalar(rt, NAN)
                                            : nd_scalar_int(rt, 0);
    for (int axis = 0; axis < own_axes; axis++) info = nd_expand_dims(info, -1);
    nd_array *failed = nd_not_equal(info, nd_scalar_int(rt, 0));
    return nd_assign(output, nd_where(failed, mark, output));
}

nd_status nd_fill_failed(const char *operation, nd_array *output, int own_axes,
                         const nd_array *info) {
    ND_TRY(nd_fail_in(operation, nd_scope_begin(output->rt)));
    nd_status status = fill_where_failed(output, own_axes, info);
    (void)nd_scope_end(output->rt);
    return nd_fail_in(operation, status);
}

static nd_status mark_failures(const nd_invocation *self) {
    const nd_parameter *parameters = self->primitive->parameters;
    int info = 0;
    while (parameters[info].type != ND_TYPE_INFO) info++;
    if (nd_glance_is_zero(self->operation, self->arrays[info])) return ND_OK;
    for (int i = 0; i < self->count; i++) {
        /* Pivots stay as they are, so that they still index. */
        bool is_pivots = parameters[i].type == ND_TYPE_INDEX && parameters[i].form == ND_AS_COLUMN;
        if (i == info || is_pivots || !nd_invocation_writes(self, i)) continue;
        ND_TRY(
            nd_fill_failed(self->operation, nd_invocation_output(self, i),
                           nd_invocation_shape(self, i)->rank - nd_invocation_batch_rank(self, i),
                           self->arrays[info]));
    }
    return ND_OK;
}

static nd_status invoke_apart(nd_invocation *self) {
    self->owes_nan = self->owes_signs = false;
    ND_TRY(compute(self));
    if (self->call.wants_signs && self->owes_signs && !has_empty_operand(self))
        ND_TRY(run_in_scope(self, self->primitive->fix_signs));
    if (self->call.wants_nan && self->owes_nan) ND_TRY(mark_failures(self));
    for (int i = 0; i < self->count; i++)
        if (nd_invocation_writes(self, i))
            ND_TRY(nd_queue_check_finite(self->operation, &self->arrays[i]->view));
    return ND_OK;
}

static bool may_alias(const nd_view *a, const nd_view *b) {
    return a->buffer == b->buffer ? nd_views_may_meet(a, b)
                                  : nd_buffers_alias(a->buffer, b->buffer);
}

/* The operands that have to go through a copy: those that overlap an output, but for the first of
 * outputs that overlap each other. */
static unsigned find_aliases(const nd_invocation *self) {
    unsigned aliases = 0;
    for (int out = 0; out < self->count; out++) {
        if (!nd_invocation_writes(self, out) || aliases >> out & 1) continue;
        const nd_view *written = &self->arrays[out]->view;
        for (int i = 0; i < self->count; i++)
            if (i != out && self->arrays[i] && may_alias(written, &self->arrays[i]->view))
                aliases |= 1U << i;
    }
    return aliases;
}

static nd_status invoke_aliased(const nd_invocation *given, unsigned aliases) {
    nd_invocation self = *given;
    nd_array *copies[ND_MAX_OPERANDS] = {0};
    nd_status status = ND_OK;
    for (int i = 0; i < self.count && status == ND_OK; i++) {
        if (!(aliases >> i & 1)) continue;
        status = nd_matrices_duplicate(self.operation, nd_invocation_shape(given, i)->dtype,
                                       self.device, given->arrays[i], &copies[i]);
        self.arrays[i] = copies[i];
    }
    if (status == ND_OK) status = invoke_apart(&self);
    for (int i = 0; i < self.count; i++) {
        if (status == ND_OK && copies[i] && nd_invocation_writes(given, i))
            status =
                nd_fail_in(self.operation, nd_assign(nd_invocation_output(given, i), copies[i]));
        nd_release(copies[i]);
    }
    return status;
}

nd_status nd_invoke(nd_invocation *self) {
    for (self->count = ND_MAX_OPERANDS; !self->arrays[self->count - 1];) self->count--;
    unsigned aliases = self->are_outputs_new ? 0 : find_aliases(self);
    return aliases ? invoke_aliased(self, aliases) : invoke_apart(self);
}

/* One member of an operand, with the axes of its parameter's form. */
static nd_array *member_of(const nd_invocation *batch, int index, int64_t member) {
    const nd_operand *x = &batch->call.operands[index];
    nd_form form = batch->primitive->parameters[index].form;
    nd_geometry geometry = {form == ND_AS_SCALAR   ? 0
                            : form == ND_AS_COLUMN ? 1
                                                   : 2,
                            {x->rows, x->columns},
                            {x->row_stride, x->column_stride}};
    return nd_array_view(batch->arrays[index], &geometry,
                         batch->offsets[index] + member * x->batch_stride);
}

static nd_status invoke_members(const nd_invocation *batch) {
    for (int64_t member = 0; member < batch->call.batch; member++) {
        nd_invocation one = *batch;
        for (int i = 0; i < one.count; i++) {
            one.forms[i] = ND_AS_MATRIX;
            if (one.arrays[i]) ND_TRY(nd_made(one.arrays[i] = member_of(batch, i, member)));
        }
        ND_TRY(invoke_apart(&one));
    }
    return ND_OK;
}

nd_status nd_invoke_singly(const nd_invocation *batch) {
    return run_in_scope(batch, invoke_members);
}
