"""Conversion of two algorithms' runs into samples for a statistical comparison."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from reports.statistics.measures import Measure, make_measure
from reports.statistics.samples import Sample
from suites.instances import has_instance_per_repeat

from ..storage.runs import Run
from .scoring import ScoreCalculator


def get_measure(runs: Sequence[Run], calculator: ScoreCalculator) -> tuple[str, Measure]:
    """Return the key and the measure of one problem's `runs`. Only an executed run records its instance's optimum."""
    run = max(runs, key=lambda run: len(run.record.trace.metadata))
    problem, key = run.spec.problem, calculator.get_metric(run.spec).get_measure(run.record.trace)
    if problem.objectives > 1 or key == "aocc":
        return key, make_measure(key)
    name = problem.measure.objective_names[0] if problem.measure.objective_names and key != "regret" else ""
    return key, make_measure(key, name, problem.measure.unit, is_score_only=not problem.has_point_log)


def compute_scores(runs: Sequence[Run], measure: Measure, calculator: ScoreCalculator) -> np.ndarray:
    """Return the score of each of `runs` under `measure`. A failed run gets the score of an empty trace."""
    scores = np.full(len(runs), measure.worst_value)
    for index, run in enumerate(runs):
        if run.is_ok:
            scores[index] = calculator.get_metric(run.spec).compute_columns(run.record.trace)[measure.column]
    return scores


def group_runs_by_problem(runs: Iterable[Run]) -> dict[str, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[run.spec.problem.name].append(run)
    return groups


def make_samples(
    runs: Iterable[Run], opponent_runs: Iterable[Run], calculator: ScoreCalculator, *, is_paired: bool
) -> list[Sample]:
    """Return a sample for each problem of `runs`.

    If `is_paired`, `runs` and `opponent_runs` must list their instances in the same order.
    """
    opponent_groups = group_runs_by_problem(opponent_runs)
    return [
        _make_sample(group, opponent_groups[name], calculator, is_paired)
        for name, group in group_runs_by_problem(runs).items()
    ]


def _make_sample(runs: list[Run], opponent_runs: list[Run], calculator: ScoreCalculator, is_paired: bool) -> Sample:
    problem, (_, measure) = runs[0].spec.problem, get_measure([*runs, *opponent_runs], calculator)
    # Repeats that evaluated the same points on the same instance are one observation.
    if is_paired:
        pairs = {
            (_identify_observation(pair[0]), _identify_observation(pair[1])): pair
            for pair in zip(runs, opponent_runs, strict=True)
        }
        sides = [[pair[side] for pair in pairs.values()] for side in (0, 1)]
    else:
        sides = [list({_identify_observation(run): run for run in side}.values()) for side in (runs, opponent_runs)]
    scores, opponent_scores = (compute_scores(side, measure, calculator) for side in sides)
    sample = Sample(problem.name, measure, scores, opponent_scores, is_paired, problem.draws_instances)
    if problem.objectives == 1 or problem.measure.reference:
        return sample
    from reports.statistics.rescoring import rescore_pair

    fronts, opponent_fronts = ([_get_front(run, calculator) for run in side] for side in sides)
    return rescore_pair(sample, fronts, opponent_fronts)


def _identify_observation(run: Run) -> tuple[object, ...]:
    spec = run.spec
    if not spec.problem.has_point_log or not run.is_ok:
        return (spec.key,)
    instance = spec.repeat if spec.disguise or has_instance_per_repeat(spec.problem) else None
    return spec.disguise, instance, run.record.points_digest


def _get_front(run: Run, calculator: ScoreCalculator) -> np.ndarray:
    if not run.is_ok:
        return np.empty((0, run.spec.problem.objectives))
    return calculator.get_metric(run.spec).compute_front(run.record.trace)
