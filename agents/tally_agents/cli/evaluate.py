"""`tally evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import tally_agents
from tally_agents.cli import options
from tally_agents.storage.files import require_writable, write_atomically


def evaluate(
    agents: options.Agents,
    game: Annotated[str | None, Option(help="fifteen or tens. By default a run's own, else fifteen.")] = None,
    games: options.Games = 10_000,
    seed: options.Seed = 0,
    players: Annotated[int | None, Option(help="Tens: seats at the table, 2 to 8.")] = None,
    against: Annotated[str | None, Option(metavar="AGENT", help="Tens: who fills the other seats.")] = None,
    board_size: options.BoardSize = None,
    suits: options.Suits = None,
    as_json: options.Json = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write the table as CSV.")] = None,
    record: Annotated[Path | None, Option(metavar="FILE", help="Save games for tally play to show.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write one HTML page with charts.")] = None,
    allow_pickle: options.AllowPickle = False,
) -> None:
    """Compare agents on the same deals."""
    for path in filter(None, (csv, report)):
        require_writable(path)
    chosen = options.given(against=against, record=record, num_players=players, board_size=board_size, suits=suits)
    result = tally_agents.evaluate(
        agents, game, games=games, seed=seed, allow_pickle=allow_pickle, progress=True, **chosen
    )
    options.show(result, as_json)
    if csv:
        write_atomically(csv, result.to_csv())
    if report:
        from tally_agents.api.evaluation import learning_curves
        from tally_agents.evaluation.report import html_report

        write_atomically(report, html_report(result, learning_curves(result.runs)))
