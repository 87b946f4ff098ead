"""Timeout policy for one evaluation of a user's problem, or for a scorer's work between two calls."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress

import psutil

IDLE_TIMEOUT_S = 30.0
_MAX_POLL_INTERVAL_S = 1.0
_IDLE_CPU_FRACTION = 0.02  # of a core: more than polling for a file takes


class Timer:
    """A timer that expires after `timeout_s` or, if that is None, once the processes are idle for `IDLE_TIMEOUT_S`.

    A busy evaluation may be legitimate, even if earlier ones were much faster, so only idleness counts as a hang.
    """

    def __init__(self, timeout_s: float | None, get_processes: Callable[[], list[psutil.Process]]) -> None:
        self.timeout_s, self._get_processes = timeout_s, get_processes
        self._started_at = self._polled_at = time.monotonic()
        self._paused_at: float | None = None
        self._cpu_s: float | None = None

    @property
    def poll_interval_s(self) -> float:
        return min((self.timeout_s or IDLE_TIMEOUT_S) / 10, _MAX_POLL_INTERVAL_S)

    def restart_timeout(self) -> None:
        self._started_at = time.monotonic()

    def set_paused(self, is_paused: bool) -> None:
        """Pause or resume the timer by `is_paused`. It is paused while the problem waits for the file lock."""
        now = time.monotonic()
        if self._paused_at is not None:
            self._started_at += now - self._paused_at
        self._paused_at = now if is_paused else None

    def has_expired(self) -> bool:
        if self._paused_at is not None:
            return False
        if self.timeout_s is None and self._has_used_cpu():
            self.restart_timeout()
        return time.monotonic() - self._started_at >= (self.timeout_s or IDLE_TIMEOUT_S)

    def _has_used_cpu(self) -> bool:
        """Return True if a process has computed since the last poll, or is runnable: a busy machine may starve it."""
        now, cpu_s, is_runnable = time.monotonic(), 0.0, False
        for process in self._get_processes():
            with suppress(psutil.Error):
                cpu_s += sum(process.cpu_times()[:4])
                # Elsewhere, a sleeping process is reported as running too.
                is_runnable |= psutil.LINUX and process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        previous_cpu_s, interval_s = self._cpu_s, now - self._polled_at
        self._cpu_s, self._polled_at = cpu_s, now
        if is_runnable or previous_cpu_s is None:
            return True
        return abs(cpu_s - previous_cpu_s) > _IDLE_CPU_FRACTION * interval_s


def describe_hang() -> str:
    return (
        f"The process hung, using no processor time for {IDLE_TIMEOUT_S:g} s. "
        "If it was only waiting, set evaluation_timeout in the suite file."
    )
