/* The variants of the spectral route's kernels. */
#ifndef ND_FASTSOLVE_SPECTRAL_FORMS_H
#define ND_FASTSOLVE_SPECTRAL_FORMS_H

#include "kernel_table.h"

/* Each variant takes twice the order of the one before. The reductions have one more, for chips
 * with little shared memory. */
enum { ND_SPECTRAL_VARIANTS = 5, ND_REDUCTION_VARIANTS = 6 };

/* The reduction across a grid has two variants for whole columns, and then two for a triangle. */
enum { ND_GRID_TRIANGLE = 2, ND_GRID_REDUCTION_VARIANTS = 4, ND_GRID_SHARED_BYTES = 227 << 10 };

/* Of rows, for each thread. */
static inline int nd_grid_packets(int variant) {
    return variant < ND_GRID_TRIANGLE ? 1 << variant : 2 << (variant - ND_GRID_TRIANGLE);
}

/* The most rows that a variant takes. */
int nd_spectral_order(int variant);

/* Of an element of any operand of these kernels. */
static inline int nd_spectral_bytes(nd_dtype dtype) {
    return dtype == ND_C128 ? 16 : dtype == ND_F64 || dtype == ND_C64 ? 8 : 4;
}

/* What that reduction keeps in shared memory beside the columns. */
static inline int nd_grid_room_bytes(nd_dtype dtype) {
    return 4096 + 1408 * nd_spectral_bytes(dtype);
}

/* Of divide and conquer on so many places. */
static inline int nd_merge_levels(int64_t places) {
    int levels = 0;
    while (INT64_C(1) << levels < places) levels++;
    return levels;
}

nd_kernel_form nd_spectral_form(nd_kernel_name name);

#endif
