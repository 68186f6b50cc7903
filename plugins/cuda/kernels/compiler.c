#include "compiler.h"

#include "embedded.h"
#include "hash.h"
#include "provider.h"
#include "vendor.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* clang-format off */
#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs)  \
    X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram)                            \
    X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog)                                                \
    X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) X(nvrtcGetPTX)
/* clang-format on */

typedef struct nvrtc_table {
    NVRTC_FUNCTIONS(ND_CUDA_POINTER)
} nvrtc_table;

static nvrtc_table nvrtc;

#define NVRTC_SYMBOL(function) ND_CUDA_SYMBOL(nvrtc_table, function),
static const nd_cuda_symbol symbols[] = {NVRTC_FUNCTIONS(NVRTC_SYMBOL)};
static nd_cuda_library library = {"libnvrtc.so." ND_CUDA_TEXT(ND_CUDA_MAJOR), symbols,
                                  ND_COUNT(symbols), &nvrtc, 0};

#define STANDARD "--std=c++17"
#define NO_CONTRACTION "--fmad=false"
#define DEVICE_CODE "-default-device" /* for lambdas, which cannot be marked */
#define NO_WARNINGS "--disable-warnings"

enum { MOST_HEADERS = 32, MOST_ARCHITECTURES = 128 };

nd_status nd_compiler_open(nd_compiler *compiler, const nd_services *services) {
    nd_option_value folder;
    int64_t max_bytes = 0;
    ND_TRY(nd_read_option(services, "kernels.cache_dir", &folder));
    ND_TRY(nd_read_number(services, "kernels.cache_max", &max_bytes));
    *compiler = (nd_compiler){.services = services};
    return nd_disk_cache_open(&compiler->disk, folder.text, (uint64_t)max_bytes)
               ? ND_OK
               : nd_no_memory(services);
}

void nd_compiler_close(nd_compiler *compiler) { nd_disk_cache_close(&compiler->disk); }

static nd_status check(const nd_services *services, nvrtcResult result, const char *what) {
    if (result == NVRTC_SUCCESS) return ND_OK;
    nd_status status =
        result == NVRTC_ERROR_OUT_OF_MEMORY ? ND_ERROR_OUT_OF_MEMORY : ND_ERROR_DEVICE;
    services->fail(status, "%s: %s (NVRTC error %d)", what, nvrtc.nvrtcGetErrorString(result),
                   (int)result);
    return status;
}

/* NVRTC opens its companion by bare name, which fails for a toolkit off the system's path unless it
 * is open already. If it is missing here too, the compilation says so. */
static nd_status load_nvrtc(const nd_services *services) {
    ND_TRY(nd_cuda_library_load(services, &library));
    int major = 0, minor = 0;
    ND_TRY(check(services, nvrtc.nvrtcVersion(&major, &minor), "nvrtcVersion"));
    char soname[64], path[PATH_MAX];
    (void)snprintf(soname, sizeof soname, "libnvrtc-builtins.so.%d.%d", major, minor);
    if (nd_cuda_library_path(soname, path, sizeof path)) (void)dlopen(path, RTLD_LAZY);
    return ND_OK;
}

