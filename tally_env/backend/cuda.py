"""Kernels on an NVIDIA GPU, over torch tensors. Each thread runs the CPU's kernel on one row."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from numba import cuda

from tally_env.backend import instructions
from tally_env.backend.tensors import TensorPlace, TensorRecords
from tally_env.backend.translation import Translator

THREADS_A_BLOCK = 64


@cache
def translator() -> Translator:
    from numba.cuda import cgutils, types
    from numba.cuda.extending import intrinsic

    def popcount(word: int) -> Any:
        return np.int64(cuda.popc(np.int64(word)))

    def lowest_bit(word: int) -> Any:
        return np.int64(cuda.ffs(np.int64(word))) - 1 if word else 64

    def scratch(_: Any, size: Any) -> Any:
        return instructions.stack_array(size, types, cgutils)

    device_function = cuda.jit(device=True)
    special = {instructions.popcount: device_function(popcount), instructions.lowest_bit: device_function(lowest_bit)}
    return Translator(device_function, special | {instructions.scratch: intrinsic(scratch)})


@cache
def launcher(device_function: Any, arrays: int, shared: int) -> Any:
    """A CUDA kernel that calls the function on its thread's row. Numba needs each argument spelt out."""
    by_row, whole = [f"rows_{i}" for i in range(arrays)], [f"shared_{i}" for i in range(shared)]
    passed = [*(f"{name}[row : row + 1]" for name in by_row), *whole]
    source = f"""
def launch({", ".join(by_row + whole)}):
    row = cuda.grid(1)
    if row < len(rows_0):
        function({", ".join(passed)})
"""
    scope = {"cuda": cuda, "function": device_function, "__name__": __name__}
    exec(source, scope)
    return cuda.jit(scope["launch"])


class Gpu(TensorPlace):
    def run(self, kernel: Callable[..., Any], arrays: tuple[Any, ...], *shared: Any) -> None:
        launch = launcher(translator().kernel(kernel), len(arrays), len(shared))
        blocks = -(-len(arrays[0]) // THREADS_A_BLOCK)
        with cuda.gpus[self.device.index or 0]:
            handle = torch.cuda.current_stream(self.device).cuda_stream  # torch's own, so that work stays in order
            stream = cuda.external_stream(handle) if handle else cuda.default_stream()
            launch[blocks, THREADS_A_BLOCK, stream](*map(_for_numba, (*arrays, *shared)))


def _for_numba(argument: Any) -> Any:
    if isinstance(argument, TensorRecords):
        return _for_numba(argument.data).view(argument.dtype)
    return cuda.as_cuda_array(argument, sync=False) if isinstance(argument, torch.Tensor) else argument
