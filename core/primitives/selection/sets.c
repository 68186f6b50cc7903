/* unique and isin, by sorting. */
#include "gather.h"
#include "operands.h"

#include <math.h>
#include <nd/nd.h>

static nd_array *without_first(const nd_array *vector) {
    return nd_slice(vector, 0, 1, INT64_MAX, 1);
}

/* Whether each element of a sorted vector differs from the one before it. */
static nd_array *run_starts(const nd_array *sorted, bool equal_nan) {
    if (nd_array_size(sorted) <= 0) return nd_astype(sorted, ND_BOOL);
    nd_array *earlier = nd_slice(sorted, 0, 0, -1, 1);
    nd_array *differs = nd_not_equal(earlier, without_first(sorted));
    if (equal_nan) differs = nd_bitwise_and(differs, nd_equal(earlier, earlier));
    nd_array *first = nd_full_ex(sorted->rt, ND_BOOL, 1, (int64_t[]){1},
                                 nd_scalar_int(sorted->rt, 1), ND_ORDER_C, nd_array_device(sorted));
    return nd_concatenate(2, (nd_array *[]){first, differs}, 0);
}

static bool is_complex(const nd_array *array) {
    return nd_dtype_kind(nd_array_dtype(array)) & ND_KIND_COMPLEX;
}

/* Complex numbers go by their real parts and then their imaginary ones, and any with a NaN last. */
static nd_array *order_of(const char *name, const nd_array *vector) {
    if (!vector || !is_complex(vector)) return nd_argsort(vector);
    nd_array *is_nan = nd_isnan(vector), *nan = nd_scalar(vector->rt, NAN);
    nd_array *minor = nd_argsort(nd_where(is_nan, nan, nd_imag(vector)));
    nd_array *major = nd_argsort(nd_gather(name, nd_where(is_nan, nan, nd_real(vector)), 0, minor));
    return nd_gather(name, minor, 0, major);
}

/* For each element, the number of the run that it falls in once it is sorted. */
static nd_array *run_numbers(const char *name, const nd_array *order, const nd_array *is_start) {
    nd_array *numbers = order ? nd_empty_ex(order->rt, ND_I64, 1, order->view.shape->extents,
                                            ND_ORDER_C, nd_array_device(order))
                              : NULL;
    if (!numbers || nd_array_size(numbers) == 0) return numbers;
    nd_array *ascending = nd_sub(nd_cumsum(is_start), nd_scalar_int(order->rt, 1));
    return nd_result_if(nd_scatter(name, numbers, 0, order, ascending, ND_REDUCE_NONE), numbers);
}

nd_array *nd_unique(const nd_array *array) {
    if (!nd_compose_begin("unique", &array, 1)) return NULL;
    nd_array *flat = nd_flat(array);
    nd_array *sorted =
        is_complex(array) ? nd_gather("unique", flat, 0, order_of("unique", flat)) : nd_sort(flat);
    return nd_compose_end("unique", array->rt, nd_take_mask(sorted, run_starts(sorted, true)));
}

static nd_status unique(const char *name, const nd_array *array, bool equal_nan, nd_array **values,
                        nd_array **indices, nd_array **inverse, nd_array **counts) {
    const nd_shape *shape = array->view.shape;
    nd_runtime *rt = array->rt;
    nd_array *flat = nd_flat(array), *order = order_of(name, flat);
    nd_array *sorted = nd_gather(name, flat, 0, order);
    ND_TRY(nd_eval(sorted));
    nd_array *is_start = run_starts(sorted, equal_nan), *starts = nd_flatnonzero(is_start);
    *values = nd_gather(name, sorted, 0, starts);
    *indices = nd_gather(name, order, 0, starts);
    *inverse = nd_reshape(run_numbers(name, order, is_start), shape->rank, shape->extents);
    nd_array *end = nd_expand_dims(nd_scalar_int(rt, shape->size), 0);
    *counts = nd_sub(without_first(nd_concatenate(2, (nd_array *[]){starts, end}, 0)), starts);
    return ND_OK;
}

nd_status nd_unique_ex(const nd_array *array, bool equal_nan, nd_array **values, nd_array **indices,
                       nd_array **inverse, nd_array **counts) {
    nd_array **results[] = {values, indices, inverse, counts};
    ND_TRY(nd_results_begin("unique", array, results, ND_COUNT(results)));
    nd_status status = unique("unique", array, equal_nan, values, indices, inverse, counts);
    return nd_results_end("unique", array->rt, status, results, ND_COUNT(results));
}

/* A search needs real numbers, so each complex one gives way to the number of its run. */
static nd_array *isin_complex(const char *name, const nd_array *elements,
                              const nd_array *candidates) {
    const nd_shape *shape = elements->view.shape;
    nd_array *all = nd_concatenate(2, (nd_array *[]){nd_flat(elements), nd_flat(candidates)}, 0);
    nd_array *order = order_of(name, all);
    nd_array *numbers = run_numbers(name, order, run_starts(nd_gather(name, all, 0, order), false));
    return nd_isin(nd_reshape(nd_slice(numbers, 0, 0, shape->size, 1), shape->rank, shape->extents),
                   nd_slice(numbers, 0, shape->size, INT64_MAX, 1));
}

static nd_array *isin(const char *name, const nd_array *elements, const nd_array *candidates) {
    const nd_shape *shape = elements->view.shape, *listed = candidates->view.shape;
    nd_runtime *rt = elements->rt;
    if (listed->size == 0)
        return nd_full_ex(rt, ND_BOOL, shape->rank, shape->extents, nd_scalar_int(rt, 0),
                          ND_ORDER_C, nd_arrays_device(&elements, 1));
    if (is_complex(elements) || is_complex(candidates))
        return isin_complex(name, elements, candidates);
    /* Promoting i64 and u64 would round them. One that wraps instead fails the last comparison. */
    bool are_integers =
        nd_dtype_kind(shape->dtype) == ND_KIND_INT && nd_dtype_kind(listed->dtype) == ND_KIND_INT;
    nd_array *sorted = nd_sort(nd_flat(candidates));
    const nd_array *flat = nd_dense(nd_flat(elements), shape->dtype);
    nd_array *places =
        nd_searchsorted(sorted, are_integers ? nd_convert(name, flat, listed->dtype) : flat);
    places = nd_minimum(places, nd_scalar_int(rt, listed->size - 1));
    return nd_reshape(nd_equal(flat, nd_gather(name, sorted, 0, places)), shape->rank,
                      shape->extents);
}

nd_array *nd_isin(const nd_array *elements, const nd_array *candidates) {
    if (!nd_compose_begin("isin", (const nd_array *[]){elements, candidates}, 2)) return NULL;
    return nd_compose_end("isin", elements->rt, isin("isin", elements, candidates));
}
