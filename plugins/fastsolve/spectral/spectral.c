/* Eigh and the SVD of batches of middling matrices: a reduction to a real band, divide and conquer
 * on that, and a back-transformation of its vectors. Nothing waits for the device. */
#include "tuning/spectral.h"
#include "forms.h"
#include "provider.h"
#include "route.h"
#include "stages.h"
#include "views.h"

#include <nd/plugin/solvers.h>

/* A chunk's matrices are one extent of a grid, and its workspace a share of the device's memory. */
enum { MOST_CHUNK_MATRICES = 65535, MEMORY_SHARE = 32 };

enum { NOTE_CHUNK };

/* A call, whichever of the two routines it is. For eigh, `right` has the eigenvectors. */
typedef struct problem {
    bool svd, with_vectors;
    nd_dtype real;
    nd_operand a, values, left, right, info;
} problem;

/* The last two are the back-transformations. */
enum { REDUCE, MERGE, STRIPS, BACK_RIGHT, BACK_LEFT, STAGES };

/* The workspace. Eigh has its reflectors in LEFT, and its triangle in RIGHT. */
enum { LEFT, RIGHT, BAND, RECORDS, BAND_LEFT, BAND_RIGHT, PHASES, PARTS };

static problem problem_of(const nd_call *call) {
    const nd_operand *x = call->operands;
    problem p = {.svd = call->routine == ND_LAPACK_SVD, .a = x[0]};
    p.values = x[p.svd ? ND_SVD_S : ND_EIGH_VALUES];
    p.info = x[p.svd ? ND_SVD_INFO : ND_EIGH_INFO];
    p.right = p.svd ? nd_view_transposed(x[ND_SVD_VH]) : x[ND_EIGH_VECTORS];
    if (p.svd) p.left = x[ND_SVD_U];
    p.with_vectors = p.right.dtype != ND_DTYPE_NONE;
    p.real = p.values.dtype;
    return p;
}

static int stages_of(const problem *p) {
    return !p->with_vectors ? STRIPS : p->svd ? STAGES : BACK_LEFT;
}

/* The first variant that takes the matrix and fits the chip, or one that does not exist. */
static nd_kernel_name kernel_for(const nd_launcher *launcher, int device, const problem *p,
                                 int stage) {
    static const nd_kernel_id ids[STAGES][2] = {
        [REDUCE] = {ND_KERNEL_TRIDIAGONALISE, ND_KERNEL_BIDIAGONALISE},
        [MERGE] = {ND_KERNEL_EIGH_MERGE, ND_KERNEL_SVD_MERGE},
        [STRIPS] = {ND_KERNEL_EIGH_STRIPS, ND_KERNEL_SVD_STRIPS},
        [BACK_RIGHT] = {ND_KERNEL_BACK_TRANSFORM, ND_KERNEL_BACK_TRANSFORM},
        [BACK_LEFT] = {ND_KERNEL_BACK_TRANSFORM, ND_KERNEL_BACK_TRANSFORM}};
    int64_t order = stage == REDUCE || stage == BACK_LEFT ? p->a.rows : p->a.columns;
    nd_kernel_name name = {ids[stage][p->svd],
                           stage == MERGE || stage == STRIPS ? p->real : p->a.dtype, 0};
    while (nd_kernel_exists(name) &&
           (nd_spectral_order(name.variant) < order || !nd_launcher_has(launcher, device, name)))
        name.variant++;
    return name;
}

static int64_t round_up(int64_t x, int64_t unit) { return (x + unit - 1) / unit * unit; }

static nd_operand packed(bool wanted, nd_dtype dtype, int64_t rows, int64_t columns) {
    return wanted ? nd_view_packed(NULL, dtype, rows, columns) : ND_NO_OPERAND;
}

