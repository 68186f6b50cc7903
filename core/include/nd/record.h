/* Recording a sequence of calls once, and replaying it on new contents of the same arrays. On a
 * GPU, a replay launches each run of ndrt's own kernels as one graph.
 *
 * The calls are thread-safe, and replays of one recording take turns. A replay does not wait for
 * the device. */
#ifndef ND_RECORD_H
#define ND_RECORD_H

#include <nd/error.h>

/* A sequence of operations that nd_record has kept, with the arrays that they touch. */
typedef struct nd_recording nd_recording;

/* Calls `body`, whose operations on `rt` take effect as usual and are also recorded. Other threads'
 * work is not. The recording keeps every array they touch alive, and scalars keep their values.
 *
 * Inside `body`, a call that involves the host (reading, writing, a bracket, a move), that waits
 * inside a vendor library, or that runs on a second device fails with ND_ERROR_UNSUPPORTED and
 * does nothing. Returns NULL if `body` fails. May block. The caller releases the result. */
ND_API nd_recording *nd_record(nd_runtime *rt, nd_status (*body)(void *user), void *user);

/* Submits the recorded operations again. Arrays that `body` made and kept get the new results. A
 * late failure of any input or step passes to all that the replay writes. */
ND_API nd_status nd_replay(nd_recording *recording);

/* Frees a recording, and blocks until its last replay is done. It is safe after nd_close, and does
 * nothing with NULL. */
ND_API void nd_recording_release(nd_recording *recording);

#endif
