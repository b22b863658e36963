"""Uniform random legal actions."""

from typing import Any

import numpy as np

from tally_env.backend.instructions import nth_bit, pack_bits, popcount
from tally_env.backend.jit import inline_kernel, kernel
from tally_env.backend.threads import over_rows
from tally_env.core.checks import InputError, generator, numbers, whole_number
from tally_env.core.rng import derive
from tally_env.core.types import Array

ENTRIES_A_THREAD = 2**21  # a thread takes longer to wake than fewer take to read


@inline_kernel
def _word(mask: Array, start: int) -> int:
    """The 64 entries from `start`, or as many as there are, as bits."""
    size = len(mask)
    if start + 64 <= size:
        return pack_bits(mask, start)
    if size >= 64:
        return (pack_bits(mask, size - 64) >> (start + 64 - size)) & ((1 << (size - start)) - 1)
    word = 0
    for i in range(size):
        word |= (mask[i] != 0) << i
    return word


@inline_kernel
def _sample_two_words(low: int, high: int, draw: float) -> int:
    """The set bit at the fraction `draw` of the way through those of 128 bits; 0 if there is none."""
    in_low = popcount(low)
    skip = int(draw * (in_low + popcount(high)))
    is_in_high = (skip >= in_low) & (
        high != 0
    )  # a coin toss, so it is used as a factor: a branch would be mispredicted
    word = low + is_in_high * (high - low)
    bit = 64 * is_in_high + nth_bit(word, skip - is_in_high * in_low)
    return bit if low | high else 0


@inline_kernel
def sample_row(mask: Array, draw: float) -> int:
    """The legal action at the fraction `draw` of the way through the legal ones; 0 if there is none."""
    if 64 < len(mask) <= 128:
        return _sample_two_words(_word(mask, 0), _word(mask, 64), draw)
    total = 0
    for start in range(0, len(mask), 64):
        total += popcount(_word(mask, start))
    if total == 0:
        return 0
    skip = int(draw * total)
    found = passed = seen = 0
    for start in range(0, len(mask), 64):
        seen += popcount(_word(mask, start))
        if seen <= skip:
            found, passed = start + 64, seen
    return found + nth_bit(_word(mask, found), skip - passed)


@kernel
def _sample_rows(masks: Array, draws: Array, actions: Array) -> None:
    for i in range(len(masks)):
        actions[i] = sample_row(masks[i], draws[i])


@kernel
def _sample_rows_by_key(masks: Array, rows: Array, actions: Array, key: int) -> None:
    for i in range(len(masks)):
        actions[i] = sample_row(masks[i], (derive(key, rows[i]) & (2**53 - 1)) / 2**53)


def _sample_tensors(masks: Any, rng: np.random.Generator) -> Any:
    """For masks on a GPU. The draws are made there too, so they differ from the CPU's for the same generator."""
    import torch

    from tally_env.backend.cuda import Gpu

    if masks.ndim == 3:
        return masks[torch.arange(len(masks), device=masks.device), _sample_tensors(masks.any(dim=2), rng)]
    if masks.ndim != 2 or 0 in masks.shape:
        raise InputError(f"masks on a GPU must have shape (n, actions) or (n, groups, slots), not {tuple(masks.shape)}")
    rows = torch.arange(len(masks), device=masks.device)
    arrays = (masks.to(torch.int8).contiguous(), rows, torch.empty_like(rows))
    Gpu(masks.device).run(_sample_rows_by_key, arrays, int(rng.integers(2**63)))
    return arrays[-1]


def sample_actions(masks: Any, rng: np.random.Generator | int | None = None, *, num_threads: int = 1) -> Any:
    """Draw one legal action for each row, uniformly; 0 for a finished row.

    Args:
        masks: A batch's `info["action_mask"]`. Subset mode's tables, shape (n, 115, slots), give subsets,
            shape (n, slots). A single one-dimensional mask gives an int. Masks on a GPU give a tensor there.
        rng: A NumPy generator, or a seed for one.
        num_threads: Threads to use on a large batch. The result does not depend on it.
    """
    if not isinstance(rng, np.random.Generator):
        rng = generator(rng)
    if getattr(masks, "is_cuda", False):
        return _sample_tensors(masks, rng)
    if not (type(masks) is np.ndarray and masks.dtype.char == "b" and masks.flags.c_contiguous):
        masks = numbers("masks", masks).astype(bool, copy=False).view(np.int8)
    if 0 in masks.shape[-1:] + masks.shape[1:]:
        raise InputError(f"masks of shape {masks.shape} have no actions")
    if masks.ndim == 1:
        return sample_row(masks, rng.random())
    if masks.ndim == 3:
        groups = sample_actions(np.einsum("ngs->ng", masks), rng, num_threads=num_threads)  # quicker than any()
        return masks[np.arange(len(masks)), groups]
    if masks.ndim != 2:
        raise InputError(f"masks must have shape (n, actions) or (n, groups, slots), not {masks.shape}")
    actions = np.empty(len(masks), np.int64)
    threads = min(whole_number("num_threads", num_threads, 1), masks.size // ENTRIES_A_THREAD)
    over_rows(_sample_rows, threads, (masks, rng.random(len(masks)), actions))
    return actions
