/* An unchanged program with libndblas.so preloaded, against the same program alone or with NVBLAS.
 * Matrices are in pageable memory, and thresholds are as configured. */
#include "guest.h"

#include <cblas.h>
#include <ctype.h>
#include <dlfcn.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const routine_names[] = {[GUEST_DGEMM] = "dgemm",
                                            [GUEST_DGESV] = "dgesv",
                                            [GUEST_DSYEVD] = "dsyevd",
                                            [GUEST_DGESDD] = "dgesdd"};

typedef struct contest {
    guest_routine routine;
    guest ours, baseline;
} contest;

static bool on_gpu(const bench *b) { return strcmp(b->backend, "cuda") == 0; }

static __attribute__((format(printf, 1, 2))) char *text_of(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0) bench_fail("out of host memory");
    va_end(arguments);
    return text;
}

static const char *file_of(const void *function) {
    Dl_info found;
    if (!dladdr(function, &found)) bench_fail("cannot tell where a library was loaded from");
    return found.dli_fname;
}

/* "section.key=value" becomes "ND_SECTION_KEY=value". */
static char *as_variable(const char *override) {
    char *variable = text_of("ND_%s", override);
    for (char *c = variable; *c && *c != '='; c++) *c = (char)(isalnum(*c) ? toupper(*c) : '_');
    return variable;
}

static guest start_ndblas(const bench *b, bool report) {
    const char *core = file_of(nd_open);
    char *library = text_of("%.*s/libndblas.so", (int)(strrchr(core, '/') - core), core);
    if (access(library, R_OK) != 0) bench_fail("%s is absent", library);
    char **variables = bench_malloc((b->open->override_count + 4) * sizeof *variables);
    size_t count = 0;
    variables[count++] = text_of("LD_PRELOAD=%s", library);
    variables[count++] = text_of("ND_NDBLAS_REPORT=%d", report);
    if (b->open->path) variables[count++] = text_of("ND_CONFIG=%s", b->open->path);
    for (size_t i = 0; i < b->open->override_count; i++)
        variables[count++] = as_variable(b->open->overrides[i]);
    variables[count] = NULL;
    guest started = guest_start(variables);
    while (count) free(variables[--count]);
    free(variables);
    free(library);
    return started;
}

static guest start_alone(void) { return guest_start((char *[]){"LD_PRELOAD=", NULL}); }

/* OpenBLAS falls back to slow kernels on a processor that it does not know. */
static void name_kernels(bench *b) {
    static char name[96];
    snprintf(name, sizeof name, "%s, %s kernels", b->row->baseline, openblas_get_corename());
    b->baseline_name = name;
}

static double ask(const bench *b, const guest *g, int64_t calls) {
    const contest *c = b->state;
    return guest_ask(g, (guest_request){c->routine, (int)b->size, .calls = calls});
}

static contest *new_contest(bench *b) {
    contest *c = b->state;
    while (!strstr(b->row->name, routine_names[c->routine])) c->routine++;
    b->baseline_starts_warm = on_gpu(b); /* elsewhere the sides are too close for one sample */
    return c;
}

static void ours(bench *b, int64_t calls) {
    b->own_seconds = ask(b, &((contest *)b->state)->ours, calls);
}

static void baseline(bench *b, int64_t calls) {
    b->own_seconds = ask(b, &((contest *)b->state)->baseline, calls);
}

static void check_results(bench *b) {
    const contest *c = b->state;
    const double tolerance = 1e-11, theirs = ask(b, &c->baseline, 0);
    if (!(theirs <= tolerance)) bench_fail("the baseline's residual is %g", theirs);
    bench_check_error(b, ask(b, &c->ours, 0), tolerance);
    bench_figure(b, "threads", openblas_get_num_threads());
}

static void check_large(bench *b) {
    contest *c = b->state;
    check_results(b);
    guest_finish(&c->baseline);
    char *label = text_of("%s: ", routine_names[c->routine]);
    const char *log = guest_finish(&c->ours), *line = strstr(log, label);
    long offloaded = line ? strtol(line + strlen(label), NULL, 10) : 0;
    free(label);
    if (!line || (on_gpu(b) && offloaded == 0))
        bench_fail("ndblas did not take the calls: %s", log);
    bench_figure(b, "offloaded", (double)offloaded);
}

static void set_up_large(bench *b) {
    contest *c = new_contest(b);
    c->ours = start_ndblas(b, true);
    c->baseline = start_alone();
    name_kernels(b);
}

#ifdef BENCH_NVBLAS
typedef struct nvblas_setting {
    int tile;
    bool pins;
} nvblas_setting;

