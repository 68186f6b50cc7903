/* A host for test_host_library.py. Each argument is a step or the key of a property to print. */
#include "harness.h"

#include <complex.h>
#include <dlfcn.h>
#include <glob.h>
#include <math.h>
#include <nd/nd.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGE = 300, SMALL = 48, SECONDS = 60 };

static nd_runtime *runtime;

static void insist(bool holds) {
    if (holds) return;
    printf("%s\n", nd_status_name(nd_error_code()));
    fprintf(stderr, "%s\n", nd_error_message());
    exit(0);
}

static nd_runtime *rt(void) {
    if (!runtime) insist((runtime = nd_open(NULL)) != NULL);
    return runtime;
}

static void judge(bool is_right) { puts(is_right ? "right" : "wrong"); }

static double item(const nd_array *array) {
    double value = NAN;
    insist(nd_item(array, &value) == ND_OK);
    return value;
}

/* Far from singular. */
static nd_array *matrices(nd_dtype dtype, int64_t count, int64_t n) {
    nd_array *diagonal = nd_mul(nd_eye(rt(), dtype, n), nd_scalar(rt(), (double)n));
    return nd_add(nd_normal(rt(), dtype, 3, (int64_t[]){count, n, n}, 1), diagonal);
}

static bool inverts(int64_t count, int64_t n) {
    nd_scope_begin(rt());
    nd_array *a = matrices(ND_F64, count, n), *identity = nd_eye(rt(), ND_F64, n);
    double error = item(nd_max(nd_abs(nd_sub(nd_matmul(a, nd_inv(a)), identity))));
    nd_scope_end(rt());
    return error < 1e-10;
}

static void large(void) { judge(inverts(1, LARGE)); }

static void invert_in_thread(void *wrong, int index) {
    for (int round = 0; round < 2; round++)
        *(atomic_int *)wrong += !(index == 0 ? inverts(1, LARGE) : inverts(200, 32));
}

static void many_callers(void) {
    atomic_int wrong = !inverts(2000, 32);
    run_threads(3, invert_in_thread, &wrong);
    judge(wrong == 0);
}

/* A large eigenproblem goes to the library's own threads, and an inverse to the pool. */
static void find_spectrum(void *wrong, int index) {
    nd_scope_begin(rt());
    nd_array *a = matrices(ND_F64, 1, index == 0 ? SMALL : LARGE);
    double trace = item(nd_sum(nd_diagonal(a, 0)));
    *(atomic_int *)wrong += !(fabs(item(nd_sum(nd_eigvalsh(a))) - trace) < 1e-12 * trace);
    *(atomic_int *)wrong += !inverts(1, LARGE);
    nd_scope_end(rt());
}

static void spectra(void) {
    atomic_int wrong = 0;
    rt();
    run_threads(3, find_spectrum, &wrong);
    judge(wrong == 0);
}

static void dots(void) {
    double complex x[2][3] = {{1 + 2 * I, 3 - I, I}, {2, 1 + I, 1 - 3 * I}}, y[3] = {I, 2, 1 + I};
    bool is_right = true;
    for (nd_dtype dtype = ND_C64; dtype <= ND_C128; dtype++) {
        nd_array *a = nd_astype(nd_from_host(rt(), ND_C128, 2, (int64_t[]){2, 3}, x), dtype);
        nd_array *b = nd_astype(nd_from_host(rt(), ND_C128, 1, (int64_t[]){3}, y), dtype);
        double complex conjugated[2], plain;
        insist(nd_read(nd_astype(nd_vecdot(a, b), ND_C128), conjugated, sizeof conjugated) ==
               ND_OK);
        nd_array *dot = nd_blas_dot(nd_select(a, 0, 0), b);
        insist(nd_read(nd_astype(dot, ND_C128), &plain, sizeof plain) == ND_OK);
        is_right = is_right && conjugated[0] == 9 + 2 * I && conjugated[1] == 4 * I && plain == 3;
    }
    judge(is_right);
}

/* The solve leaves NaN in OpenBLAS's buffer. Eigenvalues add up to the trace. */
static void after_nan(void) {
    bool is_right = true;
    for (int64_t n = 33; n < 72; n += 3) {
        nd_scope_begin(rt());
        nd_array *nans = nd_mul(matrices(ND_F32, 1, 150), nd_scalar(rt(), NAN));
        (void)nd_check(nd_solve(nans, nans));
        (void)nd_check(nd_matmul(nans, nans));
        nd_array *a = matrices(ND_F32, 2, n);
        double trace = item(nd_sum(nd_mul(a, nd_eye(rt(), ND_F32, n))));
        is_right = is_right && fabs(item(nd_sum(nd_eigvalsh(a))) - trace) < 1e-4 * trace;
        nd_scope_end(rt());
    }
    judge(is_right);
}

static void print_property(void *key, const nd_property *property) {
    if (strcmp(property->key, key) != 0) return;
    if (property->text)
        puts(property->text);
    else
        printf("%d\n", (int)property->integer);
}

