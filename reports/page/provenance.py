"""Human-readable formatting of provenance entries."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from reports.tables import formatting as fmt

_LABELS = {"timeout_s": "time limit", "memory_bytes": "memory limit"}


def describe_entry(entry: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the lines to display by label, for every key of `entry` except `command`, `folder` and `store`."""
    lines_by_label = {}
    for key, value in entry.items():
        if key == "timeout_s" and isinstance(value, int | float):
            lines = [fmt.format_duration(value)]
        elif key == "memory_bytes" and isinstance(value, int | float):
            lines = [f"{value / 2**20:,.0f} MB"]
        elif isinstance(value, Mapping):
            lines = [f"{name}{'' if key == 'libraries' else ':'} {text}" for name, text in value.items()]
            lines = [", ".join(lines)] if key == "libraries" else lines
        elif isinstance(value, list | tuple):
            lines = [" ".join(map(str, value))]
        else:
            lines = ["" if value is None else str(value)]
        if any(lines) and key not in ("command", "folder", "store"):
            lines_by_label[_LABELS.get(key, str(key).replace("_", " "))] = lines
    return lines_by_label
