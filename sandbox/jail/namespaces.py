"""File confinement for a kernel without Landlock: a run's root is a tree that contains only the permitted paths.

The fork server builds that tree once, in private user and mount namespaces, which need no privilege. The server keeps
its original root. Each run changes root and then drops the capability to change it back.
"""

from __future__ import annotations

import contextlib
import os
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from . import kernel
from .files import PROC_OF_MACHINE, PROC_OF_RUN

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 32, 1 << 12, 1 << 14, 1 << 18
_NOSUID_NODEV_NOEXEC = 2 | 4 | 8  # the same bits for mount and statvfs
_MOUNT_POINT = "/sys"  # exists on every machine, and is unused by the server
_ROOT = f"{_MOUNT_POINT}/jail"


class Namespaces:
    def __init__(self, readable: Sequence[str], hidden: Sequence[str], scratch: str) -> None:
        _enter_namespaces()
        real_paths = {*map(os.path.realpath, readable), os.devnull}
        roots = [path for path in sorted(real_paths) if real_paths.isdisjoint(map(str, Path(path).parents))]
        sources = {path: os.open(path, os.O_PATH) for path in (*roots, scratch)}  # before a mount hides some of them
        # The loader finds some of Python's libraries by way of its executable's directory.
        directories, links = _trace_paths([*readable, os.devnull, scratch, f"{os.path.dirname(sys.executable)}/python"])
        kernel.mount("tmpfs", _MOUNT_POINT, _NOSUID_NODEV_NOEXEC, b"tmpfs")
        os.mkdir(_ROOT)
        for directory in (*directories, "/proc"):
            os.makedirs(_ROOT + directory, exist_ok=True)
        for link, target in links.items():
            os.symlink(target, _ROOT + link)
        for path in roots:
            _bind_mount(f"/proc/self/fd/{sources[path]}", _ROOT + path)
        for path in hidden:
            if not os.path.islink(path):  # a link would resolve outside the tree
                kernel.mount("tmpfs", _ROOT + path, _READ_ONLY, b"tmpfs", b"mode=0")
        _bind_mount(f"/proc/self/fd/{sources[scratch]}", _ROOT + scratch)
        for path in _list_mounts():
            if path != _ROOT + scratch:
                _make_read_only(path)
        for source in sources.values():
            os.close(source)
        self._scratch = scratch
        self._mount_proc()

    def reset_rules(self) -> None:
        kernel.detach_mount(f"{_ROOT}/proc")
        self._mount_proc()

    def apply_rules(self) -> None:
        directory = f"run-{time.monotonic_ns()}"  # a pid may be reused
        os.mkdir(f"{_ROOT}/proc/{directory}", 0o100)
        for name in PROC_OF_RUN:
            _bind_mount(f"/proc/self/{name}", f"{_ROOT}/proc/{directory}/{name}")
        for name in ("self", str(os.getpid())):
            os.symlink(directory, f"{_ROOT}/proc/next")
            os.rename(f"{_ROOT}/proc/next", f"{_ROOT}/proc/{name}")
        os.chroot(_ROOT)
        os.chdir(self._scratch)

    def _mount_proc(self) -> None:
        """Mount a minimal /proc, which only a process with capabilities can list or change.

        The real /proc would expose every command line.
        """
        kernel.mount("tmpfs", f"{_ROOT}/proc", _NOSUID_NODEV_NOEXEC, b"tmpfs", b"mode=0100")
        for name in PROC_OF_MACHINE:
            _bind_mount(f"/proc/{name}", f"{_ROOT}/proc/{name}")


def _enter_namespaces() -> None:
    user, group = os.geteuid(), os.getegid()
    kernel.unshare(_CLONE_NEWUSER | _CLONE_NEWNS)
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        Path("/proc/self", name).write_text(text)
    kernel.mount("none", "/", _RECURSIVE | _PRIVATE)


def _trace_paths(paths: Sequence[str]) -> tuple[set[str], dict[str, str]]:
    """Return the directories and symbolic links that resolving `paths` traverses."""
    directories, links = set(), {}
    for path in map(Path, paths):
        for component in (path, *path.parents[:-1]):
            directories.add(directory := os.path.realpath(component.parent))
            if component.is_symlink():
                links[os.path.join(directory, component.name)] = os.path.realpath(component)
        directories.add(os.path.dirname(os.path.realpath(path)))
    return directories, links


def _bind_mount(source: str, target: str) -> None:
    with contextlib.suppress(FileExistsError):
        (os.mkdir if os.path.isdir(source) else os.mknod)(target)
    kernel.mount(source, target, _BIND | _RECURSIVE)


def _list_mounts() -> list[str]:
    """Return the tree's mount points, parents first. A recursive bind of a library directory may include others."""
    points = (line.split(b" ")[4] for line in Path("/proc/self/mountinfo").read_bytes().splitlines())
    paths = (os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), point)) for point in points)
    return [_MOUNT_POINT, *sorted(path for path in paths if path.startswith(f"{_ROOT}/"))]


def _make_read_only(path: str) -> None:
    try:
        flags = os.statvfs(path).f_flag
    except (FileNotFoundError, PermissionError):  # a run cannot access the path either
        return
    if not flags & _READ_ONLY:
        kernel.mount("none", path, _REMOUNT | _BIND | _READ_ONLY | flags & _NOSUID_NODEV_NOEXEC)
