"""The evaluation log of a run, from which every score is computed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from .tasks import Task


@dataclass(frozen=True)
class Evaluations:
    """A row for each evaluation, in order. A heuristic's run has one row, with no variables, that holds its score."""

    points: np.ndarray  # (n, dim), in the problem's coordinates: after clipping and any disguise
    objectives: np.ndarray  # (n, m), minimised and without added noise; NaN where the evaluation failed
    constraints: np.ndarray  # (n, c), met when at most 0
    failures: Mapping[int, str] = field(default_factory=dict)  # the reasons, by row

    def __len__(self) -> int:
        return len(self.objectives)

    @classmethod
    def from_rows(cls, rows: np.ndarray, problem: Task, failures: Mapping[int, str]) -> Evaluations:
        """Construct a log of `problem` from `rows`, a flat or two-dimensional array in the layout of `self.rows`."""
        table = rows.reshape(-1, sum(problem.column_counts))
        points, objectives, constraints = np.hsplit(table, np.cumsum(problem.column_counts[:2]))
        return cls(points, objectives, constraints, failures)

    @property
    def rows(self) -> np.ndarray:
        return np.hstack([self.points, self.objectives, self.constraints])

    @property
    def feasible(self) -> np.ndarray:
        """The mask of rows with finite objectives and satisfied constraints. Only these rows are scored."""
        return np.isfinite(self.objectives).all(axis=1) & (self.constraints <= 0).all(axis=1)


def decode_designs(problem: Task, points: np.ndarray) -> np.ndarray:
    """Return the designs that `problem` received for `points`, in the user's types and units."""
    if not problem.get_variables():
        return points
    designs = np.empty(points.shape, dtype=object)
    for column, variable in enumerate(problem.get_variables()):
        for row, position in enumerate(points[:, column].tolist()):
            designs[row, column] = variable.decode_position(position)
    return designs
