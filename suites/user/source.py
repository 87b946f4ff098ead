"""Loading of a user's source file, which is trusted code and runs outside the sandbox."""

from __future__ import annotations

import functools
import inspect
import os
import subprocess
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import SuiteError
from .files import PROJECT_PACKAGES, STANDARD_LIBRARY, find_module_files, get_user_modules, is_installed


def split_target(target: str) -> tuple[Path, str]:
    """Split `target`, of the form "/path/file.py:Name", into its path and name."""
    filename, _, name = target.rpartition(":")
    return Path(filename), name


def load_target(target: str, options: dict[str, Any]) -> Any:
    """Return the object that `target` names, instantiated or bound with `options`. Call in `allow_sibling_imports`."""
    path, name = split_target(target)
    module = ModuleType(path.stem if path.stem not in sys.modules else f"_{path.stem}_")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # where pickle and dataclasses look for what it defines
    with convert_user_errors(path):
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        if not hasattr(module, name):
            raise SuiteError(f"{path} defines no {name!r}.")
        definition = getattr(module, name)
        if inspect.isclass(definition):
            return definition(**options)
        return functools.update_wrapper(functools.partial(definition, **options), definition) if options else definition


@contextmanager
def convert_user_errors(path: Path) -> Iterator[None]:
    """Convert an exception from the user's code to a SuiteError that names the line in `path`."""
    try:
        yield
    except SuiteError:
        raise
    except (Exception, SystemExit) as error:
        raise SuiteError(describe_error(error, path)) from None


def describe_error(error: BaseException, path: Path) -> str:
    """Return one line with the location of `error` in the user's file `path`, and its message."""
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == str(path)]
    location = f"{path.name}, line {lines[-1]}" if lines else path.name
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    if isinstance(error, subprocess.CalledProcessError):
        # The exception's text is mostly the command line, which would displace the program's output.
        final_output = os.fsdecode(error.stderr or error.stdout or "").strip().splitlines()[-1:]
        text = ": ".join([f"a program ended with exit code {error.returncode}", *final_output])
    return f"{location}: {' '.join(text.split())}"


@contextmanager
def allow_sibling_imports(path: Path) -> Iterator[None]:
    """Let `path` import fresh copies of its sibling modules, as a script would, even if they shadow our packages."""
    directory = path.parent
    shadowed_packages = {name for name in PROJECT_PACKAGES if find_module_files(directory, name)}
    names = [*get_user_modules(), *(name for name in sys.modules if name.partition(".")[0] in shadowed_packages)]
    hidden_modules = {name: sys.modules.pop(name) for name in dict.fromkeys(names)}
    search_path, writes_bytecode = sys.path[:], sys.dont_write_bytecode
    standard_paths = [entry for entry in sys.path if entry.startswith(STANDARD_LIBRARY) and not is_installed(entry)]
    sys.path[:], sys.dont_write_bytecode = [*standard_paths, str(directory), *sys.path], True
    try:
        yield
    finally:
        sys.path[:], sys.dont_write_bytecode = search_path, writes_bytecode
        for name in get_user_modules():
            del sys.modules[name]
        sys.modules.update(hidden_modules)
