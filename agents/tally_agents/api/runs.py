"""Run folders side by side: their learning curves, and `tally compare`."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tally_agents.api.configs import game_of, load_config
from tally_agents.api.loading import Trust, resolve
from tally_agents.api.plans import stored_yardstick
from tally_agents.core.config import Config
from tally_agents.core.progress import progress_bar
from tally_agents.core.seeds import HELD_OUT_SEED
from tally_agents.errors import TallyError
from tally_agents.evaluation.curves import Curves, levels
from tally_agents.evaluation.ranking import Ranked, Ranking, described
from tally_agents.storage.files import user_path
from tally_agents.storage.runs import Run
from tally_agents.storage.settings import flattened
from tally_env.core.checks import whole_number

# Settings that do not make two runs different experiments.
INCIDENTAL = {"seed", "device", "threads", "evaluation.every", "evaluation.games", "evaluation.keep"}


class Group(NamedTuple):
    """Runs that differ only by seed."""

    config: Config
    runs: list[Run]


def held_out_score(run: Run, games: int, trust: Trust) -> float:
    """The result of a run's best checkpoint, on deals that had no part in choosing it."""
    yardstick = stored_yardstick(load_config(run.config_file), trust, run.folder)
    return yardstick.measure(resolve(run.folder, trust).build(yardstick.game, 0), games, HELD_OUT_SEED).mean


def learning_curves(groups: Mapping[str, Sequence[Run]], trust: Trust) -> list[Curves]:
    """One chart for each setting that the groups were evaluated in during training."""
    charts: dict[str, Curves] = {}
    for name, runs in groups.items():
        config, curves = load_config(runs[0].config_file), [curve for run in runs if (curve := run.curve())]
        if not curves:
            continue
        setting = str((game_of(config).options, _measure_of(config)))
        if setting not in charts:
            try:
                yardstick = stored_yardstick(config, trust, runs[0].folder)
                charts[setting] = Curves(yardstick.label, {}, levels(yardstick, config.evaluation.games))
            except TallyError as error:  # its opponent is gone, or may not be loaded
                warnings.warn(f"the learning curve of {name} has no reference levels: {error}", stacklevel=1)
                charts[setting] = Curves("Evaluation", {}, {})
        charts[setting].lines[name] = curves
    return list(charts.values())


def compare_runs(folders: Iterable[str | Path], games: int, trust: Trust) -> tuple[Ranking, dict[str, list[Run]]]:
    """Rank finished runs by setting. Returns each group's runs too, by its name."""
    games, groups = whole_number("games", games, 2), _grouped(_finished(folders))
    if len({_measure_of(group.config) for group in groups}) > 1:
        raise TallyError("these runs are of different games, objectives or evaluation.against: compare them apart")
    label = stored_yardstick(groups[0].config, trust, groups[0].runs[0].folder).label
    rows, runs = [], {}
    with progress_bar("Evaluating", sum(len(group.runs) for group in groups), show=True) as bar:
        for group, changes in zip(groups, _differences([group.config for group in groups]), strict=True):
            scores = []
            for run in group.runs:
                scores.append(held_out_score(run, games, trust))
                bar.advance(1)
            rows.append(Ranked.of(described(changes) or "all runs", changes, scores))
            runs[rows[-1].name] = group.runs
    ranking = Ranking.of(label, games, rows)
    return ranking, {row.name: runs[row.name] for row in ranking.groups}


def _measure_of(config: Config) -> tuple[str, str, bool]:
    """What a run's evaluations measure."""
    plays_to_win = bool(config.self_play and config.self_play.objective == "win")
    return config.game, config.evaluation.against or game_of(config).yardstick, plays_to_win


def _finished(folders: Iterable[str | Path]) -> list[Run]:
    runs = []
    for folder in {user_path(folder).resolve(): user_path(folder) for folder in folders}.values():
        if not (run := Run(folder)).exists():
            raise TallyError(f"{folder} is not a run folder: it lacks run.json or config.yaml")
        done, total = max(run.curve(), default=0), load_config(run.config_file).total_timesteps
        if done >= total:
            runs.append(run)
        else:
            warnings.warn(f"{folder} is left out: it has not finished its {total:,} steps", stacklevel=1)
    if not runs:
        raise TallyError("none of these runs has finished")
    return runs


def _settings(config: Config) -> dict[str, Any]:
    return {key: value for key, value in flattened(config.in_use()).items() if key not in INCIDENTAL}


def _grouped(runs: list[Run]) -> list[Group]:
    groups: dict[str, Group] = {}
    seen: dict[tuple[str, int], Run] = {}
    for run in runs:
        config = load_config(run.config_file)
        key = str(sorted(_settings(config).items()))
        if (twin := seen.setdefault((key, config.seed), run)) is run:
            groups.setdefault(key, Group(config, [])).runs.append(run)
        else:
            warnings.warn(f"{run.folder} is left out: it has the settings and seed of {twin.folder}", stacklevel=1)
    return list(groups.values())


def _differences(configs: list[Config]) -> list[dict[str, Any]]:
    """Each config's settings that differ. An algorithm's own are named only where runs of that algorithm differ."""
    settings = [_settings(config) for config in configs]

    def differs(key: str) -> bool:
        section = key.partition(".")[0]
        peers = [one for one in settings if one["algorithm"] == section] or settings
        return len({str(one.get(key)) for one in peers}) > 1

    return [{key: value for key, value in one.items() if differs(key)} for one in settings]
