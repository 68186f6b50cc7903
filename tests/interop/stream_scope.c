/* Work on the host's stream and allocator, and sharing a device with another library's cache. */
#include "lender.h"

#include <pthread.h>

enum { SLOTS = 32, SLOT_BYTES = 1 << 16 };

/* A host whose allocator gives a slot out again as soon as it is back, as a stream-ordered one may.
 */
typedef struct host {
    nd_runtime *rt;
    void *stream;
    nd_block *arena;
    bool taken[SLOTS];
    int allocations, refusal;
    lender values;
} host;

static void *allocate(void *user, size_t bytes, void **owner) {
    host *self = user;
    if (++self->allocations == self->refusal) return NULL;
    for (size_t i = 0; i < SLOTS && bytes <= SLOT_BYTES; i++) {
        if (self->taken[i]) continue;
        self->taken[i] = true;
        *owner = &self->taken[i];
        return (char *)nd_block_data(self->arena) + i * SLOT_BYTES;
    }
    return NULL;
}

static void release(void *owner) { *(bool *)owner = false; }

static nd_access *open_bracket(nd_runtime *rt) {
    return nd_access_device(1, (nd_array *[]){nd_empty(rt, ND_F64, SHAPE(1))},
                            (nd_access_mode[]){ND_ACCESS_WRITE});
}

static void *find_stream(void *user) {
    host *self = user;
    nd_access *access = open_bracket(self->rt);
    self->stream = nd_access_stream(access);
    (void)nd_access_end(access);
    return NULL;
}

/* Its stream is one of the pool's that this thread does not use. Its values are 0 to 15. */
static void host_open(host *self, nd_runtime *rt) {
    *self = (host){rt, .arena = nd_block_alloc(rt, 0, (size_t)SLOTS * SLOT_BYTES)};
    require_made(self->arena);
    lender_open(&self->values, rt, ND_MEMORY_DEVICE, 16);
    nd_access *own = open_bracket(rt);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, find_stream, self), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    require_ok(nd_access_end(own));
}

/* The runtime follows the host's stream only when told to. */
static void host_wait(host *self) {
    nd_array *marker = nd_empty(self->rt, ND_F64, SHAPE(1));
    require_ok(nd_access_end(
        nd_access_device_on(1, &marker, (nd_access_mode[]){ND_ACCESS_WRITE}, self->stream)));
    require_ok(nd_sync(self->rt));
}

static void host_close(host *self) {
    host_wait(self);
    for (int i = 0; i < SLOTS; i++) require(!self->taken[i]);
    nd_block_free(self->rt, self->arena);
    lender_close(&self->values);
}

static nd_status begin(host *self) {
    return nd_stream_scope_begin(self->rt,
                                 &(nd_stream_scope_options){sizeof(nd_stream_scope_options), 0,
                                                            self->stream, allocate, release, self});
}

/* Says whether the back end has stream scopes, having checked its refusal if not. */
static bool host_begins(host *self, nd_runtime *rt) {
    host_open(self, rt);
    if (begin(self) == ND_OK) return true;
    require_error(ND_ERROR_UNSUPPORTED, "keeps no arrays in device memory");
    require(kind_of(self->arena) == ND_MEMORY_PINNED);
    host_close(self);
    return false;
}

static nd_array *borrow(host *self, size_t first, int rank, const int64_t *shape, bool writable) {
    return nd_borrow(self->rt, ND_F64, rank, shape, NULL, self->values.data + first, writable);
}

static void a_result_lies_in_the_hosts_memory(void **state) {
    host self;
    if (!host_begins(&self, *state)) return;
    nd_array *a = borrow(&self, 0, SHAPE(2, 2), false), *b = borrow(&self, 4, SHAPE(2), false);
    void *data, *owner;
    require_ok(nd_stream_scope_result(a, &data, &owner));
    require(!owner);
    require_ok(nd_stream_scope_result(nd_solve(a, b), &data, &owner));
    require(owner && *(bool *)owner);
    require_ok(nd_stream_scope_end(*state));
    host_wait(&self);
    double x[2];
    size_t offset = (size_t)((char *)data - (char *)nd_block_data(self.arena));
    require_ok(nd_block_read(*state, self.arena, offset, x, sizeof x));
    require(x[0] == -3.5 && x[1] == 4);
    host_close(&self);
}

static void an_ordinary_stream_is_not_captured(void **state) {
    bool captured = true;
    require_ok(nd_stream_is_captured(*state, 0, NULL, &captured));
    require(!captured);
    require(nd_stream_is_captured(*state, ND_HOST, NULL, &captured) == ND_ERROR_ARGUMENT);
    require(nd_stream_is_captured(*state, 0, NULL, NULL) == ND_ERROR_ARGUMENT);
}

static void a_call_waits_for_nothing(void **state) {
    host self;
    if (!host_begins(&self, *state)) return;
    require_ok(nd_stream_scope_end(*state));
    int64_t waits = counter(*state, "flow.stream_waits") + counter(*state, "flow.host_waits");
    for (int i = 0; i < 100; i++) {
        require_ok(begin(&self));
        nd_array *a = borrow(&self, 0, SHAPE(4, 4), false);
        void *data, *owner;
        require_ok(nd_stream_scope_result(nd_matmul(a, a), &data, &owner));
        require_ok(nd_stream_scope_end(*state));
    }
    assert_int_equal(counter(*state, "flow.stream_waits") + counter(*state, "flow.host_waits"),
                     waits);
    host_close(&self);
}

