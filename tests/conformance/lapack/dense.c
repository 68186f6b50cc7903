#include "dense.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static struct {
    number **blocks;
    size_t count;
} kept;

static sample keep(sample made) {
    number **blocks = realloc((void *)kept.blocks, (kept.count + 1) * sizeof *blocks);
    require(blocks && made.values);
    kept.blocks = blocks;
    blocks[kept.count++] = made.values;
    return made;
}

void dense_forget(void) {
    while (kept.count > 0) free(kept.blocks[--kept.count]);
    free((void *)kept.blocks);
    kept.blocks = NULL;
}

sample dense_zeros(nd_dtype dtype, dims shape) {
    int64_t size = 1;
    for (int axis = 0; axis < shape.rank; axis++) size *= shape.extents[axis];
    return keep((sample){dtype, shape, size, calloc((size_t)size + 1, sizeof(number))});
}

sample dense_read(const nd_array *array) {
    sample read = sample_read(array);
    require_made(read.values);
    return keep(read);
}

static sample part_of(sample batch, int64_t index, int64_t rows, int64_t columns) {
    return (sample){batch.dtype, DIMS(rows, columns), rows * columns,
                    batch.values + index * rows * columns};
}

sample dense_matrix(sample batch, int64_t index) {
    return part_of(batch, index, dense_rows(batch), dense_columns(batch));
}

sample dense_vector(sample batch, int64_t index) {
    return part_of(batch, index, dense_columns(batch), 1);
}

sample dense_transpose(sample a) {
    int64_t m = dense_rows(a), n = dense_columns(a);
    dims shape = a.shape;
    shape.extents[shape.rank - 2] = n;
    shape.extents[shape.rank - 1] = m;
    sample made = dense_zeros(a.dtype, shape);
    for (int64_t first = 0; first < a.size; first += m * n)
        for (int64_t i = 0; i < m; i++)
            for (int64_t j = 0; j < n; j++)
                made.values[first + j * m + i] = a.values[first + i * n + j];
    return made;
}

sample dense_adjoint(sample a) {
    sample made = dense_transpose(a);
    for (int64_t i = 0; i < made.size; i++) made.values[i] = conjl(made.values[i]);
    return made;
}

sample dense_identity(nd_dtype dtype, int64_t n) {
    sample made = dense_zeros(dtype, DIMS(n, n));
    for (int64_t i = 0; i < n; i++) *dense_at(made, i, i) = 1;
    return made;
}

static bool is_real(sample a) {
    for (int64_t at = 0; at < a.size; at++)
        if (cimagl(a.values[at]) != 0) return false;
    return true;
}

/* Most of the tests' time goes here, and a sanitizer would learn nothing about ndrt from it. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static number
inner_product(const number *row, const number *column, int64_t length, bool are_real) {
    long double real = 0, imaginary = 0;
    if (are_real) {
        for (int64_t l = 0; l < length; l++) real += creall(row[l]) * creall(column[l]);
        return real;
    }
    for (int64_t l = 0; l < length; l++) {
        number x = row[l], y = column[l];
        real += creall(x) * creall(y) - cimagl(x) * cimagl(y);
        imaginary += creall(x) * cimagl(y) + cimagl(x) * creall(y);
    }
    return real + I * imaginary;
}

sample dense_product(sample a, sample b) {
    int64_t m = dense_rows(a), k = dense_columns(a), n = dense_columns(b);
    require(dense_rows(b) == k);
    sample made = dense_zeros(a.dtype, DIMS(m, n)), columns = dense_transpose(b);
    bool are_real = is_real(a) && is_real(b);
    for (int64_t i = 0; i < m; i++)
        for (int64_t j = 0; j < n; j++)
            made.values[i * n + j] =
                inner_product(a.values + i * k, columns.values + j * k, k, are_real);
    return made;
}

sample dense_corner(sample a, int64_t rows, int64_t columns) {
    sample made = dense_zeros(a.dtype, DIMS(rows, columns));
    for (int64_t i = 0; i < rows && i < dense_rows(a); i++)
        for (int64_t j = 0; j < columns && j < dense_columns(a); j++)
            *dense_at(made, i, j) = *dense_at(a, i, j);
    return made;
}

sample dense_triangle(sample a, bool upper) {
    sample made = dense_zeros(a.dtype, a.shape);
    for (int64_t i = 0; i < dense_rows(a); i++)
        for (int64_t j = 0; j < dense_columns(a); j++)
            if (upper ? i <= j : i >= j) *dense_at(made, i, j) = *dense_at(a, i, j);
    return made;
}

sample dense_diagonal(sample column, int64_t rows, int64_t columns) {
    sample made = dense_zeros(column.dtype, DIMS(rows, columns));
    for (int64_t i = 0; i < column.size; i++) *dense_at(made, i, i) = column.values[i];
    return made;
}

static bool is_wide(nd_dtype dtype) { return dtype == ND_F64 || dtype == ND_C128; }

/* LAPACK's, which is half of C's. */
static long double epsilon(nd_dtype dtype) {
    return (is_wide(dtype) ? DBL_EPSILON : FLT_EPSILON) / 2;
}

