"""The supervisor's timer for one run."""

from __future__ import annotations

import contextlib
import os
import random
import time
from time import monotonic

_WINDOW_S = 0.02  # the minimum interval between reads of /proc, each of which costs several cheap evaluations
_TICK_MS = (20, 50)
# No window is this long unless the supervisor was stopped, or the machine was paused or asleep.
_MAX_WINDOW_S = 0.25
_NON_SLEEPING_STATES = (b"R", b"T", b"t")  # running, runnable or stopped; a run cannot stop itself
_rng = random.Random()


class Clock:
    """Timer for a run's self time: its CPU time, plus the time that it sleeps or blocks while the supervisor waits.

    Time in which the run or the supervisor is queued for a core, or is stopped, is excluded. The supervisor calls
    `start_wait`, waits at most `tick_ms` at a time, and then calls `end_wait`. `core_wait_s` is a lower bound on the
    time for which the run was runnable while unrelated processes had its core.
    """

    def __init__(self) -> None:
        self._pid: int | None = None
        self._caller_pid: int | None = None
        self._wait_start = monotonic()
        self._open_window(self._wait_start)
        self._cpu_s = self._queued_s = self.elapsed_s = 0.0
        self._run_queued_s = self._supervisor_cpu_s = self._caller_cpu_s = self.core_wait_s = 0.0

    def track_process(self, pid: int) -> None:
        """Reset the clock and measure the process `pid`, which is about to run untrusted code."""
        self._pid = pid
        self.close_window()
        self.elapsed_s = self.core_wait_s = 0.0

    def track_caller(self, pid: int) -> None:
        """Register `pid` as the process that waits for the run. Its waits must be passed to `add_caller_wait`."""
        self.close_window()
        self._caller_pid = pid
        self._queued_s += _read_queued_s(f"/proc/{pid}") - _read_queued_s("/proc/thread-self")

    def add_caller_wait(self, waited_s: float, is_tick: bool) -> None:
        self._waited_s += waited_s
        self.close_window(is_tick)

    def start_wait(self) -> None:
        self._wait_start = monotonic()

    def end_wait(self, is_tick: bool) -> bool:
        """Record the end of a wait; `is_tick` means that it timed out. Return True if `elapsed_s` was updated."""
        now = monotonic()
        self._waited_s += now - self._wait_start
        self._wait_start = now
        if now < self._window_end and not is_tick:
            return False
        self.close_window(is_tick)
        return True

    def close_window(self, is_tick: bool = False) -> None:
        """Add the run's self time since the last sample to `elapsed_s`, and start the next sampling window.

        `is_tick` is True if the last wait timed out.
        """
        cpu_s, self_time_s = 0.0, self._waited_s
        with contextlib.suppress(OSError):  # the process has exited
            if self._pid is not None:
                cpu_s, self_time_s = self._measure_window(self._pid, is_tick)
        self.elapsed_s += min(max(cpu_s, self_time_s), _MAX_WINDOW_S)
        self._open_window(monotonic())

    def _open_window(self, now: float) -> None:
        self._waited_s, self._window_start, self._window_end = 0.0, now, now + _WINDOW_S
        self.tick_ms = _rng.randint(*_TICK_MS)  # random, so that a run cannot be runnable only at the ticks

    def _measure_window(self, pid: int, is_tick: bool) -> tuple[float, float]:
        """Return the CPU seconds of `pid` since the last sample, and the seconds of waiting that the run caused.

        The waiting is the supervisor's. `is_tick` is True if the last wait timed out.
        """
        threads = [f"/proc/{pid}/task/{thread}" for thread in os.listdir(f"/proc/{pid}/task")]
        total_cpu_s = _get_cpu_s(pid)
        total_run_queued_s = sum(map(_read_queued_s, threads))
        total_queued_s = total_run_queued_s + _read_queued_s(f"/proc/{self._caller_pid or 'thread-self'}")
        cpu_s, queued_s = total_cpu_s - self._cpu_s, total_queued_s - self._queued_s
        self._cpu_s, self._queued_s = total_cpu_s, total_queued_s
        sibling_queued_s = (len(threads) - 1) * cpu_s
        self._add_core_wait(total_run_queued_s, cpu_s, sibling_queued_s)
        if is_tick:
            # The kernel counts a wait for a core only when it ends, and never counts a stop, so read the thread states.
            return cpu_s, 0.0 if any(
                _read_thread_state(thread) in _NON_SLEEPING_STATES for thread in threads
            ) else self._waited_s
        return cpu_s, self._waited_s - max(0.0, queued_s - sibling_queued_s)

    def _add_core_wait(self, total_run_queued_s: float, cpu_s: float, sibling_queued_s: float) -> None:
        """Add the run-queue seconds since the last sample to `core_wait_s`, less those expected on an idle machine.

        `total_run_queued_s` is cumulative. `cpu_s` and `sibling_queued_s` are the run's CPU time and the time that its
        threads can have queued behind each other, both since the last sample.

        The run also queues behind its own threads, the supervisor, and the problem that the supervisor evaluates.
        """
        total_supervisor_cpu_s = time.thread_time() + self._get_caller_cpu_s()
        supervisor_cpu_s = total_supervisor_cpu_s - self._supervisor_cpu_s
        queued_s = total_run_queued_s - self._run_queued_s
        self._run_queued_s, self._supervisor_cpu_s = total_run_queued_s, total_supervisor_cpu_s
        host_s = monotonic() - self._window_start - self._waited_s
        external_queued_s = queued_s - sibling_queued_s - max(host_s, supervisor_cpu_s)
        off_core_s = self._waited_s - cpu_s  # the queue times of several threads overlap, so their sum can exceed this
        self.core_wait_s += max(0.0, min(external_queued_s, off_core_s))

    def _get_caller_cpu_s(self) -> float:
        """Return the CPU seconds of the process registered by `track_caller`, or 0 if there is none."""
        with contextlib.suppress(OSError):  # it has exited
            if self._caller_pid is not None:
                self._caller_cpu_s = _get_cpu_s(self._caller_pid)
        return self._caller_cpu_s


def _get_cpu_s(pid: int) -> float:
    return time.clock_gettime((~pid << 3) | 2)  # what clock_getcpuclockid(3) returns


def _read_queued_s(thread: str) -> float:
    fields = _read_proc_file(f"{thread}/schedstat").split()
    return int(fields[1]) * 1e-9 if fields else 0.0


def _read_thread_state(thread: str) -> bytes:
    return _read_proc_file(f"{thread}/stat").rpartition(b")")[2][1:2]  # after the name, which the run can choose


def _read_proc_file(path: str) -> bytes:
    """Return the start of the file `path`, or b"" if its thread has exited or the kernel lacks the file."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, 128)
        finally:
            os.close(descriptor)
    except (FileNotFoundError, ProcessLookupError):
        return b""
