"""COCO's bi-objective metric: the gap to the best known hypervolume, on each instance's scale."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from .best_value import SOLVED_REGRET
from .hypervolume import Hypervolume
from .trace import Trace


class CocoGap(Hypervolume):
    """Hypervolume after normalising the ideal point to (0, 0) and the nadir, the reference point, to (1, 1)."""

    stored_name = "CocoGap"

    def get_measure(self, trace: Trace) -> str:
        return "gap"

    def compute_columns(self, trace: Trace) -> dict[str, float]:
        return {"hv": self.compute_volume(trace), "gap": self._compute_gap(trace) if len(trace.values) else math.nan}

    def compute_front(self, trace: Trace) -> np.ndarray:
        return super().compute_front(_normalise_trace(trace))

    def compute_curve(self, trace: Trace, evaluations: int) -> np.ndarray:
        return super().compute_curve(_normalise_trace(trace), evaluations)

    def compute_fitness(self, trace: Trace) -> float:
        return 1 / (1 + max(self._compute_gap(trace), SOLVED_REGRET))

    def _compute_gap(self, trace: Trace) -> float:
        """Return the hypervolume gap of `trace`, plus its distance to the region that dominates the nadir.

        The distance term measures progress while the hypervolume is still zero.
        """
        if not len(trace.values):
            return math.inf
        distance = np.linalg.norm(np.maximum(self.compute_front(trace) - 1, 0), axis=1).min()
        return float(trace.metadata["reference_hv"] - self.compute_volume(trace) + distance)


def _normalise_trace(trace: Trace) -> Trace:
    if not len(trace.values):
        return trace
    ideal, nadir = np.array(trace.metadata["ideal"]), np.array(trace.metadata["nadir"])
    return replace(trace, values=(trace.values - ideal) / (nadir - ideal))
