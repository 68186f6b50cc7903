/* What wrapping, borrowing and DLPack have in common. */
#ifndef ND_INTEROP_SHARING_H
#define ND_INTEROP_SHARING_H

#include "handle.h"
#include "handoff.h"

/* Checks the handoff, and settles it for memory at `where`: a device, ND_HOST or ND_PAGEABLE. */
nd_status nd_partner_make(int where, nd_handoff handoff, void *stream, nd_partner *partner);

/* Fails if the handoff is with a stream that the host is capturing. */
nd_status nd_handoff_refuse_capture(nd_engine *engine, int device, nd_handoff handoff,
                                    void *stream);

/* The shape of the host's memory, which the caller releases; NULL on failure. */
const nd_shape *nd_outside_shape(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *extents,
                                 const int64_t *strides);

/* Fails unless elements of that shape can lie from `data` on. */
nd_status nd_outside_check_address(const nd_shape *shape, const void *data, int where);

/* nd_wrap_ex with options of this version's size, and no operation's name on a failure. */
nd_array *nd_wrap_memory(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *extents,
                         void *data, const nd_wrap_options *options);

#endif
