"""Sorting against NumPy's stable sort."""

from itertools import product

from differential import (
    DTYPES,
    LAYOUTS,
    Differential,
    Operand,
    compare,
    edge_values,
    main,
    nd,
    np,
)

SHAPES = [(0,), (1,), (3, 0), (30,), (5, 1, 7), (2, 3, 4, 5), (3, 4100)]


class Sorting(Differential):
    def test_ties_and_extremes(self):
        def check(rng, dtype, layout, shape):
            x = Operand(rng.choice(edge_values(dtype), shape), dtype, layout)
            for axis in range(-1, len(shape) - 1):
                order = np.argsort(x.values, axis, kind="stable")
                compare(nd.argsort_ex(x.upload(), axis), order, "i64")
                want = np.take_along_axis(x.values, order, axis)
                compare(nd.sort_ex(x.upload(), axis), want, dtype)

        self.sweep(check, product([name for name in DTYPES if name[0] != "c"], LAYOUTS, SHAPES))


if __name__ == "__main__":
    main()
