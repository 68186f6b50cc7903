/* The process's one runtime, and a call's run on it. Thread-safe, between ndblas_enter and
 * ndblas_leave. */
#ifndef NDBLAS_DEVICE_H
#define NDBLAS_DEVICE_H

#include "call.h"

bool ndblas_device_is_started(void);

/* Returns whether the runtime is there. If it cannot be had, the process is stopped for good. */
bool ndblas_device_start(void);

/* Returns false if the call is left to the CPU, with its inputs as they were. Else it has set
 * `info`, if the call has one. Failures are said on stderr. */
bool ndblas_device_run(const ndblas_call *call);

#endif
