"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])
_PLAIN = {"_nrt": False, "no_rewrites": True}  # the rewrites fuse array expressions, and here only cost compile time


def _compile(function: F, **options: Any) -> F:
    options.update(nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable: compile in every process instead
        return numba.njit(**options)(function)


def kernel(function: F) -> F:
    """Compile a function that allocates nothing, which spares it counting references to every slice."""
    return _compile(function, **_PLAIN)


def inline_kernel(function: F) -> F:
    """A kernel on a hot path, merged into its callers. That costs compile time, so it is not the default."""
    return _compile(function, **_PLAIN, forceinline=True)


def allocating_kernel(function: F) -> F:
    """Compile a function that makes arrays."""
    return _compile(function)
