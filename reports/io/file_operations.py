"""Hashes, copies and reversible renames of the files in an output directory."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def hash_file(path: Path) -> str | None:
    """Return the SHA-256 digest of the file at `path`, or None if `path` is not a file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_real_directory(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def copy_path(source: Path, target: Path) -> None:
    """Copy the file or directory `source` to `target`. A symbolic link is copied as a link."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if is_real_directory(source):
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target, follow_symlinks=False)


class Renames:
    """Reversible renames within `root`. An existing target file is replaced atomically."""

    def __init__(self, root: Path, backup_directory: Path) -> None:
        self._root, self._backup_directory = root, backup_directory
        self._undo_steps: list[tuple[Path, Path]] = []
        self._directories: set[Path] = set()

    def rename_path(self, source: Path, target: Path) -> None:
        self._directories |= {source.parent, target.parent}
        target.parent.mkdir(parents=True, exist_ok=True)
        undo_step = target, source
        if os.path.lexists(target):
            backup = self._backup_directory / str(len(self._undo_steps))
            backup.parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(target, backup, follow_symlinks=False)
            except OSError:  # a file system without hard links
                copy_path(target, backup)
            undo_step = backup, target
        source.replace(target)
        self._undo_steps.append(undo_step)

    @contextmanager
    def undo_on_error(self) -> Iterator[None]:
        """Undo the renames if the block raises. The undo stops at its first error, so it leaves an earlier state."""
        try:
            yield
        except BaseException:
            for source, target in reversed(self._undo_steps):
                os.replace(source, target)
            raise
        finally:
            for directory in self._directories:
                self._prune_directory(directory)

    def _prune_directory(self, directory: Path) -> None:
        """Remove `directory` if it is empty, and likewise its parents below `root`."""
        with suppress(OSError):
            while directory != self._root:
                with suppress(FileNotFoundError):
                    directory.rmdir()
                directory = directory.parent
