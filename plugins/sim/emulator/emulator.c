#include "emulator.h"

#include "host_compiler.h"
#include "lanes.h"
#include "provider.h"
#include "submit.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BLOCKS_ACROSS = 65535, MOST_POINTERS = 16, MOST_STATIC_SHARED_BYTES = 48 << 10 };

_Static_assert((int)ND_SIM_CLUSTER_BLOCKS <= (int)ND_MOST_TEAM_BLOCKS, "a cluster is a team");

typedef struct kernel {
    struct kernel *next;
    char *key;
    size_t shared_bytes;
    nd_loaded_kernel loaded;
} kernel;

typedef struct nd_emulator {
    nd_host_compiler compiler;
    nd_lanes *lanes; /* under the machine's lock, as are the kernels' shared variables */
    pthread_mutex_t kernels_lock;
    kernel *kernels;
} nd_emulator;

typedef struct launch_work {
    nd_sim_work work;
    nd_machine *machine;
    nd_grid grid;
    struct nd_pointer pointers[MOST_POINTERS];
    max_align_t parameters[];
} launch_work;

nd_status nd_emulator_open(nd_machine *m, const nd_services *services) {
    int64_t order, seed;
    ND_TRY(nd_read_number(services, "sim.lane_order", &order));
    ND_TRY(nd_read_number(services, "sim.seed", &seed));
    nd_emulator *self = calloc(1, sizeof *self);
    if (!self) return nd_no_memory(services);
    self->lanes = nd_lanes_create((nd_lane_order)order, (uint64_t)seed, ND_SIM_POISON);
    nd_status status =
        self->lanes ? nd_host_compiler_open(&self->compiler, services) : nd_no_memory(services);
    if (status != ND_OK) {
        nd_lanes_destroy(self->lanes);
        free(self);
        return status;
    }
    pthread_mutex_init(&self->kernels_lock, NULL);
    m->emulator = self;
    return ND_OK;
}

void nd_emulator_close(nd_machine *m) {
    nd_emulator *self = m->emulator;
    for (kernel *k = self->kernels, *next = NULL; k; k = next) {
        next = k->next;
        (void)dlclose(k->loaded.library); /* fails only for a handle that dlopen did not give */
        free(k->key);
        free(k);
    }
    pthread_mutex_destroy(&self->kernels_lock);
    nd_host_compiler_close(&self->compiler);
    nd_lanes_destroy(self->lanes);
    free(self);
}

void nd_emulator_counters(nd_machine *m, nd_property_visitor visit, void *user) {
    nd_host_compiler *compiler = &m->emulator->compiler;
    nd_visit_integer(visit, user, "sim.kernels_compiled", atomic_load(&compiler->compiled));
    nd_visit_integer(visit, user, "sim.kernels_loaded_from_disk",
                     atomic_load(&compiler->loaded_from_disk));
}

/* Takes `*key`, and leaves NULL there, if it adds the kernel. */
static nd_status find_or_add(nd_emulator *self, char **key, const nd_kernel_source *source,
                             void **function) {
    kernel *k = self->kernels;
    while (k && (k->shared_bytes != source->shared_bytes || strcmp(k->key, *key) != 0)) k = k->next;
    if (!k) {
        k = malloc(sizeof *k);
        if (!k) return nd_no_memory(self->compiler.services);
        *k = (kernel){.next = self->kernels, .key = *key, .shared_bytes = source->shared_bytes};
        nd_status status = nd_host_compiler_load(&self->compiler, *key, source, &k->loaded);
        if (status != ND_OK) {
            free(k);
            return status;
        }
        self->kernels = k;
        *key = NULL;
    }
    *function = k;
    return ND_OK;
}

nd_status nd_emulator_load(void *state, int device, const nd_kernel_source *source,
                           void **function) {
    (void)device;
    const nd_machine *m = state;
    nd_emulator *self = m->emulator;
    if (source->shared_bytes > ND_SIM_SHARED_BYTES)
        return m->services->fail(ND_ERROR_DEVICE, "%s asks for %zu bytes of shared memory, of %d",
                                 source->entry, source->shared_bytes, ND_SIM_SHARED_BYTES);
    char *key = nd_host_compiler_key(&self->compiler, source);
    if (!key) return nd_no_memory(m->services);
    pthread_mutex_lock(&self->kernels_lock);
    nd_status status = find_or_add(self, &key, source, function);
    pthread_mutex_unlock(&self->kernels_lock);
    free(key);
    return status;
}

