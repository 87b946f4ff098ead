"""A descriptive error for child processes, which seccomp blocks, and a semaphore that keeps thread pools working."""

from __future__ import annotations

import _multiprocessing
import _posixsubprocess
import errno
import os
import subprocess
import threading
from typing import Any, NoReturn

REASON = (
    "The sandbox does not allow child processes, because a run's time and memory are measured on one process and "
    "one core. Use a loop or threads instead"
)


def install_stubs() -> None:
    """Replace the functions that create processes. Call this in each run: the fork server needs the originals."""
    for name in ("fork", "forkpty", "system", "posix_spawn", "posix_spawnp", "execv", "execve"):
        setattr(os, name, _raise_permission_error)
    _posixsubprocess.fork_exec = subprocess._fork_exec = _raise_permission_error  # type: ignore[attr-defined]
    _multiprocessing.SemLock = _ThreadSemaphore


def _raise_permission_error(*args: Any, **kwargs: Any) -> NoReturn:
    raise PermissionError(errno.EPERM, REASON)


class _ThreadSemaphore:
    """Substitute for the named semaphore that `multiprocessing` creates in /dev/shm, even for a ThreadPool."""

    SEM_VALUE_MAX = _multiprocessing.SemLock.SEM_VALUE_MAX
    handle, name = 0, None

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        self.kind, self.maxvalue = kind, maxvalue
        self._lock: Any = threading.RLock() if kind == 0 else threading.Semaphore(value)

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        return self._lock.acquire(True, timeout) if block and timeout is not None else self._lock.acquire(block)

    def release(self, *exception: object) -> None:
        self._lock.release()

    def _get_value(self) -> int:
        return self._lock._value

    def _is_zero(self) -> bool:
        return self._get_value() == 0

    __enter__, __exit__ = acquire, release
