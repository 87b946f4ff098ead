"""Adapters for the supported formats of a problem's declaration and return value."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from . import pymoo_problems
from .errors import EvaluationFailed, SuiteError
from .scorer import read_label
from .settings_file import format_suggestion
from .variables import Variable, compute_bounds, decode_point

_DIRECTIONS = {"min": False, "minimise": False, "minimize": False, "max": True, "maximise": True, "maximize": True}
_EQUALITY_HINT = "Write an equality h = 0 as the constraint abs(h) - tolerance, or solve it for one of the variables."
_BOOLEAN_CONSTRAINT = (
    "A constraint cannot be a Boolean, since True could mean met or violated. "
    "Return a number that is at most 0 when it is met: 5 - x for x >= 5."
)
_RESERVED_NAMES = ("algorithm", "repeat", "budget", "evaluation")  # the first columns of a table of designs


@dataclass
class ProblemAdapter:
    lower: np.ndarray
    upper: np.ndarray
    call: Callable[[np.ndarray], Any]  # maps a point of the box to the user's raw return value
    variables: tuple[Variable, ...] = ()
    objectives: int = 0  # if undeclared, 0 until the first return value determines it
    constraints: int = 0
    objective_names: tuple[str, ...] = ()
    constraint_names: tuple[str, ...] = ()
    maximise: tuple[bool, ...] = ()
    unit: str = ""

    def get_spec_fields(self) -> dict[str, Any]:
        """Return the spec's fields as JSON values. A choice of any other type is replaced by its name."""
        variables = [
            asdict(replace(variable, choices=tuple(map(_serialise_choice, variable.choices))))
            for variable in self.variables
        ]
        names = ("objectives", "constraints", "objective_names", "constraint_names", "maximise", "unit")
        return {name: getattr(self, name) for name in names} | {"dim": len(self.lower), "variables": variables}

    def parse_return_value(self, return_value: Any) -> list[float]:
        """Return the minimised objectives in `return_value`, followed by its constraints."""
        if return_value is None:
            raise EvaluationFailed("The problem returned None.")
        parts = self._split_return_value(return_value)
        if _contains_boolean(parts[1]):
            raise self._create_format_error(return_value, _BOOLEAN_CONSTRAINT)
        try:
            objectives, constraints = _to_floats(parts[0]), _to_floats(parts[1])
        except (TypeError, ValueError, OverflowError, RuntimeError):
            raise self._create_format_error(return_value) from None
        values = objectives + constraints
        if not all(map(math.isfinite, values)):
            raise EvaluationFailed(
                f"The problem returned {'NaN or None' if any(map(math.isnan, values)) else 'an infinity'}."
            )
        if not objectives or (len(objectives), len(constraints)) != (
            self.objectives or len(objectives),
            self.constraints,
        ):
            raise self._create_format_error(return_value)
        self.objectives = len(objectives)
        for index, is_maximised in enumerate(self.maximise):
            values[index] *= -1 if is_maximised else 1
        return values

    def _split_return_value(self, return_value: Any) -> tuple[Any, Any]:
        if isinstance(return_value, Mapping):
            names = self.objective_names + self.constraint_names
            if not self.objective_names or len(self.constraint_names) != self.constraints:
                raise self._create_format_error(
                    return_value, 'To return a dictionary, declare names, as in objectives = {"cost": "min"}.'
                )
            if unknown_names := [name for name in return_value if name not in names]:
                raise self._create_format_error(
                    return_value,
                    f"{unknown_names[0]!r} is not declared. {format_suggestion(str(unknown_names[0]), names)}",
                )
            missing_names = [name for name in names if name not in return_value]
            if missing_names and not any(map(_is_missing_value, return_value.values())):
                raise self._create_format_error(return_value, f"{missing_names[0]!r} is missing.")
            objectives, constraints = self.objective_names, self.constraint_names
            return [return_value.get(name) for name in objectives], [return_value.get(name) for name in constraints]
        is_pair = (
            len(return_value) == 2 if isinstance(return_value, tuple | list) else np.shape(return_value)[:1] == (2,)
        )
        return (return_value[0], return_value[1]) if self.constraints and is_pair else (return_value, ())

    def _create_format_error(self, return_value: Any, hint: str = "") -> SuiteError:
        expected = {0: "a number for each objective", 1: "one number"}.get(
            self.objectives, f"{self.objectives} numbers"
        )
        if self.objective_names and len(self.constraint_names) == self.constraints:
            expected = (
                f"a dictionary with a number for each of {', '.join(self.objective_names + self.constraint_names)}"
            )
        elif self.constraints:
            expected = f"a pair (f, g), with {expected} in f and {self.constraints} in g"
        elif (
            isinstance(return_value, tuple)
            and len(return_value) == 2
            and isinstance(return_value[1], list | tuple | np.ndarray)
        ):
            hint = "If that is (f, g), declare `constraints`."
        received = f"{' '.join(repr(return_value).split()):.200}"
        return SuiteError(f"the problem returned {received} instead of {expected}. {hint}".strip())


