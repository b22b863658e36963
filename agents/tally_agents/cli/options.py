"""Options and output that several commands share."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from typer import Argument, Option

INTERRUPTED = 130  # the exit status after Ctrl-C, as shells report it
STDOUT_DESCRIPTOR = 1
STDERR_DESCRIPTOR = 2
PIPED_WIDTH = 160  # of a table that goes to a file or a pipe, so that long names stay on one line

Agents = Annotated[
    list[str],
    Argument(
        metavar="AGENT",
        help="Each agent is a name from `tally list agents`, a run folder, a checkpoint, a Stable-Baselines3 .zip, "
        "chat@MODEL for a served language model, or module:factory for your own code.",
    ),
]
Config = Annotated[str, Argument(metavar="CONFIG", help="A YAML file, or a name from `tally list configs`.")]
Seed = Annotated[int, Option(help="The seed that chooses the deals.")]
BoardSize = Annotated[
    int | None, Option(help="Tally Fifteen: the number of cards on the board, from 4 to 16 (the default).")
]
Suits = Annotated[int | None, Option(help="Tally Fifteen: the number of suits, from 1 to 4 (the default).")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of a table.")]
AllowPickle = Annotated[
    bool, Option("--allow-pickle", help="Load a .zip that has pickled objects. This can run code from the file.")
]
AllowImport = Annotated[
    bool,
    Option("--allow-import", help="Import the Python modules that a checkpoint or run needs. This runs their code."),
]
Sample = Annotated[
    bool | None,
    Option(
        "--sample/--no-sample",
        help="Sample each trained policy's actions, or always play its most likely action. "
        "By default, only policies that were trained without action masks sample.",
        show_default=False,
    ),
]
Replies = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Save language models' replies in this JSON Lines file. A reply that is already there is reused, "
        "so a run that was stopped continues where it left off.",
    ),
]
Game = Annotated[
    str | None, Option(help="fifteen or tens. The default is the game that a run was trained on, or fifteen.")
]
Players = Annotated[int | None, Option(help="Tens: the number of players, from 2 to 8. The default is 4.")]
Rounds = Annotated[int | None, Option(help="Tens: the number of rounds in a game, from 1 to 100. The default is 10.")]
Against = Annotated[
    list[str] | None,
    Option(
        metavar="AGENT",
        help="Tens: the opponent in every other seat. For mixed opponents, repeat the option for each seat.",
    ),
]
Report = Annotated[
    Path | None, Option(metavar="FILE", help="Write a report as .html, or a figure as .pdf, .svg or .png.")
]


def given(**options: Any) -> dict[str, Any]:
    """Return the options that the user gave, which are those that are not None."""
    return {key: value for key, value in options.items() if value is not None}


@contextmanager
def printing_to_stderr() -> Iterator[None]:
    """Send whatever the block prints to standard error, so that standard output holds only the command's result.

    The file descriptor is redirected too, since an agent's C libraries and subprocesses write straight to it.
    """
    sys.stdout.flush()
    with ExitStack() as undo:
        with suppress(OSError):  # either descriptor may be closed
            real_stdout = os.dup(STDOUT_DESCRIPTOR)
            undo.callback(os.close, real_stdout)
            os.dup2(STDERR_DESCRIPTOR, STDOUT_DESCRIPTOR)
            undo.callback(os.dup2, real_stdout, STDOUT_DESCRIPTOR)
        undo.callback(sys.stdout.flush)
        with redirect_stdout(sys.stderr):
            yield


def show(result: Any, as_json: bool = False) -> None:
    """Print a result as a table, or as JSON."""
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        console = Console()
        if not console.is_terminal:
            console.width = PIPED_WIDTH
        console.print(result)
