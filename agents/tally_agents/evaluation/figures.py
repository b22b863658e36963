"""Results as typed objects, and as text."""

from dataclasses import dataclass, fields
from typing import Any

from rich.table import Table
from rich.text import Text

from tally_agents.evaluation.statistics import FEW_DEALS

Interval = list[float] | None  # the low and high ends at 95%; None if there was only one sample


@dataclass(frozen=True, repr=False, eq=False)
class Figures(dict[str, Any]):
    """A dataclass that is also the dict of its fields, so it suits mypy, `json` and pandas alike."""

    def __post_init__(self) -> None:
        self.update(self.entries())

    def entries(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def plus_minus(mean: float, interval: Interval, style: str) -> str:
    """A figure, and how far its interval reaches above it."""
    return f"{mean:{style}}" + (f" ± {interval[1] - mean:{style.lstrip('+')}}" if interval else "")


def rate_range(rate: float, interval: Interval) -> str:
    """A rate with the ends of its interval, which is lopsided near 0 and 1."""
    return f"{rate:.1%}" + (f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})" if interval else "")


def interval_note(deals: int) -> str:
    too_few = f" With only {deals} deal(s), rare events may not have shown: play more games." * (deals < FEW_DEALS)
    return "± is a 95% interval." + too_few


def text_table(title: str, cells: list[list[str]], caption: str = "") -> Table:
    """A Rich table in which no text is read as markup, and only the first column is ever folded."""
    table = Table(title=Text(title), caption=Text(caption), min_width=len(title))
    for i, heading in enumerate(cells[0]):
        table.add_column(Text(heading), justify="right" if i else "left", overflow="fold", no_wrap=i > 0)
    for row in cells[1:]:
        table.add_row(*(Text("".join(c if c.isprintable() or c == "\n" else "?" for c in cell)) for cell in row))
    return table
