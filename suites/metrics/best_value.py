"""The metric for one objective or a heuristic's score: the best value, and its regret if the optimum is known."""

from __future__ import annotations

import math

import numpy as np

from .metric import Metric
from .trace import Trace

SOLVED_REGRET = 1e-8  # the regret at which BBOB calls a problem solved


class BestValue(Metric):
    stored_name = "BestValue"

    def compute_columns(self, trace: Trace) -> dict[str, float]:
        best = _get_best_value(trace) if len(trace.values) else math.nan
        return {"best": self.problem.signs[0] * best, "regret": best - trace.metadata.get("optimum", math.nan)}

    def compute_curve(self, trace: Trace, evaluations: int) -> np.ndarray:
        return np.column_stack([trace.numbers, self.problem.signs[0] * trace.values[:, 0]])

    def get_measure(self, trace: Trace) -> str:
        if "optimum" in trace.metadata:
            return "regret"
        return "maximum" if self.problem.signs[0] < 0 else "best"

    def compute_fitness(self, trace: Trace) -> float:
        if "optimum" in trace.metadata:
            decades = math.log10(1 + max(_get_best_value(trace) - trace.metadata["optimum"], 0) / SOLVED_REGRET)
            return 1 / (1 + decades / 10)
        return 0.5 - math.atan(math.asinh(self._normalise_best_value(trace))) / math.pi

    def _normalise_best_value(self, trace: Trace) -> float:
        (ideal,), (reference,) = self.scale
        return (_get_best_value(trace) - ideal) / (reference - ideal)


def _get_best_value(trace: Trace) -> float:
    return float(trace.values[-1, 0]) if len(trace.values) else math.inf
