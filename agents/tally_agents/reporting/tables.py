"""A table of text, and how it is rendered for a terminal, as plain text and as HTML."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import rich.table
from rich.text import Text

EMPTY_HTML_CELL = "—"


class TextColumn(NamedTuple):
    """A column whose cells have been written out. `meaning` explains the column in the HTML report."""

    heading: str
    meaning: str
    cells: Sequence[str]


class Table(NamedTuple):
    """A table with a title above it and a note under it. The first column names the rows."""

    title: str
    columns: Sequence[TextColumn]
    note: str = ""

    @property
    def cells(self) -> list[list[str]]:
        """The table as a list of rows, of which the first holds the headings."""
        rows = zip(*([column.heading, *column.cells] for column in self.columns), strict=True)
        return [list(row) for row in rows]

    def __rich__(self) -> rich.table.Table:
        """Render for a terminal. No text is read as markup, and in a narrow terminal a cell takes several lines."""
        headings, *rows = self.cells
        table = rich.table.Table(title=Text(self.title), caption=Text(self.note), min_width=len(self.title))
        for index, heading in enumerate(headings):
            table.add_column(Text(heading), justify="left" if index == 0 else "right", overflow="fold")
        for row in rows:
            table.add_row(*(Text(without_control_characters(cell)) for cell in row))
        return table

    def __str__(self) -> str:
        widths = [max(map(len, [column.heading, *column.cells])) for column in self.columns]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in self.cells]
        return "\n".join([self.title, *lines, self.note]).strip("\n")

    def html(self) -> str:
        """Render as a `<table>` element, without the title and the note.

        Each cell carries its column's heading, which the report's style sheet shows beside it on a narrow screen.
        """
        headings, *rows = self.cells
        head = "".join(f'<th scope="col">{escape(heading)}</th>' for heading in headings)
        body = ""
        for name, *values in rows:
            body += f'<tr><th scope="row">{escape(name)}</th>'
            for heading, value in zip(headings[1:], values, strict=True):
                body += f'<td data-column="{escape(heading)}">{escape(value or EMPTY_HTML_CELL)}</td>'
            body += "</tr>\n"
        return f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>"


def without_control_characters(text: str) -> str:
    """Replace the characters by which a name could control the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else "?" for character in text)
