"""Detection of the class or function in a file that implements the algorithm."""

from __future__ import annotations

import re

from .definitions import Definitions

OPTIMISER_INTERFACES = (
    "a class with __init__(self, budget, dim, bounds) and __call__(self, func), "
    "a class with ask() and tell(x, f), or a function with the parameters func and budget"
)


def find_optimisers(definitions: Definitions, file_stem: str = "") -> list[str]:
    """Return the possible optimisers in `definitions`: only one, if the code or `file_stem` is unambiguous."""
    parameters = {name: definitions.read_constructor(name).names for name in definitions.by_name}
    names_with_budget = {
        name for name in parameters if "budget" in parameters[name] or definitions.extends_builtin(name)
    }
    callables = [
        name
        for name in definitions.classes
        if definitions.has_method(name, "__call__") or definitions.extends_builtin(name)
    ]
    ask_tell_classes = [
        name
        for name in definitions.classes
        if definitions.has_method(name, "ask") and definitions.has_method(name, "tell")
    ]
    functions = [name for name in names_with_budget if name not in definitions.classes and "func" in parameters[name]]
    # A class whose constructor takes func is a wrapper, and a function next to a complete class only calls that class.
    complete_classes = [name for name in callables if name in names_with_budget and "func" not in parameters[name]]
    matching_names = {*callables, *ask_tell_classes, *functions}
    names = complete_classes or [name for name in definitions.by_name if name in matching_names]
    # LLaMEA saves a class as try-3-Name.py, and runs that class regardless of later definitions.
    if file_name_matches := [
        name for name in names if file_stem.endswith(name) and not file_stem.removesuffix(name)[-1:].isalnum()
    ]:
        return [max(file_name_matches, key=len)]
    names = definitions.exclude_helper_definitions(names)
    names = [name for name in names if name in names_with_budget] or names
    return [name for name in names if _normalise_name(name) == _normalise_name(file_stem)] or names


def find_heuristics(definitions: Definitions, function_names: tuple[str, ...]) -> list[str]:
    """Return the task's function in `definitions`. FunSearch and ReEvo add a version suffix, as in priority_v2."""
    if names := [name for name in function_names if name in definitions.bound_names]:
        return definitions.exclude_helper_definitions(names)[:1]
    version_pattern = re.compile(rf"(?:{'|'.join(map(re.escape, function_names))})_v(\d{{1,9}})")
    versions = {int(match[1]): name for name in definitions.by_name if (match := version_pattern.fullmatch(name))}
    return [versions[max(versions)]] if versions else []


def _normalise_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
