"""Reading of a run's log as the designs that were evaluated, for every store format."""

from __future__ import annotations

from dataclasses import replace

from suites import Evaluations

from ..storage import format_1
from ..storage.runs import Run
from ..storage.store import Store


def read_log(store: Store, run: Run, key: str | None = None) -> Evaluations | None:
    """Return the log of `run`. `key` is the disguise key from a result directory, which a format-1 store lacks."""
    log, spec = store.read_log(run.spec.key), run.spec
    if log is None or spec.identity.algorithm != format_1.PLACEHOLDER or not (key := key or spec.disguise):
        return log
    return replace(log, points=format_1.undo_disguise(log.points, spec.problem, spec.repeat, key))
