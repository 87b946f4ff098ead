"""The evaluation oracle: the responses to an algorithm's points, and the log of those points."""

from __future__ import annotations

import math
from array import array
from operator import le

import numpy as np

from .added_noise import AddedNoise
from .disguise import choose_disguise
from .errors import EvaluationFailed
from .evaluations import Evaluations
from .tasks import OptimisationTask, Problem

# Scaling a unit point into the box can overshoot by a rounding error, which does not count as out of bounds.
_RELATIVE_TOLERANCE = 1e-9
_MAX_FAST_PATH_DIM = 24
MAX_REASON_CHARS = 300


class Oracle:
    """A run's wrapper of a problem, which clips, disguises, evaluates, adds noise to, penalises and logs points."""

    def __init__(self, spec: OptimisationTask, problem: Problem, repeat: int, key: str | None, noise_seed: int) -> None:
        self._spec, self._problem = spec, problem
        self._lower, self._upper = problem.lower, problem.upper
        # A zero on a bound is left to `_clip_points`, which decides its sign.
        self._minimum = [bound or math.ulp(0) for bound in problem.lower.tolist()]
        self._maximum = [bound or -math.ulp(0) for bound in problem.upper.tolist()]
        self._tolerance = _RELATIVE_TOLERANCE * (problem.upper - problem.lower)
        self._disguise = key and choose_disguise(key, spec.name, repeat, self._lower, self._upper, spec.kinds)
        self._noise = (
            AddedNoise(
                noise_seed, [spec.source.noise * standard_deviation for standard_deviation in spec.source.spread]
            )
            if spec.source.noise
            else None
        )
        self._column_count = spec.objectives + spec.constraints
        self._row_shape = (1, self._column_count)
        self._penalty = _Penalty(spec.objectives)
        self._points, self._values, self._observed_values = array("d"), array("d"), array("d")
        self._failures: dict[int, str] = {}
        self.proposed = array("d") if key else self._points  # after clipping, before any disguise
        self.count = self.clipped = 0
        self.penalised = False

    def evaluate_points(self, proposed: np.ndarray, raw: bool) -> np.ndarray:
        """Return the objectives of the (n, dim) points `proposed`. If `raw`, append constraints and do not penalise."""
        is_single_point = len(proposed) == 1
        points = (
            proposed.copy()
            if is_single_point and self._is_within_bounds(proposed.tolist()[0])
            else self._clip_points(proposed)
        )
        if self._disguise:
            self.proposed.frombytes(points.tobytes())
            points = self._disguise(points)
        self._points.frombytes(points.tobytes())
        failure_count = len(self._failures)
        values = self._evaluate_point(points[0]) if is_single_point else self._evaluate_batch(points)
        self._values.frombytes(values.tobytes())
        if self._noise:
            values[:, : self._spec.objectives] += self._noise.draw_samples(points)
            self._observed_values.frombytes(values.tobytes())
        if raw or not (self._spec.constraints or len(self._failures) > failure_count):
            return values
        observed_values = self._observed_values if self._noise else self._values
        penalised, changed = self._penalty.apply_penalties(
            np.frombuffer(observed_values).reshape(-1, self._column_count), len(values)
        )
        self.penalised |= changed
        return penalised

    def get_log(self) -> Evaluations:
        """Return the log of completed evaluations."""
        return self._build_log(self._values)

    def get_observations(self) -> Evaluations:
        """Return the log with the added noise included, and without penalties."""
        return self._build_log(self._observed_values if self._noise else self._values)

    def _build_log(self, flat_values: array[float]) -> Evaluations:
        values = np.array(flat_values).reshape(-1, self._column_count)
        points = np.array(self._points).reshape(-1, self._spec.dim)[: len(values)]
        objectives, constraints = np.hsplit(values, [self._spec.objectives])
        failures = {row: reason for row, reason in self._failures.items() if row < len(values)}
        return Evaluations(points, objectives, constraints, failures)

    def _is_within_bounds(self, point: list[float]) -> bool:
        """Return True if `point` has few coordinates and is in bounds.

        This check takes a third of the time of clipping, which is slower than many formulas.
        """
        return (
            len(point) <= _MAX_FAST_PATH_DIM
            and all(map(le, self._minimum, point))
            and all(map(le, point, self._maximum))
        )

    def _clip_points(self, proposed: np.ndarray) -> np.ndarray:
        points = np.minimum(np.maximum(proposed, self._lower), self._upper)
        if points.tobytes() != proposed.tobytes():
            self.clipped += int((np.abs(points - proposed) > self._tolerance).any(axis=1).sum())
        return points

    def _evaluate_batch(self, points: np.ndarray) -> np.ndarray:
        if self._problem.batch:
            values = np.array(self._problem.batch(points), dtype=float).reshape(len(points), self._column_count)
            if np.isfinite(values).all():
                self.count += len(points)
                return values
        return np.vstack([self._evaluate_point(point) for point in points])

    def _evaluate_point(self, point: np.ndarray) -> np.ndarray:
        try:
            value = self._problem.function(point)
            values = np.array(value, float, ndmin=2)
            if values.shape != self._row_shape:
                values = values.reshape(self._row_shape)
            if not (math.isfinite(value) if type(value) is float else all(map(math.isfinite, values.tolist()[0]))):
                raise EvaluationFailed(f"The problem returned {'NaN' if np.isnan(values).any() else 'an infinity'}.")
        except EvaluationFailed as failure:
            self._failures[self.count] = str(failure)[:MAX_REASON_CHARS]
            values = np.full((1, self._column_count), np.nan)
        self.count += 1
        return values


