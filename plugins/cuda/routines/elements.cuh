/* Elements of any dtype, and columns of them, for the kernels around cuSOLVER. */
#ifndef ND_CUDA_ELEMENTS_CUH
#define ND_CUDA_ELEMENTS_CUH

#include "matrix_kernels.h"

#include <limits.h>
#include <math.h>

namespace nd {

template <typename Real> __device__ int exponent_or_zero(Real x) {
    return x != 0 && isfinite(x) ? ilogb(x) : 0;
}

/* An element in registers. A real one's imaginary part is a constant 0 that compiles away. */
template <typename Real, bool Complex> struct number {
    using real = Real;
    static constexpr bool is_complex = Complex, is_wide = sizeof(Real) == sizeof(double);
    static constexpr int parts = Complex ? 2 : 1, max_exponent = is_wide ? 1023 : 127;
    static constexpr Real epsilon = is_wide ? 0x1p-52 : 0x1p-23;
    Real re, im;

    static __device__ number nan() { return {NAN, Complex ? NAN : 0}; }
    __device__ bool is_zero() const { return re == 0 && im == 0; }
    __device__ bool is_nan() const { return isnan(re) || isnan(im); }
    __device__ bool is_finite() const { return isfinite(re) && isfinite(im); }
    __device__ number conjugate_if(bool wanted) const { return {re, wanted ? -im : im}; }
    __device__ number shifted(int by) const {
        return {scalbn(re, by), Complex ? scalbn(im, by) : 0};
    }
    __device__ number operator+(number x) const { return {re + x.re, Complex ? im + x.im : 0}; }
    __device__ number operator-(number x) const { return {re - x.re, Complex ? im - x.im : 0}; }
    __device__ number operator*(number x) const {
        if constexpr (Complex)
            return {re * x.re - im * x.im, re * x.im + im * x.re};
        else
            return {re * x.re, 0};
    }
    __device__ Real square() const { return Complex ? re * re + im * im : re * re; }
    __device__ Real largest_part() const { return Complex ? fmax(fabs(re), fabs(im)) : fabs(re); }

    /* Both are brought near 1 first, so that no product leaves the range. */
    __device__ number operator/(number x) const {
        if constexpr (Complex) {
            int above = exponent_or_zero(largest_part());
            int below = exponent_or_zero(x.largest_part());
            x = x.shifted(-below);
            number product = shifted(-above) * x.conjugate_if(true);
            return number{product.re / x.square(), product.im / x.square()}.shifted(above - below);
        } else {
            return {re / x.re, 0};
        }
    }

    /* Whether it or its reciprocal is near the end of the range. */
    __device__ bool is_extreme_pivot() const {
        return abs(exponent_or_zero(largest_part())) > max_exponent - 3;
    }
};

template <typename T> struct column {
    typename T::real *data;
    int64_t stride;

    __device__ T operator[](int64_t i) const {
        const auto *parts = data + i * stride * T::parts;
        return {parts[0], T::is_complex ? parts[1] : 0};
    }
    __device__ void set(int64_t i, T x) const {
        auto *parts = data + i * stride * T::parts;
        parts[0] = x.re;
        if (T::is_complex) parts[1] = x.im;
    }
    __device__ void exchange(int64_t i, int64_t other) const {
        T moved = (*this)[i];
        set(i, (*this)[other]);
        set(other, moved);
    }
};

template <typename T>
__device__ column<T> column_of(const nd_operand &a, int64_t matrix, int64_t j) {
    int64_t offset = matrix * a.batch_stride + j * a.column_stride;
    return {static_cast<typename T::real *>(a.data) + offset * T::parts, a.row_stride};
}

template <typename T> __device__ column<T> row_of(const nd_operand &a, int64_t matrix, int64_t i) {
    int64_t offset = matrix * a.batch_stride + i * a.row_stride;
    return {static_cast<typename T::real *>(a.data) + offset * T::parts, a.column_stride};
}

template <typename T> __device__ column<T> diagonal_of(const nd_operand &a, int64_t matrix) {
    return {column_of<T>(a, matrix, 0).data, a.row_stride + a.column_stride};
}

template <typename Action> cudaError_t by_dtype(nd_dtype dtype, Action action) {
    if (dtype == ND_F32) return action(number<float, false>{});
    if (dtype == ND_F64) return action(number<double, false>{});
    if (dtype == ND_C64) return action(number<float, true>{});
    return action(number<double, true>{});
}

} // namespace nd

#endif
