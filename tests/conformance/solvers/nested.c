/* The stages of a call, a provider's own calls of primitives, and the fall back to the host. */
#include "near.h"

#include <math.h>

static nd_runtime *open_listing(const char *backend, const char *list) {
    if (strcmp(backend_name(), "cpu") != 0) skip();
    const char *overrides[] = {backend, ("runtime.plugin_path=" MARKING_DIRECTORY), list};
    nd_runtime *rt = nd_open_with(&(nd_open_options){.size = sizeof(nd_open_options),
                                                     .overrides = overrides,
                                                     .override_count = COUNT(overrides)});
    require_made(rt);
    return rt;
}

static nd_array *solve_with_corner(nd_runtime *rt, double corner) {
    return nd_solve(nd_from_host(rt, ND_F64, SHAPE(2, 2), (double[]){1, 2, 2, corner}),
                    vector_of(rt, VALUES(5, 4)));
}

static void a_provider_calls_other_primitives(void **state) {
    (void)state;
    nd_runtime *rt = open_listing("runtime.backend=cpu", "cpu.lapack=nesting, lapacke");
    require_values(solve_with_corner(rt, 1), 1, 2);
    assert_int_equal(counter(rt, "calls.nesting:nesting"), 1);
    assert_int_equal(counter(rt, "nesting.prepared"), 1); /* not for the layout that it refused */
    assert_int_equal(counter(rt, "calls.decomposed"), 0);

    nd_array *x = solve_with_corner(rt, 4);
    assert_int_equal(nd_check(x), ND_ERROR_SINGULAR);
    require_ok(nd_clear_failure(x));
    require_values(x, NAN, NAN);
    close_runtime(rt);
}

static void a_step_that_nobody_takes_is_named(void **state) {
    (void)state;
    nd_runtime *rt = open_listing("runtime.backend=cpu", "cpu.lapack=nesting");
    assert_null(solve_with_corner(rt, 1));
    require_error(ND_ERROR_UNSUPPORTED, "every provider in cpu.lapack declined getrf for f64");
    close_runtime(rt);
}

static void a_device_without_the_steps_leaves_them_to_the_host(void **state) {
    (void)state;
    nd_runtime *rt = open_listing("runtime.backend=sim", "sim.lapack=");
    require_values(solve_with_corner(rt, 1), 1, 2);
    assert_int_equal(counter(rt, "calls.host"), 2);
    close_runtime(rt);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_provider_calls_other_primitives),
    cmocka_unit_test(a_step_that_nobody_takes_is_named),
    cmocka_unit_test(a_device_without_the_steps_leaves_them_to_the_host),
};
CONFORMANCE_GROUP(linalg_nested, tests)
