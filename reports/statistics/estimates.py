"""Effect size estimates for two algorithms, in the user's units, with Student's 95% confidence interval."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import nan
from typing import NamedTuple

import numpy as np

from reports.statistics.measures import SOLVED, Measure
from reports.statistics.samples import Sample, merge_ties
from reports.statistics.significance import compute_critical_t


@dataclass(frozen=True)
class Estimate:
    """An estimated difference. NaN marks an undefined field, such as one score for problems with different units.

    score, opponent_score: means over the runs that have a value; geometric means for a logarithmic measure.
    low, high: the interval of score − opponent_score.
    change, change_low, change_high: that difference as a fraction of a positive opponent_score, and its interval.
    gain: the difference as a fraction of the larger score, from −1 to 1, and positive if `score` is better.
        If the algorithms' fractions of runs without a value differ, `gain` is the difference of those fractions.
    """

    measure: Measure | None
    score: float = nan
    opponent_score: float = nan
    low: float = nan
    high: float = nan
    change: float = nan
    change_low: float = nan
    change_high: float = nan
    gain: float = 0.0

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0 or self.change_low > 0 or self.change_high < 0

    def drop_interval(self) -> Estimate:
        return replace(self, low=nan, high=nan, change_low=nan, change_high=nan)

    def extend_to_zero(self) -> Estimate:
        low, change_low = np.minimum([self.low, self.change_low], 0).tolist()
        high, change_high = np.maximum([self.high, self.change_high], 0).tolist()
        return replace(self, low=low, high=high, change_low=change_low, change_high=change_high)


class _Moments(NamedTuple):
    """The moments of one problem's scores divided by `scale`, or of the scores' logarithms."""

    mean: float
    opponent_mean: float
    variances: list[tuple[float, int]]  # the terms of the difference's variance, with their degrees of freedom
    scale: float
    is_nonnegative: bool


def estimate_differences(samples: Sequence[Sample]) -> tuple[Estimate, dict[str, Estimate]]:
    """Return the estimate across all `samples`, and the estimate for each problem."""
    moments = [_compute_moments(sample) for sample in samples]
    by_problem = {
        sample.problem: _estimate_problem(sample, moment) for sample, moment in zip(samples, moments, strict=True)
    }
    if len(samples) == 1:
        return by_problem[samples[0].problem], by_problem
    measures = {sample.measure for sample in samples}
    measure = measures.pop() if len(measures) == 1 else None
    gain = float(np.mean([estimate.gain for estimate in by_problem.values()]))
    if measure is None or measure.ordinal:
        return Estimate(measure, gain=gain), by_problem
    if not (measure.is_normalised or measure.logarithmic):
        if not all(moment.mean > 0 and moment.opponent_mean > 0 for moment in moments):
            return Estimate(measure, gain=gain), by_problem
        moments = list(map(_divide_by_opponent, moments))
    return replace(_estimate_change(measure, moments), gain=gain), by_problem


def _compute_moments(sample: Sample) -> _Moments:
    scores = merge_ties(np.concatenate([sample.scores, sample.opponent_scores]).astype(float), sample.measure.tolerance)
    if sample.measure.logarithmic:
        scores, scale = np.log(np.maximum(scores, SOLVED)), 1.0
    else:
        scale = float(np.abs(scores[np.isfinite(scores)]).max(initial=0)) or 1.0  # so that no square overflows
    first, second = np.split(scores / scale, [len(sample.scores)])
    if sample.is_paired and np.isfinite(scores).all():
        varying = [first - second]
    else:
        first, second = first[np.isfinite(first)], second[np.isfinite(second)]
        varying = [first, second]
    variances = [(float(side.var(ddof=1)) / len(side) if len(side) > 1 else nan, len(side) - 1) for side in varying]
    mean, opponent_mean = (math.fsum(side) / len(side) if len(side) else nan for side in (first, second))
    return _Moments(mean, opponent_mean, variances, scale, not (scores < 0).any())


def _divide_by_opponent(moments: _Moments) -> _Moments:
    divisor = moments.opponent_mean
    variances = [(variance / divisor / divisor, count) for variance, count in moments.variances]
    return _Moments(moments.mean / divisor, 1.0, variances, moments.scale * divisor, moments.is_nonnegative)


def _compute_half_width(moments: Sequence[_Moments]) -> float:
    """Return the interval half-width of the mean difference of `moments`, with Satterthwaite's degrees of freedom."""
    terms = [term for moment in moments for term in moment.variances]
    variance = sum(value for value, _ in terms)
    if not 0 < variance < math.inf:
        return nan
    degrees_of_freedom = 1 / sum((value / variance) ** 2 / count for value, count in terms)
    return float(compute_critical_t(degrees_of_freedom)) * math.sqrt(variance) / len(moments)


def _estimate_change(measure: Measure, moments: Sequence[_Moments]) -> Estimate:
    mean, opponent_mean = np.mean([moment[:2] for moment in moments], axis=0)
    differences = mean - opponent_mean + _compute_half_width(moments) * np.array([-1, 1])
    differences = np.append(mean - opponent_mean, differences)
    with np.errstate(over="ignore"):
        if measure.logarithmic:
            changes = np.expm1(differences)
        elif opponent_mean > 0 <= mean:
            changes = differences / opponent_mean
            if all(moment.is_nonnegative for moment in moments):
                changes = np.maximum(changes, -1)
        else:
            changes = np.full(3, nan)
    change, low, high = changes.tolist()
    return Estimate(measure, change=change, change_low=low, change_high=high)


def _estimate_problem(sample: Sample, moments: _Moments) -> Estimate:
    measure, estimate = sample.measure, _estimate_change(sample.measure, [moments])
    if measure.logarithmic:
        score, opponent_score = math.exp(moments.mean), math.exp(moments.opponent_mean)
    else:
        score, opponent_score = moments.mean * moments.scale, moments.opponent_mean * moments.scale
        half_width = _compute_half_width([moments]) * moments.scale
        estimate = replace(estimate, low=score - opponent_score - half_width, high=score - opponent_score + half_width)
    gain = float(np.isnan(sample.opponent_scores).mean() - np.isnan(sample.scores).mean())
    if not gain and not math.isnan(score + opponent_score):
        larger = max(abs(score), abs(opponent_score)) or 1.0
        gain = min(max(measure.sign * (score / larger - opponent_score / larger), -1.0), 1.0)
    if sample.alternatives and math.isfinite(
        estimate.change
    ):  # these hypervolumes use a pair-specific reference point, so only their ratio is reported
        return replace(estimate, low=nan, high=nan, gain=gain + 0.0)
    return replace(estimate, score=score, opponent_score=opponent_score, gain=gain + 0.0)
