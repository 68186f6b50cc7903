/* Allocation, views, tables, fused chains and reductions. */
#include "task.h"

#include <math.h>
#include <string.h>

/* The largest are too large for a thread's cache. */
nd_status allocate_arrays(client *self) {
    enum { HELD = 3, ELEMENT_BITS = 20 };
    nd_array *arrays[HELD];
    double values[HELD];
    for (int i = 0; i < HELD; i++) {
        int64_t count = draw_size(self, ELEMENT_BITS);
        values[i] = (double)draw(self, 1, 1000);
        arrays[i] = nd_full(self->rt, ND_F64, SHAPE(count), values[i]);
        TRY(nd_eval(arrays[i]));
    }
    for (int64_t left = HELD, i = draw(self, 0, HELD - 1); left > 0; left--, i = (i + 1) % HELD) {
        TRY(check_item(self, nd_sum(arrays[i]), values[i] * (double)nd_array_size(arrays[i])));
        nd_release(arrays[i]);
    }
    return ND_OK;
}

static nd_status copy_through(client *self, nd_block *pinned, nd_block *on_device, size_t bytes) {
    memcpy(nd_block_data(pinned), self->expected, bytes);
    TRY(nd_block_copy(self->rt, on_device, 0, pinned, 0, bytes));
    return nd_block_read(self->rt, on_device, 0, self->output, bytes);
}

nd_status allocate_blocks(client *self) {
    int64_t count = draw_size(self, HOST_BITS - 2);
    size_t bytes = (size_t)count * sizeof(double);
    for (int64_t i = 0, first = draw(self, 0, 1000); i < count; i++)
        self->expected[i] = (double)(first + i);
    nd_block *pinned = nd_block_alloc(self->rt, ND_HOST, bytes);
    nd_block *on_device = pinned ? nd_block_alloc(self->rt, 0, bytes) : NULL;
    nd_status status = on_device ? copy_through(self, pinned, on_device, bytes) : nd_error_code();
    nd_block_free(self->rt, on_device);
    nd_block_free(self->rt, pinned);
    return status == ND_OK ? check_output(self, count, 0) : status;
}

/* The broadcast gives each view a shape that no earlier one had. */
nd_status take_views(client *self) {
    int64_t rows = draw(self, 2, 64), columns = draw(self, 2, 64), step = draw(self, 1, 3);
    draw_input(self, rows * columns);
    nd_array *view = nd_from_host(self->rt, ND_F64, SHAPE(rows, columns), self->input);
    for (int i = 0; i < 16; i++) {
        int64_t copies = draw(self, 1, INT32_MAX);
        view = nd_select(nd_broadcast_to(view, SHAPE(copies, rows, columns)), 0, -1);
    }
    int64_t count = 0;
    for (int64_t column = columns - 1; column >= 0; column -= step)
        for (int64_t row = 0; row < rows; row++)
            self->expected[count++] = self->input[row * columns + column];
    return check_array(self, nd_slice(nd_transpose(view), 0, -1, INT64_MIN, -step), count, 0);
}

/* Enough new ones that their cache is full, and forgetting, early in the warm-up. */
nd_status make_tables(client *self) {
    nd_array *table = NULL;
    for (int i = 0; i < 64; i++) {
        self->expected[0] = (double)draw(self, 0, INT32_MAX);
        table = nd_constant(self->rt, ND_F64, 1, self->expected, 0);
        if (!table) return nd_error_code();
    }
    return check_array(self, table, 1, 0);
}

nd_status fuse_chain(client *self) {
    int64_t count = draw_size(self, HOST_BITS);
    double scale = (double)draw(self, 2, 1 << 20), shift = (double)draw(self, 2, 1 << 20);
    draw_input(self, count);
    for (int64_t i = 0; i < count; i++)
        self->expected[i] = fabs(self->input[i] * scale + shift) - self->input[i] * self->input[i];
    nd_array *x = nd_from_host(self->rt, ND_F64, SHAPE(count), self->input);
    nd_array *line = nd_add(nd_mul(x, nd_scalar(self->rt, scale)), nd_scalar(self->rt, shift));
    return check_array(self, nd_sub(nd_abs(line), nd_square(x)), count, 0);
}

nd_status reduce(client *self) {
    int64_t shape[] = {1 + draw_size(self, 8), 1 + draw_size(self, 8)};
    int axis = (int)draw(self, 0, 1);
    int64_t count = shape[1 - axis];
    draw_input(self, shape[0] * shape[1]);
    memset(self->expected, 0, (size_t)count * sizeof(double));
    for (int64_t i = 0; i < shape[0] * shape[1]; i++)
        self->expected[axis ? i / shape[1] : i % shape[1]] += self->input[i];
    nd_array *sums =
        nd_sum_ex(nd_from_host(self->rt, ND_F64, 2, shape, self->input), 1, &axis, false);
    for (int64_t i = 1; i < count; i++) self->expected[i] += self->expected[i - 1];
    return check_array(self, nd_cumsum(sums), count, 0);
}
