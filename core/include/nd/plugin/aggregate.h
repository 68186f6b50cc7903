/* The packed form of an aggregate (nd/aggregate.h), which the kernels role runs. The core has
 * checked every size, offset and row in it. */
#ifndef ND_PLUGIN_AGGREGATE_H
#define ND_PLUGIN_AGGREGATE_H

#include <nd/dtype.h>

/* What a job computes, in terms of its operands x, y and z. Arithmetic on f16 is in f32. */
typedef enum nd_packed_kind {
    ND_PACKED_AXPY = 0, /* y += alpha x, over n elements */
    ND_PACKED_DOT = 1,  /* z = x . y, over n elements */
    ND_PACKED_GEMM = 2, /* z (m by n) = alpha x y + beta z, with k terms in each sum */
    /* Word2vec on rows of n elements, at the rate alpha. The job's items are m rows of x, whose
     * mean is the input, and then k steps. The error is added to those rows of x. */
    ND_PACKED_EMBED = 3,
    ND_PACKED_EMBED_ERROR = 4 /* as EMBED, but the error is added to the vector z */
} nd_packed_kind;

/* A step is an item that names a row to train: row * ND_STEP_ROW, plus flags. */
enum {
    ND_STEP_LABEL = 1, /* a flag: the row is trained on 1, and not on 0 */
    ND_STEP_IN_Z = 2,  /* a flag: the row is in z, and not in y */
    ND_STEP_ROW = 4    /* what the row's number is multiplied by */
};

/* A matrix that a job reads or writes; a vector is one row. What a job writes shares no element
 * with its other operands, unless the two are the same vector of an axpy or the same table. */
typedef struct nd_packed_operand {
    int64_t buffer;                     /* an index into the call's addresses */
    int64_t offset, row_stride, stride; /* in elements */
} nd_packed_operand;

/* One job. Its nd_packed_kind says which members it uses. */
typedef struct nd_packed_job {
    nd_packed_operand x, y, z; /* its operands */
    int64_t m, n, k;           /* its sizes */
    double alpha, beta;        /* its factors */
    uint32_t first_item;       /* where its items start in the call's `items` */
    uint32_t next;             /* the next job of its chain; 0 at the end */
} nd_packed_job;

/* A buffer that operands lie in. */
typedef struct nd_packed_buffer {
    void *data;      /* its address; NULL if it has no bytes */
    size_t bytes;    /* its length */
    bool is_written; /* some job writes to it */
} nd_packed_buffer;

/* All the jobs of an aggregate, sorted into chains. The jobs of a chain must run in turn. Different
 * chains may run at once: unless `chains_race`, none writes what another touches. */
typedef struct nd_aggregate_call {
    size_t size;
    nd_packed_kind kind; /* what every job computes */
    nd_dtype dtype;      /* that of every operand */
    bool chains_race;    /* a provider may ignore their conflicts, or run the chains in turn */
    uint32_t job_count, chain_count, item_count, buffer_count; /* the lengths of the tables below */
    double work; /* about how many multiplications there are in all */

    /* These lie where the device's operands do, until the work is done. */
    const nd_packed_job *jobs; /* all the jobs */
    const uint32_t *chains;    /* the first job of each chain */
    const int64_t *items;      /* the rows and steps of word2vec jobs */
    void *const *addresses;    /* the address of each buffer */

    /* Uninitialised room for `seat_count` chains to run at once, which is at least one. A seat
     * holds two rows of any word2vec job, in the dtype of the arithmetic. */
    void *seats;
    size_t seat_bytes;
    uint32_t seat_count;

    const nd_packed_buffer *buffers; /* in the host's memory, for the length of the call */
} nd_aggregate_call;

/* Returns whether these headers name the call's kind and dtype. A later core may have others, which
 * a provider declines. */
static inline bool nd_aggregate_call_is_known(const nd_aggregate_call *call) {
    return call->kind <= ND_PACKED_EMBED_ERROR &&
           (call->dtype == ND_F16 || call->dtype == ND_F32 || call->dtype == ND_F64);
}

#endif
