"""A run's file access policy: read access to installed libraries, and write access to its scratch directory only."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import Protocol

_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    "/etc/alternatives",  # only links, by which Debian chooses a BLAS
    *("/usr/share/zoneinfo", "/usr/share/fonts", "/dev/urandom", "/dev/random"),
    # How libraries count cores and choose kernels.
    *("/sys/devices/system/cpu", "/sys/fs/cgroup/cpu.max"),
    *("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "/sys/fs/cgroup/cpu/cpu.cfs_period_us"),
)
PROC_OF_MACHINE = ("cpuinfo", "meminfo", "stat")
PROC_OF_RUN = ("maps", "stat", "statm", "status")
# When installed from a wheel, the problems and the scorer are in the same directory as the libraries.
_HIDDEN_PACKAGES = ("harness", "suites", "reports", "baselines")


class FileRules(Protocol):
    """Rules that a fork server builds once from the readable paths, the hidden paths and its scratch directory."""

    def reset_rules(self) -> None:
        """Discard the /proc rules that `apply_rules` added for past runs. The server calls this periodically."""

    def apply_rules(self) -> None:
        """Apply the rules to the calling run, which must still have its capabilities."""


def find_readable_paths(site: Sequence[str]) -> list[str]:
    python = (os.path.dirname(os.__file__), f"{sys.base_prefix}/lib", f"{sys.base_exec_prefix}/{sys.platlibdir}")
    return [path for path in (*site, *python, *_SYSTEM) if os.path.exists(path)]


def find_hidden_paths(site: Sequence[str]) -> list[str]:
    return [path for directory in site for name in _HIDDEN_PACKAGES if os.path.exists(path := f"{directory}/{name}")]
