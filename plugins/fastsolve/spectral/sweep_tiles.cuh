/* Where the reflectors of the bulge chase are kept. */
#pragma once

#include "band_stages.h"
#include "packets.cuh"

constexpr int WIDTH = ND_BAND_WIDTH;

/* A chunk of sweeps at a pass's positions. The tiles that start in one row lie together. */
ND_INLINE scalar *sweep_tile(const operand &tiles, int chunk, int pass) {
    int start = chunk + pass;
    return (scalar *)tiles.data + (long long)(start * (start + 1) / 2 + pass) * tiles.column_stride;
}
