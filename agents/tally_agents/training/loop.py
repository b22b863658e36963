"""A training run from start to finish: its folder, its logs, its checkpoints and signals."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import numpy as np

from tally_agents.core.progress import progress_bar
from tally_agents.errors import users_code
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.runs import Run, only_writer
from tally_agents.training.plan import Plan
from tally_agents.training.trainer import Trainer, seeded_trainer
from tally_agents.training.writer import RunWriter
from tally_env.core.types import Agent

SAVE_INTERVAL = 60  # seconds of work that a kill can lose, at most


class Session(NamedTuple):
    """How a run was started this time."""

    changes: dict[str, Any]
    resume: bool = False
    progress: bool = False
    on_evaluation: Callable[[dict[str, float]], object] | None = None
    on_update: Callable[[dict[str, float], Agent], object] | None = None


def train_in(run: Run | Callable[[], Run], plan: Plan, session: Session) -> Run:
    """`run` may be a function that claims a new folder. It is called once the config has proved workable."""
    if isinstance(run, Run) and not session.resume:
        run.require_unused()
    checkpoint = read_checkpoint(run.latest) if isinstance(run, Run) and run.latest.exists() else None
    with seeded_trainer(plan, checkpoint) as trainer:
        run = run if isinstance(run, Run) else run()
        with only_writer(run.folder), _deferred_signals() as interrupted:
            if not session.resume:
                run.require_unused()  # another process may have started here in the meantime
            run.progress()  # an unreadable log must stop the run before anything is written
            run.describe(trainer.config, trainer.game.env_id, session.changes)
            with closing(RunWriter(run, trainer.columns, trainer.timesteps)) as writer:
                if not checkpoint:
                    writer.save(run.latest, trainer.checkpoint(resumable=True))
                _loop(trainer, run, writer, interrupted, session)
    if interrupted.is_set() and trainer.timesteps < trainer.config.total_timesteps:
        raise KeyboardInterrupt(f"saved {run.folder} at {trainer.timesteps:,} steps; add --resume to go on")
    return run


def _loop(trainer: Trainer, run: Run, writer: RunWriter, interrupted: threading.Event, session: Session) -> None:
    total, every = trainer.config.total_timesteps, trainer.config.evaluation.every
    if run.best.exists():  # it is written first, so after a kill it can be ahead of the latest checkpoint
        trainer.best = read_checkpoint(run.best).header.best
    else:
        trainer.best = None
    started, saved = time.monotonic() - trainer.seconds, time.monotonic()
    with progress_bar("Training", total, session.progress, trainer.timesteps) as bar:
        while trainer.timesteps < total and not interrupted.is_set():
            before = trainer.timesteps
            row = trainer.update()
            due = trainer.timesteps // every > before // every or trainer.timesteps >= total
            if due:
                row |= trainer.evaluate()
                bar.note(f"evaluation {row['eval_mean']:,.1f}")
            trainer.seconds = time.monotonic() - started
            row |= {"timesteps": trainer.timesteps, "seconds": trainer.seconds}
            writer.log(row)
            if due:
                _save_evaluated(trainer, run, writer, row["eval_mean"])
            if due or time.monotonic() - saved > SAVE_INTERVAL:
                writer.save(run.latest, trainer.checkpoint(resumable=True))
                saved = time.monotonic()
            bar.advance(min(trainer.timesteps, total) - before)
            if _call_back(session, row, trainer.agent):
                break
    writer.save(run.latest, trainer.checkpoint(resumable=True))


def _save_evaluated(trainer: Trainer, run: Run, writer: RunWriter, result: float) -> None:
    if trainer.best is None or result > trainer.best:
        trainer.best = result
        writer.save(run.best, trainer.checkpoint(resumable=False))
    if trainer.config.evaluation.keep:
        writer.save(run.kept(trainer.timesteps), trainer.checkpoint(resumable=False))


def _call_back(session: Session, row: dict[str, float], agent: Agent) -> bool:
    """Returns whether the user wants the run to stop. A tracker's own return value must not be taken for that."""
    if session.on_evaluation and "eval_mean" in row:
        with users_code("on_evaluation"):
            session.on_evaluation(dict(row))
    with users_code("on_update"):
        answer = session.on_update(dict(row), agent) if session.on_update else None
    return answer is True or answer is np.True_


@contextmanager
def _deferred_signals() -> Iterator[threading.Event]:
    """Turn Ctrl-C or SIGTERM into a flag, so that the update in hand ends and is saved. A second one acts as usual."""
    interrupted = threading.Event()
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = {number: signal.getsignal(number) for number in signals}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def on_signal(*_: object) -> None:
        interrupted.set()
        restore()

    for number in signals:
        signal.signal(number, on_signal)
    try:
        yield interrupted
    finally:
        restore()
