"""Lazily computed statistics of a set of results."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reports.errors import ReportError
from reports.io.privacy import redact_home_in_results
from reports.results import Results, replace_runs
from reports.statistics import cells, failures, model_use, pairs, ranking, searches, sweeps, trajectories
from reports.statistics.head_to_head import HeadToHead
from reports.statistics.improvement import estimate_improvement
from reports.statistics.labels import is_score_only, prepare_results
from reports.statistics.measures import CURVE_MEASURES, Measure, make_measure
from reports.statistics.paired import Outcome
from reports.statistics.pairs import PairTables
from reports.statistics.ranking import SUSPECT_FLAGS
from reports.statistics.recommendation import Recommendation, add_missing_check_columns
from reports.statistics.run_lengths import RunLengths

MAX_ECDF_CURVES = 30_000
_RUN_FRAMES = (
    *("ranking", "per_problem", "welch", "comparisons", "improvement", "friedman", "mean_ranks", "problems"),
    *("failures", "flags", "dropped", "secret", "feasibility", "evaluation_failures", "published"),
    *("anytime", "aocc", "ecdf", "ert", "igd_plus", "coco_gap", "model_use"),
    *("sweeps", "sweep_comparisons", "sweep_friedman"),
)


class Slice(NamedTuple):
    by: str  # "budget" or "dim"
    value: int
    analysis: Analysis

    @property
    def label(self) -> str:
        return f"budget {self.value:,}" if self.by == "budget" else f"{self.value:,} variables"


class Analysis:
    """The statistics of one set of results, each computed on first access.

    Run statistics require `has_runs`, and search statistics require `has_searches`. `runs` and `results` exclude the
    algorithms that were dropped from a race; `all_runs` includes them.
    """

    def __init__(self, results: Results, *, is_prepared: bool = False) -> None:
        self.has_runs, self.has_searches = not results.runs.empty, not results.searches.empty
        if not (self.has_runs or self.has_searches):
            raise ReportError("Cannot build a report: the results contain no runs and no searches.")
        self.original_results = results if is_prepared else redact_home_in_results(results)
        self.results = (
            prepare_results(self.original_results) if self.has_runs and not is_prepared else self.original_results
        )
        self.all_runs = self.results.runs
        if self.has_runs and not is_prepared and self.all_runs["dropped_after"].notna().any():
            self.results = replace_runs(self.results, _select_comparable_runs(self.all_runs))
        self.runs = self.results.runs

    @cached_property
    def per_problem(self) -> pd.DataFrame:
        return cells.summarise_cells(self.runs)

    @cached_property
    def problems(self) -> pd.DataFrame:
        return cells.describe_problems(self.runs)

    @cached_property
    def counted_problems(self) -> list[str]:
        """The problem labels, with one variant per problem regardless of its budgets and disguises."""
        return list(self.problems.loc[self.problems["priority"] == 0, "problem"])

    @cached_property
    def complete_block(self) -> tuple[list[str], list[str]]:
        return cells.find_complete_block(self.per_problem[self.per_problem["problem"].isin(self.counted_problems)])

    @cached_property
    def ranking(self) -> pd.DataFrame:
        return ranking.compute_ranking(self.runs, self.per_problem, *self.complete_block)

    @cached_property
    def algorithms(self) -> list[str]:
        """The algorithm labels in rank order."""
        return list(self.ranking["algorithm"])

    @cached_property
    def baselines(self) -> list[str]:
        return list(self.ranking.loc[self.ranking["role"] == "baseline", "algorithm"])

    @cached_property
    def focus_algorithm(self) -> str:
        """The algorithm of interest: the best-ranked non-baseline, or else the best-ranked algorithm."""
        return next((name for name in self.algorithms if name not in self.baselines), self.algorithms[0])

    @cached_property
    def failing_algorithms(self) -> set[str]:
        return set(self.all_runs.loc[self.all_runs["failed"], "algorithm"])

    @cached_property
    def flagged_algorithms(self) -> dict[str, list[str]]:
        """The disqualifying flags of each algorithm that must never be recommended."""
        flags = {row.algorithm: str(row.flags).split() for row in self.ranking.itertuples()}
        suspect_flags = {
            str(name): [flag for flag in SUSPECT_FLAGS if flag in algorithm_flags]
            for name, algorithm_flags in flags.items()
        }
        for name in self.secret.loc[self.secret["memorised"], "algorithm"]:
            if name in suspect_flags:
                suspect_flags[name] = suspect_flags[name] or ["memorised"]
        return {name: algorithm_flags for name, algorithm_flags in suspect_flags.items() if algorithm_flags}

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """The performance measure of each problem."""
        rows: list[Any] = list(self.problems.assign(is_score_only=is_score_only).itertuples())
        return {row.problem: make_measure(row.measure, row.measure_name, row.unit, row.is_score_only) for row in rows}

    @cached_property
    def curve_measures(self) -> dict[str, str]:
        """The `MEASURES` key of each problem's convergence curves."""
        return dict(zip(self.problems["problem"], self.problems["measure"].replace(CURVE_MEASURES), strict=True))

    @cached_property
    def score_name(self) -> str:
        score_names = {measure.score_name for measure in self.measures.values()}
        return score_names.pop() if len(score_names) == 1 else "score"

    @cached_property
    def pairs(self) -> list[pairs.Pair]:
        trusted = [name for name in self.algorithms if name not in self.flagged_algorithms]
        return pairs.choose_pairs(self.ranking, [self.algorithms[0], self.focus_algorithm, *trusted[:1]])

    @cached_property
    def head_to_head(self) -> HeadToHead:
        return HeadToHead(self.results, self.problems, self.measures)

    @cached_property
    def recommendation(self) -> Recommendation:
        return self.build_recommendation(self.secret)

    def build_recommendation(self, checks: pd.DataFrame) -> Recommendation:
        """Return the recommendation computed from `checks` instead of the results' secret-instance checks."""
        return Recommendation(
            self.ranking, self.runs, self.head_to_head, add_missing_check_columns(checks), self.flagged_algorithms
        )

    @cached_property
    def _pair_tables(self) -> PairTables:
        return PairTables(self.head_to_head, self.per_problem, self.problems, self.pairs)

    @cached_property
    def welch(self) -> pd.DataFrame:
        return self._pair_tables.test_problems()

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        timing = dict(zip(self.algorithms, self.ranking["timing"], strict=True))
        marks = [" ".join(sorted({*timing[a].split(), *timing[b].split()})) for a, b in self.pairs]
        return self._pair_tables.compare_pairs().assign(check=[*map(self._get_winner_check, self.pairs)], timing=marks)

    def _get_winner_check(self, pair: tuple[str, str]) -> str:
        """Return the secret-instance check outcome of the winner of `pair`, or "" if it has none or is exempt."""
        result = self.head_to_head.compare_quality(*pair)
        if not result.is_decided:
            return ""
        winner, loser = pair if result.outcome == Outcome.BETTER else pair[::-1]
        if winner in self.flagged_algorithms:
            return " ".join(self.flagged_algorithms[winner])
        return str(self.recommendation.get_check(winner, loser)[0])

    @cached_property
    def improvement(self) -> pd.DataFrame:
        return estimate_improvement(self._pair_tables)

    @cached_property
    def friedman(self) -> pd.DataFrame:
        return ranking.run_friedman_test(self.per_problem, *self.complete_block)

    @cached_property
    def mean_ranks(self) -> pd.DataFrame:
        return ranking.compare_mean_ranks(self.ranking, len(self.complete_block[1]))

    @cached_property
    def slices(self) -> list[Slice]:
        """The analyses restricted to each swept budget and to each swept dimension."""
        return [
            Slice(
                by,
                value,
                Analysis(self._select_problems(names), is_prepared=True),
            )
            for by, value, names in sweeps.slice_problems(self.problems)
        ]

    def _select_problems(self, names: list[str]) -> Results:
        runs, fronts = self.runs[self.runs["problem"].isin(names)].reset_index(drop=True), self.results.fronts
        return Results(
            runs, fronts=fronts if fronts.empty else fronts[fronts["problem"].isin(names)], secret=self.secret
        )

    def _stack_slices(self, frame_name: str) -> pd.DataFrame:
        frames = {
            (sweep_slice.by, sweep_slice.value): getattr(sweep_slice.analysis, frame_name)
            for sweep_slice in self.slices
        }
        if not (frames := {key: frame for key, frame in frames.items() if len(frame)}):
            return pd.DataFrame()
        return pd.concat(frames, names=["by", "value"]).reset_index(["by", "value"]).reset_index(drop=True)

    @cached_property
    def sweeps(self) -> pd.DataFrame:
        return self._stack_slices("ranking")

    @cached_property
    def sweep_comparisons(self) -> pd.DataFrame:
        return self._stack_slices("comparisons")

    @cached_property
    def sweep_friedman(self) -> pd.DataFrame:
        return self._stack_slices("friedman")

    @cached_property
    def _trajectories(self) -> trajectories.Trajectories:
        return trajectories.Trajectories(self.results)

    @property
    def curve_runs(self) -> pd.DataFrame:
        """The runs, with `measure` and `value` replaced by their curves' measure and final value."""
        return self._trajectories.runs

    @property
    def curves(self) -> pd.DataFrame:
        """The curves of finished runs, in their problems' measures and sorted by evaluation."""
        return self._trajectories.curves

    @cached_property
    def anytime(self) -> pd.DataFrame:
        return trajectories.compute_anytime_scores(self._trajectories)

    @cached_property
    def aocc(self) -> pd.DataFrame:
        return trajectories.compute_aocc(self._trajectories)

    @cached_property
    def coco_gap(self) -> pd.DataFrame:
        return trajectories.compute_coco_gap(self.runs)

    @cached_property
    def secondary_scores(self) -> pd.DataFrame:
        """Mean anytime, AOCC and COCO gap scores over the ranked problems, in ranking order.

        An algorithm that lacks a value on any ranked problem gets NaN.
        """
        scores = pd.DataFrame(np.nan, index=self.ranking.index, columns=["anytime", "aocc", "coco_gap"])
        problems = self.complete_block[1]
        for name in scores:
            if not (frame := getattr(self, str(name))).empty:
                grouped = frame[frame["problem"].isin(problems)].groupby("algorithm")["score"]
                is_complete = (grouped.size() == len(problems)) & (
                    (grouped.count() == len(problems)) | (name == "anytime")
                )
                scores[name] = self.ranking["algorithm"].map(grouped.mean().where(is_complete))
        return scores.assign(coco_gap=np.exp(scores["coco_gap"]))

    @cached_property
    def _run_lengths(self) -> RunLengths:
        return RunLengths(self._trajectories)

    @cached_property
    def ecdf(self) -> pd.DataFrame:
        return self._run_lengths.compute_ecdf(*self.complete_block)

    @cached_property
    def ecdf_by_problem(self) -> pd.DataFrame:
        return self._run_lengths.compute_ecdf_by_problem(
            self.select_top_algorithms(MAX_ECDF_CURVES // len(self.measures))
        )

    @property
    def ecdf_description(self) -> str:
        targets = {
            "regret": "The targets for regret are COCO's 51, from 1e2 to 1e-8.",
            "hv": "The 51 targets for hypervolume fall short of the best run here by shares from 1 to 1e-5.",
        }
        sentences = [text for measure, text in targets.items() if measure in self.curve_measures.values()]
        return " ".join([*sentences, "There are no simulated restarts, and a failed run reaches no target."])

    @cached_property
    def ert(self) -> pd.DataFrame:
        return self._run_lengths.compute_ert()

    @cached_property
    def igd_plus(self) -> pd.DataFrame:
        return trajectories.compute_igd_plus(self.results)

    @cached_property
    def model_use(self) -> pd.DataFrame:
        return model_use.summarise_model_use(self.results)

    @cached_property
    def failures(self) -> pd.DataFrame:
        return failures.summarise_failures(self.all_runs)

    @cached_property
    def flags(self) -> pd.DataFrame:
        return failures.summarise_flags(self.all_runs)

    @cached_property
    def dropped(self) -> pd.DataFrame:
        return failures.summarise_dropped_algorithms(self.all_runs[self.all_runs["dropped_after"].notna()])

    @cached_property
    def feasibility(self) -> pd.DataFrame:
        return failures.summarise_feasibility(self.runs)

    @cached_property
    def evaluation_failures(self) -> pd.DataFrame:
        return failures.summarise_evaluation_failures(self.results.evaluation_failures)

    @cached_property
    def secret(self) -> pd.DataFrame:
        return add_missing_check_columns(self.results.secret)

    @cached_property
    def published(self) -> pd.DataFrame:
        return cells.join_published_values(self.results.published, self.per_problem)

    @cached_property
    def candidates(self) -> pd.DataFrame:
        return searches.tabulate_candidates(self.results.searches)

    @cached_property
    def searches(self) -> pd.DataFrame:
        return searches.summarise_searches(self.candidates)

    def select_top_algorithms(self, max_count: int) -> list[str]:
        """Return at most `max_count` algorithms in rank order.

        The best-ranked algorithm and `focus_algorithm` have priority, then baselines up to half of `max_count`.
        """
        prioritised = [
            self.algorithms[0],
            self.focus_algorithm,
            *self.baselines[: (max_count + 1) // 2],
            *self.algorithms,
        ]
        selected = list(dict.fromkeys(prioritised))[:max_count]
        return [name for name in self.algorithms if name in selected]

    def get_frames(self) -> dict[str, pd.DataFrame]:
        names = [*(_RUN_FRAMES if self.has_runs else ()), *(("searches", "candidates") if self.has_searches else ())]
        return {name: getattr(self, name) for name in names}


def _select_comparable_runs(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the `runs` of the algorithms that finished the race, or if none did, the repeats that all ran."""
    if (is_finished := runs["dropped_after"].isna()).any():
        return runs[is_finished]
    algorithm_counts = runs.groupby(["problem", "repeat"])["algorithm"].transform("size")
    return runs[algorithm_counts == algorithm_counts.max()]


def ensure_analysis(results: Results | Analysis) -> Analysis:
    """Return `results` if it is already an `Analysis`, and otherwise a new `Analysis` of it.

    A caller that both saves and prints can therefore share one `Analysis` and avoid recomputation.
    """
    return results if isinstance(results, Analysis) else Analysis(results)


def compute_table_frames(results: Results | Analysis) -> dict[str, pd.DataFrame]:
    """Return the statistics of `results` as DataFrames by name. A frame is empty if the data is insufficient."""
    return ensure_analysis(results).get_frames()


def rank_algorithms(results: Results) -> list[str]:
    """Return the algorithm labels of `results` in rank order."""
    return Analysis(results).algorithms
