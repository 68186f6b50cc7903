#include "call.h"

#include <nd/ops.h>

/* clang-format off */
static const nd_blas_formula
    dot   = {"blas_dot",   ND_BLAS_DOT,   {"1k", "k1", "11"}, {0}, 0},
    dotc  = {"blas_dotc",  ND_BLAS_DOT,   {"1k", "k1", "11"}, {0}, ND_BLAS_CONJUGATE_A},
    nrm2  = {"blas_nrm2",  ND_BLAS_NRM2,  {"k1", NULL, "11"}, {0}, 0},
    asum  = {"blas_asum",  ND_BLAS_ASUM,  {"k1", NULL, "11"}, {0}, 0},
    iamax = {"blas_iamax", ND_BLAS_IAMAX, {"k1", NULL, "11"}, {0}, 0},
    axpy  = {"blas_axpy",  ND_BLAS_AXPY,  {"m1", NULL, "m1"}, {ND_FACTOR_GIVEN}, 0},
    scal  = {"blas_scal",  ND_BLAS_QUEUED_SCAL, {NULL, NULL, "m1"}, {ND_FACTOR_GIVEN}, 0},
    copy  = {"blas_copy",  ND_BLAS_QUEUED_COPY, {"m1", NULL, "m1"}, {0}, 0},
    swap  = {"blas_swap",  ND_BLAS_SWAP,  {"m1", NULL, "m1"}, {0}, 0},
    rot   = {"blas_rot",   ND_BLAS_ROT,   {"m1", NULL, "m1"}, {ND_FACTOR_REAL, ND_FACTOR_REAL}, 0},
    gemv  = {"blas_gemv",  ND_BLAS_GEMM,  {"mk", "k1", "m1"}, {ND_FACTOR_GIVEN, ND_FACTOR_GIVEN},
             0},
    ger   = {"blas_ger",   ND_BLAS_GEMM,  {"m1", "1n", "mn"}, {ND_FACTOR_GIVEN, ND_FACTOR_ONE}, 0},
    gerc  = {"blas_gerc",  ND_BLAS_GEMM,  {"m1", "1n", "mn"}, {ND_FACTOR_GIVEN, ND_FACTOR_ONE},
             ND_BLAS_CONJUGATE_B},
    symv  = {"blas_symv",  ND_BLAS_SYMM,  {"mm", "m1", "m1"}, {ND_FACTOR_GIVEN, ND_FACTOR_GIVEN},
             0},
    hemv  = {"blas_hemv",  ND_BLAS_SYMM,  {"mm", "m1", "m1"}, {ND_FACTOR_GIVEN, ND_FACTOR_GIVEN},
             ND_BLAS_HERMITIAN},
    trmv  = {"blas_trmv",  ND_BLAS_TRMM,  {"mm", NULL, "m1"}, {ND_FACTOR_ONE}, 0},
    trsv  = {"blas_trsv",  ND_BLAS_TRSM,  {"mm", NULL, "m1"}, {ND_FACTOR_ONE}, 0},
    gemm  = {"blas_gemm",  ND_BLAS_GEMM,  {"mk", "kn", "mn"}, {ND_FACTOR_GIVEN, ND_FACTOR_GIVEN},
             0},
    symm  = {"blas_symm",  ND_BLAS_SYMM,  {"ss", "mn", "mn"}, {ND_FACTOR_GIVEN, ND_FACTOR_GIVEN},
             0},
    hemm  = {"blas_hemm",  ND_BLAS_SYMM,  {"ss", "mn", "mn"}, {ND_FACTOR_GIVEN, ND_FACTOR_GIVEN},
             ND_BLAS_HERMITIAN},
    syrk  = {"blas_syrk",  ND_BLAS_SYRK,  {"nk", NULL, "nn"}, {ND_FACTOR_GIVEN, ND_FACTOR_GIVEN},
             0},
    herk  = {"blas_herk",  ND_BLAS_SYRK,  {"nk", NULL, "nn"}, {ND_FACTOR_REAL, ND_FACTOR_REAL},
             ND_BLAS_HERMITIAN},
    syr2k = {"blas_syr2k", ND_BLAS_SYR2K, {"nk", "nk", "nn"}, {ND_FACTOR_GIVEN, ND_FACTOR_GIVEN},
             0},
    her2k = {"blas_her2k", ND_BLAS_SYR2K, {"nk", "nk", "nn"}, {ND_FACTOR_GIVEN, ND_FACTOR_REAL},
             ND_BLAS_HERMITIAN},
    trmm  = {"blas_trmm",  ND_BLAS_TRMM,  {"ss", NULL, "mn"}, {ND_FACTOR_GIVEN}, 0},
    trsm  = {"blas_trsm",  ND_BLAS_TRSM,  {"ss", NULL, "mn"}, {ND_FACTOR_GIVEN}, 0};
