"""`compare`: plays finished runs on held-out deals, and ranks their settings over seeds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tally_agents.api.configs import config_of_run, game_of, load_config
from tally_agents.api.games import DEFAULT_GAME, GAMES
from tally_agents.api.loading import Spec, require_a_policy, resolve, stored_name
from tally_agents.api.plans import evaluator_of, stored_evaluator
from tally_agents.api.result_files import checked_outputs, write_report
from tally_agents.api.run_curves import learning_curve_plots
from tally_agents.api.run_groups import FinishedRun, RunGroup, group_runs, opponent_of
from tally_agents.api.trust import Importable, Trust
from tally_agents.console.progress import progress_bar
from tally_agents.core.config import Config
from tally_agents.core.game import Game
from tally_agents.core.sources import Source
from tally_agents.envs.seeds import HELD_OUT_SEED
from tally_agents.errors import TallyError, option
from tally_agents.evaluation.evaluator import Evaluator
from tally_agents.evaluation.ranking import SAMPLED, GroupResult, HeldOut, Ranking
from tally_agents.sb3.zip_spec import zip_spec
from tally_agents.storage.files import printable
from tally_agents.storage.runs import Run
from tally_env.core.checks import whole_number

Runs = Spec | Iterable[Spec]


def compare(
    runs: Runs | Mapping[str, Runs] | Mapping[str | None, Runs],
    *,
    games: int = 10_000,
    sample: bool | None = None,
    against: str | Path | None = None,
    report: str | Path | None = None,
    allow_pickle: bool = False,
    allow_import: Importable = False,
    progress: bool = False,
) -> Ranking:
    """Rank training settings over their seeds, on deals that had no part in training.

    Args:
        runs: Finished runs or Stable-Baselines3 `.zip` files. In a list, the runs that differ only by seed form a
            group. A dict gives each group's label and its runs, and any runs under the key None are grouped as in a
            list.
        games: How many games each run plays. The number is rounded up so that every deal is played from every seat.
        sample: The same as for `evaluate`.
        against: In Tens, the agent that fills the other seats. The default is the runs' own `evaluation.against`.
        report: A file for an HTML page with charts, or for a figure as .pdf, .svg or .png.
        allow_pickle: The same as for `load`.
        allow_import: The same as for `load`.
        progress: Show a progress bar on standard error.
    """
    labelled_runs = _with_labels(runs)
    outputs = checked_outputs(report=report)
    opponent = None if against is None else stored_name(against)
    games = whole_number("games", games, 2)
    trust = Trust(allow_pickle, allow_import)
    ranking = _rank_groups(group_runs(labelled_runs), games, trust, sample, opponent, progress)
    if outputs:
        write_report(ranking, outputs["report"])
    return ranking


def ranking_evaluator(config: Config, trust: Trust, source: object, against: str | None = None) -> Evaluator:
    """Make the evaluator that ranks finished runs. In a multi-player game it ranks by wins, whatever their objective.

    Args:
        config: The config of one of the runs.
        trust: What may be loaded for an opponent.
        source: Where the config came from, for error messages.
        against: An opponent to use in place of the config's.
    """
    if against is None:
        return replace(stored_evaluator(config, trust, source), by_wins=True)
    game = game_of(config)
    if game.seats == 1:
        raise TallyError(f"{game.title} has no opponents, so it takes no {option('against')}")
    evaluation = config.evaluation.model_copy(update={"against": against})
    return replace(evaluator_of(config.model_copy(update={"evaluation": evaluation}), trust), by_wins=True)


def evaluate_run(run: Run, evaluator: Evaluator, games: int, trust: Trust, sample: bool | None = None) -> HeldOut:
    """Measure a run's best checkpoint on held-out deals, which had no part in choosing it."""
    result = _evaluate_policy(resolve(run.folder, trust, sample), run.folder, evaluator, games)
    return result._replace(curve=run.curve())


def _evaluate_policy(source: Source, spec: Spec, evaluator: Evaluator, games: int) -> HeldOut:
    measure = evaluator.measure(source.build(evaluator.game, 0), games, HELD_OUT_SEED)
    metrics = measure.metrics | {SAMPLED: float(source.samples)}
    return HeldOut(measure.objective.mean, metrics, folder=str(spec), curve={})


