"""Scratch directories, which are created with a lock, emptied after each run, and removed when their owners die."""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

PREFIX = "harness-sandbox-"


@contextlib.contextmanager
def hold_directory(contained: bool = False) -> Iterator[tuple[str, list[int]]]:
    """Yield a scratch directory, and the descriptors that a process must inherit to prevent its removal as stale.

    `contained` is True inside a container.
    """
    with contextlib.ExitStack() as stack:
        if contained:  # the container's one writable directory
            stack.callback(empty_directory, tempfile.gettempdir())
            yield tempfile.gettempdir(), []
        else:
            directory, lock = _create_locked_directory()
            stack.callback(os.close, lock)
            stack.callback(remove_directory, directory)
            yield directory, [lock]


def _create_locked_directory() -> tuple[str, int]:
    """Create a private directory. Return its path and a descriptor that locks it while any process holds a copy."""
    while True:
        directory = os.path.realpath(tempfile.mkdtemp(prefix=PREFIX))
        with contextlib.suppress(FileNotFoundError):  # another command removed it between creation and locking
            lock = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
            fcntl.flock(lock, fcntl.LOCK_EX)
            if os.path.isdir(directory):
                return directory, lock
            os.close(lock)


def remove_stale_directories() -> None:
    for directory in Path(tempfile.gettempdir()).glob(PREFIX + "*"):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:  # locked, removed, or owned by another user
            lock = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            stack.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.fstat(lock).st_uid == os.geteuid():
                remove_directory(str(directory))


def remove_directory(directory: str) -> None:
    for _ in range(2):  # a run that has just been killed may still finish one system call
        with contextlib.suppress(OSError):  # already removed; otherwise `remove_stale_directories` retries later
            empty_directory(directory)
            os.rmdir(directory)


def empty_directory(directory: str) -> None:
    """Delete the contents of `directory`.

    Each subdirectory's entries are moved to the top level, since a run can nest deeper than shutil.rmtree can recurse.
    """
    unused_paths = (path for index in itertools.count() if not os.path.lexists(path := f"{directory}/{index}"))
    while names := os.listdir(directory):
        for name in names:
            try:
                os.unlink(f"{directory}/{name}")
            except IsADirectoryError:
                for child in os.listdir(f"{directory}/{name}"):
                    os.rename(f"{directory}/{name}/{child}", next(unused_paths))
                os.rmdir(f"{directory}/{name}")
