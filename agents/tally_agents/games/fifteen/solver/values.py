"""The exact value of every move in any position."""

from functools import lru_cache
from math import comb
from typing import Any

import numpy as np

from tally_agents.games.fifteen.solver.induction import backward_pass
from tally_agents.games.fifteen.solver.layers import GROUP_KEYS, IN_MEMORY, count_positions, layers, locate
from tally_env.backend.jit import allocating_kernel
from tally_env.backend.memory import require_memory
from tally_env.core.checks import numbers
from tally_env.core.types import Array
from tally_env.fifteen.batch import checked_variant
from tally_env.fifteen.groups import BONUS, GROUPS, POINTS, SIZES, legal_masks
from tally_env.fifteen.observation import exact_positions

CHOOSE = np.array([[comb(n, k) for k in range(SIZES.max() + 1)] for n in range(53)], float)
MAX_DRAWS = comb(9 + SIZES.max(), 9)  # the different refills that a group can get, at most
TEN = 9  # the index of that value


def action_values(observations: Any, board_size: int = 16, suits: int = 4) -> Array:
    """The exact expected points still to come if a group is played and perfect play follows, its own points included.

    A variant with fewer than four suits is solved once and kept in memory. With four, each call is one pass of the
    solver, of minutes and about 10 GB, so ask about all your positions at once.

    Args:
        observations: Default observations of Tally Fifteen, shape (n, 21).
        board_size: Of the game that they come from, like `suits`.

    Returns:
        Shape (n, 115), with -inf for an illegal group.
    """
    variant, observations = checked_variant(board_size, suits), numbers("observations", observations)
    if observations.ndim == 1:
        return action_values(observations[None], *variant)[0]
    boards, decks = exact_positions(observations)
    locate(boards, decks, *variant)  # refuse an impossible position before any solving
    masks = legal_masks(boards)
    values = np.full(masks.shape, -np.inf, np.float32)
    if masks.any():
        is_small = count_positions(*variant) <= IN_MEMORY
        values[masks] = (
            _looked_up(boards, decks, variant) if is_small else backward_pass(*variant, boards, decks).values
        )
    return values


@lru_cache(maxsize=2)
def _value_tables(board_size: int, suits: int) -> dict[int, Array]:
    require_memory("keeping the value of every position", 5 * count_positions(board_size, suits))
    tables: dict[int, Array] = {}
    backward_pass(board_size, suits, keep_values=tables.__setitem__)
    return tables


def _looked_up(boards: Array, decks: Array, variant: tuple[int, int]) -> Array:
    """The values of the positions' legal groups, in order, from the tables of the positions that follow."""
    stack, tables = layers(*variant), _value_tables(*variant)
    rows, groups = np.nonzero(legal_masks(boards))
    depths, members = locate(boards, decks, *variant)
    deck_sizes = decks.sum(axis=1)[rows]
    wins_bonus = (deck_sizes > 0) & (deck_sizes <= SIZES[groups])
    values = POINTS[groups] + float(BONUS) * wins_bonus
    for depth in np.unique(depths[rows]):
        moves = np.flatnonzero(depths[rows] == depth)
        at, played, below = rows[moves], groups[moves], stack[depth + 1]
        starts = below.starts[below.find(stack[depth].keys[members[at]] - GROUP_KEYS[played])]
        values[moves] += _after_refills(
            tables[depth + 1], starts, boards[at] - GROUPS[played], decks[at], SIZES[played]
        )
    return values


@allocating_kernel
def _after_refills(table: Array, starts: Array, boards: Array, decks: Array, gaps: Array) -> Array:
    """For each board with gaps, the mean value over its refills. `starts` are where its multiset's table starts."""
    means = np.empty(len(boards))
    entries, unfilled, ways = np.empty(MAX_DRAWS, np.int64), np.empty(MAX_DRAWS, np.int64), np.empty(MAX_DRAWS)
    for i in range(len(boards)):
        board, deck = boards[i], decks[i]
        if deck.sum() <= gaps[i]:  # the refill empties the deck, and the table has one entry
            means[i] = table[starts[i]]
            continue
        # List the ways to draw the values 1 to 9, one value at a time. Tens fill the gaps that are left.
        entries[0], unfilled[0], ways[0] = starts[i], gaps[i], 1
        count = stride = 1
        for v in range(TEN - 1, -1, -1):
            for j in range(count):
                entries[j] += board[v] * stride
                for drawn in range(1, min(deck[v], unfilled[j]) + 1):
                    entries[count] = entries[j] + drawn * stride
                    unfilled[count] = unfilled[j] - drawn
                    ways[count] = ways[j] * CHOOSE[deck[v], drawn]
                    count += 1
            stride *= board[v] + deck[v] + 1
        total = 0.0
        for j in range(count):
            total += ways[j] * CHOOSE[deck[TEN], unfilled[j]] * table[entries[j]]
        means[i] = total / CHOOSE[deck.sum(), gaps[i]]
    return means
