"""Import of IOHprofiler logs: a JSON file per algorithm and function, which lists the runs in its .dat files."""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from math import nan
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reports.errors import ReportError
from reports.io.discovery import find_logs
from reports.io.identity import IMPORT_ID, IOH_PREFIX, compute_import_id
from reports.io.iohprofiler import SUITE, get_bbob_names
from reports.io.iohprofiler_data import (
    DataFile,
    compute_best_curve,
    compute_hypervolume_curve,
    is_last_block_complete,
    is_sampled,
    match_entries,
    read_data_file,
)
from reports.io.spreadsheet import read_text
from reports.results import CELL_KEY, RUN_KEY, ImportRecord, Results
from reports.statistics.measures import MEASURES
from reports.tables.formatting import format_list

ReferencePoints = Mapping[str, Sequence[float]]

_UNSPECIFIC_SUITES = ("", "unknown_suite", "Real", "Integer")
_DEFAULT_ALGORITHM_INFO = ("", "algorithm_info")
_CONSTRAINT_COLUMN = re.compile(r"[GH]\d+")
_SAMPLED_WARNING = (
    "logged at fixed evaluations only, so its scores may miss better points; add ioh's trigger ON_IMPROVEMENT"
)
_INCOMPLETE_WARNING = "not every evaluation is logged, so its hypervolumes may be too low; use ioh's trigger ALWAYS"


class _Run(NamedTuple):
    row: dict[str, Any]
    curve: np.ndarray  # evaluation, value
    archive: np.ndarray  # evaluation, f1, f2, ...; no rows with one objective


