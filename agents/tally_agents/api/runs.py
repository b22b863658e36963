"""Run folders side by side: their learning curves, and `tally compare`."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tally_agents.api.configs import game_of, load_config
from tally_agents.api.games import DEFAULT_GAME, GAMES
from tally_agents.api.groups import groups_of
from tally_agents.api.loading import Importable, Spec, Trust, require_a_policy, resolve, stored_name
from tally_agents.api.plans import stored_yardstick, yardstick_of
from tally_agents.core.config import Config
from tally_agents.core.progress import progress_bar
from tally_agents.core.seeds import HELD_OUT_SEED
from tally_agents.errors import TallyError, keeping, option, require_extra
from tally_agents.evaluation.curves import Curves, levels
from tally_agents.evaluation.ranking import HeldOut, Ranked, Ranking
from tally_agents.evaluation.yardstick import Yardstick
from tally_agents.storage.files import printable, user_path
from tally_agents.storage.outputs import require_outputs
from tally_agents.storage.runs import Run
from tally_env.core.checks import whole_number

Runs = Spec | Iterable[Spec]


def judge_of(config: Config, trust: Trust, source: object, against: str | None = None) -> Yardstick:
    """What finished runs are ranked by. At a table that is wins, whatever they were trained for."""
    if against is None:
        return replace(stored_yardstick(config, trust, source), by_wins=True)
    if (game := game_of(config)).seats == 1:
        raise TallyError(f"{game.title} has no opponents, so it takes no {option('against')}")
    evaluation = config.evaluation.model_copy(update={"against": against})
    return replace(yardstick_of(config.model_copy(update={"evaluation": evaluation}), trust), by_wins=True)


def held_out(run: Run, judge: Yardstick, games: int, trust: Trust, sample: bool = False) -> HeldOut:
    """The results of a run's best checkpoint, on deals that had no part in choosing it."""
    measure = judge.measure(resolve(run.folder, trust, sample).build(judge.game, 0), games, HELD_OUT_SEED)
    return HeldOut(measure.objective.mean, measure.figures, str(run.folder), run.curve())


def learning_curves(groups: Mapping[str, Sequence[Run]], trust: Trust) -> list[Curves]:
    """One chart for each setting that the groups were evaluated in during training."""
    charts: dict[str, Curves] = {}
    for name, runs in groups.items():
        config, curves = load_config(runs[0].config_file), [curve for run in runs if (curve := run.curve())]
        if not curves:
            continue
        setting = str((_rules_of(config), _opponent_of(config), config.plays_to_win))
        if setting not in charts:
            try:
                yardstick = stored_yardstick(config, trust, runs[0].folder)
                charts[setting] = Curves(yardstick.label, {}, levels(yardstick, config.evaluation.games))
            except TallyError as error:  # its opponent is gone, or may not be loaded
                warnings.warn(f"the learning curve of {name} has no reference levels: {error}", stacklevel=1)
                charts[setting] = Curves("Evaluation", {}, {})
        charts[setting].lines[name] = curves
    return list(charts.values())


def compare(
    runs: Runs | Mapping[str, Runs],
    *,
    games: int = 10_000,
    sample: bool = False,
    against: str | Path | None = None,
    report: str | Path | None = None,
    allow_pickle: bool = False,
    allow_import: Importable = False,
    progress: bool = False,
) -> Ranking:
    """Rank training settings over their seeds, on deals that had no part in training.

    Args:
        runs: Finished runs or Stable-Baselines3 `.zip` files. In a list, those that differ only by seed form a group.
            A dict gives each group's label and its runs.
        games: Games for each run.
        sample: As for `evaluate`, like `report`, `allow_pickle`, `allow_import` and `progress`.
        against: Tens: who fills the other seats. By default the runs' own `evaluation.against`.
    """
    by_label = runs.items() if isinstance(runs, Mapping) else [(None, runs)]
    labelled: list[tuple[str | None, Spec]] = []
    for label, own in by_label:
        paths = list(own) if isinstance(own, Iterable) and not isinstance(own, str) else [own]
        if not paths:
            raise TallyError("name at least one run" + ("" if label is None else f" for {label!r}"))
        labelled += [(None if label is None else printable(label), path) for path in paths]
    require_outputs({} if report is None else {"report": user_path(report)})
    opponent = None if against is None else stored_name(against)
    ranking = compare_runs(labelled, games, Trust(allow_pickle, allow_import), sample, opponent, progress)
    if report is not None:
        from tally_agents.evaluation.report import write_report

        with keeping(ranking):
            write_report(ranking, user_path(report))
    return ranking


def compare_runs(
    labelled: Iterable[tuple[str | None, Spec]],
    games: int,
    trust: Trust,
    sample: bool,
    against: str | None,
    progress: bool,
) -> Ranking:
    games, groups = whole_number("games", games, 2), groups_of(labelled)
    members = [member for group in groups for member in group.members]
    (first, config), *others = [(one.path, one.config) for one in members if one.config] or [
        _setting_of(members[0].path)
    ]
    for _, other in others:
        if (theirs := _rules_of(other)) != (ours := _rules_of(config)):
            raise TallyError(f"these runs are of different games, {ours} and {theirs}: compare them apart")
        if against is None and _opponent_of(other) != _opponent_of(config):
            raise TallyError(f"these runs differ in evaluation.against: choose one opponent with {option('against')}")
    if sample:
        require_a_policy(resolve(member.path, trust) for member in members)
    judge, rows = judge_of(config, trust, first, against), []
    for member in (member for member in members if not member.config):
        resolve(member.path, trust).build(judge.game, 0)  # so that a bad one fails before any plays
    judge.require_memory(games)
    with progress_bar("Evaluating", len(members), progress) as bar:
        for group in groups:
            results = []
            for member in group.members:
                results.append(held_out(Run(member.path), judge, games, trust, sample))
                bar.advance(1)
            rows.append(Ranked.of(group.name, group.changes, results))
    ranking = Ranking.of(judge.label, games, rows, sample)
    runs = {
        row.name: [run for folder in row.folders if (run := Run(Path(folder).absolute())).exists()]
        for row in ranking.groups
    }
    return replace(ranking, curves=partial(learning_curves, {name: own for name, own in runs.items() if own}, trust))


def _setting_of(model: Path) -> tuple[Path, Config]:
    """Where zips meet if no run is among them: as in the run that holds the first, or else in its standard game."""
    if (run := Run(model.parent)).exists():
        return run.folder, load_config(run.config_file)
    require_extra("train", f"playing {model}")
    from tally_agents.sb3.zips import fits

    return model, load_config(
        {"game": next((name for name, game in GAMES.items() if fits(model, game())), DEFAULT_GAME)}
    )


def _rules_of(config: Config) -> str:
    return game_of(config).description.replace(",", " with", 1)


def _opponent_of(config: Config) -> str:
    return config.evaluation.against or game_of(config).yardstick
