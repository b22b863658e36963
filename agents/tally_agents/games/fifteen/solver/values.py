"""The exact action values of any position of Tally Fifteen."""

from functools import lru_cache
from math import comb
from typing import Any

import numpy as np

from tally_agents.errors import TallyError
from tally_agents.games.fifteen.solver.induction import backward_pass
from tally_agents.games.fifteen.solver.layers import (
    GROUP_KEYS,
    MAX_POSITIONS_IN_MEMORY,
    TEN,
    count_positions,
    layers,
    locate,
)
from tally_env.backend.jit import allocating_kernel
from tally_env.backend.memory import require_memory
from tally_env.core.checks import numbers
from tally_env.core.types import Array
from tally_env.fifteen.batch import checked_variant
from tally_env.fifteen.groups import BONUS, GROUPS, POINTS, SIZES, legal_masks
from tally_env.fifteen.observation import exact_positions

PACK_SIZE = 52
CHOOSE = np.array([[comb(n, k) for k in range(SIZES.max() + 1)] for n in range(PACK_SIZE + 1)], float)
MAX_REFILLS = comb(TEN + SIZES.max(), TEN)  # the number of different refills after the largest group
BYTES_PER_POSITION = 5  # a float32, and room for the backward pass


def action_values(observations: Any, board_size: int = 16, suits: int = 4) -> Array:
    """Return the exact expected points still to come if each group is played and perfect play follows.

    The group's own points are included.

    A variant with fewer than four suits is solved once and kept in memory. With four, each call is one pass of the
    solver, which takes minutes and about 10 GB, so ask about all your positions at once.

    Args:
        observations: Default observations of Tally Fifteen, shape (n, 21).
        board_size: The number of slots in the game that the observations come from.
        suits: The number of suits in that game.

    Returns:
        Shape (n, 115), with -inf for an illegal group.
    """
    variant = checked_variant(board_size, suits)
    observations = numbers("observations", observations)
    if observations.ndim == 1:
        return action_values(observations[None], *variant)[0]
    boards, decks = exact_positions(observations)
    locate(boards, decks, *variant)  # refuse an impossible position before any solving
    masks = legal_masks(boards)
    values = np.full(masks.shape, -np.inf, np.float32)
    if not masks.any():
        return values
    if count_positions(*variant) <= MAX_POSITIONS_IN_MEMORY:
        values[masks] = _from_state_values(boards, decks, variant)
    else:
        values[masks] = backward_pass(*variant, boards, decks).values
    return values


def require_solvable_in_memory(board_size: int, suits: int, purpose: str) -> None:
    """Refuse a variant whose values are too many to keep, and say what it would cost. `purpose` starts the message."""
    positions = count_positions(board_size, suits)
    if positions > MAX_POSITIONS_IN_MEMORY:
        raise TallyError(
            f"{purpose} needs the value of every position. With board_size {board_size} and {suits} suits there are "
            f"{positions / 1e9:.1f} billion, which would take {BYTES_PER_POSITION * positions / 1e9:.0f} GB of memory "
            "and several minutes: choose 3 suits or fewer"
        )


@lru_cache(maxsize=2)
def _state_values(board_size: int, suits: int) -> dict[int, Array]:
    """Solve a variant, and return the value of every position, by the depth of its layer."""
    require_memory("keeping the value of every position", BYTES_PER_POSITION * count_positions(board_size, suits))
    tables: dict[int, Array] = {}
    backward_pass(board_size, suits, keep_values=tables.__setitem__)
    return tables


def _from_state_values(boards: Array, decks: Array, variant: tuple[int, int]) -> Array:
    """Return the values of the positions' legal groups, as one flat array, by looking one move ahead."""
    all_layers = layers(*variant)
    state_values = _state_values(*variant)
    depths, multisets = locate(boards, decks, *variant)
    move_rows, move_groups = np.nonzero(legal_masks(boards))

    deck_sizes = decks.sum(axis=1)[move_rows]
    empties_deck = (deck_sizes > 0) & (deck_sizes <= SIZES[move_groups])
    values = POINTS[move_groups] + float(BONUS) * empties_deck
    for depth in np.unique(depths[move_rows]):
        moves = np.flatnonzero(depths[move_rows] == depth)
        rows = move_rows[moves]
        groups = move_groups[moves]
        next_layer = all_layers[depth + 1]
        next_keys = all_layers[depth].keys[multisets[rows]] - GROUP_KEYS[groups]
        starts = next_layer.starts[next_layer.find(next_keys)]
        cleared_boards = boards[rows] - GROUPS[groups]
        values[moves] += _mean_over_refills(state_values[depth + 1], starts, cleared_boards, decks[rows], SIZES[groups])
    return values


@allocating_kernel
def _mean_over_refills(layer_values: Array, starts: Array, boards: Array, decks: Array, gaps: Array) -> Array:
    """Return the expected value of each board once its gaps have been refilled from its deck.

    Args:
        layer_values: The values of all the positions in the boards' layer.
        starts: Where the table of each board's multiset starts in `layer_values`.
        boards: The boards before the refill, shape (n, 10).
        decks: The decks before the refill, shape (n, 10).
        gaps: The number of slots to refill on each board.
    """
    means = np.empty(len(boards))
    # For each refill: the entry that it leads to, the gaps that it leaves for tens, and the ways to draw it.
    entries = np.empty(MAX_REFILLS, np.int64)
    gaps_left = np.empty(MAX_REFILLS, np.int64)
    ways = np.empty(MAX_REFILLS)
    for i in range(len(boards)):
        board = boards[i]
        deck = decks[i]
        if deck.sum() <= gaps[i]:  # the refill empties the deck, and the table has one entry
            means[i] = layer_values[starts[i]]
            continue

        # Start from the refill that draws only tens. Then extend every refill with each count of each other value.
        entries[0] = starts[i]
        gaps_left[0] = gaps[i]
        ways[0] = 1
        num_refills = 1
        stride = 1
        for value in range(TEN - 1, -1, -1):
            for refill in range(num_refills):
                entries[refill] += board[value] * stride
                for drawn in range(1, min(deck[value], gaps_left[refill]) + 1):
                    entries[num_refills] = entries[refill] + drawn * stride
                    gaps_left[num_refills] = gaps_left[refill] - drawn
                    ways[num_refills] = ways[refill] * CHOOSE[deck[value], drawn]
                    num_refills += 1
            stride *= board[value] + deck[value] + 1

        total = 0.0
        for refill in range(num_refills):
            total += ways[refill] * CHOOSE[deck[TEN], gaps_left[refill]] * layer_values[entries[refill]]
        means[i] = total / CHOOSE[deck.sum(), gaps[i]]
    return means
