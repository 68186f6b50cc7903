/* Shares one product or triangular solve among the pool, as independent tiles of its result. */
#ifndef ND_CPU_BLAS_TILES_H
#define ND_CPU_BLAS_TILES_H

#include "host_call.h"
#include "routines/blas_form.h"

typedef void nd_form_runner(const nd_host_library *library, const nd_blas_form *form,
                            int64_t batch);

/* Runs the form whole if the team is one thread, or if the form has no independent parts. */
void nd_blas_run_in_tiles(nd_host_team team, nd_form_runner *run, const nd_blas_form *form,
                          int64_t batch);

#endif
