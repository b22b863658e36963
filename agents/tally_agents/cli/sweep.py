"""`tally sweep`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from tally_agents.cli import options
from tally_agents.errors import require_extra


def sweep(
    config: options.Config,
    out: Annotated[Path | None, Option(help="The sweep's folder. The default is a new folder under sweeps/.")] = None,
    address: Annotated[
        str | None, Option(help="HOST:PORT of a Ray cluster. By default, Ray starts on this machine.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Continue a sweep without repeating finished trials.")] = False,
    allow_pickle: options.AllowPickle = False,
    allow_import: options.AllowImport = False,
) -> None:
    """Search hyper-parameters, then rank the best settings over many seeds."""
    require_extra("ray", "tally sweep")
    from tally_agents.api.trust import Trust
    from tally_agents.sweep.driver import run_sweep

    try:
        folder, ranking = run_sweep(config, out, address, resume, Trust(allow_pickle, allow_import))
    except KeyboardInterrupt:
        print("Interrupted: add --resume to continue the sweep", file=sys.stderr)
        raise Exit(options.INTERRUPTED) from None
    options.show(ranking)
    print(f"Saved in {folder}. To use the best settings: tally train {folder / 'best.yaml'}", file=sys.stderr)
