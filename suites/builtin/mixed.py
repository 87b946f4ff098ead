"""Problems with integer and choice variables, in the format of a user's problem.

The formulas of the first five are those of the RE suite (Tanabe and Ishibuchi, 2020), with its constraints kept as
constraints. The vessel's volume and the spring's stress, which are limits there, are second objectives here.
"""

# ruff: noqa: RUF012

from __future__ import annotations

from math import cos, hypot, pi, sin, sqrt
from typing import Any

Design = dict[str, Any]


class PressureVessel:
    variables = {"shell": (1, 100), "head": (1, 100), "radius": (10.0, 200.0), "length": (10.0, 240.0)}
    objectives = {"cost": "min", "volume": "max"}
    constraints = ["shell_stress", "head_stress"]

    def __call__(self, design: Design) -> Any:
        shell, head = design["shell"] / 16, design["head"] / 16  # plate comes in sixteenths of an inch
        radius, length = design["radius"], design["length"]
        cost = (
            shell * (0.6224 * radius * length + shell * (3.1661 * length + 19.84 * radius)) + 1.7781 * head * radius**2
        )
        return (cost, pi * radius**2 * (length + 4 / 3 * radius)), (0.0193 * radius - shell, 0.00954 * radius - head)


class CoilSpring:
    # The standard wire gauges from 0.207 in. No thinner one bears the load.
    variables = {
        "coils": (1, 70),
        "diameter": (0.6, 3.0),
        "wire": [0.207, 0.225, 0.244, 0.263, 0.283, 0.307, 0.331, 0.362, 0.394, 0.4375, 0.5],
    }
    objectives = {"volume": "min", "stress": "min"}
    constraints = ["shear", "free_length", "spring_index", "preload_deflection", "working_deflection"]

    def __call__(self, design: Design) -> Any:
        coils, diameter, wire = design.values()
        index, stiffness = diameter / wire, 11.5e6 * wire**4 / (8 * coils * diameter**3)
        stress = 8000 * ((4 * index - 1) / (4 * index - 4) + 0.615 / index) * diameter / (pi * wire**3)
        length = 1000 / stiffness + 1.05 * (coils + 2) * wire
        limits = stress - 189_000, length - 14, 3 - index, 300 / stiffness - 6, 1.25 - 700 / stiffness
        return (pi**2 * diameter * wire**2 * (coils + 2) / 4, stress), limits


class SpeedReducer:
    variables = {
        "face": (2.6, 3.6),
        "module": (0.7, 0.8),
        "teeth": (17, 28),
        "length1": (7.3, 8.3),
        "length2": (7.3, 8.3),
        "shaft1": (2.9, 3.9),
        "shaft2": (5.0, 5.5),
    }
    objectives = {"weight": "min", "stress": "min"}
    constraints = 11

    def __call__(self, design: Design) -> Any:
        face, module, teeth, length1, length2, shaft1, shaft2 = design.values()
        pitch = module * teeth
        weight = (
            0.7854 * face * module**2 * (10 / 3 * teeth**2 + 14.933 * teeth - 43.0934)
            - 1.508 * face * (shaft1**2 + shaft2**2)
            + 7.477 * (shaft1**3 + shaft2**3)
            + 0.7854 * (length1 * shaft1**2 + length2 * shaft2**2)
        )
        stress1 = hypot(745 * length1 / pitch, sqrt(1.69e7)) / (0.1 * shaft1**3)
        stress2 = hypot(745 * length2 / pitch, sqrt(1.575e8)) / (0.1 * shaft2**3)
        return (weight, stress1), (
            1 / (face * module * pitch) - 1 / 27,
            1 / (face * pitch**2) - 1 / 397.5,
            length1**3 / (pitch * shaft1**4) - 1 / 1.93,
            length2**3 / (pitch * shaft2**4) - 1 / 1.93,
            pitch - 40,
            face / module - 12,
            5 - face / module,
            1.9 + 1.5 * shaft1 - length1,
            1.9 + 1.1 * shaft2 - length2,
            stress1 - 1300,
            stress2 - 1100,
        )


