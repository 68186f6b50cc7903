"""einsum and the other products of nd/tensor.h, adjoints and batches of vectors against NumPy."""

from itertools import product

from differential import (
    Differential,
    agree,
    expect_refusal,
    main,
    nd,
    np,
    pick,
    random_operand,
    upload,
)

DTYPES = [(name, name) for name in ("bool", "i8", "u64", "f16", "f32", "f64", "c64", "c128")]
DTYPES += [("i32", "f32"), ("c64", "f64")]
SUBSCRIPTS = """
    ij ji ii ii->i ij-> ij->j iji->j ...i->... i...->... ...ii->...i Ba
    i,i i,j ij,j ij,jk ij,kj->ki ij,ij ij,ij->i ij,kl->ik ,i , ii,i->i ij,jk->
    bij,bjk->bik ibj,jkb->kbi ...ij,...jk ...i,i...->... ijk,jil->kl ijk,jk->ik abcd,dbe->eca
    ij,jk,kl i,ij,j i,i,i-> bi,ij,bj->b ia,ja,ka->ijk ab,cd,bc,da i,j,k->kji ...a,ab,...b->...
""".split()  # noqa: SIM905


def whole_operand(rng, dtype, shape):
    """Small whole numbers, whose sums of products are exact in any order."""
    operand = random_operand(rng, dtype, shape)
    parts = rng.integers(0 if dtype[0] in "bu" else -1, 2, (2, *shape))
    values = parts[0] + 1j * parts[1] if dtype[0] == "c" else parts[0]
    return type(operand)(np.asarray(values).astype(operand.values.dtype), dtype, operand.layout)


def agree_exactly(rng, ours, theirs, dtypes, shapes):
    operands = [whole_operand(rng, dtypes[i % 2], shape) for i, shape in enumerate(shapes)]
    agree(ours, theirs, operands, signed_zeros=False)


def einsum(subscripts):
    return lambda *arrays: nd.einsum(subscripts, list(arrays))


