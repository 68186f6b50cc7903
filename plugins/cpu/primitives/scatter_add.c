/* One pass finds each cell's anchor, and a second adds its terms. */
#include "cpu_primitives.h"

#include "primitives/scatter_sums.h"

#include <string.h>

typedef struct cell {
    nd_limbs sum;
    int anchor;
} cell;

static int64_t bin_of(const nd_scatter_sums *sums, int64_t row) {
    return nd_scatter_bin(sums, sums->indices[row * sums->index_step]);
}

static inline void add_floats(const nd_scatter_sums *sums, int bytes, cell *cells) {
    for (int64_t row = 0; row < sums->count; row++) {
        cell *own = cells + bin_of(sums, row) * sums->width;
        for (int64_t column = 0; column < sums->width; column++, own++) {
            int exponent = nd_term_exponent(bytes, nd_scatter_term(sums, bytes, row, column));
            own->anchor = exponent > own->anchor ? exponent : own->anchor;
        }
    }
    for (int64_t row = 0; row < sums->count; row++) {
        cell *own = cells + bin_of(sums, row) * sums->width;
        for (int64_t column = 0; column < sums->width; column++, own++) {
            uint64_t bits = nd_scatter_term(sums, bytes, row, column);
            nd_limbs term = nd_term_limbs(bytes, sums->limb_bits, bits, own->anchor);
            own->sum.high += term.high;
            own->sum.low += term.low;
        }
    }
}

static void add_integers(const nd_scatter_sums *sums) {
    for (int64_t row = 0; row < sums->count; row++) {
        uint64_t *own = (uint64_t *)sums->target + bin_of(sums, row) * sums->width;
        for (int64_t column = 0; column < sums->width; column++)
            own[column] += nd_scatter_term(sums, 8, row, column);
    }
}

static nd_status supports(void *pool, int device, const nd_call *call, nd_plan *plan) {
    (void)pool, (void)device;
    nd_scatter_sums sums;
    if (!nd_scatter_sums_describe(call, &sums)) return ND_DECLINED;
    if (sums.is_float) plan->workspace_bytes = (size_t)(sums.bins * sums.width) * sizeof(cell);
    return ND_OK;
}

static nd_status run(void *pool, nd_context *context, const nd_call *call, const nd_plan *plan,
                     const nd_workspace *workspace) {
    (void)pool, (void)context;
    nd_scatter_sums sums;
    if (!nd_scatter_sums_describe(call, &sums)) return ND_DECLINED;
    bool is_bad = false;
    for (int64_t row = 0; row < sums.count; row++) is_bad |= bin_of(&sums, row) < 0;
    *sums.info = is_bad;
    if (is_bad) return ND_OK;
    if (!sums.is_float) {
        add_integers(&sums);
        return ND_OK;
    }
    cell *cells = memset(workspace->device, 0, plan->workspace_bytes);
    if (sums.bytes == 4)
        add_floats(&sums, 4, cells);
    else
        add_floats(&sums, 8, cells);
    for (int64_t i = 0; i < sums.bins * sums.width; i++)
        nd_scatter_finish(&sums, i, cells[i].sum, cells[i].anchor);
    return ND_OK;
}

const nd_primitive_row nd_cpu_scatter_add = {ND_PRIMITIVE_SCATTER_ADD, supports, run};