/* Returns the bytes for that many matrices. `base` is NULL while planning. */
static size_t lay_out(const problem *p, int64_t matrices, char *base, nd_operand parts[PARTS]) {
    int64_t m = p->a.rows, n = p->a.columns,
            sector = ND_SECTOR_BYTES / nd_spectral_bytes(p->a.dtype);
    int64_t side = ND_LINE_BYTES / nd_spectral_bytes(p->a.dtype), squares = nd_blocks_for(n, side);
    int64_t levels = nd_merge_levels(n + p->svd), strip_rows = round_up(n, ND_STRIP_ROWS);
    bool both_sides = p->svd && p->with_vectors;
    parts[LEFT] = packed(true, p->a.dtype, round_up(m, sector), n);
    parts[RIGHT] =
        p->svd ? packed(both_sides, p->a.dtype, round_up(n, sector), n)
               : packed(n > ND_LEAST_ORDER, p->a.dtype, side * side, squares * (squares + 1) / 2);
    parts[BAND] = packed(true, p->real, n, ND_BAND_COLUMNS);
    parts[RECORDS] = packed(p->with_vectors, p->real, ND_RECORD_REALS * n, levels + 1);
    parts[BAND_LEFT] = packed(both_sides, p->real, strip_rows, n);
    parts[BAND_RIGHT] = packed(p->with_vectors, p->real, strip_rows, n);
    parts[PHASES] = packed(both_sides, p->a.dtype, n, 1);
    size_t used = 0;
    for (nd_operand *part = parts; part < parts + PARTS; part++) {
        if (part->dtype == ND_DTYPE_NONE) continue;
        if (base) part->data = base + used;
        used += nd_block_bytes(nd_view_bytes(*part, matrices));
    }
    return used;
}

/* Whether the matrices are within a limit for a lone one, times the length of the batch. */
static bool is_within(const nd_crossover *limit, const nd_device_info *device,
                      const nd_call *call) {
    const nd_operand *a = &call->operands[0];
    double order = (double)(call->batch * nd_crossover_on(limit, device, a->dtype));
    return (double)(a->rows * a->columns) <= order * order;
}

bool nd_spectral_beats_vendor(const nd_device_info *device, const nd_call *call) {
    const nd_operand *a = &call->operands[0];
    if (call->routine == ND_LAPACK_SVD) return is_within(&nd_most_lone_svd_order, device, call);
    return is_within(&nd_most_lone_eigh_order, device, call) &&
           a->rows <= nd_crossover_on(&nd_most_eigh_order, device, a->dtype);
}

static bool is_left_to_gram_route(const nd_launcher *launcher, int device, const nd_call *call) {
    return !is_within(&nd_least_gram_svd_order, &launcher->devices[device].info, call) &&
           nd_large_route.supports(launcher, device, call, &(nd_plan){0}) == ND_OK;
}

nd_status nd_spectral_plan(const nd_launcher *launcher, int device, const nd_call *call,
                           nd_plan *plan) {
    const nd_device_info *info = &launcher->devices[device].info;
    problem p = problem_of(call);
    for (int stage = 0; stage < stages_of(&p); stage++)
        if (!nd_kernel_exists(kernel_for(launcher, device, &p, stage))) return ND_DECLINED;

    nd_operand parts[PARTS];
    int64_t most = (int64_t)(info->total_bytes / MEMORY_SHARE / lay_out(&p, 1, NULL, parts));
    most = most < 1 ? 1 : most > MOST_CHUNK_MATRICES ? MOST_CHUNK_MATRICES : most;
    int64_t chunk = nd_blocks_for(call->batch, nd_blocks_for(call->batch, most));
    plan->notes[NOTE_CHUNK] = (uint64_t)chunk;
    plan->workspace_bytes = lay_out(&p, chunk, NULL, parts);
    plan->recordable = plan->writes_nan = plan->fixes_signs = true;
    return ND_OK;
}

static nd_status supports(const nd_launcher *launcher, int device, const nd_call *call,
                          nd_plan *plan) {
    if ((call->routine != ND_LAPACK_EIGH && call->routine != ND_LAPACK_SVD) || call->flags != 0 ||
        !nd_launcher_can_address(call) || nd_is_lowered_spectral_call(launcher, call) ||
        !nd_spectral_beats_vendor(&launcher->devices[device].info, call) ||
        is_left_to_gram_route(launcher, device, call))
        return ND_DECLINED;
    return nd_spectral_plan(launcher, device, call, plan);
}

