"""The smaller functions and options of the array API standard, against NumPy."""

import ctypes as ct
from itertools import product

from differential import (
    DTYPES,
    FLOATS,
    INTEGERS,
    LAYOUTS,
    Differential,
    Operand,
    agree,
    cast,
    compare,
    edge_values,
    expect_refusal,
    float_limits,
    main,
    ndrt,
    np,
    pick,
    random_operand,
    rt,
)

SHAPES = [(), (5,), (1, 4), (3, 1, 4), (2, 0, 3)]
AXES = [0, 1, -1, -3, 3]
AXIS_LISTS = [(), (0,), (-1,), (1, 0), (0, -1), (2, 0, 1), (0, 0), (4,)]
NUMPY_DTYPES = [name for name in DTYPES if name != "bf16"]
ndrt.NUMBERS[None] = 0


def ints(values, item=ct.c_int):
    return (item * len(values))(*values)


def several(call, count, *arguments):
    results = (ct.c_void_p * count)()
    try:
        call(*arguments, results)
    except ndrt.Error:
        assert not any(results)
        raise
    return [ndrt.Array(handle) for handle in results]


def compare_all(got, want, operands):
    assert len(got) == len(want)
    for ours, theirs, x in zip(got, want, operands):
        compare(ours, theirs, x.dtype)


