"""Selection and variation operators on populations of shape (n, dim) in the unit cube."""

import numpy as np


def distinct_pairs(size: int, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return `count` pairs of indices below `size`. The indices of a pair differ, unless `size` is 1."""
    first = rng.integers(size, size=count)
    return first, (first + rng.integers(1, max(size, 2), size=count)) % size


def tournament(fitness: np.ndarray, count: int, tournament_size: int, rng: np.random.Generator) -> np.ndarray:
    """Return the indices of `count` winners, each with the highest `fitness` of `tournament_size` random members."""
    competitors = rng.integers(len(fitness), size=(count, tournament_size))
    return competitors[np.arange(count), fitness[competitors].argmax(axis=1)]


def sbx(
    first: np.ndarray,
    second: np.ndarray,
    rng: np.random.Generator,
    eta: float = 20.0,
    probability: float = 0.9,
    ordered: bool = False,
) -> np.ndarray:
    """Return (2n, dim) unclipped children by simulated binary crossover (Deb and Agrawal, 1995).

    Row i stays near `first[i]` and row n + i near `second[i]`. If `ordered`, row i takes the low end of
    every coordinate and row n + i the high end. With 1 - `probability`, a pair is copied unchanged.
    """
    u = rng.random(first.shape)
    spread_factor = np.where(u <= 0.5, 2 * u, 0.5 / (1 - u)) ** (1 / (eta + 1))
    centre, half = (first + second) / 2, (second - first) / 2
    step = spread_factor * (np.abs(half) if ordered else half)
    crossed = rng.random((len(first), 1)) < probability
    return np.vstack([np.where(crossed, centre - step, first), np.where(crossed, centre + step, second)])


def polynomial_mutation(
    points: np.ndarray, rng: np.random.Generator, eta: float = 20.0, rate: float | None = None
) -> np.ndarray:
    """Return `points` with each coordinate mutated with probability `rate` (default 1/dim), clipped to [0, 1].

    The step has a polynomial distribution with index `eta`.
    """
    mutated = rng.random(points.shape) < (1 / points.shape[1] if rate is None else rate)
    u = rng.random(np.count_nonzero(mutated))
    children = points.copy()
    children[mutated] += np.sign(u - 0.5) * (1 - (2 * np.minimum(u, 1 - u)) ** (1 / (eta + 1)))
    return np.clip(children, 0, 1)


def gaussian_mutation(points: np.ndarray, rng: np.random.Generator, scale: float, probability: float) -> np.ndarray:
    """Return `points` with each row mutated with `probability`, clipped to [0, 1].

    A mutation adds a normal step with standard deviation `scale` to every coordinate.
    """
    mutated = rng.random(len(points)) < probability
    children = points.copy()
    children[mutated] += scale * rng.standard_normal((np.count_nonzero(mutated), points.shape[1]))
    return np.clip(children, 0, 1)


def sparse_mutation(
    points: np.ndarray, rng: np.random.Generator, min_scale: float = 0.01, max_scale: float = 0.5
) -> np.ndarray:
    """Return `points` with one or more coordinates of each row (usually few) mutated, clipped to [0, 1].

    The step is normal, with a scale that is log-uniform between `min_scale` and `max_scale`.
    """
    count, dim = points.shape
    mutated = rng.random((count, dim)) < float(dim) ** -np.sqrt(rng.random((count, 1)))
    mutated[np.arange(count), rng.integers(dim, size=count)] = True
    scale = min_scale * (max_scale / min_scale) ** rng.random((count, 1))
    return np.clip(points + mutated * scale * rng.standard_normal((count, dim)), 0, 1)
