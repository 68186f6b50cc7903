"""Reductions and scans against NumPy and SciPy."""

from itertools import product

from differential import (
    DTYPES,
    LAYOUTS,
    Differential,
    Operand,
    agree,
    edge_values,
    expect_refusal,
    main,
    nd,
    np,
    pick,
    random_operand,
    random_values,
    special,
)


def over_several_axes(find):
    """NumPy's argmin and argmax take one axis; ndrt counts in C order over several."""

    def oracle(x, axis, keepdims):
        axes = (
            range(x.ndim) if axis is None else np.lib.array_utils.normalize_axis_tuple(axis, x.ndim)
        )
        kept = [i for i in range(x.ndim) if i not in axes]
        count = int(np.prod([x.shape[i] for i in axes]))
        rows = x.transpose(kept + sorted(axes)).reshape([x.shape[i] for i in kept] + [count])
        found = find(rows, axis=-1)
        return np.expand_dims(found, tuple(axes)) if keepdims else found

    return oracle


def inexact(x):
    return x if x.dtype.kind in "fc" else x.astype(np.float64)


def logsumexp(x, axis, keepdims):
    total = np.sum(x, axis=axis, keepdims=keepdims)
    if x.size == 0 or x.ndim == 0:
        return np.full_like(inexact(np.asarray(total)), x if x.ndim == 0 else -np.inf)
    return special.logsumexp(inexact(x), axis=axis, keepdims=keepdims)


def softmax(x, axis, keepdims):
    return special.softmax(inexact(x), axis=axis) if x.size else inexact(x)


def norm(x, axis, keepdims, order=2):
    if axis == ():
        x, axis, keepdims = x[..., None], -1, False
    elif x.size == 0:
        return np.abs(inexact(x)).sum(axis, keepdims=keepdims)
    return np.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=order)


def widened(function):
    """The dtype is NumPy's, and the value is computed in long double and rounded once."""

    def oracle(x, *arguments, **options):
        result = np.asarray(function(x, *arguments, **options))
        if result.dtype.kind not in "fc":
            return result
        wide = inexact(x).astype(np.promote_types(x.dtype, np.longdouble))
        return np.asarray(function(wide, *arguments, **options)).astype(result.dtype)

    return oracle


EXACT = {name: getattr(np, name) for name in ["min", "max", "any", "all"]}
EXACT |= {"argmin": over_several_axes(np.argmin), "argmax": over_several_axes(np.argmax)}
ROUNDED = {name: getattr(np, name) for name in ["sum", "prod", "mean", "var", "std"]}
ROUNDED |= {"norm": norm, "logsumexp": logsumexp, "softmax": softmax}
NAMES = [*EXACT, *ROUNDED]
DEFAULTS = {"var": [0], "std": [0], "norm": [2]}


def tolerance(name, x):
    if name in EXACT:
        return {"signed_zeros": False}
    sizes = np.abs(np.nan_to_num(x.values.astype(complex), posinf=0, neginf=0))
    scale = {
        "sum": sizes.sum(),
        "cumsum": sizes.sum(),
        "mean": sizes.max(initial=0),
        "logsumexp": 1,
    }
    if name in ("var", "std"):
        scale[name] = sizes.max(initial=0) ** (2 if name == "var" else 1) / 8
    if x.dtype in ("f16", "bf16"):
        return {"ulps": 1, "scale": scale.get(name, 0) / 1024, "signed_zeros": False}
    ulps = 4 + x.values.size if "prod" in name else 4 if name in scale else 32
    return {"ulps": ulps, "scale": scale.get(name, 0), "signed_zeros": False}


def check(name, x, axes, keepdims=False, **parameter):
    def ours(array):
        if axes is None and not keepdims and not parameter:
            return nd.call(name, array)
        rest = [keepdims, *(parameter.values() or DEFAULTS.get(name, []))]
        return nd.call(name + "_ex", array, axes, *([] if name == "softmax" else rest))

    if name in ("logsumexp", "softmax") and x.dtype[0] == "c":
        return expect_refusal(ours, x.upload())
    oracle = EXACT.get(name) or widened(ROUNDED[name])
    return agree(
        ours,
        lambda a: oracle(a, axis=axes, keepdims=keepdims, **parameter),
        [x],
        **tolerance(name, x),
    )


def check_scan(name, x, axis):
    agree(
        lambda a: nd.call(name, a) if axis is None else nd.call(name + "_ex", a, axis),
        lambda a: widened(getattr(np, name))(a, axis),
        [x],
        **tolerance(name, x),
    )