static nd_status run_launch(nd_sim_work *work) {
    launch_work *w = (launch_work *)work;
    const char *fault = nd_lanes_run(w->machine->emulator->lanes, &w->grid);
    if (fault) nd_machine_violation(w->machine, "a kernel was given up: %s", fault);
    return ND_OK;
}

static nd_team team_of(const nd_launch_call *launch) {
    return ND_HAS(launch, team) ? launch->team : ND_TEAM_BLOCK;
}

static double count_team(const nd_launch_call *launch) {
    const unsigned *grid = launch->grid;
    if (team_of(launch) == ND_TEAM_GRID) return (double)grid[0] * grid[1] * grid[2];
    return team_of(launch) == ND_TEAM_CLUSTER ? grid[2] : 1;
}

/* NULL for a launch that a GPU would take, and whose pointers can be found. */
static const char *find_fault(const nd_launch_call *launch) {
    const kernel *k = launch->function;
    const unsigned *grid = launch->grid, *block = launch->block;
    if (!grid[0] || !grid[1] || !grid[2] || grid[0] > INT32_MAX || grid[1] > MOST_BLOCKS_ACROSS ||
        grid[2] > MOST_BLOCKS_ACROSS)
        return "its grid is empty or too large";
    double threads = (double)block[0] * block[1] * block[2];
    if (threads < 1 || threads > ND_MOST_BLOCK_THREADS) return "its block is empty or too large";
    if (count_team(launch) > ND_SIM_CLUSTER_BLOCKS) return "its cluster is too large";
    if (launch->shared_bytes > k->shared_bytes) return "it was loaded for less shared memory";
    const nd_emulated_kernel *code = k->loaded.entry_points;
#ifdef __SANITIZE_ADDRESS__
    size_t fixed = 0; /* the sanitizer pads each variable, so the size says nothing of a GPU's */
#else
    size_t fixed = (size_t)(code->shared_end - code->shared_start);
#endif
    if (fixed > MOST_STATIC_SHARED_BYTES || fixed + launch->shared_bytes > ND_SIM_SHARED_BYTES)
        return "it has too much shared memory";
    if (launch->pointer_count > MOST_POINTERS) return "it has too many pointers";
    for (int i = 0; i < launch->pointer_count; i++)
        if (launch->pointers[i].offset + sizeof(void *) > code->parameter_bytes)
            return "a pointer lies outside its argument";
    return NULL;
}

static nd_sim_use use_of(const nd_launch_pointer *pointer, void *parameters, int device) {
    void **place = (void **)((char *)parameters + pointer->offset);
    nd_sim_use use = {place, device, pointer->writes, 1,
                      nd_footprint_of((uintptr_t)*place, pointer->element_bytes)};
    for (size_t d = 0; d < ND_COUNT(pointer->extents); d++)
        nd_footprint_repeat(&use.footprint, pointer->extents[d],
                            pointer->strides[d] * (int64_t)pointer->element_bytes);
    return use;
}

nd_status nd_emulator_launch(void *state, void *stream, const nd_launch_call *launch) {
    nd_machine *m = state;
    if (team_of(launch) == ND_TEAM_GRID && count_team(launch) > ND_SIM_CLUSTER_BLOCKS)
        return ND_DECLINED;
    const char *fault = find_fault(launch);
    if (fault) return m->services->fail(ND_ERROR_DEVICE, "sim refuses a launch: %s", fault);
    const nd_emulated_kernel *code = ((const kernel *)launch->function)->loaded.entry_points;
    launch_work *w = malloc(sizeof *w + code->parameter_bytes);
    if (!w) return nd_no_memory(m->services);
    const unsigned *grid = launch->grid, *block = launch->block;
    w->work = (nd_sim_work){.run = run_launch, .pointers = w->pointers};
    w->machine = m;
    w->grid = (nd_grid){code,
                        memcpy(w->parameters, launch->arguments[0], code->parameter_bytes),
                        {grid[0], grid[1], grid[2]},
                        {block[0], block[1], block[2]},
                        launch->shared_bytes,
                        (unsigned)count_team(launch)};
    nd_sim_use uses[MOST_POINTERS];
    for (int i = 0; i < launch->pointer_count; i++)
        uses[i] = use_of(&launch->pointers[i], w->parameters, ((nd_sim_stream *)stream)->device);
    return nd_sim_launch(m, stream, "a kernel", &w->work, uses, launch->pointer_count);
}
