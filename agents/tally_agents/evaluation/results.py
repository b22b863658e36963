"""The outcome of an evaluation, as JSON, CSV and a table."""

import csv
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tally_agents.core.game import Game
from tally_agents.evaluation.figures import (
    Figures,
    Interval,
    Sheet,
    Tabular,
    as_text,
    interval_note,
    plus_minus,
    rate_range,
)
from tally_env.core.types import Array


@dataclass(frozen=True, repr=False, eq=False)
class Margin(Figures):
    margin: float
    margin_ci95: Interval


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
    versus: dict[str, Margin] | None

    def entries(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in super().entries().items():
            if key == "shares":
                found |= value
            elif key == "ci95" or getattr(self, key.removesuffix("_ci95")) is not None:
                found[key] = value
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
            rows[0], key=lambda key: key in ("illegal_rate", "opponents_illegal")
        )  # a newer column moves no older one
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

    def cells(self) -> list[list[str]]:
        """The table as text, headings first."""
        rows = [self._cells(agent) for agent in self.agents]
        return [list(rows[0]), *(list(row.values()) for row in rows)]

    def _cells(self, agent: AgentResult) -> dict[str, str]:
        cells = {"Agent": agent.name, "Score": plus_minus(agent.mean, agent.ci95, ",.1f")}
        if agent.margin is not None and agent.win_rate is not None:
            cells["Margin"] = plus_minus(agent.margin, agent.margin_ci95, "+,.1f")
            cells["Wins"] = rate_range(agent.win_rate, agent.win_rate_ci95)
        if agent.rating is not None:  # the ratings say the same as the differences, and the table is wide enough
            cells["Rating"] = plus_minus(agent.rating, agent.rating_ci95, "+,.1f")
        elif agent.difference is not None:
            cells[f"vs {self.baseline}"] = plus_minus(agent.difference, agent.difference_ci95, "+,.1f")
        for key, rate in self.rules.scoring.rates.items():
            cells[rate.heading] = f"{agent.shares[key]:.1%}"
        if self.optimum:
            cells["Of optimum"] = f"{agent.mean / self.optimum:.2%}"
        cells["Illegal"] = f"{agent.illegal:,}"
        if any(other.illegal for other in self.agents):
            cells["Games with illegal"] = f"{agent.illegal_rate:.1%}"
        if any(other.opponents_illegal for other in self.agents):
            cells["Opponents' illegal"] = f"{agent.opponents_illegal:,}"
        return cells

    def pairs(self) -> list[list[str]]:
        """A round robin's margins: the row's agent at a table of the column's."""
        names = [agent.name for agent in self.agents]
        table = [["Agent", *names]]
        for agent in self.agents:
            margins = {name: plus_minus(m.margin, m.margin_ci95, "+,.1f") for name, m in (agent.versus or {}).items()}
            table.append([agent.name, *(margins.get(name, "") for name in names)])
        return table

    def sheets(self) -> list[Sheet]:
        versus = [Sheet("Margin against a table of", self.pairs())] if self.is_round_robin else []
        return [Sheet(self.title, self.cells(), self.note), *versus]
