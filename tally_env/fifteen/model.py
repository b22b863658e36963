"""A distribution model of Tally Fifteen, for planning: every result that a move can have, with its probability."""

from math import comb
from typing import Any, NamedTuple

import numpy as np

from tally_env.backend.instructions import scratch
from tally_env.backend.jit import kernel
from tally_env.backend.memory import require_memory
from tally_env.core.checks import InputError, numbers, whole_numbers
from tally_env.core.types import Array
from tally_env.fifteen.groups import BONUS, GROUPS, NUM_GROUPS, NUM_VALUES, POINTS, SIZES, legal_masks
from tally_env.fifteen.observation import SLOTS, encode, exact_positions

BINOMIAL = np.array([[comb(n, k) for k in range(SIZES.max() + 1)] for n in range(53)], np.float64)
BYTES_PER_OUTCOME = 900  # at the peak, while the result is being built


class Outcomes(NamedTuple):
    """Arrays with an entry for each outcome. The outcomes of one input are next to each other."""

    rows: Array  # the index of the input that the outcome belongs to
    probabilities: Array  # those of one input sum to 1
    rewards: Array  # the move's points, with any bonus
    observations: Array  # the default observation after the board has been refilled
    masks: Array  # the action mask of that observation, which is empty if the game is over


def outcomes(observations: Any, actions: Any) -> Outcomes:
    """List everything that can follow some legal moves, with its exact probability.

    An outcome says how many cards of each value refill the board. An observation holds the whole position, so this
    serves every `board_size` and number of `suits`.

    Args:
        observations: Default observations of group mode, with shape (n, 21), or a single one.
        actions: A legal group for each observation.
    """
    observations = numbers("observations", observations)
    if observations.shape[-1] != SLOTS or observations.ndim > 2:
        raise InputError(f"outcomes needs default observations of shape (n, {SLOTS}), not {observations.shape}")
    actions = whole_numbers("actions", actions, NUM_GROUPS, observations.shape[:-1])
    boards, decks = exact_positions(np.atleast_2d(observations))
    afterstate_boards = boards - GROUPS[actions]
    for row in np.flatnonzero((afterstate_boards < 0).any(axis=1)):
        raise InputError(f"illegal action in row {row}: the board does not hold group {actions[row]}")

    deck_sizes = decks.sum(axis=1)
    draw_sizes = np.minimum(SIZES[actions], deck_sizes)
    draws_last_card = (deck_sizes > 0) & (draw_sizes == deck_sizes)
    rewards = POINTS[actions] + BONUS * draws_last_card

    rows, draws = _all_draws(decks, draw_sizes)
    # The multivariate hypergeometric distribution: the ways to draw these cards, out of the ways to draw any.
    probabilities = BINOMIAL[decks[rows], draws].prod(axis=1) / BINOMIAL[deck_sizes, draw_sizes][rows]
    next_boards = afterstate_boards[rows] + draws
    return Outcomes(
        rows=rows,
        probabilities=probabilities,
        rewards=rewards[rows].astype(np.float64),
        observations=encode(next_boards, decks[rows] - draws),
        masks=legal_masks(next_boards).view(np.int8),
    )


def _all_draws(decks: Array, draw_sizes: Array) -> tuple[Array, Array]:
    """Return every draw from each deck, as the index of its deck and its count of each value."""
    count = _write_draws(decks, draw_sizes, np.empty(0, np.int64), np.empty((0, NUM_VALUES), np.int64))
    require_memory(f"listing {count:,} outcomes", count * BYTES_PER_OUTCOME)
    rows = np.empty(count, np.int64)
    draws = np.empty((count, NUM_VALUES), np.int64)
    _write_draws(decks, draw_sizes, rows, draws)
    return rows, draws


@kernel
def _write_draws(decks: Array, draw_sizes: Array, rows: Array, draws: Array) -> int:
    """Count the draws from all the decks, and write as many of them as `rows` and `draws` have room for.

    The plain version would be a recursion over the values. This one counts through the draws like an odometer.
    """
    draw = scratch(NUM_VALUES)
    count = 0
    for row in range(len(decks)):
        draw[:] = 0
        unplaced = draw_sizes[row]
        while True:
            for v in range(NUM_VALUES):  # the cards that have no value yet take the lowest that the deck has left
                taken = min(unplaced, decks[row, v] - draw[v])
                draw[v] += taken
                unplaced -= taken
            if count < len(rows):
                rows[count] = row
                for v in range(NUM_VALUES):
                    draws[count, v] = draw[v]
            count += 1

            # Take back the lowest cards, up to the first value that can take one of them.
            v = 0
            while v < NUM_VALUES and (unplaced == 0 or draw[v] == decks[row, v]):
                unplaced += draw[v]
                draw[v] = 0
                v += 1
            if v == NUM_VALUES:
                break
            draw[v] += 1
            unplaced -= 1
    return count
