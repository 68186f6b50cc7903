/* What the host tells the kernels of this folder. NVRTC has no standard headers. */
#ifndef ND_FASTSOLVE_PANEL_FLAGS_H
#define ND_FASTSOLVE_PANEL_FLAGS_H

/* A sweep solves with one triangle of the factors, after any transposition. 0 is no sweep. */
enum {
    ND_SWEEP_LOWER = 1 << 0,
    ND_SWEEP_UPPER = 1 << 1,
    ND_SWEEP_UNIT = 1 << 2,
    ND_SWEEP_TRANSPOSED = 1 << 3,
    ND_SWEEP_CONJUGATED = 1 << 4
};

enum {
    ND_PANELS_WRITE_NAN = 1 << 0,     /* over the result of a matrix whose info is not 0 */
    ND_PANELS_WRITE_ZEROS = 1 << 1,   /* above a Cholesky factor */
    ND_PANELS_ALL_AT_ONCE = 1 << 2,   /* one block makes the whole Cholesky factor */
    ND_PANELS_EXCHANGE_LAST = 1 << 3, /* the pivots apply to the solution, in reverse */
    ND_PANELS_MULTIPLY = 1 << 4,      /* the right-hand sides, by alpha */
    ND_PANELS_SCALE_SIDES = 1 << 5    /* that are extreme, and the solution back */
};

#endif
