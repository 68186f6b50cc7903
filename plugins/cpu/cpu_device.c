#include "cpu_device.h"

#include "cgroup.h"
#include "provider.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Large blocks are whole, aligned huge pages: first touching one costs a fault for every 2 MiB
 * instead of every 4 KiB. */
enum { PAGE_BYTES = 2 << 20 };

typedef struct cpu {
    const nd_services *services;
    uint64_t total_bytes;
} cpu;

static nd_status open_device(const nd_services *services, void **state) {
    cpu *self = malloc(sizeof *self);
    if (!self) return nd_no_memory(services);
    uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t limit = nd_cgroup_memory_limit(ND_CGROUP_MEMBERSHIP, ND_CGROUP_ROOT);
    *self = (cpu){services, limit < physical ? limit : physical};
    *state = self;
    return ND_OK;
}

static int count(void *state) {
    (void)state;
    return 1;
}

static nd_status describe(void *state, int device, nd_device_info *info) {
    info->ordinal = device == ND_HOST ? -1 : device;
    info->total_bytes = ((const cpu *)state)->total_bytes;
    info->page_bytes = PAGE_BYTES;
    return ND_OK;
}

static nd_status refuse(const cpu *self, const char *call, size_t bytes, int error) {
    return self->services->fail(ND_ERROR_OUT_OF_MEMORY, "%s of %zu bytes failed with errno %d",
                                call, bytes, error);
}

static size_t whole_pages(size_t bytes) {
    return (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

static nd_status map_aligned(const cpu *self, size_t bytes, int protection, void **data) {
    if (bytes > PTRDIFF_MAX) return refuse(self, "mmap", bytes, ENOMEM);
    bytes = whole_pages(bytes);
    char *mapped = mmap(NULL, bytes + PAGE_BYTES, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return refuse(self, "mmap", bytes, errno);
    size_t before = -(uintptr_t)mapped % PAGE_BYTES;
    if (before) munmap(mapped, before);
    munmap(mapped + before + bytes, PAGE_BYTES - before);
    *data = mapped + before;
    madvise(*data, bytes, MADV_HUGEPAGE); /* a hint, which some kernels do not know */
    return ND_OK;
}

static nd_status allocate(void *state, int device, size_t bytes, void **data) {
    (void)device;
    if (bytes >= PAGE_BYTES) return map_aligned(state, bytes, PROT_READ | PROT_WRITE, data);
    int error = posix_memalign(data, ND_BLOCK_ALIGNMENT, bytes);
    return error ? refuse(state, "posix_memalign", bytes, error) : ND_OK;
}

static void release(void *state, int device, void *data, size_t bytes) {
    (void)state, (void)device;
    if (bytes >= PAGE_BYTES)
        munmap(data, whole_pages(bytes));
    else
        free(data);
}

static nd_status range_reserve(void *state, int device, size_t bytes, void **range) {
    (void)device;
    return map_aligned(state, bytes, PROT_NONE, range);
}

/* If this fails for want of mappings, the pages stay accessible, but their memory is given back. */
static void pages_unmap(void *state, int device, void *first, size_t bytes) {
    (void)state, (void)device;
    madvise(first, bytes, MADV_DONTNEED);
    mprotect(first, bytes, PROT_NONE);
}

static nd_status pages_map(void *state, int device, void *first, size_t bytes) {
    if (mprotect(first, bytes, PROT_READ | PROT_WRITE) == 0) return ND_OK;
    int error = errno;
    pages_unmap(state, device, first, bytes);
    return refuse(state, "mprotect", bytes, error);
}

static nd_status copy(void *state, void *stream, const nd_copy_call *call) {
    (void)state, (void)stream;
    for (size_t row = 0; row < call->rows; row++)
        memcpy((char *)call->target + row * call->target_pitch,
               (const char *)call->source + row * call->source_pitch, call->row_bytes);
    return ND_OK;
}

static const nd_device_vtable vtable = {
    .size = sizeof vtable,
    .synchronous = true,
    .count = count,
    .describe = describe,
    .allocate = allocate,
    .free = release,
    .range_reserve = range_reserve,
    .range_release = release,
    .pages_map = pages_map,
    .pages_unmap = pages_unmap,
    .copy = copy,
};

const nd_provider nd_cpu_device = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_DEVICE,
    .name = "cpu",
    .family = "cpu",
    .summary = "the host's processors and memory",
    .vtable = &vtable,
    .open = open_device,
    .close = free,
};
