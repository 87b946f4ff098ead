"""Computation of scores from stored runs, so that a new reference point or metric requires no rerun."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

import suites
from suites.metrics import Metric, Scale, get_metric_class

from ..digests import compute_digest
from ..storage.runs import Run, RunSpec
from ..storage.store import Store

_SAMPLE_SIZE_PER_RUN = 2_000
_CURVE_VERSION = 1  # increment when a metric computes a different curve from the same trace


class ScoreCalculator:
    """A calculator of fitness values and curves.

    The scale of a problem that declares none is estimated only from the `runs` passed to the constructor.
    """

    def __init__(self, store: Store, runs: Iterable[Run] = ()) -> None:
        self._store = store
        unscaled_runs = defaultdict(list)
        for run in runs:
            if not has_declared_scale(run.spec.problem):
                unscaled_runs[run.spec.identity.problem].append(run)
        self._scales = {definition: self._estimate_scale(group) for definition, group in unscaled_runs.items()}

    def get_metric(self, spec: RunSpec) -> Metric:
        problem = spec.problem
        unit_scale = Scale((0.0,) * problem.objectives, (1.0,) * problem.objectives)
        scale = self._scales.get(spec.identity.problem) or unit_scale
        if not problem.measure.reference:
            return get_metric_class(problem)(problem, scale)
        # A reference point that is hard to reach may dominate all observed values.
        max_ideal = np.subtract(problem.measure.reference, 0.1 * np.subtract(scale.reference, scale.ideal))
        ideal = problem.measure.ideal or tuple(np.minimum(scale.ideal, max_ideal).tolist())
        return get_metric_class(problem)(problem, Scale(ideal, problem.measure.reference))

    def compute_fitness(self, run: Run) -> float:
        """Return the fitness of `run`, or 0 if it failed."""
        return self.get_metric(run.spec).compute_fitness(run.record.trace) if run.is_ok else 0.0

    def compute_curves(self, runs: Sequence[Run]) -> list[np.ndarray]:
        curves, new_curves = [], {}
        for run in runs:
            metric, record = self.get_metric(run.spec), run.record
            if run.spec.problem.objectives == 1:  # faster to compute than to read from the cache
                curves.append(metric.compute_curve(record.trace, record.evaluations))
                continue
            name = (
                run.spec.key,
                compute_digest(_CURVE_VERSION, metric.stored_name, metric.scale, record.points_digest)[:16],
            )
            if (curve := self._store.read_curve(*name)) is None:
                curve = new_curves[name] = metric.compute_curve(record.trace, record.evaluations)
            curves.append(curve)
        if new_curves:
            self._store.flush()
            self._store.cache_curves(new_curves)
        return curves

    def _estimate_scale(self, runs: Sequence[Run]) -> Scale | None:
        """Estimate the scale from one problem's `runs`. Return None if no evaluation has a value."""
        from reports.statistics.reference_point import estimate_box, estimate_range

        problem = runs[0].spec.problem
        if len(values := self._collect_feasible_values(runs)):
            ideal, reference = estimate_range(values) if problem.objectives == 1 else estimate_box(values)
        elif len(values := self._collect_infeasible_values(runs)):
            # A search scores later candidates on this scale, and feasible points may lie anywhere among these.
            ideal = values.min(axis=0)
            reference = ideal + 1.1 * np.where(np.ptp(values, axis=0) > 0, np.ptp(values, axis=0), 1)
        else:
            return None
        return Scale(tuple(ideal.tolist()), tuple(reference.tolist()))

    def _collect_feasible_values(self, runs: Sequence[Run]) -> np.ndarray:
        """Return the objective values of the improvements in `runs`, of a sample of their other evaluations, and of the
        true front.
        """
        blocks = []
        for run in runs:
            if run.record.feasible:
                blocks.append(run.record.trace.values)
                if not run.spec.problem.source.noisy and (
                    log := self._store.read_log(run.spec.key)
                ):  # single noisy samples are not scores
                    blocks.append(log.objectives[log.feasible][:: 1 + len(log) // _SAMPLE_SIZE_PER_RUN])
        if (front := suites.sample_true_front(runs[0].spec.problem)) is not None:
            blocks.append(front)
        return np.vstack(blocks) if blocks else np.empty((0, 1))

    def _collect_infeasible_values(self, runs: Sequence[Run]) -> np.ndarray:
        logs = filter(None, (self._store.read_log(run.spec.key) for run in runs))
        blocks = [log.objectives[np.isfinite(log.objectives).all(axis=1)] for log in logs]
        return np.vstack(blocks) if blocks else np.empty((0, 1))


def has_declared_scale(problem: suites.Task) -> bool:
    return bool(problem.measure.reference and problem.measure.ideal)
