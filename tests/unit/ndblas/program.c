/* A user of libndblas, linked to no other BLAS. Its arguments are pairs of a step and a size, and
 * it prints a word for each. libndblas reads its options once, so test_routing.py runs it often. */
#include "problems.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <nd/nd.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4 };

void dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info);
void dgeqrf_(const int *m, const int *n, double *a, const int *lda, double *tau, double *work,
             const int *lwork, int *info);
ND_API void xerbla_(const char *name, const int *argument, size_t length);

static atomic_int calls_made, calls_wrong;
static atomic_bool is_told;
static pthread_t background_thread;
static jmp_buf before_error;

static const char *word(bool is_right) { return is_right ? "right" : "wrong"; }
static bool is_right(const char *verdict) { return strcmp(verdict, "right") == 0; }

static const char *gemm(int n) { return multiply(n, n, n, 1); }
static const char *wide_update(int n) { return multiply(512, n, 2, 1); }
static const char *wide_product(int n) { return multiply(512, n, 2, 0); }
static const char *deep_product(int n) { return multiply(8, n, 512, 0); }
static const char *posv_lower(int n) { return solve_by_cholesky(n, 'L'); }
static const char *posv_upper(int n) { return solve_by_cholesky(n, 'U'); }

static void *work(void *limit) {
    for (int i = 0; i < *(int *)limit; i++, calls_made++)
        calls_wrong += !is_right(i % 2 ? gemm(20) : find_eigenvalues(40));
    return NULL;
}

static const char *threads(int calls) {
    pthread_t callers[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&callers[i], NULL, work, &calls) != 0) abort();
    for (int i = 0; i < THREADS; i++) pthread_join(callers[i], NULL);
    return word(calls_wrong == 0);
}

static void *work_until_told(void *unused) {
    for (; !is_told; calls_made++) calls_wrong += !is_right(gemm(20));
    return unused;
}

/* OpenBLAS itself does not survive a call after its destructor, so the thread ends before that. */
static void end_background(void) {
    for (int goal = calls_made + 2; calls_made < goal;) sched_yield();
    is_told = true;
    pthread_join(background_thread, NULL);
    puts(word(calls_wrong == 0));
}

/* The thread is still at work when exit begins. */
static const char *background(int calls) {
    if (atexit(end_background) != 0 ||
        pthread_create(&background_thread, NULL, work_until_told, NULL) != 0)
        abort();
    while (calls_made < calls) sched_yield();
    return word(calls_wrong == 0);
}

static const char *child(int n) {
    fflush(stdout);
    pid_t id = fork();
    if (id == 0) exit(!is_right(solve_by_lu(n)));
    int status = 1;
    return word(id > 0 && waitpid(id, &status, 0) == id && status == 0);
}

static void solve_at_exit(void) { puts(solve_by_lu(8)); }

static const char *at_exit(int unused) { return word(atexit(solve_at_exit) == unused); }

__attribute__((constructor)) static void solve_before_main(void) {
    if (getenv("ND_TEST_SOLVE_BEFORE_MAIN")) puts(solve_by_lu(8));
}

static const char *keeps_state(int thread_count) {
    void *openblas = dlopen("libopenblas.so.0", RTLD_LAZY);
    if (!openblas) abort();
    ((void (*)(int))dlsym(openblas, "openblas_set_num_threads"))(thread_count);
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
#ifdef __GLIBC__ /* musl cannot enable traps */
    feenableexcept(FE_INVALID | FE_INEXACT);
#endif
    errno = EDOM;
    double a[] = {2, 1, 1, 2};
    int info = 1;
    dpotrf_("L", &(int){2}, a, &(int){2}, &info);
    bool is_kept = errno == EDOM && fegetround() == FE_UPWARD && !fetestexcept(FE_ALL_EXCEPT);
#ifdef __GLIBC__
    is_kept = is_kept && fegetexcept() == (FE_INVALID | FE_INEXACT);
#endif
    fesetenv(FE_DFL_ENV);
    int now = ((int (*)(void))dlsym(openblas, "openblas_get_num_threads"))();
    return word(is_kept && now == thread_count && info == 0);
}

/* As R's does. */
void xerbla_(const char *name, const int *argument, size_t length) {
    longjmp(before_error, length >= 6 && strncmp(name, "DGEQRF", 6) == 0 ? *argument : -1);
}

static const char *jumps(int lda) {
    double numbers[8] = {0};
    int info, two = 2, lwork = lda == 2 ? 1 : 2;
    switch (setjmp(before_error)) {
    case 0: dgeqrf_(&two, &two, numbers, &lda, numbers + 4, numbers + 6, &lwork, &info); break;
    case 4: return "lda";
    case 7: return "lwork";
    default: break;
    }
    return "wrong";
}

/* A host of ndrt's own, whose batch is spread over the cpu module's threads. */
static const char *own_runtime(int n) {
    const char *const overrides[] = {"runtime.backend=cpu", "cpu.threads=2"};
    nd_runtime *rt = nd_open_with(&(nd_open_options){
        .size = sizeof(nd_open_options), .overrides = overrides, .override_count = 2});
    nd_array *values, *vectors;
    nd_eigh(nd_normal(rt, ND_F64, 3, (int64_t[]){64, n, n}, 1), &values, &vectors);
    bool is_done = nd_check(values) == ND_OK && !nd_in_host_library();
    nd_close(rt);
    return word(is_done);
}

static const char *use_plug_in(bool is_global, bool with_suffix) {
    const char *path = getenv("ND_TEST_WIDE_PLUG_IN");
    void *plug_in = path ? dlopen(path, RTLD_NOW | (is_global ? RTLD_GLOBAL : RTLD_LOCAL)) : NULL;
    if (!plug_in) abort();
    return word(((bool (*)(bool))dlsym(plug_in, "use_wide_library"))(with_suffix));
}

static const char *wide_plug_in(int is_global) { return use_plug_in(is_global, false); }
static const char *suffixed_plug_in(int is_global) { return use_plug_in(is_global, true); }

static const char *device_module(int unused) {
    (void)unused;
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps) abort();
    bool found = false;
    for (char line[1024]; fgets(line, sizeof line, maps);)
        found = found || strstr(line, "/ndrt-cuda.so") || strstr(line, "/ndrt-sim.so");
    fclose(maps);
    return found ? "loaded" : "unloaded";
}

static const struct {
    const char *name;
    const char *(*run)(int size);
} steps[] = {
    {"gemm", gemm},
    {"wide_update", wide_update},
    {"wide_product", wide_product},
    {"deep_product", deep_product},
    {"gesv", solve_by_lu},
    {"posv_lower", posv_lower},
    {"posv_upper", posv_upper},
    {"syevd", find_eigenvalues},
    {"gesdd", find_singular_values},
    {"threads", threads},
    {"background", background},
    {"child", child},
    {"at_exit", at_exit},
    {"keeps_state", keeps_state},
    {"jumps", jumps},
    {"own_runtime", own_runtime},
    {"wide_plug_in", wide_plug_in},
    {"suffixed_plug_in", suffixed_plug_in},
    {"device_module", device_module},
};

int main(int argc, char **argv) {
    for (int i = 1; i + 1 < argc; i += 2)
        for (size_t step = 0; step < sizeof steps / sizeof *steps; step++)
            if (strcmp(argv[i], steps[step].name) == 0)
                puts(steps[step].run((int)strtol(argv[i + 1], NULL, 10)));
    return 0;
}