class LogReader:
    """Reader for all the logs of one import. It reads each file once, and numbers repeats across directories."""

    def __init__(self, references: ReferencePoints) -> None:
        self.used_paths: set[Path] = set()
        self._references = references
        self._used_patterns: set[str] = set()
        self._repeat_counts = Counter[tuple[str, str]]()
        self._first_file_by_content: dict[int, Path] = {}
        self._records: list[ImportRecord] = []

    def read_sources(self, paths: Sequence[Path]) -> dict[Path, Results]:
        """Return the results of each of `paths`. Sources with no inferable budget are joined under the first's path."""
        groups: dict[Path, tuple[list[_Run], list[ImportRecord]]] = {}
        shared_path = None
        for path in paths:
            if not (files := [file for file in find_logs(path) if file.resolve() not in self.used_paths]):
                continue
            self._records = []
            runs = [run for file in files for run in self._read_file(file)]
            if not runs:
                raise ReportError(f"The IOHprofiler logs in {path} hold no runs.")
            group_path = path
            if not _has_inferable_budget(runs):
                shared_path = group_path = shared_path or path
            group_runs, records = groups.setdefault(group_path, ([], []))
            group_runs += runs
            records += [ImportRecord(str(path), "read", len(runs), "run", "IOHprofiler log"), *self._records]
        if unused_patterns := [pattern for pattern in self._references if pattern not in self._used_patterns]:
            raise ReportError(
                f"--reference for {unused_patterns[0]!r} applies to no IOHprofiler log with several objectives."
            )
        _mark_missing_parameters([run.row for runs, _ in groups.values() for run in runs])
        return {path: _build_results(*group) for path, group in groups.items()}

    def _read_file(self, file: Path) -> list[_Run]:
        self.used_paths.add(file.resolve())
        text = read_text(file)
        try:
            metadata = json.loads(text)
            runs = [run for scenario in metadata["scenarios"] for run in self._read_scenario(file, metadata, scenario)]
        except ReportError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise ReportError(f"{file} or its data is not in IOHprofiler's format ({error!r}).") from error
        content = hash((text, *(run.curve.tobytes() for run in runs)))
        has_seeds = all("seed" in run.row for run in runs)
        if not has_seeds and self._first_file_by_content.setdefault(content, file) != file:
            reason = "identical to another log, and counted as further repeats; leave it out if it is a copy"
            self._records.append(ImportRecord(str(file), "warning", 1, "file", reason))
        return runs

    def _read_scenario(self, file: Path, metadata: Mapping[str, Any], scenario: Mapping[str, Any]) -> Iterator[_Run]:
        data_path = file.parent / scenario["path"].replace("\\", "/")
        if not (resolved_path := data_path.resolve()).is_relative_to(file.parent.resolve()):
            raise ReportError(f"{file} names a data file outside its directory: {data_path}.")
        self.used_paths.add(resolved_path)
        data = read_data_file(data_path)
        if len(data.blocks) < len(scenario["runs"]):
            raise ReportError(f"{file} lists {len(scenario['runs'])} runs, but {data_path} holds {len(data.blocks)}.")
        if not data.blocks:
            return
        settings, measure = _describe_scenario(metadata, int(scenario["dimension"]))
        reference = None
        if data.objective_count > 1:
            reference, measure = self._get_reference(data_path, data, settings), "hv"
            settings |= {"objectives": data.objective_count, "reference": " ".join(map(repr, reference.tolist()))}
        has_gaps = is_sampled(data.blocks, MEASURES[measure].sign)
        self._record_omissions(data_path, data, metadata, has_gaps)

        entries = match_entries(scenario["runs"], data.blocks)
        is_truncated = entries[-1] is None and not (has_gaps and is_last_block_complete(data.blocks))
        finished_count = len(entries) - 1 if is_truncated else len(entries)
        has_instances = metadata["suite"] != SUITE and all(entries[:finished_count])
        for index, (entry, block) in enumerate(zip(entries, data.blocks, strict=True)):
            cell = settings["algorithm"], settings["problem"]
            row = settings | {"repeat": self._repeat_counts[cell], "status": "ok", "error": ""}
            self._repeat_counts[cell] += 1
            # Without a seed, a copy differs from another job of a deterministic algorithm only in its path.
            origin = hashlib.sha256(block.tobytes()).hexdigest() if "seed" in settings else resolved_path
            row[IMPORT_ID] = compute_import_id(IOH_PREFIX, origin, f"{index} {block[-1:].tolist()}")
            # `evals` is 0 where a wrapper calls the logger itself, as IOHinspector's for pymoo does.
            row["evaluations"] = int(max(block[:, 0].max(initial=0), int(entry["evals"]) if entry else 0))
            if entry and has_instances and "instance" in entry:
                row["instance"] = str(entry["instance"])
            if entry and metadata["suite"] == SUITE:
                row |= {"budget": int(entry["budget"]), "role": str(metadata["algorithm"]["info"])}
                if int(entry["failed"]):
                    row |= {"status": "error", "error": "It failed before it was exported."}
            if index == finished_count:
                row, block = row | {"status": "error", "error": "Its log was cut off."}, block[:0]
            yield _score_run(row, block, measure, reference, float(entry["best"]["y"]) if entry else nan)

    def _get_reference(self, path: Path, data: DataFile, settings: Mapping[str, Any]) -> np.ndarray:
        """Return the reference point of the longest pattern that matches the problem in `settings`."""
        problem, description = settings["problem"], f"{path} logs {data.objective_count} objectives"
        if settings["maximise"]:
            raise ReportError(f"{description} and is maximised, but the direction of F2 is unknown. Minimise them all.")
        if constraints := list(filter(_CONSTRAINT_COLUMN.fullmatch, data.unused_columns)):
            raise ReportError(f"{description} and the constraints {format_list(constraints)}, which are not supported.")
        patterns = [pattern for pattern in self._references if pattern == problem or fnmatchcase(problem, pattern)]
        if not patterns:
            placeholder = ",".join(f"R{number + 1}" for number in range(data.objective_count))
            raise ReportError(
                f"{description}, and their hypervolume needs a reference point. "
                f"Pass --reference {placeholder}, or --reference {problem}={placeholder}."
            )
        self._used_patterns.add(pattern := max(patterns, key=len))
        reference = np.array(self._references[pattern], dtype=float)
        if reference.shape != (data.objective_count,):
            raise ReportError(f"{description}, but the reference point for {problem} is {reference.tolist()}.")
        return reference

    def _record_omissions(self, path: Path, data: DataFile, metadata: Mapping[str, Any], has_gaps: bool) -> None:
        columns = list(data.unused_columns)
        if metadata["suite"] != SUITE:
            columns += map(str, metadata.get("run_attributes", []))
        if columns:
            names = dict.fromkeys(re.sub(r"^x\d+$", "the coordinates", name) for name in columns)
            reason = f"no table uses {format_list(names, len(names))}"
            self._records.append(ImportRecord(str(path), "skipped", len(columns), "column", reason))
        if data.objective_count > 1:
            if any((np.diff(block[:, 0], prepend=0) > 1).any() for block in data.blocks):
                self._records.append(ImportRecord(str(path), "warning", 1, "file", _INCOMPLETE_WARNING))
        elif has_gaps:
            self._records.append(ImportRecord(str(path), "warning", 1, "file", _SAMPLED_WARNING))


