"""Discovery of the policy file and its table. A table that resembles a policy is either returned or rejected."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from suites.settings_file import read_toml

from ...errors import UsageError

_SHARED_FILE = "pyproject.toml"
_FILE_NAMES = ("harness.toml", _SHARED_FILE)
_TABLE_NAMES = ("gate", "harness", "harness-gate")


class PolicyTable(NamedTuple):
    path: Path
    settings: dict[str, Any]


def find_nearest_table(root: Path | None, policy_keys: Collection[str]) -> PolicyTable | None:
    """Return the first policy table from the working directory up to `root`, which defaults to the repository root."""
    # A policy can name problem code, which runs outside the sandbox: never read one from above the repository.
    cwd = Path.cwd()
    root = root or next((directory for directory in (cwd, *cwd.parents) if (directory / ".git").exists()), cwd)
    depth = len(cwd.relative_to(root).parts)
    return find_first_table((Path(*[".."] * level) for level in range(depth + 1)), policy_keys)


def find_first_table(directories: Iterable[Path], policy_keys: Collection[str]) -> PolicyTable | None:
    """Return the policy of the first of `directories` that has one."""
    for directory in directories:
        paths = sorted(path for path in directory.iterdir() if path.name.lower() in _FILE_NAMES)
        tables = [table for path in paths if (table := read_table(path, policy_keys))]
        if len(tables) > 1:
            raise UsageError(
                f"{tables[0].path} and {tables[1].path} both contain a policy. Keep one, or pass --policy."
            )
        if tables:
            return tables[0]
    return None


def read_table(path: Path, policy_keys: Collection[str]) -> PolicyTable | None:
    """Return the policy in `path`, or None for a pyproject.toml that has none."""
    document = read_toml(path)
    tools = document.get("tool")
    tools = tools if isinstance(tools, dict) else {}
    if path.name.lower() == _SHARED_FILE or "harness" in tools:
        table = tools.pop("harness", None)
        if misplaced_key := _find_misplaced_key(document, policy_keys):
            raise UsageError(f"{path}: {misplaced_key!r} is not read. Put the policy under [tool.harness.gate].")
        if table is None:
            return None
    else:
        table = document
    gate = table.pop("gate", {}) if isinstance(table, dict) else None
    if not isinstance(gate, dict):
        raise UsageError(f"{path}: the policy must be a table, headed [gate] or [tool.harness.gate].")
    if heading := next((key for key, value in table.items() if isinstance(value, dict)), None):
        raise UsageError(f"{path}: unknown table {heading!r}. The only table of a policy is 'gate'.")
    if duplicate_keys := table.keys() & gate.keys():
        raise UsageError(f"{path}: {min(duplicate_keys)} is set both inside and outside the gate table.")
    return PolicyTable(path, table | gate)


def _find_misplaced_key(document: dict[str, Any], policy_keys: Collection[str]) -> str | None:
    """Return a top-level policy key, or the heading of a table of policy keys that resembles [tool.harness.gate]."""
    entries: dict[tuple[str, ...], Any] = {(name,): value for name, value in document.items()}
    for name, value in document.items():
        if name in policy_keys:
            return name
        if name.lower() in ("tool", "tools") and isinstance(value, dict):
            entries |= {(name, tool): table for tool, table in value.items()}
    for heading, value in entries.items():
        if difflib.get_close_matches(heading[-1].lower(), _TABLE_NAMES, cutoff=0.75):
            tables = value if isinstance(value, list) else [value]  # [[gate]] is a list of tables
            keys = {key.lower() for table in tables if isinstance(table, dict) for key in table}
            if not keys.isdisjoint({"gate", "harness", *policy_keys}):
                return ".".join(heading)
    return None
