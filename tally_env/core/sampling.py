"""Samples legal actions uniformly at random from action masks."""

from typing import Any

import numpy as np

from tally_env.backend.instructions import nth_bit, pack_bits, popcount
from tally_env.backend.jit import ZERO, inline_kernel, kernel, merged_kernel
from tally_env.backend.threads import run_over_rows
from tally_env.core.checks import InputError, generator, numbers, whole_number
from tally_env.core.rng import derive
from tally_env.core.types import Array

MIN_ENTRIES_PER_THREAD = 2**21  # for fewer mask entries, a thread would take longer to wake than to read them
FLOAT_STEPS = 2**53  # the evenly spaced numbers in [0, 1) that a float64 can hold exactly


@inline_kernel
def _mask_bits(mask: Array, start: int) -> int:
    """Return the 64 entries of a mask from `start`, or as many as there are, as the bits of an int."""
    size = len(mask)
    if start + 64 <= size:
        return pack_bits(mask, start)
    if size >= 64:  # read the mask's last 64 entries, and drop those before `start`
        return (pack_bits(mask, size - 64) >> (start + 64 - size)) & ((1 << (size - start)) - 1)
    word = 0
    for i in range(size):
        word |= (mask[i] != 0) << i
    return word


@merged_kernel
def _sample_two_words(low: int, high: int, draw: float) -> int:
    """Do what `sample_row` does, for a mask that has been packed into the 128 bits of `low` and `high`."""
    in_low = popcount(low)
    skip = int(draw * (in_low + popcount(high)))
    # A branch on this would often be mispredicted, so it is used as a factor of 0 or 1.
    is_in_high = (skip >= in_low) & (high != 0)
    word = low + is_in_high * (high - low)
    bit = 64 * is_in_high + nth_bit(word, skip - is_in_high * in_low)
    return bit if low | high else 0


@inline_kernel
def sample_row(mask: Array, draw: float) -> int:
    """Return the legal action that `draw`, a number in [0, 1), picks. Return 0 if no action is legal.

    The plain version would be `legal = np.flatnonzero(mask); legal[int(draw * len(legal))]`. This one counts 64
    entries at a time.
    """
    if 64 < len(mask) <= 128:
        return _sample_two_words(_mask_bits(mask, ZERO), _mask_bits(mask, ZERO + 64), draw)
    total = 0
    for start in range(0, len(mask), 64):
        total += popcount(_mask_bits(mask, start))
    if total == 0:
        return 0
    skip = int(draw * total)
    word_start = legal_before_word = seen = ZERO
    for start in range(0, len(mask), 64):
        seen += popcount(_mask_bits(mask, start))
        if seen <= skip:
            word_start, legal_before_word = start + 64, seen
    return word_start + nth_bit(_mask_bits(mask, word_start), skip - legal_before_word)


@kernel
def _sample_one(mask: Array, draw: float) -> int:
    return sample_row(mask, draw)


@kernel
def _sample_rows(masks: Array, draws: Array, actions: Array) -> None:
    for i in range(len(masks)):
        actions[i] = sample_row(masks[i], draws[i])


@kernel
def _sample_rows_by_key(masks: Array, rows: Array, actions: Array, key: int) -> None:
    for i in range(len(masks)):
        draw = (derive(key, rows[i]) & (FLOAT_STEPS - 1)) / FLOAT_STEPS
        actions[i] = sample_row(masks[i], draw)


def _sample_tensors(masks: Any, rng: np.random.Generator) -> Any:
    """Sample from masks on a GPU. The draws are made there too, so they differ from the CPU's for the same `rng`."""
    import torch

    from tally_env.backend.cuda import Gpu

    if masks.ndim == 3:
        groups = _sample_tensors(masks.any(dim=2), rng)
        return masks[torch.arange(len(masks), device=masks.device), groups]
    if masks.ndim != 2 or 0 in masks.shape:
        raise InputError(f"masks on a GPU must have shape (n, actions) or (n, groups, slots), not {tuple(masks.shape)}")
    rows = torch.arange(len(masks), device=masks.device)
    actions = torch.empty_like(rows)
    key = int(rng.integers(2**63))
    Gpu(masks.device).run(_sample_rows_by_key, (masks.to(torch.int8).contiguous(), rows, actions), key)
    return actions


def sample_actions(masks: Any, rng: np.random.Generator | int | None = None, *, num_threads: int = 1) -> Any:
    """Draw a legal action for each row, uniformly at random. A finished game has none, and gets action 0.

    Args:
        masks: A batch's `info["action_mask"]`. Subset mode's masks, of shape (n, 115, slots), give subsets of shape
            (n, slots). A single one-dimensional mask gives an int. Masks on a GPU give a tensor on that GPU.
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
        return _sample_one(masks, rng.random())
    if masks.ndim == 3:
        groups = sample_actions(np.einsum("ngs->ng", masks), rng, num_threads=num_threads)  # quicker than any()
        return masks[np.arange(len(masks)), groups]
    if masks.ndim != 2:
        raise InputError(f"masks must have shape (n, actions) or (n, groups, slots), not {masks.shape}")
    threads = min(whole_number("num_threads", num_threads, 1), masks.size // MIN_ENTRIES_PER_THREAD)
    return pick_actions(masks, rng.random(len(masks)), threads)


def pick_actions(masks: Array, draws: Array, threads: int = 1) -> Array:
    """Return the legal action that each row's draw, a number in [0, 1), picks. The masks must be contiguous int8."""
    actions = np.empty(len(masks), np.int64)
    run_over_rows(_sample_rows, threads, (masks, draws, actions))
    return actions
