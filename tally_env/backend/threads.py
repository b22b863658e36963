"""Run a kernel over slices of its rows in several threads.

These are plain Python threads around kernels that release the GIL. Numba's own parallel loops would load OpenMP,
which kills forked workers and changes torch's thread count.
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

from numpy.typing import NDArray

T = TypeVar("T")


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, as a forked child inherits the pool without its threads."""
    return ThreadPoolExecutor(thread_name_prefix="tally")


def over_rows(function: Callable[..., Any], threads: int, arrays: tuple[NDArray[Any], ...], *shared: Any) -> None:
    """Call `function(*arrays, *shared)`, with the arrays' rows split among `threads` threads."""
    rows = len(arrays[0])
    if threads < 2:
        function(*arrays, *shared)
        return
    edges = [rows * i // threads for i in range(threads + 1)]
    mine, *rest = ([array[low:high] for array in arrays] for low, high in pairwise(edges))
    jobs = [_pool(os.getpid()).submit(function, *part, *shared) for part in rest]
    try:
        function(*mine, *shared)
    finally:
        for job in jobs:
            job.result()


def each_of(jobs: Sequence[Callable[[], T]], threads: int) -> list[T]:
    """The results of some jobs, in order. Each thread takes the next one that nobody has begun."""
    results: list[Any] = [None] * len(jobs)
    waiting = deque(enumerate(jobs))

    def work() -> None:
        while True:
            try:
                index, job = waiting.popleft()
            except IndexError:
                return
            results[index] = job()

    helpers = [_pool(os.getpid()).submit(work) for _ in range(min(threads, len(jobs)) - 1)]
    try:
        work()
    finally:
        waiting.clear()
        for helper in helpers:
            helper.result()
    return results
