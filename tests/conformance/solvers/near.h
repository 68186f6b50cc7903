#ifndef ND_TEST_NEAR_H
#define ND_TEST_NEAR_H

#include "../values.h"

static const nd_dtype solver_dtypes[] = {ND_F32, ND_F64, ND_C64, ND_C128};

static inline bool is_single(nd_dtype dtype) { return dtype == ND_F32 || dtype == ND_C64; }

/* Every element is within `tolerance` of what is wanted, relative to the largest that is. */
#define require_near(got, wanted, tolerance)                                                       \
    do {                                                                                           \
        nd_array *wide = nd_astype((wanted), ND_C128);                                             \
        double miss = item_of(nd_max(nd_abs(nd_sub(nd_astype((got), ND_C128), wide)))) /           \
                      item_of(nd_max(nd_abs(wide)));                                               \
        require_that(miss <= (tolerance), "%s is off by %g", #got, miss);                          \
    } while (0)

#endif
