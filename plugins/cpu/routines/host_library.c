#include "host_library.h"

#include "host_call.h"
#include "provider.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef ND_DEFAULT_BLAS /* a wheel carries its own */
#define ND_DEFAULT_BLAS "libopenblas.so.0"
#endif

static nd_host_function find(const nd_host_library *library, const char *name) {
    return nd_vendor_find(library->vendor, library->handle, name);
}

/* Read as 64 bits, this length is negative, and the answer is then 0. */
static bool takes_wide_integers(const nd_host_library *library) {
    typedef int search(const int *length, const float *x, const int *increment);
    search *isamax = (search *)find(library, "isamax_");
    _Alignas(int64_t) const int length[] = {2, -1}, increment[] = {1, 0};
    return isamax && isamax(length, (const float[]){1, 2}, increment) != 2;
}

static nd_status load_now(nd_host_library *library) {
    static const char *const complex_dots[2][2] = {{"cblas_cdotu_sub", "cblas_zdotu_sub"},
                                                   {"cblas_cdotc_sub", "cblas_zdotc_sub"}};
    const nd_services *services = library->services;
    const nd_host_interface *interface = library->interface;
    char key[128];
    snprintf(key, sizeof key, "%s.%s", services->backend, interface->option);
    ND_TRY(nd_vendor_load(services, key, library->name, library->threads, &library->handle,
                          &library->vendor));
    for (size_t i = 0; i < interface->symbol_count; i++)
        for (int precision = 0; precision < ND_PRECISIONS; precision++) {
            const char *symbol = interface->symbols[i][precision];
            if (symbol && !(library->functions[i][precision] = find(library, symbol)))
                return services->fail(ND_ERROR_MODULE, "%s: %s has no routine %s", key,
                                      library->name, symbol);
        }
    for (int i = 0; i < 4; i++)
        library->complex_dots[i / 2][i % 2] = find(library, complex_dots[i / 2][i % 2]);
    if (takes_wide_integers(library))
        return services->fail(ND_ERROR_MODULE, "%s: %s takes 64-bit integers, and ndrt passes 32",
                              key, library->name);

    int asked = library->threads ? 0 : nd_vendor_threads_from_environment(library->vendor);
    library->batch_threads =
        (int)nd_smaller(nd_smaller(nd_thread_pool_limit(library->pool), asked ? asked : INT_MAX),
                        library->vendor->gate.capacity);
    nd_gate_expect_helpers(&library->vendor->gate, nd_thread_pool_cores(library->pool) - 1);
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
    library->name = named ? name.text : ND_DEFAULT_BLAS;
    library->threads = (int)nd_smaller(threads.integer, ND_MAX_THREADS);
    if (!(library->pool = nd_thread_pool_open(library->threads))) {
        free(library);
        return nd_no_memory(services);
    }
    pthread_mutex_init(&library->loading, NULL);
    nd_status status = named ? load(library) : ND_OK;
    /* The name is not at fault, and there may be room by the first call. */
    if (status == ND_ERROR_OUT_OF_MEMORY) status = ND_OK;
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

nd_status nd_host_library_properties(void *state, nd_property_visitor visit, void *user) {
    nd_host_library *library = state;
    nd_status status = load(library);
    /* The other properties, and work that needs no BLAS, do not depend on its fitting. */
    if (status != ND_OK) return status == ND_ERROR_OUT_OF_MEMORY ? ND_OK : status;
    const nd_vendor *vendor = library->vendor;
    nd_visit_text(visit, user, "blas.vendor", vendor->name);
    nd_visit_text(visit, user, "blas.library", library->name);
    nd_visit_integer(visit, user, "blas.threads", nd_vendor_threads(vendor, library->threads));
    if (vendor->kernels) nd_visit_text(visit, user, "blas.kernels", vendor->kernels);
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

static bool is_small(const nd_operand *operand) {
    return (uint64_t)(operand->rows | operand->columns | operand->row_stride |
                      operand->column_stride) <= INT16_MAX;
}

/* An argument that LAPACK finds wrong would make it print, or even end the process. */
static nd_status check_narrowing(const nd_host_library *library, const nd_call *call) {
    for (int i = 0; i < ND_MAX_OPERANDS; i++) {
        const nd_operand *operand = &call->operands[i];
        if (operand->dtype == ND_DTYPE_NONE || is_small(operand)) continue;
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

static nd_status supports_call(void *state, int device, const nd_call *call, nd_plan *plan) {
    (void)device, (void)plan;
    return find_row(state, call) ? check_narrowing(state, call) : ND_DECLINED;
}

static nd_status prepare_call(void *state, nd_preparation *preparation, const nd_call *call,
                              nd_plan *plan) {
    (void)preparation, (void)call, (void)plan;
    return load(state);
}

static nd_status plan_call(void *state, nd_context *context, const nd_call *call, nd_plan *plan) {
    (void)context;
    const nd_routine_row *row = find_row(state, call);
    if (!row) return ND_DECLINED;
    ND_TRY(check_narrowing(state, call));
    ND_TRY(load(state));
    plan->recordable = true;
    return nd_host_call_plan(state, row, call, plan);
}

static nd_status run_call(void *state, nd_context *context, const nd_call *call,
                          const nd_plan *plan, const nd_workspace *workspace) {
    (void)context;
    return nd_host_call_run(state, find_row(state, call), call, plan, workspace);
}

static nd_status warm_up(void *state, nd_context *context) {
    (void)context;
    return load(state);
}

const nd_routine_vtable nd_host_library_vtable = {.size = sizeof(nd_routine_vtable),
                                                  .supports = supports_call,
                                                  .prepare = prepare_call,
                                                  .plan = plan_call,
                                                  .run = run_call,
                                                  .warm_up = warm_up};
