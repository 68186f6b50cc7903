/* What the kernels of scatter-add share. A survey finds the range of the terms' exponents. If the
 * limbs hold every term exactly under the largest, all the cells share that anchor, and otherwise
 * another pass finds each cell's own. */
#ifndef ND_CUDA_SCATTER_TERMS_CUH
#define ND_CUDA_SCATTER_TERMS_CUH

#include "primitives/scatter_sums.h"
#include "routines/launch.cuh"

namespace {

constexpr int warp_lanes = 32, full_block = 1024;

struct alignas(128) survey {     /* what comes after it starts a cache line */
    int largest, least_from_top; /* exponents; the second counts down from that of infinity */
    int has_bad_index;

    template <int bytes> __device__ void see(uint64_t bits) {
        int exponent = nd_term_exponent(bytes, bits);
        largest = max(largest, exponent);
        if (exponent > 0)
            least_from_top = max(least_from_top, nd_infinite_exponent(bytes) - exponent);
    }

    /* Every thread of the warp must call this. */
    __device__ void report_to(survey *all) {
        for (int apart = 1; apart < warp_lanes; apart *= 2) {
            largest = max(largest, __shfl_xor_sync(~0U, largest, apart));
            least_from_top = max(least_from_top, __shfl_xor_sync(~0U, least_from_top, apart));
        }
        if (threadIdx.x % warp_lanes > 0) return;
        raise_to(&all->largest, largest);
        raise_to(&all->least_from_top, least_from_top);
    }

    __device__ bool allows_one_anchor(const nd_scatter_sums &sums) const {
        if (!sums.is_float) return true;
        int infinite = nd_infinite_exponent(sums.bytes), least = infinite - least_from_top;
        return largest < infinite &&
               largest - least <= 2 * sums.limb_bits - nd_float_precision(sums.bytes);
    }

    /* Looking first spares a busy address nearly all the atomics. */
    static __device__ void raise_to(int *maximum, int value) {
        if (*static_cast<volatile int *>(maximum) < value) atomicMax(maximum, value);
    }
};

template <int bytes>
__device__ nd_limbs limbs_of(const nd_scatter_sums &sums, uint64_t bits, int anchor) {
    return bytes == 4 || sums.is_float ? nd_term_limbs(bytes, sums.limb_bits, bits, anchor)
                                       : nd_limbs{bits, 0};
}

/* Under one anchor, most f32 terms are a whole number of the high limb's units. Scaling finds that
 * number exactly, in a third of the instructions of nd_term_limbs. */
template <int bytes> struct high_limb_scale {
    float halves[2]; /* their product may be out of range */

    __device__ high_limb_scale(const nd_scatter_sums &sums, int anchor) {
        int power = nd_infinite_exponent(4) / 2 - 1 - anchor + sums.limb_bits;
        halves[0] = ldexpf(1, power / 2);
        halves[1] = ldexpf(1, power - power / 2);
    }

    __device__ bool holds(uint64_t bits, uint64_t *high) const {
        if (bytes != 4) return false;
        float units = __uint_as_float(static_cast<uint32_t>(bits)) * halves[0] * halves[1];
        *high = static_cast<int64_t>(units);
        return units == truncf(units);
    }
};

/* A block's sums, in its dynamic shared memory. That adds only 32 bits at once, so a limb is two
 * words there, `cells` apart. */
struct shared_sums {
    static constexpr int words_each = 4;
    int cells;

    static __device__ uint32_t *words() {
        extern __shared__ uint32_t dynamic_words[];
        return dynamic_words;
    }

    __device__ void clear() const {
        for (int at = threadIdx.x; at < words_each * cells; at += blockDim.x) words()[at] = 0;
    }

    __device__ void add(int cell, nd_limbs term) const {
        add_high(cell, term.high);
        if (term.low) add_limb(words() + 2 * cells + cell, term.low);
    }

    __device__ void add_high(int cell, uint64_t high) const { add_limb(words() + cell, high); }

    __device__ nd_limbs at(int cell) const {
        return {join(words() + cell), join(words() + 2 * cells + cell)};
    }

  private:
    __device__ void add_limb(uint32_t *halves, uint64_t value) const {
        uint32_t low = static_cast<uint32_t>(value), high = value >> 32;
        high += atomicAdd(halves, low) + low < low;
        if (high) atomicAdd(halves + cells, high);
    }

    __device__ uint64_t join(const uint32_t *halves) const {
        return uint64_t{halves[cells]} << 32 | halves[0];
    }
};

inline int64_t divide_up(int64_t whole, int64_t piece) { return (whole - 1) / piece + 1; }

} // namespace

#endif
