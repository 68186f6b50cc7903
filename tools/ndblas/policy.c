#include "policy.h"

/* The device must win by this, since sizes in a class differ and a tie is not worth the risk. */
static const double margin = 1.1;
/* A first call pays for kernels, pages and threads, but not this many times over. */
static const double cold_factor = 4;
/* A CPU seldom comes nearer to its best than this, as virtual cores share their units and LAPACK
 * scales poorly. Guessing too long wastes one start, and too short a call of any length. */
static const double usual_shortfall = 4;
/* The loser is timed again once the winner has used this many times its time. */
static const double patience = 50;

static int64_t least_extent(const int64_t extents[3]) {
    int64_t least = extents[0] < extents[1] ? extents[0] : extents[1];
    return least < extents[2] ? least : extents[2];
}

static int log_2(uint64_t value) { return 63 - __builtin_clzll(value | 1); }

bool ndblas_reaches(ndblas_floor floor, const int64_t extents[3]) {
    return least_extent(extents) >= floor.extent &&
           ndblas_volume(extents[0], extents[1], extents[2]) >=
               ndblas_volume(floor.order, floor.order, floor.order);
}

size_t ndblas_class(const int64_t extents[3], bool with_vectors) {
    int size = log_2(ndblas_volume(extents[0], extents[1], extents[2]));
    int thinness = size / 3 - log_2((uint64_t)least_extent(extents));
    int shape = thinness < 0 ? 0 : thinness < NDBLAS_SHAPES ? thinness : NDBLAS_SHAPES - 1;
    return ((size_t)size * NDBLAS_SHAPES + (size_t)shape) * 2 + with_vectors;
}

/* The better of two, so that one disturbed call changes nothing. */
static double measured(const ndblas_record *record, ndblas_route route) {
    const double *recent = record->recent[route];
    return record->count[route] > 1 && recent[1] < recent[0] ? recent[1] : recent[0];
}

double ndblas_cpu_time(const ndblas_record *record, double at_best) {
    return record->count[NDBLAS_CPU] > 0 ? measured(record, NDBLAS_CPU) : usual_shortfall * at_best;
}

bool ndblas_is_worth_starting(double spent, double this_call, double start) {
    return spent + this_call >= start;
}

ndblas_route ndblas_choose(const ndblas_record *record, double at_best) {
    if (record->count[NDBLAS_DEVICE] < 2) return NDBLAS_DEVICE;
    double device = measured(record, NDBLAS_DEVICE), cpu = measured(record, NDBLAS_CPU);
    if (record->count[NDBLAS_CPU] == 0)
        return device * margin < at_best ? NDBLAS_DEVICE : NDBLAS_CPU;
    if (record->count[NDBLAS_CPU] == 1 && device * cold_factor > cpu) return NDBLAS_CPU;

    bool device_wins = device * margin < cpu;
    ndblas_route winner = device_wins ? NDBLAS_DEVICE : NDBLAS_CPU;
    ndblas_route loser = device_wins ? NDBLAS_CPU : NDBLAS_DEVICE;
    bool is_due =
        record->last == winner && record->streak >= patience * (device_wins ? cpu : device);
    return is_due ? loser : winner;
}

void ndblas_note(ndblas_record *record, ndblas_route route, double time) {
    record->recent[route][1] = record->recent[route][0];
    record->recent[route][0] = time;
    if (record->count[route] < 2) record->count[route]++;
    record->streak = (record->last == route ? record->streak : 0) + time;
    record->last = route;
}
