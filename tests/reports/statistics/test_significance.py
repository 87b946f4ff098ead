import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from reports.statistics.significance import (
    adjust_holm,
    compute_critical_difference,
    compute_friedman_chi2,
    compute_rank_error,
    estimate_hodges_lehmann,
    run_rank_sum_test,
    run_signed_rank_test,
    run_welch_test,
)


def test_critical_difference_of_nine_algorithms_on_twelve_problems():
    assert compute_critical_difference(9, 12) == pytest.approx(3.47, abs=0.005)


def test_fifteen_differences_of_one_sign():
    test = run_signed_rank_test(np.arange(1.0, 16))
    assert test.p == pytest.approx(6.1e-5, rel=0.01)
    assert (test.effect, estimate_hodges_lehmann(np.arange(1.0, 16))[0]) == (1, 8)


def test_holm_matches_manual_calculation():
    adjusted = adjust_holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9]))
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.9])


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.integers(-6, 6).filter(bool), min_size=2, max_size=8))
def test_wilcoxon_with_ties_agrees_with_scipy(differences):
    assert run_signed_rank_test(np.array(differences, float)).p == pytest.approx(stats.wilcoxon(differences).pvalue)


@pytest.mark.parametrize(("size", "decimals"), [(6, 9), (15, 9), (48, 9), (48, 1), (70, 9)])
def test_wilcoxon_agrees_with_scipy(size, decimals):
    differences = np.random.default_rng(size).normal(0.3, 1, size).round(decimals)
    expected = stats.wilcoxon(differences[differences != 0]).pvalue
    assert run_signed_rank_test(differences).p == pytest.approx(expected)


def test_zeros_do_not_make_five_differences_significant():
    assert run_signed_rank_test(np.array([1.0, 2, 3, 4, 5] + [0] * 10)).p == 0.0625


def test_interval_contains_the_shifts_that_the_test_accepts():
    differences = np.random.default_rng(1).normal(size=12)
    _, low, high = estimate_hodges_lehmann(differences)
    for edge, inwards in ((low, 1e-9), (high, -1e-9)):
        assert stats.wilcoxon(differences - edge + inwards).pvalue < 0.05
        assert stats.wilcoxon(differences - edge - inwards).pvalue > 0.05


def test_welch_agrees_with_scipy():
    a, b = np.array([1.0, 2, 4, 4.5, 7]), np.array([6.0, 9, 8])
    actual = run_welch_test(*[(x.mean(), x.std(ddof=1), np.float64(len(x))) for x in (a, b)])
    expected = stats.ttest_ind(a, b, equal_var=False)
    assert [actual[name] for name in ("p", "df", "low", "high")] == pytest.approx(
        [expected.pvalue, expected.df, *expected.confidence_interval()]
    )
    assert actual["hedges_g"] == pytest.approx((3.7 - 23 / 3) / np.sqrt((21.8 + 14 / 3) / 6) * 20 / 23)


@pytest.mark.parametrize("algorithms", [2, 5, 30, 2000])
def test_critical_difference_agrees_with_scipy(algorithms):
    q = stats.studentized_range.ppf(0.95, algorithms, np.inf)
    assert compute_critical_difference(algorithms, 7) == pytest.approx(
        q / np.sqrt(2) * compute_rank_error(algorithms, 7)
    )


def test_friedman_with_ties_agrees_with_scipy():
    scores = np.random.default_rng(0).integers(3, size=(4, 9))
    assert compute_friedman_chi2(scores) == pytest.approx(stats.friedmanchisquare(*scores).statistic)


@pytest.mark.parametrize(
    ("sizes", "decimals", "method"),
    [((5, 5), 9, "exact"), ((20, 13), 9, "exact"), ((4, 6), 0, stats.PermutationMethod()), ((30, 25), 1, "asymptotic")],
)
def test_mann_whitney_agrees_with_scipy(sizes, decimals, method):
    rng = np.random.default_rng(0)
    a, b = (rng.normal(shift, 1, size).round(decimals) for shift, size in zip((0, 0.8), sizes, strict=True))
    assert run_rank_sum_test(a, b) == pytest.approx(stats.mannwhitneyu(a, b, method=method).pvalue)
