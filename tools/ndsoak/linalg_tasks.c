/* Products, solvers and batches. */
#include "task.h"

#include <math.h>
#include <string.h>

static const double tolerance = 1e-7;

nd_status multiply(client *self) {
    int64_t m = draw_size(self, 7), n = draw_size(self, 7), k = draw_size(self, 7);
    draw_input(self, (m + n) * k);
    const double *a = self->input, *b = a + m * k;
    memset(self->expected, 0, (size_t)(m * n) * sizeof(double));
    for (int64_t i = 0; i < m * n; i++)
        for (int64_t j = 0; j < k; j++) self->expected[i] += a[i / n * k + j] * b[i % n * k + j];
    nd_array *left = nd_from_host(self->rt, ND_F64, SHAPE(m, k), a);
    nd_array *right = nd_from_host(self->rt, ND_F64, SHAPE(n, k), b);
    return check_array(self, nd_matmul(left, nd_transpose(right)), m * n, 0);
}

/* Symmetric matrices with a dominant diagonal, so well conditioned and positive definite. Their
 * elements are left in `input`, and the solutions in `expected`. */
static void draw_systems(client *self, int64_t batch, int64_t n, nd_array **a, nd_array **b) {
    draw_input(self, batch * n * n);
    for (int64_t which = 0; which < batch; which++) {
        double *matrix = self->input + which * n * n, *x = self->expected + which * n;
        for (int64_t i = 0; i < n; i++) {
            x[i] = (double)draw(self, -9, 9);
            matrix[i * n + i] += 20 * (double)n;
            for (int64_t j = 0; j < i; j++) matrix[i * n + j] = matrix[j * n + i];
        }
    }
    *a = nd_from_host(self->rt, ND_F64, SHAPE(batch, n, n), self->input);
    *b = nd_matmul(*a, nd_from_host(self->rt, ND_F64, SHAPE(batch, n, 1), self->expected));
}

/* A GPU has a kernel for each small order, so these are all above them. */
static int64_t draw_large_order(client *self) { return draw(self, 33, 64); }

nd_status solve(client *self) {
    int64_t n = draw_large_order(self), method = draw(self, 0, 2);
    nd_array *a, *b;
    draw_systems(self, 1, n, &a, &b);
    nd_array *x = method == 0   ? nd_solve(a, b)
                  : method == 1 ? nd_cholesky_solve(nd_cholesky(a), b)
                                : nd_lstsq(a, b);
    return check_array(self, x, n, tolerance);
}

nd_status solve_batch(client *self) {
    int64_t batch = 1 + draw_size(self, 8), n = draw(self, 3, 8);
    nd_array *a, *b;
    draw_systems(self, batch, n, &a, &b);
    return check_array(self, nd_solve(a, b), batch * n, tolerance);
}

/* The eigenvalues of such a matrix are its singular values, and add up to its trace. */
nd_status decompose(client *self) {
    int64_t n = draw_large_order(self);
    nd_array *a, *b;
    draw_systems(self, 1, n, &a, &b);
    self->expected[0] = 0;
    for (int64_t i = 0; i < n; i++) self->expected[0] += self->input[i * n + i];
    nd_array *values = draw(self, 0, 1) ? nd_eigvalsh(a) : nd_svdvals(a);
    return check_array(self, nd_sum(values), 1, tolerance * self->expected[0]);
}
