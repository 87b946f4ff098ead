"""The experiment that attributes differing scores of one run of a user's task to the candidate or the scorer."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum, auto

from sandbox.protocol.job import Cause, Status

from ..storage.runs import CALL_CHECKSUMS, Purpose, Record, RunSpec
from .engine import Engine


class Divergence(Enum):
    NONE = auto()  # both runs were identical
    # The candidate returned different values for the same arguments, or failed in only one run, or at a limit.
    CANDIDATE = auto()
    SCORER = auto()  # given the same return values, the scorer made different calls or returned different scores


def find_divergence(engine: Engine, spec: RunSpec) -> Divergence:
    """Execute `spec` twice on `engine`, and return whether the candidate or the scorer diverges first."""
    traced_spec = replace(spec, purpose=Purpose.TRACED, keeps_log=False, stored_as=None)
    futures = [engine.submit_run(traced_spec, fresh=True) for _ in range(2)]
    return compare_traced_runs(*(future.result() for future in futures))


def compare_traced_runs(first: Record, second: Record) -> Divergence:
    # Arguments have even indices, and return values odd ones.
    checksums = [record.trace.metadata.get(CALL_CHECKSUMS, []) for record in (first, second)]
    for index, (first_checksum, second_checksum) in enumerate(zip(*checksums, strict=False)):
        if first_checksum != second_checksum:
            return Divergence.CANDIDATE if index % 2 else Divergence.SCORER
    has_equal_calls = checksums[0] == checksums[1]
    if any(record.status != Status.OK and record.cause != Cause.SCORER for record in (first, second)):
        # The machine may cause a timeout, a memory error or an import error, so these show no change in the task.
        is_same_failure = has_equal_calls and first.status == second.status and not (first.cause or second.cause)
        if is_same_failure and first.status in (Status.ERROR, Status.INVALID):
            return Divergence.NONE
        return Divergence.CANDIDATE
    if not has_equal_calls or first.points_digest != second.points_digest:
        return Divergence.SCORER
    return Divergence.NONE
