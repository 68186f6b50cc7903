"""The cases that record.py runs and docs/performance.md shows, each with a few words about it."""

# With the target for the ratio to the best peer, if there is one.
WORKLOADS: dict[str, tuple[str, float | None]] = {
    "products/3": ("2^20 products of 3 x 3", None),
    "products/6": ("the same of 6 x 6", None),
    "kalman": ("a step of 2^20 tracks, with 6 states and 3 measurements", 5),
    "mmse": ("4096 c64 channels of 64 x 16", 5),
    "shapes/svd-60x3": ("1000 thin SVDs", 10),
    "shapes/svd-900x100": ("300 thin SVDs", 10),
    "shapes/qr-256x32": ("10,000 QRs", 10),
    "shapes/eigh-512": ("640 eigenproblems", 2),
    "shapes/eigh-1024": ("60 of them", 2),
    "nearest": ("100,000 queries among as many points of 3 dimensions", None),
    "softmax/wide": ("8192 x 4096", None),
    "softmax/narrow": ("2^20 x 32", None),
    "cumsum": ("2^25", 1),
    "sort/one": ("2^24", 0.95),
    "sort/indices": ("the same, as argsort", 0.95),
    "sort/long": ("4 x 2^22", 0.95),
    "sort/rows": ("16,384 x 1000", 0.95),
    "topk/one": ("100 of 2^24", 0.95),
    "topk/rows": ("10 of each of 512 x 50,000", 0.95),
    "scatter-add/few": ("2^24 into 16", 0.95),
    "scatter-add/many": ("2^24 into 2^20", 0.95),
    "scatter-add/rows": ("2^20 rows of 32 into 256", 0.95),
    "fft/fft": ("4096 x 4096 c64", 0.95),
    "fft/rfft": ("32,768 x 1000", 0.95),
    "fft/irfft": ("8192 x 2049 c64", 0.95),
    "fft/ifft2": ("16 x 1024 x 1024 c64", 0.95),
}

VENDOR = {
    "gemm-small": "order 32 in f32, a new result each time",
    "gemm-large/f32": "order 8192",
    "gemm-large/f64": "order 8192",
    "gemm-large/bf16": "order 8192",
    "solve-large": "order 8192 in f64",
    "solve-large/f32": "the same in f32",
    "eigh-large": "order 8192 in f64, with vectors",
    "svd-large": "order 2048 in f64",
    "tall-qr": "2^20 x 64 in f64",
    "tall-qr/correlated": "the same, with correlated columns",
    "tall-qr/ill-conditioned": "the same, nearly singular",
    "tall-svd": "100,000 x 128 in f64",
    "tall-svd/correlated": "the same, with correlated columns",
    **{
        f"batched/{op}-{n}": f"16,384 of order {n} in f32"
        for op in ("solve", "cholesky", "qr", "eigh", "svd")
        for n in (4, 32)
    },
    **{
        f"factor/{op}-{n}": f"order {n} in f64, with fastsolve off"
        for op in ("lu", "cholesky", "qr", "eigh")
        for n in (64, 2048)
    },
    "aggregate/views": "4096 axpy jobs on views of a few buffers",
    "aggregate/buffers": "the same on separate buffers",
    "alloc-device": "a warm allocation of 1 MiB and its free",
    "alloc-threads": "the same on 8 threads, as wall time over all pairs",
    "alloc-pinned": "the same of pinned host memory",
}

# Their baselines do less than ndrt must, so a ratio under 1 is no loss.
LIMITS = {
    "chain-large": "`tanh((x*2+y)*x-1)*0.5+abs(y)` as eight calls, on 2^26 elements",
    "reduce/square-0": "a sum of 8192 x 8192 along axis 0",
    "reduce/square-1": "along axis 1",
    "reduce/tall-0": "a sum of 2^24 x 4 along axis 0",
    "reduce/tall-1": "along axis 1",
    "transpose": "8192 x 8192",
    "add-small": "one call on 1024 elements",
    "chain-small": "the chain on 1024 elements",
    "replay": "a recording of 100 steps",
    "replay/small-products": "a recording of 20 f64 products of order 16",
    "replay/large-products": "the same of order 2048",
    "upload": "1 GiB of pageable memory",
    "download": "the same",
    "gemm-oversize": "order 16,384 in f64, from pinned memory, within 2 GiB of the device",
}

