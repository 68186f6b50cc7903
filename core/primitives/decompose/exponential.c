/* The matrix exponential by scaling and squaring. A Taylor polynomial needs only products, where a
 * Pade approximant would need a solve that costs more than all of them. */
#include "decompositions.h"
#include "linalg/solver.h"

#include <math.h>

/* The powers of A that are formed, in steps of which the polynomial is summed. */
enum { POWERS = 4 };

typedef struct precision {
    int degree;
    double log2_radius; /* within which the polynomial is exact but for rounding */
    double most_norm;   /* of a power, which leaves room for sums */
    int halvings;       /* of a matrix whose powers are larger than that */
} precision;

static const precision single = {12, 0.5, 0x1p100, 24}, twice = {16, -0.4, 0x1p960, 200};

typedef struct exponential {
    nd_solver solver;
    const precision *precision;
    const nd_array *powers[POWERS];

    /* These have a 1 x 1 matrix for each matrix. */
    nd_array *scale;     /* by which the polynomial multiplies powers[0]; NaN if A is not finite */
    nd_array *squarings; /* that undo all scaling */
    double most_squarings;
} exponential;

static nd_array *number(const exponential *self, double value) {
    return nd_solver_number(&self->solver, value);
}

static nd_array *norm_of(const exponential *self, const nd_array *matrices) {
    nd_array *moduli = nd_abs(matrices);
    nd_array *sums = nd_solver_reduce(&self->solver, ND_REDUCE_SUM, moduli, 1);
    nd_release(moduli); /* which would keep the matrices */
    nd_array *norms = nd_solver_reduce(&self->solver, ND_REDUCE_MAX, sums, 1);
    return nd_expand_dims(nd_expand_dims(norms, -1), -1);
}

static nd_array *is_each_finite(const nd_array *matrices) {
    nd_array *elements = nd_isfinite(matrices);
    nd_array *wholes = nd_all_ex(elements, 2, (const int[]){-2, -1}, true);
    nd_release(elements);
    return wholes;
}

/* A failure that A brought along must not keep the other matrices from their results. */
static nd_status read_largest(const nd_array *numbers, double *value) {
    nd_array *largest = nd_max(numbers);
    nd_status status = nd_clear_failure(largest);
    if (status == ND_ERROR_UNSUPPORTED)
        return nd_fail(status, "it waits for the device here, and so cannot be recorded");
    return status == ND_OK ? nd_item(largest, value) : status;
}

/* The roots of the norms of A^3 and A^4 bound the polynomial's error as A's own norm does (Al-Mohy
 * and Higham, 2009), and are often far smaller, which saves squarings and their errors. */
static nd_status form_powers(exponential *self) {
    const precision *p = self->precision;
    const nd_array **powers = self->powers;
    nd_array *zero = number(self, 0), *halved = zero;
    for (int first_owned = 1;; first_owned = 0) {
        for (int k = 1; k < POWERS; k++) powers[k] = nd_precise_matmul(powers[k - 1], powers[0]);
        nd_array *third = norm_of(self, powers[2]), *fourth = norm_of(self, powers[3]);
        nd_array *in_range = nd_less(nd_add(third, fourth), number(self, p->most_norm));
        nd_array *reach = nd_maximum(nd_div(nd_log2(third), number(self, 3)),
                                     nd_div(nd_log2(fourth), number(self, 4)));
        nd_array *halvings = nd_maximum(nd_ceil(nd_sub(reach, number(self, p->log2_radius))), zero);
        self->squarings = nd_where(in_range, nd_add(halvings, halved), number(self, INFINITY));
        ND_TRY(nd_eval(self->squarings));
        in_range = nd_isfinite(self->squarings); /* a step that is used again costs a launch */
        self->scale =
            nd_where(in_range, nd_exp2(nd_sub(halved, self->squarings)), number(self, NAN));
        ND_TRY(nd_eval(self->scale));
        ND_TRY(read_largest(self->squarings, &self->most_squarings));
        if (isfinite(self->most_squarings)) return ND_OK;

        /* Halving brings every matrix into range in the end, unless it is not finite. */
        self->squarings = nd_where(is_each_finite(powers[0]), self->squarings, zero);
        ND_TRY(read_largest(self->squarings, &self->most_squarings));
        if (isfinite(self->most_squarings)) return ND_OK;

        nd_array *more =
            nd_convert(self->solver.name, nd_where(in_range, zero, number(self, p->halvings)),
                       self->solver.real);
        halved = nd_add(halved, more);
        nd_array *smaller = nd_mul(powers[0], nd_exp2(nd_negative(more)));
        for (int k = first_owned; k < POWERS; k++) nd_release((nd_array *)powers[k]);
        powers[0] = smaller;
    }
}

