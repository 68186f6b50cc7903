#include "matmul.h"

#include "conjugates.h"
#include "fused_product.h"
#include "oversize.h"
#include "table.h"

#include <nd/linalg.h>
#include <nd/ops.h>
#include <nd/plugin/blas.h>
#include <nd/view.h>

/* Of a product. */
enum { ADJOINT = 1, FULL_PRECISION = 2 };

/* Fills in the result's form and extents. */
static nd_status check_shapes(nd_invocation *gemm, nd_geometry *result) {
    const char *operation = gemm->operation;
    const nd_array *a = gemm->arrays[ND_GEMM_A], *b = gemm->arrays[ND_GEMM_B];
    const nd_shape *left = a->view.shape, *right = b->view.shape;
    if (left->rank == 0 || right->rank == 0)
        return nd_refuse_shapes(operation, a, b, "a factor has no axes");
    nd_form a_form = gemm->forms[ND_GEMM_A], b_form = gemm->forms[ND_GEMM_B];
    if (nd_batch_rank(left, a_form) < 0 || nd_batch_rank(right, b_form) < 0)
        return nd_refuse_shapes(operation, a, b, "the matrix has only one axis");
    bool has_rows = a_form == ND_AS_MATRIX, has_columns = b_form == ND_AS_MATRIX;
    if (left->extents[left->rank - 1] != right->extents[right->rank - 1 - has_columns])
        return nd_refuse_shapes(operation, a, b, "the inner extents differ");

    gemm->forms[ND_GEMM_C] = has_rows ? b_form : has_columns ? ND_AS_ROW : ND_AS_SCALAR;
    ND_TRY(nd_batch_broadcast(operation, a, a_form, b, b_form, result));
    if (has_rows) result->extents[result->rank++] = left->extents[left->rank - 2];
    if (has_columns) result->extents[result->rank++] = right->extents[right->rank - 1];
    return ND_OK;
}

/* As a gemm, a long dot product is several times slower. But BLAS has no dot for half types, and
 * many vectors against one are better off as one gemv. */
static bool suits_dot(const nd_invocation *gemm, nd_dtype dtype) {
    const nd_shape *y = gemm->arrays[ND_GEMM_B]->view.shape;
    int64_t results = gemm->arrays[ND_GEMM_C]->view.shape->size;
    return gemm->forms[ND_GEMM_C] == ND_AS_SCALAR && dtype >= ND_F32 &&
           y->size / y->extents[y->rank - 1] == results && !nd_needs_fused_product(gemm, dtype);
}

typedef nd_status product_route(nd_invocation *gemm);

/* A gemm can run in tiles. */
static nd_status fuse_if_it_fits(nd_invocation *gemm) {
    nd_error earlier;
    nd_error_save(&earlier);
    nd_status status = nd_fused_product(gemm);
    if (status != ND_ERROR_OUT_OF_MEMORY) return status;
    nd_error_restore(&earlier);
    return nd_invoke(gemm);
}

/* Reads factors that are pending conjugates from what they conjugate. If another thread has written
 * to that meanwhile, the conjugate has been computed, and the product is made again from it. */
static nd_status invoke_complex(nd_invocation *gemm, product_route *route) {
    nd_invocation direct = *gemm;
    nd_array *sources[ND_GEMM_B + 1];
    for (int i = ND_GEMM_A; i <= ND_GEMM_B; i++) {
        if (!(sources[i] = nd_queue_unconjugated(gemm->arrays[i]))) continue;
        direct.arrays[i] = sources[i];
        direct.call.flags |= i == ND_GEMM_A ? ND_BLAS_CONJUGATE_A : ND_BLAS_CONJUGATE_B;
    }
    nd_status status = route(&direct);
    bool is_stale = false;
    for (int i = ND_GEMM_A; i <= ND_GEMM_B; i++) {
        is_stale |= sources[i] && !nd_queue_is_pending_conjugate(gemm->arrays[i]);
        nd_release(sources[i]);
    }
    return status == ND_OK && is_stale ? route(gemm) : status;
}

static nd_status invoke(nd_invocation *gemm, nd_dtype dtype) {
    unsigned kind = nd_dtype_kind(dtype);
    if (kind & ND_KINDS_BITS) return nd_fused_product(gemm);
    if (gemm->primitive->routine != ND_BLAS_GEMM) return nd_invoke(gemm);
    product_route *route = nd_needs_fused_product(gemm, dtype) ? fuse_if_it_fits : nd_invoke;
    return kind & ND_KIND_COMPLEX ? invoke_complex(gemm, route) : route(gemm);
}

