"""Element-wise functions and casts against NumPy."""

# Long lists of names read better as words.
# ruff: noqa: SIM905

from itertools import product

from differential import (
    DTYPES,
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
    numpy_result,
    pick,
    random_operand,
    random_values,
    special,
    uploaded,
)


def like_a_ufunc(function):
    """SciPy has no half types: this gives its function the dtypes of NumPy's own."""
    return lambda x: function(x.astype(np.float64)).astype(np.cbrt(x).dtype)


def complex_expm1(x):
    """NumPy's makes NaN of the standard's special cases."""
    if not np.iscomplexobj(x):
        return np.expm1(x)
    wide = x.astype(np.clongdouble)
    return np.where(abs(x) < 1, np.expm1(wide), np.exp(wide) - 1).astype(x.dtype)


def complex_log1p(x):
    """NumPy's loses the real part near 0."""
    return special.log1p(x.astype(complex)).astype(x.dtype) if np.iscomplexobj(x) else np.log1p(x)


ORACLES = {
    "expm1": complex_expm1,
    "log1p": complex_log1p,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "reciprocal": lambda x: 1 / x,
    "erf": like_a_ufunc(special.erf),
    "sigmoid": like_a_ufunc(special.expit),
}
EXACT_UNARY = """negative abs sign square logical_not isnan isinf isfinite bitwise_not floor ceil
    trunc round conj real imag sqrt copy positive signbit reciprocal""".split()
INEXACT_UNARY = """cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh
    tanh asinh acosh atanh erf sigmoid""".split()
EXACT_BINARY = """add sub mul div floor_divide remainder minimum maximum copysign equal not_equal
    less less_equal greater greater_equal logical_and logical_or logical_xor bitwise_and bitwise_or
    bitwise_xor left_shift right_shift nextafter""".split()
INEXACT_BINARY = ["pow", "atan2", "hypot", "logaddexp"]
UNARY, BINARY = EXACT_UNARY + INEXACT_UNARY, EXACT_BINARY + INEXACT_BINARY

# NumPy takes complex numbers in this; ndrt does not.
REAL_ONLY = ["exp2"]
ROUNDED_IF_COMPLEX = ["abs", "sign", "square", "sqrt", "mul", "div", "reciprocal"]
SCALARS = [0, 2, -1, 3, 200, -129, 70000, 2**63 - 1, -(2**63)]
SCALARS += [0.1, 0.5, 2.0, -0.0, 1e300, np.nan, 1 - 2j]


def tolerance(name, operands):
    values = [getattr(x, "values", x) for x in operands]
    is_complex = any(np.iscomplexobj(x) for x in values)
    if is_complex and name in ROUNDED_IF_COMPLEX + INEXACT_UNARY + INEXACT_BINARY:
        ignore = False
        if len(values) == 2:
            # C leaves open which NaN and infinite parts such products and powers have.
            want = numpy_result(ORACLES.get(name, np.add), operands)[0]
            ignore = ~np.isfinite(want)
            for x in values:
                size = np.abs(np.asarray(x, complex))
                limit = 50 if name == "pow" else 1e30
                ignore = ignore | ~((size == 0) | ((1 / limit < size) & (size < limit)))
        return {"ulps": 200 if name == "pow" else 8, "signed_zeros": False, "ignore": ignore}
    if name == "nextafter" and not is_complex:
        # From one f16 zero to the other, NumPy stays where the standard moves.
        is_f16 = np.nextafter(*values).dtype == np.float16
        return {"ignore": is_f16 & (np.float16(values[0]) == 0) & (np.float16(values[1]) == 0)}
    if name == "logaddexp":
        # The larger argument and what the other adds may cancel.
        larger = np.maximum(*(np.asarray(x, float) for x in values))
        return {"ulps": 2, "scale": np.minimum(abs(larger), 1)}
    if name in INEXACT_UNARY + INEXACT_BINARY:
        # NumPy's own vector routines are within 4 ulps.
        is_half = {x.dtype for x in operands if isinstance(x, Operand)} in ({"f16"}, {"bf16"})
        # SciPy's sigmoid gives 0 for subnormal results.
        return {"ulps": 1 if is_half else 6, "scale": 1e-32 if name == "sigmoid" else 0}
    return {"signed_zeros": name not in ("minimum", "maximum", "clip")}


def has_negative_integer_exponents(base, exponents):
    if not isinstance(exponents, Operand) or exponents.dtype[0] != "i":
        return False
    dtype = np.result_type(getattr(base, "values", base), exponents.values)
    return dtype.kind == "i" and (exponents.values < 0).any()


