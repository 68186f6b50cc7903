/* Usage: prebuild OUTPUT.c ARCHITECTURE...
 * A step of the build. Compiles a module's kernels, and writes them as nd_prebuilt_kernels. */
#include "prebuild.h"
#include "compiler.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 16, LINE_BYTES = 64 };

typedef struct kernel {
    nd_compilation compilation;
    nd_blob image;
} kernel;

static kernel *kernels;
static size_t kernel_count;
static atomic_size_t next_kernel;
static atomic_bool failed;

__attribute__((format(printf, 2, 3))) static nd_status report(nd_status status, const char *format,
                                                              ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fputc('\n', stderr);
    failed = true;
    return status;
}

static const nd_services services = {.size = sizeof services, .fail = report};
static nd_compiler compiler = {.services = &services}; /* with no disk cache */

static void list_kernels(int architecture) {
    nd_kernel_source source = {0};
    for (int index = 0; !failed && nd_kernel_list(index, &source); index++) {
        kernel *grown = reallocarray(kernels, kernel_count + 1, sizeof *grown);
        if (grown) kernels = grown;
        if (!grown || !source.text)
            report(ND_ERROR_OUT_OF_MEMORY, "out of memory");
        else if (nd_compilation_init(&services, &source, architecture,
                                     &kernels[kernel_count].compilation) == ND_OK)
            kernel_count++;
        free((void *)source.text);
    }
}

static void *compile_some(void *unused) {
    for (size_t i; !failed && (i = next_kernel++) < kernel_count;)
        (void)nd_compiler_compile(&compiler, &kernels[i].compilation, &kernels[i].image);
    return unused;
}

static void compile_all(void) {
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    pthread_t threads[MOST_THREADS];
    int started = 0;
    while (started < MOST_THREADS && started + 1 < cores &&
           pthread_create(&threads[started], NULL, compile_some, NULL) == 0)
        started++;
    compile_some(NULL);
    while (started > 0) pthread_join(threads[--started], NULL);
}

/* A string compiles many times faster than a list of numbers. */
static void write_string(FILE *file, const void *data, size_t bytes) {
    (void)fputc('"', file);
    for (size_t i = 0; i < bytes; i++)
        (void)fprintf(file, i % LINE_BYTES == 0 ? "\"\n\"\\%o" : "\\%o",
                      ((const unsigned char *)data)[i]);
    (void)fputc('"', file);
}

static bool write_list(const char *path) {
    FILE *file = fopen(path, "we");
    if (!file) return false;
    (void)fputs("#include \"embedded.h\"\nconst nd_source_file nd_prebuilt_kernels[] = {\n", file);
    for (const kernel *item = kernels; item < kernels + kernel_count; item++) {
        const char *key = item->compilation.prebuilt_key;
        (void)fputc('{', file);
        write_string(file, key, strlen(key));
        (void)fputs(", (const unsigned char *)", file);
        write_string(file, item->image.data, item->image.bytes);
        (void)fprintf(file, ", %zu},\n", item->image.bytes);
    }
    (void)fputs("{NULL, NULL, 0}};\n", file);
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

int main(int argc, char **argv) {
    if (argc < 2) return EXIT_FAILURE;
    for (int i = 2; i < argc; i++) list_kernels((int)strtol(argv[i], NULL, 10));
    compile_all();
    if (!failed && !write_list(argv[1])) report(ND_ERROR_IO, "cannot write %s: %m", argv[1]);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
