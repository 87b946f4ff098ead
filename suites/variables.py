"""User-declared variables, and their encoding as the box of floats that an algorithm searches."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, cast

import numpy as np

Kind = Literal["real", "integer", "choice"]
MAX_CHOICES = 1_000


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Kind = "real"
    low: float = 0.0
    high: float = 0.0
    log: bool = False
    choices: tuple[Any, ...] = ()  # JSON values

    @property
    def axis_kind(self) -> Kind:
        """The kind that an algorithm sees. Log-scaled integers have cells of unequal width, so they count as real."""
        return "real" if self.log else self.kind

    @property
    def axis(self) -> tuple[float, float]:
        """The bounds that an algorithm sees. Each integer or choice is the centre of a cell of width 1."""
        low, high = (0, len(self.choices) - 1) if self.kind == "choice" else (self.low, self.high)
        if self.kind != "real":
            low, high = low - 0.5, high + 0.5
        return (math.log10(low), math.log10(high)) if self.log else (low, high)

    def decode_position(self, position: float) -> Any:
        """Return the variable's value at the coordinate `position`."""
        value = 10.0**position if self.log else position
        if self.kind == "choice":
            return self.choices[min(max(math.floor(value + 0.5), 0), len(self.choices) - 1)]
        if self.kind == "integer":
            return min(max(math.floor(value + 0.5), int(self.low)), int(self.high))
        return float(min(max(value, self.low), self.high))


def parse_variable(name: str, declaration: Any) -> Variable:
    """Parse `declaration`: (low, high), (low, high, "log") or a list of choices. Two integer bounds give integers.

    The message of a ValueError starts with "must be" or "needs", and the caller prepends the subject.
    """
    if isinstance(declaration, list) and 1 <= len(declaration) <= MAX_CHOICES:
        return Variable(name, "choice", choices=tuple({repr(choice): choice for choice in declaration}.values()))
    if not isinstance(declaration, tuple) or len(declaration) < 2 or declaration[2:] not in ((), ("log",)):
        forms = f'(low, high), (low, high, "log") or a list of 1 to {MAX_CHOICES:,} choices'
        raise ValueError(f"must be {forms}, not {declaration!r:.60}.")
    bounds, log = declaration[:2], len(declaration) == 3
    is_integer = all(isinstance(bound, Integral) for bound in bounds)
    max_magnitude = 1e15 if is_integer else 1e300  # a float must distinguish consecutive integers
    if not all(
        isinstance(bound, Real) and not isinstance(bound, bool) and abs(cast(float, bound)) < max_magnitude
        for bound in bounds
    ):
        raise ValueError(f"needs two finite numbers, or a list for choices; got {declaration!r:.60}.")
    low, high = map(int if is_integer else float, bounds)
    if low > high or (log and low <= 0):
        raise ValueError(f"needs {'0 < ' if log else ''}low <= high; got {declaration!r}.")
    if low == high:
        return Variable(name, "choice", choices=(low,))
    return Variable(name, "integer" if is_integer else "real", low, high, log)


def compute_bounds(variables: Sequence[Variable]) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and upper bounds of the box that encodes `variables`."""
    lower, upper = zip(*(variable.axis for variable in variables), strict=True)
    return np.array(lower, dtype=float), np.array(upper, dtype=float)


def decode_point(variables: Sequence[Variable], point: np.ndarray) -> dict[str, Any]:
    return {
        variable.name: variable.decode_position(position)
        for variable, position in zip(variables, point.tolist(), strict=True)
    }
