"""Where a batch's arrays live and its kernels run: on the host, or on a GPU."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np

from tally_env.backend.memory import Recycler
from tally_env.backend.threads import over_rows

CUDA_PACKAGES = ("torch", "numba_cuda")
NO_GPU = "torch finds no GPU: check nvidia-smi, and that torch is a CUDA build"


class Place(Protocol):
    def empty(self, shape: tuple[int, ...], dtype: type[np.generic]) -> Any: ...

    def full(self, shape: tuple[int, ...], value: float, dtype: type[np.generic]) -> Any: ...

    def copy(self, games: Any) -> Any:
        """A copy of some records."""
        ...

    def run(self, kernel: Callable[..., Any], arrays: tuple[Any, ...], *shared: Any) -> None:
        """Call `kernel(*arrays, *shared)`. The arrays' rows may be shared out, so they must be independent."""
        ...


class Host:
    def __init__(self, num_envs: int = 0, threads: int = 1, rows_a_thread: int = 1) -> None:
        """A thread takes longer to wake than fewer than `rows_a_thread` take to step."""
        self.recycler, self.threads, self.rows_a_thread = Recycler(num_envs), threads, rows_a_thread

    def empty(self, shape: tuple[int, ...], dtype: type[np.generic]) -> Any:
        return self.recycler.empty(shape, dtype)

    def full(self, shape: tuple[int, ...], value: float, dtype: type[np.generic]) -> Any:
        return np.full(shape, value, dtype)

    def copy(self, games: Any) -> Any:
        return copied(games)

    def run(self, kernel: Callable[..., Any], arrays: tuple[Any, ...], *shared: Any) -> None:
        over_rows(kernel, min(self.threads, len(arrays[0]) // self.rows_a_thread), arrays, *shared)


HOST = Host()


def copied(games: Any) -> Any:
    """A copy of some records. Their own `copy` goes field by field, which is many times slower."""
    return games.take(np.arange(len(games)))


def missing_for_cuda() -> str | None:
    """What keeps games from running on a GPU here, if anything does."""
    if not all(map(find_spec, CUDA_PACKAGES)):
        return "games on a GPU need the 'cuda' extra: in a clone, run pip install '.[cuda]'"
    import torch

    return None if torch.cuda.is_available() else NO_GPU


def gpu(device: Any) -> Any:
    """The place for a torch device."""
    from tally_env.backend.cuda import Gpu

    return Gpu(device)
