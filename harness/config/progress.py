"""Progress reporting: a progress bar on a terminal, and log lines on any other stream."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

_LINE_INTERVAL_S = 10.0
_DETAIL_DELAY_S = 5.0


class Progress:
    """No-op progress reporter, and the base class of the others. It is the default of the Python API."""

    def log_message(self, message: str) -> None:
        """Display the one-line `message` immediately."""

    def report_progress(self, label: str, completed_count: int, total_count: int, remaining_s: float | None) -> None:
        """Report that `completed_count` of `total_count` steps are finished.

        `label` names the current step, and `remaining_s` is the estimated remaining time in seconds.
        """

    def show_detail(self, text: str) -> None:
        """Display `text`, the current status of a long run."""


class LineProgress(Progress):
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._last_output_time, self._start_time = float("-inf"), time.monotonic()

    def log_message(self, message: str) -> None:
        print(_escape_text(message), file=self._stream, flush=True)

    def report_progress(self, label: str, completed_count: int, total_count: int, remaining_s: float | None) -> None:
        if completed_count == total_count or time.monotonic() - self._last_output_time >= _LINE_INTERVAL_S:
            self._last_output_time = time.monotonic()
            self.log_message(
                f"[{completed_count}/{total_count}] {label}"
                f"{'' if completed_count == total_count else ', ' + _format_remaining_time(remaining_s)}"
            )

    def show_detail(self, text: str) -> None:
        if time.monotonic() - max(self._last_output_time, self._start_time) >= _DETAIL_DELAY_S:
            self._last_output_time = time.monotonic()
            self.log_message(text)


class BarProgress(Progress):
    def __init__(self, stream: TextIO) -> None:
        from rich import progress
        from rich.console import Console

        self.display = progress.Progress(
            progress.TextColumn("{task.description:.30}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[remaining]}"),
            progress.TextColumn("{task.fields[detail]}", markup=False, style="dim"),
            console=Console(file=stream),
            transient=True,
            refresh_per_second=2,  # rendering shares a core with a timed run
        )
        self._task = self.display.add_task("", visible=False, remaining="", detail="")

    def log_message(self, message: str) -> None:
        self.display.console.print(_escape_text(message), markup=False, highlight=False, emoji=False)

    def report_progress(self, label: str, completed_count: int, total_count: int, remaining_s: float | None) -> None:
        fields = {"description": _escape_text(label), "remaining": _format_remaining_time(remaining_s), "detail": ""}
        self.display.update(self._task, completed=completed_count, total=total_count, visible=True, **fields)  # type: ignore[arg-type]

    def show_detail(self, text: str) -> None:
        self.display.update(self._task, visible=True, detail=_escape_text(text))


@contextmanager
def show_progress(is_enabled: bool = True) -> Iterator[Progress]:
    """Yield a progress reporter that suits standard error, or a no-op reporter if `is_enabled` is False."""
    if not is_enabled or sys.stderr is None:
        yield Progress()
    elif sys.stderr.isatty():
        bar = BarProgress(sys.stderr)
        with bar.display:
            yield bar
    else:
        yield LineProgress(sys.stderr)


def _escape_text(text: str) -> str:
    from reports import escape_text

    return escape_text(text)


def _format_remaining_time(seconds: float | None) -> str:
    if seconds is None:
        return "estimating the time left"
    if seconds < 90:
        return f"about {max(1, round(seconds))} s left"
    return f"about {seconds / 60:.0f} min left" if seconds < 5400 else f"about {seconds / 3600:.1f} h left"
