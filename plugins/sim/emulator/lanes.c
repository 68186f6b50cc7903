#include "lanes.h"

#include "fiber.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MOST_WARPS = ND_MOST_BLOCK_THREADS / ND_WARP_LANES,
    STACK_BYTES = 256 << 10, /* with the guard */
    GUARD_BYTES = 64 << 10,  /* whole pages on any system */
    STACK_STAGGER = 832,     /* so that the tops of a warp's stacks share no cache set */
    SHARED_ALIGNMENT = 16
};

typedef struct lane {
    nd_fiber fiber;
    unsigned long long value, result;
    unsigned mask, source;
    nd_meeting meeting;
    unsigned turn; /* its bit in its warp's `ready` */
    nd_index3 thread;
    char *stack;
} lane;

typedef struct warp {
    lane *lanes;
    unsigned alive, waiting; /* a bit for each lane; those at a block barrier are not `waiting` */
    unsigned ready;          /* a bit for each turn */
    unsigned alive_turns;
    uint8_t lane_of_turn[ND_WARP_LANES];
} warp;

struct nd_lanes {
    nd_running_block running; /* first, since kernels hand it back */
    warp *warp;               /* of the running lane */
    const nd_grid *grid;
    const char *fault;
    unsigned barrier_votes, barrier_result;
    nd_lane_order order;
    uint64_t random, blocks_run, grids_run;
    unsigned char poison;
    nd_fiber scheduler;
    warp warps[MOST_WARPS];
    lane lanes[ND_MOST_BLOCK_THREADS];
};

/* How a fiber that starts finds its block. */
static _Thread_local nd_lanes *current;

/* Present under AddressSanitizer, which marks the frames of a lane that was given up. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((weak, visibility("default"))) void __asan_unpoison_memory_region(const void *at,
                                                                                size_t bytes);

static unsigned first_bit(unsigned bits) { return (unsigned)__builtin_ctz(bits); }

/* The fiber to run next: the first ready lane of the warp, or else the scheduler. */
static nd_fiber *choose_fiber(nd_lanes *self) {
    const warp *w = self->warp;
    if (!w->ready || self->fault) return &self->scheduler;
    self->running.lane = w->lane_of_turn[first_bit(w->ready)];
    lane *next = &w->lanes[self->running.lane];
    self->running.thread = next->thread;
    return &next->fiber;
}

/* Ends the meeting that `host` waits at, if all who are expected have come. */
static void try_to_release(nd_lanes *self, warp *w, const lane *host) {
    unsigned members = host->mask & w->alive, ballot = 0;
    if (members & ~w->waiting) return;
    for (unsigned rest = members; rest; rest &= rest - 1) {
        const lane *member = &w->lanes[first_bit(rest)];
        if (member->mask != host->mask || member->meeting != host->meeting) return;
        if (member->value) ballot |= rest & -rest;
    }
    for (unsigned rest = members; rest; rest &= rest - 1) {
        lane *member = &w->lanes[first_bit(rest)];
        if (host->meeting != ND_MEET_SHUFFLE)
            member->result = ballot;
        else if (members >> member->source & 1)
            member->result = w->lanes[member->source].value;
        else
            memset(&member->result, self->poison, sizeof member->result);
        w->ready |= member->turn;
    }
    w->waiting &= ~members;
}

static unsigned long long meet(nd_running_block *block, nd_meeting meeting, unsigned mask,
                               unsigned long long value, unsigned source) {
    nd_lanes *self = (nd_lanes *)block;
    warp *w = self->warp;
    lane *me = &w->lanes[block->lane];
    w->ready &= ~me->turn;
    if (meeting == ND_MEET_BLOCK_BARRIER) {
        self->barrier_votes += value != 0;
    } else {
        if (!(mask >> block->lane & 1)) self->fault = "a lane is missing from its own mask";
        me->meeting = meeting;
        me->mask = mask;
        me->value = value;
        me->source = source;
        w->waiting |= 1U << block->lane;
        try_to_release(self, w, me);
    }
    nd_fiber_switch(&me->fiber, choose_fiber(self));
    return meeting == ND_MEET_BLOCK_BARRIER ? self->barrier_result : me->result;
}

static void run_lane(void) {
    nd_lanes *self = current;
    self->grid->kernel->run_lane(self->grid->parameters);
    warp *w = self->warp;
    lane *me = &w->lanes[self->running.lane];
    w->alive &= ~(1U << self->running.lane);
    w->alive_turns &= ~me->turn;
    w->ready &= ~me->turn;
    for (unsigned rest = w->waiting; rest; rest = (rest & (rest - 1)) & w->waiting)
        try_to_release(self, w, &w->lanes[first_bit(rest)]);
    nd_fiber_switch(&me->fiber, choose_fiber(self));
}

static unsigned draw(nd_lanes *self, unsigned bound) {
    self->random = self->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (unsigned)((self->random >> 32) * bound >> 32);
}

static void fill_in_order(nd_lanes *self, nd_lane_order order, uint8_t *items, unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        unsigned place = order == ND_LANES_RANDOM ? draw(self, i + 1) : i;
        if (place != i) items[i] = items[place];
        items[place] = (uint8_t)(order == ND_LANES_REVERSE ? count - 1 - i : i);
    }
}

