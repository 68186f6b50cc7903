"""Exponentials and powers of matrices against SciPy and NumPy."""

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
from scipy import linalg

SHAPES = [(1, 1), (3, 3), (2, 3, 4, 4), (35, 35), (0, 0), (0, 3, 3), (2, 0, 0)]
DTYPES = ["f4", "f8", "c8", "c16"]


def normal(rng, shape, dtype):
    parts = rng.standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if dtype[0] == "c" else parts[0]).astype(dtype)


def assert_matches(result, oracle, a, epsilons):
    got = np.asarray(result)
    assert (got.shape, got.dtype) == (a.shape, a.dtype)
    for index in np.ndindex(a.shape[:-2] if a.size else 0):
        want = oracle(a[index].astype(complex))
        miss = np.linalg.norm(got[index] - want, 1) / np.linalg.norm(want, 1)
        assert miss < epsilons * np.finfo(a.dtype).eps, miss


class MatrixFunctions(Differential):
    def test_expm(self):
        def check(rng, shape, dtype, scale, transposed):
            a = scale * normal(rng, shape, dtype)
            given = nd.matrix_transpose(a.swapaxes(-1, -2).copy()) if transposed else a
            assert_matches(nd.expm(given), linalg.expm, a, 30 * (1 + scale * shape[-1]))

        self.sweep(check, product(SHAPES, DTYPES, (1e-4, 1, 6), (False, True)))

    def test_hermitian_power(self):
        def check(rng, shape, dtype, exponent):
            root = normal(rng, shape, dtype)
            a = root @ root.conj().swapaxes(-1, -2) + shape[-1] * np.eye(shape[-1], dtype=dtype)
            result = nd.hermitian_power(np.tril(a), exponent)
            assert_matches(result, lambda m: linalg.fractional_matrix_power(m, exponent), a, 1000)

        self.sweep(check, product(SHAPES, DTYPES, (-0.5, 0, 1.25)))

    def test_hermitian_power_of_huge_matrices(self):
        def check(_, dtype, exponent):
            a, sizes = (
                np.array([[1, 0.5], [0.5, 1]]),
                np.array([float(np.finfo(dtype).max) * 0.9, 1]),
            )
            got = np.asarray(nd.hermitian_power((a * sizes[:, None, None]).astype(dtype), exponent))
            for ours, size in zip(got, sizes):
                want = linalg.fractional_matrix_power(a, exponent)
                np.testing.assert_allclose(
                    ours / size**exponent, want, atol=6 * np.finfo(dtype).eps
                )

        self.sweep(check, product(("f4", "f8"), (-0.5, 1 / 3, 1)))

    def test_matrix_power_keeps_the_dtype(self):
        def check(rng, shape, dtype, exponent):
            agree(
                lambda a: nd.matrix_power(a, exponent),
                lambda a: np.linalg.matrix_power(a, exponent),
                [random_operand(rng, dtype, shape)],
            )

        self.sweep(check, product([*SHAPES, (2, 3), (3,)], ("bool", "i8", "u64"), (0, 1, 2, 11)))

    def test_extreme_exponents(self):
        turn = np.array([[0.0, -1], [1, 0]])
        np.testing.assert_array_equal(np.asarray(nd.matrix_power(turn, -(2**63))), np.eye(2))
        np.testing.assert_array_equal(np.asarray(nd.matrix_power(turn, 2**63 - 1)), -turn)

    def test_what_is_not_square_is_refused(self):
        for shape in ((), (3,), (2, 3)):
            expect_refusal(nd.expm, np.ones(shape))
            expect_refusal(nd.hermitian_power, np.ones(shape), 0.5)


if __name__ == "__main__":
    main()
