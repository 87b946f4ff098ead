"""The base class of run controllers, which starts the job and converts its outcome and log into a record."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sandbox.protocol.driver import HostedFunction
from sandbox.protocol.job import Backend, Cause, Debug, Job, Optimise, Replica, Serve, Status
from suites import Evaluations, Instance
from suites.metrics import Trace, build_trace

from ...digests import compute_digest
from ...storage.runs import Flag, Record
from ..messages import Message, Relay, RunRequest, RunResult
from ..model_relay import ModelRelay
from ..point_digests import hash_multiset, hash_sequence


class RunSummary(NamedTuple):
    """The observations that a controller collected during a run."""

    log: Evaluations
    behaviour: Any  # a buffer of the proposed points in order, or of a heuristic's score
    flags: Mapping[Flag, bool] = {}
    clipped: int = 0
    cause: Cause = Cause.NONE  # of a failure that the controller itself raised


class RunController(ABC):
    """The base implementation of `sandbox.Host` for one run."""

    def __init__(self, request: RunRequest, relay: Relay, task: Instance) -> None:
        self._spec, self._relay, self._metadata = request.spec, relay, task.metadata
        self._get_input_digests = task.get_input_digests
        self._should_announce_start = request.announce_start
        self._model = ModelRelay(request.spec, relay)

    def supervise_run(self, backend: Backend, debug: Debug | None = None) -> RunResult:
        spec = self._spec
        program, call, replica = spec.algorithm.program, *self._build_contract()
        job = Job(program, call, spec.seed, spec.limits, spec.params, bool(spec.model), replica, debug)
        outcome = backend.run_job(job, self)
        if input_digests := self._get_input_digests():
            self._relay(Message.INPUT_DIGESTS, input_digests)
        status, error = outcome.status, outcome.error
        log, behaviour, flags, clipped, cause = self._summarise_run(status)
        if status == Status.OK and not len(behaviour):
            status, error = Status.INVALID, "The algorithm returned without calling func."
        trace, feasible_count = self._summarise_log(log)
        sequence_digest = hash_sequence(behaviour)
        record = Record(
            status=status,
            cause=outcome.cause or cause,
            flags=tuple(flag for flag, is_set in {**flags, Flag.OLD_NUMPY: outcome.old_numpy}.items() if is_set),
            evaluations=len(log),
            feasible=feasible_count,
            failed_evaluations=len(log.failures),
            clipped=clipped,
            points_digest=self._hash_behaviour(log, sequence_digest),
            sequence_digest=sequence_digest,
            wall_s=outcome.wall_s,
            cpu_s=outcome.cpu_s,
            compile_s=outcome.compile_s,
            peak_rss_mb=outcome.peak_rss_mb,
            error=error,
            line=outcome.line,
            traceback=outcome.traceback,
            output=outcome.output if status != Status.OK else "",
            source_digest=compute_digest(program.modules)[:16] if outcome.line else "",
            loaded=outcome.loaded or len(log) > 0 or status == Status.OK,
            sandbox=backend.name,
            overloaded=outcome.is_overloaded,
            trace=trace,
            **self._model.get_record_fields(),
        )
        return record, log if spec.keeps_log else None

    @property
    def activity(self) -> tuple[int, float]:
        """The evaluation count, and the seconds that the problem has spent on the current evaluation."""
        return 0, 0.0

    def evaluate(self, points: np.ndarray, raw: bool) -> np.ndarray:
        raise NotImplementedError("evaluate is supported only by the controller of an optimiser")

    def run_task(self, function: HostedFunction) -> None:
        raise NotImplementedError("run_task is supported only by the controller of a heuristic")

    def call_model(self, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any] | None) -> str:
        return self._model.call_model(messages, schema)

    def record_notes(self, values: Mapping[str, float]) -> None:
        self._model.add_notes(self.activity[0], values)

    def close(self) -> None:  # noqa: B027
        """Release the resources of the task instance."""

    def _summarise_log(self, log: Evaluations) -> tuple[Trace, int]:
        """Return the trace of `log` from which the run is scored, and the number of feasible evaluations."""
        return build_trace(log, self._spec.budget, self._metadata), int(log.feasible.sum())

    def _hash_behaviour(self, log: Evaluations, sequence_digest: str) -> str:
        """Return `Record.points_digest` from `log` or `sequence_digest`.

        It is equal for runs with identical behaviour.
        """
        return hash_multiset(log.points)

    def _report_start(self) -> None:
        self._should_announce_start = False
        self._relay(Message.STARTED, None)

    @abstractmethod
    def _build_contract(self) -> tuple[Optimise | Serve, Replica | None]: ...

    @abstractmethod
    def _summarise_run(self, status: Status) -> RunSummary: ...
