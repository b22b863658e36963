"""The `tally compare` command."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

import tally_agents
from tally_agents.cli import options
from tally_agents.cli.show_result import compute_and_show
from tally_agents.storage.files import user_path


def compare(
    runs: Annotated[
        list[str],
        Argument(
            metavar="[LABEL=]RUN...",
            help="Finished run folders, or Stable-Baselines3 .zip files. Runs that differ only in their seed form a "
            "group. To choose the groups yourself, give their runs the same LABEL.",
        ),
    ],
    games: Annotated[int, Option(help="How many games each run plays, on deals that it was not trained on.")] = 10_000,
    sample: options.Sample = None,
    against: Annotated[str | None, Option(metavar="AGENT", help="Tens: the opponent in every other seat.")] = None,
    as_json: options.Json = False,
    report: options.Report = None,
    allow_pickle: options.AllowPickle = False,
    allow_import: options.AllowImport = False,
) -> None:
    """Compare training settings, each trained with several seeds."""
    runs_by_label: dict[str | None, list[str]] = {}
    for label, run in map(_split_label, runs):
        runs_by_label.setdefault(label, []).append(run)
    compute = partial(
        tally_agents.compare,
        runs_by_label,
        games=games,
        sample=sample,
        against=against,
        report=report,
        allow_pickle=allow_pickle,
        allow_import=allow_import,
        progress=True,
    )
    compute_and_show(compute, [report], as_json)


def _split_label(argument: str) -> tuple[str | None, str]:
    """Split `LABEL=RUN` into its label and its run. The label is None if the argument has none.

    A label can hold an equals sign, as in `rate=0.1=runs/a`, and so can a folder's name. So the argument is split at
    the first sign that is followed by a run that exists, or else at the last sign.
    """
    splits = [
        (argument[:index], argument[index + 1 :])
        for index, character in enumerate(argument)
        if character == "=" and index > 0
    ]
    if not splits or _exists(argument):
        return None, argument
    return next(((label, run) for label, run in splits if _exists(run)), splits[-1])


def _exists(spec: str) -> bool:
    """Return whether a run's folder or file exists. For `model.zip@statistics.pkl`, that file is the zip."""
    from tally_agents.sb3.zip_spec import zip_spec

    saved = zip_spec(spec)
    return (saved.path if saved else user_path(spec)).exists()
