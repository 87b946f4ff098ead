"""A restart loop for single-objective libraries that control their own iteration and termination."""

from abc import abstractmethod
from contextlib import suppress

import numpy as np

from ..contract.archive import Archive
from ..contract.base import Algorithm


class _Interrupt(Exception):
    """The exception that exits a library's optimisation loop."""


class Oracle:
    """Separate objective and constraint callbacks for a library, which share one evaluation per point."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self._row_by_point: dict[bytes, int] = {}

    def objectives(self, points: np.ndarray) -> np.ndarray:
        """Return the (k,) objective values of (k, dim) `points`, evaluated as one batch."""
        rows = self._evaluate_points(points)
        return self.archive.F[rows, 0]

    def objective(self, point: np.ndarray) -> float:
        row = self._get_or_evaluate_row(point)
        return float(self.archive.F[row, 0])

    def constraints(self, point: np.ndarray) -> np.ndarray:
        row = self._get_or_evaluate_row(point)
        return self.archive.G[row].copy()

    def _get_or_evaluate_row(self, point: np.ndarray) -> int:
        if not self.archive.constraints:
            return self._evaluate_points(point[None])[0]
        if (key := point.tobytes()) not in self._row_by_point:
            self._row_by_point[key] = self._evaluate_points(point[None])[0]
        return self._row_by_point[key]

    def _evaluate_points(self, points: np.ndarray) -> np.ndarray:
        constraint_count = self.archive.constraints
        rows = self.archive.evaluate_to_rows(points)
        if self.archive.objectives != 1:
            raise ValueError(f"This optimiser takes one objective, but func returns {self.archive.objectives}")
        if self.archive.constraints != constraint_count:
            raise _Interrupt  # a callable's first evaluation returned constraints, so restart with them
        # Before the first successful evaluation, there is no worst value to impute for a failure.
        if not self.archive.remaining or self.archive.failures == len(self.archive):
            raise _Interrupt
        return rows


class Restarted(Algorithm):
    """Base class that calls `attempt` repeatedly until the budget is exhausted."""

    @abstractmethod
    def attempt(self, oracle: Oracle, completed_count: int, rng: np.random.Generator) -> None:
        """Run the library once on `oracle` from a new start. `completed_count` earlier runs terminated normally."""

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        completed_count = 0
        while archive.remaining:
            with suppress(_Interrupt):
                self.attempt(Oracle(archive), completed_count, rng)
                completed_count += 1