class Tensors(Differential):
    def test_einsum(self):
        def check(rng, subscripts, dtypes, sizes):
            extents = {letter: pick(rng, sizes) for letter in sorted(set(subscripts))}
            shapes = []
            for term in subscripts.split("->")[0].replace("...", ".").split(","):
                own = {c: 1 if rng.random() < 0.1 else n for c, n in extents.items()}
                dots = pick(rng, [(), (3,), (2, 1), (2, 3)])
                shapes.append(sum((dots if c == "." else (own[c],) for c in term), ()))
            agree_exactly(
                rng, einsum(subscripts), lambda *x: np.einsum(subscripts, *x), dtypes, shapes
            )

        self.sweep(check, product(SUBSCRIPTS, DTYPES, [(2, 3, 4), (0, 1, 3)]))

    def test_einsum_gives_a_new_array_and_passes_nan_on(self):
        a = upload(np.array([[1.0, np.nan], [2.0, 3.0]]))
        transposed, sums = einsum("ji")(a), einsum(" i j , j k -> i ")(a, np.eye(2))
        nd.assign(a, 0.0)
        np.testing.assert_array_equal(np.asarray(transposed), [[1, 2], [np.nan, 3]])
        np.testing.assert_array_equal(np.asarray(sums), [np.nan, 5])

    def test_a_sum_of_no_terms_is_zero(self):
        sums = einsum("i,j->i")(np.array([np.inf, np.nan]), np.ones(0))
        np.testing.assert_array_equal(np.asarray(sums), [0, 0])

    def test_bad_subscripts_name_their_fault(self):
        for subscripts, shapes, cause in (
            ("ij,jk", [(2, 3), (4, 2)], "axis j has the extents 3 and 4"),
            ("ii", [(2, 1)], "axis i has the extents 2 and 1"),
            ("...,...", [(2,), (3,)], "extents 2 and 3"),
            ("ij", [(2,)], r"shape \(2,?\), and its term has 2"),
            ("i", [(2, 2)], "its term has 1"),
            ("i,i", [(2,)], "2 terms for 1 arrays"),
            ("i->j", [(2,)], "letter j, and no array"),
            ("i->ii", [(2,)], "letter i twice"),
            ("...i->i", [(2, 2)], "result needs"),
            ("...i...", [(2,)], "twice"),
            ("i1", [(2, 2)], "neither a letter"),
            ("i..", [(2,)], "neither a letter"),
            ("i-i", [(2,)], '"-i"'),
            ("i->i,", [(2,)], '","'),
            ("abcdefghi,jklmnopqr", [(1,) * 9] * 2, "more than 16"),
            ("", [], "from 1 to 32"),
        ):
            with self.subTest(subscripts), self.assertRaisesRegex(ValueError, cause):
                einsum(subscripts)(*map(np.ones, shapes))

    def test_tensordot(self):
        def check(rng, dtypes, shapes, axes):
            def ours(a, b):
                if isinstance(axes, int):
                    return nd.tensordot(a, b, axes)
                return nd.tensordot_ex(a, b, *axes)

            agree_exactly(rng, ours, lambda a, b: np.tensordot(a, b, axes), dtypes, shapes)

        shapes = [((2, 3, 4), (4, 3, 2)), ((2, 3, 3), (3, 3)), ((3, 0), (0, 3)), ((3, 1), (3, 3))]
        axes = [0, 1, 2, 4, ((1,), (1,)), ((-1, 0), (0, -1)), ((1, 1), (0, 1)), ((5,), (0,))]
        self.sweep(check, product(DTYPES, shapes, axes))

    def test_outer_and_kron(self):
        def check(rng, name, dtypes, left, right):
            agree_exactly(rng, getattr(nd, name), getattr(np, name), dtypes, (left, right))

        shapes = [(), (3,), (2, 3), (2, 1, 2), (0, 2)]
        self.sweep(check, product(("outer", "kron"), DTYPES, shapes, shapes))

    def test_cross(self):
        def check(rng, dtypes, case):
            *shapes, axis = case
            ours, theirs = lambda a, b: nd.cross_ex(a, b, axis), np.linalg.cross
            agree_exactly(rng, ours, lambda a, b: theirs(a, b, axis=axis), dtypes, shapes)

        cases = [((3,), (3,), -1), ((4, 1, 3), (2, 3), -1), ((3, 4), (3, 1), 0), ((0, 3), (3,), -1)]
        cases += [((2,), (2,), -1), ((3, 4), (3,), 0), ((2, 3), (4, 3), -1), ((3,), (3,), 1)]
        self.sweep(check, product(DTYPES, cases))

    def test_cross_of_halves_is_rounded_once(self):
        a, b = np.array([[300, 300, 301], [300, 300, 300]], np.float16)
        want = np.array([-300, 300, 0], np.float16)
        np.testing.assert_array_equal(np.asarray(nd.cross(a, b)), want, strict=True)

    def test_trace(self):
        def check(rng, dtypes, shape, offset):
            ours, theirs = lambda a: nd.trace_ex(a, offset), np.linalg.trace
            agree_exactly(rng, ours, lambda a: theirs(a, offset=offset), dtypes, [shape])

        self.sweep(check, product(DTYPES, [(3,), (3, 3), (2, 3, 4), (0, 2, 2)], (0, 1, -2, 9)))

    def test_adjoints_in_products(self):
        def check(rng, dtypes, shape, left, right):
            def ours(a, b):
                return nd.matmul(
                    nd.adjoint(a) if left else nd.matrix_transpose(nd.conj(a)),
                    nd.conj(b) if right else b,
                )

            def theirs(a, b):
                return a.conj().mT @ (b.conj() if right else b)

            agree_exactly(rng, ours, theirs, dtypes, (shape, (shape[-2], 2)))

        shapes = [(4, 3), (2, 4, 3), (1, 4), (0, 3)]
        self.sweep(check, product(DTYPES[1:], shapes, (False, True), (False, True)))

    def test_solve_vectors(self):
        rng = np.random.default_rng(1)
        for batch, sides in (((3,), (3,)), ((), (3,)), ((2, 1), (4,)), ((2,), ()), ((0,), (0,))):
            a, b = rng.random((*batch, 3, 3)) + 3 * np.eye(3), rng.random((*sides, 3))
            want = np.linalg.solve(a, b[..., None])[..., 0]
            np.testing.assert_allclose(np.asarray(nd.solve_vectors(a, b)), want, strict=True)
        expect_refusal(nd.solve_vectors, np.eye(3), np.ones((3, 2)))


if __name__ == "__main__":
    main()
