#include "operations.h"

#include "solvers.h"

static void run_copy(job *work) { work->results[0] = nd_copy(work->inputs[0]); }

static void run_matmul(job *work) {
    work->results[0] = nd_matmul(work->inputs[0], work->inputs[1]);
}

static int axis_or_last(const job *work) { return work->has_axis ? work->axis : -1; }

static int count_axes(const job *work) { return work->has_axis ? 1 : ND_ALL_AXES; }

static void run_sum(job *work) {
    work->results[0] = nd_sum_ex(work->inputs[0], count_axes(work), &work->axis, false);
}

static void run_mean(job *work) {
    work->results[0] = nd_mean_ex(work->inputs[0], count_axes(work), &work->axis, false);
}

static void run_max(job *work) {
    work->results[0] = nd_max_ex(work->inputs[0], count_axes(work), &work->axis, false);
}

static void run_fft(job *work) {
    work->results[0] =
        nd_fft_ex(work->inputs[0], ND_FFT_OWN_LENGTH, axis_or_last(work), ND_FFT_BACKWARD);
}

static void run_sort(job *work) {
    work->results[0] = nd_sort_ex(work->inputs[0], axis_or_last(work));
}

static void run_argsort(job *work) {
    work->results[0] = nd_argsort_ex(work->inputs[0], axis_or_last(work));
}

const operation operations[] = {
    {
        .name = "copy",
        .help = "the array as it is; with -o this converts a file",
        .inputs = {"A"},
        .results = {"copy"},
        .run = run_copy,
    },
    {
        .name = "matmul",
        .help = "the matrix product",
        .inputs = {"A", "B"},
        .results = {"product"},
        .uses_blas = true,
        .run = run_matmul,
    },
    {
        .name = "solve",
        .help = "x such that A x = b; without b, A times a vector of ones",
        .inputs = {"A", "b"},
        .results = {"x"},
        .uses_blas = true,
        .run = run_solve,
        .make_last_input = multiply_by_ones,
        .made_input_name = "A times ones",
        .residual = solve_residual,
        .residual_formula = "|Ax-b| / (|A| |x| n eps)",
    },
    {
        .name = "lstsq",
        .help = "the shortest x that minimises |A x - b|; residuals, rank, s",
        .inputs = {"A", "b"},
        .results = {"x", "residuals", "rank", "s"},
        .first_result_suffices = true,
        .uses_blas = true,
        .run = run_lstsq,
        .residual = lstsq_residual,
        .residual_formula = "|A^H (Ax-b)| / (|A| (|A| |x| + |b|) n eps)",
    },
    {
        .name = "inv",
        .help = "the inverse",
        .inputs = {"A"},
        .results = {"inverse"},
        .uses_blas = true,
        .run = run_inv,
        .residual = inv_residual,
        .residual_formula = "|AX-I| / (|A| |X| n eps)",
    },
    {
        .name = "expm",
        .help = "the matrix exponential",
        .inputs = {"A"},
        .results = {"exponential"},
        .uses_blas = true,
        .run = run_expm,
    },
    {
        .name = "det",
        .help = "the determinant",
        .inputs = {"A"},
        .results = {"det"},
        .uses_blas = true,
        .run = run_det,
    },
    {
        .name = "cholesky",
        .help = "L such that A = L L^H, for a symmetric or Hermitian A",
        .inputs = {"A"},
        .results = {"L"},
        .uses_blas = true,
        .run = run_cholesky,
        .residual = cholesky_residual,
        .residual_formula = "|LL^H-A| / (|A| n eps)",
    },
    {
        .name = "qr",
        .help = "Q and R, reduced",
        .inputs = {"A"},
        .results = {"Q", "R"},
        .uses_blas = true,
        .run = run_qr,
        .residual = qr_residual,
        .residual_formula = "|QR-A| / (|A| n eps)",
    },
    {
        .name = "eig",
        .help = "the complex eigenvalues w and eigenvectors V of any square A",
        .inputs = {"A"},
        .results = {"w", "V"},
        .uses_blas = true,
        .run = run_eig,
        .residual = eig_residual,
        .residual_formula = "|AV-V diag(w)| / (|A| |V| n eps)",
    },
    {
        .name = "eigh",
        .help = "w and V for a symmetric or Hermitian A; with B, A V = B V diag(w)",
        .inputs = {"A", "B"},
        .formula_with_last_input = "|AV-BV diag(w)| / ((|A| |V| + |B| |V diag(w)|) n eps)",
        .results = {"w", "V"},
        .uses_blas = true,
        .run = run_eigh,
        .residual = eigh_residual,
        .residual_formula = "|V diag(w) V^H-A| / (|A| n eps)",
    },
    {
        .name = "svd",
        .help = "U, the singular values s, and Vh, thin",
        .inputs = {"A"},
        .results = {"U", "s", "Vh"},
        .uses_blas = true,
        .run = run_svd,
        .residual = svd_residual,
        .residual_formula = "|U diag(s) Vh-A| / (|A| n eps)",
    },
    {
        .name = "lu",
        .help = "P, L and U such that A = P L U",
        .inputs = {"A"},
        .results = {"P", "L", "U"},
        .uses_blas = true,
        .run = run_lu,
        .residual = lu_residual,
        .residual_formula = "|PLU-A| / (|A| n eps)",
    },
    {
        .name = "fft",
        .help = "the discrete Fourier transform along the last axis, or another",
        .inputs = {"A"},
        .results = {"fft"},
        .takes_axis = true,
        .run = run_fft,
    },
    {
        .name = "sum",
        .help = "the sum of all the elements, or along an axis",
        .inputs = {"A"},
        .results = {"sum"},
        .takes_axis = true,
        .run = run_sum,
    },
    {
        .name = "mean",
        .help = "the mean of all the elements, or along an axis",
        .inputs = {"A"},
        .results = {"mean"},
        .takes_axis = true,
        .run = run_mean,
    },
    {
        .name = "max",
        .help = "the greatest of all the elements, or along an axis",
        .inputs = {"A"},
        .results = {"max"},
        .takes_axis = true,
        .run = run_max,
    },
    {
        .name = "sort",
        .help = "sorted along the last axis or another, with NaN last",
        .inputs = {"A"},
        .results = {"sorted"},
        .takes_axis = true,
        .run = run_sort,
    },
    {
        .name = "argsort",
        .help = "the indices that sort the last axis or another, stably",
        .inputs = {"A"},
        .results = {"indices"},
        .takes_axis = true,
        .run = run_argsort,
    },
};
const size_t operation_count = sizeof operations / sizeof operations[0];

static int count_names(const char *const *names, int capacity) {
    int count = 0;
    while (count < capacity && names[count]) count++;
    return count;
}

int count_inputs(const operation *op) { return count_names(op->inputs, MAX_INPUTS); }

int count_optional_inputs(const operation *op) {
    return op->make_last_input || op->formula_with_last_input;
}

int count_results(const operation *op) { return count_names(op->results, MAX_RESULTS); }