static uint64_t volume(nd_index3 extents) { return (uint64_t)extents.x * extents.y * extents.z; }

static nd_index3 unravel(uint64_t index, nd_index3 extents) {
    return (nd_index3){(unsigned)(index % extents.x), (unsigned)(index / extents.x % extents.y),
                       (unsigned)(index / extents.x / extents.y)};
}

static void start_warp(nd_lanes *self, unsigned index, unsigned count, nd_lane_order order) {
    warp *w = &self->warps[index];
    unsigned all = ~0U >> (ND_WARP_LANES - count);
    *w = (warp){&self->lanes[(size_t)index * ND_WARP_LANES], all, 0, all, all, {0}};
    fill_in_order(self, order, w->lane_of_turn, count);
    for (unsigned turn = 0; turn < count; turn++) {
        lane *l = &w->lanes[w->lane_of_turn[turn]];
        l->turn = 1U << turn;
        nd_fiber_reset(&l->fiber, l->stack, STACK_BYTES - (size_t)turn * STACK_STAGGER, run_lane);
    }
}

/* Returns whether any lane has come to a block barrier, and not to the end. */
static bool run_to_barrier(nd_lanes *self, const uint8_t *warp_order, unsigned warps) {
    bool unfinished = false;
    for (unsigned i = 0; i < warps && !self->fault; i++) {
        warp *w = self->warp = &self->warps[warp_order[i]];
        w->ready = w->alive_turns;
        nd_fiber_switch(&self->scheduler, choose_fiber(self));
        if (w->waiting && !self->fault)
            self->fault = "lanes of a warp wait for others that are at another barrier or shuffle";
        unfinished |= w->alive != 0;
    }
    self->barrier_result = self->barrier_votes;
    self->barrier_votes = 0;
    return unfinished && !self->fault;
}

static void run_block(nd_lanes *self, unsigned threads) {
    nd_lane_order order = self->order;
    if (order == ND_LANES_MIXED) order = (nd_lane_order)(ND_LANES_FORWARD + self->blocks_run++ % 3);
    unsigned warps = (threads + ND_WARP_LANES - 1) / ND_WARP_LANES;
    for (unsigned i = 0; i < warps; i++)
        start_warp(self, i, i + 1 < warps ? ND_WARP_LANES : threads - i * ND_WARP_LANES, order);
    uint8_t warp_order[MOST_WARPS];
    do fill_in_order(self, order, warp_order, warps);
    while (run_to_barrier(self, warp_order, warps));
}

static bool give_stack(lane *l) {
    if (l->stack) return true;
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED) return false;
    l->stack = stack;
    return mprotect(stack, GUARD_BYTES, PROT_NONE) == 0;
}

static void drop_stacks(nd_lanes *self) {
    for (lane *l = self->lanes; l < self->lanes + ND_MOST_BLOCK_THREADS && l->stack; l++) {
        if (__asan_unpoison_memory_region) __asan_unpoison_memory_region(l->stack, STACK_BYTES);
        (void)munmap(l->stack, STACK_BYTES); /* fails only for a range that is not a mapping */
        l->stack = NULL;
    }
}

static void run_blocks(nd_lanes *self, const nd_grid *grid, unsigned threads) {
    bool backwards = self->order == ND_LANES_REVERSE ||
                     (self->order != ND_LANES_FORWARD && self->grids_run++ % 2);
    uint64_t count = volume(grid->blocks);
    for (uint64_t i = 0; i < count && !self->fault; i++) {
        self->running.block = unravel(backwards ? count - 1 - i : i, grid->blocks);
        if (grid->dynamic_shared_bytes)
            memset(self->running.dynamic_shared, self->poison, grid->dynamic_shared_bytes);
        grid->kernel->begin_block(&self->running, self->poison);
        run_block(self, threads);
    }
}

const char *nd_lanes_run(nd_lanes *lanes, const nd_grid *grid) {
    unsigned threads = (unsigned)volume(grid->threads);
    void *shared = NULL;
    bool has_memory = grid->dynamic_shared_bytes == 0 ||
                      posix_memalign(&shared, SHARED_ALIGNMENT, grid->dynamic_shared_bytes) == 0;
    for (unsigned i = 0; i < threads && has_memory; i++) {
        lanes->lanes[i].thread = unravel(i, grid->threads);
        has_memory = give_stack(&lanes->lanes[i]);
    }
    lanes->running = (nd_running_block){.block_extents = grid->threads,
                                        .grid_extents = grid->blocks,
                                        .dynamic_shared = shared,
                                        .meet = meet};
    lanes->grid = grid;
    lanes->fault = has_memory ? NULL : "the host has no memory for its lanes";
    current = lanes;
    run_blocks(lanes, grid, threads);
    current = NULL;
    free(shared);
    if (lanes->fault) drop_stacks(lanes);
    return lanes->fault;
}

nd_lanes *nd_lanes_create(nd_lane_order order, uint64_t seed, unsigned char poison) {
    nd_lanes *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    self->order = order;
    self->random = self->blocks_run = self->grids_run = seed;
    self->poison = poison;
    return self;
}

void nd_lanes_destroy(nd_lanes *lanes) {
    if (lanes) drop_stacks(lanes);
    free(lanes);
}
