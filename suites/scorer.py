"""The user-facing form of a task: a class with `function`, `maximise` and `score(function, rng)`."""

from __future__ import annotations

import inspect
import math
from typing import Any

import numpy as np

from .errors import InvalidReturnValueError, SuiteError


def is_scorer(target: Any) -> bool:
    return hasattr(target, "score") and not callable(target) and not hasattr(target, "n_var")


def read_scorer_fields(scorer: Any) -> dict[str, Any]:
    """Return the spec fields that `scorer` declares."""
    names = getattr(scorer, "function", None)
    names = tuple(names) if isinstance(names, list | tuple) else (names,)
    if not names or not all(isinstance(name, str) and name.isidentifier() for name in names):
        raise SuiteError('`function` must name the function that a candidate defines, as in function = "priority".')
    if not isinstance(maximise := getattr(scorer, "maximise", getattr(scorer, "maximize", False)), bool):
        raise SuiteError(f"`maximise` must be True or False, not {maximise!r:.60}.")
    try:
        inspect.signature(scorer.score).bind("function", "rng")
    except TypeError:
        raise SuiteError(f"the signature of `score` must be score(self, {names[0]}, rng).") from None
    return {
        "function_names": names,
        "calls_once": bool(getattr(scorer, "calls_once", False)),
        "maximise": (maximise,),
        "objective_names": tuple(filter(None, [read_label(scorer, "measure")])),
        "unit": read_label(scorer, "unit"),
        "description": inspect.cleandoc(scorer.__doc__ or ""),
    }


def read_label(owner: Any, name: str) -> str:
    """Return the text that a problem or task declares as its attribute `name`. Any other type is ignored."""
    value = getattr(owner, name, "")
    return value if isinstance(value, str) else ""


def parse_numeric_array(return_value: Any, shape: tuple[int, ...], label: str) -> np.ndarray:
    """Convert `return_value` to an array of `shape` without NaN. `label` is the subject of error messages."""
    try:
        array = np.asarray(return_value)
    except (ValueError, OverflowError):
        array = np.array(None)
    if array.dtype.kind not in "fiub":
        raise InvalidReturnValueError(f"{label} must be numeric, not {return_value!r:.80}.")
    if array.shape != shape:
        raise InvalidReturnValueError(f"{label} must have the shape {shape}, not {array.shape}.")
    if array.dtype.kind == "f" and math.isnan(array.max()):
        raise InvalidReturnValueError(f"{label} must not be NaN.")
    return array
