"""Runs the API function behind a command that writes files, and prints its result."""

import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from pathlib import Path

from typer import Exit

from tally_agents.cli import options
from tally_agents.errors import TallyError, UnwrittenError
from tally_agents.storage.files import user_path
from tally_agents.storage.outputs import is_stdout


def compute_and_show(compute: Callable[[], object], files: Iterable[Path | None], as_json: bool) -> None:
    """Print the result of `compute`, even if it is cut short or fails to write a file.

    What agents print goes to standard error.

    Args:
        compute: Returns the result, after it has written its files.
        files: The files that it writes. None stands for an option that was not given.
        as_json: Print JSON instead of a table.
    """
    # `printing_to_stderr` also redirects the file descriptor, which would send a file named /dev/stdout astray.
    writes_to_stdout = any(is_stdout(user_path(file)) for file in files if file is not None)
    try:
        with redirect_stdout(sys.stderr) if writes_to_stdout else options.printing_to_stderr():
            result = compute()
    except UnwrittenError as error:
        options.show(error.result, as_json)
        raise
    except BaseException as error:
        partial = vars(error).get("partial")
        if partial is not None:
            options.show(partial, as_json)
        if isinstance(error, KeyboardInterrupt):
            shown = (
                "nothing had finished yet" if partial is None else "the result counts only the games that had finished"
            )
            print(f"Interrupted: {shown}", file=sys.stderr)
            raise Exit(options.INTERRUPTED) from None
        if isinstance(error, SystemExit) and not error.code:  # which would pass for success
            raise TallyError("an agent called sys.exit() before the games had ended") from None
        raise
    options.show(result, as_json)
