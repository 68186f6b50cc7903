"""Runs torch.linalg on ndrt where that is faster.

>>> import ndrt.torch
>>> ndrt.torch.enable()             # from here on
>>> with ndrt.torch.disable():      # or for a block
...     ...
"""

import torch

from ndrt.torch._dispatch import Call, Mode, get_mode, watch
from ndrt.torch._switch import Setting, switch

__all__ = ["Call", "Setting", "disable", "enable", "is_enabled", "watch"]


def enable(*, always: bool = False) -> Setting:
    """Makes PyTorch's solvers run on ndrt where that is faster, on every thread.

    Calling it again changes nothing. In a `with` statement, the setting ends with the block.
    With `always`, ndrt takes every call that it can compute, whether or not it is faster.
    """
    if torch.__version__ < "2.11.dev":
        raise RuntimeError(f"ndrt.torch needs PyTorch 2.11 or later, and not {torch.__version__}")
    return switch.set(Mode.ALWAYS if always else Mode.WHERE_FASTER)


def disable() -> Setting:
    """Leaves every call to PyTorch. In a `with` statement, the setting ends with the block."""
    return switch.set(Mode.OFF)


def is_enabled() -> bool:
    """Whether the latest setting that is still in force came from `enable`."""
    return get_mode() is not Mode.OFF
