/* Large products in f32 and c64, as three products of f16 parts on the tensor cores of sm_90.
 *
 * Only the device learns whether the parts hold the operands well enough. So the next provider's
 * product always follows, with an alpha and a beta from the device that usually leave C as it is.
 */
#include "tuning/split.h"
#include "products/blas_launch.h"
#include "provider.h"
#include "route.h"
#include "split_parameters.h"

enum { TENSOR_CORE_ARCHITECTURE = 90, MOST_EXTENT = 1 << 26, MOST_TILES = 1 << 30 };

enum { NOTE_PLAIN_BYTES };

/* One of the batch, turned so that C is by rows, with the transpose of B. */
typedef struct split_product {
    nd_operand a, b, c;
    int options;
    int64_t inner, steps, row_tiles, column_tiles;
    nd_operand tiles, units, counts, plain; /* the workspace */
} split_product;

static int64_t parts_in(nd_dtype dtype) { return dtype == ND_C64 ? 2 : 1; }

static nd_operand take(char *workspace, size_t *used, nd_dtype dtype, int64_t rows,
                       int64_t columns) {
    nd_operand x = nd_view_packed(workspace ? workspace + *used : NULL, dtype, rows, columns);
    *used += nd_block_bytes(nd_view_bytes(x, 1));
    return x;
}

/* Returns the bytes of workspace that it takes. */
static size_t arrange(const nd_call *call, int64_t member, char *workspace, split_product *self) {
    nd_operand a = nd_view_member(call->operands[ND_BLAS_A], member);
    nd_operand b = nd_view_transposed(nd_view_member(call->operands[ND_BLAS_B], member));
    nd_operand c = nd_view_member(call->operands[ND_BLAS_C], member);
    bool turned = nd_row_pitch(&c) == 0;
    bool conjugates_a = call->flags & ND_BLAS_CONJUGATE_A,
         conjugates_b = call->flags & ND_BLAS_CONJUGATE_B;
    *self = (split_product){turned ? b : a, turned ? a : b, turned ? nd_view_transposed(c) : c,
                            .options =
                                ((turned ? conjugates_b : conjugates_a) ? ND_WITH_CONJUGATE_A : 0) |
                                ((turned ? conjugates_a : conjugates_b) ? ND_WITH_CONJUGATE_B : 0),
                            .inner = a.columns * parts_in(c.dtype)};
    self->steps = nd_blocks_for(self->inner, ND_SPLIT_TERMS);
    self->row_tiles = nd_blocks_for(self->c.rows, ND_SPLIT_LINES);
    self->column_tiles = nd_blocks_for(self->c.columns * parts_in(c.dtype), ND_SPLIT_LINES);
    int64_t line_tiles = self->row_tiles + self->column_tiles, lines = line_tiles * ND_SPLIT_LINES;
    size_t used = 0;
    self->tiles = take(workspace, &used, ND_I32, ND_SPLIT_TILE_BYTES / 4, line_tiles * self->steps);
    self->units = take(workspace, &used, ND_F32, lines, 1);
    self->counts = take(workspace, &used, ND_I32, lines / ND_SPLITTING_LINES, 1);
    self->plain = take(workspace, &used, c.dtype, 2, 1);
    return used;
}

static nd_call plain_call(const nd_call *call, int64_t member, const split_product *self) {
    nd_call plain = *call;
    plain.batch = 1;
    for (int i = ND_BLAS_A; i <= ND_BLAS_C; i++)
        plain.operands[i] = nd_view_member(call->operands[i], member);
    plain.operands[ND_BLAS_C].mode = ND_ACCESS_READ_WRITE;
    for (int i = 0; i < 2; i++) {
        plain.operands[ND_BLAS_ALPHA + i] = nd_view_read(nd_view_block(self->plain, i, 0, 1, 1));
        plain.operands[ND_BLAS_ALPHA + i].batch_stride = 0;
    }
    return plain;
}

static nd_kernel_name kernel_for(nd_kernel_id id, const nd_call *call) {
    return (nd_kernel_name){id, call->operands[ND_BLAS_C].dtype, 0};
}

static bool beats_the_vendor(const nd_device_info *device, const split_product *self) {
    int64_t tiles = self->row_tiles * self->column_tiles;
    return device->architecture == TENSOR_CORE_ARCHITECTURE &&
           self->inner >= ND_LEAST_SPLIT_INNER && self->c.rows >= ND_LEAST_SPLIT_SIDE &&
           self->c.columns >= ND_LEAST_SPLIT_SIDE &&
           tiles * ND_MOST_IDLE_RATIO >= device->multiprocessors &&
           tiles * self->steps >= ND_LEAST_SPLIT_STEPS;
}

/* Declining an alpha on the device also keeps the plain product from coming back here. */
static bool can_take(const nd_launcher *launcher, int device, const nd_call *call) {
    const nd_operand *a = &call->operands[ND_BLAS_A], *c = &call->operands[ND_BLAS_C];
    return call->routine == ND_BLAS_GEMM && (c->dtype == ND_F32 || c->dtype == ND_C64) &&
           (launcher->splits == ND_SPLIT_ALWAYS || a->columns * 2 >= ND_LEAST_SPLIT_INNER) &&
           launcher->splits != ND_SPLIT_NEVER && !call->lacks_workspace &&
           (call->wants_full_precision || !launcher->may_round) &&
           !(call->flags & ~(uint32_t)(ND_BLAS_CONJUGATE_A | ND_BLAS_CONJUGATE_B)) &&
           call->operands[ND_BLAS_ALPHA].dtype == ND_DTYPE_NONE &&
           (call->alpha[0] != 0 || call->alpha[1] != 0) && a->columns <= MOST_EXTENT &&
           c->rows <= MOST_EXTENT && c->columns <= MOST_EXTENT && nd_launcher_can_address(call) &&
           nd_launcher_has(launcher, device, kernel_for(ND_KERNEL_SPLIT_PRODUCT, call));
}

