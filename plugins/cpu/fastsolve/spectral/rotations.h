/* Plane rotations, and the real orthogonal matrix that is the product of many sweeps of them. */
#ifndef ND_SIMD_ROTATIONS_H
#define ND_SIMD_ROTATIONS_H

#include "workspace.h"

typedef struct rotation {
    vreal cosine, sine;
} rotation;

/* What takes (x, y) to (*length, 0). In a lane that is not active it is exactly the identity. */
INLINE rotation rotation_for(vreal x, vreal y, vmask active, vreal *length) {
    /* Neither the division nor the root waits for the other. */
    vreal square = v_fma(x, x, y * y), inverse = 1 / square, root = v_sqrt(square);
    vmask turns = active & v_less(v_all(LEAST_SQUARE), square);
    *length = v_select(turns, root, x);
    return (rotation){v_select(turns, x * inverse * root, v_all(1)),
                      v_select(turns, y * inverse * root, v_zero())};
}

/* Sweeps wait until there are several, and then a strip of rows goes through them all while it is
 * in the nearest cache. */
enum { WAITING_SWEEPS = 8, STRIP = 4 };

typedef struct sweep {
    int first, last; /* it turns columns i and i + 1, for each i from `first` until `last` */
} sweep;

typedef struct basis {
    vreal *at; /* column-major, with rows of zeros up to a whole strip */
    ptrdiff_t pitch;
    int order;
    rotation *rotations; /* of the waiting sweeps, one after another */
    int sweep_count, rotation_count;
    sweep sweeps[WAITING_SWEEPS];
} basis;

INLINE void take_basis(arena *memory, int order, basis *z) {
    z->order = order;
    z->pitch = group_pitch((order + STRIP - 1) / STRIP * STRIP);
    z->at = take_reals(memory, (size_t)(z->pitch * order));
    z->rotations = (rotation *)take_reals(memory, 2 * WAITING_SWEEPS * (size_t)order);
}

INLINE vreal *basis_column(const basis *z, int column) { return z->at + column * z->pitch; }

/* The elements of a band's vectors can fall off so fast that they would be subnormal, which some
 * processors take a hundred times as long over. So a basis is kept far above its true size. */
enum { BASIS_LIFT = BIAS - 3 };

/* At its true size, and rounded to 0 if that is negligible. It is never -0, whose sign would depend
 * on the sweeps of other lanes. */
INLINE vreal basis_element(const basis *z, int row, int column) {
    const vreal tiny = v_power_of_two(-LIFT);
    return v_fma(basis_column(z, column)[row], v_power_of_two(-BASIS_LIFT), tiny) - tiny;
}

static void start_basis(basis *z) {
    z->sweep_count = z->rotation_count = 0;
    memset(z->at, 0, (size_t)(z->pitch * z->order) * sizeof(vreal));
    for (int j = 0; j < z->order; j++) basis_column(z, j)[j] = v_power_of_two(BASIS_LIFT);
}

OUT_OF_LINE void apply_sweeps(basis *z) {
    ptrdiff_t pitch = z->pitch;
    for (int row = 0; row < z->order; row += STRIP) {
        const rotation *turn = z->rotations;
        for (const sweep *s = z->sweeps; s < z->sweeps + z->sweep_count; s++) {
            vreal *x = basis_column(z, s->first) + row, carried[STRIP];
            UNROLLED for (int i = 0; i < STRIP; i++) carried[i] = x[i];
            for (const rotation *end = turn + (s->last - s->first); turn < end; turn++) {
                vreal cosine = turn->cosine, sine = turn->sine;
                UNROLLED for (int i = 0; i < STRIP; i++) {
                    vreal next = x[pitch + i];
                    x[i] = v_fma(cosine, carried[i], sine * next);
                    carried[i] = v_fnma(sine, carried[i], cosine * next);
                }
                x += pitch;
            }
            UNROLLED for (int i = 0; i < STRIP; i++) x[i] = carried[i];
        }
    }
    z->sweep_count = z->rotation_count = 0;
}

/* Returns where the sweep's rotations are to go. */
INLINE rotation *add_sweep(basis *z, sweep range) {
    if (z->sweep_count == WAITING_SWEEPS) apply_sweeps(z);
    rotation *first = z->rotations + z->rotation_count;
    z->sweeps[z->sweep_count++] = range;
    z->rotation_count += range.last - range.first;
    return first;
}

#endif