def _with_labels(runs: Runs | Mapping[str, Runs] | Mapping[str | None, Runs]) -> list[tuple[str | None, Spec]]:
    """List each run with its label, which is None if it has none."""
    by_label = runs.items() if isinstance(runs, Mapping) else [(None, runs)]
    labelled_runs: list[tuple[str | None, Spec]] = []
    for label, one_or_more in by_label:
        if isinstance(one_or_more, Iterable) and not isinstance(one_or_more, str):
            specs = list(one_or_more)
        else:
            specs = [one_or_more]
        if not specs:
            raise TallyError("name at least one run" + ("" if label is None else f" for {label!r}"))
        labelled_runs += [(None if label is None else printable(label), spec) for spec in specs]
    return labelled_runs


def _rank_groups(
    groups: Sequence[RunGroup], games: int, trust: Trust, sample: bool | None, against: str | None, progress: bool
) -> Ranking:
    members = [member for group in groups for member in group.members]
    zips = {member.spec: resolve(member.spec, trust, sample) for member in members if not member.config}
    config_source, config = _common_config(members, zips, against)
    if sample:
        require_a_policy(zips.get(member.spec) or resolve(member.spec, trust) for member in members)
    evaluator = ranking_evaluator(config, trust, config_source, against)
    for source in zips.values():
        source.build(evaluator.game, 0)  # so that a bad zip fails before any games are played
    evaluator.require_memory(games)

    group_results = []
    with progress_bar("Evaluating", len(members), progress) as bar:
        for group in groups:
            results = []
            for member in group.members:
                if member.config:
                    results.append(evaluate_run(Run(Path(member.spec)), evaluator, games, trust, sample))
                else:
                    results.append(_evaluate_policy(zips[member.spec], member.spec, evaluator, games))
                bar.advance(1)
            group_results.append(GroupResult.of(group.name, group.changes, results))
    ranking = Ranking.of(evaluator.label, evaluator.games_played(games), group_results, bool(sample))
    return replace(ranking, learning_curves=partial(learning_curve_plots, _run_folders(ranking), trust))


def _run_folders(ranking: Ranking) -> dict[str, list[Run]]:
    """Return the runs of each group that has any. A zip is left out, because it has no learning curve."""
    runs: dict[str, list[Run]] = {}
    for group in ranking.groups:
        for folder in group.folders:
            run = Run(Path(folder).absolute())
            if run.exists():
                runs.setdefault(group.name, []).append(run)
    return runs


def _common_config(
    members: Sequence[FinishedRun], zips: Mapping[Spec, Source], against: str | None
) -> tuple[Spec, Config]:
    """Return the run or zip whose config all the members are evaluated under, and that config.

    Members that differ in their game, or in their opponent when `against` chooses none, are refused.
    """
    configs = [(member.spec, member.config) for member in members if member.config]
    if not configs:
        spec = next((spec for spec, source in zips.items() if source.made_for), members[0].spec)
        configs = [_config_for_zip(spec, zips[spec])]

    games = [game_of(config) for _, config in configs]
    games += [source.made_for for source in zips.values() if source.made_for]
    for game in games:
        if game.description != games[0].description:
            both = f"{_in_a_sentence(games[0])} and {_in_a_sentence(game)}"
            raise TallyError(f"these runs are of different games, {both}: compare each game's runs separately")
    opponents = {opponent_of(config) for _, config in configs}
    if against is None and len(opponents) > 1:
        raise TallyError(f"these runs differ in evaluation.against: choose one opponent with {option('against')}")
    return configs[0]


def _config_for_zip(spec: Spec, source: Source) -> tuple[Spec, Config]:
    """Choose a config when only zips are compared, and return it after the run or zip that it comes from.

    The first choice is the config of the run folder that holds the zip. The next is the game that the zip records, and
    the last is the first game whose spaces fit its model.
    """
    saved = zip_spec(spec)
    if saved and (run := Run(saved.path.parent)).exists():
        config = config_of_run(run)
        if not source.made_for or source.made_for.description == game_of(config).description:
            return run.folder, config
    if source.made_for:
        return spec, load_config({"game": source.made_for.name, "env": source.made_for.options})
    from tally_agents.sb3.zips import fits

    fitting = (name for name, game in GAMES.items() if fits(spec, game()))
    return spec, load_config({"game": next(fitting, DEFAULT_GAME)})


def _in_a_sentence(game: Game) -> str:
    """Describe a game with its options, as in `Tens with 2 players`."""
    return game.description.replace(",", " with", 1)
