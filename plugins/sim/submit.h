/* Judges copies and launches, and queues them. */
#ifndef ND_SIM_SUBMIT_H
#define ND_SIM_SUBMIT_H

#include "streams.h"

/* One operand of some work. */
typedef struct nd_sim_use {
    void **place; /* of its pointer, inside the work */
    int device;   /* whose memory it must be; a launch may also reach pinned memory */
    bool writes;
    size_t alignment;
    nd_footprint footprint;
} nd_sim_use;

/* Takes the work, even if it fails. `what` is static text for messages. */
nd_status nd_sim_launch(nd_machine *m, nd_sim_stream *stream, const char *what, nd_sim_work *work,
                        const nd_sim_use *uses, int use_count);

/* Slots of nd/plugin/device.h. */
nd_status nd_sim_copy(void *state, void *stream, const nd_copy_call *copy);
nd_status nd_sim_enter(void *state, int device, void **previous);
void nd_sim_leave(void *state, void *previous);

#endif
