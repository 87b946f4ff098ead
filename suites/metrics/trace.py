"""Traces: the evaluations of a log that improved on all earlier ones, which suffice for any metric and scale."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..evaluations import Evaluations


@dataclass(frozen=True)
class Trace:
    numbers: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # of the evaluations, from 1
    values: np.ndarray = field(default_factory=lambda: np.empty((0, 1)))  # (k, m), minimised
    budget: int = 0
    metadata: Mapping[str, Any] = field(default_factory=dict)  # the instance's, such as its optimum


def filter_non_dominated(values: np.ndarray) -> np.ndarray:
    """Return the distinct non-dominated rows of the (n, m) array `values`."""
    return values[is_non_dominated(values)]


def is_non_dominated(values: np.ndarray) -> np.ndarray:
    """Return the mask of non-dominated rows of `values`. Of equal rows, only the first is marked."""
    if len(values) < 2 or values.shape[1] == 1:
        return np.arange(len(values)) == (values[:, 0].argmin() if len(values) else 0)
    import moocore

    return moocore.is_nondominated(values)


def get_curve_resolution(objectives: int) -> tuple[int, float]:
    """Return the length of a curve's dense prefix, and the relative step after it, for `objectives` objectives.

    Fronts grow to thousands of points, so a value for every evaluation would cost quadratic time or worse.
    """
    return (4_000, 0.01) if objectives <= 3 else (400, 0.05) if objectives <= 5 else (20, 0.2)


def generate_checkpoints(objectives: int, evaluations: int) -> Iterator[int]:
    """Yield the evaluation numbers after the dense prefix, up to `evaluations`, at which a curve has a value."""
    evaluation_number, growth = get_curve_resolution(objectives)
    while evaluation_number < evaluations:
        evaluation_number = min(evaluations, evaluation_number + max(1, int(evaluation_number * growth)))
        yield evaluation_number


def build_trace(log: Evaluations, budget: int, metadata: Mapping[str, Any]) -> Trace:
    rows = np.flatnonzero(log.feasible)
    values = log.objectives[rows]
    if values.shape[1] == 1:
        improving_indices = np.flatnonzero(np.diff(np.minimum.accumulate(values[:, 0]), prepend=np.inf))
    else:
        improving_indices = _find_improvements(values, rows + 1, len(log))
    return Trace(rows[improving_indices] + 1, values[improving_indices], budget, metadata)


def _find_improvements(values: np.ndarray, numbers: np.ndarray, evaluations: int) -> np.ndarray:
    start = int(numbers.searchsorted(get_curve_resolution(values.shape[1])[0], side="right"))
    improving_indices, pending = [], np.arange(start)
    pending_values = values[:start].T.copy()  # (m, n): NumPy reduces long rows many times faster than short ones
    while len(pending):
        # Each improvement removes the later points that it dominates, so the first remaining one is the next.
        improving_indices.append(int(pending[0]))
        undominated = (pending_values < pending_values[:, :1]).any(axis=0)
        pending, pending_values = pending[undominated], pending_values.compress(undominated, axis=1)
    front = np.array(improving_indices, dtype=int)
    for checkpoint in generate_checkpoints(values.shape[1], evaluations):
        stop = int(numbers.searchsorted(checkpoint, side="right"))
        front = np.concatenate([front, np.arange(start, stop)])
        front = front[is_non_dominated(values[front])]
        improving_indices += front[front >= start].tolist()
        start = stop
    return np.array(improving_indices, dtype=int)
