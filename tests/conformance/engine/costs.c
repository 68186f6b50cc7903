/* Memory is in proportion to the inputs and results, and a shortage names what it was for. */
#include "measures.h"

#include <math.h>

enum { ROWS = 701, COLUMNS = 1531, MIB = 1 << 20 };

/* Whole numbers, so that every order of summation agrees. */
static int coordinate(int point, int dimension, int salt) {
    return (int)(((unsigned)(point + salt) * 2654435761U >> dimension % 20) % 23);
}

static nd_array *coordinates(nd_runtime *rt, int count, int dimension, int salt, int new_axis) {
    float values[COLUMNS];
    for (int i = 0; i < count; i++) values[i] = (float)coordinate(i, dimension, salt);
    return nd_expand_dims(nd_from_host(rt, ND_F32, SHAPE(count), values), new_axis);
}

/* Every step stays held. */
static nd_array *squared_distances(nd_runtime *rt, int dimensions) {
    nd_array *total = NULL;
    for (int d = 0; d < dimensions; d++) {
        nd_array *gap =
            nd_sub(coordinates(rt, ROWS, d, 0, 1), coordinates(rt, COLUMNS, d, 9999, 0));
        total = d ? nd_add(total, nd_mul(gap, gap)) : nd_mul(gap, gap);
    }
    return total;
}

static int distance(int row, int column, int dimensions) {
    int total = 0;
    for (int d = 0; d < dimensions; d++) {
        int gap = coordinate(row, d, 0) - coordinate(column, d, 9999);
        total += gap * gap;
    }
    return total;
}

/* Along a row for axis 1, and along a column for axis 0. */
static int nearest(int line, int axis, int dimensions) {
    int best = 0, least = INT32_MAX;
    for (int i = 0; i < (axis ? COLUMNS : ROWS); i++) {
        int own = distance(axis ? line : i, axis ? i : line, dimensions);
        if (own < least) least = own, best = i;
    }
    return best;
}

static void require_nearest(const nd_array *distances, int axis, int dimensions) {
    nd_array *found = nd_argmin_ex(distances, 1, &axis, false);
    for (int line = (axis ? ROWS : COLUMNS) - 1; line >= 0; line -= 97)
        require_values(nd_select(found, 0, line), nearest(line, axis, dimensions));
}

static void a_search_over_six_broadcast_inputs_is_one_launch(void **state) {
    nd_array *distances = squared_distances(*state, 3);
    int64_t before = launches(*state);
    stored(nd_argmin_ex(distances, 1, &(int){1}, false));
    assert_int_equal(launches(*state) - before, 1);
    require_nearest(distances, 1, 3);
    require_nearest(distances, 0, 3);
    assert_in_range(peak_bytes(*state), 0, MIB);
}

/* The matrix of distances takes more than 4 MiB. */
static nd_runtime *open_cramped(void) {
    return open_runtime("memory.host_limit=4MiB memory.device_limit=4MiB");
}

static void a_longer_chain_runs_in_tiles(void **state) {
    (void)state;
    nd_runtime *rt = open_cramped();
    nd_array *distances = squared_distances(rt, 10);
    require_nearest(distances, 1, 10);
    require_nearest(distances, 0, 10);

    int64_t total = 0, off_diagonal = 0, farthest = 0, greatest = 0;
    double squares = 0;
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        int own = distance(i / COLUMNS, i % COLUMNS, 10);
        total += own;
        squares += (double)own * own;
        off_diagonal += i / COLUMNS == i % COLUMNS ? 0 : own;
        if (own > greatest) greatest = own, farthest = i;
    }
    nd_array *wide = nd_astype(distances, ND_F64);
    require_values(nd_argmax(distances), (double)farthest);
    require_values(nd_sum(wide), (double)total);
    require(fabs(item_of(nd_norm(wide)) / sqrt(squares) - 1) < 1e-14);
    nd_array *diagonal = nd_eye_ex(rt, ND_BOOL, ROWS, COLUMNS, 0);
    require_values(nd_sum(nd_where(diagonal, nd_scalar(rt, 0), wide)), (double)off_diagonal);
    close_runtime(rt);
}

static void a_chain_longer_than_the_log_runs_in_tiles(void **state) {
    nd_array *distances = squared_distances(*state, 90);
    require_nearest(distances, 1, 90);
    assert_in_range(peak_bytes(*state), 0, 16 * MIB);
}

static void tiles_see_their_inputs_as_they_were(void **state) {
    nd_runtime *rt = *state;
    nd_array *column = stored(nd_ones(rt, ND_F32, SHAPE(ROWS, 1)));
    require_ok(nd_scope_begin(rt));
    nd_array *chain = nd_add(column, nd_zeros(rt, ND_F32, SHAPE(COLUMNS)));
    for (int i = 0; i < 99; i++) chain = nd_add(chain, column);
    require_made(nd_keep(chain));
    require_ok(nd_scope_end(rt));
    require_ok(nd_assign(column, nd_scalar(rt, 7)));
    require_values(nd_max(nd_min_ex(chain, 1, &(int){1}, false)), 100);
    require_values(nd_max(column), 7);
    require_values(nd_max(chain), 100);
}

