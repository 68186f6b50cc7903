#include "call.h"

#include <nd/ops.h>

/* A checked call on its way to the dispatcher. */
typedef struct checked_call {
    const nd_blas_formula *formula;
    const nd_blas_call *call;
    nd_runtime *rt;
    nd_dtype dtype;
    nd_invocation invocation;
    nd_array *temporaries[ND_BLAS_OPERANDS];
} checked_call;

static uint32_t flags_of(const checked_call *self) {
    const nd_blas_call *call = self->call;
    bool updates_triangle = nd_blas_updates_triangle(self->formula);
    bool triangular =
        self->formula->routine == ND_BLAS_TRMM || self->formula->routine == ND_BLAS_TRSM;
    uint32_t flags = self->formula->flags;
    if (call->ops[0] == ND_BLAS_ADJOINT) flags |= ND_BLAS_CONJUGATE_A;
    if (call->ops[1] == ND_BLAS_ADJOINT && !updates_triangle) flags |= ND_BLAS_CONJUGATE_B;
    if (nd_dtype_real(self->dtype) == self->dtype) flags = 0;
    if ((call->triangle == ND_BLAS_UPPER) != (triangular && call->ops[0] != ND_BLAS_PLAIN))
        flags |= ND_BLAS_UPPER_TRIANGLE;
    if (call->side == ND_BLAS_RIGHT) flags |= ND_BLAS_A_ON_RIGHT;
    if (call->diagonal == ND_BLAS_UNIT) flags |= ND_BLAS_UNIT_DIAGONAL;
    return flags;
}

/* Makes an operand a new array, filled from `source`. */
static nd_status replace(checked_call *self, int operand, const nd_array *source, nd_dtype dtype,
                         int rank, const int64_t *extents) {
    nd_matrices_spec spec = {self->formula->name, self->invocation.device, dtype, rank, extents,
                             ND_ORDER_C};
    ND_TRY(nd_matrices_copy(source, &spec, &self->temporaries[operand]));
    self->invocation.arrays[operand] = self->temporaries[operand];
    return ND_OK;
}

static nd_status fill(checked_call *self, int operand, const double value[2], nd_dtype dtype,
                      int rank, const int64_t *extents) {
    nd_array *constant = value[1] == 0 ? nd_scalar(self->rt, value[0])
                                       : nd_scalar_complex(self->rt, value[0], value[1]);
    ND_TRY(nd_fail_in(self->formula->name, nd_made(constant)));
    nd_status status = replace(self, operand, constant, dtype, rank, extents);
    nd_release(constant);
    return status;
}

static bool has_no_terms(const checked_call *self) {
    const nd_array *a = self->call->operands[ND_BLAS_A];
    return a && a->view.shape->size == 0;
}

/* Libraries disagree about a sum of no terms, so they are given one term, which is 0. */
static nd_status add_zero_term(checked_call *self) {
    for (int i = ND_BLAS_A; i < ND_BLAS_C; i++) {
        if (!self->invocation.arrays[i]) continue;
        const nd_shape *shape = self->invocation.arrays[i]->view.shape;
        int64_t extents[2];
        int rank = 0;
        for (int axis = nd_batch_rank(shape, self->invocation.forms[i]); axis < shape->rank; axis++)
            extents[rank++] = shape->extents[axis] ? shape->extents[axis] : 1;
        ND_TRY(fill(self, i, (double[2]){0}, self->dtype, rank, extents));
    }
    return ND_OK;
}

static double *value_of(checked_call *self, int operand) {
    return operand == ND_BLAS_ALPHA ? self->invocation.call.alpha : self->invocation.call.beta;
}

/* Puts a factor that the host knows in the request, and returns any other. */
static const nd_array *read_factor(checked_call *self, int operand) {
    const nd_array *factor = self->call->operands[operand];
    double *value = value_of(self, operand);
    if (self->formula->factors[operand - ND_BLAS_ALPHA] == ND_FACTOR_ONE) value[0] = 1;
    /* With no terms, alpha is left at 0: an infinite one would turn the zero term into NaN. */
    if (!factor || (operand == ND_BLAS_ALPHA && has_no_terms(self))) return NULL;
    if (!factor->view.buffer->is_constant) return factor;
    const nd_element *constant = &factor->view.buffer->constant;
    nd_dtype dtype = factor->view.shape->dtype;
    value[0] = dtype == ND_I64 ? (double)constant->integer : constant->parts[0];
    value[1] = dtype == ND_C128 ? constant->parts[1] : 0;
    return NULL;
}

