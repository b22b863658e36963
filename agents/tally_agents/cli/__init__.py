"""The `tally` command. Each command imports what it needs when it runs, so `--help` is quick."""

import sys

import typer

from tally_agents.cli.evaluate import evaluate
from tally_agents.cli.play import play
from tally_agents.cli.solve import grade, solve
from tally_agents.cli.sweep import sweep
from tally_agents.cli.train import train

app = typer.Typer(
    help="Train, compare and watch agents for Tally Fifteen and Tens.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (train, evaluate, solve, grade, play, sweep):
    app.command()(command)


def main() -> None:
    """Run the command line. What the user can put right ends in one line, not a traceback."""
    try:
        app(prog_name="tally")
    except (ValueError, MemoryError, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).splitlines())}")
