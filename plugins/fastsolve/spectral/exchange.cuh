/* Numbers that the blocks of a cooperative launch hand to each other, with no fence or barrier.
 *
 * They are all smaller than 2, which leaves the top bit of the exponent free. It tells each word of
 * one round from the word that the round before left in its place, so a reader needs no flag, and
 * has a number one trip to the cache after it was written. */
#pragma once

#include "packets.cuh"

constexpr int TAG = 1 << 30; /* of the high word */

#ifdef ND_EMULATED

template <class T> ND_INLINE void store_for_all(T *at, T x) { *at = x; }
template <class T> ND_INLINE packet_of<T> load_from_any(const packet_of<T> *at) { return *at; }
ND_INLINE void let_others_run() { __nanosleep(0); }

#else

ND_INLINE void let_others_run() {}

ND_INLINE void store_for_all(float *at, float x) {
    asm volatile("st.relaxed.gpu.global.f32 [%0], %1;" ::"l"(at), "f"(x) : "memory");
}

ND_INLINE void store_for_all(double *at, double x) {
    asm volatile("st.relaxed.gpu.global.f64 [%0], %1;" ::"l"(at), "d"(x) : "memory");
}

ND_INLINE void store_for_all(packet_of<float> *at, packet_of<float> x) {
    asm volatile("st.relaxed.gpu.global.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(at), "f"(x.at[0]),
                 "f"(x.at[1]), "f"(x.at[2]), "f"(x.at[3])
                 : "memory");
}

ND_INLINE void store_for_all(packet_of<double> *at, packet_of<double> x) {
    asm volatile("st.relaxed.gpu.global.v2.f64 [%0], {%1, %2};" ::"l"(at), "d"(x.at[0]),
                 "d"(x.at[1])
                 : "memory");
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

constexpr int WORDS = packet_of<real>::LENGTH;

ND_INLINE real word_of(real x, int) { return x; }
ND_INLINE real word_of(complex x, int part) { return part ? x.im : x.re; }

ND_INLINE void take_words(real &x, const packet_of<real> &words, int index) {
    x = tagged(words.at[index], 0);
}

ND_INLINE void take_words(complex &x, const packet_of<real> &words, int index) {
    x = {tagged(words.at[2 * index], 0), tagged(words.at[2 * index + 1], 0)};
}

/* A vector in global memory, during one round. */
struct channel {
    scalar *data;
    int tag;

    ND_INLINE void publish(int i, scalar x) const {
#pragma unroll
        for (int part = 0; part <= COMPLEX; part++)
            store_for_all((real *)(data + i) + part, tagged(word_of(x, part), tag));
    }

    ND_INLINE void publish(int top, packet x) const {
        packet_of<real> words;
#pragma unroll
        for (int j = 0; j < WORDS; j++)
            words.at[j] = tagged(word_of(x.at[j >> COMPLEX], j % 2), tag);
        store_for_all((packet_of<real> *)(data + top), words);
    }
};

struct packet_place {
    channel from;
    int top;
};

/* Reads the packets at place(j) until they have their rows from `begin` to `end`. Their other rows
 * may be of an earlier round, and a packet that has none of those rows is zeros. */
template <int COUNT, class F>
ND_INLINE void await(packet (&found)[COUNT], int begin, int end, F place) {
    packet_of<real> words[COUNT] = {};
    for (;; let_others_run()) {
#pragma unroll
        for (int j = 0; j < COUNT; j++) {
            packet_place at = place(j);
            if (at.top + PACKET > begin && at.top < end)
                words[j] = load_from_any((const packet_of<real> *)(at.from.data + at.top));
        }
        int missing = 0;
#pragma unroll
        for (int j = 0; j < COUNT; j++)
#pragma unroll
            for (int word = 0; word < WORDS; word++) {
                packet_place at = place(j);
                if (unsigned(at.top + (word >> COMPLEX) - begin) < unsigned(end - begin))
                    missing |= high_word(words[j].at[word]) ^ at.from.tag;
            }
        if (!(missing & TAG)) break;
    }
#pragma unroll
    for (int j = 0; j < COUNT; j++)
#pragma unroll
        for (int r = 0; r < PACKET; r++) take_words(found[j].at[r], words[j], r);
}
