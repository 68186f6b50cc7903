/* The device provider: opening and closing a machine, and what it says about itself. */
#include "device_list.h"
#include "emulator.h"
#include "provider.h"
#include "providers.h"
#include "regions.h"
#include "submit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int count_devices(void *state) { return ((nd_machine *)state)->device_count; }

static nd_status describe(void *state, int device, nd_device_info *info) {
    const nd_machine *m = state;
    bool host = device == ND_HOST;
    info->ordinal = host ? -1 : m->ordinals[device];
    info->page_bytes = host ? 0 : m->page_bytes;
    info->total_bytes = host ? (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE)
                             : m->device_memory;
    if (!host && ND_HAS(info, cluster_blocks)) {
        info->block_shared_bytes = ND_SIM_SHARED_BYTES;
        info->f64_slowdown = 1;
        info->multiprocessors = 3;
        info->cluster_blocks = ND_SIM_CLUSTER_BLOCKS;
    }
    return ND_OK;
}

static nd_status read_hardware(const nd_services *services, nd_machine *m) {
    int64_t present, memory, page;
    ND_TRY(nd_read_number(services, "sim.device_count", &present));
    ND_TRY(nd_read_number(services, "sim.device_memory", &memory));
    ND_TRY(nd_read_number(services, "sim.page_size", &page));
    if (present == 0) return services->fail(ND_ERROR_NO_DEVICE, "sim.device_count is 0");
    if (page != 0 && (page < 4096 || (page & (page - 1))))
        return services->fail(ND_ERROR_CONFIG,
                              "sim.page_size must be 0, or a power of two from 4KiB up");
    m->device_memory = (size_t)memory;
    m->page_bytes = (size_t)page;
    return nd_read_device_list(services, (int)present, m->ordinals, ND_SIM_MAX_DEVICES,
                               &m->device_count, &m->rank_choice);
}

static nd_status read_behaviour(const nd_services *services, nd_machine *m) {
    static const char *const fault_keys[ND_FAULT_COUNT] = {[ND_FAULT_ALLOCATION] =
                                                               "sim.fail_allocation",
                                                           [ND_FAULT_COPY] = "sim.fail_copy",
                                                           [ND_FAULT_LAUNCH] = "sim.fail_launch",
                                                           [ND_FAULT_EVENT] = "sim.fail_event",
                                                           [ND_FAULT_LOSS] = "sim.lose_device"};
    for (int kind = ND_FAULT_NONE + 1; kind < ND_FAULT_COUNT; kind++)
        ND_TRY(nd_read_number(services, fault_keys[kind], &m->calls_until[kind]));

    int64_t schedule, seed, drop_waits;
    ND_TRY(nd_read_number(services, "sim.schedule", &schedule));
    ND_TRY(nd_read_number(services, "sim.seed", &seed));
    ND_TRY(nd_read_number(services, "sim.drop_waits", &drop_waits));
    m->schedule = (nd_schedule)schedule;
    m->random = (uint64_t)seed;
    m->drop_waits = drop_waits != 0;
    return ND_OK;
}

static nd_status open_machine(const nd_services *services, void **state) {
    nd_machine *m = calloc(1, sizeof *m);
    if (!m) return nd_no_memory(services);
    nd_status status = read_hardware(services, m);
    if (status == ND_OK) status = read_behaviour(services, m);
    if (status == ND_OK) status = nd_emulator_open(m, services);
    if (status != ND_OK) {
        free(m);
        return status;
    }
    m->services = services;
    pthread_mutex_init(&m->lock, NULL);
    *state = m;
    return ND_OK;
}

static void close_machine(void *state) {
    nd_machine *m = state;
    nd_machine_log(m);
    if (m->counters.objects != 0)
        m->services->log(m->services, ND_LOG_ERROR,
                         "sim: leaked %" PRId64 " streams, events and allocations, with %" PRId64
                         " bytes of device and %" PRId64 " of pinned memory",
                         m->counters.objects, m->counters.device_bytes, m->counters.pinned_bytes);
    nd_streams_destroy(m);
    nd_emulator_close(m);
    nd_regions_destroy(m);
    nd_checker_destroy(&m->checker);
    pthread_mutex_destroy(&m->lock);
    free(m);
}

