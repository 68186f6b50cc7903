"""The smaller functions and options of the array API standard, against NumPy."""

from itertools import product

from differential import (
    DTYPES,
    FLOATS,
    IN_NDRT,
    IN_NUMPY,
    INTEGERS,
    LAYOUTS,
    NAME_OF,
    Differential,
    Operand,
    agree,
    cast,
    compare,
    edge_values,
    expect_refusal,
    float_limits,
    main,
    nd,
    ndrt,
    np,
    pick,
    random_operand,
    upload,
)

SHAPES = [(), (5,), (1, 4), (3, 1, 4), (2, 0, 3)]
AXES = [0, 1, -1, -3, 3]
AXIS_LISTS = [(), (0,), (-1,), (1, 0), (0, -1), (2, 0, 1), (0, 0), (4,)]
NUMPY_DTYPES = [name for name in DTYPES if name != "bf16"]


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
        self.each(nd.flip, np.flip, [()])
        self.each(nd.flip_ex, np.flip, lists)
        self.each(nd.squeeze_ex, np.squeeze, lists, [*SHAPES, (1, 1, 1)])
        self.each(nd.expand_dims_ex, np.expand_dims, lists)
        self.each(nd.moveaxis, np.moveaxis, product(AXES, AXES))
        pairs = [(a, b) for a, b in product(AXIS_LISTS, AXIS_LISTS) if len(a) == len(b)]
        self.each(nd.moveaxis_ex, np.moveaxis, pairs)

    def test_views_write_through(self):
        x = upload(np.zeros((2, 3)))
        view = nd.expand_dims_ex(nd.flip(nd.transpose(x)), [0, 2])
        nd.assign(nd.squeeze_ex(view, [0, 2]), np.arange(6.0).reshape(3, 2))
        compare(x, np.flip(np.arange(6.0).reshape(3, 2)).T, "f64")

    def test_roll(self):
        self.each(nd.roll, np.roll, [(0,), (1,), (-2,), (23,), (-(2**63),)])
        options = [([3, -1, 9][: len(axes)], axes) for axes in AXIS_LISTS[1:]]
        self.each(nd.roll_ex, np.roll, options, SHAPES[1:])

    def test_tile(self):
        options = [(), (1,), (3,), (0,), (2, 1), (1, 1, 1, 1), (2, 3, 1, 2), (-1,)]
        self.each(nd.tile, np.tile, [(x,) for x in options], SHAPES[:-1])
        self.each(nd.tile, np.tile, [((2, 3),)], SHAPES[-1:])

    def test_repeat(self):
        self.each(nd.repeat, np.repeat, product([0, 1, 3], AXES), SHAPES[1:])
        counts = [[2], [0, 3, 0, 1], [0, 0, 0, 0], [1, 0, 2], [1, -1, 2, 2], [0, 0, 2, 1, 0]]
        options = product([np.array(x, np.int16) for x in counts], [0, -1, 3])
        self.each(nd.repeat_ex, np.repeat, options, SHAPES[1:])
        self.each(nd.repeat_ex, np.repeat, [(np.array([], int), 1), (2, 1)], SHAPES[-1:])

    def test_results_are_copies(self):
        calls = [("tile", (1, 1)), ("repeat", 1, 0), ("roll", 0), ("diff_ex", 0, 0)]
        for name, *options in calls:
            x = upload(np.ones(3))
            nd.assign(nd.call(name, x, *options), 0)
            compare(x, np.ones(3), "f64")

    def test_diff(self):
        def one(rng, dtype, shape, n, axis):
            x = random_operand(rng, dtype, shape)
            agree(lambda a: nd.diff_ex(a, n, axis), lambda a: np.diff(a, n, axis), [x])

        self.sweep(one, product(NUMPY_DTYPES, SHAPES, [1, 2, 4, 7, -1], [0, -1, 2]))
        self.each(nd.diff, np.diff, [()])

    def test_like(self):
        self.each(nd.zeros_like, np.zeros_like, [()])
        self.each(nd.ones_like, np.ones_like, [()])
        self.each(nd.full_like, np.full_like, [(3,), (2.5,)])
        x = nd.empty_like(Operand(np.ones((2, 3)), "i8", "F").upload())
        self.assertEqual((x.dtype, x.shape, x.strides), (ndrt.int8, (2, 3), (1, 2)))

    def test_lists_of_results(self):
        def one(rng, shapes):
            xs = [random_operand(rng, pick(rng, DTYPES), shape) for shape in shapes]
            arrays, values = [x.upload() for x in xs], [x.values for x in xs]
            for xy in [False, True]:
                want = np.meshgrid(*values, indexing="xy" if xy else "ij")
                compare_all(nd.meshgrid(arrays, xy), want, xs)
            if values[0].ndim > 0:
                want = list(np.moveaxis(values[0], -1, 0))
                got = nd.unstack(arrays[0], -1)
                compare_all(got, want, xs[:1] * len(want))
            expect_refusal(nd.unstack, arrays[0], arrays[0].ndim)
            try:
                want = np.broadcast_arrays(*values)
            except ValueError:
                expect_refusal(nd.broadcast_arrays, arrays)
                expect_refusal(nd.broadcast_shapes, shapes)
                return
            compare_all(nd.broadcast_arrays(arrays), want, xs)
            assert nd.broadcast_shapes(shapes) == want[0].shape

        self.sweep(one, [(x,) for count in [1, 2, 3] for x in product(SHAPES, repeat=count)])
        self.assertEqual(nd.broadcast_shapes([]), ())

    def test_sizes_past_the_limits_are_refused(self):
        x = upload(np.ones((3, 4)))
        for times in [-1, 2**55, 2**62]:
            expect_refusal(nd.repeat, x, times, 0)
            expect_refusal(nd.tile, x, (times,))
            expect_refusal(nd.repeat_ex, x, np.full(4, times), 1)
        expect_refusal(nd.repeat_ex, x, 1.5, 0)
        expect_refusal(nd.tile, x, (1,) * 17)
        expect_refusal(nd.expand_dims_ex, x, list(range(15)))
        expect_refusal(nd.meshgrid, [x] * 17, False)
        expect_refusal(nd.broadcast_shapes, [(-1,)])


