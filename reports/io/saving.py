"""Saving of all the outputs of a command in one transaction."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from reports.errors import ReportError
from reports.io.atomic_write import DATA, REPORT, Content, check_output_directory, read_manifest, write_file_groups
from reports.io.export import EXPORTS, Evaluations, write_evaluations
from reports.io.privacy import redact_home_in_results
from reports.io.result_directory import encode_results
from reports.report import build_report_files
from reports.results import Results
from reports.statistics.analysis import Analysis, ensure_analysis


class SavedOutputs(NamedTuple):
    page: Path | None
    notice: str  # for the user, if an earlier result or an edited file was archived


def save_results(
    results: Results | Analysis,
    output_directory: Path | str,
    *,
    workflow: str | None = None,
    files: Mapping[str, bytes] | None = None,
    exports: Mapping[str, Iterable[Evaluations]] | None = None,
    data: bool = True,
) -> SavedOutputs:
    """Write the data, the report, a workflow's `files` and the `exports` to `output_directory`, in one transaction.

    If `data` is False, the existing data files are unchanged. A workflow's files remain until its next save there.
    """
    output_directory, exports = Path(output_directory), exports or {}
    check_output_directory(output_directory, ["report.html"])
    redacted_results = results.original_results if isinstance(results, Analysis) else redact_home_in_results(results)
    is_reportable = not (redacted_results.runs.empty and redacted_results.searches.empty)
    groups: dict[str, Mapping[str, Content]] = {REPORT: {}}
    figure_digests: dict[str, str] = {}
    if is_reportable:
        saved_digests = _read_figure_digests(output_directory)
        groups[REPORT], figure_digests = build_report_files(ensure_analysis(results), output_directory, saved_digests)
    entries: dict[str, Any] = {}
    if data:
        groups[DATA], entries = encode_results(redacted_results)
    if workflow or files:
        groups[workflow or "workflow"] = files or {}
    for export_format, runs in exports.items():
        groups[EXPORTS[export_format]] = {
            EXPORTS[export_format]: partial(write_evaluations, runs, export_format=export_format)
        }
    notice = write_file_groups(
        output_directory, groups, [REPORT, *EXPORTS.values()], figure_digests=figure_digests, **entries
    )
    return SavedOutputs(output_directory / "report.html" if is_reportable else None, notice)


def _read_figure_digests(output_directory: Path) -> dict[str, str]:
    try:
        return dict(read_manifest(output_directory).get("figure_digests", {}))
    except (ReportError, TypeError, ValueError):  # After an interrupted save or an edit, every figure is redrawn.
        return {}
