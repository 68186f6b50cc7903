/* One call into a host library: the threads that it gets, and the stack that it runs on. */
#ifndef ND_CPU_HOST_CALL_H
#define ND_CPU_HOST_CALL_H

#include "host_library.h"

/* Whether its matrices are too small for the library's own threads to pay. */
bool nd_host_call_is_small(const nd_call *call);

/* Up to `size` matrices of the batch, from `first` on. */
nd_call nd_host_call_chunk(const nd_call *call, int64_t first, int64_t size);

/* The row's run, inside the library's gate. It may wait for other calls, and does not nest. */
nd_status nd_host_call_run(nd_host_library *library, const nd_routine_row *row, const nd_call *call,
                           const nd_plan *plan, const nd_workspace *workspace);

#endif
