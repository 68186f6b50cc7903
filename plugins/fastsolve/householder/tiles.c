#include "tiles.h"

#include <nd/plugin/dtype_table.h>

/* The narrow ones are only for matrices that they cover in two tiles. */
static const struct tile_shape {
    int rows, columns, most_threads;
    bool is_narrow;
} shapes[ND_TILE_SHAPES] = {{16, 16, 256, false},   {32, 32, 256, false},  {64, 64, 256, false},
                            {128, 8, 256, true},    {128, 64, 256, false}, {256, 32, 256, false},
                            {512, 8, 256, true},    {512, 32, 256, false}, {1024, 16, 512, false},
                            {2048, 16, 512, false}, {4096, 8, 512, false}};

static const int cluster_shapes[ND_CLUSTER_TILE_SHAPES] = {5, 7, 8};

/* Two columns must fit every chip's shared memory. With THREADS_AT_ONCE on a multiprocessor, each
 * has 128 registers, half of which hold its part of the tile. */
enum {
    MOST_COLUMN_BYTES = 16 << 10,
    THREAD_BYTES = 256,
    THREADS_AT_ONCE = 512,
    WARP_THREADS = 32,
    LEAST_LANES = 4,
    RUN_MAIL_BYTES = 1 << 10 /* for each run of lanes of a cluster_reducer */
};

static int smaller(int a, int b) { return a < b ? a : b; }

nd_kernel_form nd_tile_form(nd_kernel_name name) {
    bool is_clustered = name.id == ND_KERNEL_FACTOR_CLUSTER_PANEL;
    struct tile_shape shape = shapes[is_clustered ? cluster_shapes[name.variant] : name.variant];
    int bytes = (int)nd_dtype_describe(name.dtype)->bytes;
    if (bytes == 0 || shape.rows * bytes > MOST_COLUMN_BYTES) return (nd_kernel_form){0};
    int most_depth = name.dtype == ND_C128 ? 8 : 16;
    int lanes = shape.rows / most_depth > LEAST_LANES ? shape.rows / most_depth : LEAST_LANES;
    int depth = shape.rows / lanes;
    int width = smaller(THREAD_BYTES / bytes / most_depth, lanes * shape.columns / WARP_THREADS);
    int threads = smaller(lanes * shape.columns / width, shape.most_threads);
    int runs = threads / smaller(lanes, WARP_THREADS);
    return (nd_kernel_form){
        .threads = (unsigned)threads,
        .least_blocks = is_clustered ? 1 : (unsigned)(THREADS_AT_ONCE / threads),
        .shared_bytes = is_clustered ? (unsigned)runs * RUN_MAIL_BYTES : 0,
        .matrices = 1,
        .columns = (unsigned)(threads / lanes * width),
        .constants = {
            {"LANES", lanes}, {"DEPTH", depth}, {"WIDTH", width}, {"CLUSTERED", is_clustered}}};
}

int nd_tile_variant(nd_dtype dtype, int64_t rows, int64_t columns) {
    int best = ND_TILE_SHAPES;
    int64_t least_area = INT64_MAX;
    for (int variant = 0; variant < ND_TILE_SHAPES; variant++) {
        if (shapes[variant].rows < rows) continue;
        int64_t each = nd_tile_form((nd_kernel_name){.dtype = dtype, .variant = variant}).columns;
        if (each == 0 || (shapes[variant].is_narrow && columns > 2 * each)) continue;
        int64_t area = (columns + each - 1) / each * each * shapes[variant].rows;
        if (area < least_area) {
            best = variant;
            least_area = area;
        }
    }
    return best;
}

/* Each further variant is a kernel to compile, which the last few panels would not repay. */
int nd_shorter_tile_variant(int variant, int64_t rows) {
    enum { LEAST_ROWS = 256 };
    for (int other = 0; other < variant; other++)
        if (!shapes[other].is_narrow && shapes[other].rows >= LEAST_ROWS &&
            shapes[other].rows >= rows)
            return other;
    return variant;
}

int nd_cluster_tile_rows(int variant) { return shapes[cluster_shapes[variant]].rows; }

int nd_cluster_tile_variant(int64_t rows, int most_blocks) {
    int variant = 0;
    while (variant < ND_CLUSTER_TILE_SHAPES &&
           rows > (int64_t)most_blocks * nd_cluster_tile_rows(variant))
        variant++;
    return variant;
}
