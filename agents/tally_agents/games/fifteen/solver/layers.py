"""How positions are numbered.

A position is the multiset of values still in play and the part of it that is on the board. Every move removes 15,
so the multisets fall into layers by move number. Within a layer they are in the order of their keys. Each has a table
that is dense over the board's counts of the values 1 to 9, the count of nines varying fastest. The count of tens
follows from the board's size. Once the deck is empty the board is the whole multiset, and the table has one entry.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from tally_agents.errors import TallyError
from tally_env.core.types import Array
from tally_env.fifteen.groups import GROUPS, SIZES, TARGET

SUIT_WORTH = 85
DIGITS = 32 ** np.arange(10)  # a multiset's key has five bits for each value
GROUP_KEYS = GROUPS @ DIGITS
IN_MEMORY = 500_000_000  # a variant with no more positions is solved in passing and kept, which takes seconds


@dataclass(frozen=True)
class Layer:
    keys: Array  # ascending
    counts: Array  # (multisets, 10)
    starts: Array  # where each table starts, then where the last one ends

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    def start_of(self, tens: int) -> int:
        """Where the tables of the multisets with at least this many tens start."""
        return int(self.starts[np.searchsorted(self.counts[:, 9], tens)])

    def find(self, keys: Array) -> Array:
        """The index of each key's multiset, or -1."""
        found = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[found] == keys, found, -1)


@cache
def layers(board_size: int, suits: int) -> list[Layer]:
    """The multisets that can be in play after each number of moves."""
    result, keys = [], np.array([suits] * 9 + [4 * suits])[None] @ DIGITS
    guards = 16 * DIGITS[:9].sum()  # a spare bit in each low digit, which a subtraction that borrows clears
    while len(keys):
        counts = keys[:, None] // DIGITS % 32
        sizes = np.where(counts.sum(axis=1) > board_size, (counts[:, :9] + 1).prod(axis=1), 1)
        result.append(Layer(keys, counts, np.concatenate([[0], sizes.cumsum()])))
        rests = [keys + guards - group for group in GROUP_KEYS[board_size >= SIZES]]
        keys = np.unique(np.concatenate([rest[(rest & guards == guards) & (rest >= 0)] for rest in rests])) - guards
    return result


def count_positions(board_size: int, suits: int) -> int:
    return sum(layer.size for layer in layers(board_size, suits))


def moves_played(in_play: Array, suits: int) -> Array:
    """The number of moves that leave these counts of each value in play."""
    return (SUIT_WORTH * suits - in_play @ np.arange(1, 11)) // TARGET


def locate(boards: Array, decks: Array, board_size: int, suits: int) -> tuple[Array, Array]:
    """The layer and the multiset of each position."""
    stack, in_play = layers(board_size, suits), boards + decks
    depths = moves_played(in_play, suits)
    members = np.full(len(boards), -1)
    for depth in np.unique(depths.clip(0, len(stack) - 1)):
        rows = depths == depth
        members[rows] = stack[depth].find(in_play[rows] @ DIGITS)
    full = boards.sum(axis=1) == np.minimum(in_play.sum(axis=1), board_size)
    if not (possible := full & (members >= 0) & (np.minimum(boards, decks) >= 0).all(axis=1)).all():
        row = possible.argmin()
        cause = "no moves lead to its cards" if full[row] else f"its board has {boards[row].sum()} cards"
        raise TallyError(
            f"the position in row {row} cannot arise with board_size {board_size} and suits {suits}: {cause}"
        )
    return depths, members


def entries(boards: Array, decks: Array) -> Array:
    """Each position's index in its multiset's table."""
    indices = np.zeros(len(boards), np.int64)
    for v in range(9):
        indices = indices * (boards[:, v] + decks[:, v] + 1) + boards[:, v]
    return indices * decks.any(axis=1)
