"""Rank a sweep's settings over their seeds, and write what it found."""

import json
from pathlib import Path

from tally_agents.api.loading import Trust
from tally_agents.api.plans import yardstick_of
from tally_agents.api.runs import learning_curves
from tally_agents.evaluation.ranking import Ranked, Ranking
from tally_agents.storage.files import write_atomically
from tally_agents.storage.runs import Run
from tally_agents.storage.settings import flattened
from tally_agents.sweep.state import State, Trial


def summarise(state: State, folder: Path, trust: Trust) -> Ranking:
    """Write `summary.json`, `curves.svg` and `best.yaml`."""
    groups: dict[str, list[Trial]] = {}
    for trial in state.seeds:
        if trial.status == "finished":
            groups.setdefault(trial.setting, []).append(trial)
    rows = [_row(state, name, trials) for name, trials in groups.items()]
    ranking = Ranking.of(yardstick_of(state.base, trust).label, state.settings.games, rows)
    runs = {row.name: [Run(folder / "trials" / trial.name) for trial in groups[row.name]] for row in ranking.groups}
    best = state.config(groups[ranking.groups[0].name][0]).model_copy(update={"seed": state.base.seed})
    summary = {"version": 1, "merit": ranking.merit, "games": ranking.games, "ranking": ranking.groups}
    write_atomically(folder / "curves.svg", learning_curves(runs, trust)[0].chart())
    write_atomically(folder / "best.yaml", best.to_yaml())
    write_atomically(folder / "summary.json", json.dumps(summary, indent=2) + "\n")
    return ranking


def _row(state: State, name: str, trials: list[Trial]) -> Ranked:
    config = flattened(state.config(trials[0]).model_dump())
    changes = {key: config.get(key, value) for key, value in state.changes(trials[0]).items()}
    return Ranked.of(name, changes, [trial.score for trial in trials if trial.score is not None])
