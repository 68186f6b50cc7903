#include "cpu_fastsolve.h"

#include "kernel.h"
#include "provider.h"
#include "routines/routine_table.h"
#include "thread_pool.h"

#include <fenv.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    UNITS = 2,
    VECTOR_ALIGNMENT = 64,
    STACK_SCRATCH_BYTES = 1 << 14, /* so that a small call needs no workspace */
    CYCLES_PER_NANOSECOND = 3,
    LONG_GROUP_CYCLES = 20000,
    TASKS_PER_THREAD = 8
};

typedef struct instruction_set {
    const char *name;
    const nd_simd_row *rows[ND_PRECISIONS][UNITS];
} instruction_set;

#define DECLARE_SET(isa)                                                                           \
    ND_SIMD_TABLES(isa, f32);                                                                      \
    ND_SIMD_TABLES(isa, f64);                                                                      \
    ND_SIMD_TABLES(isa, c64);                                                                      \
    ND_SIMD_TABLES(isa, c128)
#define TABLES(isa, dtype)                                                                         \
    { nd_linear_rows_##isa##_##dtype, nd_spectral_rows_##isa##_##dtype }
#define SET(isa)                                                                                   \
    {                                                                                              \
#isa, { TABLES(isa, f32), TABLES(isa, f64), TABLES(isa, c64), TABLES(isa, c128) }          \
    }

/* In the order of the choices of cpu.instruction_set. */
enum { BASELINE, AVX2, AVX512 };

DECLARE_SET(baseline);
DECLARE_SET(avx2);
DECLARE_SET(avx512);

static const instruction_set sets[] = {
    SET(baseline),
#if ND_SIMD_SETS > 1
    SET(avx2),
#endif
#if ND_SIMD_SETS > 2
    SET(avx512),
#endif
};

static int best_set_up_to(int64_t ceiling) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return BASELINE;
    bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return (int)nd_smaller(ceiling, has_avx512 ? ND_SIMD_SETS - 1 : AVX2);
#else
    (void)ceiling;
    return BASELINE;
#endif
}

typedef struct fastsolve {
    nd_thread_pool *pool;
    int set;
} fastsolve;

/* What the plan's notes hold. */
typedef struct choice {
    nd_simd_plan simd;
    int threads;
} choice;

_Static_assert(sizeof(choice) <= sizeof((nd_plan *)0)->notes, "a choice fits in the notes");

static int64_t group_count(const nd_simd_plan *plan) {
    return (plan->items - 1) / plan->group_size + 1;
}

static bool plan_with(int set, const nd_call *call, nd_simd_plan *plan) {
    *plan = (nd_simd_plan){.items = call->batch};
    for (int unit = 0; unit < UNITS; unit++)
        for (const nd_simd_row *row = sets[set].rows[nd_precision(call->operands[0].dtype)][unit];
             row->plan; row++)
            if (row->routine == call->routine)
                return (call->flags & ~row->flags) == 0 && row->plan(call, plan);
    return false;
}

static int threads_for(const fastsolve *self, const nd_simd_plan *plan) {
    int64_t groups = group_count(plan);
    double nanoseconds = plan->cycles * (double)groups / CYCLES_PER_NANOSECOND;
    return (int)nd_smaller(groups, nd_thread_pool_deserved(self->pool, nanoseconds));
}

/* Groups of half the width are quicker when they fill more of their lanes, or more threads. */
static void consider_narrower(const fastsolve *self, const nd_call *call, nd_simd_plan *plan) {
    if (self->set != AVX512 || plan->group_size == 1 || plan->cycles < LONG_GROUP_CYCLES) return;
    nd_simd_plan narrower;
    if ((2 * plan->items <= plan->group_size ||
         2 * group_count(plan) <= nd_thread_pool_limit(self->pool)) &&
        plan_with(self->set - 1, call, &narrower) && narrower.group_size > 1)
        *plan = narrower;
}

static nd_status supports(void *state, int device, const nd_call *call, nd_plan *plan) {
    (void)device;
    const fastsolve *self = state;
    choice chosen;
    nd_dtype dtype = call->operands[0].dtype;
    if (dtype < ND_F32 || dtype > ND_C128 || !plan_with(self->set, call, &chosen.simd))
        return ND_DECLINED;
    consider_narrower(self, call, &chosen.simd);
    chosen.threads = threads_for(self, &chosen.simd);
    if (chosen.simd.scratch_bytes > STACK_SCRATCH_BYTES) {
        if (call->lacks_workspace) return ND_DECLINED;
        chosen.simd.scratch_bytes = nd_align_workspace(chosen.simd.scratch_bytes);
        plan->workspace_bytes =
            chosen.simd.scratch_bytes * (size_t)chosen.threads + VECTOR_ALIGNMENT;
    }
    plan->recordable = !chosen.simd.may_hand_back;
    plan->writes_nan = chosen.simd.writes_nan;
    plan->fixes_signs = chosen.simd.fixes_signs;
    memcpy(plan->notes, &chosen, sizeof chosen);
    return ND_OK;
}

