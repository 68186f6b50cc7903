#include "host_library.h"

#include "provider.h"
#include "spread.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static const char default_library[] = "libopenblas.so.0";

static nd_host_function find(const nd_host_library *library, const char *name) {
    return (nd_host_function)dlsym(library->handle, name);
}

int nd_host_threads(const nd_host_library *library) {
    if (!library->get_threads) return 1;
    return library->is_blis ? (int)((int64_t(*)(void))library->get_threads)()
                            : ((int (*)(void))library->get_threads)();
}

void nd_host_set_threads(const nd_host_library *library, int count) {
    if (!library->set_threads) return;
    if (library->is_blis)
        ((void (*)(int64_t))library->set_threads)(count);
    else
        ((void (*)(int))library->set_threads)(count);
}

/* Both vendors keep one count for the whole process, so the runtime that loads last decides. */
static void take_over_threads(nd_host_library *library) {
    bool blis = library->is_blis = !find(library, "openblas_set_num_threads");
    library->get_threads =
        find(library, blis ? "bli_thread_get_num_threads" : "openblas_get_num_threads");
    library->set_threads =
        find(library, blis ? "bli_thread_set_num_threads" : "openblas_set_num_threads");
    nd_host_set_threads(library, nd_thread_pool_limit(library->pool));
}

/* The library is never unloaded: it may have started threads. */
static nd_status load_now(nd_host_library *library) {
    const nd_services *services = library->services;
    const nd_host_interface *interface = library->interface;
    library->handle = dlopen(library->name, RTLD_LAZY | RTLD_LOCAL);
    if (!library->handle)
        return services->fail(ND_ERROR_MODULE, "%s.%s: cannot open %s", services->backend,
                              interface->option, dlerror());
    for (size_t i = 0; i < interface->symbol_count; i++)
        for (int precision = 0; precision < ND_PRECISIONS; precision++) {
            const char *symbol = interface->symbols[i][precision];
            if (!(library->functions[i][precision] = find(library, symbol)))
                return services->fail(ND_ERROR_MODULE, "%s.%s: %s has no routine %s",
                                      services->backend, interface->option, library->name, symbol);
        }
    take_over_threads(library);
    atomic_store_explicit(&library->loaded, true, memory_order_release);
    return ND_OK;
}

static nd_status load(nd_host_library *library) {
    if (atomic_load_explicit(&library->loaded, memory_order_acquire)) return ND_OK;
    pthread_mutex_lock(&library->loading);
    nd_status status = library->loaded ? ND_OK : load_now(library);
    pthread_mutex_unlock(&library->loading);
    return status;
}

static nd_status read_own_option(const nd_services *services, const char *name,
                                 nd_option_value *value) {
    char key[128];
    snprintf(key, sizeof key, "%s.%s", services->backend, name);
    return nd_read_option(services, key, value);
}

nd_status nd_host_library_open(const nd_services *services, const nd_host_interface *interface,
                               void **state) {
    nd_option_value name, threads;
    ND_TRY(read_own_option(services, interface->option, &name));
    ND_TRY(read_own_option(services, "threads", &threads));
    nd_host_library *library =
        calloc(1, sizeof *library + interface->symbol_count * sizeof library->functions[0]);
    if (!library) return nd_no_memory(services);
    bool named = name.text && name.text[0];
    library->services = services;
    library->interface = interface;
    library->name = named ? name.text : default_library;
    if (!(library->pool = nd_thread_pool_open((int)nd_smaller(threads.integer, INT_MAX)))) {
        free(library);
        return nd_no_memory(services);
    }
    pthread_mutex_init(&library->loading, NULL);
    nd_status status = named ? load(library) : ND_OK;
    if (status == ND_OK)
        *state = library;
    else
        nd_host_library_close(library);
    return status;
}

void nd_host_library_close(void *state) {
    nd_host_library *library = state;
    nd_thread_pool_close(library->pool);
    pthread_mutex_destroy(&library->loading);
    free(library);
}

typedef struct vendor_facts {
    const char *name, *kernels;
} vendor_facts;

