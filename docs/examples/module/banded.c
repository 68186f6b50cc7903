/* A solver module for ndrt. It solves f64 systems whose nonzeros lie near the diagonal, with
 * n * width^2 multiplications rather than n^3, and leaves every other call to the next provider.
 *
 *     cc -O2 -shared -fPIC $(pkg-config --cflags ndrt) banded.c -o ndrt-banded.so
 */
#include <nd/plugin/lapack.h>

#include <math.h>
#include <stdlib.h>

typedef struct solver {
    int64_t max_width;
} solver;

/* Row i keeps the columns from i - width to i + 2 width, since pivoting widens the upper part. */
typedef struct band {
    double *values;
    int64_t order, width;
} band;

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

static double *element(const nd_operand *operand, int64_t matrix, int64_t row, int64_t column) {
    return (double *)operand->data + matrix * operand->batch_stride + row * operand->row_stride +
           column * operand->column_stride;
}

static double *entry(const band *a, int64_t row, int64_t column) {
    return &a->values[row * (3 * a->width + 1) + a->width + column - row];
}

/* How far from the diagonal the nonzeros of the batch go. It stops looking once past `limit`. */
static int64_t measure_width(const nd_operand *a, int64_t batch, int64_t limit) {
    int64_t width = 0;
    for (int64_t matrix = 0; matrix < batch; matrix++)
        for (int64_t i = 0; i < a->rows && width <= limit; i++)
            for (int64_t j = 0; j < a->columns; j++)
                if (llabs(i - j) > width && *element(a, matrix, i, j) != 0) width = llabs(i - j);
    return width;
}

/* Elimination could overflow or underflow on numbers so far from 1. The core would scale them. */
static bool has_extremes(const nd_operand *operand, int64_t batch) {
    for (int64_t matrix = 0; matrix < batch; matrix++)
        for (int64_t i = 0; i < operand->rows; i++)
            for (int64_t j = 0; j < operand->columns; j++) {
                double size = fabs(*element(operand, matrix, i, j));
                if (size > 1e140 || (size < 1e-140 && size != 0)) return true;
            }
    return false;
}

static void load(const nd_call *call, int64_t matrix, const band *a) {
    const nd_operand *b = &call->operands[ND_SOLVE_B], *x = &call->operands[ND_SOLVE_X];
    for (int64_t i = 0; i < a->order; i++) {
        for (int64_t j = i - smaller(i, a->width); j <= smaller(i + 2 * a->width, a->order - 1);
             j++)
            *entry(a, i, j) = *element(&call->operands[ND_SOLVE_A], matrix, i, j);
        for (int64_t j = 0; j < b->columns; j++)
            *element(x, matrix, i, j) = *element(b, matrix, i, j);
    }
}

static void exchange(double *first, double *second) {
    double kept = *first;
    *first = *second;
    *second = kept;
}

/* Makes A upper triangular by partial pivoting, and does the same to X. Returns LAPACK's info. */
static int32_t eliminate(const band *a, const nd_operand *x, int64_t matrix) {
    for (int64_t k = 0; k < a->order; k++) {
        int64_t last_row = smaller(k + a->width, a->order - 1), pivot = k;
        int64_t last_column = smaller(k + 2 * a->width, a->order - 1);
        for (int64_t i = k + 1; i <= last_row; i++)
            if (!(fabs(*entry(a, i, k)) <= fabs(*entry(a, pivot, k)))) pivot = i; /* or NaN */
        if (*entry(a, pivot, k) == 0) return (int32_t)k + 1;
        for (int64_t j = k; j <= last_column; j++) exchange(entry(a, k, j), entry(a, pivot, j));
        for (int64_t j = 0; j < x->columns; j++)
            exchange(element(x, matrix, k, j), element(x, matrix, pivot, j));
        for (int64_t i = k + 1; i <= last_row; i++) {
            double factor = *entry(a, i, k) / *entry(a, k, k);
            for (int64_t j = k + 1; j <= last_column; j++)
                *entry(a, i, j) -= factor * *entry(a, k, j);
            for (int64_t j = 0; j < x->columns; j++)
                *element(x, matrix, i, j) -= factor * *element(x, matrix, k, j);
        }
    }
    return 0;
}

