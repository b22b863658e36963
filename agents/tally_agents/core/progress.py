"""Progress bars, on standard error so that standard output stays fit for pipes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn

from tally_agents.core.streams import Forgiving


@dataclass(frozen=True)
class Bar:
    progress: Progress
    task: TaskID

    def advance(self, amount: float) -> None:
        self.progress.advance(self.task, amount)

    def note(self, text: str) -> None:
        """Show text beside the bar. Where there is no terminal to redraw, print it as a line."""
        self.progress.update(self.task, note=text)
        if not self.progress.disable and not self.progress.console.is_terminal:
            task = self.progress.tasks[0]
            self.progress.console.print(f"{task.description} {task.percentage:3.0f}%  {text}", markup=False)


@contextmanager
def progress_bar(title: str, total: float, show: bool, completed: float = 0) -> Iterator[Bar]:
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[note]}", markup=False),
    )
    stderr: Any = Forgiving(sys.stderr)
    progress = Progress(*columns, console=Console(file=stderr), transient=True, disable=not show, redirect_stdout=False)
    bar = Bar(progress, progress.add_task(title, total=total, completed=int(completed), note=""))
    if show and progress.console.is_terminal:
        with progress:
            yield bar
    else:
        yield bar
