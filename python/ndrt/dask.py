"""Dask arrays whose chunks are ndrt's, and a device for each worker of dask.distributed.

Importing this module tells Dask about ndrt's arrays and adds the array back end "ndrt". As a
preload of the workers, it gives each a device of its own.

>>> cluster = distributed.LocalCluster(n_workers=4, preload="ndrt.dask")
>>> x = dask.array.from_array(values).to_backend("ndrt")
"""

# mypy: allow-untyped-calls

import fcntl
import functools
import itertools
import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array import dispatch
from dask.array.backends import ArrayBackendEntrypoint, array_creation_dispatch

import ndrt
from ndrt._core import Array
from ndrt._numpy import to_numpy

__all__ = ["Backend", "dask_setup"]

_local_rank: int | None = None


def _claim_local_rank(folder: Path) -> int:
    """The least number that no living process of this machine holds.

    The system frees a lock however its process ends, so a restarted worker fills the gap.
    """
    for rank in itertools.count():
        path = folder / f"ndrt-{socket.gethostname()}-{rank}.rank"
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break  # it stays open for the life of the process
        except (BlockingIOError, PermissionError):
            os.close(descriptor)
    return rank


def dask_setup(dask_worker: Any) -> None:
    """Opens the worker's runtime on one device, chosen by its rank among the machine's workers.

    Dask calls this for `preload="ndrt.dask"` and `dask worker --preload ndrt.dask`. On a cluster
    that is running but has not used ndrt yet, call `client.register_worker_callbacks(dask_setup)`.
    """
    global _local_rank
    if _local_rank is None:
        rank = _claim_local_rank(Path(dask_worker.local_directory).parent)
        ndrt.configure({"cuda.local_rank": rank, "sim.local_rank": rank})
        _local_rank = rank


def _creator(name: str, keyword: str = "meta") -> Callable[..., Any]:
    """Dask makes the chunks like the array that it is given under the keyword."""

    def create(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get(keyword) is None:
            kwargs[keyword] = ndrt.zeros(())
        with dask.config.set({"array.backend": "numpy"}):
            return getattr(da, name)(*args, **kwargs)

    return create


class Backend(ArrayBackendEntrypoint):
    """What Dask uses for `to_backend("ndrt")`, and when its option `array.backend` is "ndrt"."""

    ones = staticmethod(_creator("ones"))
    zeros = staticmethod(_creator("zeros"))
    empty = staticmethod(_creator("empty"))
    full = staticmethod(_creator("full"))
    arange = staticmethod(_creator("arange", "like"))
    RandomState = np.random.RandomState
    default_bit_generator = np.random.PCG64

    @classmethod
    def to_backend_dispatch(cls) -> Callable[..., Array]:
        return ndrt.asarray

    @classmethod
    def to_backend(cls, data: Any, **kwargs: Any) -> Any:
        if isinstance(data._meta, Array) and not kwargs:
            return data
        convert = functools.partial(ndrt.asarray, **kwargs)
        return data.map_blocks(convert, meta=convert(data._meta))


da.register_chunk_type(Array)
dispatch.to_numpy_dispatch.register(Array, to_numpy)
dispatch.percentile_lookup.register(Array, dispatch.percentile_lookup.dispatch(np.ndarray))
array_creation_dispatch.register_backend("ndrt", Backend())
