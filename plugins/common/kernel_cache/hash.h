#ifndef ND_COMMON_HASH_H
#define ND_COMMON_HASH_H

#include <stdint.h>
#include <string.h>

static inline uint64_t nd_hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* Continues `hash`. It guards against accidents, not attackers. */
static inline uint64_t nd_hash(uint64_t hash, const void *data, size_t bytes) {
    const unsigned char *at = data;
    uint64_t word = 0;
    hash = nd_hash_word(hash, bytes);
    for (; bytes >= sizeof word; at += sizeof word, bytes -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = nd_hash_word(hash, word);
    }
    for (word = 0; bytes > 0; bytes--) word = word << 8 | *at++;
    return nd_hash_word(nd_hash_word(hash, word), 0);
}

#endif
