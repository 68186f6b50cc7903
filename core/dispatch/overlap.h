#ifndef ND_DISPATCH_OVERLAP_H
#define ND_DISPATCH_OVERLAP_H

#include "handle.h"

/* False only if the two share no element. Sharper than nd_views_may_overlap: it also tells apart
 * blocks, rows and columns of one matrix, which interleave in memory. */
bool nd_views_may_meet(const nd_view *a, const nd_view *b);

#endif
