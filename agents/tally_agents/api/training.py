"""`train`."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tally_agents.api.configs import load_config
from tally_agents.api.loading import Trust
from tally_agents.api.plans import plan_of
from tally_agents.core.config import Config
from tally_agents.errors import NothingToTrainWarning, TallyError
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.files import user_path
from tally_agents.storage.runs import Run, claim_folder, conflict, last_folder
from tally_agents.storage.settings import earlier_editions, read_settings
from tally_agents.training.loop import Session, train_in
from tally_env.core.types import Agent


def train(
    config: str | Path | dict[str, Any],
    out: str | Path | None = None,
    *,
    changes: dict[str, Any] | None = None,
    resume: bool = False,
    progress: bool = False,
    on_evaluation: Callable[[dict[str, float]], object] | None = None,
    on_update: Callable[[dict[str, float], Agent], object] | None = None,
    allow_pickle: bool = False,
    allow_import: bool = False,
) -> Path:
    """Train an agent, and return its run folder.

    Args:
        config: A YAML file, a shipped config's name, or the same settings as a dict.
        out: The run folder. By default a new one under `runs/`.
        changes: Settings to replace, by dotted key, such as `{"seed": 3, "ppo.n_epochs": 4}`.
        resume: Go on from the latest checkpoint in `out`.
        progress: Show a progress bar on standard error.
        on_evaluation: Called with the log's row after each evaluation has been saved.
        on_update: Called after every update with the log's row and the agent as it now is. If it returns True, the
            run is saved and stops.
        allow_pickle: As for `load`, for the agents that the config names.
        allow_import: Likewise. A module that the config names itself needs no permission.

    Raises:
        KeyboardInterrupt: After Ctrl-C or SIGTERM, once the run is saved.
    """
    session = Session(changes or {}, resume, progress, on_evaluation, on_update)
    name = "run" if isinstance(config, dict) else user_path(config).stem
    if not all(callback is None or callable(callback) for callback in (on_evaluation, on_update)):
        raise TallyError("on_evaluation and on_update must be functions")
    run: Run | Callable[[], Run]
    if resume:
        run = Run(last_folder("runs", name) if out is None else user_path(out))
        settings = _resumed_config(run, config, session.changes, allow_import)
    else:
        run = (lambda: Run(claim_folder("runs", name))) if out is None else Run(user_path(out))
        settings = load_config(config, changes)
    has_weights = resume and isinstance(run, Run) and run.latest.exists()
    return train_in(run, plan_of(settings, Trust(allow_pickle, allow_import), has_weights), session).folder


def _resumed_config(
    run: Run, source: str | Path | dict[str, Any], changes: dict[str, Any], allow_import: bool
) -> Config:
    """Earlier changes still apply. That may surprise, so a warning says where one holds the run back."""
    if not run.exists():
        raise TallyError(f"{run.folder} holds no run to resume")
    earlier = run.origin().changes
    config = load_config(source, earlier | changes)
    stored = load_config(run.config_file)
    if conflict(stored, config) and not isinstance(source, dict):
        editions = (load_config(edition, earlier | changes) for edition in earlier_editions(source))
        config = next((edition for edition in editions if not conflict(stored, edition)), config)
    if config.init:  # the network came with it, and it may be gone by now
        policy = stored.policy.model_copy(update=config.policy.model_dump(exclude_unset=True))
        config = config.model_copy(update={"policy": policy})
    run.require_resumable(stored, config)
    given = str([source if isinstance(source, dict) else read_settings(source), changes])
    for name in config.names():
        if name not in given:  # it comes from the folder, which may be a stranger's
            Trust(allow_import=allow_import).require_import(run.folder, name)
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
