"""Support for `harness debug` inside a run: a console for `breakpoint()`, full tracebacks and a profile."""

from __future__ import annotations

import cProfile
import io
import os
import pstats
import sys
import threading
import traceback

from ..protocol.wire import Kind
from .link import Link, flush_output

_PROFILE_ROWS = 25
_STDLIB_PREFIX = os.path.dirname(os.__file__) + os.sep
_PACKAGE_PREFIX = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Debugger:
    def __init__(self, link: Link, profile: bool) -> None:
        self._link = link
        self._profile = cProfile.Profile() if profile else None
        sys.stdin = _Console(link)
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(write_through=True)  # type: ignore[union-attr]
        threading.Thread(target=self._print_report_on_hangup, daemon=True).start()

    def start_profile(self) -> None:
        if self._profile:
            self._profile.enable()

    def stop_profile(self) -> None:
        if self._profile:
            self._profile.disable()

    def print_report(self, failure: BaseException | traceback.StackSummary | None) -> None:
        """Print the profile, and `failure`: an exception, the stack where the run was stopped, or None on success."""
        self.stop_profile()
        if self._profile and self._profile.getstats():
            _print_profile(pstats.Stats(self._profile))
        if isinstance(failure, BaseException):
            report = traceback.TracebackException.from_exception(failure)
            report.stack = _remove_runtime_frames(report.stack)
            print(*report.format(), sep="", end="", file=sys.__stderr__)
        elif failure:
            print(
                "The run was stopped here:\n",
                *_remove_runtime_frames(failure).format(),
                sep="",
                end="",
                file=sys.__stderr__,
            )

    def _print_report_on_hangup(self) -> None:
        """Print the report when the supervisor disconnects, as it does before ending a run at its budget or a limit."""
        self._link.wait_for_hangup()
        stack = traceback.extract_stack(sys._current_frames()[threading.main_thread().ident or 0])
        is_in_a_call = any(frame.filename == Link.send_request.__code__.co_filename for frame in stack)
        self.print_report(None if is_in_a_call else stack)
        flush_output()
        self._link.send_frame(Kind.END)


class _Console(io.TextIOBase):
    def __init__(self, link: Link) -> None:
        self._link = link

    def readable(self) -> bool:
        return True

    def readline(self, size: int | None = -1, /) -> str:  # type: ignore[override]
        flush_output()
        return self._link.send_request(Kind.READ_LINE).decode()


def _remove_runtime_frames(stack: traceback.StackSummary) -> traceback.StackSummary:
    """Return `stack` without the frames that precede the algorithm and the frames inside `func`."""
    first_index = next((index for index, frame in enumerate(stack) if not os.path.isabs(frame.filename)), 0)
    hidden_prefixes = (_PACKAGE_PREFIX, "<frozen importlib")
    return traceback.StackSummary.from_list(
        [frame for frame in stack[first_index:] if not frame.filename.startswith(hidden_prefixes)]
    )


def _print_profile(stats: pstats.Stats) -> None:
    rows = []
    for (filename, line, name), (_, call_count, self_time_s, total_s, callers) in stats.stats.items():  # type: ignore[attr-defined]
        is_called_by_runtime = bool(callers) and all(caller[0].startswith(_PACKAGE_PREFIX) for caller in callers)
        if filename.startswith(_PACKAGE_PREFIX):
            if os.path.basename(filename) == "calls.py" and name in ("__call__", "evaluate"):
                rows.append((total_s, total_s, call_count, "waiting for func or llm"))
        elif not (is_called_by_runtime and (os.path.isabs(filename) or not line)):
            relative_path = filename.rpartition("site-packages" + os.sep)[2].removeprefix(_STDLIB_PREFIX)
            rows.append((total_s, self_time_s, call_count, f"{name} ({relative_path}:{line})" if line else name))
    print(f"{'Total (s)':>10} {'Own (s)':>10} {'Calls':>10}  Function", file=sys.__stdout__)
    for total_s, self_time_s, call_count, function in sorted(rows, reverse=True)[:_PROFILE_ROWS]:
        print(f"{total_s:10.3f} {self_time_s:10.3f} {call_count:10,}  {function}", file=sys.__stdout__)
