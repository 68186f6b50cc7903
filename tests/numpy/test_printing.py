"""nd_format against NumPy's array2string."""

from itertools import product

from differential import (
    DTYPES,
    Differential,
    Operand,
    cast,
    edge_values,
    expect_refusal,
    main,
    nd,
    np,
    pick,
    random_operand,
    random_values,
    upload,
)

NUMPY_DTYPES = [name for name in DTYPES if name != "bf16"]


def formatted(array, *options):
    return nd.format_ex(array, *options) if options else nd.format(array)


def check(x, *options):
    names = ["precision", "threshold", "edgeitems", "max_line_width"]
    got = formatted(x.upload(), *options)
    want = np.array2string(x.values, **dict(zip(names, options)))
    assert got == want, f"got\n{got}\nwant\n{want}"


class Printing(Differential):
    def test_shapes(self):
        shapes = [(), (0,), (2, 0), (40,), (3, 4), (2, 1, 2, 9), (1001,), (7, 200), (8, 6, 50)]
        self.sweep(
            lambda rng, dtype, shape: check(random_operand(rng, dtype, shape)),
            product(NUMPY_DTYPES, shapes),
        )

    def test_the_highest_rank(self):
        check(Operand(np.arange(2000).reshape((1,) * 15 + (-1,)), "i64"))

    def test_edge_values(self):
        def one(rng, dtype, count):
            check(Operand(rng.choice(edge_values(dtype), count), dtype))

        self.sweep(one, product(NUMPY_DTYPES, range(1, 12)))

    def test_magnitudes(self):
        def one(rng, dtype, exponent):
            values = np.round(random_values(rng, "c128", 5), pick(rng, [0, 2, 12]))
            check(Operand(cast(values * 10.0**exponent, dtype), dtype))

        self.sweep(one, product(["f32", "f64", "c128"], [*range(-6, 10), -30, 30, -120, 120]))

    def test_options(self):
        def one(rng, *options):
            check(random_operand(rng, pick(rng, ["i32", "f64", "c64"]), (5, 9)), *options)

        self.sweep(one, product([0, 3, 17], [0, 44, 45], [1, 2, 4], [1, 30, 200]))

    def test_bf16_gets_only_the_digits_it_has(self):
        array = upload(cast([0.1, 3.14159, -2], "bf16"), "bf16")
        self.assertEqual(formatted(array), "[ 0.1   3.14 -2.  ]")

    def test_only_what_is_shown_is_read(self):
        array = nd.broadcast_to(np.arange(7, dtype=np.int8), (2**45, 7))
        row = "[0 1 2 ... 4 5 6]"
        self.assertEqual(formatted(array), "[" + "\n ".join([row] * 3 + ["..."] + [row] * 3) + "]")
        expect_refusal(formatted, array, 8, 2**62, 3, 75)

    def test_refusals(self):
        array = upload(np.arange(3.0))
        for options in [(-1, 9, 3, 75), (18, 9, 3, 75), (8, 9, 0, 75), (8, 9, 3, 0)]:
            expect_refusal(formatted, array, *options)
        with self.assertRaisesRegex(IndexError, "take"):
            formatted(nd.take(array, np.array([3]), 0))


if __name__ == "__main__":
    main()
