/* A primitive's rules for shapes and dtypes, applied to check a host's arrays or to make outputs.
 */
#include "invocation.h"

#include <inttypes.h>
#include <nd/lapack.h>
#include <stdio.h>
#include <string.h>

static nd_dtype dtype_by_rule(const nd_invocation *self, int index) {
    nd_dtype first = nd_invocation_shape(self, 0)->dtype;
    nd_type_rule rule = self->primitive->parameters[index].type;
    if (rule == ND_TYPE_COMPLEX) return nd_dtype_promote(first, ND_C64);
    return rule == ND_TYPE_INFO    ? ND_I32
           : rule == ND_TYPE_INDEX ? ND_I64
           : rule == ND_TYPE_REAL  ? nd_dtype_real(first)
                                   : first;
}

static int64_t extent_by_rule(const nd_invocation *self, nd_extent_rule rule, bool full) {
    if (rule == ND_EXTENT_R) return nd_invocation_matrix(self, 1).columns;
    nd_operand first = nd_invocation_matrix(self, 0);
    if (rule == ND_EXTENT_M || (full && rule == ND_EXTENT_K_OR_M)) return first.rows;
    if (rule == ND_EXTENT_N || (full && rule == ND_EXTENT_K_OR_N)) return first.columns;
    return first.rows < first.columns ? first.rows : first.columns;
}

static nd_status make_output(nd_invocation *self, int index, bool full) {
    const nd_parameter *parameter = &self->primitive->parameters[index];
    const nd_array *first = self->arrays[0];
    nd_geometry made;
    if (parameter->rows == ND_EXTENT_R || parameter->columns == ND_EXTENT_R) {
        ND_TRY(nd_batch_broadcast(self->operation, first, ND_AS_MATRIX, self->arrays[1],
                                  ND_AS_MATRIX, &made));
    } else {
        made.rank = parameter->form == ND_AS_ARRAY ? first->view.shape->rank
                                                   : nd_invocation_batch_rank(self, 0);
        memcpy(made.extents, first->view.shape->extents, (size_t)made.rank * sizeof(int64_t));
    }
    bool is_matrix = parameter->form == ND_AS_MATRIX;
    if (is_matrix || parameter->form == ND_AS_COLUMN)
        made.extents[made.rank++] = extent_by_rule(self, parameter->rows, full);
    if (is_matrix) made.extents[made.rank++] = extent_by_rule(self, parameter->columns, full);
    nd_matrices_spec spec = {self->operation, self->device, dtype_by_rule(self, index),
                             made.rank,       made.extents, is_matrix ? ND_ORDER_F : ND_ORDER_C};
    nd_array *output;
    ND_TRY(nd_matrices_create(first->rt, &spec, &output));
    self->arrays[index] = output;
    return ND_OK;
}

nd_status nd_invocation_make_outputs(nd_invocation *self, unsigned unwanted, bool full) {
    self->are_outputs_new = true;
    for (int i = 0; i < ND_MAX_OPERANDS; i++) {
        if (nd_invocation_writes(self, i)) self->are_outputs_new = false;
        if (self->primitive->parameters[i].mode == ND_ACCESS_WRITE && !self->arrays[i] &&
            !(unwanted >> i & 1))
            ND_TRY(make_output(self, i, full));
    }
    return ND_OK;
}

static nd_status refuse(const nd_invocation *self, nd_status code, int index, int other,
                        const char *problem) {
    const nd_parameter *parameters = self->primitive->parameters;
    const nd_shape *shape = nd_invocation_shape(self, index),
                   *other_shape = nd_invocation_shape(self, other);
    if (index == other)
        return nd_fail(code, "%s: %s is %s %s: %s", self->operation, parameters[index].name,
                       nd_dtype_name(shape->dtype), nd_shape_text(shape).text, problem);
    return nd_fail(
        code, "%s: %s is %s %s and %s is %s %s: %s %s", self->operation, parameters[other].name,
        nd_dtype_name(other_shape->dtype), nd_shape_text(other_shape).text, parameters[index].name,
        nd_dtype_name(shape->dtype), nd_shape_text(shape).text, parameters[index].name, problem);
}

static bool acts_from_right(const nd_invocation *self, int index) {
    return (self->primitive->parameters[index].traits & ND_TRAIT_TARGET) &&
           (self->call.flags & self->primitive->from_right);
}

static nd_status take_arrays(nd_invocation *self, unsigned absent) {
    for (int i = 0; i < ND_MAX_OPERANDS; i++) {
        const nd_parameter *parameter = &self->primitive->parameters[i];
        if (!parameter->name || absent >> i & 1) continue;
        ND_TRY(nd_arrays_check(self->operation,
                               (const nd_array *[]){self->arrays[0], self->arrays[i]}, 2));
        if ((parameter->traits & ND_TRAIT_TARGET) && nd_invocation_shape(self, i)->rank == 1)
            self->forms[i] = acts_from_right(self, i) ? ND_AS_ROW : ND_AS_COLUMN;
    }
    return ND_OK;
}

