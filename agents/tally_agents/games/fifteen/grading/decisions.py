"""Records the moves that an agent plays in Tally Fifteen, with their positions, for the solver to value."""

from typing import NamedTuple

import numpy as np

from tally_agents.core.agents import NamedAgent
from tally_agents.evaluation.matches import Outcome, play_alone
from tally_agents.evaluation.play import Schedule, StepInPlay
from tally_env.core.types import Array
from tally_env.fifteen.groups import GROUPS
from tally_env.fifteen.rules import MAX_STALLED_STEPS

FORFEIT = -1  # stands in place of an action for the illegal move that truncates a game
MAX_BYTES_PER_GAME = 6000  # the memory for a game's decisions and the values of their legal moves


class Decisions(NamedTuple):
    """The moves that were played, with a row for each.

    An illegal move costs nothing until it ends the game, so the only illegal moves here are those that ended one.
    """

    deals: Array
    actions: Array  # the index of the group that was played, or `FORFEIT`
    boards: Array  # how many cards of each value were on the board
    decks: Array  # how many cards of each value were in the deck
    cards: Array  # the id of the card in each slot

    @classmethod
    def concatenate(cls, parts: "list[Decisions]") -> "Decisions":
        """Join several sets of decisions, in their order."""
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def record(agent: NamedAgent, schedule: Schedule, chunk: slice) -> tuple[Decisions, Outcome]:
    """Play an agent's games on one chunk of the deals, and return its decisions and the outcome of those games."""
    steps = []

    def record_step(in_play: StepInPlay) -> None:
        deals, actions, games = in_play.deals, in_play.actions, in_play.games.take(in_play.rows)
        is_legal = (games["on_board"] >= GROUPS[actions]).all(axis=1)
        is_last_chance = games["stalled"] == MAX_STALLED_STEPS - 1  # one more illegal move truncates the game
        is_kept = is_legal | is_last_chance
        step = Decisions(
            deals, np.where(is_legal, actions, FORFEIT), games["on_board"], games["in_deck"], games["cards"]
        )
        steps.append(Decisions(*(array[is_kept] for array in step)))

    outcome = play_alone(agent, schedule, chunk, record_step)
    return Decisions.concatenate(steps), outcome


def all_decisions(agent: NamedAgent, schedule: Schedule) -> Decisions:
    """Play an agent's games on every deal, and return its decisions."""
    return Decisions.concatenate([record(agent, schedule, chunk)[0] for chunk in schedule.chunks()])
