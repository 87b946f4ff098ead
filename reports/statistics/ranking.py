"""The ranking across problems, the efficient frontier, and Friedman's test."""

from __future__ import annotations

import numpy as np
import pandas as pd

from reports.statistics.cells import pivot_cells
from reports.statistics.significance import (
    ALPHA,
    adjust_holm,
    compute_chi2_p,
    compute_critical_difference,
    compute_critical_t,
    compute_friedman_chi2,
    compute_normal_p,
    compute_rank_error,
)

SUSPECT_FLAGS = ("memorised", "blind")  # an algorithm with one of these is never recommended


def compute_ranking(
    runs: pd.DataFrame, cells: pd.DataFrame, algorithms: list[str], problems: list[str]
) -> pd.DataFrame:
    """Return the ranking of `algorithms` on `problems`, best first, computed from `runs` and `cells`.

    Any other algorithm of `runs` comes last, with no rank or score.
    """
    scores = pivot_cells(cells, "score").loc[algorithms, problems]
    by_algorithm = runs.groupby("algorithm", sort=False)
    table = by_algorithm.agg(
        role=("role", "first"), problems=("problem", "nunique"), runs=("failed", "size"), failed=("failed", "sum")
    )
    # A problem on which every hypervolume is 0 has no score, and does not affect the order.
    table["score"] = scores.mean(axis=1).fillna(0.0).round(12)  # Equal scores must not differ by rounding.
    table["score_sd"] = scores.std(axis=1)
    problem_counts = scores.notna().sum(axis=1)
    margin = table["score_sd"] * (compute_critical_t(problem_counts - 1) / np.sqrt(problem_counts))
    table["score_low"] = (table["score"] - margin).clip(lower=0)
    table["score_high"] = (table["score"] + margin).clip(upper=1)
    table["mean_rank"] = scores.fillna(0.0).rank(ascending=False).mean(axis=1)

    finished_runs = runs[~runs["failed"] & runs["problem"].isin(problems)]
    costs = ["wall_s", "compile_s", "cpu_s", "model_wait_s", "tokens"]
    table = table.join(finished_runs.groupby(["algorithm", "problem"])[costs].mean().groupby("algorithm").mean())
    table = table.join(_estimate_time_intervals(finished_runs))
    table["peak_rss_mb"] = by_algorithm["peak_rss_mb"].max()
    table["flags"] = by_algorithm["flags"].agg(lambda flags: " ".join(sorted(set(" ".join(flags).split()))))
    is_suspect = table["flags"].map(lambda flags: not set(SUSPECT_FLAGS).isdisjoint(flags.split()))
    table["efficient"] = find_efficient_points(table["wall_s"].mask((table["failed"] > 0) | is_suspect), table["score"])
    table["timing"] = _compute_timing_flags(finished_runs).reindex(table.index, fill_value="")
    table.insert(0, "rank", table["score"].rank(method="min", ascending=False).astype("Int64"))
    return table.reset_index().sort_values(["rank", "failed", "algorithm"], ignore_index=True)


def _estimate_time_intervals(finished_runs: pd.DataFrame) -> pd.DataFrame:
    """Return Student's interval of each algorithm's mean time, from the per-problem variance of `finished_runs`."""
    cells = finished_runs.groupby(["algorithm", "problem"])["wall_s"].agg(["mean", "var", "count"])
    variances = cells["var"] / cells["count"]
    total = variances.groupby("algorithm").sum(min_count=1)
    degrees_of_freedom = total**2 / (variances**2 / (cells["count"] - 1)).groupby("algorithm").sum()
    means = cells["mean"].groupby("algorithm")
    factor = np.exp(
        compute_critical_t(degrees_of_freedom) * np.sqrt(total) / means.sum()
    )  # on a log scale, to stay above 0
    return pd.DataFrame({"wall_s_low": means.mean() / factor, "wall_s_high": means.mean() * factor})


def find_efficient_points(time: pd.Series, score: pd.Series) -> pd.Series:
    """Return a mask of the points that are non-dominated in `time` and `score`. A NaN point is never efficient."""
    points = pd.DataFrame({"time": time, "score": score}).dropna().sort_values(["time", "score"], ascending=[1, 0])
    improves = points["score"] > points["score"].cummax().shift(fill_value=-np.inf)
    return improves.groupby([points["time"], points["score"]]).transform("any").reindex(time.index, fill_value=False)


def get_timing_conditions(runs: pd.DataFrame) -> pd.Series:
    """Return the timing conditions of the timed `runs`: the machine and sandbox, or the imported file."""
    timed = runs[~runs["failed"] & runs["wall_s"].notna()]
    return (timed["machine"] + timed["sandbox"].where(timed["sandbox"] == "", ", " + timed["sandbox"])).astype(str)


def _compute_timing_flags(finished_runs: pd.DataFrame) -> pd.Series:
    """Return each algorithm's timing flags in `finished_runs`: "overloaded" and "other_machine".

    "other_machine" marks an algorithm with runs outside the most common timing conditions.
    """
    conditions = get_timing_conditions(finished_runs)
    timed = finished_runs.loc[conditions.index]
    marks = pd.DataFrame(
        {"overloaded": timed["overloaded"], "other_machine": ~conditions.isin(conditions.mode().head(1))}
    )
    marks = marks.groupby(timed["algorithm"]).any()
    return pd.Series([" ".join(marks.columns[row]) for row in marks.to_numpy()], index=marks.index, dtype=str)


def run_friedman_test(cells: pd.DataFrame, algorithms: list[str], problems: list[str]) -> pd.DataFrame:
    """Return one row with Friedman's test, Kendall's W and the critical difference of `algorithms` on `problems`.

    The `note` column gives the reason if the test does not apply.
    """
    scores = pivot_cells(cells, "score").loc[algorithms, problems].fillna(0.0).to_numpy()
    k, n = scores.shape
    chi2 = p = np.nan
    if k < 3 or n < 2:
        note = "needs three algorithms and two problems"
    elif (scores == scores[0]).all():
        note = "all algorithms are equal on every problem"
    else:
        chi2 = compute_friedman_chi2(scores)
        p = compute_chi2_p(chi2, k - 1)
        note = "" if compute_chi2_p(n * (k - 1), k - 1) < ALPHA else f"cannot reach α on {n} problems"
    row = {"algorithms": k, "problems": n, "chi2": chi2, "p": p, "kendall_w": chi2 / max(n * (k - 1), 1)}
    return pd.DataFrame([{**row, "cd": compute_critical_difference(k, n) if k > 1 and n > 1 else np.nan, "note": note}])


def compare_mean_ranks(ranking_table: pd.DataFrame, problem_count: int) -> pd.DataFrame:
    """Return the mean ranks of `ranking`, each tested against the lowest (Demšar's z test, Holm-adjusted)."""
    table = ranking_table.loc[ranking_table["rank"].notna(), ["algorithm", "mean_rank", "failed"]]
    table = table.sort_values("mean_rank", kind="stable", ignore_index=True)
    table["behind"] = table["mean_rank"] - table["mean_rank"].min()
    failed = table["failed"] > 0
    is_tested = (table.index > 0) & (problem_count > 1) & ~failed & ~failed.iloc[0]
    table["p"] = np.where(
        is_tested, compute_normal_p(table["behind"] / compute_rank_error(len(table), problem_count)), np.nan
    )
    table["p_holm"] = adjust_holm(table["p"].to_numpy())
    return table
