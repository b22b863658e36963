"""A place whose arrays are torch tensors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch


@dataclass(frozen=True)
class TensorRecords:
    """Records as bytes, since torch has no structured dtypes."""

    data: torch.Tensor
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return len(self.data) // self.dtype.itemsize

    def numpy(self) -> Any:
        """On the CPU, a view."""
        return self.data.cpu().numpy().view(self.dtype)


class TensorPlace:
    """This one runs kernels on CPU tensors, which is how the GPU's code is tested without a GPU."""

    def __init__(self, device: Any) -> None:
        self.device = torch.empty(0, device=device).device

    def empty(self, shape: tuple[int, ...], dtype: type[np.generic]) -> Any:
        return torch.empty(shape, dtype=getattr(torch, np.dtype(dtype).name), device=self.device)

    def full(self, shape: tuple[int, ...], value: float, dtype: type[np.generic]) -> Any:
        return self.empty(shape, dtype).fill_(value)

    def copy(self, games: TensorRecords) -> TensorRecords:
        return TensorRecords(games.data.clone(), games.dtype)

    def run(self, kernel: Callable[..., Any], arrays: tuple[Any, ...], *shared: Any) -> None:
        kernel(*map(self.fetch, (*arrays, *shared)))

    def send(self, value: Any) -> Any:
        """Copy the arrays in a result here. States are for the host, and stay there."""
        if isinstance(value, np.ndarray) and not value.dtype.names:
            return torch.tensor(value, device=self.device)
        return _mapped(self.send, value)

    def send_records(self, games: Any) -> TensorRecords:
        return TensorRecords(self.send(games.view(np.uint8)), games.dtype)

    def fetch(self, value: Any) -> Any:
        """The tensors in a value as arrays."""
        if isinstance(value, torch.Tensor):
            return value.detach().cpu().numpy()
        return value.numpy() if isinstance(value, TensorRecords) else _mapped(self.fetch, value)


def _mapped(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: function(entry) for key, entry in value.items()}
    return tuple(map(function, value)) if type(value) is tuple else value
