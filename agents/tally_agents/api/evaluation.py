"""`evaluate`: loads the agents that the user names, plays their matches, and writes the files that were asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tally_agents.api.evaluation_setup import (
    DEFAULT_GAMES,
    Agents,
    agent_factories,
    by_name,
    make_schedule,
    resolve_agents,
    resolve_baseline,
    sampled_by_name,
)
from tally_agents.api.lineup import Lineup, choose_lineup, resolve_opponents
from tally_agents.api.loading import Playable
from tally_agents.api.result_files import checked_outputs, refuse_same_file, write_evaluation_files
from tally_agents.api.run_curves import learning_curve_plots
from tally_agents.api.trust import Importable, Trust
from tally_agents.compiled.threads import allowing_threads, usable_cores
from tally_agents.console.compiling import compiling_shown
from tally_agents.errors import offering_the_other_game
from tally_agents.evaluation.chunks import keeping_partial_result
from tally_agents.evaluation.results import Evaluation
from tally_agents.evaluation.tournament import Tournament
from tally_agents.storage.runs import Run

DEFAULT_LIMIT_FOR_PRECISION = 1_000_000  # games
DEFAULT_LIMIT_UNTIL_DECIDED = 100_000  # lower, because between equal agents a run goes on to its limit


@offering_the_other_game()
def evaluate(
    agents: Agents,
    game: str | None = None,
    *,
    games: int | None = None,
    seed: int = 0,
    against: Playable | Sequence[Playable] | None = None,
    baseline: Playable | None = None,
    precision: float | None = None,
    until_decided: bool = False,
    sample: bool | None = None,
    csv: str | Path | None = None,
    scores: str | Path | None = None,
    record: str | Path | None = None,
    report: str | Path | None = None,
    replies: str | Path | None = None,
    allow_pickle: bool = False,
    allow_import: Importable = False,
    progress: bool = False,
    **env_options: Any,
) -> Evaluation:
    """Play every agent on the same deals, and say which is better. By default the fast heuristics play too.

    If the evaluation is interrupted or an agent fails, the files are written for the games that have finished. The
    exception then has that result as its `partial`, which is None if no game counts yet. If a file cannot be written,
    the other files still are, and the error has the evaluation as its `result`.

    Args:
        agents: Anything that `load` takes, or agent objects. Give one agent, a list, or a dict by name.
        game: The game's name. The default is the game of the first run among the agents, or else `fifteen`. The
            game's options default in the same way.
        games: How many games each agent plays, or each pair of agents in a round robin. The number is rounded up so
            that every deal is played from every seat. The default is 10,000. With `precision` or `until_decided`,
            this is a limit, and its default is 1,000,000 or 100,000.
        seed: Chooses the deals. No seed gives deals that `train` uses, or that an environment gives for an ordinary
            seed. An environment that is reset with the result's `deal_seed` deals the same games.
        against: In Tens, the agent that fills the other seats, or a list with an agent for each of them, clockwise. By
            default a single agent meets `greedy`, and several agents play a round robin.
        baseline: The agent that all the others are paired with, in place of the heuristics. It plays too, if it is not
            among `agents`. With `"none"`, only `agents` play.
        precision: Play until every interval's half-width is at most this: in points in Tally Fifteen, and as a share
            of wins in Tens.
        until_decided: Play until one of two agents is shown to be better. They are the two that are named, or one and
            its baseline or opponent. Between equal agents, at most 5% of such runs end with a verdict.
        sample: Whether the trained policies among `agents` sample their actions, or play their likeliest ones. By
            default, only those that were trained without masks sample. Opponents always follow that default.
        csv: A file for the results as CSV, with a row for each agent.
        scores: A file for the result of every game as CSV.
        record: A file in which to save each match's first 100 games, for `tally play` to show. The result's
            `recorded_games` says how many it holds.
        report: A file for an HTML page with charts, or for a figure as .pdf, .svg or .png.
        replies: A JSON Lines file that keeps every language model's replies. A reply that is in it is not asked for
            again, so a run that was killed carries on where it stopped.
        allow_pickle: The same as for `load`.
        allow_import: The same as for `load`.
        progress: Show a progress bar on standard error.
        env_options: Options of the game, such as `board_size` or `num_players`.
    """
    outputs = checked_outputs(record=record, csv=csv, scores=scores, report=report)
    refuse_same_file(outputs, replies)
    trust = Trust(allow_pickle, allow_import)
    specs = by_name(agents)
    named = resolve_agents(specs, trust, sample)
    chosen_baseline = resolve_baseline(baseline, specs, named, trust, sample)
    if games is None:
        games = _default_games(precision, until_decided)
    schedule = make_schedule(game, {**named, **(chosen_baseline or {})}.values(), env_options, games, seed)
    schedule = replace(schedule, is_recorded=record is not None)
    chosen_opponents = resolve_opponents(against, env_options, schedule.game, trust)
    lineup = choose_lineup(named, chosen_baseline, chosen_opponents, schedule.game, precision, until_decided)

    factories, opponents = agent_factories(lineup.agents, schedule, lineup.opponents, replies)
    tournament = Tournament(factories, opponents, schedule, lineup.question, sampled_by_name(lineup.agents))
    finish = partial(_finish, lineup=lineup, trust=trust, outputs=outputs)

    def partial_result() -> Evaluation | None:
        return finish(tournament.result(complete=False)) if tournament.finished_deals else None

    with keeping_partial_result(partial_result), compiling_shown(progress), allowing_threads(usable_cores()):
        result = tournament.play(progress)
    return finish(result)


def _default_games(precision: float | None, until_decided: bool) -> int:
    if precision is not None:
        return DEFAULT_LIMIT_FOR_PRECISION
    return DEFAULT_LIMIT_UNTIL_DECIDED if until_decided else DEFAULT_GAMES


def _finish(result: Evaluation, lineup: Lineup, trust: Trust, outputs: Mapping[str, Path]) -> Evaluation:
    """Complete a result from what the agents' sources tell, and write its files."""
    runs = {name: [Run(source.run.absolute())] for name, source in lineup.agents.items() if source.run}
    result = replace(
        result,
        learning_curves=partial(learning_curve_plots, runs, trust),
        sampled_opponents=tuple(name for name, source in lineup.opponents.items() if source.samples),
    )
    with keeping_partial_result(lambda: result):  # a report takes long enough to be interrupted
        return write_evaluation_files(result, outputs)
