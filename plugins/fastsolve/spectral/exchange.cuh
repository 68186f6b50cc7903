/* Numbers that the blocks of a cooperative launch hand to each other, with no fence or barrier.
 *
 * They are all smaller than 2, which leaves the top bit of the exponent free. It tells each word of
 * one round from the word that the round before left in its place, so a reader needs no flag, and
 * has a number one trip to the cache after it was written. */
#pragma once

#include "packets.cuh"

constexpr int TAG = 1 << 30; /* of the high word */

#ifdef ND_EMULATED

template <class T> ND_INLINE void store_for_all(T *at, T x) { *(volatile T *)at = x; }
template <class T> ND_INLINE packet_of<T> load_from_any(const packet_of<T> *at) { return *at; }

#else

ND_INLINE void store_for_all(float *at, float x) {
    asm volatile("st.relaxed.gpu.global.f32 [%0], %1;" ::"l"(at), "f"(x) : "memory");
}

ND_INLINE void store_for_all(double *at, double x) {
    asm volatile("st.relaxed.gpu.global.f64 [%0], %1;" ::"l"(at), "d"(x) : "memory");
}

ND_INLINE packet_of<float> load_from_any(const packet_of<float> *at) {
    packet_of<float> x;
    asm volatile("ld.relaxed.gpu.global.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(x.at[0]), "=f"(x.at[1]), "=f"(x.at[2]), "=f"(x.at[3])
                 : "l"(at)
                 : "memory");
    return x;
}

ND_INLINE packet_of<double> load_from_any(const packet_of<double> *at) {
    packet_of<double> x;
    asm volatile("ld.relaxed.gpu.global.v2.f64 {%0, %1}, [%2];"
                 : "=d"(x.at[0]), "=d"(x.at[1])
                 : "l"(at)
                 : "memory");
    return x;
}

#endif

ND_INLINE int high_word(real x) { return SINGLE ? __float_as_int(x) : __double2hiint(x); }

ND_INLINE real tagged(real x, int tag) {
    int word = (high_word(x) & ~TAG) | tag;
    return SINGLE ? real(__int_as_float(word)) : real(__hiloint2double(word, __double2loint(x)));
}

ND_INLINE void publish(real *at, real x, int tag) { store_for_all(at, tagged(x, tag)); }

ND_INLINE void publish(complex *at, complex x, int tag) {
    publish(&at->re, x.re, tag);
    publish(&at->im, x.im, tag);
}

/* A packet as it was found, which may be partly of an earlier round. */
struct received_packet {
    packet_of<real> words;

    ND_INLINE void fetch(const scalar *at) { words = load_from_any((const packet_of<real> *)at); }

    ND_INLINE bool has(int index, int tag) const {
        int first = high_word(words.at[index << COMPLEX]);
        int last = high_word(words.at[(index << COMPLEX) + COMPLEX]);
        return (((first ^ tag) | (last ^ tag)) & TAG) == 0;
    }

    ND_INLINE void take(int index, real &x) const { x = tagged(words.at[index], 0); }

    ND_INLINE void take(int index, complex &x) const {
        take(2 * index, x.re);
        take(2 * index + 1, x.im);
    }
};
