"""Batches of the steps syevd and gesvd, which fastsolve takes as whole operations."""

from itertools import product

from differential import (
    CONFIGURATION,
    Differential,
    Operand,
    float_limits,
    main,
    nd,
    ndrt,
    np,
    random_operand,
    random_values,
    upload,
)

UPPER, VALUES_ONLY = 1 << 2, 1 << 4
THRESHOLD = 10  # in units of n eps
BATCH, BAD = 3, 1


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def require_near(got, want, dtype):
    bound = THRESHOLD * max(want.shape) * float_limits(dtype)[0] * max(np.abs(want).max(), 1)
    np.testing.assert_allclose(got, want, 0, bound)


def run_step(name, *arguments, flags=()):
    """Matrix BAD is not finite. Returns the other matrices of each argument."""
    info = upload(np.full(BATCH, -1), "i32")
    counter = "calls.fastsolve:fastsolve"
    before = ndrt.counters()[counter] if CONFIGURATION == "sim-fastsolve" else None
    getattr(nd, name)(*arguments, info, *flags)
    assert before is None or ndrt.counters()[counter] == before + 1, "fastsolve did not take it"
    assert np.array_equal(np.sign(np.asarray(info)), np.arange(BATCH) == BAD), "info is wrong"
    assert np.isnan(np.asarray(arguments[1])[BAD]).all(), "the bad matrix has values"
    return [np.delete(np.asarray(x), BAD, 0) for x in arguments]


class Steps(Differential):
    def test_syevd(self):
        def check(rng, dtype, n, flags, layout):
            a = random_values(rng, dtype, (BATCH, n, n))
            a = a + adjoint(a)
            unread = np.tri(n, k=-1, dtype=bool) if flags & UPPER else ~np.tri(n, dtype=bool)
            given = np.where(unread, np.inf, a)
            given[BAD, 1, 1] = np.nan
            values = upload(np.zeros((BATCH, n), a.real.dtype))
            matrices = Operand(given, dtype, layout).upload()
            v, w = run_step("lapack_syevd", matrices, values, flags=[flags])
            a = np.delete(a, BAD, 0)
            require_near(w, np.linalg.eigvalsh(a.astype(complex)), dtype)
            if flags & VALUES_ONLY:
                assert np.isinf(v[:, unread]).all(), "the other triangle has changed"
            else:
                require_near(v * w[:, None] @ adjoint(v), a, dtype)
                require_near(adjoint(v) @ v, np.broadcast_to(np.eye(n), a.shape), dtype)

        flags = [0, UPPER, UPPER | VALUES_ONLY]
        self.sweep(check, product(["c64"], [7, 35], flags, ["C", "negative"]))

    def test_gesvd(self):
        def check(rng, dtype, shape, suffix, full):
            (m, n), k = shape, min(shape)
            a = random_values(rng, dtype, (BATCH, m, n))
            a[BAD, 1, 1] = np.nan
            shapes = {"u": (m, m if full else k), "vh": (n if full else k, n)}
            sides = [name for name in shapes if suffix in ("", "_" + name)]
            _, s, *factors = run_step(
                "lapack_gesvd" + suffix,
                upload(a),
                upload(np.zeros((BATCH, k), a.real.dtype)),
                *(
                    random_operand(rng, dtype, (BATCH, *shapes[x]), "sliced").upload()
                    for x in sides
                ),
            )
            a = np.delete(a, BAD, 0)
            require_near(s, np.linalg.svd(a.astype(complex), compute_uv=False), dtype)
            for side, x in zip(sides, factors):
                x, b = (x, a) if side == "u" else (adjoint(x), adjoint(a))
                require_near(adjoint(x) @ x, np.array([np.eye(x.shape[-1])] * len(a)), dtype)
                require_near(np.linalg.norm(adjoint(x[..., :k]) @ b, axis=-1), s, dtype)
            if len(factors) == 2:
                require_near(factors[0][..., :k] * s[:, None] @ factors[1][:, :k], a, dtype)

        forms = [("", False), ("", True), ("_u", False), ("_vh", True), ("_values", False)]
        shapes = [(7, 5), (5, 7), (35, 6), (6, 35)]
        self.sweep(check, [("c64", shape, *form) for shape, form in product(shapes, forms)])


if __name__ == "__main__":
    main()
