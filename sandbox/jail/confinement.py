"""Confinement of a newly forked process, applied before it receives its job."""

from __future__ import annotations

import contextlib
import os
import resource
import signal
from collections.abc import Sequence

from ..protocol.job import Limits
from . import files, kernel, landlock, syscalls
from .namespaces import Namespaces

MAX_OPEN_FILES = 128
_MIN_HEADROOM_BYTES = 16 * 2**20  # enough to read the job and report that the limit is too low
_RUNS_PER_RESET = 50


class Confinement:
    def __init__(self, site: Sequence[str], scratch: str, contained: bool) -> None:
        self._file_rules: files.FileRules | None = None
        # A container has no user files to hide, and may allow neither mechanism.
        if not contained:
            rules_class = landlock.Landlock if landlock.find_abi_version() else Namespaces
            self._file_rules = rules_class(files.find_readable_paths(site), files.find_hidden_paths(site), scratch)
        self._filter, self._run_count = syscalls.compile_filter(), 0

    def prepare_fork(self) -> None:
        self._run_count += 1
        if self._file_rules and self._run_count % _RUNS_PER_RESET == 0:
            self._file_rules.reset_rules()

    def confine_process(self, limits: Limits, parent_pid: int) -> None:
        with contextlib.suppress(OSError):  # if memory runs out, the OOM killer should select this process
            adjustment = os.open("/proc/self/oom_score_adj", os.O_WRONLY)
            os.write(adjustment, b"1000")
            os.close(adjustment)
        set_limits(limits)
        kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
        if self._file_rules:
            self._file_rules.apply_rules()
        kernel.drop_capabilities()
        set_parent_death_signal(parent_pid)
        syscalls.apply_filter(self._filter)


def set_parent_death_signal(parent_pid: int) -> None:
    kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent_pid:
        os._exit(1)


def set_limits(limits: Limits) -> None:
    statm = os.open("/proc/self/statm", os.O_RDONLY)
    mapped, resident = (int(pages) * resource.getpagesize() for pages in os.read(statm, 256).split()[:2])
    os.close(statm)
    for kind, value in (
        # Libraries map far more than they access, so the limit is on growth from the current resident size.
        (resource.RLIMIT_AS, mapped + max(limits.memory_bytes - resident, _MIN_HEADROOM_BYTES)),
        (resource.RLIMIT_FSIZE, limits.disk_bytes),
        (resource.RLIMIT_NOFILE, MAX_OPEN_FILES),
        (resource.RLIMIT_CORE, 1),  # unlike 0, this also stops dumps that are piped to a crash handler
        (resource.RLIMIT_MSGQUEUE, 0),
    ):
        hard = resource.getrlimit(kind)[1]
        limit = value if hard == resource.RLIM_INFINITY else min(value, hard)
        resource.setrlimit(kind, (limit, limit))
