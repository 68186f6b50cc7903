/* Before and after the vendor's eigenvalues and singular values. Its reductions lose orthogonality
 * on a column whose squares are subnormal. Where rows or columns are alike, their rounding errors
 * are too, and what is left shrinks by epsilon at each step until it is that small. */
#include "lane_groups.cuh"

namespace {

using namespace nd;

/* Column j of the matrix that `part` stands for; of a triangle, only from the diagonal down. */
template <typename T> struct stored_column {
    column<T> stored;
    nd_stored_part part;
    int64_t j;

    __device__ stored_column(const nd_operand &a, nd_stored_part which, int64_t line)
        : stored(which == ND_STORED_UPPER ? row_of<T>(a, line / a.columns, line % a.columns)
                                          : column_of<T>(a, line / a.columns, line % a.columns)),
          part(which), j(line % a.columns) {}
    __device__ int64_t first() const { return part == ND_STORED_WHOLE ? 0 : j; }
    __device__ T meaning(int64_t i, T x) const {
        if (part != ND_STORED_WHOLE && i == j) x.im = 0;
        return x.conjugate_if(part == ND_STORED_UPPER);
    }
};

template <typename T>
__global__ void __launch_bounds__(largest_group)
    measure_columns(int64_t lines, nd_spectral_input input, nd_spectral_notes notes) {
    int64_t line = own_line();
    stored_column<T> x(input.source, input.part, line);
    stored_column<T> kept(input.kept.data ? input.kept : input.source, input.part, line);
    exponent_finder<T> finder;
    for_rows(x.stored, x.first(), line < lines ? input.source.rows : 0, [&](int64_t i, T value) {
        finder.see(x.meaning(i, value));
        if (input.kept.data) kept.stored.set(i, value);
    });
    int exponent = finder.of_group();
    if (line < lines && threadIdx.x == 0) notes.column_exponents[line] = exponent;
}

/* Whether, but for a sign and a power of two, one of the first two elements of a column of a
 * triangle comes again below them. Where many rows are alike, most columns show it so. Every thread
 * of the block calls it. */
template <typename T> __device__ bool column_repeats(const stored_column<T> &x, int64_t rows) {
    auto digits = [&](int64_t i) {
        int exponent;
        return frexp(x.meaning(i, x.stored[i]).largest_part(), &exponent);
    };
    int found = 0;
    for (int64_t i = x.j + 2 + threadIdx.x; i < rows; i += blockDim.x)
        found |= (digits(i) == digits(x.j)) | (digits(i) == digits(x.j + 1));
    return group_max(found);
}

__device__ uint64_t scrambled(int64_t i, int64_t j) {
    uint64_t bits =
        (static_cast<uint64_t>(i) << 32 | static_cast<uint64_t>(j)) * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 32) * 0xBF58476D1CE4E5B9;
    return (bits ^ bits >> 29) * 0x94D049BB133111EB;
}

/* Moves an element by a last place or none, in a fixed pattern. */
template <typename T> __device__ T dithered(T x, int64_t i, int64_t j) {
    return x * T{1 + T::epsilon * (static_cast<int>((scrambled(i, j) >> 32) % 3) - 1), 0};
}

/* Far below the rounding errors of a matrix near 1, and far above where squares underflow. */
template <typename T> __device__ T noise(int64_t i, int64_t j) {
    using real = typename T::real;
    constexpr real step = T::is_wide ? 0x1p-95 : 0x1p-49;
    return {step * static_cast<real>(static_cast<int>(scrambled(i, j) >> 16 & 0xFFFF) - 0x8000), 0};
}

/* Spares the commonest hard triangles a second attempt. */
template <typename T> __device__ T fit_for_reduction(T x, int64_t i, int64_t j, bool repeats) {
    constexpr typename T::real faint = T::is_wide ? 0x1p-500 : 0x1p-60;
    if (i > j && x.largest_part() < faint) return {};
    return repeats && i > j + 1 ? dithered(x, i, j) : x;
}

/* One thread reads an element of a triangle and writes it and its mirror, so this works in place.
 */
template <typename T>
__global__ void __launch_bounds__(largest_group)
    normalize(int64_t lines, nd_spectral_input input, nd_spectral_notes notes, bool again) {
    /* Rounding errors of larger elements have squares that are far from subnormal. */
    constexpr typename T::real small = T::is_wide ? 0x1p-100 : 0x1p-20;
    const nd_operand &source = input.source;
    int64_t line = own_line(), matrix = line / source.columns, j = line % source.columns;
    int64_t rows = line < lines ? source.rows : 0;
    stored_column<T> x(source, input.part, line);
    bool whole = input.part == ND_STORED_WHOLE, repeats = !whole && column_repeats(x, rows);
    int exponent = all_zero;
    for (int64_t other = threadIdx.x; rows && other < source.columns; other += blockDim.x)
        exponent = max(exponent, notes.column_exponents[line - j + other]);
    exponent = group_max(exponent);
    if (exponent == all_zero) exponent = 0;
    bool shaken = again && rows && notes.failed[matrix];
    bool suspect = repeats;
    double squares = 0;
    __syncthreads();
    for_rows(x.stored, x.first(), rows, [&](int64_t i, T value) {
        value = exponent >= has_infinity ? T{} : x.meaning(i, value).shifted(-exponent);
        suspect |= value.largest_part() < small;
        if (shaken)
            value = dithered(value, i, j) + noise<T>(i, j);
        else if (!whole)
            value = fit_for_reduction(value, i, j, repeats);
        bool mirrored = !whole && i != j;
        squares += value.square() * (mirrored ? 2 : 1);
        column_of<T>(input.target, matrix, j).set(i, value);
        if (mirrored) row_of<T>(input.target, matrix, j).set(i, value.conjugate_if(true));
    });
    squares = group_sum(squares);
    suspect = group_max(int{suspect});
    if (!rows || threadIdx.x != 0) return;
    if (suspect && input.is_screened && !again) notes.signals->suspect = 1;
    notes.column_squares[line] = squares;
    if (j == 0) notes.exponents[matrix] = exponent;
    if (j == 0 && !again) notes.failed[matrix] = 0;
}