def operand_for(rng, name, dtype, shape, layout=None):
    """Products get factors near 1, so that no order of multiplying overflows."""
    if "prod" in name and dtype in DTYPES[-6:]:
        values = random_values(rng, dtype, shape)
        values = np.where(np.abs(values) < 2.9, np.ones_like(values), -np.ones_like(values))
        values.reshape(-1)[:3] *= 1.5
        return Operand(values, dtype, layout or pick(rng, LAYOUTS))
    return random_operand(rng, dtype, shape, layout)


class Reductions(Differential):
    def test_dtypes(self):
        def one(rng, name, dtype, axes):
            check(name, random_operand(rng, dtype, (2, 3)), axes)

        self.sweep(one, product(NAMES, DTYPES, [None, (0,)]))

    def test_axes_and_layouts(self):
        def one(rng, name, axes, layout):
            x = operand_for(rng, name, pick(rng, DTYPES), (3, 4, 5), layout)
            check(name, x, axes, pick(rng, [False, True]))

        axes = [None, (), (0,), (1,), (-1,), (2, 0), (1, 2), (0, 1, 2)]
        self.sweep(one, product(NAMES, axes, LAYOUTS))

    def test_long_and_wide(self):
        def one(rng, name, shape, axes):
            check(name, operand_for(rng, name, pick(rng, DTYPES), shape), axes)

        shapes = [(5003, 3), (3, 5003), (130, 257), (1, 77)]
        self.sweep(one, product(NAMES, shapes, [None, (0,), (1,)]))

    def test_empty_and_rank_0(self):
        def one(rng, name, shape, axes):
            check(
                name, random_operand(rng, pick(rng, DTYPES), shape), axes, pick(rng, [False, True])
            )

        spaces = [
            ((), None),
            ((), ()),
            ((0,), None),
            ((0, 3), (0,)),
            ((0, 3), (1,)),
            ((0, 0), (1,)),
        ]
        self.sweep(one, ((name, *space) for name, space in product(NAMES, spaces)))

    def test_wrong_axes(self):
        def one(rng, name, axes):
            check(name, random_operand(rng, "f32", (2, 3)), axes)

        self.sweep(one, product(NAMES, [(2,), (-3,), (0, 0), (1, -1)]))

    def test_edge_values(self):
        def one(_, name, dtype):
            values = edge_values(dtype)
            if name in ROUNDED and values.dtype.kind in "fc":
                # Whether a sum or a square of finite numbers overflows depends on its width.
                size = np.abs(values)
                values = values[(size == 0) | ((size > 0.01) & (size < 10)) | ~np.isfinite(size)]
                values = values[np.isfinite(values)] if dtype[0] == "c" else values
            pairs = np.stack(np.broadcast_arrays(values[:, None], values), axis=-1)
            check(name, Operand(pairs, dtype), (2,))

        self.sweep(one, product(NAMES, DTYPES))

    def test_parameters(self):
        def one(rng, dtype, name, parameter):
            check(name, random_operand(rng, dtype, (4, 5), "C"), (1,), **parameter)

        orders = [("norm", {"order": p}) for p in [0, 1, 3, 0.5, -1, np.inf, -np.inf]]
        ddofs = [(name, {"ddof": ddof}) for name in ["var", "std"] for ddof in [1, 0.5, 5, 6]]
        self.sweep(one, ((dtype, *rest) for dtype, rest in product(DTYPES, orders + ddofs)))

    def test_large_exponents(self):
        def one(_, name, dtype):
            rows = [[1000, 1000, 992], [-1000, -1000, -1008], [-np.inf, 0, 1]]
            check(name, Operand(np.array(rows, edge_values(dtype).dtype), dtype), (1,))

        self.sweep(one, product(["logsumexp", "softmax"], ["f16", "bf16", "f32", "f64"]))

    def test_scans(self):
        def one(rng, name, dtype, shape, axis):
            check_scan(name, operand_for(rng, name, dtype, shape), axis)

        spaces = [((3, 4, 5), axis) for axis in [None, 0, 1, -1, 3]]
        spaces += [((5003,), 0), ((700, 3), 0), ((), None), ((0, 3), 0), ((0, 3), 1), ((4, 1), 1)]
        cases = product(["cumsum", "cumprod"], DTYPES, spaces)
        self.sweep(one, ((name, dtype, *space) for name, dtype, space in cases))


if __name__ == "__main__":
    main()
