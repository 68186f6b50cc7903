/* Looking at an array where that costs no wait, to leave out work that ordinary data does not need.
 * These answer false wherever the host cannot look: on a device with streams, and while recording.
 * So the work that they skip must give the same result as skipping it. They never fail. */
#ifndef ND_DISPATCH_GLANCE_H
#define ND_DISPATCH_GLANCE_H

#include "handle.h"

bool nd_can_glance(const nd_runtime *rt);

/* For i32 codes. */
bool nd_glance_is_zero(const char *operation, const nd_array *codes);

/* For f32, f64, c64 and c128: whether the larger part of each element has a magnitude from `least`
 * to `most`, or is 0 where `zero_passes`. A NaN does not, and neither does a NULL array. */
bool nd_glance_is_within(const char *operation, const nd_array *array, double least, double most,
                         bool zero_passes);

#endif
