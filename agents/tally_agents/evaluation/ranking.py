"""Settings ranked over their seeds by the interquartile mean (Agarwal and others, 2021)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tally_agents.core.schema import typed
from tally_agents.core.scoring import STALLS
from tally_agents.errors import option
from tally_agents.evaluation.curves import Curve, Curves, over_seeds
from tally_agents.evaluation.figures import Figures, Interval, Sheet, Tabular, estimate_of
from tally_agents.evaluation.plots import Intervals, Plot
from tally_agents.evaluation.statistics import FEW_SEEDS, Estimate, bootstrap_interval, interquartile_mean


class HeldOut(NamedTuple):
    """One run's results."""

    score: float  # at a table, its wins in percent
    figures: Mapping[str, float]  # those of a `Measure`
    folder: str
    curve: Curve


@dataclass(frozen=True, repr=False, eq=False)
class Ranked(Figures):
    name: str
    changes: dict[str, Any]  # the settings that set it apart
    runs: int
    iqm: float
    ci95: Interval
    scores: list[float]  # one for each seed
    illegal_rate: float  # the share of all its runs' games with an illegal action
    stall_rate: float  # and of those that were cut off
    margin: float | None  # at a table: the interquartile mean of that
    margin_ci95: Interval
    folders: list[str]
    curve: dict[str, list[float]]  # its evaluations during training: see `over_seeds`

    @property
    def estimate(self) -> Estimate:
        return estimate_of(self.iqm, self.ci95)

    @classmethod
    def of(cls, name: str, changes: dict[str, Any], runs: Sequence[HeldOut]) -> "Ranked":
        scores = np.array([run.score for run in runs])
        margins = np.array([run.figures["margin"] for run in runs if "margin" in run.figures])
        illegal, stalled = (
            float(np.mean([run.figures.get(key, 0) for run in runs])) for key in ("illegal_rate", STALLS)
        )
        iqm, ci95 = _over_seeds(scores)
        margin, margin_ci95 = _over_seeds(margins) if len(margins) else (None, None)
        folders, curve = [run.folder for run in runs], over_seeds([run.curve for run in runs if run.curve])
        return cls(
            name, changes, len(runs), iqm, ci95, scores.tolist(), illegal, stalled, margin, margin_ci95, folders, curve
        )


def _over_seeds(scores: Any) -> tuple[float, Interval]:
    return float(interquartile_mean(scores)), bootstrap_interval(scores)


@dataclass(frozen=True, repr=False)
class Ranking(Tabular):
    """What `compare` returns. `groups` has the figures of each setting, as in `tally compare --json`."""

    merit: str
    games: int
    groups: list[Ranked]  # best first
    sample: bool = False  # whether the policies drew their actions
    curves: Callable[[], list[Curves]] = field(default=list)  # with reference levels, which take a while to measure

    @classmethod
    def of(cls, merit: str, games: int, groups: Sequence[Ranked], sample: bool = False) -> "Ranking":
        return cls(merit, games, sorted(groups, key=lambda group: -group.iqm), sample)

    def to_dict(self) -> dict[str, Any]:
        return {"version": 1} | {key: getattr(self, key) for key in ("merit", "games", "groups", "sample")}

    @property
    def is_by_wins(self) -> bool:
        return self.groups[0].margin is not None

    @property
    def title(self) -> str:
        return f"{self.merit} on {self.games:,} held-out games" + ", with sampled actions" * self.sample

    @property
    def caveats(self) -> str:
        caveats = ""
        if min(group.runs for group in self.groups) < FEW_SEEDS:
            caveats += f" Under {FEW_SEEDS} seeds, an interval is too narrow."
        if any(group.stall_rate for group in self.groups) and not self.sample:
            sampling = option("sample", True)
            caveats += f" A policy whose likeliest move is illegal stalls: {sampling} plays it as it was trained."
        return caveats

    def beside(self) -> dict[str, list[str]]:
        """The columns that follow the ranking figure."""
        columns = {}
        if self.is_by_wins:
            columns["Margin"] = [f"{one.margin:+,.1f} {_ends(one.margin_ci95, '({})')}".strip() for one in self.groups]
        columns["Seeds"] = [str(group.runs) for group in self.groups]
        for heading, key in (("Games with illegal", "illegal_rate"), ("Stalled", STALLS)):
            if any(group[key] for group in self.groups):
                columns[heading] = [f"{group[key]:.1%}" for group in self.groups]
        return columns

    def sheets(self) -> list[Sheet]:
        cells = [["Setting", "IQM", "95% interval", *self.beside()]]
        for group, *beside in zip(self.groups, *self.beside().values(), strict=True):
            changes = described(group.changes)
            name = group.name if changes in ("", group.name) else f"{group.name}: {changes}"
            cells.append([name, f"{group.iqm:,.1f}", _ends(group.ci95), *beside])
        return [Sheet(self.title, cells, f"IQM: interquartile mean over seeds.{self.caveats}")]

    def plots(self) -> list[Plot]:
        rows = {group.name: group.estimate for group in self.groups}
        seeds = {group.name: group.scores for group in self.groups}
        ranking = Intervals(f"{self.merit}: each seed, and their IQM", rows, samples=seeds)
        return [ranking, *(plot for curves in self.curves() for plot in curves.plots())]


def _ends(interval: Interval, form: str = "{}") -> str:
    return form.format("{:,.1f} to {:,.1f}".format(*interval)) if interval else ""


def described(settings: Mapping[str, Any]) -> str:
    """No number is rounded, so different settings never get one name."""
    return ", ".join(f"{key}={spelt(value)}" for key, value in settings.items())


def spelt(value: Any) -> str:
    if isinstance(value, str) and typed(value, str) != value:
        return repr(value)  # text that looks like a number
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
