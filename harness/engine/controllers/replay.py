"""Replay of logged evaluations in place of the problem, for resumed runs and for experiments that repeat a run."""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np

from sandbox.protocol.job import EndRun
from suites import EvaluationFailed, Problem, SuiteError

from ...storage.journals import Entry
from ...storage.runs import Purpose
from ..messages import Message, Relay, RunRequest
from .point_index import PointIndex

# Evaluations are flushed to the journal once their total time reaches this: for a simulator, after each one.
_FLUSH_THRESHOLD_S = 0.002
_OUTAGE_FAILURE_COUNT, _OUTAGE_RETRY_COUNT = 20, 3
# A point that moves by less than this fraction of the bounds, given permuted values, counts as unchanged.
_MATCH_TOLERANCE = 1e-5


class _Replay:
    def __init__(self, request: RunRequest) -> None:
        self._spec, self._log = request.spec, request.known_evaluations

    def wrap_problem(self, problem: Problem) -> Problem:
        return replace(problem, function=self.evaluate_point, batch=None)

    def evaluate_point(self, point: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _get_logged_values(self, row: int) -> np.ndarray:
        assert self._log is not None
        if row in self._log.failures:
            raise EvaluationFailed(self._log.failures[row])
        return np.concatenate([self._log.objectives[row], self._log.constraints[row]])


class LogReplay(_Replay):
    """A replay that serves each logged point once, in any order, and ends the run at the first other point.

    It does not evaluate the problem, so noise in the problem cannot make two runs differ.
    """

    def __init__(self, request: RunRequest, problem: Problem) -> None:
        super().__init__(request)
        log = request.known_evaluations
        assert log is not None, "the engine supplies the log of the run that `spec.follows` names"
        self.has_diverged = False
        self._permuted_values: np.ndarray | None = None
        tolerances = np.zeros(len(problem.lower))
        if request.spec.purpose == Purpose.MISLEAD:
            tolerances = _MATCH_TOLERANCE * (problem.upper - problem.lower)
            self._permuted_values = _reverse_ranks(np.hstack([log.objectives, log.constraints]))
        self._index = PointIndex(log.points, tolerances)

    def evaluate_point(self, point: np.ndarray) -> np.ndarray:
        row = self._index.pop_row(point)
        if row is None:
            self.has_diverged = True
            raise EndRun
        values = self._get_logged_values(row)
        return values if self._permuted_values is None else self._permuted_values[row]


def _reverse_ranks(values: np.ndarray) -> np.ndarray:
    """Reverse the ranks of the finite entries in each column of `values`, in place, and return the array.

    Unlike a random permutation, this preserves no value-based selection by chance.
    """
    for column in values.T:
        order = np.argsort(column, kind="stable")
        order = order[np.isfinite(column[order])]
        column[order] = column[order[::-1]]
    return values


class JournalReplay(_Replay):
    """A replay of an interrupted run's journal, which then evaluates the problem and appends to the journal."""

    def __init__(self, request: RunRequest, relay: Relay, problem: Problem) -> None:
        super().__init__(request)
        self._relay, self._problem, self._row = relay, problem, 0
        self._unsent: list[Entry] = []
        self._unsent_s, self._failure_count = 0.0, 0
        self._evaluation_start_time: float | None = None

    @property
    def waiting_s(self) -> float:
        start_time = self._evaluation_start_time
        return 0.0 if start_time is None else time.monotonic() - start_time

    def evaluate_point(self, point: np.ndarray) -> np.ndarray:
        log = self._log
        if log is not None and self._row < len(log) and np.array_equal(log.points[self._row], point):
            self._row += 1
            return self._get_logged_values(self._row - 1)
        self._log, self._evaluation_start_time = None, time.monotonic()
        problem, position = self._spec.problem, point.tolist()
        try:
            values = self._problem(point)
        except EvaluationFailed as failure:
            self._append_entry(position + [np.nan] * sum(problem.column_counts[1:]), str(failure))
            self._check_outage(failed=True)
            raise
        self._append_entry(position + values.tolist(), None)
        self._check_outage(failed=not np.isfinite(values).all())
        return values

    def _check_outage(self, failed: bool) -> None:
        """Update the consecutive failure count with `failed`, and raise SuiteError on an outage.

        Consecutive failures may indicate an invalid region or an unavailable licence server. Re-evaluating a point that
        succeeded earlier distinguishes the two.
        """
        self._failure_count = self._failure_count + 1 if failed else 0
        problem = self._spec.problem
        if not (
            problem.source.working_point
            and self._failure_count in (_OUTAGE_FAILURE_COUNT << power for power in range(20))
        ):
            return
        for _ in range(_OUTAGE_RETRY_COUNT):
            try:
                if np.isfinite(self._problem(np.array(problem.source.working_point))).all():
                    return
                reason = "The problem returned NaN or an infinity."
            except EvaluationFailed as failure:
                reason = str(failure)
        self._relay(Message.EVALUATED, [*self._unsent, (self._row - self._failure_count, None, None)])
        raise SuiteError(
            f"{problem.name} failed {self._failure_count} consecutive evaluations, "
            f"and also at a previously valid point: {reason}\n"
            "Those failures were not stored. Once the problem is fixed, rerun the command to resume."
        )

    def _append_entry(self, row_values: list[float], failure: str | None) -> None:
        self._unsent.append((self._row, row_values, failure))
        self._unsent_s += self.waiting_s
        self._row, self._evaluation_start_time = self._row + 1, None
        if self._unsent_s >= _FLUSH_THRESHOLD_S:
            self._relay(Message.EVALUATED, self._unsent)
            self._unsent, self._unsent_s = [], 0.0
