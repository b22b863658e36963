"""The base class of results, which shows them in a terminal, in a notebook and as a figure."""

from abc import ABC, abstractmethod
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Group
from rich.text import Text

from tally_agents.errors import TallyError
from tally_agents.reporting.plots import PaperPlot
from tally_agents.reporting.tables import Table, without_control_characters
from tally_agents.storage.files import user_path
from tally_agents.storage.outputs import is_figure, require_outputs, write_output

if TYPE_CHECKING:
    from tally_agents.reporting.paper_figure import PaperFigure


class Result(ABC):
    """What `evaluate`, `compare`, `grade` and `exploit` return. A subclass describes its tables and its plots."""

    complete: bool = True  # false in the `partial` result of an exception

    @property
    def conclusion(self) -> str:
        """A sentence that follows the tables, if this kind of result has one."""
        return ""

    def marked(self, title: str) -> str:
        """Return the title of a table or a plot, with a mark if the result is incomplete."""
        return title if self.complete else f"{title} (incomplete)"

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the object that the command prints with `--json`."""

    @abstractmethod
    def tables(self) -> list[Table]:
        """Describe the tables that are shown when the result is printed."""

    @abstractmethod
    def plots(self) -> list[PaperPlot]:
        """Describe the plots of the result's `figure`."""

    def figure(self, file: str | Path | None = None) -> "PaperFigure":
        """Return the result as a Matplotlib figure for a paper.

        Args:
            file: A `.pdf`, `.svg` or `.png` file to which the figure is also written.
        """
        from tally_agents.reporting.paper_figure import paper_figure  # Matplotlib is slow to import

        if file is None:
            return paper_figure(self.plots())
        path = user_path(file)
        if not is_figure(path):
            raise TallyError(f"a figure is written as .pdf, .svg or .png: choose another name than {path}")
        require_outputs({"figure": path})
        figure = paper_figure(self.plots())
        write_output(path, figure.content(path.suffix.lower().removeprefix(".")))
        return figure

    def __rich__(self) -> Group:
        sentences = [Text(without_control_characters(self.conclusion))] if self.conclusion else []
        return Group(*(table.__rich__() for table in self.tables()), *sentences)

    def __repr__(self) -> str:
        return "\n\n".join([*map(str, self.tables()), self.conclusion]).strip("\n")

    def _repr_html_(self) -> str:
        tables = [f"<b>{escape(table.title)}</b>{table.html()}<p>{escape(table.note)}</p>" for table in self.tables()]
        return "".join(tables) + (f"<p>{escape(self.conclusion)}</p>" if self.conclusion else "")
