"""Pairwise comparison tables: the verdicts, together with Welch's and Wilcoxon's tests."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from itertools import combinations, count
from typing import Any

import numpy as np
import pandas as pd

from reports.statistics import significance as tests
from reports.statistics.cells import pivot_cells
from reports.statistics.head_to_head import DIFFERENT_MACHINES, DRIFT_FACTOR, INTERLEAVED_TIME_MARGIN, HeadToHead
from reports.statistics.measures import SOLVED, get_measure_attribute
from reports.statistics.paired import EQUAL, EXACT, Outcome, PairedResult, compare_paired
from reports.statistics.samples import Sample
from reports.statistics.significance import ALPHA, adjust_holm, estimate_hodges_lehmann, run_signed_rank_test

MAX_ALGORITHMS_FOR_ALL_PAIRS = 12
OUTCOME_COLUMNS = {"outcome": "", "outcome_raw": "_raw"}
NO_VERDICT = "no verdict"
_TIME_VERDICTS = {Outcome.BETTER: "faster", Outcome.WORSE: "slower", Outcome.UNCLEAR: "unclear"}
WELCH, RANK_SUM, PAIRED = "Welch's test", "the Mann–Whitney test", "the permutation test"
Pair = tuple[str, str]


def choose_pairs(ranking: pd.DataFrame, anchors: Iterable[str]) -> list[Pair]:
    """Return the algorithm pairs of `ranking` to compare, with candidates first.

    Above `MAX_ALGORITHMS_FOR_ALL_PAIRS` algorithms, each pair must include a baseline or one of `anchors`.
    """
    order = list(ranking["algorithm"])
    baselines = set(ranking.loc[ranking["role"] == "baseline", "algorithm"])
    anchors = set(order) if len(order) <= MAX_ALGORITHMS_FOR_ALL_PAIRS else baselines | set(anchors)
    order.sort(key=lambda name: name in baselines)
    return [(a, b) for a, b in combinations(order, 2) if a in anchors or b in anchors]


def compute_net_wins(sample: Sample) -> float:
    """Return Cliff's delta of `sample`: the fraction of run pairs that the first algorithm wins minus loses."""
    first, second = sample.get_signed_scores()
    if not len(first) or not len(second):
        return np.nan
    if sample.is_paired:
        return ((first > second).sum() - (first < second).sum()) / len(first)
    wins, losses = np.sort(second).searchsorted(first).sum(), np.sort(first).searchsorted(second).sum()
    return (wins - losses) / (len(first) * len(second))


def compute_speedup(result: PairedResult) -> tuple[float, float, float]:
    """Return the speed-up of the time comparison `result` and its interval, widened for unmeasured drift."""
    estimate = result.estimate
    speedup, low, high = 1 / (1 + np.array([estimate.change, estimate.change_high, estimate.change_low]))
    if result.margin > INTERLEAVED_TIME_MARGIN:
        low, high = low / DRIFT_FACTOR, high * DRIFT_FACTOR
    if result.is_decided and low < 1 < high:
        return speedup, np.nan, np.nan
    if not result.is_decided:
        low, high = np.minimum(low, 1), np.maximum(high, 1)
    return speedup, low, high


