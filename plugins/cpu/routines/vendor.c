/* How each vendor counts its threads. OpenBLAS and BLIS have one count for the process. MKL and
 * OpenMP have one for each calling thread, and OpenBLAS over OpenMP has both. */
#include "vendor.h"

#include "openblas.h"
#include "thread_pool.h"

static bool is_forked_child;

void nd_vendor_note_fork(void) { is_forked_child = true; }

static int get_process_threads(const nd_gate *gate) {
    const nd_vendor *vendor = (const nd_vendor *)gate;
    if (!vendor->get_threads) return 1;
    return vendor->kind == ND_VENDOR_BLIS ? (int)((int64_t(*)(void))vendor->get_threads)()
                                          : ((int (*)(void))vendor->get_threads)();
}

/* OpenBLAS sets the OpenMP count of whichever thread this runs on as well. */
static void set_process_threads(const nd_gate *gate, int count) {
    const nd_vendor *vendor = (const nd_vendor *)gate;
    if (!vendor->set_threads) return;
    int own = vendor->get_openmp_threads ? vendor->get_openmp_threads() : 0;
    if (vendor->kind == ND_VENDOR_BLIS)
        ((void (*)(int64_t))vendor->set_threads)(count);
    else
        ((void (*)(int))vendor->set_threads)(count);
    if (own) vendor->set_openmp_threads(own);
}

static const char *blis_kernels(void *handle) {
    nd_host_function name = nd_find_function(handle, "bli_arch_string");
    nd_host_function chosen = nd_find_function(handle, "bli_arch_query_id");
    return name && chosen ? ((char *(*)(int))name)(((int (*)(void))chosen)()) : NULL;
}

static bool blis_has(void *handle, const char *question) {
    nd_host_function answer = nd_find_function(handle, question);
    return answer && ((int (*)(void))answer)();
}

void nd_vendor_identify(nd_vendor *vendor, void *handle) {
    static const struct {
        const char *name, *mark, *get_threads, *set_threads;
    } vendors[] = {
        [ND_VENDOR_GENERIC] = {.name = "GENERIC"},
        [ND_VENDOR_OPENBLAS] = {"OPENBLAS", "openblas_get_corename", "openblas_get_num_threads",
                                "openblas_set_num_threads"},
        [ND_VENDOR_BLIS] = {"BLIS", "bli_arch_query_id", "bli_thread_get_num_threads",
                            "bli_thread_set_num_threads"},
        [ND_VENDOR_MKL] = {"MKL", "MKL_Get_Max_Threads", "MKL_Get_Max_Threads",
                           "MKL_Set_Num_Threads_Local"},
    };
    int kind = ND_VENDOR_MKL;
    nd_host_function mark = NULL;
    while (kind != ND_VENDOR_GENERIC && !(mark = nd_find_function(handle, vendors[kind].mark)))
        kind--;
    *vendor = (nd_vendor){{.capacity = ND_MAX_THREADS,
                           .most_threads = 1,
                           .get_threads = get_process_threads,
                           .set_threads = set_process_threads},
                          (nd_vendor_kind)kind,
                          vendors[kind].name,
                          .handle = handle,
                          .mark = mark};
    bool threaded = kind == ND_VENDOR_MKL, openmp = false;
    if (kind == ND_VENDOR_OPENBLAS) {
        vendor->kernels = nd_openblas_kernels(handle);
        vendor->has_old_kernels = nd_openblas_has_old_kernels(handle);
        vendor->gate.capacity = nd_openblas_most_callers(handle);
        threaded = nd_openblas_build_of(handle) != ND_OPENBLAS_SERIAL;
        openmp = nd_openblas_build_of(handle) == ND_OPENBLAS_OPENMP;
    } else if (kind == ND_VENDOR_BLIS) {
        vendor->kernels = blis_kernels(handle);
        threaded = blis_has(handle, "bli_info_get_enable_threading");
        openmp = blis_has(handle, "bli_info_get_enable_openmp");
    }
    if (!threaded) return;
    vendor->gate.most_threads = ND_MAX_THREADS;
    vendor->get_threads = nd_find_function(handle, vendors[kind].get_threads);
    vendor->set_threads = nd_find_function(handle, vendors[kind].set_threads);
    if (!openmp) return;
    vendor->get_openmp_threads = (int (*)(void))nd_find_function(handle, "omp_get_max_threads");
    vendor->set_openmp_threads = (void (*)(int))nd_find_function(handle, "omp_set_num_threads");
}

nd_host_function nd_vendor_find(const nd_vendor *vendor, void *handle, const char *name) {
    nd_host_function function = vendor->is_private ? nd_find_function(vendor->handle, name) : NULL;
    return function ? function : nd_find_function(handle, name);
}

int nd_vendor_threads_from_environment(const nd_vendor *vendor) {
    switch (vendor->kind) {
    case ND_VENDOR_OPENBLAS: return nd_openblas_threads_from_environment();
    case ND_VENDOR_BLIS: return nd_threads_from_environment("BLIS_NUM_THREADS");
    case ND_VENDOR_MKL: return nd_threads_from_environment("MKL_NUM_THREADS");
    default: return 0;
    }
}

/* Leaves ND_THREADS_AS_FOUND only where the count of the process is the right default. That of BLIS
 * is not: left alone, it uses one thread. */
static int choose_threads(const nd_vendor *vendor, int threads) {
    if (vendor->get_openmp_threads && (is_forked_child || threads == ND_THREADS_ANY)) return 1;
    if (threads == ND_THREADS_AS_FOUND) {
        if (vendor->kind == ND_VENDOR_MKL)
            threads = get_process_threads(&vendor->gate);
        else if (vendor->kind == ND_VENDOR_BLIS || vendor->get_openmp_threads)
            threads = vendor->default_threads;
        if (!threads && vendor->get_openmp_threads) threads = vendor->get_openmp_threads();
    }
    return threads < vendor->gate.most_threads ? threads : vendor->gate.most_threads;
}

/* No library knows of a container's quota. */
int nd_vendor_threads(const nd_vendor *vendor, int threads) {
    int count = nd_gate_threads(&vendor->gate, choose_threads(vendor, threads));
    return threads == ND_THREADS_AS_FOUND && count > nd_quota_cores() ? nd_quota_cores() : count;
}

/* For MKL, 0 is the count of the process. */
int nd_vendor_set_own_threads(const nd_vendor *vendor, int count) {
    if (vendor->kind == ND_VENDOR_MKL)
        return vendor->set_threads ? ((int (*)(int))vendor->set_threads)(count) : 0;
    if (!vendor->get_openmp_threads) return 0;
    int before = vendor->get_openmp_threads();
    vendor->set_openmp_threads(count);
    return before;
}

nd_vendor_call nd_vendor_enter(nd_vendor *vendor, nd_gate_request request) {
    int threads = request.threads = choose_threads(vendor, request.threads);
    /* OpenBLAS looks at OpenMP's count first, and at its own only if that is not 1. */
    if (vendor->kind == ND_VENDOR_OPENBLAS && vendor->get_openmp_threads && threads == 1)
        request.threads = ND_THREADS_ANY;
    nd_vendor_call call = {request, nd_vendor_set_own_threads(vendor, threads > 0 ? threads : 1)};
    if (nd_vendor_has_gate(vendor)) nd_gate_enter(&vendor->gate, request);
    return call;
}

void nd_vendor_leave(nd_vendor *vendor, nd_vendor_call call) {
    if (nd_vendor_has_gate(vendor)) nd_gate_leave(&vendor->gate, call.request);
    nd_vendor_set_own_threads(vendor, call.own_threads_before);
}
