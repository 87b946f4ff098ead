"""The local machine's description, its CPU cores, and their allocation to workers."""

from __future__ import annotations

import functools
import itertools
import math
import os
import platform
import re
import socket
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path


@functools.cache
def get_description() -> str:
    """Return a description that is equal on machines with comparable timings.

    It omits the host name, since reports may be published.
    """
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = model[1] if model else platform.processor() or "unknown processor"
    return f"{processor}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}"


def get_allowed_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else list(range(os.cpu_count() or 1))


def count_usable_cores() -> int:
    """Return the number of allowed cores, limited by the cgroup's CPU quota."""
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroups v2, v1
        paths = [Path("/sys/fs/cgroup", name) for name in files]
        if all(path.exists() for path in paths):
            quota, period = " ".join(path.read_text() for path in paths).split()
            if quota.isdigit():
                return max(1, min(len(get_allowed_cores()), math.floor(int(quota) / int(period))))
    return len(get_allowed_cores())


@dataclass
class CoreClaim:
    core: int
    release: Callable[[], None]


def claim_core(claimed_cores: Collection[int] = ()) -> CoreClaim:
    """Claim the core that has the fewest workers, across all commands on this machine.

    A claim is a bound abstract socket, which needs no file or permission and is released when its process exits. Only
    Linux has abstract sockets. Elsewhere the core is the first index not in `claimed_cores`, which a container maps
    onto its engine's cores.
    """
    if sys.platform != "linux":
        return CoreClaim(next(number for number in itertools.count() if number not in claimed_cores), lambda: None)
    claim_socket = socket.socket(socket.AF_UNIX)
    for slot_index in range(10_000):
        for core in reversed(get_allowed_cores()):  # core 0 serves most interrupts
            try:
                claim_socket.bind(f"\0harness-core-{core}-{slot_index}")
            except OSError:
                continue
            return CoreClaim(core, claim_socket.close)
    raise OSError("cannot bind an abstract socket to claim a CPU core")
