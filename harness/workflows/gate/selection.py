"""Resolution of names to the gate's candidates. A file maps to its algorithm, even if that fails to load."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from baselines.contract.registry import BUILTINS
from reports.errors import ReportError
from reports.io.atomic_write import MANIFEST, read_manifest
from reports.tables.formatting import format_list
from reports.text import to_single_line

from ...candidates import Algorithm, load_algorithm, syntax
from ...candidates.loading import MAX_ALGORITHMS, AlgorithmName, assign_unique_labels, load_path
from ...candidates.package import contains_independent_algorithms, is_package
from ...errors import UsageError


def is_algorithm_package(directory: Path) -> bool:
    return is_package(directory) and not contains_independent_algorithms(directory)


def load_candidates(
    names: Sequence[AlgorithmName], function_names: tuple[str, ...], get_base_path: Callable[[Path], Path] | None = None
) -> list[Algorithm]:
    """Load each algorithm in `names` once.

    `get_base_path` maps a path to the same path in the base commit. If it is set, a package also yields the algorithms
    that it contains but never imports, including those that load only in the base commit.
    """
    if not names:
        raise UsageError("No algorithm was specified. Pass at least one: a file, a directory or a built-in.")
    algorithms = [algorithm for name in names for algorithm in _load_name(name, function_names)]
    if get_base_path:
        algorithms += [
            module
            for package in algorithms
            if package.path and package.path.is_dir() and not package.load_error
            for path in _walk_directory(package.path, enter_packages=True)
            if (module := _load_independent_module(path, package, function_names, get_base_path(path)))
        ]
    return assign_unique_labels(algorithms)


def find_package(path: Path, function_names: tuple[str, ...], root: Path) -> Algorithm | None:
    """Return the outermost package below `root` that `path` is a part of. `path` may have been deleted."""
    for directory in reversed(path.parents):
        if root.is_relative_to(os.path.abspath(directory)) or not is_algorithm_package(directory):
            continue
        package = load_path(directory, None, function_names)
        subpackages = filter(is_algorithm_package, path.parents[: path.parents.index(directory)])
        if not package.load_error and not all(is_imported(subpackage, package) for subpackage in subpackages):
            continue
        if not (package.load_error and package.load_error.is_ambiguous):
            return None if _load_independent_module(path, package, function_names) else package
    return None


def _load_name(name: AlgorithmName, function_names: tuple[str, ...]) -> list[Algorithm]:
    if not isinstance(name, str | os.PathLike) or (isinstance(name, str) and name.lower() in ("", *BUILTINS)):
        return [load_algorithm(name, function_names=function_names)]
    path = Path(name)
    if path.suffix == ".py" and (package := find_package(path, function_names, Path.cwd())):
        # The verdict on a package does not cover a file that the package never imports.
        is_public_file = path.is_file() and not path.name.startswith("_")
        if package.load_error or not is_public_file or is_imported(path, package):
            return [package]
    if path.name == "__init__.py" and os.path.isfile(path) and contains_independent_algorithms(path.parent):
        path = path.parent
    if not os.path.isdir(path) or is_algorithm_package(path):
        return [load_algorithm(name, function_names=function_names)]
    paths = list(_walk_directory(path))
    if len(paths) > MAX_ALGORITHMS:
        raise UsageError(f"{path} contains {len(paths):,} algorithms; the limit is {MAX_ALGORITHMS:,}.")
    if not paths and not is_package(path):
        raise UsageError(f"There are no .py files in {path}.")
    return [load_path(member, None, function_names) for member in paths]


def _walk_directory(directory: Path, enter_packages: bool = False) -> Iterator[Path]:
    """Yield the public .py files and packages under `directory`.

    Outside packages, log a warning about all remaining entries.
    """
    try:
        entries = sorted(directory.iterdir())
    except OSError as error:
        raise UsageError(f"Cannot read {directory}: {error.strerror}.") from None
    skipped_names = []
    for path in entries:
        is_public = not path.name.startswith((".", "_"))
        is_module = path.suffix.lower() == ".py" and not path.is_dir()
        if is_public and (is_module or is_algorithm_package(path)):
            yield path
            if enter_packages and not is_module and not path.is_symlink():
                yield from _walk_directory(path, enter_packages)
        elif is_public and path.is_dir() and not path.is_symlink() and not _is_result_directory(path):
            yield from _walk_directory(path, enter_packages)
        elif path.name not in ("__init__.py", "__pycache__") and (is_module or not path.name.startswith(".")):
            skipped_names.append(to_single_line(path.name, 60))
    if skipped_names and not enter_packages:
        logging.getLogger("harness").warning(
            f"Skipped in {to_single_line(directory)}: {format_list(skipped_names, 10)}. To gate one, pass its path."
        )


def _is_result_directory(directory: Path) -> bool:
    """Return True if `directory` is the `--out` of a command, which contains copies of algorithms."""
    try:
        read_manifest(directory)
    except ReportError:  # another program's file of the same name
        return False
    return (directory / MANIFEST).is_file() and not any(directory.glob("*.py"))


def _load_independent_module(
    path: Path, package: Algorithm, function_names: tuple[str, ...], base_path: Path | None = None
) -> Algorithm | None:
    """Return the algorithm at `path` if `package` never imports it, and it or `base_path` loads alone."""
    if not _is_loadable(path) or path.name == "__init__.py" or is_imported(path, package):
        return None
    algorithm = load_path(path, None, function_names)
    if not algorithm.load_error:
        return algorithm
    if base_path and _is_loadable(base_path) and not load_path(base_path, None, function_names).load_error:
        return algorithm
    return None


def _is_loadable(path: Path) -> bool:
    return path.is_file() or is_package(path)


def is_imported(path: Path, package: Algorithm) -> bool:
    """Return True if `path` contains the entry module of `package`, or another module imports it."""
    assert package.path
    parts = (package.program.entry.partition(".")[0], *path.relative_to(package.path).with_suffix("").parts)
    imported_modules = {package.program.entry}
    if not package.load_error:
        for filename, source in package.sources.items():
            file_parts = PurePosixPath(filename).parts
            if not package.path.joinpath(*file_parts[1:]).is_relative_to(path):
                imported_modules |= syntax.find_imports(syntax.parse_source(source), ".".join(file_parts[:-1]))
    return any(tuple(name.split("."))[: len(parts)] == parts for name in imported_modules)
