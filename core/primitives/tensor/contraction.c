#include "contraction.h"

#include "elementwise.h"
#include "matrices.h"
#include "reduce.h"

#include <math.h>
#include <nd/nd.h>
#include <stdlib.h>

typedef uint64_t label_set;

/* What storing an element of an intermediate result costs, in multiplications. */
enum { COST_OF_ELEMENT = 8 };

static label_set only(int label) { return (label_set)1 << label; }

static label_set set_of(const nd_labels *labels) {
    label_set set = 0;
    for (int axis = 0; axis < labels->rank; axis++) set |= only(labels->of[axis]);
    return set;
}

static int axis_of(const nd_labels *labels, int label) {
    for (int axis = 0; axis < labels->rank; axis++)
        if (labels->of[axis] == label) return axis;
    return -1;
}

static int64_t stride_of(const nd_factor *factor, int label) {
    int axis = axis_of(&factor->labels, label);
    return axis < 0 ? 0 : factor->array->view.shape->strides[axis];
}

static double size_of(const nd_contraction *self, label_set set) {
    double size = 1;
    for (; set; set &= set - 1) size *= (double)self->extents[__builtin_ctzll(set)];
    return size;
}

/* A view with these axes, which has extent 1 along those that the factor lacks. */
static nd_array *arranged(const nd_contraction *self, const nd_factor *factor,
                          const nd_labels *order) {
    nd_geometry geometry = {.rank = order->rank};
    for (int axis = 0; axis < order->rank; axis++) {
        int label = order->of[axis];
        geometry.extents[axis] = axis_of(&factor->labels, label) < 0 ? 1 : self->extents[label];
        geometry.strides[axis] = stride_of(factor, label);
    }
    return nd_array_view(factor->array, &geometry, 0);
}

/* Takes the diagonal of axes that share a label, and drops those of extent 1. */
static nd_status simplify(nd_factor *factor) {
    const nd_shape *shape = factor->array->view.shape;
    nd_geometry geometry = {0};
    nd_labels kept = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->extents[axis] == 1) continue;
        int place = axis_of(&kept, factor->labels.of[axis]);
        if (place < 0) kept.of[place = kept.rank++] = factor->labels.of[axis];
        geometry.extents[place] = shape->extents[axis];
        geometry.strides[place] += shape->strides[axis];
    }
    geometry.rank = kept.rank;
    *factor = (nd_factor){nd_array_view(factor->array, &geometry, 0), kept};
    return nd_made(factor->array);
}

/* The labels of the result, and of the factors other than these two. */
static label_set needed_beside(const nd_contraction *self, int first, int second) {
    label_set set = set_of(&self->result);
    for (int i = 0; i < self->count; i++)
        if (i != first && i != second) set |= set_of(&self->factors[i].labels);
    return set;
}

static nd_status sum_unneeded(const nd_contraction *self, nd_factor *factor, label_set needed) {
    nd_labels kept = {0};
    uint32_t axes = 0;
    for (int axis = 0; axis < factor->labels.rank; axis++) {
        if (needed & only(factor->labels.of[axis]))
            kept.of[kept.rank++] = factor->labels.of[axis];
        else
            axes |= 1U << axis;
    }
    if (!axes) return ND_OK;
    nd_dtype dtype = factor->array->view.shape->dtype;
    *factor =
        (nd_factor){nd_reduce(self->name, factor->array, ND_REDUCE_SUM, dtype, axes, false), kept};
    return nd_made(factor->array);
}

/* Appends labels in the order in which the factor has them in memory, so that they merge without a
 * copy wherever they can. */
static void append_in_order(nd_labels *list, label_set set, const nd_factor *factor) {
    for (int first = list->rank; set; set &= set - 1) {
        int label = __builtin_ctzll(set), place = list->rank++;
        int64_t stride = llabs(stride_of(factor, label));
        for (; place > first && llabs(stride_of(factor, list->of[place - 1])) < stride; place--)
            list->of[place] = list->of[place - 1];
        list->of[place] = label;
    }
}

static void append_all(nd_labels *list, const nd_labels *more) {
    for (int axis = 0; axis < more->rank; axis++) list->of[list->rank++] = more->of[axis];
}

static nd_array *as_matrices(const nd_contraction *self, const nd_factor *factor,
                             const nd_labels *batch, const nd_labels *rows,
                             const nd_labels *columns) {
    nd_labels order = *batch;
    append_all(&order, rows);
    append_all(&order, columns);
    int64_t extents[ND_MAX_RANK + 2];
    for (int axis = 0; axis < batch->rank; axis++) extents[axis] = self->extents[batch->of[axis]];
    for (int i = 0; i < 2; i++) {
        const nd_labels *merged = i ? columns : rows;
        int64_t *extent = &extents[batch->rank + i];
        *extent = 1;
        for (int axis = 0; axis < merged->rank; axis++) *extent *= self->extents[merged->of[axis]];
    }
    return nd_reshape(arranged(self, factor, &order), batch->rank + 2, extents);
}

