"""Plays a chunk of one match, and keeps the outcome of each of its games.

A match is one agent's games on all the deals of a schedule, alone or against one set of opponents. A deal is the unit
of sampling. In a multi-player game the agent plays each deal once from every seat, and the mean over those games is one
sample.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from tally_agents.core.agents import NamedAgent, PlayedGame
from tally_agents.evaluation.play import Chunk, Schedule, StepCallback
from tally_env.core.types import Array


class Outcome(NamedTuple):
    """One agent's games. Every array has the shape (deals, games on a deal).

    Attributes:
        by_game: The agent's `score` in each game, and in a multi-player game also its `margin` and its `win`.
        counts: The agent's `illegal` actions in each game. A multi-player game adds `opponents_illegal`, for all the
            other seats together. A language model adds `unreadable`, for its replies with no move in them.
        events: In a single-player game, whether each of the game's `Scoring.rates` happened.
        recorded: The games that are kept for a replay.
    """

    by_game: dict[str, Array]
    counts: dict[str, Array]
    events: dict[str, Array]
    recorded: Sequence[PlayedGame] = ()

    @classmethod
    def joined(cls, parts: Sequence["Outcome"], axis: int = 0) -> "Outcome":
        """Join the outcomes of a match's chunks. With `axis=1`, join those of several matches on the same deals."""
        if len(parts) == 1:
            return parts[0]

        def concatenated(arrays_by_part: Sequence[dict[str, Array]]) -> dict[str, Array]:
            return {key: np.concatenate([part[key] for part in arrays_by_part], axis) for key in arrays_by_part[0]}

        by_game, counts, events, recorded = zip(*parts, strict=True)
        return cls(concatenated(by_game), concatenated(counts), concatenated(events), [*chain(*recorded)])

    def first(self, deals: int) -> "Outcome":
        """Return the outcome of the first deals alone."""

        def cut(arrays: dict[str, Array]) -> dict[str, Array]:
            return {key: array[:deals] for key, array in arrays.items()}

        recorded = [game for game in self.recorded if game.deal < deals]
        return Outcome(cut(self.by_game), cut(self.counts), cut(self.events), recorded)

    @property
    def games(self) -> int:
        """The number of games."""
        return self.by_game["score"].size

    @property
    def illegal(self) -> int:
        """How many illegal actions the agent played in all."""
        return int(self.counts["illegal"].sum())

    @property
    def opponents_illegal(self) -> int | None:
        """In a multi-player game, how many the other seats played."""
        return int(self.counts["opponents_illegal"].sum()) if "opponents_illegal" in self.counts else None

    @property
    def unreadable(self) -> int | None:
        """For a language model, how many of its illegal actions were replies with no move in them."""
        return int(self.counts["unreadable"].sum()) if "unreadable" in self.counts else None

    @property
    def illegal_rate(self) -> float:
        """The share of the games in which the agent played an illegal action."""
        return int(np.count_nonzero(self.counts["illegal"])) / self.games

    @property
    def rates(self) -> dict[str, float]:
        """The share of the games in which each of the `events` happened."""
        return {key: int(np.count_nonzero(happened)) / self.games for key, happened in self.events.items()}

    @property
    def mean_score_by_deal(self) -> Array:
        """The agent's score on each deal, averaged over the seats that it took in that deal."""
        scores = self.by_game["score"]
        return scores[:, 0] if scores.shape[1] == 1 else scores.mean(axis=1)  # the first case avoids a copy

    @property
    def margins(self) -> Array:
        """In a multi-player game, the agent's score less the others' mean score, averaged over each deal."""
        return self.by_game["margin"].mean(axis=1)

    @property
    def wins(self) -> Array:
        """In a multi-player game, the agent's share of the wins on each deal. A shared win counts its share."""
        return self.by_game["win"].mean(axis=1)

    @property
    def ranking_values(self) -> Array:
        """What agents are ranked by, on each deal: wins in percent in a multi-player game, and otherwise the score."""
        return 100 * self.wins if "win" in self.by_game else self.mean_score_by_deal