static nd_status visit_properties(void *state, nd_property_visitor visit, void *user) {
    nd_machine *m = state;
    nd_visit_rank_choice(&m->rank_choice, visit, user);
    nd_visit_integer(visit, user, "sim.availableDevices", m->device_count);
    for (int d = 0; d < m->device_count; d++) {
        char name[32];
        snprintf(name, sizeof name, "Simulated device %d", m->ordinals[d]);
        pthread_mutex_lock(&m->lock);
        size_t free_bytes = m->device_memory - m->used_bytes[d];
        pthread_mutex_unlock(&m->lock);

        nd_property rows[] = {{.key = "sim.deviceName", .text = name},
                              {.key = "sim.freeMemory", .integer = (int64_t)free_bytes},
                              {.key = "sim.totalMemory", .integer = (int64_t)m->device_memory}};
        for (nd_property *row = rows; row < rows + ND_COUNT(rows); row++) {
            row->size = sizeof *row;
            row->group = "sim.devicesInformation";
            row->index = d;
            visit(user, row);
        }
    }
    return ND_OK;
}

static void visit_counters(void *state, nd_property_visitor visit, void *user) {
    nd_machine *m = state;
    pthread_mutex_lock(&m->lock);
    nd_sim_counters now = m->counters;
    pthread_mutex_unlock(&m->lock);
    nd_machine_log(m);
    nd_visit_integer(visit, user, "sim.races", now.races);
    nd_visit_integer(visit, user, "sim.faults", now.faults);
    nd_visit_integer(visit, user, "sim.stream_waits", now.stream_waits);
    nd_visit_integer(visit, user, "sim.host_waits", now.host_waits);
    nd_visit_integer(visit, user, "sim.driver_allocations", now.driver_allocations);
    nd_visit_integer(visit, user, "sim.copies", now.copies);
    nd_visit_integer(visit, user, "sim.launches", now.launches);
    nd_visit_integer(visit, user, "sim.device_bytes", now.device_bytes);
    nd_visit_integer(visit, user, "sim.pinned_bytes", now.pinned_bytes);
    nd_visit_integer(visit, user, "sim.objects", now.objects);
    nd_emulator_counters(m, visit, user);
}

static const nd_device_vtable vtable = {
    .size = sizeof vtable,
    .count = count_devices,
    .describe = describe,
    .enter = nd_sim_enter,
    .leave = nd_sim_leave,
    .stream_create = nd_sim_stream_create,
    .stream_destroy = nd_sim_stream_destroy,
    .stream_query = nd_sim_stream_query,
    .stream_wait = nd_sim_stream_wait,
    .event_create = nd_sim_event_create,
    .event_destroy = nd_sim_event_destroy,
    .event_record = nd_sim_event_record,
    .event_query = nd_sim_event_query,
    .event_wait = nd_sim_event_wait,
    .allocate = nd_sim_allocate,
    .free = nd_sim_free,
    .range_reserve = nd_sim_range_reserve,
    .range_release = nd_sim_range_release,
    .pages_map = nd_sim_pages_map,
    .pages_unmap = nd_sim_pages_unmap,
    .copy = nd_sim_copy,
    .timer_create = nd_sim_timer_create,
    .timer_elapsed = nd_sim_timer_elapsed,
    .launch = nd_emulator_launch,
    .kernel_load = nd_emulator_load,
};

const nd_provider nd_sim_device = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_DEVICE,
    .name = "sim",
    .family = "sim",
    .summary = "simulated asynchronous devices that check the order of their work",
    .vtable = &vtable,
    .open = open_machine,
    .close = close_machine,
    .properties = visit_properties,
    .counters = visit_counters,
};
