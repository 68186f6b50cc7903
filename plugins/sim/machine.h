/* The simulated machine: the state of one runtime's sim device. One lock guards all of it, and work
 * runs under that lock on whichever thread makes it run. */
#ifndef ND_SIM_MACHINE_H
#define ND_SIM_MACHINE_H

#include "checker.h"
#include "device_list.h"

#include <nd/plugin/device.h>
#include <pthread.h>

enum { ND_SIM_MAX_DEVICES = 16, ND_SIM_POISON = 0xFF /* NaN in every float type */ };

/* In the order of the choices of sim.schedule. */
typedef enum nd_schedule { ND_SCHEDULE_LATE, ND_SCHEDULE_RANDOM, ND_SCHEDULE_EAGER } nd_schedule;

/* The kinds of call that can be made to fail. */
typedef enum nd_fault {
    ND_FAULT_NONE,
    ND_FAULT_ALLOCATION,
    ND_FAULT_COPY,
    ND_FAULT_LAUNCH,
    ND_FAULT_EVENT,
    ND_FAULT_LOSS,
    ND_FAULT_COUNT
} nd_fault;

typedef struct nd_sim_counters {
    int64_t races, faults, stream_waits, host_waits, driver_allocations, copies, launches;
    int64_t device_bytes, pinned_bytes, objects;
} nd_sim_counters;

typedef struct nd_machine {
    const nd_services *services;
    int device_count;
    int ordinals[ND_SIM_MAX_DEVICES];
    nd_rank_choice rank_choice;
    size_t device_memory, page_bytes;
    nd_schedule schedule;
    bool drop_waits;
    struct nd_emulator *emulator;

    pthread_mutex_t lock;
    uint64_t random;
    int64_t calls_until[ND_FAULT_COUNT];
    bool lost;
    nd_sim_counters counters;
    char unlogged[256]; /* the first violation, until it is logged */

    nd_checker checker;
    struct nd_sim_stream *streams[ND_SIM_MAX_STREAMS]; /* by the checker's numbers */

    struct nd_region *regions; /* by address */
    size_t region_count, region_capacity;
    uintptr_t addresses_used;
    size_t used_bytes[ND_SIM_MAX_DEVICES];
} nd_machine;

/* Begins a driver call. Takes the lock, unless the device is lost or this call is to fail. */
nd_status nd_machine_begin(nd_machine *m, nd_fault kind);

/* Drops the lock and returns `status`. */
nd_status nd_machine_end(nd_machine *m, nd_status status);

/* Logs the first violation if that is yet to be done. Call it with no lock, on the core's thread.
 */
void nd_machine_log(nd_machine *m);

/* The rest need the lock. */
void nd_machine_violation(nd_machine *m, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
bool nd_machine_fault_fires(nd_machine *m, nd_fault kind);
uint32_t nd_machine_random(nd_machine *m, uint32_t bound);

#endif
