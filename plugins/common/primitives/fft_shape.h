/* A call of ND_PRIMITIVE_FFT, as `outer` blocks of `inner` interleaved transforms. */
#ifndef ND_COMMON_FFT_SHAPE_H
#define ND_COMMON_FFT_SHAPE_H

#include <nd/plugin/primitives.h>

typedef struct nd_fft_shape {
    int64_t outer, inner, lengths[ND_MOST_FFT_AXES];
    int64_t last_terms; /* the extent of the last axis in a complex operand */
    int count;
    bool single, from_real, to_real;
} nd_fft_shape;

static inline nd_fft_shape nd_fft_shape_of(const nd_call *call) {
    const nd_fft_attributes *attributes = (const nd_fft_attributes *)call->attributes;
    nd_dtype from = call->operands[ND_FFT_INPUT].dtype, to = call->operands[ND_FFT_OUTPUT].dtype;
    nd_fft_shape shape = {1,
                          1,
                          {0},
                          0,
                          attributes->axis_count,
                          from == ND_F32 || from == ND_C64,
                          from == ND_F32 || from == ND_F64,
                          to == ND_F32 || to == ND_F64};
    const nd_axes *points = &call->axes[shape.to_real ? ND_FFT_OUTPUT : ND_FFT_INPUT];
    for (int axis = 0; axis < points->rank; axis++) {
        int place = axis - attributes->first_axis;
        if (place >= 0 && place < shape.count)
            shape.last_terms = shape.lengths[place] = points->extents[axis];
        else
            *(place < 0 ? &shape.outer : &shape.inner) *= points->extents[axis];
    }
    if (shape.from_real || shape.to_real) shape.last_terms = shape.last_terms / 2 + 1;
    return shape;
}

#endif
