"""Estimation of a benchmark's remaining time."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence

from ..storage.runs import Run, RunSpec
from .session import Session

_TYPICAL_BUDGET = 400


class EtaEstimator:
    """A progress reporter for interleaved passes. Runs that are already stored are excluded from the estimate."""

    def __init__(self, session: Session, passes: Sequence[Sequence[RunSpec]]) -> None:
        self._session, self._start_time = session, time.monotonic()
        self._missing = {id(spec) for specs in passes for spec in specs if not session.store.has_run(spec.key)}
        self._total_count = len(self._missing)
        self._remaining, self._finished = Counter[str](), Counter[str]()
        self._run_s: dict[str, float] = {}  # each algorithm's mean time, or a built-in's typical one until it has run
        for specs in passes:
            label, builtin = specs[0].algorithm.label, specs[0].algorithm.builtin
            self._remaining[label] = sum(id(spec) in self._missing for spec in specs)
            self._run_s[label] = builtin.typical_s * specs[0].budget / _TYPICAL_BUDGET if builtin else 0.0
            if self._remaining[label] and builtin and builtin.slow:
                session.progress.log_message(
                    f"{builtin.name} may take hours for each of its {self._remaining[label]} runs, and has no time "
                    "limit. Finished runs are stored: you can interrupt and resume."
                )

    def record_run(self, run: Run) -> None:
        if id(run.spec) not in self._missing:
            return
        self._missing.remove(id(run.spec))
        label = run.spec.algorithm.label
        self._remaining[label] -= 1
        if run.record.wall_s is not None:
            self._finished[label] += 1
            self._run_s[label] += (run.record.wall_s - self._run_s[label]) / self._finished[label]
        done_count = self._total_count - len(self._missing)
        self._session.progress.report_progress(
            label, done_count, self._total_count, self._estimate_remaining_s(done_count)
        )

    def _estimate_remaining_s(self, done_count: int) -> float:
        worker_count = self._session.engine.pool.size
        spent_s, remaining_s = (
            sum(count * self._run_s[label] for label, count in counts.items()) / worker_count
            for counts in (self._finished, self._remaining)
        )
        # Time in the problem and the sandbox. Until every worker finishes a run, more have started than finished.
        overhead_s = max(time.monotonic() - self._start_time - spent_s, 0) / max(done_count, worker_count)
        return remaining_s + overhead_s * len(self._missing)