class PairTables:
    """Comparison tables of algorithm pairs on their common problems. Arrays have shape (pairs, problems)."""

    def __init__(
        self, head_to_head: HeadToHead, cells: pd.DataFrame, problems: pd.DataFrame, pairs: list[Pair]
    ) -> None:
        self.head_to_head, self.cells, self.problems, self.pairs = head_to_head, cells, problems, pairs
        self._names = list(problems["problem"])
        # Tier 0 has each problem once. The same problem at a further budget is in tier 1, and so on.
        self.tiers = np.full((len(pairs), len(problems)), -1)
        for index, pair in enumerate(pairs):
            for tier in count():
                if not (names := head_to_head.find_problems(*pair, tier)):
                    break
                self.tiers[index, np.isin(self._names, names)] = tier
        self.samples = {
            (pair, problem): head_to_head.make_sample(pairs[pair][0], pairs[pair][1], self._names[problem])
            for pair, problem in np.argwhere(self.tiers >= 0).tolist()
        }

    def _get_sides(self, column: str) -> np.ndarray:
        """Return `column` for each pair's algorithm and opponent, with shape (2, pairs, problems)."""
        matrix = pivot_cells(self.cells, column)
        rows = matrix.index.get_indexer([name for pair in self.pairs for name in pair])
        return matrix.to_numpy()[rows.reshape(-1, 2).T]

    @cached_property
    def _tests(self) -> dict[str, np.ndarray]:
        mean, sd, n, failed, infeasible_counts, deterministic = map(
            self._get_sides, ("mean", "sd", "runs", "failed", "poor", "deterministic")
        )
        sign, ordinal, normalised, tolerance = (
            get_measure_attribute(self.problems, test_name).to_numpy()
            for test_name in ("sign", "ordinal", "is_normalised", "tolerance")
        )
        # Cell means are not comparable unless both algorithms ran the same instances equally often.
        is_matched = np.zeros(self.tiers.shape, dtype=bool)
        for index, sample in self.samples.items():
            has_all_runs = (len(sample.scores), len(sample.opponent_scores)) == tuple(n[:, index[0], index[1]])
            is_matched[index] = sample.is_always_paired or not (
                has_all_runs or deterministic[:, index[0], index[1]].any()
            )
        lacks_values = (infeasible_counts > 0).any(axis=0) & ~normalised
        test_name = np.select([is_matched, ordinal | lacks_values], [PAIRED, RANK_SUM], WELCH)
        skip_reasons = {
            "failed runs": (failed > 0).any(axis=0),
            "deterministic": (deterministic > 0).any(axis=0),
            "one repeat": (n < 2).any(axis=0),
            "no variance": (sd == 0).all(axis=0) & ~lacks_values & ~is_matched,
        }
        note = np.select(list(skip_reasons.values()), list(skip_reasons), "").astype(object)
        sd = np.where((note == "") & (test_name == WELCH), sd, np.nan)
        statistics = tests.run_welch_test((mean[0], sd[0], n[0]), (mean[1], sd[1], n[1]))
        difference = mean[0] - mean[1]
        is_ahead = sign * difference > 0
        is_equal = (np.abs(difference) <= tolerance * np.abs(mean).min(axis=0)) & (test_name == WELCH)
        is_equal |= get_measure_attribute(self.problems, "logarithmic").to_numpy() & self._is_solved() & ~lacks_values
        is_equal &= (note == "") | (note == "no variance")
        for index, sample in self.samples.items():
            if note[index] == "" and test_name[index] == PAIRED:
                result = compare_paired([sample])
                estimate = result.estimate
                statistics["p"][index], note[index], is_ahead[index] = (
                    result.p,
                    result.note,
                    result.outcome == Outcome.BETTER,
                )
                difference[index] = estimate.score - estimate.opponent_score
                statistics["low"][index], statistics["high"][index] = estimate.low, estimate.high
            elif note[index] == "" and test_name[index] == RANK_SUM:
                first, second = sample.get_signed_scores()
                if tests.can_rank_sum_reject(len(first), len(second)):
                    statistics["p"][index], is_ahead[index] = (
                        tests.run_rank_sum_test(first, second),
                        compute_net_wins(sample) > 0,
                    )
                else:
                    note[index] = "too few repeats"
        statistics["p_holm"] = np.full_like(difference, np.nan)
        for tier in range(self.tiers.max(initial=0) + 1):
            in_tier = self.tiers == tier
            statistics["p_holm"][in_tier] = adjust_holm(np.where(in_tier, statistics["p"], np.nan))[in_tier]
        for key, p in (("outcome", statistics["p_holm"]), ("outcome_raw", statistics["p"])):
            cases = [is_equal | (note == EQUAL), np.isnan(p) & (note != EXACT), p > ALPHA, is_ahead]
            statistics[key] = np.select(cases, ["tied", "untested", "tied", "better"], "worse")
        columns = {"mean": mean[0], "opponent_mean": mean[1], "difference": difference, **statistics}
        return columns | {"note": note, "test": test_name, "failed": failed[0], "opponent_failed": failed[1]}

    def _is_solved(self) -> np.ndarray:
        return np.asarray((self._get_sides("max") <= SOLVED).all(axis=0))

    def test_problems(self) -> pd.DataFrame:
        """Return a row per pair and common problem. `outcome` uses Holm's p, and `outcome_raw` the paper's raw p."""
        pair, problem = np.nonzero(self.tiers >= 0)
        names = np.array(self.pairs, dtype=object).reshape(-1, 2)[pair]
        table = {"algorithm": names[:, 0], "opponent": names[:, 1], "problem": np.array(self._names, object)[problem]}
        return pd.DataFrame(table | {name: values[pair, problem] for name, values in self._tests.items()})

    def compare_pairs(self) -> pd.DataFrame:
        """Return a row per pair with its verdicts, per-problem outcome counts, and Wilcoxon's tests across problems."""
        failed, score, mean_times = map(self._get_sides, ("failed", "score", "wall_s"))
        gaps, rows = self._compute_gaps(), []
        for index, (a, b) in enumerate(self.pairs):
            is_counted = self.tiers[index] == 0
            row: dict[str, Any] = {"algorithm": a, "opponent": b, "problems": int(is_counted.sum())}
            row |= _tabulate_quality(self.head_to_head.compare_quality(a, b))
            for column, suffix in OUTCOME_COLUMNS.items():
                outcomes = self._tests[column][index, is_counted].tolist()
                row |= {name + suffix: outcomes.count(name) for name in ("better", "tied", "worse")}
            row["untested"] = row["problems"] - row["better"] - row["tied"] - row["worse"]
            failures = failed[:, index, is_counted].sum(axis=1).astype(int)
            is_usable = is_counted & (not failures.any())
            test = run_signed_rank_test(gaps[index, is_usable])
            row["gap"], row["gap_low"], row["gap_high"] = estimate_hodges_lehmann(gaps[index, is_usable])
            row |= {"effect": test.effect, "p": test.p}
            row["p_paper"] = run_signed_rank_test(np.subtract(*score[:, index, is_usable]).round(12)).p
            row["failed"], row["opponent_failed"] = failures
            rows.append(row | _tabulate_time(self.head_to_head.compare_time(a, b), mean_times[:, index, is_usable]))
        table = pd.DataFrame(rows)
        for column in ("p", "time_p") if rows else ():
            table.insert(table.columns.get_loc(column) + 1, f"{column}_holm", adjust_holm(table[column].to_numpy()))
        return table

    def _compute_gaps(self) -> np.ndarray:
        """Return the score difference of each pair on each problem, normalised within the pair."""
        mean = self._get_sides("mean")
        max_mean = mean.max(axis=0)
        gaps = (mean[0] - mean[1]) / np.where(max_mean == 0, 1.0, max_mean)
        gaps[np.abs(gaps) <= get_measure_attribute(self.problems, "tolerance").to_numpy()] = 0
        for index, sample in self.samples.items():
            if not sample.measure.is_normalised:
                gaps[index] = compute_net_wins(sample)
        return gaps.round(12)  # Ties between gaps must not depend on the objectives' units.


