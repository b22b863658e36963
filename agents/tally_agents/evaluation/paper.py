"""Figures for a paper: as wide as a page's text, with fonts that publishers accept. This loads Matplotlib."""

import io
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tally_agents.core.marker import FIGURE_MARKER
from tally_agents.evaluation import charts
from tally_agents.evaluation.plots import Intervals, Lines, Plot

WIDTH = 6.5  # inches
TEXT_LINE, GAP, AXIS = 0.135, 0.1, 0.6  # inches: for a line of text, between two names, and for the x axis
LINES_HEIGHT = 2.4
STYLE = charts.STYLE | {"font.size": 8, "pdf.fonttype": 42, "savefig.dpi": 300, "svg.hashsalt": FIGURE_MARKER}
# With no date in it, the same result gives the same file.
METADATA: dict[str, dict[str, str | None]] = {
    "pdf": {"Creator": FIGURE_MARKER, "CreationDate": None},
    "svg": {"Creator": FIGURE_MARKER, "Date": None},
    "png": {"Software": FIGURE_MARKER},
}


class PaperFigure(Figure):
    """It keeps its style when its owner saves it, and shows in a notebook without pyplot."""

    @matplotlib.rc_context(STYLE)
    def savefig(self, *args: Any, **options: Any) -> None:
        super().savefig(*args, **options)

    def content(self, kind: str, **options: Any) -> bytes:
        """As a file of this kind."""
        file = io.BytesIO()
        self.savefig(file, format=kind, metadata=METADATA[kind], **options)
        return file.getvalue()

    def _repr_png_(self) -> bytes:
        return self.content("png", dpi=120)


@matplotlib.rc_context(STYLE)
def figure_of(plots: Sequence[Plot]) -> PaperFigure:
    """One plot under another."""
    heights = [_height(plot) for plot in plots]
    figure = PaperFigure((WIDTH, sum(heights)), layout="constrained")
    parts = figure.subfigures(len(plots), height_ratios=heights, squeeze=False)[:, 0]
    for part, plot in zip(parts, plots, strict=True):
        axes = part.subplots()
        if isinstance(plot, Lines):
            handles, names = charts.draw_lines(axes, plot), charts.legend_names(plot)
            axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        else:
            _draw_intervals(axes, plot)
    return figure


def _height(plot: Plot) -> float:
    names = [*plot.lines, *plot.levels] if isinstance(plot, Lines) else list(plot.rows)
    lines = [len(charts.wrapped(name)) for name in names]
    if isinstance(plot, Lines):
        return max(LINES_HEIGHT, AXIS + TEXT_LINE * sum(lines) + GAP / 2 * len(names))
    return AXIS + TEXT_LINE + (TEXT_LINE * max(lines) + GAP) * len(names)


def _draw_intervals(axes: Axes, plot: Intervals) -> None:
    for row, (name, figure) in enumerate(plot.rows.items()):
        samples = plot.samples.get(name, [])
        axes.plot(samples, [row] * len(samples), "|", color=charts.GREY, markersize=8, markeredgewidth=0.6)
        axes.plot([figure.low, figure.high], [row, row], color="black", linewidth=1.2)
        axes.plot(figure.mean, row, "o", color=charts.BLUE, markeredgecolor="black", markersize=4.5)
    for (name, level), dashes in zip(plot.levels.items(), cycle(charts.DASHES)):
        axes.axvline(level, color=charts.GREY, linestyle=dashes, linewidth=1)
        axes.text(level, 1.01, name, transform=axes.get_xaxis_transform(), color=charts.GREY, ha="center", va="bottom")
    axes.set_yticks(range(len(plot.rows)), ["\n".join(charts.wrapped(name)) for name in plot.rows])
    axes.set(xlabel=f"{plot.label}, with 95% intervals", ylim=(len(plot.rows) - 0.5, -0.5))
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.grid(axis="x", alpha=0.3)
