#include "runs.h"

#include <string.h>

static void insert_axis(nd_runs *runs, nd_run_axis axis) {
    if (axis.target < 0) {
        runs->target_start += (axis.extent - 1) * axis.target;
        runs->source_start += (axis.extent - 1) * axis.source;
        axis = (nd_run_axis){axis.extent, -axis.target, -axis.source};
    }
    int place = runs->rank++;
    for (; place > 0 && runs->axes[place - 1].target > axis.target; place--)
        runs->axes[place] = runs->axes[place - 1];
    runs->axes[place] = axis;
}

static void merge_axes(nd_runs *runs) {
    int kept = 0;
    for (int i = 0; i < runs->rank; i++) {
        nd_run_axis axis = runs->axes[i], *inner = kept > 0 ? &runs->axes[kept - 1] : NULL;
        if (!inner && axis.target == axis.source && axis.target <= runs->bytes)
            runs->bytes += (axis.extent - 1) * axis.target;
        else if (inner && axis.target == inner->extent * inner->target &&
                 axis.source == inner->extent * inner->source)
            inner->extent *= axis.extent;
        else
            runs->axes[kept++] = axis;
    }
    runs->rank = kept;
}

nd_runs nd_runs_between(size_t element_bytes, int rank, const int64_t *extents,
                        const int64_t *target_strides, const int64_t *source_strides) {
    nd_runs runs = {.bytes = (int64_t)element_bytes};
    for (int i = 0; i < rank; i++)
        if (extents[i] > 1 && (target_strides[i] != 0 || source_strides[i] != 0))
            insert_axis(&runs, (nd_run_axis){extents[i], target_strides[i] * runs.bytes,
                                             source_strides[i] * runs.bytes});
    merge_axes(&runs);
    return runs;
}

bool nd_runs_are_apart(const nd_runs *runs) {
    int64_t reach = runs->bytes;
    for (const nd_run_axis *axis = runs->axes; axis < runs->axes + runs->rank; axis++) {
        if (axis->target < reach) return false;
        reach += (axis->extent - 1) * axis->target;
    }
    return true;
}

bool nd_runs_are_one_copy(const nd_runs *runs) {
    return runs->rank == 0 || (runs->rank == 1 && runs->axes[0].source >= runs->bytes);
}

/* The longest axis gives the rows, so that there are as few copies as can be. */
static int choose_rows(const nd_runs *runs) {
    int longest = 0;
    for (int i = 1; i < runs->rank; i++)
        if (runs->axes[i].extent > runs->axes[longest].extent) longest = i;
    return longest;
}

nd_status nd_runs_copy(const nd_runs *runs, nd_stream *stream, nd_copy_call ends) {
    int rows = choose_rows(runs);
    ends.size = sizeof ends;
    ends.row_bytes = (size_t)runs->bytes;
    ends.rows = runs->rank > 0 ? (size_t)runs->axes[rows].extent : 1;
    ends.target_pitch = ends.source_pitch = (size_t)runs->axes[rows].target;
    int64_t count = 1;
    for (int i = 0; i < runs->rank; i++) count *= i == rows ? 1 : runs->axes[i].extent;
    for (int64_t index = 0; index < count; index++) {
        int64_t offset = 0, rest = index;
        for (int i = 0; i < runs->rank; i++) {
            if (i == rows) continue;
            offset += rest % runs->axes[i].extent * runs->axes[i].target;
            rest /= runs->axes[i].extent;
        }
        nd_copy_call copy = ends;
        copy.target = (char *)ends.target + offset;
        copy.source = (const char *)ends.source + offset;
        ND_TRY(nd_stream_copy(stream, &copy));
    }
    return ND_OK;
}

static inline void store_changed(char *target, const char *source, const char *original,
                                 size_t bytes, size_t width) {
    for (size_t at = 0; at < bytes; at += width)
        if (memcmp(source + at, original + at, width) != 0) memcpy(target + at, source + at, width);
}

/* A constant width lets the compiler use plain loads and stores. */
static void store_changed_run(char *target, const char *source, const char *original, size_t bytes,
                              size_t width) {
    switch (width) {
    case 1: store_changed(target, source, original, bytes, 1); break;
    case 2: store_changed(target, source, original, bytes, 2); break;
    case 4: store_changed(target, source, original, bytes, 4); break;
    default: store_changed(target, source, original, bytes, 8);
    }
}

void nd_runs_copy_on_host(const nd_runs *runs, char *target, const char *source,
                          const char *original, size_t width) {
    int64_t indices[ND_MAX_RANK] = {0}, at = 0;
    for (int axis = -1; axis < runs->rank;) {
        if (original)
            store_changed_run(target + at, source + at, original + at, (size_t)runs->bytes, width);
        else
            memcpy(target + at, source + at, (size_t)runs->bytes);
        for (axis = 0; axis < runs->rank; axis++) {
            at += runs->axes[axis].target;
            if (++indices[axis] < runs->axes[axis].extent) break;
            at -= indices[axis] * runs->axes[axis].target;
            indices[axis] = 0;
        }
    }
}
