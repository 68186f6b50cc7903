/* The one path by which all work reaches a device: lease a context, plan, hold every operand or
 * none, make them current, order the stream after conflicting work, launch, register. */
#ifndef ND_BUFFER_LAUNCHER_H
#define ND_BUFFER_LAUNCHER_H

#include "task.h"

/* For a task that gives no buffer a late failure that is new to it. Others go through
 * nd_task_submit.
 */
nd_status nd_task_launch(nd_engine *engine, nd_task *task);

/* The same, but the caller releases the task's `inherited`. */
nd_status nd_task_launch_inheriting(nd_engine *engine, nd_task *task);

/* Registers the work submitted since a bracket's nd_task_submit succeeded, and ends the bracket
 * even if that fails. Any thread may call it. */
nd_status nd_task_end_bracket(nd_task *task);

#endif