static nd_factor multiply_matrices(const nd_contraction *self, const nd_factor *a,
                                   const nd_factor *b, const nd_factor *larger, label_set needed) {
    label_set left = set_of(&a->labels), right = set_of(&b->labels);
    nd_labels batch = {0}, rows = {0}, columns = {0}, inner = {0};
    append_in_order(&batch, left & right & needed, larger);
    append_in_order(&inner, left & right & ~needed, larger);
    append_in_order(&rows, left & ~right, a);
    append_in_order(&columns, right & ~left, b);
    nd_factor product = {nd_matmul(as_matrices(self, a, &batch, &rows, &inner),
                                   as_matrices(self, b, &batch, &inner, &columns)),
                         batch};
    append_all(&product.labels, &rows);
    append_all(&product.labels, &columns);
    int64_t extents[ND_MAX_RANK];
    for (int axis = 0; axis < product.labels.rank; axis++)
        extents[axis] = self->extents[product.labels.of[axis]];
    product.array = nd_reshape(product.array, product.labels.rank, extents);
    return product;
}

/* Leaves the product in the first of the two. Without a sum, or where no element is used twice, a
 * matrix product has nothing to gain over a multiplication that is fused into what reads it. */
static nd_status contract_pair(nd_contraction *self, int first, int second) {
    nd_factor *a = &self->factors[first], *b = &self->factors[second];
    label_set left = set_of(&a->labels), right = set_of(&b->labels);
    label_set needed = needed_beside(self, first, second);
    if (__builtin_popcountll((left | right) & needed) > ND_MAX_RANK)
        return nd_fail(ND_ERROR_SHAPE, "%s: a product would have more than %d axes", self->name,
                       ND_MAX_RANK);
    const nd_factor *larger = size_of(self, left) >= size_of(self, right) ? a : b;
    if (left != right && left & right & ~needed) {
        *a = multiply_matrices(self, a, b, larger, needed);
        return nd_made(a->array);
    }
    nd_labels order = larger->labels;
    append_in_order(&order, (left | right) & ~set_of(&order), larger == a ? b : a);
    *a = (nd_factor){
        nd_binary(self->name, ND_OP_MUL, arranged(self, a, &order), arranged(self, b, &order)),
        order};
    ND_TRY(nd_made(a->array));
    return sum_unneeded(self, a, needed);
}

static double cost_of_pair(const nd_contraction *self, int first, int second) {
    label_set all = set_of(&self->factors[first].labels) | set_of(&self->factors[second].labels);
    label_set kept = all & needed_beside(self, first, second);
    if (__builtin_popcountll(kept) > ND_MAX_RANK) return INFINITY;
    return size_of(self, all) + COST_OF_ELEMENT * size_of(self, kept);
}

static nd_status contract_cheapest_pair(nd_contraction *self) {
    int first = 0, second = 1;
    double least = INFINITY;
    for (int i = 0; i < self->count; i++)
        for (int j = i + 1; j < self->count; j++) {
            double cost = cost_of_pair(self, i, j);
            if (cost >= least) continue;
            least = cost;
            first = i;
            second = j;
        }
    /* Intermediate results are released as soon as they have been used. */
    nd_runtime *rt = self->factors[0].array->rt;
    nd_array *used[] = {(nd_array *)self->factors[first].array,
                        (nd_array *)self->factors[second].array};
    ND_TRY(nd_scope_begin(rt));
    nd_status status = contract_pair(self, first, second);
    if (status == ND_OK) status = nd_made(nd_keep((nd_array *)self->factors[first].array));
    (void)nd_scope_end(rt);
    nd_release(used[0]);
    nd_release(used[1]);
    self->factors[second] = self->factors[--self->count];
    return status;
}

/* Half types are summed in f32, but for one matrix product, which does that itself. */
static nd_dtype working_dtype(const nd_contraction *self, nd_dtype dtype) {
    if (dtype != ND_F16 && dtype != ND_BF16) return dtype;
    if (self->count != 2) return ND_F32;
    label_set left = set_of(&self->factors[0].labels), right = set_of(&self->factors[1].labels);
    return left != right && !((left ^ right) & ~set_of(&self->result)) ? dtype : ND_F32;
}

/* Sums of no terms. A factor's own sum of none would turn another's infinity into NaN. */
static nd_array *zeros(const nd_contraction *self, nd_dtype dtype, int device) {
    nd_runtime *rt = self->factors[0].array->rt;
    int64_t extents[ND_MAX_RANK];
    for (int axis = 0; axis < self->result.rank; axis++)
        extents[axis] = self->extents[self->result.of[axis]];
    return nd_full_ex(rt, dtype, self->result.rank, extents, nd_scalar_int(rt, 0), ND_ORDER_C,
                      device);
}

nd_array *nd_contract(nd_contraction *self) {
    const nd_array *arrays[ND_MAX_FACTORS];
    for (int i = 0; i < self->count; i++) arrays[i] = self->factors[i].array;
    nd_dtype dtype = nd_common_dtype(arrays, self->count);
    for (int i = 0; i < self->count; i++) {
        if (arrays[i]->view.shape->size == 0)
            return zeros(self, dtype, nd_arrays_device(arrays, (size_t)self->count));
        if (simplify(&self->factors[i]) != ND_OK) return NULL;
    }
    nd_dtype working = working_dtype(self, dtype);
    for (int i = 0; i < self->count; i++) {
        nd_factor *factor = &self->factors[i];
        factor->array = nd_convert(self->name, factor->array, working);
        if (!factor->array || sum_unneeded(self, factor, needed_beside(self, i, i)) != ND_OK)
            return NULL;
    }
    while (self->count > 1)
        if (contract_cheapest_pair(self) != ND_OK) return NULL;
    nd_factor *last = &self->factors[0];
    bool is_input = last->array->view.buffer == arrays[0]->view.buffer;
    last->array = nd_convert(self->name, last->array, dtype);
    nd_array *result = last->array ? arranged(self, last, &self->result) : NULL;
    return is_input ? nd_copy(result) : result;
}
