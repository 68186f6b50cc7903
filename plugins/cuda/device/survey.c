/* Which GPUs there are, and which of them can be used.
 *
 * A context takes long to start, holds memory, and shuts other processes out of a GPU in exclusive
 * mode. So all GPUs are judged by their attributes, and only the first good one is started. */
#include "gpus.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Less does not hold cuBLAS's handle, its kernels and the first arrays. */
enum { LEAST_FREE_MIB = 128, OLDEST_ARCHITECTURE = 75 };

typedef struct objection {
    char text[160]; /* empty if the GPU can be used */
} objection;

CUresult nd_gpu_free_bytes(const nd_gpu *gpu, size_t *free_bytes) {
    CUcontext context = NULL, callers = NULL;
    size_t total = 0;
    CUresult result = nd_cu.cuCtxGetCurrent(&callers);
    if (result == CUDA_SUCCESS) result = nd_gpu_relax_capture();
    if (result != CUDA_SUCCESS) return result;
    result = nd_cu.cuDevicePrimaryCtxRetain(&context, gpu->handle);
    if (result == CUDA_SUCCESS) {
        result = nd_cu.cuCtxSetCurrent(context);
        if (result == CUDA_SUCCESS) result = nd_cu.cuMemGetInfo(free_bytes, &total);
        (void)nd_cu.cuCtxSetCurrent(callers);
        (void)nd_cu.cuDevicePrimaryCtxRelease(gpu->handle);
    }
    nd_gpu_restore_capture();
    return result;
}

static nd_status judge_attributes(const nd_services *services, int ordinal, objection *why) {
    int major = 0, minor = 0, mode = 0;
    ND_TRY(nd_cuda_capability(services, ordinal, &major, &minor));
    ND_TRY(nd_cuda_attribute(services, ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, &mode));
    int architecture = 10 * major + minor, built = ND_ONLY_ARCHITECTURE;
    if (architecture < OLDEST_ARCHITECTURE)
        snprintf(why->text, sizeof why->text, "is sm_%d, and ndrt needs sm_%d or newer",
                 architecture, OLDEST_ARCHITECTURE);
    else if (built && (major != built / 10 || architecture < built))
        snprintf(why->text, sizeof why->text, "is sm_%d, and this build is for sm_%d alone",
                 architecture, built);
    else if (mode == CU_COMPUTEMODE_PROHIBITED)
        snprintf(why->text, sizeof why->text, "is in the compute mode 'prohibited'");
    return ND_OK;
}

static void explain(CUresult result, objection *why) {
    const char *state = result == CUDA_ERROR_OUT_OF_MEMORY        ? "is full"
                        : result == CUDA_ERROR_DEVICE_UNAVAILABLE ? "is in exclusive use"
                                                                  : "does not start";
    snprintf(why->text, sizeof why->text, "%s: %s (CUDA error %d)", state,
             cudaGetErrorString((cudaError_t)result), (int)result);
}

/* A GPU that passes keeps its context, like one that current.c starts. */
static void try_to_start(nd_gpu *gpu, objection *why) {
    CUcontext context = NULL;
    size_t free_bytes = 0;
    CUresult result = nd_cu.cuDevicePrimaryCtxRetain(&context, gpu->handle);
    bool retained = result == CUDA_SUCCESS;
    if (retained) result = nd_gpu_free_bytes(gpu, &free_bytes);
    if (result != CUDA_SUCCESS)
        explain(result, why);
    else if (free_bytes >> 20 < LEAST_FREE_MIB)
        snprintf(why->text, sizeof why->text, "is full: %zu MiB are free, and ndrt needs %d",
                 free_bytes >> 20, LEAST_FREE_MIB);
    if (!why->text[0])
        gpu->context = context;
    else if (retained)
        (void)nd_cu.cuDevicePrimaryCtxRelease(gpu->handle);
}

/* Appends the GPU to the devices, unless there is an objection. */
static nd_status admit(nd_gpus *gpus, int ordinal, objection *why) {
    const nd_services *services = gpus->services;
    nd_gpu *gpu = &gpus->devices[gpus->count];
    gpu->ordinal = ordinal;
    ND_TRY(nd_cu_check(services, nd_cu.cuDeviceGet(&gpu->handle, ordinal), "cuDeviceGet"));
    ND_TRY(judge_attributes(services, ordinal, why));
    if (!why->text[0] && gpus->count == 0) try_to_start(gpu, why);
    if (why->text[0]) return ND_OK;
    gpus->count++;
    ND_TRY(nd_cu_check(services, nd_cu.cuDeviceTotalMem(&gpu->total_bytes, gpu->handle),
                       "cuDeviceTotalMem"));
    return nd_gpu_choose_page_bytes(services, gpu);
}

/* `all` means all that can be used, but a GPU that the user named cannot be done without. */
static nd_status admit_all(nd_gpus *gpus, const int *ordinals, int count) {
    const nd_services *services = gpus->services;
    nd_option_value list;
    ND_TRY(nd_read_option(services, "cuda.devices", &list));
    char refused[1024] = "";
    for (int i = 0; i < count; i++) {
        objection why = {""};
        ND_TRY(admit(gpus, ordinals[i], &why));
        size_t length = strlen(refused);
        if (why.text[0])
            snprintf(refused + length, sizeof refused - length, "%sGPU %d %s", length ? "; " : "",
                     ordinals[i], why.text);
    }
    if (!refused[0]) return ND_OK;
    if (gpus->count == 0 || strcasecmp(list.items[0], "all") != 0)
        return services->fail(ND_ERROR_DEVICE, "%s", refused);
    services->log(services, ND_LOG_WARNING, "%s; going on with %d of %d GPUs", refused, gpus->count,
                  count);
    return ND_OK;
}

static nd_status survey_peers(nd_gpus *gpus, nd_gpu *gpu) {
    for (int peer = 0; peer < gpus->count; peer++) {
        CUdevice handle = gpus->devices[peer].handle;
        int reaches = 0;
        if (handle == gpu->handle) continue;
        ND_TRY(nd_cu_check(gpus->services,
                           nd_cu.cuDeviceCanAccessPeer(&reaches, handle, gpu->handle),
                           "cuDeviceCanAccessPeer"));
        if (reaches) gpu->reached_by |= UINT64_C(1) << peer;
    }
    return ND_OK;
}

static nd_status survey(nd_gpus *gpus) {
    const nd_services *services = gpus->services;
    int present = 0, allowed = 0, ordinals[ND_MAX_GPUS];
    ND_TRY(nd_cu_check(services, nd_cu.cuDeviceGetCount(&present), "cuDeviceGetCount"));
    if (present == 0) return services->fail(ND_ERROR_NO_DEVICE, "the NVIDIA driver finds no GPU");
    nd_status listed =
        nd_read_device_list(services, present, ordinals, ND_MAX_GPUS, &allowed, &gpus->rank_choice);
    /* There are GPUs, though not one that is named, so the user expects to run on one. */
    ND_TRY(listed == ND_ERROR_NO_DEVICE ? ND_ERROR_DEVICE : listed);
    ND_TRY(admit_all(gpus, ordinals, allowed));
    for (int i = 0; i < gpus->count; i++) ND_TRY(survey_peers(gpus, &gpus->devices[i]));
    return ND_OK;
}

nd_status nd_gpus_survey(nd_gpus *gpus) {
    ND_TRY(
        nd_cu_check(gpus->services, nd_gpu_relax_capture(), "cuThreadExchangeStreamCaptureMode"));
    nd_status status = survey(gpus);
    nd_gpu_restore_capture();
    return status;
}
