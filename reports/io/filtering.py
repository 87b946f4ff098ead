"""Filtering of results by algorithm and problem."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

import pandas as pd

from reports.errors import ReportError
from reports.results import ImportRecord, Results, replace_runs
from reports.statistics.labels import add_missing_run_columns, compute_labels
from reports.tables.formatting import format_list
from reports.text import to_single_line


def filter_results(results: Results, algorithms: Iterable[str] = (), problems: Iterable[str] = ()) -> Results:
    """Return `results` with only `algorithms` and `problems`. An empty filter selects everything.

    Each item is a name in runs.csv, a label in the report, or a pattern such as `zdt*`.
    """
    filters = {"algorithm": list(algorithms), "problem": list(problems)}
    if not any(filters.values()):
        return results
    if results.runs.empty:
        raise ReportError("Cannot apply --only or --problems: the results contain no runs.")
    runs = results.runs.reset_index(drop=True)
    labels = compute_labels(add_missing_run_columns(runs))
    is_selected = pd.Series(True, index=runs.index)
    for column, patterns in filters.items():
        if patterns:
            names = runs[column].astype(str)
            available_names = list(dict.fromkeys([*labels[column], *names]))
            matches = [name for pattern in patterns for name in _match_names(pattern.strip(), available_names, column)]
            is_selected &= names.isin(matches) | labels[column].isin(matches)
    if not is_selected.any():
        raise ReportError(
            f"There is no run of {format_list(filters['algorithm'])} on {format_list(filters['problem'])}."
        )
    removed_algorithms = set(runs["algorithm"]) - set(runs.loc[is_selected, "algorithm"])
    sources = {
        name: text for name, text in results.sources.items() if _get_algorithm_name(name) not in removed_algorithms
    }
    secret = (
        results.secret
        if results.secret.empty
        else results.secret[~results.secret["algorithm"].isin(removed_algorithms)]
    )
    imports = list(results.imports)
    if skipped_count := int((~is_selected).sum()):
        imports.append(ImportRecord("", "skipped", skipped_count, "run", "not selected by --only or --problems"))
    return replace(replace_runs(results, runs[is_selected]), sources=sources, secret=secret, imports=imports)


def _get_algorithm_name(file: str) -> str:
    return PurePosixPath(file).parts[0].removesuffix(".py")


def _match_names(pattern: str, available_names: list[str], column: str) -> list[str]:
    if pattern in available_names:
        return [pattern]
    if matches := [name for name in available_names if fnmatchcase(name.casefold(), pattern.casefold())]:
        return matches
    close_matches = get_close_matches(pattern, available_names, n=1)
    hint = f"Did you mean {close_matches[0]}?" if close_matches else f"They have {format_list(available_names, 12)}."
    raise ReportError(to_single_line(f"These results have no {column} {pattern!r}. {hint}"))
