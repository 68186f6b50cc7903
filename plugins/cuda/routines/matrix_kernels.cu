/* Copies and other plain passes. */
#include "lane_groups.cuh"

namespace {

using namespace nd;

template <typename T>
__global__ void __launch_bounds__(largest_group)
    copy_matrices(int64_t lines, nd_operand target, nd_operand source, nd_copy_kind kind) {
    int64_t line = own_line(), matrix = line / target.columns, j = line % target.columns;
    if (line >= lines) return;
    column<T> to = column_of<T>(target, matrix, j);
    for_rows(column_of<T>(source, matrix, j), kind == ND_COPY_LOWER ? j : 0, target.rows,
             [&](int64_t i, T x) { to.set(i, x.conjugate_if(kind == ND_COPY_CONJUGATE)); });
}

template <typename T> __global__ void set_identities(int64_t lines, nd_operand target) {
    int64_t line = own_line(), matrix = line / target.columns, j = line % target.columns;
    if (line >= lines) return;
    for (int64_t i = threadIdx.x; i < target.rows; i += blockDim.x)
        column_of<T>(target, matrix, j).set(i, {static_cast<typename T::real>(i == j), 0});
}

template <typename T> __global__ void find_zero_pivots(int64_t lines, nd_operand lu, int *info) {
    int64_t matrix = own_line();
    int first = INT_MAX;
    for_rows(diagonal_of<T>(lu, matrix), 0, matrix < lines ? lu.rows : 0, [&](int64_t i, T pivot) {
        if (pivot.is_zero()) first = min(first, static_cast<int>(i + 1));
    });
    first = -group_max(-first);
    if (matrix < lines && threadIdx.x == 0) info[matrix] = first == INT_MAX ? 0 : first;
}

} // namespace

cudaError_t nd_copy_matrices(cudaStream_t stream, int64_t batch, nd_operand target,
                             nd_operand source, nd_copy_kind kind) {
    return by_dtype(target.dtype, [&](auto x) {
        return launch_groups(copy_matrices<decltype(x)>, stream, batch * target.columns,
                             target.rows, target, source, kind);
    });
}

cudaError_t nd_set_identities(cudaStream_t stream, int64_t batch, nd_operand target) {
    return by_dtype(target.dtype, [&](auto x) {
        return launch_groups(set_identities<decltype(x)>, stream, batch * target.columns,
                             target.rows, target);
    });
}

cudaError_t nd_find_zero_pivots(cudaStream_t stream, int64_t batch, nd_operand lu, int *info) {
    return by_dtype(lu.dtype, [&](auto x) {
        return launch_groups(find_zero_pivots<decltype(x)>, stream, batch, lu.rows, lu, info);
    });
}
