/* Other code reads wrapped and exported memory without asking ndrt, so a late failure that reaches
 * it would go unseen. The engine keeps each one until the host has been told. Thread-safe. The
 * calls may wait for the device, so hold no buffer. */
#ifndef ND_BUFFER_EXPOSURE_H
#define ND_BUFFER_EXPOSURE_H

#include "buffer.h"

/* Call it once the buffer has been given these checks. Does nothing unless its memory is external.
 */
void nd_exposures_note(const nd_buffer *buffer, nd_failures *failures);

/* The host knows that this buffer has failed. */
void nd_exposures_dismiss(const nd_buffer *buffer);

/* Returns the first failure that the host has not been told of, and forgets them all. */
nd_status nd_exposures_report(nd_engine *engine);

#endif
