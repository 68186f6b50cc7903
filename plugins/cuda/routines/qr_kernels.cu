/* Householder QR whose reflectors are unitary whatever the size of what is left of a column. The
 * vendor's are not once its squares are subnormal, which dependent columns reach in a few steps. */
#include "repair.cuh"

#include <float.h>

namespace {

using namespace nd;

/* Turns x, from row j, into its element of R and a reflector, and returns tau. It works on the
 * column scaled to near 1, and adds the squares in a Sum. Every thread of the block calls it. */
template <typename Sum, typename T>
__device__ T make_reflector(column<T> x, int64_t rows, int64_t j) {
    T head = rows ? x[j] : T{};
    auto peak = head.largest_part();
    for_rows(x, j + 1, rows, [&](int64_t, T value) { peak = fmax(peak, value.largest_part()); });
    int exponent = exponent_or_zero(group_max(peak));
    Sum squares = 0;
    for_rows(x, j + 1, rows,
             [&](int64_t, T value) { squares += value.shifted(-exponent).square(); });
    auto tail = static_cast<typename T::real>(group_sum(squares));
    __syncthreads();
    head = head.shifted(-exponent);
    bool needless = tail == 0 && head.im == 0;
    T beta = {-copysign(sqrt(head.square() + tail), head.re), 0};
    /* The divisor is at least 1. */
    T factor = needless ? T{} : T{1, 0} / (head - beta);
    for_rows(x, j + 1, rows,
             [&](int64_t i, T value) { x.set(i, value.shifted(-exponent) * factor); });
    if (needless) return {};
    if (threadIdx.x == 0) x.set(j, beta.shifted(exponent));
    return (beta - head) / beta;
}

template <typename T> __device__ T reflector_at(column<T> v, int64_t j, int64_t i) {
    return i == j ? T{1, 0} : v[i];
}

/* Applies the adjoint of reflector j to the later columns, each warp taking its own. */
template <typename T> __device__ void reflect_rest(const nd_operand &a, int rows, int j, T tau) {
    int lanes = group_lanes(), first = j + threadIdx.x % lanes;
    column<T> v = column_of<T>(a, own_line(), j);
    for (int later = j + 1 + threadIdx.x / lanes; later < a.columns; later += blockDim.x / lanes) {
        column<T> x = column_of<T>(a, own_line(), later);
        T weight = {};
        for (int i = first; i < rows; i += lanes)
            weight = weight + reflector_at(v, j, i).conjugate_if(true) * x[i];
        weight = T{reduce_lanes(weight.re, add{}), reduce_lanes(weight.im, add{})};
        weight = weight * tau.conjugate_if(true);
        for (int i = first; i < rows; i += lanes) x.set(i, x[i] - weight * reflector_at(v, j, i));
    }
}

/* A matrix near overflow is scaled down by enough for the sums of a reflection. */
template <typename T>
__global__ void __launch_bounds__(largest_group)
    factor_batch(int64_t lines, nd_operand a, nd_operand taus) {
    constexpr int headroom = 10;
    int64_t matrix = own_line();
    int rows = matrix < lines ? a.rows : 0;
    typename T::real peak = 0;
    for (int at = threadIdx.x; at < rows * a.columns; at += blockDim.x)
        peak = fmax(peak, column_of<T>(a, matrix, at / rows)[at % rows].largest_part());
    int shift = exponent_or_zero(group_max(peak)) > T::max_exponent - headroom ? headroom : 0;
    for (int j = 0; shift && j < a.columns; j++)
        shift_rows(column_of<T>(a, matrix, j), rows, -shift);
    __syncthreads();
    for (int j = 0; j < taus.rows; j++) {
        T tau = make_reflector<typename T::real>(column_of<T>(a, matrix, j), rows, j);
        if (rows && threadIdx.x == 0) column_of<T>(taus, matrix, 0).set(j, tau);
        __syncthreads();
        reflect_rest(a, tau.is_zero() ? 0 : rows, j, tau);
        __syncthreads();
    }
    for (int j = 0; shift && j < a.columns; j++)
        shift_rows(column_of<T>(a, matrix, j), min(j + 1, rows), shift);
}

/* `head` is the element of R in a balanced column, and `tail` the sum of the squares below it.
 * I - tau v v^H is unitary when 2 Re(tau) = |tau|^2 |v|^2. */
template <typename T> __device__ bool is_sound(T head, T tau, double tail, int64_t rows) {
    constexpr typename T::real faint = T::is_wide ? 0x1p-450 : 0x1p-40;
    if (!head.is_finite() || (!head.is_zero() && head.largest_part() < faint)) return false;
    if (tau.is_zero()) return tail == 0;
    double excess = 2.0 * tau.re - static_cast<double>(tau.square()) * (1 + tail);
    return fabs(excess) <= T::epsilon * (32 + sqrt(static_cast<double>(rows)) / 4);
}

/* Also undoes the balancing, and shows a column that was not finite as NaN. */
template <typename T>
__global__ void __launch_bounds__(largest_group)
    judge_factors(int64_t lines, nd_operand a, nd_operand taus, nd_repair repair) {
    int64_t j = own_line();
    bool reflects = j < taus.rows;
    column<T> x = column_of<T>(a, 0, j), tau = column_of<T>(taus, 0, 0);
    int exponent = j < lines ? repair.exponents[j] : 0;
    bool judges = reflects && threadIdx.x == 0;
    T head = judges ? x[j] : T{}, own_tau = judges ? tau[j] : T{};
    double tail = 0;
    for_rows(x, j + 1, reflects ? a.rows : 0, [&](int64_t, T value) {
        /* A square that underflows must still show that the tail is not zero. */
        if (!value.is_zero()) tail += static_cast<double>(value.square()) + DBL_MIN;
    });
    tail = group_sum(tail);
    __syncthreads();
    if (j >= lines) return;
    if (exponent >= has_infinity) {
        fill_rows(x, a.rows, T::nan());
        if (judges) tau.set(j, T::nan());
        if (threadIdx.x == 0) atomicOr(&repair.progress->verdict, gives_nan);
        return;
    }
    if (judges && !is_sound(head, own_tau, tail, a.rows))
        atomicOr(&repair.progress->verdict, needs_repair);
    shift_rows(x, min(j + 1, a.rows), balancing_shift(exponent));
}

/* Applies the adjoint of reflector k to x. Alike terms round alike, so the sum is in f64. */
template <typename T>
__device__ void reflect(column<T> x, column<T> v, T tau, int64_t rows, int64_t k) {
    using real = typename T::real;
    double re = 0, im = 0;
    for_rows(x, k, rows, [&](int64_t i, T value) {
        T term = reflector_at(v, k, i).conjugate_if(true) * value;
        re += term.re, im += term.im;
    });
    T weight = {static_cast<real>(group_sum(re)), 0};
    if (T::is_complex) weight.im = static_cast<real>(group_sum(im));
    weight = weight * tau.conjugate_if(true);
    for_rows(x, k, rows,
             [&](int64_t i, T value) { x.set(i, value - weight * reflector_at(v, k, i)); });
    __syncthreads();
}

template <typename T>
__global__ void __launch_bounds__(largest_group)
    repair_factors(nd_operand a, nd_operand taus, nd_repair repair) {
    if (repair.progress->verdict != needs_repair) return;
    column<T> tau = column_of<T>(taus, 0, 0);
    column_queue queue(repair.progress);
    for (int64_t j; (j = queue.take()) < a.columns; queue.finish()) {
        column<T> x = column_of<T>(a, 0, j);
        int shift = balancing_shift(repair.exponents[j]);
        for_rows(column_of<T>(repair.kept, 0, j), 0, a.rows,
                 [&](int64_t i, T old) { x.set(i, old.shifted(-shift)); });
        __syncthreads();
        for (int64_t k = 0; k < min(j, taus.rows); k++) {
            queue.wait_for(k + 1);
            if (!tau[k].is_zero()) reflect(x, column_of<T>(a, 0, k), tau[k], a.rows, k);
        }
        if (j < taus.rows) {
            T made = make_reflector<double>(x, a.rows, j);
            if (threadIdx.x == 0) tau.set(j, made);
            __syncthreads();
        }
        shift_rows(x, min(j + 1, a.rows), shift);
    }
}

/* A product from the right comes with c transposed, which conjugates the vectors. */
template <typename T>
__global__ void apply_reflectors(int64_t lines, nd_operand reflectors, nd_operand taus,
                                 nd_operand c, bool adjoint, bool right) {
    int64_t line = own_line(), matrix = line / c.columns;
    if (line >= lines) return;
    column<T> x = column_of<T>(c, matrix, line % c.columns);
    for (int64_t step = 0; step < taus.rows; step++) {
        int64_t j = adjoint != right ? step : taus.rows - 1 - step;
        column<T> v = column_of<T>(reflectors, matrix, j);
        T head = x[j], weight = head;
        for (int64_t i = j + 1; i < c.rows; i++) weight = weight + v[i].conjugate_if(!right) * x[i];
        weight = weight * column_of<T>(taus, matrix, 0)[j].conjugate_if(adjoint);
        x.set(j, head - weight);
        for (int64_t i = j + 1; i < c.rows; i++) x.set(i, x[i] - weight * v[i].conjugate_if(right));
    }
}

} // namespace

