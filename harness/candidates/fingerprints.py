"""Fingerprints of an algorithm's code: a built-in's declared version, or the syntax trees of a user's program.

Releases up to 0.3.0 hashed the source of `baselines` too. Those hashes, frozen in `released_fingerprints.json`, stand
for version 1, so the runs that those releases stored keep their keys. They are never compared with the current source.
"""

from __future__ import annotations

import ast
import functools
import hashlib
import json
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from baselines.contract.registry import BUILTINS, Builtin
from sandbox.protocol.job import Program

from ..digests import compute_digest
from . import bundle, syntax

_IGNORED_FIELDS = ("ctx", "kind", "type_comment", "type_ignores")


class _ReleasedFingerprints(NamedTuple):
    builtins: dict[str, str]  # by the built-in's name
    modules: dict[str, str]  # by the module's name in 0.3.0
    imports: dict[str, list[str]]  # for each name that a program could import, the `modules` that it loaded


def fingerprint_builtin(builtin: Builtin) -> str:
    released_fingerprints = _read_released_fingerprints().builtins
    if builtin.version == 1 and builtin.name in released_fingerprints:
        return released_fingerprints[builtin.name]
    return compute_digest("built-in", builtin.name, builtin.version)


def fingerprint_program(program: Program, shared_imports: Collection[str]) -> str:
    """Hash a user's `program`. `shared_imports` holds the dotted names that its own source imports from `baselines`."""
    user_modules = {
        name: fingerprint_source(source)
        for name, source in program.modules.items()
        if not bundle.is_baselines_module(name)
    }
    parts = [user_modules, _list_released_fingerprints(shared_imports), program.entry, program.target]
    if versions := _find_incremented_versions(shared_imports):
        return compute_digest(*parts, versions)
    return compute_digest(*parts)


@functools.lru_cache(maxsize=256)
def fingerprint_source(source: str) -> str:
    try:
        return _hash_tree(syntax.parse_source(source))
    except SyntaxError:
        return compute_digest(source)


def _list_released_fingerprints(shared_imports: Collection[str]) -> list[str]:
    released = _read_released_fingerprints()
    modules = {module for name in shared_imports for module in released.imports.get(name, ())}
    return sorted(released.modules[module] for module in modules)


def _find_incremented_versions(shared_imports: Collection[str]) -> dict[str, int]:
    """Return the version, if above 1, of each built-in that uses a module in `shared_imports`.

    A helper module has no version of its own: a change to it increments the versions of the built-ins that use it.
    """
    modules = {bundle.CLASS_MODULES.get(name, name) for name in shared_imports} - {"baselines"}
    if not modules:
        return {}
    return {
        builtin.name: builtin.version
        for builtin in BUILTINS.values()
        if builtin.version > 1 and not modules.isdisjoint(bundle.collect_modules([builtin.module])[0])
    }


@functools.cache
def _read_released_fingerprints() -> _ReleasedFingerprints:
    tables = json.loads(Path(__file__).with_name("released_fingerprints.json").read_bytes())
    return _ReleasedFingerprints(tables["builtins"], tables["modules"], tables["imports"])


def _hash_tree(tree: ast.Module) -> str:
    """Return a hash of `tree` that, unlike `ast.dump`, is the same on every Python version.

    Empty fields are skipped, because the fields that newer versions add are empty in older code.
    """
    tokens = []
    pending: list[object] = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, ast.Constant):
            tokens.append(hex(item.value) if type(item.value) is int else ascii(item.value))
        elif isinstance(item, ast.AST):
            tokens.append(type(item).__name__)
            pending.append(None)  # closes the node
            for name in item._fields:
                value = getattr(item, name, None)
                if isinstance(item, ast.JoinedStr):  # some versions leave empty text between the parts
                    value = [part for part in item.values if not isinstance(part, ast.Constant) or part.value]
                if value is not None and value != [] and name not in _IGNORED_FIELDS:
                    pending += [*value, name] if isinstance(value, list) else [value, name]
        else:
            tokens.append(ascii(item))
    return hashlib.sha256("\n".join(tokens).encode()).hexdigest()