static void substitute(const band *a, const nd_operand *x, int64_t matrix) {
    for (int64_t j = 0; j < x->columns; j++) {
        for (int64_t i = a->order - 1; i >= 0; i--) {
            double rest = *element(x, matrix, i, j);
            for (int64_t k = i + 1; k <= smaller(i + 2 * a->width, a->order - 1); k++)
                rest -= *entry(a, i, k) * *element(x, matrix, k, j);
            *element(x, matrix, i, j) = rest / *entry(a, i, i);
        }
    }
}

/* Plan sees shapes and no data. Naming what it takes also declines all that later cores add. */
static nd_status plan_solve(void *state, nd_context *context, const nd_call *call, nd_plan *plan) {
    (void)context;
    const nd_operand *a = &call->operands[ND_SOLVE_A];
    if (call->routine != ND_LAPACK_SOLVE || call->flags != 0 || a->dtype != ND_F64 ||
        a->rows > INT32_MAX)
        return ND_DECLINED;
    int64_t width = smaller(((const solver *)state)->max_width, a->rows - 1);
    plan->workspace_bytes = (size_t)(a->rows * (3 * width + 1)) * sizeof(double);
    return ND_OK;
}

/* Only the data can show that a matrix is too wide, so run may still hand the call back. */
static nd_status run_solve(void *state, nd_context *context, const nd_call *call,
                           const nd_plan *plan, const nd_workspace *workspace) {
    (void)context, (void)plan;
    const nd_operand *given = &call->operands[ND_SOLVE_A], *x = &call->operands[ND_SOLVE_X];
    const nd_operand *infos = &call->operands[ND_SOLVE_INFO];
    int64_t limit = ((const solver *)state)->max_width;
    band a = {workspace->device, given->rows, measure_width(given, call->batch, limit)};
    if (a.width > limit || has_extremes(given, call->batch) ||
        has_extremes(&call->operands[ND_SOLVE_B], call->batch))
        return ND_DECLINED;
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        load(call, matrix, &a);
        int32_t info = eliminate(&a, x, matrix);
        if (info == 0) substitute(&a, x, matrix);
        ((int32_t *)infos->data)[matrix * infos->batch_stride] = info;
    }
    return ND_OK;
}

static nd_status open_solver(const nd_services *services, void **state) {
    nd_option_value max_width = {.size = sizeof max_width};
    nd_status status = services->option(services, "banded.max_width", &max_width);
    if (status != ND_OK) return status;
    solver *self = malloc(sizeof *self);
    if (!self) return services->fail(ND_ERROR_OUT_OF_MEMORY, "out of host memory");
    self->max_width = max_width.integer;
    *state = self;
    return ND_OK;
}

static const nd_routine_vtable vtable = {
    .size = sizeof vtable, .plan = plan_solve, .run = run_solve};

static const nd_provider provider = {
    .size = sizeof provider,
    .role = ND_ROLE_LAPACK,
    .name = "band-lu",
    .family = "cpu", /* it dereferences its operands */
    .summary = "solves banded f64 systems",
    .vtable = &vtable,
    .open = open_solver,
    .close = free,
};

static const nd_provider *const providers[] = {&provider};

static const nd_option rows[] = {
    {.section = "banded",
     .name = "max_width",
     .type = ND_OPTION_INTEGER,
     .default_value = "16",
     .help = "Take matrices with no nonzero further than this from the diagonal.",
     .max = 1024},
};

static const nd_option_table options = {
    .size = sizeof options, .row_size = sizeof rows[0], .count = 1, .rows = rows};

static const nd_module module = {
    .size = sizeof module,
    .abi = ND_PLUGIN_ABI,
    .name = "banded",
    .summary = "an example of a solver module",
    .options = &options,
    .providers = providers,
    .provider_count = 1,
};

const nd_module *nd_module_describe(void) { return &module; }
