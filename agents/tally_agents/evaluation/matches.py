"""Plays a chunk of one match, and keeps the outcome of each of its games.

A match is one agent's games on all the deals of a schedule, alone or against one set of opponents. A deal is the unit
of sampling. In a multi-player game the agent plays each deal once from every seat, and the mean over those games is one
sample.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tally_agents.core.agents import NamedAgent, PlayedGame
from tally_agents.evaluation.play import Chunk, Schedule, StepCallback
from tally_env.core.types import Array


class Outcome(NamedTuple):
    """One agent's games.

    Attributes:
        by_game: The agent's `score` in each game, and in a multi-player game also its `margin` and its `win`. Each
            array has the shape (deals, games on a deal).
        illegal: How many illegal actions the agent played.
        games_with_illegal: In how many games it played one.
        events: In a single-player game, the number of games in which each of the game's `Scoring.rates` happened.
        opponents_illegal: In a multi-player game, the illegal actions of all the other seats together.
        unreadable: For a language model, how many of its illegal actions were replies with no move in them.
        recorded: The games that are kept for a replay.
    """

    by_game: dict[str, Array]
    illegal: int
    games_with_illegal: int
    events: dict[str, int]
    opponents_illegal: int | None = None
    unreadable: int | None = None
    recorded: Sequence[PlayedGame] = ()

    @classmethod
    def joined(cls, parts: Sequence["Outcome"], axis: int = 0) -> "Outcome":
        """Join the outcomes of a match's chunks. With `axis=1`, join those of several matches on the same deals."""
        first = parts[0]
        if len(parts) == 1:
            return first

        def total(name: str) -> Any:
            return None if getattr(first, name) is None else sum(getattr(part, name) for part in parts)

        return cls(
            by_game={key: np.concatenate([part.by_game[key] for part in parts], axis) for key in first.by_game},
            illegal=total("illegal"),
            games_with_illegal=total("games_with_illegal"),
            events={key: sum(part.events[key] for part in parts) for key in first.events},
            opponents_illegal=total("opponents_illegal"),
            unreadable=total("unreadable"),
            recorded=[game for part in parts for game in part.recorded],
        )

    @property
    def games(self) -> int:
        """The number of games."""
        return self.by_game["score"].size

    @property
    def illegal_rate(self) -> float:
        """The share of the games in which the agent played an illegal action."""
        return self.games_with_illegal / self.games

    @property
    def rates(self) -> dict[str, float]:
        """The share of the games in which each of the `events` happened."""
        return {key: count / self.games for key, count in self.events.items()}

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
    return Outcome(
        by_game={"score": chunk.scores[:, 0]},
        illegal=int(chunk.illegal.sum()),
        games_with_illegal=int(np.count_nonzero(chunk.illegal)),
        events={key: int(rate.happened(chunk.games).sum()) for key, rate in schedule.game.scoring.rates.items()},
        unreadable=int(chunk.unreadable.sum()) if agent.abilities.last_replies else None,
        recorded=chunk.recorded,
    )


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
    return Outcome(
        by_game={"score": own_scores, "margin": own_scores - others_mean, "win": share_of_win},
        illegal=int(own_illegal.sum()),
        games_with_illegal=int(np.count_nonzero(own_illegal)),
        events={},
        opponents_illegal=int(chunk.illegal.sum() - own_illegal.sum()),
        unreadable=int(in_own_seat(chunk.unreadable).sum()) if agent.abilities.last_replies else None,
        recorded=chunk.recorded,
    )


def matches_of(name: str, matches: Matches) -> dict[str, Outcome]:
    """Return one agent's matches, by the names of its opponents."""
    return {against: outcome for (agent, against), outcome in matches.items() if agent == name}


def outcomes_by_agent(matches: Matches) -> dict[str, Outcome]:
    """Return all of each agent's games as one outcome. Only in a round robin does an agent have several matches."""
    names = dict.fromkeys(name for name, _ in matches)
    return {name: Outcome.joined(list(matches_of(name, matches).values()), axis=1) for name in names}
