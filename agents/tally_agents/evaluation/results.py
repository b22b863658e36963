"""The outcome of an evaluation, as JSON, CSV and a table."""

import csv
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tally_agents.core.game import Game
from tally_agents.core.scoring import STALLS, Rate
from tally_agents.evaluation.curves import Curves
from tally_agents.evaluation.figures import (
    UNREADABLE,
    Figures,
    Interval,
    Sheet,
    Tabular,
    as_text,
    counted,
    estimate_of,
    interval_note,
    plus_minus,
    rate_range,
)
from tally_agents.evaluation.plots import Intervals, Plot
from tally_env.core.types import Array

# These come last in a CSV file, so that they move no older column.
LAST_COLUMNS = ("illegal_rate", "opponents_illegal", "win_difference", "unreadable", STALLS)


@dataclass(frozen=True, repr=False, eq=False)
class Versus(Figures):
    """An agent's results at a table of one other."""

    margin: float | None
    margin_ci95: Interval
    win_rate: float | None
    win_rate_ci95: Interval


@dataclass(frozen=True, repr=False, eq=False)
class AgentResult(Figures):
    """One agent's figures. One that does not apply is None as an attribute, and missing as a key."""

    name: str
    mean: float
    ci95: Interval
    margin: float | None  # at a table: the score less the others' mean
    margin_ci95: Interval
    win_rate: float | None
    win_rate_ci95: Interval
    shares: dict[str, float | None]  # in a solitaire: the game's own rates and `share_of_optimum`, each a key
    difference: float | None  # from the baseline, paired by deal
    difference_ci95: Interval
    illegal: int
    illegal_rate: float  # the share of games with an illegal action
    opponents_illegal: int | None  # at a table: in all the other seats together
    rating: float | None  # in a round robin
    rating_ci95: Interval
    versus: dict[str, Versus] | None
    win_difference: float | None  # at a table: in the win rate, from the baseline
    win_difference_ci95: Interval
    unreadable: int | None = None  # for a language model: those of its illegal actions that were unreadable replies

    def entries(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in super().entries().items():
            if key == "shares":
                found |= {name: share for name, share in value.items() if name != STALLS}
            elif key == "ci95" or getattr(self, key.removesuffix("_ci95")) is not None:
                found[key] = value
        if STALLS in self.shares:  # last, so that it moves no older key
            found[STALLS] = self.shares[STALLS]
        return found


@dataclass(frozen=True, repr=False)
class Evaluation(Tabular):
    """What `evaluate` returns. `agents` has the figures of each agent, as in `tally evaluate --json`."""

    rules: Game
    seed: int
    games: int
    agents: list[AgentResult]
    against: str | None = None  # who filled the other seats; None in a solitaire or a round robin
    baseline: str | None = None  # the best heuristic, from which `difference` is measured
    scores: dict[str, Array] = field(default_factory=dict, repr=False)  # by agent, one for each deal
    runs: dict[str, Path] = field(default_factory=dict, repr=False)  # the agents that are run folders
    matches: dict[tuple[str, str], dict[str, Array]] = field(default_factory=dict, repr=False)  # see `every_game`
    curves: Callable[[], list[Curves]] = field(default=list, repr=False)  # of those runs; they take a while to draw up

    @property
    def game(self) -> str:
        return self.rules.name

    @property
    def options(self) -> dict[str, Any]:
        return self.rules.options

    @property
    def optimum(self) -> float | None:
        return self.rules.scoring.optimum

    @property
    def is_round_robin(self) -> bool:
        return self.rules.seats > 1 and self.against is None

    def to_dict(self) -> dict[str, Any]:
        keys = ("game", "options", "seed", "games", "agents", "against", "baseline", "optimum", "note")
        return {"version": 1} | {key: getattr(self, key) for key in keys}

    def to_csv(self) -> str:
        """One row an agent. An interval takes two columns."""
        rows = []
        for agent in self.agents:
            row = {}
            for key, value in agent.items():
                if key.endswith("ci95"):
                    row[f"{key}_low"], row[f"{key}_high"] = value or (None, None)
                elif key != "versus":
                    row[key] = as_text(value) if isinstance(value, str) else value
            rows.append(row)
        text = io.StringIO()
        columns = sorted(
            dict.fromkeys(key for row in rows for key in row), key=lambda key: key.startswith(LAST_COLUMNS)
        )
        writer = csv.DictWriter(text, columns)
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()

    def every_game(self) -> dict[str, Array]:
        """Columns with an entry for each game, as `pandas.DataFrame` takes them.

        They are `agent`, `deal` and `score`, and at a table also `against`, `seat`, `margin` and `win`.
        """
        parts: list[dict[str, Any]] = []
        for (name, against), figures in self.matches.items():
            deals, seats = np.indices(figures["score"].shape)
            labels = {"agent": np.full(deals.shape, name, object), "deal": deals}
            if self.rules.seats > 1:
                labels |= {"against": np.full(deals.shape, against, object), "seat": seats}
            parts.append(labels | figures)
        return {key: np.concatenate([np.ravel(part[key]) for part in parts]) for key in parts[0]}

    def every_game_csv(self) -> str:
        columns, text = self.every_game(), io.StringIO()
        cells = (map(as_text, column) if column.dtype == object else column.tolist() for column in columns.values())
        writer = csv.writer(text)
        writer.writerow(columns)
        writer.writerows(zip(*cells, strict=True))
        return text.getvalue()

    @property
    def title(self) -> str:
        opponent = [f"against {self.against}"] if self.against else []
        return ", ".join([self.rules.description, *opponent]) + f": {self.games:,} games, seed {self.seed}"

    @property
    def note(self) -> str:
        """What stands under the table."""
        optimum = f" The optimum is {self.optimum:,.2f}." if self.optimum else ""
        return interval_note(self.games // self.rules.seats) + optimum

    @property
    def ranked(self) -> list[AgentResult]:
        """At a table, those who won most first. In a solitaire, as they were named."""
        return sorted(self.agents, key=lambda agent: -(agent.win_rate or 0))

    @property
    def rates_shown(self) -> dict[str, Rate]:
        has_stalls = any(agent.shares.get(STALLS) for agent in self.agents)
        return {key: rate for key, rate in self.rules.scoring.rates.items() if key != STALLS or has_stalls}

    def cells(self) -> list[list[str]]:
        """The table as text, headings first."""
        rows = [self._cells(agent) for agent in self.ranked]
        return [list(rows[0]), *(list(row.values()) for row in rows)]

    def _cells(self, agent: AgentResult) -> dict[str, str]:
        cells = {"Agent": agent.name}
        if agent.win_rate is not None:
            cells["Wins"] = rate_range(agent.win_rate, agent.win_rate_ci95)
        if agent.win_difference is not None and not self.is_round_robin:
            cells[f"vs {self.baseline}"] = plus_minus(agent.win_difference, agent.win_difference_ci95, "+.1%")
        cells["Score"] = plus_minus(agent.mean, agent.ci95, ",.1f")
        if agent.margin is not None:
            cells["Margin"] = plus_minus(agent.margin, agent.margin_ci95, "+,.1f")
        elif agent.difference is not None:
            cells[f"vs {self.baseline}"] = plus_minus(agent.difference, agent.difference_ci95, "+,.1f")
        if agent.rating is not None:
            cells["Rating"] = plus_minus(agent.rating, agent.rating_ci95, "+,.1f")
        for key, rate in self.rates_shown.items():
            cells[rate.heading] = f"{agent.shares[key]:.1%}"
        if self.optimum:
            cells["Of optimum"] = f"{agent.mean / self.optimum:.2%}"
        cells["Illegal"] = f"{agent.illegal:,}"
        if any(other.unreadable is not None for other in self.agents):
            cells[UNREADABLE] = counted(agent.unreadable)
        if any(other.illegal for other in self.agents):
            cells["Games with illegal"] = f"{agent.illegal_rate:.1%}"
        if any(other.opponents_illegal for other in self.agents):
            cells["Opponents' illegal"] = f"{agent.opponents_illegal:,}"
        return cells

    def pairs(self) -> list[list[str]]:
        """A round robin's margins: the row's agent at a table of the column's."""
        return self._head_to_head(lambda one: plus_minus(one.margin or 0, one.margin_ci95, "+,.1f"))

    def wins_by_pair(self) -> list[list[str]]:
        """The same for its wins."""
        return self._head_to_head(lambda one: rate_range(one.win_rate or 0, one.win_rate_ci95))

    def _head_to_head(self, cell: Callable[[Versus], str]) -> list[list[str]]:
        names = [agent.name for agent in self.ranked]
        table = [["Agent", *names]]
        for agent in self.ranked:
            versus = agent.versus or {}
            table.append([agent.name, *(cell(versus[name]) if name in versus else "" for name in names)])
        return table

    def sheets(self) -> list[Sheet]:
        sheets = [Sheet(self.title, self.cells(), self.note)]
        if self.is_round_robin:
            sheets += [Sheet("Wins at a table of", self.wins_by_pair()), Sheet("Margin at a table of", self.pairs())]
        return sheets

    def plots(self) -> list[Plot]:
        if self.rules.seats == 1:
            best_first = sorted(self.agents, key=lambda agent: -agent.mean)
            scores = {agent.name: estimate_of(agent.mean, agent.ci95) for agent in best_first}
            ranking = Intervals("Mean score", scores, {"optimum": self.optimum} if self.optimum else {})
        else:
            wins = {agent.name: (agent["win_rate"], agent.win_rate_ci95) for agent in self.ranked}
            ranking = wins_plot(wins, self.rules.seats, self.against)
        return [ranking, *(plot for curves in self.curves() for plot in curves.plots())]


def wins_plot(wins: Mapping[str, tuple[float, Interval]], seats: int, against: str | None) -> Intervals:
    rows = {name: estimate_of(rate, interval, scale=100) for name, (rate, interval) in wins.items()}
    return Intervals(f"Games won against {against or 'the others'} (%)", rows, {"equal share": 100 / seats})
