"""Racing: all algorithms execute the same runs in rounds, and significantly worse algorithms are eliminated."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from reports.statistics.measures import Measure
from reports.statistics.paired import Outcome, compare_paired
from reports.statistics.samples import Sample
from reports.statistics.significance import compute_double_ranks

from ..digests import derive_seed
from ..engine.passes import run_interleaved_passes
from ..engine.session import Session
from ..results.ranking import AlgorithmRuns
from ..results.samples import compute_scores, get_measure
from ..results.scoring import ScoreCalculator
from ..storage.runs import Run, RunSpec

_FIRST_FRACTION, _MIN_FIRST_RUNS, _MAX_FIRST_RUNS = 0.05, 3, 6  # of the runs, before the first elimination
_GROWTH = 1.5
_RETAINED_FRACTION = 0.6  # at each elimination: early runs cover few problems, however significant the result
_LAST_RANK_ALPHA = 0.15  # against the last of the best `top`; three runs can reach it
_FIRST_RANK_ALPHA = 0.04  # against the first-ranked, whose early scores have selection bias


class ProblemScores(NamedTuple):
    """The scores on one problem: `scores` has a row per algorithm and a column per completed run."""

    measure: Measure
    scores: np.ndarray


# Maps (remaining algorithm indices, run count) to (indices with no failed run, their scores).
ScoreSource = Callable[[list[int], int], tuple[list[int], Sequence[ProblemScores]]]


def race_algorithms(session: Session, passes: Sequence[Sequence[RunSpec]], top: int) -> dict[int, AlgorithmRuns]:
    """Race `passes` for the best `top` ranks, and return each eliminated algorithm's runs by index.

    All passes must have the same problems and repeats.
    """
    order, runs = get_stratified_order(passes[0]), dict[int, list[Run]]()

    def get_scores(remaining: list[int], count: int) -> tuple[list[int], list[ProblemScores]]:
        specs = [[passes[index][position] for position in order[:count]] for index in remaining]
        done_counter = iter(range(1, len(remaining) * count + 1))
        label = f"racing {len(remaining)} algorithms over {count} runs"

        def show_progress(run: Run) -> None:
            session.progress.report_progress(
                label, next(done_counter, len(remaining) * count), len(remaining) * count, None
            )

        runs.update(
            zip(
                remaining, run_interleaved_passes(session.engine, specs, show_progress, until_timeout=True), strict=True
            )
        )
        finishers = [index for index in remaining if all(run.is_ok for run in runs[index])]
        return finishers, _tabulate_scores(session, [runs[index] for index in finishers])

    survivors = eliminate_algorithms(len(passes), len(order), top, get_scores)
    losers = (index for index in runs if index not in survivors)
    return {index: AlgorithmRuns(passes[index][0].algorithm, runs[index], dropped=True) for index in losers}


def get_stratified_order(specs: Sequence[RunSpec]) -> list[int]:
    """Return the indices of `specs` by repeat, with problems shuffled, so that any prefix represents the suite."""
    return sorted(range(len(specs)), key=lambda i: (specs[i].repeat, derive_seed(specs[i].problem.name, "order")))


def eliminate_algorithms(algorithm_count: int, run_count: int, top: int, get_scores: ScoreSource) -> list[int]:
    """Return the indices, among `algorithm_count` algorithms, that survive a race for the best `top` ranks.

    Each algorithm has at most `run_count` runs, whose scores `get_scores` returns.
    """
    remaining = list(range(algorithm_count))
    count = min(max(round(run_count * _FIRST_FRACTION), _MIN_FIRST_RUNS), _MAX_FIRST_RUNS)
    while len(remaining) > top and count < run_count:
        remaining, problems = get_scores(remaining, count)
        if len(remaining) > top:
            losers = _find_inferior_rows(problems, top)
            remaining = [index for row, index in enumerate(remaining) if row not in losers]
        count = math.ceil(count * _GROWTH)
    return remaining


def _tabulate_scores(session: Session, rows: Sequence[Sequence[Run]]) -> list[ProblemScores]:
    calculator, columns = ScoreCalculator(session.store, (run for row in rows for run in row)), defaultdict(list)
    for column in zip(*rows, strict=True):
        columns[column[0].spec.problem.name].append(column)
    problems = []
    for group in columns.values():
        _, measure = get_measure(group[0], calculator)
        problems.append(
            ProblemScores(measure, np.transpose([compute_scores(runs, measure, calculator) for runs in group]))
        )
    return problems


def _find_inferior_rows(problems: Sequence[ProblemScores], top: int) -> set[int]:
    """Return the lowest-ranked row indices of `problems` that are significantly worse than one of the best `top`."""
    order = np.argsort(-np.hstack(list(map(_normalise_scores, problems))).mean(axis=1), kind="stable").tolist()
    losers = set()
    for row in order[max(top, int(_RETAINED_FRACTION * len(order))) :]:
        for opponent, alpha in ((order[top - 1], _LAST_RANK_ALPHA), (order[0], _FIRST_RANK_ALPHA)):
            samples = [
                Sample("", measure, scores[row], scores[opponent], is_paired=True) for measure, scores in problems
            ]
            if compare_paired(samples, alpha=alpha, alternative=Outcome.WORSE).is_decided:
                losers.add(row)
    return losers


def _normalise_scores(problem: ProblemScores) -> np.ndarray:
    """Normalise the scores of `problem` as a report does: hypervolumes as fractions of the best, others by rank."""
    measure, scores = problem
    if measure.is_normalised:
        best = scores.max(axis=0)
        return scores / np.where(best > 0, best, 1)
    signed_scores = np.nan_to_num(measure.sign * scores, nan=-np.inf)
    return np.apply_along_axis(compute_double_ranks, 0, signed_scores) / (2 * len(scores))
