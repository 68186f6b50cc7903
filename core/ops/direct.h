/* Copies to and from wrapped or exported memory that no kernel can reach. They go straight between
 * the two arrays, with no block in between. */
#ifndef ND_OPS_DIRECT_H
#define ND_OPS_DIRECT_H

#include "handle.h"

/* Whether the buffer has external memory where a kernel on `device` would need a copy of it. */
bool nd_is_out_of_reach(nd_buffer *buffer, int device);

/* The two do not overlap. Returns ND_DECLINED unless one of them is out of reach, and one pitched
 * copy can do the whole assignment. */
nd_status nd_copy_directly(const char *name, const nd_view *target, const nd_view *source);

#endif
