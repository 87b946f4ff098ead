"""Deletion of runs from a store, together with the data that only they reference."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .database import Database, DiskFullError
from .full_disk import execute_write_with_fallback
from .journals import UnfinishedRun
from .labels import LABELLED_RUNS, read_labels, replace_labels
from .maintenance import Selection
from .runs import get_revision_name
from .schema import ENTRY_PROBLEMS_TOPIC, decode_task
from .store import Store


class Removal(NamedTuple):
    removed_count: int  # finished and unfinished runs
    shared_count: int  # selected runs that stay, because they have a label that was not selected


class _References(NamedTuple):
    """The values that runs reference, and by which entries are associated with runs."""

    identities: set[str]  # of runs, algorithms and problems
    spreads: set[tuple[float, ...]]  # of noisy problems


def remove_runs(store: Store, selection: Selection) -> Removal:
    """Delete the runs in `selection` from `store`, with their logs, journals and entries.

    Model replies and searches are retained.
    """
    store.flush()
    database, unfinished_runs = store.database, store.journals.list_unfinished_runs()
    selected_journals = [run for run in unfinished_runs if selection.matches_unfinished_run(run)]
    other_journals = [run for run in unfinished_runs if not selection.matches_unfinished_run(run)]

    def delete_rows() -> Removal:
        with database.begin_transaction():
            before = _collect_references(database, unfinished_runs)
            removal = _delete_runs(database, selection)
            _delete_orphaned_entries(database, before, _collect_references(database, other_journals))
        return removal

    # Some builds of SQLite zero freed pages, which copies every deleted log into the rollback journal.
    database.execute_statement("PRAGMA secure_delete = OFF")
    removal = execute_write_with_fallback(database, delete_rows)
    for run in selected_journals:
        store.journals.remove_journal(run.key)
    return Removal(removal.removed_count + len(selected_journals), removal.shared_count)


def shrink_store(store: Store) -> bool:
    """Return the free pages of `store` to the file system. Return False if no disk has space for the required copy."""
    try:
        execute_write_with_fallback(store.database, lambda: store.database.execute_statement("VACUUM"))
    except DiskFullError:
        return False
    return True


def _delete_runs(database: Database, selection: Selection) -> Removal:
    condition, arguments = selection.build_condition()
    selected_labels, shared_count = defaultdict(set), 0
    for key, label in database.query_rows(f"SELECT key, label FROM {LABELLED_RUNS} WHERE {condition}", *arguments):
        selected_labels[key].add(label)
    for key, labels in selected_labels.items():
        if remaining_labels := [label for label in read_labels(database, key) if label not in labels]:
            replace_labels(database, key, remaining_labels)
            shared_count += 1
        else:
            for table in ("logs", "curves", "runs"):
                database.execute_statement(f"DELETE FROM {table} WHERE key = ?", key)
    database.execute_statement(
        "DELETE FROM parts WHERE digest NOT IN (SELECT program FROM runs UNION SELECT instance FROM runs)"
    )
    return Removal(len(selected_labels) - shared_count, shared_count)


def _collect_references(database: Database, unfinished_runs: Sequence[UnfinishedRun]) -> _References:
    identities = {identity for run in unfinished_runs for identity in (run.key, *run.problem_identities)}
    for (identity,) in database.query_rows("SELECT json_extract(settings, '$.identity') FROM runs"):
        identities.update(json.loads(identity))
    rows = database.query_rows("SELECT value FROM parts WHERE digest IN (SELECT instance FROM runs)")
    problems = [decode_task(json.loads(text)) for (text,) in rows]
    # Runs with added noise share the revision of the problem without it.
    identities.update(get_revision_name(problem) for problem in problems if problem.is_user_defined)
    return _References(identities, {problem.source.spread for problem in problems})


def _delete_orphaned_entries(database: Database, before: _References, after: _References) -> None:
    """Delete the entries that are referenced in `before` but not in `after`.

    Other unreferenced entries remain, since another command may have stored one before its first run.
    """
    removed = before.identities - after.identities
    # The name of a "spread" entry is a hash that runs do not store, but they store its value.
    rows = database.query_rows("SELECT topic, name FROM entries WHERE topic != 'spread'")
    orphans = {(topic, name) for topic, name in rows if name in removed}
    for name, value in database.query_rows("SELECT name, value FROM entries WHERE topic = 'spread'"):
        if tuple(json.loads(value)) in before.spreads - after.spreads:
            orphans.add(("spread", name))
    for name, value in database.query_rows("SELECT name, value FROM entries WHERE topic = 'secret-checks'"):
        if json.loads(value)["identities"][0] in removed:  # the algorithm that was checked
            orphans.add(("secret-checks", name))
    for name, value in database.query_rows("SELECT name, value FROM entries WHERE topic = ?", ENTRY_PROBLEMS_TOPIC):
        entry, problems = tuple(json.loads(name)), set(json.loads(value))
        if entry in orphans or (problems & removed and not problems & after.identities):
            orphans |= {entry, (ENTRY_PROBLEMS_TOPIC, name)}
    for topic, name in orphans:
        database.execute_statement("DELETE FROM entries WHERE topic = ? AND name = ?", topic, name)