typedef struct batch {
    nd_call call; /* first, for nd_simd_hand_back */
    nd_simd_plan plan;
    char *scratch; /* of all the slots, or NULL if it is on their stacks */
    int64_t tasks;
    atomic_bool handed_back;
} batch;

void nd_simd_hand_back(const nd_call *call) { ((batch *)call)->handed_back = true; }

static void run_task(void *shared, int slot, int64_t task) {
    const batch *self = shared;
    const nd_simd_plan plan = self->plan;
    _Alignas(VECTOR_ALIGNMENT) char on_stack[STACK_SCRATCH_BYTES];
    char *scratch = self->scratch ? self->scratch + (size_t)slot * plan.scratch_bytes : on_stack;
    int64_t groups = group_count(&plan), end = groups * (task + 1) / self->tasks;
    for (int64_t group = groups * task / self->tasks; group < end; group++) {
        int64_t first = group * plan.group_size;
        plan.kernel(&self->call,
                    (nd_group){first, (int)nd_smaller(plan.items - first, plan.group_size)},
                    scratch);
    }
}

/* Far quicker than asking for the whole environment. */
static bool traps_exceptions(void) {
#if defined(__x86_64__)
    enum { ALL_MASKED = 0x1f80 };
    return (__builtin_ia32_stmxcsr() & ALL_MASKED) != ALL_MASKED;
#elif defined(__aarch64__)
    enum { ANY_ENABLED = 0x9f00 };
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control & ANY_ENABLED;
#else
    return true;
#endif
}

static nd_status run(void *state, nd_context *context, const nd_call *call, const nd_plan *plan,
                     const nd_workspace *workspace) {
    (void)context;
    const fastsolve *self = state;
    choice chosen;
    memcpy(&chosen, plan->notes, sizeof chosen);
    batch all = {.call = *call, .plan = chosen.simd, .tasks = 1};
    if (plan->workspace_bytes)
        all.scratch =
            (char *)workspace->device + (-(uintptr_t)workspace->device % VECTOR_ALIGNMENT);
    /* Lanes that are idle divide by 0, which must not stop a host that traps that. */
    fenv_t hosts;
    bool holds = traps_exceptions() && feholdexcept(&hosts) == 0;
    if (chosen.threads == 1) {
        run_task(&all, 0, 0);
    } else {
        all.tasks = nd_smaller(group_count(&all.plan), (int64_t)chosen.threads * TASKS_PER_THREAD);
        nd_thread_pool_run(self->pool, chosen.threads, run_task, &all, all.tasks);
    }
    if (holds) fesetenv(&hosts);
    return all.handed_back ? ND_DECLINED : ND_OK;
}

static nd_status open_provider(const nd_services *services, void **state) {
    int64_t threads, ceiling;
    ND_TRY(nd_read_number(services, "cpu.threads", &threads));
    ND_TRY(nd_read_number(services, "cpu.instruction_set", &ceiling));
    fastsolve *self = malloc(sizeof *self);
    nd_thread_pool *pool = self ? nd_thread_pool_open((int)threads) : NULL;
    if (!pool) {
        free(self);
        return nd_no_memory(services);
    }
    *self = (fastsolve){pool, best_set_up_to(ceiling)};
    *state = self;
    return ND_OK;
}

static void close_provider(void *state) {
    nd_thread_pool_close(((fastsolve *)state)->pool);
    free(state);
}

static nd_status visit_properties(void *state, nd_property_visitor visit, void *user) {
    nd_visit_text(visit, user, "solvers.instructionSet", sets[((fastsolve *)state)->set].name);
    return ND_OK;
}

static const nd_routine_vtable vtable = {.size = sizeof vtable, .supports = supports, .run = run};

const nd_provider nd_cpu_fastsolve_products = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_BLAS,
    .name = "simd-products",
    .family = "cpu",
    .summary = "products and triangular solves of small matrices, on the thread pool",
    .vtable = &vtable,
    .open = open_provider,
    .close = close_provider,
};

const nd_provider nd_cpu_fastsolve_solvers = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_LAPACK,
    .name = "simd-solvers",
    .family = "cpu",
    .summary = "solvers of small matrices, many at a time in each vector, on the thread pool",
    .vtable = &vtable,
    .open = open_provider,
    .close = close_provider,
    .properties = visit_properties,
};
