/* Large products in f32 and c64, as three products of f16 parts on the tensor cores of sm_90. Only
 * the device learns where the parts hold the operands well enough, so a plain product of the rest
 * follows. */
#include "tuning/split.h"
#include "products/blas_launch.h"
#include "provider.h"
#include "route.h"
#include "split_parameters.h"

enum { TENSOR_CORE_ARCHITECTURE = 90, MOST_EXTENT = 1 << 26, MOST_TILES = 1 << 26 };

_Static_assert((int)ND_SPLIT_PLAIN == ND_ACCURACY_PLAIN &&
                   (int)ND_SPLIT_UNLESS_GRADED == ND_ACCURACY_UNLESS_GRADED &&
                   (int)ND_SPLIT_NORMWISE == ND_ACCURACY_NORMWISE,
               "the kernels are given the call's accuracy");

static const nd_kernel_id kernels[] = {ND_KERNEL_SPLIT_LINES, ND_KERNEL_SPLIT_PRODUCT,
                                       ND_KERNEL_PLAIN_PRODUCT};

/* One of the batch, turned so that C is by rows, with the transpose of B. */
typedef struct split_product {
    nd_kernel_launch launch; /* but for its kernel and grid */
    int64_t inner, steps, row_tiles, column_tiles;
} split_product;

static int64_t parts_in(nd_dtype dtype) { return dtype == ND_C64 ? 2 : 1; }

static nd_kernel_name kernel_for(nd_kernel_id id, const nd_call *call) {
    return (nd_kernel_name){id, call->operands[ND_BLAS_C].dtype, 0};
}

/* Returns the bytes of workspace that it takes. */
static size_t arrange(const nd_call *call, int64_t member, char *workspace, split_product *self) {
    self->launch = nd_blas_launch(kernel_for(kernels[0], call), call);
    self->launch.batch = 1;
    nd_operand *x = self->launch.operands;
    for (int i = ND_SPLIT_A; i <= ND_SPLIT_C; i++) x[i] = nd_view_member(x[i], member);
    nd_orient_product(&self->launch);
    x[ND_SPLIT_B] = nd_view_transposed(x[ND_SPLIT_B]);
    const nd_operand *c = &x[ND_SPLIT_C];
    self->inner = x[ND_SPLIT_A].columns * parts_in(c->dtype);
    self->steps = nd_blocks_for(self->inner, ND_SPLIT_TERMS);
    self->row_tiles = nd_blocks_for(c->rows, ND_SPLIT_LINES);
    self->column_tiles = nd_blocks_for(c->columns * parts_in(c->dtype), ND_SPLIT_LINES);
    int64_t line_tiles = self->row_tiles + self->column_tiles, lines = line_tiles * ND_SPLIT_LINES;
    int64_t fact_bytes = lines * (int64_t)sizeof(nd_line_facts) +
                         self->row_tiles * self->column_tiles * (int64_t)sizeof(nd_tile_verdict);
    x[ND_SPLIT_TILES] =
        nd_view_packed(workspace, ND_I32, ND_SPLIT_TILE_BYTES / 4, line_tiles * self->steps);
    size_t used = nd_view_bytes(x[ND_SPLIT_TILES], 1);
    x[ND_SPLIT_FACTS] =
        nd_view_packed(workspace ? workspace + used : NULL, ND_I32, fact_bytes / 4, 1);
    return used + (size_t)fact_bytes;
}

static int64_t least_inner(const nd_call *call) {
    return call->accuracy == ND_ACCURACY_PLAIN ? ND_LEAST_SPLIT_INNER : ND_LEAST_SOLVER_SPLIT_INNER;
}

static bool beats_the_vendor(const nd_device_info *device, const nd_call *call,
                             const split_product *self) {
    const nd_operand *c = &call->operands[ND_BLAS_C];
    int64_t tiles = self->row_tiles * self->column_tiles;
    return device->architecture == TENSOR_CORE_ARCHITECTURE && self->inner >= least_inner(call) &&
           c->rows >= ND_LEAST_SPLIT_SIDE && c->columns >= ND_LEAST_SPLIT_SIDE &&
           tiles * 100 >= device->multiprocessors * (int64_t)ND_LEAST_BUSY_PERCENT &&
           tiles * self->steps >= ND_LEAST_SPLIT_STEPS;
}

