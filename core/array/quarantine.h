/* Memory for what hosts hold pointers to. A unit that is given back stays readable, and its address
 * is not used again until a gibibyte of others has been given back after it. Meanwhile its pages go
 * back to the system. So a live object can be told from a stale pointer by a word that holds the
 * object's own address. Thread-safe. */
#ifndef ND_ARRAY_QUARANTINE_H
#define ND_ARRAY_QUARANTINE_H

#include <stddef.h>

/* A static object, zeroed but for `bytes`. */
typedef struct nd_quarantine {
    size_t bytes; /* that a unit holds at least; a unit is whole pages */

    size_t unit_bytes, window; /* how many units rest before the oldest is used again */
    char *fresh, *fresh_end;   /* mapped, and never given out */
    char *recent[32];          /* given back, and still resident */
    size_t recent_count;
    struct nd_resting_units *oldest, *newest;
    size_t resting_count;
} nd_quarantine;

/* A page-aligned unit with unspecified contents, or NULL if memory is short. */
void *nd_quarantine_take(nd_quarantine *quarantine);

/* From now on the unit may read as its old contents, as zeros, or as addresses of other units. */
void nd_quarantine_give(nd_quarantine *quarantine, void *unit);

size_t nd_page_bytes(void);

#endif