/* A first attempt is held to what ordinary matrices meet, and a second to LAPACK's own tests. */
template <typename T> __device__ double tolerance(const nd_spectra &results, bool again) {
    auto order = static_cast<double>(results.values.rows), rows = static_cast<double>(results.rows);
    return T::epsilon * (again ? 1024 + 30 * rows : 128 + 4 * order + sqrt(rows));
}

__device__ void reject(const nd_spectra &results, const nd_spectral_notes &notes, int64_t matrix,
                       bool again) {
    atomicOr(again ? &results.info[matrix] : &notes.failed[matrix], 1);
    if (!again) notes.signals->failed = 1;
}

/* A reflector that is not unitary changes the lengths of the vectors. Jacobi's method, which short
 * ones may come from, normalises them, so their products with each other are checked too. */
template <typename T>
__global__ void __launch_bounds__(largest_group)
    check_vectors(int64_t lines, nd_operand vectors, nd_spectra results, nd_spectral_notes notes,
                  bool again) {
    int64_t line = own_line(), matrix = line / vectors.columns, j = line % vectors.columns;
    int64_t rows = line < lines ? vectors.rows : 0;
    column<T> x = column_of<T>(vectors, matrix, j);
    double squares = 0, limit = tolerance<T>(results, again);
    for_rows(x, 0, rows, [&](int64_t, T value) { squares += value.square(); });
    bool sound = fabs(group_sum(squares) - 1) <= limit;
    for (int64_t other = threadIdx.x; rows && results.by_jacobi && other < j; other += blockDim.x) {
        T product = {};
        for (int64_t i = 0; i < rows; i++)
            product = product + x[i].conjugate_if(true) * column_of<T>(vectors, matrix, other)[i];
        sound &= product.largest_part() <= limit;
    }
    if (rows && !sound) reject(results, notes, matrix, again);
}

template <typename T> __device__ void fill_with_nan(const nd_operand &a, int64_t matrix) {
    for (int64_t j = 0; a.dtype != ND_DTYPE_NONE && j < a.columns; j++)
        fill_rows(column_of<T>(a, matrix, j), a.rows, T::nan());
}

/* Unitary transformations keep the sum of a matrix's squares, which is that of its values'. */
template <typename T>
__global__ void __launch_bounds__(largest_group)
    restore_spectra(int64_t lines, nd_spectra results, nd_spectral_notes notes, bool again) {
    using value = number<typename T::real, false>;
    int64_t matrix = own_line(), order = matrix < lines ? results.values.rows : 0;
    column<value> values = column_of<value>(results.values, matrix, 0);
    double found = 0, wanted = 0;
    for_rows(values, 0, order, [&](int64_t i, value x) {
        found += x.square(), wanted += notes.column_squares[matrix * order + i];
    });
    found = group_sum(found), wanted = group_sum(wanted);
    if (!order) return;
    if (notes.exponents[matrix] < has_infinity) {
        bool sound = fabs(found - wanted) <= wanted * tolerance<T>(results, again);
        if (notes.signals && threadIdx.x == 0 && !sound) reject(results, notes, matrix, again);
        return shift_rows(values, order, notes.exponents[matrix]);
    }
    fill_rows(values, order, value::nan());
    fill_with_nan<T>(results.vectors[0], matrix);
    fill_with_nan<T>(results.vectors[1], matrix);
    if (threadIdx.x == 0) results.info[matrix] = 1;
}

} // namespace

cudaError_t nd_normalize_matrices(cudaStream_t stream, int64_t batch, nd_spectral_input input,
                                  nd_spectral_notes notes, bool again) {
    int64_t lines = batch * input.source.columns, rows = input.source.rows;
    if (again && input.kept.data) input.source = input.kept;
    return by_dtype(input.source.dtype, [&](auto x) {
        cudaError_t error =
            again ? cudaSuccess
                  : launch_groups(measure_columns<decltype(x)>, stream, lines, rows, input, notes);
        if (error != cudaSuccess) return error;
        return launch_groups(normalize<decltype(x)>, stream, lines, rows, input, notes, again);
    });
}

cudaError_t nd_restore_spectra(cudaStream_t stream, int64_t batch, nd_spectra results,
                               nd_spectral_notes notes, bool again) {
    nd_dtype dtype = results.vectors[0].dtype   ? results.vectors[0].dtype
                     : results.vectors[1].dtype ? results.vectors[1].dtype
                                                : results.values.dtype;
    return by_dtype(dtype, [&](auto x) {
        for (const nd_operand &vectors : results.vectors) {
            if (!vectors.dtype || !notes.signals) continue;
            cudaError_t error =
                launch_groups(check_vectors<decltype(x)>, stream, batch * vectors.columns,
                              vectors.rows, vectors, results, notes, again);
            if (error != cudaSuccess) return error;
        }
        return launch_groups(restore_spectra<decltype(x)>, stream, batch, results.values.rows,
                             results, notes, again);
    });
}