def _tabulate_quality(result: PairedResult) -> dict[str, Any]:
    estimate = result.estimate
    return {
        "verdict": NO_VERDICT if result.outcome == Outcome.UNTESTED else str(result.outcome),
        "verdict_p": result.p,
        "observations": result.observation_count,
        "change": estimate.change,
        "change_low": estimate.change_low,
        "change_high": estimate.change_high,
        "note": result.note,
    }


def _tabulate_time(result: PairedResult, mean_times: np.ndarray) -> dict[str, Any]:
    """Return the time columns for `result` and the (2, problems) array `mean_times`.

    A speed-up above 1 means that the first algorithm is faster.
    """
    first, second = mean_times[:, (mean_times > 0).all(axis=0)]
    test, (speedup, low, high) = run_signed_rank_test(np.log(second / first)), compute_speedup(result)
    if result.note == DIFFERENT_MACHINES and len(first):
        speedup = np.exp(np.log(second / first).mean())
    return {
        "time_verdict": _TIME_VERDICTS.get(
            result.outcome, DIFFERENT_MACHINES if result.note == DIFFERENT_MACHINES else NO_VERDICT
        ),
        "time_verdict_p": result.p,
        "time_interleaved": result.margin == INTERLEAVED_TIME_MARGIN,
        "speedup": speedup,
        "speedup_low": low,
        "speedup_high": high,
        "time_effect": test.effect,
        "time_p": test.p,
        "speedup_paper": second.mean() / first.mean() if len(first) else np.nan,
        "time_p_paper": run_signed_rank_test(second - first).p,
    }
