"""The unconstrained RE problems of Tanabe and Ishibuchi (Applied Soft Computing 89, 2020)."""

from math import sqrt

import numpy as np

from ..tasks import OptimisationTask, Problem

ROOT2 = sqrt(2)


def build_four_bar_truss(spec: OptimisationTask, repeat: int, key: str | None) -> Problem:
    def compute_objectives(x: np.ndarray) -> tuple[float, float]:
        x1, x2, x3, x4 = x.tolist()
        volume = 200 * (2 * x1 + ROOT2 * x2 + sqrt(x3) + x4)
        displacement = 0.01 * (2 / x1 + 2 * ROOT2 / x2 - 2 * ROOT2 / x3 + 2 / x4)
        return volume, displacement

    return Problem(np.array([1, ROOT2, ROOT2, 1]), np.full(4, 3.0), compute_objectives)


def build_vehicle_crashworthiness(spec: OptimisationTask, repeat: int, key: str | None) -> Problem:
    def compute_objectives(x: np.ndarray) -> tuple[float, float, float]:
        x1, x2, x3, x4, x5 = x.tolist()
        mass = 1640.2823 + 2.3573285 * x1 + 2.3220035 * x2 + 4.5688768 * x3 + 7.7213633 * x4 + 4.4559504 * x5
        acceleration = (
            6.5856
            + x1 * (1.15 - 0.1106 * x1 - 0.3695 * x4 + 0.0861 * x5)
            + x2 * (-1.0427 + 0.3628 * x4)
            + x3 * (0.9738 - 0.3437 * x3)
            + x4 * (0.8364 + 0.1764 * x4)
        )
        intrusion = (
            -0.0551
            + x1 * (0.0181 - 0.0073 * x2)
            + x2 * (0.1024 - 0.0241 * x2 + 0.024 * x3 - 0.0118 * x4)
            + x3 * (0.0421 - 0.0204 * x4 - 0.008 * x5)
            + 0.0109 * x4 * x4
        )
        return mass, acceleration, intrusion

    return Problem(np.ones(5), np.full(5, 3.0), compute_objectives)


def build_rocket_injector(spec: OptimisationTask, repeat: int, key: str | None) -> Problem:
    def compute_objectives(x: np.ndarray) -> tuple[float, float, float]:
        a, h, o, t = x.tolist()
        f1 = (
            0.692
            + a * (0.477 - 0.167 * a - 0.0129 * h - 0.0634 * o - 0.0521 * t)
            + h * (-0.687 + 0.0796 * h - 0.0257 * o + 0.00156 * t)
            + o * (-0.080 + 0.0877 * o + 0.00198 * t)
            + t * (-0.0650 + 0.0184 * t)
        )
        f2 = (
            0.153
            + a * (-0.322 + 0.175 * a + 0.0185 * h - 0.251 * o + 0.0134 * t)
            + h * (0.396 - 0.0701 * h + 0.179 * o + 0.0296 * t)
            + o * (0.424 + 0.0150 * o + 0.0752 * t)
            + t * (0.0226 + 0.0192 * t)
        )
        f3 = (
            0.370
            + a * (-0.205 - 0.135 * a + 0.0141 * h + 0.208 * o + 0.353 * t)
            + h * (0.0307 + 0.0998 * h - 0.0301 * o)
            + o * (0.108 - 0.226 * o - 0.0497 * t)
            + t * (1.019 - 0.423 * t)
            + a * (0.202 * a * h - 0.281 * a * o - 0.342 * h * h - 0.184 * t * t - 0.281 * h * o)
            + h * o * (-0.245 * h + 0.281 * o)
        )
        return f1, f2, f3

    return Problem(np.zeros(4), np.ones(4), compute_objectives)
