"""Support for pymoo problems: named ones, and user-defined subclasses."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from .errors import SuiteError
from .options import validate_options
from .pymoo_options import BASE_OPTION_TYPES, get_option_types
from .tasks import OptimisationTask, Problem
from .variables import Variable, compute_bounds, decode_point, parse_variable

EQUALITY_TOLERANCE = 1e-4  # as in pymoo's own test of feasibility
_BATCHED = re.compile("wfg[23568]")  # WFG1 has a matrix product, whose rounding depends on the number of rows


def create_named_problem(name: str, dim: int | None, objectives: int | None, options: dict[str, Any]) -> Any:
    from pymoo.problems import get_problem

    try:
        validate_options(get_option_types(name), **options)
    except ValueError as error:
        raise SuiteError(f"invalid options: {error}") from None
    sizes = {key: size for key, size in (("n_var", dim), ("n_obj", objectives)) if size is not None}
    # Families of a fixed size reject these arguments; the caller checks the resulting size.
    type_errors = []
    for size_names in (("n_var", "n_obj"), ("n_var",), ()):
        try:
            problem = get_problem(name, **{key: sizes[key] for key in size_names if key in sizes}, **options)
        except TypeError as error:
            type_errors.append(error)
        except Exception as error:  # pymoo raises a bare Exception for an unknown name
            if str(error) == "Problem not found.":
                raise LookupError(name) from None
            raise SuiteError(f"pymoo cannot construct {name}: {error}") from None
        else:
            for option in sorted(options.keys() & BASE_OPTION_TYPES):
                if not np.array_equal(np.unique(getattr(problem, option)), np.unique(options[option])):
                    raise SuiteError(f"invalid options: pymoo's {name} ignores {option!r}.")
            return problem
    hint = "" if dim and objectives else " Give its dim and objectives."
    raise SuiteError(f"pymoo cannot construct {name}: {type_errors[0]}.{hint}")


def build_problem(spec: OptimisationTask) -> Problem:
    problem = create_named_problem(spec.source.target, spec.dim, spec.objectives, json.loads(spec.source.options))
    function = create_evaluation_function(problem, spec.variables)
    lower, upper = (
        compute_bounds(spec.variables) if spec.variables else (np.array(bounds, float) for bounds in problem.bounds())
    )
    if _BATCHED.fullmatch(spec.source.target):
        return Problem(lower, upper, function, batch=lambda points: problem.do(points, ["F"])["F"])
    # Some divide by zero on a bound. That is a failed evaluation, and needs no warning as well.
    return Problem(lower, upper, np.errstate(all="ignore")(function))


def is_pymoo_problem(problem: Any) -> bool:
    return hasattr(problem, "n_var") and hasattr(problem, "evaluate")


def extract_variables(problem: Any) -> tuple[Variable, ...]:
    """Return the variables of the pymoo `problem`, or an empty tuple for a box of real numbers."""
    if getattr(problem, "vars", None):
        declarations = {str(name): _convert_variable(name, variable) for name, variable in problem.vars.items()}
    elif (dtype_kind := _get_dtype_kind(problem)) == "b":
        declarations = {f"x{number + 1}": [False, True] for number in range(problem.n_var)}
    elif not problem.has_bounds():
        raise SuiteError(f"the pymoo problem {type(problem).__name__} has no bounds; set xl and xu.")
    elif dtype_kind in "iu":
        ranges = enumerate(zip(problem.xl, problem.xu, strict=True), 1)
        declarations = {f"x{number}": _round_to_integer_range(*bounds) for number, bounds in ranges}
    else:
        return ()
    return parse_variables(declarations)


def parse_variables(declarations: dict[str, Any]) -> tuple[Variable, ...]:
    variables = []
    for name, values in declarations.items():
        try:
            variables.append(parse_variable(name, values))
        except ValueError as error:
            raise SuiteError(f"the variable {name!r} {error}") from None
    return tuple(variables)


def create_evaluation_function(problem: Any, variables: tuple[Variable, ...]) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from a point to the objectives and constraints of `problem`. Equalities have a tolerance."""
    names, dtype_kind = list(getattr(problem, "vars", None) or ()), _get_dtype_kind(problem)
    output_keys = [key for key, count in (("F", 1), ("G", problem.n_ieq_constr), ("H", problem.n_eq_constr)) if count]

    def evaluate_point(x: np.ndarray) -> np.ndarray:
        if variables:
            design = list(decode_point(variables, x).values())
            x = (
                np.array(dict(zip(names, design, strict=True)))
                if names
                else np.array(design, bool if dtype_kind == "b" else int)
            )
        out = problem.do(x[None], output_keys)
        if len(output_keys) == 1:
            return out["F"][0]
        return np.concatenate(
            [abs(out[key][0]) - EQUALITY_TOLERANCE if key == "H" else out[key][0] for key in output_keys]
        )

    return evaluate_point


def _get_dtype_kind(problem: Any) -> str:
    return np.dtype(problem.vtype or problem.data.get("type_var") or float).kind  # type_var is its name before 0.6


def _convert_variable(name: str, variable: Any) -> Any:
    if hasattr(variable, "options"):
        return list(variable.options)
    if variable.vtype is bool:
        return [False, True]
    if None in variable.bounds:
        raise SuiteError(f"the variable {name!r} has no bounds.")
    return _round_to_integer_range(*variable.bounds) if variable.vtype is int else tuple(map(float, variable.bounds))


def _round_to_integer_range(low: float, high: float) -> tuple[float, float]:
    return (math.ceil(low), math.floor(high)) if math.isfinite(high - low) else (low, high)
