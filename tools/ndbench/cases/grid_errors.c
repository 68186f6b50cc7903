/* An identity between matrices is tried on one random vector, so a check costs O(n^2). */
#include "grid_errors.h"

#include "data.h"

#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { JUDGED_ELEMENTS = 1 << 17, LEAST_JUDGED = 2, MOST_VECTORS = 16, MOST_TERMS = 100 };
enum { ROWS_FOR_GAIN = 64 };

/* On the host, in C order. Eigenvalues and singular values are one column. */
typedef struct matrix {
    nd_dtype dtype;
    int64_t rows, columns;
    char *data;
} matrix;

typedef struct vector {
    int64_t length;
    double complex *at;
} vector;

/* One problem of the batch, and room for the vectors that its check makes. */
struct grid_sample {
    matrix a, b, results[GRID_RESULTS];
    vector probe; /* its elements have magnitude 1 */
    double epsilon;
    struct scratch {
        double complex *next, *end;
    } * scratch;
};

static inline double complex element(const matrix *m, int64_t row, int64_t column) {
    int64_t i = row * m->columns + column;
    switch (m->dtype) {
    case ND_F32: return ((const float *)m->data)[i];
    case ND_F64: return ((const double *)m->data)[i];
    case ND_C64: return ((const float complex *)m->data)[i];
    default: return ((const double complex *)m->data)[i];
    }
}

static inline double squared(double complex z) { return creal(z) * creal(z) + cimag(z) * cimag(z); }

/* C's own product looks for infinities, and takes twice as long. */
static inline double complex product(double complex x, double complex y) {
    return __builtin_complex(creal(x) * creal(y) - cimag(x) * cimag(y),
                             creal(x) * cimag(y) + cimag(x) * creal(y));
}

/* Unlike fmax, this keeps a NaN. */
static double worse(double x, double y) { return isnan(x) || x > y ? x : y; }

static vector zeros(const grid_sample *s, int64_t length) {
    if (s->scratch->end - s->scratch->next < length) bench_fail("a result has the wrong shape");
    vector v = {length, s->scratch->next};
    s->scratch->next += length;
    for (int64_t i = 0; i < length; i++) v.at[i] = 0;
    return v;
}

static void need_length(vector v, int64_t length) {
    if (v.length != length) bench_fail("a result has the wrong shape");
}

static vector times(const grid_sample *s, const matrix *m, vector x) {
    need_length(x, m->columns);
    vector y = zeros(s, m->rows);
    for (int64_t i = 0; i < m->rows; i++) {
        double complex sum = 0;
        for (int64_t j = 0; j < m->columns; j++) sum += product(element(m, i, j), x.at[j]);
        y.at[i] = sum;
    }
    return y;
}

static vector adjoint_times(const grid_sample *s, const matrix *m, vector x) {
    need_length(x, m->rows);
    vector y = zeros(s, m->columns);
    for (int64_t i = 0; i < m->rows; i++)
        for (int64_t j = 0; j < m->columns; j++)
            y.at[j] += product(conj(element(m, i, j)), x.at[i]);
    return y;
}

static vector column(const grid_sample *s, const matrix *m) {
    vector y = zeros(s, m->rows);
    for (int64_t i = 0; i < m->rows; i++) y.at[i] = element(m, i, 0);
    return y;
}

static vector diagonal_times(const grid_sample *s, const matrix *values, vector x) {
    need_length(x, values->rows);
    vector y = column(s, values);
    for (int64_t i = 0; i < y.length; i++) y.at[i] *= x.at[i];
    return y;
}

static vector minus(const grid_sample *s, vector x, vector y) {
    need_length(x, y.length);
    vector difference = zeros(s, x.length);
    for (int64_t i = 0; i < x.length; i++) difference.at[i] = x.at[i] - y.at[i];
    return difference;
}

static double norm(vector v) {
    double sum = 0;
    for (int64_t i = 0; i < v.length; i++) sum += squared(v.at[i]);
    return sqrt(sum);
}

