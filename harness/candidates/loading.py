"""Resolution of command-line names (files, `file.py:Class`, directories, built-ins) to labelled algorithms."""

from __future__ import annotations

import logging
import os
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from baselines.contract import registry
from reports import limits
from reports.text import to_single_line
from sandbox.protocol.signature import ROLES, SEED_NAMES
from suites.settings_file import format_suggestion

from ..config.values import read_names
from ..errors import UsageError, require_extra
from .algorithm import Algorithm, LoadError, Role, build_unloadable_algorithm, load_builtin, load_from_source
from .files import UnreadableSourceError, read_source
from .package import contains_independent_algorithms, is_package, load_package
from .replies import extract_source

AlgorithmName = str | os.PathLike[str] | Algorithm
MAX_ALGORITHMS = limits.MAX_ALGORITHMS - 100  # 100 are reserved for baselines
_MAX_LISTED_ENTRIES = 10
_NOTEBOOK_HINT = "in a notebook, start its cell with `%%writefile algorithm.py`"
RESERVED_PARAMS = {"func", *ROLES} - {*SEED_NAMES}  # a user may fix a seed


def load_algorithm(name: AlgorithmName, *, function_names: tuple[str, ...] = ()) -> Algorithm:
    """Load `name`: a built-in, file, package directory or `file.py:Class`. See also `load_from_source`."""
    if isinstance(name, Algorithm):
        return name
    text = _to_name_string(name)
    if isinstance(name, str) and (builtin := registry.BUILTINS.get(text.lower())):
        if builtin.extra:
            require_extra(builtin.extra, builtin.name)
        return load_builtin(builtin)
    filename, _, target = text.rpartition(":")
    if os.path.exists(text):
        algorithm = load_path(Path(text), None, function_names)
    elif os.path.exists(filename):
        algorithm = load_path(Path(filename), target, function_names)
    elif "." in text or os.sep in text:
        raise UsageError(f"There is no file {filename if target.isidentifier() and filename else text}.")
    else:
        raise UsageError(f"{text!r} is neither a file nor a built-in. {format_suggestion(text, registry.BUILTINS)}")
    if algorithm.load_error and algorithm.load_error.is_ambiguous:
        raise UsageError(f"{algorithm.path}: {algorithm.load_error.message}")
    return algorithm


def load_algorithms(
    names: AlgorithmName | Iterable[AlgorithmName], *, function_names: tuple[str, ...] = ()
) -> list[Algorithm]:
    """Load every algorithm in `names`. Expand directories, remove duplicates and make the labels unique."""
    algorithms = []
    for name in names if isinstance(names, Iterable) and not isinstance(names, str) else [names]:
        is_builtin = isinstance(name, str) and name.lower() in registry.BUILTINS
        if not isinstance(name, Algorithm) and not is_builtin and _is_algorithm_collection(Path(_to_name_string(name))):
            algorithms += _load_directory(Path(name), function_names)
        else:
            algorithms.append(load_algorithm(name, function_names=function_names))
    if not algorithms:
        raise UsageError("No algorithm was specified. Pass at least one: a file, a directory or a built-in.")
    return assign_unique_labels(algorithms)


def load_baselines(
    choice: str | Sequence[AlgorithmName],
    *,
    objectives: int,
    budget: int,
    function_names: tuple[str, ...] = (),
) -> list[Algorithm]:
    """Load the baselines in `choice`: `default`, `paper`, `none` or names. A string may be comma-separated."""
    baselines = []
    for name in read_names("baselines", choice) if isinstance(choice, str) else choice:
        keyword = name.lower() if isinstance(name, str) else None
        if keyword == "paper":
            baselines += [
                replace(load_algorithm(builtin_name, function_names=function_names), uses_paper_sizes=True)
                for builtin_name in registry.PAPER_BASELINES
            ]
        elif keyword == "default":
            baselines += [
                load_algorithm(builtin_name, function_names=function_names)
                for builtin_name in registry.get_default_baselines(objectives, budget, function_names)
            ]
        elif keyword != "none":
            baselines += load_algorithms(name, function_names=function_names)
    return [replace(baseline, role=Role.BASELINE) for baseline in baselines]


def apply_params(algorithms: Sequence[Algorithm], params: Mapping[str, Any]) -> list[Algorithm]:
    """Return `algorithms`, each with the `params` that it accepts. Raise UsageError if none accepts a parameter."""
    for name in params:
        if name in RESERVED_PARAMS:
            raise UsageError(f"{name} is not a hyperparameter: the harness sets it.")
        if not any(algorithm.constructor.accepts_parameter(name) for algorithm in algorithms):
            hyperparameter_names = {key for algorithm in algorithms for key in algorithm.constructor.hyperparameters}
            hint = (
                format_suggestion(name, sorted(hyperparameter_names))
                if hyperparameter_names
                else "The algorithms have no hyperparameters."
            )
            raise UsageError(f"None of the selected algorithms accepts the parameter {name!r}. {hint}")
    return [
        replace(
            algorithm,
            params={
                **algorithm.params,
                **{k: v for k, v in params.items() if algorithm.constructor.accepts_parameter(k)},
            },
        )
        for algorithm in algorithms
    ]


