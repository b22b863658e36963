"""Checks on what callers pass in. Kernels do not check their indices, so everything goes through here first."""

import reprlib
from collections.abc import Collection
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """`value` as an int, if it is one from `low` to `high`."""
    is_int = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not is_int or value < low or (high is not None and value > high):
        span = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be a whole number {span}, not {reprlib.repr(value)}")
    return int(value)


def one_of(name: str, value: T, choices: Collection[T]) -> T:
    """`value`, if it is among the choices."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {reprlib.repr(value)}")
    return value


def whole_numbers(name: str, values: Any, bound: int, *shapes: tuple[int, ...]) -> NDArray[np.int64]:
    """`values` as a contiguous int64 array, if it has one of the shapes and every entry is in [0, bound)."""
    try:
        array = np.asarray(values)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name} must be an array of numbers, not {reprlib.repr(values)}") from error
    if array.dtype.kind not in ("biuf" if bound == 2 else "iuf"):
        raise ValueError(f"{name} must be made of whole numbers, not {reprlib.repr(values)}")
    if array.shape not in shapes:
        raise ValueError(f"{name} must have shape {' or '.join(map(str, shapes))}, not {array.shape}")
    if array.dtype == np.int64 and array.view(np.uint64).max() < bound:  # the usual case, in one pass
        return np.ascontiguousarray(array)
    fractions = array.dtype.kind == "f" and (array != np.floor(array)).any()
    if fractions or not 0 <= array.min() <= array.max() < bound:
        bad = array[(array < 0) | (array >= bound) | (array != np.floor(array))].flat[0]
        raise ValueError(f"{name} must be made of whole numbers from 0 to {bound - 1}, not {bad}")
    return np.ascontiguousarray(array, np.int64)