/* clang-format on */

nd_array *nd_blas_dot(const nd_array *x, const nd_array *y) { return nd_blas_reduce(&dot, x, y); }

nd_array *nd_blas_dotc(const nd_array *x, const nd_array *y) { return nd_blas_reduce(&dotc, x, y); }

nd_array *nd_blas_nrm2(const nd_array *x) { return nd_blas_reduce(&nrm2, x, NULL); }

nd_array *nd_blas_asum(const nd_array *x) { return nd_blas_reduce(&asum, x, NULL); }

nd_array *nd_blas_iamax(const nd_array *x) {
    nd_array *from_one = nd_blas_reduce(&iamax, x, NULL);
    if (!from_one) return NULL;
    /* An empty vector was searched as one zero. */
    nd_array *excess = nd_scalar_int(x->rt, x->view.shape->size == 0 ? 2 : 1);
    nd_array *index = nd_result_of(iamax.name, nd_sub(from_one, excess));
    nd_release(from_one);
    nd_release(excess);
    return index;
}

nd_status nd_blas_axpy(const nd_array *alpha, const nd_array *x, nd_array *y) {
    nd_blas_call call = {.operands = {x, NULL, y, alpha}};
    return nd_blas_update(&axpy, &call);
}

nd_status nd_blas_scal(const nd_array *alpha, nd_array *x) {
    nd_blas_call call = {.operands = {NULL, NULL, x, alpha}};
    return nd_blas_update(&scal, &call);
}

nd_status nd_blas_copy(const nd_array *x, nd_array *y) {
    nd_blas_call call = {.operands = {x, NULL, y}};
    return nd_blas_update(&copy, &call);
}

nd_status nd_blas_swap(nd_array *x, nd_array *y) {
    nd_blas_call call = {.operands = {x, NULL, y}};
    return nd_blas_update(&swap, &call);
}

nd_status nd_blas_rot(nd_array *x, nd_array *y, const nd_array *c, const nd_array *s) {
    nd_blas_call call = {.operands = {x, NULL, y, c, s}};
    return nd_blas_update(&rot, &call);
}

nd_status nd_blas_gemv(nd_blas_op op, const nd_array *alpha, const nd_array *a, const nd_array *x,
                       const nd_array *beta, nd_array *y) {
    nd_blas_call call = {.operands = {a, x, y, alpha, beta}, .ops = {op}};
    return nd_blas_update(&gemv, &call);
}

nd_status nd_blas_ger(const nd_array *alpha, const nd_array *x, const nd_array *y, nd_array *a) {
    nd_blas_call call = {.operands = {x, y, a, alpha}};
    return nd_blas_update(&ger, &call);
}

nd_status nd_blas_gerc(const nd_array *alpha, const nd_array *x, const nd_array *y, nd_array *a) {
    nd_blas_call call = {.operands = {x, y, a, alpha}};
    return nd_blas_update(&gerc, &call);
}

nd_status nd_blas_symv(nd_blas_triangle triangle, const nd_array *alpha, const nd_array *a,
                       const nd_array *x, const nd_array *beta, nd_array *y) {
    nd_blas_call call = {.operands = {a, x, y, alpha, beta}, .triangle = triangle};
    return nd_blas_update(&symv, &call);
}

nd_status nd_blas_hemv(nd_blas_triangle triangle, const nd_array *alpha, const nd_array *a,
                       const nd_array *x, const nd_array *beta, nd_array *y) {
    nd_blas_call call = {.operands = {a, x, y, alpha, beta}, .triangle = triangle};
    return nd_blas_update(&hemv, &call);
}