static nd_status check_flags(const nd_invocation *self) {
    const uint32_t both = ND_LAPACK_TRANSPOSE | ND_LAPACK_ADJOINT, flags = self->call.flags;
    if (!(flags & ~self->primitive->flags) && (flags & both) != both) return ND_OK;
    return nd_fail(ND_ERROR_ARGUMENT, "%s: does not take the flags 0x%" PRIx32, self->operation,
                   flags);
}

static nd_status check_dtype(const nd_invocation *self, int index) {
    nd_dtype first = nd_invocation_shape(self, 0)->dtype, wanted = dtype_by_rule(self, index);
    if (first != ND_F32 && first != ND_F64 && first != ND_C64 && first != ND_C128)
        return refuse(self, ND_ERROR_DTYPE, 0, 0, "must be f32, f64, c64 or c128");
    if (nd_invocation_shape(self, index)->dtype == wanted) return ND_OK;
    char problem[32];
    snprintf(problem, sizeof problem, "must be %s", nd_dtype_name(wanted));
    return refuse(self, ND_ERROR_DTYPE, index, 0, problem);
}

static nd_status check_extent(const nd_invocation *self, int index, nd_extent_rule rule,
                              int64_t extent, const char *what) {
    if (rule == ND_EXTENT_ANY) return ND_OK;
    int64_t thin = extent_by_rule(self, rule, false), full = extent_by_rule(self, rule, true);
    if (extent == thin || extent == full || (rule == ND_EXTENT_AT_MOST_K && extent < thin))
        return ND_OK;
    char problem[96];
    if (thin != full)
        snprintf(problem, sizeof problem, "must have %" PRId64 " or %" PRId64 " %s", thin, full,
                 what);
    else
        snprintf(problem, sizeof problem, "must have %s%" PRId64 " %s",
                 rule == ND_EXTENT_AT_MOST_K ? "at most " : "", full, what);
    return refuse(self, ND_ERROR_SHAPE, index, 0, problem);
}

static nd_status check_extents(const nd_invocation *self, int index) {
    if (nd_invocation_batch_rank(self, index) < 0)
        return refuse(self, ND_ERROR_SHAPE, index, 0, "has too few axes");
    const nd_parameter *parameter = &self->primitive->parameters[index];
    nd_operand matrix = nd_invocation_matrix(self, index);
    bool is_matrix = nd_invocation_form(self, index) == ND_AS_MATRIX;
    bool swapped = acts_from_right(self, index);
    ND_TRY(check_extent(self, index, swapped ? parameter->columns : parameter->rows, matrix.rows,
                        is_matrix ? "rows" : "elements along its last axis"));
    return check_extent(self, index, swapped ? parameter->rows : parameter->columns, matrix.columns,
                        is_matrix ? "columns" : "elements");
}

static nd_status check_batch(const nd_invocation *self, int index) {
    int output = nd_invocation_first_output(self);
    const int64_t *own = nd_invocation_shape(self, index)->extents,
                  *batch = nd_invocation_shape(self, output)->extents;
    int own_rank = nd_invocation_batch_rank(self, index);
    int rank = nd_invocation_batch_rank(self, output);
    bool written = nd_invocation_writes(self, index);
    bool fits = written ? own_rank == rank : own_rank <= rank;
    for (int back = 1; fits && back <= own_rank; back++)
        fits =
            own[own_rank - back] == batch[rank - back] || (!written && own[own_rank - back] == 1);
    if (fits) return ND_OK;
    return refuse(self, ND_ERROR_SHAPE, index, output,
                  written ? "must have the same batch axes" : "must broadcast to that batch");
}

/* Views whose ranges overlap may still share no element, as the halves of [a | b] do not. */
static nd_status check_output(const nd_invocation *self, int index) {
    if (!nd_invocation_writes(self, index)) return ND_OK;
    ND_TRY(nd_array_check_writable(self->operation, self->arrays[index]));
    for (int i = 0; i < index; i++) {
        if (!nd_invocation_writes(self, i)) continue;
        const nd_view *a = &self->arrays[index]->view, *b = &self->arrays[i]->view;
        if (nd_views_may_overlap(a, b) &&
            (a->offset == b->offset || (a->shape->is_dense && b->shape->is_dense)))
            return refuse(self, ND_ERROR_ARGUMENT, index, i, "overlaps that other output");
    }
    return ND_OK;
}

static nd_status check_each(const nd_invocation *self,
                            nd_status (*check)(const nd_invocation *, int)) {
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        if (self->arrays[i]) ND_TRY(check(self, i));
    return ND_OK;
}

nd_status nd_invocation_check(nd_invocation *self, unsigned absent) {
    ND_TRY(take_arrays(self, absent));
    ND_TRY(check_flags(self));
    ND_TRY(check_each(self, check_dtype));
    ND_TRY(check_each(self, check_extents));
    ND_TRY(check_each(self, check_batch));
    ND_TRY(check_each(self, check_output));
    self->device = nd_arrays_device(self->arrays, 1);
    return ND_OK;
}
