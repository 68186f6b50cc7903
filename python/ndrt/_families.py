"""Types for the namespace's functions, and makers of functions that share a signature."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias, TypeVar

from ndrt._core import Array

Scalar: TypeAlias = bool | int | float | complex
Operand: TypeAlias = Array | Scalar
Shape: TypeAlias = int | Sequence[int]
Axes: TypeAlias = int | Sequence[int]

Function = TypeVar("Function", bound=Callable[..., object])


class Unary(Protocol):
    def __call__(self, x: Array, /) -> Array: ...


class Binary(Protocol):
    def __call__(self, x1: Operand, x2: Operand, /) -> Array: ...


class Reduction(Protocol):
    def __call__(
        self, x: Array, /, *, axis: Axes | None = None, keepdims: bool = False
    ) -> Array: ...


def published(function: Function, name: str, doc: str, module: str = "ndrt") -> Function:
    """Gives a function the name under which help, pickle and tracebacks find it."""
    function.__name__ = function.__qualname__ = name
    function.__module__ = module
    function.__doc__ = doc
    function.__code__ = function.__code__.replace(co_name=name)
    return function


def unary(name: str, call: Callable[[Array], Array], doc: str) -> Unary:
    def function(x: Array, /) -> Array:
        return call(x)

    return published(function, name, doc)


def binary(name: str, call: Callable[[Operand, Operand], Array], doc: str) -> Binary:
    def function(x1: Operand, x2: Operand, /) -> Array:
        return call(x1, x2)

    return published(function, name, doc)


def reduction(name: str, call: Callable[[Array, Axes | None, bool], Array], doc: str) -> Reduction:
    def function(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
        return call(x, axis, keepdims)

    return published(function, name, doc)
