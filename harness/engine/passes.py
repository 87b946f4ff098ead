"""Scheduling of passes. A pass is one algorithm's sequence of runs, and skips runs that are certain to fail."""

from __future__ import annotations

import heapq
import queue
import random
import secrets
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from sandbox.protocol.job import Cause, Status

from ..candidates import Role
from ..storage.runs import Record, Run, RunSpec
from .engine import Engine

_INITIAL_REPEATS = 2
RunListener = Callable[[Run], None]


def run_pass(
    engine: Engine, specs: Sequence[RunSpec], on_run: RunListener = lambda run: None, *, until_timeout: bool = False
) -> list[Run]:
    """Execute the `specs` of one algorithm, and return the runs in the same order.

    If the first run does not load, the rest are skipped. If the first two on a problem fail identically, that problem's
    other runs are skipped. So is every run after the first stall or, with `until_timeout`, after the first timeout. The
    set of skipped runs is independent of timing and pool size.
    """
    if not specs:
        return []
    single_pass = _Pass(specs, on_run, until_timeout)
    _Scheduler(engine, [single_pass]).execute_runs()
    return single_pass.collect_runs()


def run_interleaved_passes(
    engine: Engine, passes: Sequence[Sequence[RunSpec]], on_run: RunListener, *, until_timeout: bool = False
) -> list[list[Run]]:
    """Execute several algorithms' `passes` over the same problems and repeats, each as in `run_pass`.

    The algorithms' runs of one problem and repeat start consecutively in random order, so that a change in the
    machine's speed favours none. If no candidate finishes a run, the baselines are not started, and have no runs.
    """
    states = [_Pass(specs, on_run, until_timeout) for specs in passes]
    candidates = [state for state in states if state.specs[0].algorithm.role == Role.CANDIDATE]
    # A file's first runs show whether it loads. They also warm the workers, so they are left out of the batch.
    _Scheduler(engine, [state for state in states if state in candidates or state.is_untried]).execute_runs(
        _INITIAL_REPEATS
    )
    if candidates and not any(state.has_finished_run for state in candidates):
        _Scheduler(engine, candidates).execute_runs()
        if not any(state.has_finished_run for state in candidates):
            return [state.collect_runs() if state in candidates else [] for state in states]
    _Scheduler(engine, states, batch=f"b{secrets.token_hex(6)}").execute_runs()
    return [state.collect_runs() for state in states]


class _Pass:
    """The state of one pass, which determines from its finished runs which runs may start."""

    def __init__(self, specs: Sequence[RunSpec], on_run: RunListener, until_timeout: bool) -> None:
        self.specs, self._on_run, self._until_timeout = specs, on_run, until_timeout
        self.last_index = len(specs) - 1  # of the runs that count
        self._runs: dict[int, Run] = {}
        by_problem = defaultdict(list)
        for index, spec in enumerate(specs):
            by_problem[spec.problem].append(index)
        self._initial_by_problem = {problem: indices[:_INITIAL_REPEATS] for problem, indices in by_problem.items()}
        self._deferred_by_problem = {problem: indices[_INITIAL_REPEATS:] for problem, indices in by_problem.items()}
        self.initial_indices = {index for indices in self._initial_by_problem.values() for index in indices}
        algorithm = specs[0].algorithm
        self.is_untried = not algorithm.builtin  # then only its first run may start, until that has loaded
        self.ready = [0] if self.is_untried else sorted(self.initial_indices)
        if load_error := algorithm.load_error:
            self.ready = []
            self.finish_run(0, Record(Status.ERROR, error=load_error.message, line=load_error.line, loaded=False))

    @property
    def has_finished_run(self) -> bool:
        return any(run.is_ok for run in self._runs.values())

    def record_successful_load(self) -> None:
        if self.is_untried:
            self.is_untried = False
            self.ready += sorted(self.initial_indices - {0})

    def finish_run(self, index: int, record: Record) -> None:
        self._record_run(index, record)
        if self.is_untried and not record.loaded:
            self._skip_runs(range(1, len(self.specs)), "The algorithm did not load.")
            return
        self.record_successful_load()
        if record.cause == Cause.STALL or (self._until_timeout and record.status == Status.TIMEOUT):
            self.last_index = min(self.last_index, index)
        problem = self.specs[index].problem
        initial_records = [
            self._runs[first].record for first in self._initial_by_problem[problem] if first in self._runs
        ]
        if record.status == Status.OK or len(initial_records) == _INITIAL_REPEATS:
            deferred_indices = self._deferred_by_problem.pop(problem, [])
            if record.status != Status.OK and len(set(map(_classify_failure, initial_records))) == 1:
                self._skip_runs(
                    deferred_indices, f"The first two repeats on this problem failed alike ({record.status})."
                )
            else:
                self.ready += deferred_indices

    def collect_runs(self) -> list[Run]:
        # Later runs that had already started are skipped too, or the result would depend on timing.
        self._skip_runs(range(self.last_index + 1, len(self.specs)), "An earlier run timed out.")
        return [self._runs[index] for index in range(len(self.specs))]

    def _skip_runs(self, indices: Sequence[int], reason: str) -> None:
        skipped = Record(Status.SKIPPED, error=reason)
        for index in indices:
            self._record_run(index, skipped)

    def _record_run(self, index: int, record: Record) -> None:
        self._runs[index] = Run(self.specs[index], record)
        self._on_run(self._runs[index])


