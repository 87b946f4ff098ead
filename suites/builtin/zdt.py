"""The ZDT problems: bit-identical to pymoo's, and faster."""

from __future__ import annotations

import numpy as np

from ..tasks import OptimisationTask, Problem


def build_problem(spec: OptimisationTask, repeat: int, key: str | None) -> Problem:
    formula = {
        "zdt1": _evaluate_zdt1,
        "zdt2": _evaluate_zdt2,
        "zdt3": _evaluate_zdt3,
        "zdt4": _evaluate_zdt4,
        "zdt6": _evaluate_zdt6,
    }[spec.source.target]
    lower, upper = np.zeros(spec.dim), np.ones(spec.dim)
    if spec.source.target == "zdt4":
        lower[1:], upper[1:] = -5, 5

    def evaluate_batch(points: np.ndarray) -> np.ndarray:
        values = np.empty((len(points), 2))
        values[:, 0], values[:, 1] = formula(points[:, 0], np.ascontiguousarray(points[:, 1:]))
        return values

    return Problem(lower, upper, lambda x: evaluate_batch(x[None]), batch=evaluate_batch)


def _evaluate_zdt1(f1: np.ndarray, distance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    g = 1 + 9 / distance.shape[1] * distance.sum(axis=1)
    return f1, g * (1 - np.power(f1 / g, 0.5))


def _evaluate_zdt2(f1: np.ndarray, distance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    g = 1 + 9 * distance.sum(axis=1) / distance.shape[1]
    return f1, g * (1 - np.power(f1 / g, 2))


def _evaluate_zdt3(f1: np.ndarray, distance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    g = 1 + 9 * distance.sum(axis=1) / distance.shape[1]
    ratio = f1 / g
    return f1, g * (1 - np.power(ratio, 0.5) - ratio * np.sin(10 * np.pi * f1))


def _evaluate_zdt4(f1: np.ndarray, distance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    terms = distance * distance - 10 * np.cos(4 * np.pi * distance)
    terms[:, 0] += 1 + 10 * distance.shape[1]
    g = terms.cumsum(axis=1)[:, -1]  # left-to-right order, which `sum` does not guarantee
    return f1, g * (1 - np.sqrt(f1 / g))


def _evaluate_zdt6(position: np.ndarray, distance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    f1 = 1 - np.exp(-4 * position) * np.power(np.sin(6 * np.pi * position), 6)
    g = 1 + 9 * np.power(distance.sum(axis=1) / distance.shape[1], 0.25)
    return f1, g * (1 - np.power(f1 / g, 2))
