"""Export in IOHprofiler's directory format, as written by the `ioh` package's Analyzer.

A JSON file for each algorithm and function lists the runs. A .dat file for each dimension has a block for each run:
a header, then the first evaluation, every improvement, and the last evaluation.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from math import inf, isfinite
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from reports.statistics.measures import MEASURES
from reports.text import assign_file_stems

VERSION = "0.3.18"  # of ioh, which the format must name
SUITE = "harness"
FIRST_CUSTOM_ID = 1001  # above the IDs of ioh's built-in functions
_BBOB = re.compile(r"bbob-f(\d+)-\d+d")


class Trace(NamedTuple):
    run: Mapping[str, Any]
    designs: np.ndarray
    values: np.ndarray
    best: np.ndarray


@cache
def get_bbob_names() -> dict[int, str]:
    import ioh

    return dict(ioh.problem.BBOB.problems)


def write_logs(traces: Iterable[Trace], directory: Path) -> None:
    """Write `traces` to a subdirectory per algorithm. BBOB functions keep ioh's IDs and names, to match other logs."""
    directory.mkdir(parents=True, exist_ok=True)
    function_ids: dict[str, int] = {}
    stems: dict[str, str] = {}
    files: dict[Path, dict[str, Any]] = {}
    for trace in traces:
        run, dim = trace.run, trace.designs.shape[1]
        bbob = _BBOB.fullmatch(run["problem"])
        function_id = (
            int(bbob[1]) if bbob else function_ids.setdefault(run["problem"], FIRST_CUSTOM_ID + len(function_ids))
        )
        name = get_bbob_names().get(function_id, run["problem"]) if bbob else run["problem"]
        if run["algorithm"] not in stems:
            stems = assign_file_stems([*stems, run["algorithm"]])
        algorithm_directory, stem = (
            directory / stems[run["algorithm"]],
            f"f{function_id}_{assign_file_stems([name])[name]}",
        )
        metadata = files.setdefault(
            algorithm_directory / f"IOHprofiler_{stem}.json", _describe_function(run, function_id, name)
        )
        data_path = f"data_{stem}/IOHprofiler_f{function_id}_DIM{dim}.dat"
        scenario = metadata["scenarios"].setdefault(dim, {"dimension": dim, "path": data_path, "runs": []})
        scenario["runs"].append(_append_run(trace, algorithm_directory / data_path))
    for path, metadata in files.items():
        text = json.dumps(metadata | {"scenarios": list(metadata["scenarios"].values())}, indent=1)
        path.write_text(text + "\n", encoding="utf-8")


def _describe_function(run: Mapping[str, Any], function_id: int, name: str) -> dict[str, Any]:
    return {
        "version": VERSION,
        "suite": SUITE,
        "function_id": function_id,
        "function_name": name,
        "maximization": MEASURES[run["measure"]].sign > 0,
        "measure": run["measure"],
        "algorithm": {"name": run["algorithm"], "info": run["role"]},
        "run_attributes": ["repeat", "budget", "failed"],
        "attributes": ["evaluations", "raw_y"],
        "scenarios": {},
    }


def _append_run(trace: Trace, path: Path) -> dict[str, Any]:
    """Append `trace` to the .dat file at `path`, and return the run's entry for the JSON file.

    The format cannot represent failures, so a failed run is written with the measure's worst value.
    """
    run, designs, values, best = trace
    measure = MEASURES[run["measure"]]
    if run["failed"]:
        values = best = np.full(
            len(best), measure.worst_value if isfinite(measure.worst_value) else -measure.sign * inf
        )
    elif run["measure"] == "regret" and isfinite(run["regret"]):
        values, best = (np.abs(series - trace.best[-1]) + run["regret"] for series in (values, best))
    improvement_indices = np.flatnonzero(np.append(True, best[1:] != best[:-1]))
    points = designs if designs.dtype.kind in "fiu" else designs[:, :0]  # Categorical values are not numeric.
    lines = [" ".join(["evaluations", "raw_y", *(f"x{axis}" for axis in range(points.shape[1]))])]
    for row in np.union1d(improvement_indices, len(best) - 1).tolist():
        lines.append(" ".join(map(repr, [row + 1, float(values[row]), *points[row].tolist()])))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8", newline="\n") as file:
        file.write("\n".join([*lines, ""]))
    best_value = float(np.clip(best[-1], -sys.float_info.max, sys.float_info.max))  # JSON has no infinity.
    return {
        "instance": int(run["repeat"]) + 1,
        "evals": len(best),
        "best": {
            "evals": int(improvement_indices[-1]) + 1,
            "y": best_value,
            "x": points[improvement_indices[-1]].tolist(),
        },
        "repeat": int(run["repeat"]),
        "budget": int(run["budget"]),
        "failed": int(run["failed"]),
    }
