#include "compiler.h"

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

/* From 12.9 on, NVRTC would call the driver, on any thread, to keep a second cache on disk. */
#define NO_DRIVER_CACHE "--no-cache"
enum { FIRST_WITH_DRIVER_CACHE = 12090 };

enum { MOST_ARCHITECTURES = 128 };

nd_status nd_compiler_require(const nd_services *services) {
    return nd_cuda_library_find(services, &library);
}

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
static nd_status load_nvrtc(const nd_services *services, int *version) {
    ND_TRY(nd_cuda_library_load(services, &library));
    int major = 0, minor = 0;
    ND_TRY(check(services, nvrtc.nvrtcVersion(&major, &minor), "nvrtcVersion"));
    *version = 1000 * major + 10 * minor;
    char soname[64];
    (void)snprintf(soname, sizeof soname, "libnvrtc-builtins.so.%d.%d", major, minor);
    (void)nd_cuda_library_open(soname);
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
    /* The suffix allows the instructions that only Hopper has. */
    (void)snprintf(option, capacity, "-arch=%s_%d%s", *native ? "sm" : "compute", nearest,
                   *native && nearest == 90 ? "a" : "");
    return ND_OK;
}

static nd_status create_program(const nd_services *services, const nd_compilation *compilation,
                                nvrtcProgram *program) {
    const nd_source_file *headers = compilation->headers;
    size_t count = 0;
    while (headers && headers[count].name) count++;
    const char **texts = (const char **)calloc(2 * count + 1, sizeof *texts);
    if (!texts) return nd_no_memory(services);
    const char **names = texts + count;
    for (size_t i = 0; i < count; i++) {
        texts[i] = (const char *)headers[i].data;
        names[i] = headers[i].name;
    }
    nvrtcResult result = nvrtc.nvrtcCreateProgram(program, compilation->text, "generated.cu",
                                                  (int)count, texts, names);
    free((void *)texts);
    return check(services, result, "nvrtcCreateProgram");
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
    if (status == ND_OK) return ND_OK;
    free(image->data);
    image->data = NULL;
    return status;
}

static nd_status compile(const nd_services *services, const nd_compilation *compilation,
                         nd_blob *image) {
    char target[32];
    bool native = false;
    nvrtcProgram program = NULL;
    int version = 0;
    ND_TRY(load_nvrtc(services, &version));
    ND_TRY(choose_target(services, compilation->architecture, target, sizeof target, &native));
    ND_TRY(create_program(services, compilation, &program));
    const char *options[] = {target,      STANDARD,    NO_CONTRACTION,
                             DEVICE_CODE, NO_WARNINGS, NO_DRIVER_CACHE};
    int count = (int)ND_COUNT(options) - (version < FIRST_WITH_DRIVER_CACHE);
    nvrtcResult result = nvrtc.nvrtcCompileProgram(program, count, options);
    nd_status status = result == NVRTC_SUCCESS ? take_image(services, program, native, image)
                                               : fail_with_log(services, program, result);
    (void)nvrtc.nvrtcDestroyProgram(&program); /* fails only for a NULL program */
    return status;
}

static uint64_t hash_headers(const nd_source_file *headers) {
    uint64_t hash = 0;
    for (const nd_source_file *header = headers; header && header->name; header++)
        hash =
            nd_hash(nd_hash(hash, header->name, strlen(header->name)), header->data, header->bytes);
    return hash;
}

/* NVRTC is known by its toolkit's version and its file, so that a hit does not have to load it. A
 * prebuilt image runs wherever the module's own device code does, so its key leaves both out. */
nd_status nd_compilation_init(const nd_services *services, const nd_kernel_source *source,
                              int architecture, nd_compilation *compilation) {
    char path[PATH_MAX], *key = NULL;
    struct stat file;
    if (!nd_cuda_library_path(library.soname, path, sizeof path) || stat(path, &file) != 0)
        file = (struct stat){0};
    int toolkit = 0;
    ND_TRY(nd_cuda_check(services, cudaRuntimeGetVersion(&toolkit), "cudaRuntimeGetVersion"));
    int length =
        asprintf(&key, "%jd %jd NVRTC %d\nsm_%d " STANDARD " " NO_CONTRACTION " %" PRIx64 "\n%s",
                 (intmax_t)file.st_size, (intmax_t)file.st_mtime, toolkit, architecture,
                 hash_headers(source->headers), source->text);
    if (length < 0) return nd_no_memory(services);
    *compilation = (nd_compilation){.disk_key = key,
                                    .prebuilt_key = key + strcspn(key, "\n") + 1,
                                    .text = key + length - strlen(source->text),
                                    .headers = source->headers,
                                    .prebuilt = source->prebuilt,
                                    .architecture = architecture};
    return ND_OK;
}

void nd_compilation_finish(nd_compilation *compilation) {
    free(compilation->disk_key);
    *compilation = (nd_compilation){0};
}

static bool find_prebuilt(const nd_compilation *compilation, nd_blob *image) {
    const nd_source_file *file = compilation->prebuilt;
    while (file && file->name && strcmp(file->name, compilation->prebuilt_key) != 0) file++;
    void *copy = file && file->name ? malloc(file->bytes) : NULL;
    if (copy) *image = (nd_blob){memcpy(copy, file->data, file->bytes), file->bytes};
    return copy != NULL;
}

nd_kernel_origin nd_compiler_find(nd_compiler *compiler, const nd_compilation *compilation,
                                  nd_blob *image) {
    if (find_prebuilt(compilation, image)) {
        atomic_fetch_add(&compiler->prebuilt, 1);
        return ND_ORIGIN_PREBUILT;
    }
    nd_blob stored;
    if (!nd_disk_cache_load(&compiler->disk, compilation->disk_key, &stored)) return ND_ORIGIN_NONE;
    atomic_fetch_add(&compiler->loaded_from_disk, 1);
    *image = stored;
    return ND_ORIGIN_DISK;
}

nd_status nd_compiler_compile(nd_compiler *compiler, const nd_compilation *compilation,
                              nd_blob *image) {
    ND_TRY(compile(compiler->services, compilation, image));
    /* If this fails, the next process compiles too. */
    (void)nd_disk_cache_store(&compiler->disk, compilation->disk_key, *image);
    atomic_fetch_add(&compiler->compiled, 1);
    return ND_OK;
}

nd_status nd_compiler_make(nd_compiler *compiler, const nd_kernel_source *source, int architecture,
                           nd_blob *image) {
    nd_compilation compilation;
    ND_TRY(nd_compilation_init(compiler->services, source, architecture, &compilation));
    nd_status status = nd_compiler_find(compiler, &compilation, image)
                           ? ND_OK
                           : nd_compiler_compile(compiler, &compilation, image);
    nd_compilation_finish(&compilation);
    return status;
}

nd_status nd_compiler_warm_up(const nd_services *services) {
    enum { OLDEST_ARCHITECTURE = 75 };
    nd_compilation trivial = {.text = "__global__ void nd_idle() {}",
                              .architecture = OLDEST_ARCHITECTURE};
    nd_blob image = {0};
    ND_TRY(compile(services, &trivial, &image));
    free(image.data);
    return ND_OK;
}
