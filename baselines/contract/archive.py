"""The evaluation archive of one run. Built-ins call the objective function only through this module."""

from collections.abc import Callable
from typing import Any, NamedTuple

import moocore
import numpy as np

from .grid import Grid
from .return_values import EVALUATE_INTERFACE, FunctionReader, stack_outputs

Objective = Callable[[np.ndarray], Any]  # returns the objectives f, or a pair (f, g)


class Front(NamedTuple):
    """Feasible non-dominated points, in evaluation order."""

    F: np.ndarray  # (k, m) objective values
    X: np.ndarray  # (k, dim) points, in the caller's units


class Archive:
    """Evaluation history that maps unit-cube points into `bounds` and enforces `budget`.

    `func` is a callable of one point, or has the sandbox's `evaluate`, `objectives`, `constraints` and `kinds`.
    """

    def __init__(self, func: Any, budget: int, bounds: np.ndarray, rng: np.random.Generator | None = None) -> None:
        self._func = func
        self._has_batch_interface = all(hasattr(func, name) for name in EVALUATE_INTERFACE)
        self._reader = None if self._has_batch_interface else FunctionReader(func)
        self._lower, self._upper = bounds
        self._rng = np.random.default_rng(rng)
        dim = bounds.shape[1]
        # For a callable, the objective and constraint counts are unknown until the first evaluation.
        self.objectives: int = self._func.objectives if self._has_batch_interface else 0
        self.constraints: int = self._func.constraints if self._has_batch_interface else 0
        self.kinds: tuple[str, ...] = tuple(self._func.kinds if self._has_batch_interface else ()) or ("real",) * dim
        self.discrete = set(self.kinds) != {"real"}
        self._grid = Grid(bounds, self.kinds) if self.discrete else None
        self._points = np.empty((budget, dim))
        self._values = np.empty((budget, self.objectives + self.constraints))
        self._violation = np.zeros(budget)
        self._count = self.failures = 0
        self._front = np.empty(0, dtype=int)
        self._count_at_front = 0

    def __len__(self) -> int:
        return self._count

    @property
    def remaining(self) -> int:
        return len(self._points) - self._count

    @property
    def X(self) -> np.ndarray:
        """The (n, dim) evaluated unit-cube points after rounding, oldest first."""
        return self._points[: self._count]

    @property
    def F(self) -> np.ndarray:
        """The (n, m) objective values, all finite: a failed evaluation is imputed with the worst values so far."""
        return self._values[: self._count, : self.objectives]

    @property
    def G(self) -> np.ndarray:
        """The (n, c) constraint values, satisfied if at most 0. Failed rows hold each column's largest magnitude."""
        return self._values[: self._count, self.objectives :]

    @property
    def violation(self) -> np.ndarray:
        """The (n,) total constraint violations: 0 if feasible, and infinite for a failed evaluation."""
        return self._violation[: self._count]

    @property
    def feasible(self) -> np.ndarray:
        return self.violation == 0

    @property
    def failed(self) -> np.ndarray:
        return np.isinf(self.violation)

    @property
    def worked(self) -> np.ndarray:
        """The row indices for model fitting: the successful evaluations, or row 0 if all have failed."""
        return np.flatnonzero(~self.failed) if self.failures < self._count else np.zeros(1, dtype=int)

    @property
    def penalised(self) -> np.ndarray:
        """`F` for unconstrained methods: infeasible rows exceed the worst feasible values, in order of violation."""
        if not (self.constraints or self.failures) or (feasible := self.feasible).all():
            return self.F
        reference_values = self.F[feasible] if feasible.any() else self.F
        span = np.ptp(reference_values, axis=0)
        rank = np.unique(self.violation[~feasible], return_inverse=True)[1] + 1
        values = self.F.copy()
        values[~feasible] = reference_values.max(axis=0) + np.outer(rank / rank.max(), np.where(span > 0, span, 1.0))
        return values

    def evaluate(self, points: np.ndarray) -> np.ndarray:
        """Evaluate as many of the unit-cube `points`, (k, dim) or (dim,), as the budget allows; return their values.

        A point that rounds to an evaluated design is replaced by a nearby unevaluated design, if one exists.
        """
        points = np.atleast_2d(points)[: self.remaining].clip(0, 1)
        if np.isnan(points).any():
            raise FloatingPointError(f"points has a NaN coordinate after {self._count} evaluations")
        first_row = self._count
        if self._grid:
            for index, point in enumerate(points):
                points[index] = self._grid.reserve_design(point, first_row + index, self._rng)
        if len(points):
            self._points[first_row : first_row + len(points)] = points
            self._record_values(self._call_function(self.scale_to_bounds(points)))
        return self.F[first_row:].copy()

    def evaluate_to_rows(self, points: np.ndarray) -> np.ndarray:
        """Evaluate `points` and return the row index of each point's requested design, even if that was a duplicate."""
        first_row = self._count
        self.evaluate(points)
        if self._grid:
            return np.array(
                [self._grid.find_row(point) for point in np.atleast_2d(points)[: self._count - first_row].clip(0, 1)]
            )
        return np.arange(first_row, self._count)

    def snap(self, points: np.ndarray) -> np.ndarray:
        """Return unit-cube `points` with integer and choice variables rounded to the centres of their grid cells."""
        return self._grid.round_points(points) if self._grid else points

    def scale_to_bounds(self, points: np.ndarray) -> np.ndarray:
        """Return unit-cube `points` scaled to the bounds, and clipped because rounding can exceed a bound."""
        if self._grid:
            return self._grid.to_designs(points)
        return (self._lower + points * (self._upper - self._lower)).clip(self._lower, self._upper)

    def front(self) -> np.ndarray:
        """Return the ascending indices of the feasible non-dominated points, keeping the first of any duplicates.

        If no point is feasible, return the index with the smallest violation, so the result is never empty.
        """
        if self._count > self._count_at_front:
            rows = np.append(self._front, np.arange(self._count_at_front, self._count))
            violation = self.violation[rows]
            if violation.min() > 0:
                self._front = rows[[violation.argmin()]]
            else:
                rows = rows[violation == 0]
                values = self.F[rows]
                self._front = rows[moocore.is_nondominated(values) if self.objectives > 1 else [values.argmin()]]
            self._count_at_front = self._count
        return self._front

    def get_feasible_front(self) -> Front:
        front = self.front()
        front = front[self.feasible[front]]
        return Front(self.F[front], self.scale_to_bounds(self.X[front]))

    def _call_function(self, designs: np.ndarray) -> np.ndarray:
        """Return the (k, m + c) objective and constraint values of `designs`."""
        if self._reader is None:
            return stack_outputs(self._func.evaluate(designs), len(designs), self.objectives, self.constraints)
        objectives, constraints = self._reader.evaluate(designs)
        if not self.objectives:
            self.objectives, self.constraints = objectives.shape[1], constraints.shape[1]
            self._values = np.empty((len(self._points), self.objectives + self.constraints))
        return np.hstack([objectives, constraints])

    def _record_values(self, values: np.ndarray) -> None:
        new_rows = slice(self._count, self._count + len(values))
        self._values[new_rows], self._count = values, new_rows.stop
        if self.constraints:
            self._violation[new_rows] = np.maximum(values[:, self.objectives :], 0).sum(axis=1)
        if not np.isfinite(values).all():
            failed = ~np.isfinite(values).all(axis=1)
            self._violation[new_rows][failed] = np.inf
            self.failures += int(failed.sum())
        if self.failures:
            failed = self.failed
            self.F[failed] = 0.0 if failed.all() else self.F[~failed].max(axis=0)
            max_magnitude = np.abs(self.G[~failed]).max(axis=0, initial=0.0)
            self.G[failed] = np.where(max_magnitude > 0, max_magnitude, 1.0)
