"""One agent's results over a schedule of deals. Every array here has one entry a deal, the unit of sampling."""

from typing import NamedTuple

import numpy as np

from tally_agents.evaluation.play import Entrant, Schedule, Watcher
from tally_agents.progress import Bar
from tally_env.jit import Array


class Outcome(NamedTuple):
    scores: Array
    illegal: int
    bonuses: int = 0  # Tally Fifteen: games in which the deck ran out
    margins: Array | None = None  # Tens: score less the others' mean
    wins: Array | None = None  # Tens: a shared win counts its share

    @property
    def merit(self) -> Array:
        """What agents are compared by."""
        return self.scores if self.margins is None else self.margins


def alone(entrant: Entrant, schedule: Schedule, bar: Bar | None = None, watcher: Watcher | None = None) -> Outcome:
    scores, bonuses, illegal = np.empty(schedule.deals), 0, 0
    for chunk in schedule.play([entrant], np.zeros((1, 1), int), watcher):
        scores[chunk.deals] = chunk.scores.ravel()
        bonuses += int((chunk.games["drawn"] == chunk.games["pack"]).sum())
        illegal += int(chunk.illegal.sum())
        if bar:
            bar.advance(len(chunk.scores))
    return Outcome(scores, illegal, bonuses)


def against(
    entrant: Entrant, opponent: Entrant, schedule: Schedule, bar: Bar | None = None, watcher: Watcher | None = None
) -> Outcome:
    """Each deal is played with the entrant in every seat in turn, and the opponent in the rest."""
    (scores, margins, wins), illegal, seats = np.empty((3, schedule.deals)), 0, schedule.seats
    for chunk in schedule.play([opponent, entrant], np.eye(seats, dtype=int), watcher):
        winners = chunk.scores == chunk.scores.max(axis=2, keepdims=True)
        own = chunk.scores.trace(axis1=1, axis2=2)
        scores[chunk.deals] = own / seats
        margins[chunk.deals] = (own - (chunk.scores.sum(axis=(1, 2)) - own) / (seats - 1)) / seats
        wins[chunk.deals] = (winners / winners.sum(axis=2, keepdims=True)).trace(axis1=1, axis2=2) / seats
        illegal += int(chunk.illegal.trace(axis1=1, axis2=2).sum())
        if bar:
            bar.advance(len(own))
    return Outcome(scores, illegal, margins=margins, wins=wins)


def pooled(outcomes: list[Outcome]) -> Outcome:
    """An agent's mean results over its matches in a round robin."""
    scores, margins, wins = np.array([(o.scores, o.margins, o.wins) for o in outcomes]).mean(axis=0)
    return Outcome(scores, sum(outcome.illegal for outcome in outcomes), margins=margins, wins=wins)


def ratings(matches: dict[tuple[str, str], Outcome], names: list[str]) -> dict[str, Array]:
    """Ratings, in points a game, whose differences best fit the pairs' margins by least squares. They sum to zero."""
    return {
        name: np.sum([matches[name, o].merit - matches[o, name].merit for o in names if o != name], axis=0)
        / (2 * len(names))
        for name in names
    }
