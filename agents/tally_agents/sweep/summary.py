"""Rank a sweep's settings over their seeds (Agarwal and others, 2021), and write what it found."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich.table import Table

from tally_agents.api.configs import game_of
from tally_agents.evaluation.curves import Curves
from tally_agents.evaluation.figures import Figures, Interval, text_table
from tally_agents.evaluation.statistics import FEW_SEEDS, bootstrap_interval, interquartile_mean
from tally_agents.storage.files import write_atomically
from tally_agents.storage.runs import Run
from tally_agents.storage.settings import flattened
from tally_agents.sweep.state import State, Trial


@dataclass(frozen=True, repr=False, eq=False)
class Ranked(Figures):
    name: str
    changes: dict[str, Any]  # to the base config
    iqm: float
    ci95: Interval
    scores: list[float]  # one for each seed


@dataclass(frozen=True)
class Summary:
    merit: str
    games: int
    ranking: list[Ranked]  # best first

    def to_dict(self) -> dict[str, Any]:
        return {"version": 1} | vars(self)

    def __rich__(self) -> Table:
        cells = [["Setting", "IQM", "95% interval", "Seeds"]]
        for row in self.ranking:
            changes = (f"\n  {key} {f'{x:.3g}' if isinstance(x, float) else x}" for key, x in row.changes.items())
            interval = "{:,.1f} to {:,.1f}".format(*row.ci95) if row.ci95 else ""
            cells.append([row.name + "".join(changes), f"{row.iqm:,.1f}", interval, str(len(row.scores))])
        too_few = min(len(row.scores) for row in self.ranking) < FEW_SEEDS
        note = "IQM: interquartile mean over seeds." + f" Under {FEW_SEEDS} seeds, an interval is too narrow." * too_few
        return text_table(f"{self.merit} on {self.games:,} held-out games", cells, note)


def summarise(state: State, folder: Path) -> Summary:
    """Write `summary.json`, `curves.svg` and `best.yaml`."""
    groups: dict[str, list[Trial]] = {}
    for trial in state.seeds:
        if trial.status == "finished":
            groups.setdefault(trial.setting, []).append(trial)
    ranking = sorted((_row(state, name, trials) for name, trials in groups.items()), key=lambda row: -row.iqm)
    game, lines = game_of(state.base), {}
    for row in ranking:
        curves = [Run(folder / "trials" / trial.name).curve() for trial in groups[row.name]]
        steps = sorted(set.intersection(*map(set, curves)))
        lines[row.name] = {step: float(interquartile_mean(np.array([c[step] for c in curves]))) for step in steps}
    summary = Summary(game.merit, state.settings.games, ranking)
    best = state.config(groups[ranking[0].name][0]).model_copy(update={"seed": state.base.seed})
    write_atomically(folder / "curves.svg", Curves(game, state.base.evaluation.games, lines).chart(", IQM over seeds"))
    write_atomically(folder / "best.yaml", best.to_yaml())
    write_atomically(folder / "summary.json", json.dumps(summary.to_dict(), indent=2) + "\n")
    return summary


def _row(state: State, name: str, trials: list[Trial]) -> Ranked:
    scores, config = np.array([trial.score for trial in trials]), flattened(state.config(trials[0]).model_dump())
    changes = {key: config.get(key, value) for key, value in state.changes(trials[0]).items()}
    return Ranked(name, changes, float(interquartile_mean(scores)), bootstrap_interval(scores), scores.tolist())
