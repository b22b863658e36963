"""What an agent needs to move inside the engine's step, as the built-in opponent `greedy` does.

An agent whose choice is a kernel can play its seats in a batch of games without returning to Python after each move.
Every such agent runs the same loop:

    rows = rows_to_move(seats)
    while len(rows):
        observations, masks = views(seats.games, rows, width)
        rows = play_best(seats, rows, its_own_scores(observations, masks))

Each agent has its own copy of the loop, because Numba cannot cache a kernel that takes another kernel as an argument.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tally_agents.compiled.agent import CompiledAgent
from tally_agents.compiled.threads import by_chunks
from tally_env.backend.jit import allocating_inner_kernel, allocating_kernel
from tally_env.core.types import Array, Records
from tally_env.tens import observation as layout
from tally_env.tens import rules
from tally_env.tens.history import write_history
from tally_env.tens.observation import write_mask, write_observation
from tally_env.tens.opponents import play_built_ins
from tally_env.tens.rules import TensState


class Scores(NamedTuple):
    """The scores of the actions that an agent considers in some positions, as flat lists. A higher score is better."""

    scores: Array  # float32, one for each entry of `actions`
    actions: Array
    offsets: Array  # (positions + 1,): position i considers `actions[offsets[i]:offsets[i + 1]]`


class Seats(NamedTuple):
    """Some games, and the seats that one agent plays in them."""

    games: Records[TensState]
    seating: Array  # (games, seats): the number of the player in each seat
    number: int  # the number that stands for this agent in `seating`


@allocating_kernel
def best_actions(listed: Scores) -> Array:
    """Return each position's highest-scoring action. A tie goes to the first, and a position without actions gets 0."""
    best = np.zeros(len(listed.offsets) - 1, np.int64)
    for i in range(len(best)):
        best_score = -np.inf
        for j in range(listed.offsets[i], listed.offsets[i + 1]):
            if listed.scores[j] > best_score:
                best[i] = listed.actions[j]
                best_score = listed.scores[j]
    return best


@allocating_kernel
def spread_out(listed: Scores) -> Array:
    """Return the scores as a dense array of shape (positions, actions), with -inf for each action that has none."""
    dense = np.full((len(listed.offsets) - 1, rules.NUM_ACTIONS), -np.inf, np.float32)
    for i in range(len(dense)):
        for j in range(listed.offsets[i], listed.offsets[i + 1]):
            dense[i, listed.actions[j]] = listed.scores[j]
    return dense


@allocating_inner_kernel
def rows_to_move(seats: Seats) -> Array:
    """Return the indices of the games in which the agent is to move."""
    rows = np.empty(len(seats.games), np.int64)
    count = 0
    for i in range(len(rows)):
        game = seats.games[i]
        rows[count] = i  # the next game overwrites this unless `count` grows, which saves a branch
        count += game.phase != rules.OVER and seats.seating[i, game.mover] == seats.number
    return rows[:count]


@allocating_kernel
def views(games: Records[TensState], rows: Array, width: int) -> tuple[Array, Array]:
    """Return the observations and int8 masks of the movers in some games.

    An agent inside the engine chooses from these alone, so it sees no more than any other agent does.

    Args:
        games: The records of the games.
        rows: The indices of the games to observe.
        width: The size of an observation. Anything above the default size gives the `history` observation.
    """
    observations = np.empty((len(rows), width), np.float32)
    masks = np.empty((len(rows), rules.NUM_ACTIONS), np.int8)
    for i, row in enumerate(rows):
        game = games[row]
        write_observation(game, game.mover, observations[i])
        write_mask(game, game.mover, masks[i])
        if width > layout.SIZE:
            write_history(game, game.mover, observations[i])
    return observations, masks


@allocating_inner_kernel
def play_best(seats: Seats, rows: Array, listed: Scores) -> Array:
    """Play the highest-scoring action in each of the games `rows`, and then let the built-in opponents move.

    Returns:
        The indices of the games in which the agent is to move again.
    """
    actions = best_actions(listed)
    for i, row in enumerate(rows):
        rules.play(seats.games[row], actions[i])
        play_built_ins(seats.games[row], seats.seating[row])
    return rows_to_move(seats)


class SeatedAgent(ABC):
    """An agent that scores actions in a kernel, and can therefore play its seats inside the engine."""

    @abstractmethod
    def listed_scores(self, observations: Array, masks: Array) -> Scores:
        """Return the scores of the actions that the agent considers."""

    @abstractmethod
    def play_block(self, seats: Seats) -> None:
        """Play the agent's seats, on the calling thread, until it is to move in none of the games."""

    @property
    def play_seats(self) -> Callable[[Array, Array, int], None] | None:
        """The function that the engine calls in place of `act`, with the fields of `Seats`. None makes it use `act`."""
        return self._play_seats

    def _play_seats(self, games: Array, seating: Array, number: int) -> None:
        """Split the games among threads, and call `play_block` for each part."""
        by_chunks(lambda rows: self.play_block(Seats(games[rows], seating[rows], number)), len(games))


class SeatedNetwork(SeatedAgent, CompiledAgent):
    """A `SeatedAgent` whose scores come from a checkpoint's network."""

    def scores(self, observations: Array, masks: Array) -> Array:
        """Return the score of every action, with -inf for those that the agent does not consider."""
        return spread_out(self.listed_scores(observations, masks))

    def best(self, observations: Array, masks: Array) -> Array:
        """Return each position's highest-scoring action."""
        return best_actions(self.listed_scores(observations, masks))

    @property
    def play_seats(self) -> Callable[[Array, Array, int], None] | None:
        """None if the agent samples or ignores the masks, since inside the engine it plays its best legal action."""
        return self._play_seats if self.masking and not self.randomness else None
