/* Each kind of call over seeded shapes and strides, against loops that visit one point at a time.
 * The values are small integers, so every order of summing gives the same answer. */
#include "oracle.h"

#include <math.h>
#include <string.h>

enum { MOST_DIMENSIONS = 4 };
static const nd_dtype dtypes[] = {ND_F32, ND_F64, ND_I64,  ND_I32, ND_I16,
                                  ND_U8,  ND_C64, ND_C128, ND_BOOL};

static int64_t points_in(const nd_kernel_call *call, int begin, int end) {
    int64_t points = 1;
    for (int d = begin; d < end; d++) points *= call->extents[d];
    return points;
}

static int64_t offset_at(const nd_kernel_call *call, const nd_kernel_operand *operand,
                         int64_t point) {
    int64_t offset = 0;
    for (int d = call->rank - 1; d >= 0; point /= call->extents[d--])
        offset += point % call->extents[d] * operand->strides[d];
    return offset;
}

static number at(const nd_kernel_call *call, const nd_kernel_operand *operand, int64_t point) {
    return get(operand->dtype, operand->data, offset_at(call, operand, point));
}

static number stored(nd_dtype dtype, number value) {
    nd_element element;
    put(dtype, &element, 0, value);
    return get(dtype, &element, 0);
}

static nd_kernel_call *random_call(nd_kernel_kind kind, uint64_t *seed) {
    static const int64_t sizes[] = {2, 3, 4, 5, 17, 64, 67, 131, 513, 2049, 4500};
    int rank = 1 + (int)random_below(seed, MOST_DIMENSIONS), start = (int)random_below(seed, rank);
    int64_t extents[MOST_DIMENSIONS], room = 10000;
    for (int i = 0; i < rank; i++) {
        int64_t extent = nd_greatest(2, nd_least(room, sizes[random_below(seed, COUNT(sizes))]));
        extents[(start + i) % rank] = rank == 1 && extent == 2 ? 1 : extent;
        room /= extent;
    }
    return begin_call(kind, rank, extents);
}

/* Dense in C order, or permuted, padded and reversed; inputs also broadcast. Only the first `rank`
 * dimensions get a stride. */
static const int64_t *random_strides(const nd_kernel_call *call, int rank, bool input,
                                     uint64_t *seed) {
    static int64_t strides[MOST_DIMENSIONS];
    bool plain = random_below(seed, 3) == 0;
    int order[MOST_DIMENSIONS] = {0};
    for (int i = 0; i < rank; i++) {
        int j = plain ? i : (int)random_below(seed, i + 1);
        order[i] = order[j];
        order[j] = i;
    }
    memset(strides, 0, sizeof strides);
    int64_t step = 1;
    for (int i = rank - 1; i >= 0; i--) {
        int64_t twist = plain ? -1 : random_below(seed, 6);
        if (twist == 0 && input) continue;
        step += twist == 1;
        strides[order[i]] = twist == 2 ? -step : step;
        step *= call->extents[order[i]];
    }
    return strides;
}

static nd_kernel_operand *random_input(nd_kernel_call *call, nd_dtype dtype, int spread,
                                       uint64_t *seed) {
    nd_kernel_operand *input = add_input(call, dtype, random_strides(call, call->rank, true, seed));
    for (int64_t i = input->min_offset; i <= input->max_offset; i++) {
        number value = random_below(seed, 2 * spread + 1) - spread;
        put(dtype, input->data, i, kind_of(dtype) == ND_KIND_COMPLEX ? value + (i & 1) * I : value);
    }
    return input;
}

