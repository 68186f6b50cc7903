"""Batched solves, a product and a tall SVD on two Dask workers, each with its own device."""

# mypy: allow-untyped-calls

import dask.array as da
import ndrt
import ndrt.dask
from dask.base import compute
from distributed import Client, LocalCluster


def main() -> None:
    rng = da.random.default_rng(0)

    # Each chunk is a batch of 500 whole matrices, which its worker solves in one call.
    a = rng.normal(size=(2000, 8, 8), chunks=(500, 8, 8)).to_backend("ndrt") + 10 * ndrt.eye(8)
    b = rng.normal(size=(2000, 8, 1), chunks=(500, 8, 1)).to_backend("ndrt")
    x = da.map_blocks(ndrt.linalg.solve, a, b, chunks=b.chunks)

    # Dask's own algorithms call NumPy's functions, which pass ndrt's chunks on to ndrt.
    tall = rng.normal(size=(4000, 16), chunks=(1000, 16)).to_backend("ndrt")
    u, s, vh = da.linalg.svd(tall)

    errors = {
        "residual of the solves": abs(a @ x - b).max(),
        "error of U S Vh": abs(u * s @ vh - tall).max(),
        "error of U'U": abs(u.T @ u - ndrt.eye(16)).max(),
    }
    (found,) = compute(errors)
    for name, error in found.items():
        print(f"{name}: {float(error):.1e}")
    print(f"chunks: {type(error).__module__}.{type(error).__name__}")


if __name__ == "__main__":
    cluster = LocalCluster(
        n_workers=2, host="127.0.0.1", dashboard_address=None, preload="ndrt.dask"
    )
    with cluster, Client(cluster):
        main()