cudaError_t nd_factor_qr(cudaStream_t stream, int64_t batch, nd_operand a, nd_operand tau) {
    /* What is left to update averages about a quarter of the matrix. */
    return by_dtype(a.dtype, [&](auto x) {
        return launch_groups(factor_batch<decltype(x)>, stream, batch, a.rows * a.columns / 4, a,
                             tau);
    });
}

cudaError_t nd_before_geqrf(cudaStream_t stream, nd_operand a, nd_repair repair) {
    return by_dtype(a.dtype, [&](auto x) {
        return launch_groups(keep_columns<decltype(x), true>, stream, a.columns, a.rows, a, repair);
    });
}

cudaError_t nd_after_geqrf(cudaStream_t stream, nd_operand a, nd_operand tau, nd_repair repair) {
    return by_dtype(a.dtype, [&](auto x) {
        cudaError_t error =
            launch_groups(judge_factors<decltype(x)>, stream, a.columns, a.rows, a, tau, repair);
        if (error != cudaSuccess) return error;
        return launch_repair(repair_factors<decltype(x)>, stream, a, tau, repair);
    });
}

cudaError_t nd_apply_reflectors(cudaStream_t stream, int64_t batch, nd_operand reflectors,
                                nd_operand tau, nd_operand c, uint32_t flags) {
    bool adjoint = flags & ND_LAPACK_ADJOINT, right = flags & ND_LAPACK_RIGHT;
    if (right)
        c = {c.data, c.dtype,         c.mode,       c.columns,
             c.rows, c.column_stride, c.row_stride, c.batch_stride};
    return by_dtype(c.dtype, [&](auto x) {
        return launch_groups(apply_reflectors<decltype(x)>, stream, batch * c.columns, 1,
                             reflectors, tau, c, adjoint, right);
    });
}