static void maps_follow_any_strides(void **state) {
    (void)state;
    for (uint64_t round = 0, seed = 4; round < 120; round++) {
        nd_dtype dtype = dtypes[round % COUNT(dtypes)];
        nd_kernel_call *call = random_call(ND_KERNEL_MAP, &seed);
        const nd_kernel_operand *x = random_input(call, dtype, 9, &seed),
                                *y = random_input(call, dtype, 9, &seed);
        int first = emit_load(call, x), square = emit(call, ND_OP_MUL, dtype, first, first, 0);
        int sum = emit(call, ND_OP_ADD, dtype, square, emit_load(call, y), 0);
        emit(call, ND_OP_MUL, dtype, sum, emit_scalar(call, dtype, 3), 0);
        bool copies = round % 4 == 0;
        if (copies) call->result = first;
        set_output(call, dtype, random_strides(call, call->rank, false, &seed));
        run_on((int)random_below(&seed, isa_count()), call);
        for (int64_t i = 0; i < points_in(call, 0, call->rank); i++) {
            number a = at(call, x, i),
                   want = copies ? a : stored(dtype, (a * a + at(call, y, i)) * 3);
            require_that(at(call, &call->output, i) == want, "round %d, point %d", (int)round,
                         (int)i);
        }
    }
}

static void a_map_may_overwrite_its_input(void **state) {
    (void)state;
    for (uint64_t round = 0, seed = 5; round < 20; round++) {
        nd_kernel_call *call = random_call(ND_KERNEL_MAP, &seed);
        nd_kernel_operand *x =
            add_input(call, ND_I64, random_strides(call, call->rank, false, &seed));
        for (int64_t i = x->min_offset; i <= x->max_offset; i++) put(ND_I64, x->data, i, i);
        int first = emit_load(call, x);
        emit(call, ND_OP_ADD, ND_I64, emit(call, ND_OP_MUL, ND_I64, first, first, 0), first, 0);
        call->output = *x;
        run_on(isa_count() - 1, call);
        for (int64_t i = 0; i < points_in(call, 0, call->rank); i++) {
            int64_t was = offset_at(call, x, i);
            require(at(call, x, i) == was * was + was);
        }
    }
}

static int64_t clamped(const nd_kernel_operand *operand, long double offset) {
    return (int64_t)fminl(fmaxl(offset, operand->min_offset), operand->max_offset);
}

static void gathers_and_indices_stay_in_bounds(void **state) {
    (void)state;
    for (uint64_t round = 0, seed = 6; round < 27; round++) {
        nd_dtype dtype = dtypes[round % COUNT(dtypes)];
        nd_kernel_call *call = random_call(ND_KERNEL_MAP, &seed);
        const nd_kernel_operand *x = random_input(call, dtype, 100, &seed);
        const nd_kernel_operand *index =
            add_input(call, ND_DTYPE_NONE, random_strides(call, call->rank, true, &seed));
        int64_t shift = round % 3 ? -3 : INT64_MAX / 2;
        int offset = emit(call, ND_OP_INDEX, ND_I64, 1, 0, 0);
        offset = emit(call, ND_OP_ADD, ND_I64, offset, emit_scalar(call, ND_I64, shift), 0);
        emit(call, ND_OP_GATHER, dtype, 0, offset, 0);
        set_output(call, dtype, random_strides(call, call->rank, false, &seed));
        run_on(isa_count() - 1, call);
        for (int64_t i = 0; i < points_in(call, 0, call->rank); i++) {
            int64_t from = clamped(x, offset_at(call, x, i) + offset_at(call, index, i) + shift);
            require(at(call, &call->output, i) == get(dtype, x->data, from));
        }
    }
}

static void scatters_store_or_keep_the_largest(void **state) {
    (void)state;
    enum { POINTS = 3001, SLOTS = 41 };
    uint64_t seed = 7;
    for (int largest = 0; largest < 2; largest++) {
        nd_kernel_call *call = begin_call(ND_KERNEL_SCATTER, 1, (int64_t[]){POINTS});
        int64_t *offsets = add_input(call, ND_I64, (int64_t[]){1})->data;
        int64_t *values = add_input(call, ND_I64, (int64_t[]){1})->data;
        int64_t got[SLOTS] = {0}, want[SLOTS] = {0};
        call->output = (nd_kernel_operand){
            .data = got + 2, .dtype = ND_I64, .min_offset = -1, .max_offset = SLOTS - 4};
        call->reduction = largest ? ND_REDUCE_MAX : ND_REDUCE_NONE;
        int value = emit_load(call, &call->inputs[1]);
        call->scatter_offset = emit_load(call, &call->inputs[0]);
        call->result = value;
        for (int i = 0; i < POINTS; i++) {
            offsets[i] = i < 2 ? (i ? INT64_MAX : INT64_MIN) : 2 * random_below(&seed, SLOTS) - 9;
            int64_t slot = clamped(&call->output, offsets[i]) + 2;
            values[i] = largest ? random_below(&seed, 9999) : slot;
            want[slot] = nd_greatest(want[slot], values[i]);
        }
        run_on(isa_count() - 1, call);
        assert_memory_equal(got, want, sizeof got);
    }
}

