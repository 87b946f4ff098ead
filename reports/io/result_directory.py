"""The data files of a result directory."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd

from reports.io.atomic_write import DATA, read_manifest
from reports.io.csv_import import read_run_sheet, read_runs
from reports.io.integrity import verify_files
from reports.io.spreadsheet import read_sheet, to_csv
from reports.results import RUN_DETAILS, RUN_KEY, ImportRecord, Results, find_runs
from reports.text import assign_file_stems

SOURCE_PREFIX = "algorithms/"
MAX_DESIGN_COLUMNS = 100_000
_REQUIRED_COLUMNS = {
    "curves": [*RUN_KEY, "evaluation", "value"],
    "fronts": [*RUN_KEY, "f1"],
    "true_fronts": ["problem", "f1"],
    "notes": [*RUN_KEY, "evaluation", "name", "value"],
    "searches": ["search", "candidate", "fitness"],
    "evaluation_failures": [*RUN_KEY, "evaluation", "reason"],
    "secret": ["algorithm", "rival", "public_lead", "secret_lead", "memorised"],
    "published": ["problem", "name", "value"],
}
_INTEGER_COLUMNS = ("repeat", "evaluation", "budget", "candidate", "generation", "tokens", "runs", "dropped_after")
_FLOAT_COLUMN_PATTERN = r"value|f\d+|fitness|fitness_sd|wall_s|\w+_lead|p|slowdown"


def encode_results(results: Results) -> tuple[dict[str, bytes], dict[str, Any]]:
    """Return the data files of `results` by name, and the manifest entries needed to read them back."""
    runs = results.runs if len(results.runs.columns) else pd.DataFrame(columns=[*RUN_KEY, "hv"])
    frames = {"runs": runs} | {name: frame for name in _REQUIRED_COLUMNS if not (frame := getattr(results, name)).empty}
    files = {f"{name}.csv": to_csv(frame) for name, frame in frames.items()}
    files |= {SOURCE_PREFIX + name: text.encode(errors="surrogateescape") for name, text in results.sources.items()}
    designs = {}
    for problem, stem in assign_file_stems(results.designs).items():
        frame, file = results.designs[problem], f"designs/{stem}.csv"
        files[file] = to_csv(frame)
        kinds = "".join(dtype.kind for dtype in frame.infer_objects().dtypes)
        designs[problem] = {"file": file, "objectives": list(frame.attrs.get("objectives", ())), "kinds": kinds}
    return files, {"designs": designs, "provenance": results.provenance}


def read_result_directory(directory: Path, *, accept_changes: bool = False) -> Results:
    """Read the results in `directory`. Any file except runs.csv may be missing: users delete them to save space."""
    manifest = read_manifest(directory)
    file_names = [name for name in manifest["files"][DATA] if (directory / name).is_file()]
    # A symbolic link in an untrusted directory must not cause this user's files to be copied into a report.
    external_sources = [
        name
        for name in file_names
        if name.startswith(SOURCE_PREFIX) and not (directory / name).resolve().is_relative_to(directory.resolve())
    ]
    file_names = [name for name in file_names if name not in external_sources]
    records = verify_files(directory, file_names, manifest["sha256"], accept_changes=accept_changes)
    for name in manifest["files"][DATA]:
        if name not in file_names:
            reason = "a link that leaves the directory" if name in external_sources else "missing"
            records.append(ImportRecord(str(directory / name), "skipped", 1, "file", reason))
    frames: dict[str, Any] = {
        name: _read_frame(directory / f"{name}.csv", name) for name in _REQUIRED_COLUMNS if f"{name}.csv" in file_names
    }
    has_only_searches = "searches" in frames and read_sheet(directory / "runs.csv", RUN_KEY).cells.empty
    runs = pd.DataFrame()
    if not has_only_searches:
        is_verified = "runs.csv" in manifest["sha256"]
        description = "result directory" if is_verified else "result directory without hashes, so not verified"
        table = read_runs(read_run_sheet(directory / "runs.csv"), description)
        runs = table.runs
        records = [*table.imports, *records, *_count_orphan_rows(directory, frames, runs)]
    designs = {
        problem: _read_designs(directory / entry["file"], entry)
        for problem, entry in manifest["designs"].items()
        if entry["file"] in file_names
    }
    sources = {
        name.removeprefix(SOURCE_PREFIX): (directory / name).read_bytes().decode(errors="surrogateescape")
        for name in file_names
        if name.startswith(SOURCE_PREFIX)
    }
    if "public" in runs and "measure" not in runs:
        runs = _mark_baseline_files(runs, sources)
    return Results(runs, provenance=manifest["provenance"], designs=designs, sources=sources, imports=records, **frames)


def _count_orphan_rows(directory: Path, frames: dict[str, pd.DataFrame], runs: pd.DataFrame) -> list[ImportRecord]:
    """Return a record for each file with rows whose run is not in `runs`. Merging drops those rows."""
    records = []
    for name in RUN_DETAILS:
        if name in frames and (row_count := int((find_runs(frames[name], runs) < 0).sum())):
            path = directory / f"{name}.csv"
            records.append(ImportRecord(str(path), "skipped", row_count, "row", "no matching run in runs.csv"))
    return records


def _mark_baseline_files(runs: pd.DataFrame, sources: dict[str, str]) -> pd.DataFrame:
    """Set `public` for the baseline files in `runs`, since format 2 set it only for candidates.

    A problem is assumed to be public unless a candidate's row marks it as private.
    """
    is_file = runs["algorithm"].isin({name.partition("/")[0].removesuffix(".py") for name in sources})
    private_problems = runs.loc[is_file & (runs["role"] == "candidate") & ~runs["public"], "problem"]
    return runs.assign(
        public=runs["public"] | is_file & (runs["disguise"] == "") & ~runs["problem"].isin(private_problems)
    )


def _read_frame(path: Path, name: str) -> pd.DataFrame:
    sheet = read_sheet(path, _REQUIRED_COLUMNS[name])
    float_columns = sheet.cells.columns[sheet.cells.columns.str.fullmatch(_FLOAT_COLUMN_PATTERN)]
    columns = {}
    for column in sheet.cells:
        if column in _INTEGER_COLUMNS:
            columns[column] = sheet.parse_integers(column, required=column in _REQUIRED_COLUMNS[name])
        elif column in float_columns:
            columns[column] = sheet.parse_numbers(column)
        elif column == "memorised":
            columns[column] = sheet.parse_booleans(column)
        else:
            columns[column] = sheet.parse_names(column) if column in RUN_KEY else sheet.parse_text(column)
    return pd.DataFrame(columns).reset_index(drop=True)


def _read_designs(path: Path, entry: dict[str, Any]) -> pd.DataFrame:
    """Read the designs at `path` with the NumPy dtype kinds in `entry`: a choice such as "007" is not a number."""
    sheet = read_sheet(path, ["algorithm", "repeat", "evaluation"], str, MAX_DESIGN_COLUMNS)
    readers: dict[str, Any] = {"f": sheet.parse_numbers, "i": sheet.parse_integers, "b": sheet.parse_booleans}
    kinds = dict(zip(sheet.cells, str(entry.get("kinds", "")), strict=False))
    frame = pd.DataFrame({name: readers.get(kinds.get(name, ""), sheet.parse_text)(name) for name in sheet.cells})
    frame = frame.assign(repeat=sheet.parse_integers("repeat", required=True)).reset_index(drop=True)
    frame.attrs["objectives"] = [name for name in entry.get("objectives", ()) if name in frame]
    return frame
