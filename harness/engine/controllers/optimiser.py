"""The run controller for an optimiser, which enforces the budget and evaluates the problem for each call of func."""

from __future__ import annotations

import numpy as np

from sandbox.protocol.job import EndRun, Optimise, Program, Replica, Status
from suites import Evaluations, OptimisationTask, Problem, replica
from suites.instances import is_formula
from suites.metrics import Trace
from suites.noise import select_points
from suites.noisy_trace import REEVALUATION_FAILURES, build_noisy_trace, reevaluate_points
from suites.oracle import Oracle

from ...storage.runs import DIVERGED, Flag
from ..messages import Relay, RunRequest
from .base import RunController, RunSummary
from .replay import JournalReplay, LogReplay


class OptimiserController(RunController):
    def __init__(
        self, request: RunRequest, relay: Relay, task: OptimisationTask, problem: Problem, noise_seed: int
    ) -> None:
        super().__init__(request, relay, problem)
        self._task, spec, wrapped_problem = task, request.spec, problem
        self._problem, self._noise_seed, self._budget = problem, noise_seed, spec.budget
        self._journal_replay: JournalReplay | None = None
        self._log_replay: LogReplay | None = None
        if spec.follows:
            self._log_replay = LogReplay(request, problem)
            wrapped_problem = self._log_replay.wrap_problem(problem)
        elif not is_formula(spec.problem):
            self._journal_replay = JournalReplay(request, relay, problem)
            wrapped_problem = self._journal_replay.wrap_problem(problem)
        self._oracle = Oracle(task, wrapped_problem, spec.repeat, spec.disguise, noise_seed)
        self._wrapped_problem = wrapped_problem
        self._over_budget = False

    def evaluate(self, points: np.ndarray, raw: bool) -> np.ndarray:
        if self._should_announce_start:
            self._report_start()
        remaining_budget = self._budget - self._oracle.count
        if len(points) <= remaining_budget:
            return self._oracle.evaluate_points(points, raw)
        self._over_budget = True
        if remaining_budget:
            self._oracle.evaluate_points(points[:remaining_budget], raw)
        raise EndRun

    @property
    def activity(self) -> tuple[int, float]:
        return self._oracle.count, self._journal_replay.waiting_s if self._journal_replay else 0.0

    def close(self) -> None:
        self._problem.close()

    def _build_contract(self) -> tuple[Optimise, Replica | None]:
        spec, problem = self._spec, self._task
        lower, upper = (tuple(bound.tolist()) for bound in (self._problem.lower, self._problem.upper))
        call = Optimise(spec.budget, lower, upper, problem.objectives, problem.constraints, problem.kinds)
        if spec.follows or not is_formula(problem):
            return call, None
        program = Program(replica.read_sources(), "suites.replica", replica.create_function.__name__, "replica.py")
        return call, Replica(program, replica.build_arguments(problem, spec.repeat, spec.disguise, self._noise_seed))

    def _summarise_log(self, log: Evaluations) -> tuple[Trace, int]:
        spec, problem = self._spec, self._task
        if not problem.is_noisy:
            return super()._summarise_log(log)
        selection, metadata = select_points(problem, self._oracle.get_observations()), dict(self._metadata)
        if not problem.source.noisy:  # all the noise was added, so the log has the true values
            values = np.hstack([log.objectives, log.constraints])[selection.rows]
        elif spec.follows:  # an experiment is not scored, and must not evaluate the problem
            values = selection.means
        else:
            values, failures = reevaluate_points(problem, self._wrapped_problem, log.points[selection.rows])
            metadata[REEVALUATION_FAILURES] = [[int(selection.rows[index]) + 1, reason] for index, reason in failures]
        trace = build_noisy_trace(log, selection, values, spec.budget, metadata)
        # Reports take a count of 0 to mean that the run has no feasible point to score.
        return trace, int(selection.feasible_mask.sum()) if len(trace.numbers) else 0

    def _summarise_run(self, status: Status) -> RunSummary:
        oracle = self._oracle
        if self._log_replay and self._log_replay.has_diverged:
            self._metadata = {**self._metadata, DIVERGED: True}
        flags = {
            Flag.OVER_BUDGET: self._over_budget,
            Flag.UNDER_BUDGET: status == Status.OK and 0 < oracle.count < self._budget,
            Flag.OUT_OF_BOUNDS: oracle.clipped > 0,
            Flag.PENALISED: oracle.penalised,
        }
        return RunSummary(oracle.get_log(), oracle.proposed, flags, oracle.clipped)
