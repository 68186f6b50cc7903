/* Every call into a library that has state of its own passes that library's gate. The gate
 *
 * - lets in no more callers than the library can serve, which may be one;
 * - gives the library's thread count, which the whole process shares, the value that the callers
 *   inside asked for, and puts the old value back when the last of them leaves. Callers that ask
 *   for another count wait their turn, so no result depends on what runs beside it;
 * - makes fork wait until nobody is inside, because OpenBLAS ends its threads before a fork, even
 * in the middle of a product.
 *
 * Every function is thread-safe. */
#ifndef ND_CPU_GATE_H
#define ND_CPU_GATE_H

#include <stdbool.h>

/* What a caller may ask for besides a count. The first is for a call that uses no threads. */
enum { ND_THREADS_ANY = -1, ND_THREADS_AS_FOUND = 0 };

typedef struct nd_gate {
    int capacity;     /* threads inside at once */
    int most_threads; /* bounds every count */
    int (*get_threads)(const struct nd_gate *gate);
    void (*set_threads)(const struct nd_gate *gate, int count);

    /* The rest starts zeroed, and is the gate's own. */
    int callers, holders; /* the second counts the callers that rely on `threads` */
    int threads, found;
    int helpers, most_helpers; /* that the callers have asked for, and that the pool has */
    struct nd_gate_waiter *queue;
    struct nd_gate *next;
} nd_gate;

/* Call it after loading the library, so that the gate hears of a fork first. The gate must last as
 * long as the process. Returns false if there is no memory. */
bool nd_gate_register(nd_gate *gate);

/* Says that the pool may have that many helpers at work. */
void nd_gate_expect_helpers(nd_gate *gate, int count);

typedef struct nd_gate_request {
    int threads; /* the library's count */
    int helpers; /* of the pool, that go in with the caller; fewer than the capacity */
} nd_gate_request;

/* Both take the same request. They do not nest. */
void nd_gate_enter(nd_gate *gate, nd_gate_request request);
void nd_gate_leave(nd_gate *gate, nd_gate_request request);

/* The count that a caller who asks for `threads` would get. */
int nd_gate_threads(const nd_gate *gate, int threads);

#endif
