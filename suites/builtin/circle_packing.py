"""Circles in the unit square, called as in OpenEvolve, and checked in exact arithmetic."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from ..errors import InvalidReturnValueError
from ..scorer import parse_numeric_array

# Tangent circles overlap by a rounding error half the time. All radii are then reduced by this margin.
_ROUNDING_MARGIN = 1e-15


# The docstring is prompt text: like a template's, an edit to it starts new searches.
class CirclePacking:
    """Pack 26 circles into the unit square, without overlap, so that the sum of their radii is as large as possible.

    Write `run_packing()`. Return `(centres, radii, sum_of_radii)`: NumPy arrays of the shapes (26, 2) and (26,), and a
    number. The sum is computed again from the radii.

    The check has no tolerance: the slightest overlap, or crossing of the square's edge, makes the packing invalid. So
    shrink the radii after a numerical solve until every constraint holds.
    """

    function = "run_packing"
    maximise = True
    calls_once = True

    def score(self, run_packing: Callable[[], Any], rng: np.random.Generator) -> float:
        return_value = run_packing()
        if not isinstance(return_value, tuple | list) or len(return_value) not in (2, 3):
            raise InvalidReturnValueError(
                f"run_packing must return (centres, radii, sum_of_radii), not {return_value!r:.80}."
            )
        centres = parse_numeric_array(return_value[0], (26, 2), "The centres").astype(float)
        radii = parse_numeric_array(return_value[1], (26,), "The radii").astype(float)
        if radii.min() < 0:
            raise InvalidReturnValueError(f"Circle {radii.argmin()} has the negative radius {radii.min():g}.")
        if radii.max() > 1 or np.abs(centres).max() > 2:
            raise InvalidReturnValueError(
                f"Circle {((radii > 1) | (np.abs(centres) > 2).any(axis=1)).argmax()} lies far outside the unit square."
            )
        if _find_violation(centres, radii) and (
            violation := _find_violation(centres, radii := np.maximum(radii - _ROUNDING_MARGIN, 0))
        ):
            raise InvalidReturnValueError(violation)
        return math.fsum(radii)


def _find_violation(centres: np.ndarray, radii: np.ndarray) -> str:
    circles = list(enumerate(tuple(map(Fraction, row)) for row in np.column_stack([centres, radii]).tolist()))
    for number, (x, y, radius) in circles:
        if (excess := radius - min(x, y, 1 - x, 1 - y)) > 0:
            return f"Circle {number} crosses the square's edge by {float(excess):.2g}."
    for (first, (x, y, radius1)), (second, (u, v, radius2)) in itertools.combinations(circles, 2):
        if (distance_sq := (x - u) ** 2 + (y - v) ** 2) < (radius1 + radius2) ** 2:
            return f"Circles {first} and {second} overlap by {float(radius1 + radius2) - math.sqrt(distance_sq):.2g}."
    return ""
