"""One agent's results over a schedule of deals. Every array here has one entry a deal, the unit of sampling."""

from typing import NamedTuple

import numpy as np

from tally_agents.core.agents import Entrant
from tally_agents.core.game import Game
from tally_agents.core.progress import Bar
from tally_agents.evaluation.play import Schedule, Watcher
from tally_agents.evaluation.statistics import Estimate, estimate
from tally_env.core.types import Agent, Array


class Outcome(NamedTuple):
    scores: Array
    illegal: int
    rates: dict[str, float]  # in a solitaire, the game's own
    margins: Array | None = None  # at a table: score less the others' mean
    wins: Array | None = None  # at a table: a shared win counts its share
    opponents_illegal: int | None = None  # at a table: in all the other seats together

    @property
    def merit(self) -> Array:
        """What agents are compared by."""
        return self.scores if self.margins is None else self.margins


def alone(entrant: Entrant, schedule: Schedule, bar: Bar | None = None, watcher: Watcher | None = None) -> Outcome:
    scores, illegal = np.empty(schedule.deals), 0
    counts = dict.fromkeys(schedule.game.rates, 0)
    for chunk in schedule.play([entrant], np.zeros((1, 1), int), watcher):
        scores[chunk.deals] = chunk.scores.ravel()
        for key, rate in schedule.game.rates.items():
            counts[key] += int(rate.happened(chunk.games).sum())
        illegal += int(chunk.illegal.sum())
        if bar:
            bar.advance(len(chunk.scores))
    return Outcome(scores, illegal, {key: count / schedule.deals for key, count in counts.items()})


def against(
    entrant: Entrant, opponent: Entrant, schedule: Schedule, bar: Bar | None = None, watcher: Watcher | None = None
) -> Outcome:
    """Each deal is played with the entrant in every seat in turn, and the opponent in the rest."""
    (scores, margins, wins), seats = np.empty((3, schedule.deals)), schedule.seats
    illegal = all_illegal = 0
    for chunk in schedule.play([opponent, entrant], np.eye(seats, dtype=int), watcher):
        winners = chunk.scores == chunk.scores.max(axis=2, keepdims=True)
        own = chunk.scores.trace(axis1=1, axis2=2)
        scores[chunk.deals] = own / seats
        margins[chunk.deals] = (own - (chunk.scores.sum(axis=(1, 2)) - own) / (seats - 1)) / seats
        wins[chunk.deals] = (winners / winners.sum(axis=2, keepdims=True)).trace(axis1=1, axis2=2) / seats
        illegal += int(chunk.illegal.trace(axis1=1, axis2=2).sum())
        all_illegal += int(chunk.illegal.sum())
        if bar:
            bar.advance(len(own))
    return Outcome(scores, illegal, {}, margins, wins, all_illegal - illegal)


def validation_score(agent: Agent, game: Game, games: int, seed: int) -> Estimate:
    """The one figure by which training and sweeps compare policies: the score, or the margin over the yardstick."""
    schedule, entrant = Schedule.of(game, seed, games), Entrant("policy", agent)
    if game.seats == 1:
        return estimate(alone(entrant, schedule).merit, game.swing)
    yardstick = Entrant(game.yardstick, game.heuristics[game.yardstick](seed=0))
    return estimate(against(entrant, yardstick, schedule).merit, game.swing)


def pooled(outcomes: list[Outcome]) -> Outcome:
    """An agent's mean results over its matches in a round robin."""
    scores, margins, wins = np.array([(o.scores, o.margins, o.wins) for o in outcomes]).mean(axis=0)
    illegal = sum(outcome.illegal for outcome in outcomes)
    return Outcome(scores, illegal, {}, margins, wins, sum(outcome.opponents_illegal or 0 for outcome in outcomes))


def rating(name: str, matches: dict[tuple[str, str], Outcome], names: list[str]) -> Array:
    """In points a game. The ratings sum to zero, and their differences fit the pairs' margins by least squares."""
    leads = [matches[name, other].merit - matches[other, name].merit for other in names if other != name]
    return np.sum(leads, axis=0) / (2 * len(names))
