"""Transactional writes to an output directory, which archive every file that cannot be regenerated.

The manifest lists the files that harness wrote, in groups, with a hash of each. New files are first written to a
staging directory. Then, by renames that are undone if one fails:

1. A complete copy of the earlier result appears in previous/, unless it is there already.
2. An interim manifest lists the files that will change as pending, so that the save after a kill can discard them.
3. Those files are replaced or removed, and the final manifest is installed.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any
from uuid import uuid4

from reports.errors import ReportError
from reports.io.archives import PREVIOUS, choose_archive_path, find_archive
from reports.io.file_operations import Renames, copy_path, hash_file, is_real_directory
from reports.io.privacy import redact_home_in_value
from reports.tables.formatting import format_list

FORMAT = 3
MANIFEST = "results.json"
DATA, REPORT = "results", "report"
_STAGING_DIRECTORY, _LOCK = ".harness-new", ".harness-lock"
_PENDING = "pending"  # a group of files and a key, both only in an interim manifest

# A file's bytes, or a callback that writes a file or a directory at the path passed to it.
Content = bytes | Callable[[Path], None]


def read_manifest(directory: Path) -> dict[str, Any]:
    """Return the format, file lists, hashes and provenance of `directory`, or defaults if it has no manifest."""
    manifest = _load_manifest(directory)
    if "runs.csv" in manifest.get(_PENDING, ()):
        raise ReportError(
            f"A save into {directory} was interrupted, or is in progress. Repeat its command to complete it. "
            f"Any earlier result is complete in {directory / PREVIOUS}."
        )
    return manifest


def _load_manifest(directory: Path) -> dict[str, Any]:
    path = directory / MANIFEST
    empty: dict[str, Any] = {"format": FORMAT, "files": {}, "sha256": {}, "designs": {}, "provenance": []}
    if not path.exists():
        return empty
    try:
        manifest = {"sha256": {}, "designs": {}} | json.loads(path.read_text(encoding="utf-8-sig"))
        if manifest["format"] > FORMAT:
            raise ReportError(f"{directory} has result format {manifest['format']}: upgrade harness to use it.")
        names = [name for group in manifest["files"].values() for name in group]
        names += [entry["file"] for entry in manifest["designs"].values()]
        entries = [*manifest["provenance"], manifest["sha256"], manifest.get(_PENDING, {})]
        if not all(map(_is_valid_file_name, names)) or not all(isinstance(entry, dict) for entry in entries):
            raise ValueError("the manifest has an invalid file name, or an entry that is not a JSON object")
    except ReportError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ReportError(f"{path} is damaged, or was not written by harness ({error!r}).") from error
    return manifest


def _is_valid_file_name(name: str) -> bool:
    path = PureWindowsPath(name)  # PureWindowsPath parses both separators, and drive letters.
    reserved = ("", MANIFEST, PREVIOUS, _STAGING_DIRECTORY, _LOCK)
    return not path.anchor and ".." not in path.parts and "\0" not in name and (*path.parts, "")[0] not in reserved


def check_output_directory(output_directory: Path | str, names: Iterable[str] = ("runs.csv", "report.html")) -> None:
    """Raise ReportError if writing `names` in `output_directory` would overwrite a file that harness did not write.

    Call this function before a long computation, to fail early.
    """
    manifest_names = {name for group in _load_manifest(Path(output_directory))["files"].values() for name in group}
    for name in names:
        parents = (Path(output_directory, parent) for parent in PurePosixPath(name).parents)
        conflicts = [path for path in parents if os.path.lexists(path) and not path.is_dir()]
        if name not in manifest_names and os.path.lexists(Path(output_directory, name)):
            conflicts.append(Path(output_directory, name))
        if conflicts:
            raise ReportError(f"{conflicts[0]} was not written by harness. Move it, or choose another --out.")


@contextmanager
def replace_path_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or a directory, and rename it to `path` if the block succeeds."""
    temporary_directory = path.with_name(f".{uuid4().hex}.tmp")
    temporary_directory.mkdir(parents=True)
    try:
        yield temporary_directory / path.name
        (temporary_directory / path.name).replace(path)
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)


