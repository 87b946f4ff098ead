"""Static search for the line at which a candidate sets a seed, reported when a seed check fails."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ...candidates import Algorithm, syntax

_SEED_FUNCTIONS = {"seed", "manual_seed", "default_rng", "RandomState", "Random", "SeedSequence"}
_SEED_KEYWORDS = {"seed", "rng", "random_state"}
_CLOCK_CALL = re.compile(r"\b(time|time_ns|perf_counter|perf_counter_ns|monotonic|monotonic_ns|now|getpid)\(")


def find_fixed_seed_line(algorithm: Algorithm) -> int | None:
    constants = (
        seed for seed in _iter_seed_arguments(algorithm) if isinstance(seed, ast.Constant) and seed.value is not None
    )
    return min((seed.lineno for seed in constants), default=None)


def find_clock_seed_line(algorithm: Algorithm) -> int | None:
    lines = algorithm.source.split("\n")
    line_numbers = sorted({seed.lineno for seed in _iter_seed_arguments(algorithm)})
    return next((number for number in line_numbers if _CLOCK_CALL.search(lines[number - 1])), None)


def _iter_seed_arguments(algorithm: Algorithm) -> Iterator[ast.expr]:
    for node in _iter_reachable_nodes(syntax.parse_source(algorithm.source), algorithm.program.target):
        if isinstance(node, ast.Call):
            if getattr(node.func, "attr", getattr(node.func, "id", "")) in _SEED_FUNCTIONS:
                yield from node.args[:1]
            yield from (keyword.value for keyword in node.keywords if keyword.arg in _SEED_KEYWORDS)


def _iter_reachable_nodes(tree: ast.Module, target: str) -> Iterator[ast.AST]:
    """Yield the nodes of `target` in `tree`, and of the top-level definitions that it references transitively."""
    definitions: dict[str, list[ast.stmt]] = {}
    for statement in tree.body:
        if isinstance(statement, ast.ClassDef | ast.FunctionDef):
            definitions.setdefault(statement.name, []).append(statement)
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            for name in _get_bound_names(statement):
                definitions.setdefault(name, []).append(statement)
    target_definitions = [
        node for node in ast.walk(tree) if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == target
    ][-1:]
    queue: list[ast.stmt] = [*target_definitions, *(node for node in tree.body if isinstance(node, ast.Expr))]
    visited = set(queue)
    for statement in queue:
        local_names = _get_bound_names(statement)
        for node in ast.walk(statement):
            yield node
            if isinstance(node, ast.Name) and node.id not in local_names:
                unvisited = [definition for definition in definitions.pop(node.id, ()) if definition not in visited]
                visited.update(unvisited)
                queue += unvisited


def _get_bound_names(statement: ast.stmt) -> set[str]:
    nodes = list(ast.walk(statement))
    assigned = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return assigned | {node.arg for node in nodes if isinstance(node, ast.arg)}
