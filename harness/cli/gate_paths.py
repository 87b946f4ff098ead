"""The input and output paths on the command line of `gate`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..storage.location import locate_store
from ..workflows.gate.output_paths import (
    archive_result,
    check_distinct_paths,
    check_report_path,
    list_input_paths,
    remove_reports,
)

REPORT_OPTIONS = {"--json": "json_file", "--junit": "junit_file"}
_RESULT_FILES = ("results.json", "runs.csv", "report.html")


def get_report_paths(arguments: Mapping[str, Any]) -> dict[str, Path]:
    names = {option: arguments.get(parameter) for option, parameter in REPORT_OPTIONS.items()}
    return {option: Path(name) for option, name in names.items() if name is not None and name != "-"}


def get_input_paths(arguments: Mapping[str, Any]) -> list[Path]:
    names = [arguments.get(parameter) for parameter in ("against", "policy", "suite", "params")]
    baselines = map(str.strip, (arguments.get("baselines") or "").split(","))
    return list_input_paths([*arguments.get("algorithms", ()), *baselines, *names])


def check_outputs(arguments: Mapping[str, Any]) -> None:
    """Validate the output paths in `arguments` before any run starts, so that a mistyped path wastes no time."""
    if arguments["json_file"] == arguments["junit_file"] == "-":
        raise UsageError("--json and --junit would both write to standard output. Set one of them to a file path.")
    reports = get_report_paths(arguments)
    outputs = dict(reports)
    if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        outputs["GITHUB_STEP_SUMMARY"] = Path(step_summary)
    if arguments["out"] is not None:
        outputs["--out"] = Path(arguments["out"]).expanduser()
        outputs |= {f"--out ({name})": outputs["--out"] / name for name in _RESULT_FILES}
    check_distinct_paths(outputs, locate_store(arguments["store"]), get_input_paths(arguments))
    for option, path in reports.items():
        check_report_path(option, path)


def clear_outputs(arguments: Mapping[str, Any]) -> None:
    """Remove earlier results from the output paths in `arguments`, for a command rejected before its workflow."""
    inputs = get_input_paths(arguments)
    remove_reports(get_report_paths(arguments).values(), inputs)
    if arguments.get("out"):
        with suppress(UsageError):  # the caller reports the first error
            archive_result(Path(arguments["out"]).expanduser(), inputs)
