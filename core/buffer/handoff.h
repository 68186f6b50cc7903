/* Beginning and ending the sharing of a buffer's memory with other code. Thread-safe. */
#ifndef ND_BUFFER_HANDOFF_H
#define ND_BUFFER_HANDOFF_H

#include "external.h"

/* Gives a new buffer the host's memory, which lies at `where`: a device, ND_HOST or
 * ND_PAGEABLE. The caller sets the callback once nothing more can fail. */
nd_status nd_external_wrap(nd_buffer *buffer, void *data, int where, const nd_runs *runs,
                           nd_partner owner);

/* Adds a partner, fixing the buffer at `place` unless it is external already, and hands over the
 * work submitted so far. The partner must last until nd_external_leave. Hold nothing. */
nd_status nd_external_join(nd_buffer *buffer, int place, nd_partner *partner);

/* Takes the partner's work so far as the buffer's own, and forgets the partner. Hold nothing. */
void nd_external_leave(nd_buffer *buffer, nd_partner *partner);

#endif
