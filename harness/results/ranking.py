"""An algorithm's runs and their analysis, for workflows that act on the ranking."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import reports

from ..candidates import Algorithm
from ..storage.runs import Flag, Run
from ..storage.store import Store
from .scoring import ScoreCalculator


@dataclass(frozen=True)
class AlgorithmRuns:
    """An algorithm and its runs."""

    algorithm: Algorithm
    runs: list[Run]
    dropped: bool = False  # eliminated from a race, so `runs` is incomplete

    @property
    def is_finished(self) -> bool:
        return not self.dropped and all(run.is_ok for run in self.runs)

    @property
    def is_eligible(self) -> bool:
        """Whether the algorithm is eligible for a recommendation."""
        is_disqualified = any(flag in run.record.flags for run in self.runs for flag in (Flag.BLIND, Flag.MEMORISED))
        return self.is_finished and not is_disqualified

    def with_flags(self, *flags: Flag) -> AlgorithmRuns:
        return AlgorithmRuns(self.algorithm, [run.with_flags(*flags) for run in self.runs], self.dropped)


def analyse_algorithms(
    algorithms: Sequence[AlgorithmRuns], calculator: ScoreCalculator, store: Store
) -> reports.Analysis:
    """Return the ranking and verdicts that a report of `algorithms` would have. At least one must not be dropped."""
    from .frames import tabulate_fronts, tabulate_runs

    runs = [run for algorithm_runs in algorithms if not algorithm_runs.dropped for run in algorithm_runs.runs]
    rescored_runs = [
        run for run in runs if run.is_ok and run.spec.problem.objectives > 1 and not run.spec.problem.measure.reference
    ]
    return reports.Analysis(
        reports.Results(tabulate_runs(runs, calculator), fronts=tabulate_fronts(rescored_runs, calculator, store))
    )
