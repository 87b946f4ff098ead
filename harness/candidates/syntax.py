"""Parsing of untrusted source code, and extraction of its imports."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator


def parse_source(source: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # such as invalid escape sequences in the candidate
            return ast.parse(source)
    except (RecursionError, MemoryError):
        raise SyntaxError("the code is nested too deeply") from None
    except ValueError as error:  # null bytes, lone surrogates
        raise SyntaxError(str(error)) from None


def walk_statements(tree: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes of `tree` like `ast.walk`, but skip expressions, which are most of the nodes."""
    pending = [tree]
    for node in pending:
        yield node
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            pending += getattr(node, block, ())


def find_imports(tree: ast.Module, package: str = "") -> set[str]:
    """Return every dotted name that `tree` may import as a module. `from a import b` gives both a and a.b.

    Relative imports are resolved against `package`, and are ignored if it is empty.
    """
    import_names: set[str] = set()
    for node in walk_statements(tree):
        if isinstance(node, ast.Import):
            import_names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            parent = package.rsplit(".", node.level - 1)[0] if node.level else ""
            module = ".".join(filter(None, (parent, node.module)))
            import_names.update((module, *(f"{module}.{alias.name}" for alias in node.names if alias.name != "*")))
    return import_names


def find_used_submodules(tree: ast.Module) -> set[str]:
    """Return the attributes that `tree` accesses on imported modules, such as scipy.stats.

    Libraries load these submodules lazily, which would count towards the measured time.
    """
    modules = {
        alias.asname or alias.name.partition(".")[0]: alias.name if alias.asname else alias.name.partition(".")[0]
        for node in walk_statements(tree)
        if isinstance(node, ast.Import)
        for alias in node.names
    }
    return {
        f"{modules[node.value.id]}.{node.attr}"
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in modules
    }