class Rearranging(Differential):
    def each(self, ours, theirs, options, shapes=SHAPES):
        def one(rng, shape, layout, option):
            x = random_operand(rng, pick(rng, DTYPES), shape, layout)
            agree(lambda a: ours(a, *option), lambda a: theirs(a, *option), [x])

        self.sweep(one, product(shapes, LAYOUTS, options))

    def test_views(self):
        lists = [(axes,) for axes in AXIS_LISTS]
        self.each(rt.flip, np.flip, [()])
        self.each(rt.flip_ex, np.flip, lists)
        self.each(rt.squeeze_ex, np.squeeze, lists, [*SHAPES, (1, 1, 1)])
        self.each(rt.expand_dims_ex, np.expand_dims, lists)
        self.each(rt.moveaxis, np.moveaxis, product(AXES, AXES))
        pairs = [(a, b) for a, b in product(AXIS_LISTS, AXIS_LISTS) if len(a) == len(b)]
        self.each(lambda x, a, b: rt.moveaxis_ex(x, a, ints(b)), np.moveaxis, pairs)

    def test_views_write_through(self):
        with rt.scope():
            x = rt.upload(np.zeros((2, 3)))
            view = rt.expand_dims_ex(rt.flip(rt.transpose(x)), [0, 2])
            rt.assign(rt.squeeze_ex(view, [0, 2]), np.arange(6.0).reshape(3, 2))
            compare(x, np.flip(np.arange(6.0).reshape(3, 2)).T, "f64")

    def test_roll(self):
        self.each(rt.roll, np.roll, [(0,), (1,), (-2,), (23,), (-(2**63),)])
        options = [([3, -1, 9][: len(axes)], axes) for axes in AXIS_LISTS[1:]]
        self.each(lambda x, by, axes: rt.roll_ex(x, by, ints(axes)), np.roll, options, SHAPES[1:])

    def test_tile(self):
        options = [(), (1,), (3,), (0,), (2, 1), (1, 1, 1, 1), (2, 3, 1, 2), (-1,)]
        self.each(rt.tile, np.tile, [(x,) for x in options], SHAPES[:-1])
        self.each(rt.tile, np.tile, [((2, 3),)], SHAPES[-1:])

    def test_repeat(self):
        self.each(rt.repeat, np.repeat, product([0, 1, 3], AXES), SHAPES[1:])
        counts = [[2], [0, 3, 0, 1], [0, 0, 0, 0], [1, 0, 2], [1, -1, 2, 2], [0, 0, 2, 1, 0]]
        options = product([np.array(x, np.int16) for x in counts], [0, -1, 3])
        self.each(rt.repeat_ex, np.repeat, options, SHAPES[1:])
        self.each(rt.repeat_ex, np.repeat, [(np.array([], int), 1), (2, 1)], SHAPES[-1:])

    def test_results_are_copies(self):
        calls = [("tile", (1, 1)), ("repeat", 1, 0), ("roll", 0), ("diff_ex", 0, 0)]
        for name, *options in calls:
            with rt.scope():
                x = rt.upload(np.ones(3))
                rt.assign(rt.call(name, x, *options), 0)
                compare(x, np.ones(3), "f64")

    def test_diff(self):
        def one(rng, dtype, shape, n, axis):
            x = random_operand(rng, dtype, shape)
            agree(lambda a: rt.diff_ex(a, n, axis), lambda a: np.diff(a, n, axis), [x])

        self.sweep(one, product(NUMPY_DTYPES, SHAPES, [1, 2, 4, 7, -1], [0, -1, 2]))
        self.each(rt.diff, np.diff, [()])

    def test_like(self):
        self.each(rt.zeros_like, np.zeros_like, [()])
        self.each(rt.ones_like, np.ones_like, [()])
        self.each(rt.full_like, np.full_like, [(3,), (2.5,)])
        with rt.scope():
            x = rt.empty_like(Operand(np.ones((2, 3)), "i8", "F").upload())
            self.assertEqual((x.dtype, x.shape, x.strides), ("i8", (2, 3), (1, 2)))

    def test_lists_of_results(self):
        def one(rng, shapes):
            xs = [random_operand(rng, pick(rng, DTYPES), shape) for shape in shapes]
            arrays, values = [x.upload() for x in xs], [x.values for x in xs]
            for xy in [False, True]:
                want = np.meshgrid(*values, indexing="xy" if xy else "ij")
                compare_all(several(rt.meshgrid, len(xs), arrays, xy), want, xs)
            if values[0].ndim > 0:
                want = list(np.moveaxis(values[0], -1, 0))
                got = several(rt.unstack, len(want), arrays[0], -1, len(want))
                compare_all(got, want, xs[:1] * len(want))
            expect_refusal(several, rt.unstack, 9, arrays[0], 0, 9)
            try:
                want = np.broadcast_arrays(*values)
            except ValueError:
                expect_refusal(several, rt.broadcast_arrays, len(xs), arrays)
                expect_refusal(broadcast_shapes, shapes)
                return
            compare_all(several(rt.broadcast_arrays, len(xs), arrays), want, xs)
            assert broadcast_shapes(shapes) == want[0].shape

        self.sweep(one, [(x,) for count in [1, 2, 3] for x in product(SHAPES, repeat=count)])
        self.assertEqual(broadcast_shapes([]), ())

    def test_one_list_for_arrays_and_results_is_refused_and_kept(self):
        with rt.scope():
            x = rt.upload(np.ones(3))
            both = ints([x.value], ct.c_void_p)
            expect_refusal(rt.broadcast_arrays, 1, both, both)
            expect_refusal(rt.meshgrid, 1, both, True, both)
            self.assertEqual(both[0], x.value)

    def test_sizes_past_the_limits_are_refused(self):
        with rt.scope():
            x = rt.upload(np.ones((3, 4)))
            for times in [-1, 2**55, 2**62]:
                expect_refusal(rt.repeat, x, times, 0)
                expect_refusal(rt.tile, x, (times,))
                expect_refusal(rt.repeat_ex, x, np.full(4, times), 1)
            expect_refusal(rt.repeat_ex, x, 1.5, 0)
            expect_refusal(rt.tile, x, (1,) * 17)
            expect_refusal(rt.expand_dims_ex, x, list(range(15)))
            expect_refusal(several, rt.meshgrid, 17, [x] * 17, False)
            expect_refusal(broadcast_shapes, [(-1,)])


