"""Constructors, views, joining, indexing and assignment against NumPy."""

from itertools import permutations, product

from differential import (
    DTYPES,
    END,
    FLOATS,
    INTEGERS,
    LAYOUTS,
    Differential,
    Operand,
    agree,
    cast,
    compare,
    expect_refusal,
    main,
    nd,
    np,
    pick,
    random_operand,
    upload,
)

SHAPES = [(), (0,), (5,), (2, 0, 3), (3, 1, 4)]
WRITABLE = [layout for layout in LAYOUTS if layout != "broadcast"]


def along(axis, x, index):
    return (slice(None),) * np.lib.array_utils.normalize_axis_index(axis, x.ndim) + (index,)


VIEW_ORACLES = {
    "permute": np.transpose,
    "slice": lambda x, axis, *bounds: x[along(axis, x, slice(*bounds))],
    "select": lambda x, axis, index: x[(*along(axis, x, index), ...)],
    "diagonal": lambda x, offset: np.diagonal(x, offset, -2, -1),
}


def numpy_view(x, steps):
    for name, *arguments in steps:
        x = (VIEW_ORACLES.get(name) or getattr(np, name))(x, *arguments)
    return x


def ndrt_view(array, steps):
    for name, *arguments in steps:
        array = nd.call(name, array, *arguments)
    return array


def check_view(x, *steps):
    agree(lambda a: ndrt_view(a, steps), lambda a: numpy_view(a, steps), [x])


def random_window(rng, side, shape):
    """Steps that take a view of this shape from a square matrix."""
    steps = [("transpose",)] if rng.integers(2) else []
    for axis, extent in enumerate(shape):
        step = pick(rng, [1, 1, 2])
        start = int(rng.integers(side - (extent - 1) * step))
        steps.append(("slice", axis, start, start + (extent - 1) * step + 1, step))
        steps += [("slice", axis, END, -END, -1)] if rng.integers(3) == 0 else []
    return steps


class Constructors(Differential):
    def test_fills(self):
        def one(_, dtype, shape):
            compare(nd.zeros(dtype, shape), cast(np.zeros(shape), dtype), dtype)
            compare(nd.ones(dtype, shape), cast(np.ones(shape), dtype), dtype)
            compare(nd.full(dtype, shape, 7.3), cast(np.full(shape, 7.3), dtype), dtype)

        self.sweep(one, product(DTYPES, SHAPES))

    def test_full_of_an_array(self):
        def one(rng, dtype, order):
            row = random_operand(rng, pick(rng, DTYPES), (4,))
            made = nd.full_ex(dtype, (3, 4), row.upload(), order, None)
            compare(made, cast(np.broadcast_to(row.values, (3, 4)), dtype), dtype)
            assert made.strides == [(4, 1), (1, 3)][order]
            expect_refusal(nd.full_ex, dtype, (4, 3), row.upload(), order, None)

        self.sweep(one, product(DTYPES, [0, 1]))

    def test_eye(self):
        def one(_, dtype, size):
            compare(nd.eye_ex(dtype, *size), cast(np.eye(*size), dtype), dtype)
            compare(nd.eye(dtype, size[0]), cast(np.eye(size[0]), dtype), dtype)

        self.sweep(one, product(DTYPES, [(3, 5, 1), (5, 3, -2), (2, 2, 9), (0, 4, 0), (1, 1, 0)]))

    def test_arange(self):
        def one(_, dtype, bounds):
            if dtype in INTEGERS:
                want = np.arange(*bounds, dtype=np.int64)
            else:
                want = np.arange(*bounds, dtype=np.float64)
            compare(nd.arange(dtype, *bounds), cast(want, dtype), dtype)

        bounds = [(0, 10, 1), (100, 3, -7), (5, 5, 1), (5, 0, 1), (0.5, 9, 1.5), (1, 2, 0.1)]
        bounds += [(0, 1, 1e30), (0, 1e-300, 1e300), (1e308, 1.5e308, 1e308)]
        self.sweep(
            one, ((a, b) for a, b in product(DTYPES[1:], bounds) if b[0] < 1e9 or a == "f64")
        )

    def test_linspace(self):
        def one(_, dtype, line, endpoint):
            want = np.linspace(*line, endpoint=endpoint)
            want = np.floor(want) if dtype in INTEGERS else want
            made = nd.linspace(dtype, *line) if endpoint else nd.linspace_ex(dtype, *line, False)
            compare(made, cast(want, dtype), dtype)

        lines = [(0, 1, 11), (9, -3.5, 50), (2, 3, 1), (2, 3, 0), (4, 4, 3)]
        self.sweep(one, product(DTYPES, lines, [True, False]))

    def test_refusals(self):
        calls = [
            ("zeros", "f32", (2, -1)),
            ("eye", "f32", -1),
            ("arange", "f64", 0, 1, 0),
            ("arange", "f64", 0, np.inf, 1),
            ("arange", "f64", 0, np.nan, 1),
            ("arange", "f64", 0, 1e30, 1),
            ("linspace", "f64", 0, 1, -1),
            ("uniform", "i32", (3,), 1),
            ("normal", "bool", (3,), 1),
        ]
        self.sweep(lambda _, *call: expect_refusal(nd.call, *call), calls)

    def test_uniform_stays_below_1(self):
        def one(_, dtype):
            values = np.asarray(nd.uniform(dtype, (20000,), 5))
            assert 0 <= values.min() < 0.01 and 0.99 < values.max() < 1

        self.sweep(one, product(FLOATS))


