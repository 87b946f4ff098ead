"""Selection and listing of a store's contents."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .journals import UnfinishedRun
from .labels import LABELLED_RUNS
from .store import Store

_RUN_SIZE_SQL = """length(settings) + length(record) + length(trace)
    + coalesce((SELECT length(x) + length(f) FROM logs WHERE logs.key = runs.key), 0)
    + coalesce((SELECT sum(length(curve)) FROM curves WHERE curves.key = runs.key), 0)"""


class StorageUsage(NamedTuple):
    name: str
    items: int
    size: int  # in bytes
    newest: float | None = None  # in seconds since 1970; format 1 stored no dates


@dataclass(frozen=True)
class Selection:
    """A filter that selects the runs that match all of its set fields."""

    algorithms: Sequence[str] = ()
    problems: Sequence[str] = ()
    before: float | None = None  # in seconds since 1970

    def build_condition(self) -> tuple[str, list[Any]]:
        """Return an SQL condition on `LABELLED_RUNS`, and its arguments."""
        clauses, arguments = ["1"], list[Any]()
        for column, names in (("label", self.algorithms), ("problem", self.problems)):
            if names:
                clauses.append(f"{column} IN (SELECT value FROM json_each(?))")
                arguments.append(json.dumps(list(names)))
        if self.before is not None:
            # Undated runs precede the first dated run, whose time is the only bound on their age.
            clauses.append("coalesce(created, (SELECT min(created) FROM runs), 1e18) < ?")
            arguments.append(self.before)
        return " AND ".join(clauses), arguments

    def matches_unfinished_run(self, run: UnfinishedRun) -> bool:
        """Return True if `run` is selected. A run with several labels matches only if all of them are selected."""
        if self.algorithms and not (run.labels and run.labels <= set(self.algorithms)):
            return False
        if self.problems and run.problem not in self.problems:
            return False
        return self.before is None or run.modified < self.before


def list_runs(store: Store, by: str, selection: Selection = Selection()) -> list[StorageUsage]:
    """Return the storage usage of the runs in `selection`, grouped `by` "algorithm" or "problem", largest first.

    A run counts under each label of its algorithm.
    """
    condition, arguments = selection.build_condition()
    column = {"algorithm": "label", "problem": "problem"}[by]
    selected = f"SELECT DISTINCT key, {column} AS name FROM {LABELLED_RUNS} WHERE {condition}"
    totals = f"SELECT name, count(*), sum({_RUN_SIZE_SQL}), max(created) FROM ({selected}) JOIN runs USING (key)"
    return [
        StorageUsage(*row) for row in store.database.query_rows(f"{totals} GROUP BY 1 ORDER BY 3 DESC, 1", *arguments)
    ]


def list_unfinished_runs(store: Store, selection: Selection = Selection()) -> list[StorageUsage]:
    """Return the storage usage of the interrupted runs' journals in `selection`, grouped by algorithm and problem."""
    groups = defaultdict(list)
    for run in filter(selection.matches_unfinished_run, store.journals.list_unfinished_runs()):
        groups[f"{', '.join(sorted(run.labels))} on {run.problem}" if run.labels else "unnamed"].append(run)
    return [
        StorageUsage(name, len(runs), sum(run.size_bytes for run in runs), max(run.modified for run in runs))
        for name, runs in sorted(groups.items())
    ]


def list_names(store: Store, by: str) -> list[str]:
    """Return the name of every algorithm or problem, according to `by`, that has a finished or an unfinished run."""
    names = {usage.name for usage in list_runs(store, by)}
    for run in store.journals.list_unfinished_runs():
        names |= run.labels if by == "algorithm" else {run.problem}
    return sorted(names - {""})


def list_entries(store: Store) -> list[StorageUsage]:
    """Return the usage of the entries in `store` that cost model tokens: model replies and search candidates."""
    total = "SELECT count(*), coalesce(sum(length(value)), 0) FROM entries WHERE topic LIKE ?"
    kinds = {"model replies": "model-calls/%", "candidates of searches": "search/%"}
    return [StorageUsage(name, *store.database.execute_statement(total, pattern)) for name, pattern in kinds.items()]
