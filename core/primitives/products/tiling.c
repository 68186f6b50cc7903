#include "tiling.h"

#include <math.h>
#include <nd/plugin/device.h>

/* Time is counted in bytes over the bus. The constants are those of a large GPU on PCIe; they only
 * rank tilings, so they need not be close. */
static const double multiplications_per_element = 6000; /* done while one element crosses */
static const double step_overhead = 1 << 20;
static const double half_speed_extent = 32; /* a tile this thin runs gemm at half its speed */

/* Vendors' kernels work on blocks of up to this extent. */
enum { TILE_MULTIPLE = 128 };

static int64_t pieces(int64_t extent, int64_t tile) { return (extent - 1) / tile + 1; }

/* The next cut into 2, 3, 4, 6, 8, 12, ... even pieces; 0 after the finest. */
static int64_t finer(int64_t extent, int64_t tile) {
    if (tile == 1) return 0;
    for (int64_t count = 2;; count += count % 3 == 0 ? count / 3 : count / 2) {
        int64_t next = pieces(extent, count);
        if (next > TILE_MULTIPLE) next = pieces(next, TILE_MULTIPLE) * TILE_MULTIPLE;
        if (next < tile) return next;
    }
}

/* The time that the pipeline takes: its slowest stage, plus the transfers that nothing hides. */
static double estimate(nd_gemm_extents whole, const nd_tiling *tiling, size_t element_bytes) {
    nd_gemm_extents tile = tiling->tile;
    double m = (double)whole.m, n = (double)whole.n, k = (double)whole.k;
    double across = (double)pieces(whole.n, tile.n), down = (double)pieces(whole.m, tile.m);
    double deep = (double)pieces(whole.k, tile.k);
    double scale = (double)whole.batch * (double)element_bytes;

    double a_traffic = scale * m * k * (deep * down == 1 ? 1 : across);
    double b_traffic = scale * k * n * (deep == 1 ? 1 : down);
    double thinness = 1 / (double)tile.m + 1 / (double)tile.n + 1 / (double)tile.k;
    double compute =
        scale * m * n * k / multiplications_per_element * (1 + half_speed_extent * thinness);

    bool b_hidden = tiling->slots[ND_GEMM_B] > 1;
    double slowest = fmax(fmax(compute, scale * m * n), a_traffic + (b_hidden ? b_traffic : 0));
    double exposed = (double)(tiling->slot_bytes[ND_GEMM_A] + tiling->slot_bytes[ND_GEMM_C]) +
                     (b_hidden ? (double)tiling->slot_bytes[ND_GEMM_B] : b_traffic);
    double steps = (double)pieces(whole.batch, tile.batch) * across * down * deep;
    return slowest + exposed + steps * step_overhead;
}

typedef struct search {
    nd_gemm_extents whole;
    size_t element_bytes, budget;
    nd_tiling best;
} search;

static void consider(search *s, nd_gemm_extents tile) {
    const int64_t elements[] = {tile.m * tile.k, tile.k * tile.n, tile.m * tile.n};
    bool one_c = tile.batch == s->whole.batch && tile.m == s->whole.m && tile.n == s->whole.n;
    for (int b_slots = 1; b_slots <= ND_MAX_TILE_SLOTS; b_slots++) {
        nd_tiling tiling = {
            tile, {ND_MAX_TILE_SLOTS, b_slots, one_c ? 1 : ND_MAX_TILE_SLOTS}, {0}, 0};
        size_t left = s->budget;
        for (int i = ND_GEMM_A; i <= ND_GEMM_C; i++) {
            size_t bytes = (size_t)(tile.batch * elements[i]) * s->element_bytes;
            tiling.slot_bytes[i] = (bytes + ND_BLOCK_ALIGNMENT - 1) & -(size_t)ND_BLOCK_ALIGNMENT;
            if (tiling.slot_bytes[i] > left / (size_t)tiling.slots[i]) return;
            left -= tiling.slot_bytes[i] * (size_t)tiling.slots[i];
        }
        tiling.cost = estimate(s->whole, &tiling, s->element_bytes);
        if (tiling.cost < s->best.cost) s->best = tiling;
    }
}

nd_tiling nd_tiling_choose(nd_gemm_extents whole, size_t element_bytes, size_t budget,
                           bool may_cut_k) {
    search s = {whole, element_bytes, budget, {.cost = INFINITY}};
    for (int64_t batch = whole.batch; batch > 1; batch = finer(whole.batch, batch))
        consider(&s, (nd_gemm_extents){batch, whole.m, whole.n, whole.k});
    for (int64_t m = whole.m; m > 0; m = finer(whole.m, m))
        for (int64_t n = whole.n; n > 0; n = finer(whole.n, n))
            for (int64_t k = whole.k; k > 0; k = may_cut_k ? finer(whole.k, k) : 0)
                consider(&s, (nd_gemm_extents){1, m, n, k});
    return s.best;
}