nd_status nd_blas_trmv(nd_blas_triangle triangle, nd_blas_op op, nd_blas_diagonal diagonal,
                       const nd_array *a, nd_array *x) {
    nd_blas_call call = {
        .operands = {a, NULL, x}, .ops = {op}, .triangle = triangle, .diagonal = diagonal};
    return nd_blas_update(&trmv, &call);
}

nd_status nd_blas_trsv(nd_blas_triangle triangle, nd_blas_op op, nd_blas_diagonal diagonal,
                       const nd_array *a, nd_array *x) {
    nd_blas_call call = {
        .operands = {a, NULL, x}, .ops = {op}, .triangle = triangle, .diagonal = diagonal};
    return nd_blas_update(&trsv, &call);
}

nd_status nd_blas_gemm(nd_blas_op op_a, nd_blas_op op_b, const nd_array *alpha, const nd_array *a,
                       const nd_array *b, const nd_array *beta, nd_array *c) {
    nd_blas_call call = {.operands = {a, b, c, alpha, beta}, .ops = {op_a, op_b}};
    return nd_blas_update(&gemm, &call);
}

nd_status nd_blas_symm(nd_blas_side side, nd_blas_triangle triangle, const nd_array *alpha,
                       const nd_array *a, const nd_array *b, const nd_array *beta, nd_array *c) {
    nd_blas_call call = {.operands = {a, b, c, alpha, beta}, .triangle = triangle, .side = side};
    return nd_blas_update(&symm, &call);
}

nd_status nd_blas_hemm(nd_blas_side side, nd_blas_triangle triangle, const nd_array *alpha,
                       const nd_array *a, const nd_array *b, const nd_array *beta, nd_array *c) {
    nd_blas_call call = {.operands = {a, b, c, alpha, beta}, .triangle = triangle, .side = side};
    return nd_blas_update(&hemm, &call);
}

nd_status nd_blas_syrk(nd_blas_triangle triangle, nd_blas_op op, const nd_array *alpha,
                       const nd_array *a, const nd_array *beta, nd_array *c) {
    nd_blas_call call = {.operands = {a, NULL, c, alpha, beta}, .ops = {op}, .triangle = triangle};
    return nd_blas_update(&syrk, &call);
}

nd_status nd_blas_herk(nd_blas_triangle triangle, nd_blas_op op, const nd_array *alpha,
                       const nd_array *a, const nd_array *beta, nd_array *c) {
    nd_blas_call call = {.operands = {a, NULL, c, alpha, beta}, .ops = {op}, .triangle = triangle};
    return nd_blas_update(&herk, &call);
}

nd_status nd_blas_syr2k(nd_blas_triangle triangle, nd_blas_op op, const nd_array *alpha,
                        const nd_array *a, const nd_array *b, const nd_array *beta, nd_array *c) {
    nd_blas_call call = {.operands = {a, b, c, alpha, beta}, .ops = {op, op}, .triangle = triangle};
    return nd_blas_update(&syr2k, &call);
}

nd_status nd_blas_her2k(nd_blas_triangle triangle, nd_blas_op op, const nd_array *alpha,
                        const nd_array *a, const nd_array *b, const nd_array *beta, nd_array *c) {
    nd_blas_call call = {.operands = {a, b, c, alpha, beta}, .ops = {op, op}, .triangle = triangle};
    return nd_blas_update(&her2k, &call);
}

nd_status nd_blas_trmm(nd_blas_side side, nd_blas_triangle triangle, nd_blas_op op,
                       nd_blas_diagonal diagonal, const nd_array *alpha, const nd_array *a,
                       nd_array *b) {
    nd_blas_call call = {.operands = {a, NULL, b, alpha},
                         .ops = {op},
                         .triangle = triangle,
                         .diagonal = diagonal,
                         .side = side};
    return nd_blas_update(&trmm, &call);
}

nd_status nd_blas_trsm(nd_blas_side side, nd_blas_triangle triangle, nd_blas_op op,
                       nd_blas_diagonal diagonal, const nd_array *alpha, const nd_array *a,
                       nd_array *b) {
    nd_blas_call call = {.operands = {a, NULL, b, alpha},
                         .ops = {op},
                         .triangle = triangle,
                         .diagonal = diagonal,
                         .side = side};
    return nd_blas_update(&trsm, &call);
}