def write_file_groups(
    output_directory: Path, groups: Mapping[str, Mapping[str, Content]], derived: Collection[str], **entries: Any
) -> str:
    """Replace the file `groups` in `output_directory`, and return a notice of what was archived, or "".

    `derived` names the groups that can be regenerated from the others. `entries` go into the manifest.
    """
    if invalid_names := [name for files in groups.values() for name in files if not _is_valid_file_name(name)]:
        raise ReportError(f"{invalid_names[0]!r} is not a valid file name in a result directory.")
    with _open_staging_directory(output_directory) as staging_directory:
        old_manifest = _load_manifest(output_directory)
        names_by_group = {group: _write_files(staging_directory / "new", files) for group, files in groups.items()}
        plan = _plan_save(output_directory, staging_directory / "new", old_manifest, names_by_group, derived)
        check_output_directory(output_directory, plan.new_hashes)
        renames = Renames(output_directory, staging_directory / "backups")
        with renames.undo_on_error():
            archive = _archive_files(output_directory, staging_directory, plan, renames)
            _install_manifest(output_directory, staging_directory, _build_interim_manifest(old_manifest, plan), renames)
            for name in plan.outgoing_hashes:
                if name not in plan.new_hashes or is_real_directory(output_directory / name):
                    renames.rename_path(output_directory / name, staging_directory / "old" / name)
            for name in plan.new_hashes:
                renames.rename_path(staging_directory / "new" / name, output_directory / name)
            _install_manifest(
                output_directory,
                staging_directory,
                _build_final_manifest(old_manifest | entries, plan, names_by_group),
                renames,
            )
    if plan.replaces_result:
        return f"The earlier result in {output_directory} has moved to {archive}."
    return (
        f"Moved to {archive}, as they may have been edited: {format_list(list(plan.unique_hashes))}." if archive else ""
    )


@dataclass(frozen=True)
class _SavePlan:
    """The changes of one save, by file name in the output directory. A hash is None for anything but a file."""

    new_hashes: dict[str, str | None]
    outgoing_hashes: dict[str, str | None]  # of the files that are replaced or removed
    unique_hashes: dict[str, str | None]  # of the outgoing files that an archive must hold exactly
    retained_names: list[str]
    pending: list[str]  # what an interrupted save left
    replaces_result: bool


def _plan_save(
    output_directory: Path,
    new_directory: Path,
    old_manifest: Mapping[str, Any],
    names_by_group: Mapping[str, list[str]],
    derived: Collection[str],
) -> _SavePlan:
    group_by_name = {name: group for group, names in old_manifest["files"].items() for name in names}
    new_hashes = {name: hash_file(new_directory / name) for names in names_by_group.values() for name in names}
    # A user's file with identical content, such as algorithms/mine.py under `--out .`, stays out of the manifest.
    new_hashes = {
        name: digest
        for name, digest in new_hashes.items()
        if name in group_by_name or hash_file(output_directory / name) != digest
    }
    existing_names = [name for name in group_by_name if os.path.lexists(output_directory / name)]
    disposable = {name for name in existing_names if group_by_name[name] in (*derived, _PENDING)}
    outgoing = {
        name: hash_file(output_directory / name)
        for name in existing_names
        if group_by_name[name] in (*names_by_group, _PENDING) or name in new_hashes
    }
    replaces_result = any(
        digest != new_hashes.get(name, "") and name not in disposable for name, digest in outgoing.items()
    )
    if replaces_result:
        outgoing |= {name: hash_file(output_directory / name) for name in sorted(disposable - outgoing.keys())}

    def is_edited(name: str) -> bool:
        return outgoing[name] not in (
            old_manifest["sha256"].get(name, ""),
            *old_manifest.get(_PENDING, {}).get(name, ()),
        )

    unique = {
        name: digest
        for name, digest in outgoing.items()
        if (digest != new_hashes.get(name, "") and (name not in disposable or is_edited(name)))
        or (replaces_result and group_by_name[name] == DATA)
    }
    retained_names = [name for name in existing_names if name not in outgoing]
    return _SavePlan(
        new_hashes, outgoing, unique, retained_names, old_manifest["files"].get(_PENDING, []), replaces_result
    )


