"""`tally train`."""

import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from tally_agents.cli import options
from tally_agents.cli.show_result import compute_and_show
from tally_agents.errors import NothingToTrainWarning

FINAL_GAMES_FACTOR = 4  # the final comparison plays this many times the games of an evaluation during training


def train(
    config: options.Config,
    out: Annotated[Path | None, Option(help="The run folder. The default is a new folder under runs/.")] = None,
    seed: Annotated[int | None, Option(help="Use this seed instead of the config's.")] = None,
    set_: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting, as in --set ppo.n_epochs=4. Can be repeated."),
    ] = None,
    device: Annotated[
        str | None, Option(help="cpu (the default), cuda or auto. With auto, a GPU is used if there is one.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Continue from the run's latest checkpoint.")] = False,
    allow_pickle: options.AllowPickle = False,
    allow_import: options.AllowImport = False,
) -> None:
    """Train an agent, then compare it with the heuristics."""
    import tally_agents
    from tally_agents.storage.config_files import parse_assignments

    changes = parse_assignments(set_ or []) | options.given(seed=seed, device=device)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", NothingToTrainWarning)
            folder = tally_agents.train(
                config,
                out,
                changes=changes,
                resume=resume,
                progress=True,
                allow_pickle=allow_pickle,
                allow_import=allow_import,
            )
    except NothingToTrainWarning as warning:
        print(f"warning: {warning}", file=sys.stderr)
        return
    except KeyboardInterrupt as interrupt:
        print(f"Interrupted: {str(interrupt) or 'the run was left at its latest checkpoint, if any'}", file=sys.stderr)
        raise Exit(options.INTERRUPTED) from None
    print(f"Saved in {folder}", file=sys.stderr)
    _compare_with_heuristics(folder, allow_pickle, allow_import)


def _compare_with_heuristics(folder: Path, allow_pickle: bool, allow_import: bool) -> None:
    import tally_agents
    from tally_agents.api.configs import config_of_run, possible_imports
    from tally_agents.api.trust import Trust
    from tally_agents.storage.runs import Run

    config = config_of_run(Run(folder))
    # Training has imported the modules that the config names, so they need no permission now.
    permissions: Any = Trust(allow_pickle, allow_import).also_importing(possible_imports(config))._asdict()
    games = FINAL_GAMES_FACTOR * config.evaluation.games
    against = config.evaluation.against
    compute = partial(tally_agents.evaluate, folder, games=games, against=against, progress=True, **permissions)
    compute_and_show(compute, files=[], as_json=False)