static nd_status place_factor(checked_call *self, int operand, const nd_array *factor) {
    nd_blas_factor kind = self->formula->factors[operand - ND_BLAS_ALPHA];
    if (kind == ND_FACTOR_ABSENT) return ND_OK;
    nd_dtype dtype = nd_dtype_is_half(self->dtype) ? ND_F32
                     : kind == ND_FACTOR_REAL      ? nd_dtype_real(self->dtype)
                                                   : self->dtype;
    self->invocation.arrays[operand] = factor;
    if (!factor) return fill(self, operand, value_of(self, operand), dtype, 0, NULL);
    if (factor->view.shape->dtype == dtype) return ND_OK;
    return replace(self, operand, factor, dtype, 0, NULL);
}

/* Libraries take both factors from the host, or both from the device. */
static nd_status take_factors(checked_call *self) {
    const nd_array *alpha = read_factor(self, ND_BLAS_ALPHA),
                   *beta = read_factor(self, ND_BLAS_BETA);
    if (!alpha && !beta) return ND_OK;
    ND_TRY(place_factor(self, ND_BLAS_ALPHA, alpha));
    return place_factor(self, ND_BLAS_BETA, beta);
}

static nd_status scale(checked_call *self, nd_array *x) {
    const nd_array *alpha = self->call->operands[ND_BLAS_ALPHA];
    if (!alpha->is_weak)
        ND_TRY(nd_matrices_cast(self->formula->name, self->dtype, self->invocation.device, &alpha,
                                &self->temporaries[ND_BLAS_ALPHA]));
    self->temporaries[ND_BLAS_C] = nd_mul(x, alpha);
    return nd_fail_in(self->formula->name, nd_assign(x, self->temporaries[ND_BLAS_C]));
}

static nd_status run(checked_call *self) {
    nd_array *c = (nd_array *)self->invocation.arrays[ND_BLAS_C];
    if (self->formula->routine == ND_BLAS_QUEUED_SCAL) return scale(self, c);
    if (self->formula->routine == ND_BLAS_QUEUED_COPY)
        return nd_fail_in(self->formula->name, nd_assign(c, self->invocation.arrays[ND_BLAS_A]));
    if (has_no_terms(self)) ND_TRY(add_zero_term(self));
    ND_TRY(take_factors(self));
    self->invocation.primitive = nd_primitive_of(self->formula->routine);
    return nd_invoke(&self->invocation);
}

/* `self` has its formula, its call and its three arrays. */
static nd_status submit(checked_call *self) {
    const nd_array *c = self->invocation.arrays[ND_BLAS_C], *a = self->invocation.arrays[ND_BLAS_A];
    if (c->view.shape->size == 0) return ND_OK;
    self->rt = c->rt;
    self->dtype = (a ? a : c)->view.shape->dtype;
    self->invocation.operation = self->formula->name;
    self->invocation.device = nd_arrays_device(&c, 1);
    self->invocation.call.flags = flags_of(self);
    nd_status status = run(self);
    for (int i = 0; i < ND_BLAS_OPERANDS; i++) nd_release(self->temporaries[i]);
    return status;
}

nd_status nd_blas_update(const nd_blas_formula *formula, const nd_blas_call *call) {
    checked_call self = {.formula = formula, .call = call};
    ND_TRY(nd_blas_check(formula, call, &self.invocation));
    return submit(&self);
}

static nd_status make_result(checked_call *self, nd_array **c) {
    const nd_blas_formula *formula = self->formula;
    nd_invocation *invocation = &self->invocation;
    int second = formula->axes[ND_BLAS_B] ? ND_BLAS_B : ND_BLAS_A;
    const nd_array *a = invocation->arrays[ND_BLAS_A], *b = invocation->arrays[second];
    nd_geometry batch;
    ND_TRY(nd_batch_broadcast(formula->name, a, invocation->forms[ND_BLAS_A], b,
                              invocation->forms[second], &batch));
    nd_dtype dtype = a->view.shape->dtype;
    if (formula->routine != ND_BLAS_DOT)
        dtype = formula->routine == ND_BLAS_IAMAX ? ND_I64 : nd_dtype_real(dtype);
    int device = nd_arrays_device((const nd_array *[]){a, b}, 2);
    nd_matrices_spec spec = {formula->name, device, dtype, batch.rank, batch.extents, ND_ORDER_C};
    ND_TRY(nd_matrices_create(a->rt, &spec, c));
    invocation->arrays[ND_BLAS_C] = *c;
    invocation->forms[ND_BLAS_C] = ND_AS_SCALAR;
    return ND_OK;
}

nd_array *nd_blas_reduce(const nd_blas_formula *formula, const nd_array *a, const nd_array *b) {
    nd_blas_call call = {.operands = {a, b}};
    checked_call self = {.formula = formula, .call = &call};
    nd_array *c = NULL;
    if (nd_blas_check(formula, &call, &self.invocation) != ND_OK || make_result(&self, &c) != ND_OK)
        return NULL;
    return nd_result_if(submit(&self), c);
}
