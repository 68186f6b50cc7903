#include "aggregate.h"

#include "engine.h"
#include "jobs.h"

typedef struct shares {
    const nd_aggregate_call *call;
    int64_t chains; /* in each task */
} shares;

static void run_share(void *job, int slot, int64_t index) {
    const shares *self = job;
    const nd_aggregate_call *call = self->call;
    void (*run_chain)(const nd_aggregate_call *, uint32_t, uint32_t) =
        call->dtype == ND_F16   ? nd_run_chain_f16
        : call->dtype == ND_F32 ? nd_run_chain_f32
                                : nd_run_chain_f64;
    int64_t first = index * self->chains;
    for (int64_t chain = first; chain < first + self->chains && chain < call->chain_count; chain++)
        run_chain(call, (uint32_t)chain, (uint32_t)slot);
}

void nd_run_aggregate(nd_thread_pool *pool, const nd_aggregate_call *call) {
    /* A race is undefined in C, so chains that would race run in turn. */
    int threads = call->chains_race ? 1 : nd_deserved_threads(pool, call->work);
    if ((uint32_t)threads > call->seat_count) threads = (int)call->seat_count;
    shares self = {call,
                   threads > 1 ? nd_task_size(call->chain_count, threads) : call->chain_count};
    nd_thread_pool_run(pool, threads, run_share, &self,
                       nd_divide_up(call->chain_count, self.chains));
}
