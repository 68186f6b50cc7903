/* Where the split product takes over from the vendor's, on sm_90. */
#ifndef ND_FASTSOLVE_TUNING_SPLIT_H
#define ND_FASTSOLVE_TUNING_SPLIT_H

enum {
    /* In real terms. A shorter sum in f32 rounds so little that it can be the more accurate. */
    ND_LEAST_SPLIT_INNER = 512,
    ND_LEAST_SOLVER_SPLIT_INNER = 256, /* for a call that needs only an error bound */
    ND_LEAST_SPLIT_SIDE = 256,  /* of C; for a narrower one the splitting costs what it saves */
    ND_LEAST_BUSY_PERCENT = 75, /* of the multiprocessors, with a tile of C each */
    ND_LEAST_SPLIT_STEPS = 1024 /* products of two tiles, which repay two more launches */
};

#endif
