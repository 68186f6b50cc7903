#include "forms.h"

#include "band_stages.h"
#include "grid_stages.h"
#include "stages.h"

enum { COMPACT_ORDER = 512, WARP_LANES = 32, MOST_THREADS = 1024 };
enum { COMPACT_SHARED_BYTES = 64 << 10, ROOMY_SHARED_BYTES = 192 << 10 };

static int clamp(int x, int least, int most) { return x < least ? least : x > most ? most : x; }

int nd_spectral_order(int variant) {
    return variant < ND_SPECTRAL_VARIANTS ? ND_LEAST_ORDER << variant : COMPACT_ORDER;
}

/* The kernels assert that their shared memory is enough. */
static nd_kernel_form sized(int threads, int shared_bytes, int order, bool svd) {
    return (nd_kernel_form){
        .threads = (unsigned)threads,
        .shared_bytes = (unsigned)shared_bytes,
        .constants = {{"SHARED_BYTES", shared_bytes}, {"ORDER", order}, {"SVD", svd}}};
}

/* The passes over a triangle do better with half the threads and twice the registers. */
static nd_kernel_form reduction(int variant, int bytes, bool svd) {
    enum { VECTORS = 6, ODDS_AND_ENDS = 1024, ELEMENTS_PER_THREAD = 32, LOADS = 4 };
    int order = nd_spectral_order(variant);
    int threads = clamp(order * order / ELEMENTS_PER_THREAD, order, MOST_THREADS);
    bool compact = variant == ND_SPECTRAL_VARIANTS;
    bool halved = threads == MOST_THREADS && order < MOST_THREADS && (compact || !svd);
    if (halved) threads /= 2;
    int whole = (order + VECTORS) * order * bytes + threads * ND_PACKET_BYTES + ODDS_AND_ENDS;
    nd_kernel_form form = sized(
        threads, clamp(whole, 0, compact ? COMPACT_SHARED_BYTES : ROOMY_SHARED_BYTES), order, svd);
    form.least_blocks = halved; /* or the compiler saves registers for a second block */
    form.constants[3] = (struct nd_constant){"LOADS_IN_FLIGHT", halved ? 2 * LOADS : LOADS};
    return form;
}

static nd_kernel_form merge(int order, int bytes, bool svd) {
    enum { REALS = 9, INTEGERS = 2 };
    return sized(order, order * (REALS * bytes + INTEGERS * (int)sizeof(int)), order, svd);
}

static nd_kernel_form strips(int order, int bytes, bool svd) {
    enum { REALS = 4, INTEGERS = 2, MOST_STRIP_BYTES = 64 << 10 };
    int height = clamp(MOST_STRIP_BYTES / (order * bytes), 1, ND_STRIP_ROWS);
    nd_kernel_form form =
        sized(order, order * ((height + REALS) * bytes + INTEGERS * (int)sizeof(int)), order, svd);
    form.columns = (unsigned)height;
    form.constants[3] = (struct nd_constant){"HEIGHT", height};
    return form;
}

static nd_kernel_form back_transform(int order, int bytes) {
    enum { ROWS_PER_LANE = 16, HELD_BYTES = 256, STAGE_BYTES = 32 << 10, MOST_STAGED = 32 };
    int lanes = clamp(order / ROWS_PER_LANE, 8, WARP_LANES);
    int width = clamp(HELD_BYTES / (order / lanes * bytes), 1, 4);
    int staged = clamp(STAGE_BYTES / (order * bytes), 1, MOST_STAGED);
    int threads = clamp(2 * order, 0, 256);
    nd_kernel_form form = sized(threads, staged * (order + 1) * bytes, order, false);
    form.columns = (unsigned)(threads / lanes * width);
    form.constants[3] = (struct nd_constant){"LANES", lanes};
    form.constants[4] = (struct nd_constant){"WIDTH", width};
    form.constants[5] = (struct nd_constant){"STAGED", staged};
    return form;
}

static nd_kernel_form grid_reduction(nd_kernel_name name) {
    return (nd_kernel_form){.threads = ND_GRID_THREADS,
                            .least_blocks = 1,
                            .shared_bytes = ND_GRID_SHARED_BYTES,
                            .constants = {{"PACKETS", nd_grid_packets(name.variant)},
                                          {"TRIANGLE", name.variant >= ND_GRID_TRIANGLE},
                                          {"ROOM_BYTES", nd_grid_room_bytes(name.dtype)}}};
}

nd_kernel_form nd_spectral_form(nd_kernel_name name) {
    int order = nd_spectral_order(name.variant), bytes = nd_spectral_bytes(name.dtype);
    switch (name.id) {
    case ND_KERNEL_TRIDIAGONALISE: return reduction(name.variant, bytes, false);
    case ND_KERNEL_BIDIAGONALISE: return reduction(name.variant, bytes, true);
    case ND_KERNEL_EIGH_MERGE: return merge(order, bytes, false);
    case ND_KERNEL_SVD_MERGE: return merge(order, bytes, true);
    case ND_KERNEL_EIGH_STRIPS: return strips(order, bytes, false);
    case ND_KERNEL_SVD_STRIPS: return strips(order, bytes, true);
    case ND_KERNEL_GRID_REDUCTION: return grid_reduction(name);
    case ND_KERNEL_GRID_MERGE:
    case ND_KERNEL_GRID_STEP:
        return (nd_kernel_form){.threads = ND_GRID_STEP_THREADS, .constants = {{"SVD", false}}};
    case ND_KERNEL_BAND_PANEL_STEP:
        return (nd_kernel_form){.threads = ND_BAND_PANEL_THREADS,
                                .shared_bytes =
                                    (unsigned)(3 * ND_BAND_WIDTH * (ND_BAND_WIDTH + 1) * bytes)};
    case ND_KERNEL_CHASE_BULGES:
        return (nd_kernel_form){.threads = ND_CHASE_THREADS,
                                .least_blocks = ND_CHASE_BLOCKS_AT_ONCE};
    case ND_KERNEL_APPLY_SWEEPS:
        return (nd_kernel_form){
            .threads = ND_SWEEP_THREADS, .least_blocks = 2, .shared_bytes = ND_SWEEP_SHARED_BYTES};
    default: return back_transform(order, bytes);
    }
}