# The outcome of each match, by the name of the agent and the names of its opponents ("" in a single-player game).
Matches = dict[tuple[str, str], Outcome]


def play_alone(agent: NamedAgent, schedule: Schedule, deals: slice, on_step: StepCallback | None = None) -> Outcome:
    """Play a single-player game once on each of some deals."""
    only_seating = np.zeros((1, 1), int)
    chunk = schedule.play([agent], only_seating, deals, on_step)
    counts = {"illegal": chunk.illegal[:, 0]}
    if agent.abilities.last_replies:
        counts["unreadable"] = chunk.unreadable[:, 0]
    events = {key: rate.happened(chunk.games) for key, rate in schedule.game.scoring.rates.items()}
    return Outcome({"score": chunk.scores[:, 0]}, counts, events, chunk.recorded)


def play_against(agent: NamedAgent, opponents: Sequence[NamedAgent], schedule: Schedule, deals: slice) -> Outcome:
    """Play some deals of a multi-player game, with the agent in every seat in turn.

    The opponents sit clockwise from the agent. A single opponent fills all the other seats.
    """
    return _outcome_of(agent, _play_rotations(agent, opponents, schedule, deals))


def play_both_sides(first: NamedAgent, second: NamedAgent, schedule: Schedule, deals: slice) -> tuple[Outcome, Outcome]:
    """Play some deals of a two-player game, and return the outcome of each agent in those same games."""
    chunk = _play_rotations(first, [second], schedule, deals)
    swapped = chunk._replace(  # so that the second agent has seat s in seating s
        scores=chunk.scores[:, ::-1], illegal=chunk.illegal[:, ::-1], unreadable=chunk.unreadable[:, ::-1], recorded=[]
    )
    return _outcome_of(first, chunk), _outcome_of(second, swapped)


def _play_rotations(agent: NamedAgent, opponents: Sequence[NamedAgent], schedule: Schedule, deals: slice) -> Chunk:
    """Play some deals in every rotation of the seats. The agent has seat s in seating s."""
    seats = schedule.seats
    players = [*opponents, agent]
    agent_index = len(opponents)
    first_seating = [agent_index, *np.resize(range(len(opponents)), seats - 1)]
    seatings = np.array([np.roll(first_seating, seat) for seat in range(seats)])
    return schedule.play(players, seatings, deals)


def _outcome_of(agent: NamedAgent, chunk: Chunk) -> Outcome:
    """Pick the agent's own results out of those of `_play_rotations`."""

    def in_own_seat(by_seat: Array) -> Array:
        return by_seat.diagonal(axis1=1, axis2=2).copy()

    scores = chunk.scores
    seats = scores.shape[2]
    own_scores = in_own_seat(scores)
    others_mean = (scores.sum(axis=2) - own_scores) / (seats - 1)
    is_winner = scores == scores.max(axis=2, keepdims=True)
    share_of_win = in_own_seat(is_winner) / is_winner.sum(axis=2)
    own_illegal = in_own_seat(chunk.illegal)
    counts = {"illegal": own_illegal, "opponents_illegal": chunk.illegal.sum(axis=2, dtype=np.int32) - own_illegal}
    if agent.abilities.last_replies:
        counts["unreadable"] = in_own_seat(chunk.unreadable)
    by_game = {"score": own_scores, "margin": own_scores - others_mean, "win": share_of_win}
    return Outcome(by_game, counts, events={}, recorded=chunk.recorded)


def matches_of(name: str, matches: Matches) -> dict[str, Outcome]:
    """Return one agent's matches, by the names of its opponents."""
    return {against: outcome for (agent, against), outcome in matches.items() if agent == name}


def outcomes_by_agent(matches: Matches) -> dict[str, Outcome]:
    """Return all of each agent's games as one outcome. Only in a round robin does an agent have several matches."""
    names = dict.fromkeys(name for name, _ in matches)
    return {name: Outcome.joined(list(matches_of(name, matches).values()), axis=1) for name in names}
