"""Top-k, searching, masks, index arrays, sets and scatter-add against NumPy."""

import math
from itertools import product

from differential import (
    DTYPES,
    IN_NUMPY,
    LAYOUTS,
    Differential,
    Operand,
    agree,
    cast,
    compare,
    edge_values,
    expect_refusal,
    main,
    nd,
    np,
    pick,
    random_operand,
    upload,
)

ORDERED = [name for name in DTYPES if name[0] != "c"]
SHAPES = [(0,), (1,), (70,), (3, 0), (4, 9), (2, 3, 5)]


def tied_operand(rng, dtype, shape):
    """Has ties, and for floats NaN, both zeros and both infinities."""
    return Operand(rng.choice(edge_values(dtype), shape), dtype, pick(rng, LAYOUTS))


def index_operand(rng, extent, shape):
    dtype = pick(rng, ["i8", "i64", "u16", "u64"])
    values = rng.integers(0 if dtype[0] == "u" else -extent, max(extent, 1), shape)
    return Operand(cast(values, dtype), dtype, pick(rng, LAYOUTS))


def target_operand(rng, dtype, shape):
    return random_operand(rng, dtype, shape, pick(rng, LAYOUTS[:-1]))


def expect_late_failure(array):
    expect_refusal(nd.check, array)
    nd.clear_failure(array)


class Order(Differential):
    def test_topk(self):
        def check(rng, dtype, shape, largest):
            x, axis = tied_operand(rng, dtype, shape), int(rng.integers(-len(shape), len(shape)))
            ranks = np.searchsorted(np.sort(x.values, None), x.values)
            order = np.argsort(-ranks if largest else ranks, axis, kind="stable")
            for k in {0, min(2, shape[axis]), shape[axis]}:
                values, indices = nd.topk_ex(x.upload(), k, axis, largest)
                want = order.take(np.arange(k), axis)
                compare(indices, want, "i64")
                compare(values, np.take_along_axis(x.values, want, axis), dtype)
            for k in -1, shape[axis] + 1:
                expect_refusal(nd.topk_ex, x.upload(), k, axis, largest)

        self.sweep(check, product(ORDERED, SHAPES, (False, True)))

    def test_searchsorted(self):
        def check(rng, dtype, other, length, side):
            ordered = np.sort(rng.choice(edge_values(dtype), length))
            operands = Operand(ordered, dtype, pick(rng, LAYOUTS)), tied_operand(rng, other, (4, 6))
            want = np.searchsorted(operands[0].values, operands[1].values, side)
            compare(
                nd.searchsorted_ex(*(x.upload() for x in operands), side == "right"), want, "i64"
            )

        pairs = [(name, name) for name in ORDERED] + [("i8", "u8"), ("f32", "f64"), ("i32", "f32")]
        cases = product(pairs, (0, 1, 33), ("left", "right"))
        self.sweep(check, [(*pair, *rest) for pair, *rest in cases])

    def test_searchsorted_compares_u64_and_signed_exactly(self):
        def check(rng, dtype, other, side):
            ordered, values = np.sort(edge_values(dtype)), edge_values(other)
            want = np.searchsorted(ordered.astype(object), values.astype(object), side)
            compare(nd.searchsorted_ex(ordered, values, side == "right"), want, "i64")
            compare(nd.searchsorted(ordered, -(2**63)), 0, "i64")

        pairs = [("u64", "i64"), ("i64", "u64"), ("u64", "i8"), ("i8", "u64")]
        self.sweep(check, [(*pair, side) for pair in pairs for side in ("left", "right")])

    def test_unique_of_complex_numbers(self):
        def check(rng, dtype, shape, equal_nan):
            x = tied_operand(rng, dtype, shape)
            flat = x.values.ravel()
            is_nan = np.isnan(flat)
            kept = flat[is_nan][: 1 if equal_nan else None]
            want = np.concatenate([np.unique(flat[~is_nan]), kept])
            values, first, inverse, counts = nd.unique_ex(x.upload(), equal_nan)
            compare(values, want, dtype, signed_zeros=False)
            compare(values, flat[np.asarray(first)], dtype)
            compare(counts, np.bincount(np.asarray(inverse).ravel()), "i64")
            np.testing.assert_array_equal(want[np.asarray(inverse)], x.values)
            if equal_nan:
                compare(nd.unique(x.upload()), np.asarray(values), dtype)

        self.sweep(check, product(("c64", "c128"), [(), *SHAPES], (False, True)))

    def test_unique(self):
        def check(rng, dtype, shape, equal_nan):
            x = tied_operand(rng, dtype, shape)
            values, first, inverse, counts = np.unique(
                x.values, True, True, True, equal_nan=equal_nan
            )
            got = nd.unique_ex(x.upload(), equal_nan)
            compare(got[0], values, dtype)
            for ours, theirs in zip(got[1:], (first, inverse.reshape(shape), counts)):
                compare(ours, theirs, "i64")
            if equal_nan:
                compare(nd.unique(x.upload()), values, dtype)

        self.sweep(check, product(ORDERED, [(), *SHAPES], (False, True)))

    def test_isin(self):
        def check(rng, dtype, other, shape):
            x, listed = tied_operand(rng, dtype, (5, 4)), tied_operand(rng, other, shape)
            want = (x.values[..., None] == listed.values.ravel()).any(-1)
            compare(nd.isin(x.upload(), listed.upload()), want, "bool")

        self.sweep(check, product(DTYPES, DTYPES, [(), (0,), (3, 4)]))

    def test_weak_scalars_and_refusals(self):
        compare(nd.searchsorted(np.arange(3, dtype="u1"), 300), 3, "i64")
        compare(nd.isin(2, np.arange(3)), True, "bool")
        compare(nd.isin(np.arange(3), 2), [False, False, True], "bool")
        compare(nd.isin(1j, np.array([1, 1j])), True, "bool")
        expect_refusal(nd.searchsorted, np.ones(2), np.ones(2, complex))
        expect_refusal(nd.searchsorted, np.ones((2, 2)), 1)