def _describe_scenario(metadata: Mapping[str, Any], dimension: int) -> tuple[dict[str, Any], str]:
    """Return the columns shared by the runs of `dimension` in the log's `metadata`, and the key of their measure."""
    number, name, suite = int(metadata["function_id"]), str(metadata["function_name"]), str(metadata["suite"])
    is_maximised = {"true": True, "1": True, "false": False, "0": False}[str(metadata["maximization"]).lower()]
    settings: dict[str, Any] = {"algorithm": str(metadata["algorithm"]["name"]), "dim": dimension, "budget": None}
    problem, measure = f"{name}-f{number}-{dimension}d", "maximum" if is_maximised else "best"
    if get_bbob_names().get(number) == name:  # For these functions and ManyAffine, raw_y is the regret.
        family = "bbob" if suite in (*_UNSPECIFIC_SUITES, SUITE) else suite.lower()
        problem, measure = f"{family}-f{number}-{dimension}d", "regret"
    elif suite == SUITE:
        problem = name
    elif suite not in _UNSPECIFIC_SUITES:
        settings["definition"] = suite
    if suite == SUITE:
        measure = metadata["measure"]
    else:
        settings |= _describe_parameters(metadata)
        measure = "regret" if name == "ManyAffine" else measure
    return settings | {"problem": problem, "maximise": measure == "maximum"}, measure


def _describe_parameters(metadata: Mapping[str, Any]) -> dict[str, str]:
    """Return the columns `params` and `seed` from the experiment attributes and algorithm `info` in `metadata`.

    `params` distinguishes variants of one algorithm, so it excludes the seed.
    """
    attributes = {name: value for item in metadata.get("experiment_attributes", []) for name, value in item.items()}
    columns = {"seed": str(attributes.pop("seed"))} if "seed" in attributes else {}
    if (info := metadata["algorithm"].get("info", "")) not in _DEFAULT_ALGORITHM_INFO:
        attributes.setdefault("info", info)
    if attributes:
        columns["params"] = " ".join(f"{name}={value}" for name, value in sorted(attributes.items()))
    return columns


def _mark_missing_parameters(rows: Sequence[dict[str, Any]]) -> None:
    """Set `params` to "none" in those `rows` that lack it, if their algorithm has parameters in another row.

    An empty `params` means unknown, and would pool a log without attributes with one that has them.
    """
    parameterised_algorithms = {row["algorithm"] for row in rows if "params" in row}
    for row in rows:
        if row["algorithm"] in parameterised_algorithms:
            row.setdefault("params", "none")


def _score_run(
    row: dict[str, Any], block: np.ndarray, measure: str, reference: np.ndarray | None, stated_best: float
) -> _Run:
    if reference is None:
        curve, archive = compute_best_curve(block, MEASURES[measure].sign, stated_best), block[:0]
    else:
        curve, archive = compute_hypervolume_curve(block, reference)
    if row["status"] == "ok" and not len(curve):
        row["feasible"] = 0
    return _Run(row | {MEASURES[measure].column: curve[-1, 1] if len(curve) else nan}, curve, archive)


def _has_inferable_budget(runs: Sequence[_Run]) -> bool:
    """Return True if `runs` state their budgets, or if the runs of one algorithm and problem have equal lengths."""
    table = pd.DataFrame([run.row for run in runs])
    lengths = table.groupby(CELL_KEY)["evaluations"].agg(["size", "nunique"])
    return bool(table["budget"].notna().all() or ((lengths["size"] > 1) & (lengths["nunique"] == 1)).any())


def _build_results(runs: Sequence[_Run], records: list[ImportRecord]) -> Results:
    table = pd.DataFrame([run.row for run in runs])
    if table["budget"].isna().any():
        del table["budget"]
    run_keys = (
        table[RUN_KEY].take(np.repeat(np.arange(len(runs)), [len(run.curve) for run in runs])).reset_index(drop=True)
    )
    steps = np.concatenate([run.curve for run in runs])
    curves = run_keys.assign(evaluation=steps[:, 0].astype(int), value=steps[:, 1])
    archives = [
        pd.DataFrame(
            {name: run.row[name] for name in RUN_KEY}
            | {"evaluation": run.archive[:, 0]}
            | {f"f{number}": values for number, values in enumerate(run.archive.T[1:], 1)}
        )
        for run in runs
        if len(run.archive)
    ]
    fronts = pd.concat(archives, ignore_index=True) if archives else pd.DataFrame()
    return Results(table, curves=curves, fronts=fronts, imports=records)
