/* What the kernels of the two-stage reduction and their host agree on.
 *
 * Sweep s of the second stage clears column s. It has a reflector at each position t, on the rows
 * from s + 1 + t ND_BAND_WIDTH on. The reflectors are kept in tiles of P positions and
 * P ND_BAND_WIDTH sweeps, by sweep and then by position, each with its gain in place of its 1. */
#ifndef ND_FASTSOLVE_BAND_STAGES_H
#define ND_FASTSOLVE_BAND_STAGES_H

enum {
    ND_BAND_WIDTH = 32,
    ND_BAND_PANEL_THREADS = 256,
    ND_BAND_PANEL_ROWS = 64, /* for each block that finishes a panel */
    ND_CHASE_THREADS = 128,
    ND_CHASE_BLOCKS_AT_ONCE = 4, /* on a multiprocessor */
    ND_CHASE_MESSAGE_ROWS = 64,  /* the room for a message, of which each position sends two */
    ND_SWEEP_THREADS = 128,
    ND_SWEEP_SHARED_BYTES = 80 << 10
};

/* band_panel_step: the first integer says which. The twin holds W and then V. */
enum { ND_CLOSE_PANEL, ND_FINISH_PANEL };
enum { ND_PANEL_V_AND_W, ND_PANEL_GAINS, ND_PANEL_TWIN, ND_PANEL_PRODUCTS };
enum { ND_PANEL_R = ND_PANEL_TWIN, ND_PANEL_R_EXPONENTS, ND_PANEL_KEPT };

/* chase_bulges and apply_sweeps. The last two integers name the latter's first tile. */
enum { ND_CHASE_MATRIX, ND_CHASE_TILES, ND_CHASE_BAND, ND_CHASE_MESSAGES };
enum { ND_SWEEP_VECTORS, ND_SWEEP_TILES };
enum { ND_TILE_POSITIONS, ND_TILE_CHUNK, ND_TILE_PASS };

#endif
