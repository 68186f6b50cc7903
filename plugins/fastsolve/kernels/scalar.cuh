/* Arithmetic on `scalar`, which is `real` or a complex number of two, as the generated source's
 * COMPLEX says. Each function has a form for both, so that a kernel is written once. */
#pragma once

#include "real.cuh"

struct __align__(2 * sizeof(real)) complex {
    real re, im;

    complex() = default;
    ND_INLINE complex(real real_part, real imaginary_part = 0)
        : re(real_part), im(imaginary_part) {}
};

template <bool IS_COMPLEX> struct scalar_type { using type = real; };

template <> struct scalar_type<true> { using type = complex; };

using scalar = scalar_type<COMPLEX>::type;

ND_INLINE complex operator-(complex x) { return {-x.re, -x.im}; }
ND_INLINE complex operator+(complex x, complex y) { return {x.re + y.re, x.im + y.im}; }
ND_INLINE complex operator+(complex x, real y) { return {x.re + y, x.im}; }
ND_INLINE complex operator*(complex x, real y) { return {x.re * y, x.im * y}; }
ND_INLINE complex operator/(complex x, real y) { return {x.re / y, x.im / y}; }

ND_INLINE complex operator*(complex x, complex y) {
    return {fma(x.re, y.re, -x.im * y.im), fma(x.re, y.im, x.im * y.re)};
}

ND_INLINE complex fma(real x, complex y, complex z) {
    return {fma(x, y.re, z.re), fma(x, y.im, z.im)};
}

ND_INLINE complex fma(complex x, complex y, complex z) {
    return {fma(x.re, y.re, fma(-x.im, y.im, z.re)), fma(x.re, y.im, fma(x.im, y.re, z.im))};
}

ND_INLINE real conjugate(real x) { return x; }
ND_INLINE complex conjugate(complex x) { return {x.re, -x.im}; }

ND_INLINE real real_part(real x) { return x; }
ND_INLINE real real_part(complex x) { return x.re; }

ND_INLINE bool is_zero(real x) { return x == 0; }
ND_INLINE bool is_zero(complex x) { return x.re == 0 && x.im == 0; }

/* |x|^2 */
ND_INLINE real square_of(real x) { return x * x; }
ND_INLINE real square_of(complex x) { return fma(x.re, x.re, x.im * x.im); }

ND_INLINE real add_square(real sum, real x) { return fma(x, x, sum); }
ND_INLINE real add_square(real sum, complex x) { return add_square(add_square(sum, x.re), x.im); }

ND_INLINE real add_imaginary_square(real sum, real) { return sum; }
ND_INLINE real add_imaginary_square(real sum, complex x) { return add_square(sum, x.im); }

/* |re| + |im|, by which LAPACK chooses pivots. */
ND_INLINE real part_sum(real x) { return fabs(x); }
ND_INLINE real part_sum(complex x) { return fabs(x.re) + fabs(x.im); }

ND_INLINE int magnitude(complex x) { return max(magnitude(x.re), magnitude(x.im)); }

/* x 2^exponent, rounded once. */
ND_INLINE real shifted(real x, int exponent) { return ldexp(x, exponent); }

ND_INLINE complex shifted(complex x, int exponent) {
    return {ldexp(x.re, exponent), ldexp(x.im, exponent)};
}

/* 2^exponent, as two factors, since it may be out of range itself. It is much shorter than
 * ldexp, which matters in an unrolled loop. */
struct wide_power {
    real first, second;

    ND_INLINE explicit wide_power(int exponent) {
        exponent = min(max(exponent, 2 - 2 * BIAS), 2 * BIAS - 2);
        first = power_of_two(exponent / 2);
        second = power_of_two(exponent - exponent / 2);
    }

    ND_INLINE scalar times(scalar x) const { return x * first * second; }
};

/* As frexp, for the larger part. */
ND_INLINE real fraction_part(real x, int &exponent) { return frexp(x, &exponent); }

ND_INLINE complex fraction_part(complex x, int &exponent) {
    frexp(fmax(fabs(x.re), fabs(x.im)), &exponent);
    return shifted(x, -exponent);
}

/* These three take a number whose square is in range. */
ND_INLINE real modulus(real x) { return fabs(x); }
ND_INLINE real modulus(complex x) { return sqrt(square_of(x)); }

ND_INLINE real sign_of(real x) { return x > 0 ? 1 : x < 0 ? -1 : x; }
ND_INLINE complex sign_of(complex x) { return is_zero(x) ? x : x / modulus(x); }

ND_INLINE real reciprocal_of_product(real x, real y) { return reciprocal(x * y); }

ND_INLINE complex reciprocal_of_product(real x, complex y) {
    return conjugate(y) * reciprocal(square_of(y)) * reciprocal(x);
}

/* One Newton step on x inverse. It makes exact quotients exact, so that equal rows cancel. */
ND_INLINE real refined_quotient(real x, real divisor, real inverse) {
    real guess = x * inverse;
    return fma(fma(-guess, divisor, x), inverse, guess);
}