/* By how much it lengthens a typical vector. The first rows stand for all. */
static double gain(const matrix *m) {
    int64_t rows = m->rows < ROWS_FOR_GAIN ? m->rows : ROWS_FOR_GAIN;
    double sum = 0;
    for (int64_t i = 0; i < rows * m->columns; i++) sum += squared(element(m, 0, i));
    return sqrt(sum / (double)(rows * m->columns) * (double)m->rows);
}

/* Between two images of the probe, under maps of that gain. */
static double mismatch(const grid_sample *s, vector x, vector y, double typical_gain) {
    return norm(minus(s, x, y)) / (typical_gain * norm(s->probe));
}

static double mismatch_with_a(const grid_sample *s, vector image) {
    return mismatch(s, image, times(s, &s->a, s->probe), gain(&s->a));
}

static double departure_from_unitary(const grid_sample *s, const matrix *q) {
    return mismatch(s, adjoint_times(s, q, times(s, q, s->probe)), s->probe, 1);
}

static double departure_from_triangular(const matrix *m, bool lower) {
    for (int64_t i = 0; i < m->rows; i++)
        for (int64_t j = lower ? i + 1 : 0; j < (lower ? m->columns : i); j++)
            if (element(m, i, j) != 0) return INFINITY;
    return 0;
}

double judge_product(const grid_sample *s) {
    vector wanted = times(s, &s->a, times(s, &s->b, s->probe));
    return mismatch(s, times(s, &s->results[0], s->probe), wanted, gain(&s->a) * gain(&s->b));
}

double judge_solution(const grid_sample *s) {
    vector x = column(s, &s->results[0]);
    return norm(minus(s, times(s, &s->a, x), column(s, &s->b))) / (gain(&s->a) * norm(x));
}

/* A stable inverse has a small residual on one side at least. */
double judge_inverse(const grid_sample *s) {
    const matrix *a = &s->a, *x = &s->results[0];
    double gains = gain(a) * gain(x);
    return fmin(mismatch(s, times(s, a, times(s, x, s->probe)), s->probe, gains),
                mismatch(s, times(s, x, times(s, a, s->probe)), s->probe, gains));
}

double judge_cholesky_factor(const grid_sample *s) {
    const matrix *l = &s->results[0];
    return mismatch_with_a(s, times(s, l, adjoint_times(s, l, s->probe))) +
           departure_from_triangular(l, true);
}

double judge_qr_factors(const grid_sample *s) {
    const matrix *q = &s->results[0], *r = &s->results[1];
    return mismatch_with_a(s, times(s, q, times(s, r, s->probe))) + departure_from_unitary(s, q) +
           departure_from_triangular(r, false);
}

double judge_general_spectrum(const grid_sample *s) {
    const matrix *values = &s->results[0], *v = &s->results[1];
    return mismatch(s, times(s, &s->a, times(s, v, s->probe)),
                    times(s, v, diagonal_times(s, values, s->probe)), gain(&s->a) * gain(v));
}

double judge_hermitian_spectrum(const grid_sample *s) {
    return judge_general_spectrum(s) + departure_from_unitary(s, &s->results[1]);
}

double judge_singular_spectrum(const grid_sample *s) {
    const matrix *u = &s->results[0], *values = &s->results[1], *vh = &s->results[2];
    return mismatch_with_a(s, times(s, u, diagonal_times(s, values, times(s, vh, s->probe)))) +
           worse(departure_from_unitary(s, u), departure_from_unitary(s, vh));
}

/* The residual of a least-squares fit is orthogonal to the columns. */
double judge_fit(const grid_sample *s) {
    vector x = column(s, &s->results[0]), b = column(s, &s->b);
    vector residual = minus(s, times(s, &s->a, x), b);
    double a = gain(&s->a);
    return norm(adjoint_times(s, &s->a, residual)) / (a * (a * norm(x) + norm(b)));
}

