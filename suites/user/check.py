"""The check of a user's problem when its suite is read: its size, the files it uses, and whether it is noisy."""

from __future__ import annotations

import logging
import os
import time
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import EvaluationFailed, SuiteError
from ..problem_adapters import format_point
from ..spec import MAX_DIM
from ..tasks import Sharing, Task, create_task
from .files import compute_file_digest
from .noise_check import detect_noise
from .process import ProblemProcess
from .scorer_process import ScorerProcess
from .workspace import OUTPUT_DIRECTORY_NAME

MAX_FAILURES = 20
_MAX_RECHECK_ATTEMPTS = 3
_FALLBACK_REPORT = {"files": [], "shared": "", "needs_copy": True, "has_outputs": False, "overwrote": False}
_log = logging.getLogger(__name__)


class _CheckProcess(ProblemProcess, ScorerProcess):
    """A process for either a problem or a scorer, since the target's kind is unknown until it is loaded."""

    _uses_all_cores = True


@dataclass
class _CheckResult:
    spec: Task
    report: dict[str, Any]
    values: list[float] | None = None
    point_index: int = 0  # of the point that gave `values`
    error_message: str = ""


def check_target(spec: Task, parallel: bool | None, extra_files: list[str]) -> Task:
    """Load and evaluate `spec`, which has only the suite file's fields, and return it with all fields set."""
    modes: dict[bool | None, Sharing] = {None: "copied", True: "free", False: "turns"}
    # On Windows, symbolic links need a privilege, so the directory cannot be copied.
    result = _run_check(spec.with_fields(sharing="turns" if os.name == "nt" else modes[parallel]))
    if result.spec.source.sharing == "copied" and not result.spec.has_point_log:
        # A scorer's dry run shows only the writes before its first call, so it takes the lock when it writes.
        result.spec = result.spec.with_fields(sharing="watched")
    elif result.spec.source.sharing == "copied":
        result = _choose_sharing_mode(result)
    if result.error_message:
        raise SuiteError(result.error_message)
    if result.report["has_outputs"] and result.spec.source.sharing in ("copied", "free"):
        _log.warning(
            "%s writes files, so each run works in a copy of this directory. The files are saved in %s.",
            spec.name,
            OUTPUT_DIRECTORY_NAME,
        )
    files = sorted({*result.report["files"], *extra_files})
    return result.spec.with_fields(files=tuple((path, compute_file_digest(path)) for path in files))


def _choose_sharing_mode(copy_result: _CheckResult) -> _CheckResult:
    """Choose a sharing mode from `copy_result`. Copies allow concurrent runs, but must not change the values."""
    report, spec = copy_result.report, copy_result.spec
    reason = report["shared"] and f"writes to {report['shared']}"
    result = copy_result
    # The problem may write a file by one path and read it by another, which in a copy is missing or stale.
    if (copy_result.error_message and (reason or report["needs_copy"])) or (report["overwrote"] and not reason):
        result = _run_check(
            spec.with_fields(sharing="turns"),
            range(copy_result.point_index, copy_result.point_index + _MAX_RECHECK_ATTEMPTS),
        )
        if result.values != copy_result.values:
            reason = reason or "returns different values in a copy of its directory"
    if not reason or result.error_message:
        return replace(copy_result, spec=spec.with_fields(sharing="copied" if report["needs_copy"] else "watched"))
    if report["needs_copy"] or result.spec.source.check_s > 0.01:  # otherwise the cost of locking is negligible
        _log.warning("%s %s, so its evaluations are serialised. `parallel = true` overrides that.", spec.name, reason)
    return replace(result, spec=result.spec.with_fields(sharing="turns"))


def _run_check(spec: Task, point_indices: range = range(MAX_FAILURES)) -> _CheckResult:
    """Evaluate `spec` at the seeded uniform points with `point_indices` until one succeeds."""
    with closing(_CheckProcess(spec, 0, checking=True)) as process:
        spec = create_task({"name": spec.name} | vars(spec.source) | process.fields)
        if not spec.has_point_log:
            try:
                process.run_until_first_call()
            except EvaluationFailed as failure:
                raise SuiteError(f"the scorer failed before its first call: {failure}") from None
            return _CheckResult(spec, process.request_report() or _FALLBACK_REPORT)
        dim, _, constraint_count = spec.column_counts
        if dim > MAX_DIM:
            raise SuiteError(f"the problem has {dim:,} variables; the limit is {MAX_DIM:,}.")
        result = _CheckResult(spec, {})
        points = np.random.default_rng(0).uniform(process.lower, process.upper, (point_indices.stop, dim))
        failures: dict[str, np.ndarray] = {}
        for point_index in point_indices:
            started_at = time.monotonic()
            try:
                result.values, result.point_index = process.evaluate_point(points[point_index]), point_index
            except EvaluationFailed as failure:
                if process.timeout_count and str(failure) not in failures:  # so that the wait is not silent
                    _log.warning("%s failed at a point of its check, and is tried at another. %s", spec.name, failure)
                failures.setdefault(str(failure), points[point_index])
            else:
                result.spec = spec.with_fields(
                    objectives=len(result.values) - constraint_count,
                    check_s=time.monotonic() - started_at,
                    working_point=tuple(points[point_index].tolist()),
                    working_values=tuple(result.values),
                )
                break
        if failures and not result.values:
            reasons = [
                f"At {format_point(spec.get_variables(), point)}: {reason}" for reason, point in failures.items()
            ]
            result.error_message = "\n  ".join([f"the first {MAX_FAILURES} evaluations all failed.", *reasons[:3]])
        result.report = process.request_report() or _FALLBACK_REPORT
        # After the report, which must not count the first evaluation's output files as overwritten.
        if result.values and "noisy" not in process.fields:
            result.spec = result.spec.with_fields(noisy=detect_noise(process, result.spec, result.values))
        return result
