"""Refusing work that cannot fit in memory, and keeping the allocator from slowing the work that does."""

import math
import os
import weakref
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tally_env.backend.errors import NotEnoughMemoryError

LARGEST_KEPT = 2**25 - 2**16  # bytes: glibc hands any larger block back to the system as soon as it is freed


def container_limits(root: Path = Path("/")) -> list[int]:
    """The memory limits of this process's control groups and their parents, under cgroup v2 or v1."""
    membership, mount, limits = root / "proc/self/cgroup", root / "sys/fs/cgroup", []
    for line in membership.read_text().splitlines() if membership.is_file() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        top, name = (mount / "memory", "memory.limit_in_bytes") if controllers else (mount, "memory.max")
        folder = Path(group.lstrip("/"))
        for file in (top / level / name for level in (folder, *folder.parents)):
            if os.access(file, os.R_OK) and (text := file.read_text().strip()).isdigit():
                limits.append(int(text))
    return limits


def require_memory(purpose: str, size: int) -> None:
    """Raise MemoryError unless `size` more bytes fit in the machine and in its container."""
    if size < 2**26:
        return
    import psutil

    used = psutil.Process().memory_info().rss
    free = min([psutil.virtual_memory().available, *(limit - used for limit in container_limits())])
    if size > free:
        raise NotEnoughMemoryError(f"{purpose} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free")


@cache
def keep_freed_memory() -> None:
    """Let glibc reuse freed arrays instead of handing their pages back and faulting them in again at every step.

    It raises its thresholds to suit the largest block freed so far, up to 32 MB, so free one. The block is never
    touched, and other allocators take no notice.
    """
    np.empty(LARGEST_KEPT, np.uint8)


class Recycler:
    """Makes a batch's tables. It reuses the memory of those too large for glibc to keep, once no view of them lives."""

    def __init__(self, num_envs: int) -> None:
        self.num_envs = num_envs
        self.spare: dict[int, NDArray[np.uint8]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle leaves the spare memory behind."""
        return Recycler, (self.num_envs,)

    def empty(self, shape: tuple[int, ...], dtype: type[np.generic]) -> NDArray[Any]:
        is_table = shape[0] == self.num_envs > 1
        if not is_table or (size := math.prod(shape) * np.dtype(dtype).itemsize) <= LARGEST_KEPT:
            return np.empty(shape, dtype)
        block = self.spare.pop(size) if size in self.spare else np.empty(size, np.uint8)
        owner = np.frombuffer(block.data, dtype)  # NumPy's views keep this array alive, rather than `block`
        weakref.finalize(owner, self.spare.__setitem__, size, block)
        return owner.reshape(shape)
