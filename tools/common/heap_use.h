/* How much of the heap is in use, for finding leaks. */
#ifndef ND_TOOLS_HEAP_USE_H
#define ND_TOOLS_HEAP_USE_H

#include <malloc.h>
#include <stdint.h>

/* 0 where the C library does not say, as musl. Before 2.33, glibc counts modulo 4 GiB. */
static inline int64_t heap_bytes_in_use(void) {
#ifndef __GLIBC__
    return 0;
#elif __GLIBC_PREREQ(2, 33)
    struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
#else
    struct mallinfo heap = mallinfo();
    return (int64_t)(unsigned)heap.uordblks + (unsigned)heap.hblkhd;
#endif
}

#endif
