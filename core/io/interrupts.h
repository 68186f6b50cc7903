/* Putting off the signals that end a process, for as long as a temporary file has a name.
 *
 * Masking would not do, as any other thread can take the signal. A signal that the host ignores or
 * handles is left alone, unless its handler is for one use only, as those that tidy up and die are.
 * A second signal of the same kind is not put off. */
#ifndef ND_IO_INTERRUPTS_H
#define ND_IO_INTERRUPTS_H

#include <stdbool.h>

/* These nest, across threads too. The last release delivers what has come meanwhile. */
void nd_interrupts_hold(void);
void nd_interrupts_release(void);

/* Whether a signal waits that will end the process, so that work should be given up. */
bool nd_interrupts_will_end_process(void);

#endif
