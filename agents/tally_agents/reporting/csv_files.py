"""Writes results as CSV."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tally_agents.reporting.column_declarations import ResultRow
from tally_env.core.types import Array


def rows_as_csv(rows: Sequence[ResultRow], **constants: object) -> str:
    """Write a line for each row, and end each line with the `constants`.

    An interval takes two columns, and a key that holds a dict is left out.
    """
    columns: dict[str, list[Any]] = {}
    for key in rows[0].entries():
        values = [row.get(key) for row in rows]
        if not any(key in row for row in rows) or any(isinstance(value, dict) for value in values):
            continue
        if key.endswith("ci95"):
            columns[f"{key}_low"] = [interval[0] if interval else None for interval in values]
            columns[f"{key}_high"] = [interval[1] if interval else None for interval in values]
        else:
            columns[key] = [_guard_formula(value) if isinstance(value, str) else value for value in values]
    return _csv_text(columns | {key: [value] * len(rows) for key, value in constants.items()})


def arrays_as_csv(arrays: Mapping[str, Array]) -> str:
    """Write a column for each array. The arrays have one length, and those that hold text have the dtype `object`."""
    return _csv_text(
        {key: map(_guard_formula, array) if array.dtype == object else array.tolist() for key, array in arrays.items()}
    )


def _csv_text(columns: Mapping[str, Iterable[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
    return text.getvalue()


def _guard_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return "'" + text if is_formula else text