static long double modulus(number x) {
    return sqrtl(creall(x) * creall(x) + cimagl(x) * cimagl(x));
}

bool dense_is_finite(sample a) {
    for (int64_t i = 0; i < a.size; i++)
        if (!isfinite(creall(a.values[i])) || !isfinite(cimagl(a.values[i]))) return false;
    return true;
}

long double dense_norm(sample a) {
    long double largest = 0;
    for (int64_t j = 0; j < dense_columns(a); j++) {
        long double sum = 0;
        for (int64_t i = 0; i < dense_rows(a); i++) sum += modulus(*dense_at(a, i, j));
        largest = fmaxl(largest, sum);
    }
    return largest;
}

double residual_ratio(sample got, sample wanted, long double scale, int64_t n) {
    if (dense_rows(got) != dense_rows(wanted) || dense_columns(got) != dense_columns(wanted))
        return INFINITY;
    sample difference = dense_zeros(got.dtype, got.shape);
    for (int64_t i = 0; i < got.size; i++) difference.values[i] = got.values[i] - wanted.values[i];
    if (!dense_is_finite(difference)) return INFINITY;
    long double error = dense_norm(difference);
    return error == 0 ? 0 : (double)(error / (scale * (long double)n * epsilon(got.dtype)));
}

double product_ratio(sample a, sample b, sample wanted) {
    int64_t n = dense_rows(a) > dense_columns(a) ? dense_rows(a) : dense_columns(a);
    return residual_ratio(dense_product(a, b), wanted, dense_norm(a) * dense_norm(b), n);
}

double orthogonality_ratio(sample q) {
    return residual_ratio(dense_product(dense_adjoint(q), q),
                          dense_identity(q.dtype, dense_columns(q)), 1, dense_rows(q));
}

/* H a, for the reflector H of the column v. */
static sample reflected(sample a, sample v) {
    sample weights = dense_product(dense_adjoint(v), a), made = dense_product(v, weights);
    long double factor = 2 / creall(dense_product(dense_adjoint(v), v).values[0]);
    for (int64_t i = 0; i < a.size; i++) made.values[i] = a.values[i] - factor * made.values[i];
    return made;
}

static sample with_spectrum(sample a, flavour kind, symmetry form, uint64_t *seed) {
    int64_t m = dense_rows(a), n = dense_columns(a), k = m < n ? m : n;
    sample made = dense_zeros(a.dtype, a.shape);
    for (int64_t i = 0; i < k; i++) {
        long double place = k > 1 ? (long double)i / (long double)(k - 1) : 0;
        long double value =
            kind == FLAVOUR_HALF_RANK ? i % 2 == 0 : powl(100 * epsilon(a.dtype), place);
        *dense_at(made, i, i) = form == HERMITIAN && i % 3 == 1 ? -value : value;
    }
    for (int round = 0; round < 3; round++) {
        sample left = keep(sample_random(a.dtype, DIMS(m, 1), seed));
        sample right = form == GENERAL ? keep(sample_random(a.dtype, DIMS(n, 1), seed)) : left;
        made = dense_adjoint(reflected(dense_adjoint(reflected(made, left)), right));
    }
    return made;
}

