"""`train`."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tally_agents.algorithms.ppo.learner import PPO
from tally_agents.api.configs import game_of, load_config
from tally_agents.core.config import Config
from tally_agents.errors import NothingToTrainWarning, TallyError
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.files import user_path
from tally_agents.storage.runs import Run, claim_folder, last_folder
from tally_agents.training.loop import Session, train_in


def train(
    config: str | Path | dict[str, Any],
    out: str | Path | None = None,
    *,
    changes: dict[str, Any] | None = None,
    resume: bool = False,
    progress: bool = False,
    on_evaluation: Callable[[dict[str, float]], object] | None = None,
) -> Path:
    """Train an agent, and return its run folder.

    Args:
        config: A YAML file, a shipped config's name, or the same settings as a dict.
        out: The run folder. By default a new one under `runs/`.
        changes: Settings to replace, by dotted key, such as `{"seed": 3, "ppo.n_epochs": 4}`.
        resume: Go on from the latest checkpoint in `out`.
        progress: Show a progress bar on standard error.
        on_evaluation: Called with the log's row after each evaluation has been saved.

    Raises:
        KeyboardInterrupt: After Ctrl-C or SIGTERM, once the run is saved.
    """
    session = Session(changes or {}, resume, progress, on_evaluation)
    name = "run" if isinstance(config, dict) else user_path(config).stem
    if on_evaluation is not None and not callable(on_evaluation):
        raise TallyError("on_evaluation must be a function")
    run: Run | Callable[[], Run]
    if resume:
        run = Run(last_folder("runs", name) if out is None else user_path(out))
        settings = _resumed_config(run, config, session.changes)
    else:
        run = (lambda: Run(claim_folder("runs", name))) if out is None else Run(user_path(out))
        settings = load_config(config, changes)
    return train_in(run, settings, game_of(settings), PPO, session).folder


def _resumed_config(run: Run, source: str | Path | dict[str, Any], changes: dict[str, Any]) -> Config:
    """Earlier changes still apply. That may surprise, so a warning says where one holds the run back."""
    if not run.exists():
        raise TallyError(f"{run.folder} holds no run to resume")
    earlier = run.origin().changes
    config = load_config(source, earlier | changes)
    run.require_resumable(load_config(run.config_file), config)
    done = read_checkpoint(run.latest).header.timesteps if run.latest.exists() else 0
    total, cause = config.total_timesteps, ""
    if "total_timesteps" in earlier.keys() - changes.keys():
        cause = ", from an earlier --set, which wins over the config. To change it, add --set total_timesteps=N"
    if done >= total:
        message = f"nothing is left to train: {run.folder} has {done:,} steps, and total_timesteps is {total:,}{cause}"
        warnings.warn(message, NothingToTrainWarning, stacklevel=3)
    elif cause:
        warnings.warn(f"total_timesteps is {total:,}{cause}", stacklevel=3)
    return config