def broadcast_shapes(shapes):
    lists = [ints(shape, ct.c_int64) for shape in shapes]
    pointers = ints([ct.addressof(x) for x in lists], ct.c_void_p)
    rank, extents = ct.c_int(), (ct.c_int64 * 16)()
    rt.broadcast_shapes([len(shape) for shape in shapes], pointers, ct.byref(rank), extents)
    return tuple(extents[: rank.value])


class Numbers(Differential):
    def test_totals_in_a_dtype(self):
        def one(rng, name, source, target):
            values = rng.integers(0, 4, pick(rng, [(3, 4), (2, 0)])) * 1.25
            x = Operand(cast(values, source), source, pick(rng, LAYOUTS))
            dtype, axis, flag = (
                ndrt.DTYPES.get(target),
                pick(rng, [0, -1]),
                pick(rng, [False, True]),
            )
            if name in ("sum", "prod"):
                got = rt.call(name + "_as", x.upload(), [axis], flag, target)
                want = getattr(np, name)(x.values, axis, dtype, keepdims=flag)
            else:
                got = rt.call(name, x.upload(), axis, target, flag)
                want = getattr(np, name)(x.values, axis=axis, dtype=dtype, include_initial=flag)
            compare(got, want, ndrt.NAMES[want.dtype], ulps=2)

        names = ["sum", "prod", "cumulative_sum", "cumulative_prod"]
        self.sweep(one, product(names, NUMPY_DTYPES, [None, *NUMPY_DTYPES]))

    def test_count_nonzero(self):
        def one(rng, dtype, axes, keepdims):
            x = Operand(rng.choice(edge_values(dtype), (3, 4, 5)), dtype, pick(rng, LAYOUTS))
            agree(rt.count_nonzero, lambda a: np.int64(np.count_nonzero(a)), [x])
            agree(
                lambda a: rt.count_nonzero_ex(a, axes, keepdims),
                lambda a: np.count_nonzero(a, axes, keepdims=keepdims),
                [x],
            )

        self.sweep(one, product(DTYPES, AXIS_LISTS, [False, True]))

    def test_nextafter_in_every_binade(self):
        def one(rng, dtype, to):
            if dtype in ("f16", "bf16"):
                bits = np.arange(2**16, dtype=np.uint16)
                x = bits.view("f2") if dtype == "f16" else (bits.astype("u4") << 16).view("f4")
            else:
                info = np.finfo(ndrt.DTYPES[dtype])
                exponents = np.arange(info.minexp - info.nmant, info.maxexp)[:, None]
                fractions = [1, 1 + info.eps, 2 - info.eps, *rng.uniform(-2, 2, 9)]
                x = np.ldexp(np.array(fractions, info.dtype), exponents).ravel()
            x = x[np.isfinite(x) & (x != 0)]
            want = np.nextafter(x, x.dtype.type(to))
            if dtype == "bf16":
                step = want.view("i4") - x.view("i4")
                want = (x.view("i4") + (step << 16)).view("f4")
            compare(rt.nextafter(rt.upload(x, dtype), to), want, dtype)

        self.sweep(one, product(FLOATS, [-np.inf, 0.0, np.inf]))

    def test_complex_linspace(self):
        def one(_, dtype, count, endpoint):
            ends = ints([1, -2], ct.c_double), ints([-3.5, 7], ct.c_double)
            want = np.linspace(1 - 2j, -3.5 + 7j, count, endpoint, dtype=ndrt.DTYPES[dtype])
            compare(rt.linspace_complex(dtype, *ends, count, endpoint), want, dtype, 2, 1)
            expect_refusal(rt.linspace_complex, "f64", *ends, count, endpoint)

        self.sweep(one, product(["c64", "c128"], [0, 1, 2, 7], [False, True]))

    def test_integers_are_scaled_exactly(self):
        def one(_, dtype, low, span):
            limits = np.iinfo(ndrt.DTYPES[dtype]) if dtype != "bool" else None
            least, most = (limits.min, limits.max) if limits else (0, 1)
            if low < least or low + span > most:
                return expect_refusal(rt.integers_ex, dtype, (40,), low, span, 9)
            words = rt.integers_ex("u64", (40,), 0, 2**64 - 1, 9).numpy().tolist()
            got = rt.integers_ex(dtype, (5, 8), low, span, 9)
            assert (got.dtype, got.shape) == (dtype, (5, 8))
            # The lower word of each fraction is seen only to 53 bits.
            lower = (rt.uniform("f64", (40, 2), 9).numpy()[:, 0] * 2.0**64).tolist()
            want = [low + (((a << 64) + int(b)) * (span + 1) >> 128) for a, b in zip(words, lower)]
            assert got.numpy().ravel().tolist() == want
            return None

        spans = [0, 1, 5, 255, 2**32 - 1, 2**32, 10**15, 3 * 2**62, 2**64 - 1]
        self.sweep(one, product(["bool", *INTEGERS], [0, 3, -128, -(2**63)], spans))
        with rt.scope():
            self.assertEqual(set(rt.integers("i32", (200,), -1, 2, 1).numpy()), {-1, 0, 1})
            expect_refusal(rt.integers, "i32", (3,), 2, 2, 1)
            expect_refusal(rt.integers, "f32", (3,), 0, 2, 1)

    def test_a_cut_off_for_each_matrix(self):
        def one(rng, dtype, rconds):
            u, v = np.linalg.qr(rng.normal(size=(2, 2, 3, 4, 3)))[0]
            a = cast(u * [1, 0.3, 0.1] @ np.linalg.qr(v.mT)[0], dtype)
            rconds = np.array(rconds)
            compare(rt.matrix_rank_each(a, rconds), np.linalg.matrix_rank(a, rtol=rconds), "i64")
            want = np.linalg.pinv(a, rtol=rconds)
            compare(rt.pinv_each(a, rconds), want, dtype, 100, 10, signed_zeros=False)
            for call in [rt.pinv_each, rt.matrix_rank_each]:
                expect_refusal(call(a, np.array([0.1, np.nan, 0.1])).numpy)
                expect_refusal(call(a, -1.0).numpy)
                expect_refusal(call, a, np.ones(2))
                expect_refusal(call, a, 1j)

        self.sweep(one, product(["f32", "c128"], [0.2, [0, 0.2, 0.5], [[0.2], [2]]]))

    def test_dtype_questions(self):
        kinds = ["bool", "signed integer", "unsigned integer", "real floating", "complex floating"]
        for a, b in product(NUMPY_DTYPES, NUMPY_DTYPES):
            self.assertEqual(rt.can_cast(a, b), np.can_cast(ndrt.DTYPES[a], ndrt.DTYPES[b]))
        for name, dtype in ndrt.DTYPES.items():
            for bit, kind in enumerate(kinds):
                self.assertEqual(rt.isdtype(name, 1 << bit), np.isdtype(dtype, kind))
            floats, ends = [ct.c_double() for _ in range(3)], [ct.c_int64(), ct.c_uint64()]
            if dtype.kind in "fc":
                rt.finfo(name, *map(ct.byref, floats))
                self.assertEqual(tuple(floats[i].value for i in [0, 2, 1]), float_limits(name))
            else:
                expect_refusal(rt.finfo, name, *map(ct.byref, floats))
            if name in INTEGERS:
                rt.iinfo(name, *map(ct.byref, ends))
                self.assertEqual(
                    [x.value for x in ends], [np.iinfo(dtype).min, np.iinfo(dtype).max]
                )
            else:
                expect_refusal(rt.iinfo, name, *map(ct.byref, ends))

    def test_result_type(self):
        def one(_, a, b, scalar):
            arrays = [np.zeros(1, ndrt.DTYPES[a]), np.zeros(1, ndrt.DTYPES[b]), scalar]
            assert rt.result_type(arrays) == ndrt.NUMBERS[ndrt.NAMES[np.result_type(*arrays)]]

        self.sweep(one, product(NUMPY_DTYPES, NUMPY_DTYPES, [1, 0.5, 1j]))


if __name__ == "__main__":
    main()