static nd_status supports(const nd_launcher *launcher, int device, const nd_call *call,
                          nd_plan *plan) {
    if (!can_take(launcher, device, call)) return ND_DECLINED;
    split_product self;
    size_t bytes = arrange(call, 0, NULL, &self);
    if (self.tiles.columns > MOST_TILES || self.row_tiles * self.column_tiles > MOST_TILES ||
        (launcher->splits == ND_SPLIT_AUTO &&
         !beats_the_vendor(&launcher->devices[device].info, &self)))
        return ND_DECLINED;
    for (int i = ND_BLAS_A; i <= ND_BLAS_C; i++) plan->layouts[i] = ND_LAYOUT_COLUMNS_OR_ROWS;
    plan->workspace_bytes = bytes;
    plan->recordable = true;
    return ND_OK;
}

static nd_call unplaced_plain_call(const nd_call *call) {
    split_product self;
    arrange(call, 0, NULL, &self);
    return plain_call(call, 0, &self);
}

static nd_status prepare(nd_launcher *launcher, nd_preparation *preparation, const nd_call *call,
                         const nd_plan *plan) {
    (void)plan;
    int device = preparation->device;
    ND_TRY(nd_launcher_prepare(launcher, device, kernel_for(ND_KERNEL_SPLIT_LINES, call)));
    ND_TRY(nd_launcher_prepare(launcher, device, kernel_for(ND_KERNEL_SPLIT_PRODUCT, call)));
    nd_call plain = unplaced_plain_call(call);
    return preparation->prepare_call(preparation, &plain);
}

static nd_status plan_plain(nd_context *context, const nd_call *call, nd_plan *plan) {
    nd_call plain = unplaced_plain_call(call);
    nd_plan needs = {.size = sizeof needs, .recordable = true};
    ND_TRY(context->plan_call(context, &plain, &needs));
    if (!needs.recordable || needs.host_workspace_bytes > 0) return ND_DECLINED;
    plan->notes[NOTE_PLAIN_BYTES] = needs.workspace_bytes;
    plan->workspace_bytes += needs.workspace_bytes;
    return ND_OK;
}

static nd_status launch_both(nd_launcher *launcher, const nd_context *context, const nd_call *call,
                             const split_product *self) {
    nd_kernel_launch launch = {
        .name = kernel_for(ND_KERNEL_SPLIT_LINES, call),
        .grid = {(unsigned)self->counts.rows},
        .numbers = {call->alpha[0], call->alpha[1], call->beta[0], call->beta[1]},
        .integers =
            {self->options, [ND_SPLIT_INNER] = (int)self->inner,
             [ND_SPLIT_STEPS] = (int)self->steps, [ND_SPLIT_ROW_TILES] = (int)self->row_tiles,
             [ND_SPLIT_COLUMN_TILES] = (int)self->column_tiles},
        .operands = {[ND_SPLIT_A] = self->a,
                     [ND_SPLIT_B] = self->b,
                     [ND_SPLIT_TILES] = self->tiles,
                     [ND_SPLIT_UNITS] = self->units,
                     [ND_SPLIT_COUNTS] = self->counts}};
    ND_TRY(nd_launcher_run(launcher, context, &launch));
    int64_t tiles = self->row_tiles * self->column_tiles;
    int blocks = launcher->devices[context->device].info.multiprocessors;
    launch.name.id = ND_KERNEL_SPLIT_PRODUCT;
    launch.grid[0] = (unsigned)(tiles < blocks ? tiles : blocks);
    launch.operands[ND_SPLIT_C] = self->c;
    launch.operands[ND_SPLIT_PLAIN] = self->plain;
    return nd_launcher_run(launcher, context, &launch);
}

static nd_status run(nd_launcher *launcher, nd_context *context, const nd_call *call,
                     const nd_plan *plan, const nd_workspace *workspace) {
    const nd_plan needs = {
        .size = sizeof needs, .workspace_bytes = plan->notes[NOTE_PLAIN_BYTES], .recordable = true};
    for (int64_t member = 0; member < call->batch; member++) {
        split_product self;
        size_t used = arrange(call, member, workspace->device, &self);
        ND_TRY(launch_both(launcher, context, call, &self));
        nd_call plain = plain_call(call, member, &self);
        nd_workspace rest = {.device = (char *)workspace->device + used};
        nd_status status = context->run_call(context, &plain, &needs, &rest);
        /* C may have changed, so the call cannot be handed back. */
        if (status == ND_DECLINED)
            return launcher->services->fail(
                ND_ERROR_MODULE, "a BLAS provider planned a product and then declined it");
        ND_TRY(status);
    }
    return ND_OK;
}

const nd_route nd_split_route = {supports, prepare, plan_plain, run};
