/* What the routines promise beyond what nd_matmul and nd_solve ask of them, on the host's
 * providers. The mapping from strides and flags to BLAS's arguments is the GPU's too. */
#include "cpu_routines.h"
#include "harness.h"
#include "host_call.h"

#include <complex.h>
#include <math.h>
#include <nd/plugin/blas.h>
#include <nd/plugin/lapack.h>
#include <sys/mman.h>

static nd_status fail_quietly(nd_status status, const char *format, ...) {
    (void)format;
    return status;
}

static nd_status default_option(const nd_services *services, const char *key,
                                nd_option_value *value) {
    (void)services;
    (void)key;
    value->text = "";
    value->integer = 2; /* threads */
    return ND_OK;
}

static const nd_services services = {
    .size = sizeof services, .fail = fail_quietly, .option = default_option, .backend = "cpu"};

/* Zeros that end where nothing may be read. They last until the process ends. */
static void *fenced(size_t bytes) {
    enum { ROOM = 1 << 20 };
    char *map = mmap(NULL, (size_t)2 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(bytes <= ROOM && map != MAP_FAILED && mprotect(map, ROOM, PROT_READ | PROT_WRITE) == 0);
    return map + ROOM - bytes;
}

/* Returns ND_DECLINED also for operands that the core would have to copy. */
static nd_status submit(const nd_provider *provider, const nd_call *call) {
    const nd_routine_vtable *routines = provider->vtable;
    void *state;
    assert_int_equal(provider->open(&services, &state), ND_OK);
    nd_plan plan = {.size = sizeof plan};
    nd_status status = routines->plan(state, NULL, call, &plan);
    for (int i = 0; i < ND_MAX_OPERANDS && status == ND_OK; i++)
        if (!nd_has_layout(&call->operands[i], call->batch, plan.layouts[i])) status = ND_DECLINED;
    void *workspace = fenced((plan.workspace_bytes + 15) / 16 * 16);
    if (status == ND_OK)
        status = routines->run(state, NULL, call, &plan, &(nd_workspace){workspace, NULL});
    provider->close(state);
    return status;
}

enum { PITCH = 5 };
typedef double complex storage[PITCH * PITCH];

static nd_operand random_matrix(storage data, int64_t rows, int64_t columns, bool by_rows,
                                uint64_t *seed) {
    for (int i = 0; i < PITCH * PITCH; i++)
        data[i] = random_signed_unit(seed) + I * random_signed_unit(seed);
    return (nd_operand){data,
                        ND_C128,
                        ND_ACCESS_READ_WRITE,
                        rows,
                        columns,
                        by_rows ? PITCH : 1,
                        by_rows ? 1 : PITCH,
                        0};
}

static double complex at(const nd_operand *matrix, int64_t row, int64_t column, bool conjugated) {
    double complex value =
        ((double complex *)matrix->data)[row * matrix->row_stride + column * matrix->column_stride];
    return conjugated ? conj(value) : value;
}

static void gemm_scales_and_conjugates_in_every_order(void **state) {
    (void)state;
    uint64_t seed = 1;
    int taken = 0;
    for (unsigned choice = 0; choice < 32; choice++) {
        storage a, b, c, before;
        nd_call call = {sizeof call,
                        ND_BLAS_GEMM,
                        choice & 3,
                        1,
                        {2, -1},
                        {0.5, 3},
                        .operands = {random_matrix(a, 2, 4, choice & 4, &seed),
                                     random_matrix(b, 4, 3, choice & 8, &seed)}};
        uint64_t same_seed = seed;
        nd_operand old = random_matrix(before, 2, 3, choice & 16, &same_seed);
        call.operands[ND_GEMM_C] = random_matrix(c, 2, 3, choice & 16, &seed);
        if (submit(&nd_cblas_provider, &call) != ND_OK) continue;
        taken++;
        for (int i = 0; i < 2 * 3; i++) {
            double complex sum = (0.5 + 3 * I) * at(&old, i / 3, i % 3, false);
            for (int k = 0; k < 4; k++)
                sum += (2 - I) * at(&call.operands[0], i / 3, k, call.flags & ND_BLAS_CONJUGATE_A) *
                       at(&call.operands[1], k, i % 3, call.flags & ND_BLAS_CONJUGATE_B);
            require(cabs(sum - at(&call.operands[ND_GEMM_C], i / 3, i % 3, false)) < 1e-13);
        }
    }
    /* Each conjugation rules out one of its operand's two orders. */
    assert_int_equal(taken, 8 + 4 + 4 + 2);
}

static void half_gemm_adds_to_c(void **state) {
    (void)state;
    uint16_t two = 0x4000, three = 0x4200, c = 0x3c00;
    nd_call call = {sizeof call,
                    ND_BLAS_GEMM,
                    0,
                    1,
                    {1},
                    {2},
                    .operands = {{&two, ND_F16, ND_ACCESS_READ, 1, 1, 0, 0, 0},
                                 {&three, ND_F16, ND_ACCESS_READ, 1, 1, 0, 0, 0},
                                 {&c, ND_F16, ND_ACCESS_READ_WRITE, 1, 1, 0, 0, 0}}};
    assert_int_equal(submit(&nd_cblas_provider, &call), ND_OK);
    assert_int_equal(c, 0x4800); /* 8 */
}

static void getrs_solves_with_the_transpose_and_the_adjoint(void **state) {
    (void)state;
    static const uint32_t flags[] = {ND_LAPACK_TRANSPOSE, ND_LAPACK_ADJOINT};
    for (size_t f = 0; f < COUNT(flags); f++) {
        storage data[4];
        nd_operand a = random_matrix(data[0], 3, 3, false, &(uint64_t){1});
        nd_operand lu = random_matrix(data[1], 3, 3, false, &(uint64_t){1});
        nd_operand b = random_matrix(data[2], 3, 1, false, &(uint64_t){2});
        nd_operand x = random_matrix(data[3], 3, 1, false, &(uint64_t){2});
        nd_operand pivots = {(int64_t[3]){0}, ND_I64, ND_ACCESS_READ_WRITE, 3, 1, 1, 0, 0};
        nd_operand info = {&(int32_t){0}, ND_I32, ND_ACCESS_WRITE, 1, 1, 0, 0, 0};
        nd_call getrf = {sizeof getrf, ND_LAPACK_GETRF, 0, 1, .operands = {lu, pivots, info}};
        nd_call getrs = {sizeof getrs, ND_LAPACK_GETRS, flags[f], 1, .operands = {lu, pivots, x}};
        assert_int_equal(submit(&nd_lapacke_provider, &getrf), ND_OK);
        assert_int_equal(submit(&nd_lapacke_provider, &getrs), ND_OK);
        for (int i = 0; i < 3; i++) {
            double complex sum = -at(&b, i, 0, false);
            for (int k = 0; k < 3; k++)
                sum += at(&a, k, i, flags[f] == ND_LAPACK_ADJOINT) * at(&x, k, 0, false);
            require(cabs(sum) < 1e-12);
        }
    }
}

static void getrf_gives_lapacks_pivots(void **state) {
    (void)state;
    double a[] = {1, 4, 7, 2, 5, 8, 3, 6, 10};
    const double lu[] = {7, 1. / 7, 4. / 7, 8, 6. / 7, 0.5, 10, 11. / 7, -0.5};
    int64_t pivots[3];
    int32_t info = -1;
    nd_call call = {sizeof call, ND_LAPACK_GETRF, 0, 1,
                    .operands = {{a, ND_F64, ND_ACCESS_READ_WRITE, 3, 3, 1, 3, 0},
                                 {pivots, ND_I64, ND_ACCESS_WRITE, 3, 1, 1, 0, 0},
                                 {&info, ND_I32, ND_ACCESS_WRITE, 1, 1, 0, 0, 0}}};
    assert_int_equal(submit(&nd_lapacke_provider, &call), ND_OK);
    assert_int_equal(info, 0);
    assert_memory_equal(pivots, ((int64_t[]){3, 3, 3}), sizeof pivots);
    for (int i = 0; i < 9; i++) require(fabs(a[i] - lu[i]) < 1e-14);
}

static void unknown_and_oversized_calls_never_reach_the_library(void **state) {
    (void)state;
    nd_operand wide = {NULL, ND_F32, ND_ACCESS_READ, 2, 2, 1, INT64_C(1) << 31, 0};
    nd_call call = {sizeof call, ND_BLAS_GEMM, 0, 1, .operands = {wide, wide, wide}};
    assert_int_equal(submit(&nd_cblas_provider, &call), ND_ERROR_UNSUPPORTED);
    assert_int_equal(submit(&nd_lapacke_provider, &call), ND_DECLINED);
    call.flags = 1U << 30;
    assert_int_equal(submit(&nd_cblas_provider, &call), ND_DECLINED);
}

static nd_operand fenced_ones(int64_t rows, int64_t columns) {
    double complex *data = fenced((size_t)(rows * columns) * sizeof *data);
    for (int64_t i = 0; i < rows * columns; i++) data[i] = 1;
    return (nd_operand){data, ND_C128, ND_ACCESS_READ_WRITE, rows, columns, 1, rows, 0};
}

static void complex_vectors_are_not_read_past_their_ends(void **state) {
    (void)state;
    for (int64_t n = 130; n < 134; n++) {
        nd_operand a = fenced_ones(n, n), x = fenced_ones(n, 1);
        nd_call blas = {sizeof blas, ND_BLAS_TRMM, ND_BLAS_UPPER_TRIANGLE,
                        1,           {1},          .operands = {[ND_BLAS_A] = a, [ND_BLAS_C] = x}};
        assert_int_equal(submit(&nd_cblas_provider, &blas), ND_OK);
        for (int64_t i = 0; i < n; i++) require(at(&x, i, 0, false) == (double)(n - i));
        blas.routine = ND_BLAS_TRSM;
        assert_int_equal(submit(&nd_cblas_provider, &blas), ND_OK);
        for (int64_t i = 0; i < n; i++) require(at(&x, i, 0, false) == 1);

        /* Pivots of 0 exchange nothing, and these factors make the first column all ones. */
        nd_operand pivots = {
            fenced((size_t)n * sizeof(int64_t)), ND_I64, ND_ACCESS_READ, n, 1, 1, 0, 0};
        nd_call getrs = {sizeof getrs, ND_LAPACK_GETRS, 0, 1, .operands = {a, pivots, x}};
        assert_int_equal(submit(&nd_lapacke_provider, &getrs), ND_OK);
        for (int64_t i = 0; i < n; i++) require(at(&x, i, 0, false) == (i == 0));

        nd_operand c = fenced_ones(n, n);
        nd_call ormqr = {sizeof ormqr, ND_LAPACK_ORMQR, ND_LAPACK_RIGHT, 1,
                         .operands = {fenced_ones(n, 1), fenced_ones(1, 1), c}};
        assert_int_equal(submit(&nd_lapacke_provider, &ormqr), ND_OK);
        require(at(&c, 1, n - 1, false) == (double)(1 - n));
    }
}

static nd_operand fenced_definite(int64_t n) {
    nd_operand a = fenced_ones(n, n);
    for (int64_t i = 0; i < n; i++) ((double complex *)a.data)[i * (n + 1)] = 2;
    return a;
}

static nd_operand fenced_integers(nd_dtype dtype, int64_t count) {
    size_t bytes = (size_t)count * nd_dtype_describe(dtype)->bytes;
    return (nd_operand){fenced(bytes), dtype, ND_ACCESS_READ_WRITE, count, 1, 1, count, 0};
}

/* The matrix is the identity plus ones, whose pivot i is (i + 2) / (i + 1). */
static void panels_stay_inside_their_matrices_and_workspaces(void **state) {
    (void)state;
    for (int64_t n = 192; n < 196; n++) {
        nd_operand lu = fenced_definite(n), l = fenced_definite(n), q = fenced_definite(n);
        nd_operand pivots = fenced_integers(ND_I64, n), info = fenced_integers(ND_I32, 1);
        nd_operand tau = fenced_ones(n, 1), x = fenced_ones(n, n);
        const nd_call calls[] = {
            {sizeof *calls, ND_LAPACK_GETRF, 0, 1, .operands = {lu, pivots, info}},
            {sizeof *calls, ND_LAPACK_GETRS, 0, 1, .operands = {lu, pivots, x}},
            {sizeof *calls, ND_LAPACK_POTRF, 0, 1, .operands = {l, info}},
            {sizeof *calls, ND_LAPACK_GEQRF, 0, 1, .operands = {q, tau}},
            {sizeof *calls, ND_LAPACK_ORGQR, 0, 1, .operands = {q, tau}}};
        for (size_t i = 0; i < COUNT(calls); i++)
            assert_int_equal(submit(&nd_lapacke_provider, &calls[i]), ND_OK);
        double order = (double)n, pivot = (order + 1) / order;
        require(cabs(at(&lu, n - 1, n - 1, false) - pivot) < 1e-12);
        require(cabs(at(&x, n - 1, n - 1, false) - 1 / (order + 1)) < 1e-12);
        require(cabs(at(&l, n - 1, n - 1, false) - sqrt(pivot)) < 1e-12);
        require(cabs(at(&q, n - 1, 0, false) + 1 / sqrt(order + 3)) < 1e-12);
    }
}

static void cholesky_stops_at_the_first_bad_minor_of_a_later_panel(void **state) {
    (void)state;
    enum { ORDER = 200, BAD = 77 };
    for (uint32_t flags = 0; flags <= ND_LAPACK_UPPER; flags += ND_LAPACK_UPPER) {
        nd_operand a = fenced_definite(ORDER), info = fenced_integers(ND_I32, 1);
        for (int64_t i = BAD - 1; i < ORDER; i += BAD)
            ((double complex *)a.data)[i * (ORDER + 1)] = 0;
        nd_call potrf = {sizeof potrf, ND_LAPACK_POTRF, flags, 1, .operands = {a, info}};
        assert_int_equal(submit(&nd_lapacke_provider, &potrf), ND_OK);
        assert_int_equal(*(int32_t *)info.data, BAD);
    }
}

static int library_threads(const nd_host_library *library) {
    return library->vendor->gate.get_threads(&library->vendor->gate);
}

static nd_status needs_one_thread(void *library, const nd_call *call, const nd_plan *plan,
                                  const nd_workspace *workspace) {
    (void)call, (void)plan, (void)workspace;
    return library_threads(library) == 1 ? ND_OK : ND_ERROR_DEVICE;
}

static void the_library_has_no_threads_while_a_batch_is_spread(void **state) {
    (void)state;
    void *library;
    assert_int_equal(nd_cblas_provider.open(&services, &library), ND_OK);
    assert_int_equal(nd_host_library_vtable.warm_up(library, NULL), ND_OK);
    /* The library starts with a count that depends on the machine, and may be 1. */
    const nd_gate *gate = &((nd_host_library *)library)->vendor->gate;
    int found = library_threads(library);
    gate->set_threads(gate, 2);
    assert_int_equal(library_threads(library), 2);
    nd_call call = {sizeof call, ND_BLAS_TRSM, .batch = 1000};
    nd_plan plan = {0};
    nd_threading_keep(&plan, (nd_threading){2, 1, 1, false});
    assert_int_equal(nd_host_call_run(library, &(nd_routine_row){.run = needs_one_thread}, &call,
                                      &plan, &(nd_workspace){0}),
                     ND_OK);
    assert_int_equal(library_threads(library), 2);
    gate->set_threads(gate, found);
    nd_cblas_provider.close(library);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gemm_scales_and_conjugates_in_every_order),
        cmocka_unit_test(half_gemm_adds_to_c),
        cmocka_unit_test(getrs_solves_with_the_transpose_and_the_adjoint),
        cmocka_unit_test(getrf_gives_lapacks_pivots),
        cmocka_unit_test(unknown_and_oversized_calls_never_reach_the_library),
        cmocka_unit_test(complex_vectors_are_not_read_past_their_ends),
        cmocka_unit_test(panels_stay_inside_their_matrices_and_workspaces),
        cmocka_unit_test(cholesky_stops_at_the_first_bad_minor_of_a_later_panel),
        cmocka_unit_test(the_library_has_no_threads_while_a_batch_is_spread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
