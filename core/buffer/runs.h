/* A copy between two strided layouts, as pitched copies that touch the elements and nothing else.
 */
#ifndef ND_BUFFER_RUNS_H
#define ND_BUFFER_RUNS_H

#include "stream.h"

/* Strides are in bytes. */
typedef struct nd_run_axis {
    int64_t extent, target, source;
} nd_run_axis;

/* A run of bytes, repeated along each of the axes, innermost first. */
typedef struct nd_runs {
    int64_t bytes;
    int64_t target_start, source_start; /* of the first run, from the first element */
    int rank;
    nd_run_axis axes[ND_MAX_RANK];
} nd_runs;

/* Strides count elements, and no extent is 0. The target's strides come out positive. */
nd_runs nd_runs_between(size_t element_bytes, int rank, const int64_t *extents,
                        const int64_t *target_strides, const int64_t *source_strides);

/* False if the target's strides may lead to one byte twice. */
bool nd_runs_are_apart(const nd_runs *runs);

/* Whether one pitched copy does it all. */
bool nd_runs_are_one_copy(const nd_runs *runs);

/* Submits the copies between two ends that have the same strides. `ends` gives the devices, and the
 * addresses of the first runs. */
nd_status nd_runs_copy(const nd_runs *runs, nd_stream *stream, nd_copy_call ends);

/* On the calling thread, between memories that have the target's strides. With `original`, only the
 * elements of `width` bytes in which `source` differs from it are stored. */
void nd_runs_copy_on_host(const nd_runs *runs, char *target, const char *source,
                          const char *original, size_t width);

#endif
