/* Aggregates: many small jobs of one kind, of any sizes, in one upload and one launch. */
#ifndef ND_AGGREGATE_H
#define ND_AGGREGATE_H

#include <nd/array.h>

/* What each job of an aggregate computes. Each kind names what one job takes from each table of
 * nd_jobs.
 *
 * In the word2vec kinds, to "train a row r on a label" with an input h and an error e is: g = rate
 * * (label - sigmoid(h . r)), then e += g * r, then r += g * h. The label of a Huffman code, which
 * is 0 or 1, is 1 - code. */
typedef enum nd_job_kind {
    /* Computes y += alpha * x. It takes the vectors x and y from `arrays`, and alpha from
     * `reals`. */
    ND_JOB_AXPY = 0,

    /* Computes the dot product of x and y. It takes from `arrays` the vectors x and y, and a result
     * of one element. */
    ND_JOB_DOT = 1,

    /* Computes c = alpha * a b + beta * c, where c is not read if beta is 0. It takes the matrices
     * a, b and c from `arrays`, and alpha and beta from `reals`. */
    ND_JOB_GEMM = 2,

    /* Trains syn1[point] on the code, with h = syn0[word]. It takes the tables syn0 and syn1 and a
     * vector e from `arrays`; word, point and code from `indices`; and the rate from `reals`. */
    ND_JOB_HIERARCHICAL_SOFTMAX = 3,

    /* Does what ND_JOB_CBOW does, with the word as the whole context. It takes the tables syn0,
     * syn1 and syn1neg from `arrays`; word and target from `indices`; the lists points, codes and
     * negatives; and the rate from `reals`. */
    ND_JOB_SKIP_GRAM = 4,

    /* With h the mean of syn0[context] and e = 0, trains each syn1[point] on its code,
     * syn1neg[target] on 1, and each other syn1neg[negative] on 0; then adds e to each
     * syn0[context]. A target of -1, with no negatives, leaves syn1neg out. It takes the tables
     * syn0, syn1 and syn1neg from `arrays`; the target from `indices`; the lists context, points,
     * codes and negatives; and the rate from `reals`. */
    ND_JOB_CBOW = 5
} nd_job_kind;

/* The jobs of one aggregate, as tables of their arguments. Each table holds the first job's
 * entries, then the second's, and so on. A table that the kind takes nothing from may be NULL. */
typedef struct nd_jobs {
    size_t size;      /* set by the caller to sizeof(nd_jobs) */
    nd_job_kind kind; /* what every job computes */
    /* For the word2vec kinds: jobs that share a row may run at once and lose each other's updates,
     * as in Hogwild. The values in shared rows, and what follows from them, then do not repeat. */
    bool may_race;
    size_t count;                /* the number of jobs, at most 2^22 */
    nd_array *const *arrays;     /* all of one dtype: f16, f32 or f64; any strides */
    const int64_t *indices;      /* the jobs' integer arguments */
    const double *reals;         /* the jobs' real arguments */
    const int64_t *list_lengths; /* the length of each list */
    const int64_t *list_items;   /* the lists, end to end */
    size_t list_item_count;      /* the sum of the lengths; at most 2^26 */
} nd_jobs;

/* Submits the jobs to the first array's device. The result is that of running them one after the
 * other, whatever they share, and repeats bit for bit. If any job is wrong none runs, and the
 * message and nd_error_index name it. It cannot be recorded. Thread-safe. It has finished with
 * the tables on return, and does not wait for the jobs. */
ND_API nd_status nd_aggregate(const nd_jobs *jobs);

#endif
