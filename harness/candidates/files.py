"""Reading of a user's source file, and detection of imports of its sibling modules."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterable
from importlib.metadata import packages_distributions
from importlib.util import decode_source
from pathlib import Path

from ..errors import UsageError
from ..import_hook import SIBLING_PACKAGES

MAX_SOURCE_BYTES = 2**20
_list_installed_packages = functools.cache(packages_distributions)


class UnreadableSourceError(Exception):
    """The file exists, but its content is not usable as source code."""


def read_source(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SOURCE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_SOURCE_BYTES:
        raise UnreadableSourceError("The file exceeds the size limit of 1 MiB.")
    try:
        return decode_source(content)
    except (SyntaxError, UnicodeError, LookupError):
        raise UnreadableSourceError("The file is not UTF-8 text. Save it as UTF-8.") from None


def is_library(name: str) -> bool:
    return name in sys.stdlib_module_names or name in SIBLING_PACKAGES or name in _list_installed_packages()


def find_sibling_imports(path: Path, import_names: Iterable[str]) -> list[str]:
    """Return the top-level names in `import_names` that resolve only to a module or package next to `path`."""
    sibling_names = [
        name
        for name in sorted({name.partition(".")[0] for name in import_names})
        if os.path.isfile(path.parent / f"{name}.py") or os.path.isfile(path.parent / name / "__init__.py")
    ]
    return [name for name in sibling_names if not is_library(name)]
