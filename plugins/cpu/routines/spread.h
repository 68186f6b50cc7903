/* A library's own threads do nothing for a small matrix, so a batch of them is cut into chunks that
 * run side by side. */
#ifndef ND_CPU_SPREAD_H
#define ND_CPU_SPREAD_H

#include "host_library.h"

/* After the row's plan: widens the workspace to one for each thread. */
void nd_spread_plan(const nd_host_library *library, const nd_call *call, nd_plan *plan);

/* In place of the row's run. */
nd_status nd_spread_run(nd_host_library *library, const nd_routine_row *row, const nd_call *call,
                        const nd_plan *plan, const nd_workspace *workspace);

#endif
