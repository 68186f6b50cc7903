#include "solver.h"

#include "reduce.h"

#include <math.h>
#include <string.h>

/* As numpy.linalg, which takes an integer or a bool as f64. */
static nd_dtype inexact(nd_dtype dtype) {
    return nd_dtype_kind(dtype) & ND_KINDS_BITS ? ND_F64 : dtype;
}

static nd_status choose_dtype(nd_solver *self) {
    static const char advice[] = "cast a half type to f32 first";
    const nd_shape *a = self->a->view.shape, *b = self->has_b ? self->b->view.shape : a;
    if (self->keeps_dtype) {
        self->dtype = a->dtype;
        return ND_OK;
    }
    self->dtype = nd_dtype_promote(inexact(a->dtype), inexact(b->dtype));
    self->real = nd_dtype_real(self->dtype);
    if (!nd_dtype_is_half(a->dtype) && !nd_dtype_is_half(b->dtype)) return ND_OK;
    if (!self->has_b)
        return nd_fail(ND_ERROR_DTYPE, "%s %s: %s", nd_dtype_name(a->dtype), nd_shape_text(a).text,
                       advice);
    return nd_fail(ND_ERROR_DTYPE, "%s %s and %s %s: %s", nd_dtype_name(a->dtype),
                   nd_shape_text(a).text, nd_dtype_name(b->dtype), nd_shape_text(b).text, advice);
}

static nd_status measure_a(nd_solver *self) {
    const nd_shape *a = self->a->view.shape;
    if (a->rank >= 2) {
        self->m = a->extents[a->rank - 2];
        self->n = a->extents[a->rank - 1];
        self->k = self->m < self->n ? self->m : self->n;
        if (!self->square || self->m == self->n) return ND_OK;
    }
    if (self->has_b)
        return nd_refuse_shapes(self->name, self->a, self->b,
                                self->square ? "the first is not a square matrix"
                                             : "the first is not a matrix");
    return nd_fail(ND_ERROR_SHAPE, "shape %s is not that of a %smatrix", nd_shape_text(a).text,
                   self->square ? "square " : "");
}

static nd_status measure_b(nd_solver *self) {
    const nd_shape *b = self->b->view.shape;
    self->b_is_vector |= b->rank == 1;
    nd_form form = self->b_is_vector ? ND_AS_COLUMN : ND_AS_MATRIX;
    if (b->rank == 0 || nd_matrix_of(b, form).rows != self->m)
        return nd_refuse_shapes(self->name, self->a, self->b,
                                "the right-hand side does not have the matrix's rows");
    nd_geometry batch;
    return nd_batch_broadcast(self->name, self->a, ND_AS_MATRIX, self->b, form, &batch);
}

static nd_status prepare(nd_solver *self) {
    if (isnan(self->rcond) || isnan(self->tolerance))
        return nd_fail(ND_ERROR_ARGUMENT, "a tolerance is NaN");
    ND_TRY(measure_a(self));
    ND_TRY(choose_dtype(self));
    nd_array *scoped;
    if (self->has_b) {
        ND_TRY(measure_b(self));
        ND_TRY(nd_matrices_cast(self->name, self->dtype, self->device, &self->b, &scoped));
        if (self->b_is_vector) ND_TRY(nd_made(self->b = nd_expand_dims(self->b, -1)));
    }
    return nd_matrices_cast(self->name, self->dtype, self->device, &self->a, &scoped);
}

static nd_status watch_codes(const nd_solver *self) {
    nd_check_kind kind = {self->name, self->failure, "the matrix is singular", "zero pivot"};
    if (self->failure == ND_ERROR_NOT_POSITIVE_DEFINITE) {
        kind.problem = "the matrix is not positive definite";
        kind.code_name = "leading minor";
    } else if (self->failure == ND_ERROR_NO_CONVERGENCE) {
        kind.problem = "the matrix is not finite, or the iteration did not converge";
        kind.code_name = NULL;
    }
    if (self->codes_are_flags) kind.code_name = NULL;
    for (int i = 0; i < self->result_count; i++)
        ND_TRY(nd_solver_attach_codes(self, self->results[i]));
    if (self->codes->view.shape->size == 0) return ND_OK;
    return nd_queue_watch(self->results, (size_t)self->result_count, self->codes, &kind);
}

static nd_status finish_method(nd_solver *self, nd_method *method) {
    ND_TRY(method(self));
    for (int i = 0; i < self->result_count; i++) ND_TRY(nd_made(self->results[i]));
    return self->codes ? watch_codes(self) : ND_OK;
}

static nd_status compute(nd_solver *self, nd_method *method) {
    ND_TRY(prepare(self));
    /* Steps make infinities on purpose, and a bad matrix has a failure that says more. */
    nd_queue_pause_finite_checks();
    nd_status status = finish_method(self, method);
    nd_queue_resume_finite_checks();
    ND_TRY(status);
    for (int i = 0; i < self->result_count; i++)
        ND_TRY(nd_queue_check_finite(self->name, &self->results[i]->view));
    for (int i = 0; i < self->result_count; i++) ND_TRY(nd_made(nd_keep(self->results[i])));
    return ND_OK;
}

