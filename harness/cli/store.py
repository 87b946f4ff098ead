from __future__ import annotations

import re
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import click

from ..errors import UsageError

if TYPE_CHECKING:
    from ..storage.maintenance import StorageUsage
    from ..storage.store import Store

_SECONDS_BY_UNIT = {"h": 3_600, "d": 86_400, "w": 7 * 86_400, "y": 365 * 86_400}
_MAX_ROWS = 40
store_option = click.option("--store", "path", metavar="FILE", help="[default: see `harness doctor`]")


@click.group(invoke_without_command=True)
@store_option
@click.pass_context
def store(context: click.Context, path: str | None) -> None:
    """List the contents of the store, and its size."""
    context.obj = path
    if context.invoked_subcommand:
        return
    from ..storage.maintenance import list_entries, list_runs, list_unfinished_runs

    with closing(_open_store(path)) as run_store:
        _print_line(f"{run_store.path}: {_format_size(run_store.path.stat().st_size)}")
        for column in ("algorithm", "problem"):
            _print_table(column.capitalize(), "Runs", list_runs(run_store, column))
        _print_table("Unfinished", "Runs", list_unfinished_runs(run_store))
        _print_table("Also kept", "Count", [entry for entry in list_entries(run_store) if entry.items])


@store.command()
@click.option("--algorithm", "--algorithms", "algorithms", multiple=True, metavar="A,B", help="By the names listed.")
@click.option("--problem", "--problems", "problems", multiple=True, metavar="P,Q", help="By the names listed.")
@click.option("--older-than", metavar="AGE", help="In days, or with a unit: 12h, 30d, 8w, 1y.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@store_option
@click.pass_obj
def remove(
    group_store_path: str | None,
    algorithms: Sequence[str],
    problems: Sequence[str],
    older_than: str | None,
    yes: bool,
    path: str,
) -> int:
    """Delete the runs that match all the given filters, and reclaim their disk space."""
    from suites.settings_file import format_suggestion

    from ..config.values import read_names
    from ..storage.maintenance import Selection, list_names, list_runs, list_unfinished_runs
    from ..storage.removal import remove_runs, shrink_store

    names = {
        column: [name for value in values for name in read_names(f"--{column}", value)]
        for column, values in (("algorithm", algorithms), ("problem", problems))
    }
    if not (any(names.values()) or older_than):
        raise UsageError("Specify the runs to remove with --algorithm, --problem or --older-than.")
    selection = Selection(
        names["algorithm"], names["problem"], time.time() - _parse_age(older_than) if older_than else None
    )
    with closing(_open_store(path or group_store_path)) as run_store:
        run_store.database.check_write_access()
        for column, requested_names in names.items():
            stored_names = list_names(run_store, column) if requested_names else []
            if unknown := next((name for name in requested_names if name not in stored_names), None):
                raise UsageError(f"The store has no {column} {unknown!r}. {format_suggestion(unknown, stored_names)}")
        finished, unfinished = list_runs(run_store, "algorithm", selection), list_unfinished_runs(run_store, selection)
        if not (finished or unfinished):
            _print_line("No stored run meets those conditions.")
            return 0
        _print_table("Algorithm", "Runs", finished)
        _print_table("Unfinished", "Runs", unfinished)
        if not (yes or _request_confirmation("Permanently remove these runs?")):
            _print_line("Nothing was removed.")
            return 0
        size_before = run_store.path.stat().st_size
        removal = remove_runs(run_store, selection)
        _print_line(f"Removed {removal.removed_count:,} runs.")
        if removal.shared_count:
            _print_line(f"{removal.shared_count:,} runs stay under another name, which ran the same code.")
        if shrink_store(run_store):
            _print_line(
                f"The store went from {_format_size(size_before)} to {_format_size(run_store.path.stat().st_size)}."
            )
        else:
            _print_line("There is not enough disk space to shrink the store. New runs will reuse the space.")
    return 0


def _open_store(path: str | None) -> Store:
    from ..storage.location import locate_store
    from ..storage.store import Store

    if path and not locate_store(path).exists():
        raise UsageError(f"There is no store {path}.")
    return Store(locate_store(path), require_writable=False)


def _parse_age(text: str) -> float:
    if not (
        match := re.fullmatch(
            r"(\d{1,9}(?:\.\d+)?) ?(?:(h)(?:ours?)?|(d)(?:ays?)?|(w)(?:eeks?)?|(y)(?:ears?)?)?", text.strip().lower()
        )
    ):
        raise UsageError(f"--older-than takes an age such as 12h, 30d, 8w or 1y, not {text!r}.")
    return float(match[1]) * _SECONDS_BY_UNIT[next(filter(None, match.groups()[1:]), "d")]


def _request_confirmation(question: str) -> bool:
    click.echo(f"{question} [y/N] ", nl=False)
    if not (response := sys.stdin.readline()):
        raise UsageError("Standard input ended without a confirmation, so nothing was removed. In a script, add --yes.")
    return response.strip().lower() in ("y", "yes")


def _print_table(title: str, count_heading: str, entries: Sequence[StorageUsage]) -> None:
    if entries:
        width = min(60, max(len(title), *(len(entry.name) for entry in entries)))
        _print_line(f"\n{title:<{width}}  {count_heading:>9}  {'Size':>9}  Newest")
        for entry in entries[:_MAX_ROWS]:
            day = time.strftime("%Y-%m-%d", time.localtime(entry.newest)) if entry.newest else ""
            _print_line(
                f"{' '.join(entry.name.split()):<{width}}  {entry.items:>9,}  "
                f"{_format_size(entry.size):>9}  {day}".rstrip()
            )
        if omitted_entries := entries[_MAX_ROWS:]:
            _print_line(
                f"and {len(omitted_entries):,} smaller ones, "
                f"of {_format_size(sum(entry.size for entry in omitted_entries))} in all"
            )


def _format_size(byte_count: int) -> str:
    from rich.filesize import decimal

    return decimal(byte_count)


def _print_line(text: str) -> None:
    from reports import escape_text

    click.echo(escape_text(text))
