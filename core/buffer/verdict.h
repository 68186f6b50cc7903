/* Reading checks, which waits for the device. Thread-safe. Hold no buffer. */
#ifndef ND_BUFFER_VERDICT_H
#define ND_BUFFER_VERDICT_H

#include "failure_list.h"

/* Finds the first check that failed, or NULL. */
nd_status nd_failures_settle(const nd_failures *failures, const nd_late_check **failed);

/* Keeps lists short: reads the checks of a long one, and so may block. Hold nothing. */
void nd_failures_bound(nd_failures *failures);

/* Makes a failed check the thread's error, and returns its status. */
nd_status nd_late_check_report(const nd_late_check *item);

#endif
