"""Hints for errors whose message does not identify the cause."""

from __future__ import annotations

import sys
from pathlib import PurePosixPath
from types import FrameType

import numpy as np

from .modules import Modules

# NumPy 2.4's message, for an array of any size.
_NOT_A_SCALAR = "only 0-dimensional arrays can be converted to Python scalars"


def explain_error(error: BaseException, frame: FrameType, modules: Modules) -> str:
    """Return the hint for `error`, which was raised in `frame`, or an empty string."""
    if isinstance(error, ImportError):
        # An import that fails inside a library is unrelated to the layout of the user's files.
        return _explain_import_error(error, modules) if frame.f_code.co_filename in modules.user_sources else ""
    if _NOT_A_SCALAR in f"{error} {error.__cause__}":
        return (
            f"An array was used as a number. Since NumPy 2.4 that fails even for one element, and this is "
            f'{np.__version__}. If it has one element, use .item(), or install "numpy<2.4".'
        )
    return ""


def _explain_import_error(error: ImportError, modules: Modules) -> str:
    if "relative import with no known parent package" in str(error) and not modules.is_package:
        return "A file is run alone. To use several, pass a folder that holds them and an __init__.py."
    name = error.name
    if not isinstance(error, ModuleNotFoundError) or not name or "." in name or name in sys.stdlib_module_names:
        return ""
    if not modules.is_package:
        return (
            f"If {name} is a library, install it. If it is a file of yours, the sandbox cannot see it: put both "
            f"files in a folder with an __init__.py, write `from . import {name}`, and pass the folder."
        )
    module_paths = [PurePosixPath(filename).with_suffix("") for filename in modules.user_sources]
    if any(name in path.parts[1:] for path in module_paths):
        return f"{name} is part of this package, so it needs a relative import, as in `from . import {name}`."
    return f"If {name} is a library, install it. If it is a file of yours, move it into the package."