class _Penalty:
    """Penalties that rank an infeasible or failed point below every feasible one so far, and grow with violation."""

    def __init__(self, objectives: int) -> None:
        self._objectives, self._processed_count = objectives, 0
        self._minimum, self._maximum = np.full(objectives, np.inf), np.full(objectives, -np.inf)
        self._initial_values: np.ndarray | None = None  # of the first successful evaluation
        self._constraint_scales: np.ndarray | None = None  # the first non-zero magnitude of each constraint

    def apply_penalties(self, history: np.ndarray, count: int) -> tuple[np.ndarray, bool]:
        """Return penalised objectives for the last `count` rows of `history`, and whether any row was replaced."""
        start_index = len(history) - count
        self._update_statistics(history[self._processed_count : start_index])
        self._processed_count = len(history)
        responses, changed = history[start_index:, : self._objectives].copy(), False
        for response, row in zip(
            responses, history[start_index:], strict=True
        ):  # per row, so that the batch size has no effect
            if not self._update_statistics(row[None]).all():
                response[:], changed = self._compute_penalty(row[self._objectives :], bool(np.isnan(row[0]))), True
        return responses, changed

    def _update_statistics(self, rows: np.ndarray) -> np.ndarray:
        objectives, constraints = rows[:, : self._objectives], rows[:, self._objectives :]
        success_mask = ~np.isnan(rows[:, 0])
        feasible = success_mask & (constraints <= 0).all(axis=1)
        if feasible.any():
            self._minimum = np.minimum(self._minimum, objectives[feasible].min(axis=0))
            self._maximum = np.maximum(self._maximum, objectives[feasible].max(axis=0))
        if success_mask.any():
            sizes = np.abs(constraints[success_mask]).max(axis=0)
            self._constraint_scales = (
                sizes
                if self._constraint_scales is None
                else np.where(self._constraint_scales > 0, self._constraint_scales, sizes)
            )
            self._initial_values = (
                objectives[success_mask][0].copy() if self._initial_values is None else self._initial_values
            )
        return feasible

    def _compute_penalty(self, constraints: np.ndarray, failed: bool) -> np.ndarray:
        if failed or self._constraint_scales is None:
            violation = 1.0  # the supremum of the normalised violation
        else:
            total = float(
                np.sum(np.maximum(constraints, 0) / np.where(self._constraint_scales > 0, self._constraint_scales, 1))
            )
            violation = total / (1 + total)
        if np.isfinite(self._maximum[0]):
            assert self._initial_values is not None
            width = self._maximum - self._minimum
            return self._maximum + (0.1 + violation) * np.where(
                width > 0, width, _select_magnitude(self._maximum - self._initial_values, self._maximum)
            )
        # The first feasible point must be better than this penalty, whatever its objective values.
        initial_values = np.zeros(self._objectives) if self._initial_values is None else self._initial_values
        return initial_values + (1 + violation) * (
            1e12 if self._initial_values is None else 1e3 * _select_magnitude(initial_values)
        )


def _select_magnitude(*estimates: np.ndarray) -> np.ndarray:
    """Return, for each objective, the magnitude of the first non-zero value in `estimates`, or else 1."""
    return np.select([estimate != 0 for estimate in estimates], [np.abs(estimate) for estimate in estimates], 1.0)
