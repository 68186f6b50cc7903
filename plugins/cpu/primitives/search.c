#include "cpu_primitives.h"

#include "primitives/sort_lines.h"
#include "thread_pool.h"

enum { CHUNK_VALUES = 1 << 12 };

static void search_chunk(void *shared, int slot, int64_t chunk) {
    (void)slot;
    const nd_search search = *(const nd_search *)shared;
    for (int64_t at = chunk * CHUNK_VALUES; at < (chunk + 1) * CHUNK_VALUES && at < search.count;
         at++)
        nd_search_one(&search, at);
}

static nd_status supports(void *pool, int device, const nd_call *call, nd_plan *plan) {
    (void)pool, (void)device, (void)plan;
    nd_search search;
    return nd_search_describe(call, &search) ? ND_OK : ND_DECLINED;
}

static nd_status run(void *pool, nd_context *context, const nd_call *call, const nd_plan *plan,
                     const nd_workspace *workspace) {
    (void)context, (void)plan, (void)workspace;
    nd_search search;
    if (!nd_search_describe(call, &search)) return ND_DECLINED;
    int64_t chunks = (search.count - 1) / CHUNK_VALUES + 1, limit = nd_thread_pool_limit(pool);
    nd_thread_pool_run(pool, (int)(chunks < limit ? chunks : limit), search_chunk, &search, chunks);
    return ND_OK;
}

const nd_primitive_row nd_cpu_search = {ND_PRIMITIVE_SEARCH, supports, run};
