"""Run a kernel over slices of its rows in several threads.

These are plain Python threads around kernels that release the GIL. Numba's own parallel loops would load OpenMP,
which kills forked workers and changes torch's thread count.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

from numpy.typing import NDArray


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
