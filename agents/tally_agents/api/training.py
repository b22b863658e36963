"""`train`."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tally_agents.api.configs import checked_config, load_config
from tally_agents.api.loading import Trust
from tally_agents.api.plans import plan_of
from tally_agents.core.config import Config
from tally_agents.core.progress import compiling_shown
from tally_agents.errors import NothingToTrainWarning, TallyError, option
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.files import user_path
from tally_agents.storage.runs import Run, claim_folder, conflict, last_folder, only_writer
from tally_agents.storage.settings import earlier_editions, read_settings, spelt_in
from tally_agents.training.loop import Session, train_anew, train_on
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
        on_update: Called after every update with the log's row and the agent as it now is. If it returns True, or
            NumPy's or torch's, the run is evaluated, saved and stopped.
        allow_pickle: As for `load`, for the agents that the config names.
        allow_import: Likewise. A module that the config names itself needs no permission.

    Raises:
        KeyboardInterrupt: After Ctrl-C or SIGTERM, once the run is saved.
    """
    session = Session(changes or {}, progress, on_evaluation, on_update)
    name = "run" if isinstance(config, dict) else user_path(config).stem
    if not all(callback is None or callable(callback) for callback in (on_evaluation, on_update)):
        raise TallyError("on_evaluation and on_update must be functions")
    trust = Trust(allow_pickle, allow_import)
    with compiling_shown(progress):
        if resume:
            return _resume(Run(last_folder("runs", name) if out is None else user_path(out)), config, session, trust)
        new = (lambda: Run(claim_folder("runs", name))) if out is None else Run(user_path(out))
        return train_anew(new, plan_of(load_config(config, changes), trust), session).folder


def _resume(run: Run, config: str | Path | dict[str, Any], session: Session, trust: Trust) -> Path:
    if not run.exists():
        raise TallyError(f"{run.folder} holds no run to resume")
    with only_writer(run.folder):  # before anything is read, since another process may be just ending this run
        settings, trust = _resumed_config(run, config, session.changes, trust)
        _note_steps_left(run, settings, session.changes)
        plan = plan_of(settings, trust, resuming=run.latest.exists())
        return train_on(run, load_config(run.config_file), plan, session).folder


def _resumed_config(
    run: Run, source: str | Path | dict[str, Any], changes: dict[str, Any], trust: Trust
) -> tuple[Config, Trust]:
    """Earlier changes still apply. Returns the trust in what the user has named, too."""
    stored, all_changes = load_config(run.config_file), run.origin().changes | changes

    def edition(settings: str | Path | dict[str, Any]) -> Config:
        config = load_config(settings, all_changes).with_arguments_of(stored)
        if not config.init:
            return config
        own = config.policy.model_dump(exclude_unset=True)  # the rest came with `init`, which may be gone by now
        is_replaced = "init" in all_changes and not any(key.startswith("policy") for key in changes)
        return config.model_copy(update={"policy": stored.policy.model_copy(update={} if is_replaced else own)})

    config = edition(source)
    if conflict(stored, config) and not isinstance(source, dict):
        config = next((one for one in map(edition, earlier_editions(source)) if not conflict(stored, one)), config)
    run.require_resumable(stored, config)
    given = spelt_in([source if isinstance(source, dict) else read_settings(source), changes])
    trust = trust.with_own(text.removeprefix("self_play.opponents.") for text in given)
    for name in config.names():
        trust.require_import(run.folder, name)
    for path in filter(Path.exists, (run.best, run.latest)):
        if reason := conflict(checked_config(read_checkpoint(path).header.config, path), config):
            raise TallyError(f"cannot resume {run.folder}: {path.name} is from another run, as {reason}")
    return config, trust


def _note_steps_left(run: Run, config: Config, changes: dict[str, Any]) -> None:
    """That an earlier change still applies may surprise, so say where one holds the run back."""
    done = read_checkpoint(run.latest).header.timesteps if run.latest.exists() else 0
    total, cause = config.total_timesteps, ""
    if "total_timesteps" in run.origin().changes.keys() - changes.keys():
        way = option("changes")
        cause = f", from an earlier {way}, which wins over the config. To change it, give it in {way} again"
    if done >= total:
        message = f"nothing is left to train: {run.folder} has {done:,} steps, and total_timesteps is {total:,}{cause}"
        warnings.warn(message, NothingToTrainWarning, stacklevel=3)
    elif cause:
        warnings.warn(f"total_timesteps is {total:,}{cause}", stacklevel=3)
