"""Rank a sweep's settings over their seeds (Agarwal and others, 2021), and write what it found."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich.table import Table

from tally_agents.evaluation import charts
from tally_agents.evaluation.report import reference_levels
from tally_agents.evaluation.results import Row, text_table
from tally_agents.files import write_atomically
from tally_agents.games import GAMES
from tally_agents.runs import Run
from tally_agents.settings_files import flattened
from tally_agents.sweep.state import State, Trial
from tally_env.jit import Array

RESAMPLES = 10_000


def interquartile_mean(scores: Array) -> Array:
    """The mean of the middle half along the last axis. A score on a quartile counts in part."""
    n = scores.shape[-1]
    return np.sort(scores) @ np.diff(np.clip(np.arange(n + 1), n / 4, 3 * n / 4)) / (n / 2)


def bootstrap_interval(scores: Array) -> list[float] | None:
    """95% of the interquartile means of the seeds drawn again with replacement. One seed gives none."""
    resamples = np.random.default_rng(0).choice(scores, (RESAMPLES, len(scores)))
    return np.percentile(interquartile_mean(resamples), [2.5, 97.5]).tolist() if len(scores) > 1 else None


@dataclass(frozen=True)
class Summary:
    merit: str
    games: int
    ranking: list[Row]  # best first

    def to_dict(self) -> dict[str, Any]:
        return {"version": 1} | asdict(self)

    def __rich__(self) -> Table:
        cells = [["Setting", "IQM", "95% interval", "Seeds"]]
        for row in self.ranking:
            changes = (f"\n  {key} {f'{x:.3g}' if isinstance(x, float) else x}" for key, x in row["changes"].items())
            interval = "{:,.1f} to {:,.1f}".format(*row["ci95"]) if row["ci95"] else ""
            cells.append([row["name"] + "".join(changes), f"{row['iqm']:,.1f}", interval, str(len(row["scores"]))])
        return text_table(f"{self.merit} on {self.games:,} held-out games", cells, "IQM: interquartile mean over seeds")


def summarise(state: State, folder: Path) -> Summary:
    """Write `summary.json`, `curves.svg` and `best.yaml`."""
    groups: dict[str, list[Trial]] = {}
    for trial in state.seeds:
        if trial.status == "finished":
            groups.setdefault(trial.setting, []).append(trial)
    ranking = sorted((_row(state, name, trials) for name, trials in groups.items()), key=lambda row: -row["iqm"])
    game, lines = GAMES[state.base.game], {}
    for row in ranking:
        curves = [Run(folder / "trials" / trial.name).curve() for trial in groups[row["name"]]]
        steps = sorted(set.intersection(*map(set, curves)))
        lines[row["name"]] = steps, [float(interquartile_mean(np.array([c[step] for c in curves]))) for step in steps]
    summary = Summary(game.merit, state.settings.games, ranking)
    levels = reference_levels(game, state.base.env, state.base.evaluation.games)
    best = state.config(groups[ranking[0]["name"]][0]).model_copy(update={"seed": state.base.seed})
    write_atomically(folder / "curves.svg", charts.curves(f"{game.merit}, IQM over seeds,", lines, levels))
    write_atomically(folder / "best.yaml", best.to_yaml())
    write_atomically(folder / "summary.json", json.dumps(summary.to_dict(), indent=2) + "\n")
    return summary


def _row(state: State, name: str, trials: list[Trial]) -> Row:
    scores, config = np.array([trial.score for trial in trials]), flattened(state.config(trials[0]).model_dump())
    return {
        "name": name,
        "changes": {key: config.get(key, value) for key, value in state.changes(trials[0]).items()},
        "iqm": float(interquartile_mean(scores)),
        "ci95": bootstrap_interval(scores),
        "scores": scores.tolist(),
    }
