"""Verification of a result directory's data files against the hashes in its manifest."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from reports.errors import ReportError
from reports.io.atomic_write import MANIFEST
from reports.results import ImportRecord
from reports.tables.formatting import format_list


def verify_files(
    directory: Path, names: Sequence[str], hashes: Mapping[str, str], *, accept_changes: bool
) -> list[ImportRecord]:
    """Raise ReportError if a file in `names` does not match `hashes`. With `accept_changes`, return warnings."""
    changed_paths = [
        str(directory / name) for name in names if name in hashes and not _matches_hash(directory / name, hashes[name])
    ]
    reason = f"changed since it was saved, according to the SHA-256 hash in {MANIFEST}"
    if changed_paths and not accept_changes:
        raise ReportError(
            f"{format_list(changed_paths)}: {reason}. Restore it, or pass --accept-changes to read it as it is."
        )
    return [ImportRecord(path, "warning", 1, "file", reason) for path in changed_paths]


def _matches_hash(path: Path, expected_hash: str) -> bool:
    """Return True if `path` has `expected_hash`, ignoring the line endings that Git may convert on checkout."""
    original_hash, converted_hash = hashlib.sha256(), hashlib.sha256()
    try:
        with path.open("rb") as file:
            for line in file:
                original_hash.update(line)
                converted_hash.update(line.replace(b"\r\n", b"\n"))
    except OSError as error:
        raise ReportError(f"Cannot read {path}: {error.strerror}.") from error
    return expected_hash in (original_hash.hexdigest(), converted_hash.hexdigest())
