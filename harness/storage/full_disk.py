"""Write operations on a store whose disk has no space for SQLite's rollback journal."""

from __future__ import annotations

import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ..errors import HarnessFault
from .database import Database, DiskFullError

Result = TypeVar("Result")
_SHARED_MEMORY_DIRECTORY = "/dev/shm"


def execute_write_with_fallback(database: Database, write: Callable[[], Result]) -> Result:
    """Call `write`, which must be atomic and must not grow the store. On a full disk, retry with an in-memory journal.

    Such a journal does not survive a crash, so a backup on another file system exists for the duration of the retry.
    """
    try:
        return write()
    except DiskFullError:
        backup = _create_backup(database)
    logging.getLogger("harness").warning("The disk is full. Until this step ends, %s is a backup of the store.", backup)
    database.execute_statement("PRAGMA journal_mode = MEMORY")
    database.execute_statement("PRAGMA temp_store = MEMORY")
    try:
        result = write()
    except HarnessFault as error:
        raise HarnessFault(f"Cannot write to {database.path}: restore it from {backup}. ({error})") from None
    finally:
        database.execute_statement("PRAGMA temp_store = DEFAULT")
        database.execute_statement("PRAGMA journal_mode = DELETE")
    shutil.rmtree(backup.parent)
    return result


def _create_backup(database: Database) -> Path:
    # `tempfile.gettempdir` raises an error if every directory that it knows is full.
    parents = [os.environ.get("TMPDIR") or "/tmp", _SHARED_MEMORY_DIRECTORY]
    for parent in parents:
        try:
            backup = Path(tempfile.mkdtemp(prefix="harness-backup-", dir=parent), "store.sqlite")
        except OSError:
            continue
        try:
            database.execute_statement("VACUUM INTO ?", str(backup))
        except HarnessFault as error:
            shutil.rmtree(backup.parent)
            if not isinstance(error, DiskFullError):
                raise
        else:
            return backup
    raise DiskFullError(
        f"The disk of the store {database.path} is full, and there is no space for a backup in {' or '.join(parents)}. "
        "The store is unchanged. Set TMPDIR to a directory on another disk."
    )
