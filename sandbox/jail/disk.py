"""Measurement of a run's total disk use. Without root or a user namespace there is no quota, only a per-file limit."""

from __future__ import annotations

import contextlib
import os
import time

MAX_FILES = 10_000
MAX_DEPTH = 64
_BLOCK_BYTES = 4096
_INTERVAL_S = 0.25


class DiskAudit:
    def __init__(self, pid: int, scratch: str, limit_bytes: int) -> None:
        self._pid, self._scratch, self._limit_bytes = pid, scratch, limit_bytes
        self._last_time, self._last_free = time.monotonic(), 0

    def is_due(self) -> bool:
        """Return True if an audit is due.

        An audit takes the run's core for a millisecond, so it is frequent only while the disk is filling.
        """
        now, disk = time.monotonic(), os.statvfs(self._scratch)
        free_bytes = disk.f_bfree * disk.f_frsize
        is_due = now - self._last_time > _INTERVAL_S or abs(free_bytes - self._last_free) > self._limit_bytes / 8
        if is_due:
            self._last_time, self._last_free = now, free_bytes
        return is_due

    def find_violation(self) -> str:
        # The server zeroes the directory's time before each run, and a run cannot set it back.
        if os.stat(self._scratch).st_mtime_ns == 0:
            return ""
        sizes: dict[int, int] = {}
        directories = [(self._scratch, 0)]
        while directories:
            directory, depth = directories.pop()
            if depth > MAX_DEPTH or len(os.fsencode(directory)) > 2048:
                return "nested its folders too deeply"
            with contextlib.suppress(FileNotFoundError, NotADirectoryError), os.scandir(directory) as entries:
                for entry in entries:
                    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                        sizes[entry.inode()] = max(_BLOCK_BYTES, 512 * entry.stat().st_blocks)
                    if entry.is_dir():
                        directories.append((entry.path, depth + 1))
                    if len(sizes) > MAX_FILES:
                        return f"made more than {MAX_FILES:,} files"
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):  # the run has exited
            sizes |= self._measure_deleted_files()
        if sum(sizes.values()) > self._limit_bytes:
            return f"wrote more than {self._limit_bytes / 2**20:,.0f} MB of files"
        return ""

    def _measure_deleted_files(self) -> dict[int, int]:
        """Return the size in bytes, by inode, of each deleted file that is still open or mapped and so uses blocks."""
        mapped_inodes, sizes = self._find_deleted_mappings(), {}
        for name in os.listdir(f"/proc/{self._pid}/fd"):
            link = f"/proc/{self._pid}/fd/{name}"
            with contextlib.suppress(FileNotFoundError):
                status = os.stat(link)
                if status.st_nlink == 0:
                    sizes[status.st_ino] = 512 * status.st_blocks
        # A file that is only mapped cannot be measured, so it counts as the largest that it could be.
        if unmeasured := mapped_inodes - sizes.keys():
            sizes |= dict.fromkeys(unmeasured & self._find_deleted_mappings(), self._limit_bytes)
        return sizes

    def _find_deleted_mappings(self) -> set[int]:
        with open(f"/proc/{self._pid}/maps", "rb") as maps:
            directory = os.fsencode(self._scratch)
            return {int(line.split()[4]) for line in maps if line.endswith(b"(deleted)\n") and directory in line}