static void check_lines(const nd_kernel_call *call, int round) {
    static const nd_op ops[] = {
        0, ND_OP_ADD, ND_OP_MUL, ND_OP_MINIMUM, ND_OP_MAXIMUM, ND_OP_MINIMUM, ND_OP_MAXIMUM};
    const nd_kernel_operand *x = &call->inputs[0];
    int64_t length = points_in(call, call->kept_rank, call->rank);
    for (int64_t first = 0; first < points_in(call, 0, call->rank); first += length) {
        number total = at(call, x, first);
        int64_t position = 0;
        for (int64_t i = 0; i < length; i++) {
            number next = i ? stored(x->dtype, expected(ops[call->reduction], x->dtype, total,
                                                        at(call, x, first + i)))
                            : total;
            if (next != total && !isnan(creall(total))) position = i;
            total = next;
            if (call->kind == ND_KERNEL_SCAN)
                require_that(at(call, &call->output, first + i) == total, "round %d", round);
        }
        number want = call->reduction >= ND_REDUCE_ARGMIN ? position : total;
        number got = at(call, &call->output, first + length - 1);
        require_that(got == want || (isnan(creall(got)) && isnan(creall(want))),
                     "round %d, point %d: %Lg, not %Lg", round, (int)first, creall(got),
                     creall(want));
    }
}

static void run_lines(nd_kernel_call *call, int round, uint64_t *seed) {
    nd_dtype dtype = call->inputs[0].dtype;
    const nd_kernel_operand *x = &call->inputs[0];
    for (int64_t i = x->min_offset; call->reduction == ND_REDUCE_PROD && i <= x->max_offset; i++)
        put(dtype, x->data, i,
            random_below(seed, 2)               ? -1
            : kind_of(dtype) == ND_KIND_COMPLEX ? I
                                                : 1);
    for (int n = 0; n < 2 && call->reduction >= ND_REDUCE_MIN && kind_of(dtype) == ND_KIND_FLOAT &&
                    random_below(seed, 2);
         n++)
        put(dtype, x->data, x->min_offset + random_below(seed, x->max_offset - x->min_offset + 1),
            NAN);
    emit_load(call, x);
    set_output(call, call->reduction >= ND_REDUCE_ARGMIN ? ND_I64 : dtype,
               random_strides(call, call->kind == ND_KERNEL_SCAN ? call->rank : call->kept_rank,
                              false, seed));
    run_on((int)random_below(seed, isa_count()), call);
    check_lines(call, round);
}

static void reductions_and_scans_follow_any_strides(void **state) {
    (void)state;
    uint64_t seed = 8;
    for (int round = 0; round < 8 * 9 * 4; round++) {
        bool scans = round % 8 >= 6;
        nd_kernel_call *call = random_call(scans ? ND_KERNEL_SCAN : ND_KERNEL_REDUCE, &seed);
        call->reduction = (nd_reduction)(1 + round % 8 % 6);
        call->kept_rank = scans ? call->rank - 1 : (int)random_below(&seed, call->rank);
        random_input(call, dtypes[(size_t)round % COUNT(dtypes)], 300, &seed);
        run_lines(call, round, &seed);
    }
}

