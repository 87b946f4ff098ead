"""Hyperparameter spaces. They come from untrusted text, so they are parsed as literals and never evaluated."""

from __future__ import annotations

import ast
import math
import random
from collections.abc import Iterator
from itertools import product
from typing import Any

from suites.variables import Variable, parse_variable

from ..config.values import validate_params
from ..errors import UsageError
from . import Algorithm, syntax
from .loading import RESERVED_PARAMS

MAX_PARAMETERS, MAX_TEXT_LENGTH = 50, 100_000
Space = dict[str, Variable]


def read_space(source: str) -> Space | None:
    """Return the module-level SPACE in `source`, or None if there is none."""
    try:
        statements = syntax.parse_source(source).body
    except SyntaxError as error:
        raise UsageError(f"SyntaxError: {error.msg}") from None
    for statement in reversed(statements):
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            if any(isinstance(target, ast.Name) and target.id == "SPACE" for target in targets):
                return _parse_space_node(statement.value)
    return None


def parse_space(text: str) -> Space:
    """Parse `text` as a space: a dictionary literal, optionally assigned to a name."""
    if len(text) > MAX_TEXT_LENGTH:
        raise UsageError(f"The space has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}.")
    try:
        statements = syntax.parse_source(text.strip()).body
    except SyntaxError as error:
        raise UsageError(f"The space is not a Python dictionary: {error.msg} (line {error.lineno}).") from None
    if len(statements) != 1 or not isinstance(value := getattr(statements[0], "value", None), ast.expr):
        raise UsageError("The space must be a single dictionary literal.")
    return _parse_space_node(value)


def count_values(variable: Variable) -> float:
    if variable.kind == "real":
        return math.inf
    return len(variable.choices) or variable.high - variable.low + 1


def count_configurations(space: Space) -> float:
    return math.prod(float(count_values(variable)) for variable in space.values())


def list_configurations(space: Space) -> Iterator[dict[str, Any]]:
    axes = [variable.choices or range(int(variable.low), int(variable.high) + 1) for variable in space.values()]
    return (dict(zip(space, values, strict=True)) for values in product(*axes))


def sample_configurations(space: Space, count: int, seed: int) -> list[dict[str, Any]]:
    """Return a Latin hypercube of `count` configurations, so that a small sample spans every range of `space`."""
    rng = random.Random(seed)
    columns = [
        [
            decode_position(variable, (stratum + rng.random()) / count)
            for stratum in sorted(range(count), key=lambda _: rng.random())
        ]
        for variable in space.values()
    ]
    return [dict(zip(space, values, strict=True)) for values in zip(*columns, strict=True)]


def decode_position(variable: Variable, unit_position: float) -> Any:
    """Return the value of `variable` at `unit_position` in [0, 1]. Round a real value relative to its range."""
    start, end = variable.axis
    value = variable.decode_position(start + unit_position * (end - start))
    if variable.kind != "real":
        return value
    digits = 6 + round(math.log10(1 + abs(value) / (variable.high - variable.low)))
    return min(max(float(f"{value:.{digits}g}"), variable.low), variable.high)


def encode_position(variable: Variable, value: Any) -> float | None:
    """Return the position of `value` in [0, 1], or None if `value` is outside the domain of `variable`."""
    start, end = variable.axis
    if variable.kind == "choice":
        literals = [repr(choice) for choice in variable.choices]  # `==` would not distinguish True, 1 and 1.0
        return (literals.index(repr(value)) - start) / (end - start) if repr(value) in literals else None
    if type(value) not in (int, float) or not variable.low <= value <= variable.high or start == end:
        return None
    return ((math.log10(value) if variable.log else value) - start) / (end - start)


def check_space_parameters(algorithm: Algorithm, space: Space) -> None:
    if unknown_names := [name for name in space if not algorithm.constructor.accepts_parameter(name)]:
        target_name = algorithm.program.target
        raise UsageError(f"The space contains {', '.join(unknown_names)}, which {target_name} does not accept.")


def _parse_space_node(node: ast.expr) -> Space:
    try:
        literal = ast.literal_eval(node)
    except (ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        raise UsageError("The space must be a plain literal: no names, calls or arithmetic.") from None
    if not isinstance(literal, dict) or not 1 <= len(literal) <= MAX_PARAMETERS:
        raise UsageError(f"The space must be a dictionary of 1 to {MAX_PARAMETERS} hyperparameters.")
    for name in literal:
        if not isinstance(name, str):
            raise UsageError("The keys of the space must be hyperparameter names as strings, not {name!r:.60}.")
        if not name.isidentifier() or name in RESERVED_PARAMS:
            raise UsageError(f"{name!r:.60} cannot be in the space: it is not a hyperparameter.")
    return {name: _parse_dimension(name, values) for name, values in literal.items()}


def _parse_dimension(name: str, values: Any) -> Variable:
    normalised_values = validate_params({name: values})[name] if isinstance(values, list) else values
    try:
        return parse_variable(name, normalised_values)
    except ValueError as error:
        raise UsageError(f"{name} in the space {error}") from None
