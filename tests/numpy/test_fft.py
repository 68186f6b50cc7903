"""The Fourier transforms against NumPy's."""

from itertools import product

from differential import (
    DTYPES,
    Differential,
    compare,
    expect_refusal,
    main,
    nd,
    np,
    pick,
    random_operand,
)

NORMS = ["backward", "ortho", "forward"]
ALONG_ONE = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
ALONG_SEVERAL = ["fftn", "ifftn", "rfftn", "irfftn"]


def agree(ours, theirs, x):
    """NumPy works in double precision. Errors are measured against the largest term."""
    try:
        want = theirs(x.values.astype(np.result_type(x.values, float)))
    except (TypeError, ValueError, IndexError):
        return expect_refusal(ours, x.upload())
    single = x.dtype in ("f16", "bf16", "f32", "c64")
    dtype = [["f64", "f32"], ["c128", "c64"]][want.dtype.kind == "c"][single]
    scale = np.abs(want).max(initial=0)
    return compare(ours(x.upload()), want, dtype, ulps=16, scale=scale, signed_zeros=False)


class Transforms(Differential):
    def test_one_axis(self):
        def check(rng, name, shape, axis, n):
            x, norm = random_operand(rng, pick(rng, DTYPES), shape), int(rng.integers(3))
            agree(
                lambda a: nd.call(name + "_ex", a, -1 if n is None else n, axis, norm),
                lambda a: getattr(np.fft, name)(a, n, axis, NORMS[norm]),
                x,
            )

        shapes = [(), (1,), (12,), (3, 7), (3, 2, 0, 4), (5, 2, 6)]
        self.sweep(check, product(ALONG_ONE, shapes, (0, -1, 1), (None, 0, 1, 4, 9)))

    def test_lengths(self):
        def check(rng, name, n):
            x = random_operand(rng, "f64" if name == "rfft" else "c128", (2, n))
            agree(getattr(nd, name), getattr(np.fft, name), x)

        lengths = [*range(1, 140), 61 * 59, 3**8, 5**6, 10007, 2 * 4099, 1 << 16]
        self.sweep(check, product(["fft", "rfft", "irfft"], lengths))

    def test_several_axes(self):
        def check(rng, name, axes, resizes, _):
            dtype = pick(rng, ["f32", "f64", "i16"] + ["c64", "c128"] * (name != "rfftn"))
            x, norm = random_operand(rng, dtype, (3, 2, 5, 4, 3)), int(rng.integers(3))
            sizes = rng.integers(1, 7, len(axes)).tolist() if resizes else None
            agree(
                lambda a: nd.call(name + "_ex", a, axes, sizes, norm),
                lambda a: getattr(np.fft, name)(a, sizes, axes, NORMS[norm]),
                x,
            )

        lists = [[0, 1], [-2, -1], [4, 0], [3, 1, 2], [0, 1, 2, 3], [4, 2, 0, 3, 1], [1, 5]]
        self.sweep(check, product(ALONG_SEVERAL, lists, (False, True), range(3)))

    def test_plain_forms(self):
        def check(rng, name):
            agree(getattr(nd, name), getattr(np.fft, name), random_operand(rng, "f32", (4, 3, 6)))

        self.sweep(check, product(ALONG_ONE + ALONG_SEVERAL))

    def test_a_mean_of_extreme_points_stays_in_range(self):
        for dtype, shape in product(("f4", "f8"), [(8,), (15,), (67,), (4, 6), (2, 3, 2, 4)]):
            limits = np.finfo(dtype)
            calls = [nd.ifftn, nd.irfftn, lambda x: nd.rfftn_ex(x, None, None, 2)]
            for call, size in product(calls, (limits.max / 2, limits.tiny * 8)):
                got = np.asarray(call(np.full(shape, size, dtype))).ravel().astype(complex) / size
                np.testing.assert_allclose(got, np.arange(got.size) == 0, atol=64 * limits.eps)

    def test_frequencies_of_extreme_spacings(self):
        np.testing.assert_allclose(np.asarray(nd.rfftfreq(4, 1e308)), [0, 2.5e-309, 5e-309])
        np.testing.assert_array_equal(np.asarray(nd.fftfreq(1, 1e-320)), [0])

    def test_a_nan_stays_in_its_line(self):
        for name, n in product(ALONG_ONE, (8, 67)):
            x = np.ones((5, n))
            x[2, 1] = np.nan
            spoiled = np.isnan(np.asarray(getattr(nd, name)(x))).any(axis=1)
            self.assertEqual(spoiled.tolist(), [False, False, True, False, False])

    def test_shifts_and_frequencies(self):
        def check(rng, name, shape, axes):
            x = random_operand(rng, pick(rng, DTYPES), shape)
            got = nd.call(name + "_ex", x.upload(), axes) if axes else nd.call(name, x.upload())
            compare(got, getattr(np.fft, name)(x.values, axes), x.dtype)

        shapes = [(1, 4), (5, 6), (0, 3), (3, 2, 7)]
        self.sweep(check, product(["fftshift", "ifftshift"], shapes, (None, [0], [-1, 0])))
        for name, n in product(["fftfreq", "rfftfreq"], (1, 2, 7, 8)):
            compare(nd.call(name, n, 0.1), getattr(np.fft, name)(n, 0.1), "f64")

    def test_refusals(self):
        x = np.ones((2, 4))
        expect_refusal(nd.fft_ex, x, -2, 0, 0)
        expect_refusal(nd.fft_ex, x, 2**62, 0, 0)
        expect_refusal(nd.fft_ex, x, 4, 0, 3)
        expect_refusal(nd.fftn_ex, x, [0, -2], None, 0)
        expect_refusal(nd.rfftn_ex, x, [], None, 0)
        expect_refusal(nd.fftfreq, 0, 1.0)
        expect_refusal(nd.rfftfreq, 4, 0.0)


if __name__ == "__main__":
    main()