static void pending_writes_reach_borrowed_memory(void **state) {
    host self;
    if (!host_begins(&self, *state)) return;
    nd_array *backwards =
        nd_borrow(*state, ND_F64, SHAPE(4), (int64_t[]){-2}, self.values.data + 6, false);
    require_ok(nd_assign(borrow(&self, 8, SHAPE(4), true), nd_square(backwards)));
    require_ok(nd_assign(borrow(&self, 12, SHAPE(4), true), nd_sort(backwards)));
    require(nd_assign(backwards, nd_scalar(*state, 0)) == ND_ERROR_ARGUMENT);
    require_ok(nd_stream_scope_end(*state));
    host_wait(&self);
    double values[16];
    lender_load(&self.values, values);
    assert_memory_equal(values + 8, ((double[]){36, 16, 4, 0, 0, 2, 4, 6}), 8 * sizeof(double));
    host_close(&self);
}

static void the_runtimes_own_arrays_stay_in_order(void **state) {
    nd_array *own = counting(*state, SHAPE(2, 2));
    host self;
    if (!host_begins(&self, *state)) return;
    for (int i = 0; i < 3; i++) {
        if (i > 0) require_ok(begin(&self));
        nd_array *product = nd_matmul(own, borrow(&self, 0, SHAPE(2, 2), false));
        nd_array *kept = nd_retain(product);
        require_ok(nd_stream_scope_end(*state));
        require_ok(nd_assign(own, kept));
        require_ok(nd_eval(own));
        nd_release(kept);
    }
    require_values(own, 22, 39, 78, 139);
    host_close(&self);
}

static void a_bad_matrix_is_a_late_failure(void **state) {
    host self;
    if (!host_begins(&self, *state)) return;
    nd_array *ones =
        nd_borrow(*state, ND_F64, SHAPE(2, 2), (int64_t[]){0, 0}, self.values.data + 1, false);
    assert_int_equal(nd_check(nd_inv(ones)), ND_ERROR_SINGULAR);
    require_ok(nd_stream_scope_end(*state));
    host_close(&self);
}

static void any_allocation_may_be_refused(void **state) {
    host self;
    if (!host_begins(&self, *state)) return;
    for (self.refusal = 1;; self.refusal++) {
        self.allocations = 0;
        nd_array *inverse = nd_inv(borrow(&self, 0, SHAPE(2, 2), false));
        nd_status status = nd_check(inverse);
        if (status == ND_OK) require_values(inverse, -1.5, 0.5, 1, 0);
        if (status != ND_OK) require_error(ND_ERROR_OUT_OF_MEMORY, "");
        require_ok(nd_stream_scope_end(*state));
        if (self.allocations < self.refusal) break;
        require_ok(begin(&self));
    }
    require(self.refusal > 2);
    host_close(&self);
}

static void misuse_is_refused(void **state) {
    double value = 0;
    require(!nd_borrow(*state, ND_F64, SHAPE(1), NULL, &value, false));
    require_error(ND_ERROR_ARGUMENT, "in no stream scope");
    assert_int_equal(nd_stream_scope_end(*state), ND_ERROR_ARGUMENT);
    host self;
    if (!host_begins(&self, *state)) return;
    assert_int_equal(begin(&self), ND_ERROR_BUSY);
    require(!nd_borrow(*state, ND_F64, SHAPE(4), (int64_t[]){2}, self.values.data, true));
    require_error(ND_ERROR_ARGUMENT, "dense");
    require_ok(nd_stream_scope_end(*state));
    host_close(&self);
}

static nd_memory_counters device_counters(nd_runtime *rt) {
    nd_memory_counters counters = {.size = sizeof counters};
    require_ok(nd_memory_get_counters(rt, 0, &counters));
    return counters;
}

static bool has_device_memory(nd_runtime *rt) {
    nd_block *block = nd_block_alloc(rt, 0, 1);
    bool has = kind_of(block) == ND_MEMORY_DEVICE;
    nd_block_free(rt, block);
    return has;
}

static void a_shared_device_gets_its_memory_back(void **state) {
    enum { KEPT = 16 << 20 };
    require_ok(nd_memory_share(*state, KEPT, NULL, NULL));
    assert_int_equal(nd_memory_share(*state, KEPT, NULL, NULL), ND_ERROR_BUSY);
    if (!has_device_memory(*state)) return;
    nd_array *large = nd_ones(*state, ND_U8, SHAPE(INT64_C(3) * KEPT));
    require_ok(nd_eval(large));
    nd_release(large);
    require(device_counters(*state).reserved <= (uint64_t)2 * KEPT);
}

static void count_request(void *user, int device) { *(int *)user += device == 0; }

static void the_other_library_is_asked_before_a_spill(void **state) {
    (void)state;
    nd_runtime *rt = open_runtime("memory.device_limit=16MiB");
    int requests = 0;
    require_ok(nd_memory_share(rt, SIZE_MAX, count_request, &requests));
    require_ok(nd_eval(nd_ones(rt, ND_U8, SHAPE(9 << 20))));
    assert_int_equal(requests, 0);
    require_ok(nd_eval(nd_ones(rt, ND_U8, SHAPE(9 << 20))));
    assert_int_equal(requests, has_device_memory(rt));
    close_runtime(rt);
}

static const struct CMUnitTest tests[] = {
    runtime_test(a_result_lies_in_the_hosts_memory),
    runtime_test(a_call_waits_for_nothing),
    runtime_test(an_ordinary_stream_is_not_captured),
    runtime_test(pending_writes_reach_borrowed_memory),
    runtime_test(the_runtimes_own_arrays_stay_in_order),
    runtime_test(a_bad_matrix_is_a_late_failure),
    runtime_test(any_allocation_may_be_refused),
    runtime_test(misuse_is_refused),
    runtime_test(a_shared_device_gets_its_memory_back),
    cmocka_unit_test(the_other_library_is_asked_before_a_spill),
};
CONFORMANCE_GROUP(stream_scope, tests)
