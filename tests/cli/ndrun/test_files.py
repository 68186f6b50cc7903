"""Files go through `ndrun copy` and must come out as NumPy and SciPy read them."""

import itertools
from pathlib import Path

from ndrun_case import DATA, Case, main, ndrun, needs_data, np, read_matrix_market, scipy

REFUSED = {
    "ok.npy": "string",
    "structured.npy": "structured",
    "py2-np0-objarr.npy": "object",
    "py2-objarr.npy": "object",
    "py3-objarr.npy": "object",
}


class Files(Case):
    def assert_copies(self, path, expected):
        found, _ = self.result_of("copy", path)
        native = expected.astype(expected.dtype.newbyteorder("="))
        np.testing.assert_array_equal(found, native, strict=True, err_msg=str(path))
        return found

    def assert_copies_npy(self, path):
        expected = np.load(path)
        found = self.assert_copies(path, expected)
        self.assertEqual(np.isfortran(found), np.isfortran(expected), path)

    @needs_data
    def test_every_npy_file(self):
        paths = sorted(DATA.rglob("*.npy"))
        self.assertTrue(paths)
        for path in paths:
            if path.name in REFUSED:
                self.assert_fails(1, f"{path.name}: {REFUSED[path.name]} arrays", "copy", path)
            else:
                self.assert_copies_npy(path)

    @needs_data
    def test_every_matrix_market_file(self):
        paths = sorted(DATA.rglob("*.mtx"))
        self.assertTrue(paths)
        for path in paths:
            self.assert_copies(path, read_matrix_market(path))

    def test_what_numpy_writes(self):
        codes = ["?", "i1", ">i2", ">i4", ">u8", "<f2", ">f2", ">f4", "<c8", ">c8"]
        for i, code in enumerate(codes):
            array = np.arange(-3, 21).reshape(2, 3, 4).astype(code, order="CF"[i % 2])
            with open("a.npy", "wb") as file:
                np.lib.format.write_array(file, array, version=(1 + i % 3, 0))
            self.assert_copies_npy("a.npy")

    def test_what_scipy_writes(self):
        random = np.random.default_rng(1)
        real, imaginary = random.standard_normal((2, 5, 5))
        mirrors = {"symmetric": 1, "skew-symmetric": -1}
        fields = [(real * 1e17).astype(np.int64), real + 1j * imaginary]
        for (symmetry, sign), half, store in itertools.product(
            mirrors.items(), fields, [np.asarray, scipy.sparse.coo_array]
        ):
            matrix = half + sign * half.T
            scipy.io.mmwrite("a.mtx", store(matrix), symmetry=symmetry)
            self.assert_copies("a.mtx", matrix)

    def test_the_content_comes_before_the_name(self):
        with open("a.mtx", "wb") as file:
            np.save(file, np.eye(2))
        scipy.io.mmwrite("b.mtx", np.eye(2))
        self.assert_copies("a.mtx", np.eye(2))
        self.assert_copies(Path("b.mtx").rename("b.npy"), np.eye(2))

    @needs_data
    def test_damaged_files(self):
        text = (DATA / "mtx/west0479.mtx").read_bytes()
        binary = (DATA / "npy/npyz/f-order.npy").read_bytes()
        for content, message in [
            (text[: len(text) // 2], r"damaged:\d+: truncated"),
            (text[:9000] + bytes(4) + text[9004:], r"damaged:\d+: "),
            (binary[:-1], "damaged: truncated"),
            (binary.replace(b"'shape'", b"'shapf'"), "damaged: corrupt .npy header"),
            (binary.replace(b"(2, 3, 4)", b"(2, 3, 3)"), "damaged: corrupt"),
            (b"\x93NUMPY\2\0\xff\xff\xff\xff{", "damaged: truncated"),
            (text.decode().encode("utf-16"), "damaged: this is UTF-16"),
        ]:
            Path("damaged").write_bytes(content)
            self.assert_fails(1, message, "copy", "damaged")

    def test_the_memory_limit(self):
        np.save("a.npy", np.zeros(1 << 18))
        limit = "--set=memory.host_limit="
        self.assert_fails(1, "a.npy: .* 2097152 bytes.*host_limit", "copy", "a.npy", limit + "1MiB")
        self.succeeded(ndrun("copy", "a.npy", limit + "16MiB"))

    def test_an_operand_past_the_device_limit(self):
        a = np.arange(1 << 20, dtype=float).reshape(1024, 1024) % 7
        np.save("a.npy", a)
        np.save("b.npy", np.ones((1024, 2)))
        small = ["--set=runtime.backend=sim", "--set=memory.device_limit=4MiB"]
        self.succeeded(ndrun("matmul", "a.npy", "b.npy", "-o", "c.npy", *small))
        np.testing.assert_array_equal(np.load("c.npy")[:, 1], a.sum(axis=1))


if __name__ == "__main__":
    main()
