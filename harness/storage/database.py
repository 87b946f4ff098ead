"""An SQLite connection that is shared by threads, with SQLite errors converted into harness errors."""

from __future__ import annotations

import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ..errors import HarnessFault, UsageError

_BUSY_TIMEOUT_S = 600  # another command may be upgrading or shrinking a large store


class DiskFullError(HarnessFault):
    """A write to the store failed for lack of space."""


class Database:
    """An SQLite file with a rollback journal. A write-ahead log needs shared memory, and corrupts a store on NFS."""

    def __init__(self, path: Path, *, require_writable: bool = True) -> None:
        self.path = path
        self._lock = threading.RLock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
            # SQLite creates its journal in the directory of the file that a symbolic link points to.
            self.is_writable = path.is_file() and os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)
            if require_writable or not path.is_file():
                self.check_write_access()
            uri = path.absolute().as_uri()
            if not self.is_writable:
                uri += "?immutable=1" if _is_checkpointed_wal_database(path) else "?mode=ro"
        except OSError as error:
            raise UsageError(f"Cannot use {path} as the store: {error.strerror}.") from None
        with self._lock_and_convert_errors():
            self._connection = _open_connection(uri)

    def check_write_access(self) -> None:
        if not self.is_writable:
            raise UsageError(f"The store {self.path} must be a writable file in a writable directory.")

    def switch_to_temporary_copy(self) -> None:
        """Switch the connection to a private, writable copy of the database, which SQLite deletes on `close`."""
        with self._lock_and_convert_errors(), closing(self._connection) as original:
            self._connection = _open_connection("")
            original.backup(self._connection)

    def query_rows(self, statement: str, *arguments: Any) -> list[Any]:
        with self._lock_and_convert_errors():
            return self._connection.execute(statement, arguments).fetchall()

    def execute_statement(self, statement: str, *arguments: Any) -> Any:
        return next(iter(self.query_rows(statement, *arguments)), None)

    @contextmanager
    def begin_transaction(self) -> Iterator[None]:
        with self._lock_and_convert_errors(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def verify_checksum(self, key: str, expected: int, *parts: Any) -> None:
        if not is_intact(expected, *parts):
            raise self._create_corruption_error(f"run {key} fails its checksum")

    def close(self) -> None:
        with self._lock_and_convert_errors():
            self._connection.close()

    def _create_corruption_error(self, detail: object) -> HarnessFault:
        return HarnessFault(
            f"The store {self.path} is damaged or is not a store ({detail}). It was left as it is. "
            "Choose another --store, or salvage it with the .recover command of sqlite3."
        )

    @contextmanager
    def _lock_and_convert_errors(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self._create_corruption_error(error) from None
            hint = " Is the disk full?" if code == sqlite3.SQLITE_IOERR else ""
            message = f"Cannot use the store {self.path}: {error}.{hint} The runs already in it are safe."
            # SQLite reports ENOSPC as SQLITE_FULL, and an exceeded quota as SQLITE_IOERR_WRITE.
            if getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
                raise DiskFullError(message) from None
            raise HarnessFault(message) from None


def _open_connection(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(uri, _BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=True)


def _is_checkpointed_wal_database(path: Path) -> bool:
    """Return True if `path` is in WAL mode, as format 1 was, and has no WAL file.

    Without write access, SQLite opens such a file only as immutable.
    """
    with path.open("rb") as file:
        uses_wal = file.read(20)[18:] == b"\2\2"  # the header's write and read versions
    return uses_wal and not Path(f"{path.resolve()}-wal").exists()


def is_intact(expected: int, *parts: Any) -> bool:
    return all(isinstance(part, str | bytes) for part in parts) and expected == compute_checksum(*parts)


def compute_checksum(*parts: str | bytes) -> int:
    crc = 0
    for part in parts:
        crc = zlib.crc32(part.encode() if isinstance(part, str) else part, crc)
    return crc
