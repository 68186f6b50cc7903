"""Puts ndrt's kernels in PyTorch's dispatcher, at the last key before the back ends' own.

That is beneath autograd, vmap and tracing, and replaces nothing. A declined call is dispatched on,
without the GIL, which a saved kernel from torch.library.get_kernel would hold while it ran.
"""

from __future__ import annotations

import contextlib
import enum
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

import torch
from torch import DispatchKey, Tensor

from ndrt.torch import _kernels, _ranges
from ndrt.torch._solver import DTYPES, MOST_AXES, UNSUPPORTED, Declined

KEY = "BackendSelect"
SLOWER = "PyTorch is as fast at this size"
CAPTURING = "a CUDA graph is being captured"

# So many calls pass through disabled kernels in the time that it takes to remove and register them.
# Removing them no sooner keeps a `with` statement in a loop cheap.
IDLE_CALLS = 32


class Mode(enum.Enum):
    OFF = enum.auto()
    WHERE_FASTER = enum.auto()
    ALWAYS = enum.auto()


class Call(NamedTuple):
    """One call of a solver.

    `operation` is its name. `shape` is that of its matrices, with their batch, and `dtype` and
    `device` are theirs too. `declined` says why PyTorch's kernel ran, or is None if ndrt's did.
    """

    operation: str
    shape: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device
    declined: str | None

    @property
    def taken(self) -> bool:
        """Whether ndrt computed the call."""
        return self.declined is None


class _Thread(threading.local):
    def __init__(self) -> None:
        self.ready_gpus: set[int] = set()


_mode = Mode.OFF
_library: Any = None  # the kernels stay registered while it lives
_removed_kernels: list[object] = []  # alive, since one of them may still be running
_idle_callers: list[int] = []
_logs: dict[int, list[Call]] = {}
_thread = _Thread()


@contextlib.contextmanager
def watch() -> Iterator[list[Call]]:
    """Gives a list that collects the calls that are offered to ndrt, on any thread.

    >>> with ndrt.torch.watch() as calls:
    ...     torch.linalg.inv(a)
    >>> calls[0].taken
    True
    """
    log: list[Call] = []
    _logs[id(log)] = log
    try:
        yield log
    finally:
        del _logs[id(log)]


def _note(name: str, a: Tensor, declined: str | None) -> None:
    call = Call(name, tuple(a.shape), a.dtype, a.device, declined)
    for log in list(_logs.values()):
        log.append(call)


def _prepare_for_capture(a: Tensor) -> None:
    """PyTorch's kernels run in a capture, where they cannot create the thread's cuBLAS and cuSOLVER
    handles. A program's warm-up would do that, but ndrt takes those calls."""
    one = a.new_ones((1, 1), dtype=torch.float32)
    x, info = torch.empty_like(one), one.new_empty((), dtype=torch.int32)
    torch.linalg.cholesky_ex(one, out=(x, info))
    torch.linalg.solve_triangular(one, one, upper=False, out=x)
    _thread.ready_gpus.add(a.get_device())


def _check(a: Tensor) -> None:
    if a.dtype not in DTYPES or not 2 <= a.dim() <= MOST_AXES or a.numel() == 0:
        raise Declined(UNSUPPORTED)
    if a.is_cuda:
        if torch.cuda.is_current_stream_capturing():
            raise Declined(CAPTURING)
        if a.get_device() not in _thread.ready_gpus:
            _prepare_for_capture(a)


def _attempt(kernel: _kernels.Kernel, a: Tensor, args: Any, kwargs: Any) -> Any:
    """The kernel's results, or None."""
    results = declined = None
    try:
        _check(a)
        results = kernel.function(*args, **kwargs)
    except Declined as refusal:
        declined = str(refusal)
    except (MemoryError, torch.OutOfMemoryError):
        declined = "ndrt is out of memory"
    except (RuntimeError, ValueError, OSError) as error:
        declined = str(error)
        warnings.warn(f"ndrt leaves {kernel.name} to PyTorch: {error}", RuntimeWarning, 1)
    if _logs:
        _note(kernel.name, a, declined)
    return results


def _hide_from_dynamo(function: Callable[..., Any]) -> Callable[..., Any]:
    """Between the graphs of a compiled function, Dynamo would trace a kernel as the user's code.
    The public way to prevent it takes seconds to import and slows each call."""
    try:
        frames = torch._C._dynamo.eval_frame
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    except AttributeError:
        return cast("Callable[..., Any]", cast("Any", torch.compiler).disable(function))
    return function


def _in_front_of_back_ends(kernel: _kernels.Kernel) -> Callable[..., Any]:
    redispatch = getattr(torch.ops.aten, kernel.operator).default._handle.redispatch_boxed
    place, off, always = kernel.matrix_place, Mode.OFF, Mode.ALWAYS
    tests = {
        DispatchKey.CPU: _ranges.test_for(_ranges.CPU[kernel.name]),
        DispatchKey.CUDA: _ranges.test_for(_ranges.CUDA[kernel.name])
        if torch.version.cuda
        else None,
    }
    routes: dict[int, tuple[Any, _ranges.Test | None]] = {}

    def find_route(keys: Any) -> tuple[Any, _ranges.Test | None]:
        """The keys that remain, and a test of sizes if they lead to a dense CPU or CUDA kernel."""
        rest = keys & torch._C._dispatch_keyset_full_after(DispatchKey.BackendSelect)
        return routes.setdefault(keys.raw_repr(), (rest, tests.get(rest.highestPriorityTypeId())))

    def run(keys: Any, *args: Any, **kwargs: Any) -> Any:
        rest, is_faster = routes.get(keys.raw_repr()) or find_route(keys)
        if _mode is off:
            _count_idle_call()
        elif is_faster:
            a = args[place]
            if _mode is always or is_faster(a):
                results = _attempt(kernel, a, args, kwargs)
                if results is not None:
                    return results
            elif _logs:
                _note(kernel.name, a, SLOWER)
        return redispatch(rest, *args, **kwargs)

    return _hide_from_dynamo(run)


def remove_kernels() -> bool:
    """Leaves PyTorch as it was, unless another thread may be calling it: the dispatcher has no lock
    for its readers. Registering is safe beside them, since it fills an entry before using it."""
    global _library
    in_backward_pass = torch._C._current_graph_task_id() != -1  # which has threads of its own
    if _library and len(sys._current_frames()) == 1 and not in_backward_pass:
        get_kernel = torch.library.get_kernel
        _removed_kernels[:] = [
            get_kernel(f"aten::{kernel.operator}", KEY) for kernel in _kernels.KERNELS
        ]
        _library = None
    return not _library


def _count_idle_call() -> None:
    """A thread that runs no Python of its own shows itself only here."""
    _idle_callers.append(threading.get_ident())
    if len(_idle_callers) >= IDLE_CALLS:
        if len(set(_idle_callers)) == 1:
            remove_kernels()
        _idle_callers.clear()


def get_mode() -> Mode:
    return _mode


def set_mode(mode: Mode) -> None:
    """For one thread at a time."""
    global _library, _mode
    if mode is not Mode.OFF and not _library:
        library = cast("Any", torch.library).Library("aten", "IMPL", KEY)
        for kernel in _kernels.KERNELS:
            library.impl(kernel.operator, _in_front_of_back_ends(kernel), with_keyset=True)
        _library = library
    _idle_callers.clear()
    _mode = mode
