"""Pairwise comparison of algorithms on their common runs, independent of any third algorithm."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reports.results import CELL_KEY, RUN_KEY, Results, get_objective_columns
from reports.statistics.labels import identify_instances
from reports.statistics.measures import TIME, Measure
from reports.statistics.paired import TOO_FEW_RUNS, Outcome, PairedResult, compare_paired
from reports.statistics.ranking import get_timing_conditions
from reports.statistics.samples import Sample

# Two processes that run the same code differ in time by a few percent, regardless of run order.
INTERLEAVED_TIME_MARGIN = 0.05
# Non-interleaved runs had a different, unmeasured machine load. Sharing a core's caches can halve its speed.
DRIFT_FACTOR = 3
DIFFERENT_MACHINES = "unlike machines"


class HeadToHead:
    """Cached pairwise comparisons, with outcomes from the first algorithm's perspective.

    `results` must come from `prepare_results`, and `measures` maps each problem to its measure.
    """

    def __init__(self, results: Results, problems: pd.DataFrame, measures: Mapping[str, Measure]) -> None:
        self._results, self._measures = results, measures
        runs = results.runs
        self._rows: dict[Any, np.ndarray] = dict(runs.groupby(CELL_KEY).indices)
        self._instances = identify_instances(runs).to_numpy()
        self._columns = {name: runs[name].to_numpy() for name in ("value", "wall_s", "failed", "repeat", "batch")}
        self._is_deterministic = runs["flags"].str.contains("deterministic", regex=False).to_numpy()
        self._problems = {row["problem"]: row for row in problems.to_dict("records")}
        preferred = problems.sort_values(["budget", "disguised", "problem"], ascending=[False, True, True])
        self._variants = [list(names) for _, names in preferred.groupby("family")["problem"]]
        self._quality_results: dict[tuple[str, str], PairedResult] = {}
        self._time_results: dict[tuple[str, str], PairedResult] = {}

    def find_problems(self, algorithm: str, opponent: str, tier: int = 0) -> list[str]:
        """Return one variant of each problem that `algorithm` and `opponent` both ran.

        `tier` 0 selects the largest budget, 1 the next largest, and so on.
        """
        selected = set()
        for variants in self._variants:
            shared = [name for name in variants if (algorithm, name) in self._rows and (opponent, name) in self._rows]
            selected.update(shared[tier : tier + 1])
        return [name for name in self._problems if name in selected]

    def count_failures(self, algorithm: str, problems: list[str]) -> int:
        return sum(int(self._columns["failed"][self._rows[algorithm, problem]].sum()) for problem in problems)

    def compare_quality(self, algorithm: str, opponent: str) -> PairedResult:
        if (algorithm, opponent) not in self._quality_results:
            problems = self.find_problems(algorithm, opponent)
            if failing := [name for name in (algorithm, opponent) if self.count_failures(name, problems)]:
                result = PairedResult(Outcome.UNTESTED, note=f"{' and '.join(failing)} had failed runs")
            else:
                samples = [self._make_rescored_sample(algorithm, opponent, problem, True) for problem in problems]
                if (result := compare_paired(samples)).note == TOO_FEW_RUNS:
                    # Pooling the runs of equally represented instances is valid too, and needs fewer of them.
                    samples = [self._make_rescored_sample(algorithm, opponent, problem, False) for problem in problems]
                    result = compare_paired(samples)
            self._quality_results[algorithm, opponent] = result
        return self._quality_results[algorithm, opponent]

    def compare_time(self, algorithm: str, opponent: str) -> PairedResult:
        """Compare the run times of `algorithm` and `opponent`, where the outcome `better` means faster.

        The result's `margin` indicates whether the runs were interleaved.
        """
        if (algorithm, opponent) not in self._time_results:
            self._time_results[algorithm, opponent] = self._compare_time(algorithm, opponent)
        return self._time_results[algorithm, opponent]

    def _select_rows(self, algorithm: str, opponent: str, problem: str) -> list[np.ndarray]:
        rows = [self._rows[algorithm, problem], self._rows[opponent, problem]]
        instances = [self._instances[side] for side in rows]
        if not all(any(side) for side in instances):  # a side without instance names may have run any instance
            return rows
        shared = set(instances[0]) & set(instances[1])
        return [side[[instance in shared for instance in self._instances[side]]] for side in rows]

    def make_sample(self, algorithm: str, opponent: str, problem: str, prefer_pairs: bool = False) -> Sample:
        """Return the scores of `algorithm` and `opponent` on their common instances of `problem`.

        Hypervolumes use the report's reference point. Runs are paired by instance if the problem is `paired`, if the
        algorithms' run counts per instance differ, or if `prefer_pairs` is True.
        """
        rows = self._select_rows(algorithm, opponent, problem)
        scores = [self._columns["value"][side] for side in rows]
        is_always_paired = bool(self._problems[problem]["paired"])
        instances = [self._instances[side] for side in rows]
        is_unbalanced = all(any(side) for side in instances) and sorted(instances[0]) != sorted(instances[1])
        instance_count = len(set(instances[0]) & set(instances[1]) - {""})
        is_paired = is_always_paired or (instance_count > 1 and (is_unbalanced or prefer_pairs))
        if is_paired:
            scores = [_average_by_instance(*side) for side in zip(scores, instances, strict=True)]
        else:
            for index, side in enumerate(rows):
                if self._is_deterministic[side].any():  # its repeats of one instance are one observation
                    scores[index] = np.unique(scores[index])
        return Sample(problem, self._measures[problem], scores[0], scores[1], is_paired, is_always_paired)

    def _make_rescored_sample(self, algorithm: str, opponent: str, problem: str, prefer_pairs: bool) -> Sample:
        """Return the sample on `problem`, rescored with a reference point derived from this pair alone.

        Only an automatic reference point is replaced, because it depends on every algorithm in the report.
        """
        sample = self.make_sample(algorithm, opponent, problem, prefer_pairs)
        if not self._problems[problem]["automatic_reference"] or sample.is_paired:
            return sample
        fronts = [self._get_fronts(name, problem) for name in (algorithm, opponent)]
        if fronts[0] is None or fronts[1] is None:
            return sample
        from reports.statistics.rescoring import rescore_pair

        return rescore_pair(sample, fronts[0], fronts[1])

    def _get_fronts(self, algorithm: str, problem: str) -> list[np.ndarray] | None:
        """Return the front of each independent run of `algorithm` on `problem`, or None if any front is missing."""
        rows, fronts = self._rows[algorithm, problem], []
        if self._is_deterministic[rows].any():
            rows = rows[np.unique(self._columns["value"][rows], return_index=True)[1]]
        for row in rows.tolist():
            front = self._fronts.get((algorithm, problem, self._columns["repeat"][row]))
            if front is None and self._columns["value"][row] > 0:
                return None
            fronts.append(np.empty((0, int(self._problems[problem]["objectives"]))) if front is None else front)
        return fronts

    @cached_property
    def _fronts(self) -> dict[Any, np.ndarray]:
        fronts: dict[Any, np.ndarray] = {}
        for problem, points in () if self._results.fronts.empty else self._results.fronts.groupby("problem"):
            if self._problems[problem]["automatic_reference"]:
                values = points[get_objective_columns(points)].to_numpy(float)
                fronts |= {run: values[rows] for run, rows in points.groupby(RUN_KEY).indices.items()}
        return fronts

    def _compare_time(self, algorithm: str, opponent: str) -> PairedResult:
        problems = self.find_problems(algorithm, opponent)
        if any(self.count_failures(name, problems) for name in (algorithm, opponent)):
            return PairedResult(Outcome.UNTESTED, note="failed runs")
        seconds, interleaved_samples, all_samples, conditions = self._columns["wall_s"], [], [], set()
        for problem in problems:
            first, second = (rows[seconds[rows] > 0] for rows in self._select_rows(algorithm, opponent, problem))
            all_samples.append(Sample(problem, TIME, seconds[first], seconds[second]))
            conditions |= {*self._conditions[first], *self._conditions[second]}
            first_slots, second_slots = self._index_by_slot(first), self._index_by_slot(second)
            slots = [slot for slot in first_slots if slot in second_slots]
            times = [seconds[[rows[slot] for slot in slots]] for rows in (first_slots, second_slots)]
            interleaved_samples.append(Sample(problem, TIME, times[0], times[1], is_paired=True))
        if len(conditions) > 1:
            return PairedResult(Outcome.UNTESTED, note=DIFFERENT_MACHINES)
        result = compare_paired(interleaved_samples, margin=INTERLEAVED_TIME_MARGIN)
        if result.outcome != Outcome.UNTESTED and result.problems == problems:
            return result
        return compare_paired(all_samples, margin=DRIFT_FACTOR - 1)

    def _index_by_slot(self, rows: np.ndarray) -> dict[tuple[str, int], int]:
        """Index `rows` by (batch, repeat). A problem's runs with equal keys started consecutively, in random order."""
        batches, repeats = self._columns["batch"], self._columns["repeat"]
        return {(batches[row], repeats[row]): row for row in rows.tolist() if batches[row]}

    @cached_property
    def _conditions(self) -> np.ndarray:
        runs = self._results.runs
        return get_timing_conditions(runs).reindex(runs.index).to_numpy()


def _average_by_instance(scores: np.ndarray, instances: np.ndarray) -> np.ndarray:
    _, groups, counts = np.unique(instances, return_inverse=True, return_counts=True)
    return np.bincount(groups, scores, minlength=len(counts)) / counts
