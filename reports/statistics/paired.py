"""The two-algorithm comparison shared by the reports, the gate, tuning, racing and the secret-instance checks.

The comparison is a permutation test: under the null hypothesis, the algorithm labels of the runs on an instance are
exchangeable.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from reports.statistics.estimates import Estimate, estimate_differences
from reports.statistics.measures import Measure
from reports.statistics.permutation import Stratum, compute_tails
from reports.statistics.samples import Sample
from reports.statistics.significance import ALPHA, compute_double_ranks


class Outcome(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "unclear"
    UNTESTED = "untested"


TOO_FEW_RUNS = "too few independent runs for a test"
EQUAL = "equal in every run"
EXACT = "every repeat gives the same scores"
NEEDS_REFERENCE = "another reference point reverses it; set `reference`"


@dataclass(frozen=True)
class PairedResult:
    """The result of a comparison at significance level `level`. If untested, `p` is NaN and `note` gives the reason."""

    outcome: Outcome
    samples: tuple[Sample, ...] = ()
    p: float = math.nan
    level: float = ALPHA
    note: str = ""
    margin: float = 0.0
    alternative: Outcome | None = None

    @property
    def problems(self) -> list[str]:
        return [sample.problem for sample in self.samples]

    @property
    def is_decided(self) -> bool:
        return self.outcome in (Outcome.BETTER, Outcome.WORSE)

    @property
    def observation_count(self) -> int:
        """The smaller of the two algorithms' numbers of independent runs, summed over problems."""
        return sum(min(map(len, sample.get_signed_scores())) for sample in self.samples)

    @property
    def missing_counts(self) -> tuple[int, int]:
        """Each algorithm's number of runs without a value, which the test includes and the means exclude."""
        return (
            sum(int(np.isnan(sample.scores).sum()) for sample in self.samples),
            sum(int(np.isnan(sample.opponent_scores).sum()) for sample in self.samples),
        )

    @property
    def is_consistent_with_estimate(self) -> bool:
        """Whether the means are consistent with the outcome. A few outliers can make them contradict it."""
        estimate = self._estimates[0]
        gain = estimate.gain
        if estimate.measure and math.isfinite(estimate.change):
            gain = estimate.measure.sign * estimate.change
        return not self.is_decided or not gain or (gain > 0) == (self.outcome == Outcome.BETTER)

    @property
    def estimate(self) -> Estimate:
        """The estimate across problems. Its interval is widened or omitted so that it never contradicts the outcome."""
        estimate = self._estimates[0]
        is_opposed = self.is_decided and not (estimate.excludes_zero and self.is_consistent_with_estimate)
        if self.note or is_opposed or any(self.missing_counts):
            return estimate.drop_interval()
        return estimate if self.is_decided or self.margin or self.alternative else estimate.extend_to_zero()

    @property
    def problem_estimates(self) -> dict[str, Estimate]:
        return self._estimates[1]

    @cached_property
    def _estimates(self) -> tuple[Estimate, dict[str, Estimate]]:
        return estimate_differences(self.samples) if self.samples else (Estimate(None), {})


