"""Finds the normal of each of many small patches of points, from NumPy's arrays and from ndrt's."""

import ndrt
import numpy as np

PATCHES, POINTS, NOISE = 10_000, 32, 0.01


def main() -> None:
    # Each patch is a thin cloud, turned so that its third axis is the true normal.
    random = np.random.default_rng(0)
    axes = np.linalg.qr(random.normal(size=(PATCHES, 3, 3))).Q
    patches = random.normal(size=(PATCHES, POINTS, 3)) * [1, 1, NOISE] @ axes.mT
    truth = axes[..., 2]

    # A NumPy array goes in, and NumPy arrays come out. The normal has the least eigenvalue.
    centred = patches - patches.mean(axis=1, keepdims=True)
    _, vectors = ndrt.linalg.eigh(centred.mT @ centred)
    worst = np.abs(np.vecdot(vectors[..., 0], truth)).min()
    print(f"NumPy's arrays: {PATCHES} normals, within {np.degrees(np.arccos(worst)):.2f} degrees")

    # ndrt's own arrays stay on the GPU if there is one, and only the last number comes back.
    points = ndrt.asarray(patches)
    points = points - ndrt.mean(points, axis=1, keepdims=True)
    _, frames = ndrt.linalg.eigh(points.mT @ points)
    cosines = ndrt.abs(ndrt.vecdot(frames[..., 0], ndrt.asarray(truth)))
    degrees = float(ndrt.acos(ndrt.min(cosines)) * (180 / ndrt.pi))
    print(f"ndrt's arrays on {points.device}: {PATCHES} normals, within {degrees:.2f} degrees")


if __name__ == "__main__":
    main()