class Picking(Differential):
    def test_a_bad_index_names_the_call(self):
        beyond = np.array([2**20])
        put, added = (nd.zeros("i8", [2**20]) for _ in range(2))
        taken = nd.take_at(put, [beyond], 0)
        nd.put_at(put, [beyond], 1, 0)
        nd.scatter_add(added, beyond, 1, 0)
        for name, result in ("take_at", taken), ("put_at", put), ("scatter_add", added):
            self.assertRaisesRegex(IndexError, f"^{name}: an index", np.asarray, result)

    def test_nonzero(self):
        def check(rng, dtype, shape):
            x = tied_operand(rng, dtype, shape)
            agree(nd.flatnonzero, np.flatnonzero, [x])
            if shape:
                agree(nd.nonzero, lambda x: np.stack(np.nonzero(x)), [x])
            else:
                expect_refusal(nd.nonzero, x.upload())

        self.sweep(check, product(DTYPES, [(), *SHAPES]))

    def test_take_along_axis(self):
        def check(rng, dtype, shape, given, axis):
            operands = [random_operand(rng, dtype, shape), index_operand(rng, shape[axis], given)]
            agree(
                lambda x, i: nd.take_along_axis(x, i, axis),
                lambda x, i: np.take_along_axis(x, i, axis),
                operands,
            )

        shapes = [(3, 4), (1, 4), (3, 1), (0, 4), (3, 7), (2, 4), (4,)]
        self.sweep(check, product(["bool", "f32", "c128"], shapes[:4], shapes, (0, -1)))

    def test_masks(self):
        def check(rng, dtype, shape, rank):
            x, mask = target_operand(rng, dtype, shape), random_operand(rng, "bool", shape[:rank])
            picked = agree(nd.take_mask, lambda x, mask: x[mask], [x, mask]).shape
            for given in (
                (),
                picked,
                picked[1:],
                (1, *picked[1:]),
                (picked[0],) + (1,) * len(picked[1:]),
            ):
                values, array, want = random_operand(rng, dtype, given), x.upload(), x.values.copy()
                nd.put_mask(array, mask.upload(), values.upload())
                want[mask.values] = values.values
                compare(array, want, dtype)
            array = x.upload()
            nd.put_mask(array, mask.upload(), np.ones((picked[0] + 2, *picked[1:])))
            expect_late_failure(array)
            compare(array, x.values, dtype)

        shapes = [(shape, rank) for shape in [(), *SHAPES] for rank in range(len(shape) + 1)]
        self.sweep(check, [(dtype, *rest) for dtype in ("u8", "f64", "c64") for rest in shapes])

    def test_several_index_arrays(self):
        def check(rng, dtype, axis, shapes):
            x = target_operand(rng, dtype, (3, 4, 5, 2))
            indices = [index_operand(rng, *pair) for pair in zip(x.values.shape[axis:], shapes)]
            key = (slice(None),) * axis + tuple(i.values for i in indices)
            uploaded, array, want = [i.upload() for i in indices], x.upload(), x.values.copy()
            compare(nd.take_at(array, uploaded, axis), want[key], dtype)
            values = random_operand(rng, dtype, want[key].shape)
            nd.put_at(array, uploaded, values.upload(), axis)
            want[key] = values.values
            compare(array, want, dtype)

        shapes = [[(6,)], [(6,), (6,)], [(2, 1), (3,)], [(), (4,), (2, 4)], [(0,), (1,)]]
        self.sweep(check, product(["i16", "f32", "c128"], (0, 1), shapes))

    def test_bad_indices_and_masks(self):
        x, good = np.ones((2, 3)), np.arange(2)
        expect_late_failure(nd.take_along_axis(x, np.array([[0], [3]]), 1))
        expect_late_failure(nd.take_at(x, [good, np.array([-4, 0])], 0))
        array = nd.transpose(x)
        nd.put_at(array, [np.array([0, 3]), good], 5.0, 0)
        expect_late_failure(array)
        compare(array, x.T, "f64")
        for indices in [], [good] * 3, [good, np.arange(3)], [good, np.ones(2)]:
            expect_refusal(nd.take_at, x, indices, 0)
        for mask in np.ones(2), np.ones(3, bool), np.ones((2, 3, 1), bool):
            expect_refusal(nd.take_mask, x, mask)
            expect_refusal(nd.put_mask, x, mask, 0.0)


