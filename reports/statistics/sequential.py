"""Group sequential comparison: runs are added while the outcome is undecided, at one overall error rate."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from reports.statistics.paired import Outcome, PairedResult, compare_paired
from reports.statistics.samples import Sample

# Futility thresholds: a larger p is unlikely to become significant. Stopping early cannot raise the type I error rate.
_FUTILITY_P, _PROBLEM_FUTILITY_P = 0.7, 0.07


class SequentialResult(NamedTuple):
    overall: PairedResult  # on all problems, at the last interim analysis that was made
    finding: PairedResult | None  # the test that showed the alternative, on all problems or on one
    repeat_count: int
    is_open: bool = False  # the last analysis was reached without a finding or futility


def plan_analyses(first_count: int, max_count: int, problem_count: int, alpha: float) -> list[int]:
    """Return the repeat counts of the interim analyses, doubling from `first_count` up to `max_count`.

    Counts that are too small to reach their fraction of `alpha` on `problem_count` problems are omitted.
    """
    doubled = (first_count << power for power in range(max_count.bit_length()))
    counts = [*(count for count in doubled if count < max_count), max_count]
    while counts and 0.5 ** (counts[0] * problem_count) > alpha / 2 / len(counts):
        del counts[0]
    return counts


def run_sequential_test(
    get_samples: Callable[[int], Sequence[Sample]],
    repeat_counts: Sequence[int],
    alternative: Outcome,
    alpha: float,
    *,
    margin: float = 0.0,
    test_each_problem: bool = False,
    futility_p: float = _FUTILITY_P,
) -> SequentialResult:
    """Test for `alternative` on `get_samples(count)`, for each of `repeat_counts` until the outcome is decided.

    `alpha` is divided equally among the analyses (Bonferroni correction). With `test_each_problem`, half of each
    analysis's level is allocated to the tests of individual problems.
    """
    for count in repeat_counts:
        samples = get_samples(count)
        single_samples = samples if test_each_problem and len(samples) > 1 else []
        level = alpha / len(repeat_counts) / (2 if single_samples else 1)
        overall = compare_paired(samples, alpha=level, alternative=alternative, margin=margin)
        by_problem = [
            compare_paired([sample], alpha=level / len(samples), alternative=alternative, margin=margin)
            for sample in single_samples
        ]
        if finding := next((result for result in [overall, *by_problem] if result.is_decided), None):
            return SequentialResult(overall, finding, count)
        # Too few runs for this analysis's level may still be enough to show that more are futile.
        futility_tests = [(samples, futility_p), *(([sample], _PROBLEM_FUTILITY_P) for sample in single_samples)]
        is_futile = all(
            compare_paired(subset, alpha=limit, alternative=alternative, margin=margin).outcome == Outcome.UNCLEAR
            for subset, limit in futility_tests
        )
        if is_futile or all(sample.is_constant for sample in samples):
            return SequentialResult(overall, None, count)
    return SequentialResult(overall, None, count, is_open=True)
