"""Collection of the `baselines` modules that a program needs. Built-ins are sent to the sandbox as source code."""

from __future__ import annotations

import ast
import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from baselines.contract.registry import BUILTINS

from ..import_hook import ROOT
from . import syntax

# The module that `from baselines import CLASS` loads.
CLASS_MODULES = {f"baselines.{builtin.class_name}": builtin.module for builtin in BUILTINS.values()}


class Module(NamedTuple):
    source: str
    tree: ast.Module
    imports: set[str]


def is_baselines_module(name: str) -> bool:
    return name.partition(".")[0] == "baselines"


def collect_modules(import_names: Iterable[str]) -> tuple[dict[str, str], set[str]]:
    """Return the sources of the `baselines` modules that `import_names` transitively load, and all other imports."""
    modules: dict[str, str] = {}
    libraries: set[str] = set()
    pending = sorted(import_names)
    while pending:
        name = pending.pop()
        if not is_baselines_module(name):
            libraries.add(name)
        elif name in CLASS_MODULES:
            pending += ["baselines.contract.registry", CLASS_MODULES[name]]
        elif name not in modules and find_module(name):
            modules[name], _, module_imports = read_module(name)
            pending += [name.rpartition(".")[0] or name, *module_imports]
    return modules, libraries


@functools.lru_cache(maxsize=4_096)
def find_module(name: str) -> Path | None:
    stem = Path(ROOT, *name.split("."))
    return next(filter(os.path.isfile, (stem / "__init__.py", stem.with_suffix(".py"))), None)


@functools.cache
def read_module(name: str) -> Module:
    path = find_module(name)
    assert path, name
    source = path.read_text(encoding="utf-8")
    tree = syntax.parse_source(source)
    return Module(source, tree, syntax.find_imports(tree, name if path.stem == "__init__" else name.rpartition(".")[0]))
