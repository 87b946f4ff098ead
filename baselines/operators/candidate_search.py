"""A short evolutionary search that maximises an acquisition function over the unit cube."""

from collections.abc import Callable

import numpy as np

from .variation import sparse_mutation


def breed(parents: np.ndarray, donors: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` children of `parents`, by sparse mutation, or by crossover or a difference step with `donors`."""

    def sample_rows(points: np.ndarray, size: int) -> np.ndarray:
        return points[rng.integers(len(points), size=size)]

    children, quarter = sample_rows(parents, count), count // 4
    crossed, stepped, mutated = children[:quarter], children[quarter : 2 * quarter], children[2 * quarter :]
    np.copyto(crossed, sample_rows(donors, quarter), where=rng.random(crossed.shape) < rng.random((quarter, 1)))
    stepped += rng.uniform(-1, 1.5, (quarter, 1)) * (stepped - sample_rows(donors, quarter))
    mutated[:] = sparse_mutation(mutated, rng, 0.003, 1.0)
    return np.clip(children, 0, 1)


def evolve(
    score: Callable[[np.ndarray], np.ndarray],
    starts: np.ndarray,
    donors: np.ndarray,
    generations: int,
    offspring: int,
    rng: np.random.Generator,
    guesses: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return all candidates and their scores. Generation 1 is bred from `starts`, later ones from the best so far.

    `guesses` are added to the first generation unchanged.
    """
    points = breed(starts, donors, offspring, rng)
    points[: offspring // 10] = rng.random((offspring // 10, points.shape[1]))
    if guesses is not None:
        points = np.vstack([points, guesses])
    scores = score(points)
    for _ in range(generations - 1):
        best = points[np.argsort(-scores)[: max(2, offspring // 10)]]
        children = breed(best, np.vstack([best, donors[rng.integers(len(donors), size=len(best))]]), offspring, rng)
        points, scores = np.vstack([points, children]), np.append(scores, score(children))
    return points, scores


def is_new(point: np.ndarray, evaluated_points: np.ndarray, gap: float) -> bool:
    """Return True if `point` differs from every row of `evaluated_points` by more than `gap` in some coordinate."""
    nearby_points = evaluated_points[np.abs(evaluated_points[:, 0] - point[0]) <= gap]
    return not (np.abs(nearby_points - point) <= gap).all(axis=1).any()


def best_new(points: np.ndarray, scores: np.ndarray, evaluated_points: np.ndarray, gap: float = 1e-7) -> int:
    """Return the index of the best of `points` not in `evaluated_points`, or of the best overall if there is none."""
    order = np.argsort(-scores, kind="stable")
    return int(next((index for index in order if is_new(points[index], evaluated_points, gap)), order[0]))