class Adding(Differential):
    def test_scatter_add(self):
        def check(rng, dtype, shape, given):
            x, axis = target_operand(rng, dtype, shape), int(rng.integers(len(shape)))
            indices = index_operand(rng, shape[axis], given)
            key = (slice(None),) * axis + (indices.values,)
            picked = x.values[key].shape
            values = random_operand(rng, dtype, picked[rng.integers(len(picked) + 1) :])
            want = x.values.astype(
                {"f": np.longdouble, "c": np.clongdouble}.get(x.values.dtype.kind, x.values.dtype)
            )
            np.add.at(
                want, key, np.broadcast_to(values.values, picked)
            )  # its own broadcasting errs
            array = x.upload()
            nd.scatter_add(array, indices.upload(), values.upload(), axis)
            compare(array, cast(want, dtype), dtype, ulps=2, scale=3)

        self.sweep(check, product(DTYPES, [(5,), (4, 3), (2, 3, 4)], [(), (0,), (40,), (3, 4)]))

    def test_sums_of_very_different_terms(self):
        def check(rng, dtype, spread):
            indices = rng.integers(0, 7, 500)
            terms = cast(np.ldexp(rng.random(500), rng.integers(-spread, spread, 500)), dtype)
            sums = nd.zeros(dtype, [7])
            nd.scatter_add(sums, indices, terms, 0)
            want = [math.fsum(terms[indices == i]) for i in range(7)]
            compare(sums, cast(want, dtype), dtype, ulps=1)

        self.sweep(check, [("f32", 5), ("f32", 120), ("f64", 5), ("f64", 60), ("f64", 1000)])

    def test_a_few_rows_of_a_large_array(self):
        def check(rng, dtype, axis):
            x, indices = np.zeros((1024, 1024), IN_NUMPY[dtype]), np.array([5, -1, 5, 1023, 0])
            array = upload(x)
            nd.scatter_add(array, indices, 3, axis)
            np.add.at(x, (slice(None),) * axis + (indices,), 3)
            nd.scatter_add(array, np.array([1, 1024]), 3, axis)
            expect_late_failure(array)
            compare(array, x, dtype)

        self.sweep(check, product(["u8", "f32"], (0, 1)))

    def test_bincount(self):
        def check(rng, dtype, count):
            x = Operand(cast(rng.integers(0, 9, count), dtype), dtype, pick(rng, LAYOUTS))
            weights, plain = random_operand(rng, "f32", (count,)), x.values.astype(int)
            for length in -1, 12:
                compare(
                    nd.bincount(x.upload(), length), np.bincount(plain, None, max(length, 0)), "i64"
                )
                want = np.bincount(plain, weights.values, max(length, 0)).astype(float)
                compare(nd.bincount_ex(x.upload(), weights.upload(), length), want, "f64", 2, 3)

        self.sweep(check, product(["i8", "u32", "i64", "u64"], (0, 1, 300)))

    def test_bad_input(self):
        index = np.arange(2)
        expect_refusal(nd.scatter_add, np.zeros(2, int), index, 0.5, 0)
        expect_refusal(nd.scatter_add, np.zeros(2, "u1"), index, 300, 0)
        expect_refusal(nd.scatter_add, np.zeros(2), index, np.ones(3), 0)
        expect_refusal(nd.scatter_add, np.zeros(2), np.ones(2), 1, 0)
        expect_refusal(nd.scatter_add, nd.broadcast_to(np.zeros(1), [2]), index, 1, 0)
        for indices, length in (np.ones(2), 2), (index[None], 2), (index, 0), (index, -2):
            expect_refusal(nd.bincount, indices, length)
        expect_late_failure(nd.bincount(index - 1, -1))
        sums = nd.zeros("f16", [2])
        nd.scatter_add(sums, np.array([0, 2**64 - 1], "u8"), 1, 0)
        expect_late_failure(sums)
        compare(sums, np.zeros(2, "f2"), "f16")


if __name__ == "__main__":
    main()
