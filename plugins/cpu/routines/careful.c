#include "careful.h"

#include <math.h>
#include <string.h>

nd_number nd_element(const nd_operand *a, int64_t i, int64_t j) {
    int64_t at = i * a->row_stride + j * a->column_stride;
    const float *narrow = a->data;
    const double *wide = a->data;
    switch (a->dtype) {
    case ND_F32: return (nd_number){narrow[at], 0};
    case ND_F64: return (nd_number){wide[at], 0};
    case ND_C64: return (nd_number){narrow[2 * at], narrow[2 * at + 1]};
    default: return (nd_number){wide[2 * at], wide[2 * at + 1]};
    }
}

static void store(const nd_operand *a, int64_t i, int64_t j, nd_number x) {
    int64_t at = i * a->row_stride + j * a->column_stride;
    float *narrow = a->data;
    double *wide = a->data;
    switch (a->dtype) {
    case ND_F32: narrow[at] = (float)x.re; break;
    case ND_F64: wide[at] = x.re; break;
    case ND_C64: narrow[2 * at] = (float)x.re, narrow[2 * at + 1] = (float)x.im; break;
    default: wide[2 * at] = x.re, wide[2 * at + 1] = x.im;
    }
}

static nd_number conjugate_if(bool wanted, nd_number x) {
    return (nd_number){x.re, wanted ? -x.im : x.im};
}

static nd_number shifted(nd_number x, int by) {
    return (nd_number){scalbn(x.re, by), scalbn(x.im, by)};
}

