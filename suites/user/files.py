"""Discovery of the user files that a problem depends on, so that editing one invalidates its stored runs."""

from __future__ import annotations

import ast
import functools
import hashlib
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

PROJECT_PACKAGES = ("baselines", "harness", "reports", "sandbox", "suites")
STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_CHECKOUT = Path(__file__).resolve().parents[2]
_NON_USER_ROOTS: tuple[str | Path, ...] = (
    *(Path(path).resolve() for path in (STANDARD_LIBRARY, sys.executable)),
    *(_CHECKOUT / package for package in PROJECT_PACKAGES),
    *("/proc", "/sys", "/dev", "/etc", "/bin", "/usr/bin", "/usr/lib", "/usr/share"),
)
_MAX_SCRIPT_BYTES = 2**20
CLOCK_TICK_S = 0.02  # file times come from a coarse clock


def is_installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


@functools.cache
def is_user_path(name: str) -> bool:
    if not os.path.isabs(name) or is_installed(name) or "__pycache__" in name:
        return False
    real_path = Path(name).resolve()
    return not any(real_path.is_relative_to(root) for root in _NON_USER_ROOTS)


def get_loaded_modules() -> dict[str, str]:
    """Return the file path of each loaded module that has one, by module name."""
    # Read __dict__, since attribute access triggers lazy imports in some libraries.
    sources = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in sys.modules.copy().items()}
    return {name: source for name, source in sources.items() if isinstance(source, str) and not name.startswith("__")}


def get_user_modules() -> dict[str, str]:
    return {
        name: source for name, source in get_loaded_modules().items() if source.endswith(".py") and is_user_path(source)
    }


def find_module_files(directory: Path, name: str) -> list[Path]:
    """Return the user files in `directory` that importing the dotted `name` would execute."""
    parts = name.split(".")
    stems = [directory.joinpath(*parts[: depth + 1]) for depth in range(len(parts))]
    files = [file for stem in stems for file in (Path(f"{stem}.py"), stem / "__init__.py")]
    return [file for file in files if os.path.isfile(file) and is_user_path(str(file))]


def _tokenise_command(command: str) -> list[str]:
    """Return the tokens of `command` that may be file names, as in `solve --mesh=wing.msh <"my deck"`."""
    return re.findall(r"""[^\s"'`;|&<>()=,@]+""", command) + re.findall(r"""["']([^"'\n]+)["']""", command)


def find_command_paths(arguments: Any, directory: str) -> set[str]:
    """Return the paths that `arguments` may refer to: in `directory`, in a directory that they name, or on PATH."""
    texts = [*map(os.fsdecode, [arguments] if isinstance(arguments, str | bytes | os.PathLike) else arguments)]
    tokens = {token for text in texts for token in (text, *_tokenise_command(text)) if token and "\0" not in token}
    directories = [directory, *filter(os.path.isdir, (os.path.join(directory, token) for token in tokens))]
    paths = {os.path.join(base_directory, token) for base_directory in directories for token in tokens}
    return {os.path.abspath(path) for path in (*paths, *map(shutil.which, tokens)) if path}


def find_transitive_dependencies(files: Iterable[str], directories: list[Path]) -> set[str]:
    """Return `files` and, transitively, the modules and programs that they reference in `directories`.

    A single evaluation may not use all of them.
    """
    dependencies, pending = set(), list(files)
    while pending:
        if (name := pending.pop()) not in dependencies and os.path.isfile(name) and is_user_path(name):
            dependencies.add(name)
            pending += [os.path.normpath(file) for file in _find_referenced_files(Path(name), directories)]
    return dependencies


def _find_referenced_files(path: Path, directories: list[Path]) -> Iterator[Path]:
    if path.stat().st_size > _MAX_SCRIPT_BYTES:
        return
    content, directories = path.read_bytes(), [path.parent, *directories]
    texts: Iterable[str] = ()
    if path.suffix == ".py":
        with suppress(SyntaxError, ValueError):  # written for another Python, in which it is run as a program
            tree = ast.parse(content)
            yield from (
                file
                for name in _find_imports(tree)
                for base_directory in directories
                for file in find_module_files(base_directory, name)
            )
            texts = _find_string_literals(tree)
    elif content.startswith(b"#!") or path.suffix == ".sh":
        texts = [line for line in os.fsdecode(content).splitlines() if not line.lstrip().startswith("#")]
    for token in {token for text in texts for token in _tokenise_command(text)}:
        # Try each path suffix too, for "$HERE/bin/solver". A referenced file that is not a program may be an output.
        files = {
            base_directory / token.split("/", split_count)[-1]
            for base_directory in directories
            for split_count in range(token.count("/") + 1)
        }
        yield from (file for file in files if os.path.isfile(file) and _is_program(file))


def _find_imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = f"{node.module}." if isinstance(node, ast.ImportFrom) and node.module else ""
            yield from (package + alias.name for alias in node.names)


def _find_string_literals(tree: ast.Module) -> list[str]:
    """Return the string literals of `tree`, except in docstrings and main blocks, which may name algorithm files."""
    statements = [
        statement
        for statement in tree.body
        if not (isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test))
    ]
    nodes = [node for statement in statements for node in ast.walk(statement)]
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    return [constant for constant in constants if isinstance(constant, str)]


def _is_program(path: Path) -> bool:
    if path.suffix in (".py", ".sh", ".exe", ".so", ".dll", ".dylib"):
        return True
    return not path.suffix and os.access(path, os.X_OK | os.R_OK)


def has_changed_since(path: str, time_ns: int) -> bool:
    """Return True if the file or directory `path` exists, and was created or changed at or after `time_ns`."""
    with suppress(OSError):
        status = os.stat(path)
        return (status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns) >= time_ns
    return False


def compute_file_digest(path: str) -> str:
    status = os.stat(path)
    return _compute_cached_digest(path, status.st_size, status.st_ctime_ns, status.st_mtime_ns)


@functools.lru_cache(maxsize=1024)
def _compute_cached_digest(path: str, *version: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
