"""Pairwise distances and nearest points against their definitions in NumPy."""

from itertools import product

from differential import (
    IN_NUMPY,
    Differential,
    Operand,
    compare,
    expect_refusal,
    main,
    nd,
    np,
    pick,
)

DTYPES = {"f32": "f32", "f64": "f64", "f16": "f32", "u8": "f64"}
BATCHES = [((), ()), ((2,), (2,)), ((), (3,)), ((3,), ()), ((2, 1), (2,)), ((0,), ())]


def make_sets(rng, dtype, batches, counts, dimensions):
    """Whole coordinates give many ties, and a float set has a NaN or an infinity in some."""
    sets = []
    for batch, count in zip(batches, counts):
        values = rng.integers(0, 9, (*batch, count, dimensions)).astype(IN_NUMPY[dtype])
        if dtype[0] == "f" and values.size and rng.random() < 0.3:
            values.flat[rng.integers(values.size)] = pick(rng, (np.nan, np.inf))
        sets.append(Operand(values, dtype, pick(rng, ("C", "F", "sliced", "negative"))))
    return sets


def distances(a, b, order=2):
    differences = a.values[..., :, None, :].astype(float) - b.values[..., None, :, :]
    return np.linalg.norm(differences, order, axis=-1)


class Spatial(Differential):
    def test_cdist(self):
        def check(rng, dtype, batches, counts, order):
            a, b = make_sets(rng, dtype, batches, counts, pick(rng, (1, 3, 20)))
            want = distances(a, b, order).astype(IN_NUMPY[DTYPES[dtype]])
            compare(nd.cdist_ex(a.upload(), b.upload(), order), want, DTYPES[dtype], ulps=8)

        self.sweep(check, product(DTYPES, BATCHES, [(4, 7), (0, 2)], (1, 2, 3, np.inf)))

    def test_nearest(self):
        def check(rng, dtype, batches, sizes):
            *counts, k = sizes
            points, queries = make_sets(rng, dtype, batches, counts, pick(rng, (1, 3, 20)))
            every = distances(queries, points)
            rows = np.argsort(every, kind="stable")[..., :k]
            want = np.take_along_axis(every, rows, -1).astype(IN_NUMPY[DTYPES[dtype]])
            got, got_rows = nd.nearest(points.upload(), queries.upload(), k)
            compare(got_rows, rows, "i64")
            compare(got, want, DTYPES[dtype])

        sizes = [(1, 1, 1), (17, 5, 17), (100, 33, 1), (1500, 1, 40), (600, 4, 7), (5, 0, 2)]
        self.sweep(check, product(DTYPES, BATCHES, [*sizes, (5, 3, 0)]))

    def test_bad_input_is_refused(self):
        points = np.ones((4, 2))
        for other in (np.ones((4, 3)), np.ones(2), np.ones((4, 2), complex)):
            expect_refusal(nd.cdist, points, other)
            expect_refusal(nd.nearest, points, other, 1)
        for k in (-1, 5):
            expect_refusal(nd.nearest, points, points, k)
        for order in (0, -1, np.nan):
            expect_refusal(nd.cdist_ex, points, points, order)
        expect_refusal(nd.nearest, np.ones((4, 0)), np.ones((4, 0)), 1)


if __name__ == "__main__":
    main()
