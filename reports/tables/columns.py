"""Construction of a table from column specifications, with one row per DataFrame row."""

from __future__ import annotations

from collections.abc import Callable

import pandas as pd

from reports.statistics.analysis import Analysis
from reports.tables import formatting as fmt
from reports.tables.table import FAILED_MARK, MAX_ROWS, Cell, Table
from reports.text import to_single_line

# The header, the space-separated frame columns (the first is the sort key), and their formatter or None for text.
Column = tuple[str, str, Callable[..., str] | None]


_ALGORITHM_COLUMNS = ("algorithm", "opponent", "rival")


def build_table(
    analysis: Analysis,
    name: str,
    title: str,
    caption: str,
    frame: pd.DataFrame,
    columns: list[Column],
    key_count: int = 1,
    *,
    is_collapsed: bool = False,
) -> Table:
    """Return a table of `frame` with the given `columns`, omitting any that are blank in every row.

    The first `key_count` columns identify a row. The name of an algorithm with failed runs is marked.
    """
    visible_rows = frame.head(MAX_ROWS)
    cells: dict[str, list[Cell]] = {}
    for header, fields, formatter in columns if len(frame) else ():
        values = zip(*(visible_rows[field].tolist() for field in fields.split()), strict=True)
        if formatter:
            column = [
                Cell(formatter(*row_values), None if isinstance(row_values[0], str) else float(row_values[0]))
                for row_values in values
            ]
        else:
            column = [Cell("" if pd.isna(text) else to_single_line(text, 300)) for (text,) in values]
        if fields in _ALGORITHM_COLUMNS and analysis.has_runs:
            failing = visible_rows[fields].isin(analysis.failing_algorithms)
            column = [
                cell._replace(mark=FAILED_MARK if failed else "") for cell, failed in zip(column, failing, strict=True)
            ]
        if len(cells) < key_count or any(cell.text not in ("", fmt.DASH) for cell in column):
            cells[header] = column
    rows = [list(row) for row in zip(*cells.values(), strict=True)]
    return Table(name, title, caption, list(cells), rows, frame, key_count, is_collapsed=is_collapsed)


def format_integer(value: float) -> str:
    return fmt.DASH if pd.isna(value) else f"{value:,.0f}"


def make_positive_formatter(formatter: Callable[[float], str]) -> Callable[[float], str]:
    return lambda value: formatter(value) if value > 0 else fmt.DASH


def format_run_count(count: int, run_count: int) -> str:
    return f"{count} of {run_count}" if count else ""
