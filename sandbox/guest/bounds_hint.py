"""Detection of the line at which a failed program read its `bounds` argument as a list of (lower, upper) pairs."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from types import FrameType
from typing import Any

import numpy as np

# Such a read gives an axis of length 2 where `dim` is needed, or the reverse. SciPy's messages name the argument.
_SYMPTOM = re.compile(r"\(2,|[ ,]2\)|\bsize (?:of )?2\b|\bbounds\b(?<!out of bounds)")
_SCIPY_PAIR_CONSUMERS = ("minimize", "differential_evolution", "dual_annealing", "shgo", "direct", "fmin_l_bfgs_b")


def explain_bounds(
    message: str, frames: Sequence[FrameType], sources: Mapping[str, str], target: Any, bounds: np.ndarray
) -> str:
    """Return a hint if `message` matches `_SYMPTOM` and a line reads a variable that equals `bounds` as pairs.

    `frames` is the stack at the failure, `sources` the user's code by filename, and `target` its class or function.
    """
    if bounds.shape[1] == 2 or not _SYMPTOM.search(message):
        return ""
    for filename, source in sources.items():
        file_frames = [frame for frame in frames if frame.f_code.co_filename == filename]
        tree = ast.parse(source)
        lines = [*_find_local_reads(tree, file_frames, bounds), *_find_instance_reads(tree, frames, target, bounds)]
        if lines:
            location = f"Line {min(lines)}"
            if len(sources) > 1:
                location += f" of {filename.partition('/')[2]}"
            return (
                f"{location} seems to read bounds as (dim, 2), but its shape is (2, dim): the lower bounds, "
                "then the upper. bounds.T has the pairs."
            )
    return ""


def _find_local_reads(tree: ast.Module, frames: Sequence[FrameType], bounds: np.ndarray) -> Iterator[int]:
    """Yield the lines of `tree` that read a local `bounds` as pairs, if that variable equals `bounds`.

    Only the functions in `frames` are searched, up to their current lines.
    """
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    for frame in frames:
        if not _equals_bounds(frame.f_locals.get("bounds"), bounds):
            continue
        _, last_line, _, _ = list(frame.f_code.co_positions())[frame.f_lasti // 2]
        for function in functions:
            first_line = function.decorator_list[0].lineno if function.decorator_list else function.lineno
            if first_line == frame.f_code.co_firstlineno:
                yield from (line for line in _find_pair_reads(function, "bounds") if line <= (last_line or 0))


def _find_instance_reads(
    tree: ast.Module, frames: Sequence[FrameType], target: Any, bounds: np.ndarray
) -> Iterator[int]:
    """Yield the lines of the class `target` in `tree` that read `bounds` as pairs.

    Methods that are not in `frames` are included, since they may have returned before the failure.
    """
    instances = [value for frame in frames for value in frame.f_locals.values() if type(value) is target]
    if not instances:
        return
    class_names = {base.__name__ for base in target.__mro__}
    for definition in ast.walk(tree):
        if not (isinstance(definition, ast.ClassDef) and definition.name in class_names):
            continue
        if _equals_bounds(inspect.getattr_static(instances[0], "bounds", None), bounds):
            yield from _find_pair_reads(definition, "self.bounds")
        for method in definition.body:
            if definition.name == target.__name__ and _is_constructor_with_supplied_bounds(method):
                yield from _find_pair_reads(method, "bounds")


def _is_constructor_with_supplied_bounds(method: ast.stmt) -> bool:
    """Return True if `method` is an `__init__` that has the parameter `bounds` and never rebinds it."""
    if not (isinstance(method, ast.FunctionDef) and method.name == "__init__"):
        return False
    nodes = list(ast.walk(method))
    is_rebound = any(isinstance(n, ast.Name) and n.id == "bounds" and isinstance(n.ctx, ast.Store) for n in nodes)
    return not is_rebound and any(isinstance(node, ast.arg) and node.arg == "bounds" for node in nodes)


def _find_pair_reads(scope: ast.AST, variable: str) -> Iterator[int]:
    for node in ast.walk(scope):
        operand = _get_pair_operand(node)
        if isinstance(operand, ast.Name | ast.Attribute) and ast.unparse(operand) == variable:
            yield operand.lineno


def _get_pair_operand(node: ast.AST) -> ast.expr | None:
    """Return the expression that `node` uses as an array of shape (dim, 2), if any."""
    match node:
        # bounds[:, 0], bounds[i, 1] and bounds[i][1]
        case ast.Subscript(operand, ast.Tuple([ast.Slice() | ast.Name(), ast.Constant(0 | 1)])) | ast.Subscript(
            ast.Subscript(operand, ast.Name()), ast.Constant(0 | 1)
        ):
            return operand
        # for i, (lower, upper) in enumerate(bounds)
        case ast.For(target, ast.Call(ast.Name("enumerate"), [operand])) | ast.comprehension(
            target, ast.Call(ast.Name("enumerate"), [operand])
        ) if isinstance(target, ast.Tuple) and isinstance(target.elts[-1], ast.Tuple):
            return operand
        # for lower, upper in bounds
        case ast.For(ast.Tuple([_, _]), operand) | ast.comprehension(ast.Tuple([_, _]), operand):
            return operand
        # lower, upper = zip(*bounds)
        case ast.Assign([ast.Tuple([_, _])], ast.Call(ast.Name("zip"), [ast.Starred(operand)])):
            return operand
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), _, keywords) if name in _SCIPY_PAIR_CONSUMERS:
            return next((keyword.value for keyword in keywords if keyword.arg == "bounds"), None)
    return None


def _equals_bounds(value: Any, bounds: np.ndarray) -> bool:
    return isinstance(value, np.ndarray | list | tuple) and np.array_equal(value, bounds)
