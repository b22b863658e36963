"""Progress bars. They are written to standard error, so that standard output can be piped to another program."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from html import escape
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn

from tally_agents.console.streams import ForgivingStream

SECONDS_BETWEEN_NOTEBOOK_REDRAWS = 0.2
SECONDS_BETWEEN_LINES = 60


@dataclass
class Bar:
    """A progress bar for one task. `progress_bar` makes one."""

    progress: Progress
    task: TaskID
    last_line: float = field(default_factory=time.monotonic)

    def advance(self, amount: float) -> None:
        self.progress.advance(self.task, amount)

    def note(self, text: str) -> None:
        """Show text beside the bar. If standard error is not a terminal, print the text as a line instead."""
        self.progress.update(self.task, note=text)
        if not self.progress.disable and not self.progress.console.is_terminal:
            task = self.progress.tasks[0]
            self.progress.console.print(f"{task.description} {task.percentage:3.0f}%  {text}", markup=False)

    def status(self, text: str, total: float) -> None:
        """Show a running figure, and a new estimate of the total. A log that is no terminal gets a line a minute."""
        self.progress.update(self.task, total=total, note=text)
        if time.monotonic() - self.last_line > SECONDS_BETWEEN_LINES:
            self.last_line = time.monotonic()
            self.note(text)


class NotebookBar(Bar):
    """A progress bar in a Jupyter cell's output. Rich's bar for notebooks is not used, because it needs ipywidgets."""

    def __init__(self, progress: Progress, task: TaskID) -> None:
        from IPython.display import display

        super().__init__(progress, task)
        self.output = display(self._mime_bundle(), raw=True, display_id=True)
        self.last_redraw = -math.inf

    def advance(self, amount: float) -> None:
        super().advance(amount)
        if time.monotonic() - self.last_redraw > SECONDS_BETWEEN_NOTEBOOK_REDRAWS or self.progress.finished:
            self._redraw()

    def note(self, text: str) -> None:
        self.progress.update(self.task, note=text)
        self._redraw()

    def _redraw(self) -> None:
        self.output.update(self._mime_bundle(), raw=True)
        self.last_redraw = time.monotonic()

    def _mime_bundle(self) -> dict[str, str]:
        task = self.progress.tasks[0]
        status = f"{task.percentage:.0f}% {task.fields['note']}".strip()
        bar = f'<progress max="100" value="{task.percentage:.1f}"></progress>'
        html = f"{escape(task.description)} {bar} {escape(status)}"
        return {"text/html": html, "text/plain": f"{task.description} {status}"}


@contextmanager
def progress_bar(title: str, total: float, show: bool, completed: float = 0) -> Iterator[Bar]:
    """Show a progress bar while the block runs. If `show` is false, the bar can still be used, but draws nothing."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[note]}", markup=False),
    )
    stderr: Any = ForgivingStream(sys.stderr)
    progress = Progress(*columns, console=Console(file=stderr), transient=True, disable=not show, redirect_stdout=False)
    task = progress.add_task(title, total=total, completed=int(completed), note="")
    if show and progress.console.is_jupyter:
        yield NotebookBar(progress, task)
        return
    with progress if show and progress.console.is_terminal else nullcontext():
        yield Bar(progress, task)
