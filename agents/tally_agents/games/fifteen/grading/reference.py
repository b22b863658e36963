"""The reference positions, which come with the exact value of every legal move, and an agent's answers to them.

The standard game's positions ship with the package. Those of a small variant are made when they are needed.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tally_agents.core.agents import NamedAgent
from tally_agents.core.game import Game
from tally_agents.evaluation.chunks import chunks
from tally_agents.games.fifteen.grading.losses import points_lost
from tally_agents.games.fifteen.grading.variant_positions import batches_of_positions
from tally_agents.games.fifteen.solver.values import action_values, require_solvable_in_memory
from tally_env.core.players import Reply
from tally_env.core.types import Array
from tally_env.fifteen.groups import legal_masks
from tally_env.fifteen.observation import encode, positions

FILES = {"test": Path(__file__).with_name("reference.npz"), "train": Path(__file__).with_name("training.npz")}
# Values are stored in fixed point, with this many units to a point. That is as fine as the solver's own rounding.
UNITS_PER_POINT = 1024
STORED_VALUE = np.dtype("<u4")
STANDARD_VARIANT = (16, 4)  # the board's size and the number of suits
MAX_SUITS_SOLVED_QUICKLY = 2  # such a variant is solved in under a second
DEFAULT_SIZE = 24_000  # of a split, as in the standard game
POSITIONS_PER_CALL = 2048  # how many an agent is asked about at once


class Positions(NamedTuple):
    """Positions with their exact action values. These arrays are cached, so callers must not change them."""

    observations: Array
    masks: Array
    values: Array  # -inf for an illegal action


class Answers(NamedTuple):
    """An agent's answers, with an entry for each position."""

    actions: Array
    is_legal: Array
    losses: Array  # an illegal move loses all the points that were still to come
    replies: list[Reply]  # empty unless the agent is a language model

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        """Join the answers to several chunks of positions."""
        actions, is_legal, losses, replies = zip(*parts, strict=True)
        return cls(np.concatenate(actions), np.concatenate(is_legal), np.concatenate(losses), [*chain(*replies)])


def reference_positions() -> tuple[Array, Array, Array]:
    """Return `(observations, masks, values)` for a fixed set of positions of the standard game.

    The positions come from both weak and strong play. The values are as `action_values` gives them. The arrays are
    copies, so you may change them.
    """
    observations, masks, values = shipped("test")
    return observations.copy(), masks.copy(), values.copy()


def has_quick_reference(board_size: int, suits: int) -> bool:
    """Return whether a variant's reference positions are ready within a second or two."""
    return (board_size, suits) == STANDARD_VARIANT or suits <= MAX_SUITS_SOLVED_QUICKLY


def positions_in(split: str, board_size: int, suits: int, size: int | None = None) -> Positions:
    """Return the positions of the `test` or the `train` split of a variant. There may be fewer than `size`."""
    if (board_size, suits) == STANDARD_VARIANT:
        return Positions(*(array[:size] for array in shipped(split)))
    require_solvable_in_memory(board_size, suits, "grading the positions of a variant")
    return _of_small_variant(split, board_size, suits, size)


def positions_of(game: Game) -> Positions:
    """Return the reference positions of a game's variant."""
    return positions_in("test", game.options["board_size"], game.options["suits"])


def answers(agent: NamedAgent, game: Game, rows: slice) -> Answers:
    """Ask an agent for its move in some of the reference positions, all at once."""
    observations, masks, values = (array[rows].copy() for array in positions_of(game))
    random_keys = rows.start + np.arange(len(masks))
    actions = agent.ask_once(observations, masks, random_keys).copy()  # an agent may reuse its array
    replies = list(agent.replies())
    chosen_values = values[np.arange(len(values)), actions]
    is_legal = np.isfinite(chosen_values)
    losses = points_lost(values.max(axis=1), chosen_values.clip(min=0))
    return Answers(actions, is_legal, losses, replies)


def mean_regret(agent: NamedAgent, game: Game) -> float:
    """Return the mean points that an agent loses in the reference positions."""
    count = len(positions_of(game).masks)
    parts = [answers(agent, game, rows) for rows in chunks(count, POSITIONS_PER_CALL, POSITIONS_PER_CALL)]
    return float(Answers.joined(parts).losses.mean())


def save(split: str, observations: Array, values: Array) -> None:
    """Write the file of a split that ships with the package. Only the values of legal actions are stored."""
    boards, decks = positions(observations)
    fixed_point = np.rint(values[np.isfinite(values)] * UNITS_PER_POINT).astype(STORED_VALUE)
    # Bytes of the same significance compress better when they are stored together.
    by_byte = fixed_point.view(np.uint8).reshape(-1, STORED_VALUE.itemsize).T.copy()
    np.savez_compressed(
        FILES[split], version=1, boards=boards.astype(np.int8), decks=decks.astype(np.int8), values=by_byte
    )


@cache
def shipped(split: str) -> Positions:
    """Read the positions of the `test` or the `train` split, as `save` wrote them."""
    with np.load(FILES[split]) as stored:
        boards = stored["boards"].astype(np.int64)
        decks = stored["decks"]
        fixed_point = stored["values"].T.copy().view(STORED_VALUE)[:, 0]
    masks = legal_masks(boards)
    values = np.full(masks.shape, -np.inf, np.float32)
    values[masks] = fixed_point / UNITS_PER_POINT
    return Positions(encode(boards, decks), masks.astype(np.int8), values)


@lru_cache(maxsize=4)
def _of_small_variant(split: str, board_size: int, suits: int, size: int | None) -> Positions:
    """Make `size` positions, or as many as can be found. By default they are those of one batch of games."""
    (other_split,) = FILES.keys() - {split}
    avoided = set(map(bytes, shipped(other_split).observations))  # an endgame can arise in the standard game too
    batches = []
    for batch in batches_of_positions(split, board_size, suits, avoided):
        batches.append(batch)
        if sum(map(len, batches)) >= (size or 0):
            break
    observations = np.concatenate(batches)[: size or DEFAULT_SIZE]
    values = action_values(observations, board_size, suits)
    return Positions(observations, np.isfinite(values).astype(np.int8), values)
