"""Possible states of Tally Fifteen, made from an observation alone."""

from typing import Any

import numpy as np

from tally_env.core.checks import InputError, generator, numbers
from tally_env.core.types import Array
from tally_env.fifteen import rules, state
from tally_env.fifteen.batch import checked_variant
from tally_env.fifteen.groups import TARGET, legal_masks
from tally_env.fifteen.observation import SLOTS, decode, exact_positions, observation_size


def sample_states(
    observations: Any, rng: np.random.Generator | int | None = None, board_size: int = 16, suits: int = 4
) -> Array:
    """One possible state for each row, for `set_state` of a batch of that size and those options.

    The deck's order and all later deals are drawn afresh. The observation does not show the score, so that starts at 0.

    Args:
        observations: Of any action mode, shape (n, entries).
        rng: A NumPy generator, or a seed for one.
    """
    (board_size, suits), rng = checked_variant(board_size, suits), generator(rng)
    observations = np.atleast_2d(numbers("observations", observations))
    modes = {observation_size(mode, board_size): mode for mode in (rules.GROUP, rules.SUBSET, rules.TAP)}
    if (mode := modes.get(observations.shape[-1])) is None:
        raise InputError(f"shape {observations.shape} is not that of observations with board_size {board_size}")
    boards, decks = exact_positions(observations[..., :SLOTS])
    view, pack = decode(observations, rules.ACTION_MODES[mode]), np.bincount(rules.VALUE[: 13 * suits])[1:]
    slots = _laid_out(boards, board_size, rng) if view.slots is None else view.slots
    cleared = pack - boards - decks
    is_possible = (cleared >= 0).all(axis=1) & (cleared @ np.arange(1, 11) % TARGET == 0)
    is_possible &= ((slots[..., None] == np.arange(1, 11)).sum(axis=1) == boards).all(axis=1)
    if not is_possible.all():
        raise InputError(f"the position in row {is_possible.argmin()} cannot arise with this board_size and suits")
    games = np.zeros(len(boards), rules.FifteenState.dtype())
    games["stream"], games["number"] = rng.integers(2**63, size=len(games)), 1
    games["pack"], games["slots"], games["drawn"] = 13 * suits, board_size, 13 * suits - decks.sum(axis=1)
    games["on_board"], games["in_deck"], games["values"][:, :board_size] = boards, decks, slots
    games["status"] = np.where(legal_masks(boards).any(axis=1), rules.LIVE, rules.TERMINATED)
    if view.picked is not None:
        games["picked"] = view.picked @ (1 << np.arange(board_size))
    state.choose_cards(games, rng.integers(2**63, size=len(games)))
    if len(games) and (fault := state.fault(games, board_size, suits, mode)):
        raise InputError(f"these observations cannot arise with board_size {board_size} and suits {suits}: {fault}")
    return games


def _laid_out(boards: Array, board_size: int, rng: np.random.Generator) -> Array:
    """The value in each slot, or 0, in a random order."""
    values = 1 + (np.arange(board_size)[:, None] >= boards.cumsum(axis=1)[:, None]).sum(axis=2)
    return rng.permuted(np.where(values > 10, 0, values), axis=1)