def assign_unique_labels(algorithms: Sequence[Algorithm]) -> list[Algorithm]:
    """Remove duplicates from `algorithms`, and qualify colliding labels by class, then path, then role."""
    first_by_key: dict[object, Algorithm] = {}
    for algorithm in algorithms:
        first_by_key.setdefault(
            (
                algorithm.label,
                algorithm.path and algorithm.path.resolve(),
                algorithm.identity,
                algorithm.uses_paper_sizes,
            ),
            algorithm,
        )
    unique_algorithms = list(first_by_key.values())
    path_counts = Counter(algorithm.path for algorithm in unique_algorithms)
    for qualify_label in (
        lambda algorithm: (
            f"{algorithm.label}:{algorithm.program.target}"
            if algorithm.path and path_counts[algorithm.path] > 1
            else algorithm.label
        ),
        lambda algorithm: (
            f"{Path(os.path.relpath(algorithm.path.parent)).as_posix()}/{algorithm.label}"
            if algorithm.path
            else algorithm.label
        ),
        lambda algorithm: f"{algorithm.label} (candidate)" if algorithm.role == Role.CANDIDATE else algorithm.label,
        lambda algorithm: f"{algorithm.label} ({'paper' if algorithm.uses_paper_sizes else algorithm.identity[:6]})",
    ):
        label_counts = Counter(algorithm.label for algorithm in unique_algorithms)
        unique_algorithms = [
            replace(algorithm, label=qualify_label(algorithm)) if label_counts[algorithm.label] > 1 else algorithm
            for algorithm in unique_algorithms
        ]
    return unique_algorithms


def _to_name_string(name: object) -> str:
    if isinstance(name, str) and "\n" in name:
        raise UsageError("The algorithm name contains a newline. Save source code to a file, and pass its path.")
    if isinstance(name, str) and not name.strip():  # Path("") is the working directory
        raise UsageError("The algorithm name is empty; expected a file, a directory or a built-in.")
    if isinstance(name, str | os.PathLike):
        return os.fspath(name)
    definition = name if hasattr(name, "__qualname__") else type(name)
    object_name = getattr(definition, "__name__", "")
    file = getattr(sys.modules.get(definition.__module__), "__file__", None)
    hint = f"Pass {f'{file}:{object_name}'!r}." if file else f"Save it in a file ({_NOTEBOOK_HINT}), and pass the path."
    raise UsageError(
        f"{object_name} is a Python object, but the sandbox runs an algorithm from its source file. {hint}"
    )


def _is_algorithm_collection(path: Path) -> bool:
    return os.path.isdir(path) and (not is_package(path) or contains_independent_algorithms(path))


def _load_directory(directory: Path, function_names: tuple[str, ...]) -> list[Algorithm]:
    """Load the .py files and algorithm packages in `directory`. Log a warning that lists the other entries."""
    try:
        entries = sorted(path for path in directory.iterdir() if not _is_ignored_entry(path))
    except OSError as error:
        raise UsageError(f"Cannot read {directory}: {error.strerror}.") from None
    public_paths = [path for path in entries if path.name[0] not in "._"]
    files = [path for path in public_paths if path.suffix.lower() == ".py" and path.is_file()]
    packages = [path for path in public_paths if is_package(path) and not _is_algorithm_collection(path)]
    if len(files) + len(packages) > MAX_ALGORITHMS:
        raise UsageError(f"{directory} exceeds the limit of {MAX_ALGORITHMS:,} algorithms.")
    algorithms = [load_path(path, None, function_names) for path in files]
    algorithms += [package for path in packages if not (package := load_package(path, None, function_names)).load_error]
    loaded_paths = {algorithm.path for algorithm in algorithms}
    skipped_names = [
        to_single_line(path.name, 60) + ("/" if path.is_dir() else "") for path in entries if path not in loaded_paths
    ]
    skipped_text = ", ".join(skipped_names[:_MAX_LISTED_ENTRIES]) + (
        f" and {len(skipped_names) - _MAX_LISTED_ENTRIES:,} more" if len(skipped_names) > _MAX_LISTED_ENTRIES else ""
    )
    warning = (
        f"Skipped in {to_single_line(directory)}: {skipped_text}. To run one of these, name it."
        if skipped_names
        else ""
    )
    if not algorithms:
        raise UsageError(f"There are no .py files in {directory}. {warning}".strip())
    if warning:
        logging.getLogger("harness").warning(warning)
    return algorithms


def _is_ignored_entry(path: Path) -> bool:
    is_hidden = path.name.startswith(".") and path.suffix.lower() != ".py"
    return is_hidden or path.name in ("__pycache__", "__init__.py")


def load_path(path: Path, target: str | None, function_names: tuple[str, ...]) -> Algorithm:
    if is_package(path):
        return load_package(path, target, function_names)
    if not path.is_file():
        raise UsageError(
            f"{path} is a directory; expected a single file." if path.is_dir() else f"{path} is not a file."
        )
    if path.suffix.lower() == ".ipynb":
        raise UsageError(
            f"{path} is a notebook. Save the algorithm as a .py file ({_NOTEBOOK_HINT}), and pass its path."
        )
    try:
        source = read_source(path)
    except UnreadableSourceError as error:
        return build_unloadable_algorithm(path.stem, LoadError(str(error)), path=path)
    return load_from_source(
        extract_source(source, path.suffix, function_names), path.stem, target, path, function_names=function_names
    )
