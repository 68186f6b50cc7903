/* The exponential and the powers of square matrices. */
#include "scaling.h"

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

/* The largest eigenvalue may be n times the largest element, which lies on the diagonal. So this
 * divides a matrix that lacks the room by a power of two over n, and leaves any other as it is. */
static nd_status make_room(nd_solver *self, nd_array **divisors) {
    if (nd_is_in_safe_range(self, self->a, true)) return ND_OK;
    double room = exp2(logb((double)self->n) + 1), most = self->real == ND_F32 ? FLT_MAX : DBL_MAX;
    nd_array *diagonal = nd_expand_dims(nd_real(nd_diagonal(self->a, 0)), -2);
    nd_array *is_huge =
        nd_any_ex(nd_greater(diagonal, nd_solver_number(self, most / room)), 1, (int[]){-1}, true);
    *divisors = nd_astype(
        nd_where(is_huge, nd_solver_number(self, room), nd_solver_number(self, 1)), self->real);
    ND_TRY(nd_eval(*divisors));
    return nd_made(self->a = nd_div(self->a, *divisors));
}

/* In f64, since rounding the exponent would cost a large base many digits. */
static nd_array *raised(const nd_solver *self, const nd_array *bases) {
    return nd_convert(
        self->name,
        nd_pow(nd_convert(self->name, bases, ND_F64), nd_solver_number(self, self->power)),
        self->real);
}

/* Rounding takes the zero eigenvalues of a semidefinite matrix to either side of 0, so a positive
 * power takes those a little below it as 0. */
static nd_status hermitian_power(nd_solver *self) {
    if (!isfinite(self->power)) return nd_fail(ND_ERROR_ARGUMENT, "the exponent is not finite");
    if (nd_array_size(self->a) == 0)
        return nd_made(self->results[0] = nd_solver_matrices(self, self->dtype, self->n, self->n));
    nd_array *divisors = NULL;
    ND_TRY(make_room(self, &divisors));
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
    nd_array *powers = nd_where(nd_expand_dims(sound, -1), raised(self, nd_maximum(values, zero)),
                                nd_solver_number(self, NAN));
    ND_TRY(nd_eval(powers));
    self->results[0] = nd_precise_matmul(nd_mul(vectors, nd_expand_dims(powers, -2)),
                                         nd_solver_adjoint(self, vectors));
    if (!divisors) return ND_OK;
    nd_array *factors = raised(self, divisors);
    ND_TRY(nd_eval(factors));
    self->results[0] = nd_mul(self->results[0], factors);
    return ND_OK;
}

nd_array *nd_hermitian_power(const nd_array *a, double exponent) {
    nd_solver self = {.name = "hermitian_power", .a = a, .square = true, .power = exponent};
    return nd_solver_result(&self, hermitian_power);
}
