/* The exponential and the powers of square matrices. */
#include "solver.h"

#include <float.h>
#include <math.h>

/* The result is row-major, as products are. */
static nd_status expm(nd_solver *self) {
    self->results[0] = nd_matrix_transpose(nd_solver_matrices(self, self->dtype, self->n, self->n));
    ND_TRY(nd_made(self->results[0]));
    nd_invocation call = {.arrays = {self->a, self->results[0]}};
    return nd_solver_invoke(self, ND_LAPACK_EXPM, &call, 0);
}

nd_array *nd_expm(const nd_array *a) {
    return nd_solver_result(&(nd_solver){.name = "expm", .a = a, .square = true}, expm);
}

/* From the highest bit of a count that is not 0 down, with two matrices alive at a time. */
static nd_array *multiply_out(const nd_array *base, uint64_t count) {
    if (count == 1) return nd_copy(base);
    nd_array *power = NULL;
    for (int bit = 62 - __builtin_clzll(count); bit >= 0; bit--) {
        nd_array *square = power ? nd_matmul(power, power) : nd_matmul(base, base);
        nd_release(power);
        power = count >> bit & 1 ? nd_matmul(square, base) : square;
        if (power != square) nd_release(square);
        if (!power) break;
    }
    return power;
}

static nd_status integer_power(nd_solver *self) {
    if (self->count > 0)
        return nd_made(self->results[0] = multiply_out(self->a, (uint64_t)self->count));
    if (self->count == 0)
        return nd_assign(self->results[0] = nd_solver_matrices(self, self->dtype, self->n, self->n),
                         nd_solver_identity(self, self->n, self->n));
    nd_invocation call = {.arrays = {self->a}};
    ND_TRY(nd_solver_attempt(self, ND_LAPACK_INV, &call, 0));
    self->results[0] = multiply_out(call.arrays[ND_INV_X], -(uint64_t)self->count);
    return ND_OK;
}

nd_array *nd_matrix_power(const nd_array *a, int64_t exponent) {
    nd_solver self = {.name = "matrix_power",
                      .a = a,
                      .square = true,
                      .count = exponent,
                      .keeps_dtype = exponent >= 0};
    return nd_solver_result(&self, integer_power);
}

/* Rounding takes the zero eigenvalues of a semidefinite matrix to either side of 0, so a positive
 * power takes those a little below it as 0. */
static nd_status hermitian_power(nd_solver *self) {
    if (!isfinite(self->power)) return nd_fail(ND_ERROR_ARGUMENT, "the exponent is not finite");
    if (nd_array_size(self->a) == 0)
        return nd_made(self->results[0] = nd_solver_matrices(self, self->dtype, self->n, self->n));
    nd_invocation call = {.arrays = {self->a}};
    ND_TRY(nd_solver_attempt(self, ND_LAPACK_EIGH, &call, 0));
    const nd_array *values = call.arrays[ND_EIGH_VALUES], *vectors = call.arrays[ND_EIGH_VECTORS];
    nd_array *zero = nd_solver_number(self, 0), *least = nd_select(values, -1, 0);
    double noise = (double)self->n * (self->real == ND_F32 ? FLT_EPSILON : DBL_EPSILON);
    nd_array *lowest = nd_mul(nd_select(values, -1, -1), nd_solver_number(self, -noise));
    nd_array *sound = self->power > 0 ? nd_greater_equal(least, lowest) : nd_greater(least, zero);
    self->failure = ND_ERROR_NOT_POSITIVE_DEFINITE;
    self->codes_are_flags = true;
    ND_TRY(nd_made(self->codes = nd_convert(self->name, nd_logical_not(sound), ND_I32)));
    nd_array *powers =
        nd_where(nd_expand_dims(sound, -1),
                 nd_pow(nd_maximum(values, zero), nd_solver_number(self, self->power)),
                 nd_solver_number(self, NAN));
    self->results[0] = nd_precise_matmul(nd_mul(vectors, nd_expand_dims(powers, -2)),
                                         nd_solver_adjoint(self, vectors));
    return ND_OK;
}

nd_array *nd_hermitian_power(const nd_array *a, double exponent) {
    nd_solver self = {.name = "hermitian_power", .a = a, .square = true, .power = exponent};
    return nd_solver_result(&self, hermitian_power);
}
