"""Detection of noise in a user's problem: by its declaration, or by a second evaluation of one point."""

from __future__ import annotations

import logging
import math
import sys
from collections.abc import Sequence

import numpy as np

from ..errors import EvaluationFailed
from ..noise import MAX_SELECTED_POINTS
from ..tasks import Task
from .process import ProblemProcess

_MAX_ATTEMPTS = 3
_RELATIVE_TOLERANCE = 1e-9
_log = logging.getLogger("harness")


def detect_noise(process: ProblemProcess, spec: Task, first_values: list[float]) -> bool:
    """Return True if the `working_point` of `spec` now gives values that differ from `first_values` beyond rounding."""
    for _ in range(_MAX_ATTEMPTS):
        try:
            second_values = process.evaluate_point(np.array(spec.source.working_point))
        except EvaluationFailed as failure:
            reason = str(failure)
        else:
            return not are_equal_within_rounding(first_values, second_values)
    _log.warning(
        "%s was not checked for noise, and is scored as deterministic: a point that succeeded then failed %d times. "
        "Declare `noisy = True` or `noisy = False`. The last failure: %s",
        spec.name,
        _MAX_ATTEMPTS,
        reason,
    )
    return False


def log_noise_cost(spec: Task) -> None:
    """Log how the noisy problem `spec` is scored, and how many evaluations that adds to each run."""
    if spec.objectives == 1:
        points, cost = "its point with the best observed mean", f"{spec.source.reevaluations}"
    else:
        points = f"at most {MAX_SELECTED_POINTS} points with the best observed means"
        cost = f"up to {MAX_SELECTED_POINTS * spec.source.reevaluations}"
    _log.warning(
        "%s is noisy. Each run is scored by re-evaluating %s, which costs %s evaluations outside the budget. "
        "Set `reevaluations` (now %d per point) in the suite file to change that, or declare `noisy = False`.",
        spec.name,
        points,
        cost,
        spec.source.reevaluations,
    )


def are_equal_within_rounding(first_values: Sequence[float], second_values: Sequence[float]) -> bool:
    # A value that cancels to zero has a rounding error on the scale of its terms, which the other outputs estimate.
    absolute_tolerance = 4 * sys.float_info.epsilon * max(map(abs, first_values))
    return all(
        math.isclose(first, second, rel_tol=_RELATIVE_TOLERANCE, abs_tol=absolute_tolerance)
        for first, second in zip(first_values, second_values, strict=True)
    )
