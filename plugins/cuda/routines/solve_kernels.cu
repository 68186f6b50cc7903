/* Triangular solves by true division, for the matrices whose diagonal the vendor cannot invert. A
 * matrix gets `slices` lane groups, which take turns at its right-hand sides. */
#include "lane_groups.cuh"

namespace {

using namespace nd;

template <typename T> __device__ T alpha_of(const nd_substitution &system) {
    using real = typename T::real;
    if (system.stored_alpha.dtype) return column_of<T>(system.stored_alpha, 0, 0)[0];
    return {static_cast<real>(system.alpha[0]), static_cast<real>(system.alpha[1])};
}

template <typename T>
__device__ void exchange_rows(column<T> x, int64_t n, const nd_substitution &system,
                              int64_t matrix) {
    const nd_operand &pivots = system.pivots;
    for (int64_t step = 0; pivots.dtype && threadIdx.x == 0 && step < n; step++) {
        int64_t i = system.undoes_exchanges ? n - 1 - step : step;
        int64_t pivot = static_cast<const int64_t *>(
            pivots.data)[matrix * pivots.batch_stride + i * pivots.row_stride];
        if (pivot >= 1 && pivot <= n) x.exchange(i, pivot - 1);
    }
    __syncthreads();
}

template <typename T>
__device__ void substitute(column<T> x, bool active, const nd_triangle &triangle, int64_t matrix) {
    int64_t n = triangle.a.rows;
    for (int64_t step = 0; step < n; step++) {
        int64_t k = triangle.upper ? n - 1 - step : step;
        column<T> a = column_of<T>(triangle.a, matrix, k);
        T known = active ? x[k] : T{};
        if (active && !triangle.unit) known = known / a[k].conjugate_if(triangle.conjugate);
        __syncthreads();
        if (active && threadIdx.x == 0) x.set(k, known);
        if (active)
            for_rows(a, triangle.upper ? 0 : k + 1, triangle.upper ? k : n, [&](int64_t i, T it) {
                x.set(i, x[i] - it.conjugate_if(triangle.conjugate) * known);
            });
        __syncthreads();
    }
}

template <typename T>
__global__ void __launch_bounds__(largest_group)
    solve_aside(int64_t lines, int64_t slices, nd_substitution system, nd_solve_guard guard) {
    int64_t line = own_line(), matrix = line / slices, slice = line % slices, n = system.b.rows;
    int extreme = 0;
    for_rows(diagonal_of<T>(system.triangles[0].a, matrix), 0, line < lines ? n : 0,
             [&](int64_t, T pivot) { extreme |= pivot.is_extreme_pivot(); });
    extreme = group_max(extreme) && !alpha_of<T>(system).is_zero();
    if (line < lines && slice == 0 && threadIdx.x == 0) guard.solved[matrix] = extreme;
    if (!__syncthreads_or(extreme)) return;
    T alpha = alpha_of<T>(system);
    for (int64_t j = slice; j - slice < system.b.columns; j += slices) {
        bool active = extreme && j < system.b.columns;
        int64_t rows = active ? n : 0;
        column<T> x = column_of<T>(guard.solutions, matrix, j);
        for_rows(column_of<T>(system.b, matrix, j), 0, rows,
                 [&](int64_t i, T b) { x.set(i, alpha * b); });
        __syncthreads();
        if (!system.undoes_exchanges) exchange_rows(x, rows, system, matrix);
        substitute(x, active, system.triangles[0], matrix);
        if (system.triangle_count > 1) substitute(x, active, system.triangles[1], matrix);
        if (system.undoes_exchanges) exchange_rows(x, rows, system, matrix);
    }
}

template <typename T>
__global__ void __launch_bounds__(largest_group)
    take_solutions(int64_t lines, int64_t slices, nd_operand b, nd_solve_guard guard) {
    int64_t line = own_line(), matrix = line / slices;
    if (line >= lines || !guard.solved[matrix]) return;
    for (int64_t j = line % slices; j < b.columns; j += slices)
        for_rows(column_of<T>(guard.solutions, matrix, j), 0, b.rows,
                 [&](int64_t i, T x) { column_of<T>(b, matrix, j).set(i, x); });
}

/* About enough to fill a device, and no more, since each reads the whole diagonal. */
int64_t slices_for(int64_t batch, const nd_operand &b) {
    constexpr int64_t threads = 1 << 17;
    int64_t slices = 1 + threads / group_size(b.rows) / batch;
    return slices < b.columns ? slices : b.columns;
}

} // namespace

cudaError_t nd_before_solve(cudaStream_t stream, int64_t batch, const nd_substitution *system,
                            nd_solve_guard guard) {
    int64_t slices = slices_for(batch, system->b);
    return by_dtype(system->b.dtype, [&](auto x) {
        return launch_groups(solve_aside<decltype(x)>, stream, batch * slices, system->b.rows,
                             slices, *system, guard);
    });
}

cudaError_t nd_after_solve(cudaStream_t stream, int64_t batch, const nd_substitution *system,
                           nd_solve_guard guard) {
    int64_t slices = slices_for(batch, system->b);
    return by_dtype(system->b.dtype, [&](auto x) {
        return launch_groups(take_solutions<decltype(x)>, stream, batch * slices, system->b.rows,
                             slices, system->b, guard);
    });
}
