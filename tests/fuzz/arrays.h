/* The properties that hold for every file given to nd_load, whatever its format. */
#ifndef ND_TEST_FUZZ_ARRAYS_H
#define ND_TEST_FUZZ_ARRAYS_H

#include "fuzz.h"

#include <stdbool.h>

typedef struct reading {
    nd_status status;
    size_t asked; /* the bytes that the reader asked for, whether or not it got them */
} reading;

/* Such a file's length is not known ahead, as a pipe's is not. */
static inline bool is_gzip(const uint8_t *data, size_t size) {
    return size >= 2 && data[0] == 0x1f && data[1] == 0x8b;
}

/* `member` names one of an archive, or is NULL. */
reading check_reading(const uint8_t *data, size_t size, const char *member);

#endif