def check(name, *operands):
    ours = getattr(nd, name)
    if name == "nextafter" and "bf16" in [getattr(x, "dtype", None) for x in operands]:
        return None  # NumPy lacks the dtype; test_standard.py tries each of its values
    if name in REAL_ONLY and operands[0].dtype[0] == "c":
        return expect_refusal(ours, *uploaded(operands))
    if name == "pow" and has_negative_integer_exponents(*operands):
        # The failure is a late one. The other exponents are then compared as usual.
        expect_refusal(lambda *arrays: np.asarray(ours(*arrays)), *uploaded(operands))
        base, exponents = operands
        operands = base, Operand(np.maximum(exponents.values, 0), exponents.dtype)
    theirs = ORACLES.get(name) or getattr(np, name)
    return agree(ours, theirs, operands, inputs=operands, **tolerance(name, operands))


def edges(dtype, axis=0, rank=1):
    shape = [-1 if i == axis else 1 for i in range(rank)]
    return Operand(edge_values(dtype).reshape(shape), dtype)


def edges_and_more(rng, dtype):
    return Operand(np.concatenate([edge_values(dtype), random_values(rng, dtype, 70)]), dtype)


class Elementwise(Differential):
    def test_unary(self):
        self.sweep(lambda rng, name, a: check(name, edges_and_more(rng, a)), product(UNARY, DTYPES))

    def test_binary_in_one_dtype(self):
        self.sweep(
            lambda _, name, a: check(name, edges(a, 0, 2), edges(a)), product(BINARY, DTYPES)
        )

    def test_promotion(self):
        self.sweep(
            lambda _, name, a, b: check(name, edges(a, 0, 2), edges(b)),
            ((name, a, b) for name, a, b in product(BINARY, DTYPES, DTYPES) if a != b),
        )

    def test_weak_scalars(self):
        def one(_, name, dtype, scalar, order):
            check(name, *[edges(dtype), scalar][::order])

        self.sweep(one, product(BINARY, DTYPES, SCALARS, [1, -1]))

    def test_layouts_and_broadcasting(self):
        def one(rng, shapes, a, b):
            name, dtype = pick(rng, ["add", "maximum", "less"]), pick(rng, DTYPES)
            x, y = (
                random_operand(rng, dtype, shapes[0], a),
                random_operand(rng, dtype, shapes[1], b),
            )
            check(name, x, y)

        shapes = [
            ((3, 4, 5), (3, 4, 5)),
            ((67, 130), (67, 130)),
            ((2, 1, 5), (4, 1)),
            ((1031,), (1031,)),
            ((), (2, 3)),
            ((), ()),
            ((0, 3), (1, 3)),
            ((2, 0), (3, 1, 1)),
            ((2, 1, 2, 1, 2, 1, 2), (3, 1, 3, 1, 3, 1)),
            ((3,), (4,)),
            ((0,), (2,)),
        ]
        self.sweep(one, product(shapes, LAYOUTS, LAYOUTS))

    def test_where(self):
        def one(rng, a, b):
            condition = edges(pick(rng, DTYPES), 0, 3)
            mask = condition.values != 0
            other = edges(b) if isinstance(b, str) else b
            agree(
                lambda x, y: nd.where(condition.upload(), x, y),
                lambda x, y: np.where(mask, x, y),
                [edges(a, 0, 2), other],
            )

        self.sweep(one, product(DTYPES, [*DTYPES, 3, 0.1, 1j]))

    def test_clip(self):
        def one(rng, a, b):
            check("clip", edges(a, 0, 3), edges(b, 0, 2), edges(pick(rng, reals)))

        reals = DTYPES[:-2]
        self.sweep(one, product(reals, reals))
        bounds = [(1, 5), (5, 1), (-1000, 70000), (-0.5, 2.5), (np.nan, 1)]
        self.sweep(lambda _, a, pair: check("clip", edges(a), *pair), product(reals, bounds))

    def test_casts(self):
        def one(rng, source, target):
            x = edges_and_more(rng, source)
            compare(nd.astype(x.upload(), target), cast(x.values, target), target, inputs=[x])

        self.sweep(one, product(DTYPES, DTYPES))

    def test_fused_chain_rounds_after_every_step(self):
        def one(rng, dtype, layout):
            x, y = (random_operand(rng, dtype, (9, 33), layout) for _ in range(2))
            a, b = x.upload(), y.upload()
            want = cast(cast(cast(x.values * y.values, dtype) + x.values, dtype) * y.values, dtype)
            compare(nd.mul(nd.add(nd.mul(a, b), a), b), want, dtype)

        self.sweep(one, product(DTYPES[:-2], LAYOUTS))


if __name__ == "__main__":
    main()
