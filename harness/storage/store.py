"""The persistent store of self-describing finished runs, their logs, and JSON entries."""

from __future__ import annotations

import functools
import json
import threading
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from suites import Evaluations

from ..errors import HarnessFault, UsageError
from . import labels, schema
from .database import Database, DiskFullError, compute_checksum
from .journals import Journals
from .runs import Record, Run, RunSpec

_MAX_UNWRITTEN_BYTES = 64 * 2**20


class Store:
    """A store of runs and entries that is safe to share between threads and between processes."""

    def __init__(self, path: Path, *, require_writable: bool = True) -> None:
        """Open the store at `path`.

        With `require_writable=False`, for a command that adds no runs, it may be read-only.
        """
        self.path, self.journals = path, Journals(path)
        self.database = Database(path, require_writable=require_writable)
        try:
            self._prepare_schema(require_writable)
        except BaseException:
            self.database.close()
            raise
        # A commit takes as long as a fast run, so a background thread writes runs while the workers continue.
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="harness-store")
        self._unwritten: dict[str, tuple[RunSpec, Record, Evaluations | None]] = {}
        self._unwritten_labels: list[tuple[str, str]] = []
        self._last_write: Future[None] | None = None
        self._lock = threading.Lock()

    def has_run(self, key: str) -> bool:
        return (
            key in self._unwritten
            or self.database.execute_statement("SELECT 1 FROM runs WHERE key = ?", key) is not None
        )

    def has_log(self, key: str) -> bool:
        if pending_run := self._unwritten.get(key):
            return pending_run[2] is not None
        return self.database.execute_statement("SELECT 1 FROM logs WHERE key = ?", key) is not None

    def read_record(self, key: str) -> Record | None:
        if pending_run := self._unwritten.get(key):
            return pending_run[1]
        row = self.database.execute_statement("SELECT checksum, record, trace FROM runs WHERE key = ?", key)
        if row is None:
            return None
        self.database.verify_checksum(key, *row)
        return schema.decode_record(*row[1:])

    def read_log(self, key: str) -> Evaluations | None:
        if pending_run := self._unwritten.get(key):
            return pending_run[2]
        columns = "dim, objectives, x, f, constraints, failures, checksum"
        row = self.database.execute_statement(f"SELECT {columns} FROM logs WHERE key = ?", key)
        if row is None:
            return None
        self.database.verify_checksum(key, row[6], row[2], row[3], row[5])
        return schema.decode_log(*row[:6])

    def read_runs(self, keys: Iterable[str] | None = None) -> list[Run]:
        """Return the stored runs with `keys`, or all runs, oldest first, if `keys` is None.

        Missing keys are ignored.
        """
        self.flush()
        select = "SELECT key, algorithm, program, instance, settings, checksum, record, trace FROM runs"
        if keys is None:
            rows = self.database.query_rows(f"{select} ORDER BY rowid")
        else:
            rows = [row for key in keys for row in self.database.query_rows(f"{select} WHERE key = ?", key)]

        @functools.cache
        def read_part(name: str) -> Any:
            return json.loads(self.database.execute_statement("SELECT value FROM parts WHERE digest = ?", name)[0])

        for row in rows:
            self.database.verify_checksum(row[0], *row[5:])
        return [Run(schema.decode_spec(read_part, *row[1:5]), schema.decode_record(*row[6:])) for row in rows]

    def add_run(self, spec: RunSpec, record: Record, log: Evaluations | None) -> None:
        """Add the run `spec` with its `record` and `log`.

        The run is readable immediately and is written asynchronously.

        A later call raises any write error.
        """
        with self._lock:
            self._unwritten[spec.key] = spec, record, log
            backlog_bytes = sum(
                pending_log.points.nbytes for *_, pending_log in self._unwritten.values() if pending_log
            )
            previous_write, self._last_write = self._last_write, self._writer.submit(self._write_pending_data)
        if previous_write and (previous_write.done() or backlog_bytes > _MAX_UNWRITTEN_BYTES):
            previous_write.result()

    def add_label(self, spec: RunSpec) -> None:
        """Record that `spec.algorithm.label` uses a run that is stored or in progress, possibly under another label."""
        label = schema.encode_name(spec.algorithm.label)
        if label not in labels.read_labels(self.database, spec.key):
            with self._lock:
                self._unwritten_labels.append((spec.key, label))
                self._last_write = self._writer.submit(self._write_pending_data)

    def flush(self) -> None:
        if self._last_write:
            self._last_write.result()

    def read_curve(self, key: str, metric: str) -> np.ndarray | None:
        row = self.database.execute_statement(
            "SELECT checksum, curve FROM curves WHERE key = ? AND metric = ?", key, metric
        )
        return schema.decode_array(row[1], 2) if row and row[0] == compute_checksum(row[1]) else None

    def cache_curves(self, curves: Mapping[tuple[str, str], np.ndarray]) -> None:
        """Cache `curves`, which are keyed by (run key, metric name). Do nothing if the disk is read-only or full."""
        if not self.database.is_writable:
            return
        with suppress(DiskFullError), self.database.begin_transaction():
            for names, curve in curves.items():
                blob = schema.encode_array(curve)
                self.database.execute_statement(
                    "REPLACE INTO curves VALUES (?, ?, ?, ?)", *names, blob, compute_checksum(blob)
                )

    def read_entry(self, topic: str, name: str) -> Any:
        """Return the JSON value of the entry `name` in `topic`, or None."""
        row = self.database.execute_statement("SELECT value FROM entries WHERE topic = ? AND name = ?", topic, name)
        return row and json.loads(row[0])

    def put_entry(self, topic: str, name: str, value: Any, *, problems: Iterable[str] = ()) -> None:
        """Store `value` as the entry `name` in `topic`.

        `store remove` deletes the entry with the last run of the problem whose `Identity.problem` is `name`. An entry
        with any other name can list the identities of the `problems` that it belongs to.
        """
        rows = [(topic, name, value)]
        if identities := sorted(set(problems)):
            rows.append((schema.ENTRY_PROBLEMS_TOPIC, json.dumps([topic, name]), identities))
        with self.database.begin_transaction():
            for *names, content in rows:
                self.database.execute_statement("REPLACE INTO entries VALUES (?, ?, ?)", *names, json.dumps(content))

    def put_entry_if_absent(self, topic: str, name: str, value: Any) -> Any:
        """Store `value` unless the entry `name` exists in `topic`, even from another process.

        Return the stored value.
        """
        self.database.execute_statement(
            "INSERT OR IGNORE INTO entries VALUES (?, ?, ?)", topic, name, json.dumps(value)
        )
        return self.read_entry(topic, name)

    def read_entries(self, topic: str) -> dict[str, Any]:
        rows = self.database.query_rows("SELECT name, value FROM entries WHERE topic = ? ORDER BY name", topic)
        return {name: json.loads(value) for name, value in rows}

    def list_topics(self, prefix: str) -> list[str]:
        rows = self.database.query_rows("SELECT DISTINCT topic FROM entries ORDER BY topic")
        return [topic for (topic,) in rows if topic.startswith(prefix)]

    def close(self) -> None:
        try:
            self._writer.shutdown()
            self.flush()
        finally:
            self.database.close()

    def _write_pending_data(self) -> None:
        with self._lock:
            batch, new_labels = dict(self._unwritten), list(self._unwritten_labels)
        if not (batch or new_labels):
            return
        with self.database.begin_transaction():
            for key, (spec, record, log) in batch.items():
                earlier_labels = labels.read_labels(self.database, key)
                schema.insert_run(self.database, spec, schema.encode_record(record), time.time())
                labels.add_labels(self.database, key, earlier_labels)
                self.database.execute_statement("DELETE FROM curves WHERE key = ?", key)
                self.database.execute_statement("DELETE FROM logs WHERE key = ?", key)
                if log is not None:
                    self.database.execute_statement(
                        "INSERT INTO logs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", key, *schema.encode_log(log)
                    )
            for key, label in new_labels:
                labels.add_labels(self.database, key, [label])
        with self._lock:
            del self._unwritten_labels[: len(new_labels)]
            for key, written in batch.items():
                if self._unwritten[key] is written:
                    del self._unwritten[key]
                self.journals.remove_journal(key)

    def _prepare_schema(self, require_writable: bool) -> None:
        database = self.database
        if not database.execute_statement("SELECT 1 FROM sqlite_master"):
            database.check_write_access()
            with database.begin_transaction():
                if not database.execute_statement(
                    "SELECT 1 FROM sqlite_master"
                ):  # another command may have created the tables
                    for table in (schema.RUNS, schema.PARTS, schema.CURVES, schema.LOGS, schema.ENTRIES):
                        database.execute_statement(table)
                    database.execute_statement(f"PRAGMA application_id = {schema.APPLICATION_ID}")
                    database.execute_statement(f"PRAGMA user_version = {schema.FORMAT_VERSION}")
        if database.execute_statement("PRAGMA application_id") != (schema.APPLICATION_ID,):
            raise UsageError(f"{self.path} is a database, but not a harness store. Choose another --store.")
        if (version := database.execute_statement("PRAGMA user_version")[0]) > schema.FORMAT_VERSION:
            raise HarnessFault(f"The store {self.path} has format {version}, from a newer harness. Upgrade harness.")
        if version == 1:
            from .format_1 import migrate_store

            if not database.is_writable:
                database.switch_to_temporary_copy()
            migrate_store(database)
        elif version < schema.FORMAT_VERSION and require_writable:  # later formats only add fields, with defaults
            database.execute_statement(f"PRAGMA user_version = {schema.FORMAT_VERSION}")
