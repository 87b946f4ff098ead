"""The DTLZ problems: bit-identical to pymoo's, and faster."""

from __future__ import annotations

import numpy as np

from ..tasks import OptimisationTask, Problem


def build_problem(spec: OptimisationTask, repeat: int, key: str | None) -> Problem:
    formula, position_count = _FORMULAS[spec.source.target], spec.objectives - 1

    def evaluate_batch(points: np.ndarray) -> np.ndarray:
        points = np.ascontiguousarray(points)
        return formula(points[:, :position_count], points[:, position_count:])

    return Problem(np.zeros(spec.dim), np.ones(spec.dim), lambda x: evaluate_batch(x[None]), batch=evaluate_batch)


def compute_shape_products(radius: np.ndarray, cumulative_factors: np.ndarray, final_factors: np.ndarray) -> np.ndarray:
    """Return, for each objective from the last, `radius` times a prefix of `cumulative_factors` times the next of
    `final_factors`.
    """
    values = np.ones((len(radius), cumulative_factors.shape[1] + 1))
    cumulative_factors.cumprod(axis=1, out=values[:, 1:])
    values *= radius[:, None]
    values[:, :-1] *= final_factors
    return values[:, ::-1]


def _compute_sphere_objectives(position: np.ndarray, g: np.ndarray) -> np.ndarray:
    angles = position * np.pi / 2
    return compute_shape_products(1 + g, np.cos(angles), np.sin(angles))


def _compute_degenerate_objectives(position: np.ndarray, g: np.ndarray) -> np.ndarray:
    mapped_position = 1 / (2 * (1 + g[:, None])) * (1 + 2 * g[:, None] * position)
    mapped_position[:, :1] = position[:, :1]
    return _compute_sphere_objectives(mapped_position, g)


def _compute_multimodal_g(distance: np.ndarray) -> np.ndarray:
    offset = distance - 0.5
    return 100 * (distance.shape[1] + (np.square(offset) - np.cos(20 * np.pi * offset)).sum(axis=1))


def _compute_quadratic_g(distance: np.ndarray) -> np.ndarray:
    return np.square(distance - 0.5).sum(axis=1)


def _evaluate_dtlz7(position: np.ndarray, distance: np.ndarray) -> np.ndarray:
    radius = 1 + (1 + 9 / distance.shape[1] * distance.sum(axis=1, keepdims=True))
    oscillation = (position / radius * (1 + np.sin(3 * np.pi * position))).sum(axis=1, keepdims=True)
    return np.concatenate([position, radius * (position.shape[1] + 1 - oscillation)], axis=1)


_FORMULAS = {
    "dtlz1": lambda position, distance: compute_shape_products(
        0.5 * (1 + _compute_multimodal_g(distance)), position, 1 - position
    ),
    "dtlz2": lambda position, distance: _compute_sphere_objectives(position, _compute_quadratic_g(distance)),
    "dtlz3": lambda position, distance: _compute_sphere_objectives(position, _compute_multimodal_g(distance)),
    "dtlz4": lambda position, distance: _compute_sphere_objectives(
        np.power(position, 100), _compute_quadratic_g(distance)
    ),
    "dtlz5": lambda position, distance: _compute_degenerate_objectives(position, _compute_quadratic_g(distance)),
    "dtlz6": lambda position, distance: _compute_degenerate_objectives(position, np.power(distance, 0.1).sum(axis=1)),
    "dtlz7": _evaluate_dtlz7,
}
