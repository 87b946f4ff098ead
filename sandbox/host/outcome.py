"""Construction of a run's outcome from the observations of the supervisor and the fork server."""

from __future__ import annotations

import re
import signal
import traceback
from collections.abc import Mapping
from typing import Any

from ..protocol.bundle import get_filenames, is_user_file
from ..protocol.job import Job, Outcome, Program, Status
from ..protocol.wire import MAX_TRACEBACK_CHARS

OUTPUT_CHARS = 4000
_CRASH_PREFIX = "Fatal Python error: "
_CRASH_FRAME = re.compile(r'^  File "(.*)", line ([1-9][0-9]{0,8}) in (.*)$', re.MULTILINE)
# Messages that native code prints when an allocation fails.
_OUT_OF_MEMORY = re.compile(r"bad_alloc|[Mm]emory allocation .*failed|[Cc]annot allocate memory|MemoryError")


def build_outcome(
    job: Job, exit_reason: Mapping[str, Any], report: Mapping[str, Any], waited_s: float, output: str, loaded: bool
) -> Outcome:
    """Return the outcome of `job`, given the fork server's `report` and the run's printed `output`.

    `waited_s` is the self time in seconds that the supervisor measured, and `loaded` is True if the program loaded.

    `exit_reason` is empty if the process exited without sending an END frame.
    """
    limits = job.limits
    output, _, dump = output.partition(_CRASH_PREFIX)
    # A run has one core, so it took at least its CPU time: this charges threads that work while the host does.
    wall_s = max(waited_s, report["cpu_s"])
    if report["breach"] == "memory" or report["peak_bytes"] > limits.memory_bytes:
        exit_reason = {"status": Status.MEMORY}
    elif report["breach"] == "time" or (limits.timeout_s is not None and wall_s > limits.timeout_s):
        exit_reason = {"status": Status.TIMEOUT}
    elif report["breach"]:
        exit_reason = {"status": Status.ERROR, "error": f"The algorithm {report['breach']}."}
    elif not exit_reason:
        exit_reason = _classify_exit(report, output[-300:] + dump[:100])

    fields = dict(exit_reason)
    if dump and fields["status"] != Status.OK and "traceback" not in fields:
        fields |= _parse_stack_dump(job.program, dump)
    if fields["status"] == Status.TIMEOUT and "error" not in fields:
        fields["error"] = f"The algorithm passed its time limit of {limits.timeout_s:g} s."
    elif fields["status"] == Status.MEMORY:
        limit = f"The algorithm passed its memory limit of {limits.memory_bytes / 2**20:,.0f} MB"
        fields["error"] = f"{limit} ({fields['error']})." if fields.get("error") else f"{limit}."
    return Outcome(
        wall_s=wall_s,
        cpu_s=report["cpu_s"],
        peak_rss_mb=report["peak_bytes"] / 2**20,
        output=output[-OUTPUT_CHARS:],
        loaded=loaded,
        **fields,
    )


def build_compile_error_outcome(program: Program, error: Exception) -> Outcome:
    line = None
    if isinstance(error, SyntaxError) and is_user_file(error.filename or "", program.filename):
        line = error.lineno
    return Outcome(
        Status.ERROR,
        wall_s=0.0,
        cpu_s=0.0,
        peak_rss_mb=0.0,
        error=f"{type(error).__name__}: {getattr(error, 'msg', error)}",
        line=line,
        traceback="".join(traceback.format_exception_only(error))[-MAX_TRACEBACK_CHARS:],
        loaded=False,
    )


def _classify_exit(report: Mapping[str, Any], final_output: str) -> dict[str, Any]:
    exit_code = report["exit_code"]
    if exit_code == -signal.SIGKILL:  # sent by the fork server, which reports any other sender as a SandboxFault
        return {"status": Status.INVALID, "error": "The algorithm closed its connection to the harness."}
    if exit_code != 0 and _OUT_OF_MEMORY.search(final_output):
        return {"status": Status.MEMORY}
    if exit_code >= 0:
        return {"status": Status.ERROR, "error": f"The algorithm ended its process with exit code {exit_code}."}
    return {
        "status": Status.ERROR,
        "error": f"The algorithm crashed: {signal.strsignal(-exit_code)} (signal {-exit_code}).",
    }


def _parse_stack_dump(program: Program, dump: str) -> dict[str, Any]:
    """Return the line and traceback of the frames of `program` in faulthandler's `dump`."""
    sources = {filename: program.modules[name].split("\n") for name, filename in get_filenames(program).items()}
    frames = [
        traceback.FrameSummary(filename, int(line), name, line="".join(sources[filename][int(line) - 1 : int(line)]))
        for filename, line, name in reversed(_CRASH_FRAME.findall(dump))
        if filename in sources
    ]
    lines = [frame.lineno for frame in frames if is_user_file(frame.filename, program.filename)]
    text = "".join(traceback.format_list(frames))[-MAX_TRACEBACK_CHARS:]
    return {"line": lines[-1] if lines else None, "traceback": text}