class _Slot(NamedTuple):
    """A run that is ready for submission. Slots are submitted in the sort order of their fields."""

    is_later_repeat: bool
    run_index: int
    tiebreak: float
    pass_index: int


class _Scheduler:
    """A scheduler that submits the ready runs of `passes` to `engine`. New records are tagged with `batch`."""

    def __init__(self, engine: Engine, passes: Sequence[_Pass], batch: str = "") -> None:
        self._engine, self._passes, self._batch = engine, passes, batch
        self._events: queue.SimpleQueue[tuple[_Slot, Future[Record] | None]] = queue.SimpleQueue()
        self._in_flight: dict[_Slot, Future[Record]] = {}
        self._slots: list[_Slot] = []
        self._random = random.SystemRandom()

    def execute_runs(self, run_count: int | None = None) -> None:
        """Execute the first `run_count` runs of each pass, or all runs if `run_count` is None."""
        for pass_index in range(len(self._passes)):
            self._enqueue_ready_runs(pass_index, run_count)
        while self._slots or self._in_flight:
            # A short queue bounds memory use, and prevents starvation of other passes on this engine.
            if self._slots and len(self._in_flight) < 2 * self._engine.pool.size:
                self._submit_slot(heapq.heappop(self._slots))
            else:
                self._enqueue_ready_runs(self._handle_event(), run_count)

    def _enqueue_ready_runs(self, pass_index: int, run_count: int | None) -> None:
        state, postponed = self._passes[pass_index], []
        for index in state.ready:
            if run_count is None or index < run_count:
                slot = _Slot(index not in state.initial_indices, index, self._random.random(), pass_index)
                heapq.heappush(self._slots, slot)
            else:
                postponed.append(index)
        state.ready = postponed

    def _submit_slot(self, slot: _Slot) -> None:
        state = self._passes[slot.pass_index]
        if slot.run_index > state.last_index:
            return
        on_start = (lambda: self._events.put((slot, None))) if state.is_untried else None
        future = self._engine.submit_run(state.specs[slot.run_index], on_start=on_start, batch=self._batch)
        self._in_flight[slot] = future
        future.add_done_callback(lambda done: self._events.put((slot, done)))

    def _handle_event(self) -> int:
        """Wait until a run has loaded or ended, and return the index of its pass."""
        slot, future = self._events.get()
        state = self._passes[slot.pass_index]
        if future is None:
            state.record_successful_load()
        elif self._in_flight.pop(slot, None):
            if future.cancelled():  # by another pass, which had asked for the same run
                self._submit_slot(slot)
            else:
                state.finish_run(slot.run_index, future.result())
        for other in list(self._in_flight):
            if other.pass_index == slot.pass_index and other.run_index > state.last_index:
                self._in_flight.pop(other).cancel()  # its result is not needed, even if it has started
        return slot.pass_index


def _classify_failure(record: Record) -> tuple[object, ...]:
    """Return a key for the failure in `record`, which is equal for equivalent failures.

    It omits the numbers in `record.error` and the line of a timeout, both of which vary.
    """
    if record.status == Status.ERROR:
        return record.status, record.error.partition(":")[0], record.line
    return (record.status,)
