/* Discrete Fourier transforms of any length, as in numpy.fft.
 *
 * f16, bf16, f32 and c64 give results in single precision, and every other dtype in double. The
 * plain forms keep the input's lengths and use ND_FFT_BACKWARD. A length that is given cuts the
 * input short or pads it with zeros, and must be at least 1. A negative axis counts from the end.
 * Each result is a new array, whose axes may lie in any order in memory. The calls are thread-safe.
 * On a GPU the first call for each shape makes a plan, which may wait, and none can be recorded. */
#ifndef ND_FFT_H
#define ND_FFT_H

#include <nd/reduce.h>

/* Which direction divides by the number of points. With ND_FFT_ORTHO both divide by its root. */
typedef enum nd_fft_norm { ND_FFT_BACKWARD = 0, ND_FFT_ORTHO = 1, ND_FFT_FORWARD = 2 } nd_fft_norm;

/* In place of a length: the one that the input implies. */
enum { ND_FFT_OWN_LENGTH = -1 };

/* Along one axis, which in the plain forms is the last. */
ND_API nd_array *nd_fft(const nd_array *array);
ND_API nd_array *nd_fft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm);
ND_API nd_array *nd_ifft(const nd_array *array);
ND_API nd_array *nd_ifft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm);

/* The first n / 2 + 1 terms for a real array; a complex one is refused. */
ND_API nd_array *nd_rfft(const nd_array *array);
ND_API nd_array *nd_rfft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm);

/* The n real points that have those terms. For k terms, n is 2 (k - 1) unless it is given. The
 * imaginary parts of the first term, and of the last if n is even, are ignored. */
ND_API nd_array *nd_irfft(const nd_array *array);
ND_API nd_array *nd_irfft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm);

/* The real spectrum of a Hermitian signal, given its first half, and the inverse of that. */
ND_API nd_array *nd_hfft(const nd_array *array);
ND_API nd_array *nd_hfft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm);
ND_API nd_array *nd_ihfft(const nd_array *array);
ND_API nd_array *nd_ihfft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm);

/* Over several axes, each named once; the plain forms and a count of ND_ALL_AXES take them all.
 * `lengths` is NULL or has one for each. The real forms halve the axis that is named last. */
ND_API nd_array *nd_fftn(const nd_array *array);
ND_API nd_array *nd_fftn_ex(const nd_array *array, int axis_count, const int *axes,
                            const int64_t *lengths, nd_fft_norm norm);
ND_API nd_array *nd_ifftn(const nd_array *array);
ND_API nd_array *nd_ifftn_ex(const nd_array *array, int axis_count, const int *axes,
                             const int64_t *lengths, nd_fft_norm norm);
ND_API nd_array *nd_rfftn(const nd_array *array);
ND_API nd_array *nd_rfftn_ex(const nd_array *array, int axis_count, const int *axes,
                             const int64_t *lengths, nd_fft_norm norm);
ND_API nd_array *nd_irfftn(const nd_array *array);
ND_API nd_array *nd_irfftn_ex(const nd_array *array, int axis_count, const int *axes,
                              const int64_t *lengths, nd_fft_norm norm);

/* The f64 frequencies of the terms of nd_fft and of nd_rfft, for n points `spacing` apart. */
ND_API nd_array *nd_fftfreq(nd_runtime *rt, int64_t n, double spacing);
ND_API nd_array *nd_rfftfreq(nd_runtime *rt, int64_t n, double spacing);

/* Moves the term of frequency 0 to the middle of each axis, and back. Any dtype is kept. */
ND_API nd_array *nd_fftshift(const nd_array *array);
ND_API nd_array *nd_fftshift_ex(const nd_array *array, int axis_count, const int *axes);
ND_API nd_array *nd_ifftshift(const nd_array *array);
ND_API nd_array *nd_ifftshift_ex(const nd_array *array, int axis_count, const int *axes);

#endif