/* It reads its configuration as it loads, so the file is gone once it has made a call. */
static guest start_nvblas(const bench *b, nvblas_setting setting) {
    char variable[] = "NVBLAS_CONFIG_FILE=/tmp/ndbench-XXXXXX", *path = strchr(variable, '/');
    int file = mkstemp(path);
    if (file < 0 ||
        dprintf(file,
                "NVBLAS_CPU_BLAS_LIB %s\nNVBLAS_GPU_LIST 0\nNVBLAS_TRACE_LOG_ENABLED\n"
                "NVBLAS_TILE_DIM %d\n%s",
                file_of(openblas_get_num_threads), setting.tile,
                setting.pins ? "NVBLAS_AUTOPIN_MEM_ENABLED\n" : "") < 0 ||
        close(file) != 0)
        bench_fail("cannot write %s", path);
    guest started = guest_start((char *[]){"LD_PRELOAD=" BENCH_NVBLAS, variable, NULL});
    ask(b, &started, 1);
    unlink(path);
    return started;
}

/* NVBLAS gets the best of several settings. The first is the one that its manual shows. */
static void set_up_nvblas(bench *b) {
    static const nvblas_setting settings[] = {
        {2048, true}, {4096, true}, {4096, false}, {8192, false}};
    contest *c = new_contest(b);
    b->baseline_starts_warm = false;
    nvblas_setting best = settings[0];
    double least = INFINITY;
    const char *log = NULL;
    for (size_t i = 0; i < COUNT(settings); i++) {
        guest tried = start_nvblas(b, settings[i]);
        double seconds = ask(b, &tried, 1);
        log = guest_finish(&tried);
        bool used_gpu = strstr(log, "dgemm[gpu]") && !strstr(log, "Dgemm failed");
        if ((used_gpu || !on_gpu(b)) && seconds < least) {
            least = seconds;
            best = settings[i];
        }
    }
    if (isinf(least)) bench_fail("NVBLAS did not use the GPU: %s", log);
    bench_figure(b, "nvblas_tile", best.tile);
    bench_figure(b, "nvblas_pins", best.pins);
    c->ours = start_ndblas(b, true);
    c->baseline = start_nvblas(b, best);
}
#endif

/* The sweep's cases share two guests, which end with this process. Large products come first, so
 * that every size is timed with the device started and free to take it. */
static void set_up_sweep(bench *b) {
    static guest with_ndblas, alone;
    if (!alone.process) {
        with_ndblas = start_ndblas(b, false);
        alone = start_alone();
        if (on_gpu(b)) guest_ask(&with_ndblas, (guest_request){GUEST_DGEMM, 8192, .calls = 2});
    }
    contest *c = new_contest(b);
    c->ours = with_ndblas;
    c->baseline = alone;
    name_kernels(b);
    if (on_gpu(b)) ask(b, &c->ours, 5); /* ndblas tries each route twice at a new size */
}

#define STEPS(set_up_step, check_step)                                                             \
    {                                                                                              \
        sizeof(contest), .set_up = (set_up_step), .ours = ours, .baseline = baseline,              \
                         .check = (check_step)                                                     \
    }
static const bench_steps large = STEPS(set_up_large, check_large);
static const bench_steps sweep = STEPS(set_up_sweep, check_results);
#ifdef BENCH_NVBLAS
static const bench_steps nvblas = STEPS(set_up_nvblas, check_large);
#endif

#define LARGE(routine, n)                                                                          \
    {                                                                                              \
        "dropin/" #routine, "OpenBLAS " #routine, 5, "cuda", &large, n, .quick_anywhere = true,    \
                                                                        .limit_seconds = 180       \
    }
/* Only a GPU is worth the minutes that the largest sizes would take on both sides. */
#define SWEEP(routine, n, backend)                                                                 \
    {                                                                                              \
        "dropin-sweep/" #routine "-" #n, "OpenBLAS " #routine, 1 / 1.1, backend, &sweep, n,        \
            .quick_anywhere = true, .allowance_seconds = 50e-9                                     \
    }
#define SWEEP_TO_1024(routine)                                                                     \
    SWEEP(routine, 8, NULL), SWEEP(routine, 16, NULL), SWEEP(routine, 32, NULL),                   \
        SWEEP(routine, 64, NULL), SWEEP(routine, 128, NULL), SWEEP(routine, 256, NULL),            \
        SWEEP(routine, 512, NULL), SWEEP(routine, 1024, NULL)

static const bench_case dropin_cases[] = {
    LARGE(dgemm, 8192),
    LARGE(dgesv, 8192),
    LARGE(dsyevd, 4096),
    LARGE(dgesdd, 4096),
#ifdef BENCH_NVBLAS
    {"dropin/nvblas-dgemm", "NVBLAS dgemm", 1, "cuda", &nvblas, 8192, .quick_anywhere = true,
     .limit_seconds = 180},
#endif
    SWEEP_TO_1024(dgemm),
    SWEEP(dgemm, 2048, NULL),
    SWEEP(dgemm, 4096, "cuda"),
    SWEEP(dgemm, 8192, "cuda"),
    SWEEP_TO_1024(dgesv),
    SWEEP(dgesv, 2048, NULL),
    SWEEP(dgesv, 4096, "cuda"),
    SWEEP(dgesv, 8192, "cuda"),
    SWEEP_TO_1024(dsyevd),
    SWEEP(dsyevd, 2048, "cuda"),
    SWEEP_TO_1024(dgesdd),
    SWEEP(dgesdd, 2048, "cuda"),
};
BENCH_CASES(dropin_cases)
