"""Writes the files that `evaluate` and `compare` are asked for, so that one failure loses nothing else."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from tally_agents.errors import TallyError, UnwrittenError, option
from tally_agents.evaluation.ranking import Ranking
from tally_agents.evaluation.report_contents import describe_report
from tally_agents.evaluation.results import Evaluation
from tally_agents.storage.files import user_path
from tally_agents.storage.outputs import is_figure, is_same_file, require_outputs, write_output
from tally_agents.storage.replays import make_replay


def checked_outputs(**files: str | Path | None) -> dict[str, Path]:
    """Return the paths of the files that were named, by their kinds, or raise an error if one must not be written."""
    outputs = {kind: user_path(file) for kind, file in files.items() if file is not None}
    require_outputs(outputs)
    return outputs


def refuse_same_file(outputs: Mapping[str, Path], replies: str | Path | None) -> None:
    """Refuse an output that would replace the file of replies."""
    for kind, path in outputs.items():
        if replies is not None and is_same_file(path, user_path(replies)):
            raise TallyError(f"{option(kind)} and {option('replies')} name the same file, {path}")


def write_evaluation_files(result: Evaluation, outputs: Mapping[str, Path]) -> Evaluation:
    """Write an evaluation's files, and return its result, which then says how many games any replay holds.

    Args:
        result: The evaluation.
        outputs: The paths of any of `record`, `csv`, `scores` and `report`. They are written in the order given, so
            put `record` first for the report to mention the replay.

    Raises:
        UnwrittenError: Some files could not be written. The others were, and the error holds the result.
    """
    failures = []
    for kind, path in outputs.items():
        try:
            if kind == "record":
                replay = make_replay(result.rules, result.deal_seed, result.recorded)
                write_output(path, replay.text() + "\n")
                result = replace(result, recorded_games=len(replay.games))
            elif kind == "csv":
                write_output(path, result.to_csv())
            elif kind == "scores":
                write_output(path, result.every_game_csv())
            else:
                write_report(result, path)
        except TallyError as error:
            failures.append(str(error))
        except MemoryError:
            failures.append(f"cannot write {path}: there is not enough memory")
    if failures:
        raise UnwrittenError("; ".join(failures), result)
    return result


def write_report(result: Evaluation | Ranking, path: Path) -> None:
    """Write the HTML report, or a figure for a paper if the file's suffix asks for one.

    Raises:
        UnwrittenError: The file could not be written. The error holds the result.
    """
    from tally_agents.reporting.html_report import html_page  # Matplotlib is slow to import

    try:
        if is_figure(path):
            result.figure(path)
        else:
            write_output(path, html_page(describe_report(result)))
    except TallyError as error:
        raise UnwrittenError(str(error), result) from error