static void *host_library(void) {
    const char *name = getenv("TEST_HOST_LIBRARY");
    void *handle = dlopen(name ? name : "libopenblas.so.0", RTLD_NOW | RTLD_GLOBAL);
    if (!handle) abort();
    return handle;
}

static void host_kernels(void) {
    puts(((char *(*)(void))dlsym(host_library(), "openblas_get_corename"))());
}

static void host_threads(void) {
    printf("%d\n", ((int (*)(void))dlsym(host_library(), "openblas_get_num_threads"))());
}

static void host_sets_three(void) {
    ((void (*)(int))dlsym(host_library(), "openblas_set_num_threads"))(3);
}

static void close_runtime(void) {
    nd_close(runtime);
    runtime = NULL;
}

static void environment(void) {
    unsigned long hash = 0;
    for (char **entry = environ; *entry; entry++)
        for (const char *letter = *entry; *letter; letter++)
            hash = hash * 31 + (unsigned char)*letter;
    printf("%lu\n", hash);
}

static long status_field(const char *name) {
    FILE *file = fopen("/proc/self/status", "re");
    long value = -1;
    for (char line[256]; file && fgets(line, sizeof line, file);)
        if (strncmp(line, name, strlen(name)) == 0) value = strtol(line + strlen(name), NULL, 10);
    if (file) fclose(file);
    return value;
}

static void count_threads(void) { printf("%ld\n", status_field("Threads:")); }

static long running_threads(void) {
    glob_t found;
    long count = 0;
    if (glob("/proc/self/task/*/stat", 0, NULL, &found) != 0) abort();
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char line[256];
        FILE *file = fopen(found.gl_pathv[i], "re");
        count += file && fgets(line, sizeof line, file) && strstr(line, ") R ");
        if (file) fclose(file);
    }
    globfree(&found);
    return count;
}

/* Returns once no other thread is running, or else meets the alarm. */
static void rests(void) {
    while (running_threads() > 1) usleep(1000);
    judge(true);
}

/* Root is not held to the limit. What it has built may be unreadable to others, so the runtime
 * opens first. */
static void forbid_threads(void) {
    rt();
    if ((geteuid() == 0 && setuid(65534) != 0) || setrlimit(RLIMIT_NPROC, &(struct rlimit){1, 1}))
        abort();
}

static atomic_bool done, has_begun;

static void multiply_until_done(void) {
    nd_array *a = matrices(ND_F64, 1, LARGE);
    for (bool uses_pool = true; !done; uses_pool = !uses_pool) {
        nd_array *product = uses_pool ? nd_matmul(a, a) : nd_eigvalsh(a);
        insist(nd_check(product) == ND_OK);
        nd_release(product);
        has_begun = true;
    }
}

static bool child_inverts(void) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS);
        runtime = NULL;
        _exit(inverts(1, LARGE) ? 42 : 1);
    }
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 42;
}

static bool forks_work(void) {
    bool is_right = inverts(1, LARGE);
    for (int round = 0; round < 8; round++) is_right = is_right && child_inverts();
    return is_right;
}

static void find_eigenvalues(int64_t n, double *values) {
    nd_scope_begin(rt());
    insist(nd_read(nd_eigvalsh(matrices(ND_F64, 1, n)), values, (size_t)n * sizeof *values) ==
           ND_OK);
    nd_scope_end(rt());
}

static double alone[SMALL];

static bool bits_repeat(void) {
    bool same = true;
    for (int round = 0; round < 30; round++) {
        double beside[SMALL];
        find_eigenvalues(SMALL, beside);
        for (int i = 0; i < SMALL; i++) same = same && beside[i] == alone[i];
    }
    return same;
}

static void check_or_multiply(void *check, int index) {
    if (index == 0) {
        multiply_until_done();
        return;
    }
    while (!has_begun) usleep(1000);
    judge((*(bool (**)(void))check)());
    done = true;
}

static void beside_products(bool (*check)(void)) {
    rt();
    done = has_begun = false;
    run_threads(2, check_or_multiply, &check);
}

static void forks(void) { beside_products(forks_work); }

static void same_bits(void) {
    find_eigenvalues(SMALL, alone);
    beside_products(bits_repeat);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*take)(void);
    } steps[] = {{"large", large},
                 {"many_callers", many_callers},
                 {"spectra", spectra},
                 {"rests", rests},
                 {"dots", dots},
                 {"after_nan", after_nan},
                 {"host_kernels", host_kernels},
                 {"host_threads", host_threads},
                 {"host_sets_three", host_sets_three},
                 {"close", close_runtime},
                 {"environment", environment},
                 {"count_threads", count_threads},
                 {"forbid_threads", forbid_threads},
                 {"forks", forks},
                 {"same_bits", same_bits}};
    alarm(SECONDS);
    for (int i = 1; i < argc; i++) {
        size_t step = 0;
        while (step < COUNT(steps) && strcmp(argv[i], steps[step].name) != 0) step++;
        if (step < COUNT(steps))
            steps[step].take();
        else
            insist(nd_properties_visit(rt(), print_property, argv[i]) == ND_OK);
    }
    close_runtime();
    return 0;
}
