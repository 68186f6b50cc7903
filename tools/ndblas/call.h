/* One call of any routine, in any type, from either interface. */
#ifndef NDBLAS_CALL_H
#define NDBLAS_CALL_H

#include "policy.h"

#include <float.h>
#include <nd/dtype.h>
#include <nd/error.h>
#include <stdatomic.h>

typedef void (*ndblas_function)(void);
typedef struct ndblas_job ndblas_job;

/* One number of any of the four types, or an integer of either width. */
typedef union ndblas_number {
    float narrow[2];
    double wide[2];
    int32_t narrow_integer;
    int64_t wide_integer;
} ndblas_number;

/* The system's answer to a workspace query. */
typedef struct ndblas_needs {
    ndblas_number work, rwork, iwork, info;
} ndblas_needs;

/* The arguments under LAPACK's names; those that a routine lacks are 0. Flags are in upper case.
 * `trans` is also transa, `jobz` also jobu and jobvr, `s` also w and wr, and `z` also vr. `found`
 * is syevr's m and gelsd's rank. */
typedef struct ndblas_call {
    struct ndblas_routine *routine;
    void (*query)(ndblas_function system, const struct ndblas_call *call, ndblas_needs *needs);
    nd_dtype integer;   /* the caller's: i32 or i64 */
    int64_t extents[3]; /* their product is in proportion to the work */
    char layout, side, uplo, trans, transb, diag, jobz, jobvl, jobvt, range;
    int64_t itype, m, n, k, nrhs, lda, ldb, ldc, ldu, ldvl, ldvt, ldz, lwork, lrwork, liwork;
    void *alpha, *beta, *a, *b, *c, *u, *vt, *z, *s, *wi, *tau, *work, *rwork;
    void *vl, *vu, *abstol, *rcond;
    void *il, *iu, *ipiv, *isuppz, *found, *iwork, *info; /* to the caller's integers */
} ndblas_call;

typedef enum ndblas_verdict {
    NDBLAS_ILLEGAL, /* the system's library may call xerbla */
    NDBLAS_TRIVIAL, /* a workspace query, or a call with no product or factor to compute */
    NDBLAS_REAL_WORK
} ndblas_verdict;

/* What the routines of one family share. */
typedef struct ndblas_operation {
    /* Judges all but the lengths of workspace, and may turn the call into its column-major twin. */
    ndblas_verdict (*check)(ndblas_call *call);

    /* For a routine with workspace: whether that is surely legal. `best` answers a query of it. */
    bool (*has_workspace)(const ndblas_call *call, double best);

    /* Submits the work and names its results, and writes nothing of the caller's. ND_DECLINED
     * leaves a bad matrix to the system's library, whose leavings are then the contract. */
    nd_status (*run)(ndblas_job *job, const ndblas_call *call);

    ndblas_floor floor;
    double flops; /* the fewest for a unit of volume, in a real type and without vectors */

    /* The fewest elements that a reduction to tridiagonal or bidiagonal form reads from memory,
     * over the cube of the least extent. More cores do not make up for those. */
    double reads;

    /* Whether rwork and iwork get their lengths on exit, though the caller gives none. */
    bool tells_all_lengths;
} ndblas_operation;

typedef struct ndblas_routine {
    const char *name;
    const ndblas_operation *operation;
    nd_dtype dtype;
    bool hermitian; /* never for a real type */
    _Atomic uint64_t offloaded, forwarded;
    atomic_bool has_run;
    ndblas_record *records; /* one for each class of sizes, under the lock of timings.c */
} ndblas_routine;

extern ndblas_routine ndblas_routines[];
extern const size_t ndblas_routine_count;

static inline char ndblas_upper_case(char flag) {
    return (char)(flag >= 'a' && flag <= 'z' ? flag - 'a' + 'A' : flag);
}

/* The Fortran letter of a CBLAS flag, or one that is legal nowhere. */
static inline char ndblas_letter(int flag, int first, const char *letters) {
    for (int i = 0; letters[i]; i++)
        if (flag == first + i) return letters[i];
    return '?';
}

static inline bool ndblas_is_one_of(char flag, const char *letters) {
    return flag && __builtin_strchr(letters, flag);
}

/* Whether a leading dimension is legal, which also needs the rows not to be negative. */
static inline bool ndblas_spans(int64_t pitch, int64_t rows) {
    return rows >= 0 && pitch >= rows && pitch >= 1;
}

/* For LAPACK's routines. */
static inline ndblas_verdict ndblas_judge(const ndblas_call *call, bool is_legal) {
    if (!is_legal) return NDBLAS_ILLEGAL;
    bool is_query = call->lwork == -1 || call->lrwork == -1 || call->liwork == -1;
    bool is_empty = !call->extents[0] || !call->extents[1] || !call->extents[2];
    return is_query || is_empty ? NDBLAS_TRIVIAL : NDBLAS_REAL_WORK;
}

/* With no right-hand side, some libraries factorise and some do not. */
static inline ndblas_verdict ndblas_judge_solver(const ndblas_call *call, bool is_legal) {
    ndblas_verdict verdict = ndblas_judge(call, is_legal && call->nrhs >= 0);
    return verdict == NDBLAS_REAL_WORK && call->nrhs == 0 ? NDBLAS_TRIVIAL : verdict;
}

static inline int64_t ndblas_smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t ndblas_larger(int64_t a, int64_t b) { return a > b ? a : b; }

static inline int64_t ndblas_integer(const ndblas_call *call, const void *data) {
    return call->integer == ND_I32 ? *(const int32_t *)data : *(const int64_t *)data;
}

static inline void ndblas_set_integer(const ndblas_call *call, void *data, int64_t value) {
    if (call->integer == ND_I32)
        *(int32_t *)data = (int32_t)value;
    else
        *(int64_t *)data = value;
}

static inline bool ndblas_is_complex(nd_dtype dtype) { return dtype == ND_C64 || dtype == ND_C128; }

static inline nd_dtype ndblas_real_type(nd_dtype dtype) {
    return dtype == ND_F32 || dtype == ND_C64 ? ND_F32 : ND_F64;
}

/* The distance from 1 to the next number. */
static inline double ndblas_epsilon(nd_dtype dtype) {
    return ndblas_real_type(dtype) == ND_F32 ? FLT_EPSILON : DBL_EPSILON;
}

/* The real (0) or the imaginary (1) part of the number at `data`. */
static inline double ndblas_part(nd_dtype dtype, const void *data, int part) {
    if (part == 1 && !ndblas_is_complex(dtype)) return 0;
    return ndblas_real_type(dtype) == ND_F32 ? ((const float *)data)[part]
                                             : ((const double *)data)[part];
}

#endif