typedef struct recorded {
    nd_array *column, *row, *least;
} recorded;

static nd_status find_least(void *user) {
    const recorded *self = user;
    nd_array *chain = nd_add(self->column, self->row);
    for (int i = 0; i < 19; i++) chain = nd_add(chain, self->column);
    return nd_assign(self->least, nd_min_ex(chain, 1, &(int){1}, false));
}

static nd_status find_least_in_scope(void *user) {
    nd_runtime *rt = nd_array_runtime(((recorded *)user)->row);
    require_ok(nd_scope_begin(rt));
    nd_status status = find_least(user);
    require_ok(nd_scope_end(rt));
    return status;
}

static void tiles_can_be_replayed(void **state) {
    (void)state;
    nd_runtime *rt = open_cramped();
    recorded self = {stored(nd_ones(rt, ND_F32, SHAPE(ROWS, 1))),
                     stored(nd_ones(rt, ND_F32, SHAPE(COLUMNS))),
                     stored(nd_zeros(rt, ND_F32, SHAPE(ROWS)))};
    nd_recording *recording = nd_record(rt, find_least_in_scope, &self);
    require_that(recording, "%s", nd_error_message());
    require_values(nd_min(self.least), 21);
    require_ok(nd_assign(self.column, nd_scalar(rt, 2)));
    require_ok(nd_replay(recording));
    require_values(nd_min(self.least), 41);
    nd_recording_release(recording);
    close_runtime(rt);
}

static void wrapped_inputs_are_read_at_the_call_and_stay_fused(void **state) {
    static float column[ROWS], row[COLUMNS];
    nd_runtime *rt = *state;
    for (int i = 0; i < COLUMNS; i++) row[i] = column[i % ROWS] = 1;
    nd_array *wrapped = nd_wrap(rt, ND_F32, SHAPE(ROWS, 1), column);
    nd_array *sums = nd_add(wrapped, nd_from_host(rt, ND_F32, SHAPE(COLUMNS), row));
    require_ok(nd_sync(rt));
    column[0] = 50;
    require_values(nd_max(sums), 2);
    assert_in_range(peak_bytes(rt), 0, MIB);
}

static void a_shortage_names_what_was_asked_for(void **state) {
    (void)state;
    nd_runtime *rt = open_cramped();
    assert_int_equal(nd_eval(nd_sqrt(squared_distances(rt, 3))), ND_ERROR_OUT_OF_MEMORY);
    require(!strstr(nd_error_message(), "sub") &&
            strstr(nd_error_message(), "sqrt: out of memory"));
    require_error(ND_ERROR_OUT_OF_MEMORY, "for the result, f32 of shape (701, 1531)");
    close_runtime(rt);
}

static void a_put_costs_in_proportion_to_its_indices(void **state) {
    enum { LENGTH = 3000001, COUNT = 600 };
    nd_runtime *rt = *state;
    nd_array *bytes = stored(nd_zeros(rt, ND_U8, SHAPE(LENGTH)));
    require_ok(nd_put(bytes, nd_scalar_int(rt, -1), nd_scalar_int(rt, 200), 0));
    require_values(nd_select(bytes, 0, LENGTH - 1), 200);

    /* Each index comes three times, and differs from some other in each single bit. */
    int64_t indices[COUNT];
    uint8_t values[COUNT];
    for (int i = 0; i < COUNT; i++) {
        indices[i] = (INT64_C(1) << i % 200 % 20) + 262144 * (i % 200 / 20);
        values[i] = (uint8_t)(1 + i % 251);
    }
    nd_array *where = nd_from_host(rt, ND_I64, SHAPE(COUNT), indices);
    require_ok(nd_put(bytes, where, nd_from_host(rt, ND_U8, SHAPE(COUNT), values), 0));
    uint8_t found[COUNT];
    require_ok(nd_read(nd_take(bytes, where, 0), found, sizeof found));
    for (int i = 0; i < COUNT; i++) {
        int last = COUNT - 1;
        while (indices[last] != indices[i]) last--;
        assert_int_equal(found[i], values[last]);
    }
    assert_in_range(peak_bytes(rt), LENGTH, 2 * LENGTH);
}

static const struct CMUnitTest tests[] = {
    runtime_test(a_search_over_six_broadcast_inputs_is_one_launch),
    cmocka_unit_test(a_longer_chain_runs_in_tiles),
    runtime_test(a_chain_longer_than_the_log_runs_in_tiles),
    runtime_test(tiles_see_their_inputs_as_they_were),
    cmocka_unit_test(tiles_can_be_replayed),
    runtime_test(wrapped_inputs_are_read_at_the_call_and_stay_fused),
    cmocka_unit_test(a_shortage_names_what_was_asked_for),
    runtime_test(a_put_costs_in_proportion_to_its_indices),
};
CONFORMANCE_GROUP(costs, tests)
