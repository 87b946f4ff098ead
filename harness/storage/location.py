"""Resolution of the store's path."""

from __future__ import annotations

import os
from pathlib import Path

from ..config.values import read_text


def locate_store(path: str | os.PathLike[str] | None = None) -> Path:
    """Return the absolute form of `path`, or the default store path if it is None.

    The default is neither in a cache nor in the working directory, where a checkout could supply a forged store.
    """
    from platformdirs import user_data_path

    if path is None:
        path = os.environ.get("HARNESS_STORE") or user_data_path("harness", appauthor=False) / "store.sqlite"
    return Path(read_text("store", path)).expanduser().absolute()


def is_store(path: Path) -> bool:
    """Return True if `path` is a readable SQLite file. `Store` checks the application ID when it opens the file."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"
