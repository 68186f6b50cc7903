#include "checks.h"

#include "progress.h"
#include "solvers.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

bool reads_lower_triangle(const operation *op) {
    return op->run == run_cholesky || op->run == run_eigh;
}

static bool read_flag(const nd_array *flag, bool *value) {
    return nd_read(flag, value, sizeof *value) == ND_OK;
}

/* Half the digits, since a computed matrix, such as an inverse, loses many to its condition. */
static double tolerance_of(nd_dtype dtype) {
    if (dtype == ND_F64 || dtype == ND_C128) return sqrt(DBL_EPSILON);
    if (dtype == ND_F32 || dtype == ND_C64) return sqrt((double)FLT_EPSILON);
    return dtype == ND_F16 ? 1.0 / 32 : 0;
}

/* Each element is judged by the size of its own row and column, so that a large one elsewhere, or
 * in another matrix of the batch, hides nothing. */
static nd_array *find_asymmetry(const nd_array *given) {
    nd_dtype dtype = nd_array_dtype(given);
    nd_array *tolerance = nd_scalar(nd_array_runtime(given), tolerance_of(dtype));
    const nd_array *a = dtype <= ND_U64 ? nd_astype(given, ND_F64) : given;
    nd_array *image = nd_conj(nd_matrix_transpose(a));
    nd_array *scale = nd_sqrt(nd_max_ex(nd_abs(a), 1, (const int[]){-1}, true));
    nd_array *bound = nd_mul(nd_mul(scale, tolerance), nd_matrix_transpose(scale));
    return nd_logical_or(nd_greater(nd_abs(nd_sub(a, image)), bound),
                         nd_not_equal(nd_isfinite(a), nd_isfinite(image)));
}

static bool refuse_asymmetry(const operation *op, const char *name, const nd_array *a,
                             int64_t index) {
    int64_t order = nd_array_shape(a)[nd_array_rank(a) - 1];
    int64_t row = index / order % order, column = index % order;
    bool is_complex = nd_array_dtype(a) == ND_C64 || nd_array_dtype(a) == ND_C128;
    char batch[48] = "", message[400];
    if (nd_array_rank(a) > 2)
        snprintf(batch, sizeof batch, " at batch index %" PRId64, index / order / order);
    snprintf(message, sizeof message,
             "%s: %s%s is not %s: element [%" PRId64 ", %" PRId64 "] differs from %s[%" PRId64
             ", %" PRId64 "]; give --lower to use the lower triangle alone",
             op->name, name, batch, is_complex ? "Hermitian (conjugate symmetric)" : "symmetric",
             row, column, is_complex ? "the conjugate of " : "", column, row);
    (void)nd_error_set(ND_ERROR_FORMAT, message);
    return false;
}

static bool judge_symmetry(const operation *op, const char *name, const nd_array *a) {
    nd_array *asymmetry = find_asymmetry(a);
    bool is_asymmetric, has_upper, has_bad_diagonal;
    if (!read_flag(nd_any(asymmetry), &is_asymmetric)) return false;
    if (!is_asymmetric) return true;
    if (!read_flag(nd_any(nd_triu(a, 1)), &has_upper) ||
        !read_flag(nd_any(nd_triu(nd_tril(asymmetry, 0), 0)), &has_bad_diagonal))
        return false;
    int64_t index;
    if (has_upper || has_bad_diagonal)
        return nd_read(nd_argmax(asymmetry), &index, sizeof index) == ND_OK &&
               refuse_asymmetry(op, name, a, index);
    progress_hide();
    fprintf(stderr,
            "ndrun: warning: %s: %s is not symmetric, but holds only a lower triangle, "
            "which is taken to stand for both; --lower says so\n",
            op->name, name);
    return true;
}

static bool check_input(const operation *op, const job *work, int input) {
    const nd_array *a = work->inputs[input];
    int rank = nd_array_rank(a);
    /* The solver has its own message for a wrong shape. */
    if (rank < 2 || nd_array_shape(a)[rank - 1] != nd_array_shape(a)[rank - 2] ||
        nd_array_size(a) == 0)
        return true;
    if (nd_scope_begin(work->rt) != ND_OK) return false;
    bool passed = judge_symmetry(op, work->inputs[1] ? op->inputs[input] : "the matrix", a);
    return nd_scope_end(work->rt) == ND_OK && passed;
}

bool check_symmetry(const operation *op, const job *work) {
    return check_input(op, work, 0) && (!work->inputs[1] || check_input(op, work, 1));
}

static bool refuse_not_finite(const operation *op, const job *work, const char *result) {
    const char *culprit = NULL;
    for (int i = count_inputs(op) - 1; i >= 0; i--) {
        if (!work->inputs[i]) continue;
        bool is_finite;
        if (!read_flag(nd_all(nd_isfinite(work->inputs[i])), &is_finite)) return false;
        if (!is_finite) culprit = op->inputs[i];
    }
    char message[200];
    snprintf(message, sizeof message, "%s: %s holds NaN or infinity, %s%s%s", op->name, result,
             culprit ? "as does the input " : "", culprit ? culprit : "",
             culprit ? "" : "since a value is too large for its dtype");
    (void)nd_error_set(ND_ERROR_NOT_FINITE, message);
    return false;
}

bool check_results(const operation *op, const job *work) {
    if (!op->residual && op->run != run_det && op->run != run_expm) return true;
    /* What comes with a first result that suffices, such as a sum of squares, may overflow. */
    int count = op->first_result_suffices ? 1 : count_results(op);
    for (int i = 0; i < count; i++) {
        bool is_finite;
        if (!read_flag(nd_all(nd_isfinite(work->results[i])), &is_finite)) return false;
        if (!is_finite) return refuse_not_finite(op, work, op->results[i]);
    }
    return true;
}
