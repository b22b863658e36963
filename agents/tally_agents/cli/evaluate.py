"""`tally evaluate`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import tally_agents
from tally_agents.cli import options
from tally_agents.errors import TallyError
from tally_agents.storage.files import user_path
from tally_agents.storage.outputs import is_stream, require_outputs, write_output

if TYPE_CHECKING:
    from tally_agents.api.loading import Trust
    from tally_agents.evaluation.results import Evaluation


def evaluate(
    agents: options.Agents,
    game: Annotated[str | None, Option(help="fifteen or tens. By default a run's own, else fifteen.")] = None,
    games: options.Games = 10_000,
    seed: options.Seed = 0,
    players: Annotated[int | None, Option(help="Tens: seats at the table, 2 to 8.")] = None,
    against: Annotated[
        list[str] | None, Option(metavar="AGENT", help="Tens: who fills the other seats. Give it once, or once a seat.")
    ] = None,
    rounds: Annotated[int | None, Option(help="Tens: rounds in a game, 1 to 100.")] = None,
    sample: options.Sample = False,
    board_size: options.BoardSize = None,
    suits: options.Suits = None,
    as_json: options.Json = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write the table as CSV.")] = None,
    record: Annotated[Path | None, Option(metavar="FILE", help="Save games for tally play to show.")] = None,
    scores: Annotated[Path | None, Option(metavar="FILE", help="Write every game's result as CSV.")] = None,
    report: options.Report = None,
    allow_pickle: options.AllowPickle = False,
    allow_import: options.AllowImport = False,
) -> None:
    """Compare agents on the same deals."""
    from tally_agents.api.evaluation import UnrecordedError
    from tally_agents.api.loading import Trust

    paths = options.given(csv=csv, scores=scores, record=record, report=report)
    outputs, trust = {kind: user_path(path) for kind, path in paths.items()}, Trust(allow_pickle, allow_import)
    require_outputs(outputs)
    chosen = options.given(num_players=players, rounds=rounds, board_size=board_size, suits=suits)
    chosen |= options.given(against=against, record=record, sample=sample) | trust._asdict()
    failures = []
    try:
        with options.printing_to_stderr() if record is None or not is_stream(record) else redirect_stdout(sys.stderr):
            result = tally_agents.evaluate(agents, game, games=games, seed=seed, progress=True, **chosen)
    except UnrecordedError as error:
        assert error.result
        result, failures = error.result, [str(error)]
    options.show(result, as_json)
    sys.stdout.flush()
    writers = {"csv": result.to_csv, "scores": result.every_game_csv, "report": lambda: _report(result, trust)}
    for kind, content in writers.items():
        try:
            if kind in outputs:
                write_output(outputs[kind], content())
        except TallyError as error:  # the other outputs must not be lost with it
            failures.append(str(error))
    if failures:
        raise TallyError("; ".join(failures))


def _report(result: "Evaluation", trust: "Trust") -> str:
    from tally_agents.api.runs import learning_curves
    from tally_agents.evaluation.report import html_report
    from tally_agents.storage.runs import Run

    return html_report(result, learning_curves({name: [Run(folder)] for name, folder in result.runs.items()}, trust))
