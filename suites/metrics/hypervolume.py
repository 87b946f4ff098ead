"""The multi-objective metric: the hypervolume of all feasible points so far."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .metric import Metric
from .trace import Trace, filter_non_dominated, generate_checkpoints, get_curve_resolution

MAX_EXACT_OBJECTIVES = 5  # the cost of exact hypervolume is exponential in the objective count
_DIRECTION_COUNT = 2**15


def compute_hypervolume(values: np.ndarray, reference: Sequence[float], ideal: Sequence[float] = ()) -> float:
    """Return the hypervolume of `values` with respect to `reference`.

    Above five objectives, estimate it from fixed directions, scaled to the box between `ideal` and `reference`.
    """
    import moocore

    if not len(values):
        return 0.0
    if len(reference) <= MAX_EXACT_OBJECTIVES:
        return float(moocore.hypervolume(values, ref=reference))
    sides = np.abs(np.subtract(reference, ideal or values.min(axis=0)))
    sides[sides == 0] = 1
    inside = (values[(values < reference).all(axis=1)] - reference) / sides
    volume = moocore.hv_approx(inside, ref=np.zeros(len(sides)), nsamples=_DIRECTION_COUNT) if len(inside) else 0.0
    return float(volume * sides.prod())


class Hypervolume(Metric):
    stored_name = "Hypervolume"

    def get_measure(self, trace: Trace) -> str:
        return "hv"

    def compute_columns(self, trace: Trace) -> dict[str, float]:
        return {"hv": self.compute_volume(trace)}

    def compute_front(self, trace: Trace) -> np.ndarray:
        return filter_non_dominated(trace.values)

    def compute_volume(self, trace: Trace) -> float:
        return self._compute_front_volume(self.compute_front(trace))

    def compute_fitness(self, trace: Trace) -> float:
        box_volume = math.prod(max(reference - ideal, 0) for ideal, reference in zip(*self.scale, strict=True))
        fraction = self.compute_volume(trace) / box_volume if box_volume else 0.0
        # With the origin as the ideal this is LLaMEA-MOBO's fitness. With an estimated ideal, `fraction` is unbounded.
        return fraction if self.problem.measure.ideal else fraction / (1 + fraction)

    def compute_curve(self, trace: Trace, evaluations: int) -> np.ndarray:
        inside = (trace.values < self.scale.reference).all(axis=1)
        numbers, values = trace.numbers[inside], trace.values[inside]
        objectives = self.problem.objectives
        stops = [
            *numbers[numbers <= get_curve_resolution(objectives)[0]].tolist(),
            *generate_checkpoints(objectives, evaluations),
        ]
        rows, front, start = [], values[:0], 0
        for stop, end in zip(stops, numbers.searchsorted(stops, side="right").tolist(), strict=True):
            if end == start + 1:  # a single improvement: only the points that it dominates need removing
                front = np.concatenate([front[(front < values[start]).any(axis=1)], values[start:end]])
            elif end > start:
                front = filter_non_dominated(np.vstack([front, values[start:end]]))
            if end > start:
                rows.append((stop, self._compute_front_volume(front)))
            start = end
        return np.array(rows).reshape(-1, 2)

    def _compute_front_volume(self, front: np.ndarray) -> float:
        return compute_hypervolume(front, self.scale.reference, self.scale.ideal)