def compare_paired(
    samples: Sequence[Sample], *, alpha: float = ALPHA, alternative: Outcome | None = None, margin: float = 0.0
) -> PairedResult:
    """Test whether the first algorithm of `samples` is better or worse on average over problems, at level `alpha`.

    With `alternative`, only that outcome is tested. With `margin`, the winner must remain better after losing that
    fraction of its score or, for an ordinal measure, of its distance from the best score in the sample.
    """
    samples = tuple(sample for sample in samples if len(sample.scores) and len(sample.opponent_scores))
    if not samples:
        return PairedResult(Outcome.UNTESTED, level=alpha, note="no problem or instance in common")
    outcomes = [alternative] if alternative else [Outcome.BETTER, Outcome.WORSE]
    result = PairedResult(Outcome.UNCLEAR, samples, level=alpha, margin=margin, alternative=alternative)
    strata = {outcome: [_make_stratum(sample, outcome, margin) for sample in samples] for outcome in outcomes}

    if is_constant := all(sample.is_constant for sample in samples):
        for outcome in outcomes:
            if _has_lead_without_loss(strata[outcome], outcome):
                return replace(result, outcome=outcome, note=EXACT)
    if all(map(_is_equal, samples)):
        return replace(result, p=1.0, note=EQUAL)
    if len(outcomes) * math.prod(stratum.min_tail for stratum in strata[outcomes[0]]) > alpha:
        return replace(result, outcome=Outcome.UNTESTED, note=EXACT if is_constant else TOO_FEW_RUNS)

    tail_by_outcome = _compute_tail_by_outcome(strata, margin)
    outcome = min(outcomes, key=tail_by_outcome.__getitem__)
    result = replace(result, p=min(len(outcomes) * tail_by_outcome[outcome], 1.0))
    if not result.p <= alpha:
        return result
    if _is_reversed_by_reference(samples, outcome, alpha / len(outcomes)):
        return replace(result, note=NEEDS_REFERENCE)
    return replace(result, outcome=outcome)


def _compute_tail_by_outcome(strata: dict[Outcome, list[Stratum]], margin: float) -> dict[Outcome, float]:
    if not margin:  # both outcomes use the same null distribution
        return dict(zip((Outcome.BETTER, Outcome.WORSE), compute_tails(next(iter(strata.values()))), strict=True))
    return {outcome: compute_tails(values)[outcome == Outcome.WORSE] for outcome, values in strata.items()}


def _make_stratum(sample: Sample, outcome: Outcome, margin: float) -> Stratum:
    first, second = sample.get_signed_scores()
    if margin:
        best_score = max(first.max(), second.max())
        origin = best_score if sample.measure.ordinal and math.isfinite(best_score) else 0.0
        with np.errstate(invalid="ignore", over="ignore"):
            if outcome == Outcome.BETTER:
                first = first - margin * np.abs(first - origin)
            else:
                second = second - margin * np.abs(second - origin)
    values = _standardise_scores(np.concatenate([first, second]), sample.measure)
    return Stratum(values[: len(first)], values[len(first) :], sample.is_paired)


def _standardise_scores(values: np.ndarray, measure: Measure) -> np.ndarray:
    """Map both algorithms' signed scores `values` into [0, 1], so that no problem's units or outliers dominate."""
    if measure.ordinal or measure.logarithmic or not np.isfinite(values).all():
        return compute_double_ranks(values) / (2 * len(values))
    values = values / (np.abs(values).max() or 1.0)
    if measure.is_normalised:
        return values
    return (values - values.min()) / (np.ptp(values) or 1.0)


def _is_equal(sample: Sample) -> bool:
    first, second = sample.get_signed_scores()
    return np.array_equal(first, second) if sample.is_paired else np.array_equal(np.sort(first), np.sort(second))


def _has_lead_without_loss(strata: Sequence[Stratum], outcome: Outcome) -> bool:
    sign = 1 if outcome == Outcome.BETTER else -1
    leads = [sign * (stratum.first[0] - stratum.second[0]) for stratum in strata]
    return bool(max(leads) > 0 <= min(leads))


def _is_reversed_by_reference(samples: Sequence[Sample], outcome: Outcome, level: float) -> bool:
    opposite = Outcome.WORSE if outcome == Outcome.BETTER else Outcome.BETTER
    for index in range(max(len(sample.alternatives) for sample in samples)):
        rescored_samples = []
        for sample in samples:
            if sample.alternatives:
                scores, opponent_scores = sample.alternatives[index]
                sample = replace(sample, scores=scores, opponent_scores=opponent_scores, alternatives=())
            rescored_samples.append(sample)
        if compare_paired(rescored_samples, alpha=level, alternative=opposite).is_decided:
            return True
    return False
