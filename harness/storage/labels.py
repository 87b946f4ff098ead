"""The algorithm labels of stored runs. A run's key omits the label, so a renamed file shares its runs."""

from __future__ import annotations

import json
from collections.abc import Sequence

from .database import Database
from .schema import LABELS_TOPIC

# A subquery with one row for each label of each run.
LABELLED_RUNS = f"""(
    SELECT key, algorithm AS label, problem, created FROM runs
    UNION ALL
    SELECT runs.key, item.value, problem, created FROM entries, json_each(entries.value) AS item, runs
    WHERE topic = '{LABELS_TOPIC}' AND runs.key = entries.name)"""


def read_labels(database: Database, key: str) -> list[str]:
    """Return the labels of run `key`, starting with that in `runs.algorithm` if the run is stored."""
    labels = [label for (label,) in database.query_rows("SELECT algorithm FROM runs WHERE key = ?", key)]
    if row := database.execute_statement("SELECT value FROM entries WHERE topic = ? AND name = ?", LABELS_TOPIC, key):
        labels += json.loads(row[0])
    return labels


def add_labels(database: Database, key: str, labels: Sequence[str]) -> None:
    """Add `labels` to the run `key`, which may be inserted later. The caller must hold a transaction."""
    if labels:
        _write_other_labels(database, key, [*read_labels(database, key), *labels])


def replace_labels(database: Database, key: str, labels: Sequence[str]) -> None:
    """Replace the labels of the run `key` with `labels`, which must not be empty.

    The caller must hold a transaction.
    """
    database.execute_statement(
        "UPDATE runs SET algorithm = ? WHERE key = ? AND algorithm != ?", labels[0], key, labels[0]
    )
    _write_other_labels(database, key, labels)


def _write_other_labels(database: Database, key: str, labels: Sequence[str]) -> None:
    first_label = database.execute_statement("SELECT algorithm FROM runs WHERE key = ?", key) or ()
    if other_labels := sorted({*labels} - {*first_label}):
        database.execute_statement("REPLACE INTO entries VALUES (?, ?, ?)", LABELS_TOPIC, key, json.dumps(other_labels))
    else:
        database.execute_statement("DELETE FROM entries WHERE topic = ? AND name = ?", LABELS_TOPIC, key)
