"""One agent's results over a schedule of deals, which are the unit of sampling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tally_agents.core.agents import Entrant
from tally_agents.core.progress import Bar
from tally_agents.evaluation.play import Schedule, Watcher
from tally_env.core.types import Array


class Outcome(NamedTuple):
    by_game: dict[str, Array]  # `score`, and at a table `margin` and `win`: each has shape (deals, games on a deal)
    illegal: int
    illegal_rate: float  # the share of games with an illegal action
    rates: dict[str, float]  # in a solitaire, the game's own
    opponents_illegal: int | None = None  # at a table: in all the other seats together

    @property
    def scores(self) -> Array:
        """The mean on each deal, like the three below."""
        scores = self.by_game["score"]
        return scores[:, 0] if scores.shape[1] == 1 else scores.mean(axis=1)

    @property
    def margins(self) -> Array | None:
        """The score less the others' mean."""
        return self.by_game["margin"].mean(axis=1) if "margin" in self.by_game else None

    @property
    def wins(self) -> Array | None:
        """A shared win counts its share."""
        return self.by_game["win"].mean(axis=1) if "win" in self.by_game else None

    @property
    def merit(self) -> Array:
        """What agents are compared by."""
        return self.scores if (margins := self.margins) is None else margins


def alone(entrant: Entrant, schedule: Schedule, bar: Bar | None = None, watcher: Watcher | None = None) -> Outcome:
    scores, illegal, spoilt = np.empty((schedule.deals, 1)), 0, 0
    counts = dict.fromkeys(schedule.game.scoring.rates, 0)
    for chunk in schedule.play([entrant], np.zeros((1, 1), int), watcher):
        scores[chunk.deals] = chunk.scores[:, 0]
        for key, rate in schedule.game.scoring.rates.items():
            counts[key] += int(rate.happened(chunk.games).sum())
        illegal += int(chunk.illegal.sum())
        spoilt += int(np.count_nonzero(chunk.illegal))
        if bar:
            bar.advance(len(chunk.scores))
    rates = {key: count / schedule.deals for key, count in counts.items()}
    return Outcome({"score": scores}, illegal, spoilt / schedule.deals, rates)


def against(entrant: Entrant, opponents: Sequence[Entrant], schedule: Schedule, bar: Bar | None = None) -> Outcome:
    """Each deal is played with the entrant in every seat in turn. Clockwise from it sit the opponents, or the one."""
    seats, (scores, margins, wins) = schedule.seats, np.empty((3, schedule.deals, schedule.seats))
    table = [len(opponents), *np.resize(range(len(opponents)), seats - 1)]
    seatings = np.array([np.roll(table, seat) for seat in range(seats)])
    illegal = spoilt = all_illegal = 0
    for chunk in schedule.play([*opponents, entrant], seatings):
        winners = chunk.scores == chunk.scores.max(axis=2, keepdims=True)
        own = scores[chunk.deals] = _own(chunk.scores)
        margins[chunk.deals] = own - (chunk.scores.sum(axis=2) - own) / (seats - 1)
        wins[chunk.deals] = _own(winners) / winners.sum(axis=2)
        illegal += int(_own(chunk.illegal).sum())
        spoilt += int(np.count_nonzero(_own(chunk.illegal)))
        all_illegal += int(chunk.illegal.sum())
        if bar:
            bar.advance(len(own))
    by_game = {"score": scores, "margin": margins, "win": wins}
    return Outcome(by_game, illegal, spoilt / scores.size, {}, all_illegal - illegal)


def _own(by_seat: Array) -> Array:
    """The entrant's entries: in seating s it has seat s."""
    return by_seat.diagonal(axis1=1, axis2=2)


def pooled(outcomes: list[Outcome]) -> Outcome:
    """An agent's results over its matches in a round robin."""
    by_game = {key: np.hstack([outcome.by_game[key] for outcome in outcomes]) for key in outcomes[0].by_game}
    illegal = sum(outcome.illegal for outcome in outcomes)
    illegal_rate = float(np.mean([outcome.illegal_rate for outcome in outcomes]))
    return Outcome(by_game, illegal, illegal_rate, {}, sum(outcome.opponents_illegal or 0 for outcome in outcomes))


def rating(name: str, matches: dict[tuple[str, str], Outcome], names: list[str]) -> Array:
    """In points a game. The ratings sum to zero, and their differences fit the pairs' margins by least squares."""
    leads = [matches[name, other].merit - matches[other, name].merit for other in names if other != name]
    return np.sum(leads, axis=0) / (2 * len(names))
