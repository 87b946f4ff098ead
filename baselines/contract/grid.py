"""Rounding of integer and choice variables, and deduplication of evaluated designs."""

from collections.abc import Sequence

import numpy as np

_ATTEMPTS_PER_DOUBLING = 4


class Grid:
    """The designs of a box with discrete variables. Points are (n, dim) or (dim,), in the unit cube."""

    def __init__(self, bounds: np.ndarray, kinds: Sequence[str]) -> None:
        self.discrete = np.array([kind != "real" for kind in kinds])
        self._choice_mask = np.array([kind == "choice" for kind in kinds])
        lower, upper = bounds
        self._free_axes = np.flatnonzero(upper > lower)
        self._lower, self._upper, self._width = lower, upper, np.where(upper > lower, upper - lower, 1.0)
        self._min_integer, self._max_integer = np.ceil(lower), np.floor(upper)
        level_counts = np.where(
            self.discrete, self._max_integer - self._min_integer + 1, np.where(upper > lower, np.inf, 1)
        )
        if level_counts.min() < 1:
            raise ValueError(f"the bounds of variable {level_counts.argmin() + 1} contain no integer")
        with np.errstate(over="ignore"):
            self._design_count = level_counts.prod()
        self._row_by_design: dict[bytes, int] = {}

    def to_designs(self, points: np.ndarray) -> np.ndarray:
        """Return `points` scaled to the bounds, with discrete variables rounded to integers."""
        x = np.minimum(self._lower + points * self._width, self._upper)
        return np.where(self.discrete, np.clip(np.floor(x + 0.5), self._min_integer, self._max_integer), x) + 0.0

    def round_points(self, points: np.ndarray) -> np.ndarray:
        return np.where(self.discrete, (self.to_designs(points) - self._lower) / self._width, points)

    def find_row(self, point: np.ndarray) -> int | None:
        """Return the index of the first evaluation with the design of `point`, or None."""
        return self._row_by_design.get(self.to_designs(point).tobytes())

    def reserve_design(self, point: np.ndarray, row: int, rng: np.random.Generator) -> np.ndarray:
        """Assign the design of `point` to `row`, and return the rounded point.

        A duplicate is replaced by a nearby unused design, if one exists.
        """
        candidate, attempt_count = point, 0
        while len(self._row_by_design) < self._design_count and self.find_row(candidate) is not None:
            candidate = self._sample_neighbour(point, 2.0 ** min(attempt_count / _ATTEMPTS_PER_DOUBLING, 60), rng)
            attempt_count += 1
        self._row_by_design.setdefault(self.to_designs(candidate).tobytes(), row)
        return self.round_points(candidate)

    def _sample_neighbour(self, point: np.ndarray, max_steps: float, rng: np.random.Generator) -> np.ndarray:
        """Return `point` with about `max_steps` variables resampled, each within `max_steps` steps.

        For large `max_steps`, the sample covers the entire cube.
        """
        axes = rng.permutation(self._free_axes)[: int(max_steps)]
        radius = max_steps * np.where(self.discrete, 1.5 / self._width, 0.01)[axes] + self._choice_mask[axes]
        candidate = self.round_points(point)
        candidate[axes] = rng.uniform(np.maximum(candidate[axes] - radius, 0), np.minimum(candidate[axes] + radius, 1))
        return candidate
