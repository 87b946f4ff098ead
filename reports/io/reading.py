"""Reading of input paths: result directories, CSV files, IOHprofiler logs, and directories that contain them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from reports.errors import ReportError, WrongColumnsError
from reports.io.accounting import build_provenance
from reports.io.csv_import import import_csv
from reports.io.discovery import find_sources, is_result_directory, list_ignored_paths
from reports.io.external_logs import attach_statuses, attach_times, resolve_budgets
from reports.io.iohprofiler_import import LogReader, ReferencePoints
from reports.io.merging import merge_results
from reports.io.privacy import redact_home_directory
from reports.io.result_directory import read_result_directory
from reports.limits import MAX_ALGORITHMS, MAX_PROBLEMS, MAX_RUNS
from reports.results import RUN_KEY, SCORE_COLUMNS, ImportRecord, Results


def read_results(
    paths: Iterable[Path | str] | Path | str,
    *,
    reference: ReferencePoints | None = None,
    indicator: str | None = None,
    accept_changes: bool = False,
) -> Results:
    """Read and merge `paths`. The result's `imports` accounts for every run, and for all skipped input.

    `reference` maps patterns of problem names to reference points, for IOHprofiler logs with several objectives.
    `indicator` selects the score in a jMetal summary. `accept_changes` reads files that differ from their hashes.
    """
    input_paths = [Path(paths)] if isinstance(paths, str | Path) else list(map(Path, paths))
    sources = list({source.resolve(): source for path in input_paths for source in find_sources(path)}.values())
    saved = {
        path: read_result_directory(path, accept_changes=accept_changes)
        for path in sources
        if is_result_directory(path)
    }
    log_paths = [path for path in sources if path not in saved and (path.is_dir() or path.suffix == ".json")]
    csv_paths = [path for path in sources if path not in saved and path not in log_paths]

    log_reader = LogReader(reference or {})
    imported, records = _read_csv_files(csv_paths, input_paths, indicator, log_reader.read_sources(log_paths))
    if not saved and not imported:
        raise ReportError(records[0].reason if records else "`paths` must contain a result directory or CSV file.")
    _check_size([part.runs for part in (saved | imported).values() if not part.runs.empty])
    imported = resolve_budgets(imported, [part.runs for part in saved.values()])
    parts = saved | {path: _add_provenance(path, part) for path, part in imported.items()}
    results = merge_results([parts[path] for path in sources if path in parts])

    used_paths = [*saved, *csv_paths, *log_reader.used_paths]
    directories = [path for path in input_paths if path.is_dir() and not is_result_directory(path)]
    records += list_ignored_paths(directories, used_paths)
    warnings = [record for record in results.imports if record.action == "warning"]
    entries = [entry for entry in build_provenance([*records, *warnings]) if entry not in results.provenance]
    records += list_ignored_paths(saved, used_paths)  # These hold no runs of the result, so its report omits them.
    return replace(results, provenance=[*results.provenance, *entries], imports=[*results.imports, *records])


def _read_csv_files(
    paths: Sequence[Path], input_paths: Sequence[Path], indicator: str | None, logs: dict[Path, Results]
) -> tuple[dict[Path, Results], list[ImportRecord]]:
    """Return `logs` and the runs in `paths`, with times and statuses attached, and records of files without scores."""
    parts, records = dict(logs), []
    auxiliary_logs: dict[Path, Results] = {}
    is_indicator_used = False
    for path in paths:
        try:
            part, is_summary = import_csv(path, indicator)
        except WrongColumnsError as error:
            if path in input_paths:
                raise
            records.append(ImportRecord(str(path), "skipped", 1, "file", str(error)))
            continue
        is_indicator_used |= is_summary
        if set(SCORE_COLUMNS) & set(part.runs):
            parts[path] = part
        else:
            auxiliary_logs[path] = part
    if indicator is not None and not is_indicator_used:
        raise ReportError(f"--indicator {indicator} applies only to a jMetal summary, but no input file is one.")
    for path, log in auxiliary_logs.items():
        records += log.imports
        if "status" in log.runs:
            records += attach_statuses(parts, path, log.runs)
    for path, log in auxiliary_logs.items():
        if "wall_s" in log.runs:
            records += attach_times(parts, path, log.runs)
    return parts, records


def _add_provenance(path: Path, part: Results) -> Results:
    """Record `path` as the provenance of `part`. Times from different directories may be from different machines."""
    runs = part.runs
    if "wall_s" in runs and "machine" not in runs:
        directory = Path(redact_home_directory(str(path.resolve().parent)))
        runs = runs.assign(machine=f"unstated, logs in {'/'.join(directory.parts[-2:])}")
    provenance = [
        {"file": record.source, "runs": record.amount}
        for record in part.imports
        if (record.action, record.unit) == ("read", "run")
    ]
    return replace(part, runs=runs, provenance=provenance)


def _check_size(frames: list[pd.DataFrame]) -> None:
    if not frames:
        return
    runs = pd.concat([frame[RUN_KEY] for frame in frames])
    for noun, size, limit in (
        ("runs", len(runs), MAX_RUNS),
        ("algorithms", runs["algorithm"].nunique(), MAX_ALGORITHMS),
        ("problems", runs["problem"].nunique(), MAX_PROBLEMS),
    ):
        if size > limit:
            raise ReportError(f"The results contain {size:,} {noun}; the limit is {limit:,} per report.")
