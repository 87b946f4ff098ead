"""The format-independent table model, and the cells of the shared algorithms × problems layout."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import isfinite, nan
from typing import Any, NamedTuple

import pandas as pd

from reports.statistics.analysis import Analysis
from reports.statistics.samples import merge_ties
from reports.statistics.significance import ALPHA
from reports.tables import formatting as fmt

MAX_ROWS = 1_000
OUTCOMES = {"better": "better", "tied": "no clear difference", "worse": "worse", "untested": "untested"}
FAILED_MARK, INFEASIBLE_MARK = "!", "‡"
MARKS = {FAILED_MARK: "has failed runs", INFEASIBLE_MARK: "has runs with no feasible point"}


class Cell(NamedTuple):
    """A formatted table cell. `sort_value` is its numeric sort key, or None for a text cell."""

    text: str
    sort_value: float | None = None
    bold: bool = False
    mark: str = ""


@dataclass(frozen=True)
class Table:
    """A formatted table. `frame` holds the source data, and the first `key_count` columns identify a row.

    In a matrix, `header_kind` is "algorithm" or "problem". In any other table, the rows correspond to those of `frame`.
    """

    name: str
    title: str
    caption: str
    headers: list[str]
    rows: list[list[Cell]]
    frame: pd.DataFrame
    key_count: int = 1
    header_kind: str = ""
    problem: str = ""  # set if the table concerns a single problem
    is_collapsed: bool = False  # the page may show the table collapsed initially

    @cached_property
    def full_caption(self) -> str:
        is_truncated = len(self.rows) == MAX_ROWS < len(self.frame)
        used_marks = {cell.mark for row in self.rows for cell in row}
        legend = "".join(f" {mark} {description}." for mark, description in MARKS.items() if mark in used_marks)
        return (
            self.caption
            + legend
            + (f" The first {MAX_ROWS:,} rows are shown; the CSV file has all." if is_truncated else "")
        )

    @cached_property
    def has_marks(self) -> bool:
        return any(cell.mark for row in self.rows for cell in row)

    @cached_property
    def numeric_mask(self) -> list[bool]:
        return [cell.sort_value is not None for cell in self.rows[0]]


def build_problem_cells(
    analysis: Analysis, frame: pd.DataFrame, *, with_test_marks: bool = False, sign: int | None = None
) -> dict[tuple[str, str], Cell]:
    """Return mean ± sd cells of `frame` by (algorithm, problem), with the best in bold.

    `with_test_marks` adds the outcome of the test against `analysis.focus_algorithm`. `sign` overrides the direction of
    the problem's measure, and is +1 if higher is better.
    """
    marks = _get_test_marks(analysis) if with_test_marks else {}
    cells = {}
    for problem, group in frame.groupby("problem", sort=False):
        measure, rows = analysis.measures[str(problem)], list[Any](group.itertuples())
        digits = fmt.count_digits(group["mean"])
        # A mean excludes runs without a value unless they count as 0, so such a mean must not be marked best.
        is_incomplete = (group["failed"] + group["poor"] > 0) & (not measure.is_normalised or sign == -1)
        scores = (
            group["score"] if measure.ordinal and with_test_marks else group["mean"] * (sign or measure.sign)
        ).mask(is_incomplete)
        scores[:] = merge_ties(scores.to_numpy(), measure.tolerance)
        bold = (scores == scores.max()) & (scores.nunique() > 1)
        for row, is_best in zip(rows, bold, strict=True):
            cells[row.algorithm, row.problem] = _build_cell(
                row, digits, is_best, marks.get((row.algorithm, row.problem), "")
            )
    return cells


def _build_cell(row: Any, digits: int, bold: bool, mark: str) -> Cell:
    mark = FAILED_MARK if row.failed else INFEASIBLE_MARK if row.poor else mark
    if (row.failed or row.poor) and (not isfinite(row.mean) or (row.mean == 0 and row.failed + row.poor >= row.runs)):
        return Cell("none feasible" if row.poor else "failed", nan, False, mark)
    return Cell(fmt.format_mean_sd(row.mean, row.sd, digits), row.mean, bold, mark)


def _get_test_marks(analysis: Analysis) -> dict[tuple[str, str], str]:
    marks: dict[tuple[str, str], str] = {}
    for focus_column, other_column, signs in (("algorithm", "opponent", "−+"), ("opponent", "algorithm", "+−")):
        rows = analysis.welch[analysis.welch[focus_column] == analysis.focus_algorithm]
        symbols = rows["outcome"].map({"better": signs[0], "worse": signs[1], "tied": "≈", "untested": "?"})
        marks |= dict(zip(zip(rows[other_column], rows["problem"], strict=True), symbols, strict=True))
    return marks


def format_test_names(analysis: Analysis) -> str:
    """Return the names of the tests that `analysis` applied to individual problems."""
    return fmt.format_list(analysis.welch["test"].unique()) or "Welch's test"


def describe_test_marks(analysis: Analysis) -> str:
    return (
        f"Against {analysis.focus_algorithm}: + better, − worse, ≈ no clear difference, ? untested "
        f"({format_test_names(analysis)}, Holm-adjusted across problems, α = {ALPHA})."
    )


def describe_friedman_test(analysis: Analysis) -> str:
    test = next(analysis.friedman.itertuples())
    if not isfinite(test.p):
        return f"Friedman's test does not apply: {test.note}."
    return (
        f"Friedman χ² = {test.chi2:.2f}, p = {fmt.format_p_value(test.p)}{f' ({test.note})' if test.note else ''}, "
        f"Kendall's W = {test.kendall_w:.2f}; critical difference {test.cd:.2f}."
    )
