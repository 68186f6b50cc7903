"""Products with batches of vectors against NumPy."""

from itertools import product

from differential import (
    Differential,
    agree,
    expect_refusal,
    main,
    nd,
    np,
    random_operand,
)

# The oracle, and how many of each operand's axes are no batch. NumPy 2.0 lacks matvec and vecmat.
PRODUCTS = {
    "matvec": (lambda a, x: (a @ x[..., None])[..., 0], 2, 1),
    "vecmat": (lambda x, a: (x.conj().astype(x.dtype)[..., None, :] @ a)[..., 0, :], 1, 2),
    "vecdot": (np.vecdot, 1, 1),
}
DTYPES = [(name, name) for name in ("bool", "i8", "u64", "f16", "f32", "f64", "c64", "c128")]
DTYPES += [("i32", "f32"), ("c64", "f64"), ("f32", "c64")]
BATCHES = [
    ((), ()),
    ((4,), ()),
    ((), (4,)),
    ((2, 3), (2, 3)),
    ((2, 1), (3,)),
    ((0,), (1,)),
    ((2,), (3,)),
]


class Products(Differential):
    def test_values(self):
        def check(rng, name, dtypes, batches, inner):
            oracle, left, right = PRODUCTS[name]
            shapes = batches[0] + (3, inner)[-left:], batches[1] + (inner, 2)[:right]
            operands = [random_operand(rng, *pair) for pair in zip(dtypes, shapes)]
            tolerance = {"ulps": 4, "scale": 18 * inner, "signed_zeros": False}
            agree(getattr(nd, name), oracle, operands, **tolerance)

        self.sweep(check, product(PRODUCTS, DTYPES, BATCHES, (0, 1, 5)))

    def test_shapes_that_do_not_fit(self):
        for name, (_, left, right) in PRODUCTS.items():
            for shapes in (
                ((2,) * left, (3,) * right),
                ((2,) * (left - 1), (2,) * right),
                ((2,) * left, (2,) * (right - 1)),
            ):
                expect_refusal(getattr(nd, name), *map(np.ones, shapes))


if __name__ == "__main__":
    main()
