/* The kernels around cuFFT's transforms. */
#ifndef ND_CUDA_FFT_STEPS_H
#define ND_CUDA_FFT_STEPS_H

#include "primitives/fft_shape.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Copies and scales the `count` points of a transform to complex terms. */
cudaError_t nd_fft_copy_scaled(void *target, const void *points, int64_t count,
                               const nd_fft_shape *shape, double scale, cudaStream_t stream);

/* Copies and scales the `count` terms of a transform to real points. It keeps only the Hermitian
 * part of the terms that mirror each other, since cuFFT does not promise to ignore the rest. */
cudaError_t nd_fft_copy_hermitian(void *target, const void *terms, int64_t count,
                                  const nd_fft_shape *shape, double scale, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
