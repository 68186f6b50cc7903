/* k-means clustering of a matrix with one point in each row. The labels, sums and centres stay on
 * the device: the program reads nothing back until the last round is done. */
#include <nd/nd.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 30 };

/* The row of the nearest centre for each point, and how far away that is. */
static nd_array *label(const nd_array *points, const nd_array *centres, nd_array **distances) {
    nd_array *nearest;
    nd_nearest(centres, points, 1, distances, &nearest); /* on failure these are NULL */
    *distances = nd_select(*distances, 1, 0);
    return nd_select(nearest, 1, 0);
}

/* The centres start as the first point. Each in turn moves to the point farthest from them all. */
static nd_status spread_out(nd_runtime *rt, const nd_array *points, nd_array *centres) {
    nd_status status = nd_assign(centres, nd_select(points, 0, 0));
    for (int64_t placed = 1; status == ND_OK && placed < nd_array_extent(centres, 0); placed++) {
        nd_array *distances;
        nd_scope_begin(rt);
        label(points, nd_slice(centres, 0, 0, placed, 1), &distances);
        status = nd_assign(nd_select(centres, 0, placed), nd_take(points, nd_argmax(distances), 0));
        nd_scope_end(rt);
    }
    return status;
}

/* Moves each centre to the mean of its points. One that has none stays where it is. */
static nd_status improve(nd_runtime *rt, const nd_array *points, nd_array *centres) {
    nd_array *distances, *labels = label(points, centres, &distances);
    nd_array *sums = nd_zeros(rt, ND_F64, 2, nd_array_shape(centres));
    if (nd_scatter_add(sums, labels, points, 0) != ND_OK) return nd_error_code();
    nd_array *sizes = nd_expand_dims(nd_bincount(labels, nd_array_extent(centres, 0)), 1);
    return nd_assign(centres, nd_where(sizes, nd_div(sums, sizes), centres));
}

static nd_status run(nd_runtime *rt, const char *input, int64_t count, const char *output) {
    nd_array *data = nd_load(rt, input);
    if (!data) return nd_error_code();
    if (nd_array_rank(data) != 2 || nd_dtype_promote(nd_array_dtype(data), ND_F64) != ND_F64)
        return nd_error_set(ND_ERROR_ARGUMENT, "the points must be a real matrix");
    if (count > nd_array_extent(data, 0))
        return nd_error_set(ND_ERROR_SHAPE, "there are fewer points than COUNT");

    nd_array *points = nd_astype(data, ND_F64);
    nd_array *centres = nd_empty(rt, ND_F64, 2, (int64_t[]){count, nd_array_extent(data, 1)});
    nd_status status = spread_out(rt, points, centres);
    for (int round = 0; status == ND_OK && round < ROUNDS; round++) {
        nd_scope_begin(rt);
        status = improve(rt, points, centres);
        nd_scope_end(rt);
    }
    if (status != ND_OK) return status;

    nd_array *distances;
    label(points, centres, &distances);
    double mean_distance;
    int64_t is_finite;
    if (nd_item(nd_mean(distances), &mean_distance) != ND_OK ||
        nd_item_int(nd_all(nd_isfinite(centres)), &is_finite) != ND_OK)
        return nd_error_code();
    if (!is_finite)
        return nd_error_set(ND_ERROR_NOT_FINITE, "a point, or a sum of points, is NaN or infinite");
    printf("mean distance: %.17g\n", mean_distance);
    return nd_save(centres, output);
}

int main(int argc, char **argv) {
    char *rest = NULL;
    int64_t count = argc == 4 ? strtoll(argv[2], &rest, 10) : 0;
    if (count < 1 || *rest) {
        fputs("usage: kmeans POINTS COUNT CENTRES.npy\n", stderr);
        return 2;
    }
    nd_runtime *rt = nd_open(NULL);
    nd_status status = run(rt, argv[1], count, argv[3]);
    if (status != ND_OK) fprintf(stderr, "kmeans: %s\n", nd_error_message());
    nd_close(rt); /* releases every array */
    return status != ND_OK;
}