def _archive_files(output_directory: Path, staging_directory: Path, plan: _SavePlan, renames: Renames) -> Path | None:
    """Return the archive of the files that `plan` replaces, if any is needed. A new archive is created atomically."""
    if not plan.unique_hashes:
        return None
    required_names, copied_names = [], list(plan.unique_hashes)
    if plan.replaces_result:  # Another workflow's files are retained, and are also copied to the archive.
        changed = (name for name, digest in plan.outgoing_hashes.items() if digest != plan.new_hashes.get(name))
        required_names = [MANIFEST, *(name for name in changed if name not in plan.pending)]
        copied_names = [MANIFEST, *plan.outgoing_hashes, *plan.retained_names]
    if archive := find_archive(output_directory, plan.unique_hashes, required_names):
        return archive
    for name in copied_names:
        copy_path(output_directory / name, staging_directory / "archive" / name)
    archive = choose_archive_path(output_directory)
    renames.rename_path(staging_directory / "archive", archive)
    return archive


def _build_interim_manifest(old_manifest: Mapping[str, Any], plan: _SavePlan) -> dict[str, Any]:
    """Return `old_manifest` with each file that `plan` changes listed as pending, with its old and new hashes."""
    retained = set(plan.retained_names)
    if not plan.replaces_result:
        retained |= {name for name, digest in plan.new_hashes.items() if digest == plan.outgoing_hashes.get(name)}
    retained -= set(plan.pending)
    pending = {
        name: [hashes[name] for hashes in (plan.outgoing_hashes, plan.new_hashes) if hashes.get(name)]
        for name in plan.outgoing_hashes | plan.new_hashes
        if name not in retained
    }
    files = {group: [name for name in names if name in retained] for group, names in old_manifest["files"].items()}
    hashes = {name: digest for name, digest in old_manifest["sha256"].items() if name in retained}
    return {**old_manifest, "files": files | {_PENDING: list(pending)}, "sha256": hashes, _PENDING: pending}


def _build_final_manifest(
    old_manifest: Mapping[str, Any], plan: _SavePlan, names_by_group: Mapping[str, list[str]]
) -> dict[str, Any]:
    files = {
        group: [name for name in names if name in plan.retained_names] for group, names in old_manifest["files"].items()
    }
    files |= {group: [name for name in names if name in plan.new_hashes] for group, names in names_by_group.items()}
    hashes = {
        name: digest for name, digest in old_manifest["sha256"].items() if name in plan.retained_names
    } | plan.new_hashes
    entries = redact_home_in_value({key: value for key, value in old_manifest.items() if key != _PENDING})
    return {**entries, "format": FORMAT, "files": files, "sha256": hashes}


def _install_manifest(
    output_directory: Path, staging_directory: Path, manifest: Mapping[str, Any], renames: Renames
) -> None:
    files = {group: names for group, names in manifest["files"].items() if names}
    _write_files(
        staging_directory, {MANIFEST: (json.dumps({**manifest, "files": files}, indent=2, default=str) + "\n").encode()}
    )
    renames.rename_path(staging_directory / MANIFEST, output_directory / MANIFEST)


@contextmanager
def _open_staging_directory(output_directory: Path) -> Iterator[Path]:
    """Lock `output_directory` against other commands, and yield the path of a staging directory in it."""
    from filelock import FileLock

    output_directory.mkdir(parents=True, exist_ok=True)
    with FileLock(output_directory / _LOCK):
        shutil.rmtree(output_directory / _STAGING_DIRECTORY, ignore_errors=True)  # A killed command may have left one.
        try:
            yield output_directory / _STAGING_DIRECTORY
        finally:
            shutil.rmtree(output_directory / _STAGING_DIRECTORY, ignore_errors=True)
            with suppress(OSError):  # A waiting process detects the removal, and creates a new lock file.
                (output_directory / _LOCK).unlink()


def _write_files(directory: Path, files: Mapping[str, Content]) -> list[str]:
    """Write `files` under `directory`, and return the relative paths of the files written."""
    names = []
    for name, content in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
        else:
            content(path)
        written_paths = sorted(path.rglob("*")) if path.is_dir() else [path]
        names += [file.relative_to(directory).as_posix() for file in written_paths if file.is_file()]
    return names
