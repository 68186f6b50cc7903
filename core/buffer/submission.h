/* Submitting a task: launching it, and then looking after the late failures that it passed on. */
#ifndef ND_BUFFER_SUBMISSION_H
#define ND_BUFFER_SUBMISSION_H

#include "buffer.h"
#include "launcher.h"
#include "lease.h"

/* Late failures of what the task reads pass to what it writes. It knows nothing of the queue: see
 * nd_queue_run_task. */
nd_status nd_task_submit(nd_engine *engine, nd_task *task);

#endif
