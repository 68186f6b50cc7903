/* The calls whose first use the first-call cases time, each list in a guest of its own. */
#ifndef ND_BENCH_FIRST_CALLS_H
#define ND_BENCH_FIRST_CALLS_H

#include "guest.h"

typedef enum first_call_list {
    FIRST_CHAINS = 1,
    FIRST_SMALL,
    FIRST_LARGE,
    FIRST_COMPLEX
} first_call_list;

/* NULL past the end of the list. */
const char *first_call_name(first_call_list list, int index);

/* In a guest. The first request opens a runtime and warms it up. With one call, it returns the
 * seconds from inputs on the host to the result there. With none, it waits for the compiler, makes
 * the call again, and returns whether the bits are those of the first time. */
double first_call_perform(guest_request request);

#endif
