/* Runs the chains of an aggregate, on as many threads as their work deserves. */
#ifndef ND_CPU_AGGREGATE_H
#define ND_CPU_AGGREGATE_H

#include "thread_pool.h"

#include <nd/plugin/aggregate.h>

void nd_run_aggregate(nd_thread_pool *pool, const nd_aggregate_call *call);

#endif