static void long_lines_are_cut_into_segments(void **state) {
    (void)state;
    static const int64_t shapes[][4] = {
        {2, 70001, 70001, 1}, {3, 50001, 1, 3}, {2051, 67, 1, 2051}};
    static const nd_reduction reductions[] = {ND_REDUCE_SUM, ND_REDUCE_ARGMIN, ND_REDUCE_ARGMAX};
    uint64_t seed = 9;
    for (int round = 0; round < 9; round++) {
        nd_kernel_call *call = begin_call(ND_KERNEL_REDUCE, 2, shapes[round % 3]);
        call->reduction = reductions[round / 3];
        call->kept_rank = 1;
        nd_kernel_operand *x = add_input(call, round < 6 ? ND_I32 : ND_F32, shapes[round % 3] + 2);
        for (int64_t i = 0; i <= x->max_offset; i++)
            put(x->dtype, x->data, i, random_below(&seed, 30000));
        run_lines(call, round, &seed);
    }
}

/* Few values make many ties, of which the first has to win, as the first NaN does. */
static void searches_of_lines_side_by_side_find_the_first(void **state) {
    (void)state;
    static const int64_t shapes[][4] = {{1100, 2, 2, 1}, {1100, 3, 3, 1},     {700, 4, 4, 1},
                                        {300, 8, 8, 1},  {1030, 19, 1, 1030}, {141, 300, 1, 141}};
    static const nd_dtype searched[] = {ND_F32, ND_F64, ND_I16};
    uint64_t seed = 10;
    for (size_t round = 0; round < COUNT(shapes) * COUNT(searched); round++) {
        const int64_t *shape = shapes[round / COUNT(searched)];
        nd_kernel_call *call = begin_call(ND_KERNEL_REDUCE, 2, shape);
        call->reduction = round % 2 ? ND_REDUCE_ARGMIN : ND_REDUCE_ARGMAX;
        call->kept_rank = 1;
        nd_kernel_operand *x = add_input(call, searched[round % COUNT(searched)], shape + 2);
        for (int64_t i = 0; i <= x->max_offset; i++) {
            bool is_nan = x->dtype != ND_I16 && random_below(&seed, 2 * shape[1]) == 0;
            put(x->dtype, x->data, i, is_nan ? NAN : (double)random_below(&seed, shape[1]));
        }
        run_lines(call, (int)round, &seed);
    }
}

/* Adding 0.1 this often, one at a time, would be wrong in the third digit. */
static void float_sums_are_accurate_along_any_axis(void **state) {
    (void)state;
    enum { LENGTH = 500001 };
    for (int variant = 0; variant < 4; variant++) {
        bool scans = variant / 2;
        const int64_t *strides = variant % 2 ? (int64_t[]){1, 2} : (int64_t[]){LENGTH, 1};
        nd_kernel_call *call =
            begin_call(scans ? ND_KERNEL_SCAN : ND_KERNEL_REDUCE, 2, (int64_t[]){2, LENGTH});
        call->reduction = ND_REDUCE_SUM;
        call->kept_rank = 1;
        float *x = add_input(call, ND_F32, strides)->data;
        for (int i = 0; i < 2 * LENGTH; i++) x[i] = 0.1F;
        emit_load(call, &call->inputs[0]);
        set_output(call, ND_F32, scans ? strides : (int64_t[]){1, 0});
        run_on(isa_count() - 1, call);
        long double error =
            cabsl(at(call, &call->output, 2 * LENGTH - 1) / (LENGTH * (double)0.1F) - 1);
        require_that(error < 5e-7, "variant %d is out by %Lg", variant, error);
    }
}

int run_layout_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_follow_any_strides),
        cmocka_unit_test(a_map_may_overwrite_its_input),
        cmocka_unit_test(gathers_and_indices_stay_in_bounds),
        cmocka_unit_test(scatters_store_or_keep_the_largest),
        cmocka_unit_test(reductions_and_scans_follow_any_strides),
        cmocka_unit_test(long_lines_are_cut_into_segments),
        cmocka_unit_test(searches_of_lines_side_by_side_find_the_first),
        cmocka_unit_test(float_sums_are_accurate_along_any_axis),
    };
    return cmocka_run_group_tests_name("layouts", tests, NULL, NULL);
}
