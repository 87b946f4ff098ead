"""Discovery of the sources under the input paths, and of the files there that are ignored."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from reports.errors import ReportError
from reports.io.atomic_write import DATA, MANIFEST, read_manifest
from reports.results import ImportRecord

_MAX_DEPTH = 5
_LOG_PATTERN = "IOHprofiler_*.json"
# Files that hold runs, but cannot be read by themselves.
_UNSUPPORTED_REASONS = {
    "*_f[0-9]*.info": "the legacy .info format of IOHprofiler or COCO, which is not supported",
    "IOHprofiler_*.dat": "IOHprofiler data that no JSON file lists, so its algorithm is unknown. "
    "ioh lists a run only if it logs an improvement: add the trigger ON_IMPROVEMENT",
}


def is_result_directory(path: Path) -> bool:
    return path.is_dir() and DATA in read_manifest(path)["files"]


def find_sources(path: Path) -> list[Path]:
    """Return the result directories, files, and directories of IOHprofiler logs that `path` refers to."""
    if not path.exists():
        raise ReportError(f"{path} does not exist.")
    directory = path.parent if path.name in ("runs.csv", MANIFEST) and path.is_file() else path
    if is_result_directory(directory):
        return [directory]
    if not path.is_dir():
        _reject_unsupported_files(path)
        return [path]
    sources = sorted(file for file in path.glob("[!.]*.[cC][sS][vV]") if file.is_file())
    if find_logs(path):
        sources.append(path)
    if sources:
        return sources
    message = f"{path} holds no runs.csv, other CSV file or IOHprofiler log."
    if inner_results := [str(child) for child in sorted(path.glob("*")) if _has_result_files(child)]:
        raise ReportError(f"{message} Did you mean {', '.join(inner_results[:5])}?")
    _reject_unsupported_files(path)
    raise ReportError(message)


def find_logs(path: Path) -> list[Path]:
    """Return `path` if it is a file, or else the IOHprofiler JSON files under it."""
    return [path] if path.is_file() else _find_files(path, _LOG_PATTERN)


def list_ignored_paths(directories: Iterable[Path], used_paths: Iterable[Path]) -> list[ImportRecord]:
    """Return a record for each entry under `directories` that is not in `used_paths` and that harness did not write."""
    records, known_paths = [], {path.resolve() for path in used_paths}
    for directory in directories:
        if is_result_directory(directory):
            reason = f"not listed in {MANIFEST}"
        else:
            reason = "only top-level CSV files and IOHprofiler logs are read from a directory; name any other source"
            for file, unsupported_reason in _find_unsupported_files(directory):
                if file.resolve() not in known_paths:
                    records.append(ImportRecord(str(file), "skipped", 1, "file", unsupported_reason))
                    known_paths.add(file.resolve())
        manifest_names = [MANIFEST, *(name for group in read_manifest(directory)["files"].values() for name in group)]
        known_paths.update(directory.resolve() / name for name in manifest_names)
        ancestors = {parent for path in known_paths for parent in path.parents}
        for path in _walk_unknown_paths(directory, known_paths, ancestors):
            records.append(ImportRecord(str(path), "skipped", 1, "directory" if path.is_dir() else "file", reason))
    return list(dict.fromkeys(records))


def _walk_unknown_paths(directory: Path, known_paths: Collection[Path], ancestors: Collection[Path]) -> Iterator[Path]:
    """Yield the paths under `directory` that are not in `known_paths`, descending only into `ancestors`."""
    for path in sorted(directory.glob("*")):
        resolved_path = path.resolve()
        if resolved_path in known_paths:
            continue
        if resolved_path not in ancestors:
            yield path
        elif not path.is_symlink():
            yield from _walk_unknown_paths(path, known_paths, ancestors)


def _has_result_files(directory: Path) -> bool:
    return (directory / MANIFEST).exists() and (directory / "runs.csv").exists()


def _find_files(directory: Path, pattern: str) -> list[Path]:
    """Return the files under `directory` that match `pattern`.

    Nested result directories are skipped, because their logs are exports of the runs that they contain.
    """
    return sorted(
        file
        for depth in range(_MAX_DEPTH)
        for file in directory.glob("*/" * depth + pattern)
        if not any(map(_has_result_files, file.parents[:depth]))
    )


def _find_unsupported_files(path: Path) -> Iterator[tuple[Path, str]]:
    for pattern, reason in _UNSUPPORTED_REASONS.items():
        for file in _find_files(path, pattern) if path.is_dir() else [path]:
            if file.match(pattern) and file.is_file():
                yield file, reason


def _reject_unsupported_files(path: Path) -> None:
    for file, reason in _find_unsupported_files(path):
        raise ReportError(f"{file}: {reason}.")