FIRST_CALLS = {
    "first-call/chains": "element-wise chains and reductions",
    "first-call/small": "solvers on batches of small matrices",
    "first-call/large": "products and solvers on larger matrices",
    "first-call/complex": "the same in a complex dtype",
}

CPU = {
    **{
        f"cpu-single/{op}-{n}": f"one f64 matrix of order {n}"
        for op in ("matmul", "solve", "inv", "cholesky", "qr", "lstsq", "eigh", "svd")
        for n in (256, 1024)
    },
    **{
        f"cpu-batched/solve-{n}-f64": f"a batch of order {n}, on one thread" for n in (3, 8, 16, 32)
    },
    "cpu-threads/solve": "four host threads on single solves",
    "cpu-threads/eigvalsh": "the same on eigenvalues",
    "cpu-threads/batches": "the same on batches",
}

PRELOADED = {
    "dropin/dgemm": "order 8192",
    "dropin/dgesv": "order 8192",
    "dropin/dsyevd": "order 4096, with vectors",
}
FORWARDED = {
    "dropin-sweep/dgemm-16": "order 16, which stays on the host",
    "dropin-sweep/dgesv-16": "the same",
}
PIP = {
    "pip/matmul": "`a @ b`, order 8192",
    "pip/solve": "`numpy.linalg.solve`, with one vector",
    "pip/solve-128": "the same with 128 right-hand sides",
    "pip/eigh": "`scipy.linalg.eigh`",
}

# Groups of cells, by a pattern of their names: the targets for the geometric mean and the least.
SOLVERS = "(solve|inv|cholesky|qr|eigh|svd|lstsq)"
GRID_TARGETS = {
    "real solvers, batches of order 3 to 32": (f"{SOLVERS}/f../small", 10, 2),
    "complex solvers, batches of order 3 to 32": (f"{SOLVERS}/c../small", 6, 1.5),
    "products, batches of order 3 to 32": ("matmul/.../small", 2, 1),
    "solve, inv, Cholesky, QR and lstsq, batches of order 48 to 512": (
        "(solve|inv|cholesky|qr|lstsq)/.../middle",
        3,
        1.2,
    ),
    "eigh, batches of order 48 to 512": ("eigh/.../middle", 1.5, 0.95),
    "SVD, batches of order 48 to 512": ("svd/.../middle", 30, 3),
    "products, batches of order 48 to 512": ("matmul/.../middle", 1, 0.95),
    "solve, inv, QR and lstsq of one matrix": ("(solve|inv|qr|lstsq)/.../single", 2, 1.2),
    "Cholesky and eigh of one matrix": ("(cholesky|eigh)/.../single", 1.4, 1),
    "SVD of one matrix": ("svd/.../single", 4, 1.2),
    "one product": ("matmul/.../single", 1, 0.95),
    "one f32 or c64 product of order 4096": ("matmul/(f32|c64)/single/4096", 2.2, 2),
    "eig, batches of order 3 to 32": ("eig/.../small", 300, 100),
    "eig, other sizes": ("eig/.../(middle|single)", 1.5, 0.9),
    "expm, batches of order 3 to 32": ("expm/.../small", 8, 2),
    "expm, other sizes": ("expm/.../(middle|single)", 1.5, 0.95),
}
CPU_GRID_TARGETS = {
    "solvers, batches of order 3 to 32": (f"{SOLVERS}/.../small", 20, 3),
    "products, batches of order 3 to 32": ("matmul/.../small", 2, 1),
    "solvers and products, batches of order 64 and 128": (r"\w+/.../middle", 3, 0.95),
}
