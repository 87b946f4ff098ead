"""Samples of the true fronts that are known in closed form. Unlike pymoo, this module downloads nothing."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable

import numpy as np

from ..tasks import Task
from .dtlz import compute_shape_products

_POINT_COUNT = 1_000
_AXIS_POINT_COUNT = 100_001  # the resolution at which the optimal intervals of one variable are located
_ZDT6_SMALLEST_F1 = 0.2807753191


def sample_true_front(spec: Task) -> np.ndarray | None:
    """Return about 1,000 Pareto-optimal points of `spec` as an (n, m) array, or None if the front is unknown."""
    return _sample_front(spec.source.target, spec.objectives) if spec.objectives > 1 else None


@functools.cache
def _sample_front(name: str, objectives: int) -> np.ndarray | None:
    scale_factors = np.arange(2, 2 * objectives + 1, 2)
    match name:
        case "zdt1" | "zdt2" | "zdt3" | "zdt4" | "zdt6":
            return _sample_zdt_front(name)
        case "dtlz1":
            return _sample_simplex(objectives) / 2
        case "dtlz1^-1":
            return (1 - _sample_simplex(objectives)) / 2
        case "dtlz2" | "dtlz3" | "dtlz4":
            return _sample_sphere(objectives)
        case "convex_dtlz2" | "convex_dtlz4":
            return _sample_sphere(objectives) ** [*[4] * (objectives - 1), 2]
        case "dtlz5" | "dtlz6" if objectives <= 3:  # with more, the front is more than this curve
            angles = (
                np.column_stack([np.linspace(0, 2, _POINT_COUNT), np.ones((_POINT_COUNT, objectives - 2))]) * np.pi / 4
            )
            return compute_shape_products(np.ones(_POINT_COUNT), np.cos(angles), np.sin(angles))
        case "dtlz7":
            position = _select_optimal_positions(_compute_dtlz7_term, _sample_positions(objectives))
            return np.column_stack([position, 2 * objectives + _compute_dtlz7_term(position).sum(axis=1)])
        case "wfg1" | "wfg2":
            return _sample_convex_wfg_front(name, objectives) * scale_factors
        case "wfg3" if objectives == 2:  # likewise
            return _sample_simplex(2) * scale_factors
        case "wfg4" | "wfg5" | "wfg6" | "wfg7" | "wfg8" | "wfg9":
            return _sample_sphere(objectives) * scale_factors
    return None


def _sample_zdt_front(name: str) -> np.ndarray:
    f1 = np.linspace(_ZDT6_SMALLEST_F1 if name == "zdt6" else 0, 1, _POINT_COUNT)
    if name == "zdt3":
        f1 = _select_optimal_positions(_compute_zdt3_f2, f1)
        return np.column_stack([f1, _compute_zdt3_f2(f1)])
    return np.column_stack([f1, 1 - f1**2 if name in {"zdt2", "zdt6"} else 1 - np.sqrt(f1)])


def _sample_convex_wfg_front(name: str, objectives: int) -> np.ndarray:
    position = _sample_positions(objectives)
    if name == "wfg1":  # the last objective decreases monotonically, so every position is optimal
        last = 1 - position[:, 0] + np.sin(10 * np.pi * position[:, 0]) / (10 * np.pi)
    else:
        position[:, 0] = _select_optimal_positions(_compute_wfg2_last_objective, position[:, 0])
        last = _compute_wfg2_last_objective(position[:, 0])
    angles = position * np.pi / 2
    values = compute_shape_products(np.ones(len(position)), 1 - np.cos(angles), 1 - np.sin(angles))
    values[:, -1] = last
    return values


def _compute_zdt3_f2(f1: np.ndarray) -> np.ndarray:
    return 1 - np.sqrt(f1) - f1 * np.sin(10 * np.pi * f1)


def _compute_dtlz7_term(position: np.ndarray) -> np.ndarray:
    """Return the term that each position variable adds to the last objective."""
    return -position * (1 + np.sin(3 * np.pi * position))


def _compute_wfg2_last_objective(position: np.ndarray) -> np.ndarray:
    return 1 - position * np.cos(5 * np.pi * position) ** 2


def _select_optimal_positions(last_objective: Callable[[np.ndarray], np.ndarray], quantiles: np.ndarray) -> np.ndarray:
    """Map `quantiles` in [0, 1] onto the Pareto-optimal values of a position variable in [0, 1].

    The other objectives increase with the variable, so a value is optimal if `last_objective` is lower there than at
    every smaller value. Filtering a sample by dominance would instead keep points that unsampled points dominate.
    """
    axis = np.linspace(0, 1, _AXIS_POINT_COUNT)
    values = last_objective(axis)
    is_running_minimum = np.pad(values == np.minimum.accumulate(values), 1, constant_values=True)
    # The grid point at either end of an interval may lie just outside it, so both neighbours must qualify too.
    optimal_positions = axis[is_running_minimum[:-2] & is_running_minimum[1:-1] & is_running_minimum[2:]]
    return optimal_positions[np.rint(quantiles * (len(optimal_positions) - 1)).astype(int)]


def _sample_positions(objectives: int) -> np.ndarray:
    """Return a low-discrepancy sample of the unit cube of `objectives - 1` axes, with each objective's extremes."""
    axis_count = objectives - 1
    if axis_count == 1:
        return np.linspace(0, 1, _POINT_COUNT)[:, None]
    from scipy.stats import qmc

    corners = np.tri(objectives, axis_count, -1)
    return np.vstack([corners, qmc.Halton(axis_count, rng=0).random(_POINT_COUNT)])


def _sample_sphere(objectives: int) -> np.ndarray:
    directions = _sample_simplex(objectives)
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


@functools.cache
def _sample_simplex(objectives: int) -> np.ndarray:
    from pymoo.util.reference_direction import das_dennis

    sizes = ((count, math.comb(count + objectives - 1, count)) for count in itertools.count(1))
    return das_dennis(next(count for count, size in sizes if size >= _POINT_COUNT), objectives)