/* A chip that is newer than NVRTC gets PTX, which the driver finishes. */
static nd_status choose_target(const nd_services *services, int architecture, char *option,
                               size_t capacity, bool *native) {
    int count = 0, known[MOST_ARCHITECTURES], nearest = 0;
    ND_TRY(check(services, nvrtc.nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs"));
    if (count > MOST_ARCHITECTURES)
        return services->fail(ND_ERROR_DEVICE, "NVRTC lists %d architectures", count);
    ND_TRY(check(services, nvrtc.nvrtcGetSupportedArchs(known), "nvrtcGetSupportedArchs"));
    for (int i = 0; i < count; i++)
        if (known[i] <= architecture && known[i] > nearest) nearest = known[i];
    if (nearest == 0)
        return services->fail(ND_ERROR_UNSUPPORTED, "NVRTC no longer compiles for sm_%d",
                              architecture);
    *native = nearest == architecture;
    (void)snprintf(option, capacity, "-arch=%s_%d", *native ? "sm" : "compute", nearest);
    return ND_OK;
}

static nd_status create_program(const nd_services *services, const char *source,
                                nvrtcProgram *program) {
    const char *texts[MOST_HEADERS], *names[MOST_HEADERS];
    int count = 0;
    for (; count < MOST_HEADERS && nd_kernel_headers[count].name; count++) {
        texts[count] = (const char *)nd_kernel_headers[count].data;
        names[count] = nd_kernel_headers[count].name;
    }
    return check(services,
                 nvrtc.nvrtcCreateProgram(program, source, "generated.cu", count, texts, names),
                 "nvrtcCreateProgram");
}

static nd_status fail_with_log(const nd_services *services, nvrtcProgram program,
                               nvrtcResult result) {
    size_t bytes = 0;
    char *log = nvrtc.nvrtcGetProgramLogSize(program, &bytes) == NVRTC_SUCCESS
                    ? calloc(bytes + 1, 1)
                    : NULL;
    bool has_log = log && nvrtc.nvrtcGetProgramLog(program, log) == NVRTC_SUCCESS;
    services->fail(ND_ERROR_DEVICE, "compiling a kernel: %s (NVRTC error %d): %s",
                   nvrtc.nvrtcGetErrorString(result), (int)result, has_log ? log : "no log");
    free(log);
    return ND_ERROR_DEVICE;
}

static nd_status take_image(const nd_services *services, nvrtcProgram program, bool native,
                            nd_blob *image) {
    ND_TRY(check(services,
                 (native ? nvrtc.nvrtcGetCUBINSize : nvrtc.nvrtcGetPTXSize)(program, &image->bytes),
                 "sizing a compiled kernel"));
    image->data = malloc(image->bytes);
    if (!image->data) return nd_no_memory(services);
    nd_status status =
        check(services, (native ? nvrtc.nvrtcGetCUBIN : nvrtc.nvrtcGetPTX)(program, image->data),
              "fetching a compiled kernel");
    if (status != ND_OK) free(image->data);
    return status;
}

static nd_status compile(const nd_services *services, const char *source, int architecture,
                         nd_blob *image) {
    char target[32];
    bool native = false;
    nvrtcProgram program = NULL;
    ND_TRY(load_nvrtc(services));
    ND_TRY(choose_target(services, architecture, target, sizeof target, &native));
    ND_TRY(create_program(services, source, &program));
    const char *options[] = {target, STANDARD, NO_CONTRACTION, DEVICE_CODE, NO_WARNINGS};
    nvrtcResult result = nvrtc.nvrtcCompileProgram(program, ND_COUNT(options), options);
    nd_status status = result == NVRTC_SUCCESS ? take_image(services, program, native, image)
                                               : fail_with_log(services, program, result);
    (void)nvrtc.nvrtcDestroyProgram(&program); /* fails only for a NULL program */
    return status;
}

/* NVRTC is known by its toolkit's version and its file, so that a hit does not have to load it. */
static char *make_key(const char *source, int architecture) {
    char path[PATH_MAX], *key = NULL;
    struct stat file;
    if (!nd_cuda_library_path(library.soname, path, sizeof path) || stat(path, &file) != 0)
        file = (struct stat){0};
    uint64_t headers = 0;
    for (const nd_source_file *header = nd_kernel_headers; header->name; header++)
        headers = nd_hash(headers, header->data, header->bytes);
    int length =
        asprintf(&key, "NVRTC %d %jd %jd sm_%d " STANDARD " " NO_CONTRACTION " %" PRIx64 "\n%s",
                 CUDART_VERSION, (intmax_t)file.st_size, (intmax_t)file.st_mtime, architecture,
                 headers, source);
    return length < 0 ? NULL : key;
}

static nd_status compile_and_store(nd_compiler *compiler, const char *key, const char *source,
                                   int architecture, nd_blob *image) {
    const nd_services *services = compiler->services;
    int64_t begun = services->span_begin(services, "compile");
    nd_status status = compile(services, source, architecture, image);
    services->span_end(services, "compile", begun);
    ND_TRY(status);
    atomic_fetch_add(&compiler->compiled, 1);
    (void)nd_disk_cache_store(&compiler->disk, key,
                              *image); /* else the next process compiles too */
    return ND_OK;
}

nd_status nd_compiler_build(nd_compiler *compiler, const char *source, int architecture,
                            nd_blob *image) {
    char *key = make_key(source, architecture);
    if (!key) return nd_no_memory(compiler->services);
    nd_status status = ND_OK;
    if (nd_disk_cache_load(&compiler->disk, key, image))
        atomic_fetch_add(&compiler->loaded_from_disk, 1);
    else
        status = compile_and_store(compiler, key, source, architecture, image);
    free(key);
    return status;
}
