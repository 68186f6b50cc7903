/* How much of the heap is in use, for tests of leaks. */
#ifndef ND_TEST_HEAP_H
#define ND_TEST_HEAP_H

#include <malloc.h>
#include <stdint.h>

/* 0 where the C library does not say. */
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
