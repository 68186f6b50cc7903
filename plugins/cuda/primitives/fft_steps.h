/* The kernels around cuFFT's transforms. */
#ifndef ND_CUDA_FFT_STEPS_H
#define ND_CUDA_FFT_STEPS_H

#include "primitives/fft_shape.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Multiplies `count` complex numbers in place. */
cudaError_t nd_fft_scale(void *terms, int64_t count, bool single, double scale,
                         cudaStream_t stream);

/* Copies and scales the `count` terms of a transform to real points. It keeps only the Hermitian
 * part of the terms that mirror each other, since cuFFT does not promise to ignore the rest. */
cudaError_t nd_fft_copy_hermitian(void *target, const void *terms, int64_t count,
                                  const nd_fft_shape *shape, double scale, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
