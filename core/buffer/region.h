/* A copy between buffers, which passes late failures on as any operation does. */
#ifndef ND_BUFFER_REGION_H
#define ND_BUFFER_REGION_H

#include "copy_task.h"
#include "submission.h"

/* Copies `rows` runs of `row_bytes` between two different buffers on a stream of `device`. */
nd_status nd_region_copy(int device, nd_lane lane, nd_region target, nd_region source,
                         size_t row_bytes, size_t rows);

#endif