class Views(Differential):
    def test_slices(self):
        def one(rng, start, stop, step):
            x = random_operand(rng, "f32", (5, 4))
            check_view(x, ("slice", pick(rng, [0, -1]), start, stop, step))

        bounds = [-END - 1, -6, -5, -2, 0, 1, 4, 5, END]
        self.sweep(one, product(bounds, bounds, [1, 2, -1, -3, 0, END, -END - 1]))

    def test_other_views(self):
        steps = [("transpose",), ("matrix_transpose",), ("squeeze",)]
        steps += [
            ("permute", axes) for axes in [*permutations(range(3)), (0, 0, 1), (-1, 0, 1), ()]
        ]
        steps += [("select", axis, index) for axis in [0, -1, 3] for index in [0, 2, -3, 4]]
        steps += [("expand_dims", axis) for axis in [0, 1, -1, 3, 4, -5]]
        steps += [("diagonal", offset) for offset in [0, 1, -1, 3, -7]]
        steps += [("broadcast_to", to) for to in [(2, 3, 6, 4), (3, 0, 4), (5,), (3, 4), ()]]
        self.sweep(
            lambda rng, shape, step: check_view(
                random_operand(rng, pick(rng, DTYPES), shape), step
            ),
            product([*SHAPES, (3, 5, 4)], steps),
        )

    def test_reshape(self):
        def one(rng, shape, layout, to):
            check_view(random_operand(rng, "i16", shape, layout), ("reshape", to))

        shapes = [(24,), (2, 3, 4), (6, 1, 4), (0, 4), (), (1, 1)]
        targets = [*shapes, (-1,), (4, -1), (2, 2, 3, 2), (1, 12, 1, 2), (5, -1), (-1, -1), (0, -1)]
        self.sweep(one, product(shapes, LAYOUTS, targets))

    def test_reshape_copies_only_when_numpy_does(self):
        def one(_, steps, to):
            values = np.zeros((4, 6, 4), np.int32)
            array = upload(values)
            steps = [*steps, ("reshape", to)]
            numpy_view(values, steps)[...] = 1
            nd.assign(ndrt_view(array, steps), 1)
            compare(array, values, "i32")

        views = [[("slice", axis, 0, END, 2)] for axis in range(3)]
        views += [[("slice", axis, END, -END, -1)] for axis in range(3)]
        views += [[("transpose",)], [("permute", (1, 0, 2))], [("slice", 1, 1, 4, 1)]]
        self.sweep(one, product(views, [(-1,), (-1, 4), (4, -1), (2, 2, -1, 2), (2, 1, -1)]))


