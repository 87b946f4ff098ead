"""The area over the convergence curve as the fitness, as in LLaMEA and BLADE. It rewards early convergence."""

from __future__ import annotations

import numpy as np

from ..errors import SuiteError
from .best_value import SOLVED_REGRET, BestValue
from .trace import Trace

_MAX_REGRET = 1e2


class Aocc(BestValue):
    stored_name = "Aocc"

    def get_measure(self, trace: Trace) -> str:
        return "aocc"

    def compute_columns(self, trace: Trace) -> dict[str, float]:
        return super().compute_columns(trace) | {"aocc": self.compute_fitness(trace) if len(trace.values) else 0.0}

    def compute_fitness(self, trace: Trace) -> float:
        if "optimum" not in trace.metadata:
            raise SuiteError(f"AOCC requires a known optimum, and the problem {self.problem.name} has none.")
        regret = np.clip(trace.values[:, 0] - trace.metadata["optimum"], SOLVED_REGRET, _MAX_REGRET)
        heights = np.log10(_MAX_REGRET / regret) / np.log10(_MAX_REGRET / SOLVED_REGRET)
        return float(heights @ np.diff(trace.numbers, append=trace.budget + 1)) / trace.budget
