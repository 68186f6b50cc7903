/* The functions of nd/lapack.h. */
#include "table.h"

#include <nd/plugin/lapack.h>

/* `absent` is a mask of the operands that the call does without. */
static nd_status run_step(const char *operation, uint32_t routine, uint32_t flags, unsigned absent,
                          const nd_array *const arrays[ND_MAX_OPERANDS]) {
    nd_invocation step = {nd_primitive_of(routine), operation, .call.flags = flags};
    for (int i = 0; i < ND_MAX_OPERANDS; i++) step.arrays[i] = arrays[i];
    ND_TRY(nd_invocation_check(&step, absent));
    return nd_invoke(&step);
}

#define ARRAYS(...) ((const nd_array *[ND_MAX_OPERANDS]){__VA_ARGS__})

enum { WITHOUT_U = 1 << ND_GESVD_U, WITHOUT_VH = 1 << ND_GESVD_VH };

nd_status nd_lapack_getrf(nd_array *a, nd_array *pivots, nd_array *info) {
    return run_step("lapack_getrf", ND_LAPACK_GETRF, 0, 0, ARRAYS(a, pivots, info));
}

nd_status nd_lapack_getrs(const nd_array *lu, const nd_array *pivots, nd_array *b, uint32_t flags) {
    return run_step("lapack_getrs", ND_LAPACK_GETRS, flags, 0, ARRAYS(lu, pivots, b));
}

nd_status nd_lapack_getri(nd_array *lu, const nd_array *pivots, nd_array *info) {
    return run_step("lapack_getri", ND_LAPACK_GETRI, 0, 0, ARRAYS(lu, pivots, info));
}

nd_status nd_lapack_potrf(nd_array *a, nd_array *info, uint32_t flags) {
    return run_step("lapack_potrf", ND_LAPACK_POTRF, flags, 0, ARRAYS(a, info));
}

nd_status nd_lapack_potrs(const nd_array *factor, nd_array *b, uint32_t flags) {
    return run_step("lapack_potrs", ND_LAPACK_POTRS, flags, 0, ARRAYS(factor, b));
}

nd_status nd_lapack_geqrf(nd_array *a, nd_array *tau) {
    return run_step("lapack_geqrf", ND_LAPACK_GEQRF, 0, 0, ARRAYS(a, tau));
}

nd_status nd_lapack_orgqr(nd_array *a, const nd_array *tau) {
    return run_step("lapack_orgqr", ND_LAPACK_ORGQR, 0, 0, ARRAYS(a, tau));
}

nd_status nd_lapack_ormqr(const nd_array *a, const nd_array *tau, nd_array *c, uint32_t flags) {
    return run_step("lapack_ormqr", ND_LAPACK_ORMQR, flags, 0, ARRAYS(a, tau, c));
}

nd_status nd_lapack_gesvd(nd_array *a, nd_array *s, nd_array *u, nd_array *vh, nd_array *info) {
    return run_step("lapack_gesvd", ND_LAPACK_GESVD, 0, 0, ARRAYS(a, s, u, vh, info));
}

nd_status nd_lapack_gesvd_u(nd_array *a, nd_array *s, nd_array *u, nd_array *info) {
    return run_step("lapack_gesvd", ND_LAPACK_GESVD, 0, WITHOUT_VH, ARRAYS(a, s, u, NULL, info));
}

nd_status nd_lapack_gesvd_vh(nd_array *a, nd_array *s, nd_array *vh, nd_array *info) {
    return run_step("lapack_gesvd", ND_LAPACK_GESVD, 0, WITHOUT_U, ARRAYS(a, s, NULL, vh, info));
}

nd_status nd_lapack_gesvd_values(nd_array *a, nd_array *s, nd_array *info) {
    return run_step("lapack_gesvd", ND_LAPACK_GESVD, 0, WITHOUT_U | WITHOUT_VH,
                    ARRAYS(a, s, NULL, NULL, info));
}

nd_status nd_lapack_syevd(nd_array *a, nd_array *w, nd_array *info, uint32_t flags) {
    return run_step("lapack_syevd", ND_LAPACK_SYEVD, flags, 0, ARRAYS(a, w, info));
}
