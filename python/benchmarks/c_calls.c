/* Prints the seconds that short calls take from C, which targets.py subtracts from Python's. */
#include <math.h>
#include <nd/nd.h>
#include <stdio.h>
#include <time.h>

enum { CALLS_IN_A_ROW = 200, ROUNDS = 50, BATCH = 8, ORDER = 4 };

static nd_array *solve(const nd_array *a) { return nd_solve(a, a); }
static nd_array *matmul(const nd_array *a) { return nd_matmul(a, a); }
static nd_array *add(const nd_array *a) { return nd_add(a, a); }

static nd_array *eigh(const nd_array *a) {
    nd_array *values, *vectors;
    if (nd_eigh(a, &values, &vectors) == ND_OK) nd_release(values);
    return vectors;
}

static const struct {
    const char *name;
    nd_array *(*call)(const nd_array *a);
} cases[] = {
    {"solve", solve}, {"cholesky", nd_cholesky}, {"eigh", eigh}, {"matmul", matmul}, {"add", add},
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* The host's time, with no wait for the device. NaN if a call fails. */
static double least_seconds_a_call(nd_runtime *rt, nd_array *(*call)(const nd_array *),
                                   const nd_array *a) {
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        for (int i = 0; i < CALLS_IN_A_ROW; i++) {
            nd_array *result = call(a);
            if (!result) return NAN;
            nd_release(result);
        }
        best = fmin(best, (now() - start) / CALLS_IN_A_ROW);
        if (nd_sync(rt) != ND_OK) return NAN;
    }
    return best;
}

int main(void) {
    float identities[BATCH][ORDER][ORDER] = {0};
    for (int i = 0; i < BATCH * ORDER; i++) identities[i / ORDER][i % ORDER][i % ORDER] = 1;
    nd_runtime *rt = nd_open(NULL);
    nd_array *a = nd_from_host(rt, ND_F32, 3, (const int64_t[]){BATCH, ORDER, ORDER}, identities);
    double seconds = 0;
    for (size_t i = 0; i < sizeof cases / sizeof *cases && !isnan(seconds); i++) {
        seconds = least_seconds_a_call(rt, cases[i].call, a);
        printf("%s\"%s\": %g", i ? ", " : "{", cases[i].name, seconds);
    }
    puts("}");
    if (isnan(seconds)) fprintf(stderr, "%s\n", nd_error_message());
    nd_close(rt);
    return isnan(seconds) ? 1 : 0;
}