class Numbers(Differential):
    def test_totals_in_a_dtype(self):
        def one(rng, name, source, target):
            values = rng.integers(0, 4, pick(rng, [(3, 4), (2, 0)])) * 1.25
            x = Operand(cast(values, source), source, pick(rng, LAYOUTS))
            dtype, axis, flag = (
                IN_NUMPY.get(target),
                pick(rng, [0, -1]),
                pick(rng, [False, True]),
            )
            if name in ("sum", "prod"):
                got = nd.call(name + "_as", x.upload(), [axis], flag, target)
                want = getattr(np, name)(x.values, axis, dtype, keepdims=flag)
            else:
                got = nd.call(name, x.upload(), axis, target, flag)
                want = getattr(np, name)(x.values, axis=axis, dtype=dtype, include_initial=flag)
            compare(got, want, NAME_OF[want.dtype], ulps=2)

        names = ["sum", "prod", "cumulative_sum", "cumulative_prod"]
        self.sweep(one, product(names, NUMPY_DTYPES, [None, *NUMPY_DTYPES]))

    def test_count_nonzero(self):
        def one(rng, dtype, axes, keepdims):
            x = Operand(rng.choice(edge_values(dtype), (3, 4, 5)), dtype, pick(rng, LAYOUTS))
            agree(nd.count_nonzero, lambda a: np.int64(np.count_nonzero(a)), [x])
            agree(
                lambda a: nd.count_nonzero_ex(a, axes, keepdims),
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
                info = np.finfo(IN_NUMPY[dtype])
                exponents = np.arange(info.minexp - info.nmant, info.maxexp)[:, None]
                fractions = [1, 1 + info.eps, 2 - info.eps, *rng.uniform(-2, 2, 9)]
                x = np.ldexp(np.array(fractions, info.dtype), exponents).ravel()
            x = x[np.isfinite(x) & (x != 0)]
            want = np.nextafter(x, x.dtype.type(to))
            if dtype == "bf16":
                step = want.view("i4") - x.view("i4")
                want = (x.view("i4") + (step << 16)).view("f4")
            compare(nd.nextafter(upload(x, dtype), to), want, dtype)

        self.sweep(one, product(FLOATS, [-np.inf, 0.0, np.inf]))

    def test_complex_linspace(self):
        def one(_, dtype, count, endpoint):
            ends = 1 - 2j, -3.5 + 7j
            want = np.linspace(*ends, count, endpoint, dtype=IN_NUMPY[dtype])
            compare(nd.linspace_complex(dtype, *ends, count, endpoint), want, dtype, 2, 1)
            expect_refusal(nd.linspace_complex, "f64", *ends, count, endpoint)

        self.sweep(one, product(["c64", "c128"], [0, 1, 2, 7], [False, True]))

    def test_integers_are_scaled_exactly(self):
        def one(_, dtype, low, span):
            limits = np.iinfo(IN_NUMPY[dtype]) if dtype != "bool" else None
            least, most = (limits.min, limits.max) if limits else (0, 1)
            if low < least or low + span > most:
                return expect_refusal(nd.integers_ex, dtype, (40,), low, span, 9)
            words = np.asarray(nd.integers_ex("u64", (40,), 0, 2**64 - 1, 9)).tolist()
            got = nd.integers_ex(dtype, (5, 8), low, span, 9)
            assert (got.dtype, got.shape) == (IN_NDRT[dtype], (5, 8))
            # The lower word of each fraction is seen only to 53 bits.
            lower = (np.asarray(nd.uniform("f64", (40, 2), 9))[:, 0] * 2.0**64).tolist()
            want = [low + (((a << 64) + int(b)) * (span + 1) >> 128) for a, b in zip(words, lower)]
            assert np.asarray(got).ravel().tolist() == want
            return None

        spans = [0, 1, 5, 255, 2**32 - 1, 2**32, 10**15, 3 * 2**62, 2**64 - 1]
        self.sweep(one, product(["bool", *INTEGERS], [0, 3, -128, -(2**63)], spans))
        self.assertEqual(set(np.asarray(nd.integers("i32", (200,), -1, 2, 1))), {-1, 0, 1})
        expect_refusal(nd.integers, "i32", (3,), 2, 2, 1)
        expect_refusal(nd.integers, "f32", (3,), 0, 2, 1)

    def test_a_cut_off_for_each_matrix(self):
        def one(rng, dtype, rconds):
            u, v = np.linalg.qr(rng.normal(size=(2, 2, 3, 4, 3)))[0]
            a = cast(u * [1, 0.3, 0.1] @ np.linalg.qr(v.mT)[0], dtype)
            rconds = np.array(rconds)
            compare(nd.matrix_rank_each(a, rconds), np.linalg.matrix_rank(a, rtol=rconds), "i64")
            want = np.linalg.pinv(a, rtol=rconds)
            compare(nd.pinv_each(a, rconds), want, dtype, 100, 10, signed_zeros=False)
            for call in [nd.pinv_each, nd.matrix_rank_each]:
                expect_refusal(np.asarray, call(a, np.array([0.1, np.nan, 0.1])))
                expect_refusal(np.asarray, call(a, nd.scalar(-1.0)))
                expect_refusal(call, a, np.ones(2))
                expect_refusal(call, a, nd.scalar_complex(0, 1))

        self.sweep(one, product(["f32", "c128"], [0.2, [0, 0.2, 0.5], [[0.2], [2]]]))

    def test_dtype_questions(self):
        kinds = ["bool", "signed integer", "unsigned integer", "real floating", "complex floating"]
        for a, b in product(NUMPY_DTYPES, NUMPY_DTYPES):
            self.assertEqual(nd.can_cast(a, b), np.can_cast(IN_NUMPY[a], IN_NUMPY[b]))
        for name, dtype in IN_NUMPY.items():
            for bit, kind in enumerate(kinds):
                self.assertEqual(nd.isdtype(name, 1 << bit), np.isdtype(dtype, kind))
            if dtype.kind in "fc":
                eps, largest, smallest_normal = nd.finfo(name)
                self.assertEqual((eps, smallest_normal, largest), float_limits(name))
            else:
                expect_refusal(nd.finfo, name)
            if name in INTEGERS:
                self.assertEqual(nd.iinfo(name), (np.iinfo(dtype).min, np.iinfo(dtype).max))
            else:
                expect_refusal(nd.iinfo, name)

    def test_result_type(self):
        def one(_, a, b, scalar):
            arrays = [np.zeros(1, IN_NUMPY[a]), np.zeros(1, IN_NUMPY[b]), scalar]
            assert nd.result_type(arrays) == IN_NDRT[NAME_OF[np.result_type(*arrays)]]

        self.sweep(one, product(NUMPY_DTYPES, NUMPY_DTYPES, [1, 0.5, 1j]))


if __name__ == "__main__":
    main()
