"""The outcome of an evaluation, as JSON, CSV and a table."""

import csv
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

from tally_agents.games import GAMES
from tally_env.jit import Array

Row = dict[str, Any]


def plus_minus(mean: float, interval: list[float] | None, style: str) -> str:
    """A figure with half the width of its interval."""
    return f"{mean:{style}}" + (f" ± {(interval[1] - interval[0]) / 2:{style.lstrip('+')}}" if interval else "")


def _estimate(key: str, style: str) -> Callable[[Row], str]:
    return lambda row: plus_minus(row[key], row["ci95" if key == "mean" else f"{key}_ci95"], style)


# key: heading and cell. A column shows when the rows have its key.
COLUMNS: dict[str, tuple[str, Callable[[Row], str]]] = {
    "name": ("Agent", lambda row: row["name"]),
    "mean": ("Score", _estimate("mean", ",.1f")),
    "margin": ("Margin", _estimate("margin", "+,.1f")),
    "win_rate": ("Wins", _estimate("win_rate", ".1%")),
    "rating": ("Rating", _estimate("rating", "+,.1f")),
    "difference": ("vs {baseline}", _estimate("difference", "+,.1f")),
    "bonus_rate": ("Bonus", lambda row: f"{row['bonus_rate']:.1%}"),
    "share_of_optimum": ("Of optimum", lambda row: f"{row['share_of_optimum']:.2%}"),
    "illegal": ("Illegal", lambda row: f"{row['illegal']:,}"),
}


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` returns. `agents` has one dict of figures for each agent, as in `tally evaluate --json`."""

    game: str
    options: dict[str, Any]
    seed: int
    games: int
    agents: list[Row]
    against: str | None = None  # Tens: who filled the other seats; None in a round robin
    baseline: str | None = None  # the best heuristic, from which `difference` is measured
    optimum: float | None = None
    scores: dict[str, Array] = field(default_factory=dict, repr=False)  # by agent, one for each deal
    runs: dict[str, Path] = field(default_factory=dict, repr=False)  # the agents that are run folders

    def to_dict(self) -> dict[str, Any]:
        return {"version": 1} | {key: value for key, value in vars(self).items() if key not in ("scores", "runs")}

    def to_csv(self) -> str:
        """One row an agent. An interval takes two columns."""
        rows = []
        for agent in self.agents:
            row = {}
            for key, value in agent.items():
                if key.endswith("ci95"):
                    row[f"{key}_low"], row[f"{key}_high"] = value or (None, None)
                elif key != "versus":
                    row[key] = _as_text(value) if isinstance(value, str) else value
            rows.append(row)
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()

    @property
    def title(self) -> str:
        defaults = GAMES[self.game].checked_options({})
        changed = [
            f"{key} {value}" for key, value in self.options.items() if value != defaults[key] or key == "num_players"
        ]
        changed += [f"against {self.against}"] if self.against else []
        return ", ".join([GAMES[self.game].title, *changed]) + f": {self.games:,} games, seed {self.seed}"

    def cells(self) -> list[list[str]]:
        """The table as text, headings first."""
        columns = [column for key, column in COLUMNS.items() if self.agents[0].get(key) is not None]
        if "rating" in self.agents[0] and self.baseline:  # the ratings say the same, and the table is wide enough
            columns.remove(COLUMNS["difference"])
        headings = [heading.format(baseline=self.baseline) for heading, _ in columns]
        return [headings, *([cell(row) for _, cell in columns] for row in self.agents)]

    def pairs(self) -> list[list[str]]:
        """A round robin's margins: the row's agent at a table of the column's."""
        names, cell = [row["name"] for row in self.agents], _estimate("margin", "+,.1f")
        rows = (
            [row["name"], *(cell(row["versus"][n]) if n != row["name"] else "" for n in names)] for row in self.agents
        )
        return [["Agent", *names], *rows]

    def __rich__(self) -> Group:
        optimum = f" The optimum is {self.optimum:,.2f}." if self.optimum else ""
        tables = [text_table(self.title, self.cells(), "± is a 95% interval." + optimum)]
        if "versus" in self.agents[0]:
            tables.append(text_table("Margin against a table of", self.pairs()))
        return Group(*tables)

    def __str__(self) -> str:
        cells = self.cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join([self.title, *("  ".join(map(str.rjust, row, widths)) for row in cells)])


def text_table(title: str, cells: list[list[str]], caption: str = "") -> Table:
    """A Rich table in which no text is read as markup, and only the first column is ever folded."""
    table = Table(title=Text(title), caption=Text(caption), min_width=len(title))
    for i, heading in enumerate(cells[0]):
        table.add_column(Text(heading), justify="right" if i else "left", overflow="fold", no_wrap=i > 0)
    for row in cells[1:]:
        table.add_row(*(Text("".join(c if c.isprintable() or c == "\n" else "?" for c in cell)) for cell in row))
    return table


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")) else cell
