"""Summaries of what an import read, merged and skipped."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from reports.results import ImportRecord
from reports.tables.formatting import format_list
from reports.text import to_single_line

_MAX_LISTED_SOURCES = 10


def describe_imports(records: Sequence[ImportRecord]) -> list[str]:
    """Return a line of totals, then a line for each reason. Warnings are omitted: the report's notes show them."""
    if not records:
        return []
    run_counts = Counter[str]()
    for record in records:
        if record.unit == "run":
            run_counts[record.action] += record.amount
    remaining_count = run_counts["read"] - run_counts["merged"] - run_counts["skipped"]
    totals = (
        f"Runs: {run_counts['read']:,} read, {run_counts['merged']:,} merged, "
        f"{run_counts['skipped']:,} skipped, {remaining_count:,} reported."
    )
    groups = _group_by_reason(record for record in records if record.action != "warning")
    return [totals, *(f"  {group[0].action.capitalize()} {_describe_group(group)}" for group in groups)]


def build_provenance(records: Sequence[ImportRecord]) -> list[dict[str, str]]:
    """Return provenance entries for warnings and unread paths, so that a saved report keeps showing them."""
    unread_paths = (record for record in records if record.action == "skipped" and record.unit in ("file", "directory"))
    warnings = (record for record in records if record.action == "warning")
    return [
        *({"unread": _describe_group(group)} for group in _group_by_reason(unread_paths)),
        *({"warning": _describe_group(group)} for group in _group_by_reason(warnings)),
    ]


def _group_by_reason(records: Iterable[ImportRecord]) -> list[list[ImportRecord]]:
    groups: dict[tuple[str, str, str], list[ImportRecord]] = {}
    for record in records:
        groups.setdefault((record.action, record.unit, record.reason), []).append(record)
    return list(groups.values())


def _describe_group(group: Sequence[ImportRecord]) -> str:
    amount, unit = sum(record.amount for record in group), group[0].unit
    plural = "directories" if unit == "directory" else f"{unit}s"
    description = f"{amount:,} {unit if amount == 1 else plural}"
    if sources := list(dict.fromkeys(record.source for record in group if record.source)):
        description += f" ({format_list(sources, _MAX_LISTED_SOURCES)})"
    return to_single_line(f"{description}: {group[0].reason.removesuffix('.')}.")
