/* Which calls the kernels for small matrices take. */
#include "harness.h"
#include "route.h"

#include <nd/plugin/solvers.h>
#include <stdlib.h>

static nd_call call_of(uint32_t routine, nd_dtype dtype, int64_t m, int64_t n, int64_t sides) {
    nd_call call = {.size = sizeof call, .routine = routine, .batch = 1, .alpha = {1e-6}};
    call.operands[0] = (nd_operand){.dtype = dtype, .rows = m, .columns = n};
    call.operands[1] = call.operands[2] = (nd_operand){.dtype = dtype, .rows = m, .columns = sides};
    return call;
}

static bool takes(nd_call call) {
    nd_launcher *launcher = calloc(1, sizeof *launcher + sizeof launcher->devices[0]);
    require(launcher);
    nd_plan plan = {.size = sizeof plan};
    nd_status status = nd_small_route.supports(launcher, 0, &call, &plan);
    free(launcher);
    return status == ND_OK;
}

static void calls_past_a_limit_are_declined(void **state) {
    (void)state;
    for (int past = 0; past <= 1; past++) {
        nd_call calls[] = {
            call_of(ND_LAPACK_QR, ND_F32, 32 + past, 1, 1),
            call_of(ND_LAPACK_QR, ND_F64, 1, 32 + past, 1),
            call_of(ND_LAPACK_SOLVE, ND_F32, 4, 4, 128 + past),
            call_of(ND_LAPACK_LSTSQ, ND_F32, 256 + past, 4, 1),
            call_of(ND_LAPACK_LSTSQ, ND_F32, 256, 32 + past, 1),
            call_of(ND_LAPACK_LSTSQ, ND_F32, 4, 4, 32 + past),
            call_of(ND_LAPACK_INV, past ? ND_F16 : ND_F64, 4, 4, 4),
            call_of(past ? ND_LAPACK_GEQRF : ND_LAPACK_LU, ND_F32, 4, 4, 4),
        };
        for (size_t i = 0; i < COUNT(calls); i++) assert_int_equal(takes(calls[i]), !past);

        nd_call fit = call_of(ND_LAPACK_LSTSQ, ND_F32, 4, 4, 1);
        nd_call flagged = fit, numerous = fit, strided = fit;
        fit.alpha[0] = past ? 0x1p-37 : 0x1p-36;
        flagged.flags = (uint32_t)past;
        numerous.batch = (int64_t)INT32_MAX + past;
        strided.operands[1].row_stride = -((int64_t)INT32_MAX + past);
        assert_int_equal(takes(fit) + takes(flagged) + takes(numerous) + takes(strided),
                         past ? 0 : 4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(calls_past_a_limit_are_declined)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
