/* The device provider: its table, and what the GPUs say about themselves. */
#include "gpus.h"

#include "device_list.h"
#include "kernel_cache.h"
#include "providers.h"

#include <stdlib.h>
#include <unistd.h>

static void close_gpus(void *state) {
    nd_gpus *gpus = state;
    nd_kernel_cache_close(gpus->kernels);
    pthread_mutex_destroy(&gpus->start_lock);
    free(gpus);
}

static nd_status open_gpus(const nd_services *services, void **state) {
    ND_TRY(nd_cuda_driver_start(services));
    nd_gpus *gpus = calloc(1, sizeof *gpus);
    if (!gpus) return nd_no_memory(services);
    gpus->services = services;
    pthread_mutex_init(&gpus->start_lock, NULL);
    nd_status status = nd_gpus_survey(gpus);
    if (status == ND_OK)
        status = nd_kernel_cache_open(services, nd_cuda_device.vtable, gpus, &gpus->kernels);
    if (status == ND_OK)
        *state = gpus;
    else
        close_gpus(gpus);
    return status;
}

static int count(void *state) { return ((nd_gpus *)state)->count; }

/* Every GPU with clusters takes 8 blocks. A cluster lies in one group of multiprocessors, and sm_90
 * has at most 8 groups. */
static int most_cluster_blocks(const nd_device_info *info) {
    if (info->architecture < 90) return 0;
    return info->architecture == 90 && info->multiprocessors >= 8 * 16 ? 16 : 8;
}

static nd_status describe_kernels(const nd_services *services, int ordinal, nd_device_info *info) {
    int shared_bytes = 0;
    ND_TRY(nd_cuda_attribute(services, ordinal,
                             CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &shared_bytes));
    info->block_shared_bytes = (size_t)shared_bytes;
    ND_TRY(nd_cuda_attribute(services, ordinal, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                             &info->multiprocessors));
    int major = 0, minor = 0;
    ND_TRY(nd_cuda_capability(services, ordinal, &major, &minor));
    info->architecture = 10 * major + minor;
    info->cluster_blocks = most_cluster_blocks(info);
    return nd_cuda_attribute(services, ordinal,
                             CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO,
                             &info->f64_slowdown);
}

static nd_status describe(void *state, int device, nd_device_info *info) {
    const nd_gpu *gpu = device == ND_HOST ? NULL : &((nd_gpus *)state)->devices[device];
    info->ordinal = gpu ? gpu->ordinal : -1;
    info->page_bytes = gpu ? gpu->page_bytes : 0;
    info->total_bytes = gpu ? gpu->total_bytes
                            : (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    if (!gpu || !ND_HAS(info, cluster_blocks) || !nd_cuda_driver_usable()) return ND_OK;
    return describe_kernels(((nd_gpus *)state)->services, gpu->ordinal, info);
}

static nd_status visit_gpu(nd_gpus *gpus, int device, nd_property_visitor visit, void *user) {
    const nd_services *services = gpus->services;
    const nd_gpu *gpu = &gpus->devices[device];
    char name[256];
    size_t free_bytes = 0;
    int major = 0, minor = 0;
    ND_TRY(nd_cu_check(services, nd_cu.cuDeviceGetName(name, sizeof name, gpu->handle),
                       "cuDeviceGetName"));
    /* A GPU that is full, or that another process has to itself, has nothing free for this one. */
    CUresult asked = nd_gpu_free_bytes(gpu, &free_bytes);
    if (asked != CUDA_ERROR_OUT_OF_MEMORY && asked != CUDA_ERROR_DEVICE_UNAVAILABLE)
        ND_TRY(nd_cu_check(services, asked, "reading a GPU's free memory"));
    ND_TRY(nd_cuda_capability(services, gpu->ordinal, &major, &minor));
    nd_property rows[] = {{.key = "cuda.deviceName", .text = name},
                          {.key = "cuda.freeMemory", .integer = (int64_t)free_bytes},
                          {.key = "cuda.totalMemory", .integer = (int64_t)gpu->total_bytes},
                          {.key = "cuda.deviceMajor", .integer = major},
                          {.key = "cuda.deviceMinor", .integer = minor}};
    for (nd_property *row = rows; row < rows + ND_COUNT(rows); row++) {
        row->size = sizeof *row;
        row->group = "cuda.devicesInformation";
        row->index = device;
        visit(user, row);
    }
    return ND_OK;
}

static nd_status properties(void *state, nd_property_visitor visit, void *user) {
    nd_gpus *gpus = state;
    ND_TRY(nd_cuda_driver_require(gpus->services));
    nd_visit_rank_choice(&gpus->rank_choice, visit, user);
    nd_visit_integer(visit, user, "cuda.availableDevices", gpus->count);
    for (int device = 0; device < gpus->count; device++)
        ND_TRY(visit_gpu(gpus, device, visit, user));
    return ND_OK;
}

static nd_status kernel_load(void *state, int device, const nd_kernel_source *source,
                             void **function) {
    return nd_kernel_cache_load(((nd_gpus *)state)->kernels, device, source, function);
}

nd_kernel_cache *nd_cuda_kernel_cache(const nd_services *services) {
    bool is_ours =
        ND_HAS(services->device, kernel_load) && services->device->kernel_load == kernel_load;
    return is_ours ? ((nd_gpus *)services->device_state)->kernels : NULL;
}

static const nd_device_vtable vtable = {
    .size = sizeof vtable,
    .count = count,
    .describe = describe,
    .enter = nd_gpu_enter,
    .leave = nd_gpu_leave,
    .stream_create = nd_gpu_stream_create,
    .stream_destroy = nd_gpu_stream_destroy,
    .stream_query = nd_gpu_stream_query,
    .stream_wait = nd_gpu_stream_wait,
    .event_create = nd_gpu_event_create,
    .event_destroy = nd_gpu_event_destroy,
    .event_record = nd_gpu_event_record,
    .event_query = nd_gpu_event_query,
    .event_wait = nd_gpu_event_wait,
    .allocate = nd_gpu_allocate,
    .free = nd_gpu_free,
    .range_reserve = nd_gpu_range_reserve,
    .range_release = nd_gpu_range_release,
    .pages_map = nd_gpu_pages_map,
    .pages_unmap = nd_gpu_pages_unmap,
    .copy = nd_gpu_copy,
    .capture_begin = nd_gpu_capture_begin,
    .capture_end = nd_gpu_capture_end,
    .graph_launch = nd_gpu_graph_launch,
    .graph_destroy = nd_gpu_graph_destroy,
    .timer_create = nd_gpu_timer_create,
    .timer_elapsed = nd_gpu_timer_elapsed,
    .launch = nd_gpu_launch,
    .build_begin = nd_gpu_build_begin,
    .kernel_load = kernel_load,
    .capture_stream_create = nd_gpu_capture_stream_create,
    .stream_is_captured = nd_gpu_stream_is_captured,
};

const nd_provider nd_cuda_device = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_DEVICE,
    .name = "cuda",
    .family = "cuda",
    .summary = "NVIDIA GPUs, through the CUDA driver",
    .vtable = &vtable,
    .open = open_gpus,
    .close = close_gpus,
    .properties = properties,
};
