"""Validators of option values. Each takes a name and a user's value, and returns the canonical form or raises.

They do not use pydantic's `TypeAdapter`: importing it adds 0.46 s of CPU time to a command that starts in 0.32 s, and a
run on a built-in suite does not otherwise import pydantic.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sandbox.protocol.params import normalise_params

from ..errors import UsageError

Reader = Callable[[str, Any], Any]
_MIN_MEMORY_BYTES = 128 * 2**20


def _require_valid_value(is_valid: bool, name: str, value: Any, expected: str) -> None:
    if not is_valid:
        raise UsageError(f"{name} must be {expected}, not {value!r}.")


def read_integer(name: str, value: Any, low: int, high: int) -> int:
    _require_valid_value(
        not isinstance(value, bool) and hasattr(value, "__index__") and low <= value <= high,
        name,
        value,
        f"an integer from {low} to {high:,}",
    )
    return int(value)


def make_integer_reader(low: int, high: int) -> Reader:
    return lambda name, value: read_integer(name, value, low, high)


def make_choice_reader(*choices: str) -> Reader:
    def read_choice(name: str, value: Any) -> str:
        _require_valid_value(
            isinstance(value, str) and value.lower() in choices, name, value, f"one of {', '.join(choices)}"
        )
        return value.lower()

    return read_choice


def read_text(name: str, value: Any) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text.strip():
        raise UsageError(f"{name} must be a non-empty string.")
    return text


def read_boolean(name: str, value: Any) -> bool:
    _require_valid_value(value in (True, False), name, value, "True or False")
    return bool(value)


def read_seconds(name: str, value: Any) -> float:
    _require_valid_value(
        isinstance(value, int | float) and 0 < value < math.inf, name, value, "a positive number of seconds"
    )
    return float(value)


def read_names(name: str, value: Any) -> tuple[str, ...]:
    """Return the names in `value`, which is a list of strings or a comma-separated string."""
    parts = value.split(",") if isinstance(value, str) else value
    parts = list(parts) if isinstance(parts, Iterable) else [parts]
    _require_valid_value(all(isinstance(part, str) for part in parts), name, value, "a list of names")
    names = tuple(part.strip() for part in parts)
    if "" in names:  # dropping it could leave no filter, which selects everything
        raise UsageError(f"{name} has an empty item: {value!r}.")
    return names


def read_budgets(name: str, value: Any) -> tuple[int, ...]:
    from suites import MAX_BUDGET

    if isinstance(value, str):
        if re.fullmatch(r"\d{1,3}(,0\d\d)+", value):
            raise UsageError(f"{name} {value} would be parsed as a list of budgets. Write {value.replace(',', '')}.")
        value = [int(part) if re.fullmatch(r"-?\d{1,18}", part) else part for part in read_names(name, value)]
    budgets = value if isinstance(value, Iterable) else [value]
    return tuple(sorted({read_integer(name, budget, 1, MAX_BUDGET) for budget in budgets}))


def read_repeats(name: str, value: Any) -> int:
    from suites import MAX_REPEATS

    return read_integer(name, value, 1, MAX_REPEATS)


def read_memory(name: str, size: Any) -> int:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([KMGT])I?)?B?", str(size).strip().upper())
    if not match:
        raise UsageError(f"{name} must be a size such as 512M or 4G, not {size!r}.")
    byte_count = round(float(match[1]) * 1024 ** " KMGT".index(match[2] or " "))
    if not _MIN_MEMORY_BYTES <= byte_count <= 2**46:
        raise UsageError(f"{name} must be from 128M to 64T, not {size!r}. Include the unit, as in 4G.")
    return byte_count


def validate_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return `params` in the built-in types that can be hashed, stored and sent to a sandbox."""
    if not isinstance(params, Mapping):
        raise UsageError(f"params must be a dictionary of hyperparameters by name, not {params!r:.60}.")
    normalised: dict[str, Any] = {}
    for name, value in params.items():
        try:
            normalised |= normalise_params({name: value})
        except (TypeError, ValueError, RecursionError) as error:
            raise UsageError(
                f"Parameters must be finite numbers, strings, booleans, None, or lists, tuples and dicts of these. "
                f"{name} is invalid: {error}."
            ) from None
    return normalised