/* x / pivot if it is wanted, and else 0, where x is no larger than about the pivot. It takes
 * no branch, as a division would. */
ND_INLINE real fraction_of(real x, real pivot, bool wanted) {
    real scale = scale_to_one(magnitude(pivot));
    pivot *= scale;
    return wanted ? refined_quotient(x * scale, pivot, rough_reciprocal(pivot)) : 0;
}

ND_INLINE complex fraction_of(complex x, complex pivot, bool wanted) {
    real scale = scale_to_one(magnitude(pivot));
    x = x * scale;
    pivot = pivot * scale;
    real square = square_of(pivot), inverse = reciprocal(square);
    complex quotient = {refined_quotient(fma(x.re, pivot.re, x.im * pivot.im), square, inverse),
                        refined_quotient(x.im * pivot.re - x.re * pivot.im, square, inverse)};
    return wanted ? quotient : 0;
}

/* For any normal number. */
ND_INLINE real inverse_of(real x) { return 1 / x; }

ND_INLINE complex inverse_of(complex x) {
    real scale = scaling(magnitude(x)).in();
    x = x * scale;
    return conjugate(x) * (1 / square_of(x)) * scale;
}

/* Divides by a pivot of any size with products alone. */
struct divisor {
    scalar inverse;
    real lift; /* since the inverse of a subnormal number would overflow */

    ND_INLINE scalar divide(scalar x) const { return x * inverse * lift; }
};

ND_INLINE divisor divisor_for(scalar pivot) {
    real lift = magnitude(pivot) >> FRACTION_BITS ? 1 : 1 / ROUNDOFF;
    return {inverse_of(pivot * lift), lift};
}

/* Adds up conj(x) y in two chains, so that one runs while the other waits. Exchanging every x and y
 * gives exactly the conjugate. */
template <class T> struct product_sum {
    real chains[2] = {};

    ND_INLINE void add(int index, real x, real y) {
        chains[index % 2] = fma(x, y, chains[index % 2]);
    }

    ND_INLINE real total() const { return chains[0] + chains[1]; }
};

template <> struct product_sum<complex> {
    real re_re = 0, im_im = 0, re_im = 0, im_re = 0;

    ND_INLINE void add(int, complex x, complex y) {
        re_re = fma(x.re, y.re, re_re);
        im_im = fma(x.im, y.im, im_im);
        re_im = fma(x.re, y.im, re_im);
        im_re = fma(x.im, y.re, im_re);
    }

    ND_INLINE complex total() const { return {re_re + im_im, re_im - im_re}; }
};

template <class T> struct vector_of;

template <> struct vector_of<float> { using pair = float2; };

template <> struct vector_of<double> { using pair = double2; };

using real_pair = vector_of<real>::pair;

/* These tell the compiler that the address is in global memory. */
ND_INLINE real read_global(const real *at) { return __ldg(at); }
ND_INLINE void write_global(real *at, real x) { __stwb(at, x); }
ND_INLINE void write_global(complex *at, complex x) {
    __stwb((real_pair *)at, real_pair{x.re, x.im});
}

ND_INLINE complex read_global(const complex *at) {
    real_pair parts = __ldg((const real_pair *)at);
    return {parts.x, parts.y};
}

/* For shuffles, which move one part at a time. */
template <class T, class F> ND_INLINE T each_part(T value, F move) { return move(value); }

template <class F> ND_INLINE complex each_part(complex value, F move) {
    return {move(value.re), move(value.im)};
}

/* Vectors in registers. Where there is a `first`, they take the elements from there on. */

template <class T, int K> ND_INLINE int magnitude(const T (&x)[K]) {
    int largest = 0;
#pragma unroll
    for (int j = 0; j < K; j++) largest = max(largest, magnitude(x[j]));
    return largest;
}

template <int K> ND_INLINE void multiply(scalar (&x)[K], real factor) {
#pragma unroll
    for (int j = 0; j < K; j++) x[j] = x[j] * factor;
}

template <int K> ND_INLINE void conjugate_all(scalar (&x)[K]) {
#pragma unroll
    for (int j = 0; j < K; j++) x[j] = conjugate(x[j]);
}

/* x^H y */
template <int K> ND_INLINE scalar dot(const scalar (&x)[K], const scalar (&y)[K], int first = 0) {
    product_sum<scalar> sum;
#pragma unroll
    for (int j = 0; j < K; j++)
        if (j >= first) sum.add(j, x[j], y[j]);
    return sum.total();
}

template <int K> ND_INLINE real square_of(const scalar (&x)[K]) { return real_part(dot(x, x)); }

/* y += factor x */
template <int K>
ND_INLINE void add_multiple(scalar (&y)[K], scalar factor, const scalar (&x)[K], int first = 0,
                            int end = K) {
#pragma unroll
    for (int j = 0; j < K; j++)
        if (j >= first && j < end) y[j] = fma(factor, x[j], y[j]);
}
