/* For cases whose baseline is the OpenBLAS that ndbench is linked with. */
#ifndef ND_BENCH_OPENBLAS_H
#define ND_BENCH_OPENBLAS_H

#include "bench.h"

/* Each side's threads spin for a while after its turn. This waits until they sleep, so that both
 * sides start on an idle machine, and returns the time. */
double start_clock_when_idle(void);

/* On a processor that it does not know, OpenBLAS falls back to kernels for an older one, which
 * would flatter ndrt. It chooses as it loads, so this runs the program again with OPENBLAS_CORETYPE
 * set, and guests inherit that. It returns if the kernels suit, or if the user has set the
 * variable. */
void restart_with_suitable_kernels(char **argv);

/* Adds its threads and kernels to the report, and whether ndrt has used the same library and
 * kernels. */
void report_openblas(bench *b);

#endif