static vendor_facts identify(const nd_host_library *library) {
    nd_host_function kernels = find(library, "openblas_get_corename");
    if (kernels) return (vendor_facts){"OPENBLAS", ((char *(*)(void))kernels)()};

    kernels = find(library, "bli_arch_string");
    nd_host_function chosen = find(library, "bli_arch_query_id");
    if (kernels && chosen)
        return (vendor_facts){"BLIS", ((char *(*)(int))kernels)(((int (*)(void))chosen)())};

    /* The reference library has no mark of its own. */
    return (vendor_facts){"GENERIC", NULL};
}

nd_status nd_host_library_properties(void *state, nd_property_visitor visit, void *user) {
    nd_host_library *library = state;
    ND_TRY(load(library));
    vendor_facts vendor = identify(library);
    nd_visit_text(visit, user, "blas.vendor", vendor.name);
    nd_visit_text(visit, user, "blas.library", library->name);
    nd_visit_integer(visit, user, "blas.threads", nd_host_threads(library));
    if (vendor.kernels) nd_visit_text(visit, user, "blas.kernels", vendor.kernels);
    return ND_OK;
}

void nd_host_library_counters(void *state, nd_property_visitor visit, void *user) {
    const nd_host_library *library = state;
    bool is_blas = library->interface->rows[0].routine < ND_LAPACK_FIRST_STEP;
    nd_visit_integer(visit, user, is_blas ? "blas.threaded" : "lapack.threaded",
                     nd_thread_pool_shared(library->pool));
}

/* Libraries index a vector with an int, so all of its reach has to fit one. */
static bool reaches_too_far(const nd_operand *operand) {
    if (operand->rows > 1 && operand->columns > 1) return false;
    return llabs((operand->rows - 1) * operand->row_stride +
                 (operand->columns - 1) * operand->column_stride) > INT_MAX;
}

/* An argument that LAPACK finds wrong would make it print, or even end the process. */
static nd_status check_narrowing(const nd_host_library *library, const nd_call *call) {
    for (int i = 0; i < ND_MAX_OPERANDS; i++) {
        const nd_operand *operand = &call->operands[i];
        if (operand->dtype == ND_DTYPE_NONE) continue;
        if (operand->rows > INT_MAX || operand->columns > INT_MAX ||
            nd_column_pitch(operand) > INT_MAX || nd_row_pitch(operand) > INT_MAX ||
            reaches_too_far(operand))
            return library->services->fail(ND_ERROR_UNSUPPORTED,
                                           "%s takes extents and strides up to %d, not a %" PRId64
                                           " x %" PRId64 " matrix with strides %" PRId64
                                           " and %" PRId64,
                                           library->name, INT_MAX, operand->rows, operand->columns,
                                           operand->row_stride, operand->column_stride);
    }
    return ND_OK;
}

static const nd_routine_row *find_row(const nd_host_library *library, const nd_call *call) {
    return nd_routine_find(library->interface->rows, library->interface->row_count, call);
}

static nd_status plan_call(void *state, nd_context *context, const nd_call *call, nd_plan *plan) {
    (void)context;
    const nd_routine_row *row = find_row(state, call);
    if (!row) return ND_DECLINED;
    ND_TRY(check_narrowing(state, call));
    ND_TRY(load(state));
    plan->recordable = true;
    const nd_host_library *library = state;
    nd_host_count_calls(library, 1);
    nd_status status = row->plan(state, call, plan);
    nd_host_count_calls(library, -1);
    if (status == ND_OK) nd_spread_plan(library->pool, call, plan);
    return status;
}

static nd_status run_call(void *state, nd_context *context, const nd_call *call,
                          const nd_plan *plan, const nd_workspace *workspace) {
    (void)context;
    return nd_spread_run(state, find_row(state, call), call, plan, workspace);
}

static nd_status warm_up(void *state, nd_context *context) {
    (void)context;
    return load(state);
}

const nd_routine_vtable nd_host_library_vtable = {
    .size = sizeof(nd_routine_vtable), .plan = plan_call, .run = run_call, .warm_up = warm_up};