static void make_alike(sample a, flavour kind, symmetry form) {
    int64_t m = dense_rows(a), n = dense_columns(a);
    sample u = dense_corner(a, m, 1);
    for (int64_t i = 0; i < m; i++) {
        if (form != GENERAL && i > 2) u.values[i] = u.values[2];
        if (kind == FLAVOUR_FEW_ROWS && i > 2) u.values[i] = 0;
    }
    for (int64_t i = 0; i < m; i++)
        for (int64_t j = 0; j < n; j++)
            *dense_at(a, i, j) = u.values[i] * (form == GENERAL ? 1 : conjl(u.values[j]));
}

static void grade_rows(sample a) {
    long double last = is_wide(a.dtype) ? 0x1p-560L : 0x1p-80L;
    for (int64_t i = 0; i < dense_rows(a); i++) {
        long double size = powl(last, (long double)i / (long double)dense_rows(a));
        for (int64_t j = 0; j < dense_columns(a); j++) *dense_at(a, i, j) *= size;
    }
}

/* A general one has its large elements off the diagonal, so that LU must exchange rows. */
static void make_dominant(sample a, symmetry form) {
    int64_t m = dense_rows(a), n = dense_columns(a), k = m < n ? m : n;
    bool has_phase = form == GENERAL && (a.dtype == ND_C64 || a.dtype == ND_C128);
    for (int64_t i = 0; i < a.size; i++) a.values[i] /= (long double)(4 * (m + n));
    for (int64_t j = 0; j < k; j++)
        *dense_at(a, form == GENERAL ? (j + 1) % k : j, j) = has_phase ? 1 + I : 1;
}

static void give_flavour(sample a, flavour kind, symmetry form, uint64_t *seed) {
    int64_t n = dense_columns(a);
    if (kind == FLAVOUR_ILL_CONDITIONED || kind == FLAVOUR_HALF_RANK)
        memcpy(a.values, with_spectrum(a, kind, form, seed).values,
               (size_t)a.size * sizeof(number));
    else if (kind == FLAVOUR_ONES || kind == FLAVOUR_ZERO)
        for (int64_t i = 0; i < a.size; i++) a.values[i] = kind == FLAVOUR_ONES;
    else if (kind == FLAVOUR_FAINT)
        for (int64_t i = n; i < a.size; i++)
            a.values[i] *= i % n > 1 ? 1 : is_wide(a.dtype) ? 0x1p-534L : 0x1p-72L;
    else if (kind == FLAVOUR_ALIKE || kind == FLAVOUR_FEW_ROWS)
        make_alike(a, kind, form);
    else if (kind == FLAVOUR_GRADED)
        grade_rows(a);
    else if (kind >= FLAVOUR_SUBNORMAL)
        make_dominant(a, form);
    else if (form == POSITIVE_DEFINITE)
        for (int64_t i = 0; i < n; i++) *dense_at(a, i, i) += (long double)(2 * n);
    for (int64_t i = 0; form != GENERAL && i < n; i++) {
        for (int64_t j = 0; j < i; j++) *dense_at(a, j, i) = conjl(*dense_at(a, i, j));
        *dense_at(a, i, i) = creall(*dense_at(a, i, i));
    }
}

long double dense_scale_of(nd_dtype dtype, flavour kind) {
    bool wide = is_wide(dtype);
    switch (kind) {
    case FLAVOUR_HUGE: return wide ? 0x1p900L : 0x1p90L;
    case FLAVOUR_TINY: return wide ? 0x1p-900L : 0x1p-90L;
    case FLAVOUR_SUBNORMAL: return (wide ? DBL_MIN : FLT_MIN) / 8;
    case FLAVOUR_BRINK: return (wide ? DBL_MAX : FLT_MAX) * 0.55L;
    default: return 1;
    }
}

sample dense_scaled(sample a, long double scale) {
    sample made = dense_zeros(a.dtype, a.shape);
    for (int64_t i = 0; i < made.size; i++) {
        number value = a.values[i] * scale;
        made.values[i] = is_wide(a.dtype) ? (number)(double complex)value : (float complex)value;
    }
    return made;
}

sample dense_generate(nd_dtype dtype, dims shape, flavour kind, symmetry form, uint64_t *seed) {
    sample made = keep(sample_random(dtype, shape, seed));
    for (int64_t i = 0; i * dense_rows(made) * dense_columns(made) < made.size; i++)
        give_flavour(dense_matrix(made, i), kind, form, seed);
    return dense_scaled(made, dense_scale_of(dtype, kind));
}
