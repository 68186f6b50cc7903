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
    SHARED_ALIGNMENT = 16,
    MOST_IDLE_ROUNDS = 1000 /* of a team whose lanes only poll */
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
    unsigned alive_turns, polling_turns;
    uint8_t lane_of_turn[ND_WARP_LANES];
} warp;

typedef struct block {
    nd_index3 index;
    nd_lane_order order;
    unsigned barrier_votes, barrier_result;
    bool at_cluster_barrier, has_ended;
    unsigned char *shared; /* the dynamic bytes, then the static ones while another block runs */
    warp warps[MOST_WARPS];
    lane lanes[ND_MOST_BLOCK_THREADS];
} block;

struct nd_lanes {
    nd_running_block running; /* first, since kernels hand it back */
    warp *warp;               /* of the running lane */
    block *block;             /* likewise */
    const nd_grid *grid;
    const char *fault;
    unsigned warps, idle_rounds;
    nd_lane_order order;
    uint64_t random, blocks_run, grids_run;
    unsigned char poison;
    nd_fiber scheduler;
    block *team[ND_MOST_TEAM_BLOCKS]; /* each is made when first needed */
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

static unsigned long long meet(nd_running_block *running, nd_meeting meeting, unsigned mask,
                               unsigned long long value, unsigned source) {
    nd_lanes *self = (nd_lanes *)running;
    warp *w = self->warp;
    lane *me = &w->lanes[running->lane];
    w->ready &= ~me->turn;
    if (meeting != ND_MEET_NOBODY) self->idle_rounds = 0;
    if (meeting == ND_MEET_NOBODY) {
        w->polling_turns |= me->turn;
    } else if (meeting == ND_MEET_CLUSTER_BARRIER) {
        self->block->at_cluster_barrier = true;
    } else if (meeting == ND_MEET_BLOCK_BARRIER) {
        self->block->barrier_votes += value != 0;
    } else {
        if (!(mask >> running->lane & 1)) self->fault = "a lane is missing from its own mask";
        me->meeting = meeting;
        me->mask = mask;
        me->value = value;
        me->source = source;
        w->waiting |= 1U << running->lane;
        try_to_release(self, w, me);
    }
    nd_fiber_switch(&me->fiber, choose_fiber(self));
    return meeting == ND_MEET_BLOCK_BARRIER ? self->block->barrier_result : me->result;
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
    warp *w = &self->block->warps[index];
    unsigned all = ~0U >> (ND_WARP_LANES - count);
    *w = (warp){&self->block->lanes[(size_t)index * ND_WARP_LANES], all, 0, all, all, 0, {0}};
    fill_in_order(self, order, w->lane_of_turn, count);
    for (unsigned turn = 0; turn < count; turn++) {
        lane *l = &w->lanes[w->lane_of_turn[turn]];
        l->turn = 1U << turn;
        nd_fiber_reset(&l->fiber, l->stack, STACK_BYTES - (size_t)turn * STACK_STAGGER, run_lane);
    }
}

static size_t static_shared_bytes(const nd_grid *grid) {
    return (size_t)(grid->kernel->shared_end - grid->kernel->shared_start);
}

static void *shared_in(nd_running_block *running, unsigned rank, void *variable) {
    nd_lanes *self = (nd_lanes *)running;
    const block *other = rank < self->grid->team_blocks ? self->team[rank] : NULL;
    if (!other || other->has_ended) self->fault = "a lane writes to a block that is not running";
    if (self->fault || other == self->block) return variable;
    size_t dynamic_bytes = self->grid->dynamic_shared_bytes;
    size_t offset = (uintptr_t)variable - (uintptr_t)self->block->shared;
    if (offset >= dynamic_bytes)
        offset = dynamic_bytes + (uintptr_t)variable - (uintptr_t)self->grid->kernel->shared_start;
    return other->shared + offset;
}

/* A sanitiser has its guards among the static shared variables. */
__attribute__((no_sanitize("address", "thread"))) static void
copy_shared(volatile unsigned char *to, const volatile unsigned char *from, size_t bytes) {
    typedef volatile uint64_t __attribute__((aligned(1), may_alias)) word;
    size_t at = 0;
    for (; at + sizeof(word) <= bytes; at += sizeof(word))
        *(word *)(to + at) = *(const word *)(from + at);
    for (; at < bytes; at++) to[at] = from[at];
}

static void enter_block(nd_lanes *self, block *next, bool is_new) {
    const nd_grid *grid = self->grid;
    volatile unsigned char *variables = grid->kernel->shared_start;
    size_t parked = grid->dynamic_shared_bytes, bytes = static_shared_bytes(grid);
    if (self->block != next) {
        if (self->block && !self->block->has_ended)
            copy_shared(self->block->shared + parked, variables, bytes);
        if (!is_new) copy_shared(variables, next->shared + parked, bytes);
    }
    self->block = next;
    self->running.block = next->index;
    self->running.dynamic_shared = grid->dynamic_shared_bytes ? next->shared : NULL;
}

static void start_block(nd_lanes *self, block *b, nd_index3 index) {
    b->index = index;
    enter_block(self, b, true);
    b->order = self->order;
    if (b->order == ND_LANES_MIXED)
        b->order = (nd_lane_order)(ND_LANES_FORWARD + self->blocks_run++ % 3);
    b->barrier_votes = 0;
    b->at_cluster_barrier = b->has_ended = false;
    memset(b->shared, self->poison, self->grid->dynamic_shared_bytes);
    self->grid->kernel->begin_block(&self->running, self->poison);
    unsigned threads = (unsigned)volume(self->grid->threads);
    for (unsigned i = 0; i < self->warps; i++)
        start_warp(self, i, i + 1 < self->warps ? ND_WARP_LANES : threads - i * ND_WARP_LANES,
                   b->order);
}

static void lift_barrier(const nd_lanes *self, block *b) {
    b->barrier_result = b->barrier_votes;
    b->barrier_votes = 0;
    b->at_cluster_barrier = false;
    for (warp *w = b->warps; w < b->warps + self->warps; w++) w->ready = w->alive_turns;
}

/* Returns whether any lane polls. Otherwise all have come to a barrier, or to the end. */
static bool run_warps(nd_lanes *self, block *b) {
    uint8_t warp_order[MOST_WARPS];
    fill_in_order(self, b->order, warp_order, self->warps);
    unsigned alive = 0, polling = 0;
    for (unsigned i = 0; i < self->warps && !self->fault; i++) {
        warp *w = self->warp = &b->warps[warp_order[i]];
        w->ready |= w->polling_turns;
        w->polling_turns = 0;
        if (w->ready) nd_fiber_switch(&self->scheduler, choose_fiber(self));
        if (w->waiting && !w->polling_turns && !self->fault)
            self->fault = "lanes of a warp wait for others that are at another barrier or shuffle";
        alive |= w->alive;
        polling |= w->polling_turns;
    }
    b->has_ended = !alive;
    return polling;
}

/* Returns whether it stopped because a lane polls. */
static bool run_block(nd_lanes *self, block *b) {
    enter_block(self, b, false);
    while (!run_warps(self, b)) {
        if (b->has_ended || b->at_cluster_barrier || self->fault) return false;
        lift_barrier(self, b);
    }
    return true;
}

static void run_team(nd_lanes *self, bool backwards) {
    unsigned count = self->grid->team_blocks;
    self->idle_rounds = 0;
    for (bool is_alive = true; is_alive && !self->fault;) {
        bool polls = is_alive = false;
        for (unsigned i = 0; i < count && !self->fault; i++) {
            block *b = self->team[backwards ? count - 1 - i : i];
            if (!b->has_ended) polls |= run_block(self, b);
            is_alive |= !b->has_ended;
        }
        for (unsigned i = 0; i < count && !polls; i++) lift_barrier(self, self->team[i]);
        if (++self->idle_rounds > MOST_IDLE_ROUNDS)
            self->fault = "its lanes wait for something that never comes";
    }
}

static bool give_stack(lane *l) {
    if (l->stack) return true;
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED) return false;
    l->stack = stack;
    return mprotect(stack, GUARD_BYTES, PROT_NONE) == 0;
}

