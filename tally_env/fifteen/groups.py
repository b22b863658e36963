"""The 115 groups of card values that are worth 15, and which of them a board holds.

A set of groups is two int64 words: bit g of the first for g < 64, bit g - 64 of the second for the rest.
"""

from collections.abc import Iterator

import numpy as np

from tally_env.backend.jit import allocating_kernel, inline_kernel, kernel
from tally_env.core.types import Array

TARGET = 15
BONUS = 300


def _counts(value: int, worth: int) -> Iterator[tuple[int, ...]]:
    """The ways to make `worth` from the values `value` to 10, four cards of each at most, in ascending order."""
    if value == 11:
        if worth == 0:
            yield ()
        return
    for count in range(min(4, worth // value) + 1):
        for rest in _counts(value + 1, worth - count * value):
            yield (count, *rest)


GROUPS = np.array(list(_counts(1, TARGET)))
"""Shape (115, 10): how many cards of each value 1 to 10 a group takes. Rows ascend lexicographically."""
GROUPS.flags.writeable = False
NUM_GROUPS = len(GROUPS)
SIZES = GROUPS.sum(axis=1)
POINTS = 10 * SIZES**2
VALUES = np.array([np.resize(np.repeat(np.arange(1, 11), group), 16) for group in GROUPS], np.uint8)  # its cards first


def as_words(members: Array) -> Array:
    """Booleans of shape (..., 115) as sets of groups, shape (..., 2)."""
    padded = np.zeros((*members.shape[:-1], 128), bool)
    padded[..., :NUM_GROUPS] = members
    return np.packbits(padded, axis=-1, bitorder="little").view(np.int64)


# [value - 1, count]: the groups that take at most, and at least, that many cards of the value.
AT_MOST = as_words(GROUPS.T[:, None] <= np.arange(18)[:, None])
AT_LEAST = as_words(GROUPS.T[:, None] >= np.arange(18)[:, None])


@inline_kernel
def legal_groups(counts: Array) -> tuple[int, int]:
    """The groups that a board with `counts[value - 1]` cards of each value can give."""
    low = high = -1
    for v in range(10):
        count = np.uint8(counts[v])  # an unsigned index needs no test for wrapping around
        low &= AT_MOST[v, count, 0]
        high &= AT_MOST[v, count, 1]
    return low, high


@kernel
def holds(low: int, high: int, group: int) -> int:
    """1 if the set has the group, else 0."""
    return (low >> group if group < 64 else high >> (group - 64)) & 1


@allocating_kernel
def legal_masks(boards: Array) -> Array:
    """The masks of boards given as counts, shape (n, 115)."""
    masks = np.empty((len(boards), NUM_GROUPS), np.bool_)
    for i in range(len(boards)):
        low, high = legal_groups(boards[i])
        for group in range(NUM_GROUPS):
            masks[i, group] = holds(low, high, group)
    return masks


def group_numbers(counts: Array) -> Array:
    """The group with each row's counts of the values 1 to 10, or -1 where they are not worth 15."""
    keys = GROUPS @ (17 ** np.arange(9, -1, -1))
    found = np.searchsorted(keys, counts @ (17 ** np.arange(9, -1, -1)))
    return np.where(counts @ np.arange(1, 11) == TARGET, found, -1)
