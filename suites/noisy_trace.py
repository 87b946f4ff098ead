"""The trace of a noisy run: its selected points, at their true values or at the means of new evaluations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .errors import EvaluationFailed
from .evaluations import Evaluations
from .metrics import Trace, build_trace
from .noise import Selection
from .oracle import MAX_REASON_CHARS
from .tasks import OptimisationTask, Problem

# Keys of `Trace.metadata`. They are stored.
FIRST_FEASIBLE = "first_feasible"  # the number of the first feasible evaluation, which the trace may not contain
CONSTRAINT_VALUES = "constraint_values"  # one list for each point of the trace
REEVALUATION_FAILURES = "reevaluation_failures"  # [evaluation number of the point, reason] for each failure


def reevaluate_points(
    spec: OptimisationTask, problem: Problem, points: np.ndarray
) -> tuple[np.ndarray, list[tuple[int, str]]]:
    """Evaluate each of `points` `reevaluations` times. Return the means, and (index, reason) for each failure.

    A mean is over the successful evaluations, and is NaN if there are none.
    """
    means = np.full((len(points), spec.objectives + spec.constraints), np.nan)
    failures = []
    for index, point in enumerate(points):
        samples = []
        for _ in range(spec.source.reevaluations):
            try:
                samples.append(problem(point))
            except EvaluationFailed as failure:
                failures.append((index, str(failure)[:MAX_REASON_CHARS]))
        if samples:
            means[index] = np.mean(samples, axis=0)
    return means, failures


def build_noisy_trace(
    log: Evaluations, selection: Selection, values: np.ndarray, budget: int, metadata: Mapping[str, Any]
) -> Trace:
    """Return the trace of the points in `selection` that are feasible by `values`, which has a row per point."""
    objective_count = log.objectives.shape[1]
    table = np.full((len(log), values.shape[1]), np.nan)
    table[selection.rows] = values
    scored_log = Evaluations(log.points, table[:, :objective_count], table[:, objective_count:])
    trace = build_trace(scored_log, budget, metadata)
    if not len(trace.numbers):
        return trace
    noise_metadata = {
        FIRST_FEASIBLE: int(selection.feasible_mask.argmax()) + 1,
        CONSTRAINT_VALUES: scored_log.constraints[trace.numbers - 1].tolist(),
    }
    return replace(trace, metadata={**metadata, **noise_metadata})
