"""A multiset of logged points, from which each can be removed once, in any order."""

from __future__ import annotations

import functools
from collections import defaultdict

import numpy as np


class PointIndex:
    """An index of logged points.

    Lookup is O(1) for an exact match or the logged order, and a binary search for any other approximate match.
    """

    def __init__(self, points: np.ndarray, tolerances: np.ndarray) -> None:
        """Index `points`. `tolerances` has the maximum matching difference on each axis: all zero, or all positive."""
        self._points, self._tolerances = points, tolerances
        self._used_mask = np.zeros(len(points), dtype=bool)
        self._first_unused_row = 0

    def pop_row(self, point: np.ndarray) -> int | None:
        """Mark as used, and return, the first unused row that matches `point`. An exact match takes precedence."""
        row = self._find_row(point)
        if row is not None:
            self._used_mask[row] = True
            while self._first_unused_row < len(self._points) and self._used_mask[self._first_unused_row]:
                self._first_unused_row += 1
        return row

    def _find_row(self, point: np.ndarray) -> int | None:
        if self._first_unused_row == len(self._points):
            return None
        next_point = self._points[self._first_unused_row]
        if next_point.tobytes() == point.tobytes():
            return self._first_unused_row
        exact_rows = self._rows_by_point.get((point + 0.0).tobytes(), [])
        while exact_rows:
            if not self._used_mask[row := exact_rows.pop()]:
                return row
        if not self._tolerances.any():
            return None
        if (np.abs(next_point - point) <= self._tolerances).all():
            return self._first_unused_row
        return self._find_approximate_row(point)

    def _find_approximate_row(self, point: np.ndarray) -> int | None:
        sorted_rows, projections = self._sorted_projections
        # The weights sum to 1, so a match projects to within 1. The remainder allows for rounding.
        start, stop = projections.searchsorted(self._project_points(point) + np.array([-1.01, 1.01]))
        rows = sorted_rows[start:stop]
        rows = rows[~self._used_mask[rows]]
        rows = rows[(np.abs(self._points[rows] - point) <= self._tolerances).all(axis=1)]
        return int(rows.min()) if len(rows) else None

    def _project_points(self, points: np.ndarray) -> np.ndarray:
        return ((points - self._points[0]) / self._tolerances) @ self._weights

    @functools.cached_property
    def _weights(self) -> np.ndarray:
        """Random weights, so that the points of a grid have distinct projections."""
        return np.random.default_rng(0).dirichlet(np.ones(len(self._tolerances)))

    @functools.cached_property
    def _sorted_projections(self) -> tuple[np.ndarray, np.ndarray]:
        projections = self._project_points(self._points)
        rows = np.argsort(projections)
        return rows, projections[rows]

    @functools.cached_property
    def _rows_by_point(self) -> dict[bytes, list[int]]:
        """Each point's rows in descending order. Adding 0.0 maps -0.0 to 0.0."""
        rows_by_point = defaultdict(list)
        for row in reversed(range(len(self._points))):
            rows_by_point[(self._points[row] + 0.0).tobytes()].append(row)
        return rows_by_point
