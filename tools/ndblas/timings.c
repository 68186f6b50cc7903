#include "timings.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* In f64: two 512-bit fused multiply-adds a cycle, at 4 GHz. */
static const double most_flops_of_a_core = 128e9;
static const double most_bytes_a_second = 200e9;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static double cpu_seconds;
static long cores;

static bool wants_vectors(const ndblas_call *call) {
    return ndblas_is_one_of(call->jobz, "VASO") || ndblas_is_one_of(call->jobvt, "ASO") ||
           call->jobvl == 'V';
}

static double volume_of(const ndblas_call *call) {
    return (double)call->extents[0] * (double)call->extents[1] * (double)call->extents[2];
}

/* In seconds for a unit of volume, as the records are. */
static double cpu_at_best(const ndblas_call *call) {
    if (cores < 1) cores = sysconf(_SC_NPROCESSORS_ONLN);
    nd_dtype dtype = call->routine->dtype;
    double flops = call->routine->operation->flops * (wants_vectors(call) ? 3 : 1) *
                   (ndblas_is_complex(dtype) ? 4 : 1) *
                   (ndblas_real_type(dtype) == ND_F32 ? 0.5 : 1);
    double order = (double)call->extents[2]; /* the least, in the routines that reduce */
    double bytes = call->routine->operation->reads * (double)nd_dtype_size(dtype) * order * order *
                   order / volume_of(call);
    return flops / (most_flops_of_a_core * (double)cores) + bytes / most_bytes_a_second;
}

/* NULL without memory, which keeps the call on the CPU. */
static ndblas_record *record_of(const ndblas_call *call) {
    ndblas_routine *routine = call->routine;
    if (!routine->records) routine->records = calloc(NDBLAS_CLASSES, sizeof *routine->records);
    if (!routine->records) return NULL;
    return &routine->records[ndblas_class(call->extents, wants_vectors(call))];
}

ndblas_route ndblas_timings_choose(const ndblas_call *call, double start_seconds) {
    ndblas_route route = NDBLAS_CPU;
    pthread_mutex_lock(&lock);
    const ndblas_record *record = record_of(call);
    if (record) {
        double at_best = cpu_at_best(call);
        double this_call = ndblas_cpu_time(record, at_best) * volume_of(call);
        if (ndblas_is_worth_starting(cpu_seconds, this_call, start_seconds))
            route = ndblas_choose(record, at_best);
    }
    pthread_mutex_unlock(&lock);
    return route;
}

void ndblas_timings_note(const ndblas_call *call, ndblas_route route, double seconds) {
    pthread_mutex_lock(&lock);
    ndblas_record *record = record_of(call);
    if (record) ndblas_note(record, route, seconds / volume_of(call));
    if (route == NDBLAS_CPU) cpu_seconds += seconds;
    pthread_mutex_unlock(&lock);
}
