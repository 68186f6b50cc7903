#include "host_compiler.h"

#include "hash.h"
#include "provider.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

extern const nd_source_file nd_emulation_headers[];

#define SOURCE_FILE "kernel.cpp"
#define LIBRARY_FILE "kernel.so"
#define LOG_FILE "compiler.log"

/* Without start-up files, nothing but shared memory lies in .bss. */
static const char *const options[] = {
    "-std=c++17",
    "-O1",
    "-w",
    "-pipe",
    "-shared",
    "-fPIC",
    "-nostdlib",
    "-fvisibility=hidden",
    "-fno-exceptions",
    "-fno-threadsafe-statics",
    "-fno-strict-aliasing",
    "-fno-math-errno",
    "-ffp-contract=off",
#ifdef __SANITIZE_ADDRESS__
    "-fsanitize=address",
#endif
};

/* The C library's fma gives the same results, more slowly. */
static const char *fma_option(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("fma")) return "-mfma";
#endif
    return "-w";
}

nd_status nd_host_compiler_open(nd_host_compiler *compiler, const nd_services *services) {
    nd_option_value folder, program;
    int64_t max_bytes = 0;
    ND_TRY(nd_read_number(services, "kernels.cache_max", &max_bytes));
    ND_TRY(nd_read_option(services, "kernels.cache_dir", &folder));
    ND_TRY(nd_read_option(services, "sim.compiler", &program));
    *compiler = (nd_host_compiler){.services = services, .program = strdup(program.text)};
    if (compiler->program && nd_disk_cache_open(&compiler->disk, folder.text, (uint64_t)max_bytes))
        return ND_OK;
    free(compiler->program);
    return nd_no_memory(services);
}

void nd_host_compiler_close(nd_host_compiler *compiler) {
    nd_disk_cache_close(&compiler->disk);
    free(compiler->program);
}

static uint64_t hash_files(uint64_t hash, const nd_source_file *file) {
    for (; file && file->name; file++)
        hash = nd_hash(nd_hash(hash, file->name, strlen(file->name)), file->data, file->bytes);
    return hash;
}

char *nd_host_compiler_key(const nd_host_compiler *compiler, const nd_kernel_source *source) {
    uint64_t hash = hash_files(hash_files(0, nd_emulation_headers), source->headers);
    for (size_t i = 0; i < ND_COUNT(options); i++)
        hash = nd_hash(hash, options[i], strlen(options[i]));
    struct utsname host;
    char *key = NULL;
    if (uname(&host) != 0) return NULL;
    int length = asprintf(&key, "sim %s %s %s %" PRIx64 " %s\n%s", host.machine, compiler->program,
                          fma_option(), hash, source->entry, source->text);
    return length < 0 ? NULL : key;
}

/* A private folder that lasts for one load. */
typedef struct workshop {
    const nd_services *services;
    char path[PATH_MAX];
    DIR *folder;
} workshop;

typedef struct file_path {
    char text[PATH_MAX + NAME_MAX + 1];
} file_path;

static file_path path_of(const workshop *shop, const char *name) {
    file_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s", shop->path, name);
    return path;
}

static nd_status fail_at(const workshop *shop, const char *action, const char *what, int error) {
    errno = error;
    shop->services->fail(ND_ERROR_DEVICE, "building a kernel for sim: cannot %s %s: %m", action,
                         what);
    return ND_ERROR_DEVICE;
}

static nd_status open_workshop(workshop *shop) {
    const char *parent = secure_getenv("TMPDIR");
    if (!parent || !*parent) parent = "/tmp";
    (void)snprintf(shop->path, sizeof shop->path, "%s/ndrt-sim-XXXXXX", parent);
    if (!mkdtemp(shop->path)) return fail_at(shop, "make a folder in", parent, errno);
    shop->folder = opendir(shop->path);
    if (shop->folder) return ND_OK;
    nd_status status = fail_at(shop, "open", shop->path, errno);
    (void)rmdir(shop->path);
    return status;
}

/* What cannot be removed is left to whatever cleans the temporary folder. */
static void close_workshop(workshop *shop) {
    rewinddir(shop->folder);
    for (const struct dirent *item; (item = readdir(shop->folder));)
        (void)unlinkat(dirfd(shop->folder), item->d_name, 0);
    (void)closedir(shop->folder);
    (void)rmdir(shop->path);
}

static nd_status write_file(const workshop *shop, const char *name, const void *data,
                            size_t bytes) {
    file_path path = path_of(shop, name);
    FILE *file = fopen(path.text, "wbxe");
    bool written = file && fwrite(data, 1, bytes, file) == bytes;
    if (file && fclose(file) != 0) written = false;
    return written ? ND_OK : fail_at(shop, "write", path.text, errno);
}

static nd_status write_files(const workshop *shop, const nd_source_file *file) {
    for (; file && file->name; file++)
        ND_TRY(write_file(shop, file->name, file->data, file->bytes));
    return ND_OK;
}

