/* Minimises |b - A x| when the rows of A and b are spread over MPI ranks.
 *
 * If [A b] = Q R, the few rows of R pose the same problem as all of [A b]. So each rank replaces
 * its rows by their R, and pairs of ranks stack theirs and do it again until rank 0 has the last.
 * This is TSQR. Unlike the normal equations, it does not square the condition number. */
#include <float.h>
#include <limits.h>
#include <mpi.h>
#include <nd/nd.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, ranks;

/* Ends every rank, since the others may be waiting for this one. MPI's own errors do the same. */
static _Noreturn void fail(const char *problem) {
    fprintf(stderr, "mpi_lstsq: rank %d: %s\n", rank, problem);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void check(bool succeeded) {
    if (!succeeded) fail(nd_error_message());
}

/* The R of `rows` with `r` on top, or of `rows` alone while there is no `r`. */
static nd_array *absorb(nd_array *r, nd_array *rows) {
    check(rows);
    r = nd_qr_r(r ? nd_concatenate(2, (nd_array *[]){r, rows}, 0) : rows);
    check(r);
    return r;
}

/* The rows of [A b] between two fractions of its length, whose denominator is `ranks`. */
static nd_array *load_rows(nd_runtime *rt, char *const *paths, int64_t from, int64_t to) {
    nd_array *a = nd_load(rt, paths[0]), *b = nd_load(rt, paths[1]);
    check(a && b);
    if (nd_array_rank(a) != 2 || nd_array_extent(a, 1) == 0) fail("A must be a matrix");
    int64_t m = nd_array_extent(a, 0), is_finite;
    if (nd_array_extent(b, 0) != m || nd_array_size(b) != m)
        fail("B must have one number for each row of A");
    nd_array *parts[] = {a, nd_reshape(b, 2, (int64_t[]){m, 1})};
    for (int i = 0; i < 2; i++)
        parts[i] = nd_slice(parts[i], 0, m * from / ranks, m * to / ranks, 1);
    nd_array *rows = nd_concatenate(2, parts, 1);
    check(nd_item_int(nd_all(nd_isfinite(rows)), &is_finite) == ND_OK);
    if (!is_finite) fail("its rows have a NaN or an infinity");
    if (nd_dtype_promote(nd_array_dtype(rows), ND_F64) != ND_F64) fail("A and B must be real");
    return nd_astype(rows, ND_F64);
}

/* The pairs of files are blocks of rows. Each rank takes an equal share of the list, so it reads
 * only its own when there is a pair for each. */
static nd_array *reduce_own_rows(nd_runtime *rt, char *const *paths, int64_t pairs,
                                 int64_t *count) {
    nd_array *r = NULL;
    for (int64_t pair = 0; pair < pairs; pair++) {
        int64_t from = rank * pairs - pair * ranks, to = from + pairs;
        if (to <= 0 || from >= ranks) continue;
        nd_scope_begin(rt);
        nd_array *rows = load_rows(rt, paths + 2 * pair, from < 0 ? 0 : from, to);
        *count += nd_array_extent(rows, 0);
        nd_array *next = nd_keep(absorb(r, rows));
        nd_scope_end(rt);
        nd_release(r);
        r = next;
    }
    return r;
}

/* MPI works on the array's copy on the host, so it need not know about GPUs. */
static void send(const nd_array *r, int to) {
    if (nd_array_size(r) > INT_MAX) fail("A has too many columns for one message");
    nd_array *packed = nd_copy_ex(r, ND_F64, ND_ORDER_C);
    nd_access *access = nd_access_host(1, &packed, (nd_access_mode[]){ND_ACCESS_READ});
    check(access);
    MPI_Send(nd_array_shape(r), 2, MPI_INT64_T, to, 0, MPI_COMM_WORLD);
    MPI_Send(nd_access_data(access, 0), (int)nd_array_size(r), MPI_DOUBLE, to, 0, MPI_COMM_WORLD);
    check(nd_access_end(access) == ND_OK);
}

static nd_array *receive(nd_runtime *rt, int from) {
    int64_t shape[2];
    MPI_Recv(shape, 2, MPI_INT64_T, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    nd_array *r = nd_empty(rt, ND_F64, 2, shape);
    nd_access *access = nd_access_host(1, &r, (nd_access_mode[]){ND_ACCESS_WRITE});
    check(access);
    MPI_Recv(nd_access_data(access, 0), (int)nd_array_size(r), MPI_DOUBLE, from, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    check(nd_access_end(access) == ND_OK);
    return r;
}

/* The cut-off is the one that nd_lstsq would use for all m rows. */
static void solve(const nd_array *r, int64_t m, const char *output) {
    if (m == 0) fail("A has no rows");
    int64_t n = nd_array_extent(r, 1) - 1, found_rank;
    nd_array *x, *squares, *a_rank, *singular_values;
    nd_lstsq_ex(nd_slice(r, 1, 0, n, 1), nd_select(r, 1, n), DBL_EPSILON * (double)(m > n ? m : n),
                &x, &squares, &a_rank, &singular_values);
    double residual;
    check(nd_item(nd_sqrt(squares), &residual) == ND_OK);
    check(nd_item_int(a_rank, &found_rank) == ND_OK);
    check(nd_save(x, output) == ND_OK);
    printf("processes: %d\nrows: %lld\nrank of A: %lld\nresidual: %.12g\n", ranks, (long long)m,
           (long long)found_rank, residual);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc < 4 || argc % 2 != 0) {
        if (rank == 0) fputs("usage: mpi_lstsq A B [A B]... X.npy\n", stderr);
        MPI_Finalize();
        return 2;
    }
    nd_runtime *rt = nd_open(NULL); /* `local_rank = auto` gives each rank a GPU of its own */
    check(rt);

    int64_t own_rows = 0, all_rows = 0;
    nd_array *r = reduce_own_rows(rt, argv + 1, (argc - 2) / 2, &own_rows);
    MPI_Reduce(&own_rows, &all_rows, 1, MPI_INT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    for (int gap = 1; gap < ranks && rank % gap == 0; gap *= 2) {
        if (rank % (2 * gap) != 0) send(r, rank - gap);
        else if (rank + gap < ranks) r = absorb(r, receive(rt, rank + gap));
    }
    if (rank == 0) solve(r, all_rows, argv[argc - 1]);

    nd_close(rt);
    MPI_Barrier(MPI_COMM_WORLD); /* no rank finalises while another may still abort */
    MPI_Finalize();
    return 0;
}
