"""Significance tests on arrays.

scipy.stats is avoided: in CPU time, importing it adds 1.5 s to a report. On 12 problems `wilcoxon` takes 2.9 ms
against 0.07 ms, which is 14 s for the 4,950 pairs of 100 algorithms; with a tie it takes 2 s for one pair. With ties,
`mannwhitneyu` is exact only by permutation, which takes 16 ms against 0.2 ms.
"""

from __future__ import annotations

from functools import lru_cache
from math import comb, nan
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from reports.statistics.permutation import compute_pair_mass, compute_subset_mass

ALPHA = 0.05
MAX_EXACT_RANK_SUM_SIZE = 40


def adjust_holm(p: np.ndarray) -> np.ndarray:
    """Return Holm's step-down adjustment of `p` along the last axis. NaN marks an omitted test and is not counted."""
    order = np.argsort(p, axis=-1)
    remaining = np.isfinite(p).sum(axis=-1, keepdims=True) - np.arange(p.shape[-1])
    stepped = np.maximum.accumulate(np.take_along_axis(p, order, axis=-1) * remaining, axis=-1)
    return np.take_along_axis(np.minimum(stepped, 1.0), np.argsort(order, axis=-1), axis=-1)


def run_welch_test(first: tuple[np.ndarray, ...], second: tuple[np.ndarray, ...]) -> dict[str, np.ndarray]:
    """Run Welch's test on `first` and `second`, each arrays of (mean, sd, n).

    The result includes the interval of first − second and Hedges' g.
    """
    (mean_a, sd_a, n_a), (mean_b, sd_b, n_b) = first, second
    with np.errstate(all="ignore"):
        standard_error = np.hypot(sd_a / np.sqrt(n_a), sd_b / np.sqrt(n_b))
        variance_fraction = (sd_a / standard_error) ** 2 / n_a
        df = 1 / (variance_fraction**2 / (n_a - 1) + (1 - variance_fraction) ** 2 / (n_b - 1))
        pooled = np.hypot(sd_a * np.sqrt(n_a - 1), sd_b * np.sqrt(n_b - 1)) / np.sqrt(n_a + n_b - 2)
        difference, margin = mean_a - mean_b, compute_critical_t(df) * standard_error
        t, g = difference / standard_error, difference / pooled * (1 - 3 / (4 * (n_a + n_b - 2) - 1))
        p = 2 * special.stdtr(df, -np.abs(t))
        return {"low": difference - margin, "high": difference + margin, "hedges_g": g, "t": t, "df": df, "p": p}


def compute_critical_t(df: Any) -> Any:
    return special.stdtrit(df, 1 - ALPHA / 2)


def compute_normal_p(z: Any) -> Any:
    return 2 * special.ndtr(-np.abs(z))


def compute_double_ranks(values: np.ndarray) -> np.ndarray:
    """Return twice the ranks of `values`, so that the mean ranks of ties are also integers."""
    ordered = np.sort(values)
    return ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1


def run_rank_sum_test(first: np.ndarray, second: np.ndarray) -> float:
    """Return the two-sided Mann–Whitney p of `first` and `second`, exact for small samples even with ties."""
    ranks = compute_double_ranks(np.concatenate([first, second]))
    size, total = len(first), len(ranks)
    observed_sum = int(ranks[:size].sum())
    if total <= MAX_EXACT_RANK_SUM_SIZE:
        mass = _compute_rank_sum_mass(tuple(sorted(ranks.tolist())), size)
        return float(min(1.0, 2 * min(mass[: observed_sum + 1].sum(), mass[observed_sum:].sum())))
    excess = max(abs(observed_sum - size * (total + 1)) - 1, 0)
    return float(compute_normal_p(excess / np.sqrt(ranks.var(ddof=1) * size * len(second) / total))) if excess else 1.0


def can_rank_sum_reject(first_size: int, second_size: int) -> bool:
    """Return True if samples of `first_size` and `second_size` can give a p below α."""
    return 2 / comb(first_size + second_size, min(first_size, second_size, 10)) < ALPHA


@lru_cache(maxsize=1024)
def _compute_rank_sum_mass(ranks: tuple[int, ...], size: int) -> np.ndarray:
    """Return the probability mass function of the sum of `size` random elements of the sorted `ranks`, from 0."""
    min_sum, max_sum = sum(ranks[:size]), sum(ranks[-size:])
    return np.pad(compute_subset_mass(np.array(ranks), size), (min_sum, sum(ranks) - max_sum))


