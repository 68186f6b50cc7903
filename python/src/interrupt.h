/* Ctrl-C during a wait. Python's signal handlers run inside it, and an exception that one raises is
 * kept until the call has returned. */
#ifndef NDPY_INTERRUPT_H
#define NDPY_INTERRUPT_H

#include "binding.h"

/* Says whether an exception is kept. Needs no GIL. */
bool ndpy_run_signal_handlers(void);

/* Raises the kept exception and returns -1, or returns 0 if this thread has none. */
int ndpy_raise_interruption(void);

#endif
