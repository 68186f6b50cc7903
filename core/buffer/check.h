/* Late failures. A check is a buffer of int32 codes that the device fills, one for each matrix, and
 * that is read only when someone asks. A buffer carries the checks of everything it was computed
 * from, oldest first, as a shared list that never changes; checks that passed drop out. */
#ifndef ND_BUFFER_CHECK_H
#define ND_BUFFER_CHECK_H

#include "buffer_state.h"

/* What a code other than 0 means. The strings are static, but without an operation `problem` is a
 * whole message, of which each check keeps a copy. */
typedef struct nd_check_kind {
    const char *operation;
    nd_status status;
    const char *problem;   /* "the matrix is singular" */
    const char *code_name; /* "zero pivot", printed before the code; NULL to leave the code out */
} nd_check_kind;

typedef enum nd_verdict { ND_CHECK_UNREAD, ND_CHECK_PASSED, ND_CHECK_FAILED } nd_verdict;

typedef struct nd_late_check {
    atomic_size_t references;
    uint64_t serial; /* lists are in this order */
    nd_check_kind kind;
    bool batched;
    pthread_mutex_t lock; /* held while reading the codes */
    nd_buffer *codes;     /* until they are read */
    _Atomic nd_verdict verdict;
    int64_t index;
    int32_t code;
} nd_late_check;

typedef struct nd_failures {
    atomic_size_t references;
    size_t count;
    nd_late_check **checks;
} nd_failures;

#endif
