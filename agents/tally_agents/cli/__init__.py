"""The `tally` command. Each command imports what it needs when it runs, so `--help` is quick."""

import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from typing import Annotated

import typer

from tally_agents.cli.catalog import config, list_
from tally_agents.cli.collect import collect
from tally_agents.cli.compare import compare
from tally_agents.cli.compile import compile_
from tally_agents.cli.distill import distill
from tally_agents.cli.evaluate import evaluate
from tally_agents.cli.exploit import exploit
from tally_agents.cli.export import export
from tally_agents.cli.play import play
from tally_agents.cli.solve import grade, solve
from tally_agents.cli.start_up import library_imported
from tally_agents.cli.sweep import sweep
from tally_agents.cli.train import train
from tally_agents.console.compiling import compiling_shown
from tally_agents.console.streams import ForgivingStream
from tally_agents.errors import TallyError, as_a_command, is_from_users_code

app = typer.Typer(
    help="Train, compare and watch agents for Tally Fifteen and Tens.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS = (
    train, evaluate, compare, grade, exploit, collect, export, solve, distill, play, sweep, compile_, list_, config
)  # fmt: skip
for command in COMMANDS:
    if command not in (list_, config):  # these two compile nothing
        command = compiling_shown(True, every_game=command in (play, compile_))(command)
        command = library_imported()(command)
    app.command(command.__name__.removesuffix("_"))(command)


def _print_version(is_asked_for: bool) -> None:
    if is_asked_for:
        import tally_env

        print(f"tally-env {tally_env.__version__}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Declare the options that come before a command's name."""


def main() -> None:
    """Run the command line.

    Bad input ends with one line of error. Any other exception is a bug, in our code or in the user's, and keeps its
    traceback.
    """
    stdout = ForgivingStream(sys.stdout)
    stderr = ForgivingStream(sys.stderr)
    try:
        with redirect_stdout(stdout), redirect_stderr(stderr), warnings.catch_warnings(), as_a_command():
            warnings.showwarning = _show_warning
            try:
                app(prog_name="tally")
            finally:
                stdout.flush()
                if stdout.error and not isinstance(stdout.error, BrokenPipeError):
                    raise TallyError(f"cannot write to standard output: {stdout.error.strerror}")
    except (ValueError, MemoryError) as error:
        from tally_env.backend.errors import InputError, NotEnoughMemoryError

        if not isinstance(error, TallyError | InputError | NotEnoughMemoryError) or is_from_users_code(error):
            raise
        sys.exit(f"error: {' '.join(str(error).splitlines())}")
    except OSError as error:
        if error.filename is None or is_from_users_code(error):
            raise
        sys.exit(f"error: cannot use {error.filename}: {error.strerror}")


def _show_warning(message: Warning | str, *args: object, **kwargs: object) -> None:
    """Print a warning as one line, without the place in the source that Python would add."""
    print(f"warning: {message}", file=sys.stderr)
