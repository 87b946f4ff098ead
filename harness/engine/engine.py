"""The run engine, which returns a stored record if one exists and otherwise dispatches the run to a worker."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from sandbox.protocol.job import Cause, Status

from ..config.progress import Progress
from ..digests import compute_digest
from ..errors import HarnessFault, RejectedRequestError
from ..storage import revisions
from ..storage.runs import Record, RunSpec
from ..storage.store import Store
from .messages import Message, Relay, RunRequest, RunResult, WorkerLostError
from .priority import PriorityThreadPool

# Maps a run's model request, (spec, call number, messages, schema), to (text, token count).
ModelServer = Callable[[RunSpec, int, Any, Any], tuple[str, int]]
_MAX_ATTEMPTS = 3
_MIN_REPORTED_WAIT_S = 1.0


class Pool(Protocol):
    size: int
    oversubscribed: bool

    def execute_run(self, request: RunRequest, relay: Relay) -> RunResult:
        """Execute `request`, passing its messages to `relay`. Raise `WorkerLostError` if a retry may succeed."""

    def would_reproduce_failure(self, record: Record) -> bool: ...

    def close(self) -> None: ...


class Engine:
    """A thread-safe executor of runs, backed by a store. Runs start in submission order."""

    def __init__(self, store: Store, pool: Pool, progress: Progress, model_server: ModelServer | None = None) -> None:
        self.store, self.pool, self._progress, self._model_server = store, pool, progress, model_server
        self._threads, self._priority = PriorityThreadPool(pool.size, "harness-run"), 0
        self._in_flight: dict[str, Future[Record]] = {}
        self._lock = threading.RLock()

    def with_priority(self, priority: int) -> Engine:
        """Return a view of this engine whose runs start before queued runs with a larger `priority` value."""
        view = copy.copy(self)
        view._priority = priority
        return view

    def get_stored_record(self, spec: RunSpec) -> Record | None:
        record = self.store.read_record(spec.key)
        if record is None or (spec.keeps_log and not self.store.has_log(spec.key)):
            return None
        if record.status == Status.OK:
            return record
        # These failures depend on the installation or the server, which the key omits. A retry is cheap.
        if record.cause in (Cause.IMPORT, Cause.SCORER) or record.refused:
            return None
        # A comment does not change the key, but shifts the line numbers in an error.
        has_source_changed = record.source_digest not in ("", compute_digest(spec.algorithm.program.modules)[:16])
        return (
            record
            if self.pool.would_reproduce_failure(record)
            and not (has_source_changed and record.status != Status.TIMEOUT)
            else None
        )

    def submit_run(
        self, spec: RunSpec, *, fresh: bool = False, on_start: Callable[[], None] | None = None, batch: str = ""
    ) -> Future[Record]:
        """Return a future for the record of `spec`.

        If `fresh`, the store is bypassed. `on_start` is called at the first evaluation. If the run has to be executed,
        its record is tagged with `batch`.
        """
        if fresh:
            return self._enqueue_run(spec, False, on_start, batch)
        key = spec.key
        with self._lock:
            if future := self._in_flight.get(key):
                self.store.add_label(spec)
                return future
            if record := self.get_stored_record(spec):
                self.store.add_label(spec)
                future = Future()
                future.set_result(record)
                return future
            future = self._in_flight[key] = self._enqueue_run(spec, True, on_start, batch)
            future.add_done_callback(lambda _: self._remove_in_flight_run(key))
            return future

    def close(self) -> None:
        """Stop the threads and the pool immediately.

        Runs in progress are abandoned, and finished runs remain in the store.
        """
        with self._lock:  # the same order of locks as in `submit_run`
            self._threads.close(wait=False)
        self.pool.close()

    def _enqueue_run(
        self, spec: RunSpec, should_store: bool, on_start: Callable[[], None] | None, batch: str
    ) -> Future[Record]:
        try:
            return self._threads.submit_job(
                self._priority, partial(self._execute_run, spec, should_store, on_start, batch)
            )
        except RuntimeError as error:
            raise HarnessFault(
                f"Cannot submit the run of {spec.algorithm.label} on {spec.problem.name}: {error}."
            ) from None

    def _remove_in_flight_run(self, key: str) -> None:
        with self._lock:
            del self._in_flight[key]

    def _execute_run(
        self, spec: RunSpec, should_store: bool, on_start: Callable[[], None] | None, batch: str
    ) -> Record:
        # Another command on the same store may have executed the run while it was queued.
        if should_store and (record := self.get_stored_record(spec)):
            self.store.add_label(spec)
            return record
        relay = partial(self._handle_message, spec, should_store, on_start)
        for _ in range(_MAX_ATTEMPTS):
            try:
                record, log = self.pool.execute_run(
                    RunRequest(spec, self._read_known_evaluations(spec, should_store), on_start is not None), relay
                )
            except WorkerLostError as error:
                last_error = error
                continue
            record = replace(record, batch=batch)
            if should_store:
                self.store.add_run(spec, record, log)
            return record
        raise HarnessFault(f"Could not run {spec.algorithm.label} on {spec.problem.name}: {last_error}")

    def _read_known_evaluations(self, spec: RunSpec, should_store: bool) -> Any:
        if not spec.follows:
            return self.store.journals.read_journal(spec.key, spec.problem) if should_store else None
        if (log := self.store.read_log(spec.follows)) is None:
            raise HarnessFault(
                f"The log of run {spec.follows} was removed from the store while in use. Rerun the command."
            )
        return log

    def _handle_message(
        self, spec: RunSpec, should_store: bool, on_start: Callable[[], None] | None, kind: Message, content: Any
    ) -> Any:
        if kind == Message.ASK:
            return self.call_model(spec, *content)
        if kind == Message.STARTED and on_start:
            on_start()
        elif kind == Message.EVALUATED and should_store:
            self.store.journals.append_entries(spec, content)
        elif kind == Message.INPUT_DIGESTS and should_store:
            revisions.add_input_digests(self.store, spec.problem, content)
        elif kind == Message.ACTIVITY and spec.evaluation_limit:
            evaluations, waiting_s = content
            wait_suffix = f", waiting on the problem for {waiting_s:.0f} s" if waiting_s >= _MIN_REPORTED_WAIT_S else ""
            run_label = f"{spec.algorithm.label} on {spec.problem.name}"
            self._progress.show_detail(f"{run_label}: {evaluations} of {spec.budget} evaluations{wait_suffix}")
        return None

    def call_model(self, spec: RunSpec, call: int, messages: Any, schema: Any) -> tuple[str, int | None]:
        assert self._model_server, "spec.model is set, but the engine has no model_server"
        try:
            return self._model_server(spec, call, messages, schema)
        except RejectedRequestError as error:
            if spec.algorithm.builtin:  # a built-in's requests are valid, so this is a server error
                raise
            return str(error), None
