"""SciPy's differential evolution (Storn and Price, 1997), restarted whenever it converges."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import NonlinearConstraint, differential_evolution

from .contract.base import require_counts, require_within
from .libraries.restarts import Oracle, Restarted

SPACE = {"members_per_variable": (2, 30, "log"), "recombination": (0.1, 1.0)}


class DifferentialEvolution(Restarted):
    """SciPy's defaults: best/1/bin with dithering, and L-BFGS-B refinement at the end of each run."""

    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        seed: int | None = None,
        members_per_variable: int = 15,
        recombination: float = 0.7,
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        require_counts(members_per_variable=members_per_variable)
        require_within(0, 1, recombination=recombination)
        self.members_per_variable, self.recombination = members_per_variable, recombination

    def attempt(self, oracle: Oracle, completed_count: int, rng: np.random.Generator) -> None:
        archive = oracle.archive
        differential_evolution(
            oracle.objective,
            [(0, 1)] * self.dim,
            popsize=self.members_per_variable,
            recombination=self.recombination,
            constraints=NonlinearConstraint(oracle.constraints, -np.inf, 0) if archive.constraints else (),
            # Finite differences are zero for a rounded variable, and constrained refinement violates the bounds.
            polish=not (archive.constraints or archive.discrete),
            rng=rng,
        )
