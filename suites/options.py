"""Types and limits of the `options` that a suite file passes to a built-in problem or task."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .settings_file import format_suggestion
from .spec import MAX_DIM

_MAX_MAGNITUDE = 1e15


class OptionType(NamedTuple):
    description: str  # completes "<option> must be ..."
    accepts: Callable[[Any], bool]


def make_integer_type(minimum: int, maximum: int) -> OptionType:
    return OptionType(
        f"an integer from {minimum:,} to {maximum:,}", lambda value: type(value) is int and minimum <= value <= maximum
    )


def make_choice_type(*choices: str) -> OptionType:
    return OptionType(" or ".join(f'"{choice}"' for choice in choices), lambda value: value in choices)


def make_union_type(first: OptionType, second: OptionType) -> OptionType:
    return OptionType(
        f"{first.description}, or {second.description}", lambda value: first.accepts(value) or second.accepts(value)
    )


BOOLEAN = OptionType("true or false", lambda value: isinstance(value, bool))
STRING = OptionType("a string", lambda value: isinstance(value, str))
NUMBER = OptionType(
    f"a number from {-_MAX_MAGNITUDE:g} to {_MAX_MAGNITUDE:g}",
    lambda value: type(value) in (int, float) and abs(value) <= _MAX_MAGNITUDE,
)
NUMBER_LIST = OptionType(
    f"a list of 1 to {MAX_DIM:,} numbers",
    lambda value: isinstance(value, list) and 1 <= len(value) <= MAX_DIM and all(map(NUMBER.accepts, value)),
)


def validate_options(option_types: Mapping[str, OptionType], /, **options: Any) -> None:
    """Raise a ValueError that names the first of `options` that is unknown, of the wrong type or out of range."""
    for name, value in options.items():
        if name not in option_types:
            raise ValueError(f"unknown option {name!r:.60}. {format_suggestion(name, option_types)}")
        if not option_types[name].accepts(value):
            raise ValueError(f"{name} must be {option_types[name].description}, not {value!r:.60}")