/* The caller frees the data, which ends in a zero. */
static nd_status read_file(const workshop *shop, const char *name, nd_blob *content) {
    file_path path = path_of(shop, name);
    FILE *file = fopen(path.text, "rbe");
    if (!file) return fail_at(shop, "open", path.text, errno);
    struct stat facts;
    size_t bytes = fstat(fileno(file), &facts) == 0 ? (size_t)facts.st_size : 0;
    char *data = calloc(bytes + 1, 1);
    bool complete = data && fread(data, 1, bytes, file) == bytes;
    int error = errno;
    (void)fclose(file);
    if (!complete) {
        free(data);
        return fail_at(shop, "read", path.text, error);
    }
    *content = (nd_blob){data, bytes};
    return ND_OK;
}

static nd_status write_source(const workshop *shop, const nd_kernel_source *source) {
    ND_TRY(write_files(shop, nd_emulation_headers));
    ND_TRY(write_files(shop, source->headers));
    char *text = NULL;
    int length = asprintf(&text,
                          "#include \"cuda_on_host.cuh\"\n%s\n"
                          "extern \"C\" __attribute__((visibility(\"default\")))\n"
                          "const nd_emulated_kernel %s = nd_entry_of<%s>::points;\n",
                          source->text, ND_EMULATED_KERNEL, source->entry);
    if (length < 0) return nd_no_memory(shop->services);
    nd_status status = write_file(shop, SOURCE_FILE, text, (size_t)length);
    free(text);
    return status;
}

static nd_status run_compiler(const workshop *shop, const char *program) {
    file_path input = path_of(shop, SOURCE_FILE), output = path_of(shop, LIBRARY_FILE);
    file_path log = path_of(shop, LOG_FILE);
    const char *last[] = {fma_option(), input.text, "-o", output.text, "-lm", "-lc", NULL};
    const char *words[1 + ND_COUNT(options) + ND_COUNT(last)] = {program};
    memcpy((void *)(words + 1), (const void *)options, sizeof options);
    memcpy((void *)(words + 1 + ND_COUNT(options)), (const void *)last, sizeof last);

    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    int error = posix_spawn_file_actions_init(&actions);
    if (error) return fail_at(shop, "run", program, error);
    error = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.text, O_WRONLY | O_CREAT,
                                             S_IRUSR | S_IWUSR);
    if (!error) error = posix_spawnp(&child, program, &actions, NULL, (char **)words, environ);
    (void)posix_spawn_file_actions_destroy(&actions);
    if (error)
        return fail_at(shop, "run the C++ compiler that sim.compiler names,", program, error);
    /* A host may reap its children itself, so the output tells how this one ended. */
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
    if (access(output.text, F_OK) == 0) return ND_OK;

    nd_blob messages;
    ND_TRY(read_file(shop, LOG_FILE, &messages));
    shop->services->fail(ND_ERROR_DEVICE, "%s did not compile a kernel for sim: %s", program,
                         (const char *)messages.data);
    free(messages.data);
    return ND_ERROR_DEVICE;
}

static nd_status make_library(nd_host_compiler *compiler, const workshop *shop, const char *key,
                              const nd_kernel_source *source) {
    const nd_services *services = compiler->services;
    nd_blob image;
    if (nd_disk_cache_load(&compiler->disk, key, &image)) {
        nd_status status = write_file(shop, LIBRARY_FILE, image.data, image.bytes);
        free(image.data);
        atomic_fetch_add(&compiler->loaded_from_disk, 1);
        if (source->origin) *source->origin = ND_ORIGIN_DISK;
        return status;
    }
    ND_TRY(write_source(shop, source));
    int64_t begun = services->span_begin(services, "compile");
    nd_status status = run_compiler(shop, compiler->program);
    services->span_end(services, "compile", begun);
    ND_TRY(status);
    ND_TRY(read_file(shop, LIBRARY_FILE, &image));
    atomic_fetch_add(&compiler->compiled, 1);
    if (source->origin) *source->origin = ND_ORIGIN_COMPILER;
    (void)nd_disk_cache_store(&compiler->disk, key, image); /* else the next load compiles too */
    free(image.data);
    return ND_OK;
}

static nd_status open_library(const workshop *shop, nd_loaded_kernel *kernel) {
    void *library = dlopen(path_of(shop, LIBRARY_FILE).text, RTLD_NOW | RTLD_LOCAL);
    *kernel = (nd_loaded_kernel){library, library ? dlsym(library, ND_EMULATED_KERNEL) : NULL};
    if (kernel->entry_points) return ND_OK;
    shop->services->fail(ND_ERROR_DEVICE, "loading a kernel for sim: %s", dlerror());
    if (library) (void)dlclose(library);
    return ND_ERROR_DEVICE;
}

nd_status nd_host_compiler_load(nd_host_compiler *compiler, const char *key,
                                const nd_kernel_source *source, nd_loaded_kernel *kernel) {
    workshop shop = {.services = compiler->services};
    ND_TRY(open_workshop(&shop));
    nd_status status = make_library(compiler, &shop, key, source);
    if (status == ND_OK) status = open_library(&shop, kernel);
    close_workshop(&shop);
    return status;
}
