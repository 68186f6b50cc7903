/* The functions of nd/sort.h. */
#include "selection/operands.h"
#include "table.h"

#include <inttypes.h>
#include <nd/nd.h>
#include <nd/plugin/primitives.h>

static nd_status check_input(const nd_shape *shape, int *axis) {
    if (nd_dtype_kind(shape->dtype) & ND_KIND_COMPLEX)
        return nd_fail(ND_ERROR_DTYPE, "%s %s: complex numbers have no order",
                       nd_dtype_name(shape->dtype), nd_shape_text(shape).text);
    return nd_axis_resolve(shape->rank, axis);
}

static nd_array *sort(const char *operation, const nd_array *array, int axis, int wanted) {
    if (nd_array_check(operation, array) != ND_OK ||
        nd_fail_in(operation, check_input(array->view.shape, &axis)) != ND_OK)
        return NULL;
    nd_sort_attributes attributes = {sizeof attributes, axis};
    nd_invocation call = {nd_primitive_of(ND_PRIMITIVE_SORT),
                          operation,
                          nd_arrays_device(&array, 1),
                          {array},
                          .call.attributes = &attributes};
    if (nd_invocation_make_outputs(&call, ~(1U << wanted), false) != ND_OK) return NULL;
    return nd_result_if(nd_invoke(&call), nd_invocation_output(&call, wanted));
}

nd_array *nd_sort_ex(const nd_array *array, int axis) {
    return sort("sort", array, axis, ND_SORT_VALUES);
}

nd_array *nd_sort(const nd_array *array) { return nd_sort_ex(array, -1); }

nd_array *nd_argsort_ex(const nd_array *array, int axis) {
    return sort("argsort", array, axis, ND_SORT_INDICES);
}

nd_array *nd_argsort(const nd_array *array) { return nd_argsort_ex(array, -1); }

static nd_status topk(const nd_array *array, int64_t k, nd_topk_attributes attributes,
                      nd_array **values, nd_array **indices) {
    const nd_shape *shape = array->view.shape;
    ND_TRY(check_input(shape, &attributes.axis));
    if (k < 0 || k > shape->extents[attributes.axis])
        return nd_fail(ND_ERROR_ARGUMENT, "k is %" PRId64 ", but axis %d of shape %s has %" PRId64,
                       k, attributes.axis, nd_shape_text(shape).text,
                       shape->extents[attributes.axis]);
    nd_geometry kept = nd_shape_geometry(shape);
    kept.extents[attributes.axis] = k;
    int device = nd_arrays_device(&array, 1);
    *values = nd_empty_ex(array->rt, shape->dtype, kept.rank, kept.extents, ND_ORDER_C, device);
    *indices = nd_empty_ex(array->rt, ND_I64, kept.rank, kept.extents, ND_ORDER_C, device);
    if (!*values || !*indices) return nd_fail_null("topk");
    return nd_invoke(&(nd_invocation){nd_primitive_of(ND_PRIMITIVE_TOPK),
                                      "topk",
                                      device,
                                      {array, *values, *indices},
                                      .call.attributes = &attributes});
}

nd_status nd_topk_ex(const nd_array *array, int64_t k, int axis, bool largest, nd_array **values,
                     nd_array **indices) {
    nd_array **results[] = {values, indices};
    ND_TRY(nd_results_begin("topk", array, results, ND_COUNT(results)));
    nd_topk_attributes attributes = {sizeof attributes, axis, largest};
    return nd_results_end("topk", array->rt, topk(array, k, attributes, values, indices), results,
                          ND_COUNT(results));
}

nd_status nd_topk(const nd_array *array, int64_t k, nd_array **values, nd_array **indices) {
    return nd_topk_ex(array, k, -1, true, values, indices);
}

static nd_status search(const nd_array *sorted, const nd_array *values, bool right,
                        nd_array **places) {
    const char *name = "searchsorted";
    const nd_shape *shape = values->view.shape;
    nd_runtime *rt = sorted->rt;
    if (sorted->view.shape->rank != 1)
        return nd_fail(ND_ERROR_SHAPE, "the sorted array has shape %s, and is no vector",
                       nd_shape_text(sorted->view.shape).text);
    /* As in NumPy, a weak scalar does not give way: 0.1 lies below the f32 that is nearest it. */
    nd_dtype dtype = nd_dtype_promote(sorted->view.shape->dtype, shape->dtype);
    if (nd_dtype_kind(dtype) & ND_KIND_COMPLEX)
        return nd_fail(ND_ERROR_DTYPE, "complex numbers have no order");
    int device = nd_arrays_device(&sorted, 1);
    *places = sorted->view.shape->size == 0
                  ? nd_full_ex(rt, ND_I64, shape->rank, shape->extents, nd_scalar_int(rt, 0),
                               ND_ORDER_C, device)
                  : nd_empty_ex(rt, ND_I64, shape->rank, shape->extents, ND_ORDER_C, device);
    sorted = nd_dense(sorted, dtype);
    values = nd_dense(values, dtype);
    if (!*places || !sorted || !values) return nd_fail_null(name);
    nd_search_attributes attributes = {sizeof attributes, right};
    return nd_invoke(&(nd_invocation){nd_primitive_of(ND_PRIMITIVE_SEARCH),
                                      name,
                                      device,
                                      {sorted, values, *places},
                                      .call.attributes = &attributes});
}

/* No dtype holds both u64 and a signed one. A value that wraps around on its way to the sorted
 * array's kind lies beyond one of that array's ends. */
static nd_status search_mixed(const nd_array *sorted, const nd_array *values, bool right,
                              nd_array **places) {
    nd_runtime *rt = sorted->rt;
    values = nd_dense(values, values->view.shape->dtype);
    nd_array *cast = nd_astype(values, sorted->view.shape->dtype == ND_U64 ? ND_U64 : ND_I64);
    if (!cast) return nd_fail_null("searchsorted");
    ND_TRY(search(sorted, cast, right, places));
    nd_array *end =
        nd_scalar_int(rt, sorted->view.shape->dtype == ND_U64 ? 0 : sorted->view.shape->size);
    *places = nd_where(nd_equal(values, cast), *places, end);
    return ND_OK;
}

nd_array *nd_searchsorted_ex(const nd_array *sorted, const nd_array *values, bool right) {
    if (!nd_compose_begin("searchsorted", (const nd_array *[]){sorted, values}, 2)) return NULL;
    nd_array *places = NULL;
    nd_dtype own = sorted->view.shape->dtype, other = values->view.shape->dtype;
    bool is_mixed = (nd_dtype_kind(own) | nd_dtype_kind(other)) == ND_KIND_INT &&
                    nd_dtype_promote(own, other) == ND_F64;
    nd_status status = (is_mixed ? search_mixed : search)(sorted, values, right, &places);
    return nd_compose_end("searchsorted", sorted->rt, status == ND_OK ? places : NULL);
}

nd_array *nd_searchsorted(const nd_array *sorted, const nd_array *values) {
    return nd_searchsorted_ex(sorted, values, false);
}
