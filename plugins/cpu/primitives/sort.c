/* A stable radix sort from the most significant digit, which ends in insertion. Each level takes
 * its digit from the range that its keys span, so clustered keys cost no idle passes. */
#include "cpu_primitives.h"

#include "primitives/sort_lines.h"
#include "thread_pool.h"

#include <string.h>

enum {
    INSERTION_LENGTH = 24,
    LEAST_CANDIDATES = 16,
    MAX_DIGIT_BITS = 9,
    THREAD_ELEMENTS = 1 << 13, /* what pays for waking a thread */
    CHUNKS_PER_THREAD = 4
};
enum { NOTE_THREADS };

typedef struct entry {
    uint64_t key;
    int64_t index;
} entry;

/* `target` may be `source`. */
static void insert_each(entry *target, const entry *source, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        entry next = source[i];
        int64_t place = i;
        for (; place > 0 && target[place - 1].key > next.key; place--)
            target[place] = target[place - 1];
        target[place] = next;
    }
}

static int bit_length(uint64_t value) { return value ? 64 - __builtin_clzll(value) : 0; }

/* Sorts `entries` into `target`, which is either they or `spare`. */
static void sort_entries(entry *entries, entry *spare, entry *target, int64_t count) {
    uint64_t least = UINT64_MAX, most = 0;
    for (int64_t i = 0; count > INSERTION_LENGTH && i < count; i++) {
        least = entries[i].key < least ? entries[i].key : least;
        most = entries[i].key > most ? entries[i].key : most;
    }
    if (least >= most) {
        insert_each(target, entries, count);
        return;
    }
    int digit_bits = bit_length((uint64_t)count) - 1;
    if (digit_bits > MAX_DIGIT_BITS) digit_bits = MAX_DIGIT_BITS;
    int shift = bit_length(most - least) > digit_bits ? bit_length(most - least) - digit_bits : 0;
    size_t buckets = ((most - least) >> shift) + 1;

    int64_t ends[(1 << MAX_DIGIT_BITS) + 1];
    memset(ends, 0, (buckets + 1) * sizeof *ends);
    for (int64_t i = 0; i < count; i++) ends[((entries[i].key - least) >> shift) + 1]++;
    for (size_t bucket = 1; bucket < buckets; bucket++) ends[bucket] += ends[bucket - 1];
    for (int64_t i = 0; i < count; i++)
        spare[ends[(entries[i].key - least) >> shift]++] = entries[i];
    int64_t first = 0;
    for (size_t bucket = 0; bucket < buckets; first = ends[bucket++])
        if (ends[bucket] > first)
            sort_entries(spare + first, entries + first, target + first, ends[bucket] - first);
}

typedef struct sorting {
    nd_sort_lines lines;
    entry *workspace; /* twice a line's capacity for each thread */
    int64_t chunk_lines;
} sorting;

/* How many entries of a line are held at once. */
static int64_t capacity_for(const nd_sort_lines *lines) {
    int64_t enough = 2 * lines->kept + LEAST_CANDIDATES;
    return enough < lines->length ? enough : lines->length;
}

/* Whenever the entries fill up, only the best stay, and the worst of those bars what follows. */
static void sort_line(const nd_sort_lines *lines, int64_t start, entry *entries) {
    const nd_sort_order order = lines->order;
    int64_t capacity = capacity_for(lines), count = 0, i = 0;
    for (; i < capacity; i++)
        entries[count++] =
            (entry){nd_sort_key_at(&order, lines->input, start + i * lines->input_step), i};
    for (;;) {
        sort_entries(entries, entries + capacity, entries, count);
        if (i == lines->length) return;
        uint64_t bar = entries[lines->kept - 1].key;
        for (count = lines->kept; i < lines->length && count < capacity; i++) {
            uint64_t key = nd_sort_key_at(&order, lines->input, start + i * lines->input_step);
            if (key < bar) entries[count++] = (entry){key, i};
        }
    }
}

static void sort_chunk(void *shared, int slot, int64_t chunk) {
    const sorting *self = shared;
    const nd_sort_lines lines = self->lines;
    entry *entries = self->workspace + 2 * capacity_for(&lines) * slot;
    int64_t first = chunk * self->chunk_lines;
    for (int64_t line = first; line < first + self->chunk_lines && line < lines.count; line++) {
        int64_t from = nd_sort_line_start(&lines, lines.input_strides, line);
        int64_t to = nd_sort_line_start(&lines, lines.output_strides, line);
        sort_line(&lines, from, entries);
        for (int64_t i = 0; i < lines.kept; i++)
            nd_sort_store(&lines, from, to, i, entries[i].index);
    }
}

static nd_status supports(void *pool, int device, const nd_call *call, nd_plan *plan) {
    (void)device;
    nd_sort_lines lines;
    if (!nd_sort_lines_describe(call, &lines)) return ND_DECLINED;
    int64_t threads = lines.count * lines.length / THREAD_ELEMENTS + 1;
    if (threads > lines.count) threads = lines.count;
    if (threads > nd_thread_pool_limit(pool)) threads = nd_thread_pool_limit(pool);
    plan->notes[NOTE_THREADS] = (uint64_t)threads;
    bool overflows = __builtin_mul_overflow(threads * capacity_for(&lines), 2 * sizeof(entry),
                                            &plan->workspace_bytes);
    return overflows ? ND_DECLINED : ND_OK;
}

static nd_status run(void *pool, nd_context *context, const nd_call *call, const nd_plan *plan,
                     const nd_workspace *workspace) {
    (void)context;
    sorting self = {.workspace = workspace->device};
    if (!nd_sort_lines_describe(call, &self.lines)) return ND_DECLINED;
    int threads = (int)plan->notes[NOTE_THREADS];
    self.chunk_lines = (self.lines.count - 1) / ((int64_t)threads * CHUNKS_PER_THREAD) + 1;
    nd_thread_pool_run(pool, threads, sort_chunk, &self,
                       (self.lines.count - 1) / self.chunk_lines + 1);
    return ND_OK;
}

const nd_primitive_row nd_cpu_sort = {ND_PRIMITIVE_SORT, supports, run};
const nd_primitive_row nd_cpu_topk = {ND_PRIMITIVE_TOPK, supports, run};