/* By Taylor's series, which is accurate for the grid's matrices: their norms are small. */
double judge_exponential(const grid_sample *s) {
    vector sum = zeros(s, s->probe.length), term = zeros(s, s->probe.length);
    for (int64_t i = 0; i < sum.length; i++) sum.at[i] = term.at[i] = s->probe.at[i];
    for (int k = 1; k < MOST_TERMS && norm(term) > s->epsilon * norm(sum); k++) {
        vector next = times(s, &s->a, term);
        for (int64_t i = 0; i < sum.length; i++) sum.at[i] += term.at[i] = next.at[i] / k;
        s->scratch->next = next.at;
    }
    const matrix *got = &s->results[0];
    return mismatch(s, times(s, got, s->probe), sum, gain(got));
}

/* The memory is kept from one check to the next, since touching new pages takes longer than a
 * check. */
static char *memory_for(int operand, size_t bytes) {
    static struct {
        char *data;
        size_t bytes;
    } kept[GRID_INPUTS + GRID_RESULTS];
    if (kept[operand].bytes < bytes) {
        free(kept[operand].data);
        kept[operand].data = bench_malloc(kept[operand].bytes = bytes);
    }
    return kept[operand].data;
}

/* Reads every `step`th matrix of a batch, ending with the last; with no step, the one matrix. */
static matrix read_matrices(const nd_array *array, int64_t step, int operand) {
    if (!array) return (matrix){0};
    const int64_t *shape = nd_array_shape(array), *extents = shape + (step > 0);
    bool is_column = nd_array_rank(array) - (step > 0) == 1;
    nd_array *some =
        step ? need_made(nd_slice(array, 0, (shape[0] - 1) % step, INT64_MAX, step)) : NULL;
    const nd_array *read = some ? some : array;
    size_t bytes = (size_t)nd_array_size(read) * nd_dtype_size(nd_array_dtype(read));
    matrix m = {nd_array_dtype(read), extents[0], is_column ? 1 : extents[1],
                memory_for(operand, bytes)};
    need_ok(nd_read(read, m.data, bytes));
    nd_release(some);
    return m;
}

static matrix matrix_at(matrix m, int64_t index) {
    if (m.data) m.data += (size_t)(index * m.rows * m.columns) * nd_dtype_size(m.dtype);
    return m;
}

double grid_error(grid_judge *judge, const grid_arrays *arrays) {
    const int64_t *shape = nd_array_shape(arrays->inputs[0]);
    int64_t step = 0, count = 1;
    if (nd_array_rank(arrays->inputs[0]) == 3) {
        int64_t wanted = LEAST_JUDGED + JUDGED_ELEMENTS / (shape[1] * shape[2]);
        step = (shape[0] / wanted - 1) | 1; /* odd, so that it visits every lane of a kernel */
        step = step > 0 ? step : 1;
        count = (shape[0] + step - 1) / step;
    }
    matrix a = read_matrices(arrays->inputs[0], step, 0),
           b = read_matrices(arrays->inputs[1], step, 1);
    matrix results[GRID_RESULTS];
    for (int i = 0; i < GRID_RESULTS; i++)
        results[i] = read_matrices(arrays->results[i], step, GRID_INPUTS + i);

    int64_t room = a.rows * MOST_VECTORS;
    double complex *memory = bench_malloc((size_t)(a.columns + room) * sizeof *memory);
    vector probe = {a.columns, memory};
    uint64_t seed = 1;
    for (int64_t i = 0; i < probe.length; i++)
        probe.at[i] = cexp(I * (double)(data_random_bits(&seed) >> 40));
    double epsilon = a.dtype == ND_F32 || a.dtype == ND_C64 ? FLT_EPSILON : DBL_EPSILON, error = 0;
    for (int64_t at = 0; at < count; at++) {
        struct scratch scratch = {memory + probe.length, memory + probe.length + room};
        grid_sample sample = {matrix_at(a, at), matrix_at(b, at), .probe = probe,
                              .epsilon = epsilon, .scratch = &scratch};
        for (int i = 0; i < GRID_RESULTS; i++) sample.results[i] = matrix_at(results[i], at);
        error = worse(error, judge(&sample));
    }
    free(memory);
    return error / ((double)a.columns * epsilon);
}
