/* Stockham's passes, which need no reordering, for lengths whose prime factors are small. Any other
 * length becomes a convolution with a chirp, of such a length, by Bluestein's identity. */
#include "fourier.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { MOST_RADIX = 61 };

ALWAYS_INLINE nd_point times_minus_i(nd_point x) { return (nd_point){x[1], -x[0]}; }
ALWAYS_INLINE nd_point times(nd_point x, nd_point y) { return x * y[0] - times_minus_i(x) * y[1]; }

/* exp(-2 pi i k / n), from an angle of at most pi / 4, so that its error is half an ulp of 1. */
static nd_point root_of_unity(int64_t k, int64_t n) {
    int64_t quarters = (8 * k + n) / (2 * n);
    double angle = M_PI_2 * (double)(4 * k - quarters * n) / (double)n;
    nd_point root = {cos(angle), -sin(angle)};
    while (quarters-- > 0) root = times_minus_i(root);
    return root;
}

static void fill_roots(nd_point *roots, int64_t n) {
    int64_t run = (int64_t)sqrt((double)n) + 1;
    for (int64_t k = 0; k < run && k < n; k++) roots[k] = root_of_unity(k, n);
    for (int64_t first = run; first < n; first += run) {
        nd_point start = root_of_unity(first, n);
        for (int64_t k = 0; k < run && first + k < n; k++)
            roots[first + k] = times(start, roots[k]);
    }
}

/* The transform of `radix` points, whose own roots are `own`. */
ALWAYS_INLINE void butterfly(int radix, const nd_point *own, const nd_point *x, nd_point *y) {
    if (radix == 2) {
        y[0] = x[0] + x[1];
        y[1] = x[0] - x[1];
    } else if (radix == 4) {
        nd_point even = x[0] + x[2], odd = x[1] + x[3];
        nd_point across = x[0] - x[2], turned = times_minus_i(x[1] - x[3]);
        y[0] = even + odd;
        y[1] = across + turned;
        y[2] = even - odd;
        y[3] = across - turned;
    } else {
        y[0] = x[0];
#pragma GCC unroll 2
        for (int k = 1; 2 * k < radix; k++) {
            nd_point cosines = x[0], sines = {0, 0};
#pragma GCC unroll 2
            for (int j = 1, at = k; 2 * j < radix; j++, at += at + k < radix ? k : k - radix) {
                cosines += (x[j] + x[radix - j]) * own[at][0];
                sines += (x[j] - x[radix - j]) * own[at][1];
            }
            y[0] += x[k] + x[radix - k];
            y[k] = cosines - times_minus_i(sines);
            y[radix - k] = cosines + times_minus_i(sines);
        }
    }
}

/* Turns `lines` interleaved transforms of radix * rest points into radix times as many of `rest`.
 * Every step-th root belongs to that length. */
ALWAYS_INLINE void pass(int radix, int64_t rest, int64_t lines, const nd_point *roots, int64_t step,
                        const nd_point *from, nd_point *to) {
    nd_point own[MOST_RADIX], x[MOST_RADIX], y[MOST_RADIX];
    for (int k = 0; radix % 2 && k < radix; k++) own[k] = root_of_unity(k, radix);
    for (int64_t p = 0; p < rest; p++)
        for (int64_t line = 0; line < lines; line++) {
#pragma GCC unroll 5
            for (int j = 0; j < radix; j++) x[j] = from[(p + j * rest) * lines + line];
            butterfly(radix, own, x, y);
#pragma GCC unroll 5
            for (int k = 0; k < radix; k++)
                to[(p * radix + k) * lines + line] =
                    k && p ? times(y[k], roots[p * k * step]) : y[k];
        }
}

/* 0 if n has no factor up to `most`. */
static int radix_of(int64_t n, int most) {
    if (n % 4 == 0) return 4;
    for (int radix = 2; radix <= most; radix++)
        if (n % radix == 0) return radix;
    return 0;
}

static bool is_smooth(int64_t n, int most) {
    for (int radix; n > 1 && (radix = radix_of(n, most));) n /= radix;
    return n == 1;
}

/* The small radices are constants, so that their loops unroll. */
static nd_point *run_passes(const nd_fourier *self, nd_point *from, nd_point *to, int64_t lines) {
    for (int64_t n = self->padded, step = 1; n > 1;) {
        int radix = radix_of(n, MOST_RADIX);
        if (radix == 0) break;
        n /= radix;
        switch (radix) {
        case 2: pass(2, n, lines * step, self->roots, step, from, to); break;
        case 3: pass(3, n, lines * step, self->roots, step, from, to); break;
        case 4: pass(4, n, lines * step, self->roots, step, from, to); break;
        case 5: pass(5, n, lines * step, self->roots, step, from, to); break;
        default: pass(radix, n, lines * step, self->roots, step, from, to);
        }
        step *= radix;
        nd_point *written = to;
        to = from;
        from = written;
    }
    return from;
}

/* A power of two times at most 32, with no prime factor past 5. */
static int64_t convenient_length(int64_t least) {
    int64_t unit = 1;
    while (least > 32 * unit) unit *= 2;
    int64_t multiple = (least - 1) / unit + 1;
    while (!is_smooth(multiple, 5)) multiple++;
    return multiple * unit;
}

nd_fourier nd_fourier_measure(int64_t length) {
    if (is_smooth(length, MOST_RADIX))
        return (nd_fourier){.length = length, .padded = length, .table_points = length};
    int64_t padded = convenient_length(2 * length - 1);
    return (nd_fourier){.length = length, .padded = padded, .table_points = 2 * padded + length};
}

void nd_fourier_prepare(nd_fourier *self, nd_point *tables, nd_point *spare) {
    int64_t n = self->length, padded = self->padded;
    fill_roots(tables, padded);
    self->roots = tables;
    if (padded == n) return;
    nd_point *filter = tables + padded, *chirp = filter + padded;
    memset(filter, 0, (size_t)padded * sizeof *filter);
    /* The square of k is kept modulo 2 n, where it cannot overflow. */
    for (int64_t k = 0, square = 0; k < n; square = (square + 2 * k + 1) % (2 * n), k++) {
        chirp[k] = root_of_unity(square, 2 * n);
        filter[k] = filter[k ? padded - k : 0] = nd_point_conjugate(chirp[k]) / (double)padded;
    }
    const nd_point *terms = run_passes(self, filter, spare, 1);
    for (int64_t k = 0; k < padded; k++) filter[k] = nd_point_conjugate(terms[k]);
    self->chirp = chirp;
    self->filter = filter;
}

static void weigh(nd_point *points, const nd_point *weights, int64_t count, int64_t lines,
                  bool conjugates) {
    for (int64_t i = 0; i < count; i++)
        for (nd_point *x = points + i * lines; x < points + (i + 1) * lines; x++)
            *x = times(conjugates ? nd_point_conjugate(*x) : *x, weights[i]);
}

nd_point *nd_fourier_transform(const nd_fourier *self, nd_point *points, nd_point *spare,
                               int64_t lines) {
    int64_t n = self->length, padded = self->padded;
    if (padded == n) return run_passes(self, points, spare, lines);
    weigh(points, self->chirp, n, lines, false);
    memset(points + n * lines, 0, (size_t)((padded - n) * lines) * sizeof *points);
    nd_point *terms = run_passes(self, points, spare, lines);
    /* The inverse is the forward transform between conjugates. */
    weigh(terms, self->filter, padded, lines, true);
    nd_point *result = run_passes(self, terms, terms == points ? spare : points, lines);
    weigh(result, self->chirp, n, lines, true);
    return result;
}
