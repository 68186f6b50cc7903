#include "nearest.h"

#include <nd/plugin/dtype_table.h>

/* A part costs a heap for each query, which it has to fill and which one step has to merge. */
enum { MOST_PARTS = 256, LEAST_GROUPS_IN_PART = 16, MOST_SPARE_HEAP_BYTES = 32 << 20 };
enum { PACKED_ALIGNMENT = 256 };
static const double most_bytes = 0x1p60;

static int64_t parts_of(int64_t count, int64_t each) { return (count + each - 1) / each; }

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

/* Near the golden section, which spreads any run of steps evenly. */
static int64_t scrambling_step(int64_t groups) {
    int64_t step = (int64_t)(0.618034 * (double)groups);
    while (common_divisor(groups, step) != 1) step++;
    return step;
}

/* Returns how many points it has with its padding, or -1 if they are too many. */
static int64_t place_set(nd_nearest_search *self, nd_packed_set *set, int64_t batch,
                         char *workspace) {
    set->groups = parts_of(set->given.rows, ND_NEAREST_GROUP);
    int64_t matrices = set->given.batch_stride ? batch : 1, rows = set->groups * ND_NEAREST_GROUP;
    int64_t element = (int64_t)nd_dtype_describe(set->given.dtype)->bytes;
    if ((double)matrices * (double)rows * (double)set->given.columns * (double)element > most_bytes)
        return -1;
    int64_t bytes = matrices * rows * set->given.columns * element;
    set->packed = workspace ? workspace + self->workspace_bytes : NULL;
    self->workspace_bytes += (size_t)(parts_of(bytes, PACKED_ALIGNMENT) * PACKED_ALIGNMENT);
    return matrices * rows;
}

bool nd_nearest_describe(const nd_call *call, int64_t wanted_steps, void *workspace,
                         nd_nearest_search *search) {
    const nd_operand *operands = call->operands;
    *search = (nd_nearest_search){.points.given = operands[ND_NEAREST_POINTS],
                                  .queries.given = operands[ND_NEAREST_QUERIES],
                                  .distances = operands[ND_NEAREST_DISTANCES],
                                  .indices = operands[ND_NEAREST_INDICES]};
    nd_dtype dtype = search->points.given.dtype;
    if ((dtype != ND_F32 && dtype != ND_F64) || search->points.given.columns > INT32_MAX)
        return false;
    int64_t *steps = search->steps, queries = call->batch * search->indices.rows;
    steps[ND_PACK_POINTS] = place_set(search, &search->points, call->batch, workspace);
    steps[ND_PACK_QUERIES] = place_set(search, &search->queries, call->batch, workspace);
    double heap_bytes = (double)queries * (double)search->indices.columns * sizeof(nd_neighbour);
    if (steps[ND_PACK_POINTS] < 0 || steps[ND_PACK_QUERIES] < 0 || heap_bytes > most_bytes)
        return false;

    int64_t groups = search->points.groups;
    search->steps_in_part = parts_of(search->indices.rows, ND_NEAREST_QUERIES_AT_ONCE);
    double parts = (double)wanted_steps / (double)(call->batch * search->steps_in_part);
    parts = fmin(fmin(parts, MOST_PARTS), 1 + MOST_SPARE_HEAP_BYTES / heap_bytes);
    search->parts = (int64_t)fmax(fmin(parts, (double)groups / LEAST_GROUPS_IN_PART), 1);
    search->group_step = scrambling_step(groups);
    steps[ND_SEARCH_PARTS] = call->batch * search->parts * search->steps_in_part;
    steps[ND_MERGE_PARTS] = queries;
    search->heaps = workspace ? (void *)((char *)workspace + search->workspace_bytes) : NULL;
    search->workspace_bytes +=
        (size_t)(queries * search->indices.columns * search->parts) * sizeof(nd_neighbour);
    return true;
}
