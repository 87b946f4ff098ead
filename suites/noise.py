"""Selection of the points on which a noisy run is scored: those with the best observed mean."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from .evaluations import Evaluations
from .metrics.trace import is_non_dominated
from .tasks import OptimisationTask

MAX_SELECTED_POINTS = 10
_DIRECTION_COUNT = 512
_CHUNK_ROW_COUNT = 2_048
_NORMALISED_REFERENCE = 1.1  # greater than 1, so that the extreme points of a front contribute volume


@dataclass(frozen=True)
class Selection:
    rows: np.ndarray  # ascending; the log row of each selected point's first successful evaluation
    means: np.ndarray  # for each of `rows`, the observed means of the objectives and then the constraints
    feasible_mask: np.ndarray  # for each log row, whether it succeeded and its point's mean constraints are met


def select_points(problem: OptimisationTask, observations: Evaluations) -> Selection:
    """Select the feasible point with the best mean or, with several objectives, at most 10 non-dominated ones.

    `observations` holds the values that the algorithm saw. Failed evaluations are excluded from the means.
    The selected points do not depend on the order in which distinct points were evaluated.
    """
    values = np.hstack([observations.objectives, observations.constraints])
    successful_rows = np.flatnonzero(np.isfinite(values).all(axis=1))
    designs = _round_discrete_variables(problem, observations.points[successful_rows])
    _, first_indices, groups, counts = np.unique(
        designs, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    groups = groups.ravel()
    means = np.zeros((len(counts), values.shape[1]))
    np.add.at(means, groups, values[successful_rows])
    means /= counts[:, None]
    is_feasible = means[:, problem.objectives :].max(axis=1, initial=0) <= 0
    feasible_mask = np.zeros(len(observations), dtype=bool)
    feasible_mask[successful_rows] = is_feasible[groups]

    # Of points with equal means, the one with most evaluations comes first and is kept.
    candidates = np.argsort(-counts, kind="stable")
    candidates = candidates[is_feasible[candidates]]
    front = candidates[is_non_dominated(means[candidates, : problem.objectives])]
    selected = front[select_subset(means[front, : problem.objectives], MAX_SELECTED_POINTS)]
    selected = selected[np.argsort(first_indices[selected])]
    return Selection(successful_rows[first_indices[selected]], means[selected], feasible_mask)


def select_subset(front: np.ndarray, max_count: int) -> np.ndarray:
    """Return the indices of at most `max_count` rows of `front`, chosen greedily by estimated hypervolume.

    Objectives are normalised to the front's own range, so the result is invariant to their scale and shift.
    """
    if len(front) <= max_count:
        return np.arange(len(front))
    ranges = np.ptp(front, axis=0)
    distances = _NORMALISED_REFERENCE - (front - front.min(axis=0)) / np.where(ranges > 0, ranges, 1)
    chunks = np.split(distances, range(_CHUNK_ROW_COUNT, len(front), _CHUNK_ROW_COUNT))
    covered = np.zeros(_DIRECTION_COUNT)
    indices: list[int] = []
    for _ in range(max_count):
        volumes = np.concatenate([np.maximum(_compute_ray_volumes(chunk), covered).sum(axis=1) for chunk in chunks])
        volumes[indices] = -np.inf
        indices.append(int(volumes.argmax()))
        covered = np.maximum(covered, _compute_ray_volumes(distances[indices[-1:]])[0])
    return np.array(indices)


def _compute_ray_volumes(distances: np.ndarray) -> np.ndarray:
    """Return, per row of `distances` and ray from the reference point, the dominated length ** objective count.

    The mean over rays of the maximum over points is proportional to the hypervolume.
    """
    objective_count = distances.shape[1]
    directions = _generate_directions(objective_count)
    lengths = (distances[:, [axis]] / directions[axis] for axis in range(objective_count))
    return functools.reduce(np.minimum, lengths) ** objective_count


@functools.cache
def _generate_directions(objective_count: int) -> np.ndarray:
    """Return fixed unit vectors in the positive orthant, as columns. RandomState's stream is stable across versions."""
    directions = np.abs(np.random.RandomState(0).standard_normal((objective_count, _DIRECTION_COUNT)))
    return directions / np.linalg.norm(directions, axis=0)


def _round_discrete_variables(problem: OptimisationTask, points: np.ndarray) -> np.ndarray:
    """Return `points` with equal coordinates wherever an integer or choice variable decodes to the same value."""
    designs = points + 0.0
    for column, variable in enumerate(problem.variables):
        if variable.kind == "integer":
            designs[:, column] = [variable.decode_position(position) for position in points[:, column].tolist()]
        elif variable.kind == "choice":
            designs[:, column] = np.clip(np.floor(points[:, column] + 0.5), 0, len(variable.choices) - 1)
    return designs
