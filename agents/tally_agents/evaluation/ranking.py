"""Settings ranked over their seeds by the interquartile mean (Agarwal and others, 2021)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tally_agents.evaluation.figures import Figures, Interval, Sheet, Tabular
from tally_agents.evaluation.statistics import FEW_SEEDS, bootstrap_interval, interquartile_mean


@dataclass(frozen=True, repr=False, eq=False)
class Ranked(Figures):
    name: str
    changes: dict[str, Any]  # the settings that set it apart
    runs: int
    iqm: float
    ci95: Interval
    scores: list[float]  # one for each seed

    @classmethod
    def of(cls, name: str, changes: dict[str, Any], scores: Sequence[float]) -> "Ranked":
        array = np.array(scores)
        return cls(
            name, changes, len(array), float(interquartile_mean(array)), bootstrap_interval(array), array.tolist()
        )


@dataclass(frozen=True, repr=False)
class Ranking(Tabular):
    merit: str
    games: int
    groups: list[Ranked]  # best first

    @classmethod
    def of(cls, merit: str, games: int, groups: Sequence[Ranked]) -> "Ranking":
        return cls(merit, games, sorted(groups, key=lambda group: -group.iqm))

    def to_dict(self) -> dict[str, Any]:
        return {"version": 1} | vars(self)

    def sheets(self) -> list[Sheet]:
        cells = [["Setting", "IQM", "95% interval", "Seeds"]]
        for group in self.groups:
            changes = described(group.changes)
            name = group.name if changes in ("", group.name) else f"{group.name}: {changes}"
            interval = "{:,.1f} to {:,.1f}".format(*group.ci95) if group.ci95 else ""
            cells.append([name, f"{group.iqm:,.1f}", interval, str(group.runs)])
        too_few = min(group.runs for group in self.groups) < FEW_SEEDS
        note = "IQM: interquartile mean over seeds." + f" Under {FEW_SEEDS} seeds, an interval is too narrow." * too_few
        return [Sheet(f"{self.merit} on {self.games:,} held-out games", cells, note)]


def described(settings: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key}={f'{value:.4g}' if isinstance(value, float) else value}" for key, value in settings.items()
    )
