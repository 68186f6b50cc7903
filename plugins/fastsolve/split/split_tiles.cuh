/* Tiles of f16 numbers, laid out as the tensor cores read them. */
#pragma once

#include "real_product.cuh"

constexpr int PART_BYTES = ND_SPLIT_TILE_BYTES / 2, PACKS_IN_LINE = ND_SPLIT_TERMS / PACK_TERMS;

struct __align__(16) half_pack {
    unsigned short terms[PACK_TERMS];
};

ND_INLINE char *tile_at(const parameters &p, int lines_tile, int step) {
    return (char *)p.operands[ND_SPLIT_TILES].data +
           ((long long)lines_tile * p.integers[ND_SPLIT_STEPS] + step) * ND_SPLIT_TILE_BYTES;
}

/* Each line has its packs in an order of its own, which keeps eight lines in different banks. */
ND_INLINE half_pack *pack_at(char *part, int line, int pack) {
    return (half_pack *)part + line * PACKS_IN_LINE + (pack ^ line % PACKS_IN_LINE);
}

#ifdef ND_EMULATED

ND_INLINE unsigned short to_half(float x) {
    int exponent = max((magnitude(x) >> FRACTION_BITS) - BIAS, -14);
    int fraction = int(__builtin_rintf(ldexp(fmin(fabs(x), 65504.0F), 10 - exponent)));
    return (x < 0) << 15 | (((exponent + 14) << 10) + fraction);
}

ND_INLINE float from_half(unsigned short bits) {
    return __int_as_float(int((bits & 0x8000U) << 16 | (bits & 0x7fffU) << 13)) * 0x1p112F;
}

#else

ND_INLINE unsigned short to_half(float x) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}

ND_INLINE float from_half(unsigned short bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}

#endif
