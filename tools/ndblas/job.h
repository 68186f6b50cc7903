/* Moving one call's matrices to the device and its results back. A job belongs to one thread, and
 * its arrays to that thread's scope. NULL arrays pass a failure on, as in ndrt. */
#ifndef NDBLAS_JOB_H
#define NDBLAS_JOB_H

#include "backup.h"
#include "call.h"

#include <nd/nd.h>

#define NDBLAS_TRY(call)                                                                           \
    do {                                                                                           \
        nd_status tried = (call);                                                                  \
        if (tried != ND_OK) return tried;                                                          \
    } while (0)

enum { NDBLAS_MOST_RESULTS = 8 };

/* A column-major matrix of the caller's, not empty. Bytes outside it are neither read nor written.
 */
typedef struct ndblas_matrix {
    nd_dtype dtype;
    char *data;
    int64_t rows, columns, pitch;
    char triangle;  /* 'L' or 'U' for only that part of a square; 0 for all */
    bool unit;      /* the diagonal is outside it */
    bool hermitian; /* the imaginary parts of the diagonal may hold anything */
} ndblas_matrix;

typedef struct ndblas_result {
    const nd_array *array;
    ndblas_matrix target;
    ndblas_backup *backup; /* of the input that is overwritten before all has arrived, if any */
    char *held;            /* the parts that wait in host memory until nothing more can fail */
} ndblas_result;

struct ndblas_job {
    nd_runtime *rt;
    nd_dtype dtype;
    int64_t found;   /* for the call's argument of that name */
    bool destroys_a; /* by the routine's contract, and no result takes its place */
    int result_count;
    ndblas_result results[NDBLAS_MOST_RESULTS];
};

ndblas_matrix ndblas_whole(const ndblas_job *job, void *data, int64_t rows, int64_t columns,
                           int64_t pitch);
ndblas_matrix ndblas_vector(nd_dtype dtype, void *data, int64_t length);

/* The call's `uplo` triangle of a square matrix. */
ndblas_matrix ndblas_triangle(const ndblas_call *call, void *data, int64_t order, int64_t pitch);

/* A column-major array of the matrix's shape, with unspecified contents or with the matrix's. */
nd_array *ndblas_blank(const ndblas_job *job, ndblas_matrix matrix);
nd_array *ndblas_upload(const ndblas_job *job, ndblas_matrix matrix);

/* Names a result, a matrix or a vector in any layout, for the commit. An input that it will
 * overwrite is backed up now, so call this while the device is still at work. */
nd_status ndblas_deliver(ndblas_job *job, const nd_array *array, ndblas_matrix target,
                         bool over_input);

/* Waits until all results are computed, and only then writes them. If it fails, the inputs are as
 * they were. */
nd_status ndblas_commit(ndblas_job *job);

/* Frees the job's host memory, whether or not it was committed. */
void ndblas_finish(ndblas_job *job);

#endif
