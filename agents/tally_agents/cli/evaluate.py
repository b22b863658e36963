"""The `tally evaluate` command."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

import tally_agents
from tally_agents.cli import options
from tally_agents.cli.show_result import compute_and_show


def evaluate(
    agents: options.Agents,
    game: options.Game = None,
    games: Annotated[
        int | None,
        Option(
            help="How many games each agent plays, or each pair of agents in a round robin. The default is 10,000. "
            "With --precision or --until-decided this is an upper limit, and the default is 1,000,000 or 100,000."
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        Option(
            metavar="AGENT|none",
            help="Compare every agent with this one, instead of with the heuristics. "
            "With none, only the agents that you name play.",
        ),
    ] = None,
    precision: Annotated[
        float | None,
        Option(
            help="Play until every 95% interval is within ± this value. "
            "It is in points in Tally Fifteen, and a win rate such as 0.01 in Tens.",
        ),
    ] = None,
    until_decided: Annotated[
        bool, Option("--until-decided", help="Play until one of two agents is shown to be better.")
    ] = False,
    seed: options.Seed = 0,
    players: options.Players = None,
    against: options.Against = None,
    rounds: options.Rounds = None,
    sample: options.Sample = None,
    board_size: options.BoardSize = None,
    suits: options.Suits = None,
    as_json: options.Json = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write the table as CSV.")] = None,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="Save the first 100 games of each match, to watch in `tally play`.")
    ] = None,
    scores: Annotated[Path | None, Option(metavar="FILE", help="Write every game's result as CSV.")] = None,
    report: options.Report = None,
    replies: options.Replies = None,
    allow_pickle: options.AllowPickle = False,
    allow_import: options.AllowImport = False,
) -> None:
    """Compare agents on the same deals, and say which is better."""
    env_options = options.given(num_players=players, rounds=rounds, board_size=board_size, suits=suits)
    compute = partial(
        tally_agents.evaluate,
        agents,
        game,
        games=games,
        seed=seed,
        against=against,
        baseline=baseline,
        precision=precision,
        until_decided=until_decided,
        sample=sample,
        csv=csv,
        scores=scores,
        record=record,
        report=report,
        replies=replies,
        allow_pickle=allow_pickle,
        allow_import=allow_import,
        progress=True,
        **env_options,
    )
    compute_and_show(compute, [csv, scores, record, report], as_json)
