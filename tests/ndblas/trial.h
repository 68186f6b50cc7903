/* One trial of a routine: seeded choices, matrices that last until it ends, and calls of ndblas and
 * of the system's own library on them. */
#ifndef ND_TEST_NDBLAS_TRIAL_H
#define ND_TEST_NDBLAS_TRIAL_H

#include "matrix.h"

/* Runs `body` several times for each of `types`. One trial in f64 is large. */
void run_trials(const char *types, void (*body)(char type));

/* A cmocka test that does so in all four types. */
void run_trials_of_state(void **state);
#define TRIALS(body)                                                                               \
    { #body, run_trials_of_state, .initial_state = (void *)(body) }

int draw_below(int bound);
int draw_size(void);
static inline int smaller(int a, int b) { return a < b ? a : b; }
/* The letter is in upper case, though a call may pass it in lower case. */
const char *draw_option(const char *letters);

matrix *random_matrix(char type, int rows, int columns, char part);
matrix *random_vector(char type, int length);
matrix *scalar(char type, double complex value);
matrix *copy_of(const matrix *m, char part); /* whole, with zeros outside the part */

/* Fortran's arguments: each a matrix's `data`, an option or a pointer to an int. */
enum { MAX_ARGUMENTS = 26 };
typedef struct arguments {
    const void *at[MAX_ARGUMENTS];
} arguments;

enum { UNSET_INFO = -99 };

/* The name lacks the type's letter, and may give a real and a complex form: "orgqr/ungqr". */
void call_in(void *library, char type, const char *name, arguments list);
void call_ndblas(char type, const char *name, arguments list);
void call_oracle(char type, const char *name, arguments list);
void call_both(char type, const char *name, arguments list); /* the oracle gets the twins */

/* Errors are relative to the largest element, and may be a few roundings for each row or column. */
void require_close(const matrix *actual, const matrix *expected);
void require_like_twin(const matrix *m);

const char *trial_text(void);
#define require_in_trial(condition)                                                                \
    require_that(condition, "not true: %s, in %s", #condition, trial_text())

/* The groups of tests. Each returns how many failed. */
int test_level3(void), test_solvers(void), test_factors(void), test_eigen(void),
    test_arguments(void);

#endif
