/* Where a call should run, from its size and from the times of earlier ones. Pure: no clock, no
 * lock, and no state but what is passed in. */
#ifndef NDBLAS_POLICY_H
#define NDBLAS_POLICY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum ndblas_route { NDBLAS_CPU, NDBLAS_DEVICE } ndblas_route;

/* Under this, transfers and launches outweigh what even a fast GPU saves, so none is tried. */
typedef struct ndblas_floor {
    int order;  /* of the square problem with the same volume */
    int extent; /* the least of the three, which is about the work for each element moved */
} ndblas_floor;

/* What is known of one routine in one class of sizes; all zero at first. Times may be in any one
 * unit, such as seconds for a unit of volume. */
typedef struct ndblas_record {
    double recent[2][2]; /* by route, the latest first */
    int count[2];        /* of those */
    ndblas_route last;
    double streak; /* the time spent on that route since the other was used */
} ndblas_record;

enum { NDBLAS_SHAPES = 4, NDBLAS_CLASSES = 64 * NDBLAS_SHAPES * 2 };

/* It wraps around only for extents that are illegal or that no memory holds. */
static inline uint64_t ndblas_volume(int64_t a, int64_t b, int64_t c) {
    return (uint64_t)a * (uint64_t)b * (uint64_t)c;
}

bool ndblas_reaches(ndblas_floor floor, const int64_t extents[3]);

/* Calls share a class if their volumes are within a factor of two and they are about as thin. The
 * extents are positive. */
size_t ndblas_class(const int64_t extents[3], bool with_vectors);

/* What the call is likely to take on the CPU. `at_best` is a time that the CPU cannot beat. */
double ndblas_cpu_time(const ndblas_record *record, double at_best);

/* Starting once the CPU would have used as much time never costs more than twice the best choice.
 * `spent` is what calls over their floors have taken so far. */
bool ndblas_is_worth_starting(double spent, double this_call, double start);

/* For a device that has been started. */
ndblas_route ndblas_choose(const ndblas_record *record, double at_best);

/* A call that the device gave up counts for the device, with the CPU's time added. */
void ndblas_note(ndblas_record *record, ndblas_route route, double time);

#endif
