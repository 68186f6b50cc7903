/* A stream's members, for those that stream.h itself calls. */
#ifndef ND_BUFFER_STREAM_STATE_H
#define ND_BUFFER_STREAM_STATE_H

#include "engine.h"

typedef enum nd_lane {
    ND_LANE_POOL = 0, /* a leased context */
    ND_LANE_UPLOAD,   /* streams outside the pool, for copies that are to overlap other work */
    ND_LANE_DOWNLOAD,
    ND_LANE_HOST /* the calling thread, which waits; every use must be at ND_HOST */
} nd_lane;

enum { ND_STREAM_MARKS = 32, ND_STREAM_FOLLOWED = 16 };

typedef struct nd_stream {
    nd_timeline timeline; /* first: a fence's timeline is its stream */
    nd_engine *engine;
    struct nd_stream *next;
    int device;
    unsigned index;
    void *native;
    _Atomic uint64_t submitted;

    /* Of a stream that the host lends for stream scopes. Between those it is away: the host may
     * have destroyed it or be capturing it, so only its marks are used. */
    bool is_lent;
    bool is_away;           /* under the lock */
    bool owes_mark;         /* the scope's work has used something that outlasts the scope */
    atomic_int lent_blocks; /* that have not been returned */

    pthread_mutex_t lock;
    struct nd_mark {
        void *event;
        uint64_t sequence; /* the event covers at least the work up to here */
    } marks[ND_STREAM_MARKS];
    unsigned newest_mark;
    nd_fence followed[ND_STREAM_FOLLOWED]; /* waits already made, so as not to repeat them */
    struct nd_laps *_Atomic laps;          /* the stopwatch's own */
} nd_stream;

#endif