def adapt_problem(problem: Any, bounds: tuple[Any, Any] | None) -> ProblemAdapter:
    """Adapt `problem`, a pymoo problem or a callable. `bounds`, from the suite file, overrides its own bounds."""
    adapter = (
        _adapt_pymoo_problem(problem) if pymoo_problems.is_pymoo_problem(problem) else _adapt_callable(problem, bounds)
    )
    lower, upper, adapter.unit = adapter.lower, adapter.upper, read_label(problem, "unit")
    if lower.ndim != 1 or lower.shape != upper.shape or not len(lower):
        raise SuiteError(
            f"`lower` and `upper` must be non-empty 1-D lists of equal length; "
            f"got shapes {lower.shape} and {upper.shape}."
        )
    if len(invalid_axes := np.flatnonzero(~(np.isfinite(upper - lower) & (lower < upper)))):
        description = f"x{invalid_axes[0] + 1} goes from {lower[invalid_axes[0]]:g} to {upper[invalid_axes[0]]:g}"
        raise SuiteError(f"{description}. Bounds must be finite, each lower below its upper.")
    names = [
        *_RESERVED_NAMES,
        *(variable.name for variable in adapter.variables),
        *adapter.objective_names,
        *adapter.constraint_names,
    ]
    if len(set(names)) < len(names):
        duplicate_name = next(name for name in names if names.count(name) > 1)
        raise SuiteError(f"{duplicate_name!r} would name two columns in the table of designs. Rename one.")
    return adapter


def read_noise_declaration(problem: Any) -> dict[str, bool]:
    """Return the spec field `noisy` if `problem` declares it, and an empty dictionary if not."""
    declaration = _get_declaration(problem, "noisy")
    if declaration is None:
        return {}
    if not isinstance(declaration, bool | np.bool_):
        raise SuiteError(f"`noisy` must be True or False, not {declaration!r:.60}.")
    return {"noisy": bool(declaration)}


def format_point(variables: tuple[Variable, ...], point: np.ndarray) -> str:
    if variables:
        return f"{decode_point(variables, point)!r:.400}"
    return f"x = {np.array2string(point, threshold=12, separator=', ', max_line_width=1000)}"


def _adapt_pymoo_problem(problem: Any) -> ProblemAdapter:
    variables = pymoo_problems.extract_variables(problem)
    lower, upper = (
        compute_bounds(variables) if variables else (np.array(bound, dtype=float) for bound in problem.bounds())
    )
    function, objectives, constraints = (
        pymoo_problems.create_evaluation_function(problem, variables),
        problem.n_obj,
        problem.n_constr,
    )
    if not constraints:
        return ProblemAdapter(lower, upper, function, variables, int(objectives))
    # pymoo converts G and H to floats, so Booleans are visible only in the output of `_evaluate`.
    raw_constraints: list[Any] = []
    problem._evaluate = partial(_record_constraints, problem._evaluate, raw_constraints)

    def call_problem(x: np.ndarray) -> tuple[Any, Any]:
        f, g = np.split(function(x), [objectives])
        return f, (raw_constraints.copy() if _contains_boolean(raw_constraints) else g)

    return ProblemAdapter(lower, upper, call_problem, variables, int(objectives), int(constraints))


def _record_constraints(
    evaluate: Callable[..., Any], raw_constraints: list[Any], x: Any, out: dict[str, Any], *args: Any, **kwargs: Any
) -> None:
    """Call a pymoo problem's `_evaluate`, and store its G and H, unconverted, in `raw_constraints`."""
    evaluate(x, out, *args, **kwargs)
    raw_constraints[:] = [out[key] for key in ("G", "H") if out.get(key) is not None]


