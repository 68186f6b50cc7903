/* The forward transform of complex doubles, of any length, in O(n log n). It allocates nothing. */
#ifndef ND_CPU_FOURIER_H
#define ND_CPU_FOURIER_H

#include <stdint.h>

/* The real and the imaginary part. */
typedef double nd_point __attribute__((vector_size(16)));

typedef struct nd_fourier {
    int64_t length;
    int64_t padded;       /* the room that a line needs, in points */
    int64_t table_points; /* the room that nd_fourier_prepare needs */
    const nd_point *roots, *chirp, *filter;
} nd_fourier;

/* Sets the three sizes, for a length from 1 to 2^48. */
nd_fourier nd_fourier_measure(int64_t length);

/* Fills the tables, which must last as long as `self`. `spare` has room for a line. */
void nd_fourier_prepare(nd_fourier *self, nd_point *tables, nd_point *spare);

/* Transforms `lines` interleaved lines: point i of line l is `points[i * lines + l]`. Both arrays
 * have room for them, and the one that holds the result is returned. Thread-safe. */
nd_point *nd_fourier_transform(const nd_fourier *self, nd_point *points, nd_point *spare,
                               int64_t lines);

static inline nd_point nd_point_conjugate(nd_point x) { return x * (nd_point){1, -1}; }

#endif
