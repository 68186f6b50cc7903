#include "submission.h"

#include "exposure.h"
#include "verdict.h"

static void follow_failures(const nd_task *task) {
    for (size_t i = 0; i < task->use_count; i++)
        if (task->uses[i].mode & ND_ACCESS_WRITE)
            nd_exposures_note(task->uses[i].buffer, task->inherited);
    nd_failures_bound(task->inherited);
}

nd_status nd_task_submit(nd_engine *engine, nd_task *task) {
    nd_status status = nd_task_launch_inheriting(engine, task);
    if (!task->inherited) return status;
    if (status == ND_OK) follow_failures(task);
    nd_failures_release(task->inherited);
    return status;
}
