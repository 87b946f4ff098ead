"""Checks on a single run: the code loads, finishes, and stays within its budget and bounds."""

from __future__ import annotations

from collections.abc import Container

from sandbox.protocol.job import Cause, Status

from ...candidates import Algorithm
from ...config.options import Options
from ...results.failures import find_package_file, format_traceback
from ...results.provenance import format_debug_command
from ...storage.runs import Flag, Run
from .verdicts import Check

_FAILURE_DESCRIPTIONS = {
    Status.ERROR: "crashed",
    Status.TIMEOUT: "timed out",
    Status.MEMORY: "ran out of memory",
    Status.INVALID: "broke the contract",
}


def check_run(run: Run, skipped_checks: Container[str], options: Options) -> Check | None:
    """Return the check that `run` fails, or None. The budget and bounds checks are omitted if in `skipped_checks`."""
    spec, record = run.spec, run.record
    if not run.is_ok:
        violates_contract = record.status == Status.INVALID or (not record.loaded and record.status == Status.ERROR)
        reason = _describe_failure(run) + (_format_timeout_hint(run) if record.status == Status.TIMEOUT else "")
        if package_file := find_package_file(spec.algorithm, record):
            reason += f" ({package_file}, line {record.line})"
        command = format_debug_command(run, options)
        name = "contract" if violates_contract else "finishes"
        return Check(name, "failed", reason, record.line, _format_details(run), command, package_file=package_file)
    if Flag.OLD_NUMPY in record.flags:
        reason = "It uses a name that NumPy 2 removed, such as np.Inf, and would crash outside the sandbox (old_numpy)."
        return Check("contract", "failed", reason)
    if Flag.OVER_BUDGET in record.flags and "budget" not in skipped_checks:
        reason = (
            f"It went over budget on {_describe_run(run)}: it called func again after evaluation {spec.budget}. "
            "Count every call, and cut the last batch to what remains."
        )
        return Check("budget", "failed", reason)
    if Flag.OUT_OF_BOUNDS in record.flags and "bounds" not in skipped_checks:
        reason = (
            f"{record.clipped} of its {record.evaluations} points were out of bounds on {_describe_run(run)}. "
            "Clip each point to the bounds before calling func."
        )
        return Check("bounds", "failed", reason)
    return None


def build_opponent_error(stage: str, opponent: Algorithm, run: Run | None) -> Check:
    """Return an error for the check `stage`, since `opponent` failed. `run` is None if `opponent` did not load."""
    cause = (
        _describe_failure(run) if run else f"It does not load: {opponent.load_error and opponent.load_error.message}"
    )
    reason = f"The opponent {opponent.label} failed, so there is no verdict. {cause}"
    return Check(stage, "error", reason, details=_format_details(run) if run else "")


def _describe_failure(run: Run) -> str:
    record = run.record
    if not record.loaded and record.status == Status.ERROR:
        return f"It does not load: {record.error}"
    progress_text = f" after {record.evaluations} evaluations" if run.spec.evaluation_limit else ""
    return f"It {_FAILURE_DESCRIPTIONS[record.status]} on {_describe_run(run)}{progress_text}: {record.error}"


def _format_timeout_hint(run: Run) -> str:
    limit = "the policy's stall, or the timeout" if run.record.cause == Cause.STALL else "the timeout"
    return f" If it is slow and does not hang, raise {limit}."


def _describe_run(run: Run) -> str:
    spec, problem = run.spec, run.spec.problem
    objectives = f"{problem.objectives} objective{'s' if problem.objectives > 1 else ''}"
    shape = (
        f"{sizes['variable']} variables, {objectives}, budget {spec.budget}, " if (sizes := problem.get_sizes()) else ""
    )
    return f"{problem.name} ({shape}repeat {spec.repeat}, seed {spec.seed})"


def _format_details(run: Run) -> str:
    output = run.record.output.strip()
    return "\n".join(filter(None, [format_traceback(run).rstrip(), output and f"Its last output:\n{output}"]))
