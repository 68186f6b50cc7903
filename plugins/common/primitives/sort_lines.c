#include "sort_lines.h"

#include <nd/plugin/dtype_table.h>

static uint64_t infinity_of(nd_dtype dtype) {
    switch (dtype) {
    case ND_F16: return 0x7c00;
    case ND_BF16: return 0x7f80;
    case ND_F32: return 0x7f800000;
    case ND_F64: return 0x7ff0000000000000;
    default: return 0;
    }
}

static void add_axis(nd_sort_lines *lines, int64_t extent, int64_t input_stride,
                     int64_t output_stride) {
    int last = lines->rank - 1;
    bool merges =
        lines->extents[last] == 1 || (lines->input_strides[last] == extent * input_stride &&
                                      lines->output_strides[last] == extent * output_stride);
    if (!merges) lines->extents[last = lines->rank++] = 1;
    lines->extents[last] *= extent;
    lines->input_strides[last] = input_stride;
    lines->output_strides[last] = output_stride;
    lines->count *= extent;
}

static bool describe_order(nd_dtype dtype, bool descends, nd_sort_order *order) {
    const nd_dtype_facts *facts = nd_dtype_describe(dtype);
    if (!(facts->kind & (ND_KINDS_REAL | ND_KIND_BOOL))) return false;
    bool is_signed = facts->kind == ND_KIND_FLOAT || (dtype >= ND_I8 && dtype <= ND_I64);
    uint64_t top = (uint64_t)1 << (8 * facts->bytes - 1);
    *order = (nd_sort_order){(int)facts->bytes, is_signed ? top : 0, infinity_of(dtype),
                             descends ? top | (top - 1) : 0};
    return true;
}

bool nd_search_describe(const nd_call *call, nd_search *search) {
    const nd_operand *operands = call->operands;
    *search = (nd_search){.length = operands[ND_SEARCH_SORTED].rows,
                          .count = operands[ND_SEARCH_VALUES].rows,
                          .right = ((const nd_search_attributes *)call->attributes)->right,
                          .sorted = operands[ND_SEARCH_SORTED].data,
                          .values = operands[ND_SEARCH_VALUES].data,
                          .places = operands[ND_SEARCH_PLACES].data};
    return describe_order(operands[ND_SEARCH_SORTED].dtype, false, &search->order);
}

bool nd_sort_lines_describe(const nd_call *call, nd_sort_lines *lines) {
    const nd_operand *operands = call->operands;
    bool is_topk = call->routine == ND_PRIMITIVE_TOPK;
    const nd_topk_attributes *topk = call->attributes;
    int along = is_topk ? topk->axis : ((const nd_sort_attributes *)call->attributes)->axis;
    int output = operands[ND_SORT_INDICES].dtype ? ND_SORT_INDICES : ND_SORT_VALUES;
    const nd_axes *from = &call->axes[ND_SORT_INPUT], *to = &call->axes[output];
    *lines = (nd_sort_lines){.count = 1,
                             .length = from->extents[along],
                             .kept = to->extents[along],
                             .input_step = from->strides[along],
                             .output_step = to->strides[along],
                             .rank = 1,
                             .extents = {1},
                             .wants_indices = output == ND_SORT_INDICES,
                             .input = operands[ND_SORT_INPUT].data,
                             .values = operands[ND_SORT_VALUES].data,
                             .indices = operands[ND_SORT_INDICES].data};
    for (int axis = 0; axis < from->rank; axis++)
        if (axis != along && from->extents[axis] > 1)
            add_axis(lines, from->extents[axis], from->strides[axis], to->strides[axis]);
    return describe_order(operands[ND_SORT_INPUT].dtype, is_topk && topk->largest, &lines->order);
}
