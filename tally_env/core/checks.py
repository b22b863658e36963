"""Checks on what callers pass in. Kernels do not check their indices, so everything goes through here first."""

import reprlib
from collections.abc import Collection
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tally_env.backend.errors import InputError as InputError

T = TypeVar("T")


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """`value` as an int, if it is one from `low` to `high`."""
    is_int = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not is_int or value < low or (high is not None and value > high):
        span = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise InputError(f"{name} must be a whole number {span}, not {reprlib.repr(value)}")
    return int(value)


def one_of(name: str, value: T, choices: Collection[T]) -> T:
    """`value`, if it is among the choices."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {reprlib.repr(value)}")
    return value


def whole_numbers(name: str, values: Any, bound: int, *shapes: tuple[int, ...]) -> NDArray[np.int64]:
    """`values` as a contiguous int64 array, if it has one of the shapes and every entry is in [0, bound)."""
    try:
        array = np.asarray(values)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} must be an array of numbers, not {reprlib.repr(values)}") from error
    if array.dtype.kind not in ("biuf" if bound == 2 else "iuf"):
        raise InputError(f"{name} must be made of whole numbers, not {reprlib.repr(values)}")
    if array.shape not in shapes:
        raise InputError(f"{name} must have shape {' or '.join(map(str, shapes))}, not {array.shape}")
    if array.size == 0:
        return np.zeros(array.shape, np.int64)
    if array.dtype == np.int64 and array.view(np.uint64).max() < bound:  # the usual case, in one pass
        return np.ascontiguousarray(array)
    fractions = array.dtype.kind == "f" and (array != np.floor(array)).any()
    if fractions or not 0 <= array.min() <= array.max() < bound:
        bad = array[(array < 0) | (array >= bound) | (array != np.floor(array))].flat[0]
        raise InputError(f"{name} must be made of whole numbers from 0 to {bound - 1}, not {bad}")
    return np.ascontiguousarray(array, np.int64)


def numbers(name: str, values: Any, dtype: Any = None) -> NDArray[Any]:
    """`values` as a contiguous array of finite numbers, with at least one axis."""
    try:
        array = np.asarray(values)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} must be an array of numbers, not {reprlib.repr(values)}") from error
    if array.dtype.kind not in "biuf" or array.ndim == 0:
        raise InputError(f"{name} must be an array of numbers, not {reprlib.repr(values)}")
    if array.dtype.kind == "f" and array.size and not -1e30 < float(array.min()) <= float(array.max()) < 1e30:
        raise InputError(f"{name} must be made of finite numbers")
    return np.ascontiguousarray(array, dtype)


def generator(rng: Any) -> np.random.Generator:
    """A NumPy generator, or one made from a seed."""
    try:
        return np.random.default_rng(rng)
    except (ValueError, TypeError) as error:
        raise InputError(f"rng must be a NumPy generator or a seed, not {reprlib.repr(rng)}") from error
