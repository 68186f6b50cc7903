/* A guest is a process that calls BLAS and LAPACK as any program would, with or without a preloaded
 * library. Only so do a library's calls of its own routines go where they would for a user: through
 * the preloaded library on one side, and never on the other. */
#ifndef ND_BENCH_GUEST_H
#define ND_BENCH_GUEST_H

#include "bench.h"

#include <stdio.h>
#include <sys/types.h>

typedef enum guest_routine { GUEST_DGEMM, GUEST_DGESV, GUEST_DSYEVD, GUEST_DGESDD } guest_routine;

/* With no calls, it asks for the residual of the last one. */
typedef struct guest_request {
    guest_routine routine;
    int size;
    int64_t calls;
    int first_calls; /* unless 0, the request is for first_call_perform */
} guest_request;

typedef struct guest {
    pid_t process;
    int channel;
    FILE *log;
} guest;

/* A list of "NAME=value" that ends with NULL, and takes precedence over our own environment. */
guest guest_start(char *const *variables);

/* Returns the seconds that the calls took, or the residual. Between requests the guest is stopped,
 * so that its idle threads do not spin while another guest is timed. */
double guest_ask(const guest *g, guest_request request);

/* Ends the guest, and returns what it printed. The text lasts until the next call. */
const char *guest_finish(guest *g);

/* In a guest, does the work of one request. */
double guest_perform(guest_request request);

#endif