nd_status nd_solver_run(nd_solver *self, nd_method *method, int count, nd_array **const *outputs) {
    bool has_outputs = true;
    for (int i = 0; i < count; i++) {
        if (outputs[i]) *outputs[i] = NULL;
        has_outputs = has_outputs && outputs[i];
    }
    const nd_array *inputs[] = {self->a, self->b, self->pivots};
    size_t input_count = self->has_pivots ? 3 : self->has_b ? 2 : 1;
    ND_TRY(nd_arrays_check(self->name, inputs, input_count));
    if (!has_outputs)
        return nd_fail(ND_ERROR_ARGUMENT, "%s: a pointer for a result is NULL", self->name);
    self->rt = self->a->rt;
    self->device = nd_arrays_device(inputs, input_count);
    self->result_count = count;

    ND_TRY(nd_fail_in(self->name, nd_scope_begin(self->rt)));
    nd_status status = compute(self, method);
    (void)nd_scope_end(self->rt);
    for (int i = 0; i < count && status == ND_OK; i++) *outputs[i] = self->results[i];
    return nd_fail_in(self->name, status);
}

nd_array *nd_solver_result(nd_solver *self, nd_method *method) {
    nd_array *result;
    (void)nd_solver_run(self, method, 1, (nd_array * *[]){&result});
    return result;
}

nd_solver nd_solver_of(const nd_invocation *whole) {
    const nd_array *a = whole->arrays[0];
    nd_operand matrix = nd_invocation_matrix(whole, 0);
    return (nd_solver){.name = whole->operation,
                       .a = a,
                       .rt = a->rt,
                       .device = whole->device,
                       .dtype = matrix.dtype,
                       .real = nd_dtype_real(matrix.dtype),
                       .m = matrix.rows,
                       .n = matrix.columns,
                       .k = matrix.rows < matrix.columns ? matrix.rows : matrix.columns};
}

nd_status nd_solver_invoke(const nd_solver *self, uint32_t routine, nd_invocation *call,
                           unsigned unwanted) {
    call->primitive = nd_primitive_of(routine);
    call->operation = self->name;
    call->device = self->device;
    call->call.wants_full_precision = true;
    for (int i = 0; i < ND_MAX_OPERANDS; i++) {
        const nd_parameter *parameter = &call->primitive->parameters[i];
        if ((parameter->mode & ND_ACCESS_READ) && !(parameter->traits & ND_TRAIT_OPTIONAL))
            ND_TRY(nd_made(call->arrays[i]));
    }
    ND_TRY(nd_invocation_make_outputs(call, unwanted, self->full));
    return nd_invoke(call);
}

nd_status nd_solver_attempt(nd_solver *self, uint32_t routine, nd_invocation *call,
                            unsigned unwanted) {
    call->call.wants_nan = true;
    ND_TRY(nd_solver_invoke(self, routine, call, unwanted));
    self->codes = call->arrays[call->count - 1];
    self->failure = call->primitive->failure;
    return ND_OK;
}

static nd_array *create_for_a(const nd_solver *self, nd_dtype dtype, int own_rank,
                              const int64_t *own) {
    const nd_shape *a = self->a->view.shape;
    int batch_rank = a->rank - 2;
    int64_t extents[ND_MAX_RANK];
    memcpy(extents, a->extents, (size_t)batch_rank * sizeof *extents);
    for (int i = 0; i < own_rank; i++) extents[batch_rank + i] = own[i];
    nd_matrices_spec spec = {self->name, self->device,
                             dtype,      batch_rank + own_rank,
                             extents,    own_rank == 2 ? ND_ORDER_F : ND_ORDER_C};
    nd_array *made;
    return nd_matrices_create(self->rt, &spec, &made) == ND_OK ? made : NULL;
}

nd_array *nd_solver_matrices(const nd_solver *self, nd_dtype dtype, int64_t rows, int64_t columns) {
    return create_for_a(self, dtype, 2, (int64_t[]){rows, columns});
}

nd_array *nd_solver_vectors(const nd_solver *self, nd_dtype dtype, int64_t length) {
    return create_for_a(self, dtype, 1, &length);
}

nd_array *nd_solver_numbers(const nd_solver *self, nd_dtype dtype) {
    return create_for_a(self, dtype, 0, NULL);
}

nd_array *nd_solver_grid(const nd_solver *self, int64_t rows, int64_t columns, int64_t row_step,
                         int64_t column_step) {
    return nd_offsets(self->name, self->rt,
                      &(nd_geometry){2, {rows, columns}, {row_step, column_step}}, self->device);
}

nd_array *nd_solver_identity(const nd_solver *self, int64_t rows, int64_t columns) {
    return nd_equal(nd_solver_grid(self, rows, columns, -1, 1), nd_scalar_int(self->rt, 0));
}

nd_array *nd_solver_ordinals(const nd_solver *self, int64_t count) {
    return nd_add(nd_offsets(self->name, self->rt, &(nd_geometry){1, {count}, {1}}, self->device),
                  nd_scalar_int(self->rt, 1));
}

nd_array *nd_solver_adjoint(const nd_solver *self, const nd_array *matrices) {
    nd_array *transposed = nd_matrix_transpose(matrices);
    return self->dtype == self->real ? transposed : nd_conj(transposed);
}

nd_array *nd_solver_reduce(const nd_solver *self, nd_reduction reduction, const nd_array *array,
                           int axes) {
    if (!array) return NULL;
    const nd_shape *shape = array->view.shape;
    uint32_t mask = ((1U << axes) - 1) << (shape->rank - axes);
    return nd_reduce(self->name, array, reduction, shape->dtype, mask, false);
}
