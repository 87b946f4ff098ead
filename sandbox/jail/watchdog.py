"""Limits on a live run that no rlimit can enforce: CPU time, resident memory, threads and total disk use."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

from ..protocol.job import Limits
from .disk import DiskAudit

MAX_THREADS = 256
_SETUP_CPU_S = 0.1  # allowance for the work before a run's clock starts
_PAUSE_S = 2.0  # longer than a run and all its threads can delay the server's wake-up


class Watchdog:
    def __init__(self, pid: int, limits: Limits, scratch: str) -> None:
        self._pid, self._limits = pid, limits
        self.disk = DiskAudit(pid, scratch, limits.disk_bytes)
        self._headless_checks, self._paused_s = 0, 0.0

    def get_cpu_s(self) -> float:
        return time.clock_gettime((~self._pid << 3) | 2) - self._paused_s  # as from clock_getcpuclockid(3)

    @contextlib.contextmanager
    def exclude_pause(self) -> Iterator[None]:
        """Exclude a pause during the enclosed short sleep. A virtual machine may count one as the run's CPU time."""
        before_s = self.get_cpu_s()
        yield
        if (used_s := self.get_cpu_s() - before_s) > _PAUSE_S:
            self._paused_s += used_s

    def find_violation(self) -> str:
        """Return "time", "memory", a description of another violated limit, or "" if there is none."""
        limits = self._limits
        if limits.timeout_s is not None and self.get_cpu_s() > limits.timeout_s + _SETUP_CPU_S:
            return "time"
        with open(f"/proc/{self._pid}/status", "rb") as file:
            status = {fields[0]: fields[1] for fields in map(bytes.split, file) if len(fields) > 1}
        thread_count = int(status[b"Threads:"])
        if thread_count > MAX_THREADS:
            return f"started more than {MAX_THREADS} threads"
        if b"VmRSS:" not in status:  # exiting, or running with its memory and files hidden from /proc
            self._headless_checks += thread_count > 1
            return "ended its main thread" if self._headless_checks > 4 else ""
        if 1024 * sum(int(status.get(key, 0)) for key in (b"VmRSS:", b"VmSwap:", b"VmPTE:")) > limits.memory_bytes:
            return "memory"
        return self.disk.find_violation() if self.disk.is_due() else ""
