/* A Householder reflector I - gain v v^H, for a matrix that is scaled to about 1 or above. */
#pragma once

#include "scalar.cuh"

/* The adjoint of this takes (head, tail) to (image, 0). v is 1 and then the tail times `scale`. */
struct householder {
    scalar gain = 0, scale = 0;
    real image = 0;

    ND_INLINE void aim(scalar head, real tail_square) {
        real square = add_square(tail_square, head);
        image = real_part(head);
        if (add_imaginary_square(tail_square, head) == 0 || square < LEAST_SQUARE) return;
        image = -copysign(root(square), image);
        scalar difference = head + -image;
        gain = difference * -reciprocal(image);
        scale = reciprocal_of_product(1, difference);
    }
};
