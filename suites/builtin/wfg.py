"""The three WFG problems of the built-in suites: bit-identical to pymoo's, and faster."""

from __future__ import annotations

import numpy as np

from ..tasks import OptimisationTask, Problem

_OPTIMUM = 0.35  # of each distance variable, as a fraction of its range
_MAX_BATCHED_DIM = 20  # WFG9 allocates an element for every pair of variables of every point


def build_problem(spec: OptimisationTask, repeat: int, key: str | None) -> Problem:
    transform = {"wfg4": _transform_wfg4, "wfg7": _transform_wfg7, "wfg9": _transform_wfg9}[spec.source.target]
    upper, scale_factors = 2.0 * np.arange(1, spec.dim + 1), 2.0 * np.arange(1, spec.objectives + 1)
    positions = max(4, 2 * (spec.objectives - 1))
    size = positions // (spec.objectives - 1)
    groups = [*(slice(start, start + size) for start in range(0, positions, size)), slice(positions, None)]

    def evaluate_batch(points: np.ndarray) -> np.ndarray:
        reduced = transform(np.ascontiguousarray(points / upper), groups)
        angles, shape = 0.5 * reduced[:, :-1] * np.pi, np.ones(reduced.shape)
        np.sin(angles).cumprod(axis=1, out=shape[:, 1:])
        shape[:, :-1] *= np.cos(angles)
        return reduced[:, -1:] + scale_factors * shape[:, ::-1]

    is_batched = spec.source.target != "wfg9" or spec.dim <= _MAX_BATCHED_DIM
    return Problem(
        np.zeros(spec.dim), upper, lambda x: evaluate_batch(x[None]), batch=evaluate_batch if is_batched else None
    )


def _transform_wfg4(y: np.ndarray, groups: list[slice]) -> np.ndarray:
    return _apply_degeneracy_step(_compute_group_means(_shift_multimodal(y, 10), groups))


def _transform_wfg7(y: np.ndarray, groups: list[slice]) -> np.ndarray:
    _apply_parameter_bias(y, groups[-1].start)
    distance = y[:, groups[-1]]
    distance[:] = _clip_to_unit_interval(np.abs(distance - _OPTIMUM) / np.abs(np.floor(_OPTIMUM - distance) + _OPTIMUM))
    return _apply_degeneracy_step(_compute_group_means(y, groups))


def _transform_wfg9(y: np.ndarray, groups: list[slice]) -> np.ndarray:
    _apply_parameter_bias(y, y.shape[1] - 1)
    positions = groups[-1].start
    y[:, :positions], y[:, positions:] = _shift_deceptive(y[:, :positions]), _shift_multimodal(y[:, positions:], 95)
    return _clip_to_unit_interval(np.array([_reduce_nonseparable(y[:, group]) for group in groups]).T)


def _shift_multimodal(y: np.ndarray, hill_size: float) -> np.ndarray:
    offset = np.abs(y - _OPTIMUM) / (2 * (np.floor(_OPTIMUM - y) + _OPTIMUM))
    return _clip_to_unit_interval(
        (1 + np.cos(122 * np.pi * (0.5 - offset)) + 4 * hill_size * np.power(offset, 2.0)) / (hill_size + 2)
    )


def _shift_deceptive(y: np.ndarray) -> np.ndarray:
    width, false_minimum = 0.001, 0.05
    left, right = _OPTIMUM - width, 1 - _OPTIMUM - width
    below = np.floor(y - _OPTIMUM + width) * (1 - false_minimum + left / width) / left
    above = np.floor(_OPTIMUM + width - y) * (1 - false_minimum + right / width) / right
    return _clip_to_unit_interval(1 + (np.abs(y - _OPTIMUM) - width) * (below + above + 1 / width))


def _apply_parameter_bias(y: np.ndarray, count: int) -> None:
    """Raise each of the first `count` columns of `y`, in place, to a power set by the mean of the later columns."""
    suffix_means, middle = _compute_group_means(y, [slice(start + 1, None) for start in range(count)]), 0.98 / 49.98
    fraction = middle - (1 - 2 * suffix_means) * np.abs(np.floor(0.5 - suffix_means) + middle)
    y[:, :count] = _clip_to_unit_interval(np.power(y[:, :count], 0.02 + (50 - 0.02) * fraction))


def _reduce_nonseparable(y: np.ndarray) -> np.ndarray:
    count = y.shape[1]
    terms = np.abs(y[:, :, None] - y[:, np.add.outer(np.arange(count), np.arange(count)) % count])
    terms[:, :, 0] = y
    half = (count + 1) // 2
    return terms.reshape(len(y), -1).cumsum(axis=1)[:, -1] / (half * (1 + 2 * count - 2 * half))


def _compute_group_means(y: np.ndarray, groups: list[slice]) -> np.ndarray:
    means = np.empty((len(y), len(groups)))
    for column, group in enumerate(groups):
        means[:, column] = (part := y[:, group]).sum(axis=1) / part.shape[1]
    return means


def _apply_degeneracy_step(reduced: np.ndarray) -> np.ndarray:
    """Apply WFG's step for degenerate fronts to `reduced`. For these problems its only effect is rounding."""
    reduced[:, :-1] = reduced[:, :-1] - 0.5 + 0.5
    return reduced


def _clip_to_unit_interval(y: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(y, 0), 1)
