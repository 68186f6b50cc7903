/* Discrete Fourier transforms of any length, as in numpy.fft.
 *
 * f16, bf16, f32 and c64 give results in single precision, and every other dtype in double. The
 * plain forms, which are those without _ex, keep the input's lengths and use ND_FFT_BACKWARD. A
 * length that is given cuts the input short or pads it with zeros, and must be at least 1, or
 * ND_FFT_OWN_LENGTH. A negative axis counts from the end.
 *
 * Each result is a new array, whose axes may lie in any order in memory. The calls are thread-safe.
 * On a GPU the first call for each shape makes a plan, which may wait, and none can be recorded. */
#ifndef ND_FFT_H
#define ND_FFT_H

#include <nd/reduce.h>

/* Which direction of a transform divides by the number of points. */
typedef enum nd_fft_norm {
    ND_FFT_BACKWARD = 0, /* the inverse transform does, as by default in NumPy */
    ND_FFT_ORTHO = 1,    /* both divide by its square root */
    ND_FFT_FORWARD = 2   /* the forward transform does */
} nd_fft_norm;

/* In place of a length, stands for the one that the input implies. */
enum { ND_FFT_OWN_LENGTH = -1 };

/* Returns the complex transform of `n` points along one axis. The plain form takes the whole of the
 * last axis. */
ND_API nd_array *nd_fft(const nd_array *array);
ND_API nd_array *nd_fft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm);

/* Returns the inverse of nd_fft, of `n` points along one axis. The plain form takes the whole of
 * the last axis. */
ND_API nd_array *nd_ifft(const nd_array *array);
ND_API nd_array *nd_ifft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm);

/* Returns the first n / 2 + 1 terms of the transform of a real array along one axis, which in the
 * plain form is the last. A complex array is refused. */
ND_API nd_array *nd_rfft(const nd_array *array);
ND_API nd_array *nd_rfft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm);

/* Returns the `n` real points whose nd_rfft is the array. For k terms, n is 2 (k - 1) unless it is
 * given. The imaginary parts of the first term, and of the last if n is even, are ignored. */
ND_API nd_array *nd_irfft(const nd_array *array);
ND_API nd_array *nd_irfft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm);

/* Returns the real spectrum of a Hermitian signal, given the first half of that signal. For k
 * elements, n is 2 (k - 1) unless it is given. */
ND_API nd_array *nd_hfft(const nd_array *array);
ND_API nd_array *nd_hfft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm);

/* Returns the inverse of nd_hfft: the first n / 2 + 1 elements of the Hermitian signal that has
 * this real spectrum. */
ND_API nd_array *nd_ihfft(const nd_array *array);
ND_API nd_array *nd_ihfft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm);

/* Returns the complex transform over several axes, each named once. The plain form, and an
 * `axis_count` of ND_ALL_AXES, take them all. `lengths` is NULL, or has a length for each of those
 * axes. */
ND_API nd_array *nd_fftn(const nd_array *array);
ND_API nd_array *nd_fftn_ex(const nd_array *array, int axis_count, const int *axes,
                            const int64_t *lengths, nd_fft_norm norm);

/* Returns the inverse of nd_fftn, whose options it shares. */
ND_API nd_array *nd_ifftn(const nd_array *array);
ND_API nd_array *nd_ifftn_ex(const nd_array *array, int axis_count, const int *axes,
                             const int64_t *lengths, nd_fft_norm norm);

/* Returns nd_fftn of a real array, with only the first n / 2 + 1 terms along the axis that is named
 * last. */
ND_API nd_array *nd_rfftn(const nd_array *array);
ND_API nd_array *nd_rfftn_ex(const nd_array *array, int axis_count, const int *axes,
                             const int64_t *lengths, nd_fft_norm norm);

/* Returns the real array whose nd_rfftn is this one. The axis that is named last gets its length as
 * in nd_irfft. */
ND_API nd_array *nd_irfftn(const nd_array *array);
ND_API nd_array *nd_irfftn_ex(const nd_array *array, int axis_count, const int *axes,
                              const int64_t *lengths, nd_fft_norm norm);

/* Returns the f64 frequencies of the terms of nd_fft, for `n` points that are `spacing` apart. */
ND_API nd_array *nd_fftfreq(nd_runtime *rt, int64_t n, double spacing);

/* Returns the f64 frequencies of the terms of nd_rfft, for `n` points that are `spacing` apart. */
ND_API nd_array *nd_rfftfreq(nd_runtime *rt, int64_t n, double spacing);

/* Returns a copy with the term of frequency 0 moved to the middle of each listed axis, or in the
 * plain form of every axis. It keeps any dtype. */
ND_API nd_array *nd_fftshift(const nd_array *array);
ND_API nd_array *nd_fftshift_ex(const nd_array *array, int axis_count, const int *axes);

/* Undoes nd_fftshift: returns a copy with the term of frequency 0 moved back to the start. */
ND_API nd_array *nd_ifftshift(const nd_array *array);
ND_API nd_array *nd_ifftshift_ex(const nd_array *array, int axis_count, const int *axes);

#endif