class SignedRankResult(NamedTuple):
    """The result of Wilcoxon's signed-rank test. `effect` is the rank-biserial correlation."""

    p: float = nan
    effect: float = nan


def run_signed_rank_test(differences: np.ndarray) -> SignedRankResult:
    """Run the two-sided Wilcoxon signed-rank test on `differences`, excluding NaN and zeros."""
    finite_differences = differences[np.isfinite(differences)]
    untied = finite_differences[finite_differences != 0]
    if not len(untied):
        return SignedRankResult(effect=0.0 if len(finite_differences) else nan)
    doubled_ranks = compute_double_ranks(np.abs(untied))
    positive, total = int(doubled_ranks[untied > 0].sum()), int(doubled_ranks.sum())
    # SciPy's size limits for an exact p. With ties SciPy enumerates all 2**n signs, too slow for hundreds of pairs.
    if len(untied) <= (13 if len(set(doubled_ranks)) < len(untied) else 50):
        p = min(1.0, 2 * _compute_null_cdf(tuple(sorted(doubled_ranks.tolist())))[min(positive, total - positive)])
    else:
        p = compute_normal_p((2 * positive - total) / np.linalg.norm(doubled_ranks))
    return SignedRankResult(float(p), 2 * positive / total - 1)


def estimate_hodges_lehmann(differences: np.ndarray) -> tuple[float, float, float]:
    """Return the Hodges–Lehmann shift of `differences` and its interval's bounds, excluding NaN but not zeros."""
    finite_differences = differences[np.isfinite(differences)]
    if not len(finite_differences):
        return nan, nan, nan
    walsh = (
        np.sort(np.add.outer(finite_differences, finite_differences)[np.tri(len(finite_differences), dtype=bool)]) / 2
    )
    critical_index = _compute_critical_sum(len(finite_differences))
    low, high = (walsh[critical_index], walsh[-critical_index - 1]) if critical_index >= 0 else (nan, nan)
    return (walsh[len(walsh) // 2] + walsh[(len(walsh) - 1) // 2]) / 2, low, high


@lru_cache(maxsize=1024)
def _compute_null_cdf(ranks: tuple[int, ...]) -> np.ndarray:
    """Return the CDF of the sum of a random subset of `ranks`."""
    return compute_pair_mass(np.array(ranks, dtype=int)).cumsum()


@lru_cache
def _compute_critical_sum(n: int) -> int:
    """Return the largest rank sum that is significant with `n` differences, or -1 if there is none."""
    if n > 50:
        return int(n * (n + 1) / 4 - 0.5 - special.ndtri(1 - ALPHA / 2) * np.sqrt(n * (n + 1) * (2 * n + 1) / 24))
    return int(np.searchsorted(_compute_null_cdf(tuple(range(1, n + 1))), ALPHA / 2, side="right")) - 1


def compute_rank_error(algorithm_count: int, problem_count: int) -> float:
    """Return the standard error of the difference between two mean ranks under the null hypothesis."""
    return float(np.sqrt(algorithm_count * (algorithm_count + 1) / (6 * problem_count)))


@lru_cache
def compute_critical_difference(algorithm_count: int, problem_count: int) -> float:
    """Return Nemenyi's critical difference between the mean ranks of `algorithm_count` algorithms."""
    z, step = np.linspace(-8, 8, 321, retstep=True)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    low, high = 0.0, 16.0
    while high - low > 1e-9:  # Bisect for the quantile of the range of standard normal values.
        q = (low + high) / 2
        probability = (
            algorithm_count * step * density @ (special.ndtr(z + q) - special.ndtr(z)) ** (algorithm_count - 1)
        )
        low, high = (q, high) if probability < 1 - ALPHA else (low, q)
    return float(high / np.sqrt(2) * compute_rank_error(algorithm_count, problem_count))


def compute_friedman_chi2(scores: np.ndarray) -> float:
    """Return Friedman's statistic for `scores` of shape (algorithms, problems), corrected for ties."""
    centred = np.apply_along_axis(compute_double_ranks, 0, scores) - (len(scores) + 1)
    return float((len(scores) - 1) * (centred.sum(axis=1) ** 2.0).sum() / (centred**2.0).sum())


def compute_chi2_p(chi2: float, df: int) -> float:
    return float(special.chdtrc(df, chi2))
