"""The selectable algorithms and problems, and the table rows and columns that belong to each.

The page refers to algorithms and problems by index, so that no name appears in a CSS selector or a script.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reports.figures.styles import choose_styles
from reports.statistics.analysis import Analysis
from reports.tables.table import Table

_ALGORITHM_COLUMNS = ("algorithm", "opponent", "rival")


class Owners(NamedTuple):
    """The algorithms and the problem that must be selected for a row or a column to be visible."""

    algorithms: Sequence[int] = ()
    problem: int | None = None


class Selection:
    def __init__(self, analysis: Analysis) -> None:
        self.styles = choose_styles(analysis) if analysis.has_runs else {}
        self.baselines = analysis.baselines if analysis.has_runs else []
        self.algorithms = {name: index for index, name in enumerate(self.styles)}
        self.problems = {name: index for index, name in enumerate(analysis.measures if analysis.has_runs else ())}

    def find_row_owners(self, table: Table) -> list[Owners]:
        if table.header_kind == "algorithm":
            return [self._find_owners(problem=row[0].text) for row in table.rows]
        if table.header_kind == "problem":
            return [self._find_owners([row[0].text]) for row in table.rows]
        rows = table.frame.head(len(table.rows)).reindex(columns=["problem", *_ALGORITHM_COLUMNS])
        return [self._find_owners(names, problem) for problem, *names in rows.itertuples(index=False)]

    def find_column_owners(self, table: Table) -> list[Owners]:
        if table.header_kind == "algorithm":
            return [Owners(), *(self._find_owners([name]) for name in table.headers[1:])]
        if table.header_kind == "problem":
            return [Owners(), *(self._find_owners(problem=name) for name in table.headers[1:])]
        return [Owners()] * len(table.headers)

    def _find_owners(self, algorithms: Iterable[str] = (), problem: str = "") -> Owners:
        indices = [self.algorithms[name] for name in algorithms if name in self.algorithms]
        return Owners(indices, self.problems.get(problem))
