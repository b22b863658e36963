"""Refusing work that cannot fit in memory, and keeping the allocator from slowing the work that does."""

from functools import cache
from pathlib import Path

import numpy as np


def require_memory(purpose: str, size: int) -> None:
    """Raise MemoryError unless `size` more bytes fit in the machine and in its container."""
    if size < 2**26:
        return
    import psutil

    free = psutil.virtual_memory().available
    limit = Path("/sys/fs/cgroup/memory.max")
    if limit.is_file() and (text := limit.read_text().strip()).isdigit():
        free = min(free, int(text) - psutil.Process().memory_info().rss)
    if size > free:
        raise MemoryError(f"{purpose} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free")


@cache
def keep_freed_memory() -> None:
    """Let glibc reuse freed arrays instead of handing their pages back and faulting them in again at every step.

    It raises its thresholds to suit the largest block freed so far, up to 32 MB, so free one. The block is never
    touched, and other allocators take no notice.
    """
    np.empty(2**25 - 2**16, np.uint8)
