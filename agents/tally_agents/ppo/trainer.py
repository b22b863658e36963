"""A training run from start to finish: its folder, its logs, its checkpoints and Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import torch

from tally_agents.checkpoints import read_checkpoint
from tally_agents.config import load_config
from tally_agents.ppo.learner import Learner
from tally_agents.ppo.tensorboard_log import TensorBoardLog
from tally_agents.progress import progress_bar
from tally_agents.runs import COLUMNS, Run, default_folder, only_writer

SAVE_INTERVAL = 60  # seconds of work that a kill can lose, at most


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
    settings = run.resumed_config(config, changes) if resume else load_config(config, changes)
    if not resume:
        run.require_unused()
    with _threads(settings.threads):
        learner = Learner(settings, read_checkpoint(run.latest) if run.latest.exists() else None)
        with only_writer(run.folder), _deferred_interrupt() as interrupted:
            if not resume:
                run.require_unused()  # another process may have started here in the meantime
            run.describe(settings, changes)
            if not run.latest.exists():
                learner.save(run.latest, resumable=True)
            _loop(learner, run, interrupted, progress, on_evaluation)
    if learner.timesteps < settings.total_timesteps:
        raise KeyboardInterrupt(f"saved {run.folder} at {learner.timesteps:,} steps; add --resume to go on")
    return run.folder


def _loop(
    learner: Learner,
    run: Run,
    interrupted: threading.Event,
    progress: bool,
    on_evaluation: Callable[[dict[str, float]], object] | None,
) -> None:
    total, every = learner.config.total_timesteps, learner.config.evaluation.every
    run.restart_log(learner.timesteps)
    if run.best.exists():  # it is written first, so after a kill it can be ahead of the latest checkpoint
        learner.best = read_checkpoint(run.best).header.best
    started, saved = time.monotonic() - learner.seconds, time.monotonic()
    board = TensorBoardLog(run.folder / "tensorboard", learner.timesteps)
    with closing(board), progress_bar("Training", total, progress, learner.timesteps) as bar:
        while learner.timesteps < total and not interrupted.is_set():
            before = learner.timesteps
            row = learner.iterate()
            due = learner.timesteps // every > before // every or learner.timesteps >= total
            if due:
                result = learner.evaluate()
                row |= {"eval_mean": result.mean, "eval_low": result.low, "eval_high": result.high}
                bar.note(f"evaluation {result.mean:,.1f}")
            learner.seconds = time.monotonic() - started
            row |= {"timesteps": learner.timesteps, "seconds": learner.seconds}
            run.append_log(row)
            board.write(learner.timesteps, {key: row[key] for key in COLUMNS[2:] if key in row})
            if due and (learner.best is None or result.mean > learner.best):
                learner.best = result.mean
                learner.save(run.best, resumable=False)
            if due or time.monotonic() - saved > SAVE_INTERVAL:
                learner.save(run.latest, resumable=True)
                saved = time.monotonic()
            bar.advance(min(learner.timesteps, total) - before)
            if due and on_evaluation:
                on_evaluation(row)
    if interrupted.is_set():
        learner.save(run.latest, resumable=True)


@contextmanager
def _threads(count: int) -> Iterator[None]:
    """Results depend on torch's thread count, so the config fixes it for the length of the run."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Turn Ctrl-C into a flag, so that the update in hand ends before the run is saved."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return
    previous = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)
