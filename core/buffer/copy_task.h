/* Tasks that copy between a buffer and the caller's memory, or another buffer, without a kernel. */
#ifndef ND_BUFFER_COPY_TASK_H
#define ND_BUFFER_COPY_TASK_H

#include "buffer.h"
#include "launcher.h"

typedef struct nd_region {
    nd_buffer *buffer;
    int place;
    size_t offset, pitch; /* in bytes */
} nd_region;

/* A copy whose buffer ends are filled in at launch. */
typedef struct nd_copy_task {
    nd_task task;
    nd_copy_call copy;
    nd_use uses[2];
    nd_use *target, *source;
    size_t target_offset, source_offset;
} nd_copy_task;

/* The task behind nd_region_copy. */
void nd_copy_task_init(nd_copy_task *self, int device, nd_lane lane, nd_region target,
                       nd_region source, size_t row_bytes, size_t rows);

/* Both have finished with `data` on return. Neither looks at late failures. */
nd_status nd_region_write(nd_buffer *buffer, size_t offset, const void *data, size_t bytes);
nd_status nd_region_read(nd_buffer *buffer, size_t offset, void *data, size_t bytes, nd_lane lane);

#endif
