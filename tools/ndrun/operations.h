/* The OPs of ndrun, one table row each. Handles made here are left to nd_close. */
#ifndef ND_NDRUN_OPERATIONS_H
#define ND_NDRUN_OPERATIONS_H

#include <nd/nd.h>

enum { MAX_INPUTS = 2, MAX_RESULTS = 4 };

typedef struct job {
    nd_runtime *rt;
    nd_array *inputs[MAX_INPUTS];
    nd_array *results[MAX_RESULTS];
    bool has_axis;
    int axis;
} job;

typedef struct operation {
    const char *name;
    const char *help;
    const char *inputs[MAX_INPUTS];   /* their names; unused places are NULL */
    const char *results[MAX_RESULTS]; /* in NumPy's order */
    bool first_result_suffices;       /* a single -o is taken too */
    bool takes_axis;
    bool uses_blas; /* so that loading it is kept out of the time */

    /* Sets the results, of which one is NULL on failure. */
    void (*run)(job *work);

    /* Where set, the last input may be left out, and this makes it. */
    nd_array *(*make_last_input)(const job *work);
    const char *made_input_name;

    /* Where set, the last input is optional, and this is the residual's formula when it is given.
     */
    const char *formula_with_last_input;

    /* For a solver. */
    nd_status (*residual)(const job *work, double *scaled);
    const char *residual_formula;
} operation;

extern const operation operations[];
extern const size_t operation_count;

int count_inputs(const operation *op);
int count_optional_inputs(const operation *op);
int count_results(const operation *op);

#endif
