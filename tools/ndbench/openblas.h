/* For cases whose baseline is the OpenBLAS that ndbench is linked with. */
#ifndef ND_BENCH_OPENBLAS_H
#define ND_BENCH_OPENBLAS_H

#include "bench.h"

/* Each side's threads spin for a while after its turn. This waits until they sleep, so that both
 * sides start on an idle machine, and returns the time. */
double start_clock_when_idle(void);

/* Adds its threads to the report, and whether ndrt has used the same library and kernels. */
void report_openblas(bench *b);

#endif
