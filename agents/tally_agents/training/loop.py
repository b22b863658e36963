"""A training run from start to finish: its folder, its logs, its checkpoints and Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import torch

from tally_agents.core.config import Config
from tally_agents.core.game import Game
from tally_agents.core.learner import Learner, Task
from tally_agents.core.progress import progress_bar
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.runs import COLUMNS, Run, only_writer
from tally_agents.training.tensorboard_log import TensorBoardLog
from tally_agents.training.trainer import Trainer

SAVE_INTERVAL = 60  # seconds of work that a kill can lose, at most


class Session(NamedTuple):
    """How a run was started this time."""

    changes: dict[str, Any]
    resume: bool = False
    progress: bool = False
    on_evaluation: Callable[[dict[str, float]], object] | None = None


def train_in(run: Run, config: Config, game: Game, algorithm: Callable[[Task], Learner], session: Session) -> None:
    if not session.resume:
        run.require_unused()
    with _threads(config.threads):
        trainer = Trainer(config, game, algorithm, read_checkpoint(run.latest) if run.latest.exists() else None)
        with only_writer(run.folder), _deferred_interrupt() as interrupted:
            if not session.resume:
                run.require_unused()  # another process may have started here in the meantime
            run.describe(config, game.env_id, session.changes)
            if not run.latest.exists():
                trainer.save(run.latest, resumable=True)
            _loop(trainer, run, interrupted, session)
    if trainer.timesteps < config.total_timesteps:
        raise KeyboardInterrupt(f"saved {run.folder} at {trainer.timesteps:,} steps; add --resume to go on")


def _loop(trainer: Trainer, run: Run, interrupted: threading.Event, session: Session) -> None:
    columns = [*COLUMNS, *trainer.learner.statistics]
    total, every = trainer.config.total_timesteps, trainer.config.evaluation.every
    run.restart_log(columns, trainer.timesteps)
    if run.best.exists():  # it is written first, so after a kill it can be ahead of the latest checkpoint
        trainer.best = read_checkpoint(run.best).header.best
    started, saved = time.monotonic() - trainer.seconds, time.monotonic()
    board = TensorBoardLog(run.folder / "tensorboard", trainer.timesteps)
    with closing(board), progress_bar("Training", total, session.progress, trainer.timesteps) as bar:
        while trainer.timesteps < total and not interrupted.is_set():
            before = trainer.timesteps
            row = trainer.update()
            due = trainer.timesteps // every > before // every or trainer.timesteps >= total
            if due:
                result = trainer.evaluate()
                row |= {"eval_mean": result.mean, "eval_low": result.low, "eval_high": result.high}
                bar.note(f"evaluation {result.mean:,.1f}")
            trainer.seconds = time.monotonic() - started
            row |= {"timesteps": trainer.timesteps, "seconds": trainer.seconds}
            run.append_log(columns, row)
            board.write(trainer.timesteps, {key: row[key] for key in columns[2:] if key in row})
            if due and (trainer.best is None or result.mean > trainer.best):
                trainer.best = result.mean
                trainer.save(run.best, resumable=False)
            if due or time.monotonic() - saved > SAVE_INTERVAL:
                trainer.save(run.latest, resumable=True)
                saved = time.monotonic()
            bar.advance(min(trainer.timesteps, total) - before)
            if due and session.on_evaluation:
                session.on_evaluation(row)
    if interrupted.is_set():
        trainer.save(run.latest, resumable=True)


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