/* With `adjoint`, the first factor is a batch of vectors that stand for their conjugates. */
static nd_status multiply(nd_invocation *gemm, bool adjoint, nd_dtype dtype) {
    const nd_array *a = gemm->arrays[ND_GEMM_A];
    bool conjugates = adjoint && nd_dtype_kind(a->view.shape->dtype) & ND_KIND_COMPLEX;
    nd_array *conjugate = NULL;
    if (adjoint && suits_dot(gemm, dtype)) {
        gemm->primitive = nd_primitive_of(ND_BLAS_DOT);
        gemm->call.flags = conjugates ? ND_BLAS_CONJUGATE_A : 0;
    } else {
        gemm->call.alpha[0] = 1;
        gemm->dispatch = nd_dispatch_gemm;
        if (conjugates) gemm->arrays[ND_GEMM_A] = conjugate = nd_conj(a);
        ND_TRY(nd_fail_in(gemm->operation, nd_made(gemm->arrays[ND_GEMM_A])));
    }
    nd_array *casts[2] = {0};
    nd_status status = ND_OK;
    for (int i = ND_GEMM_A; i <= ND_GEMM_B && status == ND_OK; i++)
        status =
            nd_matrices_cast(gemm->operation, dtype, gemm->device, &gemm->arrays[i], &casts[i]);
    if (status == ND_OK) status = invoke(gemm, dtype);
    nd_release(conjugate);
    nd_release(casts[ND_GEMM_A]);
    nd_release(casts[ND_GEMM_B]);
    return status;
}

/* A sum of no terms. */
static nd_status make_zeros(nd_runtime *rt, const nd_matrices_spec *spec, nd_array **c) {
    nd_array *zero = nd_scalar_int(rt, 0);
    nd_status status = zero ? nd_matrices_copy(zero, spec, c) : nd_made(zero);
    nd_release(zero);
    return status;
}

static nd_status make_product(const char *operation, const nd_array *a, nd_form a_form,
                              unsigned options, const nd_array *b, nd_form b_form, nd_array **c) {
    const nd_array *factors[] = {a, b};
    ND_TRY(nd_arrays_check(operation, factors, ND_COUNT(factors)));
    nd_invocation gemm = {.operation = operation,
                          .primitive = nd_primitive_of(ND_BLAS_GEMM),
                          .device = nd_arrays_device(factors, ND_COUNT(factors)),
                          .arrays = {a, b},
                          .forms = {a_form, b_form},
                          .call.wants_full_precision = options & FULL_PRECISION,
                          .are_outputs_new = true};
    nd_geometry result;
    ND_TRY(check_shapes(&gemm, &result));
    const nd_shape *left = a->view.shape;
    nd_matrices_spec spec = {
        operation,   gemm.device,    nd_dtype_promote(left->dtype, b->view.shape->dtype),
        result.rank, result.extents, ND_ORDER_C};
    if (left->extents[left->rank - 1] == 0) return make_zeros(a->rt, &spec, c);
    ND_TRY(nd_matrices_create(a->rt, &spec, c));
    if ((*c)->view.shape->size == 0) return ND_OK;
    gemm.arrays[ND_GEMM_C] = *c;
    return multiply(&gemm, options & ADJOINT, spec.dtype);
}

static nd_array *product(const char *operation, const nd_array *a, nd_form a_form, unsigned options,
                         const nd_array *b, nd_form b_form) {
    nd_array *c = NULL;
    nd_status status = make_product(operation, a, a_form, options, b, b_form, &c);
    return nd_result_if(status, c);
}

nd_array *nd_matmul(const nd_array *a, const nd_array *b) {
    return product("matmul", a, nd_array_rank(a) > 1 ? ND_AS_MATRIX : ND_AS_ROW, 0, b,
                   nd_array_rank(b) > 1 ? ND_AS_MATRIX : ND_AS_COLUMN);
}

nd_array *nd_precise_matmul(const nd_array *a, const nd_array *b) {
    return product("matmul", a, ND_AS_MATRIX, FULL_PRECISION, b, ND_AS_MATRIX);
}

nd_array *nd_matvec(const nd_array *a, const nd_array *x) {
    return product("matvec", a, ND_AS_MATRIX, 0, x, ND_AS_COLUMN);
}

nd_array *nd_vecmat(const nd_array *x, const nd_array *a) {
    return product("vecmat", x, ND_AS_ROW, ADJOINT, a, ND_AS_MATRIX);
}

nd_array *nd_vecdot(const nd_array *x, const nd_array *y) {
    return product("vecdot", x, ND_AS_ROW, ADJOINT, y, ND_AS_COLUMN);
}

nd_array *nd_adjoint(const nd_array *a) {
    nd_array *transpose = nd_result_of("adjoint", nd_matrix_transpose(a));
    if (!transpose || !(nd_dtype_kind(a->view.shape->dtype) & ND_KIND_COMPLEX)) return transpose;
    nd_array *adjoint = nd_conj(transpose);
    nd_release(transpose);
    return nd_result_of("adjoint", adjoint);
}