static nd_number product(nd_number x, nd_number y) {
    if (y.im == 0) return (nd_number){x.re * y.re, x.im * y.re};
    return (nd_number){x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

static int exponent_or_zero(nd_number x) {
    double size = fmax(fabs(x.re), fabs(x.im));
    return size != 0 && isfinite(size) ? ilogb(size) : 0;
}

/* Complex numbers are brought near 1 first, so that no product leaves the range. */
static nd_number quotient(nd_number x, nd_number y) {
    if (y.im == 0) return (nd_number){x.re / y.re, x.im / y.re};
    int above = exponent_or_zero(x), below = exponent_or_zero(y);
    y = shifted(y, -below);
    x = product(shifted(x, -above), conjugate_if(true, y));
    double square = y.re * y.re + y.im * y.im;
    return shifted((nd_number){x.re / square, x.im / square}, above - below);
}

void nd_exchange_rows(const nd_operand *a, int64_t i, int64_t other) {
    for (int64_t j = 0; i != other && j < a->columns; j++) {
        nd_number moved = nd_element(a, i, j);
        store(a, i, j, nd_element(a, other, j));
        store(a, other, j, moved);
    }
}

static void combine_all(const nd_operand *a, nd_number (*combine)(nd_number, nd_number),
                        nd_number with) {
    for (int64_t j = 0; j < a->columns; j++)
        for (int64_t i = 0; i < a->rows; i++) store(a, i, j, combine(nd_element(a, i, j), with));
}

static nd_number shifted_by(nd_number x, nd_number by) { return shifted(x, (int)by.re); }

void nd_divide_all(const nd_operand *a, nd_number divisor) { combine_all(a, quotient, divisor); }
void nd_fill_with_nan(const nd_operand *a) { combine_all(a, product, (nd_number){NAN, 0}); }

void nd_shift_all(const nd_operand *a, int by) {
    if (by != 0) combine_all(a, shifted_by, (nd_number){by, 0});
}

int nd_top_exponent(const nd_operand *a) {
    double peak = 0;
    for (int64_t j = 0; j < a->columns; j++)
        for (int64_t i = 0; i < a->rows; i++) {
            nd_number x = nd_element(a, i, j);
            if (isnan(x.re) || isnan(x.im)) return ND_HAS_NAN;
            if (fabs(x.re) > peak) peak = fabs(x.re);
            if (fabs(x.im) > peak) peak = fabs(x.im);
        }
    return peak == 0 ? ND_ALL_ZERO : isinf(peak) ? ND_HAS_INFINITY : ilogb(peak);
}

/* A sum takes one instruction for each vector, and is finite only if all its terms are. */
bool nd_may_not_be_finite(const nd_operand *column) {
    typedef float floats __attribute__((vector_size(16), aligned(sizeof(float)), may_alias));
    typedef double doubles __attribute__((vector_size(16), aligned(sizeof(double)), may_alias));
    enum { SUMS = 4 };
    size_t size = (size_t)column->rows * nd_element_bytes(column), at = 0;
    size_t vectors = size / (SUMS * sizeof(floats)) * SUMS;
    if (nd_is_narrow(column)) {
        const floats *x = column->data;
        floats a = {0}, b = {0}, c = {0}, d = {0};
        for (; at < vectors; at += SUMS) a += x[at], b += x[at + 1], c += x[at + 2], d += x[at + 3];
        a += b + c + d;
        float sum = a[0] + a[1] + a[2] + a[3];
        for (at *= 4; at < size / sizeof sum; at++) sum += ((const float *)column->data)[at];
        return !isfinite(sum);
    }
    const doubles *x = column->data;
    doubles a = {0}, b = {0}, c = {0}, d = {0};
    for (; at < vectors; at += SUMS) a += x[at], b += x[at + 1], c += x[at + 2], d += x[at + 3];
    a += b + c + d;
    double sum = a[0] + a[1];
    for (at *= 2; at < size / sizeof sum; at++) sum += ((const double *)column->data)[at];
    return !isfinite(sum);
}

/* Eight bytes with `field` in the exponent of each of their numbers. */
static uint64_t in_exponents(const nd_operand *a, int field) {
    return nd_is_narrow(a) ? (uint64_t)field * 0x0080000000800000 : (uint64_t)field << 52;
}

/* Adding to an exponent carries into the place of the sign when it is large enough. That takes only
 * integer operations, which every processor has in vectors and which treat both widths alike. */
bool nd_is_large_or_faint(const nd_operand *column, int low, int high) {
    typedef uint64_t words __attribute__((vector_size(16)));
    int bias = nd_max_exponent(column), carry = 2 * bias + 2;
    uint64_t mask = in_exponents(column, carry - 1), signs = in_exponents(column, carry);
    uint64_t to_low = in_exponents(column, carry - bias - low);
    uint64_t to_high = in_exponents(column, carry - bias - high);
    words visible = {0}, large = {0}, next;
    const char *bytes = column->data;
    size_t size = (size_t)column->rows * nd_element_bytes(column), whole = size & -sizeof next;
#pragma GCC unroll 4
    for (size_t at = 0; at < whole; at += sizeof next) {
        memcpy(&next, bytes + at, sizeof next);
        visible |= (next & mask) + to_low;
        large |= (next & mask) + to_high;
    }
    /* Two words cover what is left, and may overlap what has been seen. */
    uint64_t last[2] = {0};
    if (size < sizeof *last) memcpy(&last[0], bytes, sizeof(float));
    if (size >= sizeof *last) memcpy(&last[0], bytes + size - sizeof *last, sizeof *last);
    if (size - whole > sizeof *last) memcpy(&last[1], bytes + whole, sizeof *last);
    next = (words){last[0], last[1]};
    visible |= (next & mask) + to_low;
    large |= (next & mask) + to_high;
    return ((large[0] | large[1]) & signs) || !((visible[0] | visible[1]) & signs);
}

/* A few powers of two short of where a reciprocal, or a squared modulus, leaves the range. */
static const double largest_pivots[ND_PRECISIONS] = {0x1p124, 0x1p1020, 0x1p60, 0x1p508};

int nd_pivot_exponent_limit(const nd_operand *a) {
    return ilogb(largest_pivots[nd_precision(a->dtype)]);
}

bool nd_has_extreme_pivot(const nd_operand *a) {
    double largest = largest_pivots[nd_precision(a->dtype)], smallest = 1 / largest;
    for (int64_t i = 0; i < nd_smaller(a->rows, a->columns); i++) {
        nd_number pivot = nd_element(a, i, i);
        double size = fabs(pivot.re) + fabs(pivot.im);
        if (!(size >= smallest && size <= largest) && size != 0) return true;
    }
    return false;
}

/* A part keeps the strides of a matrix with several rows and columns, which tell its order. */
static bool is_by_rows(const nd_operand *part) { return part->row_stride != 1; }

static int pitch_of(const nd_operand *part) {
    return (int)(is_by_rows(part) ? part->row_stride : part->column_stride);
}

void nd_subtract_product(nd_host_function gemm, const nd_operand *c, const nd_operand *a,
                         bool conjugate, const nd_operand *b) {
    typedef void gemm_function(const char *, const char *, const int *m, const int *n, const int *k,
                               const void *alpha, const void *a, const int *lda, const void *b,
                               const int *ldb, const void *beta, void *c, const int *ldc, size_t,
                               size_t);
    static const float narrow[2][2] = {{-1}, {1}};
    static const double wide[2][2] = {{-1}, {1}};
    const void *alpha = nd_is_narrow(c) ? (const void *)narrow[0] : wide[0];
    const void *beta = nd_is_narrow(c) ? (const void *)narrow[1] : wide[1];
    const char *way = is_by_rows(a) == is_by_rows(c) ? "N" : conjugate ? "C" : "T";
    int m = (int)c->rows, n = (int)c->columns, k = (int)a->columns;
    int lda = pitch_of(a), ldb = pitch_of(b), ldc = pitch_of(c);
    if (is_by_rows(c))
        ((gemm_function *)gemm)("N", way, &n, &m, &k, alpha, b->data, &ldb, a->data, &lda, beta,
                                c->data, &ldc, 1, 1);
    else
        ((gemm_function *)gemm)(way, "N", &m, &n, &k, alpha, a->data, &lda, b->data, &ldb, beta,
                                c->data, &ldc, 1, 1);
}

/* The same for columns B and C, of any stride. */
static void subtract_from_vector(const nd_operand *c, const nd_operand *a, bool conjugate,
                                 const nd_operand *b) {
    for (int64_t i = 0; i < c->rows; i++) {
        nd_number sum = nd_element(c, i, 0);
        for (int64_t k = 0; k < b->rows; k++) {
            nd_number term =
                product(conjugate_if(conjugate, nd_element(a, i, k)), nd_element(b, k, 0));
            sum = (nd_number){sum.re - term.re, sum.im - term.im};
        }
        store(c, i, 0, sum);
    }
}

/* Finds `count` rows of the solution from `first`, by halves. */
/* NOLINTNEXTLINE(misc-no-recursion): at most 31 deep */
static void substitute(nd_host_function gemm, const nd_triangle *triangle, const nd_operand *b,
                       int64_t first, int64_t count) {
    if (count == 1) {
        nd_operand row = nd_part_of(b, first, 0, 1, b->columns);
        if (triangle->unit) return;
        nd_divide_all(&row,
                      conjugate_if(triangle->conjugate, nd_element(&triangle->a, first, first)));
        return;
    }
    int64_t early_count = count / 2, late_count = count - early_count;
    int64_t early = triangle->upper ? first + late_count : first;
    int64_t late = triangle->upper ? first : first + early_count;
    nd_operand known = nd_part_of(b, early, 0, early_count, b->columns);
    nd_operand rest = nd_part_of(b, late, 0, late_count, b->columns);
    nd_operand coupling = nd_part_of(&triangle->a, late, early, late_count, early_count);
    substitute(gemm, triangle, b, early, early_count);
    if (b->columns == 1)
        subtract_from_vector(&rest, &coupling, triangle->conjugate, &known);
    else
        nd_subtract_product(gemm, &rest, &coupling, triangle->conjugate, &known);
    substitute(gemm, triangle, b, late, late_count);
}

static void exchange_all(const nd_substitution *system, int64_t matrix, const nd_operand *b) {
    if (!system->pivots.dtype) return;
    const int64_t *pivots = nd_operand_matrix(&system->pivots, matrix);
    for (int64_t step = 0; step < b->rows; step++) {
        int64_t i = system->undoes_exchanges ? b->rows - 1 - step : step;
        if (pivots[i] >= 1 && pivots[i] <= b->rows) nd_exchange_rows(b, i, pivots[i] - 1);
    }
}

bool nd_solve_if_extreme(nd_host_function gemm, const nd_call *call, int64_t matrix) {
    nd_operand a = nd_matrix_at(&call->operands[0], matrix);
    if (!nd_has_extreme_pivot(&a)) return false;
    nd_substitution system = nd_substitution_of(call);
    nd_number alpha = system.stored_alpha.dtype ? nd_element(&system.stored_alpha, 0, 0)
                                                : (nd_number){system.alpha[0], system.alpha[1]};
    if (alpha.re == 0 && alpha.im == 0) return false;
    nd_operand b = nd_matrix_at(&system.b, matrix);
    if (alpha.re != 1 || alpha.im != 0) combine_all(&b, product, alpha);
    if (!system.undoes_exchanges) exchange_all(&system, matrix, &b);
    for (int i = 0; i < system.triangle_count; i++) {
        nd_triangle triangle = system.triangles[i];
        triangle.a = nd_matrix_at(&triangle.a, matrix);
        substitute(gemm, &triangle, &b, 0, b.rows);
    }
    if (system.undoes_exchanges) exchange_all(&system, matrix, &b);
    return true;
}
