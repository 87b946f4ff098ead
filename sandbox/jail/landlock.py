"""File confinement with Landlock."""

from __future__ import annotations

import contextlib
import os
import stat
import struct
from collections.abc import Iterator, Sequence

from .files import PROC_OF_MACHINE, PROC_OF_RUN
from .kernel import syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every architecture
_WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << bit for bit in range(1, 6))
_MAKE_DIR, _MAKE_REG, _REFER, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14
_SCRATCH = _WRITE_FILE | _READ_FILE | _READ_DIR | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_REG
_RIGHTS_BY_ABI = {1: 13, 2: 14}  # 15 from ABI 3; seccomp covers what later ones add
# Granted again in each run: a rule names an inode, and /proc creates a new inode after a cache eviction.
_PROC = (*PROC_OF_MACHINE, *(f"self/{name}" for name in PROC_OF_RUN))


def find_abi_version() -> int:
    """Return Landlock's ABI version, or 0 if the kernel lacks Landlock or a container's filter blocks it."""
    try:
        return syscall(_CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


class Landlock:
    """A rule set that the fork server builds, possibly with hundreds of entries. Each run adds its /proc files."""

    def __init__(self, readable: Sequence[str], hidden: Sequence[str], scratch: str) -> None:
        self._handled_rights = (1 << _RIGHTS_BY_ABI.get(find_abi_version(), 15)) - 1
        roots = set(map(os.path.realpath, readable))
        self._rules = [rule for root in sorted(roots) for rule in _generate_read_rules(root, hidden)]
        self._rules.append((os.devnull, _READ_FILE | _WRITE_FILE | _TRUNCATE))
        self._rules.append((scratch, _SCRATCH | _REFER | _TRUNCATE))
        self._ruleset = self._make_ruleset()

    def reset_rules(self) -> None:
        os.close(self._ruleset)
        self._ruleset = self._make_ruleset()

    def apply_rules(self) -> None:
        self._add_rules(self._ruleset, [(f"/proc/{name}", _READ_FILE) for name in _PROC])
        syscall(_RESTRICT_SELF, self._ruleset, 0)
        os.close(self._ruleset)

    def _make_ruleset(self) -> int:
        ruleset = syscall(_CREATE_RULESET, struct.pack("Q", self._handled_rights), 8, 0)
        self._add_rules(ruleset, self._rules)
        return ruleset

    def _add_rules(self, ruleset: int, rules: Sequence[tuple[str, int]]) -> None:
        for path, rights in rules:
            with contextlib.suppress(FileNotFoundError):
                target = os.open(path, os.O_PATH)
                syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights & self._handled_rights, target), 0)
                os.close(target)


def _generate_read_rules(path: str, hidden: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Yield the rules that make `path` readable, except for the `hidden` paths.

    Landlock can only grant access, so a directory that contains a hidden path is granted entry by entry.
    """
    try:
        mode = os.lstat(path).st_mode
    except OSError:
        return
    if path in hidden or stat.S_ISLNK(mode):
        return
    if not stat.S_ISDIR(mode):
        yield path, _READ_FILE
    elif any(hidden_path.startswith(path + "/") for hidden_path in hidden):
        yield path, _READ_DIR
        for name in os.listdir(path):
            yield from _generate_read_rules(f"{path}/{name}", hidden)
    else:
        yield path, _READ_FILE | _READ_DIR
