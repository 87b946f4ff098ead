"""Base class of the built-in optimisers, with argument validation, seeding and the evaluation archive."""

from abc import ABC, abstractmethod
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from .archive import Archive, Front, Objective


def require_counts(minimum: int = 1, /, **counts: int) -> None:
    """Raise ValueError if a value in `counts` is not an integer of at least `minimum`."""
    for name, value in counts.items():
        if not isinstance(value, Integral) or value < minimum:
            raise ValueError(f"{name} must be an integer of at least {minimum}, not {value!r}")


def require_within(low: float, high: float, /, **numbers: float) -> None:
    """Raise ValueError if a value in `numbers` is outside [`low`, `high`]."""
    for name, value in numbers.items():
        if not isinstance(value, Real) or not low <= float(value) <= high:
            raise ValueError(f"{name} must be a number from {low} to {high}, not {value!r}")


class Algorithm(ABC):
    """A minimiser under the algorithm contract. Subclasses implement `search`, in the unit cube."""

    def __init__(self, budget: int, dim: int, bounds: ArrayLike, seed: int | None = None) -> None:
        require_counts(budget=budget, dim=dim)
        self.budget, self.dim, self.seed = int(budget), int(dim), seed
        self.bounds = np.array(bounds, dtype=float)
        if self.bounds.shape != (2, dim):
            raise ValueError(f"bounds must have shape (2, {dim}), lower then upper, not {self.bounds.shape}")
        if not np.isfinite(self.bounds).all() or (self.bounds[0] > self.bounds[1]).any():
            raise ValueError(f"bounds must be finite, with lower <= upper, not {self.bounds.tolist()}")

    def __call__(self, func: Objective) -> Front:
        """Call `func` exactly `budget` times and return the feasible non-dominated points."""
        rng = np.random.default_rng(self.seed)
        archive = Archive(func, self.budget, self.bounds, rng)
        self.search(archive, rng)
        return archive.get_feasible_front()

    def library_seed(self, rng: np.random.Generator) -> int:
        """Return `seed` modulo 2³², so that a direct library call reproduces the run; if None, draw it from `rng`."""
        return int(rng.integers(2**32) if self.seed is None else self.seed % 2**32)

    @abstractmethod
    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        """Evaluate points through `archive` until its budget is exhausted, drawing random numbers from `rng`."""
