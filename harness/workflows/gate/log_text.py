"""Escaping for CI logs, so that a runner never parses a candidate's output or file name as a workflow command."""

from __future__ import annotations

import re
import time

from reports.text import escape_text, to_single_line

from ...config.progress import Progress

# GitHub executes a leading `::`, and `##[name]` anywhere; Azure and TeamCity execute `##vso[` and `##teamcity[`.
_COMMAND_PREFIX = re.compile(r"(?<=:)(?=:[A-Za-z])|(?<=#)(?=#\w{0,20}\[)")
_LEADING_COLONS = re.compile(r"^([^\S\n]*:)(?=:)", re.MULTILINE)
_LOG_INTERVAL_S = 10.0


def escape_log_text(text: object) -> str:
    """Return `text` with control characters escaped, and a space inserted into every workflow command prefix."""
    return _COMMAND_PREFIX.sub(" ", _LEADING_COLONS.sub(r"\1 ", escape_text(text)))


class LogProgress(Progress):
    """A progress reporter that logs at most one update every `_LOG_INTERVAL_S` seconds.

    Most verdicts take only seconds.
    """

    def __init__(self, display: Progress) -> None:
        self._display, self._last_log_time = display, time.monotonic()

    def log_message(self, message: str) -> None:
        self._display.log_message(escape_log_text(message))

    def report_progress(self, label: str, completed_count: int, total_count: int, remaining_s: float | None) -> None:
        if time.monotonic() - self._last_log_time >= _LOG_INTERVAL_S:
            self._last_log_time = time.monotonic()
            self.log_message(f"[{completed_count}/{total_count}] {to_single_line(label)}")
