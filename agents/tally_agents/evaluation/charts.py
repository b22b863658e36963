"""Charts as SVG. Importing this module loads Matplotlib."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from tally_agents.evaluation.statistics import interquartile_mean
from tally_env.core.types import Array

WIDTH = 8  # inches
GREY = "#6b7580"
# Names stay text: a dollar sign starts no formula, and the browser's fonts draw any script.
STYLE: Any = {"svg.fonttype": "none", "text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return text.getvalue()[text.getvalue().index("<svg") :]


def _short(name: str, room: int = 28) -> str:
    return name if len(name) <= room else "…" + name[1 - room :]


@matplotlib.rc_context(STYLE)
def intervals(label: str, rows: Mapping[str, tuple[float, float, float]], mark: tuple[str, float] | None) -> str:
    """A dot for each (mean, low, high), and a dashed line at the mark."""
    figure = Figure((WIDTH, 0.9 + 0.32 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for place, (mean, low, high) in enumerate(rows.values()):
        axes.errorbar(mean, place, xerr=[[mean - low], [high - mean]], fmt="o", linewidth=2.5)
    if mark:
        axes.axvline(mark[1], color=GREY, linestyle="--")
        axes.text(mark[1], 1, mark[0], transform=axes.get_xaxis_transform(), ha="center", va="bottom")
    axes.set_yticks(range(len(rows)), [_short(name) for name in rows])
    axes.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    return _svg(figure)


@matplotlib.rc_context(STYLE)
def histograms(label: str, samples: Mapping[str, Array]) -> str:
    """One histogram under another, over the same bins. Those are a multiple of ten wide, as scores tend to be."""
    low, high = min(s.min() for s in samples.values()), max(s.max() for s in samples.values())
    width = 10 * max(1, np.ceil((high - low) / 600))
    edges = np.arange(low // width, high // width + 2) * width
    figure = Figure((WIDTH, 0.6 + 0.65 * len(samples)), layout="constrained")
    panels = figure.subplots(len(samples), sharex=True, squeeze=False)[:, 0]
    for place, (axes, (name, values)) in enumerate(zip(panels, samples.items(), strict=True)):
        axes.stairs(np.histogram(values, edges)[0], edges, fill=True, color=f"C{place}")
        axes.set_ylabel(_short(name), rotation=0, ha="right", va="center")
        axes.set_yticks([])
    panels[-1].set_xlabel(label)
    return _svg(figure)


@matplotlib.rc_context(STYLE)
def curves(label: str, lines: Mapping[str, Sequence[Mapping[float, float]]], levels: Mapping[str, float]) -> str:
    """Learning curves, with dashed reference levels. Several seeds give their interquartile mean, and their range."""
    figure = Figure((WIDTH, 3.8), layout="constrained")
    axes, handles = figure.subplots(), []
    for seeds in lines.values():
        steps = sorted({step for curve in seeds for step in curve})
        values = np.array([np.interp(steps, list(curve), list(curve.values())) for curve in seeds])
        handles += axes.plot(steps, interquartile_mean(values, axis=0), marker=".")
        axes.fill_between(
            steps, values.min(axis=0), values.max(axis=0), color=handles[-1].get_color(), alpha=0.15, lw=0
        )
    for level, dashes in zip(levels.values(), ("--", ":", "-."), strict=False):
        handles.append(axes.axhline(level, color=GREY, linestyle=dashes, linewidth=1))
    figure.legend(handles, [_short(name) for name in (*lines, *levels)], loc="outside right upper", frameon=False)
    axes.set(xlabel="Training steps", ylabel=label, xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    return _svg(figure)
