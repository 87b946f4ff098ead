"""Streaming export of the evaluations of runs, in the formats of other tools."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from reports.errors import ReportError
from reports.io.atomic_write import replace_path_atomically
from reports.io.iohprofiler import Trace, write_logs
from reports.io.privacy import redact_home_in_results
from reports.results import Results
from reports.statistics.labels import apply_curve_measures, is_score_only, prepare_results
from reports.text import escape_csv

EXPORTS = {"iohanalyzer": "evaluations.csv", "parquet": "evaluations.parquet", "ioh": "ioh"}
IOH_HEADER = ("Evaluation counter", "Function values", "Function ID", "Algorithm ID", "Problem dimension", "Run ID")
PARQUET_FORMAT = "1"
GROUP_BYTES = 16 * 2**20


class Evaluations(NamedTuple):
    run: Mapping[str, Any]  # its row from `label_runs`
    designs: np.ndarray  # (n, dim), floats or objects
    objectives: np.ndarray  # (n, m) in the user's signs, NaN where the evaluation failed
    constraints: np.ndarray  # (n, c)
    curve: np.ndarray  # rows of (evaluation, hypervolume or best value), one for each improvement


def label_runs(results: Results) -> list[dict[Any, Any]]:
    """Return the runs of `results` that have evaluations, with the report's labels, which disambiguate equal names."""
    runs = apply_curve_measures(prepare_results(redact_home_in_results(Results(results.runs))).runs)
    if is_score_only(runs).all():
        raise ReportError("Cannot export evaluations: the runs of a task have only scores. See runs.csv.")
    return runs[runs["evaluations"] > 0].to_dict("records")


def export_evaluations(runs: Iterable[Evaluations], path: Path | str, export_format: str) -> None:
    """Export `runs` to `path`, replacing a file atomically. The `ioh` format needs a new or empty directory."""
    path = Path(path)
    if (path.is_dir() and (export_format != "ioh" or any(path.iterdir()))) or (
        export_format == "ioh" and path.is_file()
    ):
        raise ReportError(
            f"{path} already exists, and the {export_format} export cannot replace it. Choose another path."
        )
    with replace_path_atomically(path) as temporary_path:
        write_evaluations(runs, temporary_path, export_format)


def write_evaluations(runs: Iterable[Evaluations], path: Path, export_format: str) -> None:
    {"iohanalyzer": _write_iohanalyzer, "parquet": _write_parquet, "ioh": _write_ioh}[export_format](runs, path)


def _compute_trace(evaluations: Evaluations) -> tuple[np.ndarray, np.ndarray]:
    """Return each value in `evaluations` and the best so far. With several objectives, both are the hypervolume.

    A failed or infeasible point repeats the best value so far, which is infinite until the first feasible point.
    """
    run, _, objectives, constraints, curve = evaluations
    if objectives.shape[1] > 1:
        steps = curve[:, 0].searchsorted(np.arange(1, len(objectives) + 1), side="right")
        volumes = np.append(0.0, curve[:, 1])[steps]
        return volumes, volumes
    values, sign = objectives[:, 0], -1 if run.get("maximise") else 1
    is_valid = np.isfinite(values) & (constraints <= 0).all(axis=1)
    best = sign * np.minimum.accumulate(np.where(is_valid, sign * values, np.inf))
    return np.where(is_valid, values, best), best


def _write_iohanalyzer(runs: Iterable[Evaluations], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*IOH_HEADER, "Status", "f", "x", "g"])
        for evaluations in runs:
            row, designs, objectives, constraints, _ = evaluations
            values, best = _compute_trace(evaluations)
            run = [escape_csv(row["problem"]), escape_csv(row["algorithm"]), designs.shape[1], row["repeat"]]
            run.append(escape_csv(row["status"]))
            columns = (values.tolist(), objectives.tolist(), designs.tolist(), constraints.tolist())
            writer.writerows(
                [number, value, *run, f, x, g or ""]
                for number, (value, f, x, g) in enumerate(zip(*columns, strict=True), 1)
            )
            # IOHanalyzer treats a missing value as a target hit.
            if len(best) and row.get("budget", 0) > len(best):
                padding = range(len(best) + 1, int(row["budget"]) + 1)
                writer.writerows([number, float(best[-1]), *run, "", "", ""] for number in padding)


def _write_ioh(runs: Iterable[Evaluations], path: Path) -> None:
    write_logs(
        (
            Trace(evaluations.run, evaluations.designs, *_compute_trace(evaluations))
            for evaluations in runs
            if len(evaluations.designs)
        ),
        path,
    )


def _write_parquet(runs: Iterable[Evaluations], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def build_list_array(rows: np.ndarray) -> Any:
        return pa.ListArray.from_arrays(np.arange(len(rows) + 1) * rows.shape[1], rows.astype(float).ravel())

    vector = pa.list_(pa.float64())
    constants = {"algorithm": pa.string(), "problem": pa.string(), "repeat": pa.int64(), "status": pa.string()}
    fields = {**constants, "evaluation": pa.int64(), "x": vector, "f": vector, "g": vector, "design": pa.string()}
    schema = pa.schema(fields, metadata={"harness_format": PARQUET_FORMAT})
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        batches, byte_count = [], 0
        for row, designs, objectives, constraints, _ in runs:
            row_count = len(designs)
            columns = [pa.repeat(pa.scalar(row[name], data_type), row_count) for name, data_type in constants.items()]
            if designs.dtype.kind in "fiu" or all(type(value) in (int, float) for value in designs.flat):
                x, design = build_list_array(designs), pa.nulls(row_count, pa.string())
            else:
                x, design = pa.nulls(row_count, vector), pa.array([json.dumps(point) for point in designs.tolist()])
            columns += [
                np.arange(1, row_count + 1),
                x,
                build_list_array(objectives),
                build_list_array(constraints),
                design,
            ]
            batches.append(pa.record_batch(columns, schema=schema))
            byte_count += batches[-1].nbytes
            if byte_count > GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(batches))
                batches, byte_count = [], 0
        writer.write_table(pa.Table.from_batches(batches, schema))
