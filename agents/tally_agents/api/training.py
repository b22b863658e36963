"""`train`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tally_agents.algorithms.ppo.learner import PPO
from tally_agents.api.configs import game_of, load_config
from tally_agents.errors import TallyError
from tally_agents.storage.runs import Run, default_folder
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
        KeyboardInterrupt: After Ctrl-C, once the run is saved.
    """
    changes = changes or {}
    name = "run" if isinstance(config, dict) else Path(config).stem
    run = Run(default_folder("runs", name, resume) if out is None else Path(out))
    if resume and not run.exists():
        raise TallyError(f"{run.folder} holds no run to resume")
    settings = load_config(config, run.origin().changes | changes if resume else changes)  # earlier changes still apply
    if resume:
        run.require_resumable(load_config(run.config_file), settings)
    train_in(run, settings, game_of(settings), PPO, Session(changes, resume, progress, on_evaluation))
    return run.folder