class Indexing(Differential):
    def test_join_promotes(self):
        def one(rng, a, b):
            name = pick(rng, ["concatenate", "stack"])
            parts = [random_operand(rng, dtype, (2, 3)) for dtype in (a, b, pick(rng, DTYPES))]
            agree(lambda *x: nd.call(name, x, 1), lambda *x: getattr(np, name)(x, 1), parts)

        self.sweep(one, [*product(DTYPES, DTYPES)])

    def test_promotion_does_not_depend_on_order(self):
        def one(rng, *dtypes):
            parts = [random_operand(rng, dtype, (2,), "C") for dtype in dtypes]
            agree(lambda *x: nd.concatenate(x, 0), lambda *x: np.concatenate(x), parts)

        triples = [("i8", "u8", "f16"), ("i16", "u16", "f32"), ("i16", "u16", "c64")]
        self.sweep(one, (order for triple in triples for order in permutations(triple)))

    def test_join_shapes(self):
        def one(rng, name, shapes, axis):
            parts = [random_operand(rng, "f32", shape) for shape in shapes]
            agree(lambda *x: nd.call(name, x, axis), lambda *x: getattr(np, name)(x, axis), parts)

        groups = [[(2, 3)], [(2, 3), (4, 3), (0, 3)], [(2, 3), (2, 1)], [(), ()], [(3,), (1, 3)]]
        groups += [[(0, 2), (0, 2)], [(2,)] * 300, []]
        self.sweep(one, product(["concatenate", "stack"], groups, [0, 1, -1, 2, -4]))

    def test_take(self):
        def one(rng, index_dtype, shape, axis):
            x = random_operand(rng, pick(rng, DTYPES), (10, 300, 11))
            indices = random_operand(rng, index_dtype, shape)
            want = np.take(x.values, indices.values.astype(np.int64), axis)
            compare(nd.take(x.upload(), indices.upload(), axis), want, x.dtype)

        self.sweep(one, product(INTEGERS, [(), (0,), (7,), (2, 3)], [0, 1, -1]))

    def test_put(self):
        def one(rng, layout, shape, axis, spread):
            x = random_operand(rng, pick(rng, DTYPES), (10, 12, 11), layout)
            indices = random_operand(rng, pick(rng, INTEGERS), shape)
            want = x.values.copy()
            where = along(axis, want, indices.values.astype(np.int64))
            values = random_operand(rng, pick(rng, DTYPES), want[where].shape[spread:])
            want[where] = cast(values.values, x.dtype)
            array = x.upload()
            nd.put(array, indices.upload(), values.upload(), axis)
            compare(array, want, x.dtype)

        self.sweep(one, product(WRITABLE, [(), (0,), (30,), (2, 3)], [0, 1, -1], [0, 1, 9]))

    def test_put_of_values_with_leading_ones(self):
        def one(rng, shape):
            want, indices, values = np.arange(5.0), np.array([3, 1]), rng.random(shape)
            array = upload(want)
            nd.put(array, indices, values, 0)
            want[indices] = values
            compare(array, want, "f64")

        self.sweep(one, [((1, 2),), ((1, 1, 1),)])

    def test_put_from_itself(self):
        def one(rng, size):
            want = rng.permutation(size)
            array = upload(want)
            nd.put(array, array, nd.slice(array, 0, END, -END, -1), 0)
            want[want.copy()] = want[::-1].copy()
            compare(array, want, "i64")

        self.sweep(one, [(5,), (3000,)])

    def test_indices_out_of_range(self):
        def one(_, dtype, index):
            array, indices = upload(np.arange(5.0)), np.array([1, index], dtype)
            expect_refusal(np.asarray, nd.take(array, indices, 0))
            nd.put(array, indices, 9.0, 0)
            expect_refusal(np.asarray, array)
            nd.clear_failure(array)
            compare(array, np.arange(5.0), "f64")

        self.sweep(one, [("i1", 5), ("i1", -6), ("u1", 255), ("i8", -END - 1), ("u8", 2**64 - 1)])

    def test_triangles(self):
        def one(rng, name, shape, offset):
            x = random_operand(rng, pick(rng, DTYPES), shape)
            agree(lambda a: nd.call(name, a, offset), lambda a: getattr(np, name)(a, offset), [x])

        shapes = [(4, 4), (3, 5), (2, 5, 3), (0, 3), (1, 1), ()]
        self.sweep(one, product(["triu", "tril"], shapes, [0, 1, -2, 9, -9]))


class Assignment(Differential):
    def test_casts_and_broadcasts(self):
        def one(rng, layout, shape, dtype):
            target = random_operand(rng, dtype, (3, 4), layout)
            source = random_operand(rng, pick(rng, DTYPES), shape)
            array, want = target.upload(), target.values.copy()
            if layout == "broadcast" or shape in [(3,), (2, 3, 4)]:
                expect_refusal(nd.assign, array, source.upload())
            else:
                nd.assign(array, source.upload())
                want[...] = cast(source.values, dtype)
            compare(array, want, dtype)

        shapes = [(3, 4), (4,), (3, 1), (), (1, 1, 3, 4), (3,), (2, 3, 4)]
        self.sweep(one, product(LAYOUTS, shapes, DTYPES))

    def test_overlapping(self):
        def one(rng, side, _):
            want = np.arange(side * side, dtype=np.int32).reshape(side, side)
            array = Operand(want, "i32").upload()
            for _ in range(4):
                shape = rng.integers(1, side // 2 + 1, 2).tolist()
                to, a, b = (random_window(rng, side, shape) for _ in range(3))
                ours, theirs = ndrt_view(array, a), numpy_view(want, a).copy()
                if rng.integers(2):
                    ours, theirs = nd.sub(ours, ndrt_view(array, b)), theirs - numpy_view(want, b)
                nd.assign(ndrt_view(array, to), ours)
                numpy_view(want, to)[...] = theirs
            compare(array, want, "i32")

        self.sweep(one, product([4, 8, 150], range(60)))


if __name__ == "__main__":
    main()