static void drop_stacks(block *b) {
    for (lane *l = b->lanes; l < b->lanes + ND_MOST_BLOCK_THREADS && l->stack; l++) {
        if (__asan_unpoison_memory_region) __asan_unpoison_memory_region(l->stack, STACK_BYTES);
        (void)munmap(l->stack, STACK_BYTES); /* fails only for a range that is not a mapping */
        l->stack = NULL;
    }
}

static void drop_team(nd_lanes *self) {
    for (block **b = self->team; b < self->team + ND_MOST_TEAM_BLOCKS && *b; b++) {
        drop_stacks(*b);
        free((*b)->shared);
        free(*b);
        *b = NULL;
    }
}

static void run_teams(nd_lanes *self, const nd_grid *grid, uint64_t count) {
    bool backwards = self->order == ND_LANES_REVERSE ||
                     (self->order != ND_LANES_FORWARD && self->grids_run++ % 2);
    for (uint64_t i = 0; i < count && !self->fault; i++) {
        uint64_t first = backwards ? count - 1 - i : i;
        for (unsigned rank = 0; rank < grid->team_blocks; rank++)
            start_block(self, self->team[rank], unravel(first + rank * count, grid->blocks));
        run_team(self, backwards);
    }
}

/* A block that runs alone parks nothing, so a sanitiser sees where its dynamic memory ends. */
static bool equip_block(block **place, const nd_grid *grid) {
    block *b = *place = *place ? *place : calloc(1, sizeof *b);
    if (!b) return false;
    size_t bytes =
        grid->dynamic_shared_bytes + (grid->team_blocks > 1 ? static_shared_bytes(grid) : 0);
    void *shared = NULL;
    if (posix_memalign(&shared, SHARED_ALIGNMENT, bytes ? bytes : 1) != 0) return false;
    free(b->shared);
    b->shared = shared;
    for (unsigned i = 0; i < volume(grid->threads); i++) {
        b->lanes[i].thread = unravel(i, grid->threads);
        if (!give_stack(&b->lanes[i])) return false;
    }
    return true;
}

const char *nd_lanes_run(nd_lanes *lanes, const nd_grid *grid) {
    uint64_t teams = volume(grid->blocks) / grid->team_blocks;
    lanes->fault = NULL;
    for (unsigned rank = 0; rank < grid->team_blocks && !lanes->fault; rank++)
        if (!equip_block(&lanes->team[rank], grid))
            lanes->fault = "the host has no memory for its lanes";
    lanes->running = (nd_running_block){.block_extents = grid->threads,
                                        .grid_extents = grid->blocks,
                                        .meet = meet,
                                        .shared_in = shared_in};
    lanes->grid = grid;
    lanes->block = NULL;
    lanes->warps = ((unsigned)volume(grid->threads) + ND_WARP_LANES - 1) / ND_WARP_LANES;
    current = lanes;
    run_teams(lanes, grid, teams);
    current = NULL;
    if (lanes->fault) drop_team(lanes);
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
    if (lanes) drop_team(lanes);
    free(lanes);
}
