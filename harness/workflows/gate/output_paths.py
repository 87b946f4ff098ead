"""Validation and cleanup of the gate's output paths, which must contain neither an input nor a stale result."""

from __future__ import annotations

import itertools
import logging
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ...errors import UsageError

# The start of the gate's JSON or of its JUnit XML, as distinct from another program's.
_REPORT_START = re.compile(
    rb'\s*(\{\s*("format":\s*\d+,\s*)?"passed":|(<\?xml[^>]*>\s*)?<testsuites [^>]*name="harness gate")'
)
_SQLITE_SUFFIXES = ("", "-wal", "-shm", "-journal")


def list_input_paths(names: Iterable[object]) -> list[Path]:
    """Return the existing files and directories among `names`, which may have the form `file.py:Class`."""
    texts = [os.fspath(name) for name in names if isinstance(name, str | os.PathLike)]
    texts += [text.rpartition(":")[0] for text in texts]
    return [Path(text).resolve() for text in texts if os.path.exists(text)]


def remove_reports(paths: Iterable[Path], inputs: list[Path]) -> None:
    """Delete each of `paths` that contains a gate report and is not one of `inputs`."""
    for path in paths:
        if _is_report(path) and not any(_is_same_file(path, input_path) for input_path in inputs):
            try:
                path.resolve().unlink()
            except OSError:  # the directory is read-only, or the file is a mount point
                path.write_bytes(b"")


def check_report_path(option: str, path: Path) -> None:
    """Raise UsageError if `path`, the value of `option`, is not writable or contains anything but a gate report."""
    has_content = os.path.isfile(path) and path.stat().st_size > 0
    if path.suffix.lower() in (".py", ".toml") or (has_content and not _is_report(path)):
        raise UsageError(f"{option} would overwrite {path}, which is not a gate report. Set {option} to another path.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot create the directory {path.parent}: {error.strerror}.") from None
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UsageError(f"Cannot write the report {path}: it must be a writable file.")


def check_distinct_paths(outputs: Mapping[str, Path], store: Path, inputs: list[Path]) -> None:
    """Raise UsageError if a file in `outputs` is also another output, `store` or in `inputs`.

    The keys of `outputs` are option names.
    """
    files = [*outputs.items(), *(("--store", Path(f"{store.resolve()}{suffix}")) for suffix in _SQLITE_SUFFIXES)]
    for (option, path), (other_option, other_path) in itertools.combinations(files, 2):
        if _is_same_file(path, other_path):
            raise UsageError(f"{option} and {other_option} would both write {path}. Set them to distinct paths.")
    for (option, path), input_path in itertools.product(files, inputs):
        if not input_path.is_dir() and _is_same_file(path, input_path):
            raise UsageError(f"{option} would overwrite {path}, which is an input. Set {option} to another path.")


def archive_result(output_directory: Path, inputs: list[Path]) -> None:
    """Move an earlier result in `output_directory` to its previous/, unless one of `inputs` is a part of it."""
    from reports.errors import ReportError
    from reports.io.atomic_write import DATA, REPORT, read_manifest, write_file_groups
    from reports.io.export import EXPORTS
    from reports.text import escape_text

    from ...results.comparison import convert_report_errors

    root, derived_groups = output_directory.resolve(), [REPORT, *EXPORTS.values()]
    try:
        files = [root / name for name in read_manifest(root)["files"].get(DATA, [])]
    except ReportError:  # no readable result exists; the directory is validated separately
        return
    for path in inputs:
        if root in path.parents and any(file.is_relative_to(path) for file in files):
            raise UsageError(f"--out would replace {path}, which is an input. Set --out to another directory.")
    with convert_report_errors():
        if files and (
            notice := write_file_groups(root, {DATA: {}, REPORT: {}}, derived_groups, designs={}, provenance=[])
        ):
            logging.getLogger("harness").warning(escape_text(notice))


def _is_report(path: Path) -> bool:
    if not os.path.isfile(path):
        return False
    with path.open("rb") as file:
        return bool(_REPORT_START.match(file.read(256)))


def _is_same_file(first: Path, second: Path) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return first.samefile(second) and not first.is_char_device()  # /dev/null accepts multiple writers
    return os.path.normcase(os.path.realpath(first)) == os.path.normcase(os.path.realpath(second))
