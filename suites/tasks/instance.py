"""One instance of a task: a `Problem` that an optimiser calls, or a `HeuristicInstance` that calls a function."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Problem:
    """An optimisation instance: a box, and a function that returns the minimised objectives, then the constraints.

    The function raises `EvaluationFailed` at a point without a value, and `SuiteError` if the problem is invalid.
    """

    lower: np.ndarray
    upper: np.ndarray
    function: Callable[[np.ndarray], Any]
    metadata: Mapping[str, Any] = field(default_factory=dict)  # JSON values for its metric, such as `optimum`
    batch: Callable[[np.ndarray], Any] | None = None  # bit-identical values for (n, dim) points, if that is faster
    close: Callable[[], None] = lambda: None
    get_input_digests: Callable[[], dict[str, str]] = dict  # by path, of input files that the check did not detect

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.array(self.function(x), dtype=float).ravel()


@dataclass(frozen=True)
class HeuristicInstance:
    """A heuristic instance, whose `run_task` calls the candidate's function and returns a score to be minimised.

    `run_task` raises `InvalidReturnValueError` for a candidate's error, and `SuiteError` for the scorer's.
    """

    run_task: Callable[[Callable[..., Any]], float]
    metadata: Mapping[str, Any] = field(default_factory=dict)
    get_input_digests: Callable[[], dict[str, str]] = dict


Instance = Problem | HeuristicInstance