static double inverse_factorial(int k) { return 1 / tgamma(k + 1); }

/* The diagonals, as rows. */
static nd_array *diagonals_of(const nd_array *matrices) {
    return nd_expand_dims(nd_diagonal(matrices, 0), -2);
}

static nd_status add_to_diagonals(const nd_array *matrices, const nd_array *terms) {
    nd_array *diagonals = diagonals_of(matrices), *sums = nd_add(diagonals, terms);
    nd_status status = nd_assign(diagonals, sums);
    nd_release(sums); /* or it would be stored, by a launch of its own */
    return status;
}

/* The polynomial without its first term, the identity, by Paterson and Stockmeyer's method. The
 * work between two products has just as many inputs as one kernel takes. */
static nd_array *sum_polynomial(const exponential *self) {
    int degree = self->precision->degree;
    nd_array *sum = nd_mul(self->powers[POWERS - 1], number(self, inverse_factorial(degree)));
    for (int first = degree - POWERS;; first -= POWERS) {
        for (int k = POWERS - 1; k > 0; k--)
            sum = nd_add(nd_mul(sum, self->scale),
                         nd_mul(self->powers[k - 1], number(self, inverse_factorial(first + k))));
        sum = nd_mul(sum, self->scale);
        if (first == 0) return sum;
        if (add_to_diagonals(sum, number(self, inverse_factorial(first))) != ND_OK) return NULL;
        sum = nd_precise_matmul(self->powers[POWERS - 1], sum);
    }
}

/* The exponential is `rest` with the row `ones` added to its diagonal. A diagonal element near 1
 * thus keeps the digits that set it apart from 1, which many squarings would otherwise magnify. It
 * takes its 1 in once it has decayed. All is left pending, to be fused when the scope has ended. */
static nd_status square_once(const exponential *self, int step, nd_array *rest, nd_array *ones) {
    nd_array *goes_on = nd_less(number(self, step), self->squarings);
    nd_array *decayed = nd_less(nd_abs(nd_add(diagonals_of(rest), ones)), number(self, 0.75));
    nd_array *taken_in = nd_mul(ones, nd_logical_and(decayed, goes_on));
    nd_array *square = nd_add(nd_precise_matmul(rest, rest),
                              nd_mul(nd_add(ones, nd_matrix_transpose(ones)), rest));
    ND_TRY(nd_assign(rest, nd_where(goes_on, square, rest)));
    ND_TRY(add_to_diagonals(rest, taken_in));
    return nd_assign(ones, nd_sub(ones, taken_in));
}

nd_status nd_decompose_expm(const nd_invocation *whole) {
    exponential self = {.solver = nd_solver_of(whole), .powers = {whole->arrays[ND_EXPM_A]}};
    const nd_solver *solver = &self.solver;
    self.precision = solver->real == ND_F32 ? &single : &twice;
    if (nd_array_size(solver->a) == 0) return ND_OK;
    ND_TRY(form_powers(&self));
    nd_array *rest = nd_invocation_output(whole, ND_EXPM_X);
    nd_array *ones = nd_solver_matrices(solver, solver->real, 1, solver->n);
    ND_TRY(nd_assign(rest, sum_polynomial(&self)));
    ND_TRY(nd_assign(ones, number(&self, 1)));
    for (int step = 0; step < self.most_squarings; step++) {
        ND_TRY(nd_scope_begin(solver->rt));
        nd_status status = square_once(&self, step, rest, ones);
        (void)nd_scope_end(solver->rt);
        ND_TRY(status);
    }
    return add_to_diagonals(rest, ones);
}
