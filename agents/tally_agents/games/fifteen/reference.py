"""Positions of the standard game with the exact value of every legal move, which ship with the package."""

from functools import cache
from pathlib import Path

import numpy as np

from tally_agents.core.agents import Entrant
from tally_env.core.types import Array
from tally_env.fifteen.groups import legal_masks
from tally_env.fifteen.observation import encode, positions

FILE = Path(__file__).with_name("reference.npz")
STEPS_A_POINT = 1024  # values are stored as whole numbers of these, which is as fine as the solver's own rounding
TOLERANCE = 0.002  # points: float32 sums of equal value can differ by this much
CHUNK = 2048  # positions that an agent is asked about at once


def save(observations: Array, values: Array) -> None:
    boards, decks = positions(observations)
    steps = np.rint(values[np.isfinite(values)] * STEPS_A_POINT).astype("<u4")
    by_byte = steps.view(np.uint8).reshape(-1, 4).T.copy()  # bytes of like significance compress better together
    np.savez_compressed(FILE, version=1, boards=boards.astype(np.int8), decks=decks.astype(np.int8), values=by_byte)


@cache
def _read() -> tuple[Array, Array, Array]:
    with np.load(FILE) as stored:
        boards, decks, by_byte = stored["boards"].astype(np.int64), stored["decks"], stored["values"]
    masks = legal_masks(boards)
    values = np.full(masks.shape, -np.inf, np.float32)
    values[masks] = by_byte.T.copy().view("<u4")[:, 0] / STEPS_A_POINT
    return encode(boards, decks), masks.astype(np.int8), values


def reference_positions() -> tuple[Array, Array, Array]:
    """`(observations, masks, values)` for a fixed set of positions of the standard game, from weak and strong play.

    The values are as `action_values` gives them. The arrays are yours to change.
    """
    observations, masks, values = _read()
    return observations.copy(), masks.copy(), values.copy()


def lost(best: Array, chosen: Array) -> Array:
    """The points by which the chosen moves fall short of the best."""
    return np.where(best - chosen > TOLERANCE, best - chosen, 0).astype(float)


def regrets(entrant: Entrant) -> Array:
    """What an agent's move loses in each position. An illegal one loses all that was still to come."""
    observations, masks, values = reference_positions()
    chunks = (slice(start, start + CHUNK) for start in range(0, len(masks), CHUNK))
    actions = np.concatenate([entrant.ask_once(observations[rows], masks[rows]) for rows in chunks])
    return lost(values.max(axis=1), values[np.arange(len(values)), actions].clip(min=0))
