"""The archives of earlier results, in an output directory's previous/."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path

from reports.io.file_operations import hash_file

PREVIOUS = "previous"


def find_archive(output_directory: Path, hashes: Mapping[str, str | None], other_names: Collection[str]) -> Path | None:
    """Return an archive whose files match `hashes`, by name, and that has a file for each of `other_names`.

    The files themselves are hashed, since an archive may have been edited after its manifest was written.
    """
    if None in hashes.values():  # a directory or a broken link, which cannot be compared
        return None
    for archive in sorted((output_directory / PREVIOUS).glob("*")):
        has_names = all((archive / name).is_file() for name in other_names)
        if has_names and all(hash_file(archive / name) == digest for name, digest in hashes.items()):
            return archive
    return None


def choose_archive_path(output_directory: Path) -> Path:
    timestamp = time.strftime("%Y-%m-%d_%H-%M-%S")
    paths = (
        output_directory / PREVIOUS / (f"{timestamp}_{number}" if number > 1 else timestamp) for number in count(1)
    )
    return next(path for path in paths if not os.path.lexists(path))
