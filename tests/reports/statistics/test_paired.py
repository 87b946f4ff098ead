"""Tests of the paired comparison: its p-value, its error rate, and its undecided outcomes."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from reports.statistics.measures import MEASURES, make_measure
from reports.statistics.paired import Outcome, compare_paired
from reports.statistics.permutation import Stratum, compute_tails
from reports.statistics.samples import Sample
from reports.statistics.sequential import plan_analyses, run_sequential_test
from reports.tables.differences import describe_evidence

SEEDED = settings(derandomize=True, max_examples=40, deadline=None)
TASK = make_measure("best", "makespan", is_score_only=True)
COUNTS = [5, 10, 20]


def make_samples(first, second, measure=MEASURES["hv"], **fields):
    rows = enumerate(zip(np.atleast_2d(first).astype(float), np.atleast_2d(second).astype(float), strict=True))
    return [Sample(f"p{index}", measure, *sides, **fields) for index, sides in rows]


def compare_differences(differences, **options):
    def get_samples(count):
        return make_samples(100 + differences[:, :count], np.full_like(differences[:, :count], 100), is_paired=True)

    return run_sequential_test(get_samples, COUNTS, Outcome.BETTER, 0.05, **options)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("is_paired", "sizes"), [(True, (12, 12)), (False, (5, 7)), (False, (8, 3))])
def test_p_agrees_with_scipys_enumeration(seed, is_paired, sizes):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(0.5, 1, sizes[0]), rng.normal(0, 1, sizes[1])
    options = {"permutation_type": "samples" if is_paired else "independent", "n_resamples": np.inf}
    expected = [
        stats.permutation_test((first, second), lambda a, b: a.mean() - b.mean(), alternative=side, **options).pvalue
        for side in ("greater", "less")
    ]
    assert compute_tails([Stratum(first, second, is_paired)]) == pytest.approx(expected, abs=0.007)


def test_large_samples_agree_with_the_t_test():
    first, second = np.random.default_rng(0).normal([[0.1], [0]], 1, (2, 2000))
    for is_paired, test in ((True, stats.ttest_rel), (False, stats.ttest_ind)):
        expected = test(first, second, alternative="greater").pvalue
        assert compute_tails([Stratum(first, second, is_paired)])[0] == pytest.approx(expected, rel=0.1)


@SEEDED
@given(st.lists(st.floats(-1, 1), min_size=1, max_size=6))
def test_p_is_valid_over_all_swaps(differences):
    signs = 1 - 2 * np.array(list(np.ndindex(*[2] * len(differences))))
    p = np.array([compute_tails([Stratum(row * differences, 0.0 * row, True)])[0] for row in signs])
    assert all((p <= level).mean() <= level for level in p)


@SEEDED
@given(seed=st.integers(0, 999), key=st.sampled_from(sorted(MEASURES)), is_paired=st.booleans())
def test_swapping_the_sides_reverses_the_outcome_and_keeps_p(seed, key, is_paired):
    first, second = np.random.default_rng(seed).lognormal([[[0.6]], [[0]]], 1, (2, 3, 6))
    forward, backward = (
        compare_paired(make_samples(*sides, MEASURES[key], is_paired=is_paired))
        for sides in ((first, second), (second, first))
    )
    assert forward.p == pytest.approx(backward.p)
    assert {forward.outcome, backward.outcome} in ({"better", "worse"}, {"unclear"})
    assert forward.estimate.excludes_zero <= forward.is_decided


@SEEDED
@given(
    scores=st.lists(st.floats() | st.sampled_from([1e308, 1e200, 0.0, 5e-324]), min_size=6, max_size=6),
    measure=st.sampled_from([*MEASURES.values(), TASK]),
    is_paired=st.booleans(),
    margin=st.sampled_from([0, 0.01]),
)
def test_nan_and_overflow_do_not_make_identical_scores_differ(scores, measure, is_paired, margin):
    result = compare_paired(make_samples(scores, scores[::-1], measure, is_paired=is_paired), margin=margin)
    assert not result.is_decided and "nan" not in describe_evidence(result)


def test_one_diverged_run_is_not_a_significant_loss():
    samples = make_samples([0.1, 0.2, 0.15, 0.12, 1e200], [3, 4, 5, 6, 7], MEASURES["regret"])
    assert compare_paired(samples).outcome == "unclear"


@pytest.mark.parametrize(("measure", "gap"), [(MEASURES["hv"], 1e-9), (TASK, 3e-13)])
def test_a_rounding_error_counts_as_a_tie(measure, gap):
    scores = np.random.default_rng(0).uniform(10, 11, (6, 8))
    result = compare_paired(make_samples(scores + gap, scores, measure, is_paired=True))
    assert (result.outcome, result.note) == ("unclear", "equal in every run")


def test_repeats_that_cannot_differ_are_one_observation():
    result = compare_paired(make_samples([59] * 16, [61] * 16, TASK, is_paired=True, is_always_paired=True))
    assert (result.outcome, result.observation_count) == ("better", 1) and math.isnan(result.p)
    assert describe_evidence(result).startswith("makespan 59 against 61, 3.3% lower (every repeat gives the same")


def test_a_difference_is_given_in_the_users_units_with_students_interval():
    first, second = [11.0, 12, 13, 12, 11], [20.0, 22, 19, 21, 23]
    result = compare_paired(make_samples(first, second, make_measure("best", "mass", "kg")))
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert (result.estimate.low, result.estimate.high) == pytest.approx(expected)
    assert describe_evidence(result).startswith("mass 11.8 kg against 21 kg, 44% lower (95% interval −53% to −35%")


def test_three_repeats_of_one_problem_are_untested():
    result = compare_paired(make_samples([9, 10, 11], [1, 2, 3]))
    assert result.outcome == "untested" and math.isnan(result.p)


def test_a_lead_within_the_margin_is_not_significant():
    scores = np.random.default_rng(0).uniform(10, 11, 12)
    samples = make_samples(0.97 * scores, scores, is_paired=True)
    assert [compare_paired(samples, margin=margin).outcome for margin in (0.02, 0.04)] == ["worse", "unclear"]


@pytest.mark.parametrize("test_each_problem", [False, True])
def test_interim_analyses_keep_the_error_rate(test_each_problem):
    trials = np.random.default_rng(0).standard_t(3, (200, 3, 20))
    assert (
        np.mean([bool(compare_differences(trial, test_each_problem=test_each_problem).finding) for trial in trials])
        <= 0.05
    )


def test_repeats_are_added_only_while_the_outcome_is_undecided():
    results = [compare_differences(np.tile([1.0, -1.0], (3, 10)) + shift) for shift in (3, -3, 0.1)]
    assert [(bool(result.finding), result.is_open, result.repeat_count) for result in results] == [
        (True, False, 5),
        (False, False, 5),
        (False, True, 20),
    ]


def test_per_problem_tests_detect_an_effect_on_a_single_problem():
    differences = np.full((6, 20), -0.2)
    differences[4] = 0.3
    assert not compare_differences(differences).finding
    assert compare_differences(differences, test_each_problem=True).finding.problems == ["p4"]


def test_analyses_that_cannot_reach_their_level_are_dropped():
    assert plan_analyses(5, 20, 6, 0.02) == COUNTS
    assert plan_analyses(5, 60, 1, 0.02) == [10, 20, 40, 60]
    assert plan_analyses(3, 3, 1, 0.02) == []


def test_many_tied_scores_keep_the_error_rate():
    """Enumerate every outcome of 25 binary-valued runs per algorithm, weighted by its probability."""
    outcomes = [np.arange(25) < count for count in range(26)]
    is_decided = [[compare_paired(make_samples(a, b, MEASURES["best"])).is_decided for a in outcomes] for b in outcomes]
    for probability in (0.1, 0.5):
        weights = stats.binom.pmf(range(26), 25, probability)
        assert weights @ is_decided @ weights <= 0.05


def test_a_huge_score_on_one_of_two_tasks_is_described():
    samples = make_samples([[1e200, 1, 2, 3]] * 2, [[1, 2, 3, 4]] * 2, TASK, is_paired=True)
    assert "higher on average" in describe_evidence(compare_paired(samples))


def test_a_tasks_margin_is_a_fraction_of_its_score():
    results = [
        compare_paired(make_samples([score] * 8, [1000] * 8, TASK, is_paired=True, is_always_paired=True), margin=0.01)
        for score in (1005, 1015)
    ]
    assert [result.outcome for result in results] == ["untested", "worse"] and results[0].note == results[1].note


def test_runs_without_a_value_are_counted_and_get_no_interval():
    result = compare_paired(make_samples([100] * 3 + [np.nan] * 13, np.arange(120, 136), MEASURES["best"]))
    assert result.outcome == "worse" and result.estimate.gain < 0
    assert describe_evidence(result).startswith("no feasible value in 13 of 16 runs against 0, and in the rest best")
    assert "interval" not in describe_evidence(result)


def test_a_positive_score_decreases_by_at_most_100_percent():
    result = compare_paired(make_samples([1, 2, 3, 4], [500, 700, 900, 1100], MEASURES["best"]))
    assert "99.69% lower (95% interval −100% to" in describe_evidence(result)
