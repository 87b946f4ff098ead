"""The run controller for a heuristic, in which the task's scorer calls the candidate's function."""

from __future__ import annotations

import numpy as np

from sandbox.protocol.driver import HostedFunction
from sandbox.protocol.job import Cause, Reject, Serve, Status
from suites import Evaluations, HeuristicInstance, InvalidReturnValueError

from ...storage.runs import CALL_CHECKSUMS, Purpose
from ..messages import Relay, RunRequest
from .base import RunController, RunSummary


class HeuristicController(RunController):
    def __init__(self, request: RunRequest, relay: Relay, task: HeuristicInstance) -> None:
        super().__init__(request, relay, task)
        self._task, self._cause = task, Cause.NONE
        self._scores: list[float] = []

    def run_task(self, function: HostedFunction) -> None:
        if self._should_announce_start:
            self._report_start()
        if self._spec.purpose == Purpose.TRACED:
            self._metadata = {**self._metadata, CALL_CHECKSUMS: function.record_checksums()}
        try:
            self._scores.append(self._task.run_task(function))
        except InvalidReturnValueError as error:
            if self._spec.problem.is_user_defined:
                self._cause = Cause.SCORER
            raise Reject(str(error)) from None

    def _build_contract(self) -> tuple[Serve, None]:
        return Serve(), None

    def _hash_behaviour(self, log: Evaluations, sequence_digest: str) -> str:
        return sequence_digest

    def _summarise_run(self, status: Status) -> RunSummary:
        scores = np.array(self._scores, dtype=float)
        return RunSummary(Evaluations.from_rows(scores, self._spec.problem, {}), scores.tobytes(), cause=self._cause)