def _adapt_callable(problem: Any, bounds: tuple[Any, Any] | None) -> ProblemAdapter:
    has_bounds = hasattr(problem, "lower") and hasattr(problem, "upper")
    effective_bounds = bounds or ((problem.lower, problem.upper) if has_bounds else None)
    declaration = getattr(problem, "variables", None)
    if not callable(problem) or (effective_bounds is None and not isinstance(declaration, Mapping)):
        raise SuiteError(
            "the target must be a pymoo problem, or be callable and have `lower` and `upper` (as attributes, or in the "
            'suite file) or `variables`, as in {"height": (0.1, 5.0)}. A task has `function` and `score`.'
        )
    if any(_get_declaration(problem, name) for name in ("equalities", "equality_constraints")):
        raise SuiteError(f"equality constraints are not supported. {_EQUALITY_HINT}")
    if effective_bounds is None:
        variables = _parse_variables(declaration)
        adapter = ProblemAdapter(*compute_bounds(variables), lambda x: problem(decode_point(variables, x)), variables)
    elif bounds and isinstance(declaration, Mapping):
        raise SuiteError("`lower` and `upper` cannot be set for a problem that declares `variables`.")
    else:
        lower, upper = (np.array(bound, dtype=float, ndmin=1) for bound in effective_bounds)
        adapter = ProblemAdapter(lower, upper, problem)
    objectives, constraints = _get_declaration(problem, "objectives"), _get_declaration(problem, "constraints")
    if isinstance(objectives, Mapping):
        if invalid_names := [
            name for name, direction in objectives.items() if str(direction).lower() not in _DIRECTIONS
        ]:
            raise SuiteError(
                f'the objective {invalid_names[0]!r} must be "min" or "max", not {objectives[invalid_names[0]]!r:.60}.'
            )
        adapter.maximise = tuple(_DIRECTIONS[str(direction).lower()] for direction in objectives.values())
        objectives = list(objectives)
    adapter.objectives, adapter.objective_names = _parse_count_and_names(
        objectives, '`objectives` must be as in {"cost": "min"}.'
    )
    error_message = f"`constraints` must be a list of names, or a count. Each is met when at most 0. {_EQUALITY_HINT}"
    adapter.constraints, adapter.constraint_names = _parse_count_and_names(constraints, error_message)
    return adapter


def _get_declaration(problem: Any, name: str) -> Any:
    """Return the attribute `name` of `problem`, or None if it is missing or is a method."""
    value = getattr(problem, name, None)
    return None if callable(value) else value


def _parse_variables(declaration: Any) -> tuple[Variable, ...]:
    if not declaration or not all(isinstance(name, str) for name in declaration):
        raise SuiteError('`variables` must map at least one name to a range, as in {"height": (0.1, 5.0)}.')
    variables = pymoo_problems.parse_variables(declaration)
    for variable in variables:
        if variable.kind == "choice" and isinstance(bounds := declaration[variable.name], tuple):
            raise SuiteError(
                f"the variable {variable.name!r} has the empty range {bounds}. To fix it, write [{bounds[0]}]."
            )
    return variables


def _parse_count_and_names(declaration: Any, error_message: str) -> tuple[int, tuple[str, ...]]:
    if declaration is None or (isinstance(declaration, Integral) and int(declaration) >= 0):
        return int(declaration or 0), ()
    if isinstance(declaration, list | tuple) and all(isinstance(name, str) for name in declaration):
        return len(declaration), tuple(map(str, declaration))
    raise SuiteError(error_message)


def _to_floats(values: Any) -> list[float]:
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise TypeError(f"expected real values, not {array.dtype}")
    return array.astype(float, copy=False).ravel().tolist()


def _contains_boolean(values: Any) -> bool:
    """Inspect each element, since NumPy converts a sequence of Booleans and floats to floats."""
    if isinstance(values, float):
        return False
    if hasattr(values, "tolist"):  # a NumPy array or scalar, a pandas Series or a tensor
        values = values.tolist()
    if isinstance(values, Sequence) and not isinstance(values, str):
        return any(map(_contains_boolean, values))
    return isinstance(values, bool)


def _is_missing_value(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _serialise_choice(choice: Any) -> Any:
    choice = choice.item() if isinstance(choice, np.generic) else choice
    if choice is None or type(choice) in (bool, int, float, str):
        return choice
    return getattr(choice, "__name__", None) or str(choice)
