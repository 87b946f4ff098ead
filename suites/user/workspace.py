"""A run's private copy of the working directory, and the saving of the files that the run writes there."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

OUTPUT_DIRECTORY_NAME = "harness-work"
PREFIX = "harness-run-"
_MAX_ENTRIES = 1_000
_MAX_TOTAL_BYTES = 2**25
_MAX_FILE_BYTES = 2**23
_PARENT_LEVELS = 2  # for paths such as ../data


class Workspace:
    """A working copy whose state is all in `directory`, so that another process can `close` it after a kill."""

    def __init__(self, directory: str) -> None:
        self.directory = Path(directory).resolve()
        self.tree = self.directory / "tree"
        self._root = self._origin = Path()
        self._label = ""
        self._copied_versions: dict[str, list[int]] = {}  # by path: each copy's initial size and modification time

    def create_copy(self, origin: Path, label: str) -> Path:
        """Copy the small files nearest to `origin`, and symlink the rest. Return the path of the copy of `origin`."""
        parents = list(origin.parents)[:_PARENT_LEVELS]
        self._root, self._origin, self._label = [origin, *parents][-1], origin, re.sub(r"[^\w-]+", "_", label)
        self.directory.mkdir(mode=0o700, exist_ok=True)
        self._get_copy_path(origin).mkdir(parents=True)
        for directory in parents:
            for entry in list_entries(directory):
                if not origin.is_relative_to(entry.path):
                    os.symlink(entry.path, self._get_copy_path(entry.path))
        pending, entry_count, remaining_bytes = deque([str(origin)]), 0, _MAX_TOTAL_BYTES
        while pending:
            for entry in list_entries(pending.popleft()):
                copy, entry_count = self._get_copy_path(entry.path), entry_count + 1
                if entry_count <= _MAX_ENTRIES and is_working_directory(entry) and not entry.name.startswith("."):
                    copy.mkdir()
                    pending.append(entry.path)
                elif entry_count <= _MAX_ENTRIES and _copy_small_file(
                    entry, copy, min(remaining_bytes, _MAX_FILE_BYTES)
                ):
                    self._copied_versions[str(copy)] = version = _get_file_version(copy)
                    remaining_bytes -= version[0]
                else:
                    os.symlink(entry.path, copy)
        state = [str(self._root), str(origin), self._label, self._copied_versions]
        (self.directory / "state").write_text(json.dumps(state))
        return self._get_copy_path(origin)

    def contains_path(self, path: str) -> bool:
        return Path(path).is_relative_to(self.tree)

    def get_original_path(self, path: str) -> str:
        return str(self._root / Path(path).relative_to(self.tree)) if self.contains_path(path) else path

    def link_to_original(self, original: str) -> None:
        """Replace the copy of the file `original` by a symlink, since the problem is about to write to `original`."""
        if self._label and Path(original).is_relative_to(self._origin):
            copy = self._get_copy_path(original)
            if self.contains_path(os.path.realpath(copy)) and copy.parent.is_dir():
                copy.unlink(missing_ok=True)
                copy.symlink_to(original)

    def mark_log(self, path: str, is_log: bool) -> None:
        """Record whether `path` is a log: a file that is only appended to."""
        with open(self.directory / "logs", "a") as marks:
            marks.write(json.dumps([path, is_log]) + "\n")

    def iterate_written_files(self) -> Iterator[str]:
        for directory, _, names in os.walk(self.tree):
            for path in (os.path.join(directory, name) for name in names):
                if self.is_written(path):
                    yield path

    def is_written(self, path: str) -> bool:
        """Return True if `path` is a file in the copy that the problem has created or changed."""
        is_copied_file = (
            os.path.isfile(path) and self.contains_path(os.path.realpath(path)) and not os.path.islink(path)
        )
        return is_copied_file and self._copied_versions.get(path) != _get_file_version(path)

    def set_paths_to_delete(self, paths: list[str]) -> None:
        """Record the temporary files and directories that `close` must delete, if the problem has not."""
        self.directory.mkdir(mode=0o700, exist_ok=True)
        (self.directory / "temporary.new").write_text(json.dumps(paths))
        (self.directory / "temporary.new").replace(self.directory / "temporary")  # a kill must not leave half a list

    def close(self) -> None:
        """Append new log content to the original logs, save all other written files, and delete the workspace."""
        try:
            self._delete_temporary_paths()
            if (self.directory / "state").exists():
                self._save_written_files()
        except OSError as error:
            print(f"The problem's output files could not be saved, and remain in {self.tree}: {error}", file=sys.stderr)
        else:
            shutil.rmtree(self.directory, ignore_errors=True)

    def _delete_temporary_paths(self) -> None:
        if (self.directory / "temporary").exists():
            for path in map(Path, json.loads((self.directory / "temporary").read_text())):
                if path.is_dir():
                    shutil.rmtree(path, ignore_errors=True)
                else:
                    path.unlink(missing_ok=True)

    def _save_written_files(self) -> None:
        root, origin, self._label, self._copied_versions = json.loads((self.directory / "state").read_text())
        self._root, marks = Path(root), self.directory / "logs"
        logs = dict(map(json.loads, marks.read_text().splitlines())) if marks.exists() else {}
        output_directory = Path(
            origin, OUTPUT_DIRECTORY_NAME, self._label, self.directory.name.removeprefix("harness-")
        )
        for path in list(self.iterate_written_files()):
            original = Path(self.get_original_path(path))
            if logs.get(path) and original.parent.is_dir():
                with open(path, "rb") as log, open(original, "ab") as original_log:
                    log.seek(self._copied_versions.get(path, [0])[0])
                    shutil.copyfileobj(log, original_log)
            else:
                parts = Path(os.path.relpath(original, origin)).parts
                destination = output_directory.joinpath(*("parent" if part == ".." else part for part in parts))
                destination.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(path, destination)

    def _get_copy_path(self, original: str | Path) -> Path:
        return self.tree / Path(original).relative_to(self._root)


def list_entries(directory: str | Path) -> list[os.DirEntry[str]]:
    """Return the entries of `directory` other than workspaces, or an empty list if it cannot be listed."""
    with suppress(OSError), os.scandir(directory) as entries:
        return [entry for entry in entries if not entry.name.startswith(PREFIX)]
    return []


def is_working_directory(entry: os.DirEntry[str]) -> bool:
    """Return True if `entry` is a directory in which a problem might write."""
    if not entry.is_dir(follow_symlinks=False) or entry.name in (
        OUTPUT_DIRECTORY_NAME,
        ".git",
        "__pycache__",
        "node_modules",
    ):
        return False
    return not any(os.path.exists(os.path.join(entry, marker)) for marker in ("pyvenv.cfg", "conda-meta"))


def _copy_small_file(entry: os.DirEntry[str], copy: Path, max_bytes: int) -> bool:
    with suppress(FileNotFoundError, PermissionError):  # a link then fails as the original would
        if entry.is_file(follow_symlinks=False) and entry.stat().st_size <= max_bytes:
            shutil.copy2(entry, copy)
            return True
    return False


def _get_file_version(path: str | Path) -> list[int]:
    status = os.stat(path)
    return [status.st_size, status.st_mtime_ns]
