#include "scatter_sums.h"

enum { MOST_LIMB_BITS = 52, MOST_CELL_BYTES = 32 };

bool nd_scatter_sums_describe(const nd_call *call, nd_scatter_sums *sums) {
    const nd_operand *operands = call->operands;
    const nd_axes *target = &call->axes[ND_SCATTER_ADD_TARGET],
                  *values = &call->axes[ND_SCATTER_ADD_VALUES];
    nd_dtype dtype = operands[ND_SCATTER_ADD_TARGET].dtype;
    bool is_complex = dtype == ND_C64 || dtype == ND_C128;
    if (!is_complex && dtype != ND_F32 && dtype != ND_F64 && dtype != ND_I64) return false;
    int64_t width = target->extents[1] * (is_complex ? 2 : 1);
    int room = __builtin_clzll((uint64_t)values->extents[0]) - 1;
    *sums = (nd_scatter_sums){.bins = target->extents[0],
                              .width = width,
                              .count = values->extents[0],
                              .index_step = call->axes[ND_SCATTER_ADD_INDICES].strides[0],
                              .row_step = is_complex ? width : values->strides[0],
                              .column_step = is_complex ? 1 : values->strides[1],
                              .wraps = ((const nd_scatter_add_attributes *)call->attributes)->wraps,
                              .is_float = dtype != ND_I64,
                              .bytes = dtype == ND_F32 || dtype == ND_C64 ? 4 : 8,
                              .limb_bits = room < MOST_LIMB_BITS ? room : MOST_LIMB_BITS,
                              .target = operands[ND_SCATTER_ADD_TARGET].data,
                              .indices = operands[ND_SCATTER_ADD_INDICES].data,
                              .values = operands[ND_SCATTER_ADD_VALUES].data,
                              .info = operands[ND_SCATTER_ADD_INFO].data};
    return sums->bins * width < INT64_MAX / MOST_CELL_BYTES;
}