static bool can_take(const nd_launcher *launcher, int device, const nd_call *call) {
    const nd_operand *a = &call->operands[ND_BLAS_A], *c = &call->operands[ND_BLAS_C];
    return call->routine == ND_BLAS_GEMM && (c->dtype == ND_F32 || c->dtype == ND_C64) &&
           (launcher->splits == ND_SPLIT_ALWAYS || a->columns * 2 >= least_inner(call)) &&
           launcher->splits != ND_SPLIT_NEVER && !call->lacks_workspace &&
           (call->wants_full_precision || !launcher->may_round) &&
           !(call->flags & ~(uint32_t)(ND_BLAS_CONJUGATE_A | ND_BLAS_CONJUGATE_B)) &&
           a->columns <= MOST_EXTENT && c->rows <= MOST_EXTENT && c->columns <= MOST_EXTENT &&
           nd_launcher_can_address(call) &&
           nd_launcher_has(launcher, device, kernel_for(ND_KERNEL_SPLIT_PRODUCT, call));
}

static nd_status supports(const nd_launcher *launcher, int device, const nd_call *call,
                          nd_plan *plan) {
    if (!can_take(launcher, device, call)) return ND_DECLINED;
    split_product self;
    size_t bytes = arrange(call, 0, NULL, &self);
    if (self.launch.operands[ND_SPLIT_TILES].columns > MOST_TILES ||
        self.row_tiles * self.column_tiles > MOST_TILES ||
        (launcher->splits == ND_SPLIT_AUTO &&
         !beats_the_vendor(&launcher->devices[device].info, call, &self)))
        return ND_DECLINED;
    plan->layouts[ND_BLAS_C] = ND_LAYOUT_COLUMNS_OR_ROWS;
    plan->workspace_bytes = bytes + ND_SPLIT_TILE_BYTES; /* to align the tiles */
    plan->recordable = true;
    return ND_OK;
}

static nd_status prepare(nd_launcher *launcher, nd_preparation *preparation, const nd_call *call,
                         const nd_plan *plan) {
    (void)plan;
    for (size_t i = 0; i < ND_COUNT(kernels); i++)
        ND_TRY(nd_launcher_prepare(launcher, preparation->device, kernel_for(kernels[i], call)));
    return ND_OK;
}

static nd_status multiply(nd_launcher *launcher, const nd_context *context, const nd_call *call,
                          const split_product *self) {
    nd_kernel_launch launch = self->launch;
    launch.integers[ND_SPLIT_ACCURACY] = (int)call->accuracy;
    launch.integers[ND_SPLIT_INNER] = (int)self->inner;
    launch.integers[ND_SPLIT_STEPS] = (int)self->steps;
    launch.integers[ND_SPLIT_ROW_TILES] = (int)self->row_tiles;
    launch.integers[ND_SPLIT_COLUMN_TILES] = (int)self->column_tiles;
    int64_t tiles = self->row_tiles * self->column_tiles;
    int64_t resident = launcher->devices[context->device].info.multiprocessors;
    const int64_t blocks[] = {(self->row_tiles + self->column_tiles) *
                                  (ND_SPLIT_LINES / ND_SPLITTING_LINES),
                              tiles < resident ? tiles : resident, tiles};
    for (size_t i = 0; i < ND_COUNT(kernels); i++) {
        launch.name.id = kernels[i];
        launch.grid[0] = (unsigned)blocks[i];
        ND_TRY(nd_launcher_run(launcher, context, &launch));
    }
    return ND_OK;
}

static nd_status run(nd_launcher *launcher, nd_context *context, const nd_call *call,
                     const nd_plan *plan, const nd_workspace *workspace) {
    (void)plan;
    /* A tile is one bulk copy. If that spans two of the allocator's pages, each of which is a
     * mapping of its own, compute-sanitizer takes it for an overrun. */
    char *tiles = (char *)workspace->device + -(uintptr_t)workspace->device % ND_SPLIT_TILE_BYTES;
    for (int64_t member = 0; member < call->batch; member++) {
        split_product self;
        arrange(call, member, tiles, &self);
        ND_TRY(multiply(launcher, context, call, &self));
    }
    return ND_OK;
}

const nd_route nd_split_route = {.supports = supports, .prepare = prepare, .run = run};
