#include "fft_steps.h"

namespace {

constexpr int threads = 256, each = 4;

template <typename Real> struct alignas(2 * sizeof(Real)) term { Real re, im; };

struct same_place {
    template <typename Term> __device__ Term operator()(const Term *terms, int64_t at) const {
        return terms[at];
    }
};

struct hermitian_part {
    nd_fft_shape shape;
    int64_t last_length;
    bool is_short; /* a place fits 32 bits, where division is much quicker */

    template <typename Term> __device__ Term operator()(const Term *terms, int64_t at) const {
        Term own = terms[at];
        int64_t k = is_short ? uint32_t(at) % uint32_t(shape.last_terms) : at % shape.last_terms;
        if (k != 0 && 2 * k != last_length) return own;
        int64_t mirror = at, stride = shape.last_terms;
#pragma unroll
        for (int axis = ND_MOST_FFT_AXES - 2; axis >= 0; axis--) {
            if (axis >= shape.count - 1) continue;
            int64_t place = at / stride % shape.lengths[axis];
            if (place != 0) mirror += (shape.lengths[axis] - 2 * place) * stride;
            stride *= shape.lengths[axis];
        }
        if (mirror == at) return {own.re, 0};
        Term other = terms[mirror];
        return {own.re / 2 + other.re / 2, own.im / 2 - other.im / 2};
    }
};

template <typename Real> __device__ term<Real> operator*(term<Real> x, Real scale) {
    return {x.re * scale, x.im * scale};
}

template <typename Real, typename Point, typename Read>
__global__ void copy_scaled(Point *target, const Point *source, int64_t count, Real scale,
                            Read read) {
    int64_t first = int64_t(blockIdx.x) * threads * each + threadIdx.x;
    Point held[each];
#pragma unroll
    for (int i = 0; i < each; i++)
        if (first + i * threads < count) held[i] = read(source, first + i * threads);
#pragma unroll
    for (int i = 0; i < each; i++)
        if (first + i * threads < count) target[first + i * threads] = held[i] * scale;
}

template <typename Real, typename Point = term<Real>, typename Read>
cudaError_t launch(void *target, const void *source, int64_t count, double scale, Read read,
                   cudaStream_t stream) {
    Real factor = Real(scale);
    void *arguments[] = {&target, &source, &count, &factor, &read};
    return cudaLaunchKernel(copy_scaled<Real, Point, Read>,
                            unsigned((count - 1) / (threads * each) + 1), threads, arguments, 0,
                            stream);
}

} // namespace

cudaError_t nd_fft_copy_scaled(void *target, const void *points, int64_t count,
                               const nd_fft_shape *shape, double scale, cudaStream_t stream) {
    same_place read;
    if (shape->from_real)
        return shape->single ? launch<float, float>(target, points, count, scale, read, stream)
                             : launch<double, double>(target, points, count, scale, read, stream);
    return shape->single ? launch<float>(target, points, count, scale, read, stream)
                         : launch<double>(target, points, count, scale, read, stream);
}

cudaError_t nd_fft_copy_hermitian(void *target, const void *terms, int64_t count,
                                  const nd_fft_shape *shape, double scale, cudaStream_t stream) {
    hermitian_part read = {*shape, shape->lengths[shape->count - 1], count <= UINT32_MAX};
    return shape->single ? launch<float>(target, terms, count, scale, read, stream)
                         : launch<double>(target, terms, count, scale, read, stream);
}