static nd_status prepare(nd_launcher *launcher, nd_preparation *preparation, const nd_call *call,
                         const nd_plan *plan) {
    (void)plan;
    problem p = problem_of(call);
    for (int stage = 0; stage < stages_of(&p); stage++)
        ND_TRY(nd_launcher_prepare(launcher, preparation->device,
                                   kernel_for(launcher, preparation->device, &p, stage)));
    return ND_OK;
}

static nd_kernel_launch back_transformation(const problem *p, const nd_operand *parts, bool is_left,
                                            unsigned columns_per_block, unsigned matrices) {
    nd_operand target = is_left ? p->left : p->right;
    nd_vector_kind kind = is_left ? ND_LEFT_VECTORS : p->svd ? ND_RIGHT_VECTORS : ND_EIGENVECTORS;
    return (nd_kernel_launch){
        .grid = {nd_blocks_for(target.columns, columns_per_block), matrices},
        .integers = {(int)kind},
        .operands = {[ND_BACK_REFLECTORS] =
                         nd_view_read(parts[kind == ND_RIGHT_VECTORS ? RIGHT : LEFT]),
                     [ND_BACK_SOURCE] = nd_view_read(parts[is_left ? BAND_LEFT : BAND_RIGHT]),
                     [ND_BACK_TARGET] = target,
                     [ND_BACK_PHASES] = parts[PHASES],
                     [ND_BACK_INFO] = nd_view_read(p->info)}};
}

/* The grid and the operands. `covered` is the rows or columns of vectors that a block makes. */
static nd_kernel_launch launch_of(const problem *p, const nd_operand *parts, int stage,
                                  unsigned covered, unsigned matrices) {
    switch (stage) {
    case REDUCE:
        return (nd_kernel_launch){.grid = {matrices},
                                  .operands = {[ND_REDUCE_A] = p->a,
                                               [ND_REDUCE_LEFT] = parts[LEFT],
                                               [ND_REDUCE_RIGHT] = parts[RIGHT],
                                               [ND_REDUCE_BAND] = parts[BAND],
                                               [ND_REDUCE_INFO] = p->info}};
    case MERGE:
        return (nd_kernel_launch){.grid = {matrices},
                                  .operands = {[ND_MERGE_BAND] = nd_view_read(parts[BAND]),
                                               [ND_MERGE_VALUES] = p->values,
                                               [ND_MERGE_RECORDS] = parts[RECORDS]}};
    case STRIPS:
        return (nd_kernel_launch){
            .grid = {nd_blocks_for(p->a.columns, covered), matrices, p->svd ? 2 : 1},
            .operands = {[ND_STRIPS_RECORDS] = nd_view_read(parts[RECORDS]),
                         [ND_STRIPS_RIGHT] = parts[BAND_RIGHT],
                         [ND_STRIPS_LEFT] = parts[BAND_LEFT]}};
    default: return back_transformation(p, parts, stage == BACK_LEFT, covered, matrices);
    }
}

static void skip_matrices(problem *p, int64_t count) {
    nd_operand *all[] = {&p->a, &p->values, &p->left, &p->right, &p->info};
    for (size_t i = 0; i < ND_COUNT(all); i++) *all[i] = nd_view_member(*all[i], count);
}

static nd_status run(nd_launcher *launcher, nd_context *context, const nd_call *call,
                     const nd_plan *plan, const nd_workspace *workspace) {
    int64_t chunk = (int64_t)plan->notes[NOTE_CHUNK];
    for (int64_t done = 0; done < call->batch; done += chunk) {
        int64_t matrices = call->batch - done < chunk ? call->batch - done : chunk;
        problem p = problem_of(call);
        skip_matrices(&p, done);
        nd_operand parts[PARTS];
        (void)lay_out(&p, chunk, workspace->device, parts);
        for (int stage = 0; stage < stages_of(&p); stage++) {
            nd_kernel_name name = kernel_for(launcher, context->device, &p, stage);
            nd_kernel_launch launch =
                launch_of(&p, parts, stage, nd_kernel_form_of(name).columns, (unsigned)matrices);
            launch.name = name;
            launch.batch = matrices;
            ND_TRY(nd_launcher_run(launcher, context, &launch));
        }
    }
    return ND_OK;
}

const nd_route nd_spectral_route = {.supports = supports, .prepare = prepare, .run = run};
