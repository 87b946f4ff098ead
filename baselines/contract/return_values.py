"""Parsing of a user function's return values into rows of objectives followed by constraints."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

EVALUATE_INTERFACE = ("evaluate", "objectives", "constraints", "kinds")


class FunctionReader:
    """Adapter for a function of one point. Undeclared output counts are inferred from the first batch."""

    def __init__(self, func: Any) -> None:
        if not callable(func):
            missing = ", ".join(name for name in EVALUATE_INTERFACE if not hasattr(func, name))
            raise TypeError(f"func must be callable or have {', '.join(EVALUATE_INTERFACE)}; it lacks {missing}")
        directions = getattr(func, "objectives", None)
        if isinstance(directions, Mapping):
            for name, direction in directions.items():
                if str(direction).lower().startswith("max"):
                    raise ValueError(
                        f"func declares {name!r} as maximised, but the built-in algorithms minimise every objective"
                    )
        self._func = func
        self._objective_count = _get_declared_count(func, "objectives")
        self._constraint_count = _get_declared_count(func, "constraints")

    def evaluate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (k, m) objectives and (k, c) constraints of (k, dim) `points`."""
        outputs = [self._evaluate_point(point) for point in points]
        self._objective_count = self._objective_count or 1
        self._constraint_count = self._constraint_count or 0
        objectives = np.full((len(points), self._objective_count), np.nan)
        constraints = np.full((len(points), self._constraint_count), np.nan)
        for index, output in enumerate(outputs):
            if output is not None:
                objectives[index], constraints[index] = output
        return objectives, constraints

    def _evaluate_point(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Return (f, g) at `point`, or None for a failure, such as one NaN, that shows no objective count."""
        value = self._func(point)
        try:
            if _is_failure(value):
                return None
            objectives, constraints = self._split_value(value)
            _reject_booleans(constraints)
            f, g = _to_vector(objectives), _to_vector(constraints)
            self._require_counts(len(f), len(g))
        except (TypeError, ValueError) as error:
            raise ValueError(f"func returned {value!r:.200} at {point.tolist()}: {error}") from None
        return f, g

    def _split_value(self, value: Any) -> tuple[Any, Any]:
        if isinstance(value, Mapping):
            raise TypeError("a dictionary is not supported. Return the objectives f, or a pair (f, g)")
        if self._constraint_count:
            is_pair = len(value) == 2 if isinstance(value, tuple | list) else np.shape(value)[:1] == (2,)
            if not is_pair:
                raise ValueError(f"func must return a pair (f, g), with {self._constraint_count} constraint(s) in g")
            return value[0], value[1]
        if not isinstance(value, tuple | list) or len(value) != 2 or not any(map(np.ndim, value)):
            return value, ()
        f, g = value
        if np.size(f) != 1 or np.size(g) != 1 or (isinstance(value, tuple) and isinstance(g, tuple | list)):
            return f, g
        if self._objective_count == 2:
            return np.append(f, g), ()
        raise ValueError(
            "the pair could be two objectives, or an objective and a constraint. "
            "Return two floats (f1, f2), or a tuple (f, [g])"
        )

    def _require_counts(self, objective_count: int, constraint_count: int) -> None:
        if not objective_count:
            raise ValueError("func must return at least one objective")
        if not self._objective_count:
            self._objective_count = objective_count
        if self._constraint_count is None:
            self._constraint_count = constraint_count
        if (objective_count, constraint_count) != (self._objective_count, self._constraint_count):
            raise ValueError(
                f"func must return {self._objective_count} value(s) and {self._constraint_count} constraint(s) on "
                "every call. If its first evaluations can fail, return NaN for each value"
            )


def stack_outputs(outputs: Any, row_count: int, objective_count: int, constraint_count: int) -> np.ndarray:
    """Return `outputs`, the pair (F, G) from `func.evaluate`, as one array.

    Raise ValueError unless F is (`row_count`, `objective_count`) and G is (`row_count`, `constraint_count`).
    """
    if not isinstance(outputs, tuple | list) or len(outputs) != 2:
        raise ValueError(f"func.evaluate must return a pair (F, G), not {outputs!r:.200}")
    _reject_booleans(outputs[1])
    blocks = []
    for name, output, column_count in zip("FG", outputs, (objective_count, constraint_count), strict=True):
        block, shape = np.asarray(output, dtype=float), (row_count, column_count)
        if block.shape != shape and not (block.ndim == 1 and column_count <= 1 and len(block) == np.prod(shape)):
            raise ValueError(f"func.evaluate must return {name} with the shape {shape}, not {block.shape}")
        blocks.append(block.reshape(shape))
    return np.hstack(blocks)


def _get_declared_count(func: Any, name: str) -> int | None:
    """Return the count that the attribute `name` of `func` declares as a number or as names, and otherwise None."""
    if hasattr(func, "__wrapped__"):  # functools.wraps copied the attribute from a function with other outputs
        return None
    declaration = getattr(func, name, None)
    if isinstance(declaration, Integral):
        return int(declaration)
    if isinstance(declaration, list | tuple | Mapping) and declaration and all(isinstance(n, str) for n in declaration):
        return len(declaration)
    return None


def _is_failure(value: Any) -> bool:
    """Return True if `value` is None or a non-finite float, or a pair of such values with at least one None."""
    if isinstance(value, tuple | list):
        return len(value) == 2 and any(part is None for part in value) and all(map(_is_failure, value))
    return value is None or (isinstance(value, float | np.floating) and not np.isfinite(value))


def _to_vector(values: Any) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise TypeError(f"objective and constraint values must be real numbers, not {array.dtype}")
    if array.squeeze().ndim > 1:
        raise ValueError(f"an array of shape {array.shape} is not a vector. For constraints, return a tuple (f, g)")
    return array.astype(float).ravel()


def _reject_booleans(constraints: Any) -> None:
    """Raise ValueError if `constraints` contains a Boolean.

    Each element is inspected, since NumPy converts a sequence of Booleans and floats to floats.
    """
    if isinstance(constraints, np.ndarray) and constraints.dtype.kind == "f":
        return
    if hasattr(constraints, "tolist"):
        constraints = constraints.tolist()
    if isinstance(constraints, bool):
        raise ValueError(
            f"a constraint value cannot be a Boolean ({constraints}). Return a number that is at most 0 if satisfied"
        )
    if isinstance(constraints, Sequence) and not isinstance(constraints, str):
        for constraint in constraints:
            _reject_booleans(constraint)
