/* A lane group keeps a line in its registers, so that each element is read once. */
#include "cuda_primitives.h"

#include "routines/launch.cuh"
#include "scalar/scalar.h"
extern "C" {
#include "vendor.h"
}

namespace {

constexpr int warp = 32, least_threads = 256, most_threads = 1024;
constexpr int values_each = 16, vector_bytes = 16, sector_bytes = 32;

template <typename T> struct whole_float {
    using stored = T;
    using wide = T;
    static __device__ T widen(T x) { return x; }
    static __device__ T narrow(T x) { return x; }
};

template <bool Brain> struct half_float {
    using stored = nd_u16;
    using wide = float;
    static __device__ float widen(nd_u16 x) { return Brain ? nd_widen_bf16(x) : nd_widen_f16(x); }
    static __device__ nd_u16 narrow(float x) {
        return Brain ? nd_narrow_bf16(x) : nd_narrow_f16(x);
    }
};

template <typename T, int Lanes> struct alignas(sizeof(T) * Lanes) pack { T lanes[Lanes]; };

struct lines {
    const void *input;
    void *output;
    int64_t count, length;
};

/* Every thread of the block calls this, and all those of a group get the same bits. */
template <typename T, typename Merge> __device__ T over_group(T own, int size, Merge merge) {
    __shared__ T totals[most_threads / warp];
    for (int apart = min(size, warp) / 2; apart > 0; apart /= 2)
        own = merge(own, __shfl_xor_sync(~0U, own, apart));
    if (size <= warp) return own;
    if (threadIdx.x % warp == 0) totals[threadIdx.x / warp] = own;
    __syncthreads();
    own = totals[(threadIdx.x & -size) / warp + threadIdx.x % (size / warp)];
    for (int apart = size / warp / 2; apart > 0; apart /= 2)
        own = merge(own, __shfl_xor_sync(~0U, own, apart));
    __syncthreads();
    return own;
}

/* The maximum passes over a NaN, but the sum does not. Places past the line's end hold -inf. */
template <typename Float, int Lanes>
__global__ void __launch_bounds__(most_threads) softmax(lines all, int group_shift) {
    using wide = typename Float::wide;
    using packed = pack<typename Float::stored, Lanes>;
    const int size = 1 << group_shift, member = threadIdx.x & (size - 1);
    const int64_t line = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) >> group_shift;
    const int packs = line < all.count ? static_cast<int>(all.length) / Lanes : 0;
    const packed *input = static_cast<const packed *>(all.input) + line * packs;
    packed *output = static_cast<packed *>(all.output) + line * packs;

    packed loaded[values_each / Lanes] = {};
#pragma unroll
    for (int i = 0; i < values_each / Lanes; i++)
        if (i * size + member < packs) loaded[i] = input[i * size + member];
    wide values[values_each], largest = -ND_INFINITY, sum = 0;
#pragma unroll
    for (int i = 0; i < values_each; i++) {
        bool is_inside = i / Lanes * size + member < packs;
        values[i] = is_inside ? Float::widen(loaded[i / Lanes].lanes[i % Lanes]) : -ND_INFINITY;
        largest = fmax(largest, values[i]);
    }
    largest = over_group(largest, size, [](wide a, wide b) { return fmax(a, b); });
#pragma unroll
    for (wide &value : values) sum += value = exp(value - largest);
    sum = over_group(sum, size, [](wide a, wide b) { return a + b; });
    const wide scale = 1 / sum;
#pragma unroll
    for (int i = 0; i < values_each / Lanes; i++) {
        packed result;
#pragma unroll
        for (int lane = 0; lane < Lanes; lane++)
            result.lanes[lane] = Float::narrow(values[i * Lanes + lane] * scale);
        if (i * size + member < packs) output[i * size + member] = result;
    }
}

/* A group is large enough to hold its line, and to read whole sectors of it. */
template <typename Float, int Lanes>
cudaError_t launch_packs(const lines &all, cudaStream_t stream) {
    constexpr int sector_packs = sector_bytes / (Lanes * sizeof(typename Float::stored));
    int shift = 0;
    while (values_each << shift < all.length ||
           (1 << shift < sector_packs && Lanes << shift < all.length))
        shift++;
    int threads = 1 << shift > least_threads ? 1 << shift : least_threads;
    auto blocks = static_cast<unsigned>((all.count - 1) / (threads >> shift) + 1);
    return nd::launch(softmax<Float, Lanes>, stream, blocks, threads, all, shift);
}

template <typename Float> cudaError_t launch(const lines &all, cudaStream_t stream) {
    constexpr int lanes = vector_bytes / sizeof(typename Float::stored);
    uintptr_t places =
        reinterpret_cast<uintptr_t>(all.input) | reinterpret_cast<uintptr_t>(all.output);
    return all.length % lanes == 0 && places % vector_bytes == 0
               ? launch_packs<Float, lanes>(all, stream)
               : launch_packs<Float, 1>(all, stream);
}

lines lines_of(const nd_call *call) {
    const nd_operand &input = call->operands[ND_SOFTMAX_INPUT];
    const nd_axes &axes = call->axes[ND_SOFTMAX_INPUT];
    int64_t length = axes.extents[axes.rank - 1];
    return {input.data, call->operands[ND_SOFTMAX_RESULT].data, input.rows / length, length};
}

nd_status supports(void *, int, const nd_call *call, nd_plan *) {
    nd_dtype dtype = call->operands[ND_SOFTMAX_INPUT].dtype;
    lines all = lines_of(call);
    bool fits = all.length <= values_each * most_threads && all.count <= INT32_MAX;
    return dtype >= ND_F16 && dtype <= ND_F64 && fits ? ND_OK : ND_DECLINED;
}

nd_status run(void *services, nd_context *context, const nd_call *call, const nd_plan *,
              const nd_workspace *) {
    nd_dtype dtype = call->operands[ND_SOFTMAX_INPUT].dtype;
    auto launch_dtype = dtype == ND_F16    ? launch<half_float<false>>
                        : dtype == ND_BF16 ? launch<half_float<true>>
                        : dtype == ND_F32  ? launch<whole_float<float>>
                                           : launch<whole_float<double>>;
    return nd_cuda_check(static_cast<const nd_services *>(services),
                         launch_dtype(lines_of(call), static_cast<cudaStream_t>(context->stream)),
                         "softmax");
}

} // namespace

const nd_primitive_row nd_cuda_softmax = {ND_PRIMITIVE_SOFTMAX, supports, run};
