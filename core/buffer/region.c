#include "region.h"

nd_status nd_region_copy(int device, nd_lane lane, nd_region target, nd_region source,
                         size_t row_bytes, size_t rows) {
    nd_copy_task self;
    nd_copy_task_init(&self, device, lane, target, source, row_bytes, rows);
    return nd_task_submit(target.buffer->engine, &self.task);
}