class DiscBrake:
    variables = {"inner": (55.0, 80.0), "outer": (75.0, 110.0), "force": (1000.0, 3000.0), "surfaces": (11, 20)}
    objectives = {"mass": "min", "stopping_time": "min"}
    constraints = ["width", "pressure", "temperature", "torque"]

    def __call__(self, design: Design) -> Any:
        inner, outer, force, surfaces = design.values()
        if inner == outer:
            return None
        area, arm = outer**2 - inner**2, (outer**3 - inner**3) / (outer**2 - inner**2)
        return (4.9e-5 * area * (surfaces - 1), 9.82e6 / (force * surfaces * arm)), (
            20 - (outer - inner),
            force / (3.14 * area) - 0.4,
            2.22e-3 * force * arm / area - 1,
            900 - 2.66e-2 * force * surfaces * arm,
        )


class GearTrain:
    variables = {"driver1": (12, 60), "driver2": (12, 60), "driven1": (12, 60), "driven2": (12, 60)}
    objectives = {"ratio_error": "min", "largest_gear": "min"}
    constraints = ["tolerance"]

    def __call__(self, design: Design) -> Any:
        error = abs(6.931 - design["driven1"] * design["driven2"] / (design["driver1"] * design["driver2"]))
        return (error, max(design.values())), [error / 6.931 - 0.5]


class Cantilever:
    """A 1 m tube with 2 kN at its tip. Units are metres, kilograms and pascals; `wall` is in millimetres."""

    # Young's modulus, density and allowed stress.
    _MATERIALS = {
        "aluminium": (69e9, 2700, 160e6),
        "steel": (200e9, 7850, 250e6),
        "magnesium": (45e9, 1770, 110e6),
        "titanium": (114e9, 4430, 550e6),
    }
    variables = {
        "material": list(_MATERIALS),
        "section": ["round", "square"],
        "width": (0.02, 0.12, "log"),
        "wall": (1, 9),
    }
    objectives = {"mass": "min", "deflection": "min"}
    constraints = ["stress", "slenderness"]

    def __call__(self, design: Design) -> Any:
        modulus, density, allowed_stress = self._MATERIALS[design["material"]]
        outer, wall = design["width"], design["wall"] / 1000
        inner = outer - 2 * wall
        area_factor, inertia_factor = (pi / 4, pi / 64) if design["section"] == "round" else (1, 1 / 12)
        inertia = inertia_factor * (outer**4 - inner**4)
        objectives = density * area_factor * (outer**2 - inner**2), 2000 / (3 * modulus * inertia)
        return objectives, (1000 * outer / inertia / allowed_stress - 1, outer / wall / 30 - 1)


class MixedZdt:
    """A ZDT1 variant whose optimal integers are interior, and in which a choice sets the shape of the front."""

    _SHAPES = {"linear": (1.0, 0.3), "convex": (0.5, 0.0), "concave": (2.0, 0.1)}  # (exponent, offset of g)
    variables = {
        **{f"x{number}": (0.0, 1.0) for number in (1, 2, 3, 4)},
        **{f"n{number}": (0, 10) for number in (1, 2, 3)},
        "shape": list(_SHAPES),
    }
    objectives = 2

    def __call__(self, design: Design) -> Any:
        f1, x2, x3, x4, n1, n2, n3, shape = design.values()
        exponent, offset = self._SHAPES[shape]
        g = 1 + offset + 1.5 * (x2 + x3 + x4 + (abs(n1 - 3) + abs(n2 - 8) + abs(n3 - 6)) / 10)
        return f1, g * (1 - (f1 / g) ** exponent)


class MixedDtlz:
    """A DTLZ2 variant in which a choice shifts the optimal values of the other variables."""

    _CENTRES = {"a": (0.2, 0.15), "b": (0.7, 0.0), "c": (0.5, 0.3), "d": (0.35, 0.05)}  # (centre, offset of radius)
    variables = {
        **{f"x{number}": (0.0, 1.0) for number in (1, 2, 3, 4)},
        **{f"n{number}": (0, 10) for number in (1, 2)},
        "centre": list(_CENTRES),
    }
    objectives = 3

    def __call__(self, design: Design) -> Any:
        x1, x2, x3, x4, n1, n2, choice = design.values()
        centre, offset = self._CENTRES[choice]
        radius = 1 + offset + sum((value - centre) ** 2 for value in (x3, x4, n1 / 10, n2 / 10))
        elevation, azimuth = x1 * pi / 2, x2 * pi / 2
        return radius * cos(elevation) * cos(azimuth), radius * cos(elevation) * sin(azimuth), radius * sin(elevation)
